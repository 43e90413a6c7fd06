"""Pictures, meshes and volumes: made from arrays, read, written and shown."""

import io
import logging

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, PngImagePlugin

import kernbind as kb

POINTS = np.float32([[0, 0, 0], [2, 0, 0], [2, 2, 0], [0, 2, 0], [1, 1, 3]])
FACES = [[3, 2, 1, 0], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]


def smoothed(points):
    near = [{1, 3, 4}, {0, 2, 4}, {1, 3, 4}, {0, 2, 4}, {0, 1, 2, 3}]
    return np.array([points[[own, *others]].mean(axis=0) for own, others in enumerate(near)])


def test_pictures_keep_their_depth_and_their_own_tags(device, random, tmp_path):
    invert = kb.builtin("invert")
    for title in ("first", "second"):
        pixels = random.integers(0, 256, (13, 17, 3), np.uint8)
        tags = PngImagePlugin.PngInfo()
        tags.add_text("Title", title)
        Image.fromarray(pixels).save(tmp_path / "in.png", pnginfo=tags)
        assert_array_equal(kb.read(tmp_path / "in.png"), pixels)
        invert.run(tmp_path / "in.png", device=device).result.write(tmp_path / "out.png")
        with Image.open(tmp_path / "out.png") as written:
            assert_array_equal(written, 255 - pixels)
            assert written.text["Title"] == title
    assert_allclose(invert.run(kb.image(pixels), device=device).result, 1 - pixels / 255, atol=1e-6)


def test_a_logo_that_changes_on_disk_is_read_again(tmp_path):
    mark = kb.Pipeline("watermark").using({"logo": tmp_path / "logo.png", "at": (0, 0)})
    black = kb.image(np.zeros((13, 17, 3), np.float32))
    for level in (255, 51):
        kb.write(tmp_path / "logo.png", kb.image(np.full((4, 4, 3), level, np.uint8)))
        assert_allclose(mark.run(black).result.numpy()[1, 1], [level / 255] * 3, atol=1e-3)


def test_a_mesh_goes_through_many_runs_and_a_file(device, tmp_path):
    smooth, expected = kb.builtin("smooth"), POINTS
    mesh = kb.mesh(POINTS, FACES, point={"heat": np.float32([1, 2, 3, 4, 5])})
    for _ in range(4):
        out = smooth.run(mesh, device=device)
        mesh, expected = out.mesh, smoothed(expected)
    assert out.stats.seconds["compile"] == 0
    assert_array_equal(mesh["heat"], [1, 2, 3, 4, 5])
    mesh.write(tmp_path / "out.ply")
    again = kb.read(tmp_path / "out.ply")
    assert sorted(again.keys()) == ["P", "heat"]
    assert [face.tolist() for face in again.faces] == FACES
    assert_allclose(smooth.run(again, device=device)["P"], smoothed(expected), atol=1e-6)


def test_other_faces_on_the_same_points_get_a_plan_of_their_own(device):
    smooth = kb.builtin("smooth")
    for face in ([0, 1, 2], [2, 3, 4]):
        expected = POINTS.copy()
        expected[face] = POINTS[face].mean(axis=0)
        out = smooth.run(kb.mesh(POINTS, np.array([face])), device=device)
        assert_allclose(out["P"], expected, atol=1e-6)
        assert_array_equal(out.mesh.faces, [face])


def test_a_volume_knows_where_it_is(device):
    where = kb.Kernel("""
        #bind volume &v float
        @KERNEL { @v.set((@iz + 0.5f) * @v.xformtoworld[10] + @v.xformtoworld[14]); }""")
    for side in (0.5, 2):
        volume = kb.volume(np.zeros((3, 5, 7), np.float32), side, corner=(0, 0, 10))
        assert_allclose(
            where.run(volume, device=device).result.numpy()[:, 1, 2],
            10 + side * np.array([0.5, 1.5, 2.5]),
        )


def test_arrays_and_results_are_written_as_other_libraries_read_them(affine, random, tmp_path):
    x = random.random((13, 17), np.float32)
    kb.write(tmp_path / "all.npz", {"before": x.T, **affine.run(x)})
    with np.load(tmp_path / "all.npz") as archive:
        assert_array_equal(archive["before"], x.T)
        assert_allclose(archive["x"], x * 2 + 1, rtol=1e-6)
    kb.write(tmp_path / "x.png", x * 4, depth=16, range=(0, 4))
    assert_allclose(np.asarray(Image.open(tmp_path / "x.png")), x * 65535, atol=1)
    stats = affine.run_files({"x": tmp_path / "all.npz"}, tmp_path / "x.npy", params={"bias": 0})
    assert_allclose(np.load(tmp_path / "x.npy"), x * 4 + 2, rtol=1e-6)
    assert stats.launches == 1


def test_notebooks_get_pictures(affine, random):
    for shown in (affine.run(random.random((13, 17), np.float32)), kb.mesh(POINTS, FACES)):
        assert np.asarray(Image.open(io.BytesIO(shown._repr_png_()))).std() > 5
    assert kb.array(np.zeros(0))._repr_png_() is None
    assert repr(kb.array([[1.0]])) == "<kernbind.Data float64[1, 1] on the host>"


def test_the_librarys_warnings_are_logged(caplog, tmp_path):
    with caplog.at_level(logging.WARNING, "kernbind"):
        kb.write(tmp_path / "one.npy", {"first": [1], "second": [2]})
    assert "second" in caplog.text


def test_wrong_meshes_and_pictures_are_refused():
    for text, call in [
        (r"\[N, 3\]", lambda: kb.mesh(POINTS.T)),
        ("point 5", lambda: kb.mesh(POINTS, [[0, 1, 5]])),
        ("integers", lambda: kb.mesh(POINTS, [[0, 1, 2.5]])),
        ("list of lists", lambda: kb.mesh(POINTS, [0, 1, 2])),
        ("has 2 rows", lambda: kb.mesh(POINTS, FACES, prim={"id": [1, 2]})),
        ("1 to 4 channels", lambda: kb.image(np.zeros((3, 8, 8)))),
    ]:
        with pytest.raises(kb.BindingError, match=text):
            call()
