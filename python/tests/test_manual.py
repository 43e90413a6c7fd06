"""The Python in the manual runs as it is written."""

import doctest
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import kernbind as kb

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(<!-- untested: [^\n]+\n)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def python_in(page):
    """Every block, apart from those under a comment that says why they cannot run."""
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return "".join(text for excuse, text in blocks if not excuse)


PAGES = [page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] if python_in(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, clip, random, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in.mp4", "clip.mp4"):
        shutil.copy(clip, name)
    for name in ("photo.png", "logo.png"):
        kb.write(name, kb.image(random.integers(0, 256, (13, 17, 3), np.uint8)))
    kb.mesh(np.eye(3), [[0, 1, 2]]).write("scan.ply")

    exec(python_in(page), {})
    if page.name == "python.md":
        assert kb.Video("marked.mp4").info.frames == kb.Video("soft.mp4").info.frames == 37
        np.testing.assert_allclose(kb.read("smooth.ply")["P"], np.full((3, 3), 1 / 3), atol=1e-6)


def test_the_packages_own_example_runs():
    assert ROOT / "docs/python.md" in PAGES
    assert doctest.testmod(kb) == (0, 3)
