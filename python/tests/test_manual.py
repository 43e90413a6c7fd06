"""The Python in the manual runs as it is written."""

import doctest
import re
import shutil
from pathlib import Path

import numpy as np

import kernbind as kb


def test_the_manuals_examples_run(clip, random, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for name in ("in.mp4", "clip.mp4"):
        shutil.copy(clip, name)
    for name in ("photo.png", "logo.png"):
        kb.write(name, kb.image(random.integers(0, 256, (13, 17, 3), np.uint8)))
    kb.mesh(np.eye(3), [[0, 1, 2]]).write("scan.ply")

    exec("".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert kb.Video("marked.mp4").info.frames == kb.Video("soft.mp4").info.frames == 37
    np.testing.assert_allclose(kb.read("smooth.ply")["P"], np.full((3, 3), 1 / 3), atol=1e-6)
    assert doctest.testmod(kb) == (0, 3)
