//! The state of a module being written, and the choice of operands.

use std::fmt::Write;

use warpwave::diff::Dice;
use warpwave::run::Argument;
use warpwave_core::ValueType;

use super::memory::ARENA_BYTES;
use super::types::Type;

#[derive(Clone, Debug)]
pub(super) struct Value {
    pub name: String,
    pub ty: Type,
    /// Whether every correct run has the same value, NaN payloads aside. Only such values steer the program.
    pub is_settled: bool,
}

/// `i32 %x`
impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.ty, self.name)
    }
}

/// A function that later ones may call.
#[derive(Clone)]
pub(super) struct Callee {
    pub name: String,
    /// Each with its attributes.
    pub parameters: Vec<(Type, &'static str)>,
    pub results: Vec<Type>,
}

pub(super) struct Writer {
    pub dice: Dice,
    pub is_amdgpu: bool,
    pub threads: u32,
    pub flushes: bool,
    /// The types that most statements use, so that they feed each other.
    pub palette: Vec<Type>,
    pub partner: Option<ValueType>,
    pub globals: String,
    pub callees: Vec<Callee>,
    pub input: Vec<u8>,
    /// For each thread.
    pub output_bytes: usize,
    /// Those after the two buffers.
    pub arguments: Vec<Argument>,
    /// The current block's instructions.
    pub text: String,
    /// The block that the text ends in.
    pub label: String,
    /// How many statements hold the current one.
    pub depth: u32,
    /// Instructions for the entry block of the current function.
    pub prologue: String,
    /// The values that dominate the end of the text.
    pub pool: Vec<Value>,
    /// Pointers, with their types, to memory that the whole function reads and writes.
    pub arenas: Vec<String>,
    /// Whether every thread of the block runs the text being written, once.
    pub is_convergent: bool,
    /// The values of this block that nothing has used.
    pub unused: Vec<Value>,
    names: usize,
}

impl Writer {
    pub(super) fn new(dice: &mut Dice) -> Writer {
        Writer {
            is_amdgpu: dice.one_in(2),
            threads: if dice.one_in(24) {
                67
            } else {
                dice.pick(&[1, 2, 3, 5])
            },
            flushes: dice.one_in(12),
            palette: (0..3).map(|_| Type::random(dice)).collect(),
            dice: Dice::new(dice.bits()),
            partner: None,
            globals: String::new(),
            callees: Vec::new(),
            input: Vec::new(),
            output_bytes: ARENA_BYTES,
            arguments: Vec::new(),
            text: String::new(),
            label: String::new(),
            depth: 0,
            prologue: String::new(),
            pool: Vec::new(),
            arenas: Vec::new(),
            is_convergent: false,
            unused: Vec::new(),
            names: 0,
        }
    }

    pub(super) fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub(super) fn line(&mut self, instruction: impl std::fmt::Display) {
        writeln!(self.text, "  {instruction}").expect("a string grows");
    }

    /// Writes an instruction and returns the name of its result.
    pub(super) fn name(&mut self, instruction: impl std::fmt::Display) -> String {
        let name = self.fresh_name("%v");
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    /// Writes an instruction whose result is settled if its `operands` are.
    pub(super) fn compute(
        &mut self,
        ty: Type,
        operands: &[&Value],
        instruction: impl std::fmt::Display,
    ) -> Value {
        Value {
            name: self.name(instruction),
            ty,
            is_settled: operands.iter().all(|operand| operand.is_settled),
        }
    }

    /// Offers a value to later statements.
    pub(super) fn publish(&mut self, value: Value) {
        self.pool.push(value.clone());
        self.unused.push(value);
    }

    pub(super) fn favoured_type(&mut self) -> Type {
        match self.dice.below(6) {
            0 => Type::random(&mut self.dice),
            1 if !self.pool.is_empty() => self.pool[self.pool.len() - 1].ty,
            _ => self.dice.pick(&self.palette),
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        Value {
            name: ty.random_constant(&mut self.dice),
            ty,
            is_settled: true,
        }
    }

    pub(super) fn operand(&mut self, ty: Type) -> Value {
        if self.dice.one_in(5) {
            self.foldable_operand(ty)
        } else {
            self.choose(ty, false)
        }
    }

    pub(super) fn settled_operand(&mut self, ty: Type) -> Value {
        self.choose(ty, true)
    }

    fn choose(&mut self, ty: Type, must_be_settled: bool) -> Value {
        let (source, age) = (
            self.dice.below(8),
            self.dice.pick(&[0, 0, 0, 1, 1, 2, 3, 5]),
        );
        let mut fitting = self
            .pool
            .iter()
            .rev()
            .filter(|value| value.ty == ty && (value.is_settled || !must_be_settled));
        match fitting.nth(age).cloned() {
            _ if source == 0 => self.constant(ty),
            Some(value) if source > 1 => {
                // A value that is stored too has two users, which blocks some folds and allows others.
                if !self.dice.one_in(3) {
                    self.unused.retain(|unused| unused.name != value.name);
                }
                value
            }
            _ => {
                let value = if ty.width() == 1 && source % 2 == 0 {
                    self.comparison(ty)
                } else {
                    self.load_input(ty)
                };
                self.pool.push(value.clone());
                value
            }
        }
    }

    /// A settled condition, or a vector of them.
    pub(super) fn comparison(&mut self, ty: Type) -> Value {
        let favoured = self.favoured_type().element;
        let compared = ty.with_element(if favoured.bits() == 1 {
            Type::I32.element
        } else {
            favoured
        });
        let operands = [
            self.settled_operand(compared),
            self.settled_operand(compared),
        ];
        self.compare(&operands[0], &operands[1])
    }

    pub(super) fn compare(&mut self, left: &Value, right: &Value) -> Value {
        const INTEGER: [&str; 10] = [
            "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",
        ];
        const FLOAT: [&str; 16] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge",
            "ult", "ule", "une", "true",
        ];
        let is_int = left.ty.element.is_int();
        let (opcode, predicate) = if is_int {
            ("icmp", self.dice.pick(&INTEGER))
        } else {
            ("fcmp", self.dice.pick(&FLOAT))
        };
        let mut value = self.compute(
            left.ty.conditions(),
            &[left, right],
            format_args!("{opcode} {predicate} {left}, {}", right.name),
        );
        value.is_settled &= is_int || !self.flushes;
        value
    }

    /// An `i32` below `bound`.
    pub(super) fn index(&mut self, bound: u32) -> String {
        if self.dice.one_in(2) {
            return self.dice.below(bound.into()).to_string();
        }
        let value = self.settled_operand(Type::I32);
        self.name(format_args!("urem {value}, {bound}"))
    }
}
