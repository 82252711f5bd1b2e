//! Global variables and their initialisers.

use cranelift_entity::SecondaryMap;
use warpwave_core::dag::sign_extend;
use warpwave_core::ir::{
    BinaryOp, CastOp, Constant, ConstantId, FunctionId, Global, GlobalId, Linkage, Module, Op, Type, TypeId,
    address_space,
};
use warpwave_core::{Error, Result};

use crate::processor::{Features, Since};
use crate::symbols::{Names, linkage, state_space};
use crate::text::{Hex, Offset, put, unsigned};

/// PTX spells out every byte up to the last that is not zero.
const MAX_INITIALIZED_BYTES: u64 = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Base {
    Global(GlobalId),
    Function(FunctionId),
}

/// A scalar of an initialiser: a number, or an address that the loader fills in.
#[derive(Clone, Copy, Debug)]
struct Scalar {
    base: Option<Base>,
    offset: i64,
    is_generic: bool,
}

#[derive(Clone, Copy, Debug)]
struct Relocation {
    position: usize,
    bytes: usize,
    value: Scalar,
}

/// A variable's first bytes, and the addresses among them in ascending order. The rest is zero.
#[derive(Clone, Default)]
struct Image {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

/// The variables of a module, ready to print.
pub(crate) struct Variables<'a> {
    module: &'a Module,
    images: SecondaryMap<GlobalId, Image>,
}

/// The kind of texture, surface or sampler that a variable stands for.
pub(crate) fn opaque_type(global: &Global) -> Option<&'static str> {
    global.annotations.iter().find_map(|annotation| match annotation.as_str() {
        "texture" => Some(".texref"),
        "surface" => Some(".surfref"),
        "sampler" => Some(".samplerref"),
        _ => None,
    })
}

fn is_emitted(global: &Global) -> bool {
    !global.symbol.dead && !global.symbol.name.starts_with("llvm.")
}

