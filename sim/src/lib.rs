//! Interpreters and simulators that run GPU kernels on the CPU.
