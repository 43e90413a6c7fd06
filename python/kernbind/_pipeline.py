"""Kernels, and pipelines of them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from . import _native, _spelling
from ._data import Data, Input, lendable
from ._errors import UsageError
from ._results import Results, Stats, parse_stats
from ._spelling import Frames, Path, Size

Params: TypeAlias = Mapping[str, Any]
Iterations: TypeAlias = int | Mapping[str, int]
Decoder: TypeAlias = Literal["auto", "hardware", "software"]
Files: TypeAlias = Path | Mapping[str, Path] | Sequence[Path | Mapping[str, Path]]
Step: TypeAlias = "Pipeline | Path"


class Pipeline:
    """Steps that run one after another, sharing their data on the device.

    A step is a kernel, a pipeline, a `.cl` or `.toml` file, or a built-in's name. Each step's
    result flows to the next. A pipeline never changes, can be used from several threads, and
    pickles with all its source, for the same version of kernbind to read.
    """

    _steps: _native.Steps

    def __init__(self, *steps: Step) -> None:
        parts = [step._steps if isinstance(step, Pipeline) else _open(step) for step in steps]
        self._steps = _native.Steps.chain(parts)

    @classmethod
    def open(cls, path: Path) -> Pipeline:
        """Read the steps and settings of a `.toml` pipeline or a `.cl` file."""
        return _of(_open(path))

    @property
    def steps(self) -> list[str]:
        """The steps' names. One that repeats an earlier name ends in `.2`."""
        return self._steps.names()

    def using(
        self,
        params: Params | None = None,
        *,
        iterations: Iterations | None = None,
        size: Size | None = None,
        time: float | None = None,
        fps: float | None = None,
        channels: int | None = None,
        runover: str | None = None,
        worksets: tuple[str, str] | None = None,
        grid: Size | None = None,
        check: bool = False,
        no_optimize: bool = False,
    ) -> Pipeline:
        """Return these steps with other values and settings.

        Args:
            params: Values by `NAME` or `STEP.NAME`: numbers, vectors, or a ramp's
                `{position: value}`.
            iterations: How often each step runs, or a count for each step's name.
            size: The output's `(width, height)` or `(width, height, depth)`.
            time: `@Time`, in seconds.
            fps: The inverse of `@TimeInc`.
            channels: The channels of a picture output.
            runover: The binding that work runs over.
            worksets: The names of the lists of each workset's start and length.
            grid: The launch size of kernels on `image2d_t`.
            check: Look for stray accesses and values that are not finite, and fail on any.
            no_optimize: Generate the plainest code that has the same meaning.
        """
        channels = None if channels is None else _spelling.count("channels", channels)
        sizes = (_spelling.size(size), _spelling.size(grid))
        settings = (*sizes, time, fps, channels, runover, worksets, check, no_optimize)
        return _of(self._steps.configured(_values(params), _counts(iterations), settings))

    def repeated(self, count: int, name: str = "group") -> Pipeline:
        """Return one step called `name`, which runs all these steps in turn `count` times."""
        return _of(self._steps.grouped(name, _spelling.count("count", count)))

    def run(
        self,
        *inputs: Input | Mapping[str, Input],
        params: Params | None = None,
        iterations: Iterations | None = None,
        device: str | None = None,
        **settings: Any,
    ) -> Results:
        """Run the steps on `inputs`, which are never changed.

        The first call with data of some shapes compiles; later ones only launch.

        Args:
            inputs: Arrays, data or paths. A mapping's entries and a mesh's contents go to the
                bindings of their names, and the others fill the first step's bindings in order.
            params: As for `using`.
            iterations: As for `using`.
            device: "auto", "cpu", "gpu", an id or a board file. By default the device that has an
                input, or else `KERNBIND_DEVICE`, or else "auto".
            settings: Any other keyword of `using`.
        """
        steps = self._steps
        if settings:
            steps = self.using(params, iterations=iterations, **settings)._steps
        elif params or iterations is not None:
            steps = steps.configured(_values(params), _counts(iterations), None)
        names: list[str | None] = []
        arrays: list[object] = []
        for given in inputs:
            if type(given) is dict or (type(given) is not Data and isinstance(given, Mapping)):
                names += given
                arrays += map(lendable, given.values())
            else:
                names.append(None)
                arrays.append(lendable(given))
        return Results(steps.run(names, arrays, device))

    def run_files(
        self,
        inputs: Files = (),
        outputs: Files = (),
        *,
        params: Params | None = None,
        iterations: Iterations | None = None,
        device: str | None = None,
        each: bool = False,
        preview: Path | None = None,
        depth: int | str | None = None,
        range: tuple[float, float] | str | None = None,
        frames: Frames | None = None,
        decoder: Decoder | None = None,
        ignore_damage: bool = False,
        codec: str | None = None,
        crf: float | None = None,
        encoder_options: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> Stats:
        """Do what `kernbind run` does: read `inputs`, video too, and write `outputs`.

        Each is a path, a mapping of names to paths, or a list of those. An output appears whole or
        not at all. The keywords are the command's flags, and those of `using`.
        """
        steps = self.using(params, iterations=iterations, **settings)._steps
        writing = {
            "each": each,
            "preview": preview,
            "depth": None if depth is None else _spelling.value(depth),
            "range": None if range is None else _spelling.value(range),
            "codec": codec,
            "crf": crf,
            "encoder_options": _values(encoder_options),
        }
        how = reading(device, frames, decoder, ignore_damage)
        return parse_stats(_native.run_files(steps, _files(inputs), _files(outputs), how, writing))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_steps": self._steps.pickle()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _steps=_native.Steps.unpickle(state["_steps"]))

    def __repr__(self) -> str:
        return f"<kernbind.{type(self).__name__} {' '.join(self.steps)}>"


class Kernel(Pipeline):
    """One kernel, which is also a pipeline of one step.

    Args:
        source: Its text.
        name: What it is called as a step.
        defines: Macros, by name.
        include: Folders to look for `#import` and `#include` files in.
        bind: `#bind` lines to add or override. The word `#bind` may be left out.
        entry: The kernel function to run.
        writeback: The kernel function to run after it.
        precision: The bits in `fpreal` and `exint`: 32, the default, or 64.
    """

    source: str
    """Its text."""

    def __init__(
        self,
        source: str,
        *,
        name: str = "kernel",
        defines: Mapping[str, Any] | None = None,
        include: Path | Sequence[Path] = (),
        bind: str | Sequence[str] = (),
        entry: str | None = None,
        writeback: str | None = None,
        precision: Literal[32, 64] | None = None,
    ) -> None:
        if not isinstance(source, str) or (source.endswith(".cl") and "\n" not in source):
            raise UsageError(f"a kernel is made from its text; to read {source}, use Kernel.open")
        options = _options(defines, include, bind, entry, writeback, precision)
        self._steps, self.source = _native.Steps.kernel(name, source, options)

    @classmethod
    def open(cls, path: Path, **options: Any) -> Kernel:
        """Read a kernel file. It takes `Kernel`'s keywords, but its name is the file's stem."""
        return _kernel(*_native.Steps.kernel(path, None, _options(**options)))


def builtin(name: str) -> Pipeline:
    """Return the built-in called `name`. It is a `Kernel`, unless it has several steps."""
    steps, source = _native.Steps.builtin(name)
    return _of(steps) if source is None else _kernel(steps, source)


def builtins() -> dict[str, str]:
    """Return the built-ins' names, each with what it does."""
    return dict(_native.builtins())


def reading(
    device: str | None, frames: Frames | None, decoder: Decoder | None, ignore_damage: bool
) -> dict[str, Any]:
    """Say how to read video, as the native module takes it."""
    return {
        "device": device,
        "frames": _spelling.frames(frames),
        "decoder": decoder,
        "ignore_damage": ignore_damage,
    }


def _open(step: Path) -> _native.Steps:
    if not isinstance(step, (str, os.PathLike)):
        raise UsageError(f"a step is a kernel, pipeline, file or built-in's name, not {step!r}")
    return _native.Steps.open(step)


def _of(steps: _native.Steps) -> Pipeline:
    pipeline = Pipeline.__new__(Pipeline)
    pipeline._steps = steps
    return pipeline


def _kernel(steps: _native.Steps, source: str) -> Kernel:
    kernel = Kernel.__new__(Kernel)
    kernel._steps, kernel.source = steps, source
    return kernel


def _options(
    defines: Mapping[str, Any] | None = None,
    include: Path | Sequence[Path] = (),
    bind: str | Sequence[str] = (),
    entry: str | None = None,
    writeback: str | None = None,
    precision: Literal[32, 64] | None = None,
) -> dict[str, Any]:
    macros = (defines or {}).items()
    return {
        "defines": [
            key if text is None else f"{key}={_spelling.value(text)}" for key, text in macros
        ],
        "include": [include] if isinstance(include, (str, os.PathLike)) else list(include),
        "bind": [bind] if isinstance(bind, str) else list(bind),
        "entry": entry,
        "writeback": writeback,
        "precision": None if precision is None else _spelling.count("precision", precision),
    }


def _values(params: Params | None) -> list[tuple[str, str]]:
    return [(name, _spelling.value(value)) for name, value in params.items()] if params else []


def _counts(iterations: Iterations | None) -> list[tuple[str | None, int]]:
    if iterations is None:
        return []
    if isinstance(iterations, Mapping):
        return [(step, _spelling.count("iterations", count)) for step, count in iterations.items()]
    return [(None, _spelling.count("iterations", iterations))]


def _files(files: Files) -> list[tuple[str | None, Path]]:
    if isinstance(files, (str, os.PathLike)):
        return [(None, files)]
    if isinstance(files, Mapping):
        return list(files.items())
    return [file for part in files for file in _files(part)]
