//! The wait states that CDNA needs between two instructions. Every instruction is one, and `s_nop N` is N + 1.

use warpwave_amdgpu_isa::{
    Extension, Feature, Flags, HardwareRegister, Kind, MatrixElement, MatrixShape, Modifiers,
    Opcode, Operand, SdwaSelect, Space, Subtarget, Unit,
};

use crate::amdgcn::step::{Operation, Span};

/// How many wait states after an operation any rule can still apply.
pub(super) fn reach(earlier: &Operation) -> u64 {
    match earlier.row.unit {
        Unit::Matrix => 20,
        _ if earlier.row.unit.is_vector_alu()
            && earlier.writes.iter().any(|span| span.is_scalar()) =>
        {
            5
        }
        _ if earlier.row.has(Flags::DOT) => 3,
        Unit::VectorAlu | Unit::Transcendental | Unit::VectorMemory => 2,
        Unit::ScalarAlu if sets_hardware_register(earlier) || earlier.writes_any(Span::M0) => 2,
        _ => 0,
    }
}

/// The trigger and the wait states of a rule that `elapsed` wait states do not satisfy.
pub(super) fn violated_rule(
    earlier: &Operation,
    later: &Operation,
    elapsed: u64,
    subtarget: Subtarget,
) -> Option<(&'static str, u64)> {
    let mut violated = None;
    let mut rule = |applies: bool, needed: u64, trigger: &'static str| {
        if applies && elapsed < needed {
            violated.get_or_insert((trigger, needed));
        }
    };
    let overlaps = subtarget.has(Feature::OVERLAPPED_VECTOR_ALU);
    match (earlier.row.unit, earlier.inst.matrix_shape()) {
        (_, Some(shape)) => after_matrix(earlier, shape.on(subtarget), subtarget, later, &mut rule),
        (Unit::VectorAlu | Unit::Transcendental, _) => {
            after_vector_alu(earlier, later, overlaps, &mut rule)
        }
        (Unit::VectorMemory, _) => after_vector_memory(earlier, later, overlaps, &mut rule),
        _ => after_scalar_alu(earlier, later, &mut rule),
    }
    violated
}

fn sets_hardware_register(operation: &Operation) -> bool {
    matches!(
        operation.inst.opcode,
        Opcode::SSetregB32 | Opcode::SSetregImm32B32
    )
}

