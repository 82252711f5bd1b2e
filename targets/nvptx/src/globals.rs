//! Global variables and their initialisers.

use cranelift_entity::SecondaryMap;
use warpwave_core::ir::{FunctionId, Global, GlobalId, Linkage, Module, address_space};
use warpwave_core::{Error, Result};
use warpwave_lowering::initializer::{Base, Image, Scalar};

use crate::processor::{Features, Since};
use crate::symbols::{Names, linkage, state_space};
use crate::text::{FurtherBytes, Hex, Offset, put, unsigned};

/// The variables of a module, ready to print.
pub(crate) struct Variables<'a> {
    module: &'a Module,
    images: SecondaryMap<GlobalId, Image>,
}

/// The kind of texture, surface or sampler that a variable stands for.
pub(crate) fn opaque_type(global: &Global) -> Option<&'static str> {
    global
        .annotations
        .iter()
        .find_map(|annotation| match annotation.as_str() {
            "texture" => Some(".texref"),
            "surface" => Some(".surfref"),
            "sampler" => Some(".samplerref"),
            _ => None,
        })
}

fn is_emitted(global: &Global) -> bool {
    !global.symbol.dead && !global.symbol.is_reserved()
}

impl<'a> Variables<'a> {
    pub(crate) fn new(module: &'a Module) -> Result<Variables<'a>> {
        let mut images: SecondaryMap<GlobalId, Image> = SecondaryMap::new();
        for (id, global) in module.globals.iter() {
            let name = global.symbol.name.as_str();
            if matches!(name, "llvm.global_ctors" | "llvm.global_dtors")
                && module.types.size(global.ty) != 0
            {
                return Err(Error::unsupported(format!("@{name}: PTX has no such list"))
                    .at(global.symbol.position));
            }
            if global.fixed_address.is_some() && !global.symbol.dead {
                return Err(Error::unsupported("a shared variable at a fixed address")
                    .at(global.symbol.position));
            }
            if let Some(initializer) = global.initializer.filter(|_| is_emitted(global)) {
                images[id] = Image::of(module, initializer, &[])
                    .map_err(|error| error.at(global.symbol.position))?;
                if images[id]
                    .relocations
                    .iter()
                    .any(|relocation| relocation.value.origin.is_some())
                {
                    return Err(Error::unsupported(
                        "the distance between two symbols in an initialiser",
                    )
                    .at(global.symbol.position));
                }
            }
        }
        Ok(Variables { module, images })
    }

    /// The functions whose addresses the initialisers hold.
    pub(crate) fn functions(&self) -> impl Iterator<Item = FunctionId> {
        let relocations = self.images.values().flat_map(|image| &image.relocations);
        relocations.filter_map(|relocation| match relocation.value.base {
            Some(Base::Function(function)) => Some(function),
            _ => None,
        })
    }

    /// Prints each variable after those that it points to, since PTX has no forward declaration of one.
    pub(crate) fn write(
        &self,
        out: &mut Vec<u8>,
        features: &Features,
        names: &Names<'_>,
    ) -> Result<()> {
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
                    self.write_variable(out, features, names, id)
                        .map_err(|error| error.at(symbol.position))?;
                    visits[id] = Visit::Printed;
                    continue;
                };
                stack.push((id, next + 1));
                match relocation.value.base {
                    Some(Base::Global(target)) if visits[target] == Visit::Unseen => {
                        stack.push((target, 0))
                    }
                    Some(Base::Global(target)) if visits[target] == Visit::Open => {
                        let message = format!(
                            "the initialiser of @{} depends on its own address",
                            symbol.name
                        );
                        return Err(Error::unsupported(message).at(symbol.position));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn write_variable(
        &self,
        out: &mut Vec<u8>,
        features: &Features,
        names: &Names<'_>,
        id: GlobalId,
    ) -> Result<()> {
        let (global, image, name) = (
            &self.module.globals[id],
            &self.images[id],
            &*names.globals[id],
        );
        if let Some(opaque) = opaque_type(global) {
            put!(*out, ".global ", opaque, " ", name, ";\n");
            return Ok(());
        }
        let space = match global.address_space {
            address_space::GENERIC => address_space::GLOBAL,
            space @ (address_space::GLOBAL | address_space::SHARED | address_space::CONSTANT) => {
                space
            }
            space => {
                return Err(Error::unsupported(format!(
                    "a variable in address space {space}"
                )));
            }
        };
        if space == address_space::SHARED && !image.bytes.is_empty() {
            return Err(Error::unsupported("an initial value in shared memory"));
        }
        let is_defined =
            global.initializer.is_some() && global.symbol.linkage != Linkage::AvailableExternally;
        let is_common = global.symbol.linkage == Linkage::Common
            && space == address_space::GLOBAL
            && features.ptx >= 50;
        put!(
            *out,
            if is_common {
                ".common "
            } else {
                linkage(&global.symbol, is_defined)
            },
            state_space(space)?
        );
        if global
            .annotations
            .iter()
            .any(|annotation| annotation == "managed")
        {
            put!(*out, " .attribute(.managed)");
        }

        let size = self.module.types.size(global.ty);
        let pointer_bytes = features.pointer_bits as usize / 8;
        let has_whole_pointers = !image.relocations.is_empty()
            && size.is_multiple_of(pointer_bytes as u64)
            && image
                .relocations
                .iter()
                .all(|it| it.bytes == pointer_bytes && it.position.is_multiple_of(it.bytes));
        let unit = if has_whole_pointers { pointer_bytes } else { 1 };
        let align = self.module.align_of(id).bytes().max(unit as u64);
        let element = if image.relocations.is_empty() {
            ".b8"
        } else {
            unsigned(8 * unit as u32)
        };
        put!(*out, " .align ", align, " ", element, " ", name, "[");
        if is_defined || size != 0 {
            put!(*out, (size / unit as u64).max(1));
        }
        put!(*out, "]");
        if is_defined && !image.bytes.is_empty() {
            if unit == 1 && !image.relocations.is_empty() && !features.has(Since::POINTER_BYTES) {
                return Err(Error::unsupported(
                    "an unaligned address in an initialiser needs +ptx71 or later",
                ));
            }
            print_image(image, out, names, unit);
        }
        put!(*out, ";\n");
        Ok(())
    }
}

fn print_image(image: &Image, out: &mut Vec<u8>, names: &Names<'_>, unit: usize) {
    if let ([first, rest @ ..], []) = (&image.bytes[..], &image.relocations[..]) {
        return put!(*out, " = {", u32::from(*first), FurtherBytes(rest), "}");
    }
    let mut relocations = image.relocations.iter().peekable();
    for (chunk, position) in image.bytes.chunks(unit).zip((0..).step_by(unit)) {
        put!(*out, if position == 0 { " = {" } else { ", " });
        relocations.next_if(|relocation| relocation.position + relocation.bytes <= position);
        match relocations
            .peek()
            .filter(|relocation| relocation.position <= position)
        {
            None => put!(
                *out,
                chunk
                    .iter()
                    .rev()
                    .fold(0, |word, &byte| word << 8 | u64::from(byte))
            ),
            Some(relocation) if unit == 1 => {
                let byte = (position - relocation.position) as u32;
                put!(*out, "0x", Hex(0xff << (8 * byte), 2 * byte + 2), "(");
                print_scalar(relocation.value, out, names);
                put!(*out, ")");
            }
            Some(relocation) => print_scalar(relocation.value, out, names),
        }
    }
    put!(*out, "}");
}

fn print_scalar(scalar: Scalar, out: &mut Vec<u8>, names: &Names<'_>) {
    match scalar.base {
        Some(Base::Global(id)) if scalar.is_generic => {
            put!(*out, "generic(", &*names.globals[id], ")")
        }
        Some(Base::Global(id)) => put!(*out, &*names.globals[id]),
        Some(Base::Function(id)) => put!(*out, &*names.functions[id]),
        None => put!(*out, "0"),
    }
    put!(*out, Offset(scalar.offset));
}
