//! The operations that a statement can be, and how each is kept well defined.

use warpwave::diff::Dice;
use warpwave_core::ValueType;

use super::Statement;
use super::types::Type;
use super::writer::{Value, Writer};

#[derive(Debug)]
pub(crate) struct Operation {
    pub name: &'static str,
    domain: Domain,
    writer_name: &'static str,
    write: fn(&mut Writer, &'static str, Type) -> Value,
}

/// The types that an operation starts from.
#[derive(Clone, Copy, Debug)]
enum Domain {
    Any,
    Integer,
    Float,
    /// `half` and `float`: what hardware approximates.
    NarrowFloat,
}

macro_rules! operations {
    ($($domain:ident, $write:expr => $($name:literal)*;)*) => {
        pub(crate) const OPERATIONS: &[Operation] = &[$($(Operation { name: $name, domain: Domain::$domain, writer_name: stringify!($write), write: $write },)*)*];
    };
}

operations! {
    Integer, binary => "add" "sub" "mul" "and" "or" "xor" "add" "sub" "and" "or" "xor";
    Integer, shift => "shl" "lshr" "ashr" "shl" "lshr" "ashr" "sshl.sat" "ushl.sat";
    Integer, divide => "udiv" "sdiv" "urem" "srem";
    Integer, intrinsic::<1> => "ctpop" "bitreverse";
    Integer, intrinsic::<2> => "smin" "smax" "umin" "umax" "sadd.sat" "uadd.sat" "ssub.sat" "usub.sat";
    Integer, intrinsic::<3> => "fshl" "fshr";
    Integer, rotate => "fshl" "fshr";
    Integer, with_poison_flag => "abs" "ctlz" "cttz";
    Integer, byte_swap => "bswap";
    Integer, with_overflow => "sadd" "uadd" "ssub" "usub" "smul" "umul";
    Integer, three_way => "scmp" "ucmp";
    Integer, resize => "zext" "sext" "zext" "sext" "trunc" "trunc";
    Integer, widened => "add" "mul" "mul" "shl";
    Integer, to_float => "sitofp" "uitofp";
    Integer, reduce => "add" "mul" "and" "or" "xor" "smin" "smax" "umin" "umax";
    Float, binary => "fadd" "fsub" "fmul" "fdiv" "frem" "fadd" "fmul";
    Float, negate => "fneg";
    Float, intrinsic::<1> => "fabs" "canonicalize" "sqrt" "floor" "ceil" "trunc" "rint" "nearbyint" "round" "roundeven";
    Float, intrinsic::<2> => "copysign" "minnum" "maxnum" "minimum" "maximum" "minimumnum" "maximumnum";
    Float, intrinsic::<3> => "fma" "fmuladd";
    NarrowFloat, approximate => "sin" "cos" "exp2" "log2";
    Float, resize => "fpext" "fptrunc" "fptrunc";
    Float, to_integer => "fptosi" "fptoui" "fptosi.sat" "fptoui.sat" "lrint" "lround";
    Float, exponent => "ldexp" "frexp" "is.fpclass";
    Float, reduce => "fadd" "fmul" "fmin" "fmax" "fminimum" "fmaximum";
    Any, compare => "compare" "compare";
    Any, select => "select" "select" "select a comparison's operand";
    Any, bitcast => "bitcast" "bitcast" "freeze";
    Any, element => "extractelement" "insertelement";
    Any, shuffle => "shufflevector" "shufflevector";
    Any, subvector => "extract" "insert";
    Any, |writer, _, ty| writer.round_trip(ty) => "store and load" "store and load";
    Any, |writer, _, ty| writer.memory_intrinsics(ty) => "memcpy";
    Any, |writer, _, ty| writer.atomic(ty) => "atomicrmw";
    Any, |writer, _, ty| writer.arena_traffic(ty) => "arena" "arena" "arena" "arena" "arena" "arena";
    Any, |writer, _, ty| writer.exchange(ty) => "barrier";
    Any, |writer, _, ty| writer.counted_loop(ty) => "loop" "loop" "loop" "loop";
    Any, |writer, _, ty| writer.conditional(ty) => "if" "if" "if" "if";
    Any, |writer, _, ty| writer.guarded_load(ty) => "guarded load";
    Integer, |writer, _, ty| writer.accumulate(ty) => "accumulate";
    Any, clamp => "clamp";
    Any, |writer, _, ty| writer.lookup(ty) => "constant table";
}

impl Operation {
    pub(crate) fn converts(&self) -> bool {
        self.name.starts_with("fp")
            || matches!(self.name, "zext" | "sext" | "trunc" | "sitofp" | "uitofp")
    }

