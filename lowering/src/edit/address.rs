//! Reading address arithmetic.

use std::ops::{BitOr, IndexMut};

use smallvec::{SmallVec, smallvec};
use warpwave_core::alias::{Extent, Footprint, FootprintId, Objects};
use warpwave_core::ir::address_space::{GENERIC, GLOBAL};
use warpwave_core::ir::{
    AccessFlags, Align, CastOp, Constant, Flags, InstId, Op, ParamFlags, Type, TypeId, Value,
    address_space,
};

use crate::edit::Editor;

/// How many steps [`Editor::strip_offsets`] takes.
const LONGEST_CHAIN: usize = 8;
/// Through how many values a pointer is traced to show that it is not null.
const MOST_SOURCES: usize = 24;
/// How often [`Editor::propagate`] carries sets around loops before it assumes the worst of every phi.
const MOST_ROUNDS: usize = 6;

impl Editor<'_> {
    /// Takes a `getelementptr` apart: returns its constant offset in bytes, and shows `variable` each other index with
    /// its scale. All of it wraps.
    pub fn split_offset(&self, gep: InstId, mut variable: impl FnMut(Value, u64)) -> i64 {
        let Op::GetElementPtr(mut ty) = self.body[gep].op else {
            return 0;
        };
        let types = &self.module.types;
        let mut offset = 0i64;
        for (position, &index) in self.body.operands(gep)[1..].iter().enumerate() {
            match types[ty] {
                _ if position == 0 => {}
                Type::Array { element, .. } | Type::Vector { element, .. } => ty = element,
                _ => {
                    let Some((field, start)) = self
                        .unsigned(index)
                        .and_then(|field| types.member(ty, field))
                    else {
                        // A splat picks the field for a vector of pointers; nothing here looks into those.
                        variable(index, 1);
                        return offset;
                    };
                    (ty, offset) = (field, offset.wrapping_add(start as i64));
                    continue;
                }
            }
            match self.signed(index) {
                Some(index) => {
                    offset = offset.wrapping_add(index.wrapping_mul(types.size(ty) as i64))
                }
                None => variable(index, types.size(ty)),
            }
        }
        offset
    }

    pub fn constant_offset(&self, gep: InstId) -> Option<i64> {
        let mut is_constant = true;
        let offset = self.split_offset(gep, |_, _| is_constant = false);
        is_constant.then_some(offset)
    }

    /// A base, perhaps in another address space, and the constant offset of `pointer` from it.
    pub fn strip_offsets(&self, mut pointer: Value) -> (Value, i64) {
        let mut offset = 0i64;
        for _ in 0..LONGEST_CHAIN {
            let Some(inst) = pointer.as_inst() else { break };
            match self.body[inst].op {
                Op::Cast(CastOp::AddrSpaceCast) => {}
                // Beyond 32 bits the width of the address space would matter.
                Op::GetElementPtr(_) => match self
                    .constant_offset(inst)
                    .map(|step| offset.wrapping_add(step))
                {
                    Some(total) if i32::try_from(total).is_ok() => offset = total,
                    _ => break,
                },
                _ => break,
            }
            pointer = self.operand(inst, 0);
        }
        (pointer, offset)
    }

    /// Where a pointer leads back to, as far as each step has one source.
    pub(crate) fn sole_root(&self, pointer: Value) -> Value {
        let source = |pointer: &Value| match *self.pointer_sources(pointer.as_inst()?) {
            [only] => Some(only),
            _ => None,
        };
        let chain = std::iter::successors(Some(pointer), source).take(LONGEST_CHAIN);
        chain.last().unwrap_or(pointer)
    }

    /// Whether a pointer is computed from a constant variable, and from nothing else.
    pub(crate) fn is_in_constant_variable(&self, pointer: Value) -> bool {
        let variable = self.constant(self.sole_root(pointer));
        matches!(variable, Some(&Constant::Global(id)) if self.module.globals[id].is_constant)
    }

    /// The operands that a pointer is computed from, if it stays within the objects that they point into.
    pub fn pointer_sources(&self, inst: InstId) -> &[Value] {
        let operands = self.body.operands(inst);
        match self.body[inst].op {
            Op::GetElementPtr(_) | Op::Cast(CastOp::AddrSpaceCast) | Op::Freeze => &operands[..1],
            Op::Call { .. } if self.wraps_pointer(inst) => &operands[..1],
            Op::Select => &operands[1..],
            Op::Phi => operands,
            _ => &[],
        }
    }

    /// Gives each of `pointers`, which are in block order, the union of its own set and those of its
    /// [`Editor::pointer_sources`].
    pub(crate) fn propagate<Set: Copy + PartialEq + BitOr<Output = Set>>(
        &self,
        pointers: &[InstId],
        sets: &mut impl IndexMut<InstId, Output = Set>,
        worst: Set,
        of_constant: impl Fn(Value) -> Set,
    ) {
        let union = |sets: &dyn Fn(InstId) -> Set, inst| {
            let of = |source: Value| source.as_inst().map_or_else(|| of_constant(source), sets);
            self.pointer_sources(inst)
                .iter()
                .fold(sets(inst), |union, &source| union | of(source))
        };
        let phis = || {
            pointers
                .iter()
                .copied()
                .filter(|&inst| self.body[inst].op.is_phi())
        };
        for round in 1.. {
            for &inst in pointers {
                sets[inst] = union(&|inst| sets[inst], inst);
            }
            if round > MOST_ROUNDS || phis().all(|phi| union(&|inst| sets[inst], phi) == sets[phi])
            {
                break;
            }
            if round == MOST_ROUNDS {
                phis().for_each(|phi| sets[phi] = sets[phi] | worst);
            }
        }
    }

    /// The address of a load, a store or an atomic.
    #[inline]
    pub fn address_of(&self, inst: InstId) -> Option<Value> {
        Some(self.operand(inst, address_operand(self.body[inst].op)?))
    }

    /// The type that a load, a store or an atomic moves.
    #[inline]
    pub(crate) fn accessed_type(&self, access: InstId) -> TypeId {
        match self.body[access].op {
            Op::Store(_) => self.type_of(self.operand(access, 0)),
            Op::CmpXchg(_) => self.type_of(self.operand(access, 1)),
            _ => self.body[access].ty,
        }
    }

    /// What a load, a store or an atomic touches through its address, in whichever object that is.
    #[inline]
    pub(crate) fn bytes_of(&self, access: InstId, pointer: Value) -> Extent<Value> {
        let (base, offset) = self.strip_offsets(pointer);
        let size = self.module.types.store_size(self.accessed_type(access));
        Extent {
            footprint: Footprint::of(Objects::ALL),
            base,
            offset: offset as i32,
            size: size.try_into().unwrap_or(u32::MAX),
        }
    }

    /// What the source says of an access's neighbours holds only where the source runs it.
    pub(crate) fn forget_aliasing(&mut self, inst: InstId) {
        self.body[inst].footprint = FootprintId::UNKNOWN;
        if let Some(access) = self.body[inst].op.access_mut() {
            access.flags -= AccessFlags::INVARIANT | AccessFlags::NO_CLOBBER;
        }
    }

    pub(crate) fn is_simple_store(&self, inst: InstId) -> bool {
        matches!(self.body[inst].op, Op::Store(access) if access.is_simple())
    }

    /// The outcome of `pointer == other`, if `other` is null and that settles it.
    pub(crate) fn equals_null(&self, pointer: Value, other: Value) -> Option<bool> {
        // In the other address spaces an object may lie at address zero.
        if self.unsigned(other) != Some(0) || !self.is_flat(other) {
            return None;
        }
        if let Some(bits) = self.unsigned(pointer) {
            return Some(bits == 0);
        }
        (self.is_dereferenceable(pointer, 1, Align::ONE) || self.stays_in_an_object(pointer))
            .then_some(false)
    }

    fn is_flat(&self, pointer: Value) -> bool {
        matches!(self.address_space(pointer), Some(GENERIC | GLOBAL))
    }

    /// Whether only steps that stay in bounds lead to `pointer`, from places that cannot be null.
    fn stays_in_an_object(&self, pointer: Value) -> bool {
        let mut seen: SmallVec<[Value; MOST_SOURCES]> = smallvec![pointer];
        for next in 0..MOST_SOURCES {
            let Some(&value) = seen.get(next) else {
                return true;
            };
            let sources = match value.as_inst().map(|inst| (inst, self.body[inst].op)) {
                Some((_, Op::Alloca { .. })) => continue,
                Some((parameter, Op::Argument)) => {
                    let stated = self
                        .function()
                        .attributes
                        .param(parameter.as_u32() as usize);
                    if stated.dereferenceable > 0
                        || stated.flags.contains(ParamFlags::NON_NULL) && self.is_flat(value)
                    {
                        continue;
                    }
                    return false;
                }
                Some((step, Op::GetElementPtr(_)))
                    if self.body[step].flags.contains(Flags::IN_BOUNDS) =>
                {
                    self.pointer_sources(step)
                }
                Some((inst, Op::Cast(CastOp::AddrSpaceCast) | Op::Select | Op::Phi)) => {
                    self.pointer_sources(inst)
                }
                None if self.is_dereferenceable(value, 1, Align::ONE) => continue,
                _ => return false,
            };
            if sources.len() > MOST_SOURCES {
                return false;
            }
            for source in sources.iter().map(|&source| self.latest(source)) {
                if !seen.contains(&source) {
                    seen.push(source);
                }
            }
        }
        false
    }

    /// Whether a kernel loads from a space that holds nothing but its parameters.
    pub(crate) fn is_from_parameter_space(&self, load: InstId) -> bool {
        self.address_space(self.operand(load, 0))
            .is_some_and(|space| {
                !address_space::COMMON.contains(&space)
                    && space == self.target().ir_rules().param_address_space
                    && self.function().is_kernel()
            })
    }

    /// Whether a load of `bytes` through `pointer` cannot fault, wherever it runs.
    pub(crate) fn is_dereferenceable(&self, pointer: Value, bytes: u64, align: Align) -> bool {
        let (base, offset) = self.strip_offsets(pointer);
        let types = &self.module.types;
        let (size, known_align) = match (
            base.as_inst().map(|inst| (inst, self.body[inst].op)),
            self.constant(base),
        ) {
            (Some((alloca, Op::Alloca { element, align })), _)
                if self.unsigned(self.operand(alloca, 0)) == Some(1) =>
            {
                (types.size(element), align)
            }
            (Some((parameter, Op::Argument)), _) => {
                let attributes = self
                    .function()
                    .attributes
                    .param(parameter.as_u32() as usize);
                let size = attributes
                    .pointee
                    .map_or(attributes.dereferenceable.into(), |pointee| {
                        types.size(pointee)
                    });
                (size, attributes.align.unwrap_or_default())
            }
            (_, Some(&Constant::Global(global)))
                if self.module.globals[global].initializer.is_some() =>
            {
                let size = types.size(self.module.globals[global].ty);
                (size, self.module.align_of(global))
            }
            _ => return false,
        };
        u64::try_from(offset).is_ok_and(|offset| {
            offset.saturating_add(bytes) <= size && known_align.at_offset(offset) >= align
        })
    }
}

/// Which operand of a load, a store or an atomic is its address.
#[inline]
pub fn address_operand(op: Op) -> Option<usize> {
    match op {
        Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => Some(0),
        Op::Store(_) => Some(1),
        _ => None,
    }
}
