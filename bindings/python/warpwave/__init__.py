"""Compiles LLVM IR to NVIDIA PTX and AMD code objects, and runs kernels without a GPU.

Every function releases the GIL while it works.
"""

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
from warpwave._run import Argument, Extents, Stage, TensorMap, run
from warpwave._simulate import simulate, tensor_descriptor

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
