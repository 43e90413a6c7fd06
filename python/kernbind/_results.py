"""What a run leaves behind."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from . import _native
from ._data import Data


class Stats(NamedTuple):
    """Where the time and the bytes of a run went."""

    device: str
    launches: int
    frames: int
    uploaded_bytes: int
    downloaded_bytes: int
    copied_bytes: int
    """Bytes copied within the device."""
    seconds: dict[str, float]
    """The host's time for each part: `read`, `compile`, `compute`, `write`, `total` and more."""


def parse_stats(text: str) -> Stats:
    """Read the library's JSON."""
    figures = json.loads(text)
    return Stats(*(figures[name] for name in Stats._fields))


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
        geometry = self._native.geometry()
        return None if geometry is None else Data(geometry)

    @property
    def stats(self) -> Stats:
        """Where the time and the bytes went. On CUDA, the times do not include queued work."""
        return parse_stats(self._native.stats())

    def __repr__(self) -> str:
        return f"<kernbind.Results {dict(self)}>"

    def _repr_png_(self) -> bytes | None:
        return (self.mesh or self.result)._repr_png_() if self else None
