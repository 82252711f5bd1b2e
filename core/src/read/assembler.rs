//! The module under construction: its types and symbols.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::builtins::{self, Builtin};
use super::emit::OpenBody;
use super::newer::Older;
use crate::ir::*;
use crate::limits::{MAX_INTEGER_BITS, MAX_NESTING, MAX_VECTOR_BITS, MAX_VECTOR_LANES};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Assembler {
    pub module: Module,
    pub open: OpenBody,
    type_depths: SecondaryMap<TypeId, u16>,
    /// Zero for a constant with no expression in it.
    pub expression_depths: SecondaryMap<ConstantId, u16>,
    /// The declarations of intrinsics that stay calls.
    intrinsics: FxHashMap<String, FunctionId>,
    /// What [`Builtin::Newer`] numbers.
    pub(super) older_forms: Vec<Older>,
    /// Whether `!llvm.ident` names clang.
    pub(super) has_clang_code: bool,
    unnamed_symbols: u32,
    source_files: FxHashMap<Vec<u8>, u32>,
    /// The number of each struct that `!tbaa` has named, by its node.
    pub(super) records: FxHashMap<u32, usize>,
    /// What a node says when it is attached as some kind.
    pub(super) known_attachments:
        FxHashMap<(super::metadata::Attachment, u32), super::metadata::Meaning>,
}

/// What a name after `@` stands for.
#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Value(Value),
    Builtin(Builtin),
}

impl Callee {
    /// The symbol as a value, which an intrinsic is not: a call through its address could be of any type.
    #[inline]
    pub(super) fn address(self, module: &Module) -> Option<Value> {
        let Callee::Value(value) = self else {
            return None;
        };
        let is_intrinsic = |id| module.functions[id].symbol.is_reserved();
        (!module.function_of(value).is_some_and(is_intrinsic)).then_some(value)
    }
}

#[cold]
pub(super) fn too_deep(what: &str) -> Error {
    Error::limit(format!("{what} nested more than {MAX_NESTING} deep"))
}

/// Whether a global of this name only lists the symbols that must be kept.
pub(super) fn is_used_list(name: &str) -> bool {
    matches!(name, "llvm.used" | "llvm.compiler.used")
}

/// The convention with LLVM's number.
pub(super) fn calling_convention(number: u32) -> CallingConvention {
    match number {
        0 | 8 | 9 | 72 | 75 => CallingConvention::Device,
        71 | 76 | 91 => CallingConvention::Kernel,
        _ => CallingConvention::Other(number),
    }
}

pub(super) fn scope_named(name: &[u8]) -> Result<Scope> {
    Ok(match name.strip_suffix(b"-one-as").unwrap_or(name) {
        b"singlethread" => Scope::SingleThread,
        b"wavefront" => Scope::Wavefront,
        b"workgroup" | b"block" => Scope::Workgroup,
        b"cluster" => Scope::Cluster,
        b"agent" | b"device" => Scope::Agent,
        b"" | b"one-as" | b"system" => Scope::System,
        _ => {
            return Err(Error::unsupported(format!(
                "the synchronization scope \"{}\"",
                name.escape_ascii()
            )));
        }
    })
}

pub(super) fn alignment(bytes: u64) -> Result<Align> {
    if bytes.is_power_of_two() && bytes <= 1 << 32 {
        Ok(Align::of(bytes))
    } else {
        Err(Error::invalid(format!(
            "the alignment {bytes} is not a power of two up to 2^32"
        )))
    }
}

/// Floats are always aligned to their size, and aggregates by their members alone.
fn is_unusual_alignment(item: &str) -> bool {
    let mut fields = item.split(':');
    match (fields.next(), fields.next()) {
        (Some(format @ ("f16" | "f32" | "f64" | "f128")), Some(bits)) => bits != &format[1..],
        (Some("a" | "a0"), Some(bits)) => !matches!(bits, "0" | "8"),
        _ => false,
    }
}

impl Assembler {
    pub(crate) fn set_data_layout(&mut self, text: &str) -> Result<()> {
        if text.split(['-']).any(|item| item == "E") {
            return Err(Error::unsupported("a big-endian data layout"));
        }
        if let Some(item) = text.split(['-']).find(|item| is_unusual_alignment(item)) {
            return Err(Error::unsupported(format!("`{item}` in a data layout")));
        }
        let layout =
            DataLayout::parse(text).ok_or_else(|| Error::invalid("malformed data layout"))?;
        self.module.types.set_layout(layout);
        // LLVM's tools give an AMD module without a layout one that has only these, and `llc` ignores it.
        let is_filler = |item: &str| {
            item.is_empty()
                || ["m:", "G", "ni:", "p7", "p8", "p9"]
                    .iter()
                    .any(|start| item.starts_with(start))
        };
        self.module.has_data_layout = !text.split(['-']).all(is_filler);
        Ok(())
    }

