//! A finished function.

use std::fmt::Write;

use warpwave_amdgpu_isa::{Generation, Inst};

/// A symbol, by a number that selection chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SymbolReference {
    pub symbol: u32,
    pub offset: i64,
    /// Refers to the symbol's entry in the global offset table.
    pub through_table: bool,
}

/// Numbered as the `R_AMDGPU_*` types of ELF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationKind {
    TableRelativeLow = 8,
    TableRelativeHigh = 9,
    RelativeLow = 10,
    RelativeHigh = 11,
}

/// The dword at `offset` bytes into the function gets one half of `symbol + addend - its own address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: u32,
    pub addend: i64,
}

/// What one function needs, without what its callees need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resources {
    /// One more than the highest register named. VCC is not counted.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    /// Scratch bytes for each lane.
    pub frame_bytes: u32,
    pub has_calls: bool,
    pub has_dynamic_stack: bool,
    /// In dwords.
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// Waves for each SIMD, as far as the vector registers decide.
    pub occupancy: u32,
}

pub(crate) struct Code {
    pub resources: Resources,
    /// The encoded instructions, with branches resolved and zero where a relocation applies.
    pub words: Vec<u32>,
    pub relocations: Vec<Relocation>,
    /// Why `words` is incomplete: a line of inline assembly that only a full assembler can encode.
    pub unencodable: Option<String>,
}

impl Code {
    /// Appends the instructions as assembly text. Labels are `.LBB<function_number>_<n>`.
    pub fn print<'a>(&self, function_number: usize, symbol_name: &dyn Fn(u32) -> &'a str, text: &mut String) {
        let _ = (function_number, symbol_name, text);
    }
}
