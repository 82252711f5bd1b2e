"""Numba compiles through warpwave, and the simulator runs the PTX."""

import math
import os
import re
import subprocess
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import numpy.typing as npt
import pytest
from numba import cuda, float32, void
from numba.cuda.cudadrv import nvvm

import warpwave
import warpwave.numba
from warpwave._nvvm import compile_program

pytestmark = pytest.mark.filterwarnings("error::warpwave.FallbackWarning")

SIGNATURE = (float32[::1], float32[::1])
HEAD = """
target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64\
-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0, i32 3, i32 1}
"""
THREAD_LOCAL = HEAD + "@count = thread_local global i32 0"

Vector = npt.NDArray[np.float32]


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """Numba asks the current GPU for its architecture."""
    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: device)
    monkeypatch.setattr(cuda.codegen.devices, "get_context", lambda: SimpleNamespace(device=device))
    warpwave.numba.install()
    yield
    warpwave.numba.uninstall()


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


def library_of(function, **options):
    """What `@cuda.jit` makes before it needs a GPU."""
    dispatcher = cuda.jit(**options)(function)
    return cuda.dispatcher._Kernel(function, SIGNATURE, **dispatcher.targetoptions).library


def test_a_kernel_links_although_numba_asks_for_lto():
    library = library_of(waves)
    assert library._lto
    assert bytes(library.get_cubin().code).startswith(b"\x7fELF")
    assert "warpwave" in library.get_lto_ptx()
    assert not library._ltoir_cache


def test_a_kernel_with_a_linked_file_is_left_to_lto():
    source = cuda.CUSource('extern "C" __device__ int twice(float *result, float x) { *result = 2 * x; return 0; }')
    twice = cuda.declare_device("twice", float32(float32), link=source)

    def kernel(x, out):
        out[0] = twice(x[0])

    with pytest.warns(warpwave.FallbackWarning, match="LTO"):
        assert bytes(library_of(kernel).get_cubin().code).startswith(b"\x7fELF")


def test_fallback_warns_once_for_each_reason():
    with pytest.warns(warpwave.FallbackWarning, match="debug=True") as caught:
        for kernel in total, total:
            assert "NVIDIA" in library_of(kernel, debug=True, opt=False).get_asm_str()
    assert len(caught) == 1


def test_without_fallback_a_refusal_is_raised():
    warpwave.numba.install(fallback=False)
    with pytest.raises(warpwave.UnsupportedError, match="thread"):
        nvvm.compile_ir(THREAD_LOCAL)


def test_uninstall_and_the_version_of_ptx():
    ours, _ = cuda.compile_ptx(total, SIGNATURE, cc=(9, 0))
    warpwave.numba.uninstall()
    theirs, _ = cuda.compile_ptx(total, SIGNATURE, cc=(9, 0))
    assert "warpwave" not in theirs
    assert re.findall(r"\.version .*", ours) == re.findall(r"\.version .*", theirs)


@pytest.mark.parametrize("arch", ["compute_90", "compute_100"])
def test_an_atomic_update_means_what_it_does_to_libnvvm(arch):
    module = HEAD + "define i32 @f(i32* %p) { %old = atomicrmw add i32* %p, i32 1 seq_cst\n ret i32 %old }"
    ours = nvvm.compile_ir(module, arch=arch)
    warpwave.numba.uninstall()
    theirs = nvvm.compile_ir(module, arch=arch)
    assert [word in ours for word in (b"fence", b".sys")] == [word in theirs for word in (b"fence", b".sys")]


def test_libdevice_gives_only_what_is_needed_even_if_it_is_not_lazy():
    module = HEAD + "declare float @__nv_sinf(float)\ndefine float @f(float %x) {\n"
    module += "%y = call float @__nv_sinf(float %x)\n ret float %y }"
    libdevice = nvvm.LibDevice().get()
    ptx = compile_program([libdevice, module.encode()], b"", ["-maxreg=40", "-split-compile=2"])
    assert ptx.count(b".func") == 1
    assert b".version 9.5" in ptx


def test_preloading_needs_no_change_to_a_program():
    program = "from numba import cuda; print(cuda.compile_ptx(lambda: None, (), cc=(9, 0))[0])"
    environment = {**os.environ, "LD_PRELOAD": str(warpwave.nvvm_library())}
    assert b"warpwave" in subprocess.check_output([sys.executable, "-c", program], env=environment)
