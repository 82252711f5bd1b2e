//! Long spellings that were read lately. A kernel repeats a few of them on most lines.

use super::cursor::Cursor;

const REMEMBERED: usize = 8;

/// Texts that end with their closing bracket, and what they meant.
pub(super) struct Recent<'a, T> {
    entries: Vec<(&'a [u8], T)>,
    oldest: usize,
}

impl<T> Default for Recent<'_, T> {
    fn default() -> Self {
        Recent {
            entries: Vec::new(),
            oldest: 0,
        }
    }
}

impl<'a, T: Copy> Recent<'a, T> {
    /// Moves past a remembered text, if one comes next.
    #[inline]
    pub(super) fn eat(&self, input: &mut Cursor<'a>) -> Option<T> {
        let rest = input.rest();
        let ends_alike = |text: &[u8]| rest.get(text.len() - 1) == text.last();
        let &(text, meaning) = self
            .entries
            .iter()
            .find(|(text, _)| ends_alike(text) && rest.starts_with(text))?;
        input.advance(text.len());
        Some(meaning)
    }

    /// Remembers what was read from `start` up to `end`.
    pub(super) fn add(&mut self, start: Cursor<'a>, end: Cursor<'a>, meaning: T) {
        let text = &start.rest()[..start.rest().len() - end.rest().len()];
        let text = text.strip_suffix(b" ").unwrap_or(text);
        // Any other text, or one with a comment that runs to the end of the input, may be the start of a longer one.
        if !matches!(text.last(), Some(b')' | b'>' | b']' | b'}')) || end.rest().is_empty() {
            return;
        }
        if self.entries.len() < REMEMBERED {
            self.entries.push((text, meaning));
        } else {
            self.entries[self.oldest] = (text, meaning);
            self.oldest = (self.oldest + 1) % REMEMBERED;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Remembers the first `length` bytes of `text`, and the blanks after them.
    fn remember<'a>(recent: &mut Recent<'a, usize>, text: &'a str, length: usize, meaning: usize) {
        let start = Cursor::new(text.as_bytes());
        let mut end = start;
        end.advance(length);
        recent.add(start, end, meaning);
    }

    #[test]
    fn only_the_same_text_is_recalled() {
        let mut recent = Recent::default();
        remember(&mut recent, "<4 x i8> %a", 8, 7);
        let mut input = Cursor::new(b"<4 x i8>\n %b");
        assert_eq!(
            (recent.eat(&mut input), input.rest()),
            (Some(7), &b"%b"[..])
        );
        for other in ["<2 x i8> %b", "<4 x i8*>", "<4 x i8"] {
            assert_eq!(recent.eat(&mut Cursor::new(other.as_bytes())), None);
        }
    }

    #[test]
    fn a_text_that_could_go_on_is_not_remembered() {
        for text in ["%T %a", "%T ; }", "%T ; }\n%a", "%T /* } */ %a"] {
            let mut recent = Recent::default();
            remember(&mut recent, text, 2, 7);
            assert_eq!(
                recent.eat(&mut Cursor::new(text.as_bytes())),
                None,
                "{text}"
            );
        }
    }

    #[test]
    fn the_oldest_text_makes_room() {
        let texts: Vec<_> = (0..=REMEMBERED)
            .map(|index| format!("[{index}] x"))
            .collect();
        let mut recent = Recent::default();
        texts
            .iter()
            .enumerate()
            .for_each(|(index, text)| remember(&mut recent, text, 3, index));
        for (index, text) in texts.iter().enumerate() {
            assert_eq!(
                recent.eat(&mut Cursor::new(text.as_bytes())),
                (index != 0).then_some(index)
            );
        }
    }
}
