//! The HSA ABI: what selection and the written file must agree on.

mod arguments;
mod inputs;
mod lds;
mod plan;

use cranelift_entity::EntityRef;
use warpwave_core::dag::Geometry;
use warpwave_core::ir::{self, Function, FunctionId, GlobalId, Linkage, Module, Visibility};

pub(crate) use self::arguments::{KernelArguments, hidden};
pub(crate) use self::inputs::Inputs;
pub(crate) use self::plan::{FunctionPlan, ModulePlan};

const LARGEST_WORKGROUP: u32 = 1024;

/// What the `symbol` of a [`crate::machine::Relocation`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Function(FunctionId),
    Global(GlobalId),
}

impl Symbol {
    pub(crate) fn number(self) -> u32 {
        match self {
            Symbol::Function(function) => 2 * function.as_u32(),
            Symbol::Global(global) => 2 * global.as_u32() + 1,
        }
    }

    pub(crate) fn from_number(number: u32) -> Symbol {
        let index = number as usize / 2;
        if number.is_multiple_of(2) {
            Symbol::Function(FunctionId::new(index))
        } else {
            Symbol::Global(GlobalId::new(index))
        }
    }

    pub(crate) fn declaration(self, module: &Module) -> &ir::Symbol {
        match self {
            Symbol::Function(function) => &module.functions[function].symbol,
            Symbol::Global(global) => &module.globals[global].symbol,
        }
    }

    /// Whether the loader may bind the name to another object's definition, so that code reads it from a table.
    pub(crate) fn is_preemptible(self, module: &Module) -> bool {
        let symbol = self.declaration(module);
        let is_bound = symbol.linkage.is_local()
            || symbol.dso_local
            || symbol.visibility != Visibility::Default;
        !is_bound || symbol.linkage == Linkage::ExternWeak
    }
}

/// The sizes that `reqd_work_group_size` fixes.
pub(crate) fn required_workgroup_size(function: &Function) -> Option<[u32; 3]> {
    let mut sizes = function
        .attributes
        .numbers("reqd_work_group_size")
        .filter(|&size| size != 0);
    Some([sizes.next()?, sizes.next()?, sizes.next()?])
}

/// The most work-items that a workgroup running `function` can have.
pub(crate) fn max_workgroup_size(function: &Function) -> u32 {
    stated_workgroup_size(function).unwrap_or(LARGEST_WORKGROUP)
}

/// That number, if an attribute gives it.
pub(crate) fn stated_workgroup_size(function: &Function) -> Option<u32> {
    let required = required_workgroup_size(function)
        .map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul));
    let stated = required.or_else(|| {
        function
            .attributes
            .numbers("amdgpu-flat-work-group-size")
            .nth(1)
    });
    stated.filter(|size| (1..=LARGEST_WORKGROUP).contains(size))
}

pub(crate) fn geometry_bound(function: &Function, register: Geometry) -> u32 {
    use Geometry::*;
    let size = || {
        required_workgroup_size(function).map_or_else(
            || max_workgroup_size(function),
            |sizes| sizes[register.axis()],
        )
    };
    match register {
        ThreadIdX | ThreadIdY | ThreadIdZ => size() - 1,
        BlockDimX | BlockDimY | BlockDimZ => size(),
        _ => u32::MAX,
    }
}
