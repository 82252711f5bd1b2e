//! The target's intrinsics, by the form that their row gives.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{self as isa, Extension, Modifiers, Sdwa, SdwaSelect};
use warpwave_core::dag::{NodeId, TargetOp, float_bits};
use warpwave_core::{Error, ValueType};

use super::sources::Source;
use super::values::{Value, constant};
use super::{Operands, Selector};
use crate::intrinsics::{self, Form};
use crate::machine::{Controls, File, Operand, Reg};
use crate::memory_rules::Segment;

/// `None` means that the operands do not suit the intrinsic.
pub(super) type Selected = Option<Value>;

/// As [`Selector::signs`] gives it.
const BOTH_SIGNED: u8 = 0b11;

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, id: NodeId, op: TargetOp) -> Value {
        let operands: SmallVec<[NodeId; 8]> = self.dag.operands(id).collect();
        let row = intrinsics::row(op.code);
        let fills_result = |selector: &Self, value: &Value| match value {
            Value::Whole(Operand::Reg(reg)) => reg.dwords() == selector.dwords_of(id),
            Value::Parts { count, .. } => *count == selector.dwords_of(id),
            Value::Whole(_) => true,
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
        Some(match (form, operands) {
            (Form::CountLanes(VMbcntHiU32B32), &[_, addend])
                if self.subtarget.wave_size() == 32 =>
            {
                self.value(addend)
            }
            (Form::Vector(opcode) | Form::CountLanes(opcode), _) => {
                self.checked_vector(opcode, operands)?.into()
            }
            (Form::BySize(opcodes), &[first, ..]) => {
                let opcode = opcodes.get(self.dag[first].ty.bits() as usize / 32)?;
                self.checked_vector((*opcode)?, operands)?.into()
            }
            (Form::Clamped(opcode), [sources @ .., clamp]) => {
                self.dot_product(opcode, sources, BOTH_SIGNED, self.flag(*clamp)?)?
            }
            (Form::MixedSignDot(opcode), &[a_signed, a, b_signed, b, addend, clamp]) => {
                let signs = self.signs(a_signed, b_signed)?;
                self.dot_product(opcode, &[a, b, addend], signs, self.flag(clamp)?)?
            }
            (Form::Scalar(opcodes), &[value]) => {
                let value = self.register(value, File::Scalar);
                let opcode = opcodes.get(self.dwords_of(id).checked_sub(1)? as usize)?;
                self.emit(*opcode, &[value.into()]).into()
            }
            (Form::FromFloat8(opcode), &[packed, part]) if self.has(opcode) => {
                self.widen_float8(opcode, packed, self.dag.constant(part)?)?
            }
            (Form::ToFloat8(opcode), &[a, b, old, part]) => {
                self.narrow_to_float8(opcode, [a, b, old], part)?
            }
            (Form::DivideScale, &[numerator, denominator, scales_numerator]) => {
                self.scale_for_division(id, numerator, denominator, self.flag(scales_numerator)?)
            }
            (Form::DivideFma, &[a, b, c, was_scaled]) => {
                self.division_fma(id, [a, b, c], was_scaled)?
            }
            (Form::ClampedRsq, &[x]) => self.clamped_reciprocal_root(x)?.into(),
            (Form::WideMultiply24 { signed }, _) => self.wide_multiply24(id, signed, operands)?,
            (Form::Matrix, _) => self
                .matrix(intrinsics::matrix_opcode(op.code), operands)?
                .into(),
            (Form::Scaled(opcode), _) => self.scaled_conversion(opcode, operands)?,
            (Form::LoadToLds { is_async, .. }, _) => self.load_to_lds(is_async, operands)?,
            (Form::TransposingLoad(opcode), &[pointer]) => self.transposing_load(opcode, pointer),
            (Form::SwapLanes(opcode), &[first, second, fetches_inactive, bound_control])
                if self.has(opcode)
                    && !self.flag(fetches_inactive)?
                    && !self.flag(bound_control)? =>
            {
                let values = self.words([first, second]);
                let results = self.builder.exchange(opcode, values);
                self.define_results(id, results)
            }
            (Form::TruthTable, &[a, b, c, table]) if self.suits(VBitop3B32, &[a, b, c]) => {
                let sources = self.words([a, b, c]);
                let table = Controls::immediate(self.immediate(table)? & 0xff);
                self.builder.emit_with(VBitop3B32, &sources, table).into()
            }
            (Form::Input(input), []) => self.input(input),
            (Form::LdsSize, []) => constant(self.plan.lds_bytes).into(),
            (Form::IsShared, &[pointer]) => self.points_into(Segment::Lds, pointer)?,
            (Form::IsPrivate, &[pointer]) => self.points_into(Segment::Scratch, pointer)?,
            (Form::CastNonNull, &[pointer]) => self.cast_non_null(id, op, pointer)?,
            (
                Form::MakeResource
                | Form::BufferLoad
                | Form::BufferStore
                | Form::BufferAtomic(_)
                | Form::FormattedBuffer { .. }
                | Form::ScalarBufferLoad,
                _,
            ) => self.buffer_intrinsic(id, op, form, operands)?,
            _ => self.control_intrinsic(id, form, operands)?,
        })
    }

    fn define_results(&mut self, producer: NodeId, registers: [Reg; 2]) -> Value {
        for (result, register) in self.dag.results(producer).zip(registers) {
            self.values.set(result, register.into());
        }
        Value::NONE
    }

    fn scale_for_division(
        &mut self,
        id: NodeId,
        numerator: NodeId,
        denominator: NodeId,
        scales_numerator: bool,
    ) -> Value {
        let scaled = if scales_numerator {
            numerator
        } else {
            denominator
        };
        let opcode = match self.dag[numerator].ty.bits() {
            64 => VDivScaleF64,
            _ => VDivScaleF32,
        };
        let prepared = self.prepare(opcode, [scaled, denominator, numerator].map(Source::from));
        let results = self.finish_pair(prepared);
        self.define_results(id, results)
    }

    fn division_fma(&mut self, id: NodeId, sources: [NodeId; 3], was_scaled: NodeId) -> Selected {
        let ty = self.dag[id].ty;
        if sources.map(|source| self.dag[source].ty) != [ty; 3]
            || self.dag[was_scaled].ty != ValueType::I1
        {
            return None;
        }
        let opcode = match ty {
            ValueType::F64 => VDivFmasF64,
            _ => VDivFmasF32,
        };
        let mut prepared = self.prepare(opcode, sources.map(Source::from));
        prepared.sources.push(self.mask(was_scaled));
        Some(self.finish(prepared).into())
    }

    fn wide_multiply24(&mut self, id: NodeId, is_signed: bool, factors: &[NodeId]) -> Selected {
        let opcodes = if is_signed {
            [VMulI32I24, VMulHiI32I24]
        } else {
            [VMulU32U24, VMulHiU32U24]
        };
        let mut halves = Operands::new();
        for &opcode in opcodes.get(..self.dwords_of(id) as usize)? {
            halves.push(self.checked_vector(opcode, factors)?);
        }
        Some(self.values.join(&halves))
    }

    fn points_into(&mut self, segment: Segment, pointer: NodeId) -> Selected {
        if self.dwords_of(pointer) != 2 {
            return None;
        }
        let [_, high] = self.halves(pointer);
        let aperture = self.aperture(segment);
        Some(self.emit(VCmpEqU32, &[aperture, high]).into())
    }

    /// Only the declaration knows the two address spaces.
    fn cast_non_null(&mut self, id: NodeId, op: TargetOp, pointer: NodeId) -> Selected {
        if self.dag[id].ty.is_vector() || self.dag[pointer].ty.is_vector() {
            return None;
        }
        let module = self.context.module;
        let signature = module.signature(module.functions[op.declaration.expand()?].signature);
        let from = module.types.address_space(signature.params[0])?;
        let to = module.types.address_space(signature.result)?;
        Some(self.cast_address(pointer, from, to, false))
    }

    /// A bit for each of two factors that is signed.
    pub(super) fn signs(&self, first: NodeId, second: NodeId) -> Option<u8> {
        Some(u8::from(self.flag(first)?) | u8::from(self.flag(second)?) << 1)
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

    fn checked_vector(&mut self, opcode: Opcode, nodes: &[NodeId]) -> Option<Operand> {
        self.suits(opcode, nodes).then(|| {
            let prepared = self.prepare(opcode, nodes.iter().map(|&id| id.into()));
            self.finish(prepared)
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

    /// `part` says where in the last source the result goes.
    fn narrow_to_float8(&mut self, opcode: Opcode, sources: [NodeId; 3], part: NodeId) -> Selected {
        if !self.suits(opcode, &sources) {
            return None;
        }
        let mut conversion = self.prepare(opcode, sources.map(Source::from));
        let part = self.dag.constant(part)? as u8;
        conversion.controls.modifiers.op_sel = match opcode {
            VCvtPkFp8F32 | VCvtPkBf8F32 => Modifiers::RESULT_HIGH * (part & 1),
            _ => (part & 3) << 2,
        };
        Some(self.finish(conversion).into())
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
        let controls = Controls {
            extension,
            ..Controls::default()
        };
        let packed = self.word(packed);
        Some(self.builder.emit_with(opcode, &[packed], controls).into())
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
}
