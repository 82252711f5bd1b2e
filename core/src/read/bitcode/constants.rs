//! The table of values, and the constants in it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Reader;
use super::codes::{self, constant, entry};
use super::stream::{Extent, Fields, malformed, signed, text_of};
use crate::ir::*;
use crate::read::assembler::Callee;
use crate::{Error, Result};

/// Symbols and the module's constants; then, while a body is read, its parameters, constants and results.
#[derive(Default)]
pub(super) struct Values {
    pub slots: Vec<Slot>,
    /// The operands of the constants that are not resolved.
    pub operands: Vec<u64>,
    /// The stand-ins for results that are used before they are defined.
    pub forwards: FxHashMap<u32, Value>,
}

#[derive(Clone)]
pub(super) enum Slot {
    Ready(Callee),
    /// A constant may refer to later ones, so each is resolved on demand.
    Constant {
        ty: u64,
        code: u64,
        operands: Range<usize>,
    },
    Alias(u64),
    /// `llvm.used`, which is not kept.
    Dropped,
}

impl Reader<'_> {
    pub(super) fn add_constants(&mut self, extent: Extent) -> Result<()> {
        let mut ty = u64::MAX;
        self.each_record(extent, |reader, record| {
            let slot = match record.code {
                constant::SET_TYPE => {
                    ty = Fields(&record.operands).required()?;
                    return Ok(());
                }
                // These refer to nothing, and as operands they would take eight bytes for each.
                constant::STRING | constant::C_STRING | constant::DATA => {
                    let ty = reader.ty(ty)?;
                    let data = reader.constant(ty, record.code, Fields(&record.operands))?;
                    Slot::Ready(Callee::Value(data.into()))
                }
                code => {
                    let operands = &mut reader.values.operands;
                    let start = operands.len();
                    operands.extend_from_slice(&record.operands);
                    Slot::Constant {
                        ty,
                        code,
                        operands: start..operands.len(),
                    }
                }
            };
            reader.values.slots.push(slot);
            Ok(())
        })
    }

    #[inline]
    pub(super) fn callee_at(&mut self, id: u64) -> Result<Callee> {
        match entry(&self.values.slots, id, "value")? {
            &Slot::Ready(callee) => Ok(callee),
            _ => self.nested("constants", |reader| reader.resolve(id as usize)),
        }
    }

    #[inline]
    pub(super) fn value_at(&mut self, id: u64) -> Result<Value> {
        self.callee_at(id)?
            .address(&self.out.module)
            .ok_or_else(|| Error::invalid("an intrinsic has no address"))
    }

    pub(super) fn constant_at(&mut self, id: u64) -> Result<ConstantId> {
        self.value_at(id)?
            .as_constant()
            .ok_or_else(|| malformed("a constant refers to an instruction"))
    }

    fn resolve(&mut self, id: usize) -> Result<Callee> {
        let constant = match self.values.slots[id].clone() {
            Slot::Constant { ty, code, operands } => {
                let operands = SmallVec::<[u64; 8]>::from_slice(&self.values.operands[operands]);
                // Old files leave out the type of the first constants if it is i32.
                let ty = if ty == u64::MAX {
                    TypeId::I32
                } else {
                    self.ty(ty)?
                };
                let constant = self.constant(ty, code, Fields(&operands))?;
                let is_assembly =
                    matches!(self.out.module.constants[constant], Constant::InlineAsm(_));
                if !is_assembly && self.out.module.constants.type_of(constant) != ty {
                    return Err(malformed("a constant has the wrong type"));
                }
                constant
            }
            Slot::Alias(aliasee) => self.constant_at(aliasee)?,
            _ => return Err(Error::invalid("llvm.used has no address")),
        };
        let callee = Callee::Value(constant.into());
        self.values.slots[id] = Slot::Ready(callee);
        Ok(callee)
    }

    fn constant_list<'a>(
        &mut self,
        ids: impl IntoIterator<Item = &'a u64>,
    ) -> Result<Vec<ConstantId>> {
        let constants: Vec<_> = ids
            .into_iter()
            .map(|&id| self.constant_at(id))
            .collect::<Result<_>>()?;
        let is_assembly =
            |&part: &ConstantId| matches!(self.out.module.constants[part], Constant::InlineAsm(_));
        if constants.iter().any(is_assembly) {
            Err(malformed("a constant holds inline assembly"))
        } else {
            Ok(constants)
        }
    }

    fn constant(&mut self, ty: TypeId, code: u64, mut fields: Fields) -> Result<ConstantId> {
        match code {
            constant::NULL => Ok(self.out.zero(ty)),
            constant::UNDEF => Ok(self.out.constant(ty, Constant::Undef)),
            constant::POISON => Ok(self.out.constant(ty, Constant::Poison)),
            constant::INTEGER | constant::WIDE_INTEGER | constant::FLOAT => {
                let element = self.out.module.types.scalar(ty);
                let scalar = match self.out.module.types[element] {
                    Type::Int(bits) if code != constant::FLOAT => {
                        let words: SmallVec<[u64; 2]> =
                            fields.0.iter().copied().map(signed).collect();
                        let is_negative = code == constant::INTEGER && fields.required()? & 1 == 1;
                        self.out.integer(element, bits, &words, is_negative)
                    }
                    Type::Quad => self.out.integer(element, 128, fields.0, false),
                    _ => self.plain_scalar(element, fields.required()?)?,
                };
                if element == ty {
                    Ok(scalar)
                } else {
                    self.out.splat(ty, scalar)
                }
            }
            constant::AGGREGATE => self
                .constant_list(fields.0)
                .and_then(|members| self.out.aggregate(ty, &members)),
            constant::STRING | constant::DATA => self.data(ty, fields.0),
            constant::C_STRING => self.data(ty, &[fields.0, &[0]].concat()),
            constant::ASSEMBLY_1
            | constant::ASSEMBLY_2
            | constant::ASSEMBLY_3
            | constant::ASSEMBLY => {
                fields.take((code == constant::ASSEMBLY).into())?;
                let has_side_effects = fields.required()? & 1 == 1;
                let mut string = || {
                    fields
                        .required()
                        .and_then(|length| fields.take(length))
                        .map(text_of)
                };
                let assembly = InlineAsm::new(string()?, string()?, has_side_effects);
                Ok(self
                    .out
                    .constant(TypeId::PTR, Constant::InlineAsm(assembly.into())))
            }
            _ => self.expression(ty, code, fields),
        }
    }

    /// A float, or an integer of a usual width.
    fn plain_scalar(&mut self, ty: TypeId, bits: u64) -> Result<ConstantId> {
        if !(TypeId::I8..=TypeId::DOUBLE).contains(&ty) {
            return Err(malformed("a number has the wrong type"));
        }
        Ok(self.out.constant(
            ty,
            Constant::Bits(bits & self.out.module.types.value_type(ty).element_mask()),
        ))
    }

    fn data(&mut self, ty: TypeId, elements: &[u64]) -> Result<ConstantId> {
        if let Some(table) = self.out.table(ty, elements) {
            return Ok(table);
        }
        match self.out.module.types[ty] {
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                let members: Vec<_> = elements
                    .iter()
                    .map(|&bits| self.plain_scalar(element, bits))
                    .collect::<Result<_>>()?;
                self.out.aggregate(ty, &members)
            }
            _ => Err(malformed("a scalar has elements")),
        }
    }

    fn expression(&mut self, ty: TypeId, code: u64, mut fields: Fields) -> Result<ConstantId> {
        let (op, operands) = match (code, fields.0) {
            (constant::BINARY, &[op, left, right, ..]) => {
                let is_float = self.out.module.types.value_type(ty).is_float();
                (
                    Op::Binary(codes::binary_op(op, is_float)?),
                    self.constant_list(&[left, right])?,
                )
            }
            (constant::CAST, &[op, _, value, ..]) => {
                (Op::Cast(codes::cast_op(op)?), self.constant_list(&[value])?)
            }
            (constant::COMPARE, &[_, left, right, op]) => {
                (codes::comparison(op)?, self.constant_list(&[left, right])?)
            }
            (constant::SELECT, operands) => (Op::Select, self.constant_list(operands)?),
            (constant::EXTRACT_ELEMENT, &[_, vector, _, index]) => {
                (Op::ExtractElement, self.constant_list(&[vector, index])?)
            }
            (constant::INSERT_ELEMENT, &[vector, element, _, index]) => (
                Op::InsertElement,
                self.constant_list(&[vector, element, index])?,
            ),
            (constant::OLD_GEP | constant::IN_BOUNDS_GEP, operands) => {
                let stepped = match operands.len() % 2 {
                    0 => operands
                        .first()
                        .and_then(|&pointer| self.pointee(pointer))
                        .map_or(u64::MAX, |(ty, _)| ty),
                    _ => fields.required()?,
                };
                (
                    Op::GetElementPtr(self.ty(stepped)?),
                    self.constant_list(fields.0.iter().skip(1).step_by(2))?,
                )
            }
            (constant::OLD_RANGED_GEP | constant::RANGED_GEP | constant::GEP, _) => {
                let (stepped, _flags) = (fields.required()?, fields.required()?);
                if code == constant::RANGED_GEP {
                    fields.required().and_then(|bits| fields.skip_range(bits))?;
                }
                (
                    Op::GetElementPtr(self.ty(stepped)?),
                    self.constant_list(fields.0.iter().skip(1).step_by(2))?,
                )
            }
            (constant::BLOCK_ADDRESS, _) => {
                return Err(Error::unsupported("blockaddress constants"));
            }
            _ => {
                return Err(Error::unsupported(format!(
                    "the constant with bitcode number {code}"
                )));
            }
        };
        self.out.expression(op, ty, &operands)
    }
}
