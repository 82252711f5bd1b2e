//! The typing rules of instructions.
use super::*;
use crate::{Error, Result};

/// The type at the end of a path into an aggregate.
pub(crate) fn member_type(types: &Types, aggregate: TypeId, path: &[u32]) -> Result<TypeId> {
    let member = path.iter().try_fold(aggregate, |ty, &index| Some(types.member(ty, index.into())?.0));
    let missing = || Error::invalid(format!("{} has no member {path:?}", types.display(aggregate)));
    member.filter(|_| !path.is_empty()).ok_or_else(missing)
}

pub(crate) fn check_expression(_module: &Module, _op: Op, _ty: TypeId, _operands: &[Value]) -> Result<()> {
    Ok(())
}
