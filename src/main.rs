//! The `warpwave` command.

fn main() {}
