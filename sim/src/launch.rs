//! What to run and with which arguments. Every executor maps a [`Launch`] to [`Outputs`] or a [`Fault`].

use std::fmt;
use std::str::FromStr;

use crate::float::{Format, Rounding};
use crate::grid::Tiling;
use crate::{Fault, TensorMap};

/// The most threads that a block has on either vendor's hardware.
pub const MAX_BLOCK_THREADS: u32 = 1024;
/// More shared memory than any processor has.
pub const MAX_SHARED_BYTES: u32 = 1 << 20;

/// One launch of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: u32,
    /// The most instructions that the launch may execute, counted over all its threads.
    pub step_limit: u64,
    pub arguments: Vec<Argument>,
    /// The blocks of a cluster, on the PTX simulator. A kernel that states its own needs none here.
    pub cluster: [u32; 3],
    /// The buffers, by argument number, that a PTX kernel receives as a tensor map and not as a pointer.
    pub tensor_maps: Vec<(usize, TensorMap)>,
    /// Pairs of argument numbers: a `Null` that the kernel receives as a second pointer to a buffer, and that buffer.
    pub aliases: Vec<(usize, usize)>,
    /// How many of the host's threads may run blocks; 0 for one on each core. The results do not depend on it.
    pub host_threads: usize,
}

impl Launch {
    pub const DEFAULT_STEP_LIMIT: u64 = 2_000_000_000;

    pub fn new(
        kernel: impl Into<String>,
        grid: [u32; 3],
        block: [u32; 3],
        arguments: Vec<Argument>,
    ) -> Self {
        Self {
            kernel: kernel.into(),
            grid,
            block,
            shared_bytes: 0,
            step_limit: Self::DEFAULT_STEP_LIMIT,
            arguments,
            cluster: [1; 3],
            tensor_maps: Vec::new(),
            aliases: Vec::new(),
            host_threads: 0,
        }
    }

    pub fn threads_per_block(&self) -> u32 {
        self.block
            .iter()
            .fold(1, |product, &extent| product.saturating_mul(extent))
    }

    /// How the blocks form clusters.
    pub(crate) fn tiling(&self) -> Tiling {
        Tiling {
            grid: self.grid,
            cluster: self.cluster,
        }
    }

    /// The index in its block of the thread with this linear number.
    pub fn thread_index(&self, linear: u32) -> [u32; 3] {
        let [width, height, _] = self.block;
        [
            linear % width,
            linear / width % height,
            linear / (width * height),
        ]
    }

    /// Checks the launch's shape, and its arguments against the kernel's parameters.
    pub fn check(&self, parameters: &[Parameter]) -> Result<(), Fault> {
        self.check_shape()?;
        let mismatch = |problem: String| {
            let list: Vec<_> = parameters
                .iter()
                .map(|parameter| parameter.text.as_str())
                .collect();
            Fault::bad_input(format!(
                "{problem}\n  the signature is {}({})",
                self.kernel,
                list.join(", ")
            ))
        };
        let (wanted, given) = (parameters.len(), self.arguments.len());
        if wanted != given {
            return Err(mismatch(format!(
                "the kernel takes {wanted} argument(s), and the launch gives {given}"
            )));
        }
        for (index, (parameter, argument)) in parameters.iter().zip(&self.arguments).enumerate() {
            if !parameter.accepts(argument) {
                let wanted = &parameter.text;
                return Err(mismatch(format!(
                    "argument {index} is {argument}, which does not fit `{wanted}`"
                )));
            }
        }
        Ok(())
    }

    /// Checks the grid, the block and the size of shared memory.
    pub fn check_shape(&self) -> Result<(), Fault> {
        let is_alias = |&(alias, original): &(usize, usize)| {
            matches!(
                [alias, original].map(|index| self.arguments.get(index)),
                [Some(Argument::Null), Some(Argument::Buffer(_))]
            )
        };
        if !self.aliases.iter().all(is_alias) {
            return Err(Fault::bad_input(
                "an alias must be a null argument, and name a buffer",
            ));
        }
        if self.grid.contains(&0) || self.cluster.contains(&0) || self.block.contains(&0) {
            return Err(Fault::bad_input(
                "every extent of the grid, the cluster and the block must be at least 1",
            ));
        }
        if self.threads_per_block() > MAX_BLOCK_THREADS {
            return Err(Fault::bad_input(format!(
                "a block has at most {MAX_BLOCK_THREADS} threads"
            )));
        }
        if self.shared_bytes > MAX_SHARED_BYTES {
            return Err(Fault::bad_input(format!(
                "a block has at most {MAX_SHARED_BYTES} bytes of shared memory"
            )));
        }
        Ok(())
    }

