"""Batches, channels that come first, `out=`, lists, and halos."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernbind as kb


@pytest.mark.parametrize(
    ("layout", "shape"),
    [
        ("NCHW", (3, 3, 9, 11)),
        ("NCHW", (1, 1, 9, 4)),
        ("NCHW", (2, 8, 9, 11)),
        ("CHW", (2, 9, 11)),
        ("NHW", (4, 9, 3)),
        ("NNHWC", (2, 3, 9, 11, 2)),
        ("NCDHW", (2, 3, 5, 9, 11)),
        ("NDHWC", (2, 5, 9, 11, 1)),
    ],
)
def test_each_item_and_channel_is_taken_alone(device, random, layout, shape):
    step = kb.Kernel("#bind volume &v float?\n@KERNEL { @v += 2 * @v.getAt(@ix + 1, @iy, @iz); }")
    x = random.integers(0, 100, shape).astype(np.float32)
    axis = layout.index("W")
    right = np.take(x, np.arange(shape[axis]) + 1, axis, mode="clip")
    result = step.run(x, layout=layout, device=device).result
    assert_array_equal(result.numpy(), x + 2 * right, strict=True)


def test_other_inputs_are_shared_and_other_results_stacked(device, random):
    step = kb.Kernel("""
        #bind layer src float3
        #bind layer mask float
        #bind layer &!dst float
        #bind detail &!count int
        @KERNEL { @dst = @src.z * @mask; if (@dst > 0.5f) atomic_inc(@count.data); }
    """)
    x, mask = random.random((4, 3, 9, 11), np.float32), random.random((9, 11), np.float32)
    out = step.run(x, mask, layout="NCHW", device=device)
    assert_array_equal(out["dst"].numpy(), x[:, 2:] * mask, strict=True)
    assert_array_equal(out["count"].numpy().ravel(), (x[:, 2] * mask > 0.5).sum((1, 2)))


def test_batches_of_points(random):
    points = random.random((3, 20, 3), np.float32)
    moved = kb.builtin("wave").run(points, layout="NPC").result.numpy()
    assert_array_equal(moved, [kb.builtin("wave").run(own).result.numpy() for own in points])


def test_layouts_that_do_not_fit_are_refused(affine):
    x = np.zeros((2, 1, 5, 7), np.float32)
    for layout, inputs, text in [
        ("NWHC", [x], "no layout"),
        ("NHW", [x], "no array among the inputs"),
        ("NCHW", [x, x[:1]], "must be alike"),
        ("NCHW", [x[:0]], "empty"),
    ]:
        with pytest.raises(kb.Error, match=text):
            affine.run(*inputs, layout=layout)


def test_out_may_be_the_input_or_any_view(device):
    shift = kb.Kernel("#bind volume &v\n@KERNEL { @v = @v.getAt(@ix - 1, @iy, 0); }")
    x = np.arange(12, dtype=np.float32).reshape(2, 6)
    shift.run(x, out=x, device=device)
    assert_array_equal(x[0], [0, 0, 1, 2, 3, 4])
    wide = np.zeros((2, 12))
    shift.run(x, out={"v": wide[:, ::2]}, device=device)
    assert_array_equal(wide[0], [0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 3, 0])


def test_an_out_that_cannot_hold_the_result_is_refused(affine):
    x = np.ones((2, 3), np.float32)
    for out, text in [
        (np.zeros((4, 2, 3), np.float32), "shape"),
        (np.zeros((2, 3), np.int32), "cannot hold"),
        (np.broadcast_to(x, x.shape), "read-only"),
        (kb.array(x), "not a Data"),
        ([0], "not a list"),
    ]:
        with pytest.raises(kb.BindingError, match=text):
            affine.run(x, out=out)


def test_lists_go_in_and_come_out(device, tmp_path):
    step = kb.Kernel("""
        #bind point &near int[]
        #bind point &!count int
        @KERNEL {
            @count = @near.entries;
            for (int i = 0; i < @count; i++) @near.tuple[i] += 10;
        }
    """)
    near = kb.lists([[1, 2], [], [0]])
    kb.write(tmp_path / "near.npz", {"near": near})
    cloud = kb.mesh(np.zeros((3, 3)), point={"near": near})
    for source in [cloud, {"near": near}, tmp_path / "near.npz"]:
        out = step.run(source, device=device)
        assert [list(row) for row in out["near"].lists] == [[11, 12], [], [10]]
        assert list(out["count"].numpy()) == [2, 0, 1] and out["count"].lists is None
    with pytest.raises(kb.BindingError, match="kb.lists"):
        step.run({"near": [[1, 2], [0]]})


def test_the_halo_is_that_of_all_steps_and_iterations():
    class Large:
        shape, dtype = (5000, 100_000, 100_000), np.dtype("f4")

    gaussian = kb.builtin("gaussian").using({"sigma": 2, "along-z.sigma": 1})
    assert gaussian.halo(Large) == (4, 8, 8)
    assert gaussian.repeated(3).halo(np.zeros((7, 200, 300, 3), np.float32)) == (7, 24, 24, 0)
    with pytest.raises(kb.BindingError, match="no halo"):
        kb.builtin("normalize").halo(Large)
    far = kb.Kernel("#bind volume &v\n@KERNEL {\n@v = @v.getAt((int)@v, 0, 0); }")
    with pytest.raises(kb.BindingError, match="kernel:3"):
        far.halo(Large)


def test_memory_cuts_a_run_into_tiles(device, random):
    x = random.random((300, 400), np.float32)
    whole, tiled = (
        kb.builtin("gaussian").run(x, device=device, memory=memory) for memory in (None, "200KiB")
    )
    assert whole.stats.tiles == 0 and tiled.stats.tiles > 1
    assert_array_equal(tiled.result.numpy(), whole.result.numpy(), strict=True)
