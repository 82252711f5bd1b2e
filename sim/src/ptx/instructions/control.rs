//! Branches, calls and barriers.

use super::{Decoded, Decoder, Operand, Value, ValueKind, warp};
use crate::ptx::program::{Barrier, Call, Operation, Place, Reduction, Source};
use crate::ptx::types::{Space, Type};
use crate::{Fault, FaultKind};

pub(super) fn branch(decoder: &mut Decoder) -> Decoded {
    decoder.flag("uni");
    let index = if decoder.flag("idx") {
        decoder.source(Type::B32)?
    } else {
        Source::constant(0)
    };
    match decoder.operand()? {
        Operand::Targets { first, count } => Ok(Operation::Branch {
            first,
            count,
            index,
        }),
        _ => Err(Fault::bad_input("expected a list of branch targets")),
    }
}

pub(super) fn call(decoder: &mut Decoder) -> Decoded {
    decoder.flag("uni");
    let results = places(decoder)?;
    let callee = decoder.source(Type::B64)?;
    let arguments = places(decoder)?;
    // What remains names the possible callees.
    decoder.ignore_operands();
    Ok(Operation::Call(Box::new(Call {
        callee,
        arguments,
        results,
    })))
}

/// The parenthesised list that is next, if one is.
fn places(decoder: &mut Decoder) -> Result<Vec<Place>, Fault> {
    let Some(Operand::Arguments(list)) = decoder.peek_operand() else {
        return Ok(Vec::new());
    };
    let places = list.iter().map(|values| match *values.as_slice() {
        [
            Value {
                source,
                kind:
                    ValueKind::Variable {
                        space: Space::Param,
                        bytes,
                        ..
                    },
            },
        ] => Place::Memory {
            address: source,
            size: bytes as usize,
        },
        [
            Value {
                source,
                kind: ValueKind::Integer | ValueKind::Float(_),
            },
        ] => Place::Literal(source.addend),
        _ => Place::Values(values.iter().map(|value| value.source).collect()),
    });
    let places = places.collect();
    decoder.operand().map(|_| places)
}

pub(super) fn stop(decoder: &mut Decoder) -> Decoded {
    decoder.flag("uni");
    Ok(match decoder.opcode {
        "ret" => Operation::Return,
        "exit" => Operation::Exit,
        _ => Operation::fail(Fault::new(FaultKind::Trap, "the kernel stopped itself")),
    })
}

pub(super) fn barrier(decoder: &mut Decoder) -> Decoded {
    if decoder.flag("warp") {
        return warp::synchronise(decoder);
    }
    let aligned = decoder.flag("aligned") || decoder.opcode == "bar";
    if decoder.flag("cluster") {
        return super::cluster::barrier(decoder);
    }
    decoder.flag("cta");
    let mode = decoder
        .take_one_of(&["sync", "arrive", "red"])
        .ok_or_else(|| decoder.unsupported())?;
    let result = match mode {
        "red" => {
            let (reduction, ty): (Reduction, _) = (decoder.required()?, decoder.value_type()?);
            Some((reduction, decoder.destination(ty)?))
        }
        _ => None,
    };
    let id = decoder.source(Type::B32)?;
    let has_count = decoder.operands_left() > usize::from(result.is_some());
    let threads = if has_count {
        Some(decoder.source(Type::B32)?)
    } else {
        None
    };
    let reduction = match result {
        Some((reduction, destination)) => {
            Some((reduction, destination, decoder.source(Type::PREDICATE)?))
        }
        None => None,
    };
    Ok(Operation::Barrier(Box::new(Barrier {
        id,
        threads,
        waits: mode != "arrive",
        aligned,
        reduction,
    })))
}

/// An instruction about caching or timing, neither of which the simulator has.
pub(super) fn hint(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|_| true);
    decoder.ignore_operands();
    Ok(Operation::nothing())
}
