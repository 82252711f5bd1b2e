//! Operations on vectors of bytes that are done four lanes at a time, on the words that hold them.
//!
//! A shift masks off what came from the neighbouring byte. A sum leaves out each byte's top bit, so that no carry crosses
//! into the next, and puts that bit right afterwards (Warren, Hacker's Delight, 2-18).

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::target::Request;

use crate::builder::DagBuilder;
use crate::decision::Step;

const LANES_PER_WORD: u32 = 4;
const TOP_BIT: u8 = 0x80;

impl DagBuilder<'_> {
    /// `None` unless the operands lie in words already.
    pub(super) fn apply_to_words(&mut self, request: Request<'_>) -> Option<NodeId> {
        use Op::*;
        let (op, ty) = (request.op, request.ty);
        let (condition, left, right) = match (op, request.operands) {
            (And | Or | Xor | Add | Sub | Shl | Srl, &[left, right]) => (None, left, right),
            (Select, &[condition, left, right]) if !self.type_of(condition).is_vector() => {
                (Some(condition), left, right)
            }
            _ => return None,
        };
        if ty.element() != ValueType::I8
            || !ty.lanes().is_multiple_of(LANES_PER_WORD)
            || !self.lies_in_words(left)
            || !self.lies_in_words(right)
        {
            return None;
        }
        let words = ValueType::I32.with_lanes(ty.lanes() / LANES_PER_WORD);
        let amount = match op {
            Shl | Srl => Some(self.same_in_all_lanes(right).filter(|&amount| amount < 8)?),
            _ => None,
        };
        self.record(op, ty, Step::OnWords);
        let result = if let Some(amount) = amount {
            let kept = if op == Shl {
                u8::MAX << amount
            } else {
                u8::MAX >> amount
            };
            let x = self.bitcast(left, words);
            let shifted = self.binary_constant(op, x, amount as i64);
            self.with_each_byte(And, shifted, kept)
        } else {
            let [x, y] = [left, right].map(|operand| self.bitcast(operand, words));
            match (op, condition) {
                (_, Some(condition)) => self.select(condition, x, y),
                (Add | Sub, _) => self.sum_of_bytes(op, x, y),
                _ => self.binary(op, x, y),
            }
        };
        Some(self.bitcast(result, ty))
    }

    fn sum_of_bytes(&mut self, op: Op, x: NodeId, y: NodeId) -> NodeId {
        let differences = self.binary(Op::Xor, x, y);
        let mut tops = self.with_each_byte(Op::And, differences, TOP_BIT);
        let low_x = if op == Op::Add {
            self.with_each_byte(Op::And, x, !TOP_BIT)
        } else {
            // Each byte borrows from a top bit of its own.
            tops = self.with_each_byte(Op::Xor, tops, TOP_BIT);
            self.with_each_byte(Op::Or, x, TOP_BIT)
        };
        let low_y = self.with_each_byte(Op::And, y, !TOP_BIT);
        let low = self.binary(op, low_x, low_y);
        self.binary(Op::Xor, low, tops)
    }

    fn with_each_byte(&mut self, op: Op, words: NodeId, byte: u8) -> NodeId {
        self.binary_constant(op, words, u32::from_le_bytes([byte; 4]).into())
    }

    fn same_in_all_lanes(&mut self, vector: NodeId) -> Option<u64> {
        let lanes = self.lanes(vector);
        let is_same = lanes.iter().all(|&lane| lane == lanes[0]);
        self.dag.constant(lanes[0]).filter(|_| is_same)
    }

    /// Whether no instruction is needed to join a vector's bytes.
    fn lies_in_words(&mut self, vector: NodeId) -> bool {
        let pieces = self.pieces(vector);
        let is_constant = |&piece: &NodeId| self.dag.constant_bits(piece).is_some();
        if self.type_of(pieces[0]).is_vector() {
            return pieces
                .iter()
                .all(|piece| self.dag[*piece].op != Op::BuildVector || is_constant(piece));
        }
        pieces.chunks(LANES_PER_WORD as usize).all(|bytes| {
            bytes.iter().all(is_constant) || self.cut_from(bytes, ValueType::I32).is_some()
        })
    }
}
