//! Random unoptimised programs: any control flow, overlapping accesses to allocas, and calls.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{assert_preserved, edgy_numbers, kernel};

const THREADS: usize = 4;
const TYPES: [(&str, usize); 8] = [
    ("i8", 1),
    ("i16", 2),
    ("i32", 4),
    ("i32", 4),
    ("float", 4),
    ("i64", 8),
    ("<2 x i32>", 8),
    ("<4 x i16>", 8),
];

const HELPERS: &str = "
define internal i32 @clamp(i32 %x, ptr %flag) {
  %high = icmp ugt i32 %x, 2000000000
  br i1 %high, label %cut, label %keep
cut:
  store i32 1, ptr %flag
  ret i32 0
keep:
  ret i32 %x
}
define internal i32 @scramble(ptr byval([4 x i32]) %words, i32 %x) noinline {
  %first = load i32, ptr %words
  store i32 %x, ptr %words
  %sum = add i32 %first, %x
  ret i32 %sum
}";

/// A program's decisions, in order. Each is simplest at zero, so a program shrinks with them.
struct Choices(std::vec::IntoIter<u8>);

impl Choices {
    fn below(&mut self, bound: usize) -> usize {
        (usize::from(self.0.next().unwrap_or(0)) * bound) >> u8::BITS
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

struct Program {
    choices: Choices,
    text: String,
    values: usize,
    /// Whether the array may be indexed by variables or handed to a call, which keeps it in memory.
    is_wild: bool,
}

impl Program {
    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, definition: String) -> String {
        self.values += 1;
        self.line(format!("%v{} = {definition}", self.values));
        format!("%v{}", self.values)
    }

    fn variable(&mut self) -> String {
        format!("%x{}", self.choices.below(4))
    }

    /// A pointer to `size` bytes of an array or of the buffer.
    fn place(&mut self, size: usize) -> String {
        let (base, offset) = (
            self.choices.pick(&["%first", "%second", "%own"]),
            self.choices.below(33 - size),
        );
        let offset = if self.choices.below(4) == 0 {
            offset
        } else {
            offset & !3
        };
        self.value(format!("getelementptr i8, ptr {base}, i32 {offset}"))
    }

    fn word_pointer(&mut self) -> String {
        match self.choices.below(8) {
            0 if self.is_wild => {
                let index = self.number(1);
                let index = self.value(format!("and i32 {index}, 7"));
                self.value(format!("getelementptr i32, ptr %first, i32 {index}"))
            }
            1 | 2 => self.place(4),
            _ => self.variable(),
        }
    }

    fn number(&mut self, depth: usize) -> String {
        match self.choices.below(if depth == 0 { 3 } else { 6 }) {
            0 => self.choices.below(9).to_string(),
            1 | 2 => {
                let pointer = if depth == 0 {
                    self.variable()
                } else {
                    self.word_pointer()
                };
                self.value(format!("load i32, ptr {pointer}, align 1"))
            }
            _ => {
                let (op, left, right) = (
                    self.choices.pick(&["add", "sub", "mul", "xor", "and"]),
                    self.number(depth - 1),
                    self.number(depth - 1),
                );
                self.value(format!("{op} i32 {left}, {right}"))
            }
        }
    }

    fn condition(&mut self) -> String {
        let (predicate, left, right) = (
            self.choices.pick(&["eq", "ne", "slt", "ugt"]),
            self.number(1),
            self.number(0),
        );
        self.value(format!("icmp {predicate} i32 {left}, {right}"))
    }

    fn statement(&mut self) {
        match self.choices.below(12) {
            0 | 1 => {
                let (ty, size) = self.choices.pick(&TYPES);
                let (from, to) = (self.place(size), self.place(size));
                let value = self.value(format!("load {ty}, ptr {from}, align 1"));
                self.line(format!("store {ty} {value}, ptr {to}, align 1"));
            }
            2 => {
                let size = self.choices.below(17);
                let (from, to) = (self.place(size), self.place(size));
                self.line(format!(
                    "call void @llvm.memmove.p0.p0.i32(ptr {to}, ptr {from}, i32 {size}, i1 false)"
                ));
            }
            3 => {
                let (size, byte) = (self.choices.below(17), self.number(1));
                let (to, byte) = (
                    self.place(size),
                    self.value(format!("trunc i32 {byte} to i8")),
                );
                self.line(format!(
                    "call void @llvm.memset.p0.i32(ptr {to}, i8 {byte}, i32 {size}, i1 false)"
                ));
            }
            4 => self.counted_loop(),
            kind => {
                let mut value = self.number(2);
                if kind == 5 {
                    let flag = self.variable();
                    value = self.value(format!("call i32 @clamp(i32 {value}, ptr {flag})"));
                } else if kind == 6 {
                    value = self.value(format!(
                        "call i32 @scramble(ptr byval([4 x i32]) %second, i32 {value})"
                    ));
                }
                let to = self.word_pointer();
                self.line(format!("store i32 {value}, ptr {to}, align 1"));
            }
        }
    }

    fn counted_loop(&mut self) {
        let (id, rounds) = (self.values, self.choices.below(6));
        let array = self.choices.pick(&["%second", "%own"]);
        self.values += 1;
        self.line(format!(
            "store i32 0, ptr %counter\nbr label %test{id}\ntest{id}:\n%i{id} = load i32, ptr %counter\n\
             %more{id} = icmp slt i32 %i{id}, {rounds}\nbr i1 %more{id}, label %body{id}, label %after{id}\nbody{id}:\n\
             %at{id} = getelementptr i32, ptr {array}, i32 %i{id}\n%old{id} = load i32, ptr %at{id}"
        ));
        let (term, sum) = (self.number(1), self.variable());
        self.line(format!(
            "%new{id} = add i32 %old{id}, {term}\nstore i32 %new{id}, ptr %at{id}\nstore i32 %new{id}, ptr {sum}\n\
             %next{id} = add nsw i32 %i{id}, 1\nstore i32 %next{id}, ptr %counter\nbr label %test{id}\nafter{id}:"
        ));
    }

    /// Forward edges are free. A backward one burns fuel, so that the program ends.
    fn target(&mut self, block: usize, blocks: usize) -> String {
        match self.choices.below(5) {
            0 => format!("%back{}", self.choices.below(block + 1)),
            _ => format!("%b{}", (block + 1 + self.choices.below(3)).min(blocks)),
        }
    }

    fn block(&mut self, block: usize, blocks: usize) {
        self.line(format!(
            "back{block}:\n%had{block} = load i32, ptr %fuel\n%has{block} = sub i32 %had{block}, 1
            store i32 %has{block}, ptr %fuel\n\
             %dry{block} = icmp slt i32 %has{block}, 0\nbr i1 %dry{block}, label %b{blocks}, label %b{block}\nb{block}:"
        ));
        (0..self.choices.below(4)).for_each(|_| self.statement());
        let [first, second] = [(); 2].map(|()| self.target(block, blocks));
        let terminator = match self.choices.below(6) {
            0 => format!("br label {first}"),
            1 => {
                let (value, start) = (self.number(1), self.choices.below(5) as i32 - 4);
                let value = self.value(format!("srem i32 {value}, 7"));
                let cases: Vec<_> = (start..6).filter(|_| self.choices.below(4) > 0).collect();
                let cases = cases
                    .iter()
                    .map(|case| format!("i32 {case}, label {} ", self.target(block, blocks)));
                format!(
                    "switch i32 {value}, label {first} [{}]",
                    cases.collect::<String>()
                )
            }
            2 | 3 => format!("br i1 {}, label {first}, label {second}", self.condition()),
            _ => {
                let flag = self.variable();
                let value = self.value(format!("load i32, ptr {flag}"));
                format!(
                    "br i1 {}, label {first}, label {second}",
                    self.value(format!("icmp eq i32 {value}, 0"))
                )
            }
        };
        self.line(terminator);
    }
}

fn generate(choices: Vec<u8>, is_wild: bool) -> String {
    let mut program = Program {
        choices: Choices(choices.into_iter()),
        text: String::new(),
        values: 0,
        is_wild,
    };
    let copy = |to: &str, from: &str, size| {
        format!("call void @llvm.memcpy.p0.p0.i32(ptr {to}, ptr {from}, i32 {size}, i1 false)")
    };
    let objects = [
        ("first", 32),
        ("second", 32),
        ("x0", 4),
        ("x1", 4),
        ("x2", 4),
        ("x3", 4),
    ];
    program.line("%fuel = alloca i32\n%counter = alloca i32\nstore i32 12, ptr %fuel".to_owned());
    for (index, (name, size)) in objects.into_iter().enumerate() {
        let ty = if size == 4 { "i32" } else { "[8 x i32]" };
        program.line(format!(
            "%{name} = alloca {ty}\n%{name}.home = getelementptr [32 x i8], ptr %own, i32 {}",
            index + 1
        ));
        program.line(copy(&format!("%{name}"), &format!("%{name}.home"), size));
    }
    program.line("br label %b0".to_owned());
    let blocks = 1 + program.choices.below(10);
    (0..blocks).for_each(|block| program.block(block, blocks));
    program.line(format!("b{blocks}:"));
    for (name, size) in objects {
        program.line(copy(&format!("%{name}.home"), &format!("%{name}"), size));
    }
    kernel(256, &program.text) + HELPERS
}

/// `WARPWAVE_PROGRAMS` sets the number of programs.
#[test]
fn random_programs_keep_their_meaning() {
    let cases = std::env::var("WARPWAVE_PROGRAMS").map_or(100, |count| count.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(choices in vec(any::<u8>(), 0..1000), is_wild: bool, seed: u64)| {
        let buffer = edgy_numbers(seed, 4, 64 * THREADS);
        assert_preserved(&generate(choices, is_wild), THREADS as u32, buffer);
    });
}
