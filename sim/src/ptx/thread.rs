//! One thread: its stack, its calls, and its column of the warp's registers.

use std::cell::RefCell;
use std::rc::Rc;

use super::context::Context;
use super::instructions::Copies;
use super::program::{Base, Call, Destination, Function, Operation, Place, Source};
use super::spaces::{FUNCTION_STRIDE, FUNCTIONS, STACK_START};
use super::warp::{FIRST_REGISTER_ROW, Warp, register_junk};
use super::{WARP_SIZE, runtime};
use crate::Fault;
use crate::memory::{Region, little_endian};

/// The most bytes of registers and stack for one thread, and for one block.
const THREAD_STATE_LIMIT: u64 = 16 << 20;
const BLOCK_STATE_LIMIT: u64 = 1 << 30;
/// What a call takes of that allowance besides its frame.
const CALL_OVERHEAD: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    /// At a collective instruction or a barrier, until the rest of its warp arrives.
    WaitingForWarp,
    /// At this barrier with its whole warp, until the other warps arrive.
    WaitingForBlock(usize),
    /// At an [`Operation::Wait`].
    Polling,
    Exited,
}

/// The running function's share of the registers and the stack.
#[derive(Clone, Copy, Default)]
struct Frame {
    first_register: usize,
    /// Just past its last register.
    end: usize,
    address: u64,
}

/// What a `ret` goes back to.
struct Caller {
    call: usize,
    callee: usize,
    frame: Frame,
    stack_bytes: usize,
}

pub(crate) struct Thread {
    /// Its linear number in the block, and in the cluster.
    pub linear: u32,
    pub number: u32,
    pub index: [u32; 3],
    pub block: [u32; 3],
    /// Its block's number in the cluster.
    pub rank: u32,
    pub state: State,
    /// The instruction that the thread executes next, or waits at. While it runs, [`Context::position`] has that.
    pub position: usize,
    /// The instruction that it came from.
    pub previous: usize,
    pub carry: bool,
    pub stack: Region,
    /// What `cp.async` has started, and what `cp.async.bulk` has.
    pub copies: Copies,
    pub bulk_copies: Copies,
    pub warp: Rc<RefCell<Warp>>,
    frame: Frame,
    callers: Vec<Caller>,
}

impl Thread {
    /// The threads with these linear numbers, from the start of a warp, in a block of the running cluster.
    pub(super) fn all(numbers: std::ops::Range<u32>, rank: u32, context: &Context) -> Vec<Self> {
        let (launch, block, mut warp) = (context.launch, context.block(rank), Warp::new());
        let thread = |linear: u32| {
            if linear.is_multiple_of(WARP_SIZE as u32) {
                warp = Warp::new();
            }
            Self {
                linear,
                number: rank * launch.threads_per_block() + linear,
                index: launch.thread_index(linear),
                block,
                rank,
                state: State::Exited,
                position: 0,
                previous: 0,
                carry: false,
                stack: Region::new("the thread's stack", STACK_START, Vec::new()),
                copies: Copies::default(),
                bulk_copies: Copies::default(),
                warp: Rc::clone(&warp),
                frame: Frame {
                    end: FIRST_REGISTER_ROW,
                    ..Frame::default()
                },
                callers: Vec::new(),
            }
        };
        numbers.map(thread).collect()
    }

    pub(super) fn start(&mut self, function: &Function, context: &Context) -> Result<(), Fault> {
        self.state = State::Ready;
        self.enter(function, context)
    }

    #[inline]
    pub(super) fn lane(&self) -> usize {
        self.linear as usize % WARP_SIZE
    }

    pub(super) fn call_depth(&self) -> usize {
        self.callers.len()
    }

    pub(super) fn first_register(&self) -> usize {
        self.frame.first_register
    }

    /// Whether the two can execute their next instruction together.
    #[inline]
    pub(super) fn is_with(&self, other: &Self) -> bool {
        self.position == other.position
            && self.frame.first_register == other.frame.first_register
            && self.callers.len() == other.callers.len()
    }

    #[inline(always)]
    pub(super) fn read(&self, source: &Source, context: &Context) -> u64 {
        source
            .value_type
            .extend(self.base(source.base, context).wrapping_add(source.addend))
    }

    #[inline(always)]
    pub(super) fn base(&self, base: Base, context: &Context) -> u64 {
        match base {
            Base::Register(register) => self.register(register),
            Base::Zero => 0,
            Base::Frame => self.frame.address,
            Base::Variable(variable) => context.layout.addresses[variable as usize],
            Base::Special(special) => special.read(self, context),
        }
    }

