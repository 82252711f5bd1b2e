//! A module after reading: functions, variables and decoded instructions.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::context::Context;
use super::order::Rank;
use super::special::Special;
use super::thread::Thread;
use super::types::{Space, Type};
use super::warp::Active;
use crate::launch::Parameter;
use crate::{Fault, SourceLine};

/// A PTX module, ready to run any number of times.
#[derive(Default)]
pub struct Program {
    pub(super) text: String,
    /// What `.target` names first, such as `sm_90a`.
    pub(super) processor: String,
    /// The instructions of all functions.
    pub(super) code: Vec<Instruction>,
    /// For each use of a label, the index in `code` that it stands for.
    pub(super) branch_targets: Vec<usize>,
    pub(super) functions: Vec<Function>,
    /// The variables in global, constant and shared memory.
    pub(super) variables: Vec<Variable>,
    /// The registers that the instructions name.
    pub(super) named_registers: Vec<u32>,
    /// What each `.file` names.
    pub(super) files: FxHashMap<u64, String>,
    pub(super) locations: Vec<Location>,
    /// For each instruction. Worked out when the lanes of a warp first part.
    pub(super) ranks: OnceLock<Vec<Rank>>,
    /// The offset of each line break in the text. Worked out when first needed.
    pub(super) line_ends: OnceLock<Vec<usize>>,
}

/// A `.loc`. A line of 0 means none.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub file: u64,
    pub line: u32,
    /// An earlier location.
    pub inlined_at: Option<usize>,
}

impl Program {
    /// Adds the text and position of the instruction at `index` to a fault.
    pub(super) fn locate(&self, fault: Fault, index: usize) -> Fault {
        let fault = if self.is_closing_brace(index) {
            fault
        } else {
            fault.at_instruction(self.statement(index))
        };
        let line = self.line(index);
        let start = line
            .checked_sub(2)
            .map_or(0, |previous| self.line_ends()[previous] + 1);
        let column = self.text[start..self.code[index].offset].chars().count() + 1;
        fault
            .at_position(line as u32, column as u32)
            .at_source(self.source_lines(index))
    }

    fn line_ends(&self) -> &[usize] {
        self.line_ends.get_or_init(|| {
            self.text
                .match_indices('\n')
                .map(|(offset, _)| offset)
                .collect()
        })
    }

    /// The line of the text on which the instruction at `index` starts.
    pub(super) fn line(&self, index: usize) -> usize {
        self.line_ends()
            .partition_point(|&end| end < self.code[index].offset)
            + 1
    }

    /// The source line of the instruction at `index`, then each call that it was inlined at.
    pub(super) fn source_lines(&self, index: usize) -> Vec<SourceLine> {
        let chain = std::iter::successors(self.code[index].location, |&inner| {
            self.locations[inner].inlined_at
        });
        let known = chain
            .map(|location| self.locations[location])
            .filter(|location| location.line != 0);
        known
            .filter_map(|Location { file, line, .. }| {
                Some(SourceLine {
                    file: self.files.get(&file)?.clone(),
                    line,
                })
            })
            .collect()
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
    /// Just past the last instruction.
    pub end: usize,
    pub signature: Vec<Parameter>,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    pub registers: usize,
    /// The size of the `.local` and `.param` variables, which lie on the thread's stack.
    pub frame_bytes: u64,
    pub frame_alignment: u64,
    pub required_block: Option<[u32; 3]>,
    pub max_threads: Option<u32>,
    pub required_cluster: Option<[u32; 3]>,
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
    pub(super) const fn constant(value: u64) -> Self {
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
    pub(super) const SINK: Self = Self {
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
    pub(super) fn size(&self) -> usize {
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
    /// The `.loc` before it.
    pub location: Option<usize>,
    /// In [`Program::named_registers`]: its first operand, if that is a result, and the others.
    pub written: Range<usize>,
    pub read: Range<usize>,
    pub is_move: bool,
}

pub(crate) type Values = SmallVec<[u64; 8]>;
type Together = dyn Fn(&mut Active, &mut Context) -> Result<(), Fault> + Send + Sync;
type Aligned = dyn Fn(&mut [Thread], &mut Context) -> Result<(), Fault> + Send + Sync;
type Attempt = dyn Fn(&mut Thread, &mut Context) -> Result<bool, Fault> + Send + Sync;
type Effect = dyn Fn(&mut Thread, &mut Context) -> Result<(), Fault> + Send + Sync;
type Exchange = dyn Fn(&Group, &mut Thread, &mut Context) -> Result<Values, Fault> + Send + Sync;

pub(crate) enum Operation {
    /// Executed for all the active lanes of a warp in one call, which is much the fastest way.
    Together(Box<Together>),
    /// Executed by each active lane in turn.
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
    /// Executed once for so many threads, a warp or a warpgroup, when they are all there.
    Aligned(usize, Box<Aligned>),
    Barrier(Box<Barrier>),
    /// The thread waits until `attempt` succeeds. With an `outcome` it may give up, and is told which it was.
    Wait {
        attempt: Box<Attempt>,
        outcome: Option<Destination>,
    },
}

impl Operation {
    pub(super) fn effect(
        effect: impl Fn(&mut Thread, &mut Context) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::Effect(Box::new(effect))
    }

    pub(super) fn together(
        run: impl Fn(&mut Active, &mut Context) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::Together(Box::new(run))
    }

    pub(super) fn aligned(
        threads: usize,
        run: impl Fn(&mut [Thread], &mut Context) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::Aligned(threads, Box::new(run))
    }

    /// One result that depends only on the sources.
    pub(super) fn compute<const N: usize>(
        destination: Destination,
        sources: [Source; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self::together(move |active, context| {
            active.compute(&destination, &sources, context, &function);
            Ok(())
        })
    }

    pub(super) fn nothing() -> Self {
        Self::together(|_, _| Ok(()))
    }

    pub(super) fn fail(fault: Fault) -> Self {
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
    /// Whichever lanes reach this instruction together.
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
    pub(super) fn ballot(&self, test: impl Fn(u64) -> bool) -> u64 {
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
