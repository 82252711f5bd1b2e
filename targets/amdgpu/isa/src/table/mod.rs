//! The instruction table. Rows that share operands and flags form a group:
//!
//! ```text
//! [results] = [sources], FLAGS => {
//!     Variant "mnemonic" [FEATURE that it needs, if any] (Family Format number "mnemonic there, if it differs", ...) Kind;
//! }
//! ```
//!
//! A family has its [parent's](Family::parent) form unless the row gives another, or ends its list with
//! `; not Family, ...`. It has its [namesake's](Family::namesake) mnemonic unless the row gives another.
//!
//! Each file is a macro that adds its rows to the earlier ones and calls the next, so that one enum holds them all.
//! The arrays contain no pointers, which spares a starting process their relocations.

mod cdna2;
mod cdna4;
mod compare;
mod matrix;
mod memory;
mod rdna4;
mod scalar;
mod specs;
mod vector;

use cdna2::cdna2_rows;
use cdna4::cdna4_rows;
use compare::compare_rows;
use matrix::matrix_rows;
use memory::memory_rows;
use rdna4::rdna4_rows;
use scalar::scalar_rows;
use specs::*;
use strum::EnumCount;
use vector::vector_rows;

use crate::AtomicOp::*;
use crate::Condition::*;
use crate::Kind::*;
use crate::ValueType::*;
use crate::{
    Access, Family, Feature, Flags, Form, Format, Kind, MatrixElement as Of, OperandSpec, Row,
    Subtarget, Unit,
};
use Opcode::*;

/// A mnemonic's characters, then its length in the last byte.
type Mnemonic = [u8; 36];

macro_rules! or_else {
    (; $default:expr) => {
        $default
    };
    ($value:expr; $default:expr) => {
        $value
    };
}

macro_rules! flag_bits {
    (PLAIN) => { 0 };
    ($($flag:ident)|+) => { 0 $(| Flags::$flag.bits())+ };
}

macro_rules! define_table {
    (; $($defs:tt = $sources:tt, $($flag:ident)|+ => $rows:tt)*) => {
        define_table! { $($defs $sources (flag_bits!($($flag)|+)) $rows)* }
    };
    ($($defs:tt $sources:tt $flags:tt {
        $($name:ident $mnemonic:literal $([$needs:ident])? ($($family:ident $format:ident $number:literal $($renamed:literal)?),+
            $(; not $($lacking:ident),+)?)
            $($kind:expr)?;)*
    })*) => {
        /// An operation, named after its RDNA3 mnemonic if it has one and else after that of the first family that does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u16)]
        pub enum Opcode {
            $($(#[doc = $mnemonic] $name,)*)*
        }

        const OPCODES: &[Opcode] = &[$($($name,)*)*];

        static ROWS: [Row; OPCODES.len()] = [$($(
            row(&$defs, &$sources, $flags, or_else!($($kind)?; Other), or_else!($(Feature::$needs)?; Feature::empty()),
                &[$((Family::$family, Form { format: Format::$format, number: $number })),+], &[$($(Family::$lacking),+)?]),
        )*)*];

        static MNEMONICS: [[Mnemonic; OPCODES.len()]; Family::COUNT] = mnemonics(&[$($(
            ($mnemonic, &[$($((Family::$family, $renamed),)?)+]),
        )*)*]);
    };
}

scalar_rows! { vector_rows compare_rows memory_rows rdna4_rows cdna4_rows cdna2_rows matrix_rows define_table; }

impl Opcode {
    /// Every opcode, in the order of the enum.
    pub const ALL: &'static [Self] = OPCODES;

    pub const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The format and number on a processor, if the opcode exists there.
    pub const fn form(self, subtarget: Subtarget) -> Option<Form> {
        let row = self.row();
        if subtarget.has(row.needs) {
            row.forms[subtarget.family() as usize]
        } else {
            None
        }
    }

    pub const fn exists_on(self, subtarget: Subtarget) -> bool {
        self.form(subtarget).is_some()
    }

    /// The mnemonic without an encoding suffix. Where the opcode does not exist, that of another family.
    pub fn mnemonic(self, subtarget: Subtarget) -> &'static str {
        self.mnemonic_in(subtarget.family())
    }

    pub(crate) fn mnemonic_in(self, family: Family) -> &'static str {
        let [characters @ .., length] = &MNEMONICS[family as usize][self as usize];
        std::str::from_utf8(&characters[..usize::from(*length)]).unwrap_or_default()
    }
}

