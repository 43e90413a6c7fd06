"""Devices, random data and clips for every test."""

import subprocess

import numpy as np
import pytest

import kernbind as kb


@pytest.fixture(params=[device.id for device in kb.devices()] or ["auto"])
def device(request):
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
    """Encodes FFmpeg's moving test picture at 25 frames a second."""

    def make(name, frames, size="320x192", *options):
        path = tmp_path_factory.mktemp("clips") / name
        source = ["-f", "lavfi", "-i", f"testsrc2={size}:rate=25,gblur=sigma=3"]
        encoding = ["-frames:v", str(frames), "-pix_fmt", "yuv420p", "-g", "12", *options]
        subprocess.run(["ffmpeg", "-v", "error", *source, *encoding, path], check=True)
        return path

    return make


@pytest.fixture(scope="session")
def clip(make_clip):
    return make_clip("clip.mp4", 37)
