//! Compiles a module that was written for another vendor: its intrinsics become neutral operations.

use warpwave_core::ir::{
    Attributes, Constant, DataLayout, InstId, Module, Op, Type, TypeId, Value, address_space,
};
use warpwave_core::{Error, Result};

use warpwave_lowering::edit::{Change, Editor, Step};

use crate::{Vendor, amd, constant_space, nvidia};

/// What only makes sense for one size of warp or wave, by parts of its name.
const WAVE_WORDS: [&str; 19] = [
    "shfl", "vote", "match", "redux", "mask", "warp", "lane", "mma", "matrix", "mfma", "ballot",
    "mbcnt", "permute", "swizzle", "dpp", "wave", "icmp", "fcmp", "wqm",
];

/// Whose intrinsic this is, and the rest of its name.
fn split_name(name: &str) -> Option<(Vendor, &str)> {
    let name = name.strip_prefix("llvm.")?;
    let of = |vendor, prefix| name.strip_prefix(prefix).map(|rest| (vendor, rest));
    of(Vendor::Nvidia, "nvvm.").or_else(|| of(Vendor::Amd, "amdgcn."))
}

/// By the triple, or else by the intrinsics and attributes in use.
pub(crate) fn source_vendor(module: &Module) -> Option<Vendor> {
    match module.triple.as_deref() {
        Some(triple) if triple.starts_with("nvptx") => Some(Vendor::Nvidia),
        Some(triple) if triple.starts_with("amdg") => Some(Vendor::Amd),
        _ => module.functions.values().find_map(|function| {
            let is_amd = function
                .attributes
                .string("amdgpu-flat-work-group-size")
                .is_some();
            split_name(function.name())
                .map(|(vendor, _)| vendor)
                .or(is_amd.then_some(Vendor::Amd))
        }),
    }
}

/// What memory looks like to a module that states no layout.
pub(crate) fn default_layout(source: Vendor) -> DataLayout {
    let text = match source {
        Vendor::Nvidia => "e-i64:64-i128:128-i256:256",
        Vendor::Amd => {
            "e-p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-i64:64-A5"
        }
    };
    DataLayout::parse(text).expect("the layout is well formed")
}

/// The part that needs no look into the bodies.
pub(crate) fn adapt_module(module: &mut Module, source: Vendor, processor: &str) -> Result<()> {
    if !module.assembly.trim().is_empty() {
        let message = format!("module assembly for another vendor is not supported on {processor}");
        return Err(Error::unsupported(message));
    }
    for function in module
        .functions
        .values_mut()
        .filter(|function| !function.attributes.strings.is_empty())
    {
        // The grid would count clusters, which the other vendor does not have.
        if function
            .attributes
            .string("nvvm.blocksareclusters")
            .is_some()
        {
            let message = format!("nvvm.blocksareclusters is not supported on {}", processor);
            return Err(Error::unsupported(message).at(function.symbol.position));
        }
        adapt_attributes(&mut function.attributes, source);
    }
    if source == Vendor::Amd {
        constant_space::merge_into_global(module);
    }
    Ok(())
}

/// Launch bounds carry over; the processor and its features do not, nor a denormal mode that NVIDIA does not have.
fn adapt_attributes(attributes: &mut Attributes, source: Vendor) {
    let is_portable =
        |(key, _): &&(Box<str>, _)| !matches!(&**key, "target-cpu" | "target-features");
    attributes.strings = attributes
        .strings
        .iter()
        .filter(is_portable)
        .cloned()
        .collect();
    let (from, to) = match source {
        Vendor::Nvidia => ("nvvm.reqntid", "reqd_work_group_size"),
        Vendor::Amd => ("reqd_work_group_size", "nvvm.reqntid"),
    };
    let exact: Vec<_> = attributes.numbers(from).collect();
    if !exact.is_empty() {
        let [x, y, z] = [0, 1, 2].map(|axis| exact.get(axis).copied().unwrap_or(1));
        attributes.set_string(to, &format!("{x},{y},{z}"));
    }
    match source {
        Vendor::Nvidia => {
            attributes.keep_subnormals_except_of_float();
            let most = attributes
                .numbers(if exact.is_empty() {
                    "nvvm.maxntid"
                } else {
                    from
                })
                .reduce(u32::saturating_mul);
            most.inspect(|most| {
                attributes.set_string("amdgpu-flat-work-group-size", &format!("1,{most}"))
            });
        }
        // PTX takes only one of the two, and 1024 is its own limit.
        Vendor::Amd if exact.is_empty() => {
            let most = attributes
                .numbers("amdgpu-flat-work-group-size")
                .nth(1)
                .filter(|&most| most < 1024);
            most.inspect(|most| attributes.set_string("nvvm.maxntid", &most.to_string()));
        }
        Vendor::Amd => {}
    }
}

/// A call to a vendor's intrinsic.
pub(crate) struct Call<'a> {
    /// After `llvm.nvvm.` or `llvm.amdgcn.`.
    pub name: &'a str,
    pub arguments: &'a [Value],
    pub ty: TypeId,
}

