//! Prints IR as text that both warpwave and LLVM read. The line table is left out.

mod instruction;
mod value;

use std::fmt::{self, Display, Formatter, from_fn};

use self::value::{quoted, separated};
use super::*;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.source_filename {
            writeln!(f, "source_filename = {}", quoted(name.as_bytes()))?;
        }
        if self.has_data_layout {
            writeln!(f, "target datalayout = \"{}\"", self.types.layout())?;
        }
        if let Some(triple) = &self.triple {
            writeln!(f, "target triple = {}", quoted(triple.as_bytes()))?;
        }
        for line in self.assembly.lines() {
            writeln!(f, "module asm {}", quoted(line.as_bytes()))?;
        }
        for global in self.globals.values().filter(|global| !global.symbol.dead) {
            self.print_global(f, global)?;
        }
        for Alias { symbol, aliasee } in self.aliases.iter().filter(|alias| !alias.symbol.dead) {
            writeln!(
                f,
                "{} = {}alias i8, {}",
                symbol.name(),
                symbol.prefix(),
                self.typed_constant(*aliasee)
            )?;
        }
        self.print_used(f)?;
        for function in self
            .functions
            .values()
            .filter(|function| !function.symbol.dead)
        {
            write!(f, "\n{}", self.display_function(function))?;
        }
        self.print_metadata(f)
    }
}

impl Symbol {
    fn name(&self) -> impl Display {
        let is_plain = self
            .name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
            && self.name.starts_with(|first: char| !first.is_ascii_digit());
        from_fn(move |f| match is_plain {
            true => write!(f, "@{}", self.name),
            false => write!(f, "@{}", quoted(self.name.as_bytes())),
        })
    }

    fn prefix(&self) -> impl Display {
        let linkage = match (self.linkage, self.one_definition) {
            (Linkage::External, _) => "",
            (Linkage::ExternWeak, _) => "extern_weak ",
            (Linkage::AvailableExternally, _) => "available_externally ",
            (Linkage::LinkOnce, false) => "linkonce ",
            (Linkage::LinkOnce, true) => "linkonce_odr ",
            (Linkage::Weak, false) => "weak ",
            (Linkage::Weak, true) => "weak_odr ",
            (Linkage::Common, _) => "common ",
            (Linkage::Appending, _) => "appending ",
            (Linkage::Internal, _) => "internal ",
            (Linkage::Private, _) => "private ",
        };
        let visibility = match self.visibility {
            _ if self.linkage.is_local() => "",
            Visibility::Hidden => "hidden ",
            Visibility::Protected => "protected ",
            Visibility::Default if self.dso_local => "dso_local ",
            Visibility::Default => "",
        };
        from_fn(move |f| write!(f, "{linkage}{visibility}"))
    }

    fn placement(&self, separator: &str) -> impl Display {
        from_fn(move |f| {
            self.section
                .iter()
                .try_for_each(|name| write!(f, "{separator}section {}", quoted(name.as_bytes())))?;
            self.align
                .iter()
                .try_for_each(|align| write!(f, "{separator}align {}", align.bytes()))
        })
    }
}

const FUNCTION_FLAGS: [(FunctionFlags, &str); 6] = [
    (FunctionFlags::ALWAYS_INLINE, "alwaysinline"),
    (FunctionFlags::NO_INLINE, "noinline"),
    (FunctionFlags::OPT_NONE, "optnone"),
    (FunctionFlags::CONVERGENT, "convergent"),
    (FunctionFlags::NO_RETURN, "noreturn"),
    (FunctionFlags::WILL_RETURN, "willreturn"),
];

const PARAM_FLAGS: [(ParamFlags, &str); 11] = [
    (ParamFlags::NON_NULL, "nonnull"),
    (ParamFlags::ZERO_EXTEND, "zeroext"),
    (ParamFlags::SIGN_EXTEND, "signext"),
    (ParamFlags::IN_REG, "inreg"),
    (ParamFlags::NO_ALIAS, "noalias"),
    (ParamFlags::READ_ONLY, "readonly"),
    (ParamFlags::WRITE_ONLY, "writeonly"),
    (ParamFlags::BY_VAL, "byval"),
    (ParamFlags::BY_REF, "byref"),
    (ParamFlags::STRUCT_RETURN, "sret"),
    (ParamFlags::GRID_CONSTANT, "\"nvvm.grid_constant\""),
];

