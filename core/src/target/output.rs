//! The result of compiling a module.

use strum::{Display, EnumIter};

use crate::ir::{FunctionId, InstId};

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub bytes: Vec<u8>,
    /// One for each function defined, if [`super::Options::report`] is set.
    pub functions: Vec<FunctionReport>,
}

/// What a function became, for comparing targets.
#[derive(Clone, Debug)]
pub struct FunctionReport {
    pub function: FunctionId,
    pub instructions: Vec<InstructionReport>,
    /// Each kind of register and how many are used, such as `("vgpr", 24)`. PTX's are virtual.
    pub registers: Vec<(&'static str, u32)>,
    /// The values spilled, where the target allocates registers.
    pub spills: Option<u32>,
    /// The waves that fit on one SIMD unit, where the target allocates registers.
    pub occupancy: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct InstructionReport {
    pub text: String,
    pub class: InstructionClass,
    /// The instruction of the prepared IR that it came from.
    pub source: Option<InstId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum InstructionClass {
    Integer,
    Float,
    Convert,
    Move,
    /// Arithmetic on a unit that a whole wave shares.
    Scalar,
    Memory,
    Matrix,
    Control,
    /// Barriers, fences, waits and no-ops.
    Wait,
    Other,
}
