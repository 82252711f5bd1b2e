//! Operations across the lanes of a wave.

use strum::IntoEnumIterator;
use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{Dpp, Extension};
use warpwave_core::ValueType;
use warpwave_core::dag::{Condition, NodeId, Op, TargetOp};
use warpwave_core::ir::{FloatPredicate, IntPredicate};

use super::integers::REDUCING;
use super::intrinsics::Selected;
use super::values::{ONES, Value, ZERO, constant, is_lane_mask, is_per_lane};
use super::{Operands, Selector};
use crate::intrinsics::{self, Form};
use crate::machine::Hardware;
use crate::machine::{self, Controls, File, Operand, Reg};

/// LLVM numbers its integer predicates from here.
const FIRST_INTEGER_PREDICATE: u64 = 32;

fn writes_every_lane(controls: &Controls) -> bool {
    matches!(
        controls.extension,
        Extension::Dpp(Dpp {
            row_mask: 15,
            bank_mask: 15,
            bound_control: true,
            ..
        })
    )
}

/// The scalar instruction that combines two values, and the value that it leaves unchanged.
fn scalar_reduction(op: Op) -> (Opcode, Operand) {
    match op {
        Op::Add => (SAddI32, ZERO),
        Op::Sub => (SSubI32, ZERO),
        Op::And => (SAndB32, ONES),
        Op::Or => (SOrB32, ZERO),
        Op::Xor => (SXorB32, ZERO),
        Op::SMin => (SMinI32, constant(i32::MAX as u32)),
        Op::SMax => (SMaxI32, constant(i32::MIN as u32)),
        Op::UMin => (SMinU32, ONES),
        _ => (SMaxU32, ZERO),
    }
}