    pub(crate) fn repeats(&self, other: &Operation) -> bool {
        (self.name, self.writer_name) == (other.name, other.writer_name)
    }

    pub(crate) fn accepts(&self, ty: Type) -> bool {
        match self.domain {
            Domain::Any => true,
            Domain::Integer => ty.element.is_int(),
            Domain::Float => ty.element.is_float(),
            Domain::NarrowFloat => matches!(ty.element, ValueType::F16 | ValueType::F32),
        }
    }
}

impl Writer {
    pub(super) fn statement(&mut self, statement: Statement) {
        (self.dice, self.partner) = (Dice::new(statement.seed), statement.partner);
        if statement.fixed.is_none() && self.dice.one_in(4) && !self.callees.is_empty() {
            return self.call();
        }
        let (operation, ty) = statement.fixed.unwrap_or_else(|| {
            let ty = self.favoured_type();
            let candidates: Vec<_> = OPERATIONS
                .iter()
                .filter(|operation| operation.accepts(ty))
                .collect();
            (self.dice.pick(&candidates), ty)
        });
        let mut value = (operation.write)(self, operation.name, ty);
        value.is_settled &=
            !(self.flushes && (ty.element.is_float() || value.ty.element.is_float()));
        self.publish(value);
    }

    /// Calls `@llvm.NAME`, where `name` has its suffixes.
    fn intrinsic(&mut self, ty: Type, flags: &str, name: &str, operands: &[&Value]) -> Value {
        let list: Vec<_> = operands.iter().map(ToString::to_string).collect();
        self.compute(
            ty,
            operands,
            format_args!("call {flags}{ty} @llvm.{name}({})", list.join(", ")),
        )
    }

    fn binary(&mut self, opcode: &str, left: &Value, right: &Value) -> Value {
        self.compute(
            left.ty,
            &[left, right],
            format_args!("{opcode} {left}, {}", right.name),
        )
    }

    fn cast(&mut self, opcode: &str, value: &Value, ty: Type) -> Value {
        self.compute(ty, &[value], format_args!("{opcode} {value} to {ty}"))
    }

    /// Now and then, a flag that may make poison or loosen the result.
    fn flags(&mut self, opcode: &str) -> &'static str {
        let choices: &[&str] = match opcode {
            "add" | "sub" | "mul" | "shl" | "trunc" => &["nsw ", "nuw ", "nuw nsw "],
            "or" => &["disjoint "],
            "lshr" | "ashr" | "udiv" | "sdiv" => &["exact "],
            "zext" | "uitofp" => &["nneg "],
            "fadd" | "fsub" | "fmul" | "fma" | "minnum" | "maxnum" | "minimum" => {
                &["contract ", "nnan ", "nsz ", "nnan ninf nsz "]
            }
            "fdiv" | "sqrt" => &["arcp ", "afn ", "arcp afn "],
            _ => &[""],
        };
        if self.dice.one_in(6) {
            self.dice.pick(choices)
        } else {
            ""
        }
    }

    /// An instruction that may have such a flag.
    fn flagged(&mut self, opcode: &str, write: impl FnOnce(&mut Self, &str) -> Value) -> Value {
        let flags = self.flags(opcode);
        let value = write(self, &format!("{opcode} {flags}"));
        Value {
            is_settled: value.is_settled && flags.is_empty(),
            ..value
        }
    }

    /// A second operand: a constant more often than others are, since those fold.
    fn right_operand(&mut self, ty: Type) -> Value {
        if self.dice.one_in(4) {
            self.constant(ty)
        } else {
            self.operand(ty)
        }
    }

