//! The instructions that stand for several nodes.

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op, float_bits};
use warpwave_core::ir::Flags;

use super::Selector;
use super::arithmetic::Precision;
use super::bytes::Permutation;
use super::carries::Carried;
use crate::processor::Since;
use crate::text::{Class, Operand, typed};

/// What a node and some of those below it become.
pub(super) enum Pattern {
    Single(Fused),
    /// It takes the carry of this node.
    Carried(Fused, NodeId),
    Permutation(Permutation),
    /// The low or the high word of a 64-bit register.
    Word {
        of: NodeId,
        is_high: bool,
    },
}

impl Pattern {
    /// The nodes that it reads in place of the root's operands.
    pub(super) fn operands(&self) -> [Option<NodeId>; 3] {
        match *self {
            Pattern::Single(Fused { operands, .. })
            | Pattern::Carried(Fused { operands, .. }, _) => operands,
            Pattern::Permutation(Permutation { first, second, .. }) => [Some(first), second, None],
            Pattern::Word { of, .. } => [Some(of), None, None],
        }
    }
}

/// One instruction.
pub(super) struct Fused {
    mnemonic: [&'static str; 3],
    operands: [Option<NodeId>; 3],
    /// The last operands, which are no nodes.
    immediates: [Option<i64>; 2],
}

impl Fused {
    fn new(parts: &[&'static str], nodes: &[NodeId]) -> Fused {
        let mnemonic = std::array::from_fn(|index| parts.get(index).copied().unwrap_or(""));
        Fused {
            mnemonic,
            operands: std::array::from_fn(|index| nodes.get(index).copied()),
            immediates: [None; 2],
        }
    }
}

impl Selector<'_> {
    pub(super) fn emit_pattern(&mut self, id: NodeId) {
        match self
            .pattern(id)
            .expect("the backward sweep found the pattern")
        {
            Pattern::Single(fused) | Pattern::Carried(fused, _) => {
                let Fused {
                    mnemonic,
                    operands,
                    immediates,
                } = fused;
                let nodes = operands.into_iter().flatten().map(|node| self.source(node));
                let sources: SmallVec<[Operand; 4]> = nodes
                    .chain(immediates.into_iter().flatten().map(Operand::Int))
                    .collect();
                self.emit(id, &mnemonic, &sources);
            }
            Pattern::Permutation(Permutation {
                first,
                second,
                places,
            }) => {
                let words = [
                    self.word(first),
                    second.map_or(Operand::Int(0), |second| self.word(second)),
                ];
                let permuted = self.permute(words[0], words[1], places);
                self.define_from(id, permuted);
            }
            Pattern::Word { of, is_high } => {
                let word = self.half_of(of, is_high);
                self.define_from(id, word);
            }
        }
    }

    /// The pattern that `id` is the root of.
    #[inline]
    pub(super) fn pattern(&self, id: NodeId) -> Option<Pattern> {
        use Op::*;
        if self.dag[id].op.is(Truncate) {
            return self.word_of_pair(id);
        }
        if matches!(self.dag[id].op, Add | Sub)
            && let Some(link) = self.carry_link(id)
        {
            return Some(link);
        }
        let may_move_bytes = matches!(
            self.dag[id].op,
            And | Or | ZeroExtend | SignExtend | SignExtendInReg(_) | BuildVector
        );
        let permutation = if may_move_bytes {
            self.permutation(id)
        } else {
            None
        };
        permutation
            .map(Pattern::Permutation)
            .or_else(|| self.fused(id).map(Pattern::Single))
    }

    /// Either end of a [`Carried`] sum or difference.
    fn carry_link(&self, id: NodeId) -> Option<Pattern> {
        let name = if self.dag[id].op == Op::Add {
            "add"
        } else {
            "sub"
        };
        if self.scratch.values[id.index()].sets_carry {
            let operands = [0, 1].map(|index| self.dag.operand(id, index));
            return Some(Pattern::Single(Fused::new(&[name, ".cc.s64"], &operands)));
        }
        let Carried {
            low,
            operands: (first, second),
        } = self.carried(id)?;
        let fused = Fused {
            operands: [Some(first), second, None],
            immediates: [second.is_none().then_some(0), None],
            ..Fused::new(&[name, "c.s64"], &[])
        };
        Some(Pattern::Carried(fused, low))
    }

