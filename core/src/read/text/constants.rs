//! Constants.

use smallvec::{SmallVec, smallvec};

use super::cursor::{is_word_byte, unescape};
use super::{Parser, float};
use crate::ir::*;
use crate::{Error, Result};

const UNSUPPORTED: [&[u8]; 4] = [
    b"blockaddress",
    b"dso_local_equivalent",
    b"no_cfi",
    b"ptrauth",
];

/// Whether a constant starts with this word, which starts with a letter.
pub(super) fn is_constant_word(word: &[u8]) -> bool {
    match word {
        b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer"
        | b"splat" | b"c" => true,
        b"inf" | b"nan" | b"qnan" | b"snan" | [b'f' | b'u' | b's', b'0', b'x', ..] => true,
        b"getelementptr" | b"icmp" | b"fcmp" | b"select" | b"extractelement" | b"insertelement"
        | b"ptrtoaddr" => true,
        _ => UNSUPPORTED.contains(&word) || binary_op(word).is_some() || cast_op(word).is_some(),
    }
}

fn binary_op(word: &[u8]) -> Option<BinaryOp> {
    str::from_utf8(word).ok()?.parse().ok()
}

fn cast_op(word: &[u8]) -> Option<CastOp> {
    if word == b"ptrtoaddr" {
        Some(CastOp::PtrToInt)
    } else {
        str::from_utf8(word).ok()?.parse().ok()
    }
}

