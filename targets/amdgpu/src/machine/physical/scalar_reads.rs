//! RDNA4's hazard on SGPRs.
//!
//! Once the vector ALU has read either SGPR of a pair, the pair is *exposed* for the rest of the wave's life: the
//! hardware may let a read of it overtake a write. An `s_wait_alu` between the two cures that. The scalar ALU always
//! waits for the vector ALU's writes by itself, and a scalar load or a buffer access for every write.

use warpwave_amdgpu_isa::{Flags, Space, Unit};

use super::listing::{Facts, Line, LineKind, Listing, Span, alu_wait};
use crate::machine::ir::Exit;

/// One bit for each SGPR, up to VCC.
type Registers = u128;

const VCC: Registers = 3 << 106;
const ALL: Registers = (1 << 108) - 1;

fn registers(spans: &[Span]) -> Registers {
    let scalars = spans.iter().filter(|span| !span.is_vector());
    let set = scalars
        .flat_map(|span| span.registers())
        .fold(0, |set: Registers, register| set | 1 << register);
    // LLVM takes each trap register for `s0`. Doing so too costs a rare wait, and lets LLVM judge our code.
    set & ALL | Registers::from(set >> 108 & 0xffff != 0)
}

fn whole_pairs(set: Registers) -> Registers {
    const EVEN: Registers = Registers::MAX / 3;
    ((set | set >> 1) & EVEN) * 3
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Exposure {
    exposed: Registers,
    /// Exposed registers with a write that nothing has waited for.
    from_scalar: Registers,
    from_vector: Registers,
}

impl Facts for Exposure {
    fn absorb(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.exposed |= other.exposed;
        self.from_scalar |= other.from_scalar;
        self.from_vector |= other.from_vector;
        *self != before
    }
}

impl Exposure {
    /// Adds to `wait` what a read needs, and takes that wait as made.
    fn read(&mut self, read: Registers, by_vector_alu: bool, wait: &mut u16) {
        // The two halves of VCC count as one.
        let read = read | whole_pairs(read & VCC);
        if read & self.from_scalar != 0 {
            *wait |= alu_wait::SCALAR_RESULTS;
        }
        for (group, field) in [
            (VCC, alu_wait::VCC_FROM_VECTOR),
            (!VCC, alu_wait::SGPRS_FROM_VECTOR),
        ] {
            if by_vector_alu && read & group & self.from_vector != 0 {
                *wait |= field;
            }
            if *wait & field != 0 || !by_vector_alu && read & group & self.from_vector != 0 {
                self.from_vector &= !group;
            }
        }
        if *wait & alu_wait::SCALAR_RESULTS != 0 {
            self.from_scalar = 0;
        }
        if by_vector_alu {
            self.exposed |= whole_pairs(read);
        }
    }

    fn write(&mut self, written: Registers, by_vector_alu: bool) {
        let pending = if by_vector_alu {
            &mut self.from_vector
        } else {
            &mut self.from_scalar
        };
        *pending |= written & self.exposed;
    }

    /// `halves` is one instruction, or a pair that issues together.
    fn issue(&mut self, halves: &[Line], wait: &mut u16) {
        let line = &halves[0];
        match (line.kind, line.unit) {
            // Code that is not ours starts with nothing pending, and may expose any register.
            (LineKind::Call | LineKind::Return | LineKind::Assembly, _) => {
                self.read(ALL, true, wait);
                self.write(registers(&line.writes), false);
                if line.kind == LineKind::Assembly {
                    (self.from_scalar, self.from_vector) = (ALL, ALL);
                }
            }
            (_, Unit::ScalarMemory) => (self.from_scalar, self.from_vector) = (0, 0),
            (_, Unit::VectorMemory) if line.inst.opcode.space() == Some(Space::Buffer) => {
                (self.from_scalar, self.from_vector) = (0, 0)
            }
            (_, Unit::VectorMemory | Unit::Lds | Unit::Control) => {}
            (_, unit) => {
                let read = halves
                    .iter()
                    .fold(0, |set, half| set | registers(&half.reads));
                self.read(read, unit.is_vector_alu(), wait);
                self.write(registers(&line.writes), unit.is_vector_alu());
            }
        }
    }
}

pub(super) fn protect(listing: &mut Listing, is_kernel: bool) {
    let at_entry = Exposure {
        exposed: if is_kernel { 0 } else { ALL },
        ..Exposure::default()
    };
    listing.propagate(at_entry, |listing, block, _, exposure| {
        let block = &mut listing.blocks[block];
        let lines = &mut listing.lines[block.lines.clone()];
        for index in 0..lines.len() {
            let count = match lines[index].kind {
                LineKind::SecondOfPair | LineKind::Wait(_) => continue,
                LineKind::FirstOfPair => 2,
                _ => 1,
            };
            let mut wait = lines[index].alu_wait;
            exposure.issue(&lines[index..index + count], &mut wait);
            lines[index].alu_wait = wait;
        }
        if matches!(block.exit, Exit::Branch { opcode, .. } if opcode.row().has(Flags::READS_VCC)) {
            exposure.read(VCC, false, &mut block.alu_wait);
        }
    });
}
