//! From a statement of inline assembly to its words: labels, symbols, expressions, data and repetition.
//!
//! Labels and symbols hold only within the one text.

mod expression;

use std::collections::HashMap;

use self::expression::{Symbols, fold, split_word, value};
use crate::{Inst, Operand, Subtarget, encode_dual, parse};

/// Bounds what `.rept`, `.fill` and their kin can make.
const MOST_BYTES: usize = 1 << 22;
const MOST_LINES: usize = 1 << 20;

/// A text that has been assembled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembled {
    pub words: Vec<u32>,
    /// Its instructions in the order in which they run, if it has nothing else and no branch to a label.
    pub straight_line: Option<Vec<Inst>>,
}

/// The error is the first line that only a full assembler can encode.
pub fn assemble(text: &str, subtarget: Subtarget) -> Result<Assembled, String> {
    let text = without_comments(text);
    let lines: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let mut assembler = Assembler {
        subtarget,
        lines: &lines,
        next: 0,
        repetitions: Vec::new(),
        symbols: Symbols::new(),
        labels: HashMap::new(),
        branches: Vec::new(),
        bytes: Vec::new(),
        straight_line: Some(Vec::new()),
    };
    for _ in 0..MOST_LINES {
        let Some(&line) = lines.get(assembler.next) else {
            return assembler.finish();
        };
        assembler.next += 1;
        assembler
            .line(line)
            .filter(|()| assembler.bytes.len() <= MOST_BYTES)
            .ok_or(line)?;
    }
    Err(format!("more than {MOST_LINES} lines"))
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    while let Some(start) = text.find([';', '/', '#']) {
        kept.push_str(&text[..start]);
        text = &text[start..];
        let starts_line = || {
            kept.trim_end_matches([' ', '\t'])
                .bytes()
                .last()
                .is_none_or(|last| last == b'\n')
        };
        text = if text.starts_with(';')
            || text.starts_with("//")
            || text.starts_with('#') && starts_line()
        {
            &text[text.find('\n').unwrap_or(text.len())..]
        } else if let Some(comment) = text.strip_prefix("/*") {
            kept.push(' ');
            comment.split_once("*/").map_or("", |(_, rest)| rest)
        } else {
            kept.push_str(&text[..1]);
            &text[1..]
        };
    }
    kept + text
}

struct Branch<'a> {
    inst: Inst,
    offset: usize,
    label: &'a str,
}

struct Assembler<'a> {
    subtarget: Subtarget,
    lines: &'a [&'a str],
    next: usize,
    /// For each open `.rept`, its first line and how often that is still to come.
    repetitions: Vec<(usize, i64)>,
    symbols: Symbols<'a>,
    /// The offsets of each label. A number may stand at several.
    labels: HashMap<&'a str, Vec<usize>>,
    branches: Vec<Branch<'a>>,
    bytes: Vec<u8>,
    straight_line: Option<Vec<Inst>>,
}

impl<'a> Assembler<'a> {
    fn line(&mut self, mut line: &'a str) -> Option<()> {
        while let (name, rest) = split_word(line)
            && let Some(rest) = rest.trim_start().strip_prefix(':')
        {
            let offsets = self.labels.entry(name).or_default();
            offsets.push(self.bytes.len());
            (offsets.len() == 1 || name.parse::<u32>().is_ok()).then_some(())?;
            line = rest.trim_start();
        }
        let (word, rest) = split_word(line);
        match rest.trim_start().strip_prefix('=') {
            _ if line.is_empty() => Some(()),
            Some(definition) => self.define(word, definition),
            None if word.starts_with('.') => self.directive(word, rest.trim()),
            None if line.contains("::") => self.pair(line),
            None => self.instruction(word, rest),
        }
    }

    fn define(&mut self, name: &'a str, definition: &str) -> Option<()> {
        let is_free = Operand::parse_register(name).is_none()
            && !name.starts_with(|first: char| first.is_ascii_digit());
        let value = value(definition, &self.symbols).filter(|_| is_free)?;
        self.symbols.insert(name, value);
        Some(())
    }

