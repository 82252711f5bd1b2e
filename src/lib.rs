//! A GPU compiler back end: LLVM IR to NVIDIA PTX and AMD code objects.

#[cfg(feature = "sim")]
pub mod run;
