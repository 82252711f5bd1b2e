//! Moving bits between types that have no register.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::Flags;

use crate::builder::{DagBuilder, Nodes};

impl DagBuilder<'_> {
    pub(super) fn legalize_bitcast(&mut self, value: NodeId, ty: ValueType) -> NodeId {
        let from = self.type_of(value);
        if [from, ty]
            .iter()
            .any(|ty| ty.is_float() && !self.tables.is_register(ty.element()))
        {
            return self.fail_unsupported(warpwave_core::target::Request {
                op: Op::Bitcast,
                ty,
                operands: &[value],
                flags: Flags::empty(),
            });
        }
        self.reinterpret(value, ty)
    }

    /// The `ty` whose low bits are those of `value`. Any further bits are unspecified.
    pub(super) fn reinterpret(&mut self, value: NodeId, ty: ValueType) -> NodeId {
        let from = self.type_of(value);
        if from == ty {
            return value;
        }
        let mut chunks = Nodes::new();
        if from.is_vector() {
            for piece in self.pieces(value) {
                chunks.push(self.bitcast(piece, ValueType::int(self.type_of(piece).bits())));
            }
        } else if from.bits() > self.tables.widest_integer().bits() {
            let padded = self.resize(
                Op::AnyExtend,
                value,
                ValueType::int(from.bits().next_power_of_two()),
            );
            self.push_words(padded, self.tables.widest_integer(), &mut chunks);
        } else {
            chunks.push(self.as_integer(value));
        }
        if ty.is_vector() {
            let piece = self.tables.piece(ty);
            let pieces = self.regroup(&chunks, piece.bits(), ty.lanes().div_ceil(piece.lanes()));
            let pieces: Nodes = pieces
                .into_iter()
                .map(|bits| self.bitcast(bits, piece))
                .collect();
            return self.join_pieces(ty, &pieces);
        }
        let word = self.tables.widest_integer().bits().min(ty.bits());
        let words = self.regroup(&chunks, word, ty.bits().div_ceil(word).next_power_of_two());
        let whole = self.join_words(&words);
        let whole = self.resize(Op::AnyExtend, whole, ty.to_int());
        self.bitcast(whole, ty)
    }

    /// Cuts a row of equal integers, least significant first, into `count` integers of `bits` each.
    fn regroup(&mut self, chunks: &[NodeId], bits: u32, count: u32) -> Nodes {
        let (chunk_bits, ty) = (self.type_of(chunks[0]).bits(), ValueType::int(bits));
        if chunk_bits < 32 && bits == 64 && (chunks.len() as u32 * chunk_bits).is_multiple_of(bits)
        {
            let words = self.regroup(chunks, 32, chunks.len() as u32 * chunk_bits / 32);
            return self.regroup(&words, bits, count);
        }
        let group = |index: u32| {
            let start = index * bits;
            let (first, last) = (start / chunk_bits, (start + bits - 1) / chunk_bits);
            if bits == 2 * chunk_bits && chunk_bits >= 32 && (last as usize) < chunks.len() {
                return self.pair(chunks[first as usize], chunks[last as usize]);
            }
            let parts = chunks
                .get(first as usize..=last as usize)
                .filter(|_| bits > chunk_bits && bits.is_multiple_of(chunk_bits));
            if let Some(whole) = parts.and_then(|parts| self.cut_from(parts, ty)) {
                return whole;
            }
            let mut joined = None;
            for (&chunk, at) in chunks
                .iter()
                .zip(0..)
                .skip(first as usize)
                .take((last + 1 - first) as usize)
            {
                let begin = at * chunk_bits;
                let low = self.binary_constant(Op::Srl, chunk, start.saturating_sub(begin).into());
                let resized = self.resize(
                    if at == last {
                        Op::AnyExtend
                    } else {
                        Op::ZeroExtend
                    },
                    low,
                    ty,
                );
                let placed =
                    self.binary_constant(Op::Shl, resized, begin.saturating_sub(start).into());
                joined = Some(joined.map_or(placed, |joined| {
                    self.node_with(Op::Or, ty, &[joined, placed], Flags::DISJOINT)
                }));
            }
            joined.unwrap_or_else(|| self.undef(ty))
        };
        (0..count).map(group).collect()
    }

    /// The `ty` that was cut into these parts.
    pub(super) fn cut_from(&self, parts: &[NodeId], ty: ValueType) -> Option<NodeId> {
        let whole = self
            .dag
            .as_unary(parts[0], Op::Truncate)
            .filter(|&whole| self.type_of(whole) == ty)?;
        let is_in_place = |(&part, index): (&NodeId, u64)| {
            let shifted = self.dag.as_unary(part, Op::Truncate);
            shifted.and_then(|shifted| self.dag.as_binary_constant(shifted, Op::Srl))
                == Some((whole, index * u64::from(self.type_of(part).bits())))
        };
        parts
            .iter()
            .zip(0..)
            .skip(1)
            .all(is_in_place)
            .then_some(whole)
    }
}
