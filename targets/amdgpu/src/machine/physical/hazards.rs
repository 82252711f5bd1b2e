//! Separates the instructions that the hardware does not keep apart by itself.
//!
//! An instruction that can start a hazard leaves an [`Event`], which ages as later instructions issue and crosses
//! blocks until it is too old to matter. `docs/amdgpu.md` lists every hazard with its trigger and its cure.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{
    Extension, Family, Feature, Flags, Kind, MatrixElement, MatrixShape, Modifiers, Opcode,
    SdwaSelect, Space, Subtarget, Unit,
};

use super::listing::{Assembly, Facts, Line, LineKind, Listing, REGISTER_COUNT, Span, alu_wait};

/// Whose distances hold after a matrix instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MatrixUnit {
    Cdna2,
    Cdna3,
    Cdna4,
}

impl MatrixUnit {
    fn of(subtarget: Subtarget) -> Self {
        if subtarget.has(Feature::ONE_MATRIX_PIPE) {
            Self::Cdna2
        } else if subtarget.has(Feature::LATER_MATRIX_RESULTS) {
            Self::Cdna4
        } else {
            Self::Cdna3
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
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

#[derive(Clone, Copy, PartialEq, Eq)]
struct Event {
    cause: Cause,
    span: Span,
    /// Wait states since the event on CDNA, and vector ALU instructions on RDNA.
    age: u8,
    /// Transcendental instructions since the event.
    transcendentals: u8,
}

#[derive(Clone, Default)]
struct Events(SmallVec<[Event; 4]>);

impl Events {
    fn add(&mut self, cause: Cause, span: Span) {
        self.0.push(Event {
            cause,
            span,
            age: 0,
            transcendentals: 0,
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

pub(super) fn cure(listing: &mut Listing, subtarget: Subtarget) {
    let visit = match subtarget.family() {
        Family::Gfx11 | Family::Gfx12 => rdna_block,
        Family::Gfx10 => rdna2_block,
        Family::Gfx942 | Family::Gfx950 | Family::Gfx90a => {
            break_memory_clauses(&mut listing.lines);
            cdna_block
        }
    };
    listing.propagate(Events::default(), |listing, block, _, events| {
        visit(
            &mut listing.lines[listing.blocks[block].lines.clone()],
            &listing.assembly,
            subtarget,
            events,
        );
    });
}

/// What follows is unknown, so every hazard has to be over.
fn leaves_our_code(line: &Line) -> bool {
    matches!(
        line.kind,
        LineKind::Call | LineKind::Return | LineKind::Assembly
    )
}

/// Records the hazards that inline assembly leaves open. Those within it are its author's to cure, so each instruction
/// is taken to have had no cure, and none to end another's hazard.
fn follow_assembly(assembly: &Assembly, subtarget: Subtarget, events: &mut Events) {
    const AFTER_MATRIX: u8 = 20;
    const AFTER_OTHERS: u8 = 5;
    let Some(lines) = assembly.lines(subtarget) else {
        let has_matrix = assembly.text.contains("mfma");
        let longest = if has_matrix {
            AFTER_MATRIX
        } else {
            AFTER_OTHERS
        };
        return events.add(Cause::Unknown(longest), Span::default());
    };
    for mut line in lines {
        match subtarget.family() {
            Family::Gfx11 | Family::Gfx12 => {
                let mut own = Events::default();
                rdna_block(std::slice::from_mut(&mut line), &[], subtarget, &mut own);
                events.absorb(&own);
            }
            Family::Gfx10 => rdna2_events(&line, subtarget, events),
            Family::Gfx942 | Family::Gfx950 | Family::Gfx90a => {
                age(events, wait_states_of(&line));
                cdna_events(&line, subtarget, events);
            }
        }
    }
}

fn wait_states_of(line: &Line) -> u8 {
    match line.kind {
        LineKind::Assembly | LineKind::Wait(_) | LineKind::LdsLoads(_) => 0,
        _ if line.inst.opcode == Opcode::SNop => (line.inst.immediate & 7) as u8 + 1,
        _ => 1,
    }
}

fn age(events: &mut Events, wait_states: u8) {
    events.0.retain(|event| {
        event.age += wait_states;
        event.age < lifetime(event.cause)
    });
}

/// How many vector ALU instructions, or transcendental ones, put a transcendental result out of danger.
const TRANSCENDENTAL_USE_DISTANCE: (u8, u8) = (6, 2);

fn rdna_block(
    lines: &mut [Line],
    assembly: &[Assembly],
    subtarget: Subtarget,
    events: &mut Events,
) {
    for index in 0..lines.len() {
        let line = &lines[index];
        if events.0.is_empty()
            && !matches!(line.unit, Unit::Transcendental | Unit::Matrix)
            && line.kind != LineKind::Assembly
            && !line.writes_any(Span::EXEC)
            || line.kind == LineKind::SecondOfPair
        {
            continue;
        }
        let halves = &lines[index..index + 1 + usize::from(line.kind == LineKind::FirstOfPair)];
        let (mut waits_for_vector_alu, mut needs_vector_no_op) = (
            line.alu_wait & alu_wait::VECTOR_RESULTS != 0,
            line.needs_vector_no_op,
        );
        let mut needs_vector_move = line.needs_vector_move;
        for event in &events.0 {
            if event.cause == Cause::TranscendentalWrite {
                let is_read = line.unit.is_vector_alu()
                    && halves.iter().any(|half| half.reads_any(event.span));
                waits_for_vector_alu |= is_read || leaves_our_code(line);
            } else if let Cause::Unknown(_) = event.cause {
                (waits_for_vector_alu, needs_vector_move) = (true, true);
            } else if event.cause == Cause::ScalarWrite {
                // Only inline assembly compares into EXEC, and `v_nop` does not part that from a `v_permlane`.
                needs_vector_move |= line.unit.is_vector_alu() || leaves_our_code(line);
            } else {
                let is_factor = line.unit == Unit::Matrix
                    && line.reads[..2].iter().any(|read| read.overlaps(event.span));
                needs_vector_no_op |= is_factor || leaves_our_code(line);
            }
        }
        // A memory instruction waits for the vector ALU by itself.
        let drains = waits_for_vector_alu || matches!(line.unit, Unit::VectorMemory | Unit::Lds);
        events.0.retain(|event| {
            if event.cause != Cause::TranscendentalWrite {
                return !line.unit.is_vector_alu() && !needs_vector_no_op && !needs_vector_move;
            }
            event.age += u8::from(line.unit.is_vector_alu());
            event.transcendentals += u8::from(line.unit == Unit::Transcendental);
            !drains
                && event.age < TRANSCENDENTAL_USE_DISTANCE.0
                && event.transcendentals < TRANSCENDENTAL_USE_DISTANCE.1
        });
        match (line.unit, line.inst.opcode.row().kind) {
            (Unit::Transcendental, _) if subtarget.has(Feature::TRANSCENDENTAL_USE_BUG) => {
                events.add(Cause::TranscendentalWrite, line.writes[0])
            }
            (_, Kind::Matrix(shape)) => events.add(
                Cause::MatrixWrite(shape, MatrixUnit::of(subtarget)),
                line.writes[0],
            ),
            (Unit::VectorAlu, _) if line.inst.opcode.row().has(Flags::WRITES_EXEC) => {
                events.add(Cause::ScalarWrite, Span::EXEC)
            }
            _ if line.kind == LineKind::Assembly => {
                follow_assembly(&assembly[line.inst.immediate as usize], subtarget, events);
            }
            _ => {}
        }
        lines[index].needs_vector_move = needs_vector_move;
        lines[index].needs_vector_no_op = needs_vector_no_op;
        lines[index].alu_wait |= alu_wait::VECTOR_RESULTS * u16::from(waits_for_vector_alu);
    }
}

fn rdna2_block(
    lines: &mut [Line],
    assembly: &[Assembly],
    subtarget: Subtarget,
    events: &mut Events,
) {
    for line in lines {
        if line.inst.opcode == Opcode::SDenormMode || leaves_our_code(line) {
            let left = events
                .0
                .iter()
                .map(|event| lifetime(event.cause) - event.age);
            line.no_ops = left.fold(line.no_ops, u8::max);
        }
        age(events, line.no_ops + wait_states_of(line));
        if line.kind == LineKind::Assembly {
            follow_assembly(&assembly[line.inst.immediate as usize], subtarget, events);
        } else {
            rdna2_events(line, subtarget, events);
        }
    }
}

fn rdna2_events(line: &Line, subtarget: Subtarget, events: &mut Events) {
    if line.unit == Unit::VectorMemory
        && subtarget.has(Feature::ATOMIC_MODE_BUG)
        && matches!(line.inst.opcode.row().kind, Kind::Atomic(_, ty) if ty.is_float())
    {
        events.add(Cause::FloatAtomic, Span::default());
    }
}

fn cdna_block(
    lines: &mut [Line],
    assembly: &[Assembly],
    subtarget: Subtarget,
    events: &mut Events,
) {
    for line in lines {
        let waits = u8::from(line.wait.counts_something());
        for event in &events.0 {
            let needed = if leaves_our_code(line) {
                lifetime(event.cause)
            } else {
                cdna_distance(event, line, subtarget)
            };
            line.no_ops = line.no_ops.max(needed.saturating_sub(event.age + waits));
        }
        age(events, waits + line.no_ops + wait_states_of(line));
        if line.kind == LineKind::Assembly {
            follow_assembly(&assembly[line.inst.immediate as usize], subtarget, events);
        } else {
            cdna_events(line, subtarget, events);
        }
    }
}

fn cdna_events(line: &Line, subtarget: Subtarget, events: &mut Events) {
    let (inst, row) = (&line.inst, line.inst.opcode.row());
    if matches!(line.unit, Unit::VectorMemory | Unit::Lds) && line.writes[0].is_vector() {
        events.add(Cause::Load, line.writes[0]);
    }
    match (line.unit, row.kind) {
        (_, Kind::Matrix(shape)) => {
            let shape = inst.matrix_shape().unwrap_or(shape).on(subtarget);
            if shape.factors[0] == MatrixElement::F64 && subtarget.has(Feature::DOUBLE_PRODUCT_BUG)
            {
                for event in events
                    .0
                    .iter_mut()
                    .filter(|event| event.cause == Cause::VectorWrite)
                {
                    event.cause = Cause::WriteBeforeDoubles;
                }
            }
            events.add(
                Cause::MatrixWrite(shape, MatrixUnit::of(subtarget)),
                line.writes[0],
            );
            if line.reads[2] != line.writes[0] && !line.reads[2].is_empty() {
                events.add(Cause::MatrixRead(shape), line.reads[2]);
            }
        }
        (Unit::VectorAlu | Unit::Transcendental, _) => {
            for span in line.writes.into_iter().filter(|span| !span.is_empty()) {
                events.add(
                    if span.is_vector() {
                        Cause::VectorWrite
                    } else {
                        Cause::ScalarWrite
                    },
                    span,
                );
            }
            let is_partial = match inst.extension {
                Extension::Sdwa(sdwa) => sdwa.result != SdwaSelect::Dword,
                _ => {
                    inst.modifiers.op_sel & (Modifiers::RESULT_HIGH | 4) != 0
                        || inst.opcode == Opcode::VFmaMixhiF16
                        || matches!(row.kind, Kind::Scaled(_))
                }
            };
            let overlaps = subtarget.has(Feature::OVERLAPPED_VECTOR_ALU);
            for (holds, cause, span) in [
                (
                    overlaps && line.unit == Unit::Transcendental,
                    Cause::TranscendentalWrite,
                    line.writes[0],
                ),
                (overlaps && is_partial, Cause::PartialWrite, line.writes[0]),
                (
                    row.has(Flags::DOT),
                    Cause::DotWrite(inst.opcode),
                    line.writes[0],
                ),
                (row.has(Flags::WRITES_EXEC), Cause::ScalarWrite, Span::EXEC),
            ] {
                if holds {
                    events.add(cause, span);
                }
            }
        }
        (Unit::VectorMemory, _) if row.has(Flags::WRITES_MEMORY) => {
            let data = line.reads[if inst.opcode.space() == Some(Space::Buffer) {
                3
            } else {
                2
            }];
            if data.registers().len() > 2 {
                events.add(Cause::WideStoreRead, data);
            }
        }
        _ if line.writes[0] == Span::M0 => events.add(Cause::M0Write, Span::M0),
        _ if matches!(inst.opcode, Opcode::SSetregB32 | Opcode::SSetregImm32B32) => {
            events.add(Cause::HardwareRegisterWrite, Span::default());
        }
        _ => {}
    }
}

/// The longest distance that [`cdna_distance`] asks of the cause.
fn lifetime(cause: Cause) -> u8 {
    match cause {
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
            result_latency(shape, unit, true).max(result_latency(shape, unit, false))
        }
    }
}

/// The wait states until a matrix result may be read by the vector ALU, or by a memory instruction.
fn result_latency(shape: MatrixShape, unit: MatrixUnit, by_memory: bool) -> u8 {
    match (shape.factors[0], shape.size, by_memory) {
        (MatrixElement::F64, 4, false) => 6,
        (MatrixElement::F64, 4, true) => 9,
        (MatrixElement::F64, _, false) if unit == MatrixUnit::Cdna4 => 19,
        (MatrixElement::F64, _, false) => 11,
        (MatrixElement::F64, _, true) => 18,
        (MatrixElement::F32, ..) if unit != MatrixUnit::Cdna2 => shape.passes + 2,
        _ => shape.passes + 3 + u8::from(unit == MatrixUnit::Cdna4 && shape.passes > 2),
    }
}

/// The wait states that must lie between the event and the line.
fn cdna_distance(event: &Event, line: &Line, subtarget: Subtarget) -> u8 {
    let overlaps = subtarget.has(Feature::OVERLAPPED_VECTOR_ALU);
    let (opcode, is_alu) = (line.inst.opcode, line.unit.is_vector_alu());
    let (reads, writes) = (line.reads_any(event.span), line.writes_any(event.span));
    let is_dpp = matches!(line.inst.extension, Extension::Dpp(_));
    let reads_a_lane = matches!(opcode, Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32);
    let names_a_lane = matches!(opcode, Opcode::VReadlaneB32 | Opcode::VWritelaneB32);
    let swaps_lanes = matches!(
        opcode,
        Opcode::VPermlane16SwapB32 | Opcode::VPermlane32SwapB32
    );
    match event.cause {
        Cause::Unknown(longest) => longest,
        // DPP keeps the old result in the lanes that it does not write.
        Cause::VectorWrite | Cause::Load if is_dpp && (reads || writes) => 2,
        Cause::VectorWrite if reads && (line.unit == Unit::Matrix || swaps_lanes) => 2,
        Cause::VectorWrite if reads && reads_a_lane && overlaps => 1,
        Cause::WriteBeforeDoubles
            if reads && (!is_alu || line.unit == Unit::Matrix) || is_dpp && (reads || writes) =>
        {
            2
        }
        Cause::ScalarWrite if event.span.overlaps(Span::EXEC) && is_dpp => 5,
        Cause::ScalarWrite
            if event.span.overlaps(Span::EXEC)
                && (overlaps && (reads_a_lane || names_a_lane)
                    || swaps_lanes
                    || line.unit == Unit::Matrix) =>
        {
            4
        }
        Cause::ScalarWrite if reads && line.unit == Unit::VectorMemory => 5,
        Cause::ScalarWrite if names_a_lane && line.reads[1].overlaps(event.span) => 4,
        Cause::ScalarWrite
            if event.span.overlaps(Span::VCC) && opcode.row().has(Flags::READS_VCC) =>
        {
            4
        }
        Cause::ScalarWrite if reads && is_alu && overlaps => 2,
        Cause::TranscendentalWrite if reads && is_alu && line.unit != Unit::Transcendental => 1,
        Cause::PartialWrite if is_alu && (reads || writes) => 1,
        Cause::DotWrite(dot)
            if dot == opcode && line.reads[..2].iter().any(|read| read.overlaps(event.span)) =>
        {
            3
        }
        Cause::DotWrite(dot) if dot != opcode && (reads || writes) => 3,
        Cause::MatrixWrite(shape, unit) if line.unit == Unit::Matrix => {
            matrix_distance(shape, unit, event.span, line)
        }
        Cause::MatrixWrite(shape, unit) if reads || writes => {
            result_latency(shape, unit, reads && !is_alu)
        }
        Cause::MatrixWrite(shape, _)
            if shape.factors[0] == MatrixElement::F64
                && matches!(opcode, Opcode::VFmaF64 | Opcode::VFmacF64) =>
        {
            2
        }
        Cause::MatrixRead(shape) if writes && line.unit != Unit::Matrix => shape.passes - 1,
        Cause::WideStoreRead if writes && is_alu => 1 + u8::from(overlaps),
        Cause::M0Write if opcode.row().has(Flags::READS_M0) => 1,
        Cause::HardwareRegisterWrite
            if matches!(
                opcode,
                Opcode::SGetregB32 | Opcode::SSetregB32 | Opcode::SSetregImm32B32
            ) =>
        {
            2
        }
        _ => 0,
    }
}

/// From one matrix instruction, whose result is `written`, to the next.
fn matrix_distance(shape: MatrixShape, unit: MatrixUnit, written: Span, line: &Line) -> u8 {
    let (is_double, is_late) = (
        shape.factors[0] == MatrixElement::F64,
        unit == MatrixUnit::Cdna4,
    );
    let addend = line.inst.opcode.row().tied_source().unwrap_or(2);
    let mut others = (0..line.reads.len()).filter(|&index| index != addend);
    match line.reads[addend] {
        _ if others.any(|index| line.reads[index].overlaps(written)) => {
            result_latency(shape, unit, false)
        }
        // A whole accumulator is forwarded, except by the shortest instructions.
        accumulator if accumulator == written && is_double && shape.size == 4 => 4,
        accumulator if accumulator == written && shape.passes == 2 && unit != MatrixUnit::Cdna2 => {
            2
        }
        accumulator if accumulator == written => 0,
        accumulator if accumulator.overlaps(written) && is_late && is_double && shape.size > 4 => {
            17
        }
        accumulator if accumulator.overlaps(written) => shape.passes + 1 + u8::from(is_late),
        _ => 0,
    }
}

/// With XNACK, a run of memory instructions may be replayed from its start, so none may overwrite what another reads,
/// and no store may follow a load. A no-op ends the run.
fn break_memory_clauses(lines: &mut [Line]) {
    const READ: u8 = 1;
    const WRITTEN: u8 = 2;
    let mut touched = [0; REGISTER_COUNT];
    let (mut start, mut has_loads, mut is_self_overwriting) = (0, false, false);
    for index in 0..lines.len() {
        let line = &lines[index];
        let is_memory = matches!(line.unit, Unit::ScalarMemory | Unit::VectorMemory);
        // Inline assembly may continue a run, or start one.
        let earlier = lines[..index].last();
        let borders_assembly = earlier.is_some_and(|earlier| {
            line.kind == LineKind::Assembly && index > start
                || is_memory && earlier.kind == LineKind::Assembly
        });
        if !is_memory && start == index {
            start += 1;
            continue;
        }
        if matches!(line.kind, LineKind::Wait(_) | LineKind::LdsLoads(_))
            && !line.wait.counts_something()
        {
            continue;
        }
        let has = |spans: &[Span], mark: u8| {
            spans
                .iter()
                .flat_map(|span| span.registers())
                .any(|n| touched[n] & mark != 0)
        };
        let overwrites_itself = line.reads_any(line.writes[0]);
        let continues =
            index > start && line.unit == lines[start].unit && !line.wait.counts_something();
        let conflicts = continues
            && has_loads
            && (is_self_overwriting
                || overwrites_itself
                || line.inst.opcode.row().has(Flags::WRITES_MEMORY)
                || has(&line.writes, READ)
                || has(&line.reads, WRITTEN));
        // After stores alone nothing has been written yet, but their sources still count.
        let conflicts = conflicts || continues && has(&line.writes, READ);
        if !continues || conflicts {
            let earlier = lines[start..index]
                .iter()
                .flat_map(|line| line.reads.iter().chain(&line.writes));
            earlier
                .flat_map(|span| span.registers())
                .for_each(|register| touched[register] = 0);
            (start, has_loads, is_self_overwriting) =
                (index + usize::from(!is_memory), false, false);
        }
        if is_memory {
            line.reads
                .iter()
                .flat_map(|span| span.registers())
                .for_each(|register| touched[register] |= READ);
            line.writes[0]
                .registers()
                .for_each(|register| touched[register] |= WRITTEN);
            has_loads |= !line.writes[0].is_empty();
            is_self_overwriting |= overwrites_itself;
        }
        lines[index].no_ops = (conflicts || borders_assembly).into();
    }
}
