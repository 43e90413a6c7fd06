"""Batches of frames, and the watermark, beside what the ffmpeg command decodes."""

import os
import subprocess
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernbind as kb

SIZE = (40, 24)


def decoded(path, width, height):
    """N×H×W×3, not clipped, by BT.601 from the planes of a limited-range 4:2:0 clip."""
    command = ["ffmpeg", "-v", "error", "-i", path, "-pix_fmt", "yuv420p", "-f", "rawvideo", "-"]
    samples = subprocess.run(command, check=True, capture_output=True).stdout
    frames = np.frombuffer(samples, np.uint8).reshape(-1, width * height * 3 // 2).astype(float)
    y = (frames[:, : width * height].reshape(-1, height, width) - 16) / 219
    chroma = frames[:, width * height :].reshape(-1, 2, height // 2, width // 2)
    u, v = (chroma.repeat(2, 2).repeat(2, 3).swapaxes(0, 1) - 128) / 224
    rgb = [y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u]
    return np.stack(rgb, axis=-1)


def shrunk(frames):
    count, height, width, _ = frames.shape
    blocks = frames.reshape(count, height // 8, 8, width // 8, 8, 3)
    return blocks.mean(axis=(2, 4)).transpose(0, 3, 1, 2)


def assert_alike(got, expected):
    assert got.shape == expected.shape
    assert_allclose(got, expected, atol=1e-4)


@pytest.fixture(scope="module")
def expected(clip):
    """The planes are averaged first, so colours are clipped last."""
    return shrunk(decoded(clip, 320, 192)).clip(0, 1)


def test_tensors_are_the_frames_with_their_times(clip, expected, device):
    batches = list(kb.Video(clip).tensors(SIZE, batch=16, device=device))
    assert [batch.shape for batch in batches] == [(count, 3, 24, 40) for count in (16, 16, 5)]
    assert {(batch.dtype, batch.device) for batch in batches} == {(np.dtype("f4"), device)}
    assert_alike(np.concatenate([batch.numpy() for batch in batches]), expected)
    assert_allclose(np.concatenate([batch.times for batch in batches]), np.arange(37) / 25)
    info = kb.Video(clip).info
    assert (info.size, info.fps, info.frames) == ((320, 192), 25, 37)
    assert batches[-1]._repr_png_().startswith(b"\x89PNG")


def test_a_range_a_stride_own_kernels_and_normalising(clip, device):
    mean, std = np.array([0.1, 0.2, 0.3]), np.array([0.5, 1, 2])
    options = dict(every=5, frames=range(14, 30), steps="invert", mean=mean, std=std)
    (batch,) = kb.Video(clip).tensors(SIZE, **options, device=device)
    assert_array_equal(batch.frames, [14, 19, 24, 29])
    inverted = shrunk(1 - decoded(clip, 320, 192)[14:30:5].clip(0, 1))
    assert_alike(batch.numpy() * std[:, None, None] + mean[:, None, None], inverted)


def test_batches_span_files_and_each_file_starts_afresh(clip, make_clip, device):
    small = make_clip("small.mp4", 3, "160x96")
    count = kb.Kernel("""
        #bind layer &src
        #bind layer &seen float persist
        @KERNEL { @seen.set(@seen + 1); @src.set(@seen / 100); }""")
    paths = [small, clip, small]
    batches = list(kb.Video(paths).tensors(SIZE, batch=20, steps=count, device=device))
    assert [len(batch) for batch in batches] == [20, 20, 3]
    assert sum((batch.paths for batch in batches), []) == [small] * 3 + [clip] * 37 + [small] * 3
    seen = np.concatenate([batch.numpy()[:, 0, 5, 5] for batch in batches]) * 100
    assert_allclose(seen, np.concatenate([batch.frames for batch in batches]) + 1, atol=0.01)
    whole = kb.Video(paths).batches("invert", 20, device=device)
    assert [batch.shape[:2] for batch in whole] == [(3, 96), (20, 192), (17, 192), (3, 96)]


def test_held_batches_never_change(clip, device):
    held = []
    for batch in kb.Video([clip] * 4).tensors(SIZE, batch=1, device=device):
        if len(held) < 100:
            held.append((batch, batch.numpy().copy()))
    assert len(held) == 100
    for batch, first_seen in held:
        assert_array_equal(batch, first_seen)


def test_a_bad_file_comes_after_the_frames_before_it(clip, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    batches = kb.Video([clip, tmp_path / "bad.mp4", clip]).tensors(SIZE, batch=64)
    assert len(next(batches)) == 37
    with pytest.raises(kb.FileError, match="bad.mp4"):
        next(batches)
    assert list(batches) == []
    with pytest.raises(kb.FileError, match="absent.mp4"):
        kb.Video([clip, tmp_path / "absent.mp4"]).tensors()
    with pytest.raises(kb.UsageError, match="batch"):
        kb.Video(clip).tensors(batch=0)


def test_closing_early_keeps_what_was_given(clip, expected):
    batches = kb.Video([clip] * 50).tensors(SIZE, batch=4)
    first = next(batches)
    batches.close()
    assert list(batches) == []
    assert_alike(first.numpy(), expected[:4])


def test_the_watermark_changes_only_its_rectangle(clip, device, tmp_path):
    kb.image(np.full((20, 30, 3), (255, 0, 0), np.uint8)).write(tmp_path / "logo.png")
    options = dict(logo=tmp_path / "logo.png", at=(40, 10), codec="ffv1", device=device)
    assert kb.watermark(clip, tmp_path / "out.mkv", **options).frames == 37
    before, after = (decoded(path, 320, 192).clip(0, 1) for path in (clip, tmp_path / "out.mkv"))
    assert np.abs(after[:, 14:26, 44:66] - (1, 0, 0)).max() < 0.02
    after[:, 6:34, 36:74] = before[:, 6:34, 36:74]
    assert_array_equal(after, before)


def test_several_videos_get_their_watermarks_in_a_folder(clip, make_clip, tmp_path):
    logo, other = tmp_path / "logo.png", make_clip("other.mp4", 3)
    kb.write(logo, kb.image(np.full((9, 13, 3), 255, np.uint8)))
    assert kb.watermark([clip, other], f"{tmp_path}/out/", logo=logo).frames == 40
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["clip.mp4", "other.mp4"]
    kb.watermark(other, "null", logo=logo, preview=tmp_path / "sheet.png")
    assert kb.read(tmp_path / "sheet.png").shape[1] > 320


def test_a_list_of_frames_comes_in_its_order(clip, device):
    (whole,) = kb.Video(clip).tensors(SIZE, 1000, device=device)
    for frames in [[29, 3, 3, 17, 0], np.array([5]), range(20, 2, -6)]:
        (batch,) = kb.Video(clip).tensors(SIZE, frames=frames, device=device)
        assert_array_equal(batch.frames, frames)
        assert_array_equal(batch.numpy(), whole.numpy()[list(frames)])
    assert list(kb.Video(clip).tensors(SIZE, frames=[], device=device)) == []
    with pytest.raises(kb.FileError, match="there is no frame 5000"):
        list(kb.Video(clip).tensors(SIZE, frames=[1, 5000], device=device))
    (own,) = kb.Video(clip).tensors(None, frames=[2], device=device)
    assert own.shape == (1, 3, 192, 320)


def test_a_long_list_may_go_back_and_forth_through_a_step_that_writes_in_place(clip, device):
    darken = kb.Kernel("#bind layer &Y float\n@KERNEL { @Y.setIndex(@ixy, @Y / 2); }")
    (whole,) = kb.Video(clip).tensors(SIZE, 1000, steps=darken, device=device)
    frames = np.random.default_rng(0).integers(0, 30, 150)
    (batch,) = kb.Video(clip).tensors(SIZE, 1000, frames=frames, steps=darken, device=device)
    assert_array_equal(batch.numpy(), whole.numpy()[frames])


def test_each_video_may_have_its_own_frames(clip, device):
    (whole,) = kb.Video(clip).tensors(SIZE, 1000, device=device)
    parts = [range(20, 23), [7, 1], [], (2, 4)]
    (batch,) = kb.Video([clip] * 4).tensors(SIZE, frames=parts, device=device)
    assert_array_equal(batch.numpy(), whole.numpy()[[20, 21, 22, 7, 1, 2, 3]])
    with pytest.raises(kb.UsageError, match="a part for each of the 3 video"):
        kb.Video([clip] * 3).tensors(SIZE, frames=parts)


def test_a_run_over_several_videos_may_end_early(clip):
    for _ in range(4):
        batches = kb.Video([clip] * 3).tensors(SIZE, 1)
        assert next(batches).frames == [0]
        time.sleep(0.1)  # The next video's decoder fills its queue.
        batches.close()
        with pytest.raises(kb.FileError, match="no frame 99"):
            list(kb.Video([clip] * 2).tensors(SIZE, frames=[[1, 99], range(37)]))


def test_a_pipe_is_read_only_once(clip, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    command = ["ffmpeg", "-v", "quiet", "-y", "-i", clip, "-c", "copy", "-f", "mpegts", "pipe"]
    with subprocess.Popen(command, cwd=tmp_path):
        video = kb.Video(tmp_path / "pipe")
        assert video.counts() == [37]
    with pytest.raises(kb.UsageError, match="can be read only once"):
        video.tensors()


def test_a_count_says_whether_it_is_exact(clip, tmp_path):
    assert (kb.Video(clip).info.frames, kb.Video(clip).info.exact) == (37, True)
    paths = [tmp_path / name for name in ["long-sound.mkv", "a.avi", "a.h264"]]
    for path, sound in zip(paths, [["-f", "lavfi", "-i", "sine=d=6"], [], []], strict=True):
        command = ["ffmpeg", "-v", "error", "-i", clip, *sound, "-c:v", "copy", path]
        subprocess.run(command, check=True)
        info = kb.Video(path).info
        assert not info.exact and abs((info.frames or 37) - 37) < 4
    assert kb.Video([clip, *paths]).counts() == [37] * 4


def test_a_logo_may_be_an_array(clip, tmp_path):
    logo = np.full((8, 16, 3), (255, 0, 0), np.uint8)
    kb.watermark(clip, tmp_path / "out.png", logo=logo, at=(0, 0), trim=(None, 0.01))
    assert_allclose(kb.read(tmp_path / "out.png").numpy()[4, 8], (255, 0, 0), atol=2)


def probed(path, entries):
    command = ["ffprobe", "-v", "error", "-of", "csv=p=0", "-show_entries", entries, path]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def test_a_writer_has_the_times_and_sound_of_its_model(tmp_path, device):
    source, copy, short = (tmp_path / name for name in ["in.mkv", "copy.mkv", "short.mkv"])
    pattern = "testsrc2=64x48:r=10,format=gray,setpts=N+5*gt(N\\,2)"
    inputs = ["-f", "lavfi", "-i", pattern, "-f", "lavfi", "-i", "sine=r=8000", "-t", "3"]
    codecs = ["-fps_mode", "passthrough", "-pix_fmt", "yuv420p", "-c:v", "ffv1", "-c:a", "pcm_u8"]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, *codecs, source], check=True)
    video = kb.Video(source.read_bytes())
    with kb.VideoWriter(copy, like=video, codec="ffv1") as out:
        for batch in video.tensors(None, 7, device=device):
            out.write(batch)
        assert not copy.exists()
    assert_array_equal(decoded(copy, 64, 48), decoded(source, 64, 48))
    assert sorted(probed(copy, "packet=codec_type,pts")) == sorted(
        probed(source, "packet=codec_type,pts")
    )
    with kb.VideoWriter(short, like=source, device=device) as out:
        out.write(np.zeros((5, 3, 24, 32)))
    assert 1 <= float(probed(short, "format=duration")[0]) < 1.2


def test_a_writer_that_fails_leaves_no_file(tmp_path, clip):
    path, grey = tmp_path / "out.mp4", np.full((2, 3, 16, 16), 0.5, np.float32)
    for wrong, reason in [(grey[0], "N×3×H×W"), (grey[..., :8], "the frames so far")]:
        with pytest.raises(kb.BindingError, match=reason), kb.VideoWriter(path) as out:
            out.write(grey)
            out.write(wrong)
    with pytest.raises(kb.UsageError, match="has only"), kb.VideoWriter(path, like=clip) as out:
        out.write(grey.repeat(500, 0))
    assert not path.exists()
    with kb.VideoWriter(path, fps=5, preset="web") as out:
        out.write(grey)
    assert probed(path, "stream=avg_frame_rate,nb_frames") == ["5/1,2"]
    assert_allclose(decoded(path, 16, 16), 0.5, atol=0.01)


def test_a_plan_that_is_used_again_starts_anew(clip, device):
    batches = kb.Video([clip] * 12).tensors(SIZE, 3, frames=(0, 3), steps="trails", device=device)
    first, *others = (batch.numpy() for batch in batches)
    assert_array_equal(others, [first] * 11)
