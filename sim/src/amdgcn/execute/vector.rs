//! The vector ALU's frame around a lane's arithmetic: source selection and modifiers, clamping, and writing back.

use warpwave_amdgpu_isa::{
    Extension, Feature, Flags, Format as Encoding, Inst, Kind, Modifiers, Opcode, Operand, Sdwa,
    SdwaSelect, SdwaUnused, Switches, Unit, ValueType,
};

use super::floats::{self, Floats};
use super::integers::{self, Integers};
use super::{division, extend, float_format, low_bits, unimplemented};
use crate::Fault;
use crate::amdgcn::lanes::{dpp_source, dpp_writes, dpp8_source};
use crate::amdgcn::step::{Operation, Step};
use crate::amdgcn::wave::{MAX_LANES, Wave, lanes_in};
use crate::float::{Format, Rounding};

pub(super) type Lanes = [u64; MAX_LANES];

struct Results {
    values: Lanes,
    /// Each lane's carry or the answer of its comparison.
    flags: u64,
    written: u64,
}

pub(super) fn execute(step: &Step, wave: &mut Wave) -> Result<(), Fault> {
    let operation = &step.operation;
    match operation.inst.opcode {
        Opcode::VNop => return Ok(()),
        Opcode::VSwapB32 | Opcode::VSwapB16 => return swap(&operation.inst, wave),
        _ => {}
    }
    execute_together(operation, step.partner.as_ref(), wave)
}

/// Both operations read their sources before either writes.
fn execute_together(
    first: &Operation,
    second: Option<&Operation>,
    wave: &mut Wave,
) -> Result<(), Fault> {
    let results = compute(first, wave)?;
    if let Some(second) = second {
        write(second, &compute(second, wave)?, wave);
    }
    write(first, &results, wave);
    Ok(())
}

fn swap(inst: &Inst, wave: &mut Wave) -> Result<(), Fault> {
    let opcode = if inst.opcode == Opcode::VSwapB16 {
        Opcode::VMovB16
    } else {
        Opcode::VMovB32
    };
    let forward = Inst { opcode, ..*inst };
    let mut backward = Inst::new(opcode, &inst.sources[..1], &inst.defs[..1]);
    backward.modifiers.op_sel = inst.modifiers.op_sel >> 3 | (inst.modifiers.op_sel & 1) << 3;
    execute_together(
        &Operation::new(forward, wave.subtarget),
        Some(&Operation::new(backward, wave.subtarget)),
        wave,
    )
}

/// The shift and the width of an SDWA selection.
fn selection(select: SdwaSelect) -> (u32, u32) {
    match select as u32 {
        byte @ 0..4 => (byte * 8, 8),
        word @ 4..6 => ((word - 4) * 16, 16),
        _ => (0, 32),
    }
}

/// Applies DPP to the first source, and returns the lanes that still write a result.
fn shuffle(extension: Extension, values: &mut Lanes, wave: &Wave) -> u64 {
    let (exec, original) = (wave.exec(), *values);
    let mut written = exec;
    for lane in lanes_in(exec) {
        let (source, fetch_inactive, reads_zero, is_enabled) = match extension {
            Extension::Dpp(dpp) => (
                dpp_source(dpp.control, lane, wave.size),
                dpp.fetch_inactive,
                dpp.bound_control,
                dpp_writes(dpp.row_mask, dpp.bank_mask, lane),
            ),
            Extension::Dpp8 {
                selects,
                fetch_inactive,
            } => (Some(dpp8_source(selects, lane)), fetch_inactive, true, true),
            _ => break,
        };
        let source = source.filter(|source| fetch_inactive || exec >> source & 1 != 0);
        values[lane] = source.map_or(0, |source| original[source]);
        if !is_enabled || source.is_none() && !reads_zero {
            written &= !(1 << lane);
        }
    }
    written
}

fn is_vop3p(operation: &Operation, wave: &Wave) -> bool {
    operation
        .inst
        .opcode
        .form(wave.subtarget)
        .is_some_and(|form| form.format == Encoding::Vop3p)
}

/// The type that a source is read as.
fn source_type(operation: &Operation, index: usize) -> ValueType {
    let is_single =
        operation.row.has(Flags::MIXED) && operation.inst.modifiers.op_sel_hi >> index & 1 == 0;
    if is_single {
        ValueType::F32
    } else {
        operation
            .row
            .sources()
            .get(index)
            .map_or(ValueType::B32, |spec| spec.ty)
    }
}

