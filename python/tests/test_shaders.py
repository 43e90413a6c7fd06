"""HLSL shaders as steps."""

import pickle

import needs
import numpy as np
import pytest

import kernbind as kb

SCALE = """
#include "gain.hlsli"
StructuredBuffer<float3> In;
RWStructuredBuffer<float3> Out;
[numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) { Out[i] = In[i] * Gain; }
"""


@pytest.fixture
def scale(tmp_path):
    (tmp_path / "gain.hlsli").write_text("float Gain = 2;")
    (tmp_path / "scale.hlsl").write_text(SCALE)
    try:
        kernel = kb.Kernel.open(tmp_path / "scale.hlsl")
        kernel.run(np.zeros((1, 3), np.float32))
    except kb.Error as error:
        for cause, need in [("Slang compiler", "slang"), ("no Vulkan", "vulkan")]:
            if cause in str(error):
                needs.skip(need, str(error))
        raise
    return kernel


def test_a_shader_is_called_as_a_kernel_is(scale, random):
    for count, gain in [(100, 2), (100, 3), (7, -1), (100, 5)]:
        points = random.random((count, 3), np.float32)
        before = points.copy()
        np.testing.assert_array_equal(
            scale.run(points, params={"Gain": gain}).result, before * gain
        )
        np.testing.assert_array_equal(points, before)


def test_results_of_earlier_calls_stay_as_they_were(scale):
    add = kb.Kernel("#bind point &x float3\n@KERNEL { @x += 1; }")
    steps = kb.Pipeline(add, scale)
    results = [steps.run(np.full((5, 3), start, np.float32)).result for start in range(4)]
    again = scale.run(results[3]).result
    assert [np.asarray(result)[4, 2] for result in [*results, again]] == [2, 4, 6, 8, 16]


def test_a_pickle_has_the_included_files(scale, tmp_path):
    pickled = pickle.dumps(scale)
    (tmp_path / "gain.hlsli").unlink()
    result = pickle.loads(pickled).run(np.ones((1, 3), np.float32)).result
    assert np.asarray(result).tolist() == [[2, 2, 2]]


@pytest.mark.usefixtures("scale")
def test_text_with_numthreads_is_a_shader():
    source = """RWTexture2D<float> image;
        [numthreads(2, 2, 1)] void main(uint2 at : SV_DispatchThreadID) { image[at] += at.x; }"""
    result = kb.Kernel(source, groups=(1, 2)).run(np.ones((3, 3), np.float32)).result
    assert np.asarray(result).tolist() == [[1, 2, 1]] * 3
