"""The examples, run as users run them."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import kernbind as kb

pytestmark = pytest.mark.heavy

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def test_the_classifier_takes_a_test_card_for_a_screen(make_clip, tmp_path):
    pytest.importorskip("timm")
    path = tmp_path / "card.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=d=3", path], check=True)
    command = [sys.executable, EXAMPLES / "classify_video.py", path]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert re.findall(r"([\d.]+) s", lines) == ["0.00", "1.00", "2.00"]
    assert re.search("screen|monitor|television|clock", lines)


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes of one core each, on the loopback address."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    node = dict(num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", object_store_memory=100 << 20)
    cluster = pytest.importorskip("ray.cluster_utils").Cluster()
    try:
        cluster.add_node(**node, include_dashboard=False)
        cluster.add_node(**node)
        monkeypatch.setenv("RAY_ADDRESS", cluster.address)
        yield cluster
    finally:
        cluster.shutdown()


def kill_the_reader_of(path, example):
    """Kills whichever of this process's descendants opens `path`."""
    psutil = pytest.importorskip("psutil")
    while example.poll() is None:
        for process in psutil.Process().children(recursive=True):
            try:
                if any(file.path == str(path) for file in process.open_files()):
                    time.sleep(0.3)
                    return process.kill()
            except psutil.NoSuchProcess:
                pass
        time.sleep(0.02)
    pytest.fail("no worker was seen reading the video")


def test_ray_skips_finished_videos_and_survives_a_killed_worker(cluster, make_clip, tmp_path):
    videos, marked = tmp_path / "videos", tmp_path / "marked"
    videos.mkdir()
    marked.mkdir()
    clip = make_clip("long.mp4", 250, "640x360", "-preset", "ultrafast")
    for name in "abcde":
        shutil.copy(clip, videos / f"{name}.mp4")
    (videos / "bad.mp4").write_bytes(b"not a video")
    (marked / "a.mp4").write_bytes(b"finished earlier")
    kb.image(np.full((20, 30), 255, np.uint8)).write(tmp_path / "logo.png")

    script = EXAMPLES / "watermark_with_ray.py"
    command = [sys.executable, script, videos, marked, "--logo", tmp_path / "logo.png"]
    with subprocess.Popen(
        [*command, "--first", "invert"], stdout=subprocess.PIPE, text=True
    ) as run:
        kill_the_reader_of(videos / "d.mp4", run)
        report = run.communicate()[0]

    rows = re.findall(r"^(\w+)\.mp4 on node (\w+): (\w+)", report, re.MULTILINE)
    outcomes = {name: outcome for name, _, outcome in rows}
    assert outcomes == {"a": "skipped", "bad": "failed", **dict.fromkeys("bcde", "done")}
    assert (run.returncode, len({node for _, node, _ in rows})) == (1, 2)
    assert (marked / "a.mp4").read_bytes() == b"finished earlier"
    assert [kb.Video(marked / f"{name}.mp4").info.frames for name in "bcde"] == [250] * 4
    assert sorted(name for name in os.listdir(marked) if name[0] != ".") == [
        f"{name}.mp4" for name in "abcde"
    ]