    fn directive(&mut self, name: &str, rest: &'a str) -> Option<()> {
        let numbers = || {
            rest.split(',')
                .map(|text| value(text, &self.symbols))
                .collect::<Option<Vec<i64>>>()
        };
        match name {
            ".set" | ".equ" => {
                let (name, definition) = rest.split_once(',')?;
                self.define(name.trim(), definition)?;
            }
            ".byte" => self.data(&numbers()?, 1, 1)?,
            ".short" | ".2byte" => self.data(&numbers()?, 2, 1)?,
            ".long" | ".int" | ".4byte" => self.data(&numbers()?, 4, 1)?,
            ".quad" | ".8byte" => self.data(&numbers()?, 8, 1)?,
            ".space" | ".skip" | ".zero" => match numbers()?[..] {
                [count] => self.data(&[0], 1, count)?,
                [count, byte] => self.data(&[byte], 1, count)?,
                _ => return None,
            },
            ".fill" => match numbers()?[..] {
                [count, size @ (1 | 2 | 4), number] => {
                    self.data(&[number], size as usize, count)?
                }
                _ => return None,
            },
            // Every instruction is aligned so. More would depend on where the text comes to lie.
            ".p2align" => (matches!(numbers()?[..], [0..=2, ..])
                && self.bytes.len().is_multiple_of(4))
            .then_some(())?,
            ".rept" => match value(rest, &self.symbols)? {
                ..0 => return None,
                0 => _ = self.skip(".rept", &[".endr"])?,
                count => self.repetitions.push((self.next, count - 1)),
            },
            ".endr" => {
                if let (first, left @ 1..) = self.repetitions.pop()? {
                    self.repetitions.push((first, left - 1));
                    self.next = first;
                }
            }
            ".if" => {
                let mut condition = rest;
                while value(condition, &self.symbols)? == 0
                    && let (".elseif", next) = self.skip(".if", &[".endif", ".else", ".elseif"])?
                {
                    condition = next;
                }
            }
            ".else" | ".elseif" => _ = self.skip(".if", &[".endif"])?,
            ".endif" => {}
            _ => return None,
        }
        Some(())
    }

    /// Goes on after the next of `ends` that no nested `start` has. The first of them closes what `start` opens.
    fn skip(&mut self, start: &str, ends: &[&str]) -> Option<(&'a str, &'a str)> {
        let mut depth = 0;
        loop {
            let (word, rest) = split_word(self.lines.get(self.next)?);
            self.next += 1;
            if depth == 0 && ends.contains(&word) {
                return Some((word, rest));
            }
            depth += i32::from(word.starts_with(start)) - i32::from(word == ends[0]);
        }
    }

    fn data(&mut self, numbers: &[i64], size: usize, times: i64) -> Option<()> {
        let once: Vec<u8> = numbers
            .iter()
            .flat_map(|number| number.to_le_bytes().into_iter().take(size))
            .collect();
        let times = usize::try_from(times)
            .ok()
            .filter(|&times| times <= MOST_BYTES)?;
        self.bytes.extend(once.repeat(times));
        self.straight_line = None;
        Some(())
    }

    fn parse(&self, mnemonic: &str, operands: &str) -> Option<(Inst, bool)> {
        let line = format!(
            "{} {}",
            mnemonic.to_ascii_lowercase(),
            fold(operands.trim(), &self.symbols)
        );
        let parsed = parse(&line, self.subtarget).ok()?;
        Some((parsed.inst, parsed.label.is_some()))
    }

    fn instruction(&mut self, mnemonic: &str, operands: &'a str) -> Option<()> {
        let (inst, has_label) = self.parse(mnemonic, operands)?;
        if has_label {
            let label = operands.rsplit(',').next()?.trim();
            self.branches.push(Branch {
                inst,
                offset: self.bytes.len(),
                label,
            });
            self.straight_line = None;
        }
        self.emit(inst.encode(self.subtarget).ok()?.words(), &[inst])
    }

