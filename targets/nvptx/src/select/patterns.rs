//! The instructions that stand for several nodes.

use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op, float_bits};
use warpwave_core::ir::Flags;

use super::Selector;
use super::arithmetic::Precision;
use super::packed::byte_selector;
use crate::processor::Since;
use crate::text::{Class, Operand, typed};

/// How far below an `or` bytes are traced. A byte swap that was expanded into a chain is this deep.
const PERMUTATION_DEPTH: u32 = 5;

/// An instruction, and the nodes that it reads in place of the root's operands.
pub(super) struct Fused {
    mnemonic: [&'static str; 4],
    operands: [NodeId; 3],
    count: usize,
    /// An operand that is no node, and its place among the others.
    immediate: Option<(usize, Operand)>,
}

impl Fused {
    fn new(parts: &[&'static str], nodes: &[NodeId]) -> Fused {
        let (mut mnemonic, mut operands) = ([""; 4], [nodes[0]; 3]);
        mnemonic[..parts.len()].copy_from_slice(parts);
        operands[..nodes.len()].copy_from_slice(nodes);
        Fused { mnemonic, operands, count: nodes.len(), immediate: None }
    }

    fn with_immediate(self, place: usize, immediate: Operand) -> Fused {
        Fused { immediate: Some((place, immediate)), ..self }
    }

    pub fn operands(&self) -> &[NodeId] {
        &self.operands[..self.count]
    }
}

/// Where each byte of a word comes from: a byte of a node, or `None` for zero.
type Bytes = [Option<(NodeId, u32)>; 4];

impl Selector<'_> {
    pub(super) fn emit_fused(&mut self, id: NodeId) {
        let fused = self.fused(id).expect("the backward sweep found the pattern");
        let mut sources: smallvec::SmallVec<[Operand; 4]> =
            fused.operands().iter().map(|&it| self.source(it)).collect();
        if let Some((place, immediate)) = fused.immediate {
            sources.insert(place, immediate);
        }
        self.emit(id, &fused.mnemonic, &sources);
    }

    /// The pattern that `id` is the root of.
    #[inline]
    pub(super) fn fused(&self, id: NodeId) -> Option<Fused> {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let operand = |index: usize| dag.operand(id, index);
        match dag[id].op {
            Op::Add if !ty.is_vector() => {
                self.multiply_add(operand(0), operand(1)).or_else(|| self.multiply_add(operand(1), operand(0)))
            }
            Op::Mul | Op::Shl if ty == ValueType::I64 => self.wide_product(id, "mul.wide"),
            Op::Sub if dag.constant(operand(0)) == Some(0) => {
                Some(Fused::new(&["neg", typed(ty, true)], &[operand(1)]))
            }
            Op::Xor if dag.constant(operand(1)) == Some(ty.element_mask()) => {
                Some(Fused::new(&["not", Class::of(ty).suffix()], &[operand(0)]))
            }
            Op::Or if ty == ValueType::I32 => self.permutation(id),
            Op::FDiv => self.reciprocal(id),
            Op::FMinNum | Op::FMaxNum | Op::FMinimumNum | Op::FMaximumNum if ty.element_bits() >= 32 => {
                self.saturation(id)
            }
            Op::BuildVector if ty.is_float() && self.features.has(Since::AMPERE_FLOATS) => {
                let wide = |lane| dag.as_unary(lane, Op::FpRound).filter(|&wide| dag[wide].ty == ValueType::F32);
                Some(Fused::new(&["cvt.rn", typed(ty, true), ".f32"], &[wide(operand(1))?, wide(operand(0))?]))
            }
            _ => None,
        }
    }

    fn has_one_use(&self, id: NodeId) -> bool {
        self.uses[id.index()] == 1
    }

    /// x * y + z
    fn multiply_add(&self, product: NodeId, addend: NodeId) -> Option<Fused> {
        let (dag, ty) = (self.dag, self.dag[product].ty);
        let (left, right) = dag.as_binary(product, Op::Mul).filter(|_| self.has_one_use(product))?;
        let is_wide = ty == ValueType::I64 && self.wide_product(product, "").is_some();
        (!is_wide).then(|| Fused::new(&["mad.lo", typed(ty, true)], &[left, right, addend]))
    }

    /// A 64-bit product of two 32-bit numbers. A shift by a constant is one too.
    fn wide_product(&self, id: NodeId, name: &'static str) -> Option<Fused> {
        let dag = self.dag;
        let (left, right) = (dag.operand(id, 0), dag.operand(id, 1));
        let factor = match dag[id].op {
            Op::Shl => Some(1 << dag.constant(right).filter(|&amount| amount < 32)?),
            _ => dag.signed_constant(right),
        };
        [(Op::ZeroExtend, ".u32"), (Op::SignExtend, ".s32")].into_iter().find_map(|(extension, suffix)| {
            let narrow = |wide: NodeId| {
                let narrow = dag.operands(wide).next().filter(|&narrow| dag[narrow].ty == ValueType::I32)?;
                let is_either = dag[wide].op == Op::ZeroExtend && dag.is_non_negative(narrow);
                (dag[wide].op == extension || is_either).then_some(narrow)
            };
            let left = narrow(left)?;
            let Some(factor) = factor else { return Some(Fused::new(&[name, suffix], &[left, narrow(right)?])) };
            let fits =
                if extension == Op::ZeroExtend { u32::try_from(factor).is_ok() } else { i32::try_from(factor).is_ok() };
            fits.then(|| Fused::new(&[name, suffix], &[left]).with_immediate(1, Operand::Int(factor)))
        })
    }

