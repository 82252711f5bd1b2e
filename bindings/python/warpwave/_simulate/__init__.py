"""Launches a front end's kernel on the simulator, with NumPy arrays in place of the GPU's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy.typing as npt

from warpwave._errors import UsageError
from warpwave._simulate.launch import Settings


@dataclass(frozen=True)
class Simulated:
    """A kernel that is launched as its front end launches it: `kernel[grid](arguments)`."""

    launch: Callable[..., None]

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return partial(self.launch, grid)


def simulate(kernel: Any, cpu: str = "sm_90", *, sanitize: bool = True, step_limit: int | None = None) -> Simulated:
    """A Triton or Numba kernel that runs on the CPU, as the code that `cpu` would get, and updates its arrays in place.

    The front end compiles it as it would for the GPU: with warpwave if that is installed in it, and otherwise with its
    own back end. A fault or a finding of the sanitizer raises KernelFault, and then no array has changed.
    """
    settings = Settings(cpu, sanitize, step_limit)
    match type(kernel).__module__.partition(".")[0]:
        case "triton":
            from warpwave._simulate import triton

            return Simulated(partial(triton.launch, kernel, settings))
        case "numba" | "numba_cuda":
            from warpwave._simulate import numba

            return Simulated(partial(numba.launch, kernel, settings))
    raise UsageError(f"expected a kernel from triton.jit or numba.cuda.jit, got {type(kernel).__name__}")


def tensor_descriptor(array: npt.NDArray[Any], block_shape: Sequence[int]) -> Any:
    """Triton's `TensorDescriptor.from_tensor` for an array, to be passed to a simulated kernel."""
    from warpwave._simulate import triton

    return triton.TensorDescriptor.from_tensor(triton.Tensor(array), list(block_shape))
