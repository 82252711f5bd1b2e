//! Floating-point arithmetic.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{self as isa, HardwareRegister};
use warpwave_core::ValueType;
use warpwave_core::dag::{Condition, Dag, NodeId, Op, float_value};
use warpwave_core::ir::DenormalMode;

use super::sources::Source;
use super::values::{Value, any_per_lane, constant};
use super::{Operands, Selector};
use crate::machine::{Controls, File, Operand, Reg};

/// The bits of the mode register that keep subnormal inputs and results: two for `f32`, then two for the other formats.
const DENORMAL_MODES: HardwareRegister = HardwareRegister {
    id: HardwareRegister::MODE,
    offset: 4,
    width: 4,
};
const KEEP_SUBNORMALS: u32 = 3;

/// An operation's instruction for `f16`, `f32`, `f64`, `v2f16` and `v2f32`.
pub(super) fn opcode_for(op: Op, ty: ValueType) -> Option<Opcode> {
    let opcodes: &[Opcode] = match op {
        Op::FAdd => &[VAddF16, VAddF32, VAddF64, VPkAddF16, VPkAddF32],
        Op::FSub => &[VSubF16, VSubF32],
        Op::FMul => &[VMulF16, VMulF32, VMulF64, VPkMulF16, VPkMulF32],
        Op::Fma => &[VFmaF16, VFmaF32, VFmaF64, VPkFmaF16, VPkFmaF32],
        Op::FMinNum | Op::FMinimumNum => &[VMinF16, VMinF32, VMinF64, VPkMinF16],
        Op::FMaxNum | Op::FMaximumNum => &[VMaxF16, VMaxF32, VMaxF64, VPkMaxF16],
        Op::FMinimum => &[VMinimumF16, VMinimumF32, VMinimumF64, VPkMinimumF16],
        Op::FMaximum => &[VMaximumF16, VMaximumF32, VMaximumF64, VPkMaximumF16],
        Op::FFloor => &[VFloorF16, VFloorF32, VFloorF64],
        Op::FCeil => &[VCeilF16, VCeilF32, VCeilF64],
        Op::FTrunc => &[VTruncF16, VTruncF32, VTruncF64],
        Op::FRint => &[VRndneF16, VRndneF32, VRndneF64],
        Op::FLdexp => &[VLdexpF16, VLdexpF32, VLdexpF64],
        Op::FrexpMantissa => &[VFrexpMantF16, VFrexpMantF32, VFrexpMantF64],
        Op::FrexpExponent => &[VFrexpExpI16F16, VFrexpExpI32F32, VFrexpExpI32F64],
        Op::FExp2 => &[VExpF16],
        Op::FLog2 => &[VLogF16],
        Op::FSqrt => &[VSqrtF16],
        _ => return None,
    };
    let types = [
        ValueType::F16,
        ValueType::F32,
        ValueType::F64,
        ValueType::V2F16,
        ValueType::V2F32,
    ];
    opcodes
        .get(types.iter().position(|&known| known == ty)?)
        .copied()
}

/// The instruction for a node on processors with scalar floats.
fn scalar_opcode(dag: &Dag, id: NodeId) -> Option<Opcode> {
    use ValueType as Type;
    let source = dag[dag.operands(id).next()?].ty;
    Some(match (dag[id].op, source, dag[id].ty) {
        (Op::FAdd, Type::F32, _) => SAddF32,
        (Op::FSub, Type::F32, _) => SSubF32,
        (Op::FMul, Type::F32, _) => SMulF32,
        (Op::Fma, Type::F32, _) => SFmacF32,
        (Op::FFloor, Type::F32, _) => SFloorF32,
        (Op::FCeil, Type::F32, _) => SCeilF32,
        (Op::FTrunc, Type::F32, _) => STruncF32,
        (Op::FRint, Type::F32, _) => SRndneF32,
        (Op::SiToFp, Type::I32, Type::F32) => SCvtF32I32,
        (Op::UiToFp, Type::I32, Type::F32) => SCvtF32U32,
        (Op::FpToSi, Type::F32, Type::I32) => SCvtI32F32,
        (Op::FpToUi, Type::F32, Type::I32) => SCvtU32F32,
        _ => return None,
    })
}

pub(super) fn has_scalar_form(dag: &Dag, id: NodeId) -> bool {
    match dag[id].op {
        Op::SetCc(Condition::Float(_)) => dag[dag.operand(id, 0)].ty == ValueType::F32,
        _ => scalar_opcode(dag, id).is_some(),
    }
}

