"""Keywords, made from the library's tables of options. `_keywords` has them for type checkers."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from . import _native, _spelling
from ._spelling import Path

Function = TypeVar("Function", bound=Callable[..., Any])


class Type(NamedTuple):
    """How Python gives an option of some Rust type."""

    annotation: str
    spell: Callable[[Any], Any] = lambda given: given
    """Gives the word that the flag would take, or a list of them."""
    default: Any = None


_COUNT = Type("int | None", str)
_NUMBER = Type("float | None", lambda given: repr(float(given)))
_MAPPING = Type("Mapping[str, Any] | None", _spelling.assignments)

# By the Rust type, or by the key for an option that differs from others of its type.
_TYPES = {
    # False is the default, and so leaves on what an earlier call turned on.
    "bool": Type("bool", lambda on: ["true"] if on else [], False),
    "Option<usize>": _COUNT,
    "Option<u64>": Type("int | str | None", _spelling.value),
    "Option<f32>": _NUMBER,
    "Option<f64>": _NUMBER,
    "Option<String>": Type("str | None"),
    "Option<PathBuf>": Type("Path | None"),
    "Option<[String;2]>": Type("tuple[str, str] | None", _spelling.pair),
    "Option<Size>": Type("Size | None", _spelling.size),
    "Option<Precision>": Type("Literal[32, 64] | None", _spelling.value),
    "Option<Border>": Type('Literal["clamp", "wrap", "mirror", "constant"] | None'),
    "Option<Depth>": Type("int | str | None", _spelling.value),
    "Option<Range>": Type("tuple[float, float] | str | None", _spelling.value),
    "Option<FrameRange>": Type("Frames | None", _spelling.frames),
    "Option<TimeRange>": Type("tuple[float | None, float | None] | str | None", _spelling.seconds),
    "Option<Preset>": Type('Literal["web"] | None'),
    "Option<Heights>": Type("int | Sequence[int] | str | None", _spelling.value),
    "Option<Decoder>": Type("Decoder | None"),
    "Vec<String>": Type("str | Sequence[str]", _spelling.listed, ()),
    "Vec<PathBuf>": Type("Path | Sequence[Path]", _spelling.listed, ()),
    "Vec<(String,String)>": _MAPPING,
    "defines": _MAPPING,
}

# These are ordinary arguments of the methods that take them.
_NOT_KEYWORDS = {"inputs", "outputs", "parameters", "iterations"}


class Option(NamedTuple):
    """A row of a table."""

    key: str
    type: Type
    help: str


Table = Mapping[str, Option]


def _table(*structs: str) -> Table:
    """The options of these Rust structs, by their keywords."""
    tables = _native.option_tables()
    return {
        key.replace("-", "_"): Option(key, _TYPES.get(key) or _TYPES["".join(rust.split())], help)
        for struct in structs
        for key, rust, help in tables[struct]
        if key not in _NOT_KEYWORDS
    }


KERNEL = _table("KernelOptions")
SETTINGS = _table("Settings")
JOB = _table("Job", "VideoOptions")


def words(table: Table, keywords: Mapping[str, Any]) -> list[tuple[str, Path]]:
    """Spell `keywords` as the native module takes them: each word with its option's key."""
    found: list[tuple[str, Path]] = []
    for keyword, given in keywords.items():
        if keyword not in table:
            raise TypeError(f"got an unexpected keyword argument {keyword!r}")
        key, type, _ = table[keyword]
        if given is None:
            continue
        if type is _COUNT:
            given = _spelling.count(keyword, given)
        spelled = type.spell(given)
        found += [(key, word) for word in (spelled if isinstance(spelled, list) else [spelled])]
    return found


def takes(table: Table, *, rest: str | None = None) -> Callable[[Function], Function]:
    """Show the keywords of `table` to `help` and `inspect`, in place of a function's `**`.

    If it takes others too, `rest` names the `**` that stays for them.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, stars = signature.parameters.values()
        keywords = [
            inspect.Parameter(
                keyword, stars.KEYWORD_ONLY, default=type.default, annotation=type.annotation
            )
            for keyword, (_, type, _) in table.items()
        ]
        others = [stars.replace(name=rest, annotation="Any")] if rest else []
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *keywords, *others])
        return function

    return decorate
