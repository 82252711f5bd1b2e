//! What the shared passes must be told about the vendor that a module was written for.

use warpwave_core::ir::{Align, DataLayout, InstId, Module, Value};
use warpwave_core::{Error, Result};

use crate::edit::{Change, Editor};

/// A module's intrinsics and conventions, as far as they are not its target's own. The defaults assume none.
pub trait Dialect: Sync {
    /// If the module was written for another vendor, the layout that it has unless it states one.
    fn foreign_layout(&self) -> Option<DataLayout> {
        None
    }

    /// Adapts what lies outside the bodies, before any pass runs.
    fn adapt(&self, _module: &mut Module) -> Result<()> {
        Ok(())
    }

    /// Whether an intrinsic that the target does not know has no effect.
    fn is_pure(&self, _intrinsic: &str) -> bool {
        false
    }

    /// Whether inline assembly only computes its results from its operands, so that it may run anywhere, or once for two.
    fn is_arithmetic(&self, _template: &str) -> bool {
        false
    }

    /// Whether calls of this function ask about the compilation, and get an [`Dialect::answer`].
    fn is_question(&self, _function: &str) -> bool {
        false
    }

    fn answer(&self, _editor: &mut Editor, _call: InstId) -> Result<Value> {
        Err(Error::internal("the dialect has no questions"))
    }

    /// Emits neutral instructions, without a branch, that give exactly what a call of a pure intrinsic does. It is asked
    /// where all arguments are constants, so that they fold.
    fn restate(&self, _editor: &mut Editor, _call: InstId) -> Option<Value> {
        None
    }

    /// How a variadic argument of this natural alignment lies in its buffer.
    fn variadic_alignment(&self, natural: Align) -> Align {
        natural
    }

    /// Replaces the accesses that the target has only intrinsics for. It runs after the expansions, which make accesses.
    fn finish(&self, _editor: &mut Editor) -> Result<Change> {
        Ok(Change::Nothing)
    }

    /// Replaces the intrinsics that the target lacks. It runs after inlining and SROA, which bring the loads of launch
    /// data to the calls that give its address.
    fn translate(&self, _editor: &mut Editor) -> Result<Change> {
        Ok(Change::Nothing)
    }
}

/// For a module that needs nothing of any vendor.
pub struct Neutral;

impl Dialect for Neutral {}
