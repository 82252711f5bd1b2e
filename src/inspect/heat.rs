//! A launch on the page: its totals, and the cells along the lines that the page's script colours.

use super::html::table;
use super::{Comparison, TargetSummary, Usage, escape_markup};

/// How many lines the overview lists.
const OVERVIEW_LINES: usize = 12;

/// Each method gives markup, which is empty if nothing was launched.
#[derive(Clone, Copy)]
pub(super) struct Heat<'a>(&'a Comparison);

/// The script works out each measure from these numbers.
fn cell(usage: Option<&Usage>) -> String {
    let Some(Usage { counts, cycles }) = usage else {
        return "<i></i>".to_owned();
    };
    let numbers = [
        counts.executed,
        counts.active_lanes,
        counts.lanes,
        counts.global_requests,
        counts.sectors,
        counts.shared_requests,
        counts.bank_conflicts,
    ];
    let numbers: Vec<_> = numbers.iter().chain(cycles).map(u64::to_string).collect();
    format!("<i data-n=\"{}\"></i>", numbers.join(" "))
}

impl<'a> Heat<'a> {
    pub(super) fn new(comparison: &'a Comparison) -> Self {
        Self(comparison)
    }

    /// The faults, the totals, the heaviest lines, and the choice of a measure.
    pub(super) fn overview(self) -> String {
        let Self(comparison) = self;
        let fault = |target: &TargetSummary| {
            let message = format!(
                "{}: {}",
                target.processor,
                target.launch.as_ref()?.as_ref().err()?
            );
            Some(format!(
                "<p class=\"refusal\">{}</p>\n",
                escape_markup(&message)
            ))
        };
        let faults: String = comparison.targets.iter().filter_map(fault).collect();
        if comparison.launches().next().is_none() {
            return faults;
        }
        let choice = |(index, measure): (usize, &&str)| {
            let checked = if index == 0 { " checked" } else { "" };
            format!(
                "<label><input type=\"radio\" name=\"measure\" value=\"{measure}\"{checked}>{measure}</label>"
            )
        };
        format!(
            "{faults}<div class=\"panes launch\"><div class=\"pane totals\">{}</div><div class=\"pane\">{}</div></div>\n\
             <form class=\"measures\">Colour the lines by {}<button type=\"button\">Next hottest line</button></form>\n",
            table(1, &comparison.launch_table()),
            table(2, &comparison.line_table(OVERVIEW_LINES)),
            Usage::MEASURES
                .iter()
                .enumerate()
                .map(choice)
                .collect::<String>(),
        )
    }

    /// The heading of each cell of [`Self::of_line`].
    pub(super) fn legend(self) -> String {
        self.0
            .launches()
            .map(|(processor, _)| format!("<i>{}</i>", escape_markup(processor)))
            .collect()
    }

    /// One cell for each processor.
    pub(super) fn of_line(self, line: usize) -> String {
        self.0
            .launches()
            .map(|(_, launch)| cell(launch.lines.get(&line)))
            .collect()
    }

    pub(super) fn of_instruction(
        self,
        target: &TargetSummary,
        function: &str,
        index: usize,
    ) -> String {
        let Some(Ok(launch)) = &target.launch else {
            return String::new();
        };
        cell(
            launch
                .instructions
                .get(function)
                .and_then(|usages| usages.get(&index)),
        )
    }
}
