//! Without the simulators a page has no launch to show.

use super::{Comparison, TargetSummary};

#[derive(Clone, Copy)]
pub(super) struct Heat;

impl Heat {
    pub(crate) fn new(_: &Comparison) -> Self {
        Self
    }

    pub(crate) fn overview(self) -> String {
        String::new()
    }

    pub(crate) fn legend(self) -> String {
        String::new()
    }

    pub(crate) fn of_line(self, _: usize) -> String {
        String::new()
    }

    pub(crate) fn of_instruction(self, _: &TargetSummary, _: &str, _: usize) -> String {
        String::new()
    }
}
