//! Kernels as a front end writes them before any optimiser: every variable in an alloca, nests of counted loops with
//! constant and variable bounds, early exits, wrap flags, and pointers that may alias.
//!
//! Counters stay between -4 and 16, so that an index made of them is in bounds and its flags hold.

use std::fmt::{Display, Write};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use warpwave::diff::Dice;
use warpwave::run::{Argument, Launch};

const VARIABLES: usize = 4;
/// Of each thread's array. Its pointer is to the middle.
const WORDS: usize = 1024;
const THREADS: u32 = 3;

#[derive(Clone, Debug)]
pub(crate) struct RawProgram {
    body: Vec<Statement>,
    /// The two bounds and the distance between the arrays that alias, which the compiler does not see.
    arguments: [u8; 3],
    pub seed: u64,
}

/// A small number.
#[derive(Clone, Copy, Debug)]
enum Small {
    Constant(i8),
    Argument(u8),
    Thread,
    /// The counter of the loop that is so many levels up, or zero.
    Counter(usize),
}

#[derive(Clone, Copy, Debug)]
enum Array {
    First,
    Overlapping,
    ReadOnly,
    Private,
}

#[derive(Clone, Debug)]
enum Place {
    Variable(usize),
    /// `array[a * b + c + d]`, computed in this type with these flags.
    Affine(Array, [Small; 4], &'static str, &'static str),
    /// `array[index & 7]`
    Masked(Array, Box<Expression>),
}

