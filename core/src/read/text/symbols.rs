//! Functions, variables and aliases.

use super::cursor::{Name, unescape};
use super::{Key, Lazy, Parser, defined_twice};
use crate::ir::*;
use crate::read::assembler::{Callee, alignment, calling_convention, is_used_list};
use crate::read::metadata::{ABSOLUTE_SYMBOL, Metadata};
use crate::{Error, Position, Result};

/// What is left of a symbol after its header, to be parsed once every symbol is known.
pub(super) enum Remainder<'a> {
    Nothing,
    /// `global` is `None` for `llvm.used`.
    Variable {
        global: Option<GlobalId>,
        ty: TypeId,
        has_initializer: bool,
    },
    Alias(Name<'a>, Symbol),
    Body(FunctionId, Vec<Option<Name<'a>>>),
}

/// LLVM's number for each calling convention that GPU code uses.
const CONVENTIONS: [(&str, u32); 20] = [
    ("ptx_kernel", 71),
    ("amdgpu_kernel", 91),
    ("ccc", 0),
    ("fastcc", 8),
    ("coldcc", 9),
    ("ptx_device", 72),
    ("spir_func", 75),
    ("spir_kernel", 76),
    ("amdgpu_vs", 87),
    ("amdgpu_gs", 88),
    ("amdgpu_ps", 89),
    ("amdgpu_cs", 90),
    ("amdgpu_hs", 93),
    ("amdgpu_ls", 95),
    ("amdgpu_es", 96),
    ("amdgpu_gfx", 100),
    ("amdgpu_cs_chain", 104),
    ("amdgpu_cs_chain_preserve", 105),
    ("amdgpu_gfx_whole_wave", 124),
    ("tailcc", 18),
];

impl<'a> Parser<'a> {
    pub(super) fn symbol_header(&mut self, end: Position) -> Result<Remainder<'a>> {
        if self.input.peek() == b'@' {
            self.variable_header()
        } else {
            self.function_header(end)
        }
    }

    fn bind(&mut self, name: Name<'a>, meaning: Lazy<Callee>, position: Position) -> Result<()> {
        match self.symbols.insert(name.into(), meaning) {
            Some(_) => Err(defined_twice('@', name).at(position)),
            None => Ok(()),
        }
    }

    fn emitted_name(&mut self, name: Name) -> String {
        match name {
            Name::Number(_) => self.out.symbol_name(b""),
            Name::Text(raw) => self.out.symbol_name(&unescape(raw)),
        }
    }

    /// What a name after `@` stands for, if it is declared.
    pub(super) fn symbol(&mut self, name: Name<'a>) -> Result<Option<Callee>> {
        let key = Key::from(name);
        let position = match self.symbols.get(&key) {
            None => return Ok(None),
            Some(&Lazy::Done(meaning)) => return Ok(Some(meaning)),
            Some(Lazy::InProgress) => {
                return Err(Error::invalid(format!(
                    "the alias @{name} stands for itself"
                )));
            }
            Some(&Lazy::At(position)) => position,
        };
        self.symbols.insert(key.clone(), Lazy::InProgress);
        let meaning = Callee::Value(
            self.visit(position, |parser| parser.nested("aliases", Parser::aliasee))?
                .into(),
        );
        self.symbols.insert(key, Lazy::Done(meaning));
        Ok(Some(meaning))
    }

    fn aliasee(&mut self) -> Result<ConstantId> {
        if self.input.peek_word().is_empty() || self.is_at_type() {
            self.typed_constant()
        } else {
            self.expression()
        }
    }

    /// Also tells whether the linkage was written as one that a declaration has.
    fn linkage_and_visibility(&mut self, position: Position) -> (Symbol, bool) {
        let mut symbol = Symbol {
            position,
            ..Symbol::default()
        };
        let mut is_external = false;
        loop {
            let word = self.input.peek_word();
            symbol.one_definition |= matches!(word, b"linkonce_odr" | b"weak_odr");
            is_external |= matches!(word, b"external" | b"extern_weak");
            match word {
                b"private" => symbol.linkage = Linkage::Private,
                b"internal" => symbol.linkage = Linkage::Internal,
                b"available_externally" => symbol.linkage = Linkage::AvailableExternally,
                b"linkonce" | b"linkonce_odr" => symbol.linkage = Linkage::LinkOnce,
                b"weak" | b"weak_odr" => symbol.linkage = Linkage::Weak,
                b"common" => symbol.linkage = Linkage::Common,
                b"appending" => symbol.linkage = Linkage::Appending,
                b"extern_weak" => symbol.linkage = Linkage::ExternWeak,
                b"hidden" => symbol.visibility = Visibility::Hidden,
                b"protected" => symbol.visibility = Visibility::Protected,
                b"dso_local" => symbol.dso_local = true,
                b"external"
                | b"default"
                | b"dso_preemptable"
                | b"dllimport"
                | b"dllexport"
                | b"unnamed_addr"
                | b"local_unnamed_addr" => {}
                _ => break,
            }
            self.input.advance(word.len());
        }
        symbol.dso_local |= symbol.linkage.is_local() || symbol.visibility != Visibility::Default;
        (symbol, is_external)
    }

    fn variable_header(&mut self) -> Result<Remainder<'a>> {
        let position = self.input.position();
        let name = self.input.name()?;
        self.input.expect(b'=')?;
        let (mut symbol, is_external) = self.linkage_and_visibility(position);
        symbol.name = self.emitted_name(name);
        if let word @ (b"thread_local" | b"ifunc") = self.input.peek_word() {
            return Err(Error::unsupported(format!(
                "{} symbols",
                word.escape_ascii()
            )));
        }
        if self.input.eat_word("alias") {
            self.ty()?;
            self.input.expect(b',')?;
            self.bind(name, Lazy::At(self.input.position()), position)?;
            return Ok(Remainder::Alias(name, symbol));
        }
        let address_space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.input.eat_word("externally_initialized");
        let is_constant = self.input.eat_word("constant");
        if !is_constant {
            self.input.expect_word("global")?;
        }
        let (ty, has_initializer) = (self.ty()?, !is_external);
        if is_used_list(&symbol.name) {
            return Ok(Remainder::Variable {
                global: None,
                ty,
                has_initializer,
            });
        }
        let global = Global {
            is_constant,
            externally_initialized,
            ..Global::new(symbol, ty, address_space)
        };
        let (global, address) = self.out.add_global(global);
        self.bind(name, Lazy::Done(Callee::Value(address.into())), position)?;
        Ok(Remainder::Variable {
            global: Some(global),
            ty,
            has_initializer,
        })
    }

    pub(super) fn variable_remainder(
        &mut self,
        global: Option<GlobalId>,
        ty: TypeId,
        has_initializer: bool,
    ) -> Result<()> {
        let initializer = has_initializer.then(|| self.constant(ty)).transpose()?;
        let (mut section, mut align) = (None, None);
        while self.input.eat(b',') {
            if self.input.peek() == b'!' {
                match (self.input.name()?, global) {
                    (Name::Text(ABSOLUTE_SYMBOL), Some(global)) => {
                        let range = self.node()?;
                        self.fix_address(global, range)?;
                    }
                    _ => self.skip_node()?,
                }
            } else if self.input.eat_word("section") {
                section = Some(self.input.string()?);
            } else if self.input.eat_word("align") {
                align = Some(alignment(self.input.number()?)?);
            } else if self.input.word().is_empty() {
                return Err(self.input.expected("a property of a variable"));
            } else if matches!(self.input.peek(), b'(' | b'"') {
                self.input.skip()?;
            }
        }
        // Attributes may follow. As in LLVM, an `align` without a comma is one of them and means nothing.
        while matches!(self.input.peek(), b'#' | b'"') || self.input.eat_word("align") {
            self.function_attribute(&mut Attributes::default())?;
        }
        match global {
            Some(global) => {
                let global = &mut self.out.module.globals[global];
                (
                    global.initializer,
                    global.symbol.section,
                    global.symbol.align,
                ) = (initializer, section, align);
            }
            None => initializer
                .into_iter()
                .for_each(|list| self.out.mark_used(list)),
        }
        Ok(())
    }

    pub(super) fn alias_remainder(
        &mut self,
        name: Name<'a>,
        mut symbol: Symbol,
        end: Position,
    ) -> Result<()> {
        if let Some(Lazy::Done(_)) = self.symbols.get(&Key::from(name)) {
            symbol.make_final();
        }
        if let Some(Callee::Value(value)) = self.symbol(name)? {
            self.out
                .module
                .aliases
                .extend(value.as_constant().map(|aliasee| Alias { symbol, aliasee }));
        }
        self.input.seek(end);
        Ok(())
    }

    pub(super) fn calling_convention(&mut self) -> Result<CallingConvention> {
        let word = self.input.peek_word();
        let number = if let Some(&(_, number)) =
            CONVENTIONS.iter().find(|(name, _)| name.as_bytes() == word)
        {
            self.input.advance(word.len());
            number
        } else if let [b'c', b'c'] | [b'c', b'c', b'0'..=b'9', ..] = word {
            self.input.advance(2);
            self.input.number()?
        } else if word.ends_with(b"cc") {
            return Err(Error::unsupported(format!(
                "the calling convention {}",
                word.escape_ascii()
            )));
        } else {
            0
        };
        Ok(calling_convention(number))
    }

    fn function_header(&mut self, end: Position) -> Result<Remainder<'a>> {
        let is_definition = self.input.word() == b"define";
        while self.input.peek() == b'!' {
            self.input.name()?;
            self.skip_node()?;
        }
        let (mut symbol, _) = self.linkage_and_visibility(Position::NONE);
        let convention = self.calling_convention()?;
        let mut attributes = Attributes {
            result: self.param_attributes(None)?,
            ..Attributes::default()
        };
        let result = self.ty()?;
        let position = self.input.position();
        if self.input.peek() != b'@' {
            return Err(self.input.expected("the name of a function"));
        }
        let name = self.input.name()?;
        (symbol.name, symbol.position) = (self.emitted_name(name), position);
        let (signature, names) = self.parameters(result, &mut attributes)?;
        let address_space = self.function_properties(&mut symbol, &mut attributes, end)?;
        let function = Function {
            symbol,
            signature,
            convention,
            attributes,
            param_names: Vec::new(),
            body: None,
        };
        if function.symbol.is_reserved() {
            if is_definition {
                return Err(Error::invalid("an intrinsic cannot have a body").at(position));
            }
            let meaning = self.out.add_intrinsic(function);
            self.bind(name, Lazy::Done(meaning), position)?;
            return Ok(Remainder::Nothing);
        }
        let (function, address) = self.out.add_function(function, address_space);
        self.bind(name, Lazy::Done(Callee::Value(address.into())), position)?;
        Ok(if is_definition {
            Remainder::Body(function, names)
        } else {
            Remainder::Nothing
        })
    }

    fn parameters(
        &mut self,
        result: TypeId,
        attributes: &mut Attributes,
    ) -> Result<(TypeId, Vec<Option<Name<'a>>>)> {
        let (mut params, mut names, mut variadic) = (Vec::new(), Vec::new(), false);
        self.input.expect(b'(')?;
        while !variadic && self.input.next_item(b')', params.is_empty())? {
            variadic = self.input.eat_word("...");
            if variadic {
                self.input.expect(b')')?;
            } else {
                params.push(self.ty()?);
                attributes
                    .params
                    .push(self.param_attributes(self.type_state.pointee)?);
                names.push(
                    (self.input.peek() == b'%')
                        .then(|| self.input.name())
                        .transpose()?,
                );
            }
        }
        Ok((
            self.out.compound_type(Type::Function {
                result,
                params: params.into(),
                variadic,
            })?,
            names,
        ))
    }

    /// What follows the parameters. Returns the function's address space.
    fn function_properties(
        &mut self,
        symbol: &mut Symbol,
        attributes: &mut Attributes,
        end: Position,
    ) -> Result<u32> {
        let mut address_space = 0;
        while self.input.position() < end && !matches!(self.input.peek(), b'{' | b'!') {
            if self.input.eat_word("section") {
                symbol.section = Some(self.input.string()?);
            } else if self.input.eat_word("align") {
                symbol.align = Some(alignment(self.input.number()?)?);
            } else if self.input.eat_word("partition") {
                self.input.raw_string()?;
            } else if let Some(space) = self.address_space()? {
                address_space = space;
            } else if self.input.eat_word("personality") {
                // Only the instructions of exception handling use it, and they are refused. It may be declared later.
                let ty = self.ty()?;
                if self.input.peek() == b'@' {
                    self.input.name()?;
                } else {
                    self.constant(ty)?;
                }
            } else if let word @ (b"gc" | b"prefix" | b"prologue") = self.input.peek_word() {
                return Err(Error::unsupported(format!(
                    "functions with '{}'",
                    word.escape_ascii()
                )));
            } else {
                self.function_attribute(attributes)?;
            }
        }
        Ok(address_space)
    }

    pub(super) fn function_attachments(&mut self, function: FunctionId) -> Result<()> {
        while self.input.eat(b'!') {
            let kind = self.input.word();
            let node = self.node()?;
            self.attach_to_function(function, kind, node)?;
        }
        Ok(())
    }
}
