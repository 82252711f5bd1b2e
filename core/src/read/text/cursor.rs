//! Tokens, straight from the bytes. The cursor always rests on the first byte of a token.

use std::borrow::Cow;

use crate::{Error, Position, Result};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    /// The end of the text that is still to be read.
    rest: &'a [u8],
}

/// What follows `%`, `@` or `!`, or comes before a label's colon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Name<'a> {
    Number(u32),
    /// Without quotes, but with its escapes.
    Text(&'a [u8]),
}

const IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$');
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn is_word_byte(byte: u8) -> bool {
    IS_WORD[usize::from(byte)]
}

/// The value of a run of decimal digits.
#[inline]
pub(super) fn decimal(digits: &[u8]) -> Option<u64> {
    let step = |value: u64, &digit: &u8| {
        digit.is_ascii_digit().then_some(())?;
        value.checked_mul(10)?.checked_add((digit - b'0').into())
    };
    if digits.is_empty() {
        None
    } else {
        digits.iter().try_fold(0, step)
    }
}

/// The place of the first byte that `is_wanted`, which must not branch, so that sixteen are tested at once. Unlike
/// `memchr` it takes any number of bytes, and does not ask for the processor's features, which is slow in a virtual one.
#[inline]
fn find_byte(text: &[u8], is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let (chunks, tail) = text.as_chunks::<16>();
    for (index, chunk) in chunks.iter().enumerate() {
        let hits = u128::from_le_bytes(std::array::from_fn(|at| {
            u8::from(is_wanted(chunk[at])).wrapping_neg()
        }));
        if hits != 0 {
            return Some(16 * index + hits.trailing_zeros() as usize / 8);
        }
    }
    tail.iter()
        .position(|&byte| is_wanted(byte))
        .map(|at| 16 * chunks.len() + at)
}

/// How many digits `text` starts with, up to `MOST`, and their value.
#[inline]
fn leading_digits<const MOST: usize>(text: &[u8]) -> (usize, u64) {
    let (mut length, mut value) = (0, 0);
    while length < MOST
        && let Some(digit @ b'0'..=b'9') = text.get(length)
    {
        (length, value) = (length + 1, 10 * value + u64::from(digit - b'0'));
    }
    (length, value)
}

/// Each byte's value as a hexadecimal digit.
static HEX_DIGITS: [Option<u8>; 256] = {
    let mut table = [None; 256];
    let mut byte = 0u8;
    while byte < 128 {
        if let Some(digit) = (byte as char).to_digit(16) {
            table[byte as usize] = Some(digit as u8);
        }
        byte += 1;
    }
    table
};

