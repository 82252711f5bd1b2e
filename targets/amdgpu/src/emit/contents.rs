//! What the output file holds, before it is given a form.

use warpwave_amdgpu_isa::{Feature, Subtarget};
use warpwave_core::ir::{
    self, Align, FunctionId, Global, GlobalId, Linkage, Module, Visibility, address_space,
};
use warpwave_core::{Error, Result};
use warpwave_lowering::initializer::{Base, Image};

use super::descriptor::Descriptor;
use super::usage;
use crate::Amdgpu;
use crate::abi::{FunctionPlan, ModulePlan, Symbol};
use crate::features::Features;
use crate::machine::Code;

const REGION: u32 = 2;
const ALL_ONES_NULLS: [u32; 3] = [REGION, address_space::SHARED, address_space::PRIVATE];
const KERNEL_ALIGN: Align = Align::of(256);
const FUNCTION_ALIGN: Align = Align::of(4);
/// Bounds the padding that one symbol can put into a file.
const MAX_ALIGN: Align = Align::of(1 << 24);

pub(super) struct Function<'a> {
    pub id: FunctionId,
    pub ir: &'a ir::Function,
    pub plan: &'a FunctionPlan,
    pub code: &'a Code,
    pub align: Align,
    /// A kernel has one.
    pub descriptor: Option<Descriptor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Storage {
    Code,
    ReadOnly,
    Writable,
    Zeroed,
    /// In the file only.
    Unloaded,
}

pub(super) struct Variable<'a> {
    pub id: GlobalId,
    pub symbol: &'a ir::Symbol,
    pub section: &'a str,
    pub storage: Storage,
    pub align: Align,
    pub size: u64,
    pub image: Image,
}

pub(super) struct Alias<'a> {
    pub symbol: &'a ir::Symbol,
    pub target: Symbol,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binding {
    Local,
    Global,
    Weak,
}

/// How far a name is seen.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    pub binding: Binding,
    pub visibility: Visibility,
}

impl Scope {
    pub(super) fn of(symbol: &ir::Symbol) -> Scope {
        let binding = match symbol.linkage {
            Linkage::Internal | Linkage::Private => Binding::Local,
            Linkage::ExternWeak | Linkage::LinkOnce | Linkage::Weak | Linkage::Common => {
                Binding::Weak
            }
            Linkage::External | Linkage::AvailableExternally | Linkage::Appending => {
                Binding::Global
            }
        };
        Scope {
            binding,
            visibility: symbol.visibility,
        }
    }

    /// The runtime must find a kernel's descriptor, which holds a fixed distance to the code.
    pub(super) fn of_function(function: &ir::Function) -> Scope {
        let scope = Scope::of(&function.symbol);
        if !function.is_kernel() {
            return scope;
        }
        let binding = if scope.binding == Binding::Weak {
            Binding::Weak
        } else {
            Binding::Global
        };
        Scope {
            binding,
            visibility: Visibility::Protected,
        }
    }
}

pub(super) struct Contents<'a> {
    pub target: &'a Amdgpu,
    pub module: &'a Module,
    /// Of the code object: 5 or 6.
    pub version: u32,
    pub xnack: Option<bool>,
    pub sram_ecc: Option<bool>,
    pub functions: Vec<Function<'a>>,
    pub variables: Vec<Variable<'a>>,
    pub aliases: Vec<Alias<'a>>,
}

/// The name in the file. A leading `\01` only tells a compiler not to decorate it.
pub(super) fn name_of(symbol: &ir::Symbol) -> &str {
    symbol.name.strip_prefix('\u{1}').unwrap_or(&symbol.name)
}

pub(super) fn symbol_of(base: Base) -> Symbol {
    match base {
        Base::Function(function) => Symbol::Function(function),
        Base::Global(global) => Symbol::Global(global),
    }
}

fn checked_align(symbol: &ir::Symbol, natural: Align) -> Result<Align> {
    let align = symbol.align.unwrap_or(natural).max(natural);
    if align > MAX_ALIGN {
        return Err(
            Error::limit(format!("`{}` is aligned to more than 16 MiB", symbol.name))
                .at(symbol.position),
        );
    }
    Ok(align)
}

impl<'a> Contents<'a> {
    pub(super) fn new(
        target: &'a Amdgpu,
        module: &'a Module,
        plan: &'a ModulePlan,
        compiled: &'a [(FunctionId, Code)],
        is_linked: bool,
    ) -> Result<Self> {
        let mut functions = Vec::with_capacity(compiled.len());
        for ((id, code), usage) in compiled
            .iter()
            .zip(usage::totals(module, plan, compiled, is_linked))
        {
            let (ir, plan) = (&module.functions[*id], &plan.functions[*id]);
            let descriptor = ir
                .is_kernel()
                .then(|| Descriptor::new(target.subtarget, ir, plan, usage, code))
                .transpose();
            let descriptor =
                descriptor.map_err(|error| error.at(ir.symbol.position).in_function(ir.name()))?;
            let align = checked_align(
                &ir.symbol,
                if ir.is_kernel() {
                    KERNEL_ALIGN
                } else {
                    FUNCTION_ALIGN
                },
            )?;
            functions.push(Function {
                id: *id,
                ir,
                plan,
                code,
                align,
                descriptor,
            });
        }
        let mut variables = Vec::new();
        for (id, global) in module.globals.iter() {
            variables.extend(
                variable(module, id, global).map_err(|error| error.at(global.symbol.position))?,
            );
        }
        check_distances(&variables)?;
        let live_aliases = module
            .aliases
            .iter()
            .filter(|alias| !alias.symbol.dead && !alias.symbol.linkage.is_local());
        let aliases = live_aliases
            .map(|it| alias(module, it).map_err(|error| error.at(it.symbol.position)))
            .collect::<Result<_>>()?;
        // A function that was compiled for one setting restricts the whole file to it.
        let common = |feature: Feature, setting: fn(&Features) -> Option<bool>| {
            let stated = functions
                .iter()
                .find_map(|function| setting(&function.plan.features));
            stated
                .or(setting(&target.features))
                .filter(|_| target.subtarget.has(feature))
        };
        let (xnack, sram_ecc) = (
            common(Feature::XNACK, |features| features.xnack),
            common(Feature::SRAM_ECC, |features| features.sram_ecc),
        );
        let version = if module.flag("amdhsa_code_object_version") == Some(600)
            || target.subtarget.has(Feature::GENERIC)
        {
            6
        } else {
            5
        };
        Ok(Contents {
            target,
            module,
            version,
            xnack,
            sram_ecc,
            functions,
            variables,
            aliases,
        })
    }

