//! Turns a global variable's initialiser into bytes and the addresses among them.

use warpwave_core::dag::sign_extend;
use warpwave_core::ir::{
    BinaryOp, CastOp, Constant, ConstantId, FunctionId, GlobalId, Module, Op, Type, TypeId,
    address_space,
};
use warpwave_core::{Error, Result};

/// An image holds every byte up to the last that is not zero.
const MAX_INITIALIZED_BYTES: u64 = 1 << 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Global(GlobalId),
    Function(FunctionId),
}

/// A scalar of an initialiser: a number, or an address that the loader fills in.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub base: Option<Base>,
    /// A variable whose address is taken away from that of `base`.
    pub origin: Option<GlobalId>,
    pub offset: i64,
    /// Whether an address has been cast to the generic address space.
    pub is_generic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub position: usize,
    pub bytes: usize,
    pub value: Scalar,
}

/// A variable's first bytes, and the addresses among them in ascending order. The rest is zero.
#[derive(Clone, Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy)]
struct Source<'a> {
    module: &'a Module,
    all_ones_nulls: &'a [u32],
}

impl Source<'_> {
    /// The null pointer of a constant's address space.
    fn null_of(self, pointer: ConstantId) -> i64 {
        let ty = self.module.constants.type_of(pointer);
        let is_all_ones = self
            .module
            .types
            .address_space(ty)
            .is_some_and(|space| self.all_ones_nulls.contains(&space));
        if is_all_ones {
            self.module.types.value_type(ty).element_mask() as i64
        } else {
            0
        }
    }
}

impl Image {
    /// `all_ones_nulls` lists the address spaces in which a null pointer cast from another has every bit set.
    pub fn of(module: &Module, initializer: ConstantId, all_ones_nulls: &[u32]) -> Result<Image> {
        let mut image = Image::default();
        image.write(
            Source {
                module,
                all_ones_nulls,
            },
            initializer,
            0,
        )?;
        Ok(image)
    }

    /// The `length` bytes at `position`, which the image grows to hold.
    fn span(&mut self, position: u64, length: usize) -> Result<&mut [u8]> {
        let end = position.saturating_add(length as u64);
        if end > MAX_INITIALIZED_BYTES {
            return Err(Error::limit(format!(
                "an initialiser of more than {MAX_INITIALIZED_BYTES} bytes"
            )));
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        Ok(&mut self.bytes[position as usize..end as usize])
    }

    fn write_bytes(&mut self, position: u64, bytes: &[u8]) -> Result<()> {
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            self.span(position, last + 1)?
                .copy_from_slice(&bytes[..=last]);
        }
        Ok(())
    }

    /// Recurses no deeper than the readers let constants nest.
    fn write(&mut self, source: Source, id: ConstantId, position: u64) -> Result<()> {
        let ty = source.module.constants.type_of(id);
        match (&source.module.constants[id], &source.module.types[ty]) {
            (Constant::Undef | Constant::Poison | Constant::Zero, _) => Ok(()),
            (Constant::Bytes(bytes), _) => self.write_bytes(position, bytes),
            (Constant::Wide(words), _) => self.write_bytes(
                position,
                &words
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .collect::<Vec<_>>(),
            ),
            (&Constant::Splat(lane), &Type::Vector { lanes, .. }) => (0..lanes.into())
                .try_for_each(|index| self.write_lane(source, lane, position, index)),
            (Constant::Aggregate(lanes), Type::Vector { .. }) => lanes
                .iter()
                .zip(0..)
                .try_for_each(|(&lane, index)| self.write_lane(source, lane, position, index)),
            (Constant::Aggregate(members), _) => {
                members.iter().zip(0..).try_for_each(|(&member, index)| {
                    let offset = source
                        .module
                        .types
                        .member(ty, index)
                        .map_or(0, |(_, offset)| offset);
                    self.write(source, member, position.saturating_add(offset))
                })
            }
            (Constant::Expression(Op::Cast(CastOp::BitCast), operands), _) => {
                self.write(source, operands[0], position)
            }
            _ => {
                let value = evaluate(source, id)?;
                let bytes = source.module.types.store_size(ty).min(8) as usize;
                if value.base.is_none() {
                    return self.write_bytes(position, &value.offset.to_le_bytes()[..bytes]);
                }
                self.span(position, bytes)?;
                self.relocations.push(Relocation {
                    position: position as usize,
                    bytes,
                    value,
                });
                Ok(())
            }
        }
    }

    /// Lanes have no padding between them, whatever their width.
    fn write_lane(
        &mut self,
        source: Source,
        lane: ConstantId,
        vector: u64,
        index: u64,
    ) -> Result<()> {
        let bits = u64::from(
            source
                .module
                .types
                .value_type(source.module.constants.type_of(lane))
                .bits(),
        );
        if bits.is_multiple_of(8) {
            return self.write(source, lane, vector.saturating_add(index * bits / 8));
        }
        let mut alone = Image::default();
        alone.write(source, lane, 0)?;
        if !alone.relocations.is_empty() {
            return Err(unsupported_expression());
        }
        let is_set = |&bit: &u64| {
            alone
                .bytes
                .get(bit as usize / 8)
                .is_some_and(|byte| byte >> (bit % 8) & 1 != 0)
        };
        for bit in (0..bits).filter(is_set).map(|bit| index * bits + bit) {
            self.span(vector.saturating_add(bit / 8), 1)?[0] |= 1 << (bit % 8);
        }
        Ok(())
    }
}

