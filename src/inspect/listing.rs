//! The lines of a text input, by which nodes, decisions and instructions are tied to the IR.

use warpwave_core::Position;
use warpwave_core::dag::FunctionContext;
use warpwave_core::ir::InstId;
use warpwave_core::read;

use crate::Source;

pub(crate) struct Listing {
    text: Vec<u8>,
    line_starts: Vec<usize>,
}

impl Listing {
    pub(crate) fn new(source: Source<'_>) -> Listing {
        let text = read::decode(source.bytes()).into_owned();
        let after_newlines = text
            .iter()
            .enumerate()
            .filter(|&(_, &byte)| byte == b'\n')
            .map(|(index, _)| index + 1);
        Listing {
            line_starts: [0].into_iter().chain(after_newlines).collect(),
            text,
        }
    }

    /// Counted from 1. What came from bitcode or from a library has none.
    pub(crate) fn line_at(&self, position: Position) -> Option<usize> {
        (position != Position::NONE).then(|| {
            self.line_starts
                .partition_point(|&start| start <= position.0 as usize)
        })
    }

    /// The same, as a line of the file with this name.
    #[cfg(feature = "sim")]
    pub(crate) fn source_line(
        &self,
        position: Position,
        file: &str,
    ) -> Option<warpwave_sim::SourceLine> {
        Some(warpwave_sim::SourceLine {
            file: file.to_owned(),
            line: self.line_at(position)? as u32,
        })
    }

    pub(crate) fn line_of(&self, context: &FunctionContext<'_>, inst: InstId) -> Option<usize> {
        self.line_at(context.body.insts.get(inst)?.origin.position)
    }

    pub(crate) fn line(&self, number: usize) -> String {
        let end = self
            .line_starts
            .get(number)
            .copied()
            .unwrap_or(self.text.len());
        String::from_utf8_lossy(&self.text[self.line_starts[number - 1]..end])
            .trim_end()
            .to_owned()
    }

    #[cfg(feature = "sim")]
    pub(crate) fn text(&self) -> &[u8] {
        &self.text
    }

    pub(crate) fn line_count(&self) -> usize {
        self.line_starts.len()
    }
}
