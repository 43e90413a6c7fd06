"""The Dask example, on a local cluster."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import zarr

import kernbind as kb


def test_the_dask_example_gives_what_a_whole_run_does(tmp_path, random):
    x = random.random((30, 70, 90), np.float32)
    zarr.create_array(tmp_path / "in.zarr", data=x, chunks=(15, 35, 30))
    example = Path(__file__).parents[2] / "examples/python/filter_with_dask.py"
    command = [sys.executable, example, "gaussian", "in.zarr", "out.zarr"]
    subprocess.run(command, check=True, cwd=tmp_path)
    whole = kb.builtin("gaussian").run(x).result.numpy()
    np.testing.assert_allclose(zarr.open_array(tmp_path / "out.zarr")[:], whole, rtol=1e-6)