    /// An operand made by one of the small operations that selectors fold into their users.
    pub(super) fn foldable_operand(&mut self, ty: Type) -> Value {
        let (kind, width) = (self.dice.below(10), ty.width());
        let resized = |bits| ty.with_element(ValueType::int(bits));
        let (opcode, source, constant) = match (kind, ty.element.is_float()) {
            (0, _) if ty.lanes.is_none() => {
                let lanes = self.dice.pick(&[2, 4]);
                return element(self, "extractelement", ty.with_lanes(lanes));
            }
            (0, _) => return self.gathered(ty),
            (1, _) => return select(self, "select", ty),
            (2 | 3, true) => return negate(self, "fneg", ty),
            (4 | 5, true) => return intrinsic::<1>(self, "fabs", ty),
            (6 | 7, true) if width > 16 => (
                "fpext",
                ty.with_element(self.dice.pick(&[ValueType::F16, ValueType::BF16])),
                None,
            ),
            (6 | 7, true) => ("fptrunc", ty.with_element(ValueType::F32), None),
            (8, true) => ("uitofp", resized(self.dice.pick(&[1, 8, 16])), None),
            (_, true) => return binary(self, "fmul", ty),
            (2..5, false) if width > 1 => {
                let narrow = self.dice.pick(&[1, 8, 8, 16, 16, 24, 32]).min(width - 1);
                (self.dice.pick(&["zext", "sext"]), resized(narrow), None)
            }
            (5, false) if width <= 32 => ("trunc", resized(2 * width), None),
            (6, false) => (
                self.dice.pick(&["shl", "lshr", "ashr"]),
                ty,
                Some(self.dice.below(width.into()) & self.dice.pick(&[!0, !7])),
            ),
            (7, false) => (
                "and",
                ty,
                Some(u64::MAX >> (63 - self.dice.below(width.min(64).into()))),
            ),
            (8, false) => {
                let value = self.operand(ty);
                return self.binary("xor", &value, &literal(ty, -1));
            }
            _ => {
                let opcode = self.dice.pick(&["add", "mul", "and", "or", "xor"]);
                return binary(self, opcode, ty);
            }
        };
        let inner = self.operand(source);
        let value = match constant {
            Some(constant) => self.binary(opcode, &inner, &literal(ty, constant)),
            None => self.cast(opcode, &inner, ty),
        };
        Value {
            is_settled: value.is_settled && !(self.flushes && ty.element.is_float()),
            ..value
        }
    }

    /// A vector with its first lanes replaced by scalars.
    fn gathered(&mut self, ty: Type) -> Value {
        let start = self.constant(ty);
        (0..ty.count().min(4)).fold(start, |vector, lane| {
            let element = self.operand(ty.scalar());
            self.compute(
                ty,
                &[&vector, &element],
                format_args!("insertelement {vector}, {element}, i32 {lane}"),
            )
        })
    }

    fn vector_of(&mut self, ty: Type) -> Type {
        let lanes = 1 + self.dice.below(5) as u32;
        ty.with_lanes(ty.lanes.unwrap_or(lanes))
    }
}

fn literal(ty: Type, value: impl std::fmt::Display) -> Value {
    Value {
        name: ty.splat(value),
        ty,
        is_settled: true,
    }
}

fn unsettled(value: Value) -> Value {
    Value {
        is_settled: false,
        ..value
    }
}

fn binary(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (left, right) = (writer.operand(ty), writer.right_operand(ty));
    writer.flagged(name, |writer, opcode| writer.binary(opcode, &left, &right))
}

fn shift(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (value, width) = (writer.operand(ty), ty.width());
    let amount = if width == 1 || writer.dice.one_in(2) {
        literal(ty, writer.dice.below(width.into()))
    } else {
        let (any, (opcode, bound)) = (
            writer.operand(ty),
            if width.is_power_of_two() {
                ("and", width - 1)
            } else {
                ("urem", width)
            },
        );
        writer.binary(opcode, &any, &literal(ty, bound))
    };
    match name.ends_with(".sat") {
        true => writer.intrinsic(
            ty,
            "",
            &format!("{name}.{}", ty.suffix()),
            &[&value, &amount],
        ),
        false => writer.flagged(name, |writer, opcode| {
            writer.binary(opcode, &value, &amount)
        }),
    }
}

