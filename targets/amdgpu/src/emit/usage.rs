//! The registers and scratch memory that a function needs together with everything that it may call.

use cranelift_entity::SecondaryMap;
use warpwave_amdgpu_isa::{ADDRESSABLE_VECTORS, Subtarget};
use warpwave_core::ir::{FunctionId, Linkage, Module};

use crate::abi::ModulePlan;
use crate::machine::{Code, Resources};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    /// For each lane.
    pub stack_bytes: u32,
    /// Whether the stack may grow beyond `stack_bytes`.
    pub has_dynamic_stack: bool,
    /// Whether it may recurse or call something unknown, and so reach any function.
    reaches_anything: bool,
    /// Whether it may call a function that the linker takes from another file.
    pub leaves_file: bool,
}

impl Usage {
    fn of(resources: &Resources) -> Usage {
        let &Resources {
            sgprs,
            vgprs,
            agprs,
            uses_vcc,
            has_dynamic_stack,
            ..
        } = resources;
        Usage {
            sgprs,
            vgprs,
            agprs,
            uses_vcc,
            has_dynamic_stack,
            ..Usage::default()
        }
    }

    /// Makes room for all that a function may use if a wave has `budget` vector registers.
    pub(super) fn allow_for_any_callee(&mut self, subtarget: Subtarget, budget: u32) {
        let vgprs = budget
            .saturating_sub(self.agprs.next_multiple_of(4))
            .min(ADDRESSABLE_VECTORS);
        self.vgprs = self.vgprs.max(vgprs);
        self.agprs = self
            .agprs
            .max(budget.saturating_sub(self.vgprs.next_multiple_of(4)));
        (self.sgprs, self.uses_vcc) = (subtarget.sgpr_count(), true);
    }

    fn include(&mut self, other: Usage) {
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.uses_vcc |= other.uses_vcc;
        self.stack_bytes = self.stack_bytes.max(other.stack_bytes);
        self.has_dynamic_stack |= other.has_dynamic_stack;
        self.reaches_anything |= other.reaches_anything;
        self.leaves_file |= other.leaves_file;
    }
}

#[derive(Clone, Copy, Default)]
enum Visit {
    #[default]
    Undefined,
    /// With its place in the list of compiled functions.
    Unseen(usize),
    Open,
    Done(Usage),
}

/// One entry for each of `functions`. Unless the file `is_linked`, a pointer or a weak name may lead out of it.
pub(super) fn totals(
    module: &Module,
    plan: &ModulePlan,
    functions: &[(FunctionId, Code)],
    is_linked: bool,
) -> Vec<Usage> {
    let leaves_file = |id: FunctionId| {
        let is_foreign = |&callee: &FunctionId| {
            let callee = &module.functions[callee];
            callee.body.is_none()
                || matches!(callee.symbol.linkage, Linkage::Weak | Linkage::LinkOnce)
        };
        let planned = &plan.functions[id];
        !is_linked && (planned.calls_indirectly || planned.callees.iter().any(is_foreign))
    };
    let mut visits: SecondaryMap<FunctionId, Visit> =
        SecondaryMap::with_capacity(module.functions.len());
    let mut anything = Usage {
        has_dynamic_stack: true,
        ..Usage::default()
    };
    for (index, (id, code)) in functions.iter().enumerate() {
        visits[*id] = Visit::Unseen(index);
        if !module.functions[*id].is_kernel() {
            anything.include(Usage::of(&code.resources));
            anything.leaves_file |= leaves_file(*id);
        }
    }
    let mut totals = vec![Usage::default(); functions.len()];
    let mut stack = Vec::new();
    for &(root, _) in functions {
        if let Visit::Unseen(index) = visits[root] {
            stack.push((index, 0));
        }
        while let Some((index, next)) = stack.pop() {
            let (id, code) = &functions[index];
            let planned = &plan.functions[*id];
            visits[*id] = Visit::Open;
            let total = &mut totals[index];
            match planned.callees.get(next).map(|&callee| visits[callee]) {
                Some(Visit::Unseen(callee)) => stack.extend([(index, next), (callee, 0)]),
                Some(visit) => {
                    total.include(if let Visit::Done(usage) = visit {
                        usage
                    } else {
                        Usage {
                            reaches_anything: true,
                            ..Usage::default()
                        }
                    });
                    stack.push((index, next + 1));
                }
                None => {
                    total.include(Usage::of(&code.resources));
                    total.stack_bytes =
                        total.stack_bytes.saturating_add(code.resources.frame_bytes);
                    total.leaves_file |= leaves_file(*id);
                    total.reaches_anything |= planned.calls_indirectly || total.leaves_file;
                    if total.reaches_anything {
                        total.include(anything);
                    }
                    visits[*id] = Visit::Done(*total);
                }
            }
        }
    }
    totals
}
