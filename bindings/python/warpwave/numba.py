"""Makes Numba compile its CUDA kernels with warpwave."""

import functools
from typing import Any

from cuda.bindings import nvrtc
from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.cudadrv import nvvm

from warpwave._errors import UnsupportedError
from warpwave._integration import Integration, replace
from warpwave._nvvm import compile_program

__all__ = ["install", "uninstall"]

_FAST_MATH = {"ftz": True, "fma": True, "prec_div": False, "prec_sqrt": False}

_state = Integration("libNVVM")


def install(*, fallback: bool = True) -> None:
    """Applies to the kernels that are compiled from now on.

    One that warpwave cannot compile goes to libNVVM with a `FallbackWarning`, or raises if `fallback` is false.
    """
    _state.begin(fallback)
    # Both libraries have one name, and Numba would settle for whichever was loaded first.
    nvvm.NVVM()

    def compile_ir(modules: str | list[str], **options: Any) -> bytes:
        return _state.attempt(lambda: _compile(modules, options), lambda: own_compile_ir(modules, **options))

    def link_all(library: Any, linker: Any, *arguments: Any, **keywords: Any) -> None:
        linker.lto = linker.lto and _gains_from_lto(library)
        own_link_all(library, linker, *arguments, **keywords)

    def get_lto_ptx(library: Any, cc: Any = None) -> Any:
        return own_get_lto_ptx(library, cc) if _gains_from_lto(library) else library.get_asm_str(cc)

    own_compile_ir = replace(_state.undo, nvvm, "compile_ir", compile_ir)
    own_link_all = replace(_state.undo, CUDACodeLibrary, "_link_all", link_all)
    own_get_lto_ptx = replace(_state.undo, CUDACodeLibrary, "get_lto_ptx", get_lto_ptx)


def uninstall() -> None:
    """Gives the kernels that are compiled from now on to libNVVM."""
    _state.undo.close()


def _gains_from_lto(library: Any) -> bool:
    """Only NVIDIA's compiler can inline from a linked file. Any other kernel is whole, and its PTX is as good."""
    return bool(library._linking_files)


def _compile(modules: str | list[str], options: dict[str, Any]) -> bytes:
    if "g" in options:
        raise UnsupportedError("debug=True needs the locations of variables, and warpwave writes only line tables")
    options = {"ptx_version_target": _ptx_version(), **options}
    if options.pop("fastmath", False):
        options.update(_FAST_MATH)
    words = [
        "-" + name.replace("_", "-") + ("" if value is None else f"={int(value) if isinstance(value, bool) else value}")
        for name, value in options.items()
    ]
    texts = [nvvm.llvm_replace(module).encode() for module in ([modules] if isinstance(modules, str) else modules)]
    return compile_program(texts, _libdevice(), words)


@functools.cache
def _libdevice() -> bytes:
    return bytes(nvvm.LibDevice().get())


@functools.cache
def _ptx_version() -> int:
    """That of the installed CUDA toolkit, since its linker reads no later one."""
    _, major, minor = nvrtc.nvrtcVersion()
    # CUDA 12.6 brought no new version.
    return int(10 * (major - 4) + minor - (major == 12 and minor >= 6))