/// Whether denormals of this format become zero, on the way in or out.
pub(super) fn flushes(operation: &Operation, format: Format, by_mode: bool) -> bool {
    let never_has_denormals = operation.row.unit == Unit::Transcendental && format == Format::F32;
    never_has_denormals || by_mode && format != Format::Bf16 && operation.row.kind != Kind::Class
}

/// Selects parts of a source, and applies its sign modifiers and the denormal mode.
pub(super) fn modify_source(operation: &Operation, index: usize, values: &mut [u64], wave: &Wave) {
    let inst = &operation.inst;
    let ty = source_type(operation, index);
    let has = |mask: u8| mask >> index & 1 != 0;
    let Modifiers {
        neg,
        abs,
        neg_hi,
        op_sel,
        op_sel_hi,
        ..
    } = inst.modifiers;
    let mut each =
        |change: &dyn Fn(u64) -> u64| values.iter_mut().for_each(|value| *value = change(*value));
    if let (Extension::Sdwa(sdwa), 0 | 1) = (inst.extension, index) {
        let (shift, bits) = selection(sdwa.sources[index]);
        each(&|value| {
            low_bits(
                extend(value >> shift, bits, sdwa.sign_extend[index]) as u64,
                32,
            )
        });
    }
    let format = float_format(ty);
    let keeps_denormals = operation.row.has(Flags::READS_VCC);
    let flushed = format.filter(|&format| {
        !keeps_denormals && flushes(operation, format, wave.mode.flushes_sources(format))
    });
    let bits = if ty.is_packed() {
        ty.bits() / 2
    } else {
        ty.bits()
    };
    let takes_signs = format.is_some() || operation.row.has(Flags::SIGN_MODIFIERS);
    let sign = if takes_signs { 1 << (bits - 1) } else { 0 };
    let part = |value: u64, is_high: bool, negated: bool| {
        let part = low_bits(if is_high { value >> bits } else { value }, bits);
        let part = part & !(if has(abs) { sign } else { 0 }) ^ if negated { sign } else { 0 };
        flushed.map_or(part, |format| format.flush(part))
    };
    if inst.opcode.widens_float8() {
        // `op_sel` has the high half in its first bit, and the odd byte in its second.
        each(&|value| value >> (16 * (op_sel & 1) + 8 * (op_sel >> 1)));
    } else if inst.opcode == Opcode::VPkMovB32 {
        // Each half of the result comes from one source, and `op_sel` alone selects it.
        each(&|value| part(value, has(op_sel), false));
    } else if ty.is_packed() && is_vop3p(operation, wave) {
        each(&|value| {
            part(value, has(op_sel), has(neg)) | part(value, has(op_sel_hi), has(neg_hi)) << bits
        });
    } else if ty.is_packed() {
        each(&|value| part(value, false, has(neg)) | part(value, true, has(neg)) << bits);
    } else if bits == 16 || has(neg | abs) || flushed.is_some() {
        // An accumulator lies in the half that the result goes to.
        let follows_result =
            operation.row.tied_source() == Some(index) && !operation.row.has(Flags::MIXED);
        let is_high = has(op_sel) || follows_result && op_sel & Modifiers::RESULT_HIGH != 0;
        each(&|value| part(value, bits == 16 && is_high, has(neg)));
    }
    if operation.row.has(Flags::MIXED) && ty == ValueType::F16 {
        each(&|value| Format::F16.convert(value, Format::F32, Rounding::NearestEven));
    }
}

