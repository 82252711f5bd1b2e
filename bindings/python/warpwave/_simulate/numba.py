"""Compiles a Numba kernel for its arguments, and passes them as Numba's launcher does."""

import enum
import functools
import re
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from numba import cuda, typeof

from warpwave._errors import UsageError
from warpwave._run import Argument
from warpwave._simulate.launch import Settings, memory_of


def launch(kernel: Any, settings: Settings, configuration: Any, /, *arguments: Any) -> None:
    if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
        raise UsageError(
            "a Numba kernel is launched as kernel[blocks, threads] or kernel[blocks, threads, stream, shared]"
        )
    grid, block, _stream, shared_bytes = (*configuration, 0, 0)[:4]
    ptx, name = _compile(kernel, tuple(typeof(argument) for argument in arguments), settings.cpu)
    settings.run(ptx, name, (grid, block), list(_flattened(arguments)), shared_bytes)


@functools.lru_cache(maxsize=256)
def _compile(kernel: Any, types: tuple[Any, ...], cpu: str) -> tuple[str, str]:
    digits = re.fullmatch(r"sm_(\d+)(\d)[af]?", cpu)
    if not digits:
        raise UsageError(f"Numba compiles only for NVIDIA's processors, not for {cpu}")
    capability = int(digits[1]), int(digits[2])
    given = kernel.targetoptions
    options = {key: given[key] for key in ("debug", "opt", "fastmath", "launch_bounds") if key in given}
    # To compile a device function, Numba asks the current GPU for its architecture.
    device = SimpleNamespace(compute_capability=capability)
    with mock.patch.object(cuda.dispatcher, "get_current_device", return_value=device):
        ptx, _ = cuda.compile_ptx(kernel.py_func, types, cc=capability, lineinfo=not options.get("debug"), **options)
    (name,) = re.findall(r"\.entry\s+([\w$]+)", ptx)
    return ptx, name


def _flattened(value: Any) -> Iterator[Argument]:
    match value:
        case np.ndarray():
            # Its owner, its parent, its size, its item size, its data, its shape and its strides.
            yield from (None, None, np.int64(value.size), np.int64(value.itemsize), memory_of(value))
            yield from map(np.int64, value.shape + value.strides)
        case tuple():
            for member in value:
                yield from _flattened(member)
        case enum.Enum():
            yield from _flattened(value.value)
        case complex() | np.complexfloating():
            yield from (np.asarray(value).real[()], np.asarray(value).imag[()])
        case np.datetime64() | np.timedelta64():
            yield np.asarray(value).view(np.int64)[()]
        case np.floating() if value.itemsize == 2:
            yield value.view(np.uint16)
        case np.void():
            # A record goes by address.
            yield memory_of(np.asarray(value).reshape(1))
        case bool() | int() | float() | np.number() | np.bool_():
            yield np.asarray(value)[()]
        case _:
            raise UsageError(f"a simulated Numba kernel takes no {type(value).__name__}")
