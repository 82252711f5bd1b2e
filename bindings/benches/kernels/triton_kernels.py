"""A matrix product at four tile sizes, as an autotuner tries them, and two row kernels."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a, b, out, size, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, size, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        total += tl.dot(tl.load(a + rows * size + inner[None, :]), tl.load(b + inner[:, None] * size + columns))
    tl.store(out + rows * size + columns, total.to(tl.float16))


@triton.jit
def softmax(x, out, size, WIDTH: tl.constexpr):
    column = tl.arange(0, WIDTH)
    row = tl.load(x + tl.program_id(0) * size + column, mask=column < size, other=float("-inf")).to(tl.float32)
    exponentials = tl.exp(row - tl.max(row, 0))
    tl.store(out + tl.program_id(0) * size + column, exponentials / tl.sum(exponentials, 0), mask=column < size)


@triton.jit
def normalize(x, out, size, WIDTH: tl.constexpr):
    column = tl.arange(0, WIDTH)
    row = tl.load(x + tl.program_id(0) * size + column, mask=column < size, other=0).to(tl.float32)
    scaled = row * tl.rsqrt(tl.sum(row * row, 0) / size + 1e-5)
    tl.store(out + tl.program_id(0) * size + column, scaled * (1 + tl.erf(scaled * 0.7071)) / 2, mask=column < size)


def compile_for(target, kernel, **constants):
    variables = [name for name in kernel.arg_names if name not in constants]
    signature = {name: "i32" if name == "size" else "*fp16" for name in variables}
    signature |= dict.fromkeys(constants, "constexpr")
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(variables))}
    triton.compile(ASTSource(kernel, signature, constants, aligned), target)


cpu = sys.argv[1]
gpu = GPUTarget("cuda", int(cpu[3:]), 32) if cpu[0] == "s" else GPUTarget("hip", cpu, 64 if cpu[3] == "9" else 32)
for tile in (64, 64, 32), (128, 64, 32), (128, 128, 32), (128, 128, 64):
    compile_for(gpu, matmul, **dict(zip(("ROWS", "COLUMNS", "DEPTH"), tile, strict=True)))
for row_kernel in softmax, normalize:
    compile_for(gpu, row_kernel, WIDTH=4096)
