//! A finished function.

use std::fmt::Write;

use warpwave_amdgpu_isa::{Decoded, Subtarget, decode, print_dual};
use warpwave_core::ir::InstId;

/// Stands in inline assembly for a number that no other statement of the module has.
pub(super) const UNIQUE_NUMBER: &str = "${:uid}";

/// A symbol, by a number that selection chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SymbolReference {
    pub symbol: u32,
    pub offset: i64,
    /// Refers to the symbol's entry in the global offset table.
    pub through_table: bool,
}

/// Numbered as the `R_AMDGPU_*` types of ELF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationKind {
    TableRelativeLow = 8,
    TableRelativeHigh = 9,
    RelativeLow = 10,
    RelativeHigh = 11,
}

impl RelocationKind {
    const fn specifier(self) -> &'static str {
        match self {
            Self::TableRelativeLow => "gotpcrel32@lo",
            Self::TableRelativeHigh => "gotpcrel32@hi",
            Self::RelativeLow => "rel32@lo",
            Self::RelativeHigh => "rel32@hi",
        }
    }
}

/// The dword at `offset` bytes into the function gets one half of `symbol + addend - its own address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: u32,
    pub addend: i64,
}

/// What one function needs, without what its callees need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resources {
    /// One more than the highest register named. VCC is not counted.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    /// Scratch bytes for each lane.
    pub frame_bytes: u32,
    pub has_calls: bool,
    pub has_dynamic_stack: bool,
    /// In dwords.
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// Waves for each SIMD, as far as the vector registers decide.
    pub occupancy: u32,
}

/// What the text says at an instruction, and its words do not.
#[derive(Clone, Debug)]
pub(super) enum Mark {
    Label(u32),
    /// The IR instruction that this and the following instructions come from.
    Origin(InstId),
    Branch(u32),
    Symbol(Relocation),
    /// What a long branch's distance counts from.
    Anchor,
    /// One half of a long branch's distance, counted from the word `anchor`.
    Distance {
        anchor: u32,
        target: u32,
        is_high: bool,
    },
    Assembly {
        text: Box<str>,
        words: u32,
    },
}

pub(crate) struct Code {
    pub resources: Resources,
    /// The encoded instructions, with branches resolved and zero where a relocation applies.
    pub words: Vec<u32>,
    pub relocations: Vec<Relocation>,
    /// Why `words` is incomplete: a line of inline assembly that only a full assembler can encode.
    pub unencodable: Option<String>,
    /// By word, in order.
    pub(super) marks: Vec<(u32, Mark)>,
    subtarget: Subtarget,
}

impl Code {
    pub(super) fn new(
        subtarget: Subtarget,
        resources: Resources,
        unencodable: Option<String>,
    ) -> Self {
        Self {
            resources,
            words: Vec::new(),
            relocations: Vec::new(),
            unencodable,
            marks: Vec::new(),
            subtarget,
        }
    }

    /// Puts these words before the first instruction.
    pub(crate) fn prepend(&mut self, words: Vec<u32>) {
        let count = words.len() as u32;
        self.words.splice(..0, words);
        for (word, mark) in &mut self.marks {
            *word += count;
            if let Mark::Distance { anchor, .. } = mark {
                *anchor += count;
            }
        }
        self.relocations
            .iter_mut()
            .for_each(|relocation| relocation.offset += 4 * count);
    }

    /// Each instruction, with the IR instruction that it came from if selection named any.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = (Decoded, Option<InstId>)> {
        let (mut marks, mut word, mut origin) = (self.marks.iter().peekable(), 0, None);
        std::iter::from_fn(move || {
            while let Some((at, mark)) = marks.next_if(|(at, _)| *at as usize <= word) {
                match *mark {
                    Mark::Origin(inst) => origin = Some(inst),
                    Mark::Label(_) => origin = None,
                    Mark::Assembly { words, .. } if self.unencodable.is_some() => {
                        word = (at + words) as usize
                    }
                    _ => {}
                }
            }
            let decoded = decode(self.words.get(word..)?, self.subtarget).ok()?;
            word += decoded.dwords;
            Some((decoded, origin))
        })
    }

    /// The word at which the code of each IR instruction starts, or starts again.
    pub(crate) fn origins(&self) -> impl Iterator<Item = (u32, InstId)> {
        self.marks.iter().filter_map(|(word, mark)| match *mark {
            Mark::Origin(inst) => Some((*word, inst)),
            _ => None,
        })
    }

    /// Appends the instructions as assembly text, which is decoded from the words so that the two cannot differ.
    /// Labels are `.LBB<function_number>_<n>`. Each of `directives` is a line that goes before the word that it names.
    pub(crate) fn print<'a>(
        &self,
        function_number: usize,
        symbol_name: &dyn Fn(u32) -> &'a str,
        directives: impl Iterator<Item = (u32, String)>,
        text: &mut String,
    ) {
        let mut directives = directives.peekable();
        let mut marks = self.marks.iter().enumerate().peekable();
        let mut expression = String::new();
        let mut word = 0;
        loop {
            expression.clear();
            while let Some((_, line)) = directives.next_if(|(at, _)| *at as usize <= word) {
                text.extend(["\t", &line, "\n"]);
            }
            while let Some((index, (_, mark))) = marks.next_if(|(_, (at, _))| *at as usize == word)
            {
                // Writing to a string cannot fail.
                let _ = match *mark {
                    Mark::Origin(_) => Ok(()),
                    Mark::Anchor => writeln!(text, ".Lpost_getpc{function_number}_{word}:"),
                    Mark::Label(label) => writeln!(text, ".LBB{function_number}_{label}:"),
                    Mark::Branch(label) => write!(expression, ".LBB{function_number}_{label}"),
                    Mark::Symbol(Relocation {
                        kind,
                        symbol,
                        addend,
                        ..
                    }) => {
                        write!(
                            expression,
                            "{}@{}{addend:+}",
                            symbol_name(symbol),
                            kind.specifier()
                        )
                    }
                    Mark::Distance {
                        anchor,
                        target,
                        is_high,
                    } => {
                        let anchor = format!(".Lpost_getpc{function_number}_{anchor}");

                        let half = if is_high { ">>32" } else { "&4294967295" };
                        write!(
                            expression,
                            "(.LBB{function_number}_{target}-{anchor}){half}"
                        )
                    }
                    Mark::Assembly {
                        text: ref statements,
                        words,
                    } => {
                        word += words as usize;
                        let statements = statements
                            .replace(UNIQUE_NUMBER, &format!("{function_number}_{index}"));
                        writeln!(text, "\t;;#ASMSTART\n\t{statements}\n\t;;#ASMEND")
                    }
                };
            }
            let Ok(decoded) = decode(&self.words[word..], self.subtarget) else {
                return;
            };
            text.push('\t');
            match &decoded.partner {
                Some(partner) => print_dual(&decoded.inst, partner, self.subtarget, text),
                None => decoded.inst.print(
                    self.subtarget,
                    Some(expression.as_str()).filter(|e| !e.is_empty()),
                    text,
                ),
            }
            text.push('\n');
            word += decoded.dwords;
        }
    }
}