    pub(crate) fn int_type(&mut self, bits: u64) -> Result<TypeId> {
        match bits {
            0 => Err(Error::invalid("an integer type needs at least one bit")),
            _ if bits > MAX_INTEGER_BITS.into() => Err(Error::limit(format!(
                "i{bits} is wider than {MAX_INTEGER_BITS} bits"
            ))),
            _ => Ok(self.module.types.int(bits as u32)),
        }
    }

    pub(crate) fn vector_type(&mut self, element: TypeId, lanes: u64) -> Result<TypeId> {
        let types = &mut self.module.types;
        let bits = match types[element] {
            // The layout may yet change, so assume the widest pointer.
            Type::Pointer(_) => 256,
            Type::Int(_) | Type::Half | Type::BFloat | Type::Float | Type::Double | Type::Quad => {
                types.value_type(element).bits()
            }
            _ => {
                return Err(Error::invalid(format!(
                    "a vector cannot hold {}",
                    types.display(element)
                )));
            }
        };
        if lanes == 0 {
            Err(Error::invalid("a vector needs at least one lane"))
        } else if lanes > MAX_VECTOR_LANES.into() {
            Err(Error::limit(format!(
                "a vector of {lanes} lanes is longer than {MAX_VECTOR_LANES}"
            )))
        } else if lanes * u64::from(bits) > MAX_VECTOR_BITS {
            Err(Error::limit(format!(
                "a vector is larger than {MAX_VECTOR_BITS} bits"
            )))
        } else {
            Ok(types.vector(element, lanes as u32))
        }
    }

    /// Interns an array, struct or function type.
    pub(crate) fn compound_type(&mut self, ty: Type) -> Result<TypeId> {
        let types = &mut self.module.types;
        let (members, result) = match &ty {
            Type::Array { element, .. } => (std::slice::from_ref(element), None),
            Type::Struct { fields, .. } => (&**fields, None),
            Type::Function { result, params, .. } => (&**params, Some(*result)),
            _ => (&[][..], None),
        };
        let mut depth = 0;
        for member in members
            .iter()
            .copied()
            .chain(result.filter(|&result| result != TypeId::VOID))
        {
            let fits = match types[member] {
                Type::Void | Type::Function { .. } | Type::Label => false,
                Type::Metadata | Type::Token => result.is_some(),
                _ => true,
            };
            if !fits {
                return Err(Error::invalid(format!(
                    "{} cannot be part of this type",
                    types.display(member)
                )));
            }
            depth = depth.max(self.type_depths[member]);
        }
        if u32::from(depth) >= MAX_NESTING {
            return Err(too_deep("types"));
        }
        let id = types.intern(ty);
        self.type_depths[id] = depth + 1;
        Ok(id)
    }

    /// The alignment of a load or store that states none.
    pub(crate) fn default_align(&self, ty: TypeId) -> Align {
        let types = &self.module.types;
        let is_maybe_narrow =
            !self.module.has_data_layout && matches!(types.address_space(ty), Some(2 | 3 | 5 | 6));
        if is_maybe_narrow {
            Align::of(types.align(ty).bytes() / 2)
        } else {
            types.align(ty)
        }
    }

    /// The alignment of an `alloca` that states none.
    pub(crate) fn preferred_align(&self, ty: TypeId) -> Align {
        let types = &self.module.types;
        let is_struct = matches!(types[ty], Type::Struct { .. });
        if is_struct {
            types.align(ty).max(Align::of(8))
        } else {
            types.align(ty)
        }
    }

    /// The name of a symbol as it is emitted. An empty one gets a number.
    pub(crate) fn symbol_name(&mut self, name: &[u8]) -> String {
        if name.is_empty() {
            self.unnamed_symbols += 1;
            return format!("__unnamed_{}", self.unnamed_symbols);
        }
        String::from_utf8_lossy(name.strip_prefix(b"\x01").unwrap_or(name)).into_owned()
    }

    pub(crate) fn add_global(&mut self, global: Global) -> (GlobalId, ConstantId) {
        let ty = self.module.types.pointer(global.address_space);
        let id = self.module.globals.push(global);
        (id, self.module.constants.intern(ty, Constant::Global(id)))
    }

    pub(crate) fn add_function(
        &mut self,
        function: Function,
        address_space: u32,
    ) -> (FunctionId, ConstantId) {
        let ty = self.module.types.pointer(address_space);
        let id = self.module.functions.push(function);
        (id, self.module.constants.intern(ty, Constant::Function(id)))
    }

