"""Compiles a Triton kernel for its arguments, and passes them as Triton's launcher does."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.driver import decompose_descriptor
from triton.compiler import ASTSource, make_backend
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import create_function_from_signature
from triton.tools.tensor_descriptor import TensorDescriptor as TensorDescriptor

from warpwave._errors import UsageError
from warpwave._run import Argument, TensorMap
from warpwave._simulate.launch import Settings, memory_of

_SCALARS = {
    "u1": "i1",
    "u8": "i8",
    "u16": "i16",
    "u32": "i32",
    "u64": "i64",
    "fp16": "f16",
    "fp32": "f32",
    "fp64": "f64",
}


class Tensor:
    """An array with the methods that Triton calls on a PyTorch tensor."""

    def __init__(self, array: npt.NDArray[Any]) -> None:
        self.memory, self.dtype, self.shape = memory_of(array), array.dtype, array.shape
        self._strides = tuple(stride // array.itemsize for stride in array.strides)

    def stride(self) -> tuple[int, ...]:
        return self._strides

    def data_ptr(self) -> int:
        """Only its alignment matters, and the simulator aligns every buffer."""
        return 0

    def ptr_range(self) -> int:
        return self.memory.nbytes


def launch(kernel: Any, settings: Settings, grid: Any, /, *arguments: Any, **keywords: Any) -> None:
    while isinstance(kernel, Autotuner | Heuristics):
        if isinstance(kernel, Autotuner):
            # There is nothing to time, so the first configuration runs.
            keywords = kernel.configs[0].all_kwargs() | keywords
        else:
            for name, heuristic in kernel.values.items():
                keywords[name] = heuristic(dict(zip(kernel.arg_names, arguments, strict=False)) | keywords)
        kernel = kernel.fn
    target = _target(settings.cpu)
    backend = make_backend(target)
    keywords = {name: _wrapped(value) for name, value in keywords.items()}
    keywords.setdefault("debug", kernel.debug or triton.knobs.runtime.debug)
    bind = create_function_from_signature(kernel.signature, kernel.params, backend)
    bound, specialization, options = bind(*map(_wrapped, arguments), **keywords)
    options, signature, constants, attributes = kernel._pack_args(backend, keywords, bound, specialization, options)
    compiled = triton.compile(ASTSource(kernel, signature, constants, attributes), target, options.__dict__)

    metadata, (x, *rest) = compiled.metadata, grid(bound) if callable(grid) else grid
    blocks = (x * metadata.num_ctas, *rest)
    if 0 in blocks:
        return
    maps = iter(getattr(metadata, "tensordesc_meta", None) or ()) if target.backend == "cuda" else iter(())
    passed = list(_flattened(tuple(signature.values()), tuple(bound.values()), maps))
    for size in (getattr(metadata, "global_scratch_size", 0), metadata.profile_scratch_size):
        passed.append(np.zeros(size * math.prod(blocks), np.uint8) if size else None)
    code = compiled.asm["ptx" if target.backend == "cuda" else "hsaco"]
    threads = metadata.num_warps * target.warp_size
    settings.run(code, metadata.name, (blocks, threads), passed, metadata.shared, metadata.num_ctas)


def _target(cpu: str) -> GPUTarget:
    if capability := re.fullmatch(r"sm_(\d+)[af]?", cpu):
        return GPUTarget("cuda", int(capability[1]), 32)
    if cpu.startswith("gfx"):
        return GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32)
    raise UsageError(f"expected a processor such as sm_90 or gfx942, got {cpu!r}")


def _wrapped(value: Any) -> Any:
    match value:
        case np.ndarray():
            return Tensor(value)
        case np.generic():
            return value.item()
        case tuple():
            members = map(_wrapped, value)
            return type(value)(*members) if hasattr(value, "_fields") else tuple(members)
    return value


def _flattened(kind: Any, value: Any, maps: Iterator[dict[str, Any]]) -> Iterator[Argument]:
    """`kind` is from Triton's signature, and `maps` describes the tensor maps that are still to come."""
    if isinstance(kind, tuple):
        for pair in zip(kind, value, strict=True):
            yield from _flattened(*pair, maps)
    elif kind.startswith("tensordesc"):
        yield from _descriptor(value, next(maps, None))
    elif kind.startswith("*"):
        if not isinstance(value, Tensor):
            raise UsageError(f"a simulated kernel takes NumPy arrays, not {type(value).__name__}")
        yield value.memory
    elif kind != "constexpr":
        yield f"{_SCALARS.get(kind, kind)}:{int(value) if isinstance(value, bool) else value!r}"


def _descriptor(descriptor: Any, layout: dict[str, Any] | None) -> Iterator[Argument]:
    memory, rank = descriptor.base.memory, len(descriptor.shape)
    if layout is None:
        # Without tensor maps the kernel gets the pointer and the rest of the description.
        yield memory
        for part in decompose_descriptor(descriptor)[1 : -2 * rank]:
            yield np.bool_(part) if isinstance(part, bool) else np.int64(part)
    else:
        strides = [stride * memory.itemsize for stride in descriptor.strides]
        swizzle_bytes = layout["swizzle"] and 16 << layout["swizzle"]
        yield TensorMap(
            memory, layout["block_size"], swizzle_bytes, descriptor.padding == "nan", descriptor.shape, strides
        )
    yield from map(np.int32, descriptor.shape)
    yield from map(np.int64, descriptor.strides)
