//! Constants in the one form that each has, however it was written.

use super::assembler::{Assembler, too_deep};
use crate::ir::*;
use crate::limits::MAX_NESTING;
use crate::{Error, Result};

impl Assembler {
    pub(crate) fn constant(&mut self, ty: TypeId, constant: Constant) -> ConstantId {
        self.module.constants.intern(ty, constant)
    }

    pub(crate) fn zero(&mut self, ty: TypeId) -> ConstantId {
        let is_scalar = !matches!(self.module.types[ty], Type::Vector { .. })
            && !self.module.types.is_aggregate(ty);
        self.constant(
            ty,
            if is_scalar {
                Constant::Bits(0)
            } else {
                Constant::Zero
            },
        )
    }

    /// An integer of `bits` bits from its low words, which `negative` extends with ones.
    pub(crate) fn integer(
        &mut self,
        ty: TypeId,
        bits: u32,
        low_words: &[u64],
        negative: bool,
    ) -> ConstantId {
        let top_mask = u64::MAX >> (bits.wrapping_neg() % 64);
        let word = |index: usize| {
            low_words
                .get(index)
                .copied()
                .unwrap_or(if negative { u64::MAX } else { 0 })
        };
        if bits <= 64 {
            return self.constant(ty, Constant::Bits(word(0) & top_mask));
        }
        let mut words: Box<[u64]> = (0..bits.div_ceil(64) as usize).map(word).collect();
        words[words.len() - 1] &= top_mask;
        let is_narrow = words[1..].iter().all(|&word| word == 0);
        self.constant(
            ty,
            if is_narrow {
                Constant::Bits(words[0])
            } else {
                Constant::Wide(words)
            },
        )
    }

    /// The size of an element of an array that is kept as [`Constant::Bytes`].
    pub(crate) fn packed_element_size(&self, array: TypeId) -> Option<usize> {
        let types = &self.module.types;
        let Type::Array { element, .. } = types[array] else {
            return None;
        };
        let is_plain = (TypeId::I8..=TypeId::DOUBLE).contains(&element);
        (is_plain && types.size(element) == types.store_size(element))
            .then(|| types.size(element) as usize)
    }

    pub(crate) fn bytes(&mut self, ty: TypeId, bytes: Vec<u8>) -> ConstantId {
        let is_zero = bytes.iter().all(|&byte| byte == 0);
        self.constant(
            ty,
            if is_zero {
                Constant::Zero
            } else {
                Constant::Bytes(bytes.into())
            },
        )
    }

    /// An array that is kept as [`Constant::Bytes`], if `ty` is one of so many elements.
    pub(crate) fn table(&mut self, ty: TypeId, elements: &[u64]) -> Option<ConstantId> {
        let size = self.packed_element_size(ty)?;
        if self.module.types.size(ty) != (size * elements.len()) as u64 {
            return None;
        }
        let mut bytes = Vec::with_capacity(size * elements.len() + size_of::<u64>());
        for element in elements {
            // A copy of a fixed length needs no call.
            let end = bytes.len() + size;
            bytes.extend_from_slice(&element.to_le_bytes());
            bytes.truncate(end);
        }
        Some(self.bytes(ty, bytes))
    }

    pub(crate) fn splat(&mut self, ty: TypeId, element: ConstantId) -> Result<ConstantId> {
        let Type::Vector {
            element: lane_type,
            lanes,
        } = self.module.types[ty]
        else {
            return Err(Error::invalid("a splat needs a vector type"));
        };
        let constants = &self.module.constants;
        if matches!(constants[element], Constant::Bits(1..))
            && constants.type_of(element) == lane_type
        {
            return Ok(self.constant(ty, Constant::Splat(element)));
        }
        self.aggregate(ty, &vec![element; lanes as usize])
    }

