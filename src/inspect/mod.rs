//! Looking inside a compilation: the DAG, the reasons for each legalization, and several targets side by side.

mod compare;
mod dot;
mod explain;
#[cfg_attr(not(feature = "sim"), path = "no_heat.rs")]
mod heat;
mod html;
#[cfg(feature = "sim")]
mod launch;
mod listing;
mod picture;
mod svg;

use strum::{EnumString, VariantNames};
use warpwave_core::Result;
use warpwave_core::dag::write_text;
use warpwave_lowering::{Lowering, Stage};

pub use self::compare::{Comparison, FunctionSummary, TargetSummary, compare};
pub use self::explain::explain;
#[cfg(feature = "sim")]
pub use self::launch::{LaunchSummary, Usage};
pub(crate) use self::listing::Listing;
use self::picture::Picture;
use crate::{Compiler, Source};

/// Which of a function's graphs is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DagStage {
    /// As built from the prepared IR.
    Built,
    /// As the selector gets it.
    Legal,
}

/// How a graph is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DagFormat {
    /// One line for each node.
    Text,
    /// For Graphviz.
    Dot,
    /// A picture that needs no other tool.
    Svg,
}

/// The DAG of every function, or of the one named.
///
/// ```
/// use warpwave::inspect::{DagFormat, DagStage, dag};
///
/// let source = "define i128 @f(i128 %x, i128 %y) { %z = xor i128 %x, %y  ret i128 %z }".into();
/// let text = dag(&warpwave::Compiler::new().cpu("sm_90"), source, None, DagStage::Legal, DagFormat::Text)?;
/// assert_eq!(text.matches("i64 = XOR").count(), 2);
/// # Ok::<(), warpwave::Error>(())
/// ```
pub fn dag(
    compiler: &Compiler,
    source: Source<'_>,
    function: Option<&str>,
    stage: DagStage,
    format: DagFormat,
) -> Result<String> {
    let (prepared, listing) = (compiler.load(source)?, Listing::new(source));
    let stage = if stage == DagStage::Built {
        Stage::Built
    } else {
        Stage::Legal
    };
    let (mut lowering, mut text, mut pictures) = (Lowering::default(), String::new(), Vec::new());
    for context in &prepared
        .contexts(function)
        .map_err(|error| source.locate(error))?
    {
        let lowered = lowering
            .lower(context, stage)
            .map_err(|error| source.locate(error))?;
        match format {
            DagFormat::Text => {
                write_text(&mut text, context, lowered.dag).expect("a string takes any text")
            }
            DagFormat::Dot | DagFormat::Svg => pictures.push(Picture::new(lowered, &listing)),
        }
    }
    Ok(match format {
        DagFormat::Text => text,
        DagFormat::Dot => dot::render(&pictures),
        DagFormat::Svg => svg::render(&pictures),
    })
}

/// Names from the input stay text in HTML and SVG. XML has no way to hold most control characters.
fn escape_markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '"' | '\'' => escaped += &format!("&#{};", u32::from(character)),
            '\t' | '\n' => escaped.push(character),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                escaped.push(char::REPLACEMENT_CHARACTER)
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
