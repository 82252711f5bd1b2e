//! Looking inside a compilation.

use strum::{EnumString, VariantNames};
use warpwave_core::Result;
use warpwave_core::dag::write_text;
use warpwave_lowering::{Lowering, Stage};

use crate::{Compiler, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DagStage {
    /// As built from the prepared IR.
    Built,
    /// As the selector gets it.
    Legal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DagFormat {
    Text,
}

/// The DAG of every function, or of the one named.
pub fn dag(
    compiler: &Compiler,
    source: Source<'_>,
    function: Option<&str>,
    stage: DagStage,
    _: DagFormat,
) -> Result<String> {
    let (prepared, mut lowering, mut text) = (compiler.load(source)?, Lowering::default(), String::new());
    let stage = if stage == DagStage::Built { Stage::Built } else { Stage::Legal };
    for context in &prepared.contexts(function).map_err(|error| source.locate(error))? {
        let lowered = lowering.lower(context, stage).map_err(|error| source.locate(error))?;
        write_text(&mut text, context, lowered.dag).expect("a string takes any text");
    }
    Ok(text)
}
