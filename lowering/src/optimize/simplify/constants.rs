//! Instructions of constants, and the members of constants.

use warpwave_core::alias::Extent;

use warpwave_core::ir::{BinaryOp, CastOp, Constant, ConstantId, InstId, Op, Type, TypeId, Value};

use super::Simplifier;

use crate::edit::Change;

/// A struct with more fields than this is not searched for an offset.
const MOST_FIELDS: usize = 64;

impl Simplifier<'_, '_> {
    #[inline]
    pub(super) fn fold(&mut self, inst: InstId) -> Option<Value> {
        let operands = self.body.operands(inst);
        if operands.iter().all(|operand| operand.as_inst().is_some()) {
            return None;
        }
        let (op, ty) = (self.body[inst].op, self.body[inst].ty);
        let is_poison = |&operand: &Value| matches!(self.constant(operand), Some(Constant::Poison));
        if matches!(
            op,
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg
        ) && operands.iter().any(is_poison)
        {
            return Some(self.intern(ty, Constant::Poison));
        }
        // Most have a variable first and a constant last.
        operands[0].as_constant()?;
        if matches!(self.module.types[ty], Type::Vector { .. }) {
            return self.fold_vector(inst);
        }
        // The target's null pointer need not be zero.
        if op == Op::Select && self.address_space(inst.into()).is_some() {
            return None;
        }
        let is_division = matches!(
            op,
            Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem)
        );
        // Zero is as good a choice as any for an undefined operand.
        let is_undefined =
            |operand| self.is_undefined(operand) && !is_division && op != Op::Cast(CastOp::BitCast);
        let bits = self.code().evaluate(inst, |operand| {
            self.unsigned(operand)
                .or_else(|| is_undefined(operand).then_some(0))
        })?;
        Some(self.int(ty, bits as i64))
    }

    /// A vendor's intrinsic of constants, as libdevice leaves for `pow(x, 3.0)`, folds as its neutral form does.
    pub(super) fn fold_call(&mut self, call: InstId) -> Option<Value> {
        let (_, arguments) = self.body.operands(call).split_last()?;
        let is_number = |&argument: &Value| self.unsigned(argument).is_some();
        if arguments.is_empty() || !arguments.iter().all(is_number) {
            return None;
        }
        let block = self.block();
        let start = self.body.blocks[block].insts.len();
        let restated = self.context.dialect.restate(self.editor, call);
        let steps = self.body.blocks[block].insts.split_off(start);
        let restated = restated?;
        for step in steps {
            self.set_home(step, block);
            let value = self.place(step);
            self.replace(step, value);
        }
        // What does not fold would follow the function's denormal mode, and so goes with the dead code.
        self.note_change(Change::Placement);
        Some(self.resolve(restated)).filter(|value| value.as_constant().is_some())
    }

    /// A lane or a member, of type `ty`, of a constant.
    pub(super) fn constant_member(
        &mut self,
        whole: ConstantId,
        index: u64,
        ty: TypeId,
    ) -> Option<Value> {
        match &self.module.constants[whole] {
            Constant::Undef => Some(self.undef(ty)),
            Constant::Poison => Some(self.intern(ty, Constant::Poison)),
            Constant::Zero => Some(self.zero(ty)),
            &Constant::Splat(lane) => Some(lane.into()),
            Constant::Aggregate(members) => {
                let member = *members.get(index as usize)?;
                self.may_be_operand(member).then_some(member.into())
            }
            Constant::Bytes(bytes) => {
                let size = self.module.types.size(ty) as usize;
                let bits = little_endian(bytes.chunks_exact(size.max(1)).nth(index as usize)?)?;
                Some(self.int(ty, bits))
            }
            _ => None,
        }
    }

    /// A body may hold no constant expression.
    fn may_be_operand(&self, constant: ConstantId) -> bool {
        let is_expression = |id| matches!(self.module.constants[id], Constant::Expression(..));
        match &self.module.constants[constant] {
            Constant::Splat(lane) => !is_expression(*lane),
            Constant::Aggregate(lanes)
                if !self
                    .module
                    .types
                    .is_aggregate(self.type_of(constant.into())) =>
            {
                !lanes.iter().any(|&lane| is_expression(lane))
            }
            _ => !is_expression(constant),
        }
    }

    /// What a load of type `ty` reads at a constant offset in a constant variable.
    pub(super) fn load_constant(&mut self, extent: &Extent<Value>, ty: TypeId) -> Option<Value> {
        let &Constant::Global(global) = self.constant(extent.base)? else {
            return None;
        };
        let global = &self.module.globals[global];
        let is_final = global.is_constant
            && !global.externally_initialized
            && !global.symbol.may_be_replaced();
        let mut whole = global
            .initializer
            .filter(|_| is_final && !self.module.types.is_aggregate(ty))?;
        let mut offset = u64::try_from(extent.offset).ok()?;
        let is_number = matches!(
            self.module.types[ty],
            Type::Int(..=64) | Type::Half | Type::BFloat | Type::Float | Type::Double
        );
        loop {
            let types = &self.module.types;
            let whole_type = self.module.constants.type_of(whole);
            let index = match (&self.module.constants[whole], &types[whole_type]) {
                _ if offset == 0 && whole_type == ty => {
                    return self.may_be_operand(whole).then_some(whole.into());
                }
                _ if offset + u64::from(extent.size) > types.store_size(whole_type) => return None,
                (Constant::Zero, _) => return Some(self.zero(ty)),
                (Constant::Undef, _) => return Some(self.undef(ty)),
                (Constant::Bytes(bytes), _) if is_number => {
                    let bits =
                        little_endian(bytes.get(offset as usize..)?.get(..extent.size as usize)?)?;
                    return Some(self.int(ty, bits));
                }
                (&Constant::Bits(bits), _)
                    if is_number && types.address_space(whole_type).is_none() =>
                {
                    return Some(self.int(ty, bits.unbounded_shr(8 * offset as u32) as i64));
                }
                (_, &Type::Array { element, .. }) => offset.checked_div(types.size(element))?,
                (_, Type::Struct { fields, .. }) if fields.len() <= MOST_FIELDS => (0
                    ..fields.len() as u64)
                    .rfind(|&index| types.member(whole_type, index).unzip().1 <= Some(offset))?,
                _ => return None,
            };
            let (member_type, start) = types.member(whole_type, index)?;
            whole = self
                .constant_member(whole, index, member_type)?
                .as_constant()?;
            offset -= start;
        }
    }

    pub(super) fn simplify_freeze(&mut self, x: Value) -> Option<Value> {
        if self.is_undefined(x) {
            return Some(self.editor.zero(self.editor.type_of(x)));
        }
        (self.unsigned(x).is_some() || matches!(self.definition(x), Some((Op::Freeze, _))))
            .then_some(x)
    }
}

fn little_endian(bytes: &[u8]) -> Option<i64> {
    let mut word = [0; 8];
    word.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(i64::from_le_bytes(word))
}
