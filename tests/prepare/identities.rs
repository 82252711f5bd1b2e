//! Every small expression keeps its meaning, on all values of three bits and on poison.
//!
//! A shape is a function body with holes, and each way to fill them is optimised and then evaluated beside its source.
//! The target's word has three bits, so that the rules that narrow wide arithmetic are reached with six.

use warpwave_core::dag::Memory;
use warpwave_core::ir::{
    BinaryOp, BlockId, Body, CastOp, Constant, DataLayout, Flags, FunctionId, InstId, IntPredicate,
    Intrinsic, Module, Op, Value, opaque,
};
use warpwave_core::target::{Costs, IrRules, Options, Output, Tables, Target};
use warpwave_core::{Error, Result, ValueType};
use warpwave_lowering::{Neutral, prepare_module};

#[rustfmt::skip]
const HOLES: &[(&str, &[&str])] = &[
    ("{op}", &[
        "add", "add nsw", "add nuw", "sub", "sub nsw", "sub nuw", "mul", "mul nsw", "mul nuw", "shl", "shl nsw", "shl nuw",
        "lshr", "lshr exact", "ashr", "ashr exact", "udiv", "udiv exact", "sdiv", "sdiv exact", "urem", "srem",
        "and", "or", "or disjoint", "xor",
    ]),
    ("{plain}", &["add", "sub", "mul", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem", "and", "or", "xor"]),
    ("{sum}", &["add", "add nsw", "add nuw", "or disjoint"]),
    ("{field}", &["shl", "shl nsw", "lshr", "lshr exact", "and"]),
    ("{step}", &["add", "add nsw", "add nuw", "add nuw nsw", "mul", "mul nsw", "mul nuw", "mul nuw nsw", "or disjoint"]),
    ("{compare}", &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]),
    ("{extreme}", &["smin", "smax", "umin", "umax"]),
    ("{extend}", &["zext", "zext nneg", "sext"]),
    ("{variable}", &["%x", "%y"]),
    ("{number}", &["0", "1", "2", "3", "-4", "-3", "-2", "-1"]),
    ("{near}", &["1", "2", "-2", "-1"]),
    ("{bound}", &["0", "%y"]),
    ("{counter}", &["%i", "%next"]),
    ("{wide}", &["0", "1", "2", "3", "4", "5", "7", "8", "31", "-32", "-8", "-5", "-4", "-1"]),
];

/// Each test's shapes compute `%r`, of the type given, from `i3 %x` and `i3 %y`.
macro_rules! shapes {
    ($($name:ident: $ty:literal $($shape:literal)+,)*) => {
        $(#[test] fn $name() { $(check($ty, $shape);)+ })*
    };
}

shapes! {
    two_constants: "i3" "%a = {op} i3 %x, {number}\n%r = {op} i3 %a, {number}",
    a_constant_first: "i3"
        "%a = sub i3 {number}, %x\n%r = {op} i3 %a, {number}"
        "%a = {op} i3 {number}, %y\n%r = {op} i3 %x, %a",
    variables: "i3"
        "%a = {op} i3 %x, %y\n%r = {op} i3 %a, {variable}"
        "%a = {op} i3 %x, %y\n%r = {op} i3 {variable}, %a"
        "%a = {sum} i3 %x, %y\n%b = {sum} i3 %x, {number}\n%r = {op} i3 %a, %b",
    known_bits: "i3"
        "%a = and i3 %x, {number}\n%b = and i3 {variable}, {number}\n%r = {op} i3 %a, %b"
        "%a = shl i3 %y, {number}\n%b = {op} i3 %x, %a\n%r = and i3 %b, {number}",
    fields: "i3"
        "%a = {field} i3 %x, {near}\n%b = {field} i3 %a, {near}\n%r = {field} i3 %b, {number}"
        "%a = and i3 %x, {number}\n%b = and i3 %y, {number}\n%c = or i3 %a, %b\n%r = and i3 %c, {number}"
        "%a = trunc i3 %x to i1\n%r = {extend} i1 %a to i3",
    tests_for_zero: "i1"
        "%a = {field} i3 %x, {near}\n%b = {field} i3 %a, {number}\n%r = icmp {compare} i3 %b, 0"
        "%a = {field} i3 %x, {near}\n%b = {field} i3 {variable}, {near}\n%c = icmp eq i3 %a, 0\n%d = icmp eq i3 %b, 0\n%r = {plain} i1 %c, %d"
        "%a = {field} i3 %x, {near}\n%c = icmp ne i3 %a, 0\n%d = icmp {compare} i3 {variable}, 0\n%r = {plain} i1 %c, %d",
    // The neighbour is chosen for one `%y` only, so that its poison does not hide the other's.
    neighbours: "i3"
        "%n = {step} i3 %x, %y\n%a = {step} i3 %x, {near}\n%b = {step} i3 %a, %y\n%c = icmp eq i3 %y, 0\n%r = select i1 %c, i3 %n, i3 %b"
        "%n = {field} i3 %x, 1\n%a = {step} i3 %x, {number}\n%b = {field} i3 %a, 1\n%c = icmp eq i3 %y, 0\n%r = select i1 %c, i3 %n, i3 %b"
        "%n = {step} i3 %x, 3\n%a = {step} i3 %x, {near}\n%b = {step} i3 %a, 3\n%c = icmp eq i3 %y, 0\n%r = select i1 %c, i3 %n, i3 %b",
    rotations: "i3"
        "%a = shl i3 %x, {number}\n%b = lshr i3 {variable}, {number}\n%r = {plain} i3 %a, %b"
        "%n = sub i3 {number}, %y\n%a = shl i3 %x, %y\n%b = lshr i3 %x, %n\n%r = {plain} i3 %a, %b",
    comparisons: "i1"
        "%a = {op} i3 %x, {number}\n%r = icmp {compare} i3 %a, {number}"
        "%a = {op} i3 %x, %y\n%r = icmp {compare} i3 %a, {number}"
        "%a = {sum} i3 %x, {number}\n%b = {sum} i3 %x, {number}\n%r = icmp {compare} i3 %a, %b"
        "%c = icmp ult i3 %x, %y\n%a = select i1 %c, i3 {number}, i3 {number}\n%r = icmp {compare} i3 %a, {number}"
        "%c = icmp ult i3 %x, %y\n%a = {extend} i1 %c to i3\n%r = icmp {compare} i3 %a, {number}",
    selects: "i3"
        "%c = icmp {compare} i3 %x, %y\n%r = select i1 %c, i3 {variable}, i3 {variable}"
        "%c = icmp {compare} i3 %x, {number}\n%r = select i1 %c, i3 %x, i3 {number}"
        "%c = icmp {compare} i3 %x, {number}\n%r = select i1 %c, i3 {number}, i3 %x"
        "%c = icmp {compare} i3 %x, 0\n%r = select i1 %c, i3 {number}, i3 {number}"
        "%c = icmp {compare} i3 %x, {number}\n%n = {op} i3 0, %x\n%r = select i1 %c, i3 %n, i3 %x"
        "%c = icmp {compare} i3 %x, {number}\n%n = {op} i3 0, %x\n%r = select i1 %c, i3 %x, i3 %n"
        "%c = icmp ult i3 %x, %y\n%a = {extend} i1 %c to i3\n%r = {op} i3 %a, {number}"
        "%a = {op} i3 %x, {number}\n%r = call i3 @llvm.{extreme}.i3(i3 %a, i3 {number})",
    extensions: "i6"
        "%a = {extend} i3 %x to i6\n%r = {op} i6 %a, {wide}"
        "%a = {extend} i3 %x to i6\n%b = {extend} i3 %y to i6\n%r = {op} i6 %a, %b"
        "%a = {extend} i3 %x to i6\n%b = sext i3 %y to i6\n%c = mul i6 %b, {wide}\n%r = {op} i6 %a, %c"
        "%a = {extend} i3 %x to i6\n%b = {extend} i3 %y to i6\n%r = call i6 @llvm.{extreme}.i6(i6 %a, i6 %b)"
        "%a = {extend} i3 %x to i6\n%b = {op} i6 %a, {wide}\n%c = trunc i6 %b to i3\n%r = {extend} i3 %c to i6",
    wide_comparisons: "i1"
        "%a = {extend} i3 %x to i6\n%r = icmp {compare} i6 %a, {wide}"
        "%a = {extend} i3 %x to i6\n%b = {extend} i3 %y to i6\n%r = icmp {compare} i6 %a, %b",
    conditions: "i3"
        "%c = icmp {compare} i3 %x, {number}\nbr i1 %c, label %yes, label %no\nno: ret i3 %y\nyes: %r = {plain} i3 %x, {number}"
        "%c = icmp {compare} i3 %x, %y\nbr i1 %c, label %yes, label %no\nno: ret i3 %y
         yes: %d = icmp {compare} i3 {variable}, {variable}\n%r = zext i1 %d to i3",
    neighbours_of_conditions: "i1"
        "%b = {sum} i3 %y, {near}\n%c = icmp {compare} i3 %x, %b\nbr i1 %c, label %yes, label %no\nno: ret i1 false
         yes: %u = {sum} i3 %x, {near}\n%r = icmp {compare} i3 %u, %y"
        "%a = and i3 %x, 3\n%b = {sum} i3 %a, {near}\n%c = icmp {compare} i3 %b, %y\nbr i1 %c, label %yes, label %no
         no: ret i1 false\nyes: %u = add i3 %a, {near}\n%r = icmp {compare} i3 %u, %y"
        "%c = icmp {compare} i3 %x, {number}\nbr i1 %c, label %yes, label %no\nno: ret i1 false
         yes: %u = add i3 %x, {near}\n%r = icmp {compare} i3 %u, {number}",
    bounds_of_counters: "i1"
        "br label %loop\nloop: %i = phi i3 [%x, %0], [%next, %body]\n%c = icmp {compare} i3 %i, {bound}
         br i1 %c, label %body, label %done\nbody: %next = {sum} i3 %i, {near}\n%d = icmp {compare} i3 {counter}, %x
         br i1 %d, label %loop, label %done\ndone: %r = phi i1 [true, %loop], [false, %body]"
        "%s = and i3 %x, 1\n%a = or i3 %y, 2\n%b = {sum} i3 %a, {near}\nbr label %loop
         loop: %i = phi i3 [%s, %0], [%next, %body]\n%d = icmp {compare} i3 %i, %a\nbr i1 %d, label %body, label %done
         body: %next = add i3 %i, {near}\n%c = icmp {compare} i3 %next, %b
         br i1 %c, label %loop, label %done\ndone: %r = phi i1 [true, %loop], [false, %body]"
        "%g = icmp {compare} i3 %x, %y\nbr i1 %g, label %loop, label %done
         loop: %i = phi i3 [%x, %0], [%next, %body]\n%d = icmp {compare} i3 %i, %y\nbr i1 %d, label %body, label %done
         body: %next = add i3 %i, {near}\n%c = icmp {compare} i3 %next, %y
         br i1 %c, label %loop, label %done\ndone: %r = phi i1 [true, %loop], [false, %body], [false, %0]",
    counters: "i3"
        "br label %loop\nloop: %r = phi i3 [{number}, %0], [%next, %loop]\n%next = {sum} i3 %r, {number}
         %c = icmp {compare} i3 %next, {number}\nbr i1 %c, label %loop, label %done\ndone:"
        "br label %loop\nloop: %i = phi i3 [%x, %0], [%next, %loop]\n%r = phi i3 [0, %0], [%more, %loop]
         %next = {sum} i3 %i, {number}\n%half = sdiv i3 %i, 2\n%more = add i3 %r, %half
         %c = icmp {compare} i3 %i, %y\nbr i1 %c, label %loop, label %done\ndone:",
}

fn fill(shape: &str, bodies: &mut Vec<String>) {
    match HOLES.iter().find(|(hole, _)| shape.contains(hole)) {
        Some((hole, choices)) => choices
            .iter()
            .for_each(|choice| fill(&shape.replacen(hole, choice, 1), bodies)),
        None => bodies.push(shape.to_owned()),
    }
}

fn check(ty: &str, shape: &str) {
    let mut bodies = Vec::new();
    fill(shape, &mut bodies);
    let define = |(index, body)| {
        format!("define {ty} @f{index}(i3 %x, i3 %y) {{\n{body}\nret {ty} %r\n}}\n")
    };
    let source = crate::read(&bodies.iter().enumerate().map(define).collect::<String>());
    let mut optimised = source.clone();
    prepare_module(&mut optimised, &Tiny::new(), &Neutral, &Options::default()).unwrap();

    let all: Vec<_> = (0..8).map(Some).chain([None]).collect();
    let seconds = if bodies.iter().any(|body| body.contains("%y")) {
        &all[..]
    } else {
        &all[..1]
    };
    for id in source
        .functions
        .keys()
        .filter(|&id| source.functions[id].body.is_some())
    {
        for arguments in all
            .iter()
            .flat_map(|&x| seconds.iter().map(move |&y| [x, y]))
        {
            let Ok(expected) = run(&source, id, arguments) else {
                continue;
            };
            let found = run(&optimised, id, arguments);
            let show = |module: &Module| module.display_function(&module.functions[id]).to_string();
            assert!(
                found.is_ok_and(|found| expected.is_none() || found == expected),
                "on {arguments:?}, {found:?} in place of {expected:?}\n{}{}",
                show(&source),
                show(&optimised)
            );
        }
    }
}

struct Tiny(Tables, IrRules);

impl Tiny {
    fn new() -> Tiny {
        Tiny(
            Tables::new(&[ValueType::I1, ValueType::I32]),
            IrRules::default(),
        )
    }
}

impl Target for Tiny {
    fn processor(&self) -> &str {
        "tiny"
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout::default()
    }

    fn tables(&self) -> &Tables {
        &self.0
    }

    fn ir_rules(&self) -> &IrRules {
        &self.1
    }

    fn costs(&self) -> Costs {
        let mut costs = Costs::default();
        costs.word_bits = 3;
        costs
    }

    fn allows_access(&self, _: &Memory, _: bool) -> bool {
        true
    }

    fn emit(&self, _: &opaque::Module, _: &Options) -> Result<Output> {
        Err(Error::usage("it has no code"))
    }
}

/// `None` is poison.
type Bits = Option<u64>;

/// Undefined behaviour, or a loop that does not end.
#[derive(Clone, Copy, Debug)]
struct Undefined;

/// Every loop of three bits that ends does so sooner.
const MOST_BLOCKS: usize = 64;

fn run(module: &Module, id: FunctionId, arguments: [Bits; 2]) -> Result<Bits, Undefined> {
    let body = module.functions[id].body.as_ref().unwrap();
    let mut frame = Frame {
        module,
        body,
        values: vec![None; body.insts.len()],
    };
    frame.values[..2].copy_from_slice(&arguments);
    let (mut from, mut block) = (BlockId::ENTRY, BlockId::ENTRY);
    for _ in 0..MOST_BLOCKS {
        let incoming = |phi: InstId| {
            let edge = body.targets(phi).iter().position(|&source| source == from);
            (phi, frame.get(body.operands(phi)[edge.unwrap()]))
        };
        for (phi, bits) in body.phis(block).map(incoming).collect::<Vec<_>>() {
            frame.values[phi.as_u32() as usize] = bits;
        }
        for &inst in &body.blocks[block].insts {
            let first = || frame.get(body.operands(inst)[0]);
            match body[inst].op {
                Op::Phi => {}
                Op::Return => return Ok(first()),
                Op::Unreachable => return Err(Undefined),
                Op::Jump => (from, block) = (block, body.targets(inst)[0]),
                Op::Branch => {
                    (from, block) = (
                        block,
                        body.targets(inst)[usize::from(first().ok_or(Undefined)? == 0)],
                    )
                }
                _ => frame.values[inst.as_u32() as usize] = frame.compute(inst)?,
            }
        }
    }
    Err(Undefined)
}

struct Frame<'a> {
    module: &'a Module,
    body: &'a Body,
    values: Vec<Bits>,
}

/// An integer, read both ways.
#[derive(Clone, Copy)]
struct Number {
    unsigned: i64,
    signed: i64,
}

impl Frame<'_> {
    fn width(&self, value: Value) -> u32 {
        self.module
            .types
            .value_type(self.module.type_of(self.body, value))
            .bits()
    }

    fn get(&self, value: Value) -> Bits {
        match value.as_inst() {
            Some(inst) => self.values[inst.as_u32() as usize],
            None if self.module.constants[value.as_constant()?] == Constant::Poison => None,
            None => Some(self.module.bits_of(value).unwrap_or(0)),
        }
    }

    fn number(&self, value: Value) -> Option<Number> {
        let (bits, unused) = (self.get(value)? as i64, 64 - self.width(value));
        Some(Number {
            unsigned: bits,
            signed: bits << unused >> unused,
        })
    }

    fn compute(&self, inst: InstId) -> Result<Bits, Undefined> {
        let (op, flags, width) = (
            self.body[inst].op,
            self.body[inst].flags,
            self.width(inst.into()),
        );
        let operand = |index: usize| self.number(self.body.operands(inst)[index]);
        if let Op::Binary(
            op @ (BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem),
        ) = op
        {
            let may_be_least = operand(0).is_none_or(|x| x.signed == -1 << (width - 1));
            let may_overflow = may_be_least && matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
            if operand(1).is_none_or(|y| y.signed == 0 || y.signed == -1 && may_overflow) {
                return Err(Undefined);
            }
        }
        let result = || match op {
            Op::Binary(op) => binary(op, flags, width, operand(0)?, operand(1)?),
            Op::ICmp(predicate) => Some(compare(predicate, operand(0)?, operand(1)?).into()),
            Op::Select => {
                operand(if operand(0)?.unsigned == 1 { 1 } else { 2 }).map(|x| x.unsigned)
            }
            Op::Freeze => Some(operand(0).map_or(0, |x| x.unsigned)),
            Op::Cast(CastOp::SExt) => Some(operand(0)?.signed),
            Op::Cast(_) => operand(0)
                .filter(|x| x.signed >= 0 || !flags.contains(Flags::NON_NEGATIVE))
                .map(|x| x.unsigned),
            Op::Intrinsic(intrinsic) => {
                let (x, y) = (operand(0)?, operand(1)?);
                let joined = x.unsigned << width | y.unsigned;
                let amount = || Some(operand(2)?.unsigned % i64::from(width));
                Some(match intrinsic {
                    Intrinsic::SMin => x.signed.min(y.signed),
                    Intrinsic::SMax => x.signed.max(y.signed),
                    Intrinsic::UMin => x.unsigned.min(y.unsigned),
                    Intrinsic::UMax => x.unsigned.max(y.unsigned),
                    Intrinsic::Abs if y.unsigned == 0 => x.signed.abs(),
                    Intrinsic::Cttz if y.unsigned == 0 => {
                        x.unsigned.trailing_zeros().min(width).into()
                    }
                    Intrinsic::Fshl => joined << amount()? >> width,
                    Intrinsic::Fshr => joined >> amount()?,
                    _ => panic!("{op:?} is not evaluated"),
                })
            }
            _ => panic!("{op:?} is not evaluated"),
        };
        Ok(result().map(|number| number as u64 & ((1 << width) - 1)))
    }
}

