//! The names, linkage and state spaces of a module's symbols.

use std::borrow::Cow;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;
use warpwave_core::ir::{FunctionId, GlobalId, Linkage, Module, Symbol, address_space};
use warpwave_core::{Error, Result};

/// The shared memory of all the blocks of a cluster.
pub(crate) const CLUSTER_SPACE: u32 = 7;
/// The address space of a kernel's parameters.
pub(crate) const PARAM_SPACE: u32 = 101;

/// The suffix that names an address space in an instruction. The generic one has none.
pub(crate) fn state_space(space: u32) -> Result<&'static str> {
    Ok(match space {
        address_space::GENERIC => "",
        address_space::GLOBAL => ".global",
        address_space::SHARED => ".shared",
        address_space::CONSTANT => ".const",
        address_space::PRIVATE => ".local",
        CLUSTER_SPACE => ".shared::cluster",
        PARAM_SPACE => ".param",
        _ => {
            return Err(Error::unsupported(format!(
                "address space {space}, which PTX does not have"
            )));
        }
    })
}

/// The directive that a declaration or a definition starts with.
pub(crate) fn linkage(symbol: &Symbol, is_defined: bool) -> &'static str {
    match symbol.linkage {
        _ if !is_defined => ".extern ",
        Linkage::Internal | Linkage::Private => "",
        Linkage::External | Linkage::Appending => ".visible ",
        _ => ".weak ",
    }
}

/// What each symbol is called in PTX, which allows only letters, digits, `_` and `$`.
pub(crate) struct Names<'a> {
    pub functions: PrimaryMap<FunctionId, Cow<'a, str>>,
    pub globals: PrimaryMap<GlobalId, Cow<'a, str>>,
    pub aliases: Vec<Cow<'a, str>>,
}

impl<'a> Names<'a> {
    pub fn new(module: &'a Module) -> Names<'a> {
        let functions = || module.functions.values().map(|function| &function.symbol);
        let globals = || module.globals.values().map(|global| &global.symbol);
        let aliases = || module.aliases.iter().map(|alias| &alias.symbol);
        // Filled when the first name has to change.
        let mut taken: FxHashSet<Cow<'a, str>> = FxHashSet::default();
        let mut name_of = |symbol: &'a Symbol| {
            if is_identifier(&symbol.name) || symbol.dead || symbol.is_reserved() {
                return Cow::Borrowed(&*symbol.name);
            }
            if taken.is_empty() {
                taken.extend(
                    functions()
                        .chain(globals())
                        .chain(aliases())
                        .map(|symbol| Cow::Borrowed(&*symbol.name)),
                );
            }
            let stem = respell(&symbol.name);
            let mut name = Cow::<str>::Owned(stem.clone());
            let mut number = taken.len();
            while !taken.insert(name.clone()) {
                name = format!("{stem}${number}").into();
                number += 1;
            }
            name
        };
        Names {
            functions: functions().map(&mut name_of).collect(),
            globals: globals().map(&mut name_of).collect(),
            aliases: aliases().map(&mut name_of).collect(),
        }
    }
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

fn is_identifier(name: &str) -> bool {
    !matches!(
        name.as_bytes(),
        [] | [b'_' | b'$'] | [b'0'..=b'9', ..] | b"WARP_SZ"
    ) && name.bytes().all(is_identifier_byte)
}

/// Spells each forbidden character `_$_`, as LLVM does.
fn respell(name: &str) -> String {
    let spelled = name.replace(
        |character: char| !u8::try_from(character).is_ok_and(is_identifier_byte),
        "_$_",
    );
    if is_identifier(&spelled) {
        spelled
    } else {
        format!("__unnamed_{spelled}")
    }
}
