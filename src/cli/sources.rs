//! The text of the source lines that a report names, where their files are at hand.

use std::collections::HashMap;
use std::path::Path;

use warpwave::run::SourceLine;

/// A larger file is not read for the sake of a line.
const LARGEST_FILE: u64 = 64 << 20;
const LONGEST_LINE: usize = 100;

#[derive(Default)]
pub(super) struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    /// Without its indentation, and with nothing that a terminal would obey.
    pub(super) fn text(&mut self, line: &SourceLine) -> Option<String> {
        let lines = self
            .0
            .entry(line.file.clone())
            .or_insert_with(|| read_lines(Path::new(&line.file)).unwrap_or_default());
        let text = lines.get((line.line as usize).checked_sub(1)?)?.trim();
        Some(
            text.chars()
                .take(LONGEST_LINE)
                .map(|it| if it.is_control() { ' ' } else { it })
                .collect(),
        )
    }
}

fn read_lines(path: &Path) -> Option<Vec<String>> {
    path.metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && (1..=LARGEST_FILE).contains(&metadata.len()))?;
    Some(
        String::from_utf8_lossy(&std::fs::read(path).ok()?)
            .lines()
            .map(String::from)
            .collect(),
    )
}
