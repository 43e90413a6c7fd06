"""Runs a pipeline over a Zarr array on a Dask cluster, with the halo that kernbind reports.

    python filter_with_dask.py gaussian in.zarr out.zarr --workers 2

One machine needs none of this: `kernbind run` cuts large data into tiles by itself. Here each block
is a whole of its own to the kernels, so they must not compute with `@ix` or `@xres`.
"""

import argparse
from typing import Any

import dask.array
import numpy as np
from dask.distributed import Client, LocalCluster

import kernbind as kb


def filtered(steps: kb.Pipeline, array: Any) -> Any:
    """Return the Dask array of what `steps` make of `array`."""

    def run(block: Any) -> Any:
        return steps.run(block).result.numpy()

    # With no boundary, a block at an edge ends there, and the kernels' own borders hold.
    depth, empty = steps.halo(array), np.empty((0,) * array.ndim, np.float32)
    return array.astype(np.float32).map_overlap(run, depth=depth, boundary="none", meta=empty)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", help="a kernel, a pipeline or a built-in's name")
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--scheduler", help="a cluster's address; by default one starts here")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()

    cluster = arguments.scheduler or LocalCluster(
        n_workers=arguments.workers, threads_per_worker=1, dashboard_address=None
    )
    with Client(cluster):
        array = dask.array.from_zarr(arguments.input)
        result = filtered(kb.Pipeline(arguments.steps), array)
        result.rechunk(array.chunksize).to_zarr(arguments.output)


if __name__ == "__main__":
    main()