impl<'a> Variables<'a> {
    pub fn new(module: &'a Module) -> Result<Variables<'a>> {
        let mut images: SecondaryMap<GlobalId, Image> = SecondaryMap::new();
        for (id, global) in module.globals.iter() {
            let name = global.symbol.name.as_str();
            if matches!(name, "llvm.global_ctors" | "llvm.global_dtors") && module.types.size(global.ty) != 0 {
                return Err(Error::unsupported(format!("@{name}: PTX has no such list")).at(global.symbol.position));
            }
            if let Some(initializer) = global.initializer.filter(|_| is_emitted(global)) {
                images[id].write(module, initializer, 0).map_err(|error| error.at(global.symbol.position))?;
            }
        }
        Ok(Variables { module, images })
    }

    /// The functions whose addresses the initialisers hold.
    pub fn functions(&self) -> impl Iterator<Item = FunctionId> {
        let relocations = self.images.values().flat_map(|image| &image.relocations);
        relocations.filter_map(|relocation| match relocation.value.base {
            Some(Base::Function(function)) => Some(function),
            _ => None,
        })
    }

    /// Prints each variable after those that it points to, since PTX has no forward declaration of one.
    pub fn write(&self, out: &mut Vec<u8>, features: &Features, names: &Names<'_>) -> Result<()> {
        #[derive(Clone, Copy, Default, PartialEq)]
        enum Visit {
            #[default]
            Unseen,
            Open,
            Printed,
        }
        let mut visits: SecondaryMap<GlobalId, Visit> = SecondaryMap::new();
        let mut stack = Vec::new();
        for (root, global) in self.module.globals.iter() {
            if is_emitted(global) && visits[root] == Visit::Unseen {
                stack.push((root, 0));
            }
            while let Some((id, next)) = stack.pop() {
                let symbol = &self.module.globals[id].symbol;
                visits[id] = Visit::Open;
                let Some(relocation) = self.images[id].relocations.get(next) else {
                    self.write_variable(out, features, names, id).map_err(|error| error.at(symbol.position))?;
                    visits[id] = Visit::Printed;
                    continue;
                };
                stack.push((id, next + 1));
                match relocation.value.base {
                    Some(Base::Global(target)) if visits[target] == Visit::Unseen => stack.push((target, 0)),
                    Some(Base::Global(target)) if visits[target] == Visit::Open => {
                        let message = format!("the initialiser of @{} depends on its own address", symbol.name);
                        return Err(Error::unsupported(message).at(symbol.position));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn write_variable(&self, out: &mut Vec<u8>, features: &Features, names: &Names<'_>, id: GlobalId) -> Result<()> {
        let (global, image, name) = (&self.module.globals[id], &self.images[id], &*names.globals[id]);
        if let Some(opaque) = opaque_type(global) {
            put!(*out, ".global ", opaque, " ", name, ";\n");
            return Ok(());
        }
        let space = match global.address_space {
            address_space::GENERIC => address_space::GLOBAL,
            space @ (address_space::GLOBAL | address_space::SHARED | address_space::CONSTANT) => space,
            space => return Err(Error::unsupported(format!("a variable in address space {space}"))),
        };
        if space == address_space::SHARED && !image.bytes.is_empty() {
            return Err(Error::unsupported("an initial value in shared memory"));
        }
        let is_defined = global.initializer.is_some() && global.symbol.linkage != Linkage::AvailableExternally;
        let is_common =
            global.symbol.linkage == Linkage::Common && space == address_space::GLOBAL && features.ptx >= 50;
        put!(*out, if is_common { ".common " } else { linkage(&global.symbol, is_defined) }, state_space(space)?);
        if global.annotations.iter().any(|annotation| annotation == "managed") {
            put!(*out, " .attribute(.managed)");
        }

        let size = self.module.types.size(global.ty);
        let pointer_bytes = features.pointer_bits as usize / 8;
        let has_whole_pointers = !image.relocations.is_empty()
            && size.is_multiple_of(pointer_bytes as u64)
            && image.relocations.iter().all(|it| it.bytes == pointer_bytes && it.position.is_multiple_of(it.bytes));
        let unit = if has_whole_pointers { pointer_bytes } else { 1 };
        let align = global.symbol.align.unwrap_or(self.module.types.align(global.ty)).bytes().max(unit as u64);
        put!(*out, " .align ", align, " ", if unit == 1 { ".b8" } else { unsigned(8 * unit as u32) }, " ", name, "[");
        if is_defined || size != 0 {
            put!(*out, (size / unit as u64).max(1));
        }
        put!(*out, "]");
        if is_defined && !image.bytes.is_empty() {
            if unit == 1 && !image.relocations.is_empty() && !features.has(Since::POINTER_BYTES) {
                return Err(Error::unsupported("an unaligned address in an initialiser needs +ptx71 or later"));
            }
            image.print(out, names, unit);
        }
        put!(*out, ";\n");
        Ok(())
    }
}

impl Image {
    fn print(&self, out: &mut Vec<u8>, names: &Names<'_>, unit: usize) {
        let mut relocations = self.relocations.iter().peekable();
        for (chunk, position) in self.bytes.chunks(unit).zip((0..).step_by(unit)) {
            put!(*out, if position == 0 { " = {" } else { ", " });
            relocations.next_if(|relocation| relocation.position + relocation.bytes <= position);
            match relocations.peek().filter(|relocation| relocation.position <= position) {
                None => put!(*out, chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))),
                Some(relocation) if unit == 1 => {
                    let byte = (position - relocation.position) as u32;
                    put!(*out, "0x", Hex(0xff << (8 * byte), 2 * byte + 2), "(");
                    relocation.value.print(out, names);
                    put!(*out, ")");
                }
                Some(relocation) => relocation.value.print(out, names),
            }
        }
        put!(*out, "}");
    }

    /// The `length` bytes at `position`, which the image grows to hold.
    fn span(&mut self, position: u64, length: usize) -> Result<&mut [u8]> {
        let end = position.saturating_add(length as u64);
        if end > MAX_INITIALIZED_BYTES {
            return Err(Error::limit(format!("an initialiser of more than {MAX_INITIALIZED_BYTES} bytes")));
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        Ok(&mut self.bytes[position as usize..end as usize])
    }

    fn write_bytes(&mut self, position: u64, bytes: &[u8]) -> Result<()> {
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            self.span(position, last + 1)?.copy_from_slice(&bytes[..=last]);
        }
        Ok(())
    }

    /// Recurses no deeper than the readers let constants nest.
    fn write(&mut self, module: &Module, id: ConstantId, position: u64) -> Result<()> {
        let ty = module.constants.type_of(id);
        match (&module.constants[id], &module.types[ty]) {
            (Constant::Undef | Constant::Poison | Constant::Zero, _) => Ok(()),
            (Constant::Bytes(bytes), _) => self.write_bytes(position, bytes),
            (Constant::Wide(words), _) => {
                self.write_bytes(position, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
            }
            (&Constant::Splat(lane), &Type::Vector { lanes, .. }) => {
                (0..lanes.into()).try_for_each(|index| self.write_lane(module, lane, position, index))
            }
            (Constant::Aggregate(lanes), Type::Vector { .. }) => {
                lanes.iter().zip(0..).try_for_each(|(&lane, index)| self.write_lane(module, lane, position, index))
            }
            (Constant::Aggregate(members), _) => members.iter().zip(0..).try_for_each(|(&member, index)| {
                let offset = module.types.member(ty, index).map_or(0, |(_, offset)| offset);
                self.write(module, member, position.saturating_add(offset))
            }),
            (Constant::Expression(Op::Cast(CastOp::BitCast), operands), _) => self.write(module, operands[0], position),
            _ => {
                let value = evaluate(module, id)?;
                let bytes = module.types.store_size(ty).min(8) as usize;
                if value.base.is_none() {
                    return self.write_bytes(position, &value.offset.to_le_bytes()[..bytes]);
                }
                self.span(position, bytes)?;
                self.relocations.push(Relocation { position: position as usize, bytes, value });
                Ok(())
            }
        }
    }

    /// Lanes have no padding between them, whatever their width.
    fn write_lane(&mut self, module: &Module, lane: ConstantId, vector: u64, index: u64) -> Result<()> {
        let bits = u64::from(module.types.value_type(module.constants.type_of(lane)).bits());
        if bits.is_multiple_of(8) {
            return self.write(module, lane, vector.saturating_add(index * bits / 8));
        }
        let mut alone = Image::default();
        alone.write(module, lane, 0)?;
        if !alone.relocations.is_empty() {
            return Err(unsupported_expression());
        }
        let is_set = |&bit: &u64| alone.bytes.get(bit as usize / 8).is_some_and(|byte| byte >> (bit % 8) & 1 != 0);
        for bit in (0..bits).filter(is_set).map(|bit| index * bits + bit) {
            self.span(vector.saturating_add(bit / 8), 1)?[0] |= 1 << (bit % 8);
        }
        Ok(())
    }
}

impl Scalar {
    fn print(&self, out: &mut Vec<u8>, names: &Names<'_>) {
        match self.base {
            Some(Base::Global(id)) if self.is_generic => put!(*out, "generic(", &*names.globals[id], ")"),
            Some(Base::Global(id)) => put!(*out, &*names.globals[id]),
            Some(Base::Function(id)) => put!(*out, &*names.functions[id]),
            None => put!(*out, "0"),
        }
        put!(*out, Offset(self.offset));
    }
}

fn unsupported_expression() -> Error {
    Error::unsupported("an initialiser that is neither a number nor a symbol plus a number")
}

fn evaluate(module: &Module, id: ConstantId) -> Result<Scalar> {
    let ty = module.constants.type_of(id);
    let value_type = module.types.value_type(ty);
    let number =
        |bits: u64| Scalar { base: None, offset: (bits & value_type.element_mask()) as i64, is_generic: false };
    let is_generic = module.types.address_space(ty) == Some(address_space::GENERIC);
    let (op, operands) = match module.constants[id] {
        Constant::Undef | Constant::Poison => return Ok(number(0)),
        Constant::Bits(bits) => return Ok(number(bits)),
        Constant::Global(id) if module.globals[id].address_space == address_space::SHARED => {
            return Err(Error::unsupported("the address of a shared variable in an initialiser"));
        }
        Constant::Global(id) => return Ok(Scalar { base: Some(Base::Global(id)), offset: 0, is_generic }),
        Constant::Function(id) => return Ok(Scalar { base: Some(Base::Function(id)), offset: 0, is_generic }),
        Constant::Expression(op, ref operands) if !value_type.is_vector() => (op, operands),
        _ => return Err(unsupported_expression()),
    };
    let first = evaluate(module, operands[0])?;
    let value = match op {
        Op::Cast(CastOp::AddrSpaceCast) => Scalar { is_generic, ..first },
        Op::Cast(CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Trunc) => first,
        Op::GetElementPtr(element) => {
            Scalar { offset: first.offset.wrapping_add(element_offset(module, element, &operands[1..])?), ..first }
        }
        Op::Binary(op) => {
            let second = evaluate(module, operands[1])?;
            match (op, first.base, second.base) {
                (BinaryOp::Add, _, None) => Scalar { offset: first.offset.wrapping_add(second.offset), ..first },
                (BinaryOp::Add, None, _) => Scalar { offset: first.offset.wrapping_add(second.offset), ..second },
                (BinaryOp::Sub, _, None) => Scalar { offset: first.offset.wrapping_sub(second.offset), ..first },
                (BinaryOp::Sub, left, right) if left == right && first.is_generic == second.is_generic => {
                    number(first.offset.wrapping_sub(second.offset) as u64)
                }
                (BinaryOp::Mul, None, None) => number(first.offset.wrapping_mul(second.offset) as u64),
                (BinaryOp::Xor, None, None) => number((first.offset ^ second.offset) as u64),
                _ => return Err(unsupported_expression()),
            }
        }
        _ => return Err(unsupported_expression()),
    };
    if value_type.bits() > 64 && !matches!(op, Op::Cast(_)) {
        return Err(unsupported_expression());
    }
    Ok(if value.base.is_none() { number(value.offset as u64) } else { value })
}

/// What the indices of a `getelementptr` add to its base.
fn element_offset(module: &Module, mut ty: TypeId, indices: &[ConstantId]) -> Result<i64> {
    let types = &module.types;
    let mut total = 0i64;
    for (depth, &id) in indices.iter().enumerate() {
        let Scalar { base: None, offset: index, .. } = evaluate(module, id)? else {
            return Err(unsupported_expression());
        };
        let index = sign_extend(index as u64, types.value_type(module.constants.type_of(id)).bits().min(64));
        let (next, offset) = match types[ty] {
            _ if depth == 0 => (ty, types.size(ty).wrapping_mul(index as u64)),
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                (element, types.size(element).wrapping_mul(index as u64))
            }
            _ => types.member(ty, index as u64).ok_or_else(unsupported_expression)?,
        };
        (ty, total) = (next, total.wrapping_add(offset as i64));
    }
    Ok(total)
}
