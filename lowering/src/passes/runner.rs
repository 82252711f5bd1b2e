//! Runs a table of passes on one function, and verifies, prints and times them.

use std::fmt::Write;
use std::time::{Duration, Instant};

use warpwave_core::ir::{Body, FunctionId, Module, Verifier};
use warpwave_core::{Error, ErrorKind, Result};

use super::Context;
use super::table::{Entry, Pass, SIMPLIFY_NAME};
use crate::edit::{Analyses, Change, Editor, Scratch, check_canonical_form};

/// Bounds how often a group of passes is repeated, and so how deep a nest of loops is unrolled.
const MOST_ROUNDS: usize = 8;

/// What [`warpwave_core::target::Options::print_after`] and `time_passes` asked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PassLog {
    /// Each function after each run of the pass that changed it.
    pub printed: String,
    /// The time in each pass that ran, summed over functions and threads.
    pub times: Vec<(&'static str, Duration)>,
}

impl PassLog {
    fn add_time(&mut self, name: &'static str, time: Duration) {
        match self.times.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += time,
            None => self.times.push((name, time)),
        }
    }

    pub(super) fn append(&mut self, other: PassLog) {
        self.printed += &other.printed;
        other
            .times
            .into_iter()
            .for_each(|(name, time)| self.add_time(name, time));
    }
}

/// A function on its way through the passes.
pub(crate) struct Unit {
    pub id: FunctionId,
    pub body: Body,
    pub analyses: Analyses,
    /// Whether it is simplified, so that its callers may inline it.
    pub is_ready: bool,
    /// Whether it calls itself, so that inlining it would never end.
    pub is_recursive: bool,
    pub(super) progress: Progress,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The passes that have seen the body as it is.
    up_to_date: Vec<&'static str>,
    pub log: PassLog,
}

impl Unit {
    pub(super) fn new(id: FunctionId, body: Body) -> Unit {
        let analyses = Analyses::new(&body);
        Unit {
            id,
            body,
            analyses,
            is_ready: false,
            is_recursive: false,
            progress: Progress::default(),
        }
    }

    pub(super) fn run(
        &mut self,
        table: &[Entry],
        context: &Context,
        module: &mut Module,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let (body, analyses) = (
            std::mem::take(&mut self.body),
            std::mem::take(&mut self.analyses),
        );
        let mut editor = Editor::new(
            context,
            module,
            self.id,
            body,
            analyses,
            std::mem::take(scratch),
        );
        let result = self.progress.run_all(table, &mut editor);
        (self.body, self.analyses, *scratch) = (editor.body, editor.analyses, editor.scratch);
        let function = &module.functions[self.id];
        result.map(drop).map_err(|error| {
            error
                .at(function.symbol.position)
                .in_function(function.name())
        })
    }
}

impl Progress {
    /// Returns whether a pass gave others new work.
    fn run_all(&mut self, table: &[Entry], editor: &mut Editor) -> Result<bool> {
        let mut has_changed = false;
        for entry in table {
            match entry {
                Entry::Once(pass) => has_changed |= self.run(pass, editor)?,
                Entry::Repeat(group) => {
                    for _ in 0..MOST_ROUNDS {
                        if !self.run_all(group, editor)? {
                            break;
                        }
                        has_changed = true;
                    }
                }
            }
        }
        Ok(has_changed)
    }

    fn run(&mut self, pass: &Pass, editor: &mut Editor) -> Result<bool> {
        let options = editor.options();
        let is_wanted = pass.is_required || options.opt_level > 0;
        if !is_wanted || !editor.has(pass.needs) || self.up_to_date.contains(&pass.name) {
            return Ok(false);
        }
        let start = options.time_passes.then(Instant::now);
        let change = (pass.run)(editor)?;
        editor.settle(change)?;
        if change > Change::Marks {
            editor.compact();
        }
        if let Some(start) = start {
            self.log.add_time(pass.name, start.elapsed());
        }
        if change > Change::Placement {
            let stays_simple = matches!(change, Change::Removals | Change::Shortcuts);
            self.up_to_date
                .retain(|&name| stays_simple && name == SIMPLIFY_NAME);
        }
        if !std::mem::take(&mut editor.analyses.is_unfinished) {
            self.up_to_date.push(pass.name);
        }
        let is_printed = options
            .print_after
            .as_deref()
            .is_some_and(|name| name == pass.name || name == "all");
        if change != Change::Nothing && (is_printed || editor.context.verifies) {
            self.inspect(pass, editor, is_printed)?;
        }
        Ok(change > Change::Placement)
    }

    fn inspect(&mut self, pass: &Pass, editor: &mut Editor, is_printed: bool) -> Result<()> {
        editor.module.functions[editor.id].body = Some(std::mem::take(&mut editor.body));
        let (module, function) = (&*editor.module, editor.function());
        if is_printed {
            _ = writeln!(
                self.log.printed,
                "; after {}\n{}",
                pass.name,
                module.display_function(function)
            );
        }
        let mut verdict = Ok(());
        if editor.context.verifies {
            verdict = Verifier::default().function(module, function);
            verdict =
                verdict.and_then(|()| function.body.iter().try_for_each(check_canonical_form));
        }
        editor.body = editor.module.functions[editor.id]
            .body
            .take()
            .unwrap_or_default();
        verdict.map_err(|error| match error.kind() {
            // A `byval` object has become a value, which may be too large for one.
            ErrorKind::Limit => error,
            _ => Error::internal(format!(
                "after the pass `{}`, {}",
                pass.name,
                error.message()
            )),
        })
    }
}
