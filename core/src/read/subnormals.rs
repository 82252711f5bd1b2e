//! The denormal modes that a processor is not asked for.
//!
//! Targets either keep subnormal numbers, or flush operands and results alike with their sign. A function may also ask to
//! flush only one of the two, or to +0. It then runs with subnormal numbers kept, since flushing a result is optional, and
//! each operand is flushed by instructions: `is_subnormal(x) ? copysign(0, x) : x`.

use super::assembler::Assembler;
use crate::Result;
use crate::ir::*;

/// Of `llvm.is.fpclass`, with either sign.
const SUBNORMAL_CLASSES: u64 = 0x90;

#[derive(Clone, Copy)]
enum Zero {
    Signed,
    Positive,
}

/// What a subnormal operand has to be replaced by. `canonicalize` must flush its result too.
fn replacement(modes: [&str; 2], op: Op) -> Option<Zero> {
    let zero = |mode| match mode {
        "preserve-sign" => Some(Zero::Signed),
        "positive-zero" => Some(Zero::Positive),
        _ => None,
    };
    match modes {
        ["preserve-sign", "preserve-sign"] => None,
        [results, operands] if op == Op::Intrinsic(Intrinsic::Canonicalize) => {
            zero(operands).or(zero(results))
        }
        [_, operands] => zero(operands),
    }
}

/// The others only move the bits of a floating-point operand.
fn computes(op: Op) -> bool {
    use Intrinsic::{CopySign, FAbs, IsFpClass, VectorExtract, VectorInsert};
    match op {
        Op::Cast(cast) => cast != CastOp::BitCast,
        Op::Intrinsic(FAbs | CopySign | IsFpClass | VectorExtract | VectorInsert) => false,
        _ => matches!(op, Op::Binary(_) | Op::FCmp(_) | Op::Intrinsic(_)),
    }
}

impl Assembler {
    pub(super) fn flush_operands(&mut self, function: FunctionId) -> Result<()> {
        let attributes = &self.module.functions[function].attributes;
        let is_needed = |ty| {
            let modes = attributes.denormal_modes(ty);
            replacement(modes, Op::Intrinsic(Intrinsic::Canonicalize)).is_some()
        };
        if !is_needed(TypeId::FLOAT) && !is_needed(TypeId::DOUBLE) {
            return Ok(());
        }
        let attributes = attributes.clone();
        for block in self.open.body.blocks.keys() {
            for inst in std::mem::take(&mut self.open.body.blocks[block].insts) {
                let first = self.next_inst().as_u32();
                if computes(self.open.body[inst].op) {
                    self.flush_operands_of(inst, &attributes)?;
                }
                let added = (first..self.next_inst().as_u32()).map(InstId::from_u32);
                let insts = &mut self.open.body.blocks[block].insts;
                insts.extend(added.chain([inst]));
            }
        }
        Ok(())
    }

    fn flush_operands_of(&mut self, inst: InstId, attributes: &Attributes) -> Result<()> {
        self.open.origin = self.open.body[inst].origin;
        for index in 0..self.open.body.operands(inst).len() {
            let operand = self.open.body.operands(inst)[index];
            let format = self.module.types.scalar(self.type_of(operand));
            let modes = attributes.denormal_modes(format);
            if self.module.types.value_type(format).is_float()
                && let Some(zero) = replacement(modes, self.open.body[inst].op)
            {
                self.open.body.operands_mut(inst)[index] = self.flushed(operand, zero)?;
            }
        }
        Ok(())
    }

    fn flushed(&mut self, value: Value, zero: Zero) -> Result<Value> {
        let ty = self.type_of(value);
        let truth = self.result_type(Op::FCmp(FloatPredicate::Oeq), &[value])?;
        let test = [value, self.number(TypeId::I32, SUBNORMAL_CLASSES)];
        let is_subnormal = self.emit(Op::Intrinsic(Intrinsic::IsFpClass), truth, &test);
        let positive = self.zero(ty).into();
        let zero = match zero {
            Zero::Positive => positive,
            Zero::Signed => self.emit(Op::Intrinsic(Intrinsic::CopySign), ty, &[positive, value]),
        };
        Ok(self.emit(Op::Select, ty, &[is_subnormal, zero, value]))
    }
}
