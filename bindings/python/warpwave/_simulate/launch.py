"""What the front ends share: arrays that a kernel addresses by their strides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from warpwave._errors import UsageError
from warpwave._run import Alias, Argument, Extents, run


@dataclass(frozen=True)
class Settings:
    cpu: str
    sanitize: bool
    step_limit: int | None

    def run(
        self,
        code: str | bytes,
        name: str,
        extents: tuple[Extents, Extents],
        arguments: Sequence[Argument],
        shared_bytes: int,
        cluster: int = 1,
    ) -> None:
        """`extents` are the grid and the block. An array that comes twice is one buffer."""
        first: dict[tuple[int, int], int] = {}
        passed = list(arguments)
        for index, array in enumerate(arguments):
            if isinstance(array, np.ndarray):
                original = first.setdefault((array.ctypes.data, array.nbytes), index)
                passed[index] = array if original == index else Alias(original)
        run(
            code,
            name,
            *extents,
            *passed,
            cpu=self.cpu,
            shared_bytes=shared_bytes,
            step_limit=self.step_limit,
            cluster=cluster,
            sanitize=self.sanitize,
        )


def memory_of(array: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """Everything from an array's first element to its last, as it lies in memory."""
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        raise UsageError("an array's strides must be multiples of its element's size, and not negative")
    span = sum((extent - 1) * stride for extent, stride in zip(array.shape, array.strides, strict=True))
    length = span // array.itemsize + 1 if array.size else 0
    # `as_strided` knows only NumPy's own types.
    elements = array.view(np.dtype((np.void, array.itemsize)))
    return np.lib.stride_tricks.as_strided(elements, (length,), (array.itemsize,)).view(array.dtype)
