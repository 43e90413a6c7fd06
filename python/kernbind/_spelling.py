"""Python's values, spelled as on the command line, which is how the library takes them."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

from ._errors import BindingError, UsageError

Path: TypeAlias = str | os.PathLike[str]
Size: TypeAlias = int | Sequence[int] | str
Frames: TypeAlias = range | slice | tuple[int, int | None]
Decoder: TypeAlias = Literal["auto", "hardware", "software"]

_MOST = 2**32 - 1


def value(given: Any) -> str:
    """Spell a parameter: a number, a vector, a ramp as `{position: value}`, a path or a text."""
    if type(given) in (float, int, str):
        return str(given)
    if isinstance(given, os.PathLike):
        return os.fsdecode(given)
    if isinstance(given, Mapping):
        return ",".join(f"{value(key)}:{value(part)}" for key, part in given.items())
    if isinstance(given, (list, tuple)):
        return ",".join(map(value, given))
    refuse_gradient(given)
    if hasattr(given, "tolist"):
        return value(given.tolist())
    return str(int(given) if isinstance(given, int) else given)


def refuse_gradient(given: Any) -> None:
    """Fail if a parameter's value needs a gradient."""
    if getattr(given, "requires_grad", False):
        raise BindingError(
            "a parm's value needs a gradient, which it would not get; pass its `.detach()`, "
            "or bind it as a detail of a `kb.torch_op`"
        )


def count(name: str, given: SupportsIndex, least: int = 0) -> int:
    """Check a whole number."""
    try:
        number = operator.index(given)
    except TypeError:
        number = -1
    if not least <= number <= _MOST:
        raise UsageError(f"`{name}` takes a whole number from {least} to {_MOST}, not {given!r}")
    return number


def size(given: Size) -> str:
    """Spell a count, `(width, height)` or `(width, height, depth)`."""
    return given if isinstance(given, str) else value(given).replace(",", "x")


def pair(given: tuple[str, str]) -> str:
    """Spell two names."""
    first, second = given
    return f"{first},{second}"


def assignments(given: Mapping[str, Any]) -> list[str]:
    """Spell each entry as `NAME=VALUE`, or as `NAME` if its value is `None`."""
    entries = dict(given).items()
    return [name if part is None else f"{name}={value(part)}" for name, part in entries]


def listed(given: Path | Sequence[Path]) -> list[Path]:
    """Take one text or path as a list of one."""
    return [given] if isinstance(given, (str, os.PathLike)) else list(given)


def seconds(given: tuple[float | None, float | None] | str) -> str:
    """Spell a stretch of time."""
    if isinstance(given, str):
        return given
    return ":".join("" if bound is None else value(bound) for bound in given)


def frames(given: Frames) -> str:
    """Spell a range of frames."""
    if isinstance(given, tuple) and len(given) == 2:
        given = slice(*given)
    if not isinstance(given, (range, slice)) or given.step not in (None, 1):
        raise UsageError(f"`frames` takes range(first, end), or for batches a list, not {given!r}")
    return f"{given.start or 0}:{'' if given.stop is None else given.stop}"
