//! The result of compiling a module.

use strum::{Display, EnumIter};

use crate::ir::{FunctionId, InstId};

/// A compiled module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Output {
    /// In the form that [`super::Options::file_type`] asked for.
    pub bytes: Vec<u8>,
    /// One for each function defined, if [`super::Options::report`] is set.
    pub functions: Vec<FunctionReport>,
}

impl Output {
    /// The code, with a report for each function or none.
    pub fn new(bytes: Vec<u8>, functions: Vec<FunctionReport>) -> Output {
        Output { bytes, functions }
    }
}

/// What a function became, for comparing targets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionReport {
    /// Its number in the prepared module.
    pub function: FunctionId,
    /// In the order of the code.
    pub instructions: Vec<InstructionReport>,
    /// Each kind of register and how many are used, such as `("vgpr", 24)`. PTX's are virtual.
    pub registers: Vec<(&'static str, u32)>,
    /// The values spilled, where the target allocates registers.
    pub spills: Option<u32>,
    /// The waves that fit on one SIMD unit, where the target allocates registers.
    pub occupancy: Option<u32>,
}

impl FunctionReport {
    /// A report that knows nothing of spills and occupancy.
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

/// One emitted instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstructionReport {
    /// As assembly text has it.
    pub text: String,
    /// What kind of work it does.
    pub class: InstructionClass,
    /// The instruction of the prepared IR that it came from.
    pub source: Option<InstId>,
    /// The scheduler's estimate of the cycles until the next instruction issues, for one wave alone.
    pub cycles: Option<u32>,
}

impl InstructionReport {
    /// An instruction, and the IR instruction that it came from.
    pub fn new(class: InstructionClass, text: String, source: Option<InstId>) -> InstructionReport {
        InstructionReport {
            text,
            class,
            source,
            cycles: None,
        }
    }
}

/// The kinds of instruction that `compare` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum InstructionClass {
    /// Integer arithmetic, logic and comparisons.
    Integer,
    /// Floating-point arithmetic and comparisons.
    Float,
    /// From one type to another.
    Convert,
    /// Copies, selects and permutations.
    Move,
    /// Arithmetic on a unit that a whole wave shares.
    Scalar,
    /// Loads, stores and atomics.
    Memory,
    /// Matrix products.
    Matrix,
    /// Branches, calls and returns.
    Control,
    /// Barriers, fences, waits and no-ops.
    Wait,
    /// Whatever fits no other class.
    Other,
}
