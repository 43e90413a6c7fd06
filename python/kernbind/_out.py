"""Writes results into other libraries' arrays. Each library does so itself, on its own stream."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._data import Data, array
from ._errors import BindingError
from ._results import Results

_CUDA = 2


def store(results: Results, out: Any) -> None:
    """Put the last step's result in `out`, or each that a mapping names in its array."""
    if isinstance(out, Mapping):
        pairs = [(results[name], target) for name, target in out.items()]
    else:
        pairs = [(results.result, out)]
    # All are checked before any is changed.
    for target, source in [(target, _like(target, result)) for result, target in pairs]:
        target[...] = source


def _like(target: Any, result: Data) -> Any:
    """Return `result` as an array of `target`'s library and device, if it fits."""
    roots = (kind.__module__.partition(".")[0] for kind in type(target).__mro__)
    library = next((root for root in roots if hasattr(sys.modules.get(root), "from_dlpack")), None)
    if library is None or not hasattr(target, "__setitem__"):
        raise BindingError(
            f"`out` takes an array of NumPy, PyTorch or CuPy, not a {type(target).__name__}"
        )
    if getattr(target, "requires_grad", False):
        raise BindingError("`out` needs a gradient, which writing would cut; use `kb.torch_op`")
    if isinstance(target, np.ndarray) and not target.flags.writeable:
        raise BindingError("`out` is read-only")
    if tuple(target.shape) != result.shape:
        raise BindingError(f"the result has the shape {result.shape}, not {tuple(target.shape)}")
    dtype = str(target.dtype).removeprefix("torch.").replace("bfloat", "float")
    if not np.can_cast(result.dtype, dtype, "same_kind" if result.dtype.kind == "f" else "safe"):
        raise BindingError(f"`out` has {target.dtype}, which cannot hold the {result.dtype} result")
    if isinstance(target, np.ndarray):
        return result.numpy()
    kind, ordinal = target.__dlpack_device__()
    if (kind, ordinal) != result.__dlpack_device__():
        result = array(result, f"cuda:{ordinal}" if kind == _CUDA else "host")
    return sys.modules[library].from_dlpack(result)
