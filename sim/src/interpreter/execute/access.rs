//! A thread's loads, stores and atomic operations.

use smallvec::smallvec;
use warpwave_core::ValueType;
use warpwave_core::ir::address_space::PRIVATE;
use warpwave_core::ir::{AccessFlags, Flags, Ordering, Scope};

use super::{Cells, Step, forget};
use crate::Fault;
use crate::interpreter::cell::{Cell, cell_count, cells_per_lane};
use crate::interpreter::float::TypedOp;
use crate::interpreter::integer::SizedOp;
use crate::interpreter::memory::{Allocation, Byte, generic_address, pack, segment_of, unpack};
use crate::interpreter::{IntOp, Mode, Operand, Operation, Place, Update};
use crate::memory::check_alignment;
use crate::sanitizer::{self, Touch};

fn sanitizer_scope(scope: Scope) -> sanitizer::Scope {
    match scope {
        Scope::Agent | Scope::System => sanitizer::Scope::Device,
        _ => sanitizer::Scope::Group,
    }
}

impl Step<'_, '_> {
    pub(crate) fn release(&mut self, scope: Scope) {
        let thread = self.thread.number;
        self.machine
            .monitor
            .sanitize(|sanitizer| sanitizer.fence(thread, sanitizer_scope(scope)));
    }

    /// The scope of the running instruction's access, if it is atomic or volatile, and whether it releases.
    fn strength(&self, touch: Touch) -> (Option<Scope>, bool) {
        match &self.instruction.operation {
            Operation::Load(Place { access, .. })
            | Operation::Store(Place { access, .. })
            | Operation::Atomic(_, Place { access, .. }) => {
                let is_strong = access.ordering != Ordering::NotAtomic
                    || access.flags.contains(AccessFlags::VOLATILE);
                (
                    is_strong.then_some(access.scope),
                    access.ordering.releases() && touch != Touch::Read,
                )
            }
            _ => (
                matches!(
                    touch,
                    Touch::Update | Touch::CompareExchange | Touch::Accumulate(_)
                )
                .then_some(Scope::System),
                false,
            ),
        }
    }
    /// The bits of a pointer that is about to be followed.
    #[inline]
    pub(crate) fn address(&self, pointer: Cell) -> Result<u64, Fault> {
        if pointer.is_address() {
            Ok(pointer.bits)
        } else {
            self.decisive(pointer, "an address")
        }
    }

    /// The generic address that an access through operand `index` reaches.
    #[inline]
    pub(crate) fn locate_operand(&self, index: usize, place: &Place) -> Result<u64, Fault> {
        let ty = self.instruction.operands[index].ty;
        if cells_per_lane(ty) > 1 {
            return Err(Fault::unsupported(format!(
                "an access through a pointer of {} bits",
                ty.bits()
            )));
        }
        let pointer = self
            .address(self.operand(index))?
            .wrapping_add(place.offset)
            & ty.element_mask();
        check_alignment(pointer, place.access.align.bytes())?;
        let space = place.address_space;

        generic_address(pointer, space, ty.bits())
            .filter(|&address| !self.is_outside_bank(address, space))
            .ok_or_else(|| {
                Fault::undefined(format!(
                    "address {pointer:#x} is not in address space {space}"
                ))
            })
    }

    /// The allocation and the offset of `size` bytes at a generic address, checked for bounds and races.
    #[inline]
    fn reach(
        &mut self,
        address: u64,
        size: u64,
        touch: Touch,
    ) -> Result<(&mut Allocation, usize), Fault> {
        let (scope, releases) = self.strength(touch);
        if let Some(scope) = scope.filter(|_| releases) {
            self.release(scope);
        }
        let allocation = self.machine.memory.find(&mut self.thread.stack, address)?;
        let offset = allocation.offset_of(address, size, touch != Touch::Read)?;
        if let Some(sanitizer) = &mut self.machine.monitor.sanitizer
            && !allocation.read_only
            && segment_of(address) != Some(PRIVATE)
        {
            let (thread, place) = (self.thread.number, self.instruction.place);
            let access = sanitizer::Access {
                thread,
                place,
                address,
                size,
                touch,
                scope: scope.map(sanitizer_scope),
            };
            sanitizer.access(access, |skip| allocation.describe(offset as u64 + skip));
            if self.machine.mode == Mode::Reference
                && let Some(race) = sanitizer.first_fault()
            {
                return Err(race);
            }
        }
        Ok((allocation, offset))
    }

    /// In a DAG, a load may be widened as far as the next multiple of `align` after its allocation's end.
    pub(crate) fn load(&mut self, address: u64, ty: ValueType, align: u64) -> Result<Cells, Fault> {
        let (size, mode) = (u64::from(ty.store_bytes()), self.machine.mode);
        let mut cells: Cells = smallvec![Cell::default(); cell_count(ty)];
        match self.reach(address, size, Touch::Read) {
            Ok((allocation, offset)) => {
                allocation.read(offset, ty, &mut cells);
                // A type that does not fill its last byte must have been stored as that type.
                let last = allocation.bytes[offset + size as usize - 1];
                if !ty.bits().is_multiple_of(8)
                    && (last.value & !last.unknown) >> (ty.bits() % 8) != 0
                {
                    forget(&mut cells, ty);
                }
            }
            Err(fault) if mode != Mode::Dag => return Err(fault),
            Err(fault) => {
                let Ok((allocation, offset)) =
                    self.reach(address, (size - 1) / align * align + 1, Touch::Read)
                else {
                    return Err(fault);
                };
                let padded = allocation.bytes[offset..]
                    .iter()
                    .copied()
                    .chain((address..).map(Byte::junk));
                unpack(
                    &padded.take(size as usize).collect::<Vec<_>>(),
                    ty,
                    &mut cells,
                );
            }
        }
        Ok(cells)
    }

