//! `llvm.nvvm.*`

use warpwave_core::ValueType;
use warpwave_core::ir::address_space::{GENERIC, PRIVATE, SHARED};
use warpwave_core::ir::{Access, Align, DenormalMode, FloatPredicate, Function, IntPredicate};

use super::super::cell::{Cell, low_bits, sign_extend};
use super::super::float::Clamp;
use super::super::schedule::Wave;
use super::super::{FloatKind, FloatOp, IntOp, Operand, Operation, Place};
use super::amdgcn::{field, from_bytes, is_in_segment};
use super::lanes::{Source, reduction};
use super::{Call, Translated, has_stem};
use crate::Fault;
use crate::float::Rounding;
use warpwave_core::ir::Scope;

/// They order or prefetch memory, which every access here reaches at once.
const HINTS: &[&str] = &[
    "membar",
    "fence",
    "prefetch",
    "prefetchu",
    "nanosleep",
    "cp.async.commit.group",
    "cp.async.wait",
    "griddepcontrol",
    "pm.event",
    "setmaxnreg",
];

pub(super) fn translate(call: &mut Call, name: &str) -> Translated {
    if ["membar", "fence.sc", "fence.acq.rel", "fence.release"]
        .iter()
        .any(|stem| has_stem(name, stem))
    {
        let scope = if name.ends_with("cta") || name.ends_with("cluster") {
            Scope::Workgroup
        } else {
            Scope::System
        };
        call.builder.emit(Operation::Release(scope), &[], &[]);
    }
    if HINTS.iter().any(|stem| has_stem(name, stem)) {
        return call.results.is_empty().then_some(());
    }
    match name.split('.').collect::<Vec<_>>()[..] {
        ["reflect"] => reflect(call),
        ["read", "ptx", "sreg", ref register @ ..] => special_register(call, register),
        ref words => integer(call, words)
            .or_else(|| float(call, words))
            .or_else(|| memory(call, words))
            .or_else(|| barrier(call, words))
            .or_else(|| cross_lane(call, words))
            .or_else(|| as_instruction(call, words)),
    }
}

