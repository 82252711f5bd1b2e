//! The AMDGCN instruction table of warpwave, with its printer, encoder and decoder.
