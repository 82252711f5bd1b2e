//! Shares functions among threads.
//!
//! Passes intern types and constants, so each thread works on a copy of the module without its bodies. Afterwards the
//! module adopts what the copies gained. The new numbers then depend on the threads' timing, so no pass may order
//! anything by the number of a type or a constant.

use std::sync::{Mutex, PoisonError};

use warpwave_core::Result;
use warpwave_core::ir::Module;
use warpwave_core::target::Options;

use super::Context;
use super::runner::Unit;
use super::table::Entry;
use crate::edit::Scratch;

/// Starting threads costs about as much as compiling this many IR instructions gains.
const PARALLEL_INSTRUCTIONS: usize = 4000;

/// Threads for functions of these sizes, if that pays for starting them and for `overhead` instructions' worth more.
/// Where none can be started, the caller does the work.
pub(crate) fn pool(
    options: &Options,
    sizes: impl Iterator<Item = usize> + Clone,
    overhead: usize,
) -> Option<rayon::ThreadPool> {
    let shared_work = sizes.clone().sum::<usize>() - sizes.max().unwrap_or(0);
    let pays = options.threads != 1 && shared_work >= PARALLEL_INSTRUCTIONS + overhead;
    pays.then(|| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(options.threads)
            .build()
            .ok()
    })?
}

/// Runs a table of passes on functions that do not depend on each other. The first function's error wins.
pub(super) fn run(
    table: &[Entry],
    units: &mut [Unit],
    context: &Context,
    module: &mut Module,
    scratch: &mut Scratch,
) -> Result<()> {
    let sizes = units.iter().map(|unit| unit.analyses.survey.size);
    let copying = module.functions.len() + module.globals.len() + module.constants.ids().len() / 4;
    let Some(pool) = pool(context.options, sizes, copying) else {
        return units
            .iter_mut()
            .try_for_each(|unit| unit.run(table, context, module, scratch));
    };
    let shared = module.table_sizes();
    let queue = Mutex::new(units.iter_mut().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let shares = pool.broadcast(|_| {
        let (mut copy, mut scratch) = (None, Scratch::default());
        let work = |(index, unit): (usize, &mut Unit)| {
            (
                index,
                unit.run(
                    table,
                    context,
                    copy.get_or_insert_with(|| module.clone()),
                    &mut scratch,
                ),
            )
        };
        let results: Vec<_> = std::iter::from_fn(next).map(work).collect();
        Some((copy?, results))
    });

    let mut verdicts = vec![Ok(()); units.len()];
    for (copy, results) in shares.into_iter().flatten() {
        let renumbering = module.adopt(&copy, shared);
        for (index, verdict) in results {
            renumbering.apply(&mut units[index].body);
            verdicts[index] = verdict;
        }
    }
    verdicts.into_iter().collect()
}
