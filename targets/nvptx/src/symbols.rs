//! The names, linkage and state spaces of a module's symbols.

use std::borrow::Cow;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;
use warpwave_core::ir::{BlockId, FunctionId, GlobalId, Linkage, Module, Symbol, address_space};
use warpwave_core::{Error, Result};

use crate::text::{Print, put};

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
    /// Ends the names of parameters, labels and frames, so that none hides a symbol. It is nearly always empty.
    pub local_suffix: String,
}

impl<'a> Names<'a> {
    pub(crate) fn new(module: &'a Module) -> Names<'a> {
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
        let mut names = Names {
            functions: functions().map(&mut name_of).collect(),
            globals: globals().map(&mut name_of).collect(),
            aliases: aliases().map(&mut name_of).collect(),
            local_suffix: String::new(),
        };
        if names.all().any(looks_local) {
            let endings: FxHashSet<_> = names
                .all()
                .filter_map(|name| name.rsplit('$').next())
                .collect();
            let unused = (0..=endings.len()).find(|number| !endings.contains(&*number.to_string()));
            names.local_suffix =
                format!("${}", unused.expect("there are more numbers than endings"));
        }
        names
    }

    fn all(&self) -> impl Iterator<Item = &str> {
        let symbols = self.functions.values().chain(self.globals.values());
        symbols.chain(&self.aliases).map(|name| &**name)
    }

    pub(crate) fn local(&'a self, local: Local<'a>) -> LocalName<'a> {
        LocalName(local, &self.local_suffix)
    }
}

/// What a function declares under a name that the compiler makes up.
#[derive(Clone, Copy)]
pub(crate) enum Local<'a> {
    Param {
        function: &'a str,
        index: u32,
    },
    Result,
    CallArgument(u32),
    CallResult,
    CallPrototype(u32),
    Label(BlockId),
    /// The label after the copies that only a block's taken branch makes.
    NotTaken(BlockId),
    /// The `.local` array that holds the allocas.
    Frame,
}

#[derive(Clone, Copy)]
pub(crate) struct LocalName<'a>(Local<'a>, &'a str);

impl Print for LocalName<'_> {
    fn print(&self, out: &mut Vec<u8>) {
        match self.0 {
            Local::Param { function, index } => put!(*out, function, "_param_", index),
            Local::Result => put!(*out, "func_retval0"),
            Local::CallArgument(index) => put!(*out, "param", index),
            Local::CallResult => put!(*out, "retval0"),
            Local::CallPrototype(number) => put!(*out, "prototype_", number),
            Local::Label(block) => put!(*out, "$L__BB", block.as_u32()),
            Local::NotTaken(block) => put!(*out, "$L__else", block.as_u32()),
            Local::Frame => put!(*out, "__local_depot"),
        }
        if !self.1.is_empty() {
            put!(*out, self.1);
        }
    }
}

/// Whether some [`Local`] could have this name.
fn looks_local(name: &str) -> bool {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    stem.ends_with("_param_")
        || matches!(
            stem,
            "func_retval"
                | "param"
                | "retval"
                | "prototype_"
                | "$L__BB"
                | "$L__else"
                | "__local_depot"
        )
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The words that ptxas keeps for itself.
const RESERVED: [&str; 7] = ["", "_", "$", "WARP_SZ", "A7", "function_name", "inlined_at"];

fn is_identifier(name: &str) -> bool {
    name.bytes().all(is_identifier_byte)
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && !RESERVED.contains(&name)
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
