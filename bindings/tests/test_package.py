"""The Python package by itself."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import warpwave

SCALE = """
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @scale(ptr %x, float %factor) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %element = getelementptr float, ptr %x, i32 %thread
  %value = load float, ptr %element
  %scaled = call float @times(float %value, float %factor)
  store float %scaled, ptr %element
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare float @times(float, float)
"""
TIMES = "define float @times(float %a, float %b) {\n  %product = fmul float %a, %b\n  ret float %product\n}"
SPIN = ".version 8.0 .target sm_90 .address_size 64 .entry spin() { again: bra again; }"


@pytest.mark.parametrize("cpu", ["sm_90", "gfx942"])
@pytest.mark.parametrize("stage", ["ir", "legal", "machine"])
def test_run_updates_arrays_in_place(cpu: str, stage: warpwave.Stage) -> None:
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    warpwave.run(SCALE, "scale", 1, 6, x, np.float32(0.1), cpu=cpu, stage=stage, link=[TIMES])
    np.testing.assert_array_equal(x.ravel(), np.arange(6, dtype=np.float32) * np.float32(0.1))


def test_compile_gives_each_file_type(tmp_path: Path) -> None:
    (tmp_path / "times.ll").write_text(TIMES)
    assert b".target sm_80" in warpwave.compile(tmp_path / "times.ll", "sm_80")
    assert warpwave.compile(SCALE.encode(), "gfx1100", file_type="hsaco", link=[TIMES]).startswith(b"\x7fELF")
    assert {"sm_90", "gfx942"} <= set(warpwave.targets())


def test_compare_reports_on_each_processor() -> None:
    nvidia, amd = warpwave.compare(SCALE, ["sm_90", "gfx942"], link=[TIMES])
    assert (nvidia.function, nvidia.cpu, nvidia.classes["float"], nvidia.occupancy) == ("scale", "sm_90", 1, None)
    assert amd.registers["vgpr"] > 0
    assert any("v_mul_f32" in text for text in amd.instructions)


def test_errors_are_typed() -> None:
    with pytest.raises(warpwave.InvalidInputError, match="<input>:2:1"):
        warpwave.compile("\nnonsense", "sm_90")
    with pytest.raises(warpwave.UsageError, match="sm_90"):
        warpwave.compile(TIMES, "sm90")
    with pytest.raises(warpwave.UnsupportedError):
        warpwave.compile("define x86_fp80 @f(x86_fp80 %x) { %y = fmul x86_fp80 %x, %x ret x86_fp80 %y }", "sm_90")
    with pytest.raises(warpwave.InvalidInputError, match="the signature is scale"):
        warpwave.run(SCALE, "scale", 1, 1, None, link=[TIMES])


def test_a_fault_names_its_thread_and_changes_nothing() -> None:
    x = np.ones(4, np.float32)
    with pytest.raises(warpwave.KernelFault) as caught:
        warpwave.run(SCALE, "scale", 1, 5, x, "f32:2", link=[TIMES])
    assert (caught.value.kind, caught.value.thread) == ("out of bounds", (4, 0, 0))
    assert x.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize("case", ["strided", "overlapping", "no width"])
def test_ambiguous_arguments_are_refused(case: str) -> None:
    x = np.ones(4, np.float32)
    arguments = {"strided": (x[::2], None), "overlapping": (x, x[1:]), "no width": (x, 2.0)}[case]
    with pytest.raises(warpwave.UsageError, match="argument"):
        warpwave.run(SCALE, "scale", 1, 1, *arguments)  # type: ignore[arg-type]


def test_a_transposed_array_arrives_row_by_row() -> None:
    x = np.ones((3, 2), np.float32).T
    warpwave.run(SCALE, "scale", 1, 3, x, np.float32(2), link=[TIMES])
    assert x.tolist() == [[2, 2, 2], [1, 1, 1]]


@pytest.mark.parametrize("cpu", ["sm_90", "gfx942"])
def test_a_scalar_must_have_its_parameters_type(cpu: str) -> None:
    source = "define ptx_kernel void @k(ptr %out, bfloat %x) { store bfloat %x, ptr %out ret void }"
    out = np.zeros(1, ml_dtypes.bfloat16)
    warpwave.run(source, "k", 1, 1, out, ml_dtypes.bfloat16(1.5), cpu=cpu)
    assert out[0] == 1.5
    for scalar in np.float16(1.5), np.int16(1):
        with pytest.raises(warpwave.InvalidInputError, match="does not fit"):
            warpwave.run(source, "k", 1, 1, out, scalar, cpu=cpu)
    with pytest.raises(warpwave.InvalidInputError, match="does not fit"):
        warpwave.run(source.replace("bfloat", "half"), "k", 1, 1, out, ml_dtypes.bfloat16(1.5), cpu=cpu)


def test_an_impossible_launch_is_refused() -> None:
    with pytest.raises(warpwave.InvalidInputError, match="at most 64"):
        warpwave.run(SPIN, "spin", 1, (1, 1, 65))
    with pytest.raises(warpwave.UsageError, match="extents"):
        warpwave.run(SPIN, "spin", 2.5, 1)  # type: ignore[arg-type]


def test_other_threads_run_meanwhile() -> None:
    def spin() -> None:
        with pytest.raises(warpwave.KernelFault, match="step limit"):
            warpwave.run(SPIN, "spin", 1, 1, step_limit=50_000_000)

    worker, turns = threading.Thread(target=spin), 0
    worker.start()
    while worker.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 10


def test_the_command_comes_with_the_package() -> None:
    command = Path(sys.executable).with_name("warpwave")
    assert b".target sm_90" in subprocess.check_output([command, "-mcpu=sm_90"], input=b"")
