//! `llvm.amdgcn.*`

use warpwave_core::ValueType;
use warpwave_core::ir::address_space::{CONSTANT, PRIVATE, SHARED};
use warpwave_core::ir::{DenormalMode, FloatPredicate, IntPredicate};

use super::super::cell::{Cell, low_bits, sign_extend};
use super::super::memory::segment_of;
use super::super::schedule::Wave;
use super::super::{FloatKind, FloatOp, IntOp, Operand, Operation};
use super::lanes::{Source, reduction};
use super::{Call, Translated, buffer, has_stem, matrix};
use crate::Fault;
use crate::amdgcn::lanes::{
    dpp_source, dpp_writes, dpp8_source, permlane16_source, permute_lane, swizzle_source,
};
use crate::float::{Format, Rounding};

/// They steer scheduling, caches or counters.
const HINTS: &[&str] = &[
    "iglp.opt",
    "sched.barrier",
    "sched.group.barrier",
    "s.waitcnt",
    "s.wait",
    "s.sleep",
    "s.setprio",
    "s.nop",
    "s.dcache",
    "s.incperflevel",
    "s.decperflevel",
    "buffer.wbinvl1",
];

pub(super) fn translate(call: &mut Call, name: &str) -> Translated {
    if HINTS.iter().any(|stem| has_stem(name, stem)) {
        return call.results.is_empty().then_some(());
    }
    let raw_prefixes = [
        "raw.ptr.buffer.",
        "raw.buffer.",
        "raw.ptr.atomic.buffer.",
        "raw.atomic.buffer.",
    ];
    if let Some(rest) = raw_prefixes
        .into_iter()
        .find_map(|prefix| name.strip_prefix(prefix))
    {
        return buffer::access(call, rest);
    }
    if has_stem(name, "mfma") || has_stem(name, "wmma") {
        return matrix::translate(call, name);
    }
    let words: Vec<_> = name.split('.').collect();
    launch(call, &words)
        .or_else(|| float(call, &words))
        .or_else(|| integer(call, &words))
        .or_else(|| cross_lane(call, &words))
}

/// The kernel's surroundings.
fn launch(call: &mut Call, words: &[&str]) -> Translated {
    let constant_pointer = |call: &mut Call, address| {
        let pointer = call.builder.pointer(address, CONSTANT, ValueType::I64);
        call.give(pointer)
    };
    match words {
        ["implicitarg", "ptr"] => constant_pointer(call, call.image.implicit_arguments),
        ["dispatch", "ptr"] => constant_pointer(call, call.image.dispatch_packet),
        ["kernarg", "segment", "ptr"] => constant_pointer(
            call,
            *call
                .image
                .argument_addresses
                .first()
                .unwrap_or(&call.image.implicit_arguments),
        ),
        ["make", "buffer", "rsrc", ..] => buffer::make_resource(call),
        ["is", "shared"] => is_in_segment(call, Some(SHARED)),
        ["is", "private"] => is_in_segment(call, Some(PRIVATE)),
        ["s", "barrier"] => {
            call.builder
                .emit(Operation::Barrier { waits: true }, &[], &[]);
            Some(())
        }
        ["wave", "barrier"] => {
            call.builder.emit(
                Operation::Collective(Box::new(|wave| wave.meet())),
                &[],
                &[],
            );
            Some(())
        }
        ["wavefrontsize"] => call.collective(0, |wave| {
            wave.broadcast(wave.size().into(), true);
            Ok(())
        }),
        ["s", "memtime" | "memrealtime" | "getpc" | "getreg"]
        | ["dispatch", "id"]
        | ["queue", "ptr"]
        | ["groupstaticsize"] => call.give_junk(),
        _ => None,
    }
}

