//! Gives every LDS variable a constant address.
//!
//! Variables that a function other than a kernel names lie first, at the same place in every kernel that may call such
//! a function. Each kernel's own follow. Variables without a size all start where the static ones end.

use rustc_hash::FxHashMap;
use warpwave_amdgpu_isa::Subtarget;
use warpwave_core::ir::{Align, Constant, FunctionId, GlobalId, Module};
use warpwave_core::{Error, Result};

use super::ModulePlan;

#[derive(Clone, Default)]
struct Layout {
    addresses: FxHashMap<GlobalId, u32>,
    bytes: u64,
    /// The alignment of the dynamic variables, if there are any.
    dynamic: Option<Align>,
}

impl Layout {
    /// Adds variables, the most aligned first so that little is padding.
    fn add(&mut self, module: &Module, variables: impl Iterator<Item = GlobalId>) -> Result<()> {
        let align = |id: GlobalId| {
            module.globals[id]
                .symbol
                .align
                .unwrap_or(module.types.align(module.globals[id].ty))
        };
        let mut variables: Vec<GlobalId> = variables.collect();
        variables.sort_unstable_by_key(|&id| (std::cmp::Reverse(align(id)), id));
        variables.dedup();
        for id in variables {
            let global = &module.globals[id];
            if global.initializer.is_some_and(|id| {
                !matches!(module.constants[id], Constant::Undef | Constant::Poison)
            }) {
                let cause = format!(
                    "an initial value for the LDS variable `{}`",
                    global.symbol.name
                );
                return Err(Error::unsupported(cause).at(global.symbol.position));
            }
            let bytes = module.types.size(global.ty);
            if bytes == 0 {
                self.dynamic = self.dynamic.max(Some(align(id)));
                continue;
            }
            let address = align(id).round_up(self.bytes);
            self.addresses.insert(id, address as u32);
            self.bytes = address.saturating_add(bytes);
        }
        Ok(())
    }

    fn end(&self) -> u64 {
        self.dynamic.unwrap_or_default().round_up(self.bytes)
    }
}

pub(super) fn lay_out(subtarget: Subtarget, module: &Module, plan: &mut ModulePlan) -> Result<()> {
    let defined = module
        .functions
        .iter()
        .filter(|(_, function)| function.body.is_some() && !function.symbol.dead);
    let (kernels, others): (Vec<FunctionId>, Vec<FunctionId>) = defined
        .map(|(id, _)| id)
        .partition(|&id| module.functions[id].is_kernel());
    let mut shared = Layout::default();
    shared.add(
        module,
        others
            .iter()
            .flat_map(|&id| plan.functions[id].lds_addresses.keys().copied()),
    )?;
    let mut shared_end = shared.end();
    let mut layouts = Vec::with_capacity(kernels.len());
    for &id in &kernels {
        let kernel = &plan.functions[id];
        let shares = kernel.reaches_shared_lds;
        let mut own = if shares {
            Layout {
                addresses: FxHashMap::default(),
                ..shared
            }
        } else {
            Layout::default()
        };
        let is_own = |variable: &GlobalId| !shares || !shared.addresses.contains_key(variable);
        own.add(module, kernel.lds_addresses.keys().copied().filter(is_own))?;
        if shares {
            shared_end = shared_end.max(own.end());
        }
        layouts.push(own);
    }
    // A function cannot tell which kernel called it, so their dynamic variables must all start at one address.
    let strictest = layouts
        .iter()
        .filter_map(|layout| layout.dynamic)
        .max()
        .unwrap_or_default();
    let shared_end = strictest.round_up(shared_end);
    let others = others.into_iter().map(|id| (id, Layout::default()));
    for (id, own) in kernels.into_iter().zip(layouts).chain(others) {
        let (function, planned) = (&module.functions[id], &mut plan.functions[id]);
        let end = if planned.reaches_shared_lds && shared.dynamic.is_some() {
            shared_end
        } else {
            own.end()
        };
        if end > subtarget.lds_bytes.into() {
            let cause = format!(
                "{end} bytes of LDS are needed, and {} has {}",
                subtarget.name, subtarget.lds_bytes
            );
            return Err(Error::limit(cause)
                .at(function.symbol.position)
                .in_function(function.name()));
        }
        (planned.lds_bytes, planned.uses_dynamic_lds) = (end as u32, own.dynamic.is_some());
        for (variable, address) in &mut planned.lds_addresses {
            *address = own
                .addresses
                .get(variable)
                .or(shared.addresses.get(variable))
                .copied()
                .unwrap_or(end as u32);
        }
    }
    Ok(())
}
