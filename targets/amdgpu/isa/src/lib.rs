//! The AMDGCN instruction set as one table, and the encoder, decoder, printer and parser that it drives.
//!
//! An [`Opcode`] names an operation on every processor that has it, after its RDNA3 mnemonic where there is one.
//! Its [`Row`] describes the operands and effects. An [`Inst`] is an opcode with physical operands.

mod assemble;
mod decode;
mod dual;
mod encode;

mod immediates;
mod inst;
mod layout;
mod lookup;
mod operand;
mod parse;
mod print;
mod processors;
mod row;
mod subtarget;
mod syntax;
mod table;
mod validate;
mod waits;

pub use assemble::{Assembled, assemble};
pub use decode::{DecodeError, Decoded, decode};
pub use dual::{can_pair, encode_dual};
pub use encode::Encoded;
pub use immediates::{HardwareRegister, WaitCounts};
pub use inst::{Dpp, Encoding, Extension, Inst, Modifiers, Sdwa, SdwaSelect, SdwaUnused, Switches};
pub use lookup::Space;
pub use operand::{InlineFloat, Operand, Special, ValueType};
pub use parse::{ParseError, Parsed, parse};
pub use print::print_dual;
pub use processors::{Caches, Family, Feature, PROCESSORS, Processor};
pub use row::{
    Accepts, Access, AtomicOp, Condition, Counters, Flags, Form, Format, Kind, MatrixElement,
    MatrixShape, OperandSpec, Row, ScaledConversion, Unit,
};
pub use subtarget::{ADDRESSABLE_VECTORS, Subtarget};
pub use table::Opcode;
pub use validate::{InvalidInst, Problem};
pub use waits::Wait;
