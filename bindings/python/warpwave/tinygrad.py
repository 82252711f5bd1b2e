"""Makes tinygrad compile its AMD kernels with warpwave, so that it needs neither LLVM nor ROCm."""

from tinygrad.device import CompileError
from tinygrad.device import Compiler as TinygradCompiler
from tinygrad.helpers import Target
from tinygrad.renderer import llvmir
from tinygrad.runtime.support import compiler_llvm

import warpwave
from warpwave._identity import build_identity

__all__ = ["install"]


class Compiler(TinygradCompiler):
    """Turns tinygrad's unoptimised IR into the unlinked ELF that its loader takes."""

    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_warpwave_{arch}_{build_identity()}")

    def compile(self, src: str) -> bytes:
        try:
            return warpwave.compile(src, self.arch, features="+cumode", file_type="obj")
        except warpwave.Error as error:
            raise CompileError(str(error)) from error


class AMDLLVMRenderer(llvmir.AMDLLVMRenderer):
    """tinygrad selects a renderer by its class's name, so this one keeps the name of its base."""

    def __init__(self, target: Target) -> None:
        # The base class looks its compiler up here. Worker processes rebuild a renderer without calling `install`.
        vars(compiler_llvm)["AMDLLVMCompiler"] = Compiler
        super().__init__(target)


def install() -> None:
    """Call this before the AMD device is first used. It replaces both the default renderer and the LLVM one."""
    from tinygrad.runtime import ops_amd

    vars(llvmir)["AMDLLVMRenderer"] = AMDLLVMRenderer
    vars(ops_amd).update(AMDLLVMRenderer=AMDLLVMRenderer, HIPRenderer=AMDLLVMRenderer)