/// Whether a generic pointer is in shared memory, in private memory, or with `None` in neither.
pub(super) fn is_in_segment(call: &mut Call, segment: Option<u32>) -> Translated {
    call.ty()?;
    call.native(1, move |step| {
        let pointer = step.operand(0);
        let holds = u64::from(segment_of(pointer.bits) == segment);
        // Any other number could fall in another executor's windows.
        let is_certain = pointer.is_address() || (pointer.unknown == 0 && pointer.bits >> 44 == 1);
        step.set_result(if is_certain {
            Cell::known(holds)
        } else {
            Cell::unspecified(holds, 1)
        });
        Ok(())
    })
}

fn float(call: &mut Call, words: &[&str]) -> Translated {
    // The transcendental unit has no `float` subnormals.
    let denormals = DenormalMode {
        flush_f32: true,
        ..call.builder.denormals
    };
    let approximate = |kind| FloatOp {
        denormals,
        approximate: true,
        ..FloatOp::new(kind)
    };
    let (first, ty) = (call.operand(0)?, call.ty()?);
    let value = match words {
        ["rcp", _] | ["rcp"] => return call.float(approximate(FloatKind::Reciprocal), 1),
        ["rsq", _] | ["rsq"] => return call.float(approximate(FloatKind::ReciprocalSqrt), 1),
        ["sqrt", ..] => return call.float(approximate(FloatKind::Sqrt), 1),
        ["exp2", ..] => return call.float(approximate(FloatKind::Exp2), 1),
        ["log", _] | ["log"] => return call.float(approximate(FloatKind::Log2), 1),
        ["fdiv", "fast"] => return call.float(approximate(FloatKind::Div), 2),
        ["ldexp", ..] => return call.float(call.builder.float_op(FloatKind::Ldexp), 2),
        ["frexp", "mant", ..] => {
            return call.float(call.builder.float_op(FloatKind::FrexpFraction), 1);
        }
        ["frexp", "exp", ..] => {
            return call.float(call.builder.float_op(FloatKind::FrexpExponent), 1);
        }
        ["class", ..] => return call.float(FloatOp::new(FloatKind::Class), 2),
        [function @ ("sin" | "cos"), ..] => {
            // The operand counts turns.
            let turns = call
                .builder
                .float(FloatKind::Convert, &[first], ValueType::F64);
            let tau = call
                .builder
                .number(ValueType::F64, std::f64::consts::TAU.to_bits());
            let radians = call
                .builder
                .float(FloatKind::Mul, &[turns, tau], ValueType::F64);
            let kind = if *function == "sin" {
                FloatKind::Sin
            } else {
                FloatKind::Cos
            };
            let wide = call.builder.float(kind, &[radians], ValueType::F64);
            call.builder.float(FloatKind::Convert, &[wide], ty)
        }
        ["fract", ..] => {
            let floor = call
                .builder
                .float_op(FloatKind::Integral)
                .rounded(Rounding::Down);
            let floor = call.builder.compute(Operation::Float(floor), &[first], ty);
            let fraction = call.builder.float(FloatKind::Sub, &[first, floor], ty);
            let below_one = call.builder.number(ty, Format::of(ty)?.one() - 1);
            call.builder
                .float(FloatKind::Minimum, &[fraction, below_one], ty)
        }
        ["fmed3", ..] => median(call, ty)?,
        ["fmul", "legacy"] => {
            let (second, zero) = (call.operand(1)?, call.builder.number(ty, 0));
            let product = call.builder.float(FloatKind::Mul, &[first, second], ty);
            [first, second].into_iter().fold(product, |value, factor| {
                let is_zero = call.builder.float(
                    FloatKind::Compare(FloatPredicate::Oeq),
                    &[factor, zero],
                    ValueType::I1,
                );
                call.builder
                    .compute(Operation::Select, &[is_zero, zero, value], ty)
            })
        }
        ["cvt", "pkrtz"] => {
            let convert = call
                .builder
                .float_op(FloatKind::Convert)
                .rounded(Rounding::TowardZero);
            let halves = [first, call.operand(1)?].map(|value| {
                call.builder
                    .compute(Operation::Float(convert), &[value], ValueType::F16)
            });
            call.builder.concatenate(halves, ValueType::V2F16)
        }
        _ => return None,
    };
    call.give(value)
}

