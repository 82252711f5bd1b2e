"""Triton compiles for both vendors through warpwave, and the simulators run the result."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton_kernels import elementary, matmul, softmax, talkative

import warpwave
import warpwave.triton

TARGETS = [
    GPUTarget("cuda", 80, 32),
    GPUTarget("cuda", 90, 32),
    GPUTarget("hip", "gfx942", 64),
    GPUTarget("hip", "gfx1100", 32),
]

SOFTMAX = ASTSource(softmax, {"x": "*fp32", "out": "*fp32", "columns": "i32", "WIDTH": "constexpr"}, {"WIDTH": 32})

pytestmark = [
    pytest.mark.parametrize("target", TARGETS, ids=lambda target: str(target.arch)),
    pytest.mark.filterwarnings("error::warpwave.FallbackWarning"),
]


@pytest.fixture(autouse=True)
def installed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    warpwave.triton.install()
    yield
    warpwave.triton.uninstall()
    triton.knobs.runtime.add_stages_inspection_hook = None


def assembly(kernel) -> str:
    return kernel.asm["ptx" if "ptx" in kernel.asm else "amdgcn"]


def is_ours(kernel) -> bool:
    """LLVM comments on each function's start."""
    return "-- Begin function" not in assembly(kernel)


def launch(source: ASTSource, target: Any, blocks: int, *arguments: warpwave.Argument) -> None:
    kernel = triton.compile(source, target)
    assert is_ours(kernel)
    code = kernel.asm["ptx" if target.backend == "cuda" else "hsaco"]
    threads = kernel.metadata.num_warps * target.warp_size
    scratch_buffers = (None, None)
    warpwave.run(code, kernel.name, blocks, threads, *arguments, *scratch_buffers, shared_bytes=kernel.metadata.shared)


def test_ptx_has_tritons_own_version(target: Any) -> None:
    if target.backend != "cuda":
        pytest.skip("only PTX has a version")
    ours = triton.compile(SOFTMAX, target).asm["ptx"]
    warpwave.triton.uninstall()
    theirs = triton.compile(SOFTMAX, target).asm["ptx"]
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


@pytest.mark.parametrize(("name", "dtype"), [("fp32", np.float32), ("fp64", np.float64)])
def test_elementary_functions_from_the_vendors_libraries(target, name, dtype):
    x = np.linspace(0.1, 9, 128, dtype=dtype)
    functions = [np.exp2, np.log2, np.log, np.sin, np.cos, np.vectorize(math.erf), np.sqrt, lambda x: x**-0.5]
    expected = np.array([function(x) for function in [*functions, np.tanh, np.arctan, lambda x: x**x]])
    out = np.zeros_like(expected, dtype)
    launch(ASTSource(elementary, {"x": f"*{name}", "out": f"*{name}"}), target, 1, x, out)
    np.testing.assert_allclose(out, expected, rtol=1e-5, atol=1e-6)


def test_the_square_root_is_the_one_that_llvm_gives(target):
    source = ASTSource(elementary, {"x": "*fp32", "out": "*fp32"})
    ours = triton.compile(source, target)
    warpwave.triton.uninstall()
    roots = [
        {name.removesuffix("_e32").removesuffix("_e64") for name in instructions(kernel) if "sqrt" in name}
        for kernel in (ours, triton.compile(source, target))
    ]
    assert roots[0] == roots[1] != set()


def test_printing_and_assertions_compile(target):
    kernel = triton.compile(ASTSource(talkative, {"x": "*i32"}), target, {"debug": True})
    assert is_ours(kernel)
    assert "positive" in kernel.asm["llir"]


def refuse(*_, **__):
    raise warpwave.UnsupportedError("error: unsupported: a whim")


def instructions(kernel) -> list[str]:
    return re.findall(r"^\t([a-z][\w.]*)", assembly(kernel), re.MULTILINE)


def test_a_refused_kernel_gets_the_code_that_llvm_alone_gives(target, monkeypatch):
    monkeypatch.setattr(warpwave, "compile", refuse)
    with pytest.warns(warpwave.FallbackWarning, match="a whim") as caught:
        kernels = [triton.compile(SOFTMAX, target, {"num_warps": warps}) for warps in (4, 1)]
    assert len(caught) == 1
    warpwave.triton.uninstall()
    assert instructions(kernels[0]) == instructions(triton.compile(SOFTMAX, target))


def test_an_unknown_processor_falls_back_or_raises(target, monkeypatch):
    monkeypatch.setattr(warpwave, "targets", list)
    with pytest.warns(warpwave.FallbackWarning, match="unknown processor"):
        assert not is_ours(triton.compile(SOFTMAX, target))
    warpwave.triton.install(fallback=False)
    with pytest.raises(warpwave.UnsupportedError, match="unknown processor"):
        triton.compile(SOFTMAX, target)


def test_an_earlier_hook_is_chained_and_put_back(target):
    seen = []

    def hook(backend=None, stages=None, *_):
        if stages:
            name = "ptx" if "ptx" in stages else "amdgcn"
            stage = stages[name]
            stages[name] = lambda *arguments: seen.append(stage(*arguments)) or seen[-1]
        return "watching", "1"

    warpwave.triton.uninstall()
    triton.knobs.runtime.add_stages_inspection_hook = hook
    warpwave.triton.install()
    kernel = triton.compile(SOFTMAX, target)
    assert is_ours(kernel)
    assert seen == [assembly(kernel)]
    warpwave.triton.uninstall()
    assert triton.knobs.runtime.add_stages_inspection_hook is hook
