//! Constrained operations that round by the mode register, which only AMD's processors have.
//!
//! Every pass takes a plain operation to round to nearest, and so may fold it or move it. Such an operation is *pinned*:
//! its operands and its result pass through empty assembly statements, which hide their values and keep their place among
//! the changes of mode.

use cranelift_entity::SecondaryMap;
use warpwave_core::ir::BinaryOp::{FAdd, FMul, FSub};
use warpwave_core::ir::{
    Attributes, BlockId, Body, CallAttributesId, CastOp, Constant, InlineAsm, InstId, Intrinsic,
    Module, Op, RoundingMode, Type, TypeId, Value,
};
use warpwave_core::{Error, Result};

pub(crate) fn honour(module: &mut Module, has_mode_register: bool) -> Result<()> {
    for id in module.functions.keys() {
        let Some(mut body) = module.functions[id]
            .body
            .take_if(|body| !body.rounded_by_mode.is_empty())
        else {
            continue;
        };
        let mut is_pinned = SecondaryMap::new();
        for (inst, mode) in std::mem::take(&mut body.rounded_by_mode) {
            is_pinned[inst] = has_mode_register && is_one_instruction(module, &body, inst);
            match (is_pinned[inst], mode) {
                (true, _) => {}
                (false, RoundingMode::Current) => module.functions[id]
                    .attributes
                    .set_string(Attributes::DYNAMIC_ROUNDING, ""),
                (false, RoundingMode::Directed) => {
                    let error = Error::unsupported(
                        "this constrained operation with a directed rounding mode",
                    );
                    return Err(error.at(body[inst].origin.position));
                }
            }
        }
        for block in body.blocks.keys() {
            for inst in std::mem::take(&mut body.blocks[block].insts) {
                if is_pinned[inst] {
                    pin(module, &mut body, block, inst);
                }
                body.blocks[block].insts.push(inst);
            }
        }
        module.functions[id].body = Some(body);
    }
    Ok(())
}

/// An expansion would itself count on rounding to nearest.
fn is_one_instruction(module: &Module, body: &Body, inst: InstId) -> bool {
    let result = module.types.scalar(body[inst].ty);
    let source = module
        .types
        .scalar(module.type_of(body, body.operands(inst)[0]));
    match body[inst].op {
        Op::Binary(FAdd | FSub | FMul)
        | Op::Intrinsic(Intrinsic::Fma | Intrinsic::FMulAdd | Intrinsic::Ldexp) => {
            result != TypeId::BFLOAT
        }
        Op::Cast(CastOp::FpTrunc) => matches!(
            (source, result),
            (TypeId::DOUBLE, TypeId::FLOAT) | (TypeId::FLOAT, TypeId::HALF)
        ),
        Op::Cast(CastOp::SiToFp | CastOp::UiToFp) => {
            source == TypeId::I32 && matches!(result, TypeId::FLOAT | TypeId::DOUBLE)
        }
        _ => false,
    }
}

/// The operation moves to a new number, and the statement for its result takes over the old one.
fn pin(module: &mut Module, body: &mut Body, block: BlockId, inst: InstId) {
    let operation = body.duplicate(inst);
    for index in 0..body.operands(inst).len() {
        let operand = body.operands(inst)[index];
        let ty = module.type_of(body, operand);
        let (call, statement) = opaque_copy(module, ty);
        let hidden = body.create(call, ty, &[operand, statement], body[inst].origin);
        body.blocks[block].insts.push(hidden);
        body.operands_mut(operation)[index] = hidden.into();
    }
    body.blocks[block].insts.push(operation);
    let (call, statement) = opaque_copy(module, body[inst].ty);
    body[inst].op = call;
    body.set_operands(inst, &[operation.into(), statement]);
}

fn opaque_copy(module: &mut Module, ty: TypeId) -> (Op, Value) {
    let signature = module.types.intern(Type::Function {
        result: ty,
        params: [ty].into(),
        variadic: false,
    });
    let statement = InlineAsm::new(String::new(), "=v,0".to_owned(), true);
    let statement = module
        .constants
        .intern(TypeId::PTR, Constant::InlineAsm(statement.into()));
    (
        Op::Call {
            signature,
            attributes: CallAttributesId::NONE,
        },
        statement.into(),
    )
}
