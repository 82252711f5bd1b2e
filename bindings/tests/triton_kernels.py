"""Kernels for the Triton tests."""

import triton
import triton.language as tl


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
