//! Takes a module through the IR passes, which [`table`] lists.

mod runner;
mod table;
pub(crate) mod threads;

use cranelift_entity::{EntityRef, SecondaryMap};
use warpwave_core::ir::{Constant, ConstantId, FunctionId, Module, address_space};
use warpwave_core::target::{Costs, Options, Target};
use warpwave_core::{Error, Result};

pub use self::runner::PassLog;
pub(crate) use self::runner::Unit;
pub use self::table::pass_names;
use crate::Dialect;
use crate::edit::{Callee, Role, Scratch};
use crate::optimize::{inline, shared_variables};
use crate::prepare::{expand, layout, signatures, symbols};

/// What all functions' passes share.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub target: &'a dyn Target,
    pub options: &'a Options,
    pub dialect: &'a dyn Dialect,
    pub costs: Costs,
    /// Whether a function is verified after each pass that changes it.
    pub verifies: bool,
    pub callees: &'a [Callee],
    /// The inline assembly that only computes its results from its operands.
    pub pure_assembly: &'a SecondaryMap<ConstantId, bool>,
    /// The declaration of [`Target::private_test`].
    pub private_test: Option<FunctionId>,
    /// Whether some variable is declared in the generic address space.
    pub has_generic_variables: bool,
    pub has_constant_variables: bool,
    /// By their numbers, the functions that are not being worked on.
    pub units: &'a [Option<Box<Unit>>],
    /// How many calls in the source name each function.
    pub call_counts: &'a SecondaryMap<FunctionId, u32>,
}

impl Context<'_> {
    pub(crate) fn role(&self, function: FunctionId) -> Role {
        self.callees[function.index()].role
    }

    pub(crate) fn optimizes(&self) -> bool {
        self.options.opt_level > 0
    }
}

/// Optimises a verified module and brings it into the form that the DAG builder relies on.
///
/// Symbols that nothing needs are marked `dead`. Every other body is in *canonical form*:
///
/// - Every block is reachable, no switch is left, and no branch has a constant condition or two equal targets.
/// - A phi has exactly one entry for each predecessor.
/// - The graph is reducible. A loop's header has two predecessors: a preheader, which leads nowhere else, and a latch.
/// - Blocks are numbered in topological order, apart from back edges. A loop's blocks are neighbours, from its header
///   to its latch.
///
/// It also has no dead instruction, no hint, no alloca outside the private address space, no memory intrinsic, no atomic
/// that the target lacks, no exact `frem`, no `powi` with a variable exponent, and no division or float conversion of
/// integers wider than 64 bits. [`warpwave_core::target::IrRules`] says what becomes of parameters.
pub fn prepare_module(
    module: &mut Module,
    target: &dyn Target,
    dialect: &dyn Dialect,
    options: &Options,
) -> Result<PassLog> {
    check_pass_name(options)?;
    layout::settle_layout(module, target, dialect);
    layout::fit_pointers(&mut module.types, target)?;
    dialect.adapt(module)?;
    symbols::mark_dead(module);
    if options.opt_level > 0 {
        shared_variables::align(module);
    }
    let private_test = expand::declare_private_test(module, target);
    let callee = |function| Callee::of(function, target, dialect);
    let callees: Vec<_> = module.functions.values().map(callee).collect();
    let context = Context {
        target,
        options,
        dialect,
        costs: target.costs(),
        // Bodies and their declarations disagree until both are rewritten.
        verifies: false,
        callees: &callees,
        pure_assembly: &find_pure_assembly(module, dialect),
        private_test,
        has_generic_variables: module
            .globals
            .values()
            .any(|global| global.address_space == address_space::GENERIC),
        has_constant_variables: module.globals.values().any(|global| global.is_constant),
        units: &[],
        call_counts: &SecondaryMap::new(),
    };

    let mut units = Vec::with_capacity(
        module
            .functions
            .values()
            .filter(|function| !function.symbol.dead)
            .count(),
    );
    for (id, function) in module
        .functions
        .iter_mut()
        .filter(|(_, function)| !function.symbol.dead)
    {
        units.extend(function.body.take().map(|body| Unit::new(id, body)));
    }
    let mut scratch = Scratch::default();
    for unit in &mut units {
        unit.run(table::NORMALIZING, &context, module, &mut scratch)?;
    }
    // Only now, as the calls were rewritten by what their callees declared.
    for id in module.functions.keys() {
        if signatures::takes_memory(module, id) {
            signatures::rewrite_declaration(module, id);
        }
    }

    let context = Context {
        verifies: options.verify,
        ..context
    };
    let has_calls = units
        .iter()
        .any(|unit| !unit.analyses.survey.callees.is_empty());
    let mut known = callees.clone();
    let mut units = simplify_callees_first(units, &context, &mut known, module, &mut scratch)?;
    let context = Context {
        callees: &known,
        ..context
    };
    let mut log = PassLog::default();
    // What was inlined everywhere needs no more work.
    let has_dropped = with_bodies(&mut units, module, symbols::drop_borrowed_definitions);
    if has_calls || has_dropped {
        with_bodies(&mut units, module, symbols::mark_dead);
    }
    let is_needed =
        |unit: &Unit| !unit.body.blocks.is_empty() && !module.functions[unit.id].symbol.dead;
    for unit in units.extract_if(.., |unit| !is_needed(unit)) {
        log.append(unit.progress.log);
    }

    threads::run(table::LOWERING, &mut units, &context, module, &mut scratch)?;
    for unit in units {
        module.functions[unit.id].body = Some(unit.body);
        log.append(unit.progress.log);
    }
    symbols::mark_dead(module);
    Ok(log)
}

