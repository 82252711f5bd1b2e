//! Gives every LDS variable a constant address.
//!
//! A function cannot tell which kernel called it, so a variable that it names has one address in all the kernels that may
//! call it. Those variables are placed first, the most widely shared first, each at the highest end that any of its
//! kernels has reached. So two that no kernel needs together may overlap:
//!
//! ```text
//! kernel a calls f and h:  | h's | f's       | a's own |
//! kernel b calls g and h:  | h's | g's | b's own |
//! ```
//!
//! Variables without a size all start where the static ones end.
//!
//! LLVM's link-time pipeline has done this work already. Its variables then state their addresses, and each kernel how
//! much room they take.

use std::cmp::Reverse;

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};
use warpwave_amdgpu_isa::Subtarget;
use warpwave_core::ir::address_space::SHARED;
use warpwave_core::ir::{Align, Constant, FunctionId, Global, GlobalId, Module};
use warpwave_core::{Error, Result};

use super::ModulePlan;

/// The LDS of one kernel, or of the functions that only other files' kernels can call.
#[derive(Clone, Copy, Default)]
struct Segment {
    bytes: u64,
    /// The alignment of the dynamic variables, if there are any.
    dynamic: Option<Align>,
}

impl Segment {
    fn end(self) -> u64 {
        self.dynamic.unwrap_or_default().round_up(self.bytes)
    }
}

/// Puts a variable at the same address in each of `users`. One without a size gets none yet.
fn place(
    module: &Module,
    id: GlobalId,
    users: &[usize],
    segments: &mut [Segment],
) -> Result<Option<u32>> {
    let global = &module.globals[id];
    if global
        .initializer
        .is_some_and(|id| !matches!(module.constants[id], Constant::Undef | Constant::Poison))
    {
        let cause = format!(
            "an initial value for the LDS variable `{}`",
            global.symbol.name
        );
        return Err(Error::unsupported(cause).at(global.symbol.position));
    }
    let (bytes, align) = (module.types.size(global.ty), module.align_of(id));
    let taken = users.iter().map(|&user| segments[user].bytes).max();
    let next_free = (bytes != 0).then(|| align.round_up(taken.unwrap_or(0)));
    let address = global.fixed_address.map(u64::from).or(next_free);
    for &user in users {
        let segment = &mut segments[user];
        segment.bytes = segment
            .bytes
            .max(address.unwrap_or(0).saturating_add(bytes));
        segment.dynamic = segment.dynamic.max((bytes == 0).then_some(align));
    }
    Ok(address.map(|address| address as u32))
}

/// Code that states addresses may use any of the LDS, so no other variable can be placed beside its own.
fn refuse_half_a_layout(module: &Module) -> Result<()> {
    let variables = || {
        let all = module.globals.values();
        all.filter(|global| global.address_space == SHARED && !global.symbol.dead)
    };
    let is_unplaced =
        |global: &&Global| global.fixed_address.is_none() && module.types.size(global.ty) != 0;
    if variables().any(|global| global.fixed_address.is_some())
        && let Some(Global { symbol, .. }) = variables().find(is_unplaced)
    {
        let cause = format!(
            "the LDS variable `{}` beside others that have fixed addresses",
            symbol.name
        );
        return Err(Error::unsupported(cause).at(symbol.position));
    }
    Ok(())
}

/// The functions with LDS in or below them that `roots` may call, after the roots themselves.
fn reached(plan: &ModulePlan, roots: &[FunctionId], others: &[FunctionId]) -> Vec<FunctionId> {
    let mut found = roots.to_vec();
    let mut seen: FxHashSet<_> = roots.iter().copied().collect();
    let (mut next, mut has_all) = (0, false);
    while let Some(&caller) = found.get(next).filter(|_| !has_all) {
        has_all = plan.functions[caller].calls_indirectly;
        let callees = if has_all {
            others
        } else {
            &plan.functions[caller].callees
        };
        found.extend(
            callees.iter().filter(|&&callee| {
                plan.functions[callee].reaches_shared_lds && seen.insert(callee)
            }),
        );
        next += 1;
    }

    found
}