impl Selector<'_> {
    pub(super) fn lane_intrinsic(
        &mut self,
        id: NodeId,
        form: Form,
        operands: &[NodeId],
    ) -> Selected {
        match (form, operands) {
            (Form::ReadFirstLane, &[value]) if self.dag[value].ty == ValueType::I1 => {
                let number = self.choose_dwords(value, &[ONES], &[ZERO])[0];
                let first = self.builder.emit(SMovB32, &[number]);
                Some(
                    self.tuple(&[first.into(); 2][..self.dwords_of(id) as usize])
                        .into(),
                )
            }
            // Whatever is shared is read from the first lane when it is defined.
            (Form::ReadFirstLane, &[value]) => self.each_dword(id, [value], |_, [dword]| dword),
            (Form::ReadLane, &[value, lane]) => {
                let lane = self.word(lane);
                self.each_dword(id, [value], |selector, [dword]| match is_per_lane(dword) {
                    true => selector.emit(VReadlaneB32, &[dword, lane]),
                    false => dword,
                })
            }
            (Form::WriteLane, &[value, lane, old]) => {
                let lane = self.word(lane);
                self.each_dword(id, [value, old], |selector, [new, old]| {
                    selector.emit(VWritelaneB32, &[new, lane, old])
                })
            }
            (Form::Permute(opcode), &[index, value]) => {
                let (index, offset) =
                    self.split_offset(index, |_, _, total| (0..256).contains(&total));
                let index = index.map_or(ZERO, |index| self.word(index));
                self.move_lanes(
                    id,
                    [value],
                    opcode,
                    Controls::immediate(offset),
                    |[dword]| [index, dword].into_iter().collect(),
                )
            }
            (Form::Swizzle, &[value, pattern]) => self.move_lanes(
                id,
                [value],
                DsSwizzleB32,
                Controls::immediate(self.immediate(pattern)?),
                |dwords| dwords[..].into(),
            ),
            (Form::Permute64, &[value]) => {
                self.move_lanes(id, [value], VPermlane64B32, Controls::default(), |dwords| {
                    dwords[..].into()
                })
            }
            (Form::UpdateDpp, &[old, value, ref pattern @ ..]) => {
                let controls = self.dpp_controls(pattern)?;
                let writes_all = writes_every_lane(&controls);
                let sources = |[new, old]: [Operand; 2]| {
                    [new, if writes_all { Operand::Undefined } else { old }][..].into()
                };
                self.move_lanes(id, [value, old], VMovB32Tied, controls, sources)
            }
            (Form::MoveDpp, &[value, ref pattern @ ..]) => self.move_lanes(
                id,
                [value, value],
                VMovB32Tied,
                self.dpp_controls(pattern)?,
                |dwords| dwords[..].into(),
            ),
            (Form::MoveDpp8, &[value, selects]) if self.has(VPermlane16B32) => {
                let extension = Extension::Dpp8 {
                    selects: self.dag.constant(selects)? as u32 & 0xff_ffff,
                    fetch_inactive: false,
                };
                self.move_lanes(
                    id,
                    [value, value],
                    VMovB32Tied,
                    Controls {
                        extension,
                        ..Controls::default()
                    },
                    |dwords| dwords[..].into(),
                )
            }
            (
                Form::PermuteRow(opcode),
                &[
                    old,
                    value,
                    low_selects,
                    high_selects,
                    fetch_inactive,
                    bound_control,
                ],
            ) => {
                let mut controls = Controls::default();
                controls.modifiers.op_sel =
                    u8::from(self.flag(fetch_inactive)?) | u8::from(self.flag(bound_control)?) << 1;
                let is_old_unread = controls.modifiers.op_sel != 0;
                let [low, high] = self.words([low_selects, high_selects]);
                let sources = |[new, old]: [Operand; 2]| {
                    [
                        new,
                        low,
                        high,
                        if is_old_unread {
                            Operand::Undefined
                        } else {
                            old
                        },
                    ][..]
                        .into()
                };
                self.move_lanes(id, [value, old], opcode, controls, sources)
            }
            (Form::Ballot, &[condition]) if self.dag[condition].ty == ValueType::I1 => {
                let mask = self.mask(condition);
                let is_compared_here = matches!(self.dag[condition].op, Op::SetCc(_))
                    && self.dag[condition].block == self.block;
                self.active_lanes(id, mask, is_compared_here)
            }
            (Form::CompareIntegers | Form::CompareFloats, &[left, right, predicate]) => {
                let predicate = self.dag.constant(predicate)?;
                let mask = self.compare_by_number(form, left, right, predicate)?;
                self.active_lanes(id, mask, self.dag[left].ty != ValueType::I1)
            }
            (Form::InverseBallot, &[bits]) if self.dwords_of(bits) >= self.dwords_of(id) => {
                let bits = self
                    .register(bits, File::Scalar)
                    .part(0, self.dwords_of(id));
                Some(self.builder.copy(File::LaneMask, bits).into())
            }
            (Form::Reduce(op), &[value, _]) if self.dag[value].ty == ValueType::I32 => {
                let value = self.word(value);
                Some(self.reduce(op, value).into())
            }
            _ => None,
        }
    }

    /// Applies `each` to the corresponding dwords of values that have the result's type.
    fn each_dword<const N: usize>(
        &mut self,
        id: NodeId,
        values: [NodeId; N],
        mut each: impl FnMut(&mut Self, [Operand; N]) -> Operand,
    ) -> Selected {
        let ty = self.dag[id].ty;
        if ty == ValueType::I1 || values.iter().any(|&value| self.dag[value].ty != ty) {
            return None;
        }
        let values = values.map(|value| self.dwords(value));
        let results: Operands = (0..values[0].len())
            .map(|index| each(self, std::array::from_fn(|which| values[which][index])))
            .collect();
        Some(self.values.join(&results))
    }

    fn move_lanes<const N: usize>(
        &mut self,
        id: NodeId,
        values: [NodeId; N],
        opcode: Opcode,
        controls: Controls,
        sources: impl Fn([Operand; N]) -> Operands,
    ) -> Selected {
        self.each_dword(id, values, |selector, dwords| {
            selector
                .builder
                .emit_with(opcode, &sources(dwords), controls)
                .into()
        })
    }

    /// A commutative instruction that reads one of its operands through the `update.dpp` that gives it.
    pub(super) fn fold_dpp(
        &mut self,
        opcode: Opcode,
        [left, right]: [NodeId; 2],
    ) -> Option<Operand> {
        let (moved, other, controls) =
            [(left, right), (right, left)]
                .into_iter()
                .find_map(|(side, other)| {
                    let side = self.absorb(side, Op::Bitcast).map_or(side, |[inner]| inner);
                    let op @ Op::Target(TargetOp { code, .. }) = self.dag[side].op else {
                        return None;
                    };
                    let is_dpp = intrinsics::row(code).form == Form::UpdateDpp
                        && self.dag.operands(side).len() == 6;
                    let [_, moved, pattern @ ..] = is_dpp.then(|| self.absorb::<6>(side, op))??;
                    Some((
                        moved,
                        other,
                        self.dpp_controls(&pattern).filter(writes_every_lane)?,
                    ))
                })?;
        let sources = self.words([moved, other]);
        Some(self.builder.emit_with(opcode, &sources, controls).into())
    }

    fn dpp_controls(&self, pattern: &[NodeId]) -> Option<Controls> {
        let &[control, row_mask, bank_mask, bound_control] = pattern else {
            return None;
        };
        let dpp = Dpp {
            control: self.dag.constant(control)?.try_into().ok()?,
            row_mask: self.dag.constant(row_mask)? as u8 & 15,
            bank_mask: self.dag.constant(bank_mask)? as u8 & 15,
            bound_control: self.flag(bound_control)?,
            fetch_inactive: false,
        };
        dpp.exists_on(self.subtarget).then(|| Controls {
            extension: Extension::Dpp(dpp),
            ..Controls::default()
        })
    }

    /// A comparison whose predicate is given by LLVM's number. Any other number gives poison.
    fn compare_by_number(
        &mut self,
        form: Form,
        left: NodeId,
        right: NodeId,
        number: u64,
    ) -> Option<Operand> {
        let is_named =
            |(index, condition): (u64, Condition)| (index == number).then_some(condition);
        let condition = match form {
            Form::CompareFloats => (0..)
                .zip(FloatPredicate::iter().map(Condition::Float))
                .find_map(is_named),
            _ => (FIRST_INTEGER_PREDICATE..)
                .zip(IntPredicate::iter().map(Condition::Int))
                .find_map(is_named),
        };
        let ty = self.dag[left].ty;
        match condition {
            None | Some(Condition::Float(FloatPredicate::False)) => Some(ZERO),
            Some(Condition::Float(FloatPredicate::True)) => Some(ONES),
            Some(Condition::Int(IntPredicate::Ne))
                if ty == ValueType::I1 && self.dag.constant(right) == Some(0) =>
            {
                Some(self.mask(left))
            }
            Some(condition) => (matches!(ty.bits(), 16 | 32 | 64) && !ty.is_vector())
                .then(|| self.compare(condition, left, right)),
        }
    }

    /// The active lanes of a mask, as an integer of the node's width.
    fn active_lanes(&mut self, id: NodeId, mask: Operand, is_compared_here: bool) -> Selected {
        // A vector comparison clears the bits of the inactive lanes.
        let bits = match mask.reg() {
            Some(compared) if is_compared_here && is_lane_mask(mask) => {
                self.builder.copy(File::Scalar, compared)
            }
            _ => self
                .builder
                .emit(self.subtarget.mask().and, &[mask, Operand::EXEC]),
        };
        match self.dwords_of(id) {
            2 if bits.dwords() == 1 => Some(self.pair(bits.into(), ZERO)),
            dwords @ (1 | 2) => Some(bits.part(0, dwords).into()),
            _ => None,
        }
    }

    /// Combines a dword over a wave whose lanes are all active: within each row of 16 by DPP, and then across the rows.
    pub(super) fn reduce_full_wave(&mut self, op: Op, mut value: Operand) -> Operand {
        /// Each step reads the other half of a group of 2, 4, 8 and 16 lanes.
        const BUTTERFLY: [u16; 4] = [0xb1, 0x4e, 0x141, 0x140];
        let &(_, opcode) = REDUCING
            .iter()
            .find(|row| row.0 == op)
            .expect("an operation that reduces");
        for control in BUTTERFLY {
            let dpp = Dpp {
                control,
                row_mask: 15,
                bank_mask: 15,
                bound_control: true,
                fetch_inactive: false,
            };
            let controls = Controls {
                extension: Extension::Dpp(dpp),
                ..Controls::default()
            };
            value = self
                .builder
                .emit_with(opcode, &[value, value], controls)
                .into();
        }
        let mut total = self.emit(VReadlaneB32, &[value, ZERO]);
        for lane in (16..self.subtarget.wave_size()).step_by(16) {
            let row = self.emit(VReadlaneB32, &[value, constant(lane)]);
            total = self.emit(scalar_reduction(op).0, &[total, row]);
        }
        total
    }

    /// Combines a dword over the active lanes, one lane at a time.
    pub(super) fn reduce(&mut self, op: Op, value: Operand) -> Operand {
        let (opcode, identity) = scalar_reduction(op);
        if !is_per_lane(value) && !matches!(op, Op::Add | Op::Sub | Op::Xor) {
            return value;
        }
        let [find, clear, compare] = match self.subtarget.wave_size() {
            32 => [SCtzI32B32, SBitset0B32, SCmpLgU32],
            _ => [SCtzI32B64, SBitset0B64, SCmpLgU64],
        };
        let active = self.emit(self.subtarget.mask().and, &[ONES, Operand::EXEC]);
        let [remaining, total] = [self.subtarget.lane_mask_dwords(), 1]
            .map(|dwords| self.builder.new_reg(File::Scalar, dwords));
        let (step, done) = (
            self.builder.create_block(&[remaining, total]),
            self.builder.create_block(&[]),
        );
        self.builder.jump(step, &[active, identity]);
        self.builder.begin_block(step);
        let lane = self.emit(find, &[remaining.into()]);
        let term = if is_per_lane(value) {
            self.emit(VReadlaneB32, &[value, lane])
        } else {
            value
        };
        let (total, remaining) = (
            self.emit(opcode, &[total.into(), term]),
            self.emit(clear, &[lane, remaining.into()]),
        );
        self.builder.branch(
            machine::Condition::Scalar(compare, [remaining, ZERO]),
            (step, &[remaining, total]),
            (done, &[]),
        );
        self.builder.begin_block(done);
        total
    }

    /// Runs `body` once for each value that `operands` have among the lanes, with those lanes active and the operands
    /// in SGPRs. `body` must not read nodes, and gives `result_dwords` dwords.
    pub(super) fn for_each_distinct<const N: usize>(
        &mut self,
        operands: [Operand; N],
        result_dwords: u32,
        body: impl FnOnce(&mut Self, [Operand; N]) -> Option<Reg>,
    ) -> Value {
        if !operands.into_iter().any(is_per_lane) {
            return body(self, operands).map_or(Value::NONE, Value::from);
        }
        let merged =
            (result_dwords != 0).then(|| self.builder.new_reg(File::Vector, result_dwords));
        let [header, serving, done] = [(); 3].map(|()| self.builder.create_block(&[]));
        let latch = self.builder.create_block(merged.as_slice());
        self.builder.jump(header, &[]);
        self.builder.begin_block(header);
        let mut served: Option<Reg> = None;
        let shared = operands.map(|operand| {
            let Some(reg) = operand.reg().filter(|_| is_per_lane(operand)) else {
                return operand;
            };
            let first = self.builder.copy(File::Scalar, reg);
            for dword in 0..reg.dwords() {
                let equal = self.emit(
                    VCmpEqU32,
                    &[first.dword(dword).into(), reg.dword(dword).into()],
                );
                served = served
                    .map_or(equal, |so_far| {
                        self.mask_operation(self.subtarget.mask().and, [so_far.into(), equal])
                    })
                    .reg();
            }
            first.into()
        });
        let served =
            machine::Condition::Divergent(served.expect("an operand differs between lanes"));
        self.builder.branch(
            served,
            (serving, &[]),
            (
                latch,
                &Operands::from_elem(Operand::Undefined, result_dwords as usize),
            ),
        );
        self.builder.begin_block(serving);
        let result = body(self, shared).map(Operand::from);
        self.builder.jump(latch, result.as_slice());
        self.builder.begin_block(latch);
        self.builder.branch(served, (done, &[]), (header, &[]));
        self.builder.begin_block(done);
        merged.map_or(Value::NONE, Value::from)
    }
}
