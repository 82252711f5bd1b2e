"""Kernels for the Triton tests."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr) -> None:
    column = tl.arange(0, WIDTH)
    offsets = tl.program_id(0) * columns + column
    row = tl.load(x + offsets, mask=column < columns, other=float("-inf"))
    exponentials = tl.exp(row - tl.max(row, 0))
    tl.store(out + offsets, exponentials / tl.sum(exponentials, 0), mask=column < columns)


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, out: tl.tensor, SIZE: tl.constexpr) -> None:
    offsets = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    tl.store(out + offsets, tl.dot(tl.load(a + offsets), tl.load(b + offsets)))


@triton.jit
def elementary(x, out):
    index = tl.arange(0, 128)
    value = tl.load(x + index)
    results = (
        tl.exp2(value),
        tl.log2(value),
        tl.log(value),
        tl.sin(value),
        tl.cos(value),
        tl.erf(value),
        tl.sqrt(value),
        tl.rsqrt(value),
        libdevice.tanh(value),
        libdevice.atan(value),
        libdevice.pow(value, value),
    )
    for row in tl.static_range(len(results)):
        tl.store(out + row * 128 + index, results[row])


@triton.jit
def talkative(x):
    value = tl.load(x + tl.arange(0, 128))
    tl.device_print("value", value)
    tl.device_assert(value > 0, "positive")
