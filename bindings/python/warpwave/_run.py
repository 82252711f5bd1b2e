"""Running kernels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from warpwave import _native
from warpwave._compile import Source, read_source
from warpwave._errors import KernelFault, UsageError

_TENSOR_ELEMENTS = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "int32": "s32",
    "int64": "s64",
}


@dataclass(frozen=True)
class TensorMap:
    """An array that a PTX kernel receives as a tensor map. Shapes are in NumPy's order, and strides in bytes.

    `shape` and `strides` say how the kernel sees the array's elements; by default as the array does.
    """

    array: npt.NDArray[Any]
    box: Sequence[int]
    swizzle_bytes: int = 0
    fills_with_nan: bool = False
    shape: Sequence[int] | None = None
    strides: Sequence[int] | None = None


@dataclass(frozen=True)
class Alias:
    """A second pointer to the array of an earlier argument."""

    index: int


Argument = npt.NDArray[Any] | TensorMap | Alias | np.generic | bytes | str | None
Extents = int | Sequence[int]
Stage = Literal["ir", "legal", "machine"]


def run(
    program: Source,
    kernel: str,
    grid: Extents,
    block: Extents,
    *arguments: Argument,
    cpu: str | None = None,
    stage: Stage = "machine",
    shared_bytes: int = 0,
    link: Sequence[Source] = (),
    device: bool = False,
    step_limit: int | None = None,
    cluster: Extents = 1,
    sanitize: bool = False,
) -> None:
    """Runs one launch of a kernel in LLVM IR, PTX or a code object, and updates its arrays in place.

    An array is passed as a pointer to a copy of its elements, row by row, so arrays that overlap are refused. A NumPy
    scalar is passed by value, None as a null pointer and bytes as an aggregate. A string is read as on the command
    line, as in "bf16:1.5". After an error no array has changed. With `sanitize`, a data race, a read of shared
    memory that nothing wrote and a barrier that only some threads pass each raise KernelFault.
    """
    maps = {index: argument for index, argument in enumerate(arguments) if isinstance(argument, TensorMap)}
    arguments = tuple(argument.array if isinstance(argument, TensorMap) else argument for argument in arguments)
    arrays = {index: argument for index, argument in enumerate(arguments) if isinstance(argument, np.ndarray)}
    for index, array in arrays.items():
        if any(np.shares_memory(array, other) for earlier, other in arrays.items() if earlier < index):
            raise UsageError(f"argument {index} overlaps an earlier array")
    if not 0 <= shared_bytes < 2**32:
        raise UsageError(f"shared_bytes is a size, not {shared_bytes}")
    encoded = [_encode(index, argument) for index, argument in enumerate(arguments)]
    launch = _native.Launch(kernel, _extents(grid), _extents(block), shared_bytes, step_limit, encoded)
    launch.set_cluster(_extents(cluster))
    for index, argument in enumerate(arguments):
        if isinstance(argument, Alias):
            launch.add_alias(index, argument.index)
    for index, tensor_map in maps.items():
        launch.add_tensor_map(_encode_tensor_map(index, tensor_map))
    libraries = [read_source(library) for library in link]
    buffers = _native.run(read_source(program), libraries, launch, cpu, stage, (device, sanitize))
    changed = {index: buffer for index, buffer in enumerate(buffers) if buffer is not None and buffer != encoded[index]}
    for index in changed:
        if not arrays[index].flags.writeable:
            raise KernelFault(f"the kernel wrote to argument {index}, which is read-only", "undefined behaviour")
    for index, buffer in changed.items():
        arrays[index][...] = np.frombuffer(buffer, arrays[index].dtype).reshape(arrays[index].shape)


def _extents(extents: Extents) -> tuple[int, int, int]:
    given: list[int] = np.atleast_1d(extents).tolist()
    if not 1 <= len(given) <= 3 or not all(isinstance(extent, int) and 0 < extent < 2**32 for extent in given):
        raise UsageError(f"expected one to three positive whole extents, got {extents!r}")
    x, y, z, *_ = [*given, 1, 1]
    return x, y, z


def _encode_tensor_map(index: int, given: TensorMap) -> tuple[int, str, list[int], list[int], list[int], int, bool]:
    array = given.array
    shape = list(given.shape or array.shape)
    strides = list(given.strides or [array.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
    if not all(0 <= number < 2**32 for number in (*shape, *strides, *given.box, given.swizzle_bytes)):
        raise UsageError(f"argument {index}: the sizes of a tensor map are whole numbers below 2**32")
    element = _TENSOR_ELEMENTS.get(array.dtype.name, f"u{8 * array.itemsize}")
    return (
        index,
        element,
        shape[::-1],
        strides[-2::-1],
        list(given.box)[::-1],
        given.swizzle_bytes,
        given.fills_with_nan,
    )


def _encode(index: int, argument: Argument) -> bytes | str:
    """A buffer's contents, or any other argument as the command line spells it."""
    match argument:
        case np.ndarray() if argument.dtype.hasobject or not argument.dtype.isnative:
            raise UsageError(f"argument {index}: a GPU cannot read elements of type {argument.dtype}")
        case np.ndarray() if not argument.flags.c_contiguous and not argument.flags.f_contiguous:
            raise UsageError(f"argument {index} is not contiguous")
        case np.ndarray():
            return argument.tobytes()
        case None | Alias():
            return "null"
        case str():
            return argument
        case bytes():
            return f"bytes:{argument.hex()}"
        case np.bool_():
            return f"i1:{int(argument)}"
        case np.integer():
            return f"i{8 * argument.itemsize}:{int(argument)}"
        case np.floating():
            return f"f{8 * argument.itemsize}:{float(argument)!r}"
        case np.generic() if argument.dtype.name == "bfloat16":
            return f"bf16:{float(argument.item())!r}"
        case np.generic() if not argument.dtype.isnative or argument.dtype.hasobject:
            raise UsageError(f"argument {index}: a GPU cannot read a value of type {argument.dtype}")
        case np.void() | np.complexfloating():
            return f"bytes:{argument.tobytes().hex()}"
        case np.generic() if argument.itemsize == 1:
            # LLVM has no float of 8 bits, so a kernel takes its bits.
            return f"i8:{argument.tobytes()[0]}"
        case np.generic():
            raise UsageError(f"argument {index}: no parameter has the type {argument.dtype}; pass its bytes")
    raise UsageError(f"argument {index} needs a width: write np.int32(...), np.float32(...) or the like")
