//! Pairs of instructions that need something between them. `docs/amdgpu.md` lists each with its cure.

use warpwave_amdgpu_isa::{
    Family, Feature, Flags, Kind, Modifiers, Opcode, Operand, Subtarget, Unit,
};

use super::cdna;
use super::scalar_reads::ScalarReads;
use crate::Fault;
use crate::amdgcn::step::{Operation, Step};

/// A transcendental result is unsafe to read until more vector ALU instructions than this have followed it...
const TRANSCENDENTAL_REACH: u64 = 5;
/// ...or more transcendental ones than this.
const TRANSCENDENTAL_DEPTH: usize = 1;

/// How far back a clause is checked. LLVM looks no further, and its code must pass.
const CLAUSE_REACH: usize = 5;

/// A recent instruction that later ones may conflict with.
struct Recent<'a> {
    step: &'a Step,
    /// The time just after it issued.
    at: u64,
    /// The time from which it is harmless.
    until: u64,
}

pub(in crate::amdgcn) struct Hazards<'a> {
    subtarget: Subtarget,
    allows_replay: bool,
    /// Counts wait states on CDNA and RDNA2, and vector ALU instructions since RDNA3.
    now: u64,
    recent: Vec<Recent<'a>>,
    /// RDNA3: the last vector ALU instruction, and whether a `v_nop` has followed it.
    last_vector: Option<(&'a Step, bool)>,
    /// The end of the unbroken run of scalar or of vector memory instructions that leads up to the next.
    clause: Vec<&'a Step>,
    scalar_reads: ScalarReads,
}

fn wait_states(operation: &Operation) -> u64 {
    if operation.inst.opcode == Opcode::SNop {
        (operation.inst.immediate & 15) as u64 + 1
    } else {
        1
    }
}

fn violation(trigger: &str, earlier: &Step, cure: &str) -> Fault {
    Fault::undefined(format!(
        "hazard: {trigger}; after `{}` it needs {cure}",
        earlier.text()
    ))
}

impl<'a> Hazards<'a> {
    pub(in crate::amdgcn) fn new(subtarget: Subtarget, allows_replay: bool) -> Self {
        Self {
            subtarget,
            allows_replay,
            now: 0,
            recent: Vec::new(),
            last_vector: None,
            clause: Vec::new(),
            scalar_reads: ScalarReads::default(),
        }
    }

    /// Faults if the step follows another too closely, and else records it.
    pub(in crate::amdgcn) fn issue(&mut self, step: &'a Step) -> Result<(), Fault> {
        if self.allows_replay {
            self.extend_clause(step)?;
        }
        if self.subtarget.has(Feature::SCALAR_READ_BUG) {
            self.scalar_reads.issue(step)?;
        }
        match self.subtarget.family() {
            Family::Gfx11 | Family::Gfx12 => self.issue_on_rdna(step)?,
            Family::Gfx10 => self.issue_on_rdna2(step)?,
            Family::Gfx942 | Family::Gfx950 | Family::Gfx90a => self.issue_on_cdna(step)?,
        }
        self.recent.retain(|recent| recent.until > self.now);
        Ok(())
    }

    fn remember(&mut self, step: &'a Step, reach: u64) {
        if reach > 0 {
            self.recent.push(Recent {
                step,
                at: self.now,
                until: self.now + reach,
            });
        }
    }

    fn issue_on_cdna(&mut self, step: &'a Step) -> Result<(), Fault> {
        let later = &step.operation;
        for recent in &self.recent {
            let elapsed = self.now - recent.at;
            if let Some((trigger, needed)) =
                cdna::violated_rule(&recent.step.operation, later, elapsed, self.subtarget)
            {
                return Err(violation(
                    trigger,
                    recent.step,
                    &format!("{needed} wait states and has {elapsed}"),
                ));
            }
        }
        if self.subtarget.has(Feature::DOUBLE_PRODUCT_BUG)
            && let [.., write, product] = &self.recent[..]
            && write.at + 1 == self.now
            && cdna::hides_write(&write.step.operation, &product.step.operation, later)
        {
            return Err(violation(
                "a memory instruction reads a VGPR that was written just before a product of doubles",
                write.step,
                "2 wait states and has 1",
            ));
        }
        self.now += wait_states(later);
        self.remember(step, cdna::reach(later));
        Ok(())
    }

    fn issue_on_rdna2(&mut self, step: &'a Step) -> Result<(), Fault> {
        let Operation { inst, row, .. } = &step.operation;
        if row.unit.is_vector_alu()
            || matches!(inst.opcode, Opcode::SWaitcnt | Opcode::SWaitcntVscnt)
        {
            self.recent.clear();
        }
        if let (Opcode::SDenormMode, Some(atomic)) = (inst.opcode, self.recent.last()) {
            return Err(violation(
                "the denormal mode changes under a floating-point atomic",
                atomic.step,
                "3 wait states",
            ));
        }
        self.now += wait_states(&step.operation);
        if self.subtarget.has(Feature::ATOMIC_MODE_BUG)
            && row.unit == Unit::VectorMemory
            && matches!(row.kind, Kind::Atomic(_, ty) if ty.is_float())
        {
            self.remember(step, 3);
        }
        Ok(())
    }