fn unsupported_expression() -> Error {
    Error::unsupported("an initialiser that is neither a number nor a symbol plus a number")
}

fn evaluate(source: Source, id: ConstantId) -> Result<Scalar> {
    let ty = source.module.constants.type_of(id);
    let value_type = source.module.types.value_type(ty);
    let number = |bits: u64| Scalar {
        base: None,
        origin: None,
        offset: (bits & value_type.element_mask()) as i64,
        is_generic: false,
    };
    let is_generic = source.module.types.address_space(ty) == Some(address_space::GENERIC);
    let (op, operands) = match source.module.constants[id] {
        Constant::Undef | Constant::Poison => return Ok(number(0)),
        Constant::Bits(bits) => return Ok(number(bits)),
        Constant::Global(id)
            if source.module.globals[id].address_space == address_space::SHARED =>
        {
            return Err(Error::unsupported(
                "the address of a shared variable in an initialiser",
            ));
        }
        Constant::Global(id) => {
            return Ok(Scalar {
                base: Some(Base::Global(id)),
                origin: None,
                offset: 0,
                is_generic,
            });
        }
        Constant::Function(id) => {
            return Ok(Scalar {
                base: Some(Base::Function(id)),
                origin: None,
                offset: 0,
                is_generic,
            });
        }
        Constant::Expression(op, ref operands) if !value_type.is_vector() => (op, operands),
        _ => return Err(unsupported_expression()),
    };
    let first = evaluate(source, operands[0])?;
    let value = match op {
        Op::Cast(CastOp::AddrSpaceCast)
            if first.base.is_none() && first.offset == source.null_of(operands[0]) =>
        {
            number(source.null_of(id) as u64)
        }
        Op::Cast(CastOp::AddrSpaceCast) => Scalar {
            is_generic,
            ..first
        },
        Op::Cast(CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Trunc) => first,
        Op::GetElementPtr(element) => Scalar {
            offset: first
                .offset
                .wrapping_add(element_offset(source, element, &operands[1..])?),
            ..first
        },
        Op::Binary(op) => {
            let second = evaluate(source, operands[1])?;
            match (op, first.base, second.base) {
                (BinaryOp::Add, _, None) => Scalar {
                    offset: first.offset.wrapping_add(second.offset),
                    ..first
                },
                (BinaryOp::Add, None, _) => Scalar {
                    offset: first.offset.wrapping_add(second.offset),
                    ..second
                },
                (BinaryOp::Sub, _, None) => Scalar {
                    offset: first.offset.wrapping_sub(second.offset),
                    ..first
                },
                _ if first.origin.or(second.origin).is_some() => {
                    return Err(unsupported_expression());
                }
                (BinaryOp::Sub, left, right)
                    if left == right && first.is_generic == second.is_generic =>
                {
                    number(first.offset.wrapping_sub(second.offset) as u64)
                }
                (BinaryOp::Sub, Some(_), Some(Base::Global(origin))) => Scalar {
                    origin: Some(origin),
                    offset: first.offset.wrapping_sub(second.offset),
                    ..first
                },
                (BinaryOp::Mul, None, None) => {
                    number(first.offset.wrapping_mul(second.offset) as u64)
                }
                (BinaryOp::Xor, None, None) => number((first.offset ^ second.offset) as u64),
                _ => return Err(unsupported_expression()),
            }
        }
        _ => return Err(unsupported_expression()),
    };
    if value_type.bits() > 64 && !matches!(op, Op::Cast(_)) {
        return Err(unsupported_expression());
    }
    Ok(if value.base.is_none() {
        number(value.offset as u64)
    } else {
        value
    })
}

/// What the indices of a `getelementptr` add to its base.
fn element_offset(source: Source, mut ty: TypeId, indices: &[ConstantId]) -> Result<i64> {
    let types = &source.module.types;
    let mut total = 0i64;
    for (depth, &id) in indices.iter().enumerate() {
        let Scalar {
            base: None,
            offset: index,
            ..
        } = evaluate(source, id)?
        else {
            return Err(unsupported_expression());
        };
        let index = sign_extend(
            index as u64,
            types
                .value_type(source.module.constants.type_of(id))
                .bits()
                .min(64),
        );
        let (next, offset) = match types[ty] {
            _ if depth == 0 => (ty, types.size(ty).wrapping_mul(index as u64)),
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                (element, types.size(element).wrapping_mul(index as u64))
            }
            _ => types
                .member(ty, index as u64)
                .ok_or_else(unsupported_expression)?,
        };
        (ty, total) = (next, total.wrapping_add(offset as i64));
    }
    Ok(total)
}