impl Call<'_> {
    pub(crate) fn stem(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub(crate) fn has(&self, modifier: &str) -> bool {
        self.name.split('.').skip(1).any(|part| part == modifier)
    }

    /// The arguments, if there are `N` and each has the result's type, which is a float or not as asked.
    pub(crate) fn alike<const N: usize>(
        &self,
        editor: &Editor,
        is_float: bool,
    ) -> Option<[Value; N]> {
        let ty = editor.module.types.value_type(self.ty);
        let is_integer = matches!(editor.module.types[self.ty], Type::Int(..=64));
        let fits = if is_float { ty.is_float() } else { is_integer };
        let arguments: [Value; N] = self.arguments.try_into().ok()?;
        (fits
            && arguments
                .iter()
                .all(|&argument| editor.type_of(argument) == self.ty))
        .then_some(arguments)
    }
}

/// Translates the other vendor's intrinsics, and refuses what is still needed and has no translation.
pub(crate) fn translate(
    editor: &mut Editor,
    source: Vendor,
    target: Option<Vendor>,
) -> Result<Change> {
    editor.rewrite(|editor, inst| {
        if matches!(editor.body[inst].op, Op::Load(_)) {
            return amd::read_launch_data(editor, inst).map_or(Step::Keep, Step::Replace);
        }
        if amd::is_fence_after_barrier(editor, inst) {
            return Step::Remove;
        }
        match foreign_name(editor, inst, target) {
            Some(_) => neutral_form(editor, inst).unwrap_or(Step::Keep),
            None if source == Vendor::Nvidia => {
                nvidia::assembly::translate(editor, inst).map_or(Step::Keep, Step::Replace)
            }
            None => Step::Keep,
        }
    });
    editor.settle(Change::Instructions)?;
    editor.try_rewrite(|editor, inst| refusal(editor, inst, target).map_or(Ok(Step::Keep), Err))?;
    Ok(Change::Instructions)
}

/// Emits what a call of a vendor's intrinsic does.
fn neutral_form(editor: &mut Editor, inst: InstId) -> Option<Step> {
    let (vendor, name) = split_name(callee_name(editor, inst)?)?;
    let (name, operands) = (name.to_owned(), editor.body.operands(inst).to_vec());
    let call = Call {
        name: &name,
        arguments: &operands[..operands.len() - 1],
        ty: editor.body[inst].ty,
    };
    let step = match vendor {
        Vendor::Nvidia => nvidia::translate(editor, &call),
        Vendor::Amd => amd::translate(editor, &call),
    }?;
    // A declaration may have any type. One with the wrong result is refused like an unknown one.
    let result = match step {
        Step::Replace(value) => editor.type_of(value),
        _ => TypeId::VOID,
    };
    (result == call.ty).then_some(step)
}

/// The neutral form of one of NVIDIA's intrinsics, unless that only approximates.
pub(crate) fn restate_exactly(editor: &mut Editor, inst: InstId) -> Option<Value> {
    let (vendor, name) = split_name(callee_name(editor, inst)?)?;
    if vendor != Vendor::Nvidia || !nvidia::is_exact(name) {
        return None;
    }
    match neutral_form(editor, inst)? {
        Step::Replace(value) => Some(value),
        _ => None,
    }
}

/// The name of the function that an instruction calls.
pub(crate) fn callee_name<'a>(editor: &'a Editor, inst: InstId) -> Option<&'a str> {
    let Op::Call { .. } = editor.body[inst].op else {
        return None;
    };
    Some(editor.module.functions[editor.callee(inst)?].name())
}

fn foreign_name<'a>(editor: &'a Editor, inst: InstId, target: Option<Vendor>) -> Option<&'a str> {
    let name = callee_name(editor, inst)?;
    (Some(split_name(name)?.0) != target).then_some(name)
}

fn refusal(editor: &Editor, inst: InstId, target: Option<Vendor>) -> Option<Error> {
    if let Some(name) = foreign_name(editor, inst, target) {
        let is_tied = WAVE_WORDS.iter().any(|word| name.contains(word));
        let reason = if is_tied {
            "which depends on the size of a warp or wave"
        } else {
            "another vendor's intrinsic"
        };
        return Some(editor.unsupported(format_args!("`{name}`, {reason},")));
    }
    if let Some(Constant::InlineAsm(asm)) = editor.constant(*editor.body.operands(inst).last()?)
        && !(asm.template.trim().is_empty()
            && editor.body.operands(inst).len() == 1
            && editor.body[inst].ty == TypeId::VOID)
    {
        return Some(editor.unsupported("inline assembly for another vendor"));
    }
    let space = editor.address_space(editor.address_of(inst)?)?;
    let is_common = address_space::COMMON.contains(&space);
    (!is_common && space != editor.target().ir_rules().param_address_space)
        .then(|| editor.unsupported(format_args!("another vendor's address space {space}")))
}
