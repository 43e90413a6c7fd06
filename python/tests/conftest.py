"""Devices, random data and clips for every test."""

import subprocess

import needs
import numpy as np
import pytest

import kernbind as kb


def pytest_addoption(parser):
    parser.addoption("--update-api", action="store_true", help="rewrite tests/api.txt")
    parser.addoption("--update-keywords", action="store_true", help="rewrite kernbind/_keywords.py")


@pytest.fixture(params=[device.id for device in kb.devices()] or ["auto"])
def device(request):
    present = {word for device in kb.devices() for word in (device.kind, device.driver)}
    for need in {"cpu", "gpu", "cuda"} - present:
        if needs.is_required(need):
            needs.skip(need, "there is no such device")
    return request.param


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def affine():
    return kb.Kernel(
        """
        #bind layer &x float
        #bind parm gain float val=2
        #bind parm bias float val=1
        @KERNEL { @x.set(@x * @gain + @bias); }
        """,
        name="affine",
    )


@pytest.fixture(scope="session")
def make_clip(tmp_path_factory):
    """Encodes moving waves of colour at 25 frames a second."""

    def make(name, frames, size="320x192", *options):
        width, height = map(int, size.split("x"))
        y, x = np.mgrid[:height, :width].astype(np.float32)
        planes = [
            128 + 90 * np.sin(x[::step, ::step] / across + y[::step, ::step] / down + frame / 3)
            for frame in range(frames)
            for step, across, down in [(1, 11, 17), (2, -29, 13), (2, 19, -37)]
        ]
        samples = b"".join(plane.astype(np.uint8).tobytes() for plane in planes)
        source = ["-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", size, "-r", "25", "-i", "-"]
        path = tmp_path_factory.mktemp("clips") / name
        command = ["ffmpeg", "-v", "error", *source, "-g", "12", *options, path]
        subprocess.run(command, input=samples, check=True)
        return path

    return make


@pytest.fixture(scope="session")
def clip(make_clip):
    return make_clip("clip.mp4", 37)
