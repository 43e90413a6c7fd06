#!/usr/bin/env python3
"""Times jobs on files that do not fit in memory, beside gdaldem and Dask with SciPy.

Every figure is a whole process, with kernels already compiled. kernbind may allocate 1 GiB; the
peers have no limit. It needs 25 GB of disk, gdaldem, and rasterio, tifffile, dask and scipy.
Build first, with `cargo build --release -p kernbind-cli`.
"""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELEASE = Path(__file__).resolve().parent.parent / "target" / "release"
SIGMA = 2


def make_dem(path: str, side: str) -> None:
    import numpy as np
    import rasterio

    size = int(side)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 2e5, 0, -10, 5e6)}
    blocks = {"tiled": True, "blockxsize": 512, "blockysize": 512, "bigtiff": "yes"}
    x = np.arange(size, dtype="f4")
    with rasterio.open(path, "w", "GTiff", size, size, 1, dtype=x.dtype, **place, **blocks) as file:
        for top in range(0, size, 512):
            y = x[top : top + 512, None]
            rows = 400 * np.sin(x / 97) * np.cos(y / 131) + 30 * np.cos(x / 7) * np.sin(y / 11)
            file.write(rows, 1, window=((top, top + len(y)), (0, size)))


def make_stack(path: str, slices: str) -> None:
    import numpy as np
    import tifffile

    noise = np.random.default_rng(0).integers(0, 4096, (2048, 2048), "u2")
    pages = (np.roll(noise, 37 * page, (0, 1)) for page in range(int(slices)))
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 1.0}
    shape = (int(slices), *noise.shape)
    tifffile.imwrite(path, pages, shape=shape, dtype="u2", bigtiff=True, ome=True, metadata=sizes)


def dask_gaussian(source: str, target: str) -> None:
    import dask.array
    import tifffile
    from scipy import ndimage

    stack = dask.array.from_array(tifffile.memmap(source, mode="r"), (256, 512, 512), name=False)
    blurred = stack.astype("f4").map_overlap(
        ndimage.gaussian_filter, depth=4 * SIGMA, boundary="none", sigma=SIGMA, mode="nearest"
    )
    out = tifffile.memmap(target, shape=stack.shape, dtype="u2", bigtiff=True)
    blurred.round().astype("u2").store(out, lock=False)


def compare_rasters(ours: str, theirs: str) -> None:
    import rasterio

    with rasterio.open(ours) as one, rasterio.open(theirs) as other:
        assert (one.crs, one.transform, one.shape) == (other.crs, other.transform, other.shape)
        tops = range(1, one.height - 513, one.height // 8)
        windows = [((top, top + 512), (1, one.width - 1)) for top in tops]
        steps = [one.read(1, window=w).astype("i2") - other.read(1, window=w) for w in windows]
        print(f"  same place; they differ by at most {max(abs(own).max() for own in steps)}")


def compare_stacks(ours: str, theirs: str) -> None:
    import tifffile

    with tifffile.TiffFile(ours) as one:
        pixels = tifffile.xml2dict(one.ome_metadata)["OME"]["Image"]["Pixels"]
        other = tifffile.memmap(theirs, mode="r")
        assert (one.series[0].shape, pixels["PhysicalSizeX"]) == (other.shape, 0.25)
        pages = range(0, len(other), 41)
        most = max(abs(one.asarray(page).astype("i4") - other[page]).max() for page in pages)
        print(f"  same shape and voxel size; they differ by at most {most}")


def run(command: str, limit: int = resource.RLIM_INFINITY) -> str:
    """Runs a command with nothing left to write to disk, and says what it took."""
    Path("out.tif").unlink(missing_ok=True)
    os.sync()
    start = time.perf_counter()
    child = subprocess.Popen(
        shlex.split(command),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return f"{time.perf_counter() - start:7.2f} s {usage.ru_maxrss / 1024:7.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["hillshade", "gaussian", "fitting"])
    parser.add_argument("--kernbind", default=RELEASE / "kernbind", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--side", default=51_200, type=int, help="of the float32 DEM")
    parser.add_argument("--slices", default=1000, type=int, help="of 2048×2048 uint16")
    options = parser.parse_args()
    kernbind = f"{shlex.quote(str(options.kernbind.resolve()))} run --device {options.device}"
    this = shlex.join([sys.executable, os.path.abspath(__file__), "call"])

    def race(ours: str, peer: str, theirs: str, compare: str) -> None:
        run(ours, 1 << 30)
        os.remove("ours.tif")
        print(f"  kernbind       {run(ours, 1 << 30)}", flush=True)
        print(f"  {peer:14} {run(theirs)}", flush=True)
        run(f"{this} {compare} ours.tif theirs.tif")

    for job in options.jobs:
        print(job, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            if job == "hillshade":
                run(f"{this} make_dem in.tif {options.side}")
                ours = f"{kernbind} hillshade -i in.tif --depth 8 -o ours.tif"
                race(ours, "gdaldem", "gdaldem hillshade -q in.tif theirs.tif", "compare_rasters")
            elif job == "gaussian":
                run(f"{this} make_stack in.tif {options.slices}")
                ours = f"{kernbind} gaussian -p sigma={SIGMA} -i in.tif -o ours.tif"
                theirs = f"{this} dask_gaussian in.tif theirs.tif"
                race(ours, "Dask and SciPy", theirs, "compare_stacks")
            else:
                run(f"{this} make_dem dem.tif 8192")
                run(f"{this} make_stack stack.tif 32")
                for steps in [
                    "hillshade -i dem.tif",
                    "gaussian -i stack.tif",
                    "blur -i dem.tif -n 20",
                ]:
                    for memory in ["", "--memory 128MiB", "--memory 64MiB"]:
                        command = f"{kernbind} {steps} -o out.tif {memory}"
                        best = min(run(command) for _ in range(4))
                        print(f"  {steps:24} {memory:16} {best}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["call"]:
        globals()[sys.argv[2]](*sys.argv[3:])
    else:
        main()
