//! One module on several targets, side by side.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use warpwave_core::dag::FunctionContext;
use warpwave_core::target::FunctionReport;
use warpwave_core::{Error, ErrorKind, Result};
use warpwave_lowering::{Decision, LoweredFunction, Lowering, Stage, Step};

use super::explain::{Reasons, is_bookkeeping};
use super::listing::Listing;
use super::picture::Picture;
use crate::{Compiler, Source};

/// One module, compiled for several processors.
#[non_exhaustive]
pub struct Comparison {
    /// In the order of the compilers.
    pub targets: Vec<TargetSummary>,
    pub(super) name: String,
    pub(super) listing: Listing,
    /// The kernel that was launched.
    #[cfg(feature = "sim")]
    pub(super) kernel: Option<String>,
}

/// What one processor made of the module.
#[non_exhaustive]
pub struct TargetSummary {
    /// As `-mcpu` names it.
    pub processor: String,
    /// From the input's bytes to the output's, for the whole module.
    pub compile_time: Duration,
    /// Each function that has code, or why this target cannot compile the module.
    pub functions: Result<Vec<FunctionSummary>>,
    /// Where each name is among `functions`.
    places: BTreeMap<String, usize>,
    /// What [`Comparison::profile`] found, or why the launch failed here.
    #[cfg(feature = "sim")]
    pub launch: Option<std::result::Result<super::LaunchSummary, crate::run::RunError>>,
}

/// What one processor made of one function.
#[non_exhaustive]
pub struct FunctionSummary {
    /// As in the IR.
    pub name: String,
    /// The live nodes of its DAG before legalization.
    pub built_nodes: usize,
    /// The live nodes after it.
    pub legal_nodes: usize,
    /// How often legalization took each kind of step.
    pub actions: BTreeMap<String, usize>,
    /// The instructions of each class.
    pub instructions: BTreeMap<String, usize>,
    /// The loads, stores and atomics of the legal DAG, by their width in bits.
    pub accesses: BTreeMap<u32, usize>,
    /// The registers of each kind. PTX's are virtual.
    pub registers: Vec<(&'static str, u32)>,
    /// The registers that were spilled, if the target allocates them.
    pub spills: Option<u32>,
    /// The waves that fit on one SIMD unit.
    pub occupancy: Option<u32>,
    pub(super) first_line: Option<usize>,
    /// Each instruction's IR line and text.
    pub(super) code: Vec<(Option<usize>, String)>,
    pub(super) reasons: Vec<(usize, String)>,
    pub(super) pictures: [Picture; 2],
}

/// Compiles `source` with each compiler. A target that refuses valid input is reported in its own summary.
///
/// ```
/// use warpwave::Compiler;
///
/// let source = "define <2 x half> @f(<2 x half> %x) { %y = fadd <2 x half> %x, %x  ret <2 x half> %y }";
/// let compilers = ["sm_50", "sm_90"].map(|cpu| Compiler::new().cpu(cpu));
/// let comparison = warpwave::inspect::compare(&compilers, source.into())?;
/// let nodes = |index: usize| comparison.targets[index].functions.as_ref().unwrap()[0].legal_nodes;
/// assert!(nodes(0) > nodes(1));
/// # Ok::<(), warpwave::Error>(())
/// ```
pub fn compare(compilers: &[Compiler], source: Source<'_>) -> Result<Comparison> {
    let module = source.read_ir()?;
    // Bitcode has no lines, so its text stands in.
    let printed = source
        .bytes()
        .starts_with(b"BC\xc0\xde")
        .then(|| module.to_string());
    let text = printed
        .as_ref()
        .map_or(source, |text| Source::new(source.name(), text));
    let listing = Listing::new(text);
    let mut targets = Vec::new();
    for compiler in compilers {
        let processor = crate::targets::AsTarget::as_target(&*compiler.target_for(&module)?)
            .processor()
            .to_owned();
        // The first compilation warms the caches, so that the first target is not the slowest for that alone.
        let functions = summarize(compiler, text, &listing).map_err(|error| text.locate(error));
        let start = Instant::now();
        let compiled = compiler.compile(source);
        let compile_time = start.elapsed();
        if let Some(error) = compiled
            .as_ref()
            .err()
            .filter(|error| error.kind() == ErrorKind::Invalid)
        {
            return Err(error.clone());
        }
        let names = functions
            .iter()
            .flatten()
            .map(|function| function.name.clone());
        targets.push(TargetSummary {
            places: names.zip(0..).collect(),
            processor,
            compile_time,
            functions,
            #[cfg(feature = "sim")]
            launch: None,
        });
    }
    Ok(Comparison {
        targets,
        name: source.name().to_owned(),
        listing,
        #[cfg(feature = "sim")]
        kernel: None,
    })
}

fn summarize(
    compiler: &Compiler,
    source: Source<'_>,
    listing: &Listing,
) -> Result<Vec<FunctionSummary>> {
    let prepared = compiler.clone().reporting().load(source)?;
    let (reports, reasons, mut lowering) = (
        prepared.emit()?.functions,
        Reasons::new(prepared.target()),
        Lowering::recording(),
    );
    let reports: BTreeMap<_, _> = reports
        .into_iter()
        .map(|report| (report.function, report))
        .collect();
    let summary = |context: &FunctionContext<'_>| {
        let report = reports
            .get(&context.id)
            .ok_or_else(|| Error::internal("the target left a function out of its report"))?;
        summarize_function(context, report, &mut lowering, &reasons, listing)
    };
    prepared.contexts(None)?.iter().map(summary).collect()
}