#[derive(Clone, Debug)]
enum Expression {
    Small(Small),
    Constant(i32),
    Load(Place),
    /// An operation in a type, to which the operands are cut or extended by a cast.
    Binary(
        &'static str,
        &'static str,
        &'static str,
        Box<[Expression; 2]>,
    ),
    /// An operation on small numbers, whose flags hold.
    Flagged(&'static str, [Small; 2]),
    Select(Box<(Condition, Expression, Expression)>),
}

#[derive(Clone, Debug)]
struct Condition(&'static str, [Expression; 2]);

#[derive(Clone, Debug)]
struct Range {
    ends: [Small; 2],
    step: i8,
    ty: &'static str,
    flags: &'static str,
    includes_end: bool,
    /// The test comes after the body; or else the step comes before the test, as tinygrad has it.
    tests_last: bool,
    steps_early: bool,
    hint: &'static str,
}

#[derive(Clone, Debug)]
enum Statement {
    Assign(Place, Expression),
    Update(Place, Expression),
    /// The same as an update, through a function.
    Call(Place, Expression),
    If(Condition, Vec<Statement>, Vec<Statement>),
    Loop(Range, Vec<Statement>),
    /// Goes to the end of the iteration, of the loop or of the kernel.
    Leave(Condition, usize),
}

// The strategies are boxed, because their trees of values would not fit a test's stack.
fn small() -> BoxedStrategy<Small> {
    prop_oneof![
            3 => (-2..=12i8).prop_map(Small::Constant),
            1 => Just(Small::Constant(0)),
            2 => (0..2u8).prop_map(Small::Argument),
            1 => Just(Small::Thread),
            4 => (0..2usize).prop_map(Small::Counter),
    ]
    .boxed()
}

fn array() -> impl Strategy<Value = Array> {
    select(
        &[
            Array::First,
            Array::Overlapping,
            Array::ReadOnly,
            Array::Private,
        ][..],
    )
}

fn plain_place() -> BoxedStrategy<Place> {
    let term = || prop_oneof![Just(Small::Constant(0)), Just(Small::Constant(1)), small()].boxed();
    let affine = (
        array(),
        small(),
        [term(), term(), term()],
        select(&["i32", "i64"][..]),
        select(&["nsw", "nsw", ""][..]),
    );
    prop_oneof![
        (0..VARIABLES).prop_map(Place::Variable),
        affine.prop_map(|(array, a, [b, c, d], ty, flags)| Place::Affine(
            array,
            [a, b, c, d],
            ty,
            flags
        )),
    ]
    .boxed()
}

fn condition(expression: BoxedStrategy<Expression>) -> BoxedStrategy<Condition> {
    let predicate = select(&["eq", "ne", "slt", "sle", "sgt", "ult", "uge"][..]);
    let operand = || prop_oneof![small().prop_map(Expression::Small), expression.clone()];
    (predicate, [operand(), operand()])
        .prop_map(|(predicate, operands)| Condition(predicate, operands))
        .boxed()
}

fn expression() -> BoxedStrategy<Expression> {
    const OPERATIONS: &[&str] = &[
        "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "sdiv", "urem",
        "srem",
    ];
    let flagged = (
        select(&["add nsw", "sub nsw", "mul nsw"][..]),
        [small(), small()],
    );
    let leaf = prop_oneof![
        2 => small().prop_map(Expression::Small),
        1 => select(&[1, -1, 31, 255, 1 << 16, i32::MAX, i32::MIN][..]).prop_map(Expression::Constant),
        4 => plain_place().prop_map(Expression::Load),
        1 => flagged.prop_map(|(op, operands)| Expression::Flagged(op, operands)),
    ];
    let branch = |inner: BoxedStrategy<Expression>| {
        let binary = (
            select(OPERATIONS),
            select(&["i32", "i32", "i64", "i8"][..]),
            select(&["sext", "zext"][..]),
            [inner.clone(), inner.clone()],
        );
        prop_oneof![
            4 => binary.prop_map(|(op, ty, cast, operands)| Expression::Binary(op, ty, cast, Box::new(operands))),
            1 => (condition(inner.clone()), inner.clone(), inner.clone()).prop_map(|parts| Expression::Select(Box::new(parts))),
            1 => (array(), inner).prop_map(|(array, index)| Expression::Load(Place::Masked(array, Box::new(index)))),
        ]
    };
    leaf.boxed()
        .prop_recursive(3, 6, 2, move |inner| branch(inner).boxed())
        .boxed()
}

fn range() -> impl Strategy<Value = Range> {
    const HINTS: &[&str] = &[
        "",
        "",
        "",
        "",
        r#"!"llvm.loop.unroll.disable""#,
        r#"!"llvm.loop.unroll.count", i32 2"#,
    ];
    // An end is no counter, or a nest could creep out of bounds.
    let end = || {
        small().prop_map(|end| {
            if let Small::Counter(level) = end {
                Small::Constant(8 * level as i8)
            } else {
                end
            }
        })
    };
    let shape = (
        select(&["i32", "i32", "i64", "i8"][..]),
        select(&["nsw", ""][..]),
        any::<[bool; 3]>(),
        select(HINTS),
    );
    ([end(), end()], select(&[1, 1, 1, 2, 3, -1, -2][..]), shape).prop_map(
        |(mut ends, step, (ty, flags, [includes_end, tests_last, steps_early], hint))| {
            let rank = |end: &Small| {
                if let Small::Constant(number) = *end {
                    number
                } else {
                    6
                }
            };
            ends.sort_by_key(|end| rank(end) * step);
            Range {
                ends,
                step,
                ty,
                flags,
                includes_end,
                tests_last,
                steps_early,
                hint,
            }
        },
    )
}

pub(crate) fn raw_programs() -> impl Strategy<Value = RawProgram> {
    let masked =
        (array(), expression()).prop_map(|(array, index)| Place::Masked(array, Box::new(index)));
    let assignment = (prop_oneof![6 => plain_place(), 1 => masked], expression()).boxed();
    let simple = prop_oneof![
        3 => assignment.clone().prop_map(|(place, value)| Statement::Assign(place, value)),
        4 => assignment.clone().prop_map(|(place, value)| Statement::Update(place, value)),
        1 => assignment.prop_map(|(place, value)| Statement::Call(place, value)),
        1 => (condition(expression()), 0..3usize).prop_map(|(condition, reach)| Statement::Leave(condition, reach)),
    ].boxed();
    let nest = |inner: BoxedStrategy<Statement>, _| {
        let choice = (
            condition(expression()),
            vec(inner.clone(), 1..3),
            vec(inner.clone(), 0..2),
        );
        prop_oneof![
            3 => simple.clone(),
            1 => choice.prop_map(|(condition, then, otherwise)| Statement::If(condition, then, otherwise)),
            3 => (range().boxed(), vec(inner, 1..4)).prop_map(|(range, body)| Statement::Loop(range, body)),
        ].boxed()
    };
    let statement = (0..3).fold(simple.clone(), nest);
    (
        vec(statement, 1..4),
        [0..=12u8, 0..=12, 0..=3],
        any::<u64>().no_shrink(),
    )
        .prop_map(|(body, arguments, seed)| RawProgram {
            body,
            arguments,
            seed,
        })
}

#[derive(Default)]
struct Writer {
    allocas: String,
    text: String,
    names: usize,
    /// The number and the counter's type of each loop that holds the end of the text.
    loops: Vec<(usize, &'static str)>,
}

impl Writer {
    fn line(&mut self, line: impl Display) {
        writeln!(self.text, "  {line}").expect("a string grows");
    }

    fn fresh(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn value(&mut self, instruction: impl Display) -> String {
        let name = format!("%v{}", self.fresh());
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn resize(&mut self, value: String, from: &str, to: &str, extension: &str) -> String {
        let bits = |ty: &str| ty[1..].parse::<u32>().expect("an integer type");
        match bits(from).cmp(&bits(to)) {
            std::cmp::Ordering::Less => {
                self.value(format_args!("{extension} {from} {value} to {to}"))
            }
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.value(format_args!("trunc {from} {value} to {to}")),
        }
    }

    fn small(&mut self, small: Small, ty: &str) -> String {
        let (value, own) = match small {
            Small::Constant(number) => return number.to_string(),
            Small::Argument(index) => (format!("%argument{index}"), "i32"),
            Small::Thread => ("%thread".to_owned(), "i32"),
            Small::Counter(level) => match self.loops.iter().rev().nth(level) {
                Some(&(id, own)) => (
                    self.value(format_args!("load {own}, ptr %counter{id}")),
                    own,
                ),
                None => return "0".to_owned(),
            },
        };
        self.resize(value, own, ty, "sext")
    }

    fn place(&mut self, place: &Place, is_written: bool) -> String {
        let (array, mut index, ty) = match *place {
            Place::Variable(number) => return format!("%variable{number}"),
            Place::Affine(array, terms, ty, flags) => {
                let [a, b, c, d] = terms.map(|term| self.small(term, ty));
                let product = self.value(format_args!("mul {flags} {ty} {a}, {b}"));
                let sum = self.value(format_args!("add {flags} {ty} {product}, {c}"));
                (
                    array,
                    self.value(format_args!("add {flags} {ty} {sum}, {d}")),
                    ty,
                )
            }
            Place::Masked(array, ref index) => (array, self.expression(index), "i32"),
        };
        if matches!((array, place), (Array::Private, _) | (_, Place::Masked(..))) {
            index = self.value(format_args!("and {ty} {index}, 7"));
        }
        let base = match array {
            Array::ReadOnly if !is_written => "%table",
            Array::First | Array::ReadOnly => "%first",
            Array::Overlapping => "%overlapping",
            Array::Private => "%private",
        };
        self.value(format_args!(
            "getelementptr inbounds i32, ptr {base}, {ty} {index}"
        ))
    }

    fn condition(&mut self, Condition(predicate, operands): &Condition) -> String {
        let [x, y] = operands.each_ref().map(|operand| self.expression(operand));
        self.value(format_args!("icmp {predicate} i32 {x}, {y}"))
    }

    fn expression(&mut self, expression: &Expression) -> String {
        match expression {
            Expression::Small(small) => self.small(*small, "i32"),
            Expression::Constant(number) => number.to_string(),
            Expression::Load(place) => {
                let pointer = self.place(place, false);
                self.value(format_args!("load i32, ptr {pointer}"))
            }
            Expression::Binary(op, ty, cast, operands) => {
                let [x, mut y] = operands.each_ref().map(|operand| {
                    let word = self.expression(operand);
                    self.resize(word, "i32", ty, cast)
                });
                if op.contains("sh") {
                    y = self.value(format_args!("and {ty} {y}, 7"));
                } else if op.ends_with("div") || op.ends_with("rem") {
                    let half = self.value(format_args!("lshr {ty} {y}, 2"));
                    y = self.value(format_args!("add {ty} {half}, 1"));
                }
                let result = self.value(format_args!("{op} {ty} {x}, {y}"));
                self.resize(result, ty, "i32", cast)
            }
            Expression::Flagged(op, operands) => {
                let [x, y] = operands.map(|operand| self.small(operand, "i32"));
                self.value(format_args!("{op} i32 {x}, {y}"))
            }
            Expression::Select(parts) => {
                let condition = self.condition(&parts.0);
                let [x, y] = [&parts.1, &parts.2].map(|side| self.expression(side));
                self.value(format_args!("select i1 {condition}, i32 {x}, i32 {y}"))
            }
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements
            .iter()
            .for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let id = self.fresh();
        match statement {
            Statement::Assign(place, value)
            | Statement::Update(place, value)
            | Statement::Call(place, value) => {
                let (mut value, pointer) = (self.expression(value), self.place(place, true));
                if let Statement::Call(..) = statement {
                    return self.line(format_args!(
                        "call void @update(ptr {pointer}, i32 {value})"
                    ));
                } else if let Statement::Update(..) = statement {
                    let old = self.value(format_args!("load i32, ptr {pointer}"));
                    value = self.value(format_args!("add i32 {old}, {value}"));
                }
                self.line(format_args!("store i32 {value}, ptr {pointer}"));
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.condition(condition);
                self.line(format_args!(
                    "br i1 {condition}, label %then{id}, label %else{id}\nthen{id}:"
                ));
                self.statements(then);
                self.line(format_args!("br label %join{id}\nelse{id}:"));
                self.statements(otherwise);
                self.line(format_args!("br label %join{id}\njoin{id}:"));
            }
            Statement::Loop(range, body) => self.counted_loop(id, range, body),
            Statement::Leave(condition, reach) => {
                let condition = self.condition(condition);
                let target = match (self.loops.last(), reach) {
                    (Some((around, _)), 0) => format!("step{around}"),
                    (Some((around, _)), 1) => format!("after{around}"),
                    _ => "end".to_owned(),
                };
                self.line(format_args!(
                    "br i1 {condition}, label %{target}, label %stay{id}\nstay{id}:"
                ));
            }
        }
    }

    fn counted_loop(&mut self, id: usize, range: &Range, body: &[Statement]) {
        let Range {
            step,
            ty,
            flags,
            hint,
            ..
        } = *range;
        let [start, end] = range.ends.map(|end| self.small(end, ty));
        let predicate = [["sgt", "sge"], ["slt", "sle"]][usize::from(step > 0)]
            [usize::from(range.includes_end)];
        let hint = if hint.is_empty() {
            String::new()
        } else {
            format!(", !llvm.loop !{{!{{{hint}}}}}")
        };
        let next = format!("%next{id} = add {flags} {ty} %now{id}, {step}");
        let test = |tested| format!("%more{id} = icmp {predicate} {ty} %{tested}{id}, {end}");
        writeln!(self.allocas, "  %counter{id} = alloca {ty}").expect("a string grows");
        self.line(format_args!(
            "store {ty} {start}, ptr %counter{id}\n  br label %head{id}\nhead{id}:"
        ));
        self.line(format_args!("%now{id} = load {ty}, ptr %counter{id}"));
        if range.steps_early {
            self.line(&next);
        }
        if !range.tests_last {
            self.line(format_args!(
                "{}\n  br i1 %more{id}, label %body{id}, label %after{id}\nbody{id}:",
                test("now")
            ));
        }
        self.loops.push((id, ty));
        self.statements(body);
        self.loops.pop();
        self.line(format_args!("br label %step{id}\nstep{id}:"));
        if !range.steps_early {
            self.line(&next);
        }
        self.line(format_args!("store {ty} %next{id}, ptr %counter{id}"));
        if range.tests_last {
            self.line(format_args!(
                "{}\n  br i1 %more{id}, label %head{id}, label %after{id}{hint}\nafter{id}:",
                test("next")
            ));
        } else {
            self.line(format_args!("br label %head{id}{hint}\nafter{id}:"));
        }
    }
}

const UPDATE: &str = "define internal void @update(ptr %cell, i32 %value) {
  %old = load i32, ptr %cell
  %is_less = icmp slt i32 %old, %value
  br i1 %is_less, label %raise, label %done
raise:
  store i32 %value, ptr %cell
  br label %done
done:
  ret void
}";

impl RawProgram {
    /// The module's text, and the launch of its kernel. The variables start from, and end in, the thread's first words.
    pub(crate) fn write(&self) -> (String, Launch) {
        let mut writer = Writer::default();
        let objects: Vec<_> = (0..VARIABLES)
            .map(|number| (format!("%variable{number}"), "i32"))
            .chain([("%private".to_owned(), "[8 x i32]")])
            .collect();
        for (index, (name, ty)) in objects.iter().enumerate() {
            writer.line(format_args!(
                "{name} = alloca {ty}\n  {name}.home = getelementptr i32, ptr %own, i32 {index}"
            ));
            let first = writer.value(format_args!("load {ty}, ptr {name}.home"));
            writer.line(format_args!("store {ty} {first}, ptr {name}"));
        }
        writer.statements(&self.body);
        writer.line("br label %end\nend:");
        for (name, ty) in &objects {
            let last = writer.value(format_args!("load {ty}, ptr {name}"));
            writer.line(format_args!("store {ty} {last}, ptr {name}.home"));
        }
        let (Writer { allocas, text, .. }, middle) = (writer, WORDS / 2);
        let module = format!(
            "{}\n\n{UPDATE}\n
define ptx_kernel void @kernel(ptr %out, ptr noalias readonly %in, i32 %argument0, i32 %argument1, i32 %distance) {{
{allocas}  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr [{WORDS} x i32], ptr %out, i32 %thread
  %first = getelementptr i32, ptr %own, i32 {middle}
  %overlapping = getelementptr i32, ptr %first, i32 %distance
  %table = getelementptr i32, ptr %in, i32 {middle}
{text}  ret void
}}\n", super::NVPTX_HEADER);
        let mut dice = Dice::new(self.seed);
        let mut word = |_| {
            (if dice.one_in(2) {
                dice.below(16)
            } else {
                dice.bits()
            } as u32)
                .to_le_bytes()
        };
        let buffers = [THREADS as usize * WORDS, WORDS]
            .map(|words| Argument::Buffer((0..words).flat_map(&mut word).collect()));
        let scalars = self
            .arguments
            .map(|number| Argument::Bytes(u32::from(number).to_le_bytes().into()));
        (
            module,
            Launch::new(
                "kernel",
                [1; 3],
                [THREADS, 1, 1],
                buffers.into_iter().chain(scalars).collect(),
            ),
        )
    }
}
