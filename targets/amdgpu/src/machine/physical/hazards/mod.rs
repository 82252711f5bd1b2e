//! Separates the instructions that the hardware does not keep apart by itself.
//!
//! An instruction that can start a hazard leaves an [event](events), which ages as later instructions issue and crosses
//! blocks until it is too old to matter. `docs/amdgpu.md` lists every hazard with its trigger and its cure.
//!
//! ```text
//! v_add_f32 v1, v2, v3          leaves "a vector instruction wrote v1", at age 0
//! s_mov_b32 s0, 0               ages it to 1
//! s_nop 0                       added: DPP needs a distance of 2
//! v_mov_b32_dpp v4, v1 ...
//! ```

mod cdna;
mod clauses;
mod events;
mod matrix;
mod rdna;
mod rdna2;

use warpwave_amdgpu_isa::{Family, Subtarget};

use self::events::{Cause, Events};
use super::listing::{Assembly, Line, LineKind, Listing, Span};

/// The longest hazards that inline assembly may leave, in wait states, if it has a matrix instruction and if not.
const AFTER_MATRIX: u8 = 20;
const AFTER_OTHERS: u8 = 5;

pub(super) fn cure(listing: &mut Listing, subtarget: Subtarget) {
    let cure_block = match subtarget.family() {
        Family::Gfx11 | Family::Gfx12 => rdna::cure_block,
        Family::Gfx10 => rdna2::cure_block,
        Family::Gfx942 | Family::Gfx950 | Family::Gfx90a => {
            clauses::break_up(&mut listing.lines);
            cdna::cure_block
        }
    };
    listing.propagate(Events::default(), |listing, block, _, events| {
        let lines = &mut listing.lines[listing.blocks[block].lines.clone()];
        cure_block(lines, &listing.assembly, subtarget, events);
    });
}

/// What follows is unknown, so every hazard has to be over.
fn leaves_our_code(line: &Line) -> bool {
    matches!(
        line.kind,
        LineKind::Call | LineKind::Return | LineKind::Assembly
    )
}

/// Records the hazards that inline assembly leaves open, with `follow` for each of its instructions. Those within it are
/// its author's to cure, so each instruction is taken to have had no cure, and none to end another's hazard.
fn follow_assembly(
    assembly: &Assembly,
    subtarget: Subtarget,
    events: &mut Events,
    follow: impl Fn(Line, &mut Events),
) {
    match assembly.lines(subtarget) {
        Some(lines) => lines.into_iter().for_each(|line| follow(line, events)),
        None if assembly.text.contains("mfma") => {
            events.add(Cause::Unknown(AFTER_MATRIX), Span::default())
        }
        None => events.add(Cause::Unknown(AFTER_OTHERS), Span::default()),
    }
}