impl Selector<'_> {
    pub(super) fn scalar_float(&mut self, id: NodeId) -> Option<Operand> {
        if !self.subtarget.has(isa::Feature::SCALAR_FLOATS) || !self.is_shared(id) {
            return None;
        }
        let opcode = scalar_opcode(self.dag, id)?;
        let sources: Operands = self
            .dag
            .operands(id)
            .map(|operand| self.word(operand))
            .collect();
        if any_per_lane(&sources) {
            return None;
        }
        let is_literal =
            |source: &&Operand| matches!(source, Operand::Fixed(isa::Operand::Literal(_)));
        Some(
            match (&sources[..], sources.iter().filter(is_literal).count()) {
                ([_, _, addend], 1) if is_literal(&addend) => self.emit(SFmaakF32, &sources),
                ([_, factor, _], 1) if is_literal(&factor) => self.emit(SFmamkF32, &sources),
                (&[x, y, addend], 2..) if is_literal(&&x) => {
                    let x = self
                        .builder
                        .move_to(File::Scalar, x, isa::ValueType::F32, 1);
                    self.emit(opcode, &[x.into(), y, addend])
                }
                _ => self.emit(opcode, &sources),
            },
        )
    }
    pub(super) fn float(&mut self, id: NodeId) -> Value {
        let op = self.dag[id].op;
        let first = self.operand(id, 0);
        let ty = self.dag[first].ty;
        let fused = match op {
            Op::FNeg | Op::FAbs | Op::FCopySign => return self.change_sign(id),
            Op::FDiv => Some(self.divide_exactly(first, self.operand(id, 1))),
            Op::FMinimum | Op::FMaximum if !self.has(VMinimumF32) => {
                let opcodes = if ty == ValueType::F32 {
                    [VMinimum3F32, VMaximum3F32]
                } else {
                    [VPkMinimum3F16, VPkMaximum3F16]
                };
                let second = self.operand(id, 1);
                Some(self.vector(
                    opcodes[usize::from(op == Op::FMaximum)],
                    &[first, second, second],
                ))
            }
            Op::FCanonicalize => Some(self.canonicalize(first)),
            Op::FMinNum | Op::FMaxNum | Op::FMinimumNum | Op::FMaximumNum => self.float_extreme(id),
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma
                if ty == ValueType::F32
                    && let Some(mixed) = self.mixed_arithmetic(id) =>
            {
                Some(mixed)
            }
            Op::FAdd | Op::FMul if ty == ValueType::F32 => {
                opcode_for(op, ty).and_then(|opcode| self.fold_dpp(opcode, self.operands(id)))
            }

            Op::FSub if opcode_for(op, ty).is_none() => opcode_for(Op::FAdd, ty).map(|add| {
                self.vector_from(add, &[first.into(), -Source::from(self.operand(id, 1))])
            }),
            _ => None,
        };
        match (fused, opcode_for(op, ty)) {
            (Some(result), _) => result.into(),
            (None, Some(opcode)) => {
                let prepared = self.prepare(opcode, self.dag.operands(id).map(Source::from));
                self.finish(prepared).into()
            }
            (None, None) => self.refuse_node(id).into(),
        }
    }

    /// Sign changes that no user folds are bit operations, which keep a NaN's payload and a subnormal number.
    fn change_sign(&mut self, id: NodeId) -> Value {
        let (op, ty, operand) = (self.dag[id].op, self.dag[id].ty, self.operand(id, 0));
        if op == Op::FNeg
            && let Some(negated) = self.negate_product(operand)
        {
            return negated.into();
        }
        let signs = if ty.element_bits() == 16 {
            0x8000_8000
        } else {
            0x8000_0000
        };
        let absolute = self.fold(operand, Op::FAbs).filter(|_| op == Op::FNeg);
        let mut dwords = self.dwords(absolute.map_or(operand, |[inner]| inner));
        for index in usize::from(ty == ValueType::F64)..dwords.len() {
            let dword = dwords[index];
            dwords[index] = match op {
                Op::FNeg => self.logic(
                    if absolute.is_some() { Op::Or } else { Op::Xor },
                    dword,
                    constant(signs),
                ),
                Op::FAbs => self.logic(Op::And, dword, constant(!signs)),
                _ => {
                    let sign = self.dwords(self.operand(id, 1))[index];
                    if any_per_lane(&[dword, sign]) {
                        self.emit(VBfiB32, &[constant(!signs), dword, sign])
                    } else {
                        let magnitude = self.logic(Op::And, dword, constant(!signs));
                        let sign = self.logic(Op::And, sign, constant(signs));
                        self.logic(Op::Or, magnitude, sign)
                    }
                }
            };
        }
        self.values.join(&dwords)
    }

    /// -(x * y) = x * -y
    fn negate_product(&mut self, product: NodeId) -> Option<Operand> {
        let [x, y] = self.absorb(product, Op::FMul)?;
        Some(self.vector_from(
            opcode_for(Op::FMul, self.dag[product].ty)?,
            &[x.into(), -Source::from(y)],
        ))
    }

    /// Quiets a NaN and flushes as the mode says, which the result of any arithmetic has had done.
    fn canonicalize(&mut self, id: NodeId) -> Operand {
        use Op::*;
        let ty = self.dag[id].ty;
        let is_canonical = match self.dag[id].op {
            FAdd | FSub | FMul | FDiv | Fma | FCanonicalize | SiToFp | UiToFp => true,
            FpExtend => self.dag[self.operand(id, 0)].ty == ValueType::F16,
            Constant(bits) => {
                bits == 0 || ty == ValueType::F32 && float_value(ty, bits).abs() >= 0.001
            }
            _ => false,
        };
        match opcode_for(FMaxNum, ty) {
            Some(_) if is_canonical && ty == ValueType::F32 => self.word(id),
            Some(maximum) => self.vector(maximum, &[id, id]),
            None => self.refuse_node(id),
        }
    }

    /// Newton's method on operands that `v_div_scale` moved away from overflow and underflow. Custom lowering
    /// keeps this division whole, since its steps may have to lie between two changes of the mode register.
    fn divide_exactly(&mut self, x: NodeId, y: NodeId) -> Operand {
        let ty = self.dag[x].ty;
        let is_double = ty == ValueType::F64;
        let [scale, reciprocate, multiply, fma, last_fma, fix_up] = match is_double {
            true => [
                VDivScaleF64,
                VRcpF64,
                VMulF64,
                VFmaF64,
                VDivFmasF64,
                VDivFixupF64,
            ],
            false => [
                VDivScaleF32,
                VRcpF32,
                VMulF32,
                VFmaF32,
                VDivFmasF32,
                VDivFixupF32,
            ],
        };
        let [[denominator, _], [numerator, was_scaled]] = [y, x].map(|scaled| {
            let prepared = self.prepare(scale, [scaled, y, x].map(Source::from));
            self.finish_pair(prepared).map(Operand::from)
        });
        let mut subtracting = Controls::default();
        subtracting.modifiers.neg = 1;
        let residual = |selector: &mut Self, factor: Operand, goal: Operand| -> Operand {
            selector
                .builder
                .emit_with(fma, &[denominator, factor, goal], subtracting)
                .into()
        };
        let mut reciprocal = self.emit(reciprocate, &[denominator]);
        let may_flush = self.plan.denormals.flush_f32 || self.plan.inherits_denormals;
        let switches_mode = !is_double && may_flush;
        let callers_modes =
            (switches_mode && self.plan.inherits_denormals).then(|| self.read_denormal_modes());
        if switches_mode {
            self.set_denormal_modes(DenormalMode {
                flush_f32: false,
                ..self.plan.denormals
            });
        }
        for _ in 0..if is_double { 2 } else { 1 } {
            let error = residual(
                self,
                reciprocal,
                isa::Operand::Float(isa::InlineFloat::One).into(),
            );
            reciprocal = self.emit(fma, &[error, reciprocal, reciprocal]);
        }
        let mut quotient = self.emit(multiply, &[numerator, reciprocal]);
        let mut error = residual(self, quotient, numerator);
        if !is_double {
            quotient = self.emit(fma, &[error, reciprocal, quotient]);
            error = residual(self, quotient, numerator);
        }
        match callers_modes {
            Some(modes) => self.restore_denormal_modes(modes),
            None if switches_mode => self.set_denormal_modes(self.plan.denormals),
            None => {}
        }
        let quotient = self.emit(last_fma, &[error, reciprocal, quotient, was_scaled]);
        let mut result = self.prepare(fix_up, [x, y, x].map(Source::from));
        let modifiers = &mut result.controls.modifiers;
        (modifiers.neg, modifiers.abs, result.sources[0]) =
            (modifiers.neg & !1, modifiers.abs & !1, quotient);
        self.finish(result)
    }

    pub(super) fn read_denormal_modes(&mut self) -> Reg {
        let field = Controls::immediate(DENORMAL_MODES.immediate());
        self.builder.emit_with(SGetregB32, &[], field)
    }

    pub(super) fn restore_denormal_modes(&mut self, modes: Reg) {
        let field = Controls::immediate(DENORMAL_MODES.immediate());
        self.builder.emit_effect(SSetregB32, &[modes.into()], field);
    }

    pub(super) fn set_denormal_modes(&mut self, modes: DenormalMode) {
        let [single, others] = [modes.flush_f32, modes.flush_other]
            .map(|flushes| if flushes { 0 } else { KEEP_SUBNORMALS });
        let bits = others << 2 | single;
        if self.has(SDenormMode) {
            return self
                .builder
                .emit_effect(SDenormMode, &[], Controls::immediate(bits as i32));
        }
        let field = Controls::immediate(DENORMAL_MODES.immediate());
        self.builder
            .emit_effect(SSetregImm32B32, &[constant(bits)], field);
    }
}
