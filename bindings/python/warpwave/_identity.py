"""Tells builds apart, for the caches of compiled kernels that clients keep."""

import functools
import hashlib
from pathlib import Path

from warpwave import _native


@functools.cache
def build_identity() -> str:
    """Changes whenever the compiler is installed anew, even under the same version."""
    status = Path(_native.__file__).stat()
    return hashlib.sha256(f"{_native.__version__} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()[:16]