impl<'a> Parser<'a> {
    pub(super) fn typed_constant(&mut self) -> Result<ConstantId> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: TypeId) -> Result<ConstantId> {
        if let Some(bits) = self.eat_scalar(ty) {
            return Ok(self.out.constant(ty, Constant::Bits(bits)));
        }
        let position = self.input.position();
        let constant = self.any_constant(ty).map_err(|error| error.at(position))?;
        match self.out.module.constants.type_of(constant) {
            found if found == ty => Ok(constant),
            found => Err(self.out.wrong_type(ty, found).at(position)),
        }
    }

    /// Moves past a float or a decimal integer that fits a word, if one comes next, and gives its bits.
    #[inline]
    fn eat_scalar(&mut self, ty: TypeId) -> Option<u64> {
        match self.out.module.types[ty] {
            Type::Int(width @ ..=64) => Some(self.input.eat_integer()? & u64::MAX >> (64 - width)),
            Type::Half | Type::BFloat | Type::Float | Type::Double => self.eat_float(ty),
            _ => None,
        }
    }

    fn eat_float(&mut self, ty: TypeId) -> Option<u64> {
        let literal = self.peek_float();
        let format = self.out.module.types.value_type(ty);
        let bits = float::parse(str::from_utf8(literal).ok()?, format)?;
        self.input.advance(literal.len());
        Some(bits)
    }

    fn peek_float(&self) -> &'a [u8] {
        let rest = self.input.rest();
        let mut length = rest
            .iter()
            .position(|&byte| !is_word_byte(byte) && byte != b'+')
            .unwrap_or(rest.len());
        if rest[..length].ends_with(b"nan") && self.input.peek_at(length) == b'(' {
            length = memchr::memchr(b')', rest).map_or(length, |close| close + 1);
        }
        &rest[..length]
    }

    /// The constant has type `ty` unless its spelling implies another.
    fn any_constant(&mut self, ty: TypeId) -> Result<ConstantId> {
        let word = self.input.peek_word();
        let constant = match word {
            [b'0'..=b'9' | b'-', ..]
            | [b'f' | b'u' | b's', b'0', b'x', ..]
            | b"inf"
            | b"nan"
            | b"qnan"
            | b"snan" => {
                return self.long_number(ty, word);
            }
            b"true" | b"false" => self
                .out
                .constant(TypeId::I1, Constant::Bits((word == b"true").into())),
            b"null" if matches!(self.out.module.types[ty], Type::Pointer(_)) => self.out.zero(ty),
            b"null" => return Err(self.not_a("null", ty)),
            b"undef" => self.out.constant(ty, Constant::Undef),
            b"poison" => self.out.constant(ty, Constant::Poison),
            b"none" if self.out.module.types[ty] == Type::Token => {
                self.out.constant(ty, Constant::Poison)
            }
            b"zeroinitializer" => self.out.zero(ty),
            b"" if self.input.peek() == b'@' => return self.address(),
            b"" if self.input.peek() == b'+' => return self.long_number(ty, word),
            b"" | b"splat" | b"c" => {
                return self.nested("constants", |parser| parser.aggregate(ty));
            }
            _ => return self.recalled_expression(),
        };
        self.input.advance(word.len());
        Ok(constant)
    }

    #[cold]
    fn not_a(&self, literal: &str, ty: TypeId) -> Error {
        Error::invalid(format!(
            "{literal:.40} is not a constant of type {}",
            self.out.module.types.display(ty)
        ))
    }

    fn address(&mut self) -> Result<ConstantId> {
        let name = self.input.name()?;
        let symbol = self
            .symbol(name)?
            .ok_or_else(|| Error::invalid(format!("@{name} is not declared")))?;
        let address = symbol
            .address(&self.out.module)
            .ok_or_else(|| Error::invalid(format!("the intrinsic @{name} has no address")))?;
        Ok(address.as_constant().expect("a symbol is a constant"))
    }

    /// What [`Parser::eat_scalar`] leaves: a long or hexadecimal integer, an `fp128`, or a mistake.
    fn long_number(&mut self, ty: TypeId, word: &[u8]) -> Result<ConstantId> {
        if let Type::Int(bits) = self.out.module.types[ty] {
            let digits = word.strip_prefix(b"-").unwrap_or(word);
            let mut words = long_integer(digits, bits)
                .ok_or_else(|| self.not_a(&String::from_utf8_lossy(word), ty))?;
            let mut is_negative = digits.len() != word.len() && words.iter().any(|&word| word != 0);
            if is_negative {
                negate(&mut words);
            } else if word[0] == b's' {
                is_negative = extend_highest_bit(&mut words);
            }
            self.input.advance(word.len());
            return Ok(self.out.integer(ty, bits, &words, is_negative));
        }
        let literal = self.peek_float();
        let text = str::from_utf8(literal).ok();
        let words = text
            .filter(|_| self.out.module.types[ty] == Type::Quad)
            .and_then(float::parse_quad)
            .ok_or_else(|| self.not_a(&String::from_utf8_lossy(literal), ty))?;
        self.input.advance(literal.len());
        Ok(self.out.integer(ty, 128, &words, false))
    }

    /// Moves past an array of plain numbers, whose elements need not become constants of their own.
    fn eat_table(&mut self, ty: TypeId) -> Option<ConstantId> {
        let Type::Array { element, .. } = self.out.module.types[ty] else {
            return None;
        };
        self.out.packed_element_size(ty)?;
        let mut elements = Vec::new();
        self.input.eat(b'[').then_some(())?;
        while self.input.next_item(b']', elements.is_empty()).ok()? {
            self.ty().ok().filter(|&written| written == element)?;
            elements.push(self.eat_scalar(element)?);
        }
        self.out.table(ty, &elements)
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<ConstantId> {
        if self.input.eat_word("splat") {
            self.input.expect(b'(')?;
            let element = self.typed_constant()?;
            self.input.expect(b')')?;
            return self.out.splat(ty, element);
        }
        if self.input.eat(b'c') {
            let bytes = unescape(self.input.raw_string()?).into_owned();
            let ty = self.out.compound_type(Type::Array {
                element: TypeId::I8,
                length: bytes.len() as u64,
            })?;
            return Ok(self.out.bytes(ty, bytes));
        }
        let start = self.input;
        if let Some(table) = self.eat_table(ty) {
            return Ok(table);
        }
        self.input = start;
        let (open, close, packed) = match self.out.module.types[ty] {
            Type::Vector { .. } => (b'<', b'>', false),
            Type::Array { .. } => (b'[', b']', false),
            Type::Struct { packed, .. } => (b'{', b'}', packed),
            _ => return Err(self.input.expected("a value")),
        };
        if packed {
            self.input.expect(b'<')?;
        }
        self.input.expect(open)?;
        let members = self.list(close, Parser::typed_constant)?;
        if packed {
            self.input.expect(b'>')?;
        }
        self.out.aggregate(ty, &members)
    }

    fn recalled_expression(&mut self) -> Result<ConstantId> {
        let start = self.input;
        if let Some(expression) = self.recent_expressions.eat(&mut self.input) {
            return Ok(expression);
        }
        let expression = self.nested("constants", Parser::expression)?;
        self.recent_expressions.add(start, self.input, expression);
        Ok(expression)
    }

    pub(super) fn expression(&mut self) -> Result<ConstantId> {
        let word = self.input.peek_word();
        if UNSUPPORTED.contains(&word)
            || matches!(word, b"shufflevector" | b"extractvalue" | b"insertvalue")
        {
            return Err(Error::unsupported(format!(
                "{} constants",
                word.escape_ascii()
            )));
        }
        let not_a_value = self.input;
        self.input.advance(word.len());
        self.flags();
        if self.input.eat_word("inrange") {
            self.input.skip()?;
        }
        let (mut op, count) = match word {
            b"getelementptr" => (Op::GetElementPtr(TypeId::VOID), 1..usize::MAX),
            b"icmp" => (Op::ICmp(self.input.keyword("a predicate")?), 2..3),
            b"fcmp" => (Op::FCmp(self.input.keyword("a predicate")?), 2..3),
            b"select" => (Op::Select, 3..4),
            b"extractelement" => (Op::ExtractElement, 2..3),
            b"insertelement" => (Op::InsertElement, 3..4),
            _ => {
                let op = binary_op(word)
                    .map(Op::Binary)
                    .or(cast_op(word).map(Op::Cast));
                (op.ok_or_else(|| not_a_value.expected("a value"))?, 2..3)
            }
        };
        self.input.expect(b'(')?;
        if let Op::Cast(_) = op {
            let value = self.typed_constant()?;
            self.input.expect_word("to")?;
            let ty = self.ty()?;
            self.input.expect(b')')?;
            return self.out.expression(op, ty, &[value]);
        }
        if let Op::GetElementPtr(stepped) = &mut op {
            *stepped = self.ty()?;
            self.input.expect(b',')?;
        }
        let operands = self.list(b')', |parser| {
            parser.input.eat_word("inrange");
            parser.typed_constant()
        })?;
        if !count.contains(&operands.len()) {
            return Err(Error::invalid("wrong number of operands"));
        }
        let values: Vec<Value> = operands.iter().map(|&operand| operand.into()).collect();
        let ty = self.out.result_type(op, &values)?;
        self.out.expression(op, ty, &operands)
    }
}

type Words = SmallVec<[u64; 2]>;

/// The low words of a decimal literal, or of a hexadecimal one after `u0x` or `s0x`.
fn long_integer(literal: &[u8], bits: u32) -> Option<Words> {
    let (digits, radix) = if let [b'u' | b's', b'0', b'x', digits @ ..] = literal {
        (digits, 16)
    } else {
        (literal, 10)
    };
    let mut words: Words = smallvec![0; bits.div_ceil(64) as usize];
    for &digit in digits {
        let mut carry = u128::from(char::from(digit).to_digit(radix)?);
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            *word = carry as u64;
            carry >>= 64;
        }
    }
    (!digits.is_empty()).then_some(words)
}

fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}

/// LLVM takes the highest set bit of an `s0x` literal as its sign. Returns whether there is one.
fn extend_highest_bit(words: &mut [u64]) -> bool {
    let Some(top) = words.iter().rposition(|&word| word != 0) else {
        return false;
    };
    words[top] |= u64::MAX << words[top].ilog2();
    words[top + 1..].fill(u64::MAX);
    true
}
