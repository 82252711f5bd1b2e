//! Libraries, and copying what a module needs out of them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bitcode;
use crate::ir::*;
use crate::{Error, Result};

/// A module to take definitions from. Any number of compilations and threads can share one.
pub struct Library {
    source: Mutex<Source>,
    /// The definitions that other modules can refer to.
    exports: FxHashMap<String, Item>,
}

enum Source {
    Whole(Box<Module>),
    /// Reads each body when it is first needed.
    Lazy(Box<bitcode::Reader<'static>>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Function(FunctionId),
    Global(GlobalId),
}

impl Item {
    fn all(module: &Module) -> impl Iterator<Item = Item> + use<> {
        module
            .functions
            .keys()
            .map(Item::Function)
            .chain(module.globals.keys().map(Item::Global))
    }

    fn symbol(self, module: &Module) -> &Symbol {
        match self {
            Item::Function(function) => &module.functions[function].symbol,
            Item::Global(global) => &module.globals[global].symbol,
        }
    }

    fn is_defined(self, module: &Module) -> bool {
        match self {
            Item::Function(function) => module.functions[function].body.is_some(),
            Item::Global(global) => module.globals[global].initializer.is_some(),
        }
    }

    fn of(constant: &Constant) -> Option<Item> {
        match *constant {
            Constant::Function(function) => Some(Item::Function(function)),
            Constant::Global(global) => Some(Item::Global(global)),
            _ => None,
        }
    }
}

impl Source {
    fn module(&self) -> &Module {
        match self {
            Source::Whole(module) => module,
            Source::Lazy(reader) => reader.module(),
        }
    }

    fn defines(&self, item: Item) -> bool {
        match (self, item) {
            (Source::Lazy(reader), Item::Function(function))
                if reader.has_unread_body(function) =>
            {
                true
            }
            _ => item.is_defined(self.module()),
        }
    }
}

impl Library {
    /// Takes text or bitcode. A fault in a bitcode function shows only when a module needs that function.
    pub fn new(bytes: &[u8]) -> Result<Library> {
        let source = if bitcode::is_bitcode(bytes) {
            let reader = bitcode::Reader::open(bytes.to_vec().into())?;
            verify(reader.module())?;
            Source::Lazy(reader.into())
        } else {
            Source::Whole(super::read(bytes)?.into())
        };
        let module = source.module();
        let symbols = Item::all(module).map(|item| (item.symbol(module), item));
        let aliases = module
            .aliases
            .iter()
            .filter_map(|alias| Some((&alias.symbol, Item::of(&module.constants[alias.aliasee])?)));
        let exported = symbols
            .chain(aliases)
            .filter(|&(symbol, item)| !symbol.linkage.is_local() && source.defines(item));
        let exports = exported
            .map(|(symbol, item)| (symbol.name.clone(), item))
            .collect();
        Ok(Library {
            source: Mutex::new(source),
            exports,
        })
    }

    /// The same, for an interface that is handed libdevice's bytes for every kernel. The process keeps the last of
    /// NVIDIA's libraries open, since opening it takes a fifth of a small compilation.
    #[doc(hidden)]
    pub fn shared(bytes: &[u8]) -> Result<Arc<Library>> {
        static LAST: Mutex<Option<(Vec<u8>, Arc<Library>)>> = Mutex::new(None);
        let last = || LAST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, library)) = last().as_ref().filter(|(known, _)| known == bytes) {
            return Ok(Arc::clone(library));
        }
        let library = Arc::new(Library::new(bytes)?);
        if library.is_nvidias() {
            *last() = Some((bytes.to_vec(), Arc::clone(&library)));
        }
        Ok(library)
    }

    /// Whether this is libdevice, or another library with the triple that NVIDIA gives its own.
    pub fn is_nvidias(&self) -> bool {
        self.source()
            .module()
            .triple
            .as_deref()
            .is_some_and(|triple| triple.ends_with("-gpulibs"))
    }

    fn source(&self) -> MutexGuard<'_, Source> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Defines each symbol that `module` declares and `library` has, with all that it needs in turn, as internal symbols.
