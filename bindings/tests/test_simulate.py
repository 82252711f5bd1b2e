"""Triton's and Numba's kernels on the simulator, compiled by their own back ends."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl
from numba import cuda, float32

import warpwave

CPUS = ["sm_90", "gfx942", "gfx1100"]


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "simulated"))


def line_of(comment):
    lines = Path(__file__).read_text().splitlines()
    return f"test_simulate.py:{1 + next(at for at, line in enumerate(lines) if line.endswith('# ' + comment))}"


@triton.autotune([triton.Config({"BLOCK": 256})], key=["n"])
@triton.jit
def scale(x, out, stride, n, factor, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index * stride, tl.load(x + index * stride, index < n) * factor, index < n)


@triton.jit
def total(x, out, BLOCK: tl.constexpr):
    part = tl.sum(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)))
    tl.store(out, tl.load(out) + part)  # unordered sum


@triton.jit
def atomic_total(x, out, BLOCK: tl.constexpr):
    tl.atomic_add(out, tl.sum(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))))


@triton.jit
def matmul(a, b, c, K, SIZE: tl.constexpr):
    result = tl.zeros((SIZE, SIZE), tl.float32)
    for k in range(0, K, 64):
        result = tl.dot(a.load([0, k]), b.load([k, 0]), result)
    c.store([0, 0], result)


@triton.jit
def show(x):
    tl.device_print("x", tl.load(x + tl.arange(0, 2)))


@pytest.mark.parametrize("cpu", CPUS)
def test_a_strided_array_is_updated_in_place(cpu):
    whole = np.arange(600, dtype=np.float32).reshape(300, 2)
    expected, column = whole * [1, 2.5], whole[:, 1]
    warpwave.simulate(scale, cpu)[lambda meta: (triton.cdiv(300, meta["BLOCK"]),)](column, column, 2, 300, 2.5)
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize("cpu", CPUS)
def test_a_race_between_programs_names_its_line(cpu):
    x, out = np.ones(512, np.float32), np.zeros(1, np.float32)
    with pytest.raises(warpwave.KernelFault, match=re.escape(line_of("unordered sum"))) as raised:
        warpwave.simulate(total, cpu)[(4,)](x, out, BLOCK=128)
    assert (raised.value.kind, out[0]) == ("data race", 0)
    warpwave.simulate(atomic_total, cpu)[(4,)](x, out, BLOCK=128)
    assert out[0] == 512


@pytest.mark.parametrize(("cpu", "blocks"), [("sm_90", 1), ("sm_90", 2), ("gfx942", 1)])
def test_a_matmul_through_tensor_descriptors(cpu, blocks):
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, shape).astype(np.float16) for shape in [(100, 200), (200, 120)])
    c = np.zeros((100, 120), np.float32)
    descriptors = map(warpwave.tensor_descriptor, [a, b, c], [(128, 64), (64, 128), (128, 128)])
    warpwave.simulate(matmul, cpu)[(1,)](*descriptors, 200, SIZE=128, num_ctas=blocks)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b)


@pytest.mark.parametrize("cpu", CPUS)
def test_device_print(cpu, capfd):
    warpwave.simulate(show, cpu)[(1,)](np.array([1.5, -2], np.float32), num_warps=1)
    assert "pid (0, 0, 0) idx (1) x: -2.000000\n" in capfd.readouterr().out


@cuda.jit(device=True)
def root(x):
    return math.sqrt(x)


@cuda.jit
def reverse(x, out, waits):
    tile = cuda.shared.array(64, float32)
    thread = cuda.threadIdx.x
    tile[thread] = root(x[cuda.blockIdx.x, thread])
    if waits:
        cuda.syncthreads()
    out[cuda.blockIdx.x, thread] = tile[63 - thread]  # early read


def test_numba_with_and_without_its_barrier():
    x, out = np.arange(128, dtype=np.float32).reshape(64, 2).T, np.zeros((2, 64), np.float32)
    warpwave.simulate(reverse)[2, 64](x, out, True)
    np.testing.assert_allclose(out, np.sqrt(x)[:, ::-1], rtol=1e-6)
    with pytest.raises(warpwave.KernelFault, match=re.escape(line_of("early read"))):
        warpwave.simulate(reverse)[2, 64](x, out, False)


@cuda.jit
def fill(record, half, out):
    record.count += 1
    out[0] = half


def test_numba_takes_records_and_halves():
    records, out = np.array([(4, 0.5)], [("count", np.int32), ("weight", np.float32)]), np.zeros(1, np.float16)
    warpwave.simulate(fill)[1, 1](records[0], np.float16(1.5), out)
    assert (records[0].item(), out[0]) == ((5, 0.5), 1.5)


def test_only_kernels_are_simulated():
    with pytest.raises(warpwave.UsageError, match="expected a kernel"):
        warpwave.simulate(print)
