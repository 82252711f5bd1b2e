//! IR preparation: everything that is done before the DAG is built.

mod address;
mod address_spaces;
mod alias;
mod alignment;
mod allocas;
mod census;
mod dead_code;
mod editor;
mod effects;
mod emit;
mod expand;
mod flow;
mod hoist;
mod if_conversion;
mod induction;
mod inline;
mod kernel_parameters;
mod layout;
mod redundancy;
mod reflect;
mod retarget;
mod signatures;
mod simplify;
mod symbols;
mod table;
mod threading;
mod unchanged_memory;
mod unroll;

use warpwave_core::ir::{FunctionId, Module, Verifier};
use warpwave_core::target::{IrRules, Options, Target, Vendor};
use warpwave_core::{Error, ErrorKind, Result};

use self::alias::Aliases;
use self::census::{Census, Features};
use self::editor::Editor;
use self::effects::{Callee, Role};
use self::flow::Dominators;
use self::inline::Inliner;
pub use self::layout::settle_layout;

/// Promoting an alloca can free the address of another, and unrolling a loop the indices of the next one out.
const MOST_CLEANING_ROUNDS: usize = 8;

struct Context<'a> {
    target: &'a dyn Target,
    rules: &'a IrRules,
    options: &'a Options,
    source_vendor: Option<Vendor>,
    callees: Vec<Callee>,
    /// The declaration of [`IrRules::private_test`].
    private_test: Option<FunctionId>,
}

