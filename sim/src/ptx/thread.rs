//! One thread: its registers, its stack, and the loop that runs it until it must wait.

use std::collections::VecDeque;

use super::program::{Base, Call, Destination, Function, Operation, Place, Program, Source};
use super::spaces::{FUNCTION_STRIDE, FUNCTIONS, STACK_START, Spaces};
use super::{WARP_SIZE, runtime};
use crate::memory::{GlobalMemory, Region, junk};
use crate::{Fault, FaultKind, Launch, Trace};

/// The most bytes of registers and stack for one thread, and for one block.
const THREAD_STATE_LIMIT: u64 = 16 << 20;
const BLOCK_STATE_LIMIT: u64 = 1 << 30;
/// What a call takes of that allowance besides its frame.
const CALL_OVERHEAD: usize = 64;

/// What the threads of a launch share.
pub(crate) struct Context<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub spaces: Spaces<'a>,
    pub block: [u32; 3],
    pub steps: u64,
    /// Present while a traced block runs.
    pub tracer: Option<Tracer<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch) -> Self {
        let spaces = Spaces::new(program, GlobalMemory::new(launch), launch.shared_bytes);
        Self {
            program,
            launch,
            spaces,
            block: [0; 3],
            steps: 0,
            tracer: None,
        }
    }

    pub fn start_block(&mut self, block: [u32; 3]) {
        self.block = block;
        self.spaces.refill_shared();
    }
}

