"""Times a cold start of each client, with and without warpwave: from a new process to its last compiled kernel.

Run it with the Python of an environment that has the wheel and tests/requirements.txt. Every cache of kernels is empty.
Nothing is launched, so it needs no GPU. tinygrad needs a recent libLLVM for its own half, which LLVM_PATH may name.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = [
    ("tinygrad", "gfx1100"),
    ("tinygrad", "gfx942"),
    ("triton", "gfx942"),
    ("triton", "gfx1100"),
    ("triton", "sm_90"),
    ("numba", "sm_90"),
]


def seconds(client: str, cpu: str, installs: bool) -> float:
    script = Path(__file__).parent / "kernels" / f"{client}_kernels.py"
    setup = f"import warpwave.{client}; warpwave.{client}.install(fallback=False); " if installs else ""
    program = f"{setup}import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    with tempfile.TemporaryDirectory() as cache:
        # tinygrad reads its settings when it is imported.
        settings = {"CCACHE": "0", "PARALLEL": "0", "DEV": f"NULL:AMDLLVM:{cpu}"}
        settings |= {"TRITON_CACHE_DIR": cache, "TRITON_DEFAULT_FP_FUSION": "1"}
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", program, cpu], env={**os.environ, **settings}, check=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of each, after one that is not timed")
    parser.add_argument("clients", nargs="*", help="all by default")
    options = parser.parse_args()
    print("| client | processor | alone | with warpwave | gain |\n| --- | --- | --- | --- | --- |")
    for client, cpu in CASES:
        if client in (options.clients or [client]):
            pairs = [[seconds(client, cpu, installs) for installs in (False, True)] for _ in range(options.runs + 1)]
            alone, ours = map(statistics.median, zip(*pairs[1:], strict=True))
            print(f"| {client} | `{cpu}` | {alone:.2f} s | {ours:.2f} s | {alone / ours:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