    #[inline(always)]
    pub(super) fn register(&self, register: u32) -> u64 {
        self.warp.borrow().rows[self.frame.first_register + register as usize][self.lane()]
    }

    #[inline(always)]
    pub(super) fn write(&mut self, destination: &Destination, value: u64) {
        let row = self.frame.first_register + destination.register as usize;
        self.warp.borrow_mut().rows[row][self.lane()] = destination.value_type.extend(value);
    }

    /// Adds this thread to a fault.
    pub(super) fn blame(&self, fault: Fault) -> Fault {
        fault.in_block(self.block).in_thread(self.index)
    }

    /// Adds this thread and the instruction that it waits at to a fault.
    pub(super) fn locate(&self, fault: Fault, context: &Context) -> Fault {
        context.program.locate(self.blame(fault), self.position)
    }

    /// Goes on to the next instruction.
    #[inline]
    pub(super) fn resume(&mut self) {
        self.state = State::Ready;
        self.previous = self.position;
        self.position += 1;
    }

    /// Executes an instruction after which the lanes of a warp may be apart.
    pub(super) fn transfer(
        &mut self,
        operation: &Operation,
        context: &mut Context,
    ) -> Result<(), Fault> {
        self.previous = self.position;
        match operation {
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
                self.position = context.program.branch_targets[first + index];
            }
            Operation::Call(call) => self.call(call, context)?,
            Operation::Return => self.leave(context)?,
            Operation::Exit => self.exit(context),
            Operation::Wait { .. } => self.state = State::Polling,
            _ => self.state = State::WaitingForWarp,
        }
        Ok(())
    }

    fn exit(&mut self, context: &mut Context) {
        self.state = State::Exited;
        self.copies.complete_all(self.number, context);
        self.bulk_copies.complete_all(self.number, context);
        context.cluster_barrier.leave(self.number);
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
        let (first_register, end) = (self.frame.end, self.frame.end + function.registers);
        self.frame.end = end;
        let address = self.grow_stack(function.frame_bytes, function.frame_alignment, context)?;
        let mut warp = self.warp.borrow_mut();
        if !self.callers.is_empty() {
            // What an earlier call left would hide a register that this one does not set.
            for row in first_register..end.min(warp.rows.len()) {
                warp.rows[row][self.lane()] = register_junk(self.linear, row);
            }
        }
        warp.grow(end, self.linear - self.lane() as u32);
        self.frame = Frame {
            first_register,
            end,
            address,
        };
        self.position = function.entry.unwrap_or_default();
        Ok(())
    }

    /// Returns the address of the new bytes.
    pub(super) fn grow_stack(
        &mut self,
        bytes: u64,
        alignment: u64,
        context: &Context,
    ) -> Result<u64, Fault> {
        let address = (STACK_START + self.stack.bytes.len() as u64).next_multiple_of(alignment);
        let size = (address - STACK_START).saturating_add(bytes);
        let limit = THREAD_STATE_LIMIT
            .min(BLOCK_STATE_LIMIT / u64::from(context.launch.threads_per_block()));
        let other_state = self.frame.end * size_of::<u64>() + self.callers.len() * CALL_OVERHEAD;
        if size.saturating_add(other_state as u64) > limit {
            return Err(Fault::stack_overflow(limit, "stack and registers"));
        }
        self.stack.resize(size as usize);
        Ok(address)
    }

    fn leave(&mut self, context: &mut Context) -> Result<(), Fault> {
        let Some(caller) = self.callers.pop() else {
            self.exit(context);
            return Ok(());
        };
        let results =
            self.read_places(&context.program.functions[caller.callee].results, context)?;

        self.stack.resize(caller.stack_bytes);
        self.frame = caller.frame;
        self.position = caller.call;
        if let Operation::Call(call) = &context.program.code[caller.call].operation {
            call.results
                .iter()
                .zip(&results)
                .try_for_each(|(place, bytes)| self.write_place(place, bytes))?;
        }
        self.resume();
        Ok(())
    }

    fn read_places(&self, places: &[Place], context: &Context) -> Result<Vec<Vec<u8>>, Fault> {
        places
            .iter()
            .map(|place| self.read_place(place, context))
            .collect()
    }

    pub(super) fn read_place(&self, place: &Place, context: &Context) -> Result<Vec<u8>, Fault> {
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
                    .layout
                    .parameter_region(self, address)
                    .slice(address, *size)?
                    .to_vec()
            }
            Place::Literal(value) => value.to_le_bytes().to_vec(),
        })
    }

    /// `bytes` is at least as long as the place.
    pub(super) fn write_place(&mut self, place: &Place, mut bytes: &[u8]) -> Result<(), Fault> {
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
