"""Compiling, and comparing the code for several processors."""

import functools
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from warpwave import _native

Source = str | bytes | os.PathLike[str]
"""A string or bytes are the program itself; a path names its file."""

FileType = Literal["asm", "obj", "hsaco"]
Contraction = Literal["off", "on", "fast"]


class Settings(NamedTuple):
    cpu: str | None
    features: str = ""
    opt_level: int = 2
    file_type: FileType = "asm"
    fp_contract: Contraction = "on"
    threads: int = 1
    report: bool = False


@dataclass(frozen=True)
class FunctionReport:
    """What one function became on one processor."""

    function: str
    cpu: str
    instructions: list[str]
    classes: dict[str, int]
    """The number of instructions of each class, such as "float" and "memory"."""
    registers: dict[str, int]
    """The number of registers of each kind. PTX's are virtual."""
    spills: int | None
    occupancy: int | None
    """The waves that fit on one SIMD unit. Like `spills`, it is None for PTX."""


def read_source(source: Source) -> tuple[str, bytes]:
    """The name that errors use, and the contents."""
    if isinstance(source, os.PathLike):
        return os.fspath(source), Path(source).read_bytes()
    return "<input>", source.encode() if isinstance(source, str) else source


@functools.lru_cache(maxsize=16)
def _compiler(settings: Settings, libraries: tuple[tuple[str, bytes], ...]) -> _native.Compiler:
    """A compiler keeps its target's tables and its libraries' indices, which cost as much as a small kernel."""
    return _native.Compiler(settings, libraries)


def compile(
    source: Source,
    cpu: str | None = None,
    *,
    features: str = "",
    opt_level: int = 2,
    file_type: FileType = "asm",
    fp_contract: Contraction = "on",
    link: Sequence[Source] = (),
    threads: int = 1,
) -> bytes:
    """Compiles LLVM IR, as text or bitcode, for `cpu` or else for the processor that the module names.

    `features` is llc's -mattr. "asm" gives PTX or AMDGPU assembly, "obj" a relocatable ELF file and "hsaco" a code
    object. `link` lists libraries, such as libdevice, from which the module takes what it needs. With `threads=0`
    there is one thread for each core.
    """
    settings = Settings(cpu, features, opt_level, file_type, fp_contract, threads)
    return _compiler(settings, tuple(map(read_source, link))).compile(*read_source(source))


def compare(
    source: Source, cpus: Sequence[str], *, opt_level: int = 2, link: Sequence[Source] = ()
) -> list[FunctionReport]:
    """Compiles a module for each processor, and reports on each of its functions."""
    named, libraries = read_source(source), tuple(map(read_source, link))
    reports = []
    for cpu in cpus:
        compiler = _compiler(Settings(cpu, opt_level=opt_level, report=True), libraries)
        for name, code, registers, spills, occupancy in compiler.report(*named):
            texts, classes = [text for text, _ in code], Counter(kind for _, kind in code)
            reports.append(FunctionReport(name, cpu, texts, dict(classes), dict(registers), spills, occupancy))
    return reports


def targets() -> list[str]:
    """The name of every processor."""
    return _native.processors()