const fn padded<const N: usize>(specs: &[OperandSpec]) -> [OperandSpec; N] {
    let mut all = [ABSENT; N];
    all.split_at_mut(specs.len()).0.copy_from_slice(specs);
    all
}

const fn unit(format: Format, flags: Flags, kind: Kind) -> Unit {
    match format {
        Format::Sopp => Unit::Control,
        Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Unit::ScalarAlu,
        Format::Smem => Unit::ScalarMemory,
        Format::Ds => Unit::Lds,
        Format::Flat | Format::Global | Format::Scratch | Format::Mubuf | Format::Mtbuf => {
            Unit::VectorMemory
        }
        _ if matches!(kind, Matrix(_)) => Unit::Matrix,
        _ if flags.contains(Flags::TRANSCENDENTAL) => Unit::Transcendental,
        _ => Unit::VectorAlu,
    }
}

const fn row(
    defs: &[OperandSpec],
    sources: &[OperandSpec],
    flags: u32,
    kind: Kind,
    needs: Feature,
    on: &[(Family, Form)],
    lacking: &[Family],
) -> Row {
    let mut forms = [None; Family::COUNT];
    let mut index = 0;
    while index < on.len() {
        forms[on[index].0 as usize] = Some(on[index].1);
        index += 1;
    }
    index = 0;
    while index < Family::COUNT {
        if let (None, Some(parent)) = (forms[index], Family::ALL[index].parent()) {
            forms[index] = forms[parent as usize];
        }
        index += 1;
    }
    index = 0;
    while index < lacking.len() {
        forms[lacking[index] as usize] = None;
        index += 1;
    }
    let mut flags = Flags::from_bits_retain(flags).union(match kind {
        Load(_) | LoadPair(_) | TransposingLoad(_) => Flags::READS_MEMORY,
        Store(_) | StorePair(_) => Flags::WRITES_MEMORY,
        Atomic(..) | LoadToLds(_) => Flags::READS_MEMORY.union(Flags::WRITES_MEMORY),
        _ => Flags::empty(),
    });
    let unit = unit(on[0].1.format, flags, kind);
    if unit.is_vector() && !flags.contains(Flags::IGNORES_EXEC) {
        flags = flags.union(Flags::READS_EXEC);
    }
    let (def_count, source_count) = (defs.len() as u8, sources.len() as u8);
    let is_packed = matches!(on[0].1.format, Format::Vop3p) && !flags.contains(Flags::MIXED);
    Row {
        usual_op_sel_hi: if is_packed {
            (1 << source_count) - 1
        } else {
            0
        },
        flags,
        kind,
        unit,
        defs: padded(defs),
        sources: padded(sources),
        def_count,
        source_count,
        needs,
        forms,
    }
}

const fn mnemonic(text: &str) -> Mnemonic {
    let mut bytes = [0; 36];
    let [characters @ .., length] = &mut bytes;
    characters
        .split_at_mut(text.len())
        .0
        .copy_from_slice(text.as_bytes());
    *length = text.len() as u8;
    bytes
}

/// Each row has its usual mnemonic and the families that rename it. A family's lie together, in few pages.
const fn mnemonics<const N: usize>(
    rows: &[(&str, &[(Family, &str)]); N],
) -> [[Mnemonic; N]; Family::COUNT] {
    let mut all = [[mnemonic(""); N]; Family::COUNT];
    let mut index = 0;
    while index < N * Family::COUNT {
        let (family, row) = (index % Family::COUNT, index / Family::COUNT);
        let (usual, mut renamed) = rows[row];
        all[family][row] = match Family::ALL[family].namesake() {
            Some(namesake) => all[namesake as usize][row],
            None => mnemonic(usual),
        };
        while let [(listed, text), rest @ ..] = renamed {
            if *listed as usize == family {
                all[family][row] = mnemonic(text);
            }
            renamed = rest;
        }
        index += 1;
    }
    all
}
