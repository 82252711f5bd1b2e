"""Numba compiles through our libNVVM, and the simulator runs the PTX."""

import ctypes
import math
import os
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import numpy.typing as npt
import pytest

import warpwave

# Numba takes whichever libNVVM the process has already loaded.
ctypes.CDLL(os.environ["WARPWAVE_NVVM"])

from numba import cuda, float32, void  # noqa: E402

Vector = npt.NDArray[np.float32]


@pytest.fixture(autouse=True)
def stand_in_device(monkeypatch: pytest.MonkeyPatch) -> None:
    """To compile a device function, Numba asks the current GPU for its architecture."""
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))


def flattened(array: Vector) -> list[warpwave.Argument]:
    """Numba passes an array as its owner, its parent, size, item size, data, shape and strides."""
    return [
        None,
        None,
        np.int64(array.size),
        np.int64(array.itemsize),
        array,
        *map(np.int64, array.shape + array.strides),
    ]


def launch(kernel: Callable[..., None], blocks: int, threads: int, *arrays: Vector, **options: Any) -> str:
    ptx, _ = cuda.compile_ptx(kernel, void(*[float32[::1]] * len(arrays)), cc=(9, 0), **options)
    assert "warpwave" in ptx
    (name,) = re.findall(r"\.entry\s+(\w+)", ptx)
    warpwave.run(ptx, name, blocks, threads, *(part for array in arrays for part in flattened(array)))
    return str(ptx)


@cuda.jit(device=True)
def wave(x: float) -> float:
    return math.sin(x) / math.sqrt(x)


def waves(x: Vector, out: Vector) -> None:
    index = cuda.grid(1)
    if index < x.size:
        out[index] = wave(x[index])


def total(x: Vector, out: Vector) -> None:
    partial = cuda.shared.array(64, float32)
    thread = cuda.threadIdx.x
    partial[thread] = x[cuda.grid(1)]
    cuda.syncthreads()
    if thread < 32:
        cuda.atomic.add(out, 0, partial[thread] + partial[63 - thread])


@pytest.mark.parametrize("fastmath", [False, True])
def test_a_device_function_that_needs_libdevice(fastmath: bool) -> None:
    x, out = np.linspace(0.5, 3, 100, dtype=np.float32), np.zeros(100, np.float32)
    ptx = launch(waves, 2, 64, x, out, fastmath=fastmath)
    np.testing.assert_allclose(out, np.sin(x) / np.sqrt(x), rtol=1e-5)
    assert ("sqrt.rn" in ptx) != fastmath


def test_shared_memory_and_atomics() -> None:
    x, out = np.arange(128, dtype=np.float32), np.zeros(1, np.float32)
    launch(total, 2, 64, x, out)
    assert out[0] == x.sum()
