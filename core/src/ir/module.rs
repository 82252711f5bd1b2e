//! Modules, their functions and their global variables.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{
    Align, Attributes, Body, Constant, ConstantId, Constants, Type, TypeId, Types, Value, ValueKind,
};
use crate::Position;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// The address space numbers that NVPTX and AMDGPU agree on.
pub mod address_space {
    pub const GENERIC: u32 = 0;
    pub const GLOBAL: u32 = 1;
    /// Shared by a block: `.shared`, LDS.
    pub const SHARED: u32 = 3;
    pub const CONSTANT: u32 = 4;
    /// Private to a thread: `.local`, scratch.
    pub const PRIVATE: u32 = 5;
    /// On AMD GPUs, constant memory by the low half of its address.
    pub const CONSTANT_32_BIT: u32 = 6;
    /// On AMD GPUs, a buffer's resource and an offset.
    pub const BUFFER_POINTER: u32 = 7;
    /// Those that both vendors have.
    pub const COMMON: [u32; 5] = [GENERIC, GLOBAL, SHARED, CONSTANT, PRIVATE];
}

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Module {
    pub triple: Option<String>,
    /// Whether the layout of `types` came from the input and not from a default.
    pub has_data_layout: bool,
    pub source_filename: Option<String>,
    /// `module asm` lines.
    pub assembly: String,
    pub types: Types,
    pub constants: Constants,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub aliases: Vec<Alias>,
    /// The integer module flags, such as `amdhsa_code_object_version` and `nvvm-reflect-ftz`.
    pub flags: Vec<(String, u64)>,
    /// The entries of `llvm.printf.fmts`, by which a runtime decodes a buffer of `printf` records.
    pub printf_formats: Vec<String>,
    pub debug_info: DebugInfo,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    ExternWeak,
    AvailableExternally,
    /// `linkonce` and `linkonce_odr`.
    LinkOnce,
    /// `weak` and `weak_odr`.
    Weak,
    Common,
    Appending,
    Internal,
    Private,
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// What functions, variables and aliases have in common.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// Without the `@`, and unique in the module.
    pub name: String,
    pub linkage: Linkage,
    /// Whether every definition of the symbol is equivalent: the `_odr` linkages.
    pub one_definition: bool,
    pub visibility: Visibility,
    pub dso_local: bool,
    /// Listed in `llvm.used` or `llvm.compiler.used`, which readers do not keep as globals.
    pub used: bool,
    /// Nothing needs it, so nothing is emitted for it.
    pub dead: bool,
    pub section: Option<String>,
    pub align: Option<Align>,
    pub position: Position,
}

impl Symbol {
    /// Whether the name is one of LLVM's own, as those of intrinsics are.
    #[inline]
    pub fn is_reserved(&self) -> bool {
        self.name.starts_with("llvm.")
    }

    /// Whether the linker may pick a definition that behaves differently.
    pub fn may_be_replaced(&self) -> bool {
        matches!(
            self.linkage,
            Linkage::Weak | Linkage::LinkOnce | Linkage::Common
        ) && !self.one_definition
    }

    /// For an alias that its module uses. Those uses become uses of the aliasee, so no linker may replace it.
    pub(crate) fn make_final(&mut self) {
        if self.may_be_replaced() {
            self.linkage = Linkage::External;
        }
    }
}

#[derive(Clone, Debug)]
pub struct Global {
    pub symbol: Symbol,
    /// The type of the contents.
    pub ty: TypeId,
    pub address_space: u32,
    pub initializer: Option<ConstantId>,
    pub is_constant: bool,
    pub externally_initialized: bool,
    /// Where in shared memory `!absolute_symbol` puts it.
    pub fixed_address: Option<u32>,
    /// Its `nvvm.annotations` keys, such as `texture`, `surface` and `managed`.
    pub annotations: Vec<String>,
}

impl Global {
    /// A writable variable without contents.
    pub fn new(symbol: Symbol, ty: TypeId, address_space: u32) -> Global {
        Global {
            symbol,
            ty,
            address_space,
            initializer: None,
            is_constant: false,
            externally_initialized: false,
            fixed_address: None,
            annotations: Vec::new(),
        }
    }
}