/// The median of three numbers; with a NaN among them, the least.
fn median(call: &mut Call, ty: ValueType) -> Option<Operand> {
    let (&[first, second, third], builder) = (call.operands.first_chunk()?, &mut *call.builder);
    let [lower, upper] = [FloatKind::MinNum, FloatKind::MaxNum]
        .map(|kind| builder.float(kind, &[first, second], ty));
    let [least, capped] =
        [lower, upper].map(|bound| builder.float(FloatKind::MinNum, &[bound, third], ty));
    builder.flags |= warpwave_core::ir::Flags::NO_SIGNED_ZEROS;
    let median = builder.float(FloatKind::MaxNum, &[lower, capped], ty);
    Some(
        [[first, second], [third, third]]
            .into_iter()
            .fold(median, |value, pair| {
                let unordered = builder.float(
                    FloatKind::Compare(FloatPredicate::Uno),
                    &pair,
                    ValueType::I1,
                );
                builder.compute(Operation::Select, &[unordered, least, value], ty)
            }),
    )
}

fn integer(call: &mut Call, words: &[&str]) -> Translated {
    let width = call.ty()?.bits();
    match words {
        [operation @ ("mul" | "mulhi"), kind @ ("i24" | "u24"), ..] => {
            let (shift, is_signed) = (if *operation == "mul" { 0 } else { 32 }, *kind == "i24");
            call.pure(move |[left, right]| {
                ((field(left, 0, 24, is_signed) * field(right, 0, 24, is_signed)) >> shift) as u64
            })
        }
        [kind @ ("ubfe" | "sbfe"), ..] if width == 32 => {
            let is_signed = *kind == "sbfe";
            call.pure(move |[value, offset, count]| {
                let shifted = field(value, 0, 32, is_signed) >> (offset % 32);
                if count % 32 == 0 {
                    0
                } else {
                    field(shifted as u64, 0, count as u32 % 32, is_signed) as u64
                }
            })
        }
        ["sffbh", ..] if width == 32 => call.pure(|[value]| match value as i32 {
            0 | -1 => u64::MAX,
            value => (value ^ value >> 31).leading_zeros().into(),
        }),
        ["alignbyte"] => call.pure(|[high, low, bytes]| (high << 32 | low) >> (bytes % 4 * 8)),
        ["perm"] => call.pure(|[high, low, selectors]| {
            let source = high << 32 | low;
            from_bytes(|index| match selectors >> (8 * index) & 0xff {
                byte @ 0..=7 => source >> (8 * byte),
                half @ 8..=11 => 0xff * (source >> (16 * (half - 8) + 15) & 1),
                12 => 0,
                _ => 0xff,
            })
        }),
        ["lerp"] => call.pure(|[left, right, round]| {
            from_bytes(|index| {
                (field(left, index, 8, false)
                    + field(right, index, 8, false)
                    + (field(round, index, 8, false) & 1)) as u64
                    / 2
            })
        }),
        ["sad", "u8"] => call.pure(|[left, right, sum]| sum + absolute_differences(left, right, 8)),
        ["sad", "u16"] => {
            call.pure(|[left, right, sum]| sum + absolute_differences(left, right, 16))
        }
        ["sad", "hi", "u8"] => {
            call.pure(|[left, right, sum]| sum + (absolute_differences(left, right, 8) << 16))
        }
        [dot @ ("sdot2" | "sdot4" | "sdot8" | "udot2" | "udot4" | "udot8")] => {
            let (is_signed, count) = (dot.starts_with('s'), dot[4..].parse::<u32>().ok()?);
            call.pure(move |[left, right, sum, clamps]| {
                let element = |packed, index| field(packed, index, 32 / count, is_signed);
                let total = (0..count)
                    .map(|index| element(left, index) * element(right, index))
                    .sum::<i64>()
                    + field(sum, 0, 32, is_signed);
                (if clamps == 0 {
                    total
                } else {
                    saturate(total, 32, is_signed)
                }) as u64
            })
        }
        ["cvt", "pk", kind @ ("i16" | "u16")] => {
            let is_signed = *kind == "i16";
            let half = move |value| {
                saturate(field(value, 0, 32, is_signed), 16, is_signed) as u64 & 0xffff
            };
            call.pure(move |[low, high]| half(low) | half(high) << 16)
        }
        ["cvt", "f32", byte] if byte.starts_with("ubyte") => {
            let index: u32 = byte[5..].parse().ok()?;
            call.pure(move |[value]| {
                Format::F32
                    .round_signed(field(value, index, 8, false).into(), Rounding::NearestEven)
            })
        }
        ["mbcnt", half @ ("lo" | "hi")] => {
            let first = if *half == "lo" { 0 } else { 32 };
            call.per_lane(move |lane, [mask, base]| {
                base + u64::from((mask & low_bits(lane.saturating_sub(first))).count_ones())
            })
        }
        ["inverse", "ballot", ..] => call.per_lane(|lane, [mask]| mask >> lane & 1),
        _ => None,
    }
}

