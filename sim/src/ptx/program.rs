//! A module after reading: functions, variables and decoded instructions.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::special::Special;
use super::thread::{Context, Thread};
use super::types::{Space, Type};
use crate::Fault;
use crate::launch::Parameter;

/// A PTX module, ready to run any number of times.
#[derive(Default)]
pub struct Program {
    pub(super) text: String,
    /// The instructions of all functions.
    pub(super) code: Vec<Instruction>,
    /// For each use of a label, the index in `code` that it stands for.
    pub(super) branch_targets: Vec<usize>,
    pub(super) functions: Vec<Function>,
    /// The variables in global, constant and shared memory.
    pub(super) variables: Vec<Variable>,
}

impl Program {
    /// Adds the text and position of the instruction at `index` to a fault.
    pub(super) fn locate(&self, fault: Fault, index: usize) -> Fault {
        let fault = if self.is_closing_brace(index) {
            fault
        } else {
            fault.at_instruction(self.statement(index))
        };
        at_offset(fault, &self.text, self.code[index].offset)
    }

    /// The size of the shared variables that `kernel` names, itself or through the functions that it names.
    pub(super) fn static_shared_bytes(&self, kernel: &Function) -> u64 {
        let (mut seen, mut variables) = (FxHashSet::default(), FxHashSet::default());
        let mut pending = vec![kernel];
        while let Some(function) = pending.pop() {
            variables.extend(function.named_variables.iter().copied());
            let unseen = function
                .named_functions
                .iter()
                .filter(|&&index| seen.insert(index));
            pending.extend(unseen.map(|&index| &self.functions[index]));
        }
        let named = variables
            .iter()
            .map(|&index: &u32| &self.variables[index as usize]);
        let shared = named.filter(|variable| variable.space == Space::Shared);
        shared
            .map(|variable| variable.size.unwrap_or(0) as u64)
            .sum()
    }

    /// Whether the instruction at `index` is the return that the end of a function implies.
    pub(super) fn is_closing_brace(&self, index: usize) -> bool {
        self.text[self.code[index].offset..].starts_with('}')
    }

