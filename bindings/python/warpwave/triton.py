"""Makes Triton optimise its LLVM IR and generate its PTX and its AMD code objects with warpwave."""

import contextvars
import re
from collections.abc import Callable
from typing import Any

from triton import knobs
from triton._C.libtriton import llvm
from triton.compiler.compiler import AsmDict, CompiledKernel

import warpwave
from warpwave._identity import build_identity
from warpwave._integration import Integration, replace, unknown_processor

__all__ = ["install", "uninstall"]

Metadata = dict[str, Any]
Stages = dict[str, Callable[[Any, Metadata], Any]]

_KERNEL = re.compile(r'^define [^@\n]*\b(?:ptx|amdgpu)_kernel [^@\n]*@"?([\w$.]+)', re.MULTILINE)

_state = Integration("Triton's LLVM")
_postponing: contextvars.ContextVar["_Pipeline | None"] = contextvars.ContextVar("postponing", default=None)


def install(*, fallback: bool = True) -> None:
    """Applies to the kernels that are launched from now on. A hook on Triton's stages stays, and sees warpwave's.

    A kernel that warpwave cannot compile goes to LLVM with a `FallbackWarning`, or raises if `fallback` is false.
    """
    _state.begin(fallback)
    hook = _Hook(knobs.runtime.add_stages_inspection_hook)
    knobs.runtime.add_stages_inspection_hook = hook
    _state.undo.callback(hook.remove)

    def optimize_module(module: Any, *arguments: Any, **keywords: Any) -> None:
        def optimized() -> Any:
            own_optimize_module(module, *arguments, **keywords)
            return module

        if pipeline := _postponing.get():
            pipeline.optimized = optimized
        else:
            optimized()

    def init_kernel(kernel: Any, *arguments: Any, **keywords: Any) -> None:
        own_init_kernel(kernel, *arguments, **keywords)
        if hasattr(kernel.metadata, "amdgcn"):
            kernel.asm = _LateAssembly(kernel.asm, kernel.metadata._asdict())

    own_optimize_module = replace(_state.undo, llvm, "optimize_module", optimize_module)
    own_init_kernel = replace(_state.undo, CompiledKernel, "__init__", init_kernel)


def uninstall() -> None:
    """Gives the kernels that are launched from now on to LLVM."""
    _state.undo.close()


class _Hook:
    """Triton calls this with no arguments for a cache key, and with them to let it change the stages."""

    def __init__(self, earlier: Any) -> None:
        self.earlier = earlier
        self.is_removed = False

    def remove(self) -> None:
        """A later hook may be calling this one, which then only passes the call on."""
        self.is_removed = True
        if knobs.runtime.add_stages_inspection_hook is self:
            knobs.runtime.add_stages_inspection_hook = self.earlier

    def __call__(self, *arguments: Any) -> Any:
        if not arguments:
            key, digest = self.earlier() if self.earlier else ("", "")
            own = "" if self.is_removed else f"warpwave-{build_identity()}-{_state.falls_back}"
            return key + own, f"{digest}{own}"
        backend, stages, options = arguments[:3]
        if not self.is_removed and backend.target.backend in ("cuda", "hip"):
            _Pipeline(backend, stages, options).take_over(stages, is_watched=bool(self.earlier))
        return self.earlier(*arguments) if self.earlier else None


class _Pipeline:
    """One kernel's stages from LLVM IR on. LLVM's optimiser is put off, and runs only if the kernel falls back."""

    def __init__(self, backend: Any, stages: Stages, options: Any) -> None:
        self.own_stages = dict(stages)
        self.ir = ""
        self.optimized: Callable[[], Any] | None = None
        self.cpu, self.features = options.arch, ""
        if backend.target.backend == "cuda":
            from triton.backends.nvidia.compiler import get_ptx_version_from_options, sm_arch_from_capability

            # Triton's inline assembly is written for its ptxas, which may know a later version than its LLVM.
            self.cpu = sm_arch_from_capability(backend.target.arch)
            self.features = f"+ptx{get_ptx_version_from_options(options, backend.target.arch)}"

    def take_over(self, stages: Stages, is_watched: bool) -> None:
        if self.cpu not in warpwave.targets():
            _state.hand_back(unknown_processor(self.cpu))
            return
        stages["llir"] = self.make_ir
        is_watched = is_watched or knobs.compilation.dump_ir or knobs.compilation.override
        if "ptx" in stages:
            stages["ptx"] = lambda ir, metadata: self.make_text("ptx", ir, metadata, knobs.nvidia.dump_nvptx)
        elif is_watched or knobs.amd.dump_amdgcn:
            stages["amdgcn"] = lambda ir, metadata: self.make_text("amdgcn", ir, metadata, knobs.amd.dump_amdgcn)
        else:
            del stages["amdgcn"]
            stages["hsaco"] = self.make_code_object

    def make_ir(self, source: Any, metadata: Metadata) -> str:
        token = _postponing.set(self)
        try:
            self.ir = str(self.own_stages["llir"](source, metadata))
        finally:
            _postponing.reset(token)
        return self.ir

    def make_text(self, stage: str, ir: str, metadata: Metadata, prints: bool) -> str:
        def ours() -> str:
            text = _compile(ir, metadata, self.cpu, self.features, "asm").decode()
            if prints:
                print(text)
            return text

        return _state.attempt(ours, lambda: self.llvms_text(stage, ir, metadata))

    def make_code_object(self, ir: str, metadata: Metadata) -> bytes:
        def theirs() -> Any:
            metadata["amdgcn"] = self.llvms_text("amdgcn", ir, metadata)
            return self.own_stages["hsaco"](metadata["amdgcn"], metadata)

        metadata["amdgcn"] = None
        return _state.attempt(lambda: _compile(ir, metadata, self.cpu, "", "hsaco"), theirs)

    def llvms_text(self, stage: str, ir: str, metadata: Metadata) -> str:
        if self.optimized and ir == self.ir:
            ir = str(self.optimized())
        return str(self.own_stages[stage](ir, metadata))


class _LateAssembly(AsmDict):  # type: ignore[misc]
    """A code object is made straight from the IR, and its assembly only for those who ask."""

    def __init__(self, files: dict[str, Any], metadata: Metadata) -> None:
        super().__init__(files)
        self.metadata = metadata

    def __missing__(self, key: str) -> Any:
        if key != "amdgcn":
            return super().__missing__(key)
        self[key] = (
            self.metadata[key] or _compile(self["llir"], self.metadata, self.metadata["arch"], "", "asm").decode()
        )
        return self[key]

    def __contains__(self, key: object) -> bool:
        return super().__contains__("llir" if key == "amdgcn" else key)  # type: ignore[no-any-return]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default


def _compile(ir: str, metadata: Metadata, cpu: str, features: str, file_type: warpwave.FileType) -> bytes:
    kernels = _KERNEL.findall(ir)
    if len(kernels) != 1:
        raise warpwave.InvalidInputError(f"expected one kernel in Triton's module, found {len(kernels)}")
    metadata["name"] = kernels[0]
    if "__CUDA_PREC_SQRT" in ir:
        # `tl.sqrt` is the fast root, which libdevice gives only if asked. Each node has a line, so this number is free.
        node = ir.count("\n")
        ir += f'\n!llvm.module.flags = !{{!{node}}}\n!{node} = !{{i32 4, !"nvvm-reflect-prec-sqrt", i32 0}}\n'
    fp_contract: warpwave.Contraction = "fast" if metadata["enable_fp_fusion"] else "on"
    return warpwave.compile(ir, cpu, features=features, opt_level=3, file_type=file_type, fp_contract=fp_contract)
