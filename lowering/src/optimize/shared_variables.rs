//! Aligns the module's own shared arrays for the widest access that fits in them.

use warpwave_core::ir::address_space::SHARED;
use warpwave_core::ir::{Align, Global, Module};

/// The static shared memory that every processor gives a block.
const LEAST_SHARED_BYTES: u64 = 48 << 10;

/// Aligning can put padding between them. Where a kernel may have none to spare, the alignment stops at one that divides
/// every variable's size, which adds no padding in any order.
pub(crate) fn align(module: &mut Module) {
    const WIDEST: Align = Align::of(16);
    let (mut padded_bytes, mut free_of_padding) = (0u64, WIDEST);
    let is_shared = |global: &Global| global.address_space == SHARED && !global.symbol.dead;
    for global in module.globals.values().filter(|global| is_shared(global)) {
        let size = module.types.size(global.ty);
        let padding = global.symbol.align.unwrap_or(WIDEST).max(WIDEST).bytes();
        // The launch may give a dynamic array all that is left.
        let bytes = global
            .initializer
            .map_or(u64::MAX, |_| size.saturating_add(padding));
        padded_bytes = padded_bytes.saturating_add(bytes);
        free_of_padding = free_of_padding.at_offset(size);
    }
    let most = if padded_bytes <= LEAST_SHARED_BYTES {
        WIDEST
    } else {
        free_of_padding
    };
    for id in module.globals.keys() {
        let global = &module.globals[id];
        let is_movable = global.symbol.linkage.is_local() && global.fixed_address.is_none();
        if is_shared(global) && global.initializer.is_some() && is_movable {
            let fitting =
                Align::of(1 << module.types.size(global.ty).clamp(1, most.bytes()).ilog2());
            module.globals[id].symbol.align = Some(module.align_of(id).max(fitting));
        }
    }
}