fn find_pure_assembly(module: &Module, dialect: &dyn Dialect) -> SecondaryMap<ConstantId, bool> {
    let mut is_pure = SecondaryMap::new();
    for id in module.constants.ids() {
        if let Constant::InlineAsm(assembly) = &module.constants[id] {
            is_pure[id] =
                assembly.only_gives_results() && dialect.is_arithmetic(&assembly.template);
        }
    }
    is_pure
}

fn check_pass_name(options: &Options) -> Result<()> {
    match options.print_after.as_deref() {
        Some(name) if name != "all" && !pass_names().contains(&name) => Err(Error::usage(format!(
            "there is no pass '{name}'; the passes are {}, and 'all' names each",
            pass_names().join(", ")
        ))),
        _ => Ok(()),
    }
}

/// Lends the bodies to the module for a step that looks at all of it.
fn with_bodies<T>(
    units: &mut [Unit],
    module: &mut Module,
    step: impl FnOnce(&mut Module) -> T,
) -> T {
    for unit in units.iter_mut().filter(|unit| !unit.body.blocks.is_empty()) {
        module.functions[unit.id].body = Some(std::mem::take(&mut unit.body));
    }
    let result = step(module);
    for unit in units {
        unit.body = module.functions[unit.id].body.take().unwrap_or_default();
    }
    result
}

/// Simplifies the functions in waves. Those of one wave call only those of earlier ones, except in a recursion.
/// `callees` learns what each can do.
fn simplify_callees_first(
    units: Vec<Unit>,
    context: &Context,
    callees: &mut [Callee],
    module: &mut Module,
    scratch: &mut Scratch,
) -> Result<Vec<Unit>> {
    let mut call_counts = SecondaryMap::new();
    for &callee in units.iter().flat_map(|unit| &unit.analyses.survey.callees) {
        call_counts[callee] += 1;
    }
    let mut budget = inline::Budget::new(&units);
    // Boxed, because most functions may be declarations, which have none.
    let mut waiting: Vec<Option<Box<Unit>>> = module.functions.keys().map(|_| None).collect();
    for unit in units {
        let index = unit.id.index();
        waiting[index] = Some(Box::new(unit));
    }
    for wave in waves(&waiting, module).chunk_by(|left, right| left.0 == right.0) {
        let mut working: Vec<_> = wave
            .iter()
            .filter_map(|&(_, id)| waiting[id.index()].take().map(|unit| *unit))
            .collect();
        let context = Context {
            callees,
            units: &waiting,
            call_counts: &call_counts,
            ..*context
        };
        budget.lend(&mut working, &context, module);
        threads::run(table::SIMPLIFYING, &mut working, &context, module, scratch)?;
        budget.take_back(&mut working, &context, module);
        for mut unit in working {
            unit.is_ready = true;
            unit.is_recursive = unit.analyses.survey.callees.contains(&unit.id);
            let index = unit.id.index();
            if let Some(effects) = unit.analyses.call_effects {
                callees[index].effects &= effects;
            }
            waiting[index] = Some(Box::new(unit));
        }
    }
    Ok(waiting.into_iter().flatten().map(|unit| *unit).collect())
}

/// Each function with the number of its wave, in order. Kernels come last, so that they can also inline what they
/// turn out to call through a pointer.
fn waves(units: &[Option<Box<Unit>>], module: &Module) -> Vec<(u32, FunctionId)> {
    let callees = |id: FunctionId| {
        units[id.index()]
            .as_ref()
            .map_or(&[][..], |unit| &unit.analyses.survey.callees)
    };
    let all: Vec<_> = units.iter().flatten().map(|unit| unit.id).collect();
    // A function that is still being searched counts as 0.
    let mut numbers: SecondaryMap<FunctionId, Option<u32>> = SecondaryMap::new();
    let mut path = vec![(None, &all[..])];
    while let Some((caller, rest)) = path.last_mut() {
        match (rest.split_off_first(), *caller) {
            (Some(&callee), _) if numbers[callee].is_none() => {
                numbers[callee] = Some(0);
                path.push((Some(callee), callees(callee)));
            }
            (Some(_), _) => {}
            (None, finished) => {
                if let Some(id) = finished {
                    let latest = callees(id)
                        .iter()
                        .filter_map(|&callee| numbers[callee])
                        .max();
                    numbers[id] = Some(latest.unwrap_or(0) + 1);
                }
                path.pop();
            }
        }
    }
    let number = |id: FunctionId| numbers[id].filter(|_| !module.functions[id].is_kernel());
    let mut waves: Vec<_> = all
        .iter()
        .map(|&id| (number(id).unwrap_or(u32::MAX), id))
        .collect();
    waves.sort_unstable();
    waves
}
