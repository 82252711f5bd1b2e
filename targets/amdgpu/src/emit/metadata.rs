//! The note that tells the runtime how to launch each kernel: MessagePack in a file, YAML in assembly text.

use std::borrow::Cow;

use rmp::encode;
use warpwave_core::ir::{Type, address_space};

use super::contents::{Contents, Function, name_of};
use super::descriptor::Descriptor;
use crate::abi::{self, Inputs};

/// Kind, offset, size, and the attribute by which a front end says that the kernel does not need the service.
#[rustfmt::skip]
const HIDDEN_ARGUMENTS: [(&str, u32, u32, Option<&str>); 19] = [
    ("hidden_block_count_x", 0, 4, None),
    ("hidden_block_count_y", 4, 4, None),
    ("hidden_block_count_z", 8, 4, None),
    ("hidden_group_size_x", 12, 2, None),
    ("hidden_group_size_y", 14, 2, None),
    ("hidden_group_size_z", 16, 2, None),
    ("hidden_remainder_x", 18, 2, None),
    ("hidden_remainder_y", 20, 2, None),
    ("hidden_remainder_z", 22, 2, None),
    ("hidden_global_offset_x", 40, 8, None),
    ("hidden_global_offset_y", 48, 8, None),
    ("hidden_global_offset_z", 56, 8, None),
    ("hidden_grid_dims", 64, 2, None),
    (PRINTF_BUFFER, 72, 8, None),
    ("hidden_hostcall_buffer", 80, 8, Some("amdgpu-no-hostcall-ptr")),
    ("hidden_multigrid_sync_arg", 88, 8, Some("amdgpu-no-multigrid-sync-arg")),
    ("hidden_heap_v1", 96, 8, Some("amdgpu-no-heap-ptr")),
    ("hidden_default_queue", 104, 8, Some("amdgpu-no-default-queue")),
    ("hidden_completion_action", 112, 8, Some("amdgpu-no-completion-action")),
];
const PRINTF_BUFFER: &str = "hidden_printf_buffer";
const DYNAMIC_LDS_SIZE_OFFSET: u32 = 120;
const QUEUE_POINTER_OFFSET: u32 = 200;

pub(super) enum Value<'a> {
    Number(u32),
    Flag(bool),
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Map(Vec<(&'static str, Value<'a>)>),
}

use Value::{Flag, List, Map, Number};

fn text(text: &str) -> Value<'_> {
    Value::Text(text.into())
}

pub(super) fn of<'a>(contents: &'a Contents) -> Value<'a> {
    let mut entries = vec![
        (
            "amdhsa.kernels",
            List(
                contents
                    .kernels()
                    .map(|(function, descriptor)| kernel(contents, function, descriptor))
                    .collect(),
            ),
        ),
        ("amdhsa.target", Value::Text(contents.target_id().into())),
        ("amdhsa.version", List(vec![Number(1), Number(2)])),
    ];
    let formats = &contents.module.printf_formats;
    if !formats.is_empty() {
        entries.insert(
            1,
            (
                "amdhsa.printf",
                List(formats.iter().map(|format| text(format)).collect()),
            ),
        );
    }
    Map(entries)
}

fn argument(kind: &str, offset: u32, bytes: u32) -> Vec<(&'static str, Value<'_>)> {
    let mut entries = Vec::with_capacity(5);
    entries.extend([
        (".offset", Number(offset)),
        (".size", Number(bytes)),
        (".value_kind", text(kind)),
    ]);
    entries
}

fn arguments<'a>(contents: &Contents, function: &Function<'a>) -> Vec<Value<'a>> {
    let Function { ir, plan, .. } = *function;
    let types = contents.module.signature(ir.signature).params;
    let mut list = Vec::new();
    for (index, (placed, &ty)) in plan.arguments.explicit.iter().zip(types).enumerate() {
        let is_pointer =
            !placed.is_in_place && matches!(contents.module.types[ty], Type::Pointer(_));
        let (kind, space) = match contents
            .module
            .types
            .address_space(ty)
            .filter(|_| is_pointer)
        {
            Some(address_space::GENERIC) => ("global_buffer", Some("generic")),
            Some(address_space::GLOBAL) => ("global_buffer", Some("global")),
            Some(address_space::CONSTANT) => ("global_buffer", Some("constant")),
            Some(address_space::SHARED) => ("dynamic_shared_pointer", Some("local")),
            _ => ("by_value", None),
        };
        let mut entries = argument(kind, placed.offset, placed.bytes);
        entries.extend(space.map(|space| (".address_space", text(space))));
        entries.extend(
            ir.param_names
                .get(index)
                .filter(|name| !name.is_empty())
                .map(|name| (".name", text(name))),
        );
        if space == Some("local") {
            let align = ir.attributes.param(index).align.unwrap_or_default();
            entries.push((".pointee_align", Number(align.bytes().min(1 << 16) as u32)));
        }
        list.push(Map(entries));
    }
    if plan.inputs.contains(Inputs::HIDDEN_ARGUMENTS) {
        let wanted = HIDDEN_ARGUMENTS
            .into_iter()
            .filter(|(.., waiver)| waiver.is_none_or(|key| ir.attributes.string(key).is_none()))
            .filter(|&(kind, ..)| {
                kind != PRINTF_BUFFER || !contents.module.printf_formats.is_empty()
            });
        let hidden = wanted
            .map(|(kind, offset, bytes, _)| (kind, offset, bytes))
            .chain(plan.uses_dynamic_lds.then_some((
                "hidden_dynamic_lds_size",
                DYNAMIC_LDS_SIZE_OFFSET,
                4,
            )))
            .chain(plan.inputs.contains(Inputs::QUEUE_POINTER).then_some((
                "hidden_queue_ptr",
                QUEUE_POINTER_OFFSET,
                8,
            )));
        list.extend(hidden.map(|(kind, offset, bytes)| {
            Map(argument(
                kind,
                plan.arguments.hidden_offset() + offset,
                bytes,
            ))
        }));
    }
    list
}