/// A second name for a function or a variable. Readers replace each use of it by `aliasee`.
#[derive(Clone, Debug)]
pub struct Alias {
    pub symbol: Symbol,
    pub aliasee: ConstantId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallingConvention {
    /// `ccc`, `fastcc`, `coldcc`, `ptx_device`, `spir_func`.
    #[default]
    Device,
    /// `ptx_kernel`, `amdgpu_kernel`, `spir_kernel`, or a kernel by `nvvm.annotations`.
    Kernel,
    /// Any other, by LLVM's number: the graphics shaders, for one.
    Other(u32),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    /// A [`Type::Function`].
    pub signature: TypeId,
    pub convention: CallingConvention,
    pub attributes: Attributes,
    /// Of a kernel; may be shorter than the parameter list.
    pub param_names: Vec<String>,
    /// `None` for a declaration.
    pub body: Option<Body>,
}

impl Function {
    pub fn name(&self) -> &str {
        &self.symbol.name
    }

    pub fn is_kernel(&self) -> bool {
        self.convention == CallingConvention::Kernel
    }
}

/// The line table.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    pub files: Vec<String>,
    /// Indexed by [`super::Origin::debug_location`]. A line of 0 means no location.
    pub locations: Vec<SourceLocation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLocation {
    /// An index into [`DebugInfo::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// For inlined code, the number of the outermost call's location; otherwise 0.
    pub call_site: u32,
}

impl DebugInfo {
    pub fn location(&self, debug_location: u32) -> Option<SourceLocation> {
        self.locations
            .get(debug_location as usize)
            .copied()
            .filter(|location| location.line != 0)
    }

    /// A location, then the outermost call that it was inlined at, each with its file's path.
    pub fn lines(&self, debug_location: u32) -> impl Iterator<Item = (&str, u32)> {
        let own = self.location(debug_location);
        let locations = own
            .into_iter()
            .chain(own.and_then(|own| self.location(own.call_site)));
        locations.filter_map(|it| Some((self.files.get(it.file as usize)?.as_str(), it.line)))
    }
}

/// A function type, taken apart.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    pub result: TypeId,
    pub params: &'a [TypeId],
    pub variadic: bool,
}

impl Module {
    /// The flag that readers give a module in NVIDIA's dialect: one with a `!nvvmir.version` of its own.
    pub const NVVM_IR: &str = "nvvmir";

    pub fn type_of(&self, body: &Body, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Inst(inst) => body[inst].ty,
            ValueKind::Constant(constant) => self.constants.type_of(constant),
        }
    }

    pub fn signature(&self, function_type: TypeId) -> Signature<'_> {
        match &self.types[function_type] {
            Type::Function {
                result,
                params,
                variadic,
            } => Signature {
                result: *result,
                params,
                variadic: *variadic,
            },
            _ => unreachable!("a signature is a function type"),
        }
    }

    /// A variable that states no alignment has the one that LLVM prefers, since `opt` relies on that without writing it down.
    pub fn align_of(&self, id: GlobalId) -> Align {
        let global = &self.globals[id];
        let (types, Symbol { align, linkage, .. }) = (&self.types, &global.symbol);
        if let Some(stated) = *align {
            return stated;
        }
        let is_final = *linkage == Linkage::External || linkage.is_local();
        let mut element = global.ty;
        while let Type::Array { element: inner, .. } = types[element] {
            element = inner;
        }
        let preferred = match types[element] {
            _ if !is_final || global.initializer.is_none() => 1,
            _ if types.size(global.ty) > 16 => 16,
            Type::Struct { .. } => 8,
            _ => types.size(element).clamp(1, 16),
        };
        types.align(global.ty).max(Align::of(preferred))
    }

    /// The bits of a scalar constant below 2^64.
    pub fn bits_of(&self, value: Value) -> Option<u64> {
        if let Constant::Bits(bits) = self.constants[value.as_constant()?] {
            Some(bits)
        } else {
            None
        }
    }

    /// The bits of a scalar constant, or those that every lane of a constant has.
    #[inline]
    pub fn splat_bits(&self, value: Value) -> Option<u64> {
        match self.constants[value.as_constant()?] {
            Constant::Zero => Some(0),
            Constant::Splat(lane) => self.bits_of(lane.into()),
            _ => self.bits_of(value),
        }
    }

    /// The function that `callee` names directly.
    pub fn function_of(&self, callee: Value) -> Option<FunctionId> {
        if let Constant::Function(function) = self.constants[callee.as_constant()?] {
            Some(function)
        } else {
            None
        }
    }

    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.functions
            .iter()
            .find(|(_, function)| function.name() == name)
            .map(|(id, _)| id)
    }

    pub fn flag(&self, name: &str) -> Option<u64> {
        self.flags
            .iter()
            .find(|(known, _)| known == name)
            .map(|&(_, value)| value)
    }
}
