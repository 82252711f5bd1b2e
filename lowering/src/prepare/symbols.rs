//! Marks the functions and variables that nothing reaches as dead.

use warpwave_core::ir::{Constant, ConstantId, FunctionId, GlobalId, Linkage, Module, Symbol};

/// Whether another module may need this definition.
pub(crate) fn is_root(symbol: &Symbol) -> bool {
    let discardable = matches!(
        symbol.linkage,
        Linkage::LinkOnce | Linkage::AvailableExternally
    );
    symbol.used || !(discardable || symbol.linkage.is_local())
}

/// A copy of another module's definition served only for inlining and folding. Returns whether there was one.
pub(crate) fn drop_borrowed_definitions(module: &mut Module) -> bool {
    let mut dropped = false;
    for function in module
        .functions
        .values_mut()
        .filter(|f| f.symbol.linkage == Linkage::AvailableExternally)
    {
        (function.body, function.symbol.linkage, dropped) = (None, Linkage::External, true);
    }
    for global in module
        .globals
        .values_mut()
        .filter(|g| g.symbol.linkage == Linkage::AvailableExternally)
    {
        (global.initializer, global.symbol.linkage, dropped) = (None, Linkage::External, true);
    }
    dropped
}

pub(crate) fn mark_dead(module: &mut Module) {
    let mut search = Search {
        seen: vec![false; module.constants.ids().len()],
        pending: Vec::new(),
    };
    module
        .functions
        .values_mut()
        .for_each(|function| function.symbol.dead = true);
    module
        .globals
        .values_mut()
        .for_each(|global| global.symbol.dead = true);
    // The host launches a kernel by name, and module assembly may name anything.
    let is_needed = |module: &Module, symbol: &Symbol, is_defined| {
        is_defined && is_root(symbol)
            || !module.assembly.is_empty() && module.assembly.contains(&symbol.name)
    };
    for id in module.functions.keys() {
        let function = &module.functions[id];
        let is_defined = function.body.is_some();
        if is_defined && function.is_kernel() || is_needed(module, &function.symbol, is_defined) {
            search.revive_function(module, id);
        }
    }
    for id in module.globals.keys() {
        if is_needed(
            module,
            &module.globals[id].symbol,
            module.globals[id].initializer.is_some(),
        ) {
            search.revive_global(module, id);
        }
    }
    for alias in &mut module.aliases {
        alias.symbol.dead = !is_root(&alias.symbol);
        if !alias.symbol.dead {
            search.add(alias.aliasee);
        }
    }
    while let Some(constant) = search.pending.pop() {
        match module.constants[constant] {
            Constant::Function(id) => search.revive_function(module, id),
            Constant::Global(id) => search.revive_global(module, id),
            Constant::Splat(lane) => search.add(lane),
            Constant::Aggregate(ref members) | Constant::Expression(_, ref members) => {
                members.iter().for_each(|&member| search.add(member));
            }
            _ => {}
        }
    }
}

struct Search {
    seen: Vec<bool>,
    pending: Vec<ConstantId>,
}

impl Search {
    fn add(&mut self, constant: ConstantId) {
        if !std::mem::replace(&mut self.seen[constant.as_u32() as usize], true) {
            self.pending.push(constant);
        }
    }

    fn revive_function(&mut self, module: &mut Module, id: FunctionId) {
        let function = &mut module.functions[id];
        if std::mem::take(&mut function.symbol.dead)
            && let Some(body) = &function.body
        {
            for &inst in body.blocks.values().flat_map(|block| &block.insts) {
                body.operands(inst)
                    .iter()
                    .filter_map(|operand| operand.as_constant())
                    .for_each(|used| self.add(used));
            }
        }
    }

    fn revive_global(&mut self, module: &mut Module, id: GlobalId) {
        let global = &mut module.globals[id];
        if std::mem::take(&mut global.symbol.dead)
            && let Some(initializer) = global.initializer
        {
            self.add(initializer);
        }
    }
}
