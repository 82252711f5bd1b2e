//! Why a run stopped early, and where.

use std::fmt;

/// The class of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum FaultKind {
    #[strum(serialize = "out of bounds")]
    OutOfBounds,
    Misaligned,
    /// A barrier or a warp-wide operation that some of its threads can never reach.
    #[strum(serialize = "barrier not reached by all threads")]
    Barrier,
    #[strum(serialize = "step limit exceeded")]
    StepLimit,
    Trap,
    #[strum(serialize = "undefined behaviour")]
    UndefinedBehaviour,
    /// Two threads touch the same memory in an order that the program does not fix.
    #[strum(serialize = "data race")]
    Race,
    /// A read of shared memory that nothing wrote.
    #[strum(serialize = "uninitialised memory")]
    Uninitialised,
    /// Valid input that this executor cannot run.
    Unsupported,
    /// A malformed program, or a launch that does not fit the kernel.
    #[strum(serialize = "bad input")]
    BadInput,
    /// The driver is missing or reported an error.
    #[strum(serialize = "device error")]
    Device,
}

/// The error of every executor. It is one pointer wide, so a `Result` is cheap in inner loops.
///
/// Code that knows only the cause makes the fault; callers add the place on the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: FaultKind,
    message: String,
    block: Option<[u32; 3]>,
    thread: Option<[u32; 3]>,
    instruction: Option<String>,
    position: Option<(u32, u32)>,
    source: Vec<SourceLine>,
    earlier: Option<Fault>,
    is_stack_overflow: bool,
}

/// A line of the program that the kernel was compiled from, as its line tables name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    /// The path as the front end wrote it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl Fault {
    #[cold]
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            kind,
            message,
            block: None,
            thread: None,
            instruction: None,
            position: None,
            source: Vec::new(),
            earlier: None,
            is_stack_overflow: false,
        }))
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Unsupported, message)
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Self::new(FaultKind::BadInput, message)
    }

    pub fn undefined(message: impl Into<String>) -> Self {
        Self::new(FaultKind::UndefinedBehaviour, message)
    }

    pub fn step_limit(limit: u64) -> Self {
        Self::new(
            FaultKind::StepLimit,
            format!("still running after {limit} steps"),
        )
    }

    pub(crate) fn stack_overflow(limit: u64, of_what: &str) -> Self {
        let message =
            format!("stack overflow: the thread needs more than {limit} bytes of {of_what}");
        let mut fault = Self::new(FaultKind::OutOfBounds, message);
        fault.0.is_stack_overflow = true;
        fault
    }

    /// Names the block, unless one is already named.
    #[must_use]
    pub fn in_block(mut self, block: [u32; 3]) -> Self {
        self.0.block.get_or_insert(block);
        self
    }

    /// Names the thread, unless one is already named.
    #[must_use]
    pub fn in_thread(mut self, thread: [u32; 3]) -> Self {
        self.0.thread.get_or_insert(thread);
        self
    }

    /// Gives the instruction's text, unless one is already given.
    #[must_use]
    pub fn at_instruction(mut self, text: impl Into<String>) -> Self {
        self.0.instruction.get_or_insert_with(|| text.into());
        self
    }

    /// Gives the line and column in the input, both from 1, unless they are already given.
    #[must_use]
    pub fn at_position(mut self, line: u32, column: u32) -> Self {
        self.0.position.get_or_insert((line, column));
        self
    }

    /// Gives the source line and then the calls that it was inlined at, unless they are already given.
    #[must_use]
    pub(crate) fn at_source(mut self, lines: Vec<SourceLine>) -> Self {
        if self.0.source.is_empty() {
            self.0.source = lines;
        }
        self
    }

    /// Adds the other access of a race.
    #[must_use]
    pub(crate) fn after(mut self, earlier: Fault) -> Self {
        self.0.earlier = Some(earlier);
        self
    }

    /// For a fault in text that is not the user's file, such as inline assembly.
    #[must_use]
    pub(crate) fn without_position(mut self) -> Self {
        self.0.position = None;
        self
    }

    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// Whether the access is out of bounds only because the executor's stack is too small.
    pub fn is_stack_overflow(&self) -> bool {
        self.0.is_stack_overflow
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn block(&self) -> Option<[u32; 3]> {
        self.0.block
    }

    pub fn thread(&self) -> Option<[u32; 3]> {
        self.0.thread
    }

    /// The source line, then each call that it was inlined at. Empty without line tables.
    pub fn source_lines(&self) -> &[SourceLine] {
        &self.0.source
    }

    /// The other access of a race.
    pub fn earlier_access(&self) -> Option<&Fault> {
        self.0.earlier.as_ref()
    }

    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_deref()
    }

    /// The line and column. `Display` leaves them out, as only the caller knows the file's name.
    pub fn position(&self) -> Option<(u32, u32)> {
        self.0.position
    }
}

impl Fault {
    fn write_place(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "\n  in";
        for (name, index) in [("block", self.block()), ("thread", self.thread())] {
            if let Some([x, y, z]) = index {
                write!(out, "{separator} {name} ({x}, {y}, {z})")?;
                separator = ",";
            }
        }
        if let Some(text) = self.instruction() {
            write!(out, "\n  at `{text}`")?;
        }
        for (depth, line) in self.source_lines().iter().enumerate() {
            let relation = if depth == 0 { "from" } else { "inlined at" };
            write!(out, "\n  {relation} {line}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.kind(), self.message())?;
        self.write_place(out)?;
        let Some(earlier) = self.earlier_access() else {
            return Ok(());
        };
        write!(out, "\nnothing orders it after the {}", earlier.message())?;
        if let Some((line, _)) = earlier.position() {
            write!(out, " on line {line}")?;
        }
        earlier.write_place(out)
    }
}

impl std::error::Error for Fault {}