pub(super) fn lay_out(subtarget: Subtarget, module: &Module, plan: &mut ModulePlan) -> Result<()> {
    refuse_half_a_layout(module)?;
    let defined = module
        .functions
        .iter()
        .filter(|(_, function)| function.body.is_some() && !function.symbol.dead);
    let (kernels, others): (Vec<FunctionId>, Vec<FunctionId>) = defined
        .map(|(id, _)| id)
        .partition(|&id| module.functions[id].is_kernel());

    // For each variable that a function names, the segments that hold it, in order.
    let mut users: FxHashMap<GlobalId, Vec<usize>> = FxHashMap::default();
    let mut is_called = EntitySet::new();

    for segment in 0..=kernels.len() {
        let functions = match kernels.get(segment) {
            Some(&kernel) => reached(plan, &[kernel], &others).split_off(1),
            None => {
                let uncalled: Vec<_> = others
                    .iter()
                    .copied()
                    .filter(|&id| !is_called.contains(id))
                    .collect();
                reached(plan, &uncalled, &others)
            }
        };
        for function in functions {
            is_called.insert(function);
            for &variable in plan.functions[function].lds_addresses.keys() {
                let users = users.entry(variable).or_default();
                users.extend(Some(segment).filter(|segment| users.last() != Some(segment)));
            }
        }
    }

    let mut segments = vec![Segment::default(); kernels.len() + 1];
    for (segment, &kernel) in segments.iter_mut().zip(&kernels) {
        let mut stated = module.functions[kernel]
            .attributes
            .numbers("amdgpu-lds-size");
        segment.bytes = stated.next().unwrap_or(0).into();
    }
    let mut shared: Vec<_> = users.iter().collect();
    shared.sort_unstable_by_key(|&(&id, users)| (Reverse((users.len(), module.align_of(id))), id));
    let mut addresses = FxHashMap::default();
    for (&id, users) in shared {
        addresses.insert(id, place(module, id, users, &mut segments)?);
    }
    let shares_dynamic: Vec<bool> = segments
        .iter()
        .map(|segment| segment.dynamic.is_some())
        .collect();

    let mut own_addresses = Vec::with_capacity(kernels.len());
    for (segment, &kernel) in kernels.iter().enumerate() {
        let is_own = |id: &GlobalId| {
            users
                .get(id)
                .is_none_or(|users| users.binary_search(&segment).is_err())
        };
        let mut own: Vec<_> = plan.functions[kernel]
            .lds_addresses
            .keys()
            .copied()
            .filter(is_own)
            .collect();
        // The most aligned first, so that little is padding.
        own.sort_unstable_by_key(|&id| (Reverse(module.align_of(id)), id));
        let placed = own
            .into_iter()
            .map(|id| Ok((id, place(module, id, &[segment], &mut segments)?)));
        own_addresses.push(placed.collect::<Result<FxHashMap<_, _>>>()?);
    }

    let sharing = || {
        segments
            .iter()
            .zip(&shares_dynamic)
            .filter(|(_, shares)| **shares)
            .map(|(segment, _)| segment)
    };
    let shared_end = Segment {
        bytes: sharing().map(|segment| segment.bytes).max().unwrap_or(0),
        dynamic: sharing().filter_map(|segment| segment.dynamic).max(),
    }
    .end();
    for (index, id) in kernels.iter().chain(&others).copied().enumerate() {
        let number = index.min(kernels.len());
        let (function, planned, segment) = (
            &module.functions[id],
            &mut plan.functions[id],
            segments[number],
        );
        let end = if function.is_kernel() && !shares_dynamic[number] {
            segment.end()
        } else {
            shared_end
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
        (planned.lds_bytes, planned.uses_dynamic_lds) = (end as u32, segment.dynamic.is_some());
        for (variable, address) in &mut planned.lds_addresses {
            let own = own_addresses.get(index).and_then(|own| own.get(variable));
            *address = own
                .or(addresses.get(variable))
                .copied()
                .flatten()
                .unwrap_or(end as u32);
        }
    }
    Ok(())
}
