//! Turns a parallel copy into moves, loads and stores. None of them writes SCC.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{Access, Feature, Inst, Opcode, Operand, Space, ValueType};

use super::emit::Emitter;
use super::frame::LARGEST_SCRATCH_OFFSET;
use super::listing::LineKind;
use crate::machine::Hardware;
use crate::machine::ir::{self, Bank, Reg};
use crate::machine::{Error, abi};

/// Where one dword lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Vector(u8),
    Accumulator(u8),
    /// A byte offset into each lane's frame.
    Scratch(u32),
    Scalar(u8),
    Lane(u32),
    /// A byte offset into the first lane's frame.
    ScalarScratch(u32),
    Constant(u32),
}

impl Place {
    fn is_per_lane(self) -> bool {
        matches!(
            self,
            Self::Vector(_) | Self::Accumulator(_) | Self::Scratch(_)
        )
    }

    /// The operand that names it, unless it is a spill slot.
    fn operand(self) -> Option<Operand> {
        match self {
            Self::Vector(number) => Some(Operand::Vgpr(number)),
            Self::Accumulator(number) => Some(Operand::Agpr(number)),
            Self::Scalar(number) => Some(Operand::Sgpr(number)),
            Self::Constant(bits) => Some(Operand::constant32(bits)),
            _ => None,
        }
    }

