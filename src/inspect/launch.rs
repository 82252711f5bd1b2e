//! One launch on each processor of a comparison, profiled line by line.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::AddAssign;

use warpwave_sim::Monitor;

use super::Comparison;
use crate::run::{Counts, Launch, Profile, Progress, RunError, SourceLine};
use crate::stages::{Form, Stages};
use crate::{Compiler, Source};

/// What a line, an instruction or a whole launch cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// From the simulator.
    pub counts: Counts,
    /// The scheduler's estimate for each wave alone, added up over the waves. PTX has none.
    pub cycles: Option<u64>,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.counts += other.counts;
        self.cycles = self
            .cycles
            .into_iter()
            .chain(other.cycles)
            .reduce(|one, other| one + other);
    }
}

impl Usage {
    /// What [`Self::cells`] gives.
    pub const MEASURES: [&str; 5] = [
        "executed",
        "active lanes",
        "sectors/request",
        "bank conflicts",
        "cycles",
    ];

    /// One figure for each of [`Self::MEASURES`], or a dash where it does not apply.
    pub fn cells(&self) -> [String; 5] {
        let Self { counts, cycles } = self;
        [
            (counts.executed > 0).then(|| counts.executed.to_string()),
            counts
                .active_share()
                .map(|share| format!("{:.0}%", 100.0 * share)),
            counts
                .sectors_per_request()
                .map(|sectors| format!("{sectors:.1}")),
            (counts.shared_requests > 0).then(|| counts.bank_conflicts.to_string()),
            cycles.map(|cycles| cycles.to_string()),
        ]
        .map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
    }
}

impl From<Counts> for Usage {
    fn from(counts: Counts) -> Self {
        Self {
            counts,
            cycles: None,
        }
    }
}

/// What a launch did on one processor.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LaunchSummary {
    /// Of the whole launch.
    pub total: Usage,
    /// For each line of the IR that ran.
    pub lines: BTreeMap<usize, Usage>,
    /// For each line of the source, if the module has line tables.
    pub source_lines: BTreeMap<SourceLine, Usage>,
    /// For each function, and each of its instructions that ran.
    pub(super) instructions: HashMap<String, HashMap<usize, Usage>>,
}

impl Comparison {
    /// Runs `launch` on each processor that compiled the module. `compilers` and `source` are those that were compared.
    /// A fault is reported in its processor's summary.
    pub fn profile(
        &mut self,
        compilers: &[Compiler],
        source: Source<'_>,
        launch: &Launch,
        progress: Option<Progress>,
    ) {
        // The listing stands in for bitcode, which has no lines.
        let source = Source::new(source.name(), self.listing.text());
        let summaries: Vec<_> = (compilers.iter().zip(&self.targets))
            .map(|(compiler, target)| {
                target
                    .functions
                    .is_ok()
                    .then(|| self.summarize_launch(compiler, source, launch, progress.clone()))
            })
            .collect();
        self.targets
            .iter_mut()
            .zip(summaries)
            .for_each(|(target, summary)| target.launch = summary);
        self.kernel = Some(launch.kernel.clone());
    }

    fn summarize_launch(
        &self,
        compiler: &Compiler,
        source: Source<'_>,
        launch: &Launch,
        progress: Option<Progress>,
    ) -> Result<LaunchSummary, RunError> {
        let located = |error| source.locate(error);
        let stages = Stages::new(
            source.read_ir()?,
            &compiler.clone().reporting(),
            source.bytes(),
        )
        .map_err(located)?;
        let misfit = |fault| RunError::Fault {
            place: format!("@{}", launch.kernel),
            fault,
        };
        stages.check_launch(launch).map_err(misfit)?;
        let mut monitor = Monitor::default();
        (monitor.profile, monitor.progress) = (Some(Profile::default()), progress);
        stages
            .run(Form::Machine, launch, &mut monitor)
            .map_err(located)?
            .map_err(misfit)?;
        let (profile, mut summary) = (
            monitor.profile.unwrap_or_default(),
            LaunchSummary::default(),
        );
        let attributions = stages.attribute(&profile).map_err(located)?;
        for (instruction, attribution) in profile
            .instructions
            .iter()
            .zip(attributions)
            .filter(|(it, _)| it.counts.executed > 0)
        {
            let counts = instruction.counts;
            let cycles = attribution
                .as_ref()
                .and_then(|it| it.cycles)
                .map(|cycles| u64::from(cycles) * counts.executed);
            let usage = Usage { counts, cycles };
            summary.total += usage;
            let Some(attribution) = attribution else {
                continue;
            };
            *summary
                .instructions
                .entry(attribution.function)
                .or_default()
                .entry(attribution.index)
                .or_default() += usage;
            if let Some(line) = self.listing.line_at(attribution.position) {
                *summary.lines.entry(line).or_default() += usage;
            }
            if let Some(line) = attribution.source {
                *summary.source_lines.entry(line).or_default() += usage;
            }
        }
        Ok(summary)
    }

