//! Packing lanes into a register, and taking them out.

use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use crate::text::{Class, Operand, put};

/// The selector of a `prmt` that takes these bytes, the least significant first.
pub(super) fn byte_selector(bytes: [u32; 4]) -> u16 {
    bytes.into_iter().rev().fold(0, |selector, byte| selector << 4 | byte as u16)
}

impl Selector<'_> {
    /// Notes an `ExtractLane` that takes apart a register of a vector load in its own block.
    pub(super) fn plan_unpack(&mut self, id: NodeId, lane: u32) {
        let dag = self.dag;
        let word = self.uncast(dag.operand(id, 0));
        let Op::ExtractLane(word_number) = dag[word].op else { return };
        let load = dag.operand(word, 0);
        if matches!(dag[load].op, Op::Load(_)) && self.is_tuple(dag[load].ty) && dag[load].block == dag[id].block {
            self.scratch.unpacks.push((load, 4 * word_number + lane, id));
        }
    }

    /// Unpacks the lanes that were planned for `load`, the highest first.
    pub(super) fn unpack_after(&mut self, load: NodeId) {
        while let Some((_, _, lane)) = self.scratch.unpacks.pop_if(|&mut (next, ..)| next == load) {
            self.packed(lane);
        }
    }

    /// The node that has the low byte of `lane`, and which of its bytes that is.
    pub(super) fn byte_of_lane(&self, lane: NodeId) -> (NodeId, u32) {
        let dag = self.dag;
        match dag[lane].op {
            Op::ExtractLane(byte) if dag[dag.operand(lane, 0)].ty == ValueType::V4I8 => (dag.operand(lane, 0), byte),
            Op::Truncate if dag[dag.operand(lane, 0)].ty == ValueType::I32 => {
                let word = dag.operand(lane, 0);
                let shifted = dag.as_binary_constant(word, Op::Srl).filter(|&(_, bits)| bits % 8 == 0 && bits < 32);
                shifted.map_or((word, 0), |(word, bits)| (word, bits as u32 / 8))
            }
            _ => (lane, 0),
        }
    }

    /// `id` as an operand of 32 bits.
    fn word(&mut self, id: NodeId) -> Operand {
        match self.bits(id) {
            Operand::Reg(register) => self.resized(register, Class::B32).into(),
            immediate => immediate,
        }
    }

    fn permute(&mut self, first: Operand, second: Operand, bytes: [u32; 4]) -> Operand {
        self.temporary(Class::B32, &["prmt.b32"], &[first, second, Operand::Selector(byte_selector(bytes))]).into()
    }

    pub(super) fn packed(&mut self, id: NodeId) {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let operand = |index: usize| dag.operand(id, index);
        let result = match dag[id].op {
            Op::BuildVector if ty == ValueType::V4I8 => self.pack_bytes(id),
            Op::BuildVector | Op::BuildPair => {
                let halves = [0, 1].map(|index| self.bits(operand(index)));
                self.join(Class::of(ty), &halves).into()
            }
            Op::ExtractLane(lane) if dag[operand(0)].ty == ValueType::V4I8 => {
                let word = self.bits(operand(0));
                self.permute(word, Operand::Int(0), [lane, 7, 7, 7])
            }
            Op::ExtractLane(lane) => {
                let (word, half) = (self.register(operand(0)), self.allocate(Class::B16, 1));
                let (before, after) = if lane == 0 { ("{", ", _}, ") } else { ("{_, ", "}, ") };
                put!(self.out, "\tmov.b32 \t", before, half, after, word, ";\n");
                half.into()
            }
            Op::InsertLane(lane) => {
                let (word, byte) = (self.word(operand(0)), self.word(operand(1)));
                self.permute(word, byte, [0, 1, 2, 3].map(|place| if place == lane { 4 } else { place }))
            }
            _ => {
                let (first, second) = (self.word(operand(0)), self.word(operand(1)));
                let bytes = [2, 3, 4, 5].map(|index| dag.constant(operand(index)).unwrap_or(0) as u32 & 7);
                self.permute(first, second, bytes)
            }
        };
        if let Operand::Reg(result) = result {
            self.define_from(id, result);
        }
    }

    /// One `prmt` if the bytes come from at most two words, and three otherwise.
    fn pack_bytes(&mut self, id: NodeId) -> Operand {
        let dag = self.dag;
        let lanes = [0, 1, 2, 3].map(|index| self.byte_of_lane(dag.operand(id, index)));
        let mut defined = lanes.iter().map(|&(word, _)| word).filter(|&word| dag[word].op != Op::Undef);
        let first = defined.next().unwrap_or(lanes[0].0);
        let second = defined.find(|&word| word != first);
        if defined.all(|word| word == first || Some(word) == second) {
            let words = [self.word(first), second.map_or(Operand::Int(0), |second| self.word(second))];
            return self.permute(words[0], words[1], lanes.map(|(word, byte)| byte + 4 * u32::from(word != first)));
        }
        let [low, high] = [0, 2].map(|index| {
            let words = [self.word(lanes[index].0), self.word(lanes[index + 1].0)];
            self.permute(words[0], words[1], [lanes[index].1, 4 + lanes[index + 1].1, 0, 0])
        });
        self.permute(low, high, [0, 1, 4, 5])
    }
}
