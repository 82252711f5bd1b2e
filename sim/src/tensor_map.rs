//! Hopper's tensor maps. The hardware's 128 bytes are opaque, so the simulator has a layout of its own.

use crate::Fault;
use crate::memory::little_endian;

pub(crate) const TENSOR_MAP_BYTES: usize = 128;
pub(crate) const MAX_RANK: usize = 5;

/// The element type of a tensor, numbered as in PTX's `tensormap.replace`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum TensorElement {
    U8,
    U16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F32Ftz,
    F64,
    Bf16,
    Tf32,
    Tf32Ftz,
}

/// How a kernel's bulk copies see a buffer: what `cuTensorMapEncodeTiled` is given. Each list has the innermost
/// dimension first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorMap {
    /// The type of the elements.
    pub element: TensorElement,
    /// The tensor's size in elements, in one to five dimensions.
    pub extents: Vec<u32>,
    /// The bytes from one index to the next, for each dimension but the innermost.
    pub strides: Vec<u64>,
    /// The size of the box that one instruction copies.
    pub box_extents: Vec<u32>,
    /// The span of the swizzle in shared memory: 0 for none, 32, 64 or 128.
    pub swizzle_bytes: u32,
    /// Whether a load gives NaN, and not zero, outside the tensor.
    pub fills_with_nan: bool,
}

/// The names are those of `tensormap.replace`.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Field {
    GlobalAddress,
    GlobalStride,
    GlobalDim,
    BoxDim,
    ElementStride,
    /// One less than the number of dimensions.
    Rank,
    Elemtype,
    InterleaveLayout,
    /// 0 for none, then 32, 64 and 128 bytes.
    SwizzleMode,
    SwizzleAtomicity,
    FillMode,
}

impl Field {
    /// Where its first entry lies, the bytes of one, and how many there are.
    pub(crate) fn layout(self) -> (usize, usize, usize) {
        match self {
            Self::GlobalAddress => (0, 8, 1),
            Self::GlobalStride => (8, 8, MAX_RANK - 1),
            Self::GlobalDim => (40, 4, MAX_RANK),
            Self::BoxDim => (60, 4, MAX_RANK),
            Self::ElementStride => (80, 4, MAX_RANK),
            Self::Rank => (100, 4, 1),
            Self::Elemtype => (104, 4, 1),
            Self::InterleaveLayout => (108, 4, 1),
            Self::SwizzleMode => (112, 4, 1),
            Self::SwizzleAtomicity => (116, 4, 1),
            Self::FillMode => (120, 4, 1),
        }
    }

    pub(crate) fn read(self, map: &[u8; TENSOR_MAP_BYTES], index: usize) -> u64 {
        let (start, bytes, _) = self.layout();
        little_endian(&map[start + index * bytes..][..bytes])
    }
}

impl TensorMap {
    /// A map of a dense tensor, with no swizzle.
    pub fn new(element: TensorElement, extents: Vec<u32>, box_extents: Vec<u32>) -> Self {
        let mut stride = element.bytes();
        let grow = |&extent: &u32| {
            stride = stride.saturating_mul(extent.into());
            stride
        };
        let strides = extents
            .iter()
            .take(extents.len().saturating_sub(1))
            .map(grow)
            .collect();
        Self {
            element,
            extents,
            strides,
            box_extents,
            swizzle_bytes: 0,
            fills_with_nan: false,
        }
    }

    /// The map of the tensor at `address`.
    pub(crate) fn encode(&self, address: u64) -> Result<Vec<u8>, Fault> {
        let rank = self.extents.len();
        let swizzle = [0, 32, 64, 128]
            .iter()
            .position(|&span| span == self.swizzle_bytes);
        let fits = (1..=MAX_RANK).contains(&rank)
            && self.box_extents.len() == rank
            && self.strides.len() == rank - 1;
        let swizzle = swizzle.filter(|_| fits).ok_or_else(|| {
            Fault::bad_input("a tensor map has 1 to 5 extents, a box of as many, one stride fewer, and a swizzle of 0, 32, 64 or 128 bytes")
        })?;
        let widened = |numbers: &[u32]| numbers.iter().copied().map(u64::from).collect();
        let mut map = vec![0; TENSOR_MAP_BYTES];
        for (field, values) in [
            (Field::GlobalAddress, vec![address]),
            (Field::GlobalStride, self.strides.clone()),
            (Field::GlobalDim, widened(&self.extents)),
            (Field::BoxDim, widened(&self.box_extents)),
            (Field::ElementStride, vec![1; rank]),
            (Field::Rank, vec![rank as u64 - 1]),
            (Field::Elemtype, vec![self.element as u64]),
            (Field::SwizzleMode, vec![swizzle as u64]),
            (Field::FillMode, vec![self.fills_with_nan.into()]),
        ] {
            let (start, bytes, _) = field.layout();
            for (entry, value) in map[start..].chunks_mut(bytes).zip(values) {
                entry.copy_from_slice(&value.to_le_bytes()[..bytes]);
            }
        }
        Ok(map)
    }
}

impl TensorElement {
    pub(crate) fn bytes(self) -> u64 {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::U64 | Self::S64 | Self::F64 => 8,
            _ => 4,
        }
    }
}