fn divide(writer: &mut Writer, name: &str, ty: Type) -> Value {
    if ty.width() == 1 {
        let dividend = if name.starts_with('s') {
            literal(ty, 0)
        } else {
            writer.operand(ty)
        };
        return writer.binary(name, &dividend, &literal(ty, 1));
    }
    let dividend = writer.operand(ty);
    let any = if writer.dice.one_in(3) {
        writer.constant(ty)
    } else {
        writer.settled_operand(ty)
    };
    // The divisor is neither 0 nor -1.
    let next = writer.binary("add", &any, &literal(ty, 1));
    let is_safe = writer.compute(
        ty.conditions(),
        &[],
        format_args!("icmp ugt {next}, {}", ty.splat(1)),
    );
    let divisor = writer.compute(
        ty,
        &[],
        format_args!("select {is_safe}, {any}, {}", literal(ty, 1)),
    );
    writer.flagged(name, |writer, opcode| {
        writer.binary(opcode, &dividend, &divisor)
    })
}

fn intrinsic<const ARITY: usize>(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let operands: [Value; ARITY] = std::array::from_fn(|index| {
        if index == 0 {
            writer.operand(ty)
        } else {
            writer.right_operand(ty)
        }
    });
    let flags = if ty.element.is_float() && name != "trunc" {
        writer.flags(name)
    } else {
        ""
    };
    let value = writer.intrinsic(
        ty,
        flags,
        &format!("{name}.{}", ty.suffix()),
        &operands.each_ref(),
    );
    if !flags.is_empty() || matches!(name, "copysign" | "fmuladd" | "minnum" | "maxnum") {
        unsettled(value)
    } else {
        value
    }
}

fn rotate(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (value, amount) = (writer.operand(ty), writer.right_operand(ty));
    writer.intrinsic(
        ty,
        "",
        &format!("{name}.{}", ty.suffix()),
        &[&value, &value, &amount],
    )
}

fn with_poison_flag(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (value, may_be_poison) = (writer.operand(ty), writer.dice.one_in(4));
    let flag = Value {
        is_settled: !may_be_poison,
        ..literal(Type::BOOL, may_be_poison)
    };
    writer.intrinsic(ty, "", &format!("{name}.{}", ty.suffix()), &[&value, &flag])
}

fn byte_swap(writer: &mut Writer, name: &str, ty: Type) -> Value {
    intrinsic::<1>(
        writer,
        name,
        ty.with_element(ValueType::int(ty.width().next_multiple_of(16))),
    )
}

/// Calls an intrinsic that returns two values, and publishes the second.
fn pair(writer: &mut Writer, types: [Type; 2], name: &str, operands: &[&Value]) -> Value {
    let (both, list) = (
        format!("{{ {}, {} }}", types[0], types[1]),
        operands.iter().map(ToString::to_string).collect::<Vec<_>>(),
    );
    let result = writer.name(format_args!(
        "call {both} @llvm.{name}({})",
        list.join(", ")
    ));
    let second = writer.compute(
        types[1],
        operands,
        format_args!("extractvalue {both} {result}, 1"),
    );
    writer.publish(if types[0].element.is_float() {
        unsettled(second)
    } else {
        second
    });
    writer.compute(
        types[0],
        operands,
        format_args!("extractvalue {both} {result}, 0"),
    )
}

fn with_overflow(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (left, right) = (writer.operand(ty), writer.right_operand(ty));
    pair(
        writer,
        [ty, ty.conditions()],
        &format!("{name}.with.overflow.{}", ty.suffix()),
        &[&left, &right],
    )
}

fn three_way(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (left, right, result) = (
        writer.operand(ty),
        writer.right_operand(ty),
        ty.with_element(ValueType::int(writer.dice.pick(&[2, 8, 32]))),
    );
    writer.intrinsic(
        result,
        "",
        &format!("{name}.{}.{}", result.suffix(), ty.suffix()),
        &[&left, &right],
    )
}

/// An element of the asked kind: from the palette if it has one.
fn other_element(writer: &mut Writer, is_float: bool) -> ValueType {
    if let Some(partner) = writer
        .partner
        .take()
        .filter(|partner| partner.is_float() == is_float)
    {
        return partner;
    }
    let favoured = writer.favoured_type().element;
    if favoured.is_float() == is_float && writer.dice.one_in(2) {
        favoured
    } else {
        Type::random_element(&mut writer.dice, is_float)
    }
}

