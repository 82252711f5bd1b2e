//! Assembly text, from which LLVM's assembler makes the same code as `layout` does.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::fmt::Write;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use warpwave_amdgpu_isa::Operand;
use warpwave_core::ir::{self, Align, Visibility};
use warpwave_core::{Error, Result};

use super::contents::{Binding, Contents, Function, Scope, Storage, Variable, name_of, symbol_of};
use super::descriptor::Descriptor;
use super::{CodePadding, lines, metadata};
use crate::abi::Symbol;

const WORDS_PER_LINE: usize = 8;
/// A guess that spares the text most of its reallocations.
const TEXT_BYTES_PER_WORD: usize = 32;

/// Appends a line. Writing to a string cannot fail.
macro_rules! put_line {
    ($out:expr, $($argument:tt)*) => {
        _ = writeln!($out, $($argument)*)
    };
}

/// A name as the assembler reads it: in quotes unless it is an identifier that no operand could be.
fn quoted(name: &str) -> Cow<'_, str> {
    let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$'));
    let is_reserved = Operand::parse_register(name).is_some()
        || [
            "src_",
            "ttmp",
            "acc",
            "flat_scratch",
            "xnack_mask",
            "shared_",
            "private_",
        ]
        .iter()
        .any(|start| name.starts_with(start))
        || matches!(
            name,
            "v" | "s"
                | "a"
                | "off"
                | "scc"
                | "vccz"
                | "execz"
                | "tba"
                | "tma"
                | "pc"
                | "lit"
                | "abs"
                | "neg"
                | "sext"
        );
    if is_identifier && !is_reserved {
        name.into()
    } else {
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")).into()
    }
}

fn checked_name(symbol: &ir::Symbol) -> Result<Cow<'_, str>> {
    if symbol.name.contains(['\n', '\r', '\0']) {
        return Err(
            Error::unsupported("a line break in a symbol's name, in assembly text")
                .at(symbol.position),
        );
    }
    Ok(quoted(name_of(symbol)))
}

struct Printer<'a> {
    out: String,
    names: &'a FxHashMap<Symbol, Cow<'a, str>>,
}

pub(super) fn write(contents: &Contents) -> Result<String> {
    let module = contents.module;
    let functions = contents
        .functions
        .iter()
        .map(|function| Symbol::Function(function.id));
    let mut names = FxHashMap::default();
    for symbol in functions.chain(
        contents
            .variables
            .iter()
            .map(|variable| Symbol::Global(variable.id)),
    ) {
        names.insert(symbol, checked_name(symbol.declaration(module))?);
    }
    let mut undefined = Vec::new();
    for symbol in contents
        .references()
        .chain(contents.aliases.iter().map(|alias| alias.target))
    {
        if let Entry::Vacant(entry) = names.entry(symbol) {
            entry.insert(checked_name(symbol.declaration(module))?);
            undefined.push(symbol);
        }
    }

    let words: usize = contents
        .functions
        .iter()
        .map(|function| function.code.words.len())
        .sum();
    let mut printer = Printer {
        out: String::with_capacity(4096 + words * TEXT_BYTES_PER_WORD),
        names: &names,
    };
    put_line!(
        printer.out,
        "\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version {}",
        contents.target_id(),
        contents.version
    );
    if !module.assembly.is_empty() {
        put_line!(printer.out, "{}", module.assembly);
    }
    let has_lines = lines::print_files(contents, &mut printer.out);
    contents
        .functions
        .iter()
        .for_each(|function| printer.function(contents, function));
    if has_lines {
        printer.out.push_str(lines::UNIT_TEXT);
    }
    if !contents.functions.is_empty() {
        let CodePadding {
            word,
            align_log2,
            words,
        } = CodePadding::of(contents.subtarget());
        put_line!(
            printer.out,
            "\n\t.text\n\t.p2alignl {align_log2}, {word:#x}\n\t.fill {words}, 4, {word:#x}"
        );
    }
    contents
        .variables
        .iter()
        .for_each(|variable| printer.variable(variable));
    for alias in &contents.aliases {
        let name = checked_name(alias.symbol)?;
        printer.scope(&name, Scope::of(alias.symbol));
        put_line!(
            printer.out,
            "\t.set {name}, {}{:+}",
            names[&alias.target],
            alias.offset
        );
    }
    for symbol in undefined {
        printer.scope(&names[&symbol], Scope::of(symbol.declaration(module)));
    }
    printer.out.push_str("\n\t.amdgpu_metadata\n---");
    metadata::of(contents).print(0, false, &mut printer.out);
    printer.out.push_str("...\n\t.end_amdgpu_metadata\n");
    Ok(printer.out)
}

