//! The line table: `.file` and `.loc`. A directive that cannot be understood gives no line.

use super::Reader;
use crate::ptx::program::Location;

/// The file, line and column that start `text`.
fn position(text: &str) -> Option<[u64; 3]> {
    let mut numbers = text
        .split([' ', '\t', '\r', ','])
        .filter(|word| !word.is_empty())
        .map(|word| word.parse().ok());
    Some([
        numbers.next()??,
        numbers.next()??,
        numbers.next().flatten().unwrap_or(0),
    ])
}

impl Reader<'_> {
    pub(super) fn line_directive(&mut self) {
        let line = self.tokens.take_line();
        match line.strip_prefix(".file") {
            Some(rest) => self.program.files.extend(file(rest)),
            None => self.location = self.loc(&line[".loc".len()..]),
        }
    }

    /// `FILE LINE COLUMN`, perhaps with `, function_name LABEL, inlined_at FILE LINE COLUMN`.
    fn loc(&mut self, text: &str) -> Option<usize> {
        let own @ [file, line, _] = position(text)?;
        let call = text
            .split_once("inlined_at")
            .and_then(|(_, rest)| position(rest));
        let inlined_at = call.map(
            |call @ [file, line, _]| match self.known_locations.get(&call) {
                Some(&known) => known,
                None => self.add_location(file, line, None),
            },
        );
        let index = self.add_location(file, line, inlined_at);
        self.known_locations.insert(own, index);
        Some(index)
    }

    fn add_location(&mut self, file: u64, line: u64, inlined_at: Option<usize>) -> usize {
        self.program.locations.push(Location {
            file,
            line: line as u32,
            inlined_at,
        });
        self.program.locations.len() - 1
    }
}

/// `NUMBER "PATH"`, or `NUMBER "FOLDER" "NAME"`.
fn file(text: &str) -> Option<(u64, String)> {
    let (number, rest) = text.split_once('"')?;
    let path: std::path::PathBuf = rest
        .split('"')
        .step_by(2)
        .filter(|part| !part.is_empty())
        .collect();
    Some((number.trim().parse().ok()?, path.display().to_string()))
}
