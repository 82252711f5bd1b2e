//! The type table.

use super::Reader;
use super::codes::{entry, ty};
use super::stream::{Fields, Record};
use crate::ir::{Type, TypeId};
use crate::{Error, Result};

/// A type may refer to later ones, and one that warpwave lacks may go unused, so each is resolved on demand.
pub(super) struct Slot {
    code: u64,
    operands: Box<[u64]>,
    resolved: Option<TypeId>,
}

impl Reader<'_> {
    pub(super) fn add_type(&mut self, record: &Record) -> Result<()> {
        if !matches!(record.code, ty::COUNT | ty::NAME) {
            self.types.push(Slot {
                code: record.code,
                operands: record.operands[..].into(),
                resolved: None,
            });
        }
        Ok(())
    }

    #[inline]
    pub(super) fn ty(&mut self, index: u64) -> Result<TypeId> {
        if let Some(ty) = entry(&self.types, index, "type")?.resolved {
            return Ok(ty);
        }
        let ty = self.nested("types", |reader| reader.resolve_type(index as usize))?;
        self.types[index as usize].resolved = Some(ty);
        Ok(ty)
    }

    /// What a typed pointer points to, and in which address space.
    pub(super) fn pointee(&self, index: u64) -> Option<(u64, u32)> {
        let slot = self
            .types
            .get(index as usize)
            .filter(|slot| slot.code == ty::TYPED_POINTER)?;
        Some((
            *slot.operands.first()?,
            slot.operands.get(1).map_or(0, |&space| space as u32),
        ))
    }

    pub(super) fn param_type(&self, signature: u64, param: usize) -> Option<u64> {
        self.types
            .get(signature as usize)?
            .operands
            .get(2 + param)
            .copied()
    }

    /// A type that must be that of a function.
    pub(super) fn signature(&mut self, index: u64) -> Result<TypeId> {
        let ty = self.ty(index)?;
        let is_function = matches!(self.out.module.types[ty], Type::Function { .. });
        if is_function {
            Ok(ty)
        } else {
            Err(super::malformed("a function has the type of a value"))
        }
    }

    fn resolve_type(&mut self, index: usize) -> Result<TypeId> {
        let (code, operands) = (self.types[index].code, self.types[index].operands.clone());
        let mut fields = Fields(&operands);
        let simple = match code {
            ty::VOID => Type::Void,
            ty::HALF => Type::Half,
            ty::BFLOAT => Type::BFloat,
            ty::FLOAT => Type::Float,
            ty::DOUBLE => Type::Double,
            ty::LABEL => Type::Label,
            ty::OPAQUE => Type::Opaque,
            ty::METADATA => Type::Metadata,
            ty::TOKEN => Type::Token,
            ty::POINTER => Type::Pointer(fields.required()? as u32),
            ty::TYPED_POINTER => {
                Type::Pointer(self.pointee(index as u64).map_or(0, |(_, space)| space))
            }
            ty::INTEGER => return self.out.int_type(fields.required()?),
            ty::VECTOR | ty::ARRAY => {
                let (length, element) = (fields.required()?, self.ty(fields.required()?)?);
                return match (code, fields.optional()) {
                    (ty::ARRAY, _) => self.out.compound_type(Type::Array { element, length }),
                    (_, Some(1..)) => Err(Error::unsupported("scalable vectors")),
                    _ => self.out.vector_type(element, length),
                };
            }
            ty::STRUCT | ty::NAMED_STRUCT => {
                let (packed, fields) = (fields.required()? != 0, self.type_list(fields.0)?);
                return self.out.compound_type(Type::Struct { fields, packed });
            }
            ty::FUNCTION => {
                let (variadic, result) = (fields.required()? != 0, self.ty(fields.required()?)?);
                let params = self.type_list(fields.0)?;
                return self.out.compound_type(Type::Function {
                    result,
                    params,
                    variadic,
                });
            }
            ty::FP128 => Type::Quad,
            ty::X86_FP80 => return Err(Error::unsupported("the type x86_fp80")),
            ty::PPC_FP128 => return Err(Error::unsupported("the type ppc_fp128")),
            ty::TARGET => return Err(Error::unsupported("the type target")),
            _ => {
                return Err(Error::unsupported(format!(
                    "the type with bitcode number {code}"
                )));
            }
        };
        Ok(self.out.module.types.intern(simple))
    }

    fn type_list(&mut self, indices: &[u64]) -> Result<Box<[TypeId]>> {
        indices.iter().map(|&index| self.ty(index)).collect()
    }
}
