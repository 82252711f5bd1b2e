//! What a wait asks for, whichever instructions the processor has for it.

use smallvec::SmallVec;

use crate::{Feature, Inst, Opcode, Operand, Subtarget, WaitCounts};

/// The most operations of each [counter](crate::Counters) that may still be outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub vm: u8,
    pub lgkm: u8,
    pub km: u8,
    pub drains_stores: bool,
}

impl Wait {
    /// The count that does not wait.
    pub const ANY: u8 = u8::MAX;
    pub const NONE: Self = Self {
        vm: Self::ANY,
        lgkm: Self::ANY,
        km: Self::ANY,
        drains_stores: false,
    };
    pub const ALL_LOADS: Self = Self {
        vm: 0,
        lgkm: 0,
        km: 0,
        drains_stores: false,
    };

    pub fn counts_something(self) -> bool {
        self.vm & self.lgkm & self.km != Self::ANY
    }

    /// What an instruction waits for.
    pub fn of(inst: &Inst, subtarget: Subtarget) -> Self {
        let count = |bits: i32, most: i32| {
            if bits & most == most {
                Self::ANY
            } else {
                (bits & most) as u8
            }
        };
        let (low, high) = (count(inst.immediate, 63), count(inst.immediate >> 8, 63));
        match inst.opcode {
            Opcode::SWaitcnt => {
                let (counts, most) = (
                    WaitCounts::from_immediate(inst.immediate, subtarget),
                    WaitCounts::none(subtarget),
                );
                let [vm, lgkm] = [(counts.vm, most.vm), (counts.lgkm, most.lgkm)]
                    .map(|(asked, most)| count(asked.into(), most.into()));
                Self {
                    vm,
                    lgkm,
                    ..Self::NONE
                }
            }
            Opcode::SWaitLoadcnt => Self {
                vm: low,
                ..Self::NONE
            },
            Opcode::SWaitDscnt => Self {
                lgkm: low,
                ..Self::NONE
            },
            Opcode::SWaitKmcnt => Self {
                km: count(inst.immediate, 31),
                ..Self::NONE
            },
            Opcode::SWaitLoadcntDscnt => Self {
                vm: high,
                lgkm: low,
                ..Self::NONE
            },
            Opcode::SWaitStorecntDscnt => Self {
                lgkm: low,
                drains_stores: high == 0,
                ..Self::NONE
            },
            Opcode::SWaitStorecnt | Opcode::SWaitcntVscnt => Self {
                drains_stores: low == 0,
                ..Self::NONE
            },
            _ => Self::NONE,
        }
    }

    pub fn instructions(self, subtarget: Subtarget) -> SmallVec<[Inst; 3]> {
        let control = |opcode, immediate| Inst::new(opcode, &[], &[]).with_immediate(immediate);
        let mut all = SmallVec::new();
        if !subtarget.has(Feature::SPLIT_COUNTERS) {
            let counts = WaitCounts {
                vm: self.vm,
                lgkm: self.lgkm,
                export: Self::ANY,
            };
            all.extend(
                self.counts_something()
                    .then(|| control(Opcode::SWaitcnt, counts.immediate(subtarget))),
            );
            all.extend(
                self.drains_stores
                    .then(|| Inst::new(Opcode::SWaitcntVscnt, &[], &[Operand::NULL])),
            );
            return all;
        }
        let asked = |count: u8| (count != Self::ANY).then_some(i32::from(count));
        let mut lds = asked(self.lgkm);
        for (count, alone, with_lds) in [
            (
                asked(self.vm),
                Opcode::SWaitLoadcnt,
                Opcode::SWaitLoadcntDscnt,
            ),
            (
                self.drains_stores.then_some(0),
                Opcode::SWaitStorecnt,
                Opcode::SWaitStorecntDscnt,
            ),
        ] {
            all.extend(count.map(|count| match lds.take() {
                Some(lds) => control(with_lds, count << 8 | lds),
                None => control(alone, count),
            }));
        }
        all.extend(lds.map(|count| control(Opcode::SWaitDscnt, count)));
        all.extend(asked(self.km).map(|count| control(Opcode::SWaitKmcnt, count)));
        all
    }
}
