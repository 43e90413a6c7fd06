"""Builds the peers that are written in C with explicit vectors."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

from harness import Array
from job import Work

INCLUDE = Path(__file__).parent / "include"
FLAGS = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC"]


def call(source: Path, *arguments: Array | int | float) -> Work:
    """Calls the function that is named after its file, with pointers, `int`s and `float`s."""
    with tempfile.TemporaryDirectory() as folder:
        library = os.path.join(folder, "peer.so")
        compiler = os.environ.get("CC", "gcc")
        subprocess.run([compiler, *FLAGS, "-I", INCLUDE, source, "-o", library], check=True)
        function = getattr(ctypes.CDLL(library), source.stem)
    values = [_value(argument) for argument in arguments]
    return lambda: function(*values)


def _value(argument: Array | int | float) -> object:
    if isinstance(argument, int):
        return ctypes.c_int(argument)
    if isinstance(argument, float):
        return ctypes.c_float(argument)
    return argument.ctypes.data_as(ctypes.c_void_p)
