//! The intrinsics that steer the wave or the scheduler, read the hardware's state, or synchronize.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{self as isa, Switches};
use warpwave_core::dag::{NodeId, Op};

use super::intrinsics::Selected;
use super::values::{Value, bits_of, constant};
use super::{Operands, Selector};
use crate::intrinsics::Form;
use crate::machine::{Classes, Controls, File, LdsLoads, MemoryOrder, Request};
use crate::memory_rules::Segment;

fn ordered(offset: i32) -> Controls {
    Controls::memory(offset, Switches::empty(), MemoryOrder::Ordered)
}

impl Selector<'_> {
    pub(super) fn control_intrinsic(
        &mut self,
        id: NodeId,
        form: Form,
        operands: &[NodeId],
    ) -> Selected {
        Some(match (form, operands) {
            (Form::Control(opcode), [] | [_]) => {
                self.without_result(opcode, &[], self.optional_immediate(operands)?)
            }
            (Form::Message(opcode), &[message, m0]) => {
                let m0 = self.word(m0);
                self.without_result(opcode, &[m0], Controls::immediate(self.immediate(message)?))
            }
            (Form::ReadState(opcode), _) => self.read_state(opcode, operands)?,
            (Form::SetRegister, &[field, value]) => self.set_register(field, value)?,
            (Form::Counter(opcode), &[pointer, _]) => {
                let m0 = self.word(pointer);
                self.builder.emit_with(opcode, &[m0], ordered(0)).into()
            }
            (Form::SaturatingSubtract, &[pointer, value]) => {
                let address = self.address(pointer, Segment::Global);
                let sources = [address.vector, address.scalar, self.word(value)];
                self.builder
                    .emit_with(GlobalAtomicCsubU32, &sources, ordered(address.offset))
                    .into()
            }
            (Form::GlobalSync(opcode), [value @ .., counter])
                if value.len() == opcode.row().sources().len() =>
            {
                self.global_sync(opcode, value.first().copied(), *counter)
            }
            (Form::Barrier, []) => self.barrier(),
            (Form::BarrierHalf(opcode), &[barrier]) if self.has(opcode) => {
                let barrier = self
                    .dag
                    .signed_constant(barrier)
                    .filter(|number| (-16..=64).contains(number))?;
                self.barrier_half(opcode, barrier as i32)
            }
            (Form::WaveNumber, []) if self.subtarget.has(isa::Feature::TRAP_REGISTER_IDS) => self
                .bit_field(false, isa::Operand::TTMP.offset(8).into(), 25, 5)
                .into(),
            (Form::EndProgram, []) => self.without_result(SEndpgm, &[], Controls::default()),
            (Form::WaveBarrier, _) => {
                self.builder.wait_for(isa::Counters::empty());
                Value::NONE
            }
            (Form::MarkLdsLoads, []) => self.lds_loads(LdsLoads::Mark),
            (Form::MarkLdsLoads, &[kept]) => {
                let kept = self.immediate(kept)?.try_into().unwrap_or(u8::MAX);
                self.lds_loads(LdsLoads::AwaitMarks(kept))
            }
            (Form::SchedulingBarrier, &[mask]) => {
                let passing = Classes::from_mask(self.immediate(mask)? as u32);
                self.request(Request::Barrier { passing })
            }
            (Form::SchedulingGroup, &[mask, size, pipeline]) => self.request(Request::Group {
                classes: Classes::from_mask(self.immediate(mask)? as u32),
                size: self.immediate(size)? as u16,
                pipeline: self.immediate(pipeline)? as u16,
            }),
            (Form::SchedulingStrategy, &[strategy]) => {
                self.request(Request::of_strategy(self.immediate(strategy)? as u32))
            }
            (Form::Hint, _) => Value::NONE,
            _ => self.lane_intrinsic(id, form, operands)?,
        })
    }

    /// The first operand as the instruction's immediate, which is 0 without one.
    fn optional_immediate(&self, operands: &[NodeId]) -> Option<Controls> {
        let immediate = operands
            .first()
            .map_or(Some(0), |&first| self.immediate(first));
        immediate.map(Controls::immediate)
    }

    fn read_state(&mut self, opcode: Opcode, operands: &[NodeId]) -> Selected {
        let has_immediate = matches!(opcode, SGetregB32 | SSendmsgRtnB32 | SSendmsgRtnB64);
        if operands.len() != usize::from(has_immediate) {
            return None;
        }
        let controls = self.optional_immediate(operands)?;
        Some(self.builder.emit_with(opcode, &[], controls).into())
    }

    fn set_register(&mut self, field: NodeId, value: NodeId) -> Selected {
        let value = self.word(value);
        let opcode = bits_of(value).map_or(SSetregB32, |_| SSetregImm32B32);
        let controls = Controls::immediate(self.immediate(field)?);
        Some(self.without_result(opcode, &[value], controls))
    }

    fn global_sync(&mut self, opcode: Opcode, value: Option<NodeId>, counter: NodeId) -> Value {
        let mut sources = Operands::new();
        if let Some(value) = value {
            // As half of a pair, the value lies in an even register, which CDNA requires.
            let value = self.word(value);
            sources.push(self.builder.tuple(File::Vector, &[value, value]).into());
        }
        let counter = self.word(counter);
        sources.push(self.shift(Op::Shl, counter, constant(16)));
        self.builder.emit_effect(opcode, &sources, ordered(0));
        // The hardware wants a full wait directly after it.
        self.without_result(SWaitcnt, &[], Controls::immediate(0))
    }

    fn lds_loads(&mut self, event: LdsLoads) -> Value {
        self.builder.lds_loads(event);
        Value::NONE
    }

    fn request(&mut self, request: Request) -> Value {
        self.builder.request(request);
        Value::NONE
    }
}