fn after_scalar_alu(
    earlier: &Operation,
    later: &Operation,
    rule: &mut impl FnMut(bool, u64, &'static str),
) {
    let id = |operation: &Operation| HardwareRegister::from_immediate(operation.inst.immediate).id;
    let accesses_hardware_register =
        sets_hardware_register(later) || later.inst.opcode == Opcode::SGetregB32;
    rule(
        sets_hardware_register(earlier) && accesses_hardware_register && id(earlier) == id(later),
        2,
        "a hardware register is accessed just after it was set",
    );
    rule(
        earlier.writes_any(Span::M0)
            && later.row.has(Flags::READS_M0)
            && (!later.row.unit.is_vector() || matches!(later.row.kind, Kind::LoadToLds(_))),
        1,
        "s_movrel, s_sendmsg or a load into LDS reads a fresh M0",
    );
}

fn after_vector_memory(
    earlier: &Operation,
    later: &Operation,
    overlaps: bool,
    rule: &mut impl FnMut(bool, u64, &'static str),
) {
    let is_buffer = earlier.inst.opcode.space() == Some(Space::Buffer);
    let data = earlier.reads[if is_buffer { 3 } else { 2 }];
    let reads_data_late = data.registers().len() > 2
        && !(is_buffer && matches!(earlier.inst.sources[2], Operand::Sgpr(_)));
    rule(
        reads_data_late && later.row.unit.is_vector_alu() && later.writes_any(data),
        1 + u64::from(overlaps),
        "a vector ALU instruction overwrites the data of a store of more than 64 bits",
    );
}

fn after_vector_alu(
    earlier: &Operation,
    later: &Operation,
    overlaps: bool,
    rule: &mut impl FnMut(bool, u64, &'static str),
) {
    let opcode = later.inst.opcode;
    let is_alu = later.row.unit.is_vector_alu();
    let is_dpp = matches!(later.inst.extension, Extension::Dpp(_));
    let swaps_lanes = matches!(
        opcode,
        Opcode::VPermlane16SwapB32 | Opcode::VPermlane32SwapB32
    );
    let reads_a_lane = matches!(opcode, Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32);
    for scalar in earlier.writes.into_iter().filter(|span| span.is_scalar()) {
        let is_read = later.reads_any(scalar);
        let selects_a_lane = matches!(opcode, Opcode::VReadlaneB32 | Opcode::VWritelaneB32);
        rule(
            is_read && later.row.unit == Unit::VectorMemory,
            5,
            "vector memory reads an SGPR from the vector ALU",
        );
        rule(
            selects_a_lane && later.reads[1].overlaps(scalar),
            4,
            "a lane is selected by an SGPR from the vector ALU",
        );
        rule(
            is_alu && later.row.has(Flags::READS_VCC) && scalar.overlaps(Span::VCC),
            4,
            "v_div_fmas reads VCC from the vector ALU",
        );
        rule(
            overlaps && is_read && is_alu,
            2,
            "the vector ALU reads an SGPR that it wrote",
        );
        if scalar.overlaps(Span::EXEC) {
            rule(is_dpp, 5, "DPP runs under an EXEC from the vector ALU");
            rule(
                overlaps && (reads_a_lane || selects_a_lane || swaps_lanes),
                4,
                "a lane is read or written under an EXEC from the vector ALU",
            );
            rule(
                later.row.unit == Unit::Matrix,
                4,
                "MFMA runs under an EXEC from the vector ALU",
            );
        }
    }
    let result = earlier.writes[0];
    if !result.is_vector() {
        return;
    }
    let is_read = later.reads_any(result);
    let writes_a_part = match earlier.inst.extension {
        Extension::Sdwa(sdwa) => sdwa.result != SdwaSelect::Dword,
        _ => earlier.inst.modifiers.op_sel & Modifiers::RESULT_HIGH != 0,
    };
    rule(is_read && is_dpp, 2, "DPP reads a fresh VGPR");
    rule(
        is_read && swaps_lanes,
        2,
        "lanes of a fresh VGPR are swapped",
    );
    rule(
        is_read && later.row.unit == Unit::Matrix,
        2,
        "MFMA reads a register from the vector ALU",
    );
    rule(
        overlaps && is_read && reads_a_lane,
        1,
        "a lane of a fresh VGPR is read",
    );
    rule(
        overlaps && is_read && is_alu && writes_a_part,
        1,
        "the vector ALU reads a VGPR of which a part is fresh",
    );
    rule(
        overlaps
            && is_read
            && is_alu
            && earlier.row.unit == Unit::Transcendental
            && later.row.unit != Unit::Transcendental,
        1,
        "the vector ALU reads a transcendental result",
    );
    if earlier.row.has(Flags::DOT) && later.row.unit != Unit::Matrix {
        let is_same = opcode == earlier.inst.opcode;
        let is_factor = later.reads[..2]
            .iter()
            .any(|factor| factor.overlaps(result));
        rule(
            if is_same {
                is_factor
            } else {
                is_read || later.writes_any(result)
            },
            3,
            "a dot product's result is used",
        );
    }
}

fn is_double(shape: MatrixShape) -> bool {
    shape.factors[0] == MatrixElement::F64
}

/// Whether a product of doubles between the other two keeps CDNA2 from seeing that `later` reads what `write` writes.
pub(super) fn hides_write(write: &Operation, product: &Operation, later: &Operation) -> bool {
    write.row.unit.is_vector_alu()
        && write.writes[0].is_vector()
        && product.inst.matrix_shape().is_some_and(is_double)
        && matches!(later.row.unit, Unit::Lds | Unit::VectorMemory)
        && later.reads_any(write.writes[0])
}

fn after_matrix(
    earlier: &Operation,
    shape: MatrixShape,
    subtarget: Subtarget,
    later: &Operation,
    rule: &mut impl FnMut(bool, u64, &'static str),
) {
    let is_cdna2 = subtarget.has(Feature::ONE_MATRIX_PIPE);
    // The generic processor's code from LLVM keeps only CDNA3's distances.
    let is_cdna4 = subtarget.has(Feature::LATER_MATRIX_RESULTS) && !subtarget.has(Feature::GENERIC);
    // Products of doubles, and since CDNA3 of floats, use another pipeline than those of narrower types.
    let is_narrow = |shape: MatrixShape| {
        !is_double(shape) && (is_cdna2 || shape.factors[0] != MatrixElement::F32)
    };
    let result = earlier.writes[0];
    let passes = u64::from(shape.passes);
    let narrow_extra = u64::from(is_narrow(shape)) * (1 + u64::from(is_cdna4 && passes > 2));
    let by_size = |small: u64, large: u64| if shape.size == 4 { small } else { large };
    let latency = if is_double(shape) {
        by_size(6, if is_cdna4 { 19 } else { 11 })
    } else {
        passes + 2 + narrow_extra
    };
    if let Kind::Matrix(next) = later.row.kind {
        let addend_index = later.row.tied_source().unwrap_or(2);
        let addend = later.reads[addend_index];
        rule(
            later.reads[..addend_index]
                .iter()
                .any(|factor| factor.overlaps(result)),
            latency,
            "an MFMA result is a factor",
        );
        let needed = match (addend == result, is_double(shape)) {
            (true, true) => {
                if next.size == 4 && is_double(next) {
                    by_size(4, 0)
                } else {
                    0
                }
            }
            (true, false) => {
                if passes == 2 && !is_cdna2 {
                    2
                } else {
                    0
                }
            }
            (false, _) if is_narrow(next) && !is_narrow(shape) => 0,
            (false, true) => by_size(4, if is_cdna4 { 17 } else { 9 }),
            (false, false) if is_cdna2 => passes + u64::from(is_double(next)),
            (false, false) => passes + narrow_extra,
        };
        return rule(
            addend.overlaps(result),
            needed,
            "an MFMA result is an addend",
        );
    }
    let is_memory = matches!(later.row.unit, Unit::Lds | Unit::VectorMemory);
    let read_latency = if is_memory && is_double(shape) {
        by_size(9, 18)
    } else {
        latency
    };
    rule(
        later.reads_any(result),
        read_latency,
        "an MFMA result is read",
    );
    rule(
        later.writes_any(result),
        if is_double(shape) {
            by_size(6, 11)
        } else {
            latency
        },
        "an MFMA result is overwritten",
    );
    let addend = earlier.reads[earlier.row.tied_source().unwrap_or(2)];
    rule(
        is_narrow(shape) && later.writes_any(addend),
        passes - 1,
        "an MFMA's addend is overwritten",
    );
}
