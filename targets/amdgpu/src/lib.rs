//! The AMD GPU target of warpwave.
