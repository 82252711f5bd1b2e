"""What warpwave raises."""


class Error(Exception):
    """The base of all of warpwave's errors."""


class InvalidInputError(Error):
    """The program is malformed, or the launch does not fit the kernel."""


class UnsupportedError(Error):
    """The input is valid but warpwave cannot handle it. A JIT can fall back to LLVM on this."""


class LimitError(UnsupportedError):
    """The input exceeds one of warpwave's stated limits."""


class UsageError(Error, ValueError):
    """An option is wrong, such as an unknown processor."""


class InternalError(Error):
    """A fault in warpwave itself."""


class FallbackWarning(UserWarning):
    """An integration has handed a kernel to the client's own compiler."""


class KernelFault(Error):
    """A kernel went wrong while it ran.

    `kind` is a phrase such as "out of bounds". The other attributes are None where they are not known.
    """

    def __init__(
        self,
        message: str,
        kind: str = "",
        block: tuple[int, int, int] | None = None,
        thread: tuple[int, int, int] | None = None,
        instruction: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.block = block
        self.thread = thread
        self.instruction = instruction
