"""Running kernels and pipelines, again and again."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernbind as kb

SHAPE = (13, 17)


def box_mean(values, times):
    for _ in range(times):
        padded = np.pad(values.astype(float), 1, "edge")
        values = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).mean(axis=(2, 3))
    return values


def test_blur_matches_numpy_and_leaves_its_input_alone(device, random):
    height = random.random(SHAPE, np.float32)
    before, blur = height.copy(), kb.builtin("blur")
    for iterations in (3, 3, 300, 0):
        out = blur.run({"height": height}, iterations=iterations, device=device)
        assert_allclose(out["height"].numpy(), box_mean(before, iterations), atol=1e-4)
    assert_array_equal(height, before)


def test_later_calls_reuse_the_plan_and_leave_earlier_results_alone(affine, device, random):
    settings = [{}, {"gain": 3}, {"gain": -1, "bias": 0.5}, {"bias": 4}, {}]
    inputs = random.random((len(settings), *SHAPE), np.float32)
    runs = [affine.run(x, params=p, device=device) for x, p in zip(inputs, settings, strict=True)]
    for x, params, out in zip(inputs, settings, runs, strict=True):
        expected = x * params.get("gain", 2) + params.get("bias", 1)
        assert_allclose(out.result, expected, atol=1e-6)
    assert [out.stats.seconds["compile"] for out in runs[1:]] == [0] * 4
    assert [out.stats.launches for out in runs] == [1] * 5


def test_every_kind_of_value_takes_effect_on_a_later_call(device):
    kernel = kb.Kernel("""
        #bind layer &x float
        #bind parm steps int val=1
        #bind parm tint float3 val=0
        #bind parm extra? float
        #bind ramp curve float
        #bind detail shift float val=0
        @KERNEL {
            float sum = @tint.z + @curve.getAt(0.5f) + @shift + @Time;
            for (int i = 0; i < @steps; i++) sum += 10;
        #if @extra.bound
            sum += 1000 + @extra;
        #endif
            @x.set(sum);
        }""")
    x = np.zeros((2, 3), np.float32)

    def run(*inputs, time=None, **params):
        params = {"shift": 0, **params}
        return kernel.run({"x": x}, *inputs, params=params, time=time, device=device)["x"].numpy()[
            0, 0
        ]

    assert run() == 10.5
    assert run(steps=np.int64(3), tint=np.array([1, 2, 3])) == 33.5
    assert run(extra=2) == 1012.5
    assert run(curve={0: 4, 1: 8}) == 16
    assert run({"curve": np.float32([2, 2])}) == 12
    assert run({"curve": np.float32([4, 4])}) == 14
    assert run(shift=7, time=0.25) == 17.75
    assert run() == 10.5


def test_results_feed_the_next_run_without_leaving_the_device(affine, device):
    data = kb.array(np.zeros(SHAPE, np.float32), device)
    for _ in range(5):
        out = affine.run({"x": data})
        data = out["x"]
        assert (out.stats.uploaded_bytes, out.stats.downloaded_bytes) == (0, 0)
    assert (data.device, data.shape, data.dtype) == (device, SHAPE, np.float32)
    assert_array_equal(data, np.full(SHAPE, 31))


def test_data_on_one_device_runs_on_another_and_stays_where_it_was(affine, device):
    for other in kb.devices():
        data = kb.array(np.ones(SHAPE, np.float32), device)
        assert_array_equal(affine.run(data, device=other.id).result, np.full(SHAPE, 3))
        assert affine.run(data).stats.uploaded_bytes == 0


def test_persistent_data_starts_anew_in_each_run(device):
    total = kb.Kernel("""
        #bind layer x float
        #bind layer &total float persist
        @KERNEL { @total.set(@total + @x); }""")
    for _ in range(2):
        out = total.run(np.ones(SHAPE, np.float32), iterations=3, device=device)
        assert_array_equal(out["total"], np.full(SHAPE, 3))


def test_pipelines_chain_name_and_repeat_their_steps(affine, device, random):
    x = random.random(SHAPE, np.float32)
    pipeline = kb.Pipeline(affine, "blur", affine.using({"gain": 5}))
    assert pipeline.steps == ["affine", "blur", "affine.2"]
    out = pipeline.run(x, params={"affine.2.bias": 0}, iterations={"blur": 2}, device=device)
    assert_allclose(out.result, 5 * box_mean(2 * x + 1, 2), rtol=1e-5)
    twice = kb.Pipeline(affine, affine.using({"gain": 1})).repeated(2)
    assert_allclose(twice.run(x, device=device).result, 4 * x + 6, rtol=1e-6)


def test_values_reach_steps_that_are_fused_or_repeated(affine, device, random):
    pipeline, x = kb.Pipeline(affine, affine), random.random((131, 257), np.float32)
    for first, second, count in [(2, 3, 1), (5, 3, 1), (5, 7, 1), (1, 0.5, 400), (0.5, 1, 400)]:
        expected = x.astype(float)
        for gain in [first] * count + [second] * count:
            expected = expected * gain + 1
        params = {"affine.gain": first, "affine.2.gain": second}
        out = pipeline.run(x, params=params, iterations=count, device=device)
        assert_allclose(out.result, expected, rtol=1e-4)


def test_a_kernel_with_no_input_takes_a_size(device):
    ramp = kb.Kernel("#bind layer &!v float\n@KERNEL { @v.set(@ix + K); }", defines={"K": 2})
    assert_array_equal(ramp.run(size=(5, 3), device=device)["v"], [np.arange(2, 7)] * 3)


def test_precision_and_bindings_are_given_as_on_the_command_line():
    source = "@KERNEL { @x.set(sizeof(fpreal)); }"
    for precision, size in [(None, 4), (32, 4), (64, 8)]:
        kernel = kb.Kernel(source, bind="#bind point &x float", precision=precision)
        assert kernel.run(np.zeros(1, np.float32), no_optimize=True).result.numpy().item() == size
    with pytest.raises(kb.UsageError, match="32 or 64"):
        kb.Kernel(source, precision=16)


def test_what_a_pipeline_file_says_of_files_is_left_out_with_a_warning(tmp_path, caplog):
    kb.Pipeline("erode", "smoke")
    assert not caplog.text
    (tmp_path / "deep.toml").write_text('depth = 16\ncrf = 0\n[[step]]\nkernel = "invert"\n')
    kb.Pipeline(tmp_path / "deep.toml")
    assert "not its `depth` and `crf`" in caplog.text


def test_a_kernel_that_prints_runs_on_every_device(device):
    # CUDA cannot print, so there this moves to the same card's OpenCL device.
    kernel = kb.Kernel('#bind layer &x float\n@KERNEL { printf("saw %d\\n", (int)@x); @x += 1; }')
    data = kb.array(np.float32([[41]]), device)
    assert [kernel.run(data).result.numpy().item() for _ in range(2)] == [42, 42]
    assert (data.device, data.numpy().item()) == (device, 41)


def test_threads_share_a_kernel(affine, device):
    def run(number):
        x = np.full(SHAPE, number, np.float32)
        return affine.run(x, params={"bias": number}, device=device).result

    with ThreadPoolExecutor(4) as pool:
        for number, result in enumerate(pool.map(run, range(200))):
            assert_array_equal(result, np.full(SHAPE, 3 * number))


def test_pickles_carry_imports_options_and_values(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "twice.h").write_text("#pragma once\nfloat twice(float x) { return 2 * x; }\n")
    (tmp_path / "own/again.h").write_text('#include "../twice.h"\n')
    (tmp_path / "step.cl").write_text(
        '#include "twice.h"\n#include "own/again.h"\n#bind layer &x float\n'
        "#bind parm add float val=0\n@KERNEL { @x.set(twice(@x) * K + @add); }"
    )
    (tmp_path / "both.toml").write_text(
        '[[step]]\nkernel = "step.cl"\ndefines = ["K=1"]\nrename = { x = "y" }\niterations = 2\n'
    )
    kernel = kb.Kernel.open(tmp_path / "step.cl", defines={"K": 5})
    pipeline = kb.Pipeline.open(tmp_path / "both.toml").using({"add": 1})
    pickled = pickle.dumps((kernel, pipeline))
    shutil.rmtree(tmp_path)

    kernel_again, pipeline_again = pickle.loads(pickled)
    x = np.ones((2, 3), np.float32)
    assert (type(kernel_again), kernel_again.source) == (kb.Kernel, kernel.source)
    assert_array_equal(kernel_again.run(x).result, x * 10)
    assert_array_equal(pipeline_again.run({"y": x})["y"], x * 7)


def test_each_failure_has_its_class_and_says_what_to_do(affine, tmp_path):
    x = np.ones(SHAPE, np.float32)
    stray = kb.Kernel("#bind point &v float\n@KERNEL { @v.set(@v.getAt(@elemnum + 1)); }")
    broken = kb.Kernel("#bind layer &x float\n@KERNEL { @x.set(nothing); }")
    for error, text, call in [
        (kb.UsageError, "did you mean `gain`", lambda: affine.run(x, params={"gian": 1})),
        (kb.UsageError, "`gain` takes numbers", lambda: affine.run(x, params={"gain": None})),
        (kb.UsageError, "whole number", lambda: affine.run(x, iterations=-1)),
        (kb.UsageError, "not a size", lambda: affine.run(x, size=(1.5, 2))),
        (kb.UsageError, "did you mean `blur`", lambda: kb.builtin("blurr")),
        (kb.UsageError, "Kernel.open", lambda: kb.Kernel("blur.cl")),
        (kb.UnknownNameError, "nothing called `y`", lambda: affine.run(x)["y"]),
        (kb.KernelError, "layre", lambda: kb.Kernel("#bind layre x\n@KERNEL {}")),
        (kb.KernelError, r"@x.set\(nothing\)", lambda: broken.run(x)),
        (kb.BindingError, "dimensions", lambda: affine.run(np.ones((2,) * 5))),
        (kb.FileError, "absent.png", lambda: affine.run(tmp_path / "absent.png")),
        (kb.DeviceError, "no device `cuda:99`", lambda: affine.run(x, device="cuda:99")),
        (kb.CheckError, "index 5", lambda: stray.run(np.ones(5, np.float32), check=True)),
    ]:
        with pytest.raises(error, match=text) as raised:
            call()
        assert isinstance(raised.value, kb.Error)
    assert affine.run(x).get("y") is None
