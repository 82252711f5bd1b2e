//! The NVIDIA PTX target of warpwave.