fn compute(operation: &Operation, wave: &Wave) -> Result<Results, Fault> {
    let Operation { inst, row, .. } = operation;
    let mut results = Results {
        values: [0; MAX_LANES],
        flags: 0,
        written: wave.exec(),
    };
    let mut sources = [[0; MAX_LANES]; 3];
    for (index, values) in sources.iter_mut().enumerate().take(row.sources().len()) {
        wave.read_all(inst.sources[index], source_type(operation, index), values);
        if index == 0 && matches!(inst.extension, Extension::Dpp(_) | Extension::Dpp8 { .. }) {
            results.written = shuffle(inst.extension, values, wave);
        }
        modify_source(operation, index, &mut values[..wave.size], wave);
    }
    let ty = row.sources()[0].ty;
    let mut compare = |holds: &dyn Fn(u64, u64) -> bool| {
        results.flags = lanes_in(results.written)
            .map(|lane| u64::from(holds(sources[0][lane], sources[1][lane])) << lane)
            .sum();
    };
    match (row.kind, float_format(ty)) {
        (Kind::Class, Some(format)) => {
            compare(&|value, classes| classes >> floats::class_bit(format, value) & 1 != 0)
        }
        (Kind::Compare(condition), Some(format)) => {
            compare(&|left, right| condition.holds(format.compare(left, right)))
        }
        (Kind::Compare(condition), None) => {
            let number = |value| extend(value, ty.bits(), ty.is_signed());
            compare(&|left, right| condition.holds(Some(number(left).cmp(&number(right)))));
        }
        _ if row.has(Flags::TRUTH_TABLE) => {
            let term = |lane: usize, entry: usize| {
                (0..3).fold(u64::MAX, |all, index| {
                    all & if entry >> (2 - index) & 1 == 1 {
                        sources[index][lane]
                    } else {
                        !sources[index][lane]
                    }
                })
            };
            let entries = (0..8).filter(|entry| inst.immediate >> entry & 1 == 1);
            results.values = std::array::from_fn(|lane| {
                entries
                    .clone()
                    .fold(0, |any, entry| any | term(lane, entry))
            });
        }
        _ if inst.opcode == Opcode::VPkMovB32 => {
            results.values = std::array::from_fn(|lane| sources[0][lane] | sources[1][lane] << 32)
        }
        _ => match (
            integers::semantics(inst.opcode),
            floats::semantics(inst.opcode),
        ) {
            (Some(function), _) => {
                compute_integers(operation, function, &sources, &mut results, wave)
            }
            (_, Some(function)) => {
                compute_floats(operation, function, &sources, &mut results, wave)
            }
            _ => return Err(unimplemented()),
        },
    }
    Ok(results)
}

/// The width of the parts that are computed separately, and their number.
fn parts(operation: &Operation, wave: &Wave) -> (u32, u32) {
    let ty = operation.row.defs()[0].ty;
    if ty.is_packed() && is_vop3p(operation, wave) {
        (ty.bits() / 2, 2)
    } else {
        (ty.bits(), 1)
    }
}

fn compute_integers(
    operation: &Operation,
    function: fn(Integers) -> i128,
    sources: &[Lanes; 3],
    results: &mut Results,
    wave: &Wave,
) {
    let inst = &operation.inst;
    let (bits, count) = parts(operation, wave);
    let signed_halves = integers::has_signed_halves(inst.opcode);
    let shapes = [0, 1, 2]
        .map(|index| source_type(operation, index))
        .map(|ty| {
            if count == 2 {
                (bits, signed_halves)
            } else {
                (ty.bits(), ty.is_signed())
            }
        });
    let least = if signed_halves || operation.row.defs()[0].ty.is_signed() {
        -1 << (bits - 1)
    } else {
        0
    };
    let saturates = inst.has_switch(Switches::CLAMP);
    for lane in lanes_in(results.written) {
        for shift in (0..count).map(|part| part * bits) {
            let source = |index: usize| {
                extend(
                    sources[index][lane] >> shift,
                    shapes[index].0,
                    shapes[index].1,
                )
            };
            let exact = function(Integers {
                first: source(0),
                second: source(1),
                third: source(2),
                bits,
                lane,
                signed_factors: inst.modifiers.neg,
            });
            let value = if saturates {
                exact.clamp(least, least + (1 << bits) - 1)
            } else {
                exact
            };
            results.values[lane] |= low_bits(value as u64, bits) << shift;
            results.flags |= ((exact >> bits) as u64 & 1) << lane;
        }
    }
}