/// Element `index` of a word that packs numbers of `width` bits.
pub(super) fn field(packed: u64, index: u32, width: u32, is_signed: bool) -> i64 {
    let bits = packed >> (index * width) & low_bits(width);
    if is_signed {
        sign_extend(bits, width)
    } else {
        bits as i64
    }
}

pub(super) fn from_bytes(byte: impl Fn(u32) -> u64) -> u64 {
    (0..4)
        .map(|index| (byte(index) & 0xff) << (8 * index))
        .sum()
}

fn saturate(value: i64, width: u32, is_signed: bool) -> i64 {
    let lowest = if is_signed { -1 << (width - 1) } else { 0 };
    value.clamp(lowest, lowest + low_bits(width) as i64)
}

fn absolute_differences(left: u64, right: u64, width: u32) -> u64 {
    (0..32 / width)
        .map(|index| field(left, index, width, false).abs_diff(field(right, index, width, false)))
        .sum()
}

fn cross_lane(call: &mut Call, words: &[&str]) -> Translated {
    let from = |index, lane: u64| {
        Ok(Source::Operand {
            index,
            lane: lane as u32,
        })
    };
    match words {
        ["ballot", ..] => ballot(call, call.operand(0)?),
        [kind @ ("icmp" | "fcmp"), ..] => {
            use strum::IntoEnumIterator;
            let (code, operands) = (call.immediate(2)? as usize, &call.operands[..2]);
            let holds = match *kind {
                "icmp" => call.builder.integer(
                    IntOp::Compare(IntPredicate::iter().nth(code.checked_sub(32)?)?),
                    operands,
                    ValueType::I1,
                ),
                _ => call.builder.float(
                    FloatKind::Compare(FloatPredicate::iter().nth(code)?),
                    operands,
                    ValueType::I1,
                ),
            };
            ballot(call, holds)
        }
        ["readfirstlane", ..] => call.collective(1, move |wave| {
            wave.gather(|wave, _| from(0, wave.first_lane().into()))
        }),
        ["readlane", ..] => call.collective(2, move |wave| {
            let lane = wave.uniform(1)? % u64::from(wave.size());
            wave.gather(|_, _| from(0, lane))
        }),
        ["writelane", ..] => call.collective(3, move |wave| {
            wave.uniform(0)?;
            let chosen = wave.uniform(1)? as u32 % wave.size();
            wave.gather(|_, lane| from(if lane == chosen { 0 } else { 2 }, lane.into()))
        }),
        ["ds", "bpermute"] => call.collective(2, move |wave| {
            wave.gather(|wave, lane| {
                wave.control(lane, 0)
                    .map(|address| active_or_zero(wave, 1, permuted_lane(address, wave)))
            })
        }),
        ["ds", "permute"] => call.collective(2, move |wave| {
            let mut senders = [None; 64];
            for lane in wave.active_lanes() {
                senders[permuted_lane(wave.control(lane, 0)?, wave) as usize] = Some(lane);
            }
            wave.gather(|_, lane| {
                senders[lane as usize].map_or(Ok(Source::Zero), |sender| from(1, sender.into()))
            })
        }),
        ["ds", "swizzle"] => {
            let pattern = call.immediate(1)? as u16;
            call.collective(1, move |wave| {
                wave.gather(|wave, lane| {
                    Ok(active_or_zero(
                        wave,
                        0,
                        swizzle_source(pattern, lane as usize) as u32,
                    ))
                })
            })
        }
        ["mov", "dpp8", ..] => {
            let selectors = call.immediate(1)? as u32;
            call.collective(1, move |wave| {
                wave.gather(|_, lane| from(0, dpp8_source(selectors, lane as usize) as u64))
            })
        }
        [kind @ ("permlane16" | "permlanex16"), ..] => {
            let (crosses_rows, fetches_inactive, zeroes) = (
                *kind == "permlanex16",
                call.immediate(4)? != 0,
                call.immediate(5)? != 0,
            );
            call.collective(4, move |wave| {
                let selectors = wave.uniform(2)? | wave.uniform(3)? << 32;
                wave.gather(|wave, lane| {
                    match permlane16_source(selectors, crosses_rows, lane as usize) as u32 {
                        source if wave.is_active(source) || fetches_inactive => {
                            from(1, source.into())
                        }
                        _ if zeroes => Ok(Source::Zero),
                        _ => from(0, lane.into()),
                    }
                })
            })
        }
        ["update", "dpp", ..] => data_parallel(call, 1),
        ["mov", "dpp", ..] => data_parallel(call, 0),
        ["wave", "reduce", operation, ..] => {
            let combine = reduction(
                operation,
                call.ty()
                    .filter(|ty| ty.is_int() && ty.bits() <= 64)?
                    .bits(),
            )?;
            call.collective(1, move |wave| {
                wave.reduce(combine);
                Ok(())
            })
        }
        _ => None,
    }
}

