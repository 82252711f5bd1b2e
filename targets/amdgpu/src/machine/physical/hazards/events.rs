//! The recent instructions that a later one may have to keep its distance from.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{MatrixShape, Opcode};

use super::matrix::{MatrixUnit, Reader};
use crate::machine::physical::listing::{Facts, Line, LineKind, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// A vector ALU instruction wrote these VGPRs.
    VectorWrite,
    /// A load writes them. Only DPP minds that, and perhaps only in LLVM's caution.
    Load,
    /// One wrote these SGPRs, VCC or EXEC.
    ScalarWrite,
    TranscendentalWrite,
    /// It wrote only a part of the register that is not its lowest.
    PartialWrite,
    DotWrite(Opcode),
    /// One wrote these VGPRs, and a product of doubles followed.
    WriteBeforeDoubles,
    MatrixWrite(MatrixShape, MatrixUnit),
    /// A matrix instruction is still reading its accumulator.
    MatrixRead(MatrixShape),
    /// A store of more than two dwords is still reading its data.
    WideStoreRead,
    M0Write,
    HardwareRegisterWrite,
    /// A floating-point atomic has yet to read the denormal mode.
    FloatAtomic,
    /// Inline assembly that could not be read, whose hazards last at most this long.
    Unknown(u8),
}

impl Cause {
    /// The longest distance, in wait states, that any instruction must keep from it.
    pub(super) fn lifetime(self) -> u8 {
        match self {
            Cause::TranscendentalWrite | Cause::PartialWrite | Cause::M0Write => 1,
            Cause::VectorWrite
            | Cause::WriteBeforeDoubles
            | Cause::Load
            | Cause::WideStoreRead
            | Cause::HardwareRegisterWrite => 2,
            Cause::Unknown(longest) => longest,
            Cause::DotWrite(_) | Cause::FloatAtomic => 3,
            Cause::ScalarWrite => 5,
            Cause::MatrixRead(shape) => shape.passes - 1,
            Cause::MatrixWrite(shape, unit) => {
                let [by_alu, by_memory] =
                    [Reader::Alu, Reader::Memory].map(|reader| unit.result_latency(shape, reader));
                by_alu.max(by_memory)
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Event {
    pub cause: Cause,
    pub span: Span,
    /// Wait states since the event on CDNA, and vector ALU instructions on RDNA.
    pub age: u8,
    /// Transcendental instructions since the event.
    pub transcendentals: u8,
}

#[derive(Clone, Default)]
pub(super) struct Events(pub SmallVec<[Event; 4]>);

impl Events {
    pub(super) fn add(&mut self, cause: Cause, span: Span) {
        self.0.push(Event {
            cause,
            span,
            age: 0,
            transcendentals: 0,
        });
    }

    /// Lets wait states pass.
    pub(super) fn age(&mut self, wait_states: u8) {
        self.0.retain(|event| {
            event.age += wait_states;
            event.age < event.cause.lifetime()
        });
    }
}

impl Facts for Events {
    fn absorb(&mut self, other: &Self) -> bool {
        let known = self.0.len();
        for event in &other.0 {
            let covers = |known: &Event| {
                (known.cause, known.span) == (event.cause, event.span)
                    && known.age <= event.age
                    && known.transcendentals <= event.transcendentals
            };
            if !self.0.iter().any(covers) {
                self.0.push(*event);
            }
        }
        self.0.len() > known
    }
}

pub(super) fn wait_states_of(line: &Line) -> u8 {
    match line.kind {
        LineKind::Assembly | LineKind::Wait(_) | LineKind::LdsLoads(_) => 0,
        _ if line.inst.opcode == Opcode::SNop => (line.inst.immediate & 7) as u8 + 1,
        _ => 1,
    }
}
