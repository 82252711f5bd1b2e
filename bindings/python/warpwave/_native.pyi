from collections.abc import Sequence

from warpwave._compile import Settings

__version__: str

_Named = tuple[str, bytes]
_Extents = tuple[int, int, int]
_Report = tuple[str, list[tuple[str, str]], list[tuple[str, int]], int | None, int | None]

class Compiler:
    def __init__(self, settings: Settings, libraries: Sequence[_Named]) -> None: ...
    def compile(self, name: str, source: bytes, /) -> bytes: ...
    def report(self, name: str, source: bytes, /) -> list[_Report]: ...

class Launch:
    def __init__(
        self,
        kernel: str,
        grid: _Extents,
        block: _Extents,
        shared_bytes: int,
        step_limit: int | None,
        arguments: Sequence[bytes | str],
    ) -> None: ...
    def set_cluster(self, cluster: _Extents) -> None: ...
    def add_alias(self, alias: int, original: int) -> None: ...
    def add_tensor_map(self, encoded: tuple[int, str, list[int], list[int], list[int], int, bool]) -> None: ...

def processors() -> list[str]: ...
def run(
    program: _Named, libraries: Sequence[_Named], launch: Launch, cpu: str | None, stage: str, modes: tuple[bool, bool]
) -> list[bytes | None]: ...
