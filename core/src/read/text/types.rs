//! Types. A typed pointer becomes an opaque one at once.

use super::cursor::{Cursor, decimal};
use super::{Key, Lazy, Parser};
use crate::ir::{Type, TypeId};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct TypeState {
    /// What the last type pointed to, if it was a typed pointer. Old attributes such as `byval` need it.
    pub pointee: Option<TypeId>,
    /// Whether a named type is being defined.
    is_defining: bool,
    /// Saves hashing the commonest pointer types.
    pointers: [Option<TypeId>; 8],
}

const UNSUPPORTED: [&[u8]; 5] = [b"x86_fp80", b"ppc_fp128", b"x86_mmx", b"x86_amx", b"target"];

/// Whether a type starts with this word.
pub(super) fn is_type_word(word: &[u8]) -> bool {
    match word {
        [b'i', b'0'..=b'9', ..] | b"ptr" | b"void" | b"float" | b"double" | b"half" | b"bfloat" => {
            true
        }
        _ => {
            matches!(word, b"fp128" | b"label" | b"metadata" | b"token")
                || UNSUPPORTED.contains(&word)
        }
    }
}

impl Parser<'_> {
    pub(super) fn is_at_type(&self) -> bool {
        is_type_word(self.input.peek_word())
    }

    #[inline]
    pub(super) fn ty(&mut self) -> Result<TypeId> {
        // The commonest types, where what follows cannot be a suffix.
        let (ty, length) = match *self.input.rest() {
            [b'i', b'3', b'2', b' ', b'%' | b'0'..=b'9', ..] => (TypeId::I32, 4),
            [b'i', b'6', b'4', b' ', b'%' | b'0'..=b'9', ..] => (TypeId::I64, 4),
            [b'p', b't', b'r', b' ', b'%', ..] => (TypeId::PTR, 4),
            [b'f', b'l', b'o', b'a', b't', b' ', b'%', ..] => (TypeId::FLOAT, 6),
            [b'f', b'l', b'o', b'a', b't', b',', ..] => (TypeId::FLOAT, 5),
            [b'i', b'3', b'2', b',', ..] => (TypeId::I32, 3),
            [b'i', b'6', b'4', b',', ..] => (TypeId::I64, 3),
            [b'p', b't', b'r', b',', ..] => (TypeId::PTR, 3),
            [b'i', b'8', b',', ..] => (TypeId::I8, 2),
            [b'i', b'1', b' ', b'%', ..] => (TypeId::I1, 3),
            _ => return self.any_type(),
        };
        self.input.advance_to_token(length);
        self.type_state.pointee = None;
        Ok(ty)
    }

    fn any_type(&mut self) -> Result<TypeId> {
        let ty = self.base_type()?;
        self.type_state.pointee = None;
        if matches!(self.input.peek(), b'*' | b'(' | b'a') {
            self.type_suffixes(ty)
        } else {
            Ok(ty)
        }
    }

    fn base_type(&mut self) -> Result<TypeId> {
        if let Some(&[space @ b'0'..=b'9', b')', ..]) =
            self.input.rest().strip_prefix(b"ptr addrspace(")
        {
            self.input.advance("ptr addrspace(0)".len());
            return Ok(self.pointer_type((space - b'0').into()));
        }
        let word = self.input.peek_word();
        let ty = match word {
            b"ptr" => {
                self.input.advance(3);
                let space = self.address_space()?;
                return Ok(self.pointer_type(space.unwrap_or(0)));
            }
            b"" => return self.recalled_compound_type(),
            b"void" => TypeId::VOID,
            b"i1" => TypeId::I1,
            b"i8" => TypeId::I8,
            b"i16" => TypeId::I16,
            b"i32" => TypeId::I32,
            b"i64" => TypeId::I64,
            b"half" => TypeId::HALF,
            b"bfloat" => TypeId::BFLOAT,
            b"float" => TypeId::FLOAT,
            b"double" => TypeId::DOUBLE,
            b"fp128" => self.out.module.types.intern(Type::Quad),
            b"label" => self.out.module.types.intern(Type::Label),
            b"metadata" => self.out.module.types.intern(Type::Metadata),
            b"token" => self.out.module.types.intern(Type::Token),
            _ if UNSUPPORTED.contains(&word)
                || word.strip_prefix(b"b").and_then(decimal).is_some() =>
            {
                return Err(
                    Error::unsupported(format!("the type {}", word.escape_ascii()))
                        .at(self.input.position()),
                );
            }
            _ => {
                let bits = word
                    .strip_prefix(b"i")
                    .and_then(decimal)
                    .ok_or_else(|| self.input.expected("a type"))?;
                self.out
                    .int_type(bits)
                    .map_err(|error| error.at(self.input.position()))?
            }
        };
        self.input.advance(word.len());
        Ok(ty)
    }

    #[inline]
    pub(super) fn pointer_type(&mut self, space: u32) -> TypeId {
        let types = &mut self.out.module.types;
        match self.type_state.pointers.get_mut(space as usize) {
            Some(cached) => *cached.get_or_insert_with(|| types.pointer(space)),
            None => types.pointer(space),
        }
    }

    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.input.eat_word("addrspace") {
            return Ok(None);
        }
        self.input.expect(b'(')?;
        let space = match self.input.peek() {
            b'"' => match self.input.raw_string()? {
                b"A" => self.out.module.types.layout().alloca_address_space,
                b"G" => crate::ir::address_space::GLOBAL,
                _ => 0,
            },
            _ => self.input.number()?,
        };
        self.input.expect(b')')?;
        Ok(Some(space))
    }

    fn type_suffixes(&mut self, mut ty: TypeId) -> Result<TypeId> {
        loop {
            if self.input.eat(b'(') {
                ty = self.nested("types", |parser| parser.function_type(ty))?;
                self.type_state.pointee = None;
            } else if self.input.peek() == b'*' || self.input.is_at("addrspace") {
                let space = self.address_space()?;
                self.input.expect(b'*')?;
                self.type_state.pointee = Some(ty);
                ty = self.pointer_type(space.unwrap_or(0));
            } else {
                return Ok(ty);
            }
        }
    }

    fn function_type(&mut self, result: TypeId) -> Result<TypeId> {
        let (mut params, mut variadic) = (Vec::new(), false);
        while self.input.next_item(b')', params.is_empty() && !variadic)? {
            variadic = self.input.eat_word("...");
            if !variadic {
                params.push(self.member_type()?);
            }
        }
        self.out.compound_type(Type::Function {
            result,
            params: params.into(),
            variadic,
        })
    }

    fn recalled_compound_type(&mut self) -> Result<TypeId> {
        let start = self.input;
        if let Some(ty) = self.recent_types.eat(&mut self.input) {
            return Ok(ty);
        }
        let ty = self.nested("types", Parser::compound_type)?;
        if !self.type_state.is_defining {
            self.recent_types.add(start, self.input, ty);
        }
        Ok(ty)
    }

    fn compound_type(&mut self) -> Result<TypeId> {
        let (position, bracket) = (self.input.position(), self.input.peek());
        if bracket == b'%' {
            return self.named_type();
        }
        if !matches!(bracket, b'<' | b'[' | b'{') {
            return Err(self.input.expected("a type"));
        }
        self.input.advance(1);
        let packed = bracket == b'<' && self.input.eat(b'{');
        let ty = if packed || bracket == b'{' {
            let fields = self.list(b'}', Parser::member_type)?.into();
            if packed {
                self.input.expect(b'>')?;
            }
            self.out.compound_type(Type::Struct { fields, packed })
        } else if self.input.is_at("vscale") {
            Err(Error::unsupported("scalable vectors"))
        } else {
            let length = self.input.number()?;
            self.input.expect(b'x')?;
            let element = self.member_type()?;
            self.input
                .expect(if bracket == b'<' { b'>' } else { b']' })?;
            match bracket {
                b'<' => self.out.vector_type(element, length),
                _ => self.out.compound_type(Type::Array { element, length }),
            }
        };
        ty.map_err(|error| error.at(position))
    }

    /// A definition may mention itself behind a typed pointer, so it never looks at what one points to.
    #[inline]
    fn member_type(&mut self) -> Result<TypeId> {
        if self.type_state.is_defining
            && let Some((after, space)) = typed_pointer_ahead(self.input)
        {
            self.input = after;
            return Ok(self.pointer_type(space));
        }
        self.ty()
    }

    pub(super) fn named_type(&mut self) -> Result<TypeId> {
        let position = self.input.position();
        let name = self.input.name()?;
        let key = Key::from(name);
        let definition = match self.named_types.get(&key) {
            Some(Lazy::Done(ty)) => return ty.clone(),
            Some(&Lazy::At(definition)) => definition,
            Some(Lazy::InProgress) => {
                return Err(
                    Error::invalid(format!("the type %{name} contains itself")).at(position)
                );
            }
            None => {
                return Err(Error::invalid(format!("the type %{name} is not defined")).at(position));
            }
        };
        self.named_types.insert(key.clone(), Lazy::InProgress);
        let was_defining = std::mem::replace(&mut self.type_state.is_defining, true);
        let ty = self.visit(definition, |parser| match parser.input.eat_word("opaque") {
            true => Ok(parser.out.module.types.intern(Type::Opaque)),
            false => parser.member_type(),
        });
        self.type_state.is_defining = was_defining;
        self.named_types.insert(key, Lazy::Done(ty.clone()));
        ty
    }
}

/// If a typed pointer comes next: the place after it, and its address space.
fn typed_pointer_ahead(mut input: Cursor) -> Option<(Cursor, u32)> {
    input.eat(b'%');
    input.skip().ok()?;
    let (mut pointer, mut space) = (None, 0);
    loop {
        if input.eat(b'*') {
            pointer = Some((input, std::mem::take(&mut space)));
        } else if input.eat_word("addrspace") {
            space = input.parenthesized_number().ok()?;
        } else if input.peek() == b'(' {
            input.skip().ok()?;
        } else {
            return pointer;
        }
    }
}
