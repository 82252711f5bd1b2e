"""What the integrations share: changing a client reversibly, and handing a kernel back to it."""

import contextlib
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from warpwave._errors import Error, FallbackWarning, UnsupportedError

Result = TypeVar("Result")

_ABSENT = object()


def replace(undo: contextlib.ExitStack, owner: object, name: str, value: object) -> Any:
    """Sets an attribute of a module or a class until `undo` is closed, and returns what it was."""
    original = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    if original is _ABSENT:
        undo.callback(delattr, owner, name)
    else:
        undo.callback(setattr, owner, name, original)
    return original


class Integration:
    """The state of one client's `install()`."""

    def __init__(self, own_compiler: str) -> None:
        self.own_compiler = own_compiler
        self.falls_back = True
        self.undo = contextlib.ExitStack()
        self._reasons: set[str] = set()

    def begin(self, fallback: bool) -> None:
        """Undoes an earlier installation."""
        self.undo.close()
        self.falls_back = fallback
        self._reasons.clear()

    def attempt(self, ours: Callable[[], Result], theirs: Callable[[], Result]) -> Result:
        """Any error falls back: if the input really is invalid, the client says so in its own words."""
        try:
            return ours()
        except Error as error:
            self.hand_back(error)
        return theirs()

    def hand_back(self, error: Error) -> None:
        """Raises, or else warns once for each reason."""
        if not self.falls_back:
            raise error
        # The place differs from kernel to kernel.
        reason = str(error).partition("\n")[0].split("error: ", 1)[-1].split(" (in @")[0]
        if reason not in self._reasons:
            self._reasons.add(reason)
            warnings.warn(f"warpwave leaves a kernel to {self.own_compiler}: {reason}", FallbackWarning, stacklevel=2)


def unknown_processor(cpu: str) -> Error:
    return UnsupportedError(f"unknown processor {cpu}")
