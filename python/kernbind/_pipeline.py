"""Kernels, and pipelines of them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native, _options, _out, _spelling
from ._data import Data, Input, borrowable, placeholder
from ._errors import UsageError
from ._results import Results, Stats, parse_stats
from ._spelling import Path

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import JobKeywords, KernelKeywords, SettingsKeywords

Params: TypeAlias = Mapping[str, Any]
Iterations: TypeAlias = int | Mapping[str, int]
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

    @_options.takes(_options.SETTINGS)
    def using(
        self,
        params: Params | None = None,
        *,
        iterations: Iterations | None = None,
        **settings: Unpack[SettingsKeywords],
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
            until: A detail that ends the iterations of what writes it, once it is not 0.
            worksets: The names of the lists of each workset's start and length.
            grid: The launch size of kernels on `image2d_t`.
            memory: What the data may take at once, in bytes or as "256MiB". More runs in tiles.
            check: Look for stray accesses and values that are not finite, and fail on any.
            no_optimize: Generate the plainest code that has the same meaning.
        """
        words = _options.words(_options.SETTINGS, settings)
        return _of(self._steps.configured(_values(params), _counts(iterations), words))

    def repeated(self, count: int, name: str = "group") -> Pipeline:
        """Return one step called `name`, which runs all these steps in turn `count` times."""
        return _of(self._steps.grouped(name, _spelling.count("count", count)))

    def run(
        self,
        *inputs: Input | Mapping[str, Input],
        params: Params | None = None,
        iterations: Iterations | None = None,
        device: str | None = None,
        layout: str | None = None,
        out: Any = None,
        **settings: Any,
    ) -> Results:
        """Run the steps on `inputs`, which are never changed unless they are also `out`.

        The first call with data of some shapes compiles; later ones only launch.

        Args:
            inputs: Arrays, data or paths. A mapping's entries and a mesh's contents go to the
                bindings of their names, and the others fill the first step's bindings in order.
            params: As for `using`.
            iterations: As for `using`.
            device: "auto", "cpu", "gpu", an id or a board file. By default the device that has an
                input, or else `KERNBIND_DEVICE`, or else "auto".
            layout: The axes of the arrays that have so many, as in "NCHW", "NHWC", "CDHW" or "NPC".
                The steps run on each item along the N axes, and the results come in that layout.
            out: An array to write the result into, or a mapping of results' names to arrays.
            settings: Any other keyword of `using`.
        """
        steps = self._steps
        if settings:
            steps = self.using(params, iterations=iterations, **settings)._steps
        elif params or iterations is not None:
            steps = steps.configured(_values(params), _counts(iterations), None)
        results = Results(steps.run(*_named(inputs, borrowable), device, layout))
        if out is not None:
            _out.store(results, out)
        return results

    def halo(self, *inputs: Any, device: str | None = None) -> tuple[int, ...]:
        """Return how many cells around it a result's cell depends on, along each axis of an input.

        That is the `depth` for Dask's `map_overlap`. `inputs` are as for `run`, but need have only
        a `shape` and a `dtype`. Steps that reach without bound, or add up over all their data, are
        an error.
        """
        return tuple(self._steps.halo(*_named(inputs, placeholder), device))

    @_options.takes(_options.JOB, rest="settings")
    def run_files(
        self,
        inputs: Files = (),
        outputs: Files = (),
        *,
        params: Params | None = None,
        iterations: Iterations | None = None,
        **options: Unpack[JobKeywords],
    ) -> Stats:
        """Do what `kernbind run` does: read `inputs`, video too, and write `outputs`.

        Each is a path, a mapping of names to paths, or a list of those. An output appears whole or
        not at all. The keywords are the command's flags, and those of `using`.
        """
        settings: dict[str, Any] = dict(options)
        own = {keyword: settings.pop(keyword) for keyword in options if keyword in _options.JOB}
        steps = self.using(params, iterations=iterations, **settings)._steps
        words = _options.words(_options.JOB, own)
        return parse_stats(_native.run_files(steps, _files(inputs), _files(outputs), words))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_steps": self._steps.pickle()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _steps=_native.Steps.unpickle(state["_steps"]))

    def __repr__(self) -> str:
        return f"<kernbind.{type(self).__name__} {' '.join(self.steps)}>"


_SUFFIXES = (".cl", ".hlsl", ".fx", ".compute")


class Kernel(Pipeline):
    """One kernel or HLSL shader, which is also a pipeline of one step.

    Args:
        source: Its text.
        name: What it is called as a step.
        defines: Macros, by name.
        include: Folders to look for `#import` and `#include` files in.
        bind: `#bind` lines to add or override. The word `#bind` may be left out.
        entry: The kernel function to run.
        writeback: The kernel function to run after it.
        groups: How many groups a shader runs along x, y and z. By default, those that
            cover its output.
        precision: The bits in `fpreal` and `exint`: 32, the default, or 64.
        border: What lies beyond the edge of a layer or volume whose binding does not say.
    """

    source: str
    """Its text."""

    @_options.takes(_options.KERNEL)
    def __init__(
        self, source: str, *, name: str = "kernel", **options: Unpack[KernelKeywords]
    ) -> None:
        if not isinstance(source, str) or (source.endswith(_SUFFIXES) and "\n" not in source):
            raise UsageError(f"a kernel is made from its text; to read {source}, use Kernel.open")
        words = _options.words(_options.KERNEL, options)
        self._steps, self.source = _native.Steps.kernel(name, source, words)

    @classmethod
    def open(cls, path: Path, **options: Any) -> Kernel:
        """Read a kernel file. It takes `Kernel`'s keywords, but its name is the file's stem."""
        return _kernel(*_native.Steps.kernel(path, None, _options.words(_options.KERNEL, options)))


def builtin(name: str) -> Pipeline:
    """Return the built-in called `name`. It is a `Kernel`, unless it has several steps."""
    steps, source = _native.Steps.builtin(name)
    return _of(steps) if source is None else _kernel(steps, source)


def builtins() -> dict[str, str]:
    """Return the built-ins' names, each with what it does."""
    return dict(_native.builtins())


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


def _named(inputs: Sequence[Any], take: Callable[[Any], Any]) -> tuple[list[str | None], list[Any]]:
    names: list[str | None] = []
    arrays: list[Any] = []
    for given in inputs:
        if type(given) is dict or (type(given) is not Data and isinstance(given, Mapping)):
            names += given
            arrays += map(take, given.values())
        else:
            names.append(None)
            arrays.append(take(given))
    return names, arrays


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
