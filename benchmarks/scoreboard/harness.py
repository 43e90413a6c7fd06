"""Times kernbind and its peers on the same files, and checks that they agree."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
KERNELS = Path(__file__).parent / "kernels"
OURS = "kernbind"
COPY = "copy"
REPEATS = 3


@dataclass
class Entry:
    """One contender: seconds for one iteration, and for the whole job from file to file."""

    name: str
    iteration: float
    whole: float | None = None


@dataclass
class Row:
    """A piece of work. A target is a peer and the least speed-up over it that is wanted."""

    work: str
    iterations: int
    targets: dict[str, float]
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Peer:
    """Another way to do the work. `run` does some iterations on what `start` made, and waits."""

    name: str
    start: Callable[[Array], Any]
    run: Callable[[Any, int], Any]
    fetch: Callable[[Any], Array] = np.asarray


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def random(*shape: int) -> Array:
    return np.random.default_rng(1).random(shape, dtype=np.float32)


@dataclass
class Bench:
    command: Path
    device: str
    folder: Path

    def save(self, array: Array) -> Path:
        path = self.folder / "input.npy"
        np.save(path, array)
        return path

    def call(self, *arguments: object, device: str | None = None) -> tuple[dict[str, Any], float]:
        """Runs the command. Returns its statistics, and the time that the whole process took."""
        report = self.folder / "stats.json"
        words = [
            self.command,
            "run",
            *arguments,
            "--device",
            device or self.device,
            "--stats-json",
            report,
        ]
        whole = seconds(lambda: subprocess.run([str(word) for word in words], check=True))
        return json.loads(report.read_text()), whole

    def ours(self, row: Row, step: str, source: Path, name: str = OURS, each: int = 1) -> Array:
        """Adds our entry to `row`, and returns our result. The first run warms the caches.

        `each` is how many iterations `step` makes by itself.
        """
        output = self.folder / "output.npy"
        arguments = [KERNELS / step, "-i", source, "-n", row.iterations // each, "-o", output]
        runs = [self.call(*arguments) for _ in range(1 + REPEATS)][1:]
        compute = min(stats["seconds"]["compute"] for stats, _ in runs)
        row.entries.append(Entry(name, compute / row.iterations, min(whole for _, whole in runs)))
        result: Array = np.load(output)
        return result

    def peer(self, row: Row, peer: Peer, source: Path, expected: Array) -> None:
        """Adds a peer's entry, having checked that its result is `expected`."""
        peer.run(peer.start(np.load(source)), 1)
        times, wholes = [], []
        for _ in range(REPEATS):
            begun = time.perf_counter()
            state = peer.start(np.load(source))
            started = time.perf_counter()
            state = peer.run(state, row.iterations)
            times.append(time.perf_counter() - started)
            result = peer.fetch(state)
            np.save(self.folder / "peer.npy", result)
            wholes.append(time.perf_counter() - begun)
        error = float(np.abs(result - expected).max() / np.abs(expected).max())
        if not error < 1e-3:
            raise SystemExit(f"{row.work}: {peer.name} and kernbind differ by {error:.2g}")
        row.entries.append(Entry(peer.name, min(times) / row.iterations, min(wholes)))

    @staticmethod
    def limit(row: Row, copy: Callable[[int], object]) -> None:
        """Adds the time of a plain copy of the same bytes. `copy` makes so many, and waits."""
        copy(2)
        row.entries.append(Entry(COPY, min(seconds(lambda: copy(20)) for _ in range(REPEATS)) / 20))
