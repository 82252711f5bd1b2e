"""Builds the wheel with maturin, which knows of one Rust artefact, after adding the command and the C library."""

import json
import shutil
import subprocess
from pathlib import Path

import maturin
from maturin import get_requires_for_build_wheel

__all__ = ["build_wheel", "get_requires_for_build_wheel"]

DATA = Path("warpwave.data")
LIBRARY_NAMES = {".so": "libnvvm.so.4", ".dylib": "libnvvm.dylib", ".dll": "nvvm64_40_0.dll"}


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    """`pip wheel --config-settings profile=NAME` picks another Cargo profile than `release`."""
    profile = (config_settings or {}).get("profile", "release")
    command = ["cargo", "build", "--profile", profile, "--message-format", "json-render-diagnostics"]
    command += ["--package", "warpwave", "--package", "warpwave-nvvm"]
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    try:
        for artefact in map(json.loads, messages):
            if artefact.get("executable"):
                _add(Path(artefact["executable"]), DATA / "scripts" / Path(artefact["executable"]).name)
            elif artefact["reason"] == "compiler-artifact" and artefact["target"]["name"] == "nvvm":
                library = Path(artefact["filenames"][0])
                _add(library, DATA / "platlib/warpwave/lib" / LIBRARY_NAMES[library.suffix])
        name: str = maturin.build_wheel(wheel_directory, {"build-args": f"--profile {profile}"}, metadata_directory)
        return name
    finally:
        shutil.rmtree(DATA, ignore_errors=True)


def _add(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)
