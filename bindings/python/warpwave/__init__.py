"""Compiles LLVM IR to NVIDIA PTX and AMD code objects, and runs kernels without a GPU.

Every function releases the GIL while it works.
"""

import importlib
from typing import TYPE_CHECKING

from warpwave._compile import Contraction, FileType, FunctionReport, Source, compare, compile, targets
from warpwave._errors import (
    Error,
    FallbackWarning,
    InternalError,
    InvalidInputError,
    KernelFault,
    LimitError,
    UnsupportedError,
    UsageError,
)
from warpwave._native import __version__
from warpwave._nvvm import nvvm_library

if TYPE_CHECKING:
    from warpwave._run import Argument, Extents, Stage, TensorMap, run
    from warpwave._simulate import simulate, tensor_descriptor
else:

    def __getattr__(name: str) -> object:
        """What runs kernels is imported on first use, because NumPy takes as long to load as a hundred compiles."""
        if name not in __all__:
            raise AttributeError(f"module 'warpwave' has no attribute {name!r}")
        module = "warpwave._simulate" if name in ("simulate", "tensor_descriptor") else "warpwave._run"
        return getattr(importlib.import_module(module), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Argument",
    "Contraction",
    "Error",
    "Extents",
    "FallbackWarning",
    "FileType",
    "FunctionReport",
    "InternalError",
    "InvalidInputError",
    "KernelFault",
    "LimitError",
    "Source",
    "Stage",
    "TensorMap",
    "UnsupportedError",
    "UsageError",
    "__version__",
    "compare",
    "compile",
    "nvvm_library",
    "run",
    "simulate",
    "targets",
    "tensor_descriptor",
]
