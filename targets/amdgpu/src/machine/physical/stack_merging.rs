//! Joins neighbouring accesses to the stack whose registers and offsets both follow each other.
//!
//! Spills, saved registers and stack arguments are written dword by dword, and only assignment tells which are adjacent.

use warpwave_amdgpu_isa::{Access, Inst, Kind, Opcode, Operand, Space, Subtarget, Unit};

use super::listing::{Line, LineKind, Listing};
use crate::machine::Hardware;
use crate::machine::ir::Bank;

const BY_DWORDS: [Access; 4] = [Access::B32, Access::B64, Access::B96, Access::B128];

pub(super) fn merge(listing: &mut Listing, subtarget: Subtarget) {
    let mut kept = 0;
    for block in &mut listing.blocks {
        let start = kept;
        for index in block.lines.clone() {
            let previous = listing.lines[start..kept].last();
            match previous.and_then(|previous| join(previous, &listing.lines[index], subtarget)) {
                Some(joined) => listing.lines[kept - 1] = joined,
                None => {
                    if kept != index {
                        listing.lines[kept] = listing.lines[index];
                    }
                    kept += 1;
                }
            }
        }
        block.lines = start..kept;
    }
    listing.lines.truncate(kept);
}

/// For a plain access of whole dwords that no VGPR addresses: whether it loads, its first VGPR and its dwords.
fn stack_access(line: &Line) -> Option<(bool, u8, u8)> {
    let inst = &line.inst;
    if line.unit != Unit::VectorMemory
        || line.kind != LineKind::Plain
        || inst.opcode.space() != Some(Space::Scratch)
    {
        return None;
    }
    let (is_load, access, Operand::Vgpr(first)) = (match inst.opcode.row().kind {
        Kind::Load(access) => (true, access, inst.defs[0]),
        Kind::Store(access) => (false, access, inst.sources[2]),
        _ => return None,
    }) else {
        return None;
    };
    let dwords = BY_DWORDS.iter().position(|&each| each == access)? as u8 + 1;
    (inst.sources[0] == Operand::None && inst.modifiers.switches.is_empty())
        .then_some((is_load, first, dwords))
}

fn join(low: &Line, high: &Line, subtarget: Subtarget) -> Option<Line> {
    let (is_load, first, dwords) = stack_access(low)?;
    let (is_also_load, next, more) = stack_access(high)?;
    let access = *BY_DWORDS.get(usize::from(dwords + more - 1))?;
    let follows = is_load == is_also_load
        && first.checked_add(dwords) == Some(next)
        && low.inst.sources[1] == high.inst.sources[1]
        && low.inst.immediate + 4 * i32::from(dwords) == high.inst.immediate;
    let is_aligned = u32::from(first) % subtarget.alignment(Bank::Vector, dwords + more) == 0;
    let with_access = if is_load { Opcode::load } else { Opcode::store };
    let opcode = with_access(Space::Scratch, access).filter(|_| follows && is_aligned)?;
    Some(Line {
        origin: low.origin,
        ..Line::new(Inst { opcode, ..low.inst }, LineKind::Plain, subtarget)
    })
}
