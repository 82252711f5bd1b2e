//! The constant folding that can decide a branch or an address. The DAG folds the rest.

use warpwave_core::ir::{
    BinaryOp, CastOp, Constant, ConstantId, FloatPredicate, InstId, IntPredicate, Intrinsic, Op,
    Type, TypeId, Value,
};

use crate::prepare::editor::Editor;

/// An integer of at most 64 bits, extended both ways.
#[derive(Clone, Copy)]
pub(in crate::prepare) struct Integer {
    unsigned: u64,
    signed: i64,
    bits: u32,
}

impl Integer {
    /// Keeps the low `bits` of `value`.
    pub fn new(value: i64, bits: u32) -> Integer {
        let raised = value << (64 - bits);
        Integer {
            unsigned: raised as u64 >> (64 - bits),
            signed: raised >> (64 - bits),
            bits,
        }
    }

    pub fn of(editor: &Editor, value: Value) -> Option<Integer> {
        editor
            .signed(value)
            .map(|signed| Integer::new(signed, editor.bits(value)))
    }

    pub fn compare(self, predicate: IntPredicate, other: Integer) -> bool {
        match predicate {
            IntPredicate::Eq => self.unsigned == other.unsigned,
            IntPredicate::Ne => self.unsigned != other.unsigned,
            IntPredicate::Ugt => self.unsigned > other.unsigned,
            IntPredicate::Uge => self.unsigned >= other.unsigned,
            IntPredicate::Ult => self.unsigned < other.unsigned,
            IntPredicate::Ule => self.unsigned <= other.unsigned,
            IntPredicate::Sgt => self.signed > other.signed,
            IntPredicate::Sge => self.signed >= other.signed,
            IntPredicate::Slt => self.signed < other.signed,
            IntPredicate::Sle => self.signed <= other.signed,
        }
    }

    /// `None` where the result is not defined.
    pub fn apply(self, op: BinaryOp, other: Integer) -> Option<Integer> {
        let amount = || (other.unsigned < self.bits.into()).then_some(other.unsigned);
        let result = match op {
            BinaryOp::Add => self.signed.wrapping_add(other.signed),
            BinaryOp::Sub => self.signed.wrapping_sub(other.signed),
            BinaryOp::Mul => self.signed.wrapping_mul(other.signed),
            BinaryOp::UDiv => self.unsigned.checked_div(other.unsigned)? as i64,
            BinaryOp::URem => self.unsigned.checked_rem(other.unsigned)? as i64,
            BinaryOp::SDiv => self.signed.checked_div(other.signed)?,
            BinaryOp::SRem => self.signed.checked_rem(other.signed)?,
            BinaryOp::Shl => self.signed << amount()?,
            BinaryOp::LShr => (self.unsigned >> amount()?) as i64,
            BinaryOp::AShr => self.signed >> amount()?,
            BinaryOp::And => self.signed & other.signed,
            BinaryOp::Or => self.signed | other.signed,
            BinaryOp::Xor => self.signed ^ other.signed,
            _ => return None,
        };
        Some(Integer::new(result, self.bits))
    }
}

/// The result of an instruction whose operands are all scalar constants.
pub(super) fn fold(editor: &mut Editor, inst: InstId) -> Option<Value> {
    let (op, ty) = (editor.body[inst].op, editor.body[inst].ty);
    let operands = editor.body.operands(inst);
    let first = Integer::of(editor, *operands.first()?)?;
    let second = || Integer::of(editor, operands[1]);
    let result_type = editor.module.types.value_type(ty);
    if result_type.bits() > 64 || editor.module.types.scalar(ty) != ty {
        return None;
    }
    let pick = |predicate| {
        second().map(|second| if first.compare(predicate, second) { first } else { second }.signed)
    };
    let result = match op {
        Op::Binary(op) => first.apply(op, second()?)?.signed,
        Op::ICmp(predicate) => first.compare(predicate, second()?).into(),
        Op::FCmp(predicate) => compare_floats(editor, predicate, operands[0], operands[1])?.into(),
        Op::Cast(CastOp::Trunc | CastOp::SExt | CastOp::BitCast) | Op::Freeze => first.signed,
        Op::Cast(CastOp::ZExt) => first.unsigned as i64,
        Op::Intrinsic(Intrinsic::Abs) => first.signed.wrapping_abs(),
        Op::Intrinsic(Intrinsic::FAbs) => (first.unsigned & !result_type.sign_mask()) as i64,
        Op::Intrinsic(Intrinsic::SMin) => pick(IntPredicate::Slt)?,
        Op::Intrinsic(Intrinsic::SMax) => pick(IntPredicate::Sgt)?,
        Op::Intrinsic(Intrinsic::UMin) => pick(IntPredicate::Ult)?,
        Op::Intrinsic(Intrinsic::UMax) => pick(IntPredicate::Ugt)?,
        _ => return None,
    };
    Some(editor.int(ty, result))
}

