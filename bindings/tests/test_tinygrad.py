"""tinygrad renders and compiles its kernels as for an AMD GPU, and a device of ours runs them on the simulator."""

import subprocess
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from tinygrad.device import Compiled, CompileError, Program, TinyELF
from tinygrad.helpers import Context
from tinygrad.renderer.cstyle import HIPRenderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.autogen import llvm
from tinygrad.runtime.ops_python import PythonAllocator
from tinygrad.runtime.support import compiler_llvm
from tinygrad.runtime.support.elf import elf_loader
from tinygrad.tensor import Tensor
from tinygrad.viz.serve import amdgpu_cfg

import warpwave
import warpwave.tinygrad

R_AMDGPU_REL64 = 5
ENTRY_OFFSET_IN_DESCRIPTOR = 16
DRIVEN = ["gfx942", "gfx950", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1200", "gfx1201"]
CPUS = [cpu for cpu in DRIVEN if cpu in warpwave.targets()]
EMPTY = "define amdgpu_kernel void @k() { ret void }"
# LLVM ignores the garbage collector of a function that allocates nothing.
REFUSED = 'define amdgpu_kernel void @k() gc "shadow-stack" { ret void }'

pytestmark = pytest.mark.filterwarnings("error::warpwave.FallbackWarning")


class SimulatedProgram(Program[Any]):
    def __init__(self, dev: Compiled, obj: TinyELF) -> None:
        self.elf = obj
        # What tinygrad's AMD runtime relies on: the descriptor opens .rodata, and its entry is the only relocation.
        _, sections, relocations = elf_loader(obj.lib)
        descriptor = next(section.header.sh_addr for section in sections if section.name == ".rodata")
        assert [(at, kind) for at, _, kind, _ in relocations] == [
            (descriptor + ENTRY_OFFSET_IN_DESCRIPTOR, R_AMDGPU_REL64)
        ]

    def __call__(self, *bufs: memoryview, **launch: Any) -> None:
        arguments: list[warpwave.Argument] = [np.frombuffer(buffer, np.uint8) for buffer in bufs]
        arguments += map(np.int32, launch["vals"])
        warpwave.run(self.elf.lib, self.elf.name, launch["global_size"], launch["local_size"] or 1, *arguments)


class SimulatedDevice(Compiled):
    def __init__(self, device: str, arch: str = "") -> None:
        arch = arch or CPUS[int(device.partition(":")[2]) - 1]
        super().__init__(device, PythonAllocator(self), [HIPRenderer, AMDLLVMRenderer], SimulatedProgram, arch=arch)


@pytest.fixture(autouse=True)
def installed() -> Iterator[None]:
    warpwave.tinygrad.install()
    sys.modules["tinygrad.runtime.ops_simulated"] = sys.modules[__name__]
    with Context(DEV="PYTHON", CCACHE=0, PARALLEL=1):
        yield
    warpwave.tinygrad.uninstall()


@pytest.fixture(params=CPUS)
def device(request: pytest.FixtureRequest) -> str:
    return f"SIMULATED:{CPUS.index(request.param) + 1}"


def test_a_layer_with_softmax(device: str) -> None:
    x, weights = np.random.default_rng(0).standard_normal((2, 24, 24), np.float32)
    result = (Tensor(x, device=device) @ Tensor(weights, device=device)).relu().softmax().numpy()
    exponentials = np.exp(np.maximum(x @ weights, 0))
    np.testing.assert_allclose(result, exponentials / exponentials.sum(-1, keepdims=True), rtol=1e-4)


def test_an_integer_reduction(device: str) -> None:
    x = np.random.default_rng(1).integers(-1000, 1000, (3, 512), np.int32)
    np.testing.assert_array_equal((Tensor(x, device=device) * 3).sum(1).numpy(), (x * 3).sum(1))


def test_debug_7_prints_the_assembly(capsys):
    with Context(DEBUG=7, PARALLEL=0):
        (Tensor([1.0, 2.0, 3.0], device="SIMULATED:1") * 7).realize()
    assert "s_endpgm" in capsys.readouterr().out


@pytest.mark.parametrize("cpu", CPUS)
def test_the_viewer_decodes_the_code(cpu):
    assert "s_endpgm" in amdgpu_cfg(SimulatedDevice("AMD", cpu).compiler.compile(EMPTY), cpu)["src"]


def test_a_refused_kernel_goes_to_llvm(monkeypatch):
    compiled = []
    own = SimpleNamespace(compile_cached=lambda source: compiled.append(source) or b"LLVM's")
    compiler = SimulatedDevice("AMD", "gfx1100").compiler
    monkeypatch.setattr(compiler_llvm, "AMDLLVMCompiler", lambda arch: own)
    with pytest.warns(warpwave.FallbackWarning, match="gc") as caught:
        assert [compiler.compile_cached(REFUSED) for _ in range(2)] == [b"LLVM's"] * 2
    assert (len(caught), compiled) == (1, [REFUSED] * 2)


@pytest.mark.skipif(not llvm.dll._loaded_, reason="tinygrad finds no LLVM")
def test_tinygrads_real_llvm_takes_a_refused_kernel():
    with pytest.warns(warpwave.FallbackWarning):
        assert SimulatedDevice("AMD", "gfx1100").compiler.compile(REFUSED).startswith(b"\x7fELF")


def test_without_fallback_a_refusal_is_raised():
    warpwave.tinygrad.install(fallback=False)
    with pytest.raises(CompileError, match="gc"):
        SimulatedDevice("AMD", "gfx1100").compiler.compile(REFUSED)


def test_an_unknown_processor_and_uninstall_leave_tinygrads_renderers():
    own = [HIPRenderer, AMDLLVMRenderer]
    with pytest.warns(warpwave.FallbackWarning, match="gfx1999"):
        assert SimulatedDevice("AMD", "gfx1999").renderers == own
    known = SimulatedDevice("AMD", "gfx1100")
    assert known.renderers == [warpwave.tinygrad.AMDLLVMRenderer, *own]
    warpwave.tinygrad.uninstall()
    assert known.renderers == own


def test_neither_llvm_nor_numpy_is_loaded():
    program = f"""
import sys
import warpwave.tinygrad
from tinygrad.helpers import Target
warpwave.tinygrad.AMDLLVMRenderer(Target(arch="gfx1100")).compiler.compile({EMPTY!r})
print([name for name in sys.modules if name == "numpy" or name.endswith(("compiler_llvm", "autogen.llvm"))])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"