impl Printer<'_> {
    fn scope(&mut self, name: &str, scope: Scope) {
        match scope.binding {
            Binding::Local => return,
            Binding::Global => put_line!(self.out, "\t.globl {name}"),
            Binding::Weak => put_line!(self.out, "\t.weak {name}"),
        }
        match scope.visibility {
            Visibility::Default => {}
            Visibility::Hidden => put_line!(self.out, "\t.hidden {name}"),
            Visibility::Protected => put_line!(self.out, "\t.protected {name}"),
        }
    }

    fn label(&mut self, name: &str, scope: Scope, align: Align, kind: &str) {
        self.scope(name, scope);
        put_line!(
            self.out,
            "\t.p2align {}\n\t.type {name},@{kind}\n{name}:",
            align.log2()
        );
    }

    fn function(&mut self, contents: &Contents, function: &Function) {
        let names = self.names;
        let name = &names[&Symbol::Function(function.id)];
        self.out.push_str("\n\t.text\n");
        self.label(
            name,
            Scope::of_function(function.ir),
            function.align,
            "function",
        );
        function.code.print(
            function.id.index(),
            &|number| &names[&Symbol::from_number(number)],
            lines::directives(contents, function),
            &mut self.out,
        );
        put_line!(self.out, "\t.size {name}, .-{name}");
        if let Some(descriptor) = &function.descriptor {
            self.descriptor(name, function, descriptor);
        }
    }

    fn descriptor(&mut self, name: &str, function: &Function, descriptor: &Descriptor) {
        put_line!(
            self.out,
            "\t.section .rodata,\"a\",@progbits\n\t.p2align 6\n\t.amdhsa_kernel {name}"
        );
        descriptor.for_each_field(function.plan, |field| {
            self.out.extend([
                "\t\t.amdhsa_",
                field.directive,
                " ",
                itoa::Buffer::new().format(field.value),
                "\n",
            ]);
        });
        self.out.push_str("\t.end_amdhsa_kernel\n");
    }

    fn variable(&mut self, variable: &Variable) {
        let name = &self.names[&Symbol::Global(variable.id)];
        let attributes = match variable.storage {
            Storage::Code | Storage::ReadOnly => "\"a\",@progbits",
            Storage::Writable => "\"aw\",@progbits",
            Storage::Zeroed => "\"aw\",@nobits",
            Storage::Unloaded => "\"\",@progbits",
        };
        put_line!(
            self.out,
            "\n\t.section {},{attributes}",
            quoted(variable.section)
        );
        self.label(name, Scope::of(variable.symbol), variable.align, "object");
        let mut position = 0;
        for relocation in &variable.image.relocations {
            let Some(base) = relocation.value.base else {
                continue;
            };
            self.bytes(&variable.image.bytes[position..relocation.position]);
            let directive = if relocation.bytes == 8 {
                "quad"
            } else {
                "long"
            };
            let origin = relocation.value.origin.map_or(String::new(), |id| {
                format!("-{}", self.names[&Symbol::Global(id)])
            });
            put_line!(
                self.out,
                "\t.{directive} {}{origin}{:+}",
                self.names[&symbol_of(base)],
                relocation.value.offset
            );
            position = relocation.position + relocation.bytes;
        }
        self.bytes(&variable.image.bytes[position..]);
        let zeros = variable
            .size
            .max(1)
            .saturating_sub(variable.image.bytes.len() as u64);
        if zeros != 0 {
            put_line!(self.out, "\t.zero {zeros}");
        }
        put_line!(self.out, "\t.size {name}, {}", variable.size);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        for line in words.chunks(WORDS_PER_LINE) {
            self.numbers("\t.long ", line.iter().copied().map(u32::from_le_bytes));
        }
        if !rest.is_empty() {
            self.numbers("\t.byte ", rest.iter().copied().map(u32::from));
        }
    }

    fn numbers(&mut self, directive: &str, numbers: impl Iterator<Item = u32>) {
        self.out.push_str(directive);
        for (index, number) in numbers.enumerate() {
            if index != 0 {
                self.out.push(',');
            }
            self.out.push_str(itoa::Buffer::new().format(number));
        }
        self.out.push('\n');
    }
}