fn compute_floats(
    operation: &Operation,
    function: fn(Floats) -> u64,
    sources: &[Lanes; 3],
    results: &mut Results,
    wave: &Wave,
) {
    let Operation { inst, row, .. } = operation;
    let (bits, count) = parts(operation, wave);
    let result_type = if row.has(Flags::MIXED) && row.tied_source().is_some() {
        ValueType::F16
    } else {
        row.defs()[0].ty
    };
    let source_format = if row.has(Flags::MIXED) {
        Some(Format::F32)
    } else {
        float_format(row.sources()[0].ty)
    };
    let format = source_format
        .or(float_format(result_type))
        .unwrap_or(Format::F32);
    let result_format = float_format(result_type).unwrap_or(format);
    let is_one_float = result_type.is_float() && (count == 2 || !result_type.is_packed());
    let vcc = wave.lane_mask(Operand::VCC);

    let flushes_result = flushes(
        operation,
        result_format,
        wave.mode.flushes_results(result_format),
    );
    let has_flags = inst.defs[1] != Operand::None;
    for lane in lanes_in(results.written) {
        for shift in (0..count).map(|part| part * bits) {
            let source = |index: usize| {
                if count == 2 {
                    low_bits(sources[index][lane] >> shift, bits)
                } else {
                    sources[index][lane]
                }
            };
            let floats = Floats {
                vcc: vcc >> lane & 1 != 0,
                ..Floats::new([0, 1, 2].map(source), [format, result_format], wave)
            };
            let mut value = function(floats);
            if is_one_float {
                value = result_format.flush_if(
                    flushes_result,
                    modify_result(inst, result_format, value, wave),
                );
            }
            results.values[lane] |= low_bits(value, bits) << shift;
            results.flags |= u64::from(has_flags && division::scale(floats).1) << lane;
        }
    }
}

/// The output modifier and the clamp to [0, 1].
pub(super) fn modify_result(inst: &Inst, format: Format, mut value: u64, wave: &Wave) -> u64 {
    // The output modifier does nothing in IEEE mode or where denormals are kept.
    if inst.modifiers.omod != 0 && !wave.mode.is_ieee() && wave.mode.flushes_results(format) {
        value = format.scale(
            value,
            [0, 1, 2, -1][usize::from(inst.modifiers.omod)],
            wave.mode.rounding(format),
        );
    }
    match () {
        () if !inst.has_switch(Switches::CLAMP) => value,
        () if format.is_nan(value) => {
            if wave.mode.clamps_nan_to_zero() {
                0
            } else {
                value
            }
        }
        () if format.is_negative(value) => 0,
        () => value.min(format.one()),
    }
}

/// Where in its register a result goes, and what becomes of the rest.
fn destination(operation: &Operation, wave: &Wave) -> (SdwaSelect, SdwaUnused) {
    let Operation { inst, row, .. } = operation;
    if let Extension::Sdwa(Sdwa { result, unused, .. }) = inst.extension {
        return (result, unused);
    }
    let keeps_other_half = || {
        let is_long_only = inst
            .opcode
            .form(wave.subtarget)
            .is_some_and(|form| form.format == Encoding::Vop3);
        wave.subtarget.has(Feature::KEPT_HIGH_HALVES)
            || (is_long_only || row.sources().len() == 3) && !inst.opcode.is_legacy_half()
    };
    let packs_fp8 = matches!(inst.opcode, Opcode::VCvtPkFp8F32 | Opcode::VCvtPkBf8F32);
    match inst.opcode {
        Opcode::VFmaMixloF16 => (SdwaSelect::Word0, SdwaUnused::Preserve),
        Opcode::VFmaMixhiF16 => (SdwaSelect::Word1, SdwaUnused::Preserve),
        _ if !packs_fp8 && (row.defs()[0].ty.bits() != 16 || !keeps_other_half()) => {
            (SdwaSelect::Dword, SdwaUnused::Zero)
        }
        _ if inst.modifiers.op_sel & Modifiers::RESULT_HIGH != 0 => {
            (SdwaSelect::Word1, SdwaUnused::Preserve)
        }
        _ => (SdwaSelect::Word0, SdwaUnused::Preserve),
    }
}

fn write(operation: &Operation, results: &Results, wave: &mut Wave) {
    let Operation { inst, row, .. } = operation;
    if row.defs()[0].ty == ValueType::LaneMask {
        wave.set_lane_mask(inst.defs[0], results.flags);
        if row.has(Flags::WRITES_EXEC) {
            wave.set_lane_mask(Operand::EXEC, results.flags);
        }
        return;
    }
    wave.set_lane_mask(inst.defs[1], results.flags);
    let (select, unused) = destination(operation, wave);
    let (shift, bits) = selection(select);
    let kept = if unused == SdwaUnused::Preserve {
        !(low_bits(u64::MAX, bits) << shift) as u32
    } else {
        0
    };
    for dword in 0..inst.def_dwords(0, wave.subtarget) {
        let register = wave.lanes_mut(inst.defs[0].offset(dword as u8));
        for lane in lanes_in(results.written) {
            let part = extend(
                results.values[lane] >> (dword * 32),
                bits,
                unused == SdwaUnused::SignExtend,
            );
            register[lane] = register[lane] & kept | (part as u32) << shift;
        }
    }
}