    pub(super) fn subtarget(&self) -> Subtarget {
        self.target.subtarget
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = (&Function<'a>, &Descriptor)> {
        self.functions
            .iter()
            .filter_map(|function| Some((function, function.descriptor.as_ref()?)))
    }

    /// Such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub(super) fn target_id(&self) -> String {
        let mut id = ["amdgcn-amd-amdhsa--", self.subtarget().name].concat();
        for (name, setting) in [(":sramecc", self.sram_ecc), (":xnack", self.xnack)] {
            if let Some(is_on) = setting {
                id.extend([name, if is_on { "+" } else { "-" }]);
            }
        }
        id
    }

    /// The symbols that code and initialisers refer to, with repeats.
    pub(super) fn references(&self) -> impl Iterator<Item = Symbol> {
        let in_code = self
            .functions
            .iter()
            .flat_map(|function| &function.code.relocations);
        let in_data = self
            .variables
            .iter()
            .flat_map(|variable| &variable.image.relocations);
        (in_code.map(|relocation| Symbol::from_number(relocation.symbol)))
            .chain(in_data.filter_map(|relocation| relocation.value.base.map(symbol_of)))
    }
}

fn variable<'a>(
    module: &'a Module,
    id: GlobalId,
    global: &'a Global,
) -> Result<Option<Variable<'a>>> {
    let symbol = &global.symbol;
    let size = module.types.size(global.ty);
    if matches!(
        symbol.name.as_str(),
        "llvm.global_ctors" | "llvm.global_dtors"
    ) && size != 0
        && global.initializer.is_some()
    {
        return Err(Error::unsupported(format!("@{}", symbol.name)));
    }
    let is_stored = !symbol.dead
        && !symbol.is_reserved()
        && symbol.linkage != Linkage::AvailableExternally
        && !ALL_ONES_NULLS.contains(&global.address_space);
    let Some(initializer) = global.initializer.filter(|_| is_stored) else {
        return Ok(None);
    };
    let image = Image::of(module, initializer, &ALL_ONES_NULLS)?;
    if image
        .relocations
        .iter()
        .any(|relocation| !matches!(relocation.bytes, 4 | 8))
    {
        return Err(Error::unsupported(
            "an address of fewer than 32 bits in an initialiser",
        ));
    }
    let is_read_only = global.is_constant
        && !global.externally_initialized
        && image.relocations.iter().all(|it| it.value.origin.is_some());
    let (section, storage) = match symbol.section.as_deref() {
        // One name must not ask for two kinds of storage.
        Some(name)
            if ![".text", ".rodata", ".data", ".bss", ".note", ".debug_"]
                .iter()
                .any(|own| name.starts_with(own)) =>
        {
            (name, Storage::Writable)
        }
        _ if is_read_only => (".rodata", Storage::ReadOnly),
        _ if image.bytes.is_empty() => (".bss", Storage::Zeroed),
        _ => (".data", Storage::Writable),
    };
    // Scalar loads read whole aligned dwords.
    let natural = module.align_of(id).max(Align::of(4));
    Ok(Some(Variable {
        id,
        symbol,
        section,
        storage,
        align: checked_align(symbol, natural)?,
        size,
        image,
    }))
}

/// A relocation counts from its own place, so a distance must start in the section that holds it, or end where it starts.
fn check_distances(variables: &[Variable]) -> Result<()> {
    let section_of = |id| {
        Some(
            variables[variables
                .binary_search_by_key(&id, |variable| variable.id)
                .ok()?]
            .section,
        )
    };
    for variable in variables {
        for value in variable
            .image
            .relocations
            .iter()
            .map(|relocation| relocation.value)
        {
            let Some(start) = value.origin.map(section_of) else {
                continue;
            };
            let ends_there =
                matches!(value.base, Some(Base::Global(end)) if section_of(end) == start);
            if start.is_none() || start != Some(variable.section) && !ends_there {
                return Err(Error::unsupported(
                    "the distance between symbols of two other sections",
                )
                .at(variable.symbol.position));
            }
        }
    }
    Ok(())
}

fn alias<'a>(module: &Module, alias: &'a ir::Alias) -> Result<Alias<'a>> {
    let image = Image::of(module, alias.aliasee, &ALL_ONES_NULLS)?;
    let address = image
        .relocations
        .first()
        .filter(|it| it.value.origin.is_none())
        .and_then(|it| Some((symbol_of(it.value.base?), it.value.offset)));
    let (target, offset) =
        address.ok_or_else(|| Error::unsupported("an alias of something other than a symbol"))?;
    Ok(Alias {
        symbol: &alias.symbol,
        target,
        offset,
    })
}
