"""Test data, made cheaply enough for the largest sizes."""

import math
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import meshes
import numpy as np
from harness import Array, random
from row import UNNAMED, Inputs, Shape


@cache
def _floats(count: int) -> Array:
    return random(count)


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def noise(shape: Shape, skip: int = 0) -> Array:
    """Floats in 0..1, cut from a shared pool. Another `skip` gives another field."""
    end = skip + math.prod(shape)
    pool = _floats(1 << 27 if end > 1 << 25 else 1 << (end - 1).bit_length())
    return pool[skip:end].reshape(shape)


def one_grid(shape: Shape) -> Inputs:
    return {UNNAMED: noise(shape)}


def pixels(shape: Shape, dtype: type[np.integer[Any]] = np.uint8, seed: int = 1) -> Array:
    """Integers over the whole range of their type."""
    count = math.prod(shape)
    words = np.random.PCG64(seed).random_raw(count * np.dtype(dtype).itemsize // 8 + 1)
    return words.view(dtype)[:count].reshape(shape)


def sheet(shape: Shape) -> meshes.Mesh:
    return meshes.sheet(Path(tempfile.mkdtemp(dir=_folder().name)), shape[1], shape[0])