    pub(crate) fn store(
        &mut self,
        address: u64,
        ty: ValueType,
        cells: &[Cell],
    ) -> Result<(), Fault> {
        let size = u64::from(ty.store_bytes());
        let is_rewrite = self.machine.monitor.sanitizer.is_some() && self.holds(address, ty, cells);
        let (allocation, offset) = self.reach(
            address,
            size,
            if is_rewrite {
                Touch::Rewrite
            } else {
                Touch::Write
            },
        )?;
        allocation.write(offset, ty, cells);
        Ok(())
    }

    /// Whether memory already holds this value.
    fn holds(&mut self, address: u64, ty: ValueType, cells: &[Cell]) -> bool {
        let Ok(allocation) = self.machine.memory.find(&mut self.thread.stack, address) else {
            return false;
        };
        allocation
            .offset_of(address, ty.store_bytes().into(), false)
            .is_ok_and(|offset| {
                let mut present = Cells::from(cells);
                allocation.read(offset, ty, &mut present);
                *present == *cells
            })
    }

    /// Gives the old value to the instruction's first result, and success to the second, if it has them.
    pub(crate) fn atomic(
        &mut self,
        address: u64,
        update: Update,
        operands: &[Operand],
    ) -> Result<(), Fault> {
        let (ty, results) = (operands[0].ty, &self.instruction.results);
        let commuting = [
            IntOp::Add,
            IntOp::And,
            IntOp::Or,
            IntOp::Xor,
            IntOp::SMin,
            IntOp::SMax,
            IntOp::UMin,
            IntOp::UMax,
        ];
        let family = match update {
            Update::Integer(IntOp::Sub) => Some(0),
            Update::Integer(op) => commuting.iter().position(|&known| known == op),
            _ => None,
        };
        let ordered = if let Update::CompareExchange = update {
            Touch::CompareExchange
        } else {
            Touch::Update
        };
        let touch = family
            .filter(|_| results.is_empty())
            .map_or(ordered, |family| Touch::Accumulate(family as u8));
        let mut old: Cells = smallvec![Cell::default(); cell_count(ty)];
        let (allocation, offset) = self.reach(address, ty.store_bytes().into(), touch)?;
        allocation.read(offset, ty, &mut old);

        let (given, per_lane) = (self.cells(operands[0]), cells_per_lane(ty));
        let mut new = Cells::from(given);
        let mut succeeded = true;
        for ((old, given), new) in old
            .chunks(per_lane)
            .zip(given.chunks(per_lane))
            .zip(new.chunks_mut(per_lane))
        {
            let (flags, element, width) = (Flags::empty(), ty.element(), ty.element_bits());
            match update {
                Update::Exchange => {}
                Update::Integer(op) => {
                    self.apply_integer(
                        SizedOp {
                            op,
                            flags,
                            width,
                            result_width: width,
                        },
                        width <= 64,
                        [old, given, &[]],
                        new,
                    )?;
                }
                Update::Float(op) => {
                    let typed = TypedOp {
                        op,
                        flags,
                        operands: [element, element, ValueType::OTHER],
                        result: element,
                    };
                    typed.apply([old, given, &[]], self.is_strict(), new);
                }
                Update::CompareExchange => {
                    for (&old, &expected) in old.iter().zip(given) {
                        succeeded &= self.decisive(old, "a compared value")?
                            == self.decisive(expected, "a compared value")?;
                    }
                }
            }
        }
        if let Update::CompareExchange = update {
            new = if succeeded {
                self.cells(operands[1]).into()
            } else {
                old.clone()
            };
        }
        self.machine
            .memory
            .find(&mut self.thread.stack, address)?
            .write(offset, ty, &new);
        for (&result, cells) in results
            .iter()
            .zip([&old[..], &[Cell::known(succeeded.into())]])
        {
            self.set(result, cells);
        }
        Ok(())
    }

    fn length(&self) -> Result<u64, Fault> {
        self.decisive(self.operand(2), "a length")
    }

    pub(super) fn copy_memory(
        &mut self,
        destination: &Place,
        source: &Place,
        may_overlap: bool,
    ) -> Result<(), Fault> {
        let length = self.length()?;
        if length == 0 {
            return Ok(());
        }
        let (to, from) = (
            self.locate_operand(0, destination)?,
            self.locate_operand(1, source)?,
        );
        if !may_overlap && (1..length).contains(&to.abs_diff(from)) {
            return Err(Fault::undefined("the operands of a memcpy overlap"));
        }
        let (allocation, offset) = self.reach(from, length, Touch::Read)?;
        let bytes = allocation.copy_of(offset, length as usize);
        let (allocation, offset) = self.reach(to, length, Touch::Write)?;
        allocation.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    pub(super) fn set_memory(&mut self, place: &Place) -> Result<(), Fault> {
        let (length, mut byte) = (self.length()?, [Byte::default()]);
        if length == 0 {
            return Ok(());
        }
        pack(&[self.operand(1)], ValueType::I8, &mut byte);
        let (allocation, offset) =
            self.reach(self.locate_operand(0, place)?, length, Touch::Write)?;
        allocation.bytes[offset..][..length as usize].fill(byte[0]);
        Ok(())
    }
}