fn ballot(call: &mut Call, condition: Operand) -> Translated {
    call.ty()?;
    let run = |wave: &mut Wave| -> Result<(), Fault> {
        let (mask, exact) = wave.ballot(0);
        wave.broadcast(mask, exact);
        Ok(())
    };
    call.builder.emit(
        Operation::Collective(Box::new(run)),
        &[condition],
        call.results,
    );
    Some(())
}

fn permuted_lane(byte_address: u64, wave: &Wave) -> u32 {
    permute_lane(byte_address as u32, wave.size() as usize) as u32
}

fn active_or_zero(wave: &Wave, index: usize, lane: u32) -> Source {
    if wave.is_active(lane) {
        Source::Operand { index, lane }
    } else {
        Source::Zero
    }
}

/// The source is operand `source`; with 1, operand 0 is what a lane keeps. The controls follow.
fn data_parallel(call: &mut Call, source: usize) -> Translated {
    let [control, rows, banks, zeroes] = [1, 2, 3, 4].map(|offset| call.immediate(source + offset));
    let (control, rows, banks, zeroes) = (control? as u16, rows? as u8, banks? as u8, zeroes? != 0);
    call.collective(source + 1, move |wave| {
        wave.gather(|wave, lane| {
            let kept = Source::Operand {
                index: 0,
                lane: if source == 1 { lane } else { u32::MAX },
            };
            Ok(
                match dpp_source(control, lane as usize, wave.size() as usize)
                    .map(|lane| lane as u32)
                {
                    _ if !dpp_writes(rows, banks, lane as usize) => kept,
                    Some(lane) if wave.is_active(lane) => Source::Operand {
                        index: source,
                        lane,
                    },
                    _ if zeroes => Source::Zero,
                    _ => kept,
                },
            )
        })
    })
}