    /// Refuses what only the PTX simulator can do with a launch.
    pub fn check_is_portable(&self) -> Result<(), Fault> {
        if self.cluster == [1; 3] && self.tensor_maps.is_empty() {
            return Ok(());
        }
        Err(Fault::unsupported(
            "only the PTX simulator takes a launch with clusters or tensor maps",
        ))
    }

    /// Checks the launch against what a processor can start. `static_shared_bytes` is what the kernel declares.
    pub fn check_limits(&self, limits: &Limits, static_shared_bytes: u64) -> Result<(), Fault> {
        for (what, extents, most) in [
            ("block", self.block, limits.block),
            ("grid", self.grid, limits.grid),
        ] {
            if let Some(axis) = (0..3).find(|&axis| extents[axis] > most[axis]) {
                return Err(Fault::bad_input(format!(
                    "the {what} has the extent {} in {}, where this kernel and processor allow at most {}",
                    extents[axis],
                    ["x", "y", "z"][axis],
                    most[axis]
                )));
            }
        }
        let needed = static_shared_bytes + u64::from(self.shared_bytes);
        if needed > limits.shared_bytes.into() {
            return Err(Fault::bad_input(format!(
                "a block needs {needed} bytes of shared memory, and can have at most {}",
                limits.shared_bytes
            )));
        }
        Ok(())
    }

    /// The fault for a program that has these kernels but not the one asked for.
    pub fn missing_kernel<'a>(&self, kernels: impl IntoIterator<Item = &'a str>) -> Fault {
        let kernels: Vec<_> = kernels.into_iter().collect();
        let known = if kernels.is_empty() {
            "none".to_owned()
        } else {
            kernels.join(", ")
        };
        Fault::bad_input(format!(
            "there is no kernel `{}` (kernels: {known})",
            self.kernel
        ))
    }
}

/// The largest launch that a processor can start.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub block: [u32; 3],
    pub grid: [u32; 3],
    /// For one block, static and dynamic together.
    pub shared_bytes: u32,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A pointer to a buffer in global memory with these contents.
    Buffer(Vec<u8>),
    Null,
    /// A number, by its bits.
    Scalar(ScalarType, u64),
    /// An aggregate passed by value.
    Bytes(Vec<u8>),
}

impl fmt::Display for Argument {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(_) => write!(out, "a buffer"),
            Self::Null => write!(out, "null"),
            Self::Scalar(scalar_type, _) => write!(out, "of type {scalar_type}"),
            Self::Bytes(bytes) => write!(out, "{} bytes", bytes.len()),
        }
    }
}

/// Reads `null`, `TYPE:VALUE` or `bytes:HEX`.
impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "null" {
            return Ok(Self::Null);
        }
        let (prefix, value) = text
            .split_once(':')
            .ok_or("expected NAME.npy, null, TYPE:VALUE or bytes:HEX")?;
        if prefix == "bytes" {
            let byte = |pair: &[u8]| match pair {
                &[high, low] => Some(
                    (char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8,
                ),
                _ => None,
            };
            let bytes: Option<_> = value.as_bytes().chunks(2).map(byte).collect();
            return bytes
                .map(Self::Bytes)
                .ok_or_else(|| "expected pairs of hexadecimal digits".to_owned());
        }
        let scalar_type: ScalarType = prefix.parse().map_err(|_| {
            format!("`{prefix}` is none of i1 i8 i16 i32 i64 f16 bf16 f32 f64 bytes")
        })?;
        let bits = scalar_type
            .parse_value(value)
            .ok_or_else(|| format!("`{value}` is not a value of {prefix}"))?;
        Ok(Self::Scalar(scalar_type, bits))
    }
}