    fn issue_on_rdna(&mut self, step: &'a Step) -> Result<(), Fault> {
        let Operation { inst, row, .. } = &step.operation;
        let drains_vector_alu = matches!(row.unit, Unit::Lds | Unit::VectorMemory)
            || inst.opcode == Opcode::SWaitcntDepctr && inst.immediate >> 12 == 0;
        if drains_vector_alu {
            self.recent.clear();
        }
        if !row.unit.is_vector_alu() {
            return Ok(());
        }
        for recent in &self.recent {
            if step
                .operations()
                .any(|later| reads_result(&recent.step.operation, later))
            {
                let trigger = "a vector ALU instruction reads a fresh transcendental result";
                return Err(violation(
                    trigger,
                    recent.step,
                    "s_waitcnt_depctr depctr_va_vdst(0)",
                ));
            }
        }
        if let Some((earlier, is_padded)) = &self.last_vector {
            check_neighbours(earlier, *is_padded, &step.operation)?;
        }
        self.now += 1;
        match &mut self.last_vector {
            Some((_, is_padded)) if inst.opcode == Opcode::VNop => *is_padded = true,
            last => *last = Some((step, false)),
        }
        if row.unit == Unit::Transcendental && self.subtarget.has(Feature::TRANSCENDENTAL_USE_BUG) {
            self.recent
                .drain(..self.recent.len().saturating_sub(TRANSCENDENTAL_DEPTH));
            self.remember(step, TRANSCENDENTAL_REACH + 1);
        }
        Ok(())
    }

    /// A page fault replays a whole clause, so none of its members may overwrite a source of any of them.
    fn extend_clause(&mut self, step: &'a Step) -> Result<(), Fault> {
        let later = &step.operation;
        if self
            .clause
            .last()
            .is_some_and(|last| last.operation.row.unit != later.row.unit)
        {
            self.clause.clear();
        }
        if !matches!(later.row.unit, Unit::ScalarMemory | Unit::VectorMemory) {
            return Ok(());
        }
        let overwrites =
            |writer: &Operation, reader: &Operation| reader.reads_any(writer.writes[0]);
        let conflicts = |earlier: &Operation| {
            earlier.inst.defs[0] != Operand::None
                && [earlier, later]
                    .into_iter()
                    .any(|writer| overwrites(writer, earlier) || overwrites(writer, later))
        };
        if let Some(member) = self
            .clause
            .iter()
            .find(|member| conflicts(&member.operation))
        {
            return Err(violation(
                "a memory clause that XNACK may replay overwrites its own source",
                member,
                "1 wait state",
            ));
        }
        self.clause
            .drain(..self.clause.len().saturating_sub(CLAUSE_REACH - 1));
        self.clause.push(step);
        Ok(())
    }
}

/// Whether `later` reads a register, or the same half of one, that `earlier` writes.
fn reads_result(earlier: &Operation, later: &Operation) -> bool {
    let written_half = (earlier.row.defs()[0].ty.bits() == 16)
        .then_some(earlier.inst.modifiers.op_sel & Modifiers::RESULT_HIGH != 0);
    later
        .row
        .sources()
        .iter()
        .zip(later.reads)
        .enumerate()
        .any(|(index, (spec, read))| {
            let bit = if spec.tied {
                Modifiers::RESULT_HIGH
            } else {
                1 << index
            };
            let is_half = spec.ty.bits() == 16 && !later.row.has(Flags::MIXED);
            let reads_other_half =
                is_half && written_half == Some(later.inst.modifiers.op_sel & bit == 0);
            read.overlaps(earlier.writes[0]) && !reads_other_half
        })
}

/// RDNA3's rules for two vector ALU instructions with no other between them.
fn check_neighbours(earlier: &Step, is_padded: bool, later: &Operation) -> Result<(), Fault> {
    let first = &earlier.operation;
    let is_permlane = matches!(
        later.inst.opcode,
        Opcode::VPermlane16B32 | Opcode::VPermlanex16B32 | Opcode::VPermlane64B32
    );
    if is_permlane && first.row.has(Flags::WRITES_EXEC) {
        return Err(violation(
            "v_permlane follows a comparison that writes EXEC",
            earlier,
            "a vector ALU instruction other than v_nop",
        ));
    }
    let are_matrices = first.row.unit == Unit::Matrix && later.row.unit == Unit::Matrix;
    if are_matrices
        && !is_padded
        && later.reads[..2]
            .iter()
            .any(|factor| factor.overlaps(first.writes[0]))
    {
        return Err(violation(
            "a WMMA factor is the previous WMMA's result",
            earlier,
            "a v_nop",
        ));
    }
    Ok(())
}