fn summarize_function(
    context: &FunctionContext<'_>,
    report: &FunctionReport,
    lowering: &mut Lowering,
    reasons: &Reasons<'_>,
    listing: &Listing,
) -> Result<FunctionSummary> {
    let built = Picture::new(lowering.lower(context, Stage::Built)?, listing);
    let lowered @ LoweredFunction { dag, uses, .. } = lowering.lower(context, Stage::Legal)?;
    let live = dag.all_nodes().filter(|id| uses[id.index()] != 0);
    let accesses = tally(live.filter_map(|id| Some(dag[id].op.memory()?.ty.bits())));
    let legal = Picture::new(lowered, listing);
    let reasons = reasons.by_instruction(lowering.decisions()).into_iter();
    let mut reasons: Vec<_> = reasons
        .filter_map(|(inst, text)| Some((listing.line_of(context, inst)?, text)))
        .collect();
    reasons.sort();
    reasons.dedup();
    let line_of = |source: Option<_>| listing.line_of(context, source?);
    Ok(FunctionSummary {
        name: context.function.name().to_owned(),
        built_nodes: built.nodes.len(),
        legal_nodes: legal.nodes.len(),
        actions: tally(
            lowering
                .decisions()
                .iter()
                .filter(|decision| !is_bookkeeping(decision))
                .map(kind_of),
        ),
        instructions: tally(
            report
                .instructions
                .iter()
                .map(|instruction| instruction.class.to_string()),
        ),
        accesses,
        registers: report.registers.clone(),
        spills: report.spills,
        occupancy: report.occupancy,
        first_line: listing.line_at(context.function.symbol.position),
        code: report
            .instructions
            .iter()
            .map(|instruction| (line_of(instruction.source), instruction.text.clone()))
            .collect(),
        reasons,
        pictures: [built, legal],
    })
}

fn kind_of(decision: &Decision) -> String {
    match decision.step {
        Step::Operation(action)
        | Step::ExtendingLoad(.., action)
        | Step::TruncatingStore(_, action) => action.to_string(),
        step => <&str>::from(step).to_owned(),
    }
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

impl TargetSummary {
    /// The function of this name, if the module compiled and it has code.
    pub fn function(&self, name: &str) -> Option<&FunctionSummary> {
        self.functions.as_ref().ok()?.get(*self.places.get(name)?)
    }
}

impl Comparison {
    /// Each function that has code on any target, once.
    pub fn function_names(&self) -> Vec<&str> {
        let (functions, mut seen) = (
            self.targets
                .iter()
                .flat_map(|target| target.functions.iter().flatten()),
            std::collections::HashSet::new(),
        );
        functions
            .map(|function| function.name.as_str())
            .filter(|&name| seen.insert(name))
            .collect()
    }

    /// A function's figures: a header, then one row for each measure with one cell for each target.
    pub fn table(&self, function: &str) -> Vec<Vec<String>> {
        let summaries: Vec<_> = self
            .targets
            .iter()
            .map(|target| target.function(function))
            .collect();
        let header = [format!("@{function}")]
            .into_iter()
            .chain(self.targets.iter().map(|target| target.processor.clone()));
        let measures: Vec<_> = summaries
            .iter()
            .map(|summary| summary.map(measures).unwrap_or_default())
            .collect();
        let keys: std::collections::BTreeSet<_> =
            measures.iter().flat_map(BTreeMap::keys).collect();
        let row = |key: &Measure| {
            let cells = measures
                .iter()
                .map(|values| values.get(key).map_or("-".to_owned(), usize::to_string));
            [key.2.clone()].into_iter().chain(cells).collect()
        };
        let time = |target: &TargetSummary| match target.functions {
            Ok(_) => format!("{:.2} ms", target.compile_time.as_secs_f64() * 1e3),
            Err(_) => "-".to_owned(),
        };
        let times = ["compile time (module)".to_owned()]
            .into_iter()
            .chain(self.targets.iter().map(time));
        [header.collect()]
            .into_iter()
            .chain(keys.into_iter().map(row))
            .chain([times.collect()])
            .collect()
    }

    /// One self-contained page, on which choosing an IR line highlights what it became on each target.
    pub fn to_html(&self) -> String {
        super::html::render(self)
    }
}

/// A row's section, its place there, and its label.
type Measure = (u8, u32, String);

fn measures(function: &FunctionSummary) -> BTreeMap<Measure, usize> {
    let mut rows = BTreeMap::new();
    rows.insert((0, 0, "nodes as built".to_owned()), function.built_nodes);
    rows.insert((0, 1, "nodes when legal".to_owned()), function.legal_nodes);
    for (section, title, counts) in [
        (1, "actions", &function.actions),
        (2, "instructions", &function.instructions),
    ] {
        rows.insert((section, 0, title.to_owned()), counts.values().sum());
        rows.extend(
            counts
                .iter()
                .map(|(kind, &count)| ((section, 1, format!("  {kind}")), count)),
        );
    }
    rows.insert(
        (3, 0, "memory accesses".to_owned()),
        function.accesses.values().sum(),
    );
    rows.extend(
        function
            .accesses
            .iter()
            .map(|(&bits, &count)| ((3, bits, format!("  {bits} bits")), count)),
    );
    rows.extend(
        function
            .registers
            .iter()
            .map(|&(kind, count)| ((4, 0, format!("registers: {kind}")), count as usize)),
    );
    for (place, title, value) in [
        (0, "spills", function.spills),
        (1, "occupancy (waves)", function.occupancy),
    ] {
        rows.extend(value.map(|value| ((5, place, title.to_owned()), value as usize)));
    }
    rows
}