fn function_attributes(attributes: &Attributes) -> impl Display {
    from_fn(move |f| {
        let flags = attributes.flags;
        FUNCTION_FLAGS
            .iter()
            .filter(|(flag, _)| flags.contains(*flag))
            .try_for_each(|(_, name)| write!(f, " {name}"))?;
        f.write_str(
            match (
                flags.contains(FunctionFlags::NO_READS),
                flags.contains(FunctionFlags::NO_WRITES),
            ) {
                (true, true) => " memory(none)",
                (true, false) => " memory(write)",
                (false, true) => " memory(read)",
                (false, false) => "",
            },
        )?;
        let mut strings: Vec<_> = attributes.strings.iter().collect();
        strings.sort_by_key(|(key, _)| key);
        strings.dedup_by_key(|(key, _)| key);
        strings.iter().try_for_each(|(key, value)| {
            write!(
                f,
                " {}={}",
                quoted(key.as_bytes()),
                quoted(value.as_bytes())
            )
        })
    })
}

fn in_address_space(space: u32) -> impl Display {
    from_fn(move |f| {
        if space == 0 {
            Ok(())
        } else {
            write!(f, " addrspace({space})")
        }
    })
}

impl Module {
    fn is_for_amd(&self) -> bool {
        self.triple
            .as_deref()
            .is_some_and(|triple| triple.starts_with("amd"))
    }

    fn print_global(&self, f: &mut Formatter<'_>, global: &Global) -> fmt::Result {
        let is_external =
            global.initializer.is_none() && global.symbol.linkage == Linkage::External;
        let (symbol, external) = (&global.symbol, if is_external { "external " } else { "" });
        write!(
            f,
            "{} = {external}{}addrspace({}) ",
            symbol.name(),
            symbol.prefix(),
            global.address_space
        )?;
        f.write_str(if global.externally_initialized {
            "externally_initialized "
        } else {
            ""
        })?;
        write!(
            f,
            "{} {}",
            if global.is_constant {
                "constant"
            } else {
                "global"
            },
            self.types.display(global.ty)
        )?;
        global
            .initializer
            .iter()
            .try_for_each(|&value| write!(f, " {}", self.display_constant(value)))?;
        write!(f, "{}", symbol.placement(", "))?;
        if let Some(first) = global.fixed_address {
            let end = first.wrapping_add(1);
            write!(f, ", !absolute_symbol !{{i32 {first}, i32 {end}}}")?;
        }
        writeln!(f)
    }

    fn print_used(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let globals = self
            .globals
            .values()
            .map(|global| (&global.symbol, global.address_space));
        let symbols = globals.chain(
            self.functions
                .values()
                .map(|function| (&function.symbol, 0)),
        );
        let members = symbols
            .filter(|(symbol, _)| symbol.used && !symbol.dead)
            .map(|(symbol, space)| match space {
                0 => format!("ptr {}", symbol.name()),
                _ => format!(
                    "ptr addrspacecast (ptr addrspace({space}) {} to ptr)",
                    symbol.name()
                ),
            });
        match members.collect::<Vec<_>>() {
            members if members.is_empty() => Ok(()),
            members => writeln!(
                f,
                "@llvm.used = appending global [{} x ptr] [{}]",
                members.len(),
                members.join(", ")
            ),
        }
    }

