//! The instructions that the first thread or wave of a launch executes.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::Fault;

/// Keeps an endless loop from filling the memory before it meets the step limit.
const MAX_INSTRUCTIONS: usize = 10_000_000;

/// It displays as one line for each executed instruction: its place, a space and its text.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    executed: Vec<u64>,
    lines: FxHashMap<u64, String>,
}

impl Trace {
    /// Appends the instruction that `key` identifies. `line` is called only the first time.
    pub(crate) fn record(&mut self, key: u64, line: impl FnOnce() -> String) -> Result<(), Fault> {
        if self.executed.len() == MAX_INSTRUCTIONS {
            return Err(Fault::unsupported(format!(
                "a trace of more than {MAX_INSTRUCTIONS} instructions"
            )));
        }
        self.lines.entry(key).or_insert_with(line);
        self.executed.push(key);
        Ok(())
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.executed
            .iter()
            .try_for_each(|key| writeln!(out, "{}", self.lines[key]))
    }
}