/// The type of a scalar argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ScalarType {
    I1,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl ScalarType {
    pub fn bytes(self) -> usize {
        match self {
            Self::I1 | Self::I8 => 1,
            Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn float_format(self) -> Option<Format> {
        match self {
            Self::F16 => Some(Format::F16),
            Self::Bf16 => Some(Format::Bf16),
            Self::F32 => Some(Format::F32),
            Self::F64 => Some(Format::F64),
            _ => None,
        }
    }

    /// An integer may be written signed, unsigned or in hexadecimal.
    fn parse_value(self, text: &str) -> Option<u64> {
        if let Some(format) = self.float_format() {
            let bits = match format {
                Format::F32 => text.parse::<f32>().ok()?.to_bits().into(),
                _ => format.round_f64(text.parse().ok()?, Rounding::NearestEven),
            };
            let has_overflowed = format.is_infinite(bits)
                && text.contains(|character: char| character.is_ascii_digit());
            return (!has_overflowed).then_some(bits);
        }
        let value = match text {
            "true" | "false" if self == Self::I1 => i128::from(text == "true"),
            _ => text
                .strip_prefix("0x")
                .map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16))
                .ok()?,
        };
        let bits = if self == Self::I1 {
            1
        } else {
            self.bytes() * 8
        };
        (-(1 << (bits - 1))..1 << bits)
            .contains(&value)
            .then_some((value & ((1 << bits) - 1)) as u64)
    }
}

/// What a kernel declares about one of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The declaration, as an error shows it.
    pub text: String,
    pub bytes: usize,
    pub kind: ParameterKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Pointer,
    Integer,
    /// PTX does not always tell these two apart.
    IntegerOrPointer,
    Float(Format),
    /// An aggregate, or a parameter whose type the program does not keep: anything of its size fits.
    Untyped,
}

impl Parameter {
    pub fn new(text: impl Into<String>, bytes: usize, kind: ParameterKind) -> Self {
        Self {
            text: text.into(),
            bytes,
            kind,
        }
    }

    fn accepts(&self, argument: &Argument) -> bool {
        use ParameterKind::*;
        let (bytes, kind) = match argument {
            Argument::Null if self.kind == Pointer => return true,
            Argument::Buffer(_) | Argument::Null => (8, Pointer),
            Argument::Scalar(scalar, _) => {
                (scalar.bytes(), scalar.float_format().map_or(Integer, Float))
            }
            Argument::Bytes(bytes) => return bytes.len() == self.bytes && self.kind != Pointer,
        };
        bytes == self.bytes
            && (self.kind == kind
                || matches!(
                    (self.kind, kind),
                    (Untyped, _) | (IntegerOrPointer, Integer | Pointer)
                ))
    }
}

/// The buffers after a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outputs {
    /// One entry for each argument: its final contents if it is a buffer.
    pub buffers: Vec<Option<Vec<u8>>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_arguments() {
        assert_eq!("i8:-1".parse(), Ok(Argument::Scalar(ScalarType::I8, 0xff)));
        assert_eq!(
            "bf16:1.5".parse(),
            Ok(Argument::Scalar(ScalarType::Bf16, 0x3fc0))
        );
        assert_eq!("bytes:01fF".parse(), Ok(Argument::Bytes(vec![1, 255])));
        for wrong in [
            "i8:256",
            "i1:2",
            "bytes:123",
            "u32:1",
            "f32:one",
            "f16:1e5",
            "7",
        ] {
            assert!(wrong.parse::<Argument>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_mismatch_shows_the_signature() {
        let parameters = [
            Parameter::new("ptr %x", 8, ParameterKind::Pointer),
            Parameter::new("i32 %n", 4, ParameterKind::Integer),
        ];
        let launch = |second| Launch::new("k", [1; 3], [1; 3], vec![Argument::Null, second]);
        assert_eq!(
            launch(Argument::Scalar(ScalarType::I32, 1)).check(&parameters),
            Ok(())
        );
        let fault = launch(Argument::Scalar(ScalarType::F32, 1))
            .check(&parameters)
            .unwrap_err();
        assert!(fault.message().contains("k(ptr %x, i32 %n)"), "{fault}");
    }
}