fn kernel<'a>(contents: &Contents, function: &Function<'a>, descriptor: &Descriptor) -> Value<'a> {
    let Function { ir, plan, code, .. } = *function;
    let (name, subtarget) = (name_of(&ir.symbol), contents.subtarget());
    let least_align = if plan.inputs.contains(Inputs::HIDDEN_ARGUMENTS) {
        8
    } else {
        4
    };
    let mut entries = vec![
        (".name", text(name)),
        (".symbol", Value::Text([name, ".kd"].concat().into())),
        (".args", List(arguments(contents, function))),
        (".kernarg_segment_size", Number(descriptor.argument_bytes)),
        (
            ".kernarg_segment_align",
            Number((plan.arguments.align.bytes() as u32).max(least_align)),
        ),
        (".group_segment_fixed_size", Number(plan.lds_bytes)),
        (
            ".private_segment_fixed_size",
            Number(descriptor.usage.stack_bytes),
        ),
        (
            ".uses_dynamic_stack",
            Flag(descriptor.usage.has_dynamic_stack),
        ),
        (
            ".max_flat_workgroup_size",
            Number(descriptor.max_workgroup_size),
        ),
        (".wavefront_size", Number(subtarget.wave_size())),
        (".sgpr_count", Number(descriptor.total_sgprs())),
        (".vgpr_count", Number(descriptor.total_vgprs())),
        (".sgpr_spill_count", Number(code.resources.spilled_sgprs)),
        (".vgpr_spill_count", Number(code.resources.spilled_vgprs)),
        if subtarget.has_agprs() {
            (".agpr_count", Number(descriptor.usage.agprs))
        } else {
            (
                ".workgroup_processor_mode",
                Number((!plan.features.cu_mode).into()),
            )
        },
    ];
    for (attribute, kind) in [("device-init", "init"), ("device-fini", "fini")] {
        entries.extend(
            ir.attributes
                .string(attribute)
                .map(|_| (".kind", text(kind))),
        );
    }
    entries.extend(
        abi::required_workgroup_size(ir)
            .map(|sizes| (".reqd_workgroup_size", List(sizes.map(Number).into()))),
    );
    if ir.attributes.has_uniform_groups() {
        entries.push((".uniform_work_group_size", Number(1)));
    }
    Map(entries)
}

impl Value<'_> {
    pub(super) fn pack(&self, out: &mut encode::ByteBuf) {
        // Writing to memory cannot fail.
        match self {
            Number(number) => _ = encode::write_uint(out, (*number).into()),
            Flag(flag) => _ = encode::write_bool(out, *flag),
            Value::Text(text) => _ = encode::write_str(out, text),
            List(items) => {
                _ = encode::write_array_len(out, items.len() as u32);
                items.iter().for_each(|item| item.pack(out));
            }
            Map(entries) => {
                _ = encode::write_map_len(out, entries.len() as u32);
                for (key, value) in entries {
                    _ = encode::write_str(out, key);
                    value.pack(out);
                }
            }
        }
    }

    /// Appends the value and ends its line. Further lines are indented by `indent`, and so is the first of a list or
    /// map unless it `continues` a list item's dash.
    pub(super) fn print(&self, indent: usize, continues: bool, out: &mut String) {
        let start_line = |is_first: bool, out: &mut String| match (is_first, continues) {
            (true, true) => out.push(' '),
            _ => out.extend(
                is_first
                    .then_some('\n')
                    .into_iter()
                    .chain(std::iter::repeat_n(' ', indent)),
            ),
        };
        match self {
            Number(number) => out.extend([" ", itoa::Buffer::new().format(*number), "\n"]),
            Flag(flag) => out.push_str(if *flag { " true\n" } else { " false\n" }),
            Value::Text(text) => print_text(text, out),
            List(items) if items.is_empty() => out.push_str(" []\n"),
            List(items) => {
                for (index, item) in items.iter().enumerate() {
                    start_line(index == 0, out);
                    out.push('-');
                    item.print(indent + 2, true, out);
                }
            }
            Map(entries) => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    start_line(index == 0, out);
                    out.extend([key, ":"]);
                    value.print(indent + 2, false, out);
                }
            }
        }
    }
}

/// Tags and quotes any text that YAML could take for something else.
fn print_text(text: &str, out: &mut String) {
    const KEYWORDS: [&str; 12] = [
        "y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity",
    ];
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
        && !KEYWORDS
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain {
        return out.extend([" ", text, "\n"]);
    }
    out.push_str(" !str \"");
    for character in text.chars() {
        match character {
            // The assembler reads these as the end of a string or the start of a comment.
            '"' | '\\' | ';' | '#' | '/' | '\0'..' ' | '\x7f' => {
                out.push_str(&format!("\\x{:02x}", character as u32))
            }
            _ => out.push(character),
        }
    }
    out.push_str("\"\n");
}