impl Context<'_> {
    fn role(&self, function: FunctionId) -> Role {
        self.callees[function.as_u32() as usize].role
    }

    fn optimizes(&self) -> bool {
        self.options.opt_level > 0
    }

    /// Runs `pass` on the body of `id`, if it is live and has one.
    fn run(
        &self,
        module: &mut Module,
        id: FunctionId,
        pass: impl FnOnce(&mut Editor) -> Result<()>,
    ) -> Result<()> {
        if module.functions[id].symbol.dead {
            return Ok(());
        }
        let result = Editor::edit(self, module, id, pass).unwrap_or(Ok(()));
        result.map_err(|error| {
            error
                .at(module.functions[id].symbol.position)
                .in_function(module.functions[id].name())
        })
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
/// It also has no dead instruction, no alloca outside the private address space, no memory intrinsic, no atomic that
/// the target lacks, no exact `frem`, no `powi` with a variable exponent, and no division or float conversion of
/// integers wider than 64 bits. [`IrRules`] says what becomes of parameters.
pub fn prepare_module(module: &mut Module, target: &dyn Target, options: &Options) -> Result<()> {
    let source_vendor = retarget::source_vendor(module).or(target.ir_rules().vendor);
    let foreign_vendor = source_vendor.filter(|_| source_vendor != target.ir_rules().vendor);
    settle_layout(module, target);
    layout::fit_pointers(&mut module.types, target)?;
    if let Some(vendor) = foreign_vendor {
        retarget::adapt_module(module, vendor, target)?;
    }
    symbols::mark_dead(module);
    let private_test = expand::declare_private_test(module, target.ir_rules());
    let callees = module
        .functions
        .values()
        .map(|function| Callee::of(function, target))
        .collect();
    let context = Context {
        target,
        rules: target.ir_rules(),
        options,
        source_vendor,
        callees,
        private_test,
    };

    let mut censuses = vec![Census::default(); module.functions.len()];
    for (id, census) in module.functions.keys().zip(&mut censuses) {
        context.run(module, id, |editor| normalize(editor, census))?;
    }
    // Only now, as the calls were rewritten by what their callees declared.
    for id in module.functions.keys() {
        if signatures::takes_memory(module, id) {
            signatures::rewrite_declaration(module, id);
        }
    }

    // Callees first, so that they are clean before they are measured and copied.
    let mut inliner = Inliner::new(&censuses);
    for id in inline::callees_first(module, &censuses) {
        let census = &mut censuses[id.as_u32() as usize];
        context.run(module, id, |editor| clean(editor, census, &mut inliner))?;
    }
    // After inlining and promotion, which bring the loads of launch data to the calls that give its address.
    if foreign_vendor.is_some() {
        module
            .functions
            .keys()
            .try_for_each(|id| context.run(module, id, retarget::translate))?;
    }
    let has_changed =
        foreign_vendor.is_some() || censuses.iter().any(|census| census.has(Features::CLEANED));
    if symbols::drop_borrowed_definitions(module) || has_changed {
        symbols::mark_dead(module);
    }

    if context.optimizes() {
        alignment::align_shared_variables(module);
    }
    let has_variables = module
        .globals
        .values()
        .any(|global| !global.symbol.dead && global.symbol.align.is_some());
    for (id, census) in module.functions.keys().zip(&censuses) {
        context.run(module, id, |editor| lower(editor, census))?;
        if context.optimizes() {
            context.run(module, id, |editor| optimize(editor, census, has_variables))?;
        }
    }
    if options.verify {
        verify(module)
    } else {
        Ok(())
    }
}

fn verify(module: &Module) -> Result<()> {
    let mut verifier = Verifier::default();
    for function in module
        .functions
        .values()
        .filter(|function| !function.symbol.dead)
    {
        let Some(body) = &function.body else { continue };
        let blame = |error: Error| match error.kind() {
            // A `byval` object has become a value, which may be too large for one.
            ErrorKind::Limit => error,
            _ => Error::internal(format!("after preparation, {}", error.message())),
        };
        let result = verifier
            .function(module, function)
            .map_err(blame)
            .and_then(|()| flow::check(body));
        result.map_err(|error| error.in_function(function.name()))?;
    }
    Ok(())
}

/// What every later pass takes for granted.
fn normalize(editor: &mut Editor, census: &mut Census) -> Result<()> {
    flow::canonicalize(editor)?;
    *census = Census::of(editor);
    // These make allocas, so they come before promotion.
    let takes_memory = signatures::takes_memory(editor.module, editor.id);
    let passes_memory = takes_memory || census.has(Features::ARGUMENTS_IN_MEMORY);
    if passes_memory {
        signatures::rewrite_uses(editor);
    }
    let is_kernel = editor.function().is_kernel();
    if takes_memory && !is_kernel {
        signatures::rewrite_definition(editor);
    }
    if is_kernel && kernel_parameters::place(editor)? || passes_memory {
        *census = Census::of(editor);
    }
    Ok(())
}

/// What a front end's optimiser would have done.
fn clean(editor: &mut Editor, census: &mut Census, inliner: &mut Inliner) -> Result<()> {
    let optimizes = editor.context.optimizes();
    let mut is_rough = !census.callees.is_empty() && inliner.run(editor);
    if is_rough {
        flow::canonicalize(editor)?;
        *census = Census::of(editor);
    }
    let (mut phi_budget, mut unrolling_budget) = (500_000 + 32 * census.size, 8192 + census.size);
    for _ in 0..MOST_CLEANING_ROUNDS {
        if optimizes && census.has(Features::ALLOCAS) {
            // Vectors are the last resort, after unrolling has made constant what indices it can.
            is_rough |= allocas::promote(editor, &mut phi_budget)
                || !is_rough && allocas::index_as_vectors(editor);
        }
        // After promotion, which may have freed the question from a variable.
        if census.has(Features::REFLECTION) {
            reflect::resolve(editor)?;
            is_rough = true;
        }
        if !std::mem::take(&mut is_rough) {
            break;
        }
        simplify::run(editor)?;
        if optimizes && phi_budget > 0 && threading::run(editor)? {
            allocas::promote(editor, &mut phi_budget);
            simplify::run(editor)?;
            is_rough = true;
        }
        if optimizes && unroll::run(editor, &mut unrolling_budget) {
            flow::canonicalize(editor)?;
            simplify::run(editor)?;
            is_rough = true;
        }
        *census = Census::of(editor);
        census.features |= Features::CLEANED;
    }
    inliner.offer(editor, census);
    Ok(())
}

/// What depends on the target, and would hinder the passes before it.
fn lower(editor: &mut Editor, census: &Census) -> Result<()> {
    let is_kernel = editor.function().is_kernel();
    if census.has(Features::LARGE_STORES) {
        expand::aggregate::copy_in_memory(editor);
    }
    if census.has(Features::ALLOCAS) {
        address_spaces::make_allocas_private(editor);
    }
    // Before the expansions: which atomics and which wide accesses exist depends on the space.
    if census.has(Features::GENERIC_ACCESSES)
        && (is_kernel || census.has(Features::SPACE_CASTS | Features::ALLOCAS))
    {
        address_spaces::infer(editor);
    }
    if census.has(Features::EXPANSIONS) {
        let blocks = editor.body.blocks.len();
        expand::run(editor)?;
        if editor.body.blocks.len() > blocks {
            flow::canonicalize(editor)?;
        }
    }
    // Before the analyses, to which a dead cast would look like an escape.
    dead_code::remove(editor);
    Ok(())
}

/// Takes and leaves canonical form, without dead code.
fn optimize(editor: &mut Editor, census: &Census, has_variables: bool) -> Result<()> {
    let has_aligned_parameters = editor
        .function()
        .attributes
        .params
        .iter()
        .any(|param| param.align.is_some());
    if has_variables || has_aligned_parameters || census.has(Features::ALLOCAS) {
        alignment::raise(editor);
    }
    // The last pass that changes the blocks, so the rest share one shape.
    let shape = if_conversion::run(editor)?;
    let marks_loads =
        editor.function().is_kernel() && census.has(Features::LOADS | Features::EXPANSIONS);
    if marks_loads || census.has(Features::CLEANED) {
        let aliases = Aliases::new(editor);
        if marks_loads {
            unchanged_memory::mark_loads(editor, &shape, &aliases);
        }
        // An optimiser has done these to any other body.
        if census.has(Features::CLEANED) {
            redundancy::remove(
                editor,
                &shape,
                &Dominators::new(&editor.body, &shape),
                &aliases,
            );
            dead_code::remove(editor);
            hoist::run(editor, &shape);
        }
    }
    // After hoisting, which makes the invariants plain, and after everything that reads addresses.
    if !shape.loops.is_empty() && induction::run(editor, &shape) {
        dead_code::remove(editor);
    }
    Ok(())
}
