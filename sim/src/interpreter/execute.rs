//! Runs one thread until it must wait for others.

use num_bigint::BigInt;
use smallvec::{SmallVec, smallvec};
use warpwave_core::ValueType;
use warpwave_core::ir::address_space::{CONSTANT_32_BIT, GENERIC, GLOBAL, PRIVATE, SHARED};
use warpwave_core::ir::{DebugInfo, Flags};

use super::cell::{Cell, Meaning, cell_count, cell_widths, cells_per_lane, low_bits, sign_extend};
use super::float::TypedOp;
use super::integer::SizedOp;
use super::memory::{Byte, Memory, Segment, generic_address, pack, segment_of, unpack};
use super::program::{Function, Geometry, Instruction, Operand, Operation, Program};

use super::{FloatOp, IntOp, Mode, Options};
use crate::memory::GLOBAL_START;
use crate::{Fault, FaultKind, Launch, Monitor};

mod access;
mod place;

pub(super) use place::locate;

const MAX_CALL_DEPTH: usize = 10_000;
const UNSET_CARRY: Cell = Cell::unspecified(0, 1);

pub(super) type Cells = SmallVec<[Cell; 4]>;

/// What the threads of a launch share.
pub(crate) struct Machine<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub options: Options<'a>,
    pub mode: Mode,
    pub memory: Memory,
    pub block: [u32; 3],
    pub(super) debug_info: &'a DebugInfo,
    pub(super) monitor: &'a mut Monitor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// At an instruction that the threads of its wave run together.
    AtCollective,
    AtBarrier,
    Finished,
}

struct Frame<'a> {
    function: &'a Function,
    /// The instruction that is running, or about to.
    next: usize,
    /// Where its cells begin.
    base: usize,
    /// How many stack objects its callers own.
    stack_depth: usize,
}

pub(crate) struct Thread<'a> {
    /// Its linear number in the block.
    pub number: u32,
    pub(super) state: State,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    pub(super) cells: Vec<Cell>,
    stack: Segment,
    /// PTX's carry flag, which passes from one piece of inline assembly to the next, but not across a call.
    pub(super) carry: Cell,
}

impl<'a> Thread<'a> {
    pub(super) fn new(number: u32, entry: &'a Function) -> Self {
        let frame = Frame {
            function: entry,
            next: 0,
            base: 0,
            stack_depth: 0,
        };
        Self {
            number,
            state: State::Running,
            frame,
            callers: Vec::new(),
            cells: Vec::new(),
            stack: Segment::default(),
            carry: UNSET_CARRY,
        }
    }

    pub(super) fn instruction(&self) -> &'a Instruction {
        &self.frame.function.instructions[self.frame.next]
    }

    /// Compares as "further behind".
    pub(super) fn position(&self) -> impl Iterator<Item = (usize, usize)> {
        self.callers
            .iter()
            .chain([&self.frame])
            .map(|frame| (std::ptr::from_ref(frame.function).addr(), frame.next))
    }

    /// Moves past the instruction that it was waiting at.
    pub(super) fn resume(&mut self) {
        self.frame.next += 1;
        self.state = State::Running;
    }

    /// What `stacksave` gives while the running call has no stack objects. Each object adds one. The mark fits 32 bits,
    /// and tells the depth of the call.
    fn first_stack_mark(&self) -> u64 {
        0xa000_0000 | (self.callers.len() as u64 % 256) << 21
    }

    fn own_stack_objects(&self) -> u64 {
        (self.stack.allocations.len() - self.frame.stack_depth) as u64
    }

    fn restore_stack(&mut self, mark: u64) -> Result<(), Fault> {
        let kept = mark.wrapping_sub(self.first_stack_mark());
        if kept > self.own_stack_objects() {
            return Err(Fault::undefined(
                "the value did not come from a `stacksave` of this call that still holds",
            ));
        }
        self.stack
            .allocations
            .truncate(self.frame.stack_depth + kept as usize);
        Ok(())
    }

    fn make_room(&mut self) {
        let needed = self.frame.base + self.frame.function.frame_cells;
        if self.cells.len() < needed {
            self.cells.resize(needed, Cell::default());
        }
    }
}