pub fn link(module: &mut Module, library: &Library) -> Result<()> {
    link_once(module, library).map(drop)
}

/// Links libraries that may need each other. Where two define a symbol, the first that is asked for it wins.
pub fn link_all<'a>(
    module: &mut Module,
    libraries: impl Iterator<Item = &'a Library> + Clone,
) -> Result<()> {
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for library in libraries.clone() {
            has_grown |= link_once(module, library)?;
        }
    }
    Ok(())
}

/// Adds all that `other` exports to `module`, with the linkage that it has, as `llvm-link` does.
pub fn merge(module: &mut Module, other: &Library) -> Result<()> {
    let mut source = other.source();
    let mut linker = Linker::new(module, Vec::new(), true);
    for theirs in Item::all(source.module()) {
        let symbol = theirs.symbol(source.module());
        if !source.defines(theirs) || symbol.linkage.is_local() && !symbol.used {
            continue;
        }
        let queued = linker.pending.len();
        let own = linker.item(&source, theirs);
        let is_strong = |symbol: &Symbol| symbol.linkage == Linkage::External;
        match (
            own.is_defined(linker.module),
            is_strong(own.symbol(linker.module)),
            is_strong(symbol),
        ) {
            _ if linker.pending.len() > queued => {}
            (true, true, true) => {
                return Err(Error::invalid(format!(
                    "@{} is defined in two modules",
                    symbol.name
                )));
            }
            (true, _, false) => {}
            _ => linker.pending.push((theirs, own)),
        }
    }
    for flag in &source.module().flags {
        if linker.module.flag(&flag.0).is_none() {
            linker.module.flags.push(flag.clone());
        }
    }
    let formats = &source.module().printf_formats;
    linker.module.printf_formats.extend_from_slice(formats);
    linker.run(&mut source)
}

/// Returns whether the module needed anything.
fn link_once(module: &mut Module, library: &Library) -> Result<bool> {
    let declared = Item::all(module).filter(|item| !item.is_defined(module));
    let wanted: Vec<_> = declared
        .filter_map(|own| Some((*library.exports.get(&own.symbol(module).name)?, own)))
        .collect();
    if wanted.is_empty() {
        return Ok(false);
    }
    Linker::new(module, wanted, false)
        .run(&mut library.source())
        .map(|()| true)
}

/// Each map leads from the library's ids to the module's.
struct Linker<'a> {
    module: &'a mut Module,
    names: FxHashMap<String, Item>,
    items: FxHashMap<Item, Item>,
    /// The definitions that are still to be copied.
    pending: Vec<(Item, Item)>,
    keeps_linkage: bool,
    /// The functions that were declared with a result which they lack, and that signature.
    false_results: FxHashMap<FunctionId, TypeId>,
    types: SecondaryMap<TypeId, Option<TypeId>>,
    constants: SecondaryMap<ConstantId, Option<ConstantId>>,
}