    /// `v_dual_x ... :: v_dual_y ...`
    fn pair(&mut self, line: &str) -> Option<()> {
        let half = |text: &str| {
            let (mnemonic, operands) = split_word(text.trim());
            Some(
                self.parse(
                    &format!("v_{}", mnemonic.strip_prefix("v_dual_")?),
                    operands,
                )?
                .0,
            )
        };
        let (first, second) = line.split_once("::")?;
        let halves = [half(first)?, half(second)?];
        self.emit(
            encode_dual(&halves[0], &halves[1], self.subtarget)
                .ok()?
                .words(),
            &halves,
        )
    }

    fn emit(&mut self, words: &[u32], insts: &[Inst]) -> Option<()> {
        self.straight_line
            .iter_mut()
            .for_each(|earlier| earlier.extend(insts));
        self.bytes
            .extend(words.iter().flat_map(|word| word.to_le_bytes()));
        Some(())
    }

    /// `1b` is the last `1:` before a branch, and `1f` the first after it.
    fn target(&self, branch: &Branch) -> Option<usize> {
        let numbered = |suffix| {
            let offsets = self.labels.get(
                branch
                    .label
                    .strip_suffix(suffix)
                    .filter(|name| name.parse::<u32>().is_ok())?,
            )?;
            Some(offsets.split_at(offsets.partition_point(|&offset| offset <= branch.offset)))
        };
        let named = self
            .labels
            .get(branch.label)
            .and_then(|offsets| offsets.first());
        named
            .or_else(|| numbered('b')?.0.last())
            .or_else(|| numbered('f')?.1.first())
            .copied()
    }

    fn finish(self) -> Result<Assembled, String> {
        let (words, []) = self.bytes.as_chunks() else {
            return Err("data that is no whole number of words".to_owned());
        };
        let mut words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
        for branch in &self.branches {
            let encoded = self
                .target(branch)
                .filter(|target| (target | branch.offset).is_multiple_of(4))
                .and_then(|target| {
                    let distance =
                        i16::try_from((target as i64 - branch.offset as i64) / 4 - 1).ok()?;
                    branch
                        .inst
                        .with_immediate(distance.into())
                        .encode(self.subtarget)
                        .ok()
                });
            let missing = || {
                format!(
                    "a branch to `{}`, which is not near it in the same statement",
                    branch.label
                )
            };
            words[branch.offset / 4] = encoded.ok_or_else(missing)?.words()[0];
        }
        Ok(Assembled {
            words,
            straight_line: self.straight_line,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<u32> {
        assemble(text, Subtarget::GFX1100).unwrap().words
    }

    #[test]
    fn each_spelling_gives_the_plain_ones_words() {
        for (spelled, plain) in [
            (
                "ds_load_b32 v0, v1 offset: 1 + 2*4 | 16",
                "ds_load_b32 v0, v1 offset:25",
            ),
            (
                ".set n, 2\nm = -(n << 1)\nV_MOV_B32 v[n+1], m /* a\nb */ ; c",
                "v_mov_b32 v3, -4",
            ),
            (
                "s_waitcnt vmcnt(3-1) & lgkmcnt(0)",
                "s_waitcnt vmcnt(2) lgkmcnt(0)",
            ),
            (
                "v_add_f32 v0, -v1, 1e-3",
                "v_add_f32_e64 v0, -v1, 0x3a83126f",
            ),
            (
                "i = 0\n.rept 2\n.if i == 0\ns_nop 5\n.else\ns_nop i\n.endif\ni = i + 1\n.endr",
                "s_nop 5\ns_nop 1",
            ),
            (
                "1: s_branch 1f\ns_branch 1b\n1:\nend: s_branch end",
                "s_branch 1\ns_branch -2\ns_branch -1",
            ),
            (".long 0xbf800000\n.short 1, 0xbf80", "s_nop 0\ns_nop 1"),
        ] {
            assert_eq!(words(spelled), words(plain), "{spelled}");
        }
    }

    #[test]
    fn what_cannot_be_encoded_is_named() {
        for (text, cause) in [
            ("s_branch elsewhere", "elsewhere"),
            (".p2align 6", ".p2align"),
            ("s_nop 1/0", "1/0"),
            (".rept 1 << 40\n.endr", "lines"),
        ] {
            assert!(
                assemble(text, Subtarget::GFX1100)
                    .unwrap_err()
                    .contains(cause),
                "{text}"
            );
        }
    }
}
