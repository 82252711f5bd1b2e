"""Three kernels in two precisions, taken as far as `@cuda.jit` takes them before it loads them."""

import math
import sys
from types import SimpleNamespace

from numba import cuda, float32, float64


def options_price(x, out):
    row = cuda.grid(1)
    if row < x.shape[0]:
        price, strike, years = x[row, 0], x[row, 1], x[row, 2]
        first = (math.log(price / strike) + 0.065 * years) / (0.3 * math.sqrt(years))
        second = first - 0.3 * math.sqrt(years)
        out[row, 0] = (price * math.erfc(-first) - strike * math.exp(-0.02 * years) * math.erfc(-second)) / 2


def square(x, out):
    left, right = cuda.shared.array((16, 16), float32), cuda.shared.array((16, 16), float32)
    column, row = cuda.grid(2)
    total = 0.0
    for start in range(0, x.shape[0], 16):
        left[cuda.threadIdx.y, cuda.threadIdx.x] = x[row, start + cuda.threadIdx.x]
        right[cuda.threadIdx.y, cuda.threadIdx.x] = x[start + cuda.threadIdx.y, column]
        cuda.syncthreads()
        for inner in range(16):
            total += left[cuda.threadIdx.y, inner] * right[inner, cuda.threadIdx.x]
        cuda.syncthreads()
    out[row, column] = total


def histogram(x, out):
    for row in range(cuda.grid(1), x.shape[0], cuda.gridsize(1)):
        cuda.atomic.add(out, (int(32 + 31 * math.sin(x[row, 0])), 0), 1)


device = SimpleNamespace(compute_capability=divmod(int(sys.argv[1][3:]), 10))
cuda.dispatcher.get_current_device = lambda: device
cuda.codegen.devices.get_context = lambda: SimpleNamespace(device=device)
for kernel in options_price, square, histogram:
    for matrix in float32[:, ::1], float64[:, ::1]:
        cuda.dispatcher._Kernel(kernel, (matrix, matrix), **cuda.jit(kernel).targetoptions).library.get_cubin()