impl<'a> Linker<'a> {
    fn new(module: &'a mut Module, wanted: Vec<(Item, Item)>, keeps_linkage: bool) -> Linker<'a> {
        Linker {
            names: Item::all(module)
                .map(|item| (item.symbol(module).name.clone(), item))
                .collect(),
            items: wanted.iter().copied().collect(),
            pending: wanted,
            keeps_linkage,
            false_results: FxHashMap::default(),
            types: SecondaryMap::new(),
            constants: SecondaryMap::new(),
            module,
        }
    }

    fn run(mut self, source: &mut Source) -> Result<()> {
        let mut verifier = Verifier::default();
        while let Some((theirs, own)) = self.pending.pop() {
            if let (Source::Lazy(reader), Item::Function(function)) = (&mut *source, theirs) {
                reader.read_body(function)?;
                verifier.function(reader.module(), &reader.module().functions[function])?;
            }
            self.define(source, theirs, own)?;
        }
        if !self.false_results.is_empty() {
            for id in self.module.functions.keys() {
                self.drop_false_results(id)?;
            }
        }
        Ok(())
    }

    /// Whether a declaration fits the library's function. Numba declares a result for those with none, as `__nv_sincos`.
    fn fits(&mut self, own: FunctionId, library: &Module, theirs: FunctionId) -> bool {
        let wanted = self.ty(library, library.functions[theirs].signature);
        let stated = self.module.functions[own].signature;
        let [has, needs] = [stated, wanted].map(|ty| self.module.signature(ty));
        let only_adds_result = stated != wanted
            && needs.result == TypeId::VOID
            && (has.params, has.variadic) == (needs.params, needs.variadic);
        self.false_results
            .extend(only_adds_result.then_some((own, stated)));
        stated == wanted || only_adds_result
    }

    fn drop_false_results(&mut self, caller: FunctionId) -> Result<()> {
        let Some(mut body) = self.module.functions[caller].body.take() else {
            return Ok(());
        };
        let mut calls = FxHashSet::default();
        for inst in body.insts.keys() {
            let callee = body
                .operands(inst)
                .last()
                .and_then(|&last| self.module.function_of(last));
            if let (Op::Call { signature, .. }, Some(callee)) = (&mut body[inst].op, callee)
                && self.false_results.get(&callee) == Some(signature)
            {
                *signature = self.module.functions[callee].signature;
                body[inst].ty = TypeId::VOID;
                calls.insert(inst);
            }
        }
        let operands = body.insts.keys().flat_map(|inst| body.operands(inst));
        let used = operands
            .filter_map(|operand| operand.as_inst())
            .find(|inst| calls.contains(inst));
        let position = used.map(|call| body[call].origin.position);
        self.module.functions[caller].body = Some(body);
        position.map_or(Ok(()), |position| {
            Err(
                Error::invalid("this call's result is used, but the library's function has none")
                    .at(position),
            )
        })
    }

    fn define(&mut self, source: &Source, theirs: Item, own: Item) -> Result<()> {
        let library = source.module();
        let Symbol {
            name,
            position,
            used,
            ..
        } = own.symbol(self.module).clone();
        let original = theirs.symbol(library);
        let symbol = match self.keeps_linkage {
            true => Symbol {
                name,
                position,
                used: used || original.used,
                ..original.clone()
            },
            false => {
                let (linkage, align) = (Linkage::Internal, original.align);
                Symbol {
                    name,
                    position,
                    used,
                    linkage,
                    align,
                    dso_local: true,
                    ..Symbol::default()
                }
            }
        };
        match (theirs, own) {
            (Item::Function(theirs), Item::Function(own)) if self.fits(own, library, theirs) => {
                let body = library.functions[theirs]
                    .body
                    .clone()
                    .map(|body| self.body(source, body));
                self.module.functions[own] = Function {
                    body,
                    ..self.function(library, theirs, symbol)
                };
            }
            (Item::Global(theirs), Item::Global(own))
                if library.globals[theirs].address_space
                    == self.module.globals[own].address_space =>
            {
                let initializer = library.globals[theirs]
                    .initializer
                    .map(|value| self.constant(source, value));
                self.module.globals[own] = Global {
                    initializer,
                    ..self.global(library, theirs, symbol)
                };
            }
            _ => {
                return Err(Error::invalid(format!(
                    "the library gives @{} another type",
                    symbol.name
                ))
                .at(position));
            }
        }
        Ok(())
    }

    /// A declaration like the library's function.
    fn function(&mut self, library: &Module, function: FunctionId, symbol: Symbol) -> Function {
        let &Function {
            signature,
            convention,
            ref attributes,
            ref param_names,
            ..
        } = &library.functions[function];
        let mut attributes = attributes.clone();
        attributes
            .types_mut()
            .for_each(|ty| *ty = self.ty(library, *ty));
        Function {
            symbol,
            signature: self.ty(library, signature),
            convention,
            attributes,
            param_names: param_names.clone(),
            body: None,
        }
    }

    fn global(&mut self, library: &Module, global: GlobalId, symbol: Symbol) -> Global {
        let global = library.globals[global].clone();
        Global {
            symbol,
            ty: self.ty(library, global.ty),
            initializer: None,
            ..global
        }
    }

    /// The module's counterpart of a symbol that library code refers to.
    fn item(&mut self, source: &Source, theirs: Item) -> Item {
        if let Some(&own) = self.items.get(&theirs) {
            return own;
        }
        let (library, is_definition) = (source.module(), source.defines(theirs));
        let mut symbol = Symbol {
            position: crate::Position::NONE,
            used: false,
            ..theirs.symbol(library).clone()
        };
        let is_same = |own: &Item| {
            let is_private = symbol.linkage.is_local()
                || is_definition && own.symbol(self.module).linkage.is_local();
            !is_private && std::mem::discriminant(own) == std::mem::discriminant(&theirs)
        };
        let own = self
            .names
            .get(&symbol.name)
            .copied()
            .filter(is_same)
            .unwrap_or_else(|| {
                self.make_room(&mut symbol);
                let name = symbol.name.clone();
                let own = match theirs {
                    Item::Function(function) => {
                        let function = self.function(library, function, symbol);
                        Item::Function(self.module.functions.push(function))
                    }
                    Item::Global(global) => {
                        let global = self.global(library, global, symbol);
                        Item::Global(self.module.globals.push(global))
                    }
                };
                self.names.insert(name, own);
                self.pending.extend(is_definition.then_some((theirs, own)));
                own
            });
        self.items.insert(theirs, own);
        own
    }

    /// Settles a clash of names by renaming a symbol that nothing outside can refer to.
    fn make_room(&mut self, symbol: &mut Symbol) {
        let Some(&holder) = self.names.get(&symbol.name) else {
            return;
        };
        let mut free = format!("{}_{}", symbol.name, self.names.len());
        while self.names.contains_key(&free) {
            free += "_";
        }
        if self.keeps_linkage
            && !symbol.linkage.is_local()
            && holder.symbol(self.module).linkage.is_local()
        {
            self.names.insert(free.clone(), holder);
            match holder {
                Item::Function(function) => self.module.functions[function].symbol.name = free,
                Item::Global(global) => self.module.globals[global].symbol.name = free,
            }
        } else {
            symbol.name = free;
        }
    }

    fn body(&mut self, source: &Source, mut body: Body) -> Body {
        let library = source.module();
        body.insts
            .values_mut()
            .for_each(|inst| inst.origin = Origin::default());
        body.footprints.forget_records();
        body.map_types(|ty| self.ty(library, ty));
        body.map_constants(|constant| self.constant(source, constant));
        body
    }

    fn ty(&mut self, library: &Module, theirs: TypeId) -> TypeId {
        if let Some(own) = self.types[theirs] {
            return own;
        }
        let mut ty = library.types[theirs].clone();
        ty.parts_mut()
            .for_each(|part| *part = self.ty(library, *part));
        *self.types[theirs].insert(self.module.types.intern(ty))
    }

    fn constant(&mut self, source: &Source, theirs: ConstantId) -> ConstantId {
        if let Some(own) = self.constants[theirs] {
            return own;
        }
        let library = source.module();
        let mut constant =
            match Item::of(&library.constants[theirs]).map(|item| self.item(source, item)) {
                Some(Item::Function(function)) => Constant::Function(function),
                Some(Item::Global(global)) => Constant::Global(global),
                None => library.constants[theirs].clone(),
            };
        let (named, parts) = constant.parts_mut();
        named.into_iter().for_each(|ty| *ty = self.ty(library, *ty));
        parts
            .iter_mut()
            .for_each(|part| *part = self.constant(source, *part));
        let ty = self.ty(library, library.constants.type_of(theirs));
        *self.constants[theirs].insert(self.module.constants.intern(ty, constant))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_library_is_reused_only_for_the_same_bytes() {
        let open = |value: u32| {
            let text =
                format!("target triple = \"nvptx64-nvidia-gpulibs\"\n@x = global i32 {value}");
            Library::shared(text.as_bytes()).unwrap()
        };
        let first = open(1);
        assert!(Arc::ptr_eq(&first, &open(1)));
        assert!(!Arc::ptr_eq(&first, &open(2)));
    }
}