pub(super) fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if find_byte(raw, |byte| byte == b'\\').is_none() {
        return raw.into();
    }
    let hex = |digit: u8| HEX_DIGITS[usize::from(digit)];
    let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (hex(high), hex(low)) => {
                (high << 4 | low, 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a [u8]) -> Cursor<'a> {
        let mut cursor = Cursor { text, rest: text };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        Position((self.text.len() - self.rest.len()) as u32)
    }

    pub(super) fn seek(&mut self, position: Position) {
        self.rest = &self.text[position.0 as usize..];
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Zero at the end.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub(super) fn peek_at(&self, offset: usize) -> u8 {
        self.rest.get(offset).copied().unwrap_or(0)
    }

    /// Moves past `length` bytes and the blanks and comments after them.
    #[inline]
    pub(super) fn advance(&mut self, length: usize) {
        self.rest = match &self.rest[length..] {
            [b' ', rest @ ..] | rest => rest,
        };
        if let [0..=b' ' | b';' | b'/', ..] = self.rest {
            self.skip_blanks();
        }
    }

    /// Moves past `length` bytes, right after which a token starts.
    #[inline]
    pub(super) fn advance_to_token(&mut self, length: usize) {
        self.rest = &self.rest[length..];
    }

    fn skip_blanks(&mut self) {
        // From one instruction to the next.
        if let [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] = self.rest() {
            return self.advance_to_token(3);
        }
        loop {
            let length = match self.peek() {
                // Before the comment on a label.
                b' ' if self.peek_at(2) == b' ' => {
                    find_byte(self.rest(), |byte| byte != b' ').unwrap_or(self.rest().len())
                }
                b' ' | b'\n' | b'\t' | b'\r' | b'\x0c' => 1,
                b';' => find_byte(self.rest(), |byte| matches!(byte, b'\n' | b'\r'))
                    .unwrap_or(self.rest().len()),
                b'/' if self.peek_at(1) == b'*' => {
                    match memchr::memmem::find(&self.rest()[2..], b"*/") {
                        Some(length) => length + 4,
                        None => return,
                    }
                }
                // C strings are often handed over with their terminator.
                0 if !self.rest.is_empty() => 1,
                _ => return,
            };
            self.rest = &self.rest[length..];
        }
    }

    #[inline]
    pub(super) fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub(super) fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(self.expected_punctuation(punctuation))
        }
    }

    #[cold]
    fn expected_punctuation(&self, punctuation: u8) -> Error {
        self.expected(&format!("'{}'", char::from(punctuation)))
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Error {
        let found = match self.rest() {
            [] => "the end of the input".to_owned(),
            rest => format!(
                "'{}'",
                rest[..(1 + self.word_at(1).len()).min(40)].escape_ascii()
            ),
        };
        Error::invalid(format!("expected {what}, found {found}")).at(self.position())
    }

    #[inline]
    fn word_at(&self, offset: usize) -> &'a [u8] {
        let rest = &self.rest[offset..];
        &rest[..rest
            .iter()
            .position(|&byte| !is_word_byte(byte))
            .unwrap_or(rest.len())]
    }

    /// The keyword or number that comes next, or nothing.
    #[inline]
    pub(super) fn peek_word(&self) -> &'a [u8] {
        self.word_at(0)
    }

    #[inline]
    pub(super) fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline]
    pub(super) fn is_at(&self, keyword: &str) -> bool {
        self.rest().starts_with(keyword.as_bytes()) && {
            let next = self.peek_at(keyword.len());
            !is_word_byte(next) && next != b':'
        }
    }

    #[inline]
    pub(super) fn eat_word(&mut self, keyword: &str) -> bool {
        let found = self.is_at(keyword);
        if found {
            self.advance(keyword.len());
        }
        found
    }

    pub(super) fn expect_word(&mut self, keyword: &str) -> Result<()> {
        if self.eat_word(keyword) {
            Ok(())
        } else {
            Err(self.expected(&format!("'{keyword}'")))
        }
    }

    /// One of the keywords of `T`.
    pub(super) fn keyword<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.peek_word();
        let keyword = str::from_utf8(word)
            .ok()
            .and_then(|word| word.parse().ok())
            .ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(keyword)
    }

    #[inline]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let (length, value) = leading_digits::<9>(self.rest());
        if let (1..9, Ok(number)) = (length, T::try_from(value)) {
            self.advance(length);
            return Ok(number);
        }
        self.long_number()
    }

    #[cold]
    fn long_number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let rest = self.rest();
        let digits = &rest[..rest
            .iter()
            .position(|byte| !byte.is_ascii_digit())
            .unwrap_or(rest.len())];
        let Some(number) = decimal(digits).and_then(|number| T::try_from(number).ok()) else {
            return Err(self.expected(if digits.is_empty() {
                "a number"
            } else {
                "a smaller number"
            }));
        };
        self.advance(digits.len());
        Ok(number)
    }

    pub(super) fn parenthesized_number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// A string, with its escapes.
    pub(super) fn raw_string(&mut self) -> Result<&'a [u8]> {
        let [b'"', rest @ ..] = self.rest() else {
            return Err(self.expected("a string"));
        };
        let length = find_byte(rest, |byte| byte == b'"');
        let length =
            length.ok_or_else(|| Error::invalid("this string has no end").at(self.position()))?;
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let bytes = unescape(self.raw_string()?).into_owned();
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    /// The name after the sigil that comes next.
    #[inline]
    pub(super) fn name(&mut self) -> Result<Name<'a>> {
        self.advance_to_token(1);
        self.bare_name()
    }

    #[inline]
    pub(super) fn bare_name(&mut self) -> Result<Name<'a>> {
        match self.eat_short_number() {
            Some(number) => Ok(Name::Number(number)),
            None => self.text_name(),
        }
    }

    /// Moves past a word of at most nine digits.
    #[inline(always)]
    fn eat_short_number(&mut self) -> Option<u32> {
        let (length, value) = leading_digits::<9>(self.rest());
        (length != 0 && !is_word_byte(self.peek_at(length))).then(|| {
            self.advance(length);
            value as u32
        })
    }

    /// Moves past a decimal integer of at most nineteen digits, which cannot overflow. A negative one wraps.
    #[inline]
    pub(super) fn eat_integer(&mut self) -> Option<u64> {
        let sign = usize::from(self.peek() == b'-');
        let (digits, magnitude) = leading_digits::<19>(&self.rest[sign..]);
        (digits != 0 && !is_word_byte(self.peek_at(sign + digits))).then(|| {
            self.advance(sign + digits);
            if sign == 1 {
                magnitude.wrapping_neg()
            } else {
                magnitude
            }
        })
    }

    fn text_name(&mut self) -> Result<Name<'a>> {
        let word = self.peek_word();
        let name = match word.first() {
            None if self.peek() == b'"' => return self.raw_string().map(Name::Text),
            None => return Err(self.expected("a name")),
            Some(_) => Name::Text(word),
        };
        self.advance(word.len());
        Ok(name)
    }

    /// Whether a label or the name of a field comes next.
    #[inline]
    pub(super) fn is_at_label(&self) -> bool {
        let length = match self.rest() {
            [b'"', rest @ ..] => {
                find_byte(rest, |byte| byte == b'"').map_or(0, |length| length + 2)
            }
            _ => self.peek_word().len(),
        };
        length != 0 && self.peek_at(length) == b':'
    }

    /// Moves past a comma, unless metadata attachments follow it.
    #[inline]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            *self = ahead;
        }
        found
    }

    /// Whether a list that ends with `close` has another item. `is_first` tells that no comma is due.
    #[inline]
    pub(super) fn next_item(&mut self, close: u8, is_first: bool) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected_punctuation(close))
        }
    }

    /// Moves past one token, or past a bracket and all up to its partner.
    pub(super) fn skip(&mut self) -> Result<()> {
        match self.peek() {
            b'(' => self.skip_group(b'(', b')'),
            b'[' => self.skip_group(b'[', b']'),
            b'{' => self.skip_group(b'{', b'}'),
            b'<' => self.skip_group(b'<', b'>'),
            b'"' => self.raw_string().map(drop),
            _ if self.rest().is_empty() => Err(self.expected("more")),
            _ => {
                self.advance(self.peek_word().len().max(1));
                Ok(())
            }
        }
    }

    fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        let start = self.position();
        let mut depth = 0i64;
        let matters = |byte| {
            (byte == open) | (byte == close) | (byte == b'"') | (byte == b';') | (byte == b'/')
        };
        while let Some(length) = find_byte(self.rest(), matters) {
            self.advance_to_token(length);
            match self.peek() {
                b'"' => self.raw_string().map(drop)?,
                b';' | b'/' => {
                    let before = self.position();
                    self.skip_blanks();
                    self.advance_to_token(usize::from(self.position() == before));
                }
                bracket => {
                    depth += if bracket == open { 1 } else { -1 };
                    if depth == 0 {
                        self.advance(1);
                        return Ok(());
                    }
                    self.advance_to_token(1);
                }
            }
        }
        Err(Error::invalid(format!(
            "this '{}' has no '{}'",
            char::from(open),
            char::from(close)
        ))
        .at(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_wanted_byte_is_found_at_every_place() {
        for length in 0..50 {
            for first in 0..=length {
                let text: Vec<u8> = (0..length)
                    .map(|at| if at < first { b'.' } else { b'x' })
                    .collect();
                assert_eq!(
                    find_byte(&text, |byte| byte == b'x'),
                    (first < length).then_some(first)
                );
            }
        }
    }

    #[test]
    fn a_group_ends_at_its_own_bracket() {
        for inside in [
            "",
            "{ {} }",
            "\"}\"",
            "; }\n",
            "/* } */",
            "a / b",
            "\"{;\" {\n; {\n}",
        ] {
            let text = format!("{{{inside}}} next");
            let mut input = Cursor::new(text.as_bytes());
            input.skip_group(b'{', b'}').unwrap();
            assert_eq!(input.rest(), b"next", "{text}");
        }
        assert!(Cursor::new(b"{ ; }").skip_group(b'{', b'}').is_err());
    }

    #[test]
    fn numbers_of_any_length_are_read_whole() {
        for number in (0..20)
            .map(|digits| 10u64.pow(digits))
            .flat_map(|power| [power - 1, power])
        {
            assert_eq!(
                Cursor::new(number.to_string().as_bytes())
                    .number::<u64>()
                    .unwrap(),
                number
            );
        }
        assert!(Cursor::new(b"256").number::<u8>().is_err());
        for word in ["1234567890", "12a", "1.0"] {
            assert_eq!(Cursor::new(word.as_bytes()).eat_short_number(), None);
        }
    }
}
