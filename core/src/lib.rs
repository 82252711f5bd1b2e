//! Types, LLVM IR, the SelectionDAG and the target interface of warpwave.
