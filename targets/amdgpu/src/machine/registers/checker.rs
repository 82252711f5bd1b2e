//! Proves an allocation right, sharing no analysis with the allocator.
//!
//! On every path back from a read, a definition of the value must come before anything else that changes its place.
//! If the latest definition dominates the read, those paths lie within one span of slots, and one search among the
//! place's writes settles them all. Only otherwise does the proof go from block to block. That happens to variables
//! and to registers that are lent out on another branch, of which few are live at once, so the time is about linear.

use std::ops::Range;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwave_core::graph::Dominators;
use warpwave_core::ir::BlockId;

use super::Allocation;
use crate::machine::ir::{
    Bank, FIRST_VIRTUAL, Flags, Instruction, Operand, Operation, Program, Reg,
};
use crate::machine::{Error, abi};

/// One dword, physical or virtual.
type Value = (u32, Bank);
type Place = (u32, Bank);

fn values(operands: &[Operand]) -> impl Iterator<Item = Value> + Clone {
    let regs = operands.iter().filter_map(Operand::reg);
    regs.flat_map(|reg| reg.units().map(move |unit| (unit, reg.bank())))
}

fn is_physical((unit, _): Value) -> bool {
    unit < FIRST_VIRTUAL
}

fn is_per_lane((_, bank): Value) -> bool {
    !matches!(bank, Bank::Scalar | Bank::ScalarSpill)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    slot: u32,
    block: u32,
}

#[derive(Clone, Copy)]
struct Write {
    at: Point,
    value: Value,
    copied_from: Option<Value>,
}

/// The entries of a list in program order that lie in these slots.
fn within<'a>(writes: &'a [Write], slots: &Range<u32>) -> &'a [Write] {
    let index = |slot: u32| writes.partition_point(|write| write.at.slot < slot);
    &writes[index(slots.start)..index(slots.end)]
}

struct Checker<'a> {
    program: &'a Program,
    allocation: &'a Allocation,
    /// Of the wave's graph, and of a lane's.
    dominators: [Dominators; 2],
    definitions: FxHashMap<Value, SmallVec<[Write; 1]>>,
    /// The definitions that do change their place.
    changes: FxHashMap<Place, Vec<Write>>,
    calls: Vec<u32>,
    reads: Vec<(Value, Point)>,
    /// For a value that is written once, by a copy: the start of its chain of copies.
    origins: FxHashMap<Value, Value>,
    /// By block: the last value that was proved to be in its place at the block's end.
    proved: Vec<Option<Value>>,
}

pub(in crate::machine) fn check(program: &Program, allocation: &Allocation) -> Result<(), Error> {
    let mut checker = Checker {
        program,
        allocation,
        dominators: [false, true].map(|per_lane| program.graph(per_lane).dominators()),
        definitions: FxHashMap::default(),
        changes: FxHashMap::default(),
        calls: Vec::new(),
        reads: Vec::new(),
        origins: FxHashMap::default(),
        proved: vec![None; program.blocks.len()],
    };
    checker
        .check_all()
        .map_err(|problem| Error::Internal(format!("bad register allocation: {problem}")))
}