fn compare_floats(
    editor: &Editor,
    predicate: FloatPredicate,
    left: Value,
    right: Value,
) -> Option<bool> {
    // How a subnormal number compares depends on the function's mode.
    let number = |value| match (editor.type_of(value), editor.unsigned(value)?) {
        (TypeId::FLOAT, bits) => Some(f32::from_bits(bits as u32))
            .filter(|x| !x.is_subnormal())
            .map(f64::from),
        (TypeId::DOUBLE, bits) => Some(f64::from_bits(bits)).filter(|x| !x.is_subnormal()),
        _ => None,
    };
    let outcome = match number(left)?.partial_cmp(&number(right)?) {
        Some(std::cmp::Ordering::Equal) => FloatPredicate::Oeq,
        Some(std::cmp::Ordering::Greater) => FloatPredicate::Ogt,
        Some(std::cmp::Ordering::Less) => FloatPredicate::Olt,
        None => FloatPredicate::Uno,
    };
    Some(predicate as u8 & outcome as u8 != 0)
}

/// A lane or a member, of type `ty`, of a constant.
pub(super) fn member(
    editor: &mut Editor,
    whole: ConstantId,
    index: u64,
    ty: TypeId,
) -> Option<Value> {
    match &editor.module.constants[whole] {
        Constant::Undef | Constant::Poison => Some(editor.undef(ty)),
        Constant::Zero => Some(editor.zero(ty)),
        &Constant::Splat(lane) => Some(lane.into()),
        Constant::Aggregate(members) => {
            let member = *members.get(index as usize)?;
            is_operand(editor, member).then_some(member.into())
        }
        Constant::Bytes(bytes) => {
            let size = editor.module.types.size(ty) as usize;
            let mut word = [0; 8];
            word.get_mut(..size)?
                .copy_from_slice(bytes.chunks_exact(size.max(1)).nth(index as usize)?);
            Some(editor.int(ty, i64::from_le_bytes(word)))
        }
        _ => None,
    }
}

/// A body may hold no constant expression.
fn is_operand(editor: &Editor, constant: ConstantId) -> bool {
    let is_expression = |id| matches!(editor.module.constants[id], Constant::Expression(..));
    match &editor.module.constants[constant] {
        Constant::Splat(lane) => !is_expression(*lane),
        Constant::Aggregate(lanes)
            if !editor
                .module
                .types
                .is_aggregate(editor.type_of(constant.into())) =>
        {
            !lanes.iter().any(|&lane| is_expression(lane))
        }
        _ => !is_expression(constant),
    }
}

/// What a load of type `ty` reads at a constant offset in a constant variable.
pub(super) fn load(editor: &mut Editor, pointer: Value, ty: TypeId) -> Option<Value> {
    let (base, mut offset) = editor.strip_offsets(pointer);
    let &Constant::Global(global) = editor.constant(base)? else {
        return None;
    };
    let global = &editor.module.globals[global];
    let is_final = global.is_constant
        && !global.externally_initialized
        && !crate::prepare::symbols::may_be_replaced(&global.symbol);
    let mut whole = global
        .initializer
        .filter(|_| is_final && !editor.module.types.is_aggregate(ty))?;
    loop {
        let types = &editor.module.types;
        let whole_type = editor.module.constants.type_of(whole);
        let index = match &types[whole_type] {
            &Type::Array { element, .. } => (offset as u64).checked_div(types.size(element))?,
            Type::Struct { fields, .. } if fields.len() <= 64 => (0..fields.len() as u64)
                .rfind(|&index| types.member(whole_type, index).unzip().1 <= Some(offset as u64))?,
            _ => {
                return (offset == 0 && whole_type == ty && is_operand(editor, whole))
                    .then_some(whole.into());
            }
        };
        let (member_type, start) = types.member(whole_type, index)?;
        whole = member(editor, whole, index, member_type)?.as_constant()?;
        offset -= start as i64;
    }
}