    /// Node 0 marks the loops that must not be unrolled.
    fn print_metadata(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\n!0 = distinct !{{!0, !{{!\"llvm.loop.unroll.disable\"}}}}"
        )?;
        let flag = |(name, value): &(String, u64)| {
            format!("i32 1, !{}, i32 {value}", quoted(name.as_bytes()))
        };
        let annotations = self
            .globals
            .values()
            .filter(|global| !global.symbol.dead)
            .flat_map(|global| {
                let pointer = format!(
                    "ptr{} {}",
                    in_address_space(global.address_space),
                    global.symbol.name()
                );
                global
                    .annotations
                    .iter()
                    .map(move |key| format!("{pointer}, !{}, i32 1", quoted(key.as_bytes())))
            });
        let formats = self.printf_formats.iter();
        let formats = formats.map(|format| format!("!{}", quoted(format.as_bytes())));
        let lists = [
            ("llvm.printf.fmts", formats.collect()),
            ("llvm.module.flags", self.flags.iter().map(flag).collect()),
            ("nvvm.annotations", Vec::from_iter(annotations)),
        ];
        let mut next = 1;
        for (name, nodes) in lists.iter().filter(|(_, nodes)| !nodes.is_empty()) {
            let numbers = next..next + nodes.len();
            next = numbers.end;
            writeln!(
                f,
                "!{name} = !{{{}}}",
                separated(numbers.clone().map(|number| format!("!{number}")))
            )?;
            numbers
                .zip(nodes)
                .try_for_each(|(number, node)| writeln!(f, "!{number} = !{{{node}}}"))?;
        }
        Ok(())
    }

    fn param_attributes(&self, param: ParamAttributes) -> impl Display {
        from_fn(move |f| {
            for (flag, name) in PARAM_FLAGS
                .iter()
                .filter(|(flag, _)| param.flags.contains(*flag))
            {
                write!(f, " {name}")?;
                let pointee = param
                    .pointee
                    .filter(|_| flag.intersects(ParamFlags::WITH_POINTEE));
                pointee
                    .iter()
                    .try_for_each(|&pointee| write!(f, "({})", self.types.display(pointee)))?;
            }
            param
                .align
                .iter()
                .try_for_each(|align| write!(f, " align {}", align.bytes()))?;
            param
                .stack_align
                .iter()
                .try_for_each(|align| write!(f, " alignstack({})", align.bytes()))?;
            if param.dereferenceable == 0 {
                Ok(())
            } else {
                write!(f, " dereferenceable({})", param.dereferenceable)
            }
        })
    }

    fn convention(&self, convention: CallingConvention) -> impl Display {
        from_fn(move |f| match convention {
            CallingConvention::Device => Ok(()),
            CallingConvention::Kernel => f.write_str(if self.is_for_amd() {
                " amdgpu_kernel"
            } else {
                " ptx_kernel"
            }),
            CallingConvention::Other(number) => write!(f, " cc {number}"),
        })
    }

    pub fn display_function(&self, function: &Function) -> impl Display {
        from_fn(move |f| {
            let (symbol, attributes) = (&function.symbol, &function.attributes);
            let signature = self.signature(function.signature);
            let start = format!(
                "{} {}",
                if function.body.is_some() {
                    "define"
                } else {
                    "declare"
                },
                symbol.prefix()
            );
            let (convention, result) = (
                self.convention(function.convention),
                self.param_attributes(attributes.result),
            );
            write!(
                f,
                "{}{convention}{result} {}",
                start.trim_end(),
                self.types.display(signature.result)
            )?;
            let params = signature.params.iter().enumerate().map(|(index, &ty)| {
                format!(
                    "{}{} %v{index}",
                    self.types.display(ty),
                    self.param_attributes(attributes.param(index))
                )
            });
            let params = separated(params.chain(signature.variadic.then(|| "...".to_owned())));
            write!(
                f,
                " {}({params}){}{}",
                symbol.name(),
                function_attributes(attributes),
                symbol.placement(" ")
            )?;
            let Some(body) = &function.body else {
                return writeln!(f);
            };
            writeln!(f, " {{")?;
            for (id, block) in &body.blocks {
                match block.unroll {
                    Unroll::Unspecified => writeln!(f, "{id}:")?,
                    hint => writeln!(f, "{id}: ; unroll: {hint:?}")?,
                }
                block
                    .insts
                    .iter()
                    .try_for_each(|&inst| writeln!(f, "  {}", self.display_inst(body, inst)))?;
            }
            writeln!(f, "}}")
        })
    }
}