/// One thread at one instruction.
pub(crate) struct Step<'s, 'a> {
    pub machine: &'s mut Machine<'a>,
    pub thread: &'s mut Thread<'a>,
    pub instruction: &'a Instruction,
}

impl<'s, 'a> Step<'s, 'a> {
    pub(super) fn new(machine: &'s mut Machine<'a>, thread: &'s mut Thread<'a>) -> Self {
        Self {
            instruction: thread.instruction(),
            machine,
            thread,
        }
    }

    /// Runs at most `budget` instructions and returns how many it ran.
    pub(super) fn run(&mut self, budget: u64) -> Result<u64, Fault> {
        self.thread.make_room();
        let mut steps = 0;
        while steps < budget && self.thread.state == State::Running {
            self.instruction = self.thread.instruction();
            self.execute().map_err(|fault| self.locate(fault))?;
            steps += 1;
        }
        Ok(steps)
    }

    /// Names this thread and this instruction in a fault.
    pub(super) fn locate(&self, fault: Fault) -> Fault {
        let fault = fault
            .in_block(self.machine.block)
            .in_thread(self.machine.launch.thread_index(self.thread.number));
        locate(fault, self.instruction.place, self.machine)
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.machine.mode == Mode::Reference
    }

    pub(crate) fn lane_id(&self) -> u32 {
        self.thread.number % self.machine.options.wave_size
    }

    /// The cells from the start of `operand` on.
    #[inline]
    fn tail(&self, operand: Operand) -> &[Cell] {
        match operand.is_constant() {
            true => &self.machine.program.constants[operand.start()..],
            false => &self.thread.cells[self.thread.frame.base + operand.start()..],
        }
    }

    #[inline]
    pub(crate) fn cells(&self, operand: Operand) -> &[Cell] {
        &self.tail(operand)[..cell_count(operand.ty)]
    }

    /// The first cell of an operand.
    #[inline]
    pub(crate) fn operand(&self, index: usize) -> Cell {
        self.tail(self.instruction.operands[index])[0]
    }

    #[inline]
    pub(crate) fn set(&mut self, result: Operand, cells: &[Cell]) {
        let start = self.thread.frame.base + result.start();
        self.thread.cells[start..start + cells.len()].copy_from_slice(cells);
        if self.machine.mode == Mode::Dag {
            self.freeze(result);
        }
    }

    #[inline]
    pub(crate) fn set_result(&mut self, cell: Cell) {
        self.set(self.instruction.results[0], &[cell]);
    }

    fn freeze(&mut self, operand: Operand) {
        let cells = &mut self.thread.cells[self.thread.frame.base + operand.start()..]
            [..cell_count(operand.ty)];
        cells
            .iter_mut()
            .filter(|cell| cell.is_poison())
            .for_each(|cell| cell.meaning = Meaning::Plain);
    }

    /// The bits of a cell that decides what happens next. `role` names it in a fault.
    #[inline]
    pub(crate) fn decisive(&self, cell: Cell, role: &str) -> Result<u64, Fault> {
        match cell.meaning {
            _ if cell.unknown == 0 || self.machine.mode == Mode::Dag => Ok(cell.bits),
            Meaning::Poison => Err(Fault::undefined(format!("{role} is poison"))),
            _ if self.is_strict() => Err(Fault::undefined(format!(
                "{role} depends on a value that the IR leaves open"
            ))),
            _ => Ok(cell.bits),
        }
    }

    /// The cells of one lane of an operand, which may be a scalar for all lanes, or missing.
    #[inline]
    fn lane(&self, index: usize, lane: u32) -> &[Cell] {
        let Some(&operand) = self.instruction.operands.get(index) else {
            return &[];
        };
        let count = cells_per_lane(operand.ty);
        &self.tail(operand)[if operand.ty.is_vector() {
            lane as usize * count
        } else {
            0
        }..][..count]
    }

