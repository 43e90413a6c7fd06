"""Arrays, pictures, volumes and meshes, and the files that hold them."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from . import _native, _options, _spelling
from ._errors import BindingError, Error, UsageError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

_HOST = (1, 0)
_NUMPY_LENDS_READ_ONLY = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class SupportsDLPack(Protocol):
    """An array of PyTorch, CuPy, JAX or any other library that speaks DLPack."""

    def __dlpack_device__(self) -> tuple[Any, Any]: ...


Input: TypeAlias = "Data | SupportsDLPack | ArrayLike"


class Data:
    """One array, picture or volume, or a mesh or archive of named parts, on the host or a device.

    It is not made directly, but by `read`, `array`, `image`, `volume`, `mesh`, or a run. `numpy()`,
    `np.asarray` and any library's `from_dlpack` share its memory where they can, and keep it alive.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.Data) -> None:
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(self._native.layout()[0])

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its numbers."""
        return np.dtype(self._native.layout()[1])

    @property
    def device(self) -> str | None:
        """The id of the device that has it, or None for the host."""
        return self._native.device()

    @property
    def faces(self) -> NDArray[np.int32] | list[NDArray[np.int32]] | None:
        """Each face's points: one F×K array if all have K, else a list. None if it is no mesh."""
        both = self._native.faces()
        if both is None:
            return None
        starts, corners = (Data(part).numpy() for part in both)
        sides = np.unique(np.diff(starts))
        if len(sides) > 1:
            return np.split(corners, starts[1:-1])
        return corners.reshape(len(starts) - 1, sides[0] if len(sides) else 3)

    @property
    def lists(self) -> list[NDArray[Any]] | None:
        """Each element's list, or None if it holds no lists. `numpy()` gives them joined."""
        offsets = self._native.list_offsets()
        if offsets is None:
            return None
        items = self.numpy()
        return [items[start:end] for start, end in itertools.pairwise(offsets)]

    def keys(self) -> list[str]:
        """Return the names of the attributes, volumes or arrays within."""
        return self._native.names()

    def __contains__(self, name: object) -> bool:
        return name in self._native.names()

    def __getitem__(self, name: str) -> Data:
        if not isinstance(name, str):
            raise TypeError("data is indexed by the name of a part; for numbers, use `.numpy()`")
        return Data(self._native.get(name))

    def numpy(self) -> NDArray[Any]:
        """Return the numbers as they are stored: a view, or from a GPU a copy."""
        if _NUMPY_LENDS_READ_ONLY:
            return np.from_dlpack(_OnHost(self))
        # Earlier versions make every array from DLPack read-only.
        return np.from_dlpack(_OnHost(self)).copy()

    def write(
        self,
        path: _spelling.Path,
        *,
        depth: int | str | None = None,
        range: tuple[float, float] | str | None = None,
    ) -> None:
        """Write the file, whole or not at all, in the format that its extension names.

        For a picture, `depth` is 8, 16, "half" or "float", and `range` is "auto" or the two
        values that become 0 and full scale.
        """
        self._native.write(path, _options.words(_options.JOB, {"depth": depth, "range": range}))

    def describe(self) -> str:
        """Say what is in it, with the `#bind` lines that would reach it."""
        return self._native.describe()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        shares = self._native.is_on_host() and (dtype is None or np.dtype(dtype) == self.dtype)
        if copy is False and not shares:
            raise UsageError("this data cannot become such an array without a copy")
        numbers = self.numpy()
        return numbers.astype(numbers.dtype if dtype is None else dtype, copy=bool(copy) and shares)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._native.dlpack_device()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        own = self._native.dlpack_device()
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted not in (own, _HOST):
            raise BufferError(f"the data is on {self.device or 'the host'}; move it with kb.array")
        if wanted == _HOST:
            if copy is False and not self._native.is_on_host():
                raise BufferError(f"the data is on {self.device}, so the host needs a copy")
            stream = None
        elif stream is None:
            stream = 1  # CUDA's legacy default stream.
        elif stream < 0:
            stream = None  # The consumer orders nothing and cannot know our stream, so we wait.
        versioned = max_version is not None and max_version[0] >= 1
        return self._native.capsule(wanted == _HOST, stream, versioned, bool(copy))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._native.dlpack_device() == _HOST:
            raise AttributeError("only data on a CUDA device has `__cuda_array_interface__`")
        # Some consumers ignore `stream`, so the numbers are complete before they are shown.
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._native.address(), False),
            "strides": None,
            "stream": None,
        }

    def __reduce__(self) -> Any:
        raise TypeError("kernbind's data cannot be pickled; send its `.numpy()`, or write a file")

    def __repr__(self) -> str:
        try:
            contents = f"{self.dtype}{list(self.shape)}"
        except Error:
            contents = ", ".join(self.keys())
        return f"<kernbind.{type(self).__name__} {contents} on {self.device or 'the host'}>"

    def _repr_png_(self) -> bytes | None:
        try:
            return self._native.preview_png()
        except BindingError:
            return None


class _OnHost:
    """Data as NumPy must see it, since it never asks a GPU for a copy by itself."""

    def __init__(self, data: Data) -> None:
        self._data = data

    def __dlpack_device__(self) -> tuple[int, int]:
        return _HOST

    def __dlpack__(self, **keywords: Any) -> Any:
        return self._data.__dlpack__(**{**keywords, "dl_device": _HOST})


