//! Errors that name a place and a cause.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A value, or by default an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A byte offset in the text that a module was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position(pub u32);

impl Position {
    /// For what came from bitcode, a library or a builder.
    pub const NONE: Position = Position(u32::MAX);
}

impl Default for Position {
    fn default() -> Position {
        Position::NONE
    }
}

/// Whose fault an error is, and so whether another compiler may do better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not valid LLVM IR.
    Invalid,
    /// The input is valid, but warpwave cannot compile it. LLVM may.
    Unsupported,
    /// The input exceeds one of the stated limits.
    Limit,
    /// An option is wrong, such as an unknown processor.
    Usage,
    /// A fault in warpwave itself.
    Internal,
}

/// Why a module could not be compiled. Boxed, so that a `Result` stays small.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    message: String,
    position: Position,
    function: Option<String>,
    file: Option<String>,
    excerpt: Option<Excerpt>,
}

/// The part of a source line that an error points into.
#[derive(Clone, Debug)]
struct Excerpt {
    line: usize,
    column: usize,
    text: String,
    caret: usize,
}

/// How many bytes of a long line are shown on each side of the caret.
const EXCERPT_REACH: usize = 100;

impl Error {
    /// An error that has no place yet.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let message = message.into();
        Error(Box::new(Details {
            kind,
            message,
            position: Position::NONE,
            function: None,
            file: None,
            excerpt: None,
        }))
    }

    /// An error of the kind [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    /// An error of the kind [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    /// An error of the kind [`ErrorKind::Limit`].
    pub fn limit(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Limit, message)
    }

    /// An error of the kind [`ErrorKind::Usage`].
    pub fn usage(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Usage, message)
    }

    /// An error of the kind [`ErrorKind::Internal`].
    pub fn internal(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Internal, message)
    }

    /// The internal error that stands for a caught panic, which must not cross a foreign interface.
    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Error {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        Error::internal(
            formatted
                .or(payload.downcast_ref::<&str>().copied())
                .unwrap_or("a panic"),
        )
    }

    /// Sets the position, unless a more exact one is already known.
    #[doc(hidden)]
    pub fn at(mut self, position: Position) -> Error {
        if self.0.position == Position::NONE {
            self.0.position = position;
        }
        self
    }

    /// Names the function, unless one is already named.
    #[doc(hidden)]
    pub fn in_function(mut self, name: &str) -> Error {
        self.0.function.get_or_insert_with(|| name.to_owned());
        self
    }

    /// Turns the position into a line, a column and an excerpt of `source`, unless a file is already named.
    #[doc(hidden)]
    pub fn in_source(mut self, file: &str, source: &[u8]) -> Error {
        if self.0.file.is_some() || self.0.kind == ErrorKind::Usage {
            return self;
        }
        self.0.file = Some(file.to_owned());
        if self.0.position != Position::NONE {
            self.0.excerpt = Some(Excerpt::new(
                source,
                (self.0.position.0 as usize).min(source.len()),
            ));
        }
        self
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line and the column in a text input, both counted from 1.
    pub fn line_and_column(&self) -> Option<(usize, usize)> {
        self.0
            .excerpt
            .as_ref()
            .map(|excerpt| (excerpt.line, excerpt.column))
    }

    /// The function in which the error arose.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// The one-line message, followed by the source line with a caret where there is one.
    pub fn report(&self) -> String {
        let Some(excerpt) = &self.0.excerpt else {
            return self.to_string();
        };
        let caret = AnnotationKind::Primary.span(excerpt.caret..excerpt.caret);
        let snippet = Snippet::source(&excerpt.text)
            .line_start(excerpt.line)
            .annotation(caret);
        format!(
            "{self}\n{}",
            Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
        )
    }
}

impl Excerpt {
    fn new(source: &[u8], offset: usize) -> Excerpt {
        let line_start = memchr::memrchr(b'\n', &source[..offset]).map_or(0, |newline| newline + 1);
        let line_end = memchr::memchr2(b'\n', b'\r', &source[offset..])
            .map_or(source.len(), |length| offset + length);
        let mut text = String::from_utf8_lossy(
            &source[line_start.max(offset.saturating_sub(EXCERPT_REACH))..offset],
        );
        let caret = text.len();
        text += String::from_utf8_lossy(&source[offset..line_end.min(offset + EXCERPT_REACH)]);
        let line = memchr::memchr_iter(b'\n', &source[..line_start]).count() + 1;
        Excerpt {
            line,
            column: offset - line_start + 1,
            text: text.into_owned(),
            caret,
        }
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, &self.excerpt) {
            (Some(file), Some(excerpt)) => {
                write!(f, "{file}:{}:{}: ", excerpt.line, excerpt.column)?
            }
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(match self.kind {
            ErrorKind::Invalid | ErrorKind::Usage => "error: ",
            ErrorKind::Unsupported => "error: unsupported: ",
            ErrorKind::Limit => "error: over a limit: ",
            ErrorKind::Internal => "internal error: ",
        })?;
        f.write_str(&self.message)?;
        self.function
            .iter()
            .try_for_each(|function| write!(f, " (in @{function})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn report_names_the_place_and_shows_the_line() {
        let error = Error::invalid("no such value")
            .at(Position(10))
            .in_source("in.ll", b"first\nret %x\nlast");
        assert_eq!(error.to_string(), "in.ll:2:5: error: no such value");
        assert!(error.report().contains("ret %x"));
    }
}
