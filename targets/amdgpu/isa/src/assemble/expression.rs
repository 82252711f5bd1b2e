//! Integer expressions, with the GNU assembler's precedences.

use std::collections::HashMap;

pub(super) type Symbols<'a> = HashMap<&'a str, i64>;

const MOST_NESTING: u32 = 64;

type Apply = fn(i64, i64) -> Option<i64>;

/// A comparison that holds gives -1.
const fn truth(holds: bool) -> Option<i64> {
    Some(-(holds as i64))
}

/// Spelling, precedence and meaning. Of two that start alike the longer comes first.
#[rustfmt::skip]
const OPERATORS: [(&str, u8, Apply); 19] = [
    ("||", 1, |x, y| Some((x != 0 || y != 0).into())),
    ("&&", 2, |x, y| Some((x != 0 && y != 0).into())),
    ("<<", 6, |x, y| x.checked_shl(y.try_into().ok()?)),
    (">>", 6, |x, y| Some((x as u64).checked_shr(y.try_into().ok()?)? as i64)),
    ("==", 3, |x, y| truth(x == y)),
    ("!=", 3, |x, y| truth(x != y)),
    ("<>", 3, |x, y| truth(x != y)),
    ("<=", 3, |x, y| truth(x <= y)),
    (">=", 3, |x, y| truth(x >= y)),
    ("<", 3, |x, y| truth(x < y)),
    (">", 3, |x, y| truth(x > y)),
    ("+", 4, |x, y| Some(x.wrapping_add(y))),
    ("-", 4, |x, y| Some(x.wrapping_sub(y))),
    ("|", 5, |x, y| Some(x | y)),
    ("^", 5, |x, y| Some(x ^ y)),
    ("&", 5, |x, y| Some(x & y)),
    ("*", 6, |x, y| Some(x.wrapping_mul(y))),
    ("/", 6, i64::checked_div),
    ("%", 6, i64::checked_rem),
];

/// The name or the number that `text` starts with, and the rest.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let is_inside =
        |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$');
    text.split_at(
        text.find(|character| !is_inside(character))
            .unwrap_or(text.len()),
    )
}

/// The value of a text that is one expression.
pub(super) fn value(text: &str, symbols: &Symbols) -> Option<i64> {
    let (value, rest) = longest(text, symbols, 0, 0)?;
    rest.trim().is_empty().then_some(value)
}

/// The longest expression that `text` starts with, of operators that bind tighter than `above`, and the rest.
fn longest<'a>(text: &'a str, symbols: &Symbols, above: u8, depth: u32) -> Option<(i64, &'a str)> {
    let (mut left, mut rest) = operand(text, symbols, depth)?;
    loop {
        let next = rest.trim_start();
        let operator = OPERATORS
            .iter()
            .find(|(spelling, ..)| next.starts_with(spelling));
        let Some(&(spelling, precedence, apply)) =
            operator.filter(|&&(_, precedence, _)| precedence > above)
        else {
            return Some((left, rest));
        };
        let Some((right, after)) = longest(&next[spelling.len()..], symbols, precedence, depth + 1)
        else {
            return Some((left, rest));
        };
        (left, rest) = (apply(left, right)?, after);
    }
}

fn operand<'a>(text: &'a str, symbols: &Symbols, depth: u32) -> Option<(i64, &'a str)> {
    let text = Some(text.trim_start()).filter(|_| depth < MOST_NESTING)?;
    let (sign, after) = text.split_at_checked(1)?;
    let change: fn(i64) -> i64 = match sign {
        "(" => {
            let (value, rest) = longest(after, symbols, 0, depth + 1)?;
            return Some((value, rest.trim_start().strip_prefix(')')?));
        }
        "+" => |value| value,
        "-" => i64::wrapping_neg,
        "~" => |value| !value,
        "!" => |value| (value == 0).into(),
        _ => {
            let (word, rest) = split_word(text);
            return Some((
                symbols
                    .get(word)
                    .copied()
                    .or_else(|| crate::parse::integer(word))?,
                rest,
            ));
        }
    };
    operand(after, symbols, depth + 1).map(|(value, rest)| (change(value), rest))
}

/// An instruction's operands, with each expression in them replaced by its value and no space around a colon.
pub(super) fn fold(mut text: &str, symbols: &Symbols) -> String {
    let mut folded = String::with_capacity(text.len());
    while let Some(first) = text.chars().next() {
        // A bracket or a sign right after a name belongs to that, as in `vmcnt(0)`.
        let follows_name = folded.ends_with(|last: char| {
            last.is_ascii_alphanumeric() || matches!(last, '_' | ')' | ']')
        });
        let expression = (!follows_name && !first.is_whitespace())
            .then(|| longest(text, symbols, 0, 0))
            .flatten();
        let (word, rest) = split_word(text);
        text = match expression {
            Some((value, rest)) => {
                folded.push_str(&value.to_string());
                rest
            }
            None if !word.is_empty() => {
                // The exponent of `1e-3` is no expression.
                let is_cut = word.starts_with(|first: char| first.is_ascii_digit())
                    && word.ends_with(['e', 'E']);
                let sign = usize::from(is_cut && rest.starts_with(['+', '-']));
                let length = word.len() + sign + sign * split_word(&rest[sign..]).0.len();
                folded.push_str(&text[..length]);
                &text[length..]
            }
            None if first == ':' => {
                folded.truncate(folded.trim_end().len());
                folded.push(':');
                text[1..].trim_start()
            }
            None => {
                folded.push(first);
                &text[first.len_utf8()..]
            }
        };
    }
    folded
}