def borrowable(source: Any) -> Any:
    """Turn an input into what the native module takes: its own data, or a DLPack array."""
    if isinstance(source, Data):
        return source._native
    if not isinstance(source, np.ndarray):
        if hasattr(source, "__dlpack__"):
            return source
        if isinstance(source, str) or hasattr(source, "__fspath__"):
            return _native.Data.read(source)
        try:
            source = np.asarray(source)
        except (TypeError, ValueError) as error:
            raise BindingError(
                f"this {type(source).__name__} is no array; rows of different lengths go in "
                f"`kb.lists`: {error}"
            ) from error
    if source.dtype.kind not in "biuf":
        raise BindingError(f"kernels cannot read an array of {source.dtype}; convert it to float32")
    if "numpy.ma" in sys.modules and np.ma.is_masked(source):
        raise BindingError("kernels cannot see an array's mask; pass its `.filled(value)`")
    flags = source.flags
    is_ready = flags.c_contiguous and flags.aligned and source.dtype.isnative
    if is_ready and (_NUMPY_LENDS_READ_ONLY or flags.writeable):
        return source
    return np.array(source, source.dtype.newbyteorder("="), order="C")


def placeholder(source: Any) -> _native.Data:
    """Return data that is laid out like an input, which need have only a `shape` and a `dtype`."""
    if isinstance(source, Data) or not (hasattr(source, "shape") and hasattr(source, "dtype")):
        return _owned(source)
    dtype = getattr(source.dtype, "name", None) or str(source.dtype).removeprefix("torch.")
    shape = [int(length) for length in source.shape]
    return _native.Data.placeholder("uint8" if dtype == "bool" else dtype, shape)


def _owned(source: Input) -> _native.Data:
    """Return data that no other library can change."""
    borrowed = borrowable(source)
    return borrowed if isinstance(borrowed, _native.Data) else _native.Data.copy_of(borrowed, None)


def array(source: Input, device: str | None = None) -> Data:
    """Copy `source` to `device`, or to "host". By default the copy is made where the source is.

    Use it to upload once what many runs will read.
    """
    return Data(_native.Data.copy_of(borrowable(source), device))


def image(source: Input) -> Data:
    """Make a picture from an H×W or H×W×C array. Kernels see its uint8 or uint16 as 0..1."""
    return Data(_owned(source).as_image())


def volume(
    source: Input,
    voxel_size: float | Sequence[float] = 1.0,
    corner: Sequence[float] = (0.0, 0.0, 0.0),
) -> Data:
    """Make a volume from a Z×Y×X or Z×Y×X×C array.

    `corner` is the outer corner of its first voxel in the world. Both it and `voxel_size` are in
    the order x, y, z.
    """
    if np.shape(voxel_size) not in ((), (3,)) or np.shape(corner) != (3,):
        raise UsageError("`voxel_size` takes one number or three, and `corner` three")
    sides = np.broadcast_to(voxel_size, 3).tolist()
    return Data(_owned(source).as_volume(sides, np.asarray(corner).tolist()))


def lists(rows: Iterable[ArrayLike], dtype: DTypeLike | None = None) -> Data:
    """Make a list for each element, for a binding such as `int[]`. Their lengths may differ."""
    try:
        arrays = [np.asarray(row, dtype) for row in rows]
        offsets = np.cumsum([0, *map(len, arrays)])
        # An empty Python list would make integers floats.
        items = np.concatenate([row for row in arrays if len(row)] or [np.zeros(0, dtype or "i4")])
    except (TypeError, ValueError) as error:
        raise BindingError(f"`lists` takes a list of numbers for each element: {error}") from error
    return Data(_owned(items).as_lists(_owned(offsets)))


def mesh(
    points: Input,
    faces: ArrayLike | Sequence[Sequence[int]] = (),
    *,
    point: Mapping[str, Input] | None = None,
    vertex: Mapping[str, Input] | None = None,
    prim: Mapping[str, Input] | None = None,
    detail: Mapping[str, Input] | None = None,
) -> Data:
    """Make a mesh whose attribute `P` is the N×3 array `points`.

    `faces` lists each face's points anticlockwise; without any it is a point cloud. The keywords
    add attributes of each class by name.
    """
    rows: Any = faces if isinstance(faces, (list, tuple)) else np.asarray(faces)
    try:
        if isinstance(rows, np.ndarray) and rows.ndim == 2:
            sides, corners = np.full(len(rows), rows.shape[1]), rows.ravel()
        else:
            sides = np.array([len(row) for row in rows], int)
            corners = np.concatenate(rows) if len(rows) else np.zeros(0, int)
    except (TypeError, ValueError) as error:
        raise BindingError("`faces` takes an F×K array, or a list of lists of points") from error
    if corners.dtype.kind not in "iu" or np.any(corners.astype(np.int32) != corners):
        raise BindingError("`faces` takes the numbers of points, as integers")
    starts = np.concatenate([[0], np.cumsum(sides)])
    whole = _owned(points).as_mesh(_owned(starts), _owned(corners))
    classes = {"point": point, "vertex": vertex, "prim": prim, "detail": detail}
    for class_name, attributes in classes.items():
        for name, part in (attributes or {}).items():
            whole = whole.with_part(name, class_name, _owned(part))
    return Data(whole)


def read(path: _spelling.Path) -> Data:
    """Read a picture, volume, mesh or array in the format that its extension names."""
    return Data(_native.Data.read(path))


def write(
    path: _spelling.Path,
    source: Input | Mapping[str, Input],
    *,
    depth: int | str | None = None,
    range: tuple[float, float] | str | None = None,
) -> None:
    """Write data, any array, or named arrays such as a run's results. See `Data.write`."""
    if isinstance(source, Mapping):
        whole = _native.Data()
        for name, part in source.items():
            whole = whole.with_part(name, "grid", _owned(part))
    else:
        whole = _owned(source)
    Data(whole).write(path, depth=depth, range=range)
