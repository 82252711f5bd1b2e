"""tinygrad renders and compiles its kernels as for an AMD GPU, and a device of ours runs them on the simulator."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from tinygrad.device import Compiled, Program, TinyELF
from tinygrad.helpers import Context
from tinygrad.runtime import ops_amd
from tinygrad.runtime.ops_python import PythonAllocator
from tinygrad.runtime.support.elf import elf_loader
from tinygrad.tensor import Tensor

import warpwave
import warpwave.tinygrad

R_AMDGPU_REL64 = 5
ENTRY_OFFSET_IN_DESCRIPTOR = 16
CPUS = ["gfx1100", "gfx942"]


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
    def __init__(self, device: str) -> None:
        default_renderer = vars(ops_amd)["HIPRenderer"]
        allocator = PythonAllocator(self)  # type: ignore[arg-type]
        super().__init__(device, allocator, [default_renderer], SimulatedProgram, arch=CPUS[int(device[-1]) - 1])


@pytest.fixture(params=CPUS)
def device(request: pytest.FixtureRequest) -> Iterator[str]:
    warpwave.tinygrad.install()
    sys.modules["tinygrad.runtime.ops_simulated"] = sys.modules[__name__]
    with Context(DEV="PYTHON", CCACHE=0, PARALLEL=1):  # type: ignore[no-untyped-call]
        yield f"SIMULATED:{CPUS.index(request.param) + 1}"


def test_a_layer_with_softmax(device: str) -> None:
    x, weights = np.random.default_rng(0).standard_normal((2, 24, 24), np.float32)
    result = (Tensor(x, device=device) @ Tensor(weights, device=device)).relu().softmax().numpy()
    exponentials = np.exp(np.maximum(x @ weights, 0))
    np.testing.assert_allclose(result, exponentials / exponentials.sum(-1, keepdims=True), rtol=1e-4)


def test_an_integer_reduction(device: str) -> None:
    x = np.random.default_rng(1).integers(-1000, 1000, (3, 512), np.int32)
    np.testing.assert_array_equal((Tensor(x, device=device) * 3).sum(1).numpy(), (x * 3).sum(1))
