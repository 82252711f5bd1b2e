//! Which data layout a module is compiled with.

use warpwave_core::ir::address_space::{COMMON, GENERIC};
use warpwave_core::ir::{Module, PointerLayout, Type, Types};
use warpwave_core::target::Target;
use warpwave_core::{Error, Result};

use crate::Dialect;

/// Gives a module that states no data layout that of the vendor that it was written for. The target's also replaces
/// one whose pointers have another width, as under `llc`.
pub fn settle_layout(module: &mut Module, target: &dyn Target, dialect: &dyn Dialect) {
    let foreign_layout = dialect.foreign_layout();
    let stated_bits = module.types.layout().pointer(GENERIC).bits;
    let conflicts = foreign_layout.is_none()
        && target
            .address_bits(GENERIC)
            .is_some_and(|bits| bits != stated_bits);
    if !std::mem::replace(&mut module.has_data_layout, true) || conflicts {
        module
            .types
            .set_layout(foreign_layout.unwrap_or_else(|| target.data_layout()));
    }
}

/// Refuses pointers that cannot stand for the target's addresses. An address space that the module never names takes
/// the target's width instead, as preparation may make pointers into it.
pub(crate) fn fit_pointers(types: &mut Types, target: &dyn Target) -> Result<()> {
    for space in COMMON {
        let bits = types.layout().pointer(space).bits;
        if matches!(bits, 32 | 64)
            && target
                .address_bits(space)
                .is_none_or(|needed| bits >= needed)
        {
            continue;
        }
        let native = target.data_layout().pointer(space);
        if bits == native.bits {
            continue;
        }
        if types.ids().any(|ty| types[ty] == Type::Pointer(space)) {
            return Err(Error::unsupported(format!(
                "the data layout's {bits}-bit pointers in address space {space}, where {} has {} bits",
                target.processor(),
                native.bits
            )));
        }
        let mut layout = types.layout().clone();
        layout.set_pointer(PointerLayout {
            address_space: space,
            ..native
        });
        types.set_layout(layout);
    }
    Ok(())
}
