//! Runs a piece of inline assembly for an interpreter that owns the threads and the memory.

use super::context::Context;
use super::program::{Destination, Operation, Program};
use super::spaces::Layout;
use super::thread::Thread;
use super::types::{Space, Type};
use super::{WARP_SIZE, WARPGROUP_SIZE, block, read};
use crate::grid::{Global, Job};
use crate::memory::GlobalMemory;
use crate::{Fault, Launch, Monitor};

/// The interpreter's memory. `thread` is a linear number within the block. Alignment has been checked.
pub trait HostMemory {
    fn load(
        &mut self,
        thread: u32,
        space: Space,
        address: u64,
        out: &mut [u8],
    ) -> Result<(), Fault>;
    fn store(&mut self, thread: u32, space: Space, address: u64, bytes: &[u8])
    -> Result<(), Fault>;
}

/// What `$N` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register of 1 (a predicate), 16, 32 or 64 bits.
    Register { bits: u8 },
    /// A constant, for the constraints `n` and `i`.
    Immediate(i64),
}

/// One thread that executes a snippet.
#[derive(Clone, Debug)]
pub struct Lane {
    /// Its linear number within the block.
    pub thread: u32,
    /// One value for each operand, read before the run and written after it. An immediate's is ignored.
    pub values: Vec<u64>,
    /// The carry flag, read and written likewise.
    pub carry: bool,
}

/// Decoded inline assembly.
pub struct Snippet {
    program: Program,
    /// The register of each operand that has one.
    registers: Vec<Option<Destination>>,
    /// Whether it uses the carry flag before it sets it.
    pub reads_carry: bool,
    pub sets_carry: bool,
}

impl Snippet {
    /// Reads an LLVM assembly template, in which `$N` and `${N}` name `operands[N]`.
    ///
    /// For a tied input, give the output's operand its value.
    pub fn parse(template: &str, operands: &[Operand]) -> Result<Self, Fault> {
        let mut declarations = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            match operand {
                Operand::Register { bits: 1 } => {
                    declarations.push(format!(".reg .pred %operand{index}"))
                }
                Operand::Register {
                    bits: bits @ (8 | 16 | 32 | 64),
                } => declarations.push(format!(".reg .b{bits} %operand{index}")),
                Operand::Register { bits } => {
                    return Err(Fault::unsupported(format!("an operand of {bits} bits")));
                }
                Operand::Immediate(_) => {}
            }
        }
        let text = format!(
            ".func snippet({}) {{ {{\n{}\n}} }}",
            declarations.join(", "),
            substitute(template, operands)?
        );
        let program = read::module(&text).map_err(Fault::without_position)?;
        if !program.variables.is_empty() || program.functions[0].frame_bytes > 0 {
            return Err(Fault::unsupported("a variable declared in inline assembly"));
        }
        if program.code.iter().any(|instruction| {
            matches!(
                instruction.operation,
                Operation::Barrier(_)
                    | Operation::Exit
                    | Operation::Wait { outcome: None, .. }
                    | Operation::Aligned(WARPGROUP_SIZE, _)
            )
        }) {
            return Err(Fault::unsupported(
                "a barrier, an exit or `wgmma` in inline assembly",
            ));
        }
        // Registers are numbered from 1 in the order of their first use, and parameters come first.
        let mut numbers = 1..;
        let register = |operand: &Operand| match *operand {
            Operand::Register { bits } => Some(Destination {
                register: numbers.next()?,
                value_type: Type::B64.with_bits(bits),
            }),
            Operand::Immediate(_) => None,
        };
        let (mut reads_carry, mut sets_carry) = (false, false);
        for index in 0..program.code.len() {
            let statement = program.statement(index);
            let has_word = |words: &[&str]| {
                statement
                    .split([' ', '.'])
                    .any(|word| words.contains(&word))
            };
            reads_carry |= !sets_carry && has_word(&["addc", "subc", "madc"]);
            sets_carry |= has_word(&["cc"]);
        }
        Ok(Self {
            program,
            reads_carry,
            sets_carry,
            registers: operands.iter().map(register).collect(),
        })
    }

    /// Whether the lanes of a warp must run it together. Otherwise each may run it alone.
    pub fn is_collective(&self) -> bool {
        self.program.code.iter().any(|instruction| {
            matches!(
                instruction.operation,
                Operation::Collective(_) | Operation::Aligned(..)
            )
        })
    }

    /// Runs the snippet for some lanes of one warp; the others count as exited. `cp.async` completes at once.
    pub fn run(
        &self,
        launch: &Launch,
        block: [u32; 3],
        lanes: &mut [Lane],
        memory: &mut dyn HostMemory,
    ) -> Result<(), Fault> {
        let Some(lowest) = lanes.iter().map(|lane| lane.thread).min() else {
            return Ok(());
        };
        let first = lowest - lowest % WARP_SIZE as u32;
        let highest = lanes.iter().map(|lane| lane.thread).fold(lowest, u32::max);
        let mut unused = GlobalMemory::default();
        let layout = Layout::new(&self.program, &mut unused, 0);
        let job = Job {
            cluster: 0,
            global: &mut Global::Real(&mut unused),
            monitor: &mut Monitor::default(),
            step_limit: launch.step_limit,
        };
        let mut context = Context::new(&self.program, launch, launch.tiling(), &layout, job);
        context.host = Some((memory, block));
        let mut threads = Thread::all(
            first..(highest + 1).min(first + WARP_SIZE as u32),
            0,
            &context,
        );
        for lane in lanes.iter() {
            let thread = threads.get_mut((lane.thread - first) as usize);
            let thread = thread
                .ok_or_else(|| Fault::bad_input("the lanes of a snippet must be in one warp"))?;
            thread.start(&self.program.functions[0], &context)?;
            thread.carry = lane.carry;
            for (register, &value) in self.registers.iter().zip(&lane.values) {
                thread.write(&register.unwrap_or(Destination::SINK), value);
            }
        }
        block::run(std::slice::from_mut(&mut threads), &mut context)
            .map_err(Fault::without_position)?;
        for lane in lanes {
            let thread = &threads[(lane.thread - first) as usize];
            lane.carry = thread.carry;
            for (register, value) in self.registers.iter().zip(&mut lane.values) {
                *value = register.map_or(*value, |it| {
                    it.value_type.extend(thread.register(it.register))
                });
            }
        }
        Ok(())
    }
}

fn substitute(template: &str, operands: &[Operand]) -> Result<String, Fault> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let reference;
        (reference, rest) = match after
            .strip_prefix('{')
            .and_then(|inner| inner.split_once('}'))
        {
            Some(braced) => braced,
            None if after.starts_with('$') => after.split_at(1),
            None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        let index = reference
            .split(':')
            .next()
            .and_then(|digits| digits.parse::<usize>().ok());
        match (
            reference,
            index.and_then(|index| Some((index, operands.get(index)?))),
        ) {
            ("$", _) => text.push('$'),
            (":uid", _) => text.push('0'),
            (_, Some((index, Operand::Register { .. }))) => {
                text.push_str(&format!("%operand{index}"))
            }
            (_, Some((_, Operand::Immediate(value)))) => text.push_str(&value.to_string()),
            _ => {
                return Err(Fault::bad_input(format!(
                    "`${reference}` names no operand of the inline assembly"
                )));
            }
        }
    }
    Ok(text + rest)
}