/// Converts between `ty` and another width, whichever way `name` goes.
fn resize(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let other = loop {
        match other_element(writer, ty.element.is_float()) {
            element if element.bits() != ty.width() => break ty.with_element(element),
            _ => {}
        }
    };
    let (from, to) = if (ty.width() > other.width()) == name.ends_with("trunc") {
        (ty, other)
    } else {
        (other, ty)
    };
    let value = writer.operand(from);
    writer.flagged(name, |writer, opcode| writer.cast(opcode, &value, to))
}

/// An operation on extended operands and a part of its result, as wide multiplication and carries are written.
fn widened(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let wide = ty.with_element(ValueType::int(2 * ty.width()));
    let extension = writer.dice.pick(&["zext", "sext"]);
    let [left, right] = [writer.operand(ty), writer.right_operand(ty)]
        .map(|narrow| writer.cast(extension, &narrow, wide));
    let right = if name == "shl" {
        literal(wide, writer.dice.below(wide.width().into()))
    } else {
        right
    };
    let mut value = writer.binary(name, &left, &right);
    if writer.dice.one_in(3) {
        let addend = writer.operand(wide);
        value = writer.binary("add", &value, &addend);
    }
    if writer.dice.one_in(2) && wide.width() <= 128 {
        return value;
    }
    let opcode = writer.dice.pick(&["lshr", "ashr"]);
    let high = writer.binary(opcode, &value, &literal(wide, ty.width()));
    writer.cast("trunc", &high, ty)
}

fn to_float(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (value, result) = (
        writer.operand(ty),
        ty.with_element(other_element(writer, true)),
    );
    writer.flagged(name, |writer, opcode| writer.cast(opcode, &value, result))
}

fn to_integer(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let value = writer.operand(ty);
    let element = if name.starts_with('l') {
        ValueType::int(writer.dice.pick(&[32, 64]))
    } else {
        other_element(writer, false)
    };
    let result = ty.with_element(element);
    if matches!(name, "fptosi" | "fptoui") {
        return unsettled(writer.cast(name, &value, result));
    }
    let value = writer.intrinsic(
        result,
        "",
        &format!("{name}.{}.{}", result.suffix(), ty.suffix()),
        &[&value],
    );
    if name.ends_with(".sat") {
        value
    } else {
        unsettled(value)
    }
}

fn negate(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let value = writer.operand(ty);
    writer.compute(ty, &[&value], format_args!("{name} {value}"))
}

fn approximate(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let value = writer.operand(ty);
    unsettled(writer.intrinsic(ty, "afn ", &format!("{name}.{}", ty.suffix()), &[&value]))
}

fn exponent(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (value, exponents) = (writer.operand(ty), ty.with_element(ValueType::I32));
    let full_name = format!("{name}.{}.{}", ty.suffix(), exponents.suffix());
    match name {
        "ldexp" => {
            let exponent = writer.right_operand(exponents);
            writer.intrinsic(ty, "", &full_name, &[&value, &exponent])
        }
        "frexp" => pair(writer, [ty, exponents], &full_name, &[&value]),
        _ => {
            let classes = literal(Type::I32, writer.dice.below(1024));
            unsettled(writer.intrinsic(
                ty.conditions(),
                "",
                &format!("{name}.{}", ty.suffix()),
                &[&value, &classes],
            ))
        }
    }
}

fn reduce(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let ty = writer.vector_of(ty);
    let (vector, start) = (
        writer.operand(ty),
        matches!(name, "fadd" | "fmul").then(|| writer.operand(ty.scalar())),
    );
    let operands: Vec<_> = start.iter().chain([&vector]).collect();
    let value = writer.intrinsic(
        ty.scalar(),
        "",
        &format!("vector.reduce.{name}.{}", ty.suffix()),
        &operands,
    );
    if matches!(name, "fmin" | "fmax") {
        unsettled(value)
    } else {
        value
    }
}

fn compare(writer: &mut Writer, _: &str, ty: Type) -> Value {
    let (left, right) = (writer.operand(ty), writer.right_operand(ty));
    writer.compare(&left, &right)
}

fn select(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let (one, other) = (writer.operand(ty), writer.right_operand(ty));
    let condition = match writer.dice.one_in(2) {
        _ if name != "select" => writer.compare(&one, &other),
        true => writer.operand(Type::BOOL),
        false => writer.operand(ty.conditions()),
    };
    writer.compute(
        ty,
        &[&condition, &one, &other],
        format_args!("select {condition}, {one}, {other}"),
    )
}

