//! Running kernels.

use std::borrow::Cow;

use pyo3::prelude::*;
use warpwave::run::{Argument, RunOptions, TensorMap};

use crate::errors::{UsageError, detached};

#[derive(FromPyObject)]
enum EncodedArgument {
    /// Spelled as on the command line.
    Value(String),
    Buffer(Vec<u8>),
}

/// The argument's number, the element type, the extents, the strides, the box, the swizzle, and whether NaN fills.
type EncodedTensorMap = (usize, String, Vec<u32>, Vec<u64>, Vec<u32>, u32, bool);

#[pyclass]
pub struct Launch(warpwave::run::Launch);

#[pymethods]
impl Launch {
    #[new]
    fn new(
        kernel: String,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        step_limit: Option<u64>,
        arguments: Vec<EncodedArgument>,
    ) -> PyResult<Self> {
        let decode = |(index, argument)| match argument {
            EncodedArgument::Buffer(contents) => Ok(Argument::Buffer(contents)),
            EncodedArgument::Value(text) => text
                .parse()
                .map_err(|problem| UsageError::new_err(format!("argument {index}: {problem}"))),
        };
        let arguments = arguments
            .into_iter()
            .enumerate()
            .map(decode)
            .collect::<PyResult<_>>()?;
        let mut launch = warpwave::run::Launch::new(kernel, grid, block, arguments);
        (launch.shared_bytes, launch.step_limit) =
            (shared_bytes, step_limit.unwrap_or(launch.step_limit));
        Ok(Self(launch))
    }

    fn set_cluster(&mut self, cluster: [u32; 3]) {
        self.0.cluster = cluster;
    }

    fn add_alias(&mut self, alias: usize, original: usize) {
        self.0.aliases.push((alias, original));
    }

    fn add_tensor_map(&mut self, encoded: EncodedTensorMap) -> PyResult<()> {
        let (index, element, extents, strides, box_extents, swizzle_bytes, fills_with_nan) =
            encoded;
        let element = element.parse().map_err(|_| {
            UsageError::new_err(format!(
                "argument {index}: a tensor map has no element '{element}'"
            ))
        })?;
        let mut map = TensorMap::new(element, extents, box_extents);
        (map.strides, map.swizzle_bytes, map.fills_with_nan) =
            (strides, swizzle_bytes, fills_with_nan);
        self.0.tensor_maps.push((index, map));
        Ok(())
    }
}

#[pyfunction]
pub(crate) fn run(
    python: Python,
    program: (String, Vec<u8>),
    libraries: Vec<(String, Vec<u8>)>,
    launch: &Launch,
    cpu: Option<String>,
    stage: &str,
    modes: (bool, bool),
) -> PyResult<Vec<Option<Cow<'static, [u8]>>>> {
    let mut options = RunOptions::default();
    options.stage = stage.parse().map_err(|_| {
        UsageError::new_err(format!(
            "stage is 'ir', 'legal' or 'machine', not '{stage}'"
        ))
    })?;
    options.libraries = libraries.into_iter().map(|(_, bytes)| bytes).collect();
    (options.file_name, options.cpu) = (program.0, cpu);
    (options.device, options.sanitize) = modes;
    let outputs = detached(python, || {
        warpwave::run::run(&program.1, &options, &launch.0)
    })?;
    Ok(outputs
        .buffers
        .into_iter()
        .map(|buffer| buffer.map(Cow::Owned))
        .collect())
}
