//! The target's intrinsics, by the form that their row gives.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{
    self as isa, Extension, Modifiers, Sdwa, SdwaSelect, Subtarget, Switches,
};
use warpwave_core::dag::{NodeId, Op, TargetOp, float_bits};
use warpwave_core::{Error, ValueType};

use super::sources::Source;
use super::values::{Value, ZERO, bits_of, constant, is_per_lane};
use super::{Operands, Selector};
use crate::intrinsics::{self, Form};
use crate::machine::{Classes, Controls, File, LdsLoads, MemoryOrder, Operand, Request};
use crate::memory_rules::Segment;

/// `None` means that the operands do not suit the intrinsic.
pub(super) type Selected = Option<Value>;

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, id: NodeId, op: TargetOp) -> Value {
        let operands: SmallVec<[NodeId; 8]> = self.dag.operands(id).collect();
        let row = intrinsics::row(op.code);
        let fills_result = |selector: &Self, value: &Value| match value {
            Value::Whole(Operand::Reg(reg)) => reg.dwords() == selector.dwords_of(id),
            _ => true,
        };
        let selected = self
            .select_form(id, op, row.form, &operands)
            .filter(|value| fills_result(self, value));
        selected.unwrap_or_else(|| {
            let name = op.declaration.expand().map_or(row.name, |function| {
                self.context.module.functions[function].name()
            });
            self.fail(Error::unsupported(format!(
                "`{name}` with these operands on {}",
                self.subtarget.name
            )))
        })
    }

    fn select_form(
        &mut self,
        id: NodeId,
        op: TargetOp,
        form: Form,
        operands: &[NodeId],
    ) -> Selected {
        let ty = self.dag[id].ty;
        let size_class = operands
            .first()
            .map(|&first| self.dag[first].ty.bits() as usize / 32);
        Some(match (form, operands) {
            (Form::Vector(opcode), _) => self.checked_vector(opcode, operands, false)?.into(),
            (Form::BySize(opcodes), _) => self
                .checked_vector((*opcodes.get(size_class?)?)?, operands, false)?
                .into(),
            (Form::Clamped(opcode), [sources @ .., clamp]) => {
                self.dot_product(opcode, sources, 3, self.flag(*clamp)?)?
            }
            (Form::MixedSignDot(opcode), &[a_signed, a, b_signed, b, addend, clamp]) => {
                let signs = u8::from(self.flag(a_signed)?) | u8::from(self.flag(b_signed)?) << 1;
                self.dot_product(opcode, &[a, b, addend], signs, self.flag(clamp)?)?
            }
            (Form::Scalar(opcodes), &[value]) => {
                let value = self.register(value, File::Scalar);
                self.emit(
                    *opcodes.get(self.dwords_of(id).checked_sub(1)? as usize)?,
                    &[value.into()],
                )
                .into()
            }
            (Form::CountLanes(opcode), &[_, addend])
                if opcode == VMbcntHiU32B32 && self.subtarget.wave_size() == 32 =>
            {
                self.value(addend)
            }
            (Form::CountLanes(opcode), _) => self.checked_vector(opcode, operands, false)?.into(),
            (Form::FromFloat8(opcode), &[packed, part]) if self.has(opcode) => {
                self.widen_float8(opcode, packed, self.dag.constant(part)?)?
            }
            (Form::ToFloat8(opcode), &[a, b, old, part]) if self.suits(opcode, &[a, b, old]) => {
                let mut conversion = self.prepare(opcode, [a, b, old].map(Source::from));
                let part = self.dag.constant(part)? as u8;
                conversion.controls.modifiers.op_sel = match opcode {
                    VCvtPkFp8F32 | VCvtPkBf8F32 => Modifiers::RESULT_HIGH * (part & 1),
                    _ => (part & 3) << 2,
                };
                self.finish(conversion).into()
            }
            (Form::DivideScale, &[numerator, denominator, scales_numerator]) => {
                let scaled = if self.flag(scales_numerator)? {
                    numerator
                } else {
                    denominator
                };
                let opcode = if size_class == Some(2) {
                    VDivScaleF64
                } else {
                    VDivScaleF32
                };
                let prepared =
                    self.prepare(opcode, [scaled, denominator, numerator].map(Source::from));
                let results = self.finish_pair(prepared);
                self.dag
                    .results(id)
                    .zip(results)
                    .for_each(|(result, reg)| self.values.set(result, reg.into()));
                Value::NONE
            }
            (Form::DivideFma, &[a, b, c, was_scaled])
                if [a, b, c, was_scaled].map(|id| self.dag[id].ty)
                    == [ty, ty, ty, ValueType::I1] =>
            {
                let mut prepared = self.prepare(
                    if ty == ValueType::F64 {
                        VDivFmasF64
                    } else {
                        VDivFmasF32
                    },
                    [a, b, c].map(Source::from),
                );
                prepared.sources.push(self.mask(was_scaled));
                self.finish(prepared).into()
            }

            (Form::ClampedRsq, &[x]) => self.clamped_reciprocal_root(x)?.into(),
            (Form::WideMultiply24 { signed }, _) => {
                let opcodes = if signed {
                    [VMulI32I24, VMulHiI32I24]
                } else {
                    [VMulU32U24, VMulHiU32U24]
                };
                let halves = opcodes.get(..self.dwords_of(id) as usize)?.iter();
                let halves: Option<Operands> = halves
                    .map(|&opcode| self.checked_vector(opcode, operands, false))
                    .collect();
                self.values.join(&halves?)
            }
            (Form::Matrix, _) => self
                .matrix(intrinsics::matrix_opcode(op.code), operands)?
                .into(),

            (Form::Scaled(opcode), _) => self.scaled_conversion(opcode, operands)?,
            (Form::LoadToLds { is_async, .. }, _) => self.load_to_lds(is_async, operands)?,
            (Form::TransposingLoad(opcode), &[pointer]) => self.transposing_load(opcode, pointer),
            (Form::MarkLdsLoads, [] | [_]) => {
                let kept = operands
                    .first()
                    .map(|&count| self.immediate(count).map(|count| count.min(255) as u8));
                self.builder.lds_loads(match kept {
                    Some(kept) => LdsLoads::AwaitMarks(kept?),
                    None => LdsLoads::Mark,
                });
                Value::NONE
            }
            (Form::SwapLanes(opcode), &[first, second, fetches_inactive, bound_control])
                if self.has(opcode)
                    && !self.flag(fetches_inactive)?
                    && !self.flag(bound_control)? =>
            {
                let values = self.words([first, second]);
                let results = self.builder.exchange(opcode, values);
                self.dag
                    .results(id)
                    .zip(results)
                    .for_each(|(result, reg)| self.values.set(result, reg.into()));
                Value::NONE
            }
            (Form::TruthTable, &[a, b, c, table]) if self.suits(VBitop3B32, &[a, b, c]) => {
                let (sources, table) = (self.words([a, b, c]), self.immediate(table)? & 0xff);
                self.builder
                    .emit_with(VBitop3B32, &sources, Controls::immediate(table))
                    .into()
            }
            (Form::Input(input), []) => self.input(input),
            (Form::LdsSize, []) => constant(self.plan.lds_bytes).into(),
            (Form::IsShared | Form::IsPrivate, &[pointer]) if self.dwords_of(pointer) == 2 => {
                let high = self.halves(pointer)[1];
                let aperture = self.aperture(if form == Form::IsShared {
                    Segment::Lds
                } else {
                    Segment::Scratch
                });
                self.emit(VCmpEqU32, &[aperture, high]).into()
            }
            (Form::CastNonNull, &[pointer])
                if !ty.is_vector() && !self.dag[pointer].ty.is_vector() =>
            {
                let module = self.context.module;
                let signature =
                    module.signature(module.functions[op.declaration.expand()?].signature);
                let [from, to] = [signature.params[0], signature.result]
                    .map(|ty| module.types.address_space(ty));
                self.cast_address(pointer, from?, to?, false)
            }

            (Form::Control(opcode), [] | [_]) => {
                let immediate = operands
                    .first()
                    .map_or(Some(0), |&immediate| self.immediate(immediate))?;
                self.without_result(opcode, &[], Controls::immediate(immediate))
            }
            (Form::Message(opcode), &[message, m0]) => {
                let m0 = self.word(m0);
                self.without_result(opcode, &[m0], Controls::immediate(self.immediate(message)?))
            }
            (Form::ReadState(opcode), _)
                if operands.len()
                    == usize::from(matches!(
                        opcode,
                        SGetregB32 | SSendmsgRtnB32 | SSendmsgRtnB64
                    )) =>
            {
                let immediate = operands
                    .first()
                    .map_or(Some(0), |&immediate| self.immediate(immediate))?;
                self.builder
                    .emit_with(opcode, &[], Controls::immediate(immediate))
                    .into()
            }
            (Form::SetRegister, &[field, value]) => {
                let value = self.word(value);
                let opcode = if bits_of(value).is_some() {
                    SSetregImm32B32
                } else {
                    SSetregB32
                };
                self.without_result(
                    opcode,
                    &[value],
                    Controls::immediate(self.immediate(field)?),
                )
            }
            (Form::Counter(opcode), &[pointer, _]) => {
                let m0 = self.word(pointer);
                self.builder
                    .emit_with(
                        opcode,
                        &[m0],
                        Controls::memory(0, Switches::empty(), MemoryOrder::Ordered),
                    )
                    .into()
            }
            (Form::SaturatingSubtract, &[pointer, value]) => {
                let (address, value) = (self.address(pointer, Segment::Global), self.word(value));
                let controls =
                    Controls::memory(address.offset, Switches::empty(), MemoryOrder::Ordered);
                self.builder
                    .emit_with(
                        GlobalAtomicCsubU32,
                        &[address.vector, address.scalar, value],
                        controls,
                    )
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
            (
                Form::MakeResource
                | Form::BufferLoad
                | Form::BufferStore
                | Form::BufferAtomic(_)
                | Form::FormattedBuffer { .. }
                | Form::ScalarBufferLoad,
                _,
            ) => self.buffer_intrinsic(id, op, form, operands)?,
            _ => self.lane_intrinsic(id, form, operands)?,
        })
    }

    fn request(&mut self, request: Request) -> Value {
        self.builder.request(request);
        Value::NONE
    }

    pub(super) fn flag(&self, id: NodeId) -> Option<bool> {
        self.dag.constant(id).map(|bits| bits != 0)
    }

    pub(super) fn immediate(&self, id: NodeId) -> Option<i32> {
        self.dag.constant(id).map(|bits| i32::from(bits as u16))
    }

    /// Whether the processor has the opcode, and the nodes are as many and as wide as its sources.
    pub(super) fn suits(&self, opcode: Opcode, nodes: &[NodeId]) -> bool {
        let widths = opcode
            .row()
            .sources()
            .iter()
            .map(|spec| spec.dwords(self.subtarget));
        self.has(opcode) && widths.eq(nodes.iter().map(|&id| self.dwords_of(id)))
    }

    fn checked_vector(&mut self, opcode: Opcode, nodes: &[NodeId], clamp: bool) -> Option<Operand> {
        self.suits(opcode, nodes).then(|| {
            let prepared = self.prepare(opcode, nodes.iter().map(|&id| id.into()));
            self.finish(prepared.clamped(clamp))
        })
    }

    /// `signs` says which factors are signed, where one instruction serves for both kinds.
    fn dot_product(
        &mut self,
        opcode: Opcode,
        nodes: &[NodeId],
        signs: u8,
        clamp: bool,
    ) -> Selected {
        let opcode = match opcode {
            VDot4I32I8 if !self.has(opcode) => VDot4I32Iu8,
            VDot8I32I4 if !self.has(opcode) => VDot8I32Iu4,
            _ => opcode,
        };
        self.suits(opcode, nodes).then(|| {
            let mut product = self.prepare(opcode, nodes.iter().map(|&id| id.into()));
            if matches!(opcode, VDot4I32Iu8 | VDot8I32Iu4) {
                product.controls.modifiers.neg = signs;
            }
            self.finish(product.clamped(clamp)).into()
        })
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
        self.builder.emit_effect(
            opcode,
            &sources,
            Controls::memory(0, Switches::empty(), MemoryOrder::Ordered),
        );
        // The hardware wants a full wait directly after it.
        self.without_result(SWaitcnt, &[], Controls::immediate(0))
    }

    fn widen_float8(&mut self, opcode: Opcode, packed: NodeId, part: u64) -> Selected {
        let is_one_byte = matches!(opcode, VCvtF32Fp8 | VCvtF32Bf8);
        if !self.subtarget.has(isa::Feature::SDWA) {
            let mut conversion = self.prepare(opcode, [packed.into()]);
            let selectors = if is_one_byte {
                [0, 2, 1, 3]
            } else {
                [0, 1, 0, 1]
            };
            conversion.controls.modifiers.op_sel = selectors[part as usize % 4];
            return Some(self.finish(conversion).into());
        }
        let first = if is_one_byte {
            SdwaSelect::Byte0
        } else {
            SdwaSelect::Word0
        };
        let sources = [
            SdwaSelect::from_repr(first as u8 + (part & 3) as u8)?,
            SdwaSelect::Dword,
        ];
        // Without SDWA, gfx942 does not always read the lowest part.
        let extension = Extension::Sdwa(Sdwa {
            sources,
            ..Sdwa::default()
        });
        let packed = self.word(packed);
        Some(
            self.builder
                .emit_with(
                    opcode,
                    &[packed],
                    Controls {
                        extension,
                        ..Controls::default()
                    },
                )
                .into(),
        )
    }

    fn clamped_reciprocal_root(&mut self, x: NodeId) -> Option<Operand> {
        let ty = self.dag[x].ty;
        let ([root, minimum, maximum], largest) = match ty {
            ValueType::F32 => ([VRsqF32, VMinF32, VMaxF32], f32::MAX.into()),
            ValueType::F64 => ([VRsqF64, VMinF64, VMaxF64], f64::MAX),
            _ => return None,
        };
        let mut result = self.vector(root, &[x]);
        for (opcode, bound) in [(minimum, largest), (maximum, -largest)] {
            let bits = float_bits(ty, bound);
            let bound = self.tuple(
                &[constant(bits as u32), constant((bits >> 32) as u32)]
                    [..self.dwords_of(x) as usize],
            );
            result = self.emit(opcode, &[result, bound]);
        }
        Some(result)
    }

    pub(super) fn matrix_operand(&mut self, id: NodeId, spec: &isa::OperandSpec) -> Operand {
        let dwords = self.dwords(id);
        let is_splat = dwords.iter().all(|&dword| dword == dwords[0]) && !is_per_lane(dwords[0]);
        let is_inline = dwords[0] == ZERO
            || spec.ty.bits() == 32
                && !spec.ty.is_packed()
                && matches!(
                    dwords[0],
                    Operand::Fixed(isa::Operand::Int(_) | isa::Operand::Float(_))
                );
        match is_splat && is_inline && spec.accepts.contains(isa::Accepts::INLINE) {
            true => dwords[0],
            false => self.register(id, File::Vector).into(),
        }
    }

    fn matrix(&mut self, opcode: Opcode, operands: &[NodeId]) -> Option<Operand> {
        if opcode.row().has(isa::Flags::CHOSEN_FACTORS) {
            return self
                .scaled_product(opcode, operands)
                .filter(|_| opcode.row().sources().len() == 5);
        }
        let mut controls = Controls::plain(opcode);
        let field = |id: NodeId| self.dag.constant(id).map(|bits| bits as u8);
        let is_sparse = opcode.row().sources().len() == 4;
        let (nodes, broadcast): (SmallVec<[NodeId; 4]>, _) = match *operands {
            [a, b, addend, index, cbsz, abid] if is_sparse => (
                [a, b, index, addend].into(),
                [field(cbsz)?, field(abid)?, 0],
            ),
            [a_signed, a, b_signed, b, addend, clamp] if self.dag[a_signed].ty == ValueType::I1 => {
                controls.modifiers.neg =
                    u8::from(self.flag(a_signed)?) | u8::from(self.flag(b_signed)?) << 1;
                controls
                    .modifiers
                    .switches
                    .set(Switches::CLAMP, self.flag(clamp)?);
                ([a, b, addend][..].into(), [0; 3])
            }
            [a, b, addend, cbsz, abid, blgp] => (
                [a, b, addend][..].into(),
                [field(cbsz)?, field(abid)?, field(blgp)?],
            ),
            // RDNA4 has no free halves to choose between.
            [_, _, _, writes_high]
                if !opcode.exists_on(Subtarget::GFX1100) && self.flag(writes_high)? =>
            {
                return None;
            }
            [a, b, addend, writes_high] => {
                controls.modifiers.op_sel = u8::from(self.flag(writes_high)?) << 2;
                ([a, b, addend][..].into(), [0; 3])
            }
            _ => (operands.into(), [0; 3]),
        };
        if let [cbsz, abid, blgp] = broadcast
            && broadcast != [0; 3]
        {
            controls.extension = Extension::Broadcast { cbsz, abid, blgp };
        }
        if !self.suits(opcode, &nodes) {
            return None;
        }
        let read = |(&id, spec)| self.matrix_operand(id, spec);
        let sources: Operands = nodes.iter().zip(opcode.row().sources()).map(read).collect();
        Some(self.builder.emit_with(opcode, &sources, controls).into())
    }
}
