//! Bounds on the input. Each lies above what front ends write; past one comes a refusal that names it.

/// The widest integer type.
pub const MAX_INTEGER_BITS: u32 = 8192;
/// The longest vector type.
pub const MAX_VECTOR_LANES: u32 = 16384;
/// The most bits in one vector.
pub const MAX_VECTOR_BITS: u64 = 1 << 20;
/// The most scalars and vectors in an aggregate that is used as a value.
pub const MAX_AGGREGATE_LEAVES: u64 = 65536;
/// The deepest nesting of types, constants or metadata.
pub const MAX_NESTING: u32 = 256;
/// The most DAG nodes that one function may expand to, beyond 16 for each of its instructions.
pub const MAX_DAG_NODES: usize = 1_000_000;
/// The longest input file.
pub const MAX_INPUT_BYTES: usize = 1 << 30;
/// The most instructions that one function may gain from operations that become loops, beyond 256 for each of its own.
pub const MAX_EXPANDED_INSTRUCTIONS: usize = 150_000;
/// The most string attributes that are written one by one on a function or a call.
pub const MAX_STRING_ATTRIBUTES: usize = 1024;

/// Of a generic intrinsic that becomes some instructions for each lane, such as a masked load.
pub const MAX_SPELLED_OUT_LANES: usize = 1024;
