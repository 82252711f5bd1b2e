//! The IR passes that only make code faster, and the analyses that they share.

pub(crate) mod addresses;
mod affine;
pub(crate) mod call_effects;
mod cost;
pub(crate) mod divisions;
mod facts;
pub(crate) mod footprints;
pub(crate) mod if_conversion;
mod induction;
pub(crate) mod inline;
pub(crate) mod licm;
pub(crate) mod lookups;
pub(crate) mod narrow_phis;
pub(crate) mod narrow_tests;
pub(crate) mod rotate;
pub(crate) mod shared_variables;
pub(crate) mod simplify;
pub(crate) mod sink;
pub(crate) mod sroa;
pub(crate) mod stack_slots;
pub(crate) mod tail_recursion;
pub(crate) mod threading;
mod uniformity;
pub(crate) mod unroll;
pub(crate) mod unswitch;
