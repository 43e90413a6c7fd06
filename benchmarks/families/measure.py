"""Times one row's contenders, and checks each against ours. One's failure stops no other."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import job
import timing
from agreement import compare
from device import Device
from harness import OURS
from meshes import Mesh
from ours import Ours
from row import Row, Shape
from targets import BEST, LIMITS

import kernbind as kb


@dataclass
class Score:
    """Times are seconds for one iteration, but for the first call, which is whole."""

    row: Row
    shape: Shape
    ours: float | None = None
    first_call: float | None = None
    others: dict[str, float] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def speed(self, over: str) -> float | None:
        """A contender's time over ours."""
        peers = [time for name, time in self.others.items() if name not in LIMITS]
        theirs = min(peers, default=None) if over == BEST else self.others.get(over)
        return theirs / self.ours if theirs and self.ours else None

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            self.failures[name] = f"{type(error).__name__}: {error}"


def measure(row: Row, shape: Shape, device: Device, contenders: list[str], budget: float) -> Score:
    score = Score(row, shape)
    with score.attempt(OURS):
        ours = Ours(row, shape, device)
        score.first_call = timing.batch(device, ours.run, 1)
        score.ours = timing.best(device, ours.run, budget) / row.iterations
        score.skipped = [name for name in contenders if not job.installed(name)]
        if present := [name for name in contenders if name not in score.skipped]:
            _measure_others(score, ours, present, budget)
    return score


def check(score: Score, device: Device) -> None:
    with score.attempt("no_optimize"):
        Ours(score.row, score.row.sizes.small, device).check()


def _measure_others(score: Score, ours: Ours, contenders: list[str], budget: float) -> None:
    row, device = ours.row, ours.device
    inputs = [device.arrays.asarray(data) for data in _arrays(ours)]
    expected = [device.arrays.asarray(data) for data in ours.outputs()]
    for name in contenders:
        with score.attempt(name):
            outputs = [device.zeros(array.shape, array.dtype) for array in expected]
            theirs = job.Job(device, inputs, outputs, row.params, row.iterations)
            work = job.prepare(name, row, theirs)
            timing.batch(device, work, 1)
            time = timing.best(device, work, budget)
            score.others[name] = time if name in LIMITS else time / row.iterations
            if name not in LIMITS:
                found: list[Any] = [device.arrays.asarray(array) for array in theirs.outputs]
                compare(row, expected, found, row.looser.get(name, row.tolerance))


def _arrays(ours: Ours) -> Iterator[kb.Data]:
    """Our own inputs. For a mesh, peers are handed its points and neighbour lists."""
    for name, source in ours.sources.items():
        if isinstance(source, Mesh):
            for part in (source.points, source.starts, source.near):
                yield kb.array(part, ours.device.id)
        else:
            yield ours.data[name]
