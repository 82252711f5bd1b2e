//! The record of what legalization did and why, for `explain` and `compare`.

use warpwave_core::ValueType;
use warpwave_core::dag::{Extension, Memory, Opcode};
use warpwave_core::ir::InstId;
use warpwave_core::target::Action;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub source: InstId,
    /// How many decisions led to this one.
    pub depth: u32,
    pub op: Opcode,
    pub ty: ValueType,
    pub step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    /// The operation table's row for the decision's operation and type.
    Operation(Action),
    ExtendingLoad(Extension, ValueType, Action),
    TruncatingStore(ValueType, Action),
    /// No register holds the type, so this wider one is used.
    PromoteType(ValueType),
    /// No register holds the type, so it is cut into these.
    ExpandType(ValueType),
    /// The vector is cut into these packed registers.
    SplitVector(ValueType),
    /// The vector is padded to a whole number of these packed registers.
    WidenVector(ValueType),
    Scalarize,
    /// Bytes are worked on four at a time, in words.
    OnWords,
    /// The target has no such access, so it is made as these two.
    SplitAccess(Memory, ValueType, ValueType),
    /// The target has no such load, and this wider one is safe.
    WidenLoad(Memory, ValueType),
    DivisionByConstant,
    /// This many neighbouring accesses became one.
    MergeAccesses(u32),
    /// A multiplication and an addition became one operation.
    Contract,
    /// Two scalar operations became one packed operation.
    Pack,
}