impl Checker<'_> {
    fn check_all(&mut self) -> Result<(), String> {
        let program = self.program;
        let locate = |problem: String, at: Point| {
            format!("{problem}, at slot {} of block {}", at.slot, at.block)
        };
        for (extent, block) in program.blocks.iter().zip(0..) {
            for slot in extent.start..extent.end {
                let (instruction, at) =
                    (&program.instructions[slot as usize], Point { slot, block });
                self.check_operands(instruction)
                    .map_err(|problem| locate(problem, at))?;
                self.record(instruction, at);
            }
        }
        self.reads.sort_unstable();
        for index in 0..self.reads.len() {
            let (value, at) = self.reads[index];
            self.check_read(value, at)
                .map_err(|problem| locate(problem, at))?;
        }
        Ok(())
    }

    fn place(&self, (unit, bank): Value) -> Place {
        (self.allocation.locations[unit as usize], bank)
    }

    fn is_constant_once_written(&self, value: Value) -> bool {
        !is_physical(value) && !self.program.unit(value.0).is_variable
    }

    fn origin(&self, value: Value) -> Value {
        self.origins.get(&value).copied().unwrap_or(value)
    }

    fn record(&mut self, instruction: &Instruction, at: Point) {
        let (results, sources) = self.program.operands_of(instruction);
        self.reads.extend(values(sources).map(|value| (value, at)));
        if instruction.operation == Operation::Call {
            self.calls.push(at.slot);
        }
        for (index, value) in values(results).enumerate() {
            let source = sources
                .get(index)
                .filter(|_| instruction.operation == Operation::Copy);
            let copied_from = source.and_then(|source| values(&[*source]).next());
            let write = Write {
                at,
                value,
                copied_from,
            };
            self.definitions.entry(value).or_default().push(write);
            let is_idle = source == Some(&Operand::Undefined)
                || copied_from.is_some_and(|source| self.place(source) == self.place(value));
            if !is_idle {
                self.changes
                    .entry(self.place(value))
                    .or_default()
                    .push(write);
            }
            // A tied result is written a second time before anything copies it.
            match copied_from.filter(|&source| {
                [source, value]
                    .iter()
                    .all(|&each| self.is_constant_once_written(each))
            }) {
                Some(source) => self.origins.insert(value, self.origin(source)),
                None => self.origins.remove(&value),
            };
        }
    }

    fn check_operands(&self, instruction: &Instruction) -> Result<(), String> {
        let (results, sources) = self.program.operands_of(instruction);
        results
            .iter()
            .chain(sources)
            .filter_map(Operand::reg)
            .try_for_each(|reg| self.check_tuple(reg))?;
        if instruction.operation != Operation::Copy
            && instruction.flags.contains(Flags::EARLY_CLOBBER)
        {
            for value in values(results) {
                let shares =
                    |other: &Value| *other != value && self.place(*other) == self.place(value);
                if let Some(other) = values(sources).find(shares) {
                    return Err(format!("{value:?} is written early, over {other:?}"));
                }
            }
        }
        Ok(())
    }

    fn check_tuple(&self, reg: Reg) -> Result<(), String> {
        let locations = &self.allocation.locations[reg.id() as usize..][..reg.dwords() as usize];
        if locations.windows(2).any(|pair| pair[1] != pair[0] + 1) {
            return Err(format!("{reg:?} is not in consecutive registers"));
        }
        let mut set_aside = self
            .allocation
            .lane_registers
            .iter()
            .chain(&self.allocation.temporaries);
        if reg.bank() == Bank::Vector
            && set_aside.any(|&register| locations.contains(&register.into()))
        {
            return Err(format!("{reg:?} is in a register of the spill code"));
        }
        Ok(())
    }

    fn definitions_before(&self, value: Value, slot: u32) -> &[Write] {
        self.definitions
            .get(&value)
            .map_or(&[], |all| within(all, &(0..slot)))
    }

    fn check_read(&mut self, value: Value, read: Point) -> Result<(), String> {
        let program = self.program;
        let first_block = self
            .definitions_before(value, u32::MAX)
            .first()
            .map_or(0, |first| first.at.block);
        let mut pending = SmallVec::<[Point; 4]>::from_elem(read, 1);
        while let Some(at) = pending.pop() {
            if let Some(latest) = self
                .definitions_before(value, at.slot)
                .last()
                .map(|write| write.at)
            {
                if latest.block == at.block {
                    self.check_survives(value, latest.slot..at.slot)?;
                    continue;
                }
                let [above, below] = [latest, at].map(|point| BlockId::new(point.block as usize));
                let dominates =
                    self.dominators[usize::from(is_per_lane(value))].dominates(above, below);
                if dominates
                    && self
                        .check_survives(value, latest.slot..self.horizon(latest, at))
                        .is_ok()
                {
                    continue;
                }
            }
            self.check_survives(value, program.blocks[at.block as usize].start..at.slot)?;
            match (at.block, is_physical(value)) {
                (0, true) => continue,
                (0, _) | (_, true) => return Err(format!("{value:?} is read but not written")),
                _ => {}
            }
            for block in program.predecessors(at.block, is_per_lane(value)) {
                // The wave may skip a scalar's definition, but only along with every lane that would read it.
                let matters = is_per_lane(value) || block >= first_block;
                if matters && self.proved[block as usize].replace(value) != Some(value) {
                    pending.push(Point {
                        slot: program.blocks[block as usize].end,
                        block,
                    });
                }
            }
        }
        Ok(())
    }

    /// The end of the slots that a path from a definition to a read can pass: the read, or a loop around only that.
    fn horizon(&self, definition: Point, read: Point) -> u32 {
        let program = self.program;
        let (mut horizon, mut enclosing) = (
            read.slot,
            program.blocks[read.block as usize].enclosing_loop,
        );
        while let Some(extent) = program
            .loops
            .get(enclosing as usize)
            .filter(|extent| extent.header > definition.block)
        {
            (horizon, enclosing) = (program.blocks[extent.latch as usize].end, extent.parent);
        }
        horizon
    }

    /// Whether nothing in these slots puts other bits in the value's place.
    fn check_survives(&self, value: Value, slots: Range<u32>) -> Result<(), String> {
        let place @ (register, bank) = self.place(value);
        let next_call = self
            .calls
            .get(self.calls.partition_point(|&call| call <= slots.start));
        if next_call.is_some_and(|&call| call < slots.end)
            && bank.is_register()
            && !abi::callee_saved(bank).contains(register)
        {
            return Err(format!("{value:?} does not survive a call"));
        }
        let changes = self
            .changes
            .get(&place)
            .map_or(&[][..], |all| within(all, &slots));
        match changes
            .iter()
            .find(|write| write.value != value && !self.writes_same_bits(write, value))
        {
            Some(write) => Err(format!(
                "writing {:?} to {place:?} destroys {value:?}",
                write.value
            )),
            None => Ok(()),
        }
    }

    fn writes_same_bits(&self, write: &Write, value: Value) -> bool {
        let Some(source) = write.copied_from else {
            return false;
        };
        let is_current = |own: &&Write| {
            let is_stable = own
                .copied_from
                .is_some_and(|source| self.is_constant_once_written(source));
            own.at == write.at || own.at.block == write.at.block && is_stable
        };
        let latest = self
            .definitions_before(value, write.at.slot + 1)
            .last()
            .filter(is_current);
        let bits = latest.and_then(|own| own.copied_from).unwrap_or(value);
        self.origin(source) == self.origin(bits)
    }
}