pub(crate) struct Tracer<'a> {
    trace: &'a mut Trace,
    /// The offset of each line break in the program's text.
    line_ends: Vec<usize>,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &Program, trace: &'a mut Trace) -> Self {
        let line_ends = program.text.match_indices('\n').map(|(offset, _)| offset);
        Self {
            trace,
            line_ends: line_ends.collect(),
        }
    }

    fn record(&mut self, program: &Program, position: usize) -> Result<(), Fault> {
        if program.is_closing_brace(position) {
            return Ok(());
        }
        self.trace.record(position as u64, || {
            let offset = program.code[position].offset;
            let line = self.line_ends.partition_point(|&end| end < offset) + 1;
            format!("{line} {}", program.statement(position))
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    /// At a collective instruction or a barrier, until the rest of its warp arrives.
    WaitingForWarp,
    /// At this barrier with its whole warp, until the other warps arrive.
    WaitingForBlock(usize),
    Exited,
}

/// The running function's share of the registers and the stack.
#[derive(Clone, Copy, Default)]
struct Frame {
    first_register: usize,
    address: u64,
}

/// What a `ret` goes back to.
struct Caller {
    call: usize,
    callee: usize,
    frame: Frame,
    stack_bytes: usize,
}

/// A `cp.async` that has read its source and not yet written shared memory.
pub(crate) struct PendingCopy {
    pub instruction: usize,
    /// The number of groups committed before it was issued.
    pub group: u64,
    pub address: u64,
    pub bytes: Vec<u8>,
}

pub(crate) struct Thread {
    pub linear: u32,
    pub index: [u32; 3],
    pub state: State,
    /// The instruction that the thread executes next, or waits at.
    pub position: usize,
    pub carry: bool,
    pub stack: Region,
    pub pending_copies: VecDeque<PendingCopy>,
    pub committed_groups: u64,
    registers: Vec<u64>,
    frame: Frame,
    callers: Vec<Caller>,
}

impl Thread {
    pub fn new(launch: &Launch, linear: u32) -> Self {
        Self {
            linear,
            index: launch.thread_index(linear),
            state: State::Exited,
            position: 0,
            carry: false,
            stack: Region::new("the thread's stack", STACK_START, Vec::new()),
            pending_copies: VecDeque::new(),
            committed_groups: 0,
            registers: Vec::new(),
            frame: Frame::default(),
            callers: Vec::new(),
        }
    }

    pub fn start(&mut self, function: &Function, context: &Context) -> Result<(), Fault> {
        self.state = State::Ready;
        self.registers.clear();
        self.callers.clear();
        self.pending_copies.clear();
        self.stack.resize(0);
        self.enter(function, context)
    }

    pub fn lane(&self) -> usize {
        self.linear as usize % WARP_SIZE
    }

    pub fn call_depth(&self) -> usize {
        self.callers.len()
    }

    #[inline(always)]
    pub fn read(&self, source: &Source, context: &Context) -> u64 {
        let base = match source.base {
            Base::Register(register) => self.register(register),
            Base::Zero => 0,
            Base::Frame => self.frame.address,
            Base::Variable(variable) => context.spaces.addresses[variable as usize],
            Base::Special(special) => special.read(self, context),
        };
        source.value_type.extend(base.wrapping_add(source.addend))
    }

    #[inline(always)]
    pub fn register(&self, register: u32) -> u64 {
        self.registers[self.frame.first_register + register as usize]
    }

    #[inline(always)]
    pub fn write(&mut self, destination: &Destination, value: u64) {
        self.registers[self.frame.first_register + destination.register as usize] =
            destination.value_type.extend(value);
    }

    /// Adds this thread and the instruction that it is at to a fault.
    pub fn locate(&self, fault: Fault, context: &Context) -> Fault {
        context.program.locate(
            fault.in_block(context.block).in_thread(self.index),
            self.position,
        )
    }

    /// Runs until the thread waits or exits, or for `steps` instructions.
    pub fn run(&mut self, steps: u64, context: &mut Context) -> Result<(), Fault> {
        if self.linear == 0 && context.tracer.is_some() {
            self.take_turn::<true>(steps, context)
        } else {
            self.take_turn::<false>(steps, context)
        }
    }

    fn take_turn<const TRACED: bool>(
        &mut self,
        steps: u64,
        context: &mut Context,
    ) -> Result<(), Fault> {
        let limit = context.launch.step_limit;
        let pause = limit.min(context.steps + steps);
        while context.steps < pause {
            context.steps += 1;
            if let Err(fault) = self.step::<TRACED>(context) {
                return Err(self.locate(fault, context));
            }
            if !matches!(self.state, State::Ready) {
                return Ok(());
            }
        }
        if pause == limit {
            Err(self.locate(Fault::step_limit(limit), context))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn step<const TRACED: bool>(&mut self, context: &mut Context) -> Result<(), Fault> {
        let program = context.program;
        if TRACED && let Some(tracer) = &mut context.tracer {
            tracer.record(program, self.position)?;
        }
        let instruction = &program.code[self.position];
        if let Some(guard) = &instruction.guard
            && self.read(guard, context) == 0
        {
            self.position += 1;
            return Ok(());
        }
        match &instruction.operation {
            Operation::Compute {
                destination,
                sources,
                function,
            } => {
                let mut values = [0; 4];
                for (value, source) in values.iter_mut().zip(sources.as_slice()) {
                    *value = self.read(source, context);
                }
                self.write(destination, function(values));
                self.position += 1;
            }
            Operation::Effect(effect) => {
                effect(self, context)?;
                self.position += 1;
            }
            Operation::Branch {
                first,
                count,
                index,
            } => {
                let index = self.read(index, context) as usize;
                if index >= *count {
                    return Err(Fault::undefined(format!(
                        "index {index} into a table of {count} branch targets"
                    )));
                }
                self.position = program.branch_targets[first + index];
            }
            Operation::Call(call) => self.call(call, context)?,
            Operation::Return => self.leave(context)?,
            Operation::Exit => self.state = State::Exited,
            Operation::Collective(_) | Operation::Barrier(_) => self.state = State::WaitingForWarp,
        }
        Ok(())
    }

    fn call(&mut self, call: &Call, context: &mut Context) -> Result<(), Fault> {
        let address = self.read(&call.callee, context);
        let index = (address.wrapping_sub(FUNCTIONS) / FUNCTION_STRIDE) as usize;
        let functions = &context.program.functions;
        let callee = functions
            .get(index)
            .filter(|callee| address.is_multiple_of(FUNCTION_STRIDE) && !callee.is_kernel);
        let callee = callee.ok_or_else(|| {
            Fault::undefined(format!("call to {address:#x}, which is no function"))
        })?;
        let fits = |given: &[Place], declared: &[Place]| {
            let same_size = |(given, declared): (&Place, &Place)| match given {
                Place::Literal(_) => declared.size() <= given.size(),
                _ => given.size() == declared.size(),
            };
            given.len() == declared.len() && given.iter().zip(declared).all(same_size)
        };
        if !fits(&call.arguments, &callee.parameters) || !fits(&call.results, &callee.results) {
            return Err(Fault::undefined(format!(
                "the call does not match the declaration of `{}`",
                callee.name
            )));
        }
        let arguments = self.read_places(&call.arguments, context)?;
        if callee.entry.is_none() {
            let result = runtime::call(&callee.name, &arguments, self, context)?;
            if let Some(place) = call
                .results
                .first()
                .filter(|place| place.size() <= size_of_val(&result))
            {
                self.write_place(place, &result.to_le_bytes())?;
            }
            self.position += 1;
            return Ok(());
        }
        let stack_bytes = self.stack.bytes.len();
        self.callers.push(Caller {
            call: self.position,
            callee: index,
            frame: self.frame,
            stack_bytes,
        });
        self.enter(callee, context)?;
        callee
            .parameters
            .iter()
            .zip(&arguments)
            .try_for_each(|(place, bytes)| self.write_place(place, bytes))
    }

    fn enter(&mut self, function: &Function, context: &Context) -> Result<(), Fault> {
        let first_register = self.registers.len();
        let seed = u64::from(self.linear) << 32;
        // Junk is odd, so without the rotation every predicate would start true.
        let fresh = (first_register..first_register + function.registers)
            .map(|slot| junk(seed | slot as u64).rotate_left(7));
        self.registers.extend(fresh);
        let address = self.grow_stack(function.frame_bytes, function.frame_alignment, context)?;
        self.frame = Frame {
            first_register,
            address,
        };
        self.position = function.entry.unwrap_or_default();
        Ok(())
    }

    /// Returns the address of the new bytes.
    pub fn grow_stack(
        &mut self,
        bytes: u64,
        alignment: u64,
        context: &Context,
    ) -> Result<u64, Fault> {
        let address = (STACK_START + self.stack.bytes.len() as u64).next_multiple_of(alignment);
        let size = (address - STACK_START).saturating_add(bytes);
        let limit = THREAD_STATE_LIMIT
            .min(BLOCK_STATE_LIMIT / u64::from(context.launch.threads_per_block()));
        let other_state =
            size_of_val(self.registers.as_slice()) + self.callers.len() * CALL_OVERHEAD;
        if size.saturating_add(other_state as u64) > limit {
            let message = format!(
                "stack overflow: the thread needs more than {limit} bytes of stack and registers"
            );
            return Err(Fault::new(FaultKind::OutOfBounds, message));
        }
        self.stack.resize(size as usize);
        Ok(address)
    }

    fn leave(&mut self, context: &Context) -> Result<(), Fault> {
        let Some(caller) = self.callers.pop() else {
            self.state = State::Exited;
            return Ok(());
        };
        let results =
            self.read_places(&context.program.functions[caller.callee].results, context)?;
        self.registers.truncate(self.frame.first_register);
        self.stack.resize(caller.stack_bytes);
        self.frame = caller.frame;
        self.position = caller.call;
        if let Operation::Call(call) = &context.program.code[caller.call].operation {
            call.results
                .iter()
                .zip(&results)
                .try_for_each(|(place, bytes)| self.write_place(place, bytes))?;
        }
        self.position += 1;
        Ok(())
    }

    fn read_places(&self, places: &[Place], context: &Context) -> Result<Vec<Vec<u8>>, Fault> {
        places
            .iter()
            .map(|place| self.read_place(place, context))
            .collect()
    }

    pub fn read_place(&self, place: &Place, context: &Context) -> Result<Vec<u8>, Fault> {
        Ok(match place {
            Place::Values(values) => {
                let bytes = |value: &Source| {
                    self.read(value, context)
                        .to_le_bytes()
                        .into_iter()
                        .take(value.value_type.bytes())
                };
                values.iter().flat_map(bytes).collect()
            }
            Place::Memory { address, size } => {
                let address = self.read(address, context);
                context
                    .spaces
                    .parameter_region(self, address)
                    .slice(address, *size)?
                    .to_vec()
            }
            Place::Literal(value) => value.to_le_bytes().to_vec(),
        })
    }

    /// `bytes` is at least as long as the place.
    pub fn write_place(&mut self, place: &Place, mut bytes: &[u8]) -> Result<(), Fault> {
        let not_writable = || Fault::bad_input("a result needs a register or a .param variable");
        match place {
            Place::Values(values) => values.iter().try_for_each(
                |&Source {
                     base, value_type, ..
                 }| {
                    let Base::Register(register) = base else {
                        return Err(not_writable());
                    };
                    let (own, rest) = bytes.split_at(value_type.bytes());
                    self.write(
                        &Destination {
                            register,
                            value_type,
                        },
                        little_endian(own),
                    );
                    bytes = rest;
                    Ok(())
                },
            ),
            Place::Memory {
                address:
                    Source {
                        base: Base::Frame,
                        addend,
                        ..
                    },
                size,
            } => self
                .stack
                .store(self.frame.address.wrapping_add(*addend), &bytes[..*size]),
            _ => Err(not_writable()),
        }
    }
}

/// The number in the first eight bytes, or in all if there are fewer.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
}