    fn is_float(&self, id: NodeId, value: f64) -> bool {
        self.dag.constant(id).is_some_and(|bits| bits == float_bits(self.dag[id].ty, value))
    }

    /// 1 / x and 1 / sqrt(x)
    fn reciprocal(&self, id: NodeId) -> Option<Fused> {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let (_, divisor) = dag.as_binary(id, Op::FDiv).filter(|&(dividend, _)| self.is_float(dividend, 1.0))?;
        let is_exact = self.precision(id) == Precision::Exact;
        let radicand =
            dag.as_unary(divisor, Op::FSqrt).filter(|_| !is_exact && self.precision(divisor) != Precision::Exact);
        let name = match radicand {
            Some(_) => "rsqrt.approx",
            None if is_exact => "rcp.rn",
            None => "rcp.approx",
        };
        Some(Fused::new(&[name, self.ftz(ty), typed(ty, true)], &[radicand.unwrap_or(divisor)]))
    }

    /// min(max(x, 0), 1). In the other order a NaN gives 1, so that one needs `nnan`.
    fn saturation(&self, id: NodeId) -> Option<Fused> {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let bounded = |id: NodeId, ops: [Op; 2], bound: f64| {
            ops.into_iter()
                .find_map(|op| dag.as_binary(id, op))
                .filter(|&(_, limit)| self.is_float(limit, bound))
                .map(|(value, _)| value)
        };
        let (minimum, maximum) = ([Op::FMinNum, Op::FMinimumNum], [Op::FMaxNum, Op::FMaximumNum]);
        let value = match bounded(id, minimum, 1.0) {
            Some(inner) => bounded(inner, maximum, 0.0)?,
            None => {
                let inner = bounded(id, maximum, 0.0).filter(|&inner| dag[inner].flags.contains(Flags::NO_NANS))?;
                bounded(inner, minimum, 1.0)?
            }
        };
        let suffix = typed(ty, true);
        let name = if self.ftz(ty).is_empty() { "cvt.sat" } else { "cvt.ftz.sat" };
        Some(Fused::new(&[name, suffix, suffix], &[value]))
    }

    /// Shifts, masks and `or`s that only move the whole bytes of at most two words.
    fn permutation(&self, id: NodeId) -> Option<Fused> {
        let mut replaced = 0;
        let bytes = self.trace_operation(id, PERMUTATION_DEPTH, &mut replaced).filter(|_| replaced > 2)?;
        let mut words = bytes.iter().flatten().map(|&(word, _)| word);
        let first = words.next()?;
        let second = words.find(|&word| word != first);
        if words.any(|word| word != first && Some(word) != second) || second.is_some() && bytes.contains(&None) {
            return None;
        }
        let places = bytes.map(|byte| byte.map_or(4, |(word, byte)| byte + 4 * u32::from(word != first)));
        let selector = Operand::Selector(byte_selector(places));
        match second {
            Some(second) => Some(Fused::new(&["prmt.b32"], &[first, second]).with_immediate(2, selector)),
            None if bytes.contains(&None) => None,
            None => Some(Fused::new(&["prmt.b32"], &[first, first]).with_immediate(2, selector)),
        }
    }

    fn trace(&self, id: NodeId, depth: u32, replaced: &mut u32) -> Bytes {
        let mut below = 0;
        if depth != 0
            && self.has_one_use(id)
            && let Some(bytes) = self.trace_operation(id, depth - 1, &mut below)
        {
            *replaced += below;
            return bytes;
        }
        let possible = self.dag.possible_bits(id);
        [0, 1, 2, 3].map(|byte| (possible >> (8 * byte) & 0xff != 0).then_some((id, byte)))
    }

    fn trace_operation(&self, id: NodeId, depth: u32, replaced: &mut u32) -> Option<Bytes> {
        let (dag, op) = (self.dag, self.dag[id].op);
        if !matches!(op, Op::Or | Op::And | Op::Shl | Op::Srl) {
            return None;
        }
        let (left, right) = (dag.operand(id, 0), dag.operand(id, 1));
        *replaced += 1;
        if op == Op::Or {
            if dag.possible_bits(left) & dag.possible_bits(right) != 0 {
                return None;
            }
            let (left, right) = (self.trace(left, depth, replaced), self.trace(right, depth, replaced));
            let is_disjoint = left.iter().zip(&right).all(|(left, right)| left.is_none() || right.is_none());
            return is_disjoint.then(|| std::array::from_fn(|byte| left[byte].or(right[byte])));
        }
        let constant = dag.constant(right)? as usize;
        let mask = (constant as u32).to_le_bytes();
        let moves_bytes =
            if op == Op::And { mask.iter().all(|byte| matches!(byte, 0 | 0xff)) } else { constant.is_multiple_of(8) };
        if !moves_bytes {
            return None;
        }
        let source = self.trace(left, depth, replaced);
        Some(std::array::from_fn(|byte| match op {
            Op::And => source[byte].filter(|_| mask[byte] != 0),
            Op::Shl => source[byte.checked_sub(constant / 8)?],
            _ => *source.get(byte + constant / 8)?,
        }))
    }
}
