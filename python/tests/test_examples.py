"""The examples, run as users run them."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import needs
import numpy as np
import pytest

import kernbind as kb

pytestmark = pytest.mark.heavy

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def test_the_classifier_agrees_with_the_model_on_ffmpegs_frames(make_clip):
    timm, torch = needs.module("timm", "torch"), needs.module("torch", "torch")
    clip = make_clip("rgb.mkv", 60, "224x224", "-c:v", "ffv1", "-pix_fmt", "bgr0")
    command = [sys.executable, EXAMPLES / "classify_video.py", clip]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    command = ["ffmpeg", "-v", "error", "-i", clip, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    pixels = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    frames = np.frombuffer(pixels, np.uint8).reshape(60, 224, 224, 3)[::25] / 255
    frames = (frames - timm.data.IMAGENET_DEFAULT_MEAN) / timm.data.IMAGENET_DEFAULT_STD
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    best = model(torch.from_numpy(frames).permute(0, 3, 1, 2).float()).argmax(dim=1)
    labels = map(timm.data.ImageNetInfo().index_to_description, best.tolist())
    assert re.findall(r"(\d)\.00 s .*%  (.*)", report) == list(zip("012", labels, strict=True))


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes of one core each, on the loopback address."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_worker_niceness", "0")
    node = dict(num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", object_store_memory=100 << 20)
    cluster = needs.module("ray.cluster_utils", "ray").Cluster()
    try:
        cluster.add_node(**node, include_dashboard=False)
        cluster.add_node(**node)
        monkeypatch.setenv("RAY_ADDRESS", cluster.address)
        yield cluster
    finally:
        cluster.shutdown()


def kill_the_reader_of(path, example):
    """Kills whichever of this process's descendants opens `path`."""
    psutil = needs.module("psutil", "ray")
    while example.poll() is None:
        for process in psutil.Process().children(recursive=True):
            try:
                if any(file.path == str(path) for file in process.open_files()):
                    return process.kill()
            except psutil.NoSuchProcess:
                pass
        time.sleep(0.02)
    pytest.fail("no worker was seen reading the video")


def test_ray_skips_finished_videos_and_survives_a_killed_worker(cluster, make_clip, tmp_path):
    videos, marked = tmp_path / "videos", tmp_path / "marked"
    videos.mkdir()
    marked.mkdir()
    clip = make_clip("long.mp4", 200, "320x192", "-preset", "ultrafast")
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
        assert not (marked / "d.mp4").exists()
        report = run.communicate()[0]

    rows = re.findall(r"^(\w+)\.mp4 on node (\w+): (\w+)", report, re.MULTILINE)
    outcomes = {name: outcome for name, _, outcome in rows}
    assert outcomes == {"a": "skipped", "bad": "failed", **dict.fromkeys("bcde", "done")}
    assert (run.returncode, len({node for _, node, _ in rows})) == (1, 2)
    assert (marked / "a.mp4").read_bytes() == b"finished earlier"
    assert [kb.Video(marked / f"{name}.mp4").info.frames for name in "bcde"] == [200] * 4
    assert sorted(name for name in os.listdir(marked) if name[0] != ".") == [
        f"{name}.mp4" for name in "abcde"
    ]