    /// Naming a half of a pair of registers takes no shift.
    fn word_of_pair(&self, truncation: NodeId) -> Option<Pattern> {
        let (dag, wide) = (self.dag, self.dag.operand(truncation, 0));
        let (of, is_high) = match dag
            .as_binary_constant(wide, Op::Srl)
            .or_else(|| dag.as_binary_constant(wide, Op::Sra))
        {
            Some((pair, 32)) => (pair, true),
            _ => (wide, false),
        };
        (dag[wide].ty == ValueType::I64 && dag[truncation].ty == ValueType::I32)
            .then_some(Pattern::Word { of, is_high })
    }

    #[inline]
    fn fused(&self, id: NodeId) -> Option<Fused> {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let operand = |index: usize| dag.operand(id, index);
        match dag[id].op {
            Op::Add if !ty.is_vector() => self
                .multiply_add(id, 0)
                .or_else(|| self.multiply_add(id, 1)),
            Op::Mul | Op::Shl if ty == ValueType::I64 => self.wide_product(id),
            Op::Sub
                if dag.constant(operand(0)) == Some(0) && self.may_be_least_short(operand(1)) =>
            {
                Some(Fused {
                    immediates: [Some(-1), None],
                    ..Fused::new(&["mul.lo.s16"], &[operand(1)])
                })
            }
            Op::Sub if dag.constant(operand(0)) == Some(0) => {
                Some(Fused::new(&["neg", typed(ty, true)], &[operand(1)]))
            }
            Op::Xor if dag.constant(operand(1)) == Some(ty.element_mask()) => {
                Some(Fused::new(&["not", Class::of(ty).suffix()], &[operand(0)]))
            }
            Op::And if ty == ValueType::I32 => self.bit_field(id),
            Op::FDiv => self.reciprocal(id),
            Op::FMinNum | Op::FMaxNum | Op::FMinimumNum | Op::FMaximumNum
                if ty.element_bits() >= 32 =>
            {
                self.saturation(id)
            }
            Op::BuildVector if ty.is_float() && self.features.has(Since::AMPERE_FLOATS) => {
                let wide = |lane| {
                    dag.as_unary(lane, Op::FpRound)
                        .filter(|&wide| dag[wide].ty == ValueType::F32)
                };
                Some(Fused::new(
                    &["cvt.rn", typed(ty, true), ".f32"],
                    &[wide(operand(1))?, wide(operand(0))?],
                ))
            }
            _ => None,
        }
    }

    pub(super) fn has_one_use(&self, id: NodeId) -> bool {
        self.uses[id.index()] == 1
    }

    /// Whether only `user` needs `id`, and can compute it without doing so more often.
    fn can_absorb(&self, user: NodeId, id: NodeId) -> bool {
        let header = |id: NodeId| self.dag.blocks[self.dag[id].block].loop_header;
        self.has_one_use(id) && header(user) == header(id)
    }

    /// x * y + z, with the product on this side. Of `mad.wide` ptxas makes three instructions, and of its two parts one.
    fn multiply_add(&self, sum: NodeId, side: usize) -> Option<Fused> {
        let (dag, ty, product) = (self.dag, self.dag[sum].ty, self.dag.operand(sum, side));
        let (left, right) = dag
            .as_binary(product, Op::Mul)
            .filter(|_| self.can_absorb(sum, product))?;
        let is_wide = ty == ValueType::I64 && self.wide_product(product).is_some();
        (!is_wide).then(|| {
            Fused::new(
                &["mad.lo", typed(ty, true)],
                &[left, right, dag.operand(sum, 1 - side)],
            )
        })
    }

