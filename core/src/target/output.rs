//! The result of compiling a module.

use strum::{Display, EnumIter};

use crate::ir::{FunctionId, InstId};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Output {
    pub bytes: Vec<u8>,
    /// One for each function defined, if [`super::Options::report`] is set.
    pub functions: Vec<FunctionReport>,
}

impl Output {
    pub fn new(bytes: Vec<u8>, functions: Vec<FunctionReport>) -> Output {
        Output { bytes, functions }
    }
}

/// What a function became, for comparing targets.
#[derive(Clone, Debug)]
#[non_exhaustive]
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

impl FunctionReport {
    pub fn new(
        function: FunctionId,
        instructions: Vec<InstructionReport>,
        registers: Vec<(&'static str, u32)>,
    ) -> Self {
        FunctionReport {
            function,
            instructions,
            registers,
            spills: None,
            occupancy: None,
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstructionReport {
    pub text: String,
    pub class: InstructionClass,
    /// The instruction of the prepared IR that it came from.
    pub source: Option<InstId>,
}

impl InstructionReport {
    pub fn new(class: InstructionClass, text: String, source: Option<InstId>) -> InstructionReport {
        InstructionReport {
            text,
            class,
            source,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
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
