//! The options that describe a launch, shared by `run`, `compare` and `diff`.

use std::path::{Path, PathBuf};

use warpwave::run::{Argument, Launch, Outputs};

use super::{Error, Result, files, npy};

#[derive(clap::Args)]
pub(super) struct LaunchOptions {
    /// The kernel to launch
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,

    /// The number of blocks
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1", value_parser = parse_extents)]
    grid: [u32; 3],

    /// The number of threads in a block
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1", value_parser = parse_extents)]
    block: [u32; 3],

    /// The number of blocks in a cluster, for PTX that does not state it
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1", value_parser = parse_extents)]
    cluster: [u32; 3],
    /// Dynamic shared memory
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,

    /// Stop with an error after this many instructions, counted over all threads
    #[arg(long, value_name = "STEPS", default_value_t = Launch::DEFAULT_STEP_LIMIT)]
    step_limit: u64,

    /// NAME.npy (a buffer), null, TYPE:VALUE (i1 i8 i16 i32 i64 f16 bf16 f32 f64) or bytes:HEX
    #[arg(value_name = "ARG", value_parser = parse_argument)]
    arguments: Vec<ArgumentSource>,
}

#[derive(Clone)]
enum ArgumentSource {
    File(PathBuf),
    Value(Argument),
}

/// The `.npy` header of each argument that is a buffer.
pub(super) struct BufferHeaders(Vec<Option<npy::Header>>);

impl LaunchOptions {
    /// Whether any part of a launch was given.
    pub(super) fn is_given(&self) -> bool {
        self.kernel.is_some()
            || !self.arguments.is_empty()
            || [self.grid, self.block, self.cluster] != [[1; 3]; 3]
            || self.shared != 0
    }

    /// Reads the buffers and builds the launch.
    pub(super) fn load(&self) -> Result<(Launch, BufferHeaders)> {
        let kernel = self
            .kernel
            .as_ref()
            .ok_or_else(|| Error::usage("name the kernel to launch with --kernel"))?;
        let load = |source: &ArgumentSource| match source {
            ArgumentSource::File(path) => {
                npy::read(path).map(|(header, data)| (Argument::Buffer(data), Some(header)))
            }
            ArgumentSource::Value(argument) => Ok((argument.clone(), None)),
        };
        let (arguments, headers) = self.arguments.iter().map(load).collect::<Result<_>>()?;
        let mut launch = Launch::new(kernel, self.grid, self.block, arguments);
        launch.shared_bytes = self.shared;
        launch.step_limit = self.step_limit;
        launch.cluster = self.cluster;
        Ok((launch, BufferHeaders(headers)))
    }
}

impl BufferHeaders {
    /// The file that each argument's buffer goes to, if it is one.
    fn files(&self, folder: &Path) -> impl Iterator<Item = Option<(PathBuf, &npy::Header)>> {
        let file = |(index, header): (usize, Option<_>)| {
            Some((folder.join(format!("arg{index}.npy")), header?))
        };
        self.0.iter().map(Option::as_ref).enumerate().map(file)
    }

    /// Refuses a folder in which [`Self::save`] would replace an input.
    pub(super) fn check_folder(&self, folder: &Path) -> Result<()> {
        let mut files = self.files(folder).flatten();
        files.try_for_each(|(path, _)| files::check_output(&path, "name another folder with --out"))
    }

    /// Writes argument i's buffer to `folder/arg<i>.npy`.
    pub(super) fn save(&self, outputs: &Outputs, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
        for pair in self.files(folder).zip(&outputs.buffers) {
            if let (Some((path, header)), Some(data)) = pair {
                npy::write(&path, header, data)?;
            }
        }
        Ok(())
    }
}

fn parse_extents(text: &str) -> std::result::Result<[u32; 3], &'static str> {
    const EXPECTED: &str = "expected one to three positive numbers, such as 64 or 16,16";
    let mut extents = [1; 3];
    for (axis, number) in text.split(',').enumerate() {
        *extents.get_mut(axis).ok_or(EXPECTED)? = number
            .trim()
            .parse()
            .ok()
            .filter(|&n| n > 0)
            .ok_or(EXPECTED)?;
    }
    Ok(extents)
}

fn parse_argument(text: &str) -> std::result::Result<ArgumentSource, String> {
    if text.ends_with(".npy") {
        Ok(ArgumentSource::File(text.into()))
    } else {
        text.parse().map(ArgumentSource::Value)
    }
}
