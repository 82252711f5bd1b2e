//! Which accesses cannot touch the same bytes.

use warpwave_core::dag::{Dag, FunctionContext, NodeId, Op};
use warpwave_core::ir::{Flags, ParamFlags, address_space};

/// How many steps an address is followed towards its object.
const SEARCH_DEPTH: u32 = 8;

/// What an address points into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Object {
    /// A variable, an alloca or a `noalias` parameter: no other object overlaps it.
    Distinct(NodeId),
    /// Any other parameter. It overlaps no `noalias` one.
    Parameter,
    Unknown,
}

/// The variable, alloca or `noalias` parameter that an address points into. Two different ones never overlap.
pub fn distinct_object(
    context: &FunctionContext<'_>,
    dag: &Dag,
    address: NodeId,
) -> Option<NodeId> {
    if let Object::Distinct(object) = object_of(context, dag, address) {
        Some(object)
    } else {
        None
    }
}

pub(super) fn object_of(context: &FunctionContext<'_>, dag: &Dag, mut address: NodeId) -> Object {
    for _ in 0..SEARCH_DEPTH {
        let node = &dag[address];
        match node.op {
            Op::Add if node.flags.contains(Flags::IN_BOUNDS) => address = dag.operand(address, 0),
            Op::AddrSpaceCast { .. } => address = dag.operand(address, 0),
            Op::FrameAddress(_) => return Object::Distinct(address),
            // Variables without a definition may all be one: dynamic shared memory is.
            Op::GlobalAddress(global) if context.module.globals[global].initializer.is_some() => {
                return Object::Distinct(address);
            }
            Op::Argument(_)
                if context
                    .module
                    .types
                    .address_space(context.body[node.source].ty)
                    .is_some() =>
            {
                let flags = context
                    .function
                    .attributes
                    .param(node.source.as_u32() as usize)
                    .flags;
                return if flags.contains(ParamFlags::NO_ALIAS) {
                    Object::Distinct(address)
                } else {
                    Object::Parameter
                };
            }
            _ => break,
        }
    }
    Object::Unknown
}

pub(super) fn may_overlap(
    dag: &Dag,
    (space, object): (u8, Object),
    (other_space, other): (u8, Object),
) -> bool {
    use address_space::{PRIVATE, SHARED};
    let (space, other_space) = (u32::from(space), u32::from(other_space));
    let is_apart = |own: u32, other: u32| {
        matches!(own, SHARED | PRIVATE) && other != own && other != address_space::GENERIC
    };
    if is_apart(space, other_space) || is_apart(other_space, space) {
        return false;
    }
    match (object, other) {
        (Object::Distinct(left), Object::Distinct(right)) => left == right,
        (Object::Distinct(distinct), Object::Parameter)
        | (Object::Parameter, Object::Distinct(distinct)) => {
            matches!(dag[distinct].op, Op::GlobalAddress(_))
        }
        _ => true,
    }
}
