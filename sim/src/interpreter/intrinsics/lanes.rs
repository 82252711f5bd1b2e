//! Operations that move values between the lanes of a wave.

use super::super::cell::Cell;
use super::super::execute::{Cells, forget};
use super::super::schedule::Wave;
use super::set_packed;
use crate::Fault;

/// Where a lane's result comes from.
pub(super) enum Source {
    /// An operand of a lane. If that lane is not active, the result is unspecified.
    Operand {
        index: usize,
        lane: u32,
    },
    Zero,
}

impl Wave<'_, '_> {
    /// An operand of an active lane that steers the operation.
    pub(super) fn control(&mut self, lane: u32, index: usize) -> Result<u64, Fault> {
        let step = self.lane(lane);
        step.decisive(step.operand(index), "the operand of a cross-lane operation")
    }

    /// An operand that all active lanes must agree on.
    pub(super) fn uniform(&mut self, index: usize) -> Result<u64, Fault> {
        let first = self.first_lane();
        let value = self.control(first, index)?;
        for lane in self.active_lanes() {
            if self.lane(lane).is_strict() && self.control(lane, index)? != value {
                return Err(Fault::undefined(
                    "lanes disagree on an operand that must be uniform",
                ));
            }
        }
        Ok(value)
    }

    pub(super) fn first_lane(&self) -> u32 {
        self.active.trailing_zeros()
    }

    /// Gives each active lane the value that `choose` names for it.
    pub(super) fn gather(
        &mut self,
        choose: impl Fn(&mut Self, u32) -> Result<Source, Fault>,
    ) -> Result<(), Fault> {
        let (operands, result) = (&self.instruction.operands, self.instruction.results[0]);
        for lane in self.active_lanes() {
            let source = choose(self, lane)?;
            let mut cells: Cells = self
                .lane(lane)
                .cells(result)
                .iter()
                .map(|_| Cell::known(0))
                .collect();
            match source {
                Source::Operand { index, .. } if operands[index].ty != result.ty => {
                    return Err(Fault::bad_input(
                        "a cross-lane operation changes the type of its operand",
                    ));
                }
                Source::Operand { index, lane } if self.is_active(lane) => {
                    cells = self.lane(lane).cells(operands[index]).into()
                }
                Source::Operand { .. } => forget(&mut cells, result.ty),
                Source::Zero => {}
            }
            self.lane(lane).set(result, &cells);
        }
        Ok(())
    }

    /// The active lanes whose operand is not zero, and whether that is certain.
    pub(super) fn ballot(&mut self, index: usize) -> (u64, bool) {
        self.active_lanes().fold((0, true), |(mask, exact), lane| {
            let cell = self.lane(lane).operand(index);
            (
                mask | u64::from(cell.bits != 0) << lane,
                exact && cell.unknown == 0,
            )
        })
    }

    /// Gives every active lane one result.
    pub(super) fn broadcast(&mut self, bits: u64, exact: bool) {
        let result = self.instruction.results[0];
        self.active_lanes()
            .for_each(|lane| set_packed(&mut self.lane(lane), result, bits, exact));
    }

    /// Gives every active lane the fold of the lanes' first operands.
    pub(super) fn reduce(&mut self, combine: impl Fn(u64, u64) -> u64) {
        let cells: Vec<_> = self
            .active_lanes()
            .map(|lane| self.lane(lane).operand(0))
            .collect();
        let total = cells
            .iter()
            .map(|cell| cell.bits)
            .reduce(combine)
            .unwrap_or(0);
        self.broadcast(total, cells.iter().all(|cell| cell.unknown == 0));
    }
}

/// The integer reduction that both vendors call `name`, on numbers of `width` bits.
pub(super) fn reduction(name: &str, width: u32) -> Option<impl Fn(u64, u64) -> u64 + Copy + use<>> {
    let combine: fn(u64, u64) -> u64 = match name {
        "add" => u64::wrapping_add,
        "and" => |left, right| left & right,
        "or" => |left, right| left | right,
        "xor" => |left, right| left ^ right,
        "min" | "umin" => u64::min,
        "max" | "umax" => u64::max,
        _ => return None,
    };
    // Flipping the sign bit turns signed order into unsigned order.
    let bias = if matches!(name, "min" | "max") {
        1 << (width.min(64) - 1)
    } else {
        0
    };
    Some(move |left: u64, right: u64| combine(left ^ bias, right ^ bias) ^ bias)
}
