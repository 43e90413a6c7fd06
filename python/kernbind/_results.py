"""What a run leaves behind."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

from . import _native
from ._data import Data


@dataclass(frozen=True)
class Stats:
    """Where the time and the bytes of a run went, as in `--stats-json`."""

    device: str
    device_name: str
    launches: int
    frames: int
    uploaded_bytes: int
    downloaded_bytes: int
    shared_bytes: int
    """Bytes that went either way with no copy, because the device shares the host's memory."""
    copied_bytes: int
    """Bytes copied within the device."""
    moved_bytes: int
    """Bytes moved between a board's banks."""
    seconds: dict[str, float]
    """The host's time for each part: `read`, `compile`, `compute`, `write`, `total` and more."""
    tiles: int = 0
    """How many tiles were done, or 0 for a run on the whole."""


def parse_stats(text: str) -> Stats:
    """Read the library's JSON."""
    figures = json.loads(text)
    return Stats(*(figures[field.name] for field in fields(Stats)))


class Results(Mapping[str, Data]):
    """All that a run wrote, by the names of the bindings, still on the device."""

    __slots__ = ("_native",)

    def __init__(self, native: _native.Results) -> None:
        self._native = native

    def __getitem__(self, name: str) -> Data:
        return Data(self._native.get(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._native.names())

    def __len__(self) -> int:
        return len(self._native.names())

    @property
    def result(self) -> Data:
        """The last step's result, whatever it is called."""
        return Data(self._native.result())

    @property
    def mesh(self) -> Data | None:
        """The first mesh among the inputs, with all its contents as the steps left them."""
        mesh = self._native.mesh()
        return None if mesh is None else Data(mesh)

    @property
    def stats(self) -> Stats:
        """Where the time and the bytes went. On CUDA, the times do not include queued work."""
        return parse_stats(self._native.stats())

    def __repr__(self) -> str:
        return f"<kernbind.Results {dict(self)}>"

    def _repr_png_(self) -> bytes | None:
        return (self.mesh or self.result)._repr_png_() if self else None
