"""Makes tinygrad compile its AMD kernels with warpwave, so that it needs neither LLVM nor ROCm."""

import functools
import importlib
import sys
import types
from typing import Any

from tinygrad.device import Compiled, CompileError
from tinygrad.device import Compiler as TinygradCompiler
from tinygrad.helpers import Target
from tinygrad.renderer import Renderer, cstyle, llvmir

import warpwave
from warpwave._identity import build_identity
from warpwave._integration import Integration, replace, unknown_processor

__all__ = ["install", "uninstall"]

_state = Integration("tinygrad's own compiler")
_processors = frozenset(warpwave.targets())

_THEIR_MODULE = "tinygrad.runtime.support.compiler_llvm"
"""Importing it loads LLVM."""


def install(*, fallback: bool = True) -> None:
    """Applies to the kernels that are compiled from now on, unless `DEV` names another renderer than `LLVM`.

    One that warpwave cannot compile goes to LLVM with a `FallbackWarning`, or raises `CompileError` if `fallback` is
    false. A processor that warpwave does not know keeps tinygrad's own renderers.
    """
    _state.begin(fallback)
    renderers = property(_renderers, lambda device, own: vars(device).update(renderers=own))
    replace(_state.undo, Compiled, "renderers", renderers)


def uninstall() -> None:
    """Gives the kernels that are compiled from now on to tinygrad's own compilers."""
    _state.undo.close()


def _renderers(device: Compiled) -> list[type[Renderer]]:
    """A device takes the first of these that fits."""
    own: list[type[Renderer]] = vars(device)["renderers"]
    if llvmir.AMDLLVMRenderer not in own:
        return own
    if device.arch is not None and device.arch not in _processors and _state.falls_back:
        _state.hand_back(unknown_processor(device.arch))
        return own
    first = min(own.index(renderer) for renderer in (cstyle.HIPRenderer, llvmir.AMDLLVMRenderer) if renderer in own)
    return [*own[:first], AMDLLVMRenderer, *own[first:]]


class _CachingCompiler(TinygradCompiler):
    """Never falls back, so its cache holds only warpwave's code."""

    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_warpwave_{arch}_{build_identity()}")

    def compile(self, src: str, file_type: warpwave.FileType = "obj") -> bytes:
        return warpwave.compile(src, self.arch, features="+cumode", file_type=file_type)


class Compiler(TinygradCompiler):
    """Turns tinygrad's unoptimised IR into the unlinked ELF that its loader takes."""

    def __init__(self, arch: str) -> None:
        super().__init__()
        self.arch = arch
        self._ours = _CachingCompiler(arch)
        self._latest: dict[bytes, str] = {}

    @functools.cached_property
    def _theirs(self) -> TinygradCompiler:
        theirs: TinygradCompiler = importlib.import_module(_THEIR_MODULE).AMDLLVMCompiler(self.arch)
        return theirs

    def compile(self, src: str) -> bytes:
        return self._compile_by("compile", src)

    def compile_cached(self, src: str) -> bytes:
        return self._compile_by("compile_cached", src)

    def _compile_by(self, method: str, src: str) -> bytes:
        def ours() -> bytes:
            lib: bytes = getattr(self._ours, method)(src)
            self._latest = {lib: src}
            return lib

        try:
            return _state.attempt(ours, lambda: getattr(self._theirs, method)(src))
        except warpwave.Error as error:
            raise CompileError(str(error)) from error

    def disassemble(self, lib: bytes) -> None:
        """tinygrad asks right after it has compiled, so the assembly comes from the source, with no tool of LLVM's."""
        if lib in self._latest:
            print(self._ours.compile(self._latest[lib], "asm").decode())
        else:
            self._theirs.disassemble(lib)


class AMDLLVMRenderer(llvmir.AMDLLVMRenderer):
    """tinygrad selects a renderer by its class's name, so this one keeps the name of its base."""

    def __init__(self, target: Target) -> None:
        # The base class imports its compiler as it starts.
        stand_in = types.ModuleType(_THEIR_MODULE)
        vars(stand_in).update(AMDLLVMCompiler=Compiler)
        imported = sys.modules.get(_THEIR_MODULE)
        sys.modules[_THEIR_MODULE] = stand_in
        try:
            super().__init__(target)
        finally:
            del sys.modules[_THEIR_MODULE]
            if imported is not None:
                sys.modules[_THEIR_MODULE] = imported

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.target, _state.falls_back)


def _rebuild(target: Target, falls_back: bool) -> AMDLLVMRenderer:
    """Runs in tinygrad's worker processes, which never call `install`."""
    _state.falls_back = falls_back
    return AMDLLVMRenderer(target)
