"""Arrays of every layout and type going in, and results coming out by DLPack."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernbind as kb


class Legacy:
    """A library from before DLPack 1, which is also not NumPy."""

    def __init__(self, source):
        self.source = source

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


def address(array):
    return array.__array_interface__["data"][0]


def test_any_layout_gives_the_right_result(affine, device, random):
    whole = random.random((40, 40), np.float32)
    x = whole[:13, :17].copy()
    frozen = x.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    shifted = whole.ravel()[1 : 1 + x.size].reshape(x.shape)
    strided = [whole[:26:2, :34:2], whole[:17, :13].T, x[::-1, ::-1], np.asfortranarray(x)]
    repeated = np.broadcast_to(x[0], x.shape)
    for source in [*strided, repeated, frozen, unaligned, shifted, x.astype(">f4")]:
        assert_allclose(affine.run(source, device=device).result, source * 2 + 1, rtol=1e-6)
    for source in [x, *strided]:
        assert_allclose(affine.run(Legacy(source), device=device).result, source * 2 + 1, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["bool", "u1", "i2", "i8", "f2", "f8"])
def test_other_types_keep_their_values(affine, device, dtype):
    x = np.arange(15).reshape(3, 5).astype(dtype)
    assert_array_equal(affine.run(x, device=device).result, x.astype(float) * 2 + 1)


def test_every_type_and_shape_survives_a_copy(device):
    for dtype in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]:
        for shape in [(), (0, 3), (2, 3, 5)]:
            x = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
            assert_array_equal(kb.array(x, device).numpy(), x, strict=True)


def test_what_kernels_cannot_read_is_refused(affine):
    for source, text in [
        (np.ones((2, 2), complex), "complex128"),
        (Legacy(np.ones((2, 2), np.complex64)), "complex64"),
        (np.array([["a"]]), "<U1"),
        ([[1], [2, 3]], "no array"),
        (None, "object"),
        (np.ma.masked_less([[1.0, 2.0]], 2), "filled"),
    ]:
        with pytest.raises(kb.BindingError, match=text):
            affine.run(source)


def test_a_cpu_shares_memory_both_ways(affine):
    x = kb.array(np.ones((13, 17), np.float32)).numpy()  # Aligned, whatever NumPy's allocator does.
    out = affine.run(x, device="cpu")
    assert (out.stats.uploaded_bytes, out.stats.copied_bytes) == (0, 0)
    data = out.result
    views = [data.numpy(), np.asarray(data), np.from_dlpack(data), np.from_dlpack(Legacy(data))]
    assert len({address(view) for view in views}) == 1
    assert address(np.array(data)) != address(views[0])
    assert address(np.from_dlpack(data, copy=True)) != address(views[0])
    assert not hasattr(data, "__cuda_array_interface__")
    with pytest.raises(BufferError):
        data.__dlpack__(dl_device=(2, 0))


def test_a_view_outlives_its_result(affine, device):
    x = np.zeros((13, 17), np.float32)
    views = [
        affine.run(x, params={"bias": bias}, device=device).result.numpy() for bias in range(50)
    ]
    gc.collect()
    assert [(view.min(), view.max()) for view in views] == [(bias, bias) for bias in range(50)]


def test_inputs_are_let_go(affine, device):
    for wrap, fails in [(np.asarray, False), (Legacy, False), (np.asarray, True)]:
        x = np.ones((13, 17), np.float32)
        alive = weakref.ref(x)
        if fails:
            with pytest.raises(kb.Error):
                affine.run({"other": wrap(x)}, device=device)
        else:
            affine.run(wrap(x), device=device).result.numpy()
        del x
        kb.devices()
        assert alive() is None


def test_a_capsule_that_no_one_takes_frees_its_memory():
    resource = pytest.importorskip("resource")
    x = np.ones(1 << 22, np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for number in range(60):
        kb.array(x).__dlpack__(max_version=(number % 2, 0))
    assert (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 < 10 * x.nbytes