    /// Each processor on which the launch ran, with what it did.
    pub(super) fn launches(&self) -> impl Iterator<Item = (&str, &LaunchSummary)> {
        self.targets.iter().filter_map(|target| {
            Some((
                target.processor.as_str(),
                target.launch.as_ref()?.as_ref().ok()?,
            ))
        })
    }

    /// The launch's totals: a header, then one row for each measure with one cell for each processor.
    pub fn launch_table(&self) -> Vec<Vec<String>> {
        let Some(kernel) = &self.kernel else {
            return Vec::new();
        };
        let labels = [format!("launch of @{kernel}")]
            .into_iter()
            .chain(Usage::MEASURES.map(String::from));
        let mut rows: Vec<_> = labels.map(|label| vec![label]).collect();
        for (processor, launch) in self.launches() {
            let cells = [processor.to_owned()]
                .into_iter()
                .chain(launch.total.cells());
            rows.iter_mut()
                .zip(cells)
                .for_each(|(row, cell)| row.push(cell));
        }
        rows
    }

    /// The `most` lines with the most instructions, sectors and bank conflicts, in the order of the program: source lines if the module has
    /// line tables, and otherwise lines of the IR. Two rows of headers come first, then each line has its name, one cell
    /// for each measure and processor, and for the IR its text.
    pub fn line_table(&self, most: usize) -> Vec<Vec<String>> {
        let launches: Vec<_> = self.launches().collect();
        let rows = if launches
            .iter()
            .any(|(_, launch)| !launch.source_lines.is_empty())
        {
            let label = |line: &SourceLine| {
                (
                    format!(
                        "{}:{}",
                        line.file.rsplit(['/', '\\']).next().unwrap_or_default(),
                        line.line
                    ),
                    String::new(),
                )
            };
            hottest(
                &launches
                    .iter()
                    .map(|(_, launch)| &launch.source_lines)
                    .collect::<Vec<_>>(),
                most,
                label,
            )
        } else {
            let label = |&line: &usize| {
                (
                    line.to_string(),
                    self.listing
                        .line(line)
                        .trim()
                        .chars()
                        .take(TEXT_WIDTH)
                        .collect(),
                )
            };
            hottest(
                &launches
                    .iter()
                    .map(|(_, launch)| &launch.lines)
                    .collect::<Vec<_>>(),
                most,
                label,
            )
        };
        // A measure that applies to none of these lines is left out.
        let applies = |&measure: &usize| {
            rows.iter()
                .flat_map(|row| &row.usages)
                .any(|usage| usage.cells()[measure] != "-")
        };
        let measures: Vec<_> = (0..SHORT_MEASURES.len()).filter(applies).collect();
        let columns = || {
            measures
                .iter()
                .flat_map(|&measure| (0..launches.len()).map(move |launch| (measure, launch)))
        };
        let titles = columns().map(|(measure, launch)| {
            if launch == 0 {
                SHORT_MEASURES[measure]
            } else {
                ""
            }
        });
        let processors = columns().map(|(_, launch)| launches[launch].0);
        let mut table: Vec<Vec<_>> = vec![
            [""].into_iter().chain(titles).map(String::from).collect(),
            ["line"]
                .into_iter()
                .chain(processors)
                .map(String::from)
                .collect(),
        ];
        for Row { name, usages, text } in rows {
            let figures =
                columns().map(|(measure, launch)| usages[launch].cells()[measure].clone());
            table.push([name].into_iter().chain(figures).chain([text]).collect());
        }
        table
    }
}

const SHORT_MEASURES: [&str; 5] = ["executed", "lanes", "sectors", "conflicts", "cycles"];
/// How much of an IR line a table shows.
const TEXT_WIDTH: usize = 60;

struct Row {
    name: String,
    /// For each processor.
    usages: Vec<Usage>,
    text: String,
}

/// `label` gives a line's name and its text.
fn hottest<L: Ord>(
    processors: &[&BTreeMap<L, Usage>],
    most: usize,
    label: impl Fn(&L) -> (String, String),
) -> Vec<Row> {
    let usages = |line| {
        processors
            .iter()
            .map(move |lines| lines.get(line).copied().unwrap_or_default())
    };
    let mut lines: Vec<_> = processors
        .iter()
        .flat_map(|lines| lines.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let weight =
        |usage: Usage| usage.counts.executed + usage.counts.bank_conflicts + usage.counts.sectors;
    lines.sort_by_cached_key(|&line| std::cmp::Reverse(usages(line).map(weight).max()));
    lines.truncate(most);
    lines.sort();
    let row = |line| {
        let (name, text) = label(line);
        Row {
            name,
            usages: usages(line).collect(),
            text,
        }
    };
    lines.into_iter().map(row).collect()
}
