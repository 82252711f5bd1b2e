//! Indexed moves: through M0 on RDNA, and in an indexing mode on CDNA.

use warpwave_amdgpu_isa::{self as isa, Inst, Opcode};

use super::emit::Emitter;
use super::listing::{Line, LineKind, Span};
use crate::machine::ir::Operand;

/// The operands that `s_set_gpr_idx_on` makes relative.
const FIRST_SOURCE: i32 = 1;
const RESULT: i32 = 8;

impl Emitter<'_> {
    pub(super) fn indexed_move(&mut self, opcode: Opcode, result: Operand, sources: &[Operand]) {
        let [to, from, index] =
            [result, sources[0], sources[1]].map(|operand| self.operand(operand));
        let (has_mode, writes) = (
            !opcode.exists_on(self.subtarget),
            opcode == Opcode::VMovreldB32,
        );
        if has_mode {
            let mode = Inst::new(Opcode::SSetGprIdxOn, &[], &[index]);
            self.push_line(
                mode.with_immediate(if writes { RESULT } else { FIRST_SOURCE }),
                LineKind::Plain,
            );
        } else {
            self.push(Opcode::SMovB32, &[isa::Operand::M0], &[index]);
        }
        let inst = Inst::new(
            if has_mode { Opcode::VMovB32 } else { opcode },
            &[to],
            &[from],
        );
        let mut line = Line::new(inst, LineKind::Plain, self.subtarget);
        line.writes[0] = Span::of(to, result.dwords());
        line.reads[..2].copy_from_slice(&[Span::of(from, sources[0].dwords()), Span::M0]);
        self.listing.lines.push(line);
        if has_mode {
            self.push(Opcode::SSetGprIdxOff, &[], &[]);
        }
    }
}
