//! Packing lanes into a register, and taking them out.

use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use crate::text::{Class, Operand, Reg, put};

impl Selector<'_> {
    /// Notes an `ExtractLane` that takes apart a register of a vector load in its own block.
    pub(super) fn plan_unpack(&mut self, id: NodeId, lane: u32) {
        let dag = self.dag;
        let word = self.uncast(dag.operand(id, 0));
        let Op::ExtractLane(word_number) = dag[word].op else {
            return;
        };
        let load = dag.operand(word, 0);
        if matches!(dag[load].op, Op::Load(_))
            && self.is_tuple(dag[load].ty)
            && dag[load].block == dag[id].block
        {
            self.scratch
                .unpacks
                .push((load, 4 * word_number + lane, id));
        }
    }

    /// Unpacks the lanes that were planned for `load`, the highest first.
    pub(super) fn unpack_after(&mut self, load: NodeId) {
        while let Some((_, _, lane)) = self.scratch.unpacks.pop_if(|&mut (next, ..)| next == load) {
            self.packed(lane);
        }
    }

    /// `id` as an operand of 32 bits.
    pub(super) fn word(&mut self, id: NodeId) -> Operand {
        match self.bits(id) {
            Operand::Reg(register) => self.resized(register, Class::B32).into(),
            immediate => immediate,
        }
    }

    /// A `prmt` that takes these bytes, the least significant first.
    pub(super) fn permute(&mut self, first: Operand, second: Operand, places: [u32; 4]) -> Reg {
        if let (Operand::Reg(whole), [0, 1, 2, 3]) = (first, places) {
            return whole;
        }
        // With this selector, as with the `bfi` that does the same, ptxas can write to the wrong register.
        if places == [0, 1, 4, 5] {
            return self.permute(second, first, [4, 5, 0, 1]);
        }
        let selector = places
            .into_iter()
            .rev()
            .fold(0, |selector, place| selector << 4 | place as u16);
        self.temporary(
            Class::B32,
            &["prmt.b32"],
            &[first, second, Operand::Selector(selector)],
        )
    }

    /// A half of a register of 32 or 64 bits.
    pub(super) fn half_of(&mut self, id: NodeId, is_high: bool) -> Reg {
        let whole = self.register(id);
        let class = if whole.class == Class::B64 {
            Class::B32
        } else {
            Class::B16
        };
        if is_high && self.value(self.uncast(id)).is_compared {
            let sources = [whole.into(), Operand::Int(class.bits().into())];
            let shifted = self.temporary(whole.class, &["shr", whole.class.unsigned()], &sources);
            return self.resized(shifted, class);
        }
        let half = self.allocate(class, 1);
        let (before, after) = if is_high {
            ("{_, ", "}, ")
        } else {
            ("{", ", _}, ")
        };
        put!(
            self.out,
            "\tmov",
            whole.class.suffix(),
            " \t",
            before,
            half,
            after,
            whole,
            ";\n"
        );
        half
    }

    pub(super) fn packed(&mut self, id: NodeId) {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let operand = |index: usize| dag.operand(id, index);
        let result = match dag[id].op {
            Op::BuildVector if ty == ValueType::V4I8 => {
                let [low, high] = [0, 2].map(|lane| {
                    let [(first, even), (second, odd)] =
                        [lane, lane + 1].map(|lane| self.low_byte(operand(lane)));
                    let words = [self.word(first), self.word(second)];
                    self.permute(words[0], words[1], [even, 4 + odd, 0, 0])
                });
                self.permute(low.into(), high.into(), [0, 1, 4, 5])
            }
            Op::BuildVector | Op::BuildPair if self.may_be_paired(id) => {
                let [low, high] = [0, 1].map(|index| self.word(operand(index)));
                self.permute(low, high, [0, 1, 4, 5])
            }
            Op::BuildVector | Op::BuildPair => {
                let halves = [0, 1].map(|index| self.bits(operand(index)));
                self.join(Class::of(ty), &halves)
            }
            Op::ExtractLane(lane) if dag[operand(0)].ty == ValueType::V4I8 => {
                let word = self.bits(operand(0));
                self.permute(word, Operand::Int(0), [lane, 7, 7, 7])
            }
            // Both halves from a `mov` lead ptxas to pair their operations, as in `may_be_paired`.
            Op::ExtractLane(0)
                if self.has_paired_shorts && dag[operand(0)].ty == ValueType::V2I16 =>
            {
                self.register(operand(0))
            }
            Op::ExtractLane(lane) => self.half_of(operand(0), lane == 1),
            Op::InsertLane(lane) => {
                let (word, byte) = (self.word(operand(0)), self.word(operand(1)));
                self.permute(
                    word,
                    byte,
                    [0, 1, 2, 3].map(|place| if place == lane { 4 } else { place }),
                )
            }
            _ => {
                let (first, second) = (self.word(operand(0)), self.word(operand(1)));
                let places =
                    [2, 3, 4, 5].map(|index| dag.constant(operand(index)).unwrap_or(0) as u32 & 7);
                self.permute(first, second, places)
            }
        };
        self.define_from(id, result);
    }
}
