"""Times warpwave inside a process, beside the library that it replaces there, on the files that it is given.

in_process.py tinygrad gfx1100 KERNEL.ll ...    `warpwave.compile` against tinygrad's LLVM, which LLVM_PATH may name
in_process.py nvvm CUDA_HOME KERNEL.ll ...      the C library against NVIDIA's, both with libdevice, for sm_90
"""

import argparse
import ctypes
import functools
import timeit
from collections.abc import Callable
from pathlib import Path

import warpwave
from warpwave._nvvm import compile_program

Compile = Callable[[str], bytes]


def against_tinygrad(cpu: str) -> tuple[Compile, Compile]:
    from tinygrad.runtime.support.compiler_llvm import AMDLLVMCompiler

    ours = functools.partial(warpwave.compile, cpu=cpu, features="+cumode", file_type="obj")
    return ours, AMDLLVMCompiler(cpu).compile


def against_nvvm(cuda_home: str) -> tuple[Compile, Compile]:
    libdevice = Path(cuda_home, "nvvm/libdevice/libdevice.10.bc").read_bytes()

    def through(path: Path) -> Compile:
        library = ctypes.CDLL(str(path))
        return lambda source: compile_program([source.encode()], libdevice, ["-arch=compute_90"], library)

    return through(warpwave.nvvm_library()), through(next(Path(cuda_home).rglob("libnvvm.so*")))


def milliseconds(compile_source: Compile, source: str) -> float:
    return 1e3 * min(timeit.repeat(lambda: compile_source(source), number=1, repeat=5))


def main() -> None:
    peers = {"tinygrad": against_tinygrad, "nvvm": against_nvvm}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("setting", help="the processor, or the CUDA toolkit's folder")
    parser.add_argument("files", nargs="+", type=Path)
    options = parser.parse_args()
    compilers = peers[options.peer](options.setting)
    times = [[milliseconds(each, file.read_text()) for each in compilers] for file in options.files]
    ours, theirs = map(sum, zip(*times, strict=True))
    worst = min(peer / own for own, peer in times)
    print(f"{len(times)} files: {theirs:.0f} ms against {ours:.1f} ms, {theirs / ours:.1f}x, at worst {worst:.1f}x")


if __name__ == "__main__":
    main()
