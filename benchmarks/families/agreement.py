"""Compares two contenders' results, on the device that has them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from row import Row


class Disagreement(Exception):
    pass


def compare(row: Row, ours: Sequence[Any], theirs: Sequence[Any], tolerance: float) -> None:
    """Raises unless the NumPy or CuPy arrays agree. A NaN never does."""
    for name, our, their in zip(row.outputs, ours, theirs, strict=True):
        if our.shape != their.shape:
            raise Disagreement(f"`{name}` has the shape {their.shape}, and ours {our.shape}")
        exact = np.float64 if our.size < 1 << 16 else np.float32
        our, their = (array.ravel().astype(exact, copy=False) for array in (our, their))
        scale, difference = float(abs(their).max()), abs(our - their)
        # As floats, whose sum CuPy has built in: one of booleans takes it seconds to compile.
        wrong = int((~(difference <= tolerance * scale)).astype(exact).sum())
        if wrong > row.outliers * our.size:
            raise Disagreement(
                f"{wrong} of {our.size} numbers of `{name}` differ from ours, by up to "
                f"{float(difference.max()):.3g} where {tolerance * scale:.3g} is allowed"
            )
