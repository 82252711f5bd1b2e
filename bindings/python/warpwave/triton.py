"""Makes Triton generate its PTX and its AMD code objects with warpwave."""

import re
from collections.abc import Callable
from typing import Any

from triton import knobs

import warpwave
from warpwave._identity import build_identity

__all__ = ["install"]

Stages = dict[str, Callable[[Any, dict[str, Any]], str | bytes]]

_KERNEL = re.compile(r'^define [^@\n]*\b(?:ptx|amdgpu)_kernel [^@\n]*@"?([\w$.]+)', re.MULTILINE)


def install() -> None:
    """Takes over `knobs.runtime.add_stages_inspection_hook`. Set that to None to go back to LLVM."""
    knobs.runtime.add_stages_inspection_hook = _hook


def _hook(
    backend: Any = None,
    stages: Stages | None = None,
    options: Any = None,
    language: object = None,
    capability: int | None = None,
) -> tuple[str, str]:
    """Triton calls this with no arguments for a cache key, and with them to let it change the stages."""
    if stages is not None and "ptx" in stages:
        stages["ptx"] = lambda ir, metadata: _make_ptx(ir, metadata, options, backend.target.arch)
    elif stages is not None and "hsaco" in stages:
        del stages["amdgcn"]
        stages["hsaco"] = lambda ir, metadata: _compile(ir, metadata, options, options.arch, "", "hsaco")
    return f"warpwave-{build_identity()}", build_identity()


def _make_ptx(ir: str, metadata: dict[str, Any], options: Any, capability: int) -> str:
    from triton.backends.nvidia.compiler import get_ptx_version_from_options, sm_arch_from_capability

    # Triton's inline assembly is written for its ptxas, which may know a later version than its LLVM.
    cpu, features = sm_arch_from_capability(capability), f"+ptx{get_ptx_version_from_options(options, capability)}"
    return _compile(ir, metadata, options, cpu, features, "asm").decode()


def _compile(
    ir: str, metadata: dict[str, Any], options: Any, cpu: str, features: str, file_type: warpwave.FileType
) -> bytes:
    kernels = _KERNEL.findall(ir)
    if len(kernels) != 1:
        raise warpwave.InvalidInputError(f"expected one kernel in Triton's module, found {len(kernels)}")
    metadata["name"] = kernels[0]
    fp_contract: warpwave.Contraction = "fast" if options.enable_fp_fusion else "on"
    return warpwave.compile(ir, cpu, features=features, opt_level=3, file_type=file_type, fp_contract=fp_contract)
