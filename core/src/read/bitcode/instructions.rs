//! Instruction records. An operand counts back from the next value, and has its type only if it comes later.

use smallvec::SmallVec;

use super::Reader;
use super::codes::{self, entry, inst};
use super::stream::{Fields, malformed, signed};
use crate::ir::*;
use crate::read::assembler::{Callee, scope_named};
use crate::read::attributes::{check_bundle, forwarded_arguments};
use crate::read::builtins::Builtin;
use crate::read::convergence;
use crate::read::emit::{Call, merged_ordering};
use crate::read::metadata::Metadata;
use crate::{Error, Position, Result};

fn target(fields: &mut Fields) -> Result<BlockId> {
    Ok(BlockId::from_u32(
        fields.required()?.min(u64::from(u32::MAX - 1)) as u32,
    ))
}

impl Reader<'_> {
    #[inline]
    fn absolute(&self, relative: u64) -> u32 {
        (self.values.slots.len() as u32).wrapping_sub(relative as u32)
    }

    #[inline]
    fn is_defined(&self, id: u32) -> bool {
        (id as usize) < self.values.slots.len()
    }

    #[inline]
    fn value(&mut self, id: u32, ty: TypeId) -> Result<Value> {
        if self.is_defined(id) {
            return self.value_at(id.into());
        }
        Ok(*self
            .values
            .forwards
            .entry(id)
            .or_insert_with(|| self.out.forward(ty, Position::NONE)))
    }

    #[inline]
    fn operand(&mut self, fields: &mut Fields, ty: TypeId) -> Result<Value> {
        self.value(self.absolute(fields.required()?), ty)
    }

    #[inline]
    fn typed_operand(&mut self, fields: &mut Fields) -> Result<Value> {
        let id = self.absolute(fields.required()?);
        let ty = if self.is_defined(id) {
            TypeId::VOID
        } else {
            self.ty(fields.required()?)?
        };
        self.value(id, ty)
    }

    /// An operand bundle of the next call.
    pub(super) fn bundle(&mut self, fields: &mut Fields) -> Result<()> {
        let tag = entry(&self.bundle_tags, fields.required()?, "operand bundle")?;
        if tag != convergence::BUNDLE {
            return check_bundle(tag);
        }
        let token = self.typed_operand(fields)?;
        self.out.use_token(token);
        Ok(())
    }

    /// Two operands of one type.
    fn pair(&mut self, fields: &mut Fields) -> Result<[Value; 2]> {
        let left = self.typed_operand(fields)?;
        Ok([left, self.operand(fields, self.out.type_of(left))?])
    }

    pub(super) fn instruction(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        let (op, operands): (Op, &[Value]) = match code {
            inst::BINARY => {
                let operands = self.pair(fields)?;
                let is_float = self
                    .out
                    .module
                    .types
                    .value_type(self.out.type_of(operands[0]))
                    .is_float();
                (
                    Op::Binary(codes::binary_op(fields.required()?, is_float)?),
                    &{ operands },
                )
            }
            inst::COMPARE => {
                let operands = self.pair(fields)?;
                (codes::comparison(fields.required()?)?, &{ operands })
            }
            inst::SELECT => {
                let [if_true, if_false] = self.pair(fields)?;
                (
                    Op::Select,
                    &[self.typed_operand(fields)?, if_true, if_false],
                )
            }
            inst::NEGATE => {
                let (value, _opcode) = (self.typed_operand(fields)?, fields.required()?);
                (Op::FNeg, &[value])
            }
            inst::FREEZE => (Op::Freeze, &[self.typed_operand(fields)?]),
            inst::EXTRACT_ELEMENT => (
                Op::ExtractElement,
                &[self.typed_operand(fields)?, self.typed_operand(fields)?],
            ),
            inst::INSERT_ELEMENT => {
                let vector = self.typed_operand(fields)?;
                let element = self.operand(
                    fields,
                    self.out.module.types.scalar(self.out.type_of(vector)),
                )?;
                (
                    Op::InsertElement,
                    &[vector, element, self.typed_operand(fields)?],
                )
            }
            _ => return self.irregular_instruction(code, fields),
        };
        self.out
            .operation(op, operands, codes::flags(op, fields.optional()))
    }

    fn irregular_instruction(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        let path = |fields: &Fields| {
            fields
                .0
                .iter()
                .map(|&index| index as u32)
                .collect::<SmallVec<[u32; 4]>>()
        };
        match code {
            inst::CAST => {
                let (value, ty) = (self.typed_operand(fields)?, self.ty(fields.required()?)?);
                let op = codes::cast_op(fields.required()?)?;
                Ok(self
                    .out
                    .cast(op, value, ty, codes::flags(Op::Cast(op), fields.optional())))
            }
            inst::GEP => {
                let (flags, op) = (
                    fields.optional(),
                    Op::GetElementPtr(self.ty(fields.required()?)?),
                );
                let mut operands = SmallVec::<[Value; 4]>::new();
                while operands.is_empty() || !fields.0.is_empty() {
                    operands.push(self.typed_operand(fields)?);
                }
                self.out.operation(op, &operands, codes::flags(op, flags))
            }
            inst::SHUFFLE => {
                let ([first, second], mask) = (self.pair(fields)?, self.typed_operand(fields)?);
                self.out.shuffle(first, second, mask)
            }
            inst::EXTRACT_VALUE => {
                let aggregate = self.typed_operand(fields)?;
                self.out.extract_value(aggregate, &path(fields))
            }
            inst::INSERT_VALUE => {
                let (aggregate, member) =
                    (self.typed_operand(fields)?, self.typed_operand(fields)?);
                Ok(self.out.insert_value(aggregate, member, &path(fields)))
            }
            inst::VA_ARG => {
                let list_type = self.ty(fields.required()?)?;
                let (list, ty) = (
                    self.operand(fields, list_type)?,
                    self.ty(fields.required()?)?,
                );
                Ok(self.out.emit(Op::VaArg, ty, &[list]))
            }
            inst::FENCE => {
                let op = Op::Fence(codes::ordering(fields.required()?)?, self.scope(fields)?);
                Ok(self.out.emit(op, TypeId::VOID, &[]))
            }
            inst::ALLOCA => self.alloca(fields),
            inst::LOAD | inst::ATOMIC_LOAD => {
                let (pointer, ty) = (self.typed_operand(fields)?, self.ty(fields.required()?)?);
                let access = self.access(fields, ty)?;
                Ok(self.out.emit(Op::Load(access), ty, &[pointer]))
            }
            inst::STORE | inst::ATOMIC_STORE => {
                let (pointer, value) = (self.typed_operand(fields)?, self.typed_operand(fields)?);
                let access = self.access(fields, self.out.type_of(value))?;
                Ok(self
                    .out
                    .emit(Op::Store(access), TypeId::VOID, &[value, pointer]))
            }
            inst::ATOMIC_RMW | inst::OLD_ATOMIC_RMW => self.atomic_rmw(code, fields),
            inst::COMPARE_EXCHANGE => self.compare_exchange(fields),
            inst::PHI => self.phi(fields),
            inst::CALL => self.call(fields),
            _ => self.terminator(code, fields),
        }
    }

    fn terminator(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        match (code, fields.0.len()) {
            (inst::UNREACHABLE, _) => Ok(self.out.terminate(Op::Unreachable, &[], &[])),
            (inst::RETURN, count) => {
                let value = (count != 0)
                    .then(|| self.typed_operand(fields))
                    .transpose()?;
                Ok(self.out.terminate(Op::Return, value.as_slice(), &[]))
            }
            (inst::BRANCH, 1) => Ok(self.out.terminate(Op::Jump, &[], &[target(fields)?])),
            (inst::BRANCH, _) => {
                let (targets, condition) = (
                    [target(fields)?, target(fields)?],
                    self.operand(fields, TypeId::I1)?,
                );
                Ok(self.out.terminate(Op::Branch, &[condition], &targets))
            }
            (inst::SWITCH, _) => {
                let ty = self.ty(fields.required()?)?;
                let (mut operands, mut targets) =
                    (vec![self.operand(fields, ty)?], vec![target(fields)?]);
                while let Some(case) = fields.optional() {
                    operands.push(self.constant_at(case)?.into());
                    targets.push(target(fields)?);
                }
                Ok(self.out.terminate(Op::Switch, &operands, &targets))
            }
            (inst::INVOKE, _) => Err(Error::unsupported("the instruction invoke")),
            (inst::INDIRECT_BRANCH, _) => Err(Error::unsupported("the instruction indirectbr")),
            (inst::CALL_BRANCH, _) => Err(Error::unsupported("the instruction callbr")),
            _ => Err(Error::unsupported(format!(
                "the instruction with bitcode number {code}"
            ))),
        }
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Value> {
        const IN_ALLOCA_OR_SWIFT_ERROR: u64 = 1 << 5 | 1 << 7;
        const EXPLICIT_TYPE: u64 = 1 << 6;
        let (ty, count_type) = (fields.required()?, fields.required()?);
        let (count_type, count, packed) =
            (self.ty(count_type)?, fields.required()?, fields.required()?);
        if packed & IN_ALLOCA_OR_SWIFT_ERROR != 0 {
            return Err(Error::unsupported("inalloca and swifterror allocas"));
        }
        let implied = self.pointee(ty).filter(|_| packed & EXPLICIT_TYPE == 0);
        let (element, count) = (
            self.ty(implied.map_or(ty, |(ty, _)| ty))?,
            self.value(count as u32, count_type)?,
        );
        let align = codes::align(packed & 31 | (packed >> 8 & 7) << 5)?
            .unwrap_or(self.out.preferred_align(element));
        let types = &mut self.out.module.types;
        let pointer = types.pointer(
            fields
                .optional()
                .map_or(types.layout().alloca_address_space, |space| space as u32),
        );
        Ok(self
            .out
            .emit(Op::Alloca { element, align }, pointer, &[count]))
    }

    fn scope(&self, fields: &mut Fields) -> Result<Scope> {
        match fields.required()? {
            0 => Ok(Scope::SingleThread),
            1 => Ok(Scope::System),
            number => scope_named(entry(&self.scope_names, number, "synchronization scope")?),
        }
    }

    /// Whether an access is volatile, then its ordering and scope if it is atomic.
    fn synchronization(&self, fields: &mut Fields, mut access: Access) -> Result<Access> {
        access
            .flags
            .set(AccessFlags::VOLATILE, fields.required()? != 0);
        if let Some(ordering) = fields.optional() {
            (access.ordering, access.scope) = (codes::ordering(ordering)?, self.scope(fields)?);
        }
        Ok(access)
    }

    fn access(&self, fields: &mut Fields, ty: TypeId) -> Result<Access> {
        let align = codes::align(fields.required()?)?.unwrap_or_else(|| self.out.default_align(ty));
        self.synchronization(fields, Access::plain(align))
    }

    fn atomic_rmw(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        let pointer = self.typed_operand(fields)?;
        let value = match code {
            inst::ATOMIC_RMW => self.typed_operand(fields)?,
            _ => self.value_at(self.absolute(fields.required()?).into())?,
        };
        let op = codes::rmw_op(fields.required()?)?;
        let mut access = self.synchronization(fields, self.out.natural(self.out.type_of(value)))?;
        access.align = codes::align(fields.optional().unwrap_or(0))?.unwrap_or(access.align);
        self.out
            .operation(Op::AtomicRmw(op, access), &[pointer, value], Flags::empty())
    }

    fn compare_exchange(&mut self, fields: &mut Fields) -> Result<Value> {
        let (pointer, [expected, replacement]) = (self.typed_operand(fields)?, self.pair(fields)?);
        let mut access =
            self.synchronization(fields, self.out.natural(self.out.type_of(expected)))?;
        access.ordering = merged_ordering(access.ordering, codes::ordering(fields.required()?)?);
        let _is_weak = fields.required()?;
        access.align = codes::align(fields.optional().unwrap_or(0))?.unwrap_or(access.align);
        self.out.operation(
            Op::CmpXchg(access),
            &[pointer, expected, replacement],
            Flags::empty(),
        )
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Value> {
        let ty = self.ty(fields.required()?)?;
        let (mut values, mut blocks) = (
            SmallVec::<[Value; 4]>::new(),
            SmallVec::<[BlockId; 4]>::new(),
        );
        while fields.0.len() >= 2 {
            values.push(self.value(self.absolute(signed(fields.required()?)), ty)?);
            blocks.push(target(fields)?);
        }
        Ok(self.out.phi(
            ty,
            &values,
            &blocks,
            codes::flags(Op::Phi, fields.optional()),
        ))
    }

    fn call(&mut self, fields: &mut Fields) -> Result<Value> {
        const MUST_TAIL: u64 = 1 << 14;
        const EXPLICIT_TYPE: u64 = 1 << 15;
        const HAS_FLAGS: u64 = 1 << 17;
        let (attribute_list, options) = (fields.required()?, fields.required()?);
        let flags = codes::flags(
            Op::FNeg,
            if options & HAS_FLAGS != 0 {
                fields.optional()
            } else {
                None
            },
        );
        if options & EXPLICIT_TYPE == 0 {
            return Err(Error::unsupported("bitcode from before LLVM 3.7"));
        }
        let type_index = fields.required()?;
        let signature = self.signature(type_index)?;
        if options & MUST_TAIL != 0 && self.out.module.signature(signature).variadic {
            return Err(forwarded_arguments());
        }
        let callee = match fields.0.first().map(|&relative| self.absolute(relative)) {
            Some(id) if self.is_defined(id) => {
                fields.required().and_then(|_| self.callee_at(id.into()))?
            }
            _ => Callee::Value(self.typed_operand(fields)?),
        };
        let result = self.out.module.signature(signature).result;
        let is_hint = matches!(callee, Callee::Builtin(Builtin::Hint));
        let arguments = &mut if is_hint {
            Vec::new()
        } else {
            self.arguments(signature, fields)?
        };
        let attributes = self.attributes(attribute_list, type_index, arguments.len())?;
        self.out.call(Call {
            callee,
            result,
            signature: Some(signature),
            arguments,
            attributes,
            flags,
        })
    }

    fn arguments(&mut self, signature: TypeId, fields: &mut Fields) -> Result<Vec<Value>> {
        let mut arguments = Vec::with_capacity(fields.0.len() + 1);
        while !fields.0.is_empty() {
            let declared = self.out.module.signature(signature);
            arguments.push(match declared.params.get(arguments.len()) {
                Some(&ty) if self.out.module.types[ty] == Type::Metadata => {
                    let operand =
                        self.metadata_operand(self.absolute(fields.required()?).into())?;
                    self.metadata_argument(operand)?.into()
                }
                Some(&ty) => self.operand(fields, ty)?,
                None if declared.variadic => self.typed_operand(fields)?,
                None => return Err(malformed("a call has too many arguments")),
            });
        }
        Ok(arguments)
    }
}