/// A minimum of a maximum, or the other way round, with constant bounds.
fn clamp(writer: &mut Writer, _: &str, ty: Type) -> Value {
    let is_float = ty.element.is_float();
    let names = writer.dice.pick(if is_float {
        &[["maxnum", "minnum"], ["maximum", "minimum"]]
    } else {
        &[["smax", "smin"], ["umax", "umin"]]
    });
    let is_unit = writer.dice.one_in(2)
        && matches!(ty.element, ValueType::F16 | ValueType::F32 | ValueType::F64);
    let bounds = if is_unit {
        ["0.0", "1.0"].map(|bound| literal(ty, bound))
    } else {
        [writer.constant(ty), writer.constant(ty)]
    };
    let (start, order) = (writer.operand(ty), writer.dice.pick(&[[0, 1], [1, 0]]));
    let value = order.into_iter().fold(start, |value, side| {
        writer.intrinsic(
            ty,
            "",
            &format!("{}.{}", names[side], ty.suffix()),
            &[&value, &bounds[side]],
        )
    });
    if is_float { unsettled(value) } else { value }
}

fn bitcast(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let value = writer.operand(ty);
    if name == "freeze" {
        return writer.compute(ty, &[&value], format_args!("freeze {value}"));
    }
    let is_float = writer.dice.one_in(3);
    let element = other_element(writer, is_float);
    let result = match ty.bits() / element.bits() {
        lanes if lanes * element.bits() == ty.bits() && lanes <= 64 => Type {
            element,
            lanes: (lanes > 1).then_some(lanes),
        },
        _ if ty.bits() <= 256 => Type::int(ty.bits()),
        _ => ty.with_element(ValueType::int(ty.width())),
    };
    let cast = writer.cast(name, &value, result);
    if ty.element.is_float() {
        unsettled(cast)
    } else {
        cast
    }
}

fn element(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let ty = writer.vector_of(ty);
    let (vector, index) = (writer.operand(ty), writer.index(ty.count()));
    if name == "extractelement" {
        return writer.compute(
            ty.scalar(),
            &[&vector],
            format_args!("{name} {vector}, i32 {index}"),
        );
    }
    let element = writer.operand(ty.scalar());
    writer.compute(
        ty,
        &[&vector, &element],
        format_args!("{name} {vector}, {element}, i32 {index}"),
    )
}

fn shuffle(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let ty = writer.vector_of(ty);
    let (first, second, favoured) = (
        writer.operand(ty),
        writer.operand(ty),
        writer.favoured_type(),
    );
    let result = ty.with_lanes(writer.vector_of(favoured).count().min(4 * ty.count()));
    let (choices, has_poison, is_run) = (
        2 * u64::from(ty.count()),
        writer.dice.one_in(6),
        writer.dice.one_in(3),
    );
    let start = writer.dice.below(choices);
    let mut index = |lane: u32| match writer.dice.below(choices) {
        0 if has_poison => "i32 poison".to_owned(),
        any => format!(
            "i32 {}",
            if is_run {
                (start + u64::from(lane)) % choices
            } else {
                any
            }
        ),
    };
    let (mask, mask_type) = (
        (0..result.count())
            .map(&mut index)
            .collect::<Vec<_>>()
            .join(", "),
        result.with_element(ValueType::I32),
    );
    let value = writer.compute(
        result,
        &[&first, &second],
        format_args!("{name} {first}, {second}, {mask_type} <{mask}>"),
    );
    if has_poison { unsettled(value) } else { value }
}

fn subvector(writer: &mut Writer, name: &str, ty: Type) -> Value {
    let whole = writer.vector_of(ty);
    let part = whole.with_lanes(1 + writer.dice.below(whole.count().into()) as u32);
    let first = literal(
        Type::int(64),
        writer.dice.below((whole.count() / part.count()).into()) * u64::from(part.count()),
    );
    let vector = writer.operand(whole);
    if name == "extract" {
        return writer.intrinsic(
            part,
            "",
            &format!("vector.extract.{}.{}", part.suffix(), whole.suffix()),
            &[&vector, &first],
        );
    }
    let inserted = writer.operand(part);
    writer.intrinsic(
        whole,
        "",
        &format!("vector.insert.{}.{}", whole.suffix(), part.suffix()),
        &[&vector, &inserted, &first],
    )
}
