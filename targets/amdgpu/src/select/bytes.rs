//! Words that are put together from whole bytes of others, which `v_perm_b32` does in one step for two sources.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Opcode::{VDot4I32I8, VDot4I32Iu8, VDot4U32U8, VPermB32};
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::values::{ZERO, constant};
use crate::machine::{Controls, Operand};

/// How many nodes are looked through for one byte.
const SEARCH_DEPTH: u32 = 10;
/// The selector that gives a zero byte.
const ZERO_BYTE: u32 = 0x0c;

/// A byte of a node's lowest dword. `None` is a zero.
type Byte = Option<(NodeId, u32)>;

/// One bit for each byte that may be non-zero.
fn occupied_bytes(bits: u64) -> u32 {
    (0..4)
        .map(|byte| u32::from(bits >> (8 * byte) & 0xff != 0) << byte)
        .sum()
}

impl Selector<'_> {
    /// An `Or`, or two halves that are joined, as byte permutations, if they take fewer instructions than the nodes that they replace.
    pub(super) fn permute_bytes(&mut self, id: NodeId) -> Option<Operand> {
        if self.dag[id].op == Op::Or {
            let [left, right] = self
                .operands(id)
                .map(|operand| occupied_bytes(self.dag.possible_bits(operand)));
            if left & right != 0 {
                return None;
            }
        }
        let mut replaced = SmallVec::<[NodeId; 16]>::new();
        let bytes = [0, 1, 2, 3].map(|byte| self.trace_byte(id, byte, &mut replaced));
        if bytes.iter().flatten().any(|&(source, _)| source == id) {
            return None;
        }
        let bytes = bytes.map(|byte| byte.map(|(source, index)| (self.word(source), index)));
        let mut sources = SmallVec::<[Operand; 4]>::new();
        for &(source, _) in bytes.iter().flatten() {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        let is_in_place = |(byte, place): (&Option<(Operand, u32)>, u32)| {
            byte.is_some_and(|(_, index)| index == place)
        };
        let width = self.dag[id].ty.store_bytes() as usize;
        if let [only] = sources[..]
            && bytes.iter().zip(0..).take(width).all(is_in_place)
        {
            return Some(only);
        }
        // A shift or a mask can share the instruction of an `or`.
        let count = |op: Op| {
            replaced
                .iter()
                .filter(|&&node| self.dag[node].op == op)
                .count()
        };
        let plain_cost = replaced.len() - count(Op::Or).min(count(Op::Shl) + count(Op::And));
        if self.is_shared(id) || sources.len() < 2 && plain_cost < 2 || plain_cost < sources.len() {
            return None;
        }
        let (first, rest) = sources.split_first()?;
        let mut word = *first;
        // Each step adds one more source's bytes to those that are in place.
        for step in 0..rest.len().max(1) {
            let added = *rest.get(step).unwrap_or(first);
            let selector = |(byte, place): (&Option<(Operand, u32)>, u32)| match *byte {
                Some((source, index)) if source == added => 4 + index,
                Some((source, index)) if step == 0 && source == *first => index,
                Some((source, _)) if step != 0 && sources[..=step].contains(&source) => place,
                _ => ZERO_BYTE,
            } << (8 * place);
            let selectors = bytes.iter().zip(0..).map(selector).sum();
            word = self.emit(VPermB32, &[added, word, constant(selectors)]);
        }
        Some(word)
    }

    /// The dword that a node's lowest byte comes from, and the byte's place in it.
    pub(super) fn lowest_byte(&mut self, id: NodeId) -> Option<(Operand, u32)> {
        let (source, place) = self.trace_byte(id, 0, &mut SmallVec::new())?;
        Some((self.word(source), place))
    }

    /// The node and the place that a node's lowest bytes come from in order, if instructions would move them.
    pub(super) fn moved_bytes(&self, id: NodeId, count: u32) -> Byte {
        let mut replaced = SmallVec::new();
        let (source, place) = self.trace_byte(id, 0, &mut replaced)?;
        let follows =
            |byte| self.trace_byte(id, byte, &mut replaced) == Some((source, place + byte));
        ((1..count).all(follows) && !replaced.is_empty()).then_some((source, place))
    }

    /// A sum whose last four terms multiply the bytes of one dword by those of another.
    pub(super) fn byte_dot_product(&mut self, sum: NodeId) -> Option<Operand> {
        let factors = |id| {
            self.absorb(id, Op::Mul)
                .filter(|&factors| self.fit_signed(factors, 9))
        };
        let (mut products, mut rest) = ([[sum; 2]; 4], Some(sum));
        for product in &mut products {
            let terms = if rest == Some(sum) {
                Some(self.operands(sum))
            } else {
                self.absorb(rest?, Op::Add)
            };
            (*product, rest) = match terms {
                Some([x, y]) => factors(y)
                    .map(|found| (found, Some(x)))
                    .or_else(|| Some((factors(x)?, Some(y))))?,
                None => (factors(rest?)?, None),
            };
        }
        let (opcode, signs) = match () {
            () if products
                .iter()
                .all(|&factors| self.fit_unsigned(factors, 8)) =>
            {
                (VDot4U32U8, 0)
            }
            () if !products.iter().all(|&factors| self.fit_signed(factors, 8)) => return None,
            () if self.has(VDot4I32I8) => (VDot4I32I8, 0),
            () => (VDot4I32Iu8, 0b11),
        };
        let (mut dwords, mut places) = (None, 0);
        for [x, y] in products {
            let ((x, place), (y, other_place)) = (self.lowest_byte(x)?, self.lowest_byte(y)?);
            let known = *dwords.get_or_insert([x, y]);
            (place == other_place && (known == [x, y] || known == [y, x])).then_some(())?;
            places |= 1 << place;
        }
        let [x, y] = dwords.filter(|_| places == 0b1111 && self.has(opcode))?;
        let (addend, mut controls) = (
            rest.map_or(ZERO, |rest| self.word(rest)),
            Controls::plain(opcode),
        );
        controls.modifiers.neg = signs;
        Some(
            self.builder
                .emit_with(opcode, &[x, y, addend], controls)
                .into(),
        )
    }

    /// Follows one byte to where it comes from, and notes the nodes on the way that only `root` needs.
    fn trace_byte(
        &self,
        root: NodeId,
        mut byte: u32,
        replaced: &mut SmallVec<[NodeId; 16]>,
    ) -> Byte {
        let (mut id, mut is_private) = (root, true);
        let is_zero = |id: NodeId, byte: u32| {
            !self.dag[id].ty.is_vector() && self.dag.possible_bits(id) >> (8 * byte) & 0xff == 0
        };
        for _ in 0..SEARCH_DEPTH {
            if is_zero(id, byte) {
                return None;
            }
            let (node, op) = (&self.dag[id], self.foldable(id));
            let amount = || {
                self.dag
                    .constant(self.operand(id, 1))
                    .filter(|by| by % 8 == 0)
                    .map(|by| by as u32 / 8)
            };
            let (side, from) = match op {
                Some(Op::Or) if is_zero(self.operand(id, 1), byte) => (0, byte),
                Some(Op::Or) if is_zero(self.operand(id, 0), byte) => (1, byte),
                Some(Op::And)
                    if self
                        .dag
                        .constant(self.operand(id, 1))
                        .is_some_and(|mask| mask >> (8 * byte) & 0xff == 0xff) =>
                {
                    (0, byte)
                }
                Some(Op::Shl) if let Some(from) = amount().and_then(|by| byte.checked_sub(by)) => {
                    (0, from)
                }
                Some(Op::Srl | Op::Sra) if let Some(by) = amount() => (0, byte + by),
                Some(
                    Op::ZeroExtend | Op::AnyExtend | Op::SignExtend | Op::Truncate | Op::Bitcast,
                ) => (0, byte),
                Some(Op::SignExtendInReg(bits)) if byte < bits / 8 => (0, byte),
                Some(Op::BuildVector | Op::BuildPair)
                    if node.ty.bits() == 32 && self.dag.operands(id).len() == 2 =>
                {
                    (byte as usize / 2, byte % 2)
                }
                Some(Op::ExtractLane(lane)) if node.ty.bits() == 16 && byte < 2 => {
                    (0, byte + 2 * lane)
                }
                _ => break,
            };
            let source = self.operand(id, side);
            if from >= (self.dag[source].ty.bits() / 8).min(4) {
                break;
            }
            is_private &= id == root || self.uses[id.index()] == 1;
            let is_free = matches!(
                node.op,
                Op::AnyExtend | Op::Truncate | Op::Bitcast | Op::ExtractLane(0)
            ) || id != root && self.is_shared(id);
            if is_private && !is_free && !replaced.contains(&id) {
                replaced.push(id);
            }
            (id, byte) = (source, from);
        }
        Some((id, byte))
    }
}