/// The intrinsics whose names spell out their PTX instruction.
fn as_instruction(call: &mut Call, words: &[&str]) -> Translated {
    let waits = |function: &Function| {
        !function.symbol.dead && function.name().starts_with("llvm.nvvm.cp.async.wait")
    };
    if words.starts_with(&["cp", "async"]) && !call.image.module.functions.values().any(waits) {
        call.builder
            .fail(Fault::undefined("nothing waits for this asynchronous copy"));
    }
    let list = |first: usize, count: usize| {
        (first..first + count)
            .map(|index| format!("${index}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (results, operands) = (call.results.len(), call.operands.len());
    let matrix = |name: &[&str], space: &str| {
        format!(
            "{}{}.b16",
            name.join("."),
            if space == "p3" { ".shared" } else { "" }
        )
    };
    let text = match words {
        [name @ .., "b16", space] if name.first() == Some(&"ldmatrix") => {
            format!(
                "{} {{{}}}, [${results}];",
                matrix(name, space),
                list(0, results)
            )
        }
        [name @ .., "b16", space] if name.first() == Some(&"stmatrix") => {
            format!(
                "{} [$0], {{{}}};",
                matrix(name, space),
                list(1, operands.checked_sub(1)?)
            )
        }
        ["cp", "async", cache, "shared", "global", size] => {
            format!("cp.async.{cache}.shared.global [$0], [$1], {size};")
        }
        ["cp", "async", cache, "shared", "global", size, "s"] => {
            format!("cp.async.{cache}.shared.global [$0], [$1], {size}, $2;")
        }
        ["mma", shape, "row", "col", types @ ..] => {
            let (result, input, addend) = match *types {
                [input @ ("bf16" | "tf32")] => ("f32", input, "f32"),
                [input @ ("s8" | "u8")] => ("s32", input, "s32"),
                ["f64"] => ("f64", "f64", "f64"),
                [result @ ("f16" | "f32"), addend] => (result, "f16", addend),
                _ => return None,
            };
            let factors = operands.checked_sub(results)?;
            let right = if shape.starts_with("m16") {
                factors / 3
            } else {
                factors / 2
            };
            let groups = [
                (0, results),
                (results, factors - right),
                (results + factors - right, right),
                (results + factors, results),
            ];
            let groups = groups
                .map(|(first, count)| format!("{{{}}}", list(first, count)))
                .join(", ");
            format!("mma.sync.aligned.{shape}.row.col.{result}.{input}.{input}.{addend} {groups};")
        }
        ["prmt", mode] => format!(
            "prmt.b32.{mode} $0, $1, {};",
            if operands == 2 { "0, $2" } else { "$2, $3" }
        ),
        ["bmsk", mode] => format!("bmsk.{mode}.b32 $0, $1, $2;"),
        [kind @ ("sext" | "zext"), mode] => {
            format!(
                "szext.{mode}.{}32 $0, $1, $2;",
                if *kind == "sext" { 's' } else { 'u' }
            )
        }
        ["flo", sign, width] => format!(
            "bfind{}.{sign}{} $0, $1;",
            if call.immediate(1)? == 1 {
                ".shiftamt"
            } else {
                ""
            },
            width.strip_prefix('i')?
        ),
        _ => return None,
    };
    call.instruction(&text)
}

/// Answers the question through which libdevice picks its code.
pub(super) fn reflect(call: &mut Call) -> Translated {
    let flag = |name, default| call.image.module.flag(name).unwrap_or(default);
    let (flushes, division, root) = (
        flag("nvvm-reflect-ftz", 0),
        flag("nvvm-reflect-prec-div", 1),
        flag("nvvm-reflect-prec-sqrt", 1),
    );
    let mask = call.ty().filter(|ty| ty.bits() <= 64)?.element_mask();
    call.native(1, move |step| {
        let place = Place {
            address_space: GENERIC,
            offset: 0,
            access: Access::plain(Align::ONE),
        };
        let (start, mut question) = (step.locate_operand(0, &place)?, Vec::new());
        while question.last() != Some(&0) {
            question
                .push(step.load(start + question.len() as u64, ValueType::I8, 1)?[0].bits as u8);
        }
        let answer = match &question[..] {
            b"__CUDA_ARCH\0" => step.machine.options.cuda_arch.into(),
            b"__CUDA_FTZ\0" => flushes,
            b"__CUDA_PREC_DIV\0" => division,
            b"__CUDA_PREC_SQRT\0" => root,
            _ => 0,
        };
        step.set_result(Cell::known(answer & mask));
        Ok(())
    })
}

fn special_register(call: &mut Call, words: &[&str]) -> Translated {
    match words {
        ["laneid"] => call.per_lane(|lane, []| lane.into()),
        ["warpsize"] => call.give_number(32),
        ["lanemask", "eq"] => call.per_lane(|lane, []| 1 << lane),
        ["lanemask", "lt"] => call.per_lane(|lane, []| low_bits(lane)),
        ["lanemask", "le"] => call.per_lane(|lane, []| low_bits(lane + 1)),
        ["lanemask", "gt"] => call.per_lane(|lane, []| !low_bits(lane + 1)),
        ["lanemask", "ge"] => call.per_lane(|lane, []| !low_bits(lane)),
        _ => call.give_junk(),
    }
}

fn integer(call: &mut Call, words: &[&str]) -> Translated {
    let width = call.ty()?.bits();
    let rotate = |call: &mut Call, op, amount: Operand| {
        let value = call.operand(0)?;
        let rotated = call.builder.integer(op, &[value, value, amount], value.ty);
        call.give(rotated)
    };
    match words {
        ["mulhi", "s" | "i" | "ll"] => call.integer(IntOp::SMulHigh, 2),
        ["mulhi", _] => call.integer(IntOp::UMulHigh, 2),
        ["mul24", kind] => {
            let is_signed = *kind == "i";
            call.pure(move |[left, right]| {
                (field(left, 0, 24, is_signed) * field(right, 0, 24, is_signed)) as u64
            })
        }
        ["sad", "s" | "i" | "ll"] => call.pure(move |[left, right, sum]| {
            sign_extend(left, width)
                .abs_diff(sign_extend(right, width))
                .wrapping_add(sum)
        }),
        ["sad", _] => call.pure(|[left, right, sum]| left.abs_diff(right).wrapping_add(sum)),
        ["rotate", "right", _] => rotate(call, IntOp::FunnelRight, call.operand(1)?),
        ["rotate", _] => rotate(call, IntOp::FunnelLeft, call.operand(1)?),
        ["swap", "lo", "hi", "b64"] => call.pure(|[value]| value.rotate_left(32)),
        ["fshl", "clamp", ..] => {
            call.pure(|[high, low, amount]| (high << 32 | low) >> (32 - amount.min(32)))
        }
        ["fshr", "clamp", ..] => {
            call.pure(|[high, low, amount]| (high << 32 | low) >> amount.min(32))
        }
        ["d2i", "lo"] => call.pure(|[value]| value),
        ["d2i", "hi"] => call.pure(|[value]| value >> 32),
        ["lohi", "i2d"] => call.pure(|[low, high]| high << 32 | low),
        ["prmt"] => call.pure(|[low, high, selectors]| {
            from_bytes(|index| {
                let selector = field(selectors, index, 4, false) as u32;
                (field(high << 32 | low, selector % 8, 8, true) >> (selector & 8)) as u64
            })
        }),
        ["idp4a", left_kind, right_kind] => {
            let signs = [left_kind, right_kind].map(|kind| *kind == "s");
            call.pure(move |[left, right, sum]| {
                (0..4).fold(sum as i64, |sum, index| {
                    sum + field(left, index, 8, signs[0]) * field(right, index, 8, signs[1])
                }) as u64
            })
        }
        _ => None,
    }
}

fn float(call: &mut Call, words: &[&str]) -> Translated {
    let (head, modifiers) = words.split_first()?;
    let (has, source, ty) = (
        |word| modifiers.contains(&word),
        call.operand(0)?.ty,
        call.ty()?,
    );
    let modes = [
        ("rz", Rounding::TowardZero),
        ("rm", Rounding::Down),
        ("rp", Rounding::Up),
        ("rna", Rounding::NearestAway),
    ];
    let clamps = [
        ("sat", Clamp::Unit),
        ("relu", Clamp::Relu),
        ("satfinite", Clamp::Finite),
    ];
    let base = FloatOp {
        rounding: modes
            .into_iter()
            .find(|&(word, _)| has(word))
            .map_or(Rounding::NearestEven, |(_, mode)| mode),
        denormals: DenormalMode {
            flush_f32: has("ftz"),
            flush_other: has("ftz") && source == ty,
        },
        clamp: clamps
            .into_iter()
            .find(|&(word, _)| has(word))
            .map_or(Clamp::None, |(_, clamp)| clamp),
        approximate: has("approx") || has("full"),
        ..FloatOp::new(FloatKind::Convert)
    };
    if has("xorsign")
        || has("oob")
        || has("rs")
        || (has("relu") && has("satfinite"))
        || !(source.is_float() || ty.is_float())
    {
        return None;
    }
    let op = |kind| FloatOp { kind, ..base };
    let integral = |rounding| (op(FloatKind::Integral).rounded(rounding), 1);
    let (op, count) = match *head {
        "add" => (op(FloatKind::Add), 2),
        "sub" => (op(FloatKind::Sub), 2),
        "mul" => (op(FloatKind::Mul), 2),
        "div" => (op(FloatKind::Div), 2),
        "fma" => (op(FloatKind::Fma), 3),
        "fmin" => (
            op(if has("nan") {
                FloatKind::Minimum
            } else {
                FloatKind::MinimumNum
            }),
            2,
        ),
        "fmax" => (
            op(if has("nan") {
                FloatKind::Maximum
            } else {
                FloatKind::MaximumNum
            }),
            2,
        ),
        // These read only the upper word.
        "rcp" | "rsqrt" if modifiers == ["approx", "ftz", "d"] => {
            let builder = &mut *call.builder;
            let words = [
                builder.with_low_bits(call.operands[0], ValueType::I64),
                builder.number(ValueType::I64, u64::MAX << 32),
            ];
            let upper = builder.integer(IntOp::And, &words, ValueType::I64);
            let upper = builder.with_low_bits(upper, source);
            let kind = if *head == "rcp" {
                FloatKind::Reciprocal
            } else {
                FloatKind::ReciprocalSqrt
            };
            let result = builder.compute(Operation::Float(op(kind)), &[upper], ty);
            return call.give(result);
        }
        "sqrt" if modifiers == ["f"] => (call.builder.float_op(FloatKind::Sqrt), 1),
        "sqrt" => (op(FloatKind::Sqrt), 1),
        "rcp" => (op(FloatKind::Reciprocal), 1),
        "rsqrt" => (op(FloatKind::ReciprocalSqrt), 1),
        "sin" => (op(FloatKind::Sin), 1),
        "cos" => (op(FloatKind::Cos), 1),
        "tanh" => (op(FloatKind::Tanh), 1),
        "ex2" => (op(FloatKind::Exp2), 1),
        "lg2" => (op(FloatKind::Log2), 1),
        "floor" => integral(Rounding::Down),
        "ceil" => integral(Rounding::Up),
        "trunc" => integral(Rounding::TowardZero),
        "round" => integral(Rounding::NearestEven),
        "saturate" => (
            FloatOp {
                clamp: Clamp::Unit,
                ..base
            },
            1,
        ),
        "fabs" | "abs" | "neg" => {
            let flushed = call
                .builder
                .compute(Operation::Float(base), &call.operands[..1], source);
            let value = call.builder.float(
                if *head == "neg" {
                    FloatKind::Neg
                } else {
                    FloatKind::Abs
                },
                &[flushed],
                source,
            );
            return call.give(value);
        }
        _ => return convert(call, head.split_once('2')?, base),
    };
    call.float(op, count)
}

/// `from` and `to` are the two sides of a name such as `f2ull`.
fn convert(call: &mut Call, (from, to): (&str, &str), base: FloatOp) -> Translated {
    let (value, ty) = (call.operand(0)?, call.ty()?);
    let narrowed =
        |call: &mut Call, value, ty| call.builder.compute(Operation::Float(base), &[value], ty);
    let result = match (from, to) {
        ("i" | "ll" | "ui" | "ull", "f" | "d") => {
            return call.float(
                FloatOp {
                    kind: FloatKind::FromInt {
                        signed: !from.starts_with('u'),
                    },
                    ..base
                },
                1,
            );
        }
        ("f" | "d", "i" | "ll" | "ui" | "ull") => {
            let kind = FloatKind::ToInt {
                signed: !to.starts_with('u'),
                saturates: true,
            };
            let whole =
                call.builder
                    .compute(Operation::Float(FloatOp { kind, ..base }), &[value], ty);
            // PTX turns NaN into the sign bit alone when either side has 64 bits.
            let for_nan = call.builder.number(
                ty,
                if from == "d" || ty.bits() == 64 {
                    ty.sign_mask()
                } else {
                    0
                },
            );
            let is_nan = call.builder.float(
                FloatKind::Compare(FloatPredicate::Uno),
                &[value, value],
                ValueType::I1,
            );
            call.builder
                .compute(Operation::Select, &[is_nan, for_nan, whole], ty)
        }
        ("d", "f") => narrowed(call, value, ValueType::F32),
        ("f", "h" | "f16") => narrowed(call, value, ValueType::F16),
        ("f", "bf16") => narrowed(call, value, ValueType::BF16),
        ("ff", "f16x2" | "bf16x2") => {
            let element = if to == "f16x2" {
                ValueType::F16
            } else {
                ValueType::BF16
            };
            let halves = [call.operand(1)?, value].map(|value| narrowed(call, value, element));
            call.builder.concatenate(halves, element.with_lanes(2))
        }
        _ => return None,
    };
    call.give(result)
}

fn memory(call: &mut Call, words: &[&str]) -> Translated {
    match words {
        ["isspacep", "shared"] => is_in_segment(call, Some(SHARED)),
        ["isspacep", "local"] => is_in_segment(call, Some(PRIVATE)),
        ["isspacep", "global"] => is_in_segment(call, None),
        ["ldg" | "ldu", "global", ..] => {
            let place = Place {
                address_space: GENERIC,
                offset: 0,
                access: Access::plain(Align::of(call.immediate(1)?)),
            };
            let value =
                call.builder
                    .compute(Operation::Load(place), &call.operands[..1], call.ty()?);
            call.give(value)
        }
        _ => None,
    }
}

fn barrier(call: &mut Call, words: &[&str]) -> Translated {
    let (zero, operands) = (call.builder.number(ValueType::I32, 0), call.operands);
    let (name, count) = (
        call.operand(0),
        if words.contains(&"count") {
            call.operand(1)?
        } else {
            zero
        },
    );
    let (reduction, operands) = match words {
        ["bar", "warp", "sync"] => {
            let meet = |wave: &mut Wave| for_each_group(wave, Some(0), |wave| wave.meet());
            call.builder
                .emit(Operation::Collective(Box::new(meet)), &[name?], &[]);
            return Some(());
        }
        ["barrier", "cta", kind @ ("sync" | "arrive"), ..] => {
            call.builder.emit(
                Operation::Barrier {
                    waits: *kind == "sync",
                },
                &[name?, count],
                &[],
            );
            return Some(());
        }
        ["barrier0", reduction] => (reduction, [zero, zero, name?]),
        ["barrier", "cta", "red", reduction, ..] => (reduction, [name?, count, *operands.last()?]),
        _ => return None,
    };
    // "All" counts the threads whose predicate is false.
    let (predicate, polarity) = (
        operands[2],
        if *reduction == "and" {
            IntPredicate::Eq
        } else {
            IntPredicate::Ne
        },
    );
    let nothing = call.builder.number(predicate.ty, 0);
    let counted = call.builder.integer(
        IntOp::Compare(polarity),
        &[predicate, nothing],
        ValueType::I1,
    );
    let mut result = call.builder.compute(
        Operation::Barrier { waits: true },
        &[operands[0], operands[1], counted],
        ValueType::I32,
    );
    if *reduction != "popc" {
        result = call
            .builder
            .integer(IntOp::Compare(polarity), &[result, zero], ValueType::I1);
    }
    let result = call.builder.resize(IntOp::Resize, result, call.ty()?);
    call.give(result)
}

fn cross_lane(call: &mut Call, words: &[&str]) -> Translated {
    // The mask of a `.sync` form comes first.
    let first = usize::from(words.contains(&"sync"));
    match words {
        ["activemask"] => call.collective(0, |wave| {
            wave.broadcast(wave.active, true);
            Ok(())
        }),
        ["shfl", "sync", mode, ..] | ["shfl", mode, ..] => {
            let mode = ["up", "down", "bfly", "idx"]
                .iter()
                .position(|known| known == mode)?;
            call.collective(first + 3, move |wave| shuffle(wave, first, mode))
        }
        ["vote", mode, ..] => {
            let decide: fn(u64, u64) -> u64 = match *mode {
                "all" => |votes, members| (votes == members).into(),
                "any" => |votes, _| (votes != 0).into(),
                "uni" => |votes, members| (votes == 0 || votes == members).into(),
                "ballot" => |votes, _| votes,
                _ => return None,
            };
            call.collective(first + 1, move |wave| {
                for_each_group(wave, (first == 1).then_some(0), |wave| {
                    let (votes, exact) = wave.ballot(first);
                    wave.broadcast(decide(votes, wave.active), exact);
                    Ok(())
                })
            })
        }
        ["match", kind @ ("any" | "all"), "sync", ..] => {
            let needs_all = *kind == "all";
            call.collective(2, move |wave| {
                for_each_group(wave, Some(0), |wave| match_values(wave, needs_all))
            })
        }
        ["redux", "sync", operation] => {
            let combine = reduction(operation, 32)?;
            call.collective(2, move |wave| {
                for_each_group(wave, Some(1), |wave| {
                    wave.reduce(combine);
                    Ok(())
                })
            })
        }
        _ => None,
    }
}

/// Runs an operation once for each set of lanes that name one another in their mask operand.
fn for_each_group(
    wave: &mut Wave,
    mask: Option<usize>,
    run: impl Fn(&mut Wave) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let Some(index) = mask else { return run(wave) };
    let (active, mut waiting) = (wave.active, wave.active);
    while waiting != 0 {
        let leader = waiting.trailing_zeros();
        let members = wave.control(leader, index)?;
        if members >> leader & 1 == 0 {
            return Err(Fault::undefined("a thread is not in its own member mask"));
        }
        wave.active = members & waiting;
        wave.uniform(index)?;
        run(wave)?;
        waiting &= !members;
    }
    wave.active = active;
    Ok(())
}

/// The value is operand `first`. `mode` counts through up, down, butterfly and index.
fn shuffle(wave: &mut Wave, first: usize, mode: usize) -> Result<(), Fault> {
    for_each_group(wave, first.checked_sub(1), |wave| {
        wave.gather(|wave, lane| {
            let (distance, control) = (
                wave.control(lane, first + 1)? as i32 & 31,
                wave.control(lane, first + 2)? as i32,
            );
            let (own, segment) = (lane as i32, control >> 8 & 31);
            let limit = own & segment | control & 31 & !segment;
            let source = [
                own - distance,
                own + distance,
                own ^ distance,
                own & segment | distance & !segment,
            ][mode];
            let in_range = if mode == 0 {
                source >= limit
            } else {
                source <= limit
            };
            if let Some(&flag) = wave.instruction.results.get(1) {
                wave.lane(lane).set(flag, &[Cell::known(in_range.into())]);
            }
            Ok(Source::Operand {
                index: first,
                lane: if in_range { source as u32 } else { lane },
            })
        })
    })
}

fn match_values(wave: &mut Wave, needs_all: bool) -> Result<(), Fault> {
    let values = wave
        .active_lanes()
        .map(|lane| Ok((lane, wave.control(lane, 1)?)))
        .collect::<Result<Vec<_>, Fault>>()?;
    for &(lane, own) in &values {
        let equal: u64 = values
            .iter()
            .filter(|&&(_, value)| value == own)
            .map(|&(lane, _)| 1 << lane)
            .sum();
        let all = equal == wave.active;
        for (&result, bits) in wave
            .instruction
            .results
            .iter()
            .zip([if needs_all && !all { 0 } else { equal }, all.into()])
        {
            wave.lane(lane).set(result, &[Cell::known(bits)]);
        }
    }
    Ok(())
}
