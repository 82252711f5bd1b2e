//! From a prepared function to its legal DAG.

use cranelift_entity::SecondaryMap;
use rayon::prelude::*;
use warpwave_core::dag::{Dag, FunctionContext, TargetOp};
use warpwave_core::ir::{FunctionId, Module, opaque};
use warpwave_core::target::{Options, Target};
use warpwave_core::{Error, Result};

use crate::builder::DagBuilder;
use crate::decision::Decision;
use crate::passes::threads;
use crate::rebuild::Rebuild;
use crate::{build, combine, legalize, verify};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// As built from the IR, with any operation on any type.
    Built,
    /// Legalized and combined: what the selector gets.
    Legal,
}

#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct LoweredFunction<'a> {
    pub context: &'a FunctionContext<'a>,
    pub dag: &'a Dag,
    /// From [`Dag::count_uses`].
    pub uses: &'a [u32],
    /// Whether no function of the module follows, so that nothing need be kept for one.
    pub is_last: bool,
}

/// Both graphs and all scratch space, for one thread to reuse from function to function of one module.
#[derive(Default)]
pub struct Lowering {
    dag: Dag,
    spare: Dag,
    uses: Vec<u32>,
    values: Vec<warpwave_core::dag::NodeId>,
    intrinsics: SecondaryMap<FunctionId, Option<TargetOp>>,
    decisions: Option<Vec<Decision>>,
    /// Whether no function follows this one, so that the target may have the memory of the second graph.
    is_last: bool,
}

/// The context of each function that needs code, in module order.
pub fn function_contexts<'a>(
    module: &'a Module,
    target: &'a dyn Target,
    options: &'a Options,
) -> impl Iterator<Item = FunctionContext<'a>> {
    module
        .functions
        .iter()
        .filter(|(_, function)| !function.symbol.dead)
        .filter_map(move |(id, function)| {
            let body = function.body.as_ref()?;
            let mut denormals = function.attributes.denormal_mode();
            denormals.flush_f32 |= options.flush_f32;
            Some(FunctionContext {
                module,
                id,
                function,
                body,
                denormals,
                target,
                options,
            })
        })
}

impl Lowering {
    /// A lowering that records why it did what it did.
    pub fn recording() -> Lowering {
        Lowering {
            decisions: Some(Vec::new()),
            ..Lowering::default()
        }
    }

    /// The decisions made for the last function, in order.
    pub fn decisions(&self) -> &[Decision] {
        self.decisions.as_deref().unwrap_or_default()
    }

    pub fn lower<'a>(
        &'a mut self,
        context: &'a FunctionContext<'a>,
        stage: Stage,
    ) -> Result<LoweredFunction<'a>> {
        self.run_passes(context, stage)
            .map_err(|error| in_function(error, context))?;
        if self.is_last {
            (self.spare, self.values) = Default::default();
        }
        Ok(LoweredFunction {
            context,
            dag: &self.dag,
            uses: &self.uses,
            is_last: self.is_last,
        })
    }

    fn run_passes(&mut self, context: &FunctionContext<'_>, stage: Stage) -> Result<()> {
        self.decisions.iter_mut().for_each(Vec::clear);
        build::build(
            DagBuilder::plain(&mut self.dag, *context),
            &mut self.values,
            &mut self.intrinsics,
        )?;
        self.dag.count_uses(&mut self.uses);
        if stage == Stage::Built {
            return Ok(());
        }
        self.legalize(context)?;
        // After legalization, so that it sees the accesses and the arithmetic that expansions made.
        if context.options.opt_level > 0 {
            self.combine(context)?;
            self.pair(context)?;
        }
        if context.options.verify {
            verify::verify_legal(context, &self.dag, &self.uses)
        } else {
            Ok(())
        }
    }

    /// One pass alone, on the DAG that [`Stage::Built`] left.
    pub fn legalize(&mut self, context: &FunctionContext<'_>) -> Result<()> {
        self.rebuild(context, legalize::run, self.dag.node_count() * 3 / 2)
    }

    /// One pass alone, on the DAG that [`Lowering::legalize`] left.
    pub fn combine(&mut self, context: &FunctionContext<'_>) -> Result<()> {
        self.rebuild(context, combine::run, self.dag.node_count() * 9 / 8)
    }

    /// After the combine, which makes the fused operations and the wide loads that it packs.
    fn pair(&mut self, context: &FunctionContext<'_>) -> Result<()> {
        match combine::Pairs::plan(&self.dag, &self.uses, context.target.tables()) {
            Some(pairs) => self.rebuild(
                context,
                |pass| pairs.run(pass),
                self.dag.node_count() * 5 / 4,
            ),
            None => Ok(()),
        }
    }

    fn rebuild(
        &mut self,
        context: &FunctionContext<'_>,
        pass: impl FnOnce(Rebuild<'_>) -> Result<()>,
        expected_nodes: usize,
    ) -> Result<()> {
        let builder = DagBuilder::legalizing(&mut self.spare, *context, self.decisions.as_mut());
        pass(Rebuild::new(
            builder,
            &self.dag,
            &mut self.uses,
            &mut self.values,
            expected_nodes,
        ))?;
        std::mem::swap(&mut self.dag, &mut self.spare);
        self.dag.count_uses(&mut self.uses);
        Ok(())
    }
}

fn in_function(error: Error, context: &FunctionContext<'_>) -> Error {
    error
        .at(context.function.symbol.position)
        .in_function(context.function.name())
}

/// Calls `each` on the legal DAG of every function that needs code, and returns the answers in module order.
///
/// A large module is shared among threads, each with states of its own. The first function's error wins.
pub fn map_functions<S, T: Send>(
    module: &opaque::Module,
    target: &dyn Target,
    options: &Options,
    make_state: impl Fn() -> S + Sync,
    each: impl Fn(&mut S, LoweredFunction<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let finish = |_: &mut S, _: &FunctionContext<'_>, answer| Ok(answer);
    map_functions_in_steps(module, target, options, make_state, each, finish)
}

/// The same for a target with work after selection. `finish` does that, and may have the memory of the last DAG.
pub fn map_functions_in_steps<S, Selected, T: Send>(
    module: &opaque::Module,
    target: &dyn Target,
    options: &Options,
    make_state: impl Fn() -> S + Sync,
    select: impl Fn(&mut S, LoweredFunction<'_>) -> Result<Selected> + Sync,
    finish: impl Fn(&mut S, &FunctionContext<'_>, Selected) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let contexts: Vec<_> = function_contexts(opaque::open(module), target, options).collect();
    let start = || (Lowering::default(), make_state());
    let compile = |(lowering, state): &mut (Lowering, S), context: &FunctionContext<'_>| {
        lowering.is_last = contexts.last().is_some_and(|last| last.id == context.id);
        let selected = select(state, lowering.lower(context, Stage::Legal)?);
        if lowering.is_last {
            *lowering = Lowering::default();
        }
        selected
            .and_then(|selected| finish(state, context, selected))
            .map_err(|error| in_function(error, context))
    };
    let sizes = contexts.iter().map(|context| context.body.insts.len());
    if let Some(pool) = threads::pool(options, sizes, 0) {
        let answers: Vec<_> =
            pool.install(|| contexts.par_iter().map_init(start, compile).collect());
        return answers.into_iter().collect();
    }
    let mut state = start();
    contexts
        .iter()
        .map(|context| compile(&mut state, context))
        .collect()
}
