"""The library with libNVVM's interface that comes with the package."""

import ctypes
import functools
from collections.abc import Sequence
from pathlib import Path

from warpwave._errors import InvalidInputError, UnsupportedError

_INVALID_IR = 6


def nvvm_library() -> Path:
    """Where it lies, for a program that is to load it in place of NVIDIA's."""
    return next((Path(__file__).parent / "lib").glob("*nvvm*"))


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(nvvm_library()))


def compile_program(
    modules: Sequence[bytes], libdevice: bytes, options: Sequence[str], library: ctypes.CDLL | None = None
) -> bytes:
    """PTX, with the zero byte that ends it. It comes from warpwave, unless `library` is another libNVVM."""
    nvvm, program, size = library or _library(), ctypes.c_void_p(), ctypes.c_size_t()
    nvvm.nvvmCreateProgram(ctypes.byref(program))
    try:
        for module in modules:
            nvvm.nvvmAddModuleToProgram(program, module, ctypes.c_size_t(len(module)), None)
        nvvm.nvvmLazyAddModuleToProgram(program, libdevice, ctypes.c_size_t(len(libdevice)), b"libdevice")
        words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        status = nvvm.nvvmCompileProgram(program, len(options), words)
        part = "ProgramLog" if status else "CompiledResult"
        nvvm[f"nvvmGet{part}Size"](program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        nvvm[f"nvvmGet{part}"](program, text)
    finally:
        nvvm.nvvmDestroyProgram(ctypes.byref(program))
    if status:
        raise (InvalidInputError if status == _INVALID_IR else UnsupportedError)(text.value.decode())
    return text.raw