    /// Takes the declaration of a function whose name starts with `llvm.`.
    pub(crate) fn add_intrinsic(&mut self, function: Function) -> Callee {
        builtins::classify(function.name())
            .or_else(|| self.restate_newer(&function))
            .map_or_else(|| self.add_target_intrinsic(function), Callee::Builtin)
    }

    fn add_target_intrinsic(&mut self, mut function: Function) -> Callee {
        builtins::modernize_name(&mut function.symbol.name);
        // A name without its type suffix may be called with several signatures.
        while let Some(&known) = self.intrinsics.get(function.name()) {
            if self.module.functions[known].signature == function.signature {
                return Callee::Value(
                    self.module
                        .constants
                        .intern(TypeId::PTR, Constant::Function(known))
                        .into(),
                );
            }
            function.symbol.name += &format!(".{}", function.signature.as_u32());
        }
        let name = function.symbol.name.clone();
        let (id, address) = self.add_function(function, 0);
        self.intrinsics.insert(name, id);
        Callee::Value(address.into())
    }

    /// What an intrinsic stands for that is called without a declaration.
    pub(crate) fn intrinsic_named(
        &mut self,
        name: &str,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<Callee> {
        match builtins::classify(name) {
            Some(builtin) => Ok(Callee::Builtin(builtin)),
            None => {
                let function = self.declaration_for(name, result, arguments)?;
                Ok(self.add_intrinsic(function))
            }
        }
    }

    /// Declares a target intrinsic from one call to it.
    pub(crate) fn declare_intrinsic(
        &mut self,
        name: &str,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<Callee> {
        let function = self.declaration_for(name, result, arguments)?;
        Ok(self.add_target_intrinsic(function))
    }

    /// Nothing is known of it, so it counts as convergent.
    fn declaration_for(
        &mut self,
        name: &str,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<Function> {
        Ok(Function {
            symbol: Symbol {
                name: name.to_owned(),
                position: self.open.origin.position,
                ..Symbol::default()
            },
            signature: self.signature_of_call(result, arguments)?,
            convention: CallingConvention::Device,
            attributes: Attributes {
                flags: FunctionFlags::CONVERGENT,
                ..Attributes::default()
            },
            param_names: Vec::new(),
            body: None,
        })
    }

    pub(crate) fn signature_of_call(
        &mut self,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<TypeId> {
        let params = arguments
            .iter()
            .map(|&argument| self.type_of(argument))
            .collect();
        self.compound_type(Type::Function {
            result,
            params,
            variadic: false,
        })
    }

    /// The symbol that a pointer constant leads to, through casts.
    pub(crate) fn symbol_behind(&self, mut pointer: ConstantId) -> &Constant {
        while let Constant::Expression(Op::Cast(_) | Op::GetElementPtr(_), operands) =
            &self.module.constants[pointer]
        {
            pointer = operands[0];
        }
        &self.module.constants[pointer]
    }

    /// Takes the initialiser of `llvm.used`.
    pub(crate) fn mark_used(&mut self, list: ConstantId) {
        let Constant::Aggregate(members) = self.module.constants[list].clone() else {
            return;
        };
        for member in members {
            match *self.symbol_behind(member) {
                Constant::Global(global) => self.module.globals[global].symbol.used = true,
                Constant::Function(function) => self.module.functions[function].symbol.used = true,
                _ => {}
            }
        }
    }

    /// The index of a source file in the line table.
    pub(crate) fn source_file(&mut self, directory: &[u8], name: &[u8]) -> u32 {
        let is_complete =
            directory.is_empty() || name.starts_with(b"/") || name.get(1) == Some(&b':');
        let directory = directory.strip_suffix(b"/").unwrap_or(directory);
        let path = if is_complete {
            name.to_vec()
        } else {
            [directory, b"/", name].concat()
        };
        let files = &mut self.module.debug_info.files;
        *self.source_files.entry(path).or_insert_with_key(|path| {
            files.push(String::from_utf8_lossy(path).into_owned());
            files.len() as u32 - 1
        })
    }

    /// Adds a row to the line table, for [`Origin::debug_location`].
    /// Its `call_site` may be any of the calls that it was inlined at.
    pub(crate) fn source_location(&mut self, mut location: SourceLocation) -> u32 {
        let locations = &mut self.module.debug_info.locations;
        if let Some(call) = locations
            .get(location.call_site as usize)
            .filter(|call| call.call_site != 0)
        {
            location.call_site = call.call_site;
        }
        if locations.is_empty() {
            locations.push(SourceLocation::default());
        }
        locations.push(location);
        locations.len() as u32 - 1
    }
}