fn compare(predicate: IntPredicate, x: Number, y: Number) -> bool {
    predicate.admits(if predicate.is_signed() {
        x.signed.cmp(&y.signed)
    } else {
        x.unsigned.cmp(&y.unsigned)
    })
}

fn binary(op: BinaryOp, flags: Flags, width: u32, x: Number, y: Number) -> Option<i64> {
    use BinaryOp::*;
    let unless = |flag: Flags, is_broken: bool| (!flags.contains(flag) || !is_broken).then_some(());
    let wrapping = |unsigned: i64, signed: i64| {
        unless(Flags::NO_UNSIGNED_WRAP, unsigned >> width != 0)?;
        unless(
            Flags::NO_SIGNED_WRAP,
            !matches!(signed >> (width - 1), 0 | -1),
        )?;
        Some(unsigned)
    };
    let power = || (y.unsigned < width.into()).then(|| 1 << y.unsigned);
    let exact = |dividend: i64, divisor: i64| unless(Flags::EXACT, dividend % divisor != 0);
    match op {
        Add => wrapping(x.unsigned + y.unsigned, x.signed + y.signed),
        Sub => wrapping(x.unsigned - y.unsigned, x.signed - y.signed),
        Mul => wrapping(x.unsigned * y.unsigned, x.signed * y.signed),
        Shl => wrapping(x.unsigned * power()?, x.signed * power()?),
        LShr => exact(x.unsigned, power()?).map(|()| x.unsigned >> y.unsigned),
        AShr => exact(x.signed, power()?).map(|()| x.signed >> y.unsigned),
        UDiv => exact(x.unsigned, y.unsigned).map(|()| x.unsigned / y.unsigned),
        SDiv => exact(x.signed, y.signed).map(|()| x.signed / y.signed),
        URem => Some(x.unsigned % y.unsigned),
        SRem => Some(x.signed % y.signed),
        And => Some(x.unsigned & y.unsigned),
        Or => {
            unless(Flags::DISJOINT, x.unsigned & y.unsigned != 0).map(|()| x.unsigned | y.unsigned)
        }
        Xor => Some(x.unsigned ^ y.unsigned),
        _ => panic!("{op:?} is not evaluated"),
    }
}
