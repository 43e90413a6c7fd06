"""Starts Taichi. Its kernels take NumPy's arrays where they lie."""

import contextlib
import importlib
import io
import os
from typing import Any

# Each brings an LLVM of its own, and Taichi's must not come first.
for library in ("numba", "halide"):
    with contextlib.suppress(ImportError):
        importlib.import_module(library)

os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "False"
ti: Any = importlib.import_module("taichi")
with contextlib.redirect_stdout(io.StringIO()):
    ti.init(arch=ti.cpu, log_level=ti.ERROR, offline_cache=False)

Floats: Any = ti.types.ndarray(ti.f32, ndim=1)
Ints: Any = ti.types.ndarray(ti.i32, ndim=1)
