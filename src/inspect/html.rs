//! A comparison as one self-contained page.

use super::compare::{Comparison, FunctionSummary, TargetSummary};
use super::heat::Heat;
use super::{escape_markup, svg};

/// A larger drawing makes the page slow and tells nobody anything.
const MAX_DRAWN_NODES: usize = 3000;
/// A larger one starts folded.
const MAX_OPEN_NODES: usize = 500;
const PAGE_ROWS: usize = 100;

pub(super) fn render(comparison: &Comparison) -> String {
    let name = escape_markup(&comparison.name);
    let refusals = comparison.targets.iter().filter_map(|target| {
        let message = format!("{}: {}", target.processor, target.functions.as_ref().err()?);
        Some(format!(
            "<p class=\"refusal\">{}</p>\n",
            escape_markup(&message)
        ))
    });
    let sections = comparison
        .function_names()
        .into_iter()
        .map(|function| section(comparison, function));
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width\"><title>{name} - warpwave compare</title>\n\
         <style>{}</style></head>\n<body><header><h1>{name}</h1>\
         <p>Choose a line to see what it became on each target. The arrow keys move on.</p></header>\n\
         {}<script>{}</script></body></html>\n",
        include_str!("page.css"),
        refusals
            .chain([Heat::new(comparison).overview()])
            .chain(sections)
            .collect::<String>(),
        include_str!("page.js"),
    )
}

fn section(comparison: &Comparison, function: &str) -> String {
    let compiled: Vec<_> = comparison
        .targets
        .iter()
        .filter_map(|target| Some((target, target.function(function)?)))
        .collect();
    let heat = Heat::new(comparison);
    let code: String = compiled
        .iter()
        .map(|&(target, summary)| code_pane(target, summary, heat))
        .collect();
    let drawings: String = compiled
        .iter()
        .map(|&(target, summary)| drawings(target, summary))
        .collect();
    format!(
        "<section><h2>@{}</h2>\n<div class=\"panes\">{}{code}</div>\n<div class=\"panes\">{}{drawings}</div></section>\n",
        escape_markup(function),
        source_pane(comparison, compiled[0].1, heat),
        format_args!(
            "<div class=\"pane source\">{}</div>\n",
            table(1, &comparison.table(function))
        ),
    )
}

/// `cells` is markup, and comes before the text.
fn row(line: Option<usize>, cells: &str, text: &str) -> String {
    let line = line
        .map(|line| format!(" data-line=\"{line}\""))
        .unwrap_or_default();
    format!("<div{line}>{cells}{}</div>\n", escape_markup(text))
}

/// Rows in pages, which the browser lays out only when they come into view.
fn paged(rows: Vec<String>) -> String {
    let page = |rows: &[String]| {
        format!(
            "<div class=\"page\" style=\"--rows:{}\">\n{}</div>",
            rows.len(),
            rows.concat()
        )
    };
    rows.chunks(PAGE_ROWS).map(page).collect()
}

/// The function's own lines, then any others that were inlined into it.
fn source_pane(comparison: &Comparison, function: &FunctionSummary, heat: Heat) -> String {
    let listing = &comparison.listing;
    let mut lines = Vec::new();
    for line in function
        .first_line
        .map_or(0..0, |first| first..listing.line_count() + 1)
    {
        lines.push(line);
        if listing.line(line).ends_with('}') && !listing.line(line).starts_with(' ') {
            break;
        }
    }
    let inlined = function.pictures[0]
        .nodes
        .iter()
        .filter_map(|node| node.line);
    let inlined: std::collections::BTreeSet<_> = inlined
        .filter(|line| lines.binary_search(line).is_err())
        .collect();
    let line_row = |line| {
        row(
            Some(line),
            &heat.of_line(line),
            &format!("{line:>4} {}", listing.line(line)),
        )
    };
    let (rows, legend) = (
        paged(lines.into_iter().chain(inlined).map(line_row).collect()),
        heat.legend(),
    );
    format!(
        "<div class=\"pane source\"><h3>{legend}LLVM IR</h3><div class=\"lines\" tabindex=\"0\">\n{rows}</div></div>\n"
    )
}

fn code_pane(target: &TargetSummary, function: &FunctionSummary, heat: Heat) -> String {
    let code_row = |(index, (line, text)): (usize, &(_, String))| {
        row(
            *line,
            &heat.of_instruction(target, &function.name, index),
            text.trim(),
        )
    };
    let code = paged(function.code.iter().enumerate().map(code_row).collect());
    let reasons: String = function
        .reasons
        .iter()
        .map(|(line, text)| row(Some(*line), "", text))
        .collect();
    let processor = escape_markup(&target.processor);
    format!(
        "<div class=\"pane\"><h3>{processor}</h3><div class=\"lines code\">\n{code}</div><div class=\"reasons\">\n{reasons}</div></div>\n"
    )
}

fn drawings(target: &TargetSummary, function: &FunctionSummary) -> String {
    let drawing = |(index, stage, open): (usize, &str, &str)| {
        let count = function.pictures[index].nodes.len();
        let open = if count <= MAX_OPEN_NODES { open } else { "" };
        let picture = || svg::render(&function.pictures[index..=index]);
        let content = match count {
            0..=MAX_OPEN_NODES => picture(),
            // As mere text it costs the browser nothing until it is unfolded. No `<` in it comes from the input.
            _ if count <= MAX_DRAWN_NODES => {
                format!("<script type=\"text/plain\">{}</script>", picture())
            }
            _ => "<p>Too large for this page: <code>warpwave dag --format svg</code> draws it.</p>"
                .to_owned(),
        };
        let title = format!(
            "{}: the DAG {stage}, {count} nodes",
            escape_markup(&target.processor)
        );
        format!(
            "<details{open}><summary>{title}</summary><div class=\"drawing\">{content}</div></details>\n"
        )
    };
    format!(
        "<div class=\"pane\">{}</div>\n",
        [(0, "as built", ""), (1, "when legal", " open")]
            .map(drawing)
            .concat()
    )
}

pub(super) fn table(headers: usize, rows: &[Vec<String>]) -> String {
    let line = |(index, cells): (usize, &Vec<String>)| {
        let tag = if index < headers { "th" } else { "td" };
        format!(
            "<tr>{}</tr>\n",
            cells
                .iter()
                .map(|cell| format!("<{tag}>{}</{tag}>", escape_markup(cell)))
                .collect::<String>()
        )
    };
    format!(
        "<table>\n{}</table>",
        rows.iter().enumerate().map(line).collect::<String>()
    )
}