    /// A vector, an array or a struct.
    pub(crate) fn aggregate(&mut self, ty: TypeId, members: &[ConstantId]) -> Result<ConstantId> {
        self.check_members(ty, members)?;
        let constants = &self.module.constants;
        let all =
            |test: fn(&Constant) -> bool| members.iter().all(|&member| test(&constants[member]));
        let has_expressions = members
            .iter()
            .any(|&member| self.expression_depths[member] != 0);
        let is_vector = matches!(self.module.types[ty], Type::Vector { .. });
        let constant = if all(|member| matches!(member, Constant::Bits(0) | Constant::Zero)) {
            Constant::Zero
        } else if all(|member| *member == Constant::Poison) {
            Constant::Poison
        } else if all(|member| *member == Constant::Undef) {
            Constant::Undef
        } else if has_expressions {
            return self.nested(ty, Constant::Aggregate(members.into()), members);
        } else if is_vector && members.iter().all(|&member| member == members[0]) {
            Constant::Splat(members[0])
        } else if self.packed_element_size(ty).is_some()
            && let Some(elements) = members
                .iter()
                .map(|&member| self.module.bits_of(member.into()))
                .collect::<Option<Vec<_>>>()
            && let Some(table) = self.table(ty, &elements)
        {
            return Ok(table);
        } else {
            Constant::Aggregate(members.into())
        };
        Ok(self.constant(ty, constant))
    }

    fn check_members(&self, ty: TypeId, members: &[ConstantId]) -> Result<()> {
        let types = &self.module.types;
        let mut found = members
            .iter()
            .map(|&member| self.module.constants.type_of(member));
        let fits = match types[ty] {
            Type::Vector { element, lanes } => {
                members.len() == lanes as usize && found.all(|ty| ty == element)
            }
            Type::Array { element, length } => {
                members.len() as u64 == length && found.all(|ty| ty == element)
            }
            Type::Struct { ref fields, .. } => found.eq(fields.iter().copied()),
            _ => false,
        };
        if fits {
            Ok(())
        } else {
            Err(Error::invalid(format!(
                "these are not the members of {}",
                types.display(ty)
            )))
        }
    }

    pub(crate) fn expression(
        &mut self,
        op: Op,
        ty: TypeId,
        operands: &[ConstantId],
    ) -> Result<ConstantId> {
        let values: Vec<Value> = operands.iter().map(|&operand| operand.into()).collect();
        check_expression(&self.module, op, ty, &values)?;
        let offsets_nothing = |&index: &ConstantId| self.module.bits_of(index.into()) == Some(0);
        let is_identity = match op {
            Op::Cast(CastOp::BitCast) => true,
            Op::GetElementPtr(_) => operands[1..].iter().all(offsets_nothing),
            _ => false,
        };
        if is_identity && self.module.constants.type_of(operands[0]) == ty {
            return Ok(operands[0]);
        }
        self.nested(ty, Constant::Expression(op, operands.into()), operands)
    }

    fn nested(
        &mut self,
        ty: TypeId,
        constant: Constant,
        parts: &[ConstantId],
    ) -> Result<ConstantId> {
        let depth = parts
            .iter()
            .map(|&part| self.expression_depths[part])
            .max()
            .unwrap_or(0);
        if u32::from(depth) >= MAX_NESTING {
            return Err(too_deep("constants"));
        }
        let id = self.constant(ty, constant);
        self.expression_depths[id] = depth + 1;
        Ok(id)
    }

    /// The lanes that a `shufflevector` mask selects.
    pub(crate) fn shuffle_mask(&self, mask: Value) -> Result<Vec<u32>> {
        let bad_mask = || Error::invalid("a shuffle mask must be a constant vector of i32");
        let (constants, mask) = (
            &self.module.constants,
            mask.as_constant().ok_or_else(bad_mask)?,
        );
        let Type::Vector {
            element: TypeId::I32,
            lanes,
        } = self.module.types[constants.type_of(mask)]
        else {
            return Err(bad_mask());
        };
        let lane = |lane: ConstantId| match constants[lane] {
            Constant::Bits(bits) => Ok((bits as u32).min(POISON_LANE - 1)),
            Constant::Zero => Ok(0),
            Constant::Undef | Constant::Poison => Ok(POISON_LANE),
            _ => Err(bad_mask()),
        };
        match &constants[mask] {
            Constant::Aggregate(members) => members.iter().copied().map(lane).collect(),
            &Constant::Splat(member) => Ok(vec![lane(member)?; lanes as usize]),
            _ => Ok(vec![lane(mask)?; lanes as usize]),
        }
    }
}
