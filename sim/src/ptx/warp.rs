//! A warp's registers, and the loop that runs those of its lanes that are at one instruction.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::rc::Rc;

use super::WARP_SIZE;
use super::context::Context;
use super::instructions::Products;
use super::program::{Base, Destination, Instruction, Operation, Source};
use super::thread::{State, Thread};
use super::types::Extension;
use crate::Fault;
use crate::memory::{junk, lanes_in};

/// One register in every lane.
pub(super) type Row = [u64; WARP_SIZE];

/// Row 0 holds zeros, to which a constant is added. The next ones hold the other sources that are no registers.
const SCRATCH_ROWS: usize = 4;
pub(super) const FIRST_REGISTER_ROW: usize = 1 + SCRATCH_ROWS;

/// What the threads of a warp share.
#[derive(Default)]
pub(crate) struct Warp {
    /// Each lane has its own stack of frames in its column.
    pub rows: Vec<Row>,
    pub products: Products,
    /// Lanes that seem to spin, and wait until the others have had a turn.
    pub resting: u32,
}

impl Warp {
    pub(super) fn new() -> Rc<RefCell<Self>> {
        let rows = vec![[0; WARP_SIZE]; FIRST_REGISTER_ROW];
        Rc::new(RefCell::new(Self {
            rows,
            ..Self::default()
        }))
    }

    /// Makes sure that there are so many rows, and fills new ones with junk.
    pub(super) fn grow(&mut self, rows: usize, first_thread: u32) {
        let fresh =
            |row| std::array::from_fn(|lane| register_junk(first_thread + lane as u32, row));
        self.rows.extend((self.rows.len()..rows).map(fresh));
    }
}

#[inline]
pub(super) fn register_junk(thread: u32, row: usize) -> u64 {
    // Junk is odd, so without the rotation every predicate would start true.
    junk(u64::from(thread) << 32 | row as u64).rotate_left(7)
}

/// A source, read straight from the rows.
#[derive(Clone, Copy)]
pub(super) struct Column<'r> {
    row: &'r [Cell<u64>; WARP_SIZE],
    addend: u64,
    extension: Extension,
}

impl Column<'_> {
    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> u64 {
        self.extension
            .apply(self.row[lane % WARP_SIZE].get().wrapping_add(self.addend))
    }

    #[inline(always)]
    pub(super) fn set(&self, lane: usize, value: u64) {
        self.row[lane % WARP_SIZE].set(self.extension.apply(value));
    }
}

/// The rows of a warp while an instruction reads and writes them.
#[derive(Clone, Copy)]
pub(super) struct Registers<'r> {
    rows: &'r [[Cell<u64>; WARP_SIZE]],
    first: usize,
}

impl<'r> Registers<'r> {
    #[inline(always)]
    pub(super) fn destination(self, destination: &Destination) -> Column<'r> {
        let row = &self.rows[self.first + destination.register as usize];
        Column {
            row,
            addend: 0,
            extension: destination.value_type.extension(),
        }
    }
}

/// The lanes of a warp that execute an instruction together. Their frames start at one row.
pub(crate) struct Active<'t> {
    pub threads: &'t mut [Thread],
    pub mask: u32,
    warp: &'t RefCell<Warp>,
    first_register: usize,
}

impl Active<'_> {
    pub(super) fn leader(&mut self) -> &mut Thread {
        &mut self.threads[self.mask.trailing_zeros() as usize]
    }

    /// Gives `visit` the registers. The threads themselves cannot reach them meanwhile.
    #[inline(always)]
    pub(super) fn with_registers<T>(&self, visit: impl FnOnce(Registers) -> T) -> T {
        let mut warp = self.warp.borrow_mut();
        let cells = Cell::from_mut(warp.rows.as_flattened_mut()).as_slice_of_cells();
        visit(Registers {
            rows: cells.as_chunks().0,
            first: self.first_register,
        })
    }

    /// `slot` tells an instruction's sources apart.
    #[inline(always)]
    pub(super) fn source<'r>(
        &self,
        registers: Registers<'r>,
        source: &Source,
        slot: usize,
        context: &Context,
    ) -> Column<'r> {
        let row = match source.base {
            Base::Register(register) => &registers.rows[registers.first + register as usize],
            Base::Zero => &registers.rows[0],
            base => self.fill(&registers.rows[1 + slot], base, context),
        };
        Column {
            row,
            addend: source.addend,
            extension: source.value_type.extension(),
        }
    }

    fn fill<'r>(
        &self,
        row: &'r [Cell<u64>; WARP_SIZE],
        base: Base,
        context: &Context,
    ) -> &'r [Cell<u64>; WARP_SIZE] {
        for lane in lanes_in(self.mask) {
            row[lane].set(self.threads[lane].base(base, context));
        }
        row
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    pub(super) fn compute<const N: usize>(
        &self,
        destination: &Destination,
        sources: &[Source; N],
        context: &Context,
        function: &impl Fn([u64; N]) -> u64,
    ) {
        const { assert!(N <= SCRATCH_ROWS) };
        self.with_registers(|registers| {
            let result = registers.destination(destination);
            let mut columns = [result; N];
            for slot in 0..N {
                columns[slot] = self.source(registers, &sources[slot], slot, context);
            }
            for lane in lanes_in(self.mask) {
                let mut values = [0; N];
                // Light optimisation leaves `zip` as calls, which would double the time.
                for slot in 0..N {
                    values[slot] = columns[slot].get(lane);
                }
                result.set(lane, function(values));
            }
        });
    }

    fn passing(&self, guard: &Source, context: &Context) -> u32 {
        self.with_registers(|registers| {
            let guard = self.source(registers, guard, 0, context);
            lanes_in(self.mask).fold(0, |passing, lane| {
                passing | (guard.get(lane) as u32) << lane
            })
        })
    }
}

