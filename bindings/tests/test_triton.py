"""Triton compiles for both vendors through warpwave, and the simulators run the result."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton_kernels import matmul, softmax

import warpwave
import warpwave.triton

TARGETS = [
    GPUTarget("cuda", 80, 32),
    GPUTarget("cuda", 90, 32),
    GPUTarget("hip", "gfx942", 64),
    GPUTarget("hip", "gfx1100", 32),
]

pytestmark = pytest.mark.parametrize("target", TARGETS, ids=lambda target: str(target.arch))


@pytest.fixture(autouse=True)
def installed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    warpwave.triton.install()


def launch(source: ASTSource, target: Any, blocks: int, *arguments: warpwave.Argument) -> None:
    kernel = triton.compile(source, target)
    if target.backend == "cuda":
        code = kernel.asm["ptx"]
        assert "warpwave" in code
    else:
        code = kernel.asm["hsaco"]
        assert "amdgcn" not in kernel.asm
    threads = kernel.metadata.num_warps * target.warp_size
    scratch_buffers = (None, None)
    warpwave.run(code, kernel.name, blocks, threads, *arguments, *scratch_buffers, shared_bytes=kernel.metadata.shared)


def test_ptx_has_tritons_own_version(target: Any) -> None:
    if target.backend != "cuda":
        pytest.skip("only PTX has a version")
    source = ASTSource(softmax, {"x": "*fp32", "out": "*fp32", "columns": "i32", "WIDTH": "constexpr"}, {"WIDTH": 32})
    ours = triton.compile(source, target).asm["ptx"]
    triton.knobs.runtime.add_stages_inspection_hook = None
    theirs = triton.compile(source, target).asm["ptx"]
    assert "warpwave" not in theirs
    assert re.findall(r"\.version .*", ours) == re.findall(r"\.version .*", theirs)


def test_softmax(target: Any) -> None:
    x = np.random.default_rng(0).standard_normal((3, 200), np.float32)
    out = np.zeros_like(x)
    signature = {"x": "*fp32", "out": "*fp32", "columns": "i32", "WIDTH": "constexpr"}
    launch(ASTSource(softmax, signature, {"WIDTH": 256}), target, 3, x, out, np.int32(200))
    np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_matmul_on_matrix_units(target: Any) -> None:
    a, b = np.random.default_rng(1).integers(-8, 8, (2, 32, 32)).astype(np.float16)
    out = np.zeros((32, 32), np.float32)
    signature = {"a": "*fp16", "b": "*fp16", "out": "*fp32", "SIZE": "constexpr"}
    launch(ASTSource(matmul, signature, {"SIZE": 32}), target, 1, a, b, out)
    np.testing.assert_array_equal(out, a.astype(np.float32) @ b.astype(np.float32))