    /// The text of the instruction at `index`, on one line.
    pub(super) fn statement(&self, index: usize) -> String {
        let rest = &self.text[self.code[index].offset..];
        let statement = rest.split(';').next().unwrap_or_default();
        statement.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn at_offset(fault: Fault, text: &str, offset: usize) -> Fault {
    let before = &text[..offset];
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    fault.at_position(
        before.matches('\n').count() as u32 + 1,
        before[line_start..].chars().count() as u32 + 1,
    )
}

#[derive(Clone, Default)]
pub(crate) struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// The first instruction. `None` if the function is only declared.
    pub entry: Option<usize>,
    pub signature: Vec<Parameter>,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    pub registers: usize,
    /// The size of the `.local` and `.param` variables, which lie on the thread's stack.
    pub frame_bytes: u64,
    pub frame_alignment: u64,
    pub required_block: Option<[u32; 3]>,
    pub max_threads: Option<u32>,
    pub needs_clusters: bool,
    /// The functions and the variables that its instructions name.
    pub named_functions: Vec<usize>,
    pub named_variables: Vec<u32>,
}

pub(crate) struct Variable {
    pub name: String,
    pub space: Space,
    /// `None` for dynamic shared memory.
    pub size: Option<usize>,
    pub alignment: u64,
    /// The initial contents, up to the last byte that the initialiser gives.
    pub contents: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// Part of an address within a variable's initial contents.
pub(crate) struct Relocation {
    pub offset: usize,
    pub bytes: usize,
    pub variable: u32,
    pub addend: u64,
    pub shift: u32,
}

/// An operand's value: `base + addend`, cut to its type and extended.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub base: Base,
    pub addend: u64,
    pub value_type: Type,
}

impl Source {
    pub const fn constant(value: u64) -> Self {
        Self {
            base: Base::Zero,
            addend: value,
            value_type: Type::B64,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Base {
    Zero,
    Register(u32),
    /// The address of the running function's frame.
    Frame,
    /// The address of a variable, within its own state space.
    Variable(u32),
    Special(Special),
}

#[derive(Clone, Copy)]
pub(crate) struct Destination {
    pub register: u32,
    pub value_type: Type,
}

impl Destination {
    /// Every function keeps register 0 for results that go to `_`.
    pub const SINK: Self = Self {
        register: 0,
        value_type: Type::B64,
    };
}

/// Where an argument or a result of a call lies.
#[derive(Clone)]
pub(crate) enum Place {
    /// Registers, or for an argument any values.
    Values(Vec<Source>),
    /// A `.param` variable.
    Memory { address: Source, size: usize },
    /// A literal argument, which takes the size of its parameter.
    Literal(u64),
}

impl Place {
    pub fn size(&self) -> usize {
        match self {
            Self::Values(values) => values.iter().map(|value| value.value_type.bytes()).sum(),
            Self::Memory { size, .. } => *size,
            Self::Literal(_) => 8,
        }
    }
}

pub(crate) struct Instruction {
    pub guard: Option<Source>,
    pub operation: Operation,
    /// Where the instruction starts in the text.
    pub offset: usize,
}

pub(crate) type Values = SmallVec<[u64; 8]>;
type Pure = dyn Fn([u64; 4]) -> u64 + Send + Sync;
type Effect = dyn Fn(&mut Thread, &mut Context) -> Result<(), Fault> + Send + Sync;
type Exchange = dyn Fn(&Group, &mut Thread, &mut Context) -> Result<Values, Fault> + Send + Sync;

pub(crate) enum Operation {
    /// One result that depends only on the sources.
    Compute {
        destination: Destination,
        sources: SmallVec<[Source; 4]>,
        function: Box<Pure>,
    },
    /// Anything else that a thread does alone.
    Effect(Box<Effect>),
    /// Goes to the `index`th of `count` consecutive branch targets.
    Branch {
        first: usize,
        count: usize,
        index: Source,
    },
    Call(Box<Call>),
    Return,
    Exit,
    Collective(Box<Collective>),
    Barrier(Box<Barrier>),
}

impl Operation {
    pub fn effect(
        effect: impl Fn(&mut Thread, &mut Context) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::Effect(Box::new(effect))
    }

    pub fn nothing() -> Self {
        Self::effect(|_, _| Ok(()))
    }

    pub fn fail(fault: Fault) -> Self {
        Self::effect(move |_, _| Err(fault.clone()))
    }
}

pub(crate) struct Call {
    pub callee: Source,
    pub arguments: Vec<Place>,
    pub results: Vec<Place>,
}

/// An instruction that the threads of a warp execute together.
pub(crate) struct Collective {
    pub members: Members,
    pub sources: Vec<Source>,
    pub destinations: Vec<Destination>,
    /// Gives one thread's results from the sources of all.
    pub exchange: Box<Exchange>,
}

pub(crate) enum Members {
    /// The lanes of the mask that have not exited. They may be at different instructions with this mnemonic.
    Mask { mask: Source, mnemonic: String },
    /// All 32 lanes, at this instruction.
    WholeWarp,
    /// Whichever lanes are at this instruction once the others have stopped.
    Converged,
}

/// The threads that meet at a [`Collective`], and the values of their sources.
pub(crate) struct Group {
    pub mask: u32,
    /// By lane; empty for a lane outside the mask.
    pub sources: Vec<Values>,
}

impl Group {
    /// The mask of the members whose first source passes `test`.
    pub fn ballot(&self, test: impl Fn(u64) -> bool) -> u64 {
        let passes = |values: &Values| values.first().is_some_and(|&value| test(value));
        self.sources
            .iter()
            .enumerate()
            .map(|(lane, values)| u64::from(passes(values)) << lane)
            .sum()
    }
}

pub(crate) struct Barrier {
    pub id: Source,
    /// `None` for the whole block.
    pub threads: Option<Source>,
    /// False for `bar.arrive`.
    pub waits: bool,
    /// Whether the threads of a warp must all be at the same instruction.
    pub aligned: bool,
    pub reduction: Option<(Reduction, Destination, Source)>,
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Reduction {
    Popc,
    And,
    Or,
}