#[inline]
pub(super) fn lanes_where(warp: &[Thread], test: impl Fn(&Thread) -> bool) -> u32 {
    let mut mask = 0;
    for (lane, thread) in warp.iter().enumerate() {
        mask |= u32::from(test(thread)) << lane;
    }
    mask
}

/// The lanes that run next.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub mask: u32,
    /// How far along the next lanes in the same call are. On reaching that, these stop, perhaps to be joined by them.
    rival: Option<u32>,
}

/// Of the lanes that can run, those that are furthest behind.
pub(super) fn select(threads: &[Thread], context: &Context) -> Option<Selection> {
    let ready = lanes_where(threads, |thread| matches!(thread.state, State::Ready));
    let mut warp = threads[0].warp.borrow_mut();
    if ready & !warp.resting == 0 {
        warp.resting = 0;
    }
    let candidates = ready & !warp.resting;
    let with = |leader: &Thread| candidates & lanes_where(threads, |thread| thread.is_with(leader));
    if with(&threads[lanes_in(candidates).next()?]) == candidates {
        return Some(Selection {
            mask: candidates,
            rival: None,
        });
    }
    let progress = |lane: usize| {
        let thread = &threads[lane];
        (
            Reverse(thread.call_depth()),
            context.program.progress(thread.previous, thread.position),
        )
    };
    let leader = lanes_in(candidates).min_by_key(|&lane| progress(lane))?;
    let (least, together) = (progress(leader), with(&threads[leader]));
    let mask = lanes_in(together)
        .filter(|&lane| progress(lane) == least)
        .fold(0u32, |mask, lane| mask | 1 << lane);
    let others = lanes_in(candidates & !mask)
        .map(progress)
        .filter(|other| other.0 == least.0);
    Some(Selection {
        mask,
        rival: others.map(|(_, rank)| rank).min(),
    })
}

/// Runs the selected lanes until they part, wait or catch up with others, or `budget` instructions are used up.
pub(super) fn run(
    threads: &mut [Thread],
    selection: Selection,
    budget: &mut u32,
    context: &mut Context,
) -> Result<(), Fault> {
    let Selection { mask: group, rival } = selection;
    let (program, leader) = (context.program, group.trailing_zeros() as usize);
    let (warp, first_register) = (
        Rc::clone(&threads[leader].warp),
        threads[leader].first_register(),
    );
    let is_traced = group & 1 != 0 && threads[0].number == 0 && context.is_traced();
    let mut position = threads[leader].position;
    let mut active = Active {
        threads,
        mask: group,
        warp: &warp,
        first_register,
    };
    loop {
        context.position = position;
        active.mask = group;
        *budget = budget.saturating_sub(1);
        let next = step(&mut active, &program.code[position], is_traced, context)
            .map_err(|fault| program.locate(active.threads[leader].blame(fault), position))?;
        let Some(next) = next else { return Ok(()) };
        if *budget == 0 || rival.is_some_and(|rival| program.progress(position, next) >= rival) {
            for lane in lanes_in(group) {
                (active.threads[lane].previous, active.threads[lane].position) = (position, next);
            }
            return Ok(());
        }
        position = next;
    }
}

/// Gives the next instruction if all the lanes go on to it. Otherwise each thread has been told where it is.
#[inline(always)]
fn step(
    active: &mut Active,
    instruction: &Instruction,
    is_traced: bool,
    context: &mut Context,
) -> Result<Option<usize>, Fault> {
    let (group, position) = (active.mask, context.position);
    context.count_steps(group.count_ones())?;
    if is_traced {
        context.trace()?;
    }
    if let Some(guard) = &instruction.guard {
        active.mask = active.passing(guard, context);
    }
    if context.monitor.is_watching() && !context.program.is_closing_brace(position) {
        // The lanes that do not take a branch still take part in it.
        let is_branch = matches!(
            instruction.operation,
            Operation::Branch { .. } | Operation::Return | Operation::Exit
        );
        let lanes = if is_branch { group } else { active.mask };
        context
            .monitor
            .issue(position as u32, lanes.count_ones(), WARP_SIZE as u32);
    }
    if active.mask == 0 {
        return Ok(Some(position + 1));
    }
    if active.warp.borrow().products.are_pending() {
        let products = &mut active.warp.borrow_mut().products;
        products.check(instruction, active.first_register, context.program)?;
    }
    match &instruction.operation {
        Operation::Together(run) => run(active, context)?,
        Operation::Effect(effect) => {
            for lane in lanes_in(active.mask) {
                let thread = &mut active.threads[lane];
                effect(thread, context).map_err(|fault| thread.blame(fault))?;
            }
        }
        &Operation::Branch {
            first,
            count: 1,
            index:
                Source {
                    base: Base::Zero,
                    addend: 0,
                    ..
                },
        } if active.mask == group => {
            return Ok(Some(context.program.branch_targets[first]));
        }
        operation => {
            for lane in lanes_in(group) {
                let thread = &mut active.threads[lane];
                thread.position = position;
                match active.mask >> lane & 1 {
                    0 => thread.resume(),
                    _ => thread
                        .transfer(operation, context)
                        .map_err(|fault| thread.blame(fault))?,
                }
            }
            return Ok(None);
        }
    }
    Ok(Some(position + 1))
}
