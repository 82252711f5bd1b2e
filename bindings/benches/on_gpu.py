"""Times warpwave's PTX against that of Triton's own LLVM on an NVIDIA GPU, at real sizes. It needs CuPy.

usage: on_gpu.py WARPWAVE CASE...

A case is a folder with a `case.json`, its IR, the other compiler's PTX, and small inputs that are repeated to size.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cupy
import numpy as np

SIDE = 4096
HEADS = 32
ROUNDS = 15
LAUNCHES_IN_A_ROUND = 10
# The driver refuses a version that is later than its own, and these kernels need no more.
PTX_VERSION = "8.7"

Tiles = dict[str, int]


@dataclass(frozen=True)
class Size:
    grid: tuple[int, ...]
    elements: list[int]
    """Of each buffer."""
    integers: list[int]


def matmul(tiles: Tiles) -> Size:
    blocks = SIDE // tiles["BM"] * SIDE // tiles["BN"]
    descriptor_bytes = 512 * blocks
    return Size((blocks,), [SIDE**2] * 3 + [descriptor_bytes], [SIDE] * 3)


def matmul_int4(tiles: Tiles) -> Size:
    groups = SIDE**2 // tiles["BK"]
    return Size(
        (SIDE // tiles["BM"], SIDE // tiles["BN"]), [SIDE**2, SIDE**2 // 8, groups, groups, SIDE**2], [SIDE] * 2
    )


def attention_forward(tiles: Tiles) -> Size:
    rows = HEADS * SIDE
    return Size((SIDE // tiles["BM"], HEADS), [rows * tiles["D"]] * 4 + [rows] * 2, [SIDE])


def attention_backward(tiles: Tiles) -> Size:
    rows = HEADS * SIDE
    matrix = rows * tiles["D"]
    return Size((SIDE // tiles["OWN"], HEADS), [matrix] * 4 + [rows] * 2 + [matrix] * 3, [SIDE])


def layernorm_backward(_: Tiles) -> Size:
    rows = 1024
    return Size((rows,), [rows * SIDE] * 2 + [SIDE, rows, rows, rows * SIDE, SIDE, SIDE, 1], [SIDE])


def recurrence(tiles: Tiles) -> Size:
    rows = 16 * SIDE
    return Size((rows // tiles["ROWS"],), [rows * tiles["COLS"]] * 3, [])


SIZES: dict[str, Callable[[Tiles], Size]] = {
    "matmul": matmul,
    "matmul_descriptors": matmul,
    "matmul_int4": matmul_int4,
    "attention_forward": attention_forward,
    "attention_backward": attention_backward,
    "layernorm_backward": layernorm_backward,
    "recurrence": recurrence,
}


def arguments(folder: Path, case: dict[str, Any], size: Size) -> list[Any]:
    elements, integers, data = iter(size.elements), iter(size.integers), np.load(folder / "data.npz")

    def argument(index: int, word: str) -> Any:
        if word == "buffer":
            return cupy.asarray(np.resize(data[f"in{index}"], next(elements)))
        if word == "null":
            return np.uint64(0)
        return np.int32(next(integers)) if word.startswith("i32:") else np.float32(word.removeprefix("f32:"))

    return [argument(index, word) for index, word in enumerate(case["args"])]


def load(ptx: str, case: dict[str, Any]) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        print(re.sub(r"\.version \S+", f".version {PTX_VERSION}", ptx), file=file, flush=True)
        kernel = cupy.RawModule(path=file.name).get_function(case["kernel"])
        kernel.max_dynamic_shared_size_bytes = case["shared_bytes"]
    return kernel


def measure(folder: Path, case: dict[str, Any], programs: list[str]) -> list[str]:
    """For each program: its median time, its registers, and how far its first result is from the first program's."""
    tiles = {name: int(value) for name, value in re.findall(r"'(\w+)': (\d+)", (folder / "source.py").read_text())}
    size, kernels = SIZES[case["kernel"]](tiles), [load(program, case) for program in programs]

    def launch(kernel: Any, values: list[Any]) -> None:
        kernel(size.grid, tuple(case["block"]), tuple(values), shared_mem=case["shared_bytes"])

    results = []
    for kernel in kernels:
        values = arguments(folder, case, size)
        launch(kernel, values)
        results.append(values[min(map(int, case["expect"]))].astype(np.float64))

    # The programs take turns, so that the clock's drift falls on all alike.
    times: list[list[float]] = [[] for _ in kernels]
    for _ in range(ROUNDS):
        for kernel, own in zip(kernels, times, strict=True):
            start, end = cupy.cuda.Event(), cupy.cuda.Event()
            launch(kernel, values)
            start.record()
            for _ in range(LAUNCHES_IN_A_ROUND):
                launch(kernel, values)
            end.record()
            end.synchronize()
            own.append(1000 * cupy.cuda.get_elapsed_time(start, end) / LAUNCHES_IN_A_ROUND)

    def summary(kernel: Any, own: list[float], result: Any) -> str:
        ratio = statistics.median(time / first for time, first in zip(own, times[0], strict=True))
        error = float(cupy.linalg.norm(result - results[0]) / cupy.linalg.norm(results[0]))
        return f"{statistics.median(own):7.1f} us {ratio:.3f}x {kernel.num_regs:3} registers, error {error:.0e}"

    return [summary(*each) for each in zip(kernels, times, results, strict=True)]


def main(warpwave: str, *folders: str) -> None:
    for folder in map(Path, folders):
        case = json.loads((folder / "case.json").read_text())
        [(cpu, module)] = case["modules"].items()
        command = [warpwave, str(folder / module), f"-mcpu={cpu}", *case["flags"], "-o", "-"]
        ours, peer = subprocess.check_output(command, text=True), (folder / case["peer"][cpu]).read_text()
        # The second copy of LLVM's code shows the noise.
        for name, line in zip(
            ["LLVM", "warpwave", "LLVM again"], measure(folder, case, [peer, ours, peer]), strict=True
        ):
            print(f"{folder.name:38}{name:11}{line}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
