//! The AMD GPU target of warpwave.

mod machine;
