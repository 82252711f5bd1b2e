//! Splits PTX into tokens.

use crate::Fault;
use crate::float::Format;
use crate::ptx::program::at_offset;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A directive, a modifier or a vector component, without its dot.
    Dotted(&'a str),
    Integer(u64),
    Float(Format, u64),
    String,
    Symbol(u8),
    /// Text that is no token. It is an error unless it is skipped.
    Invalid,
    End,
}

/// A cursor over the tokens of a text.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    pub current: Token<'a>,
    /// Where the current token starts and ends.
    pub offset: usize,
    end: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut tokens = Self {
            text,
            current: Token::End,
            offset: 0,
            end: 0,
        };
        tokens.advance();
        tokens
    }

    /// Returns the current token and moves to the next.
    pub(super) fn advance(&mut self) -> Token<'a> {
        self.offset = self.skip_blanks(self.end);
        let rest = &self.text[self.offset..];
        let (token, length) = match rest.as_bytes() {
            [] => (Token::End, 0),
            [b'.', ..] => {
                let length = word_end(rest, true);
                (Token::Dotted(&rest[1..length]), length)
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%', ..] => {
                let length = word_end(rest, false);
                (Token::Name(&rest[..length]), length)
            }
            [b'0'..=b'9', ..] => number(rest),
            [b'"', ..] => rest[1..]
                .find('"')
                .map_or((Token::Invalid, 1), |length| (Token::String, length + 2)),
            &[symbol @ b'!'..=b'~', ..] => (Token::Symbol(symbol), 1),
            _ => (
                Token::Invalid,
                rest.chars().next().map_or(1, char::len_utf8),
            ),
        };
        self.end = self.offset + length;
        std::mem::replace(&mut self.current, token)
    }

    fn skip_blanks(&self, mut offset: usize) -> usize {
        loop {
            let past = |closer: &str| {
                self.text[offset + 2..]
                    .find(closer)
                    .map_or(self.text.len(), |at| offset + 2 + at + closer.len())
            };
            offset = match self.text.as_bytes()[offset..] {
                [b' ' | b'\t' | b'\n' | b'\r' | 0, ..] => offset + 1,
                [b'/', b'/', ..] => past("\n"),
                [b'/', b'*', ..] => past("*/"),
                [0xef, 0xbb, 0xbf, ..] => offset + 3,
                _ => return offset,
            };
        }
    }

    pub(super) fn peek_second(&self) -> Token<'a> {
        let mut ahead = self.clone();
        ahead.advance();
        ahead.current
    }

    /// Gives the text from the current token to the end of its line, and moves past that.
    pub(super) fn take_line(&mut self) -> &'a str {
        self.end = self.text[self.offset..]
            .find('\n')
            .map_or(self.text.len(), |newline| self.offset + newline);
        let line = &self.text[self.offset..self.end];
        self.advance();
        line
    }

    /// Moves past the next `symbol`.
    pub(super) fn skip_past(&mut self, symbol: u8) -> Result<(), Fault> {
        while self.current != Token::End && self.current != Token::Symbol(symbol) {
            self.advance();
        }
        self.expect(symbol)
    }

    pub(super) fn take(&mut self, symbol: u8) -> bool {
        let found = self.current == Token::Symbol(symbol);
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, symbol: u8) -> Result<(), Fault> {
        if self.take(symbol) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", char::from(symbol))))
        }
    }

    pub(super) fn name(&mut self) -> Result<&'a str, Fault> {
        let Token::Name(name) = self.current else {
            return Err(self.expected("a name"));
        };
        self.advance();
        Ok(name)
    }

    pub(super) fn integer(&mut self) -> Result<u64, Fault> {
        let Token::Integer(value) = self.current else {
            return Err(self.expected("an integer"));
        };
        self.advance();
        Ok(value)
    }

    /// The text from `start` to the current token.
    pub(super) fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.offset]
    }

    pub(super) fn expected(&self, what: &str) -> Fault {
        self.error(match self.current {
            Token::End => format!("expected {what}, found the end of the file"),
            _ => format!(
                "expected {what}, found `{}`",
                &self.text[self.offset..self.end]
            ),
        })
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Fault {
        self.locate(Fault::bad_input(message), self.offset)
    }

    pub(super) fn locate(&self, fault: Fault, offset: usize) -> Fault {
        at_offset(fault, self.text, offset)
    }
}

/// The length of the word whose first character starts `text`. A modifier may contain `::`.
fn word_end(text: &str, is_modifier: bool) -> usize {
    let mut length = 1;
    loop {
        length += match text.as_bytes()[length..] {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$', ..] => 1,
            [b':', b':', ..] if is_modifier => 2,
            _ => return length,
        };
    }
}

fn number(text: &str) -> (Token<'_>, usize) {
    let mut length = word_end(text, false);
    let word = text[..length].trim_end_matches('U');
    let digits = |radix| u64::from_str_radix(&word[2..], radix).ok();
    let token = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => digits(16).map(Token::Integer),
        [b'0', b'b' | b'B', ..] => digits(2).map(Token::Integer),
        [b'0', b'f' | b'F', hex @ ..] if hex.len() == 8 => {
            digits(16).map(|bits| Token::Float(Format::F32, bits))
        }
        [b'0', b'd' | b'D', hex @ ..] if hex.len() == 16 => {
            digits(16).map(|bits| Token::Float(Format::F64, bits))
        }
        _ if text[length..].starts_with('.') || word.contains(['e', 'E']) => {
            while matches!(
                text.as_bytes()[length - 1..],
                [_, b'.', ..] | [b'e' | b'E', b'+' | b'-', ..]
            ) {
                length += word_end(&text[length..], false);
            }
            text[..length]
                .parse()
                .ok()
                .map(|value: f64| Token::Float(Format::F64, value.to_bits()))
        }
        [b'0', ..] => u64::from_str_radix(word, 8).ok().map(Token::Integer),
        _ => word.parse().ok().map(Token::Integer),
    };
    (token.unwrap_or(Token::Invalid), length)
}