    fn is_followed_by(self, next: Self) -> bool {
        match (self, next) {
            (Self::Vector(low), Self::Vector(high)) | (Self::Scalar(low), Self::Scalar(high)) => {
                low.checked_add(1) == Some(high)
            }
            (Self::Scratch(low), Self::Scratch(high)) => low + 4 == high,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Move {
    to: Place,
    from: Place,
}

/// The uses of [`crate::machine::registers::Allocation::temporaries`].
#[derive(Clone, Copy)]
enum Temporary {
    Cycle,
    Transit,
    Address,
}

const SCALAR_TRANSIT: Place = Place::Scalar(abi::SPILL_SCALAR_TEMPORARIES[1]);

impl Emitter<'_> {
    fn place(&self, reg: Reg) -> Place {
        let allocation = self.allocation;
        let location = allocation.locations[reg.id() as usize];
        let accumulators = &allocation.spare_accumulators;
        match reg.bank() {
            Bank::Scalar => Place::Scalar(location as u8),
            Bank::Vector => Place::Vector(location as u8),
            Bank::Accumulator => Place::Accumulator(location as u8),
            Bank::ScalarSpill => match location.checked_sub(allocation.scalar_slots_in_lanes) {
                Some(slot) => Place::ScalarScratch(self.frame.scalar_spills + 4 * slot),
                None => Place::Lane(location),
            },
            Bank::VectorSpill => match location.checked_sub(accumulators.len() as u32) {
                Some(slot) => Place::Scratch(self.frame.vector_spills + 4 * slot),
                None => Place::Accumulator((accumulators.start + location) as u8),
            },
        }
    }

    fn temporary(&self, purpose: Temporary) -> u8 {
        self.allocation.temporaries[purpose as usize]
    }

    pub(super) fn parallel_copy(
        &mut self,
        definitions: &[ir::Operand],
        uses: &[ir::Operand],
    ) -> Result<(), Error> {
        let mut moves = std::mem::take(&mut self.moves);
        moves.clear();
        for (to, from) in definitions.iter().filter_map(ir::Operand::reg).zip(uses) {
            let from = match *from {
                ir::Operand::Undefined => continue,
                ir::Operand::Reg(reg) => self.place(reg),
                ir::Operand::Fixed(fixed) => {
                    match (self.fixed(fixed), fixed.constant_bits(ValueType::B32)) {
                        (_, Some(bits)) => Place::Constant(bits as u32),
                        (Operand::Sgpr(number), _) => Place::Scalar(number),
                        _ => return Err(Error::Internal(format!("a copy reads {fixed:?}"))),
                    }
                }
            };
            let to = self.place(to);
            if from.is_per_lane() && !to.is_per_lane() {
                return Err(Error::Internal(
                    "a copy moves a vector register to a scalar one".into(),
                ));
            }
            if to != from {
                moves.push(Move { to, from });
            }
        }
        match moves[..] {
            [] => {}
            [Move { to, from }] => self.move_dword(to, from),
            _ => self.move_in_parallel(&mut moves),
        }
        self.moves = moves;
        Ok(())
    }

    /// A move goes once nothing is left that reads its destination. What then remains are cycles.
    fn move_in_parallel(&mut self, moves: &mut Vec<Move>) {
        const DONE: u32 = u32::MAX;
        moves.sort_unstable();
        moves.dedup_by_key(|each| each.to);
        let writer_of = |place: Place| moves.binary_search_by_key(&place, |each| each.to).ok();
        let mut readers = SmallVec::<[u32; 16]>::from_elem(0, moves.len());
        moves
            .iter()
            .filter_map(|each| writer_of(each.from))
            .for_each(|writer| readers[writer] += 1);
        // First come, first served keeps the halves of a pair together.
        let mut ready: SmallVec<[usize; 16]> = (0..moves.len())
            .filter(|&index| readers[index] == 0)
            .collect();
        let mut sequence = SmallVec::<[Move; 16]>::new();
        while let Some(&index) = ready.get(sequence.len()) {
            readers[index] = DONE;
            sequence.push(moves[index]);
            if let Some(writer) = writer_of(moves[index].from) {
                readers[writer] -= 1;
                ready.extend((readers[writer] == 0).then_some(writer));
            }
        }
        let stores_same_constant = |left: &Move, right: &Move| {
            matches!(
                (left.to, right.to, left.from),
                (Place::Scratch(_), Place::Scratch(_), Place::Constant(_))
            ) && left.from == right.from
        };
        let mut rest = &sequence[..];
        while let [first, others @ ..] = rest {
            let repeats = others
                .iter()
                .take_while(|other| stores_same_constant(first, other))
                .count();
            if repeats == 0 {
                rest = &rest[self.move_widest(rest)..];
                continue;
            }
            let transit = Place::Vector(self.temporary(Temporary::Transit));
            self.move_dword(transit, first.from);
            rest[..=repeats]
                .iter()
                .for_each(|each| self.move_dword(each.to, transit));
            rest = &rest[repeats + 1..];
        }
        for first in 0..moves.len() {
            sequence.clear();
            let mut next = Some(first);
            while let Some(index) = next.filter(|&index| readers[index] != DONE) {
                readers[index] = DONE;
                sequence.push(moves[index]);
                next = writer_of(moves[index].from);
            }
            self.rotate(&sequence);
        }
    }

    /// Each move's source is the next one's destination, and the last reads the first's.
    fn rotate(&mut self, cycle: &[Move]) {
        let Some((last, others)) = cycle.split_last() else {
            return;
        };
        if cycle.iter().all(|each| matches!(each.to, Place::Vector(_))) {
            for (to, from) in others
                .iter()
                .filter_map(|each| each.to.operand().zip(each.from.operand()))
            {
                self.push(Opcode::VSwapB32, &[to], &[from]);
            }
            return;
        }
        let spare = match self.allocation.scalar_slots {
            _ if last.to.is_per_lane() => Place::Vector(self.temporary(Temporary::Cycle)),
            // M0 is set afresh before each instruction that reads it.
            0 => Place::Scalar(ir::M0 as u8),
            _ => Place::Scalar(abi::SPILL_SCALAR_TEMPORARIES[0]),
        };
        self.move_dword(spare, last.from);
        others
            .iter()
            .for_each(|each| self.move_dword(each.to, each.from));
        self.move_dword(last.to, spare);
    }

    /// Makes as many of the first moves as one instruction can, and returns how many that is.
    fn move_widest(&mut self, moves: &[Move]) -> usize {
        let Move { to, from } = moves[0];
        let continues = |pair: &&[Move]| {
            pair[0].to.is_followed_by(pair[1].to) && pair[0].from.is_followed_by(pair[1].from)
        };
        let run = 1 + moves.windows(2).take(3).take_while(continues).count();
        let has_wide_accesses = !self.subtarget.has(Feature::BUFFER_SCRATCH);
        let moves_whole = |number: u8| {
            has_wide_accesses && (number.is_multiple_of(2) || !self.subtarget.has_agprs())
        };
        match (to, from) {
            (Place::Vector(number), Place::Scratch(offset)) if moves_whole(number) => {
                self.transfer(Opcode::load, number, offset, run);
                return run;
            }
            (Place::Scratch(offset), Place::Vector(number)) if moves_whole(number) => {
                self.transfer(Opcode::store, number, offset, run);
                return run;
            }
            _ => {}
        }
        let opcode = match to {
            Place::Scalar(number) if number.is_multiple_of(2) => Some(Opcode::SMovB64),
            Place::Vector(number) if number.is_multiple_of(2) => Some(Opcode::VMovB64),
            _ => None,
        };
        let source = moves
            .get(1)
            .filter(|high| to.is_followed_by(high.to))
            .and_then(|high| match (from, high.from) {
                (Place::Constant(low), Place::Constant(high)) => {
                    Operand::inline(u64::from(high) << 32 | u64::from(low), ValueType::B64)
                }
                (Place::Scalar(number) | Place::Vector(number), _)
                    if run > 1 && number.is_multiple_of(2) =>
                {
                    from.operand()
                }
                _ => None,
            });
        match (
            opcode.filter(|opcode| opcode.exists_on(self.subtarget)),
            to.operand(),
            source,
        ) {
            (Some(opcode), Some(result), Some(source)) => {
                self.push(opcode, &[result], &[source]);
                2
            }
            (
                None,
                Some(result @ Operand::Vgpr(_)),
                Some(source @ (Operand::Vgpr(_) | Operand::Sgpr(_) | Operand::Int(0 | -1))),
            ) if opcode.is_some() && Opcode::VPkMovB32.exists_on(self.subtarget) => {
                let mut both = Inst::new(Opcode::VPkMovB32, &[result], &[source, source]);
                // The second source gives the high half, and a constant has only a low one.
                both.modifiers.op_sel = u8::from(!source.is_constant()) << 1;
                self.push_line(both, LineKind::Plain);
                2
            }
            _ => {
                self.move_dword(to, from);
                1
            }
        }
    }

    /// Loads or stores up to four VGPRs.
    fn transfer(
        &mut self,
        direction: fn(Space, Access) -> Option<Opcode>,
        register: u8,
        offset: u32,
        dwords: usize,
    ) {
        let access = [Access::B32, Access::B64, Access::B96, Access::B128][dwords - 1];
        let opcode =
            direction(Space::Scratch, access).expect("every subtarget has these scratch accesses");
        let (page, offset) = (
            offset & !LARGEST_SCRATCH_OFFSET,
            offset & LARGEST_SCRATCH_OFFSET,
        );
        let mut address = Operand::None;
        if page != 0 {
            address = Operand::Vgpr(self.temporary(Temporary::Address));
            self.push(Opcode::VMovB32, &[address], &[Operand::constant32(page)]);
        }
        self.scratch_access(
            opcode,
            Operand::Vgpr(register),
            [address, self.frame.base],
            offset,
        );
    }

    fn move_dword(&mut self, to: Place, from: Place) {
        let is_literal = matches!(from.operand(), Some(Operand::Literal(_)));
        let opcode = match (to, from) {
            (Place::Scalar(number), Place::Constant(bits))
                if is_literal && i16::try_from(bits as i32).is_ok() =>
            {
                let short = Inst::new(Opcode::SMovkI32, &[Operand::Sgpr(number)], &[]);
                return self.push_line(short.with_immediate(bits as i32), LineKind::Plain);
            }
            (Place::Scalar(_), Place::Scalar(_) | Place::Constant(_)) => Opcode::SMovB32,
            (Place::Vector(_), Place::Vector(_) | Place::Scalar(_) | Place::Constant(_)) => {
                Opcode::VMovB32
            }
            (Place::Vector(_), Place::Accumulator(_)) => Opcode::VAccvgprReadB32,
            (Place::Accumulator(_), Place::Accumulator(_)) => Opcode::VAccvgprMovB32,
            (Place::Accumulator(_), Place::Vector(_) | Place::Constant(_)) if !is_literal => {
                Opcode::VAccvgprWriteB32
            }
            _ => return self.move_indirectly(to, from, is_literal),
        };
        self.push(
            opcode,
            &[to.operand().unwrap_or_default()],
            &[from.operand().unwrap_or_default()],
        );
    }

    fn move_indirectly(&mut self, to: Place, from: Place, is_literal: bool) {
        match (to, from) {
            (Place::Vector(number), Place::Scratch(offset)) => {
                self.transfer(Opcode::load, number, offset, 1)
            }
            (Place::Scratch(offset), Place::Vector(number)) => {
                self.transfer(Opcode::store, number, offset, 1)
            }
            (Place::Scalar(number), Place::Lane(slot)) if u32::from(number) < ir::M0 => {
                self.read_lane(Operand::Sgpr(number), slot);
            }
            (Place::Lane(slot), Place::Scalar(_) | Place::Constant(_)) if !is_literal => {
                self.write_lane(slot, from.operand().unwrap_or_default());
            }
            (Place::ScalarScratch(offset), Place::Scalar(_) | Place::Constant(_)) => {
                self.move_in_first_lane(Place::Scratch(offset), from);
            }
            (Place::Scalar(number), Place::ScalarScratch(offset)) if u32::from(number) < ir::M0 => {
                let transit = self.temporary(Temporary::Transit);
                self.move_in_first_lane(Place::Vector(transit), Place::Scratch(offset));
                self.push(
                    Opcode::VReadlaneB32,
                    &[Operand::Sgpr(number)],
                    &[Operand::Vgpr(transit), Operand::Int(0)],
                );
            }
            _ => {
                let stays_scalar =
                    !to.is_per_lane() || matches!(from, Place::Lane(_) | Place::ScalarScratch(_));
                let transit = if stays_scalar {
                    SCALAR_TRANSIT
                } else {
                    Place::Vector(self.temporary(Temporary::Transit))
                };
                self.move_dword(transit, from);
                self.move_dword(to, transit);
            }
        }
    }

    fn move_in_first_lane(&mut self, to: Place, from: Place) {
        let (mov, saved) = (
            self.subtarget.mask().mov,
            Operand::Sgpr(abi::SPILL_EXEC_SAVE),
        );
        self.push(mov, &[saved], &[Operand::EXEC]);
        self.push(mov, &[Operand::EXEC], &[Operand::Int(1)]);
        self.move_dword(to, from);
        self.push(mov, &[Operand::EXEC], &[saved]);
    }
}