    /// The `i32` that `wide` extends in the given way, or in any way if that gives the same.
    fn narrow(&self, wide: NodeId, is_signed: bool) -> Option<NodeId> {
        let dag = self.dag;
        let narrow = dag
            .operands(wide)
            .next()
            .filter(|&narrow| dag[narrow].ty == ValueType::I32)?;
        let is_extension = match dag[wide].op {
            Op::SignExtend => is_signed,
            Op::ZeroExtend => !is_signed || dag.is_non_negative(narrow),
            _ => false,
        };
        is_extension.then_some(narrow)
    }

    /// A 64-bit product of two 32-bit numbers. A shift by a constant is one too.
    fn wide_product(&self, id: NodeId) -> Option<Fused> {
        let dag = self.dag;
        let (left, right) = (dag.operand(id, 0), dag.operand(id, 1));
        let factor = match dag[id].op {
            Op::Shl => Some(1 << dag.constant(right).filter(|&amount| amount < 32)?),
            _ => dag.signed_constant(right),
        };
        [false, true].into_iter().find_map(|is_signed| {
            let (left, mnemonic) = (
                self.narrow(left, is_signed)?,
                ["mul.wide", typed(ValueType::I32, is_signed)],
            );
            let Some(factor) = factor else {
                return Some(Fused::new(
                    &mnemonic,
                    &[left, self.narrow(right, is_signed)?],
                ));
            };
            let fits = if is_signed {
                i32::try_from(factor).is_ok()
            } else {
                u32::try_from(factor).is_ok()
            };
            fits.then(|| Fused {
                immediates: [Some(factor), None],
                ..Fused::new(&mnemonic, &[left])
            })
        })
    }

    /// (x >> start) & (2^length - 1)
    fn bit_field(&self, id: NodeId) -> Option<Fused> {
        let (shifted, mask) = self.dag.as_binary_constant(id, Op::And)?;
        let (word, start) = self.dag.as_binary_constant(shifted, Op::Srl)?;
        let is_field = (mask + 1).is_power_of_two() && self.can_absorb(id, shifted);
        is_field.then(|| Fused {
            immediates: [start as i64, mask.count_ones().into()].map(Some),
            ..Fused::new(&["bfe.u32"], &[word])
        })
    }

    pub(super) fn is_float(&self, id: NodeId, value: f64) -> bool {
        self.dag
            .constant(id)
            .is_some_and(|bits| bits == float_bits(self.dag[id].ty, value))
    }

    /// 1 / x and 1 / sqrt(x)
    fn reciprocal(&self, id: NodeId) -> Option<Fused> {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let (_, divisor) = dag
            .as_binary(id, Op::FDiv)
            .filter(|&(dividend, _)| self.is_float(dividend, 1.0))?;
        let is_exact = self.precision(id) == Precision::Exact;
        let radicand = dag
            .as_unary(divisor, Op::FSqrt)
            .filter(|_| !is_exact && self.precision(divisor) != Precision::Exact);
        let name = match radicand {
            Some(_) => "rsqrt.approx",
            None if is_exact => "rcp.rn",
            None => "rcp.approx",
        };
        Some(Fused::new(
            &[name, self.ftz(ty), typed(ty, true)],
            &[radicand.unwrap_or(divisor)],
        ))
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
        let (minimum, maximum) = (
            [Op::FMinNum, Op::FMinimumNum],
            [Op::FMaxNum, Op::FMaximumNum],
        );
        let value = match bounded(id, minimum, 1.0) {
            Some(inner) => bounded(inner, maximum, 0.0)?,
            None => {
                let inner = bounded(id, maximum, 0.0)
                    .filter(|&inner| dag[inner].flags.contains(Flags::NO_NANS))?;
                bounded(inner, minimum, 1.0)?
            }
        };
        let suffix = typed(ty, true);
        let name = if self.ftz(ty).is_empty() {
            "cvt.sat"
        } else {
            "cvt.ftz.sat"
        };
        Some(Fused::new(&[name, suffix, suffix], &[value]))
    }
}