    /// Fills each lane of the result from the same lane of the operands.
    #[inline]
    fn map_lanes(
        &mut self,
        apply: impl Fn(&Self, [&[Cell]; 3], &mut [Cell]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let result = self.instruction.results[0];
        let mut cells: SmallVec<[Cell; 1]> = smallvec![Cell::default(); cells_per_lane(result.ty)];
        for lane in 0..result.ty.lanes() {
            apply(
                self,
                [self.lane(0, lane), self.lane(1, lane), self.lane(2, lane)],
                &mut cells,
            )?;
            self.set(result.lane(lane), &cells);
        }
        Ok(())
    }

    #[inline]
    fn execute(&mut self) -> Result<(), Fault> {
        let Instruction {
            operation,
            operands,
            results,
            ..
        } = self.instruction;
        match operation {
            Operation::Integer(op) => self.integer(*op)?,
            Operation::Float(op) => self.float(*op)?,
            Operation::Select => self.map_lanes(|_, operands, result| {
                select(operands, results[0].ty, result);
                Ok(())
            })?,
            Operation::Copy => self.copy()?,
            Operation::Freeze => {
                self.copy()?;
                self.freeze(results[0]);
            }
            Operation::Forget => {
                let mut cells = Cells::from(self.cells(operands[0]));
                forget(&mut cells, results[0].ty);
                self.set(results[0], &cells);
            }
            Operation::Bitcast if operands[0].ty.lanes() == results[0].ty.lanes() => self.copy()?,
            Operation::Bitcast => {
                let cells = reinterpret(self.cells(operands[0]), operands[0].ty, results[0].ty);
                self.set(results[0], &cells);
            }
            Operation::Extract => {
                self.index_vector(1, |step, lane| step.cells(operands[0].lane(lane)).into())
            }
            Operation::Insert => self.index_vector(2, |step, lane| {
                let (mut cells, element) = (
                    Cells::from(step.cells(operands[0])),
                    step.cells(operands[1]),
                );
                cells[lane as usize * element.len()..][..element.len()].copy_from_slice(element);
                cells
            }),
            &Operation::Offset {
                scale,
                index_bits,
                address_space,
            } => self.offset(scale, index_bits, address_space)?,
            &Operation::AddressSpaceCast {
                from,
                to,
                high_bits,
            } => self.map_lanes(|step, [pointer, ..], result| {
                result[0] = step.cast_pointer(pointer[0], from, to, high_bits);
                Ok(())
            })?,
            &Operation::Alloca {
                size,
                align,
                address_space,
            } => {
                let count = self.decisive(self.operand(0), "the size of an alloca")?;
                let address = self.thread.stack.push(size.saturating_mul(count), align)?;
                self.set_result(Memory::pointer_to(
                    address,
                    address_space,
                    results[0].ty.bits(),
                ));
            }
            Operation::StackSave => {
                let mark = self.thread.first_stack_mark() + self.thread.own_stack_objects();
                self.set_result(Cell::address(mark, results[0].ty.element_mask()));
            }
            Operation::Assume => {
                if self.decisive(self.operand(0), "an assumption")? == 0 {
                    return Err(Fault::undefined("the condition of `llvm.assume` is false"));
                }
            }
            Operation::StackRestore => {
                let mark = self.address(self.operand(0))?;
                self.thread.restore_stack(mark)?;
            }
            Operation::Load(place) => {
                let cells = self.load(
                    self.locate_operand(0, place)?,
                    results[0].ty,
                    place.access.align.bytes(),
                )?;
                self.set(results[0], &cells);
            }
            Operation::Store(place) => {
                self.store(
                    self.locate_operand(1, place)?,
                    operands[0].ty,
                    &Cells::from(self.cells(operands[0])),
                )?;
            }
            Operation::Atomic(update, place) => {
                self.atomic(self.locate_operand(0, place)?, *update, &operands[1..])?
            }
            Operation::MemoryCopy {
                destination,
                source,
                may_overlap,
            } => self.copy_memory(destination, source, *may_overlap)?,
            Operation::MemorySet(place) => self.set_memory(place)?,
            Operation::Geometry(geometry) => {
                self.set_result(Cell::known(self.geometry(*geometry).into()))
            }
            Operation::Call => return self.call(),
            Operation::Return => return self.leave(),
            Operation::Jump(label) => {
                self.thread.frame.next = self.thread.frame.function.target(*label);
                return Ok(());
            }
            Operation::Switch(labels) => {
                self.thread.frame.next = self
                    .thread
                    .frame
                    .function
                    .target(labels[self.chosen_case()?]);
                return Ok(());
            }
            Operation::Rejoin if !self.machine.program.has_collectives => {}
            Operation::Rejoin | Operation::Collective(_) => return self.wait(State::AtCollective),
            Operation::Barrier { .. } => return self.wait(State::AtBarrier),
            &Operation::Release(scope) => self.release(scope),
            Operation::Native(run) => run(self)?,
            Operation::Fail(fault) => return Err(fault.clone()),
        }
        self.thread.frame.next += 1;
        Ok(())
    }

    fn wait(&mut self, state: State) -> Result<(), Fault> {
        self.thread.state = state;
        Ok(())
    }

    fn copy(&mut self) -> Result<(), Fault> {
        if cell_count(self.instruction.results[0].ty) == 1 {
            self.set_result(self.operand(0));
            return Ok(());
        }
        self.map_lanes(|_, [source, ..], result| {
            result.copy_from_slice(source);
            Ok(())
        })
    }

    #[inline]
    fn integer(&mut self, op: IntOp) -> Result<(), Fault> {
        let Instruction {
            operands,
            results,
            flags,
            ..
        } = self.instruction;
        let (width, result) = (operands[0].ty.element_bits(), results[0].ty);
        let sized = SizedOp {
            op,
            flags: *flags,
            width,
            result_width: result.element_bits(),
        };
        let last = operands.len() - 1;
        let is_narrow = width
            .max(sized.result_width)
            .max(operands[last].ty.element_bits())
            <= 64;
        if is_narrow && !result.is_vector() {
            let (left, right) = (self.operand(0), self.operand(last));
            if let (0, Some(bits)) = (
                left.unknown | right.unknown,
                sized.shortcut(left.bits, right.bits),
            ) {
                self.set_result(Cell::known(bits));
                return Ok(());
            }
        }
        self.map_lanes(|step, operands, result| {
            step.apply_integer(sized, is_narrow, operands, result)
        })
    }

    fn apply_integer(
        &self,
        op: SizedOp,
        is_narrow: bool,
        operands: [&[Cell]; 3],
        result: &mut [Cell],
    ) -> Result<(), Fault> {
        let apply = if is_narrow {
            SizedOp::apply::<i128>
        } else {
            SizedOp::apply::<BigInt>
        };
        apply(op, operands, self.is_strict(), result).or_else(|fault| {
            // No processor traps on a division, and padding lanes divide junk.
            fill(result, ValueType::int(op.result_width), Cell::poison);
            if self.machine.mode == Mode::Dag {
                Ok(())
            } else {
                Err(fault)
            }
        })
    }

    fn float(&mut self, op: FloatOp) -> Result<(), Fault> {
        let Instruction {
            operands,
            results,
            flags,
            ..
        } = self.instruction;
        let element = |index: usize| {
            operands
                .get(index)
                .map_or(ValueType::OTHER, |operand| operand.ty.element())
        };
        let operands = [element(0), element(1), element(2)];
        let typed = TypedOp {
            op,
            flags: *flags,
            operands,
            result: results[0].ty.element(),
        };
        self.map_lanes(|step, operands, result| {
            typed.apply(operands, step.is_strict(), result);
            Ok(())
        })
    }

    /// An operation on the lane of the first operand that operand `index` names.
    fn index_vector(&mut self, index: usize, apply: impl Fn(&Self, u32) -> Cells) {
        let Instruction {
            operands, results, ..
        } = self.instruction;
        let (position, ty) = (self.cells(operands[index]), results[0].ty);
        let in_range = position[0].bits < operands[0].ty.lanes().into()
            && position[1..].iter().all(|cell| cell.bits == 0);
        let mut cells = apply(self, if in_range { position[0].bits as u32 } else { 0 });
        if !in_range || position[0].is_poison() {
            fill(&mut cells, ty, Cell::poison);
        } else if position.iter().any(|cell| cell.unknown != 0) {
            forget(&mut cells, ty);
        }
        self.set(results[0], &cells);
    }

    fn offset(&mut self, scale: u64, index_bits: u32, address_space: u32) -> Result<(), Fault> {
        let Instruction {
            operands,
            results,
            flags,
            ..
        } = self.instruction;
        let (index_width, ty, mask) = (
            operands[1].ty.element_bits().min(64),
            results[0].ty,
            low_bits(index_bits),
        );
        for lane in 0..ty.lanes() {
            let (mut cells, index) = (Cells::from(self.lane(0, lane)), self.lane(1, lane)[0]);
            let base = cells[0];
            let distance =
                i128::from(sign_extend(index.bits, index_width)) * i128::from(scale as i64);
            let sum = i128::from(base.bits & mask) + distance;
            cells[0].bits = base.bits & !mask | sum as u64 & mask;
            let wraps = (flags.contains(Flags::NO_UNSIGNED_WRAP)
                && (distance < 0 || sum > mask.into()))
                || (flags.contains(Flags::NO_SIGNED_WRAP) && !(0..=mask.into()).contains(&sum));
            let leaves = flags.contains(Flags::IN_BOUNDS)
                && self.leaves_allocation(base.bits, cells[0].bits, address_space);
            if base.is_poison() || index.is_poison() || (self.is_strict() && (wraps || leaves)) {
                fill(&mut cells, ty.element(), Cell::poison);
            } else if index.unknown != 0 || (base.unknown != 0 && !base.is_address()) {
                forget(&mut cells, ty.element());
            }
            self.set(results[0].lane(lane), &cells);
        }
        Ok(())
    }

    fn leaves_allocation(&mut self, base: u64, moved: u64, address_space: u32) -> bool {
        if !self.is_strict() {
            return false;
        }
        let width = self.instruction.results[0].ty.element_bits();
        let [base, moved] = [base, moved]
            .map(|pointer| generic_address(pointer, address_space, width).unwrap_or(0));
        let allocation = self.machine.memory.find(&mut self.thread.stack, base);
        allocation.is_ok_and(|allocation| allocation.spans(base) && !allocation.spans(moved))
    }

    fn cast_pointer(&self, pointer: Cell, from: u32, to: u32, high_bits: u32) -> Cell {
        let (source, target) = (
            self.instruction.operands[0].ty,
            self.instruction.results[0].ty,
        );
        let (mask, segment_null) = (target.element_mask(), self.machine.options.segment_null);
        let segment = |space: u32| matches!(space, SHARED | PRIVATE).then_some(space);
        let null = |space: u32| segment(space).map_or(0, |_| segment_null);
        let address = generic_address(
            pointer.bits,
            if segment(from).is_some() {
                from
            } else {
                GENERIC
            },
            source.element_bits(),
        );
        match address {
            _ if pointer.is_poison() => Cell::poison(mask),
            _ if self.is_outside_bank(pointer.bits, to) => Cell::unspecified(pointer.bits, mask),
            _ if segment(from).or(segment(to)).is_none() && source == target => pointer,
            _ if from == CONSTANT_32_BIT && high_bits != 0 && segment(to).is_none() => {
                let bits = pointer.bits | u64::from(high_bits) << 32;
                if pointer == Cell::known(pointer.bits) {
                    Cell::known(bits)
                } else {
                    Cell::unspecified(bits, mask)
                }
            }
            // NVPTX converts null like any other address.
            _ if pointer == Cell::known(null(from)) && segment_null != 0 => Cell::known(null(to)),
            Some(address) if to == GENERIC || segment_of(address) == segment(to) => {
                let cast = Memory::pointer_to(address, to, target.element_bits());
                if pointer.is_address() {
                    cast
                } else {
                    Cell::unspecified(cast.bits, mask)
                }
            }
            _ => Cell::unspecified(pointer.bits, mask),
        }
    }

    /// Whether `address` is in a buffer, which this address space cannot hold.
    fn is_outside_bank(&self, address: u64, address_space: u32) -> bool {
        self.machine.options.has_constant_bank
            && !matches!(address_space, GENERIC | GLOBAL)
            && address >= GLOBAL_START
    }

    fn geometry(&self, geometry: Geometry) -> u32 {
        let launch = self.machine.launch;
        match geometry {
            Geometry::ThreadId(axis) => launch.thread_index(self.thread.number)[axis],
            Geometry::BlockId(axis) => self.machine.block[axis],
            Geometry::BlockDim(axis) => launch.block[axis],
            Geometry::GridDim(axis) => launch.grid[axis],
        }
    }

    /// The index of the label that a switch takes.
    fn chosen_case(&self) -> Result<usize, Fault> {
        let (value, cases) = (
            self.cells(self.instruction.operands[0]),
            &self.instruction.operands[1..],
        );
        for &cell in value {
            self.decisive(cell, "the condition of a branch")?;
        }
        let matches = |case: &Operand| {
            self.tail(*case)
                .iter()
                .zip(value)
                .all(|(case, cell)| case.bits == cell.bits)
        };
        Ok(cases.iter().position(matches).map_or(0, |index| index + 1))
    }

    fn call(&mut self) -> Result<(), Fault> {
        let arguments = &self.instruction.operands[..self.instruction.operands.len() - 1];
        let number = Memory::function_number(self.address(self.operand(arguments.len()))?);
        let function =
            number.and_then(|number| self.machine.program.functions.get(number)?.as_ref());
        let function = function.ok_or_else(|| {
            Fault::undefined("a call to something that is not a defined function")
        })?;
        if self.thread.callers.len() >= MAX_CALL_DEPTH {
            return Err(Fault::new(
                FaultKind::StepLimit,
                format!("calls are nested {MAX_CALL_DEPTH} deep"),
            ));
        }
        let values = self.gather(arguments);
        let (base, stack_depth) = (
            self.thread.frame.base + self.thread.frame.function.frame_cells,
            self.thread.stack.allocations.len(),
        );
        let caller = std::mem::replace(
            &mut self.thread.frame,
            Frame {
                function,
                next: 0,
                base,
                stack_depth,
            },
        );
        self.thread.callers.push(caller);
        self.thread.carry = UNSET_CARRY;
        self.thread.make_room();
        self.scatter(&values, arguments, &function.parameters)
    }

    fn leave(&mut self) -> Result<(), Fault> {
        let values = self.gather(&self.instruction.operands);
        let Some(caller) = self.thread.callers.pop() else {
            return self.wait(State::Finished);
        };
        self.thread
            .stack
            .allocations
            .truncate(self.thread.frame.stack_depth);
        self.thread.frame = caller;
        self.thread.carry = UNSET_CARRY;
        let call = self.thread.instruction();
        self.thread.frame.next += 1;
        self.scatter(&values, &self.instruction.operands, &call.results)
    }

    fn gather(&self, operands: &[Operand]) -> Cells {
        operands
            .iter()
            .flat_map(|&operand| self.cells(operand))
            .copied()
            .collect()
    }

    fn scatter(
        &mut self,
        mut values: &[Cell],
        sources: &[Operand],
        destinations: &[Operand],
    ) -> Result<(), Fault> {
        if !sources
            .iter()
            .map(|source| source.ty)
            .eq(destinations.iter().map(|destination| destination.ty))
        {
            return Err(Fault::undefined(
                "a call does not match the signature of its callee",
            ));
        }
        for &destination in destinations {
            self.set(
                destination,
                values
                    .split_off(..cell_count(destination.ty))
                    .expect("the types match"),
            );
        }
        Ok(())
    }
}

fn select([condition, if_true, if_false]: [&[Cell]; 3], ty: ValueType, result: &mut [Cell]) {
    result.copy_from_slice(if condition[0].bits & 1 == 1 {
        if_true
    } else {
        if_false
    });
    if condition[0].is_poison() {
        fill(result, ty.element(), Cell::poison);
    } else if condition[0].unknown != 0 && if_true != if_false {
        forget(result, ty.element());
    }
}

/// The same bits as another type of the same size.
pub(super) fn reinterpret(cells: &[Cell], from: ValueType, to: ValueType) -> Cells {
    let mut bytes: SmallVec<[Byte; 32]> =
        smallvec![Byte::default(); from.store_bytes().max(to.store_bytes()) as usize];
    let mut result: Cells = smallvec![Cell::default(); cell_count(to)];
    pack(cells, from, &mut bytes);
    unpack(&bytes, to, &mut result);
    result
}

/// Sets each cell of a value to what `make` gives for its mask.
fn fill(cells: &mut [Cell], ty: ValueType, make: fn(u64) -> Cell) {
    cells
        .iter_mut()
        .zip(cell_widths(ty))
        .for_each(|(cell, width)| *cell = make(low_bits(width)));
}

/// Keeps this run's value, but allows any other.
pub(super) fn forget(cells: &mut [Cell], ty: ValueType) {
    cells
        .iter_mut()
        .zip(cell_widths(ty))
        .for_each(|(cell, width)| *cell = Cell::unspecified(cell.bits, low_bits(width)));
}
