"""PyTorch's tensors in and out, and on CUDA the order of work on streams."""

import gc
import time

import needs
import numpy as np
import pytest

import kernbind as kb

pytestmark = pytest.mark.heavy

SHAPE = (1021, 1031)
# About 20 ms, in clock cycles: far longer than the host needs to run ahead.
DELAY = 40_000_000


@pytest.fixture(scope="module")
def torch():
    return needs.module("torch", "torch")


@pytest.fixture(params=["cpu", "cuda:0"])
def place(request, torch):
    if request.param != "cpu" and not torch.cuda.is_available():
        needs.skip("cuda", "there is no CUDA device")
    return request.param


@pytest.fixture
def side(torch):
    if not torch.cuda.is_available():
        needs.skip("cuda", "there is no CUDA device")
    return torch.cuda.Stream()


class Plain:
    """Offers only DLPack's Python methods, as libraries without its table of C functions do."""

    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


either_way = pytest.mark.parametrize("wrap", [lambda tensor: tensor, Plain], ids=["own", "plain"])


@either_way
def test_tensors_of_any_layout_go_through(torch, place, affine, wrap):
    whole = torch.rand(40, 40, device=place)
    x = whole[:13, :17].contiguous()
    shifted = whole.ravel()[1 : 1 + x.numel()].view_as(x)
    strided = [whole[:17, :13].T, whole[:26:2, :34:2], x[:1].expand_as(x), shifted]
    for tensor in [x, *strided, x.half(), whole.double()[:13, :17], x > 0.5]:
        result = torch.from_dlpack(affine.run(wrap(tensor), device=place).result)
        assert result.device == tensor.device
        torch.testing.assert_close(result.float(), tensor.float() * 2 + 1)


def test_tensors_that_would_go_wrong_are_refused(torch, place, affine):
    x = torch.ones(3, 5, device=place)
    for tensor, text in [(x.bfloat16(), "bfloat16"), (x.clone().requires_grad_(), "detach")]:
        with pytest.raises(kb.BindingError, match=text):
            affine.run(tensor)


def test_a_tensor_runs_on_any_device(torch, place, affine, device):
    x = torch.rand(13, 17, device=place)
    np.testing.assert_allclose(affine.run(x, device=device).result, x.cpu() * 2 + 1, rtol=1e-6)


def test_nothing_is_copied_on_cuda(torch, side, affine):
    x = torch.rand(SHAPE, device="cuda")
    torch.from_dlpack(affine.run(x).result)
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        out = affine.run(x)
        y = torch.from_dlpack(out.result)
        torch.cuda.synchronize()
    names = [event.name.lower() for event in profile.events()]
    assert not [name for name in names if "memcpy" in name]
    stats = out.stats
    assert (stats.device, stats.launches, stats.frames) == ("cuda:0", 1, 1)
    assert (stats.uploaded_bytes, stats.downloaded_bytes, stats.copied_bytes) == (0, 0, 0)
    assert torch.as_tensor(out.result, device="cuda").data_ptr() == y.data_ptr()
    torch.testing.assert_close(y, x * 2 + 1)


@either_way
def test_side_streams_need_no_synchronisation(torch, side, affine, wrap):
    x, other = torch.zeros(SHAPE, device="cuda"), torch.cuda.Stream()
    slow = affine.using({"gain": 1}, iterations=100)
    slow.run(x)
    torch.cuda.synchronize()
    seen = []
    for number in range(1, 11):
        with torch.cuda.stream(side):
            torch.cuda._sleep(DELAY)
            x.fill_(number)
            out = slow.run(wrap(x))
            x.fill_(-1000)
        with torch.cuda.stream(side if number % 2 else other):
            seen.append(torch.from_dlpack(out.result).clone())
    torch.cuda.synchronize()
    assert [(y.min().item(), y.max().item()) for y in seen] == [(n, n) for n in range(101, 111)]


def test_a_result_is_not_reused_while_its_consumer_is_still_reading(torch, side, affine):
    x = kb.array(np.zeros(SHAPE, np.float32), "cuda:0")
    with torch.cuda.stream(side):
        torch.from_dlpack(affine.run(x).result).clone()
        y = torch.from_dlpack(affine.run(x).result)
        torch.cuda._sleep(10 * DELAY)
        copy = y.clone()
    del y
    for _ in range(20):
        affine.run(x, params={"bias": -5}).result.numpy()
    torch.cuda.synchronize()
    assert (copy == 1).all()


def test_inputs_live_until_they_are_read_and_no_longer(torch, side, affine):
    slow = affine.using({"gain": 1}, iterations=100)
    gc.collect()
    before = torch.cuda.memory_allocated()
    results = [slow.run(torch.full(SHAPE, float(n), device="cuda")).result for n in range(20)]
    assert [result.numpy().max() for result in results] == list(range(100, 120))
    deadline = time.monotonic() + 10
    while torch.cuda.memory_allocated() > before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert torch.cuda.memory_allocated() <= before


def test_a_hundred_held_batches_never_change(torch, place, clip):
    held = []
    for batch in kb.Video([clip] * 12).tensors(batch=3, device=place):
        if len(held) < 100:
            tensor = torch.from_dlpack(batch)
            held.append((tensor, tensor.clone()))
    assert len(held) == 100
    assert all(torch.equal(tensor, first_seen) for tensor, first_seen in held)
    assert not torch.equal(held[0][0], held[1][0])


def test_cupy_arrays_go_through_on_their_own_stream(affine, side):
    cupy = needs.module("cupy", "cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(np.arange(221, dtype=np.float32).reshape(13, 17))[::-1]
        result = affine.run(x).result
        views = [cupy.from_dlpack(result), cupy.asarray(result)]
        for view in views:
            np.testing.assert_array_equal(view.get(), x.get() * 2 + 1)


def test_out_is_written_in_place_and_autograd_knows(torch, place, affine, device):
    x = torch.rand(2, 1, 13, 17, device=place)
    expected, version = x * 2 + 1, x._version
    affine.run(x, layout="NCHW", out=x, device=device)
    torch.testing.assert_close(x, expected)
    assert x._version > version


def test_no_gradient_is_cut_in_silence(torch, affine):
    x, wanted = torch.ones(3, 5), torch.ones(3, 5, requires_grad=True)
    for keywords in [{"params": {"gain": wanted.sum()}}, {"out": wanted}]:
        with pytest.raises(kb.BindingError, match="gradient"):
            affine.run(x, **keywords)
    with pytest.raises(kb.UsageError, match="grad_x"):
        kb.torch_op(affine)(wanted).sum().backward()


SQUARE = """
    #bind layer x float3
    #bind detail gain float
    #bind parm bias float val=0
    #bind layer &!y float3
    @KERNEL { @y = @gain * @x * @x + @bias; }
"""
SQUARE_BACKWARD = """
    #bind layer grad float3
    #bind layer x float3
    #bind detail gain float
    #bind layer &!grad_x float3
    #bind detail &!grad_gain float
    @KERNEL {
        @grad_x = 2 * @gain * @x * @grad;
        atomic_add_float(@grad_gain.data, dot(@grad, @x * @x));
    }
"""


@pytest.mark.parametrize("is_compiled", [False, True], ids=["eager", "compiled"])
def test_an_operator_has_pytorchs_own_gradients(torch, place, is_compiled):
    op = kb.torch_op(kb.Kernel(SQUARE), backward=kb.Kernel(SQUARE_BACKWARD), layout="NCHW")

    def ours(x, gain):
        return op(x.cos(), gain, bias=0.5).sin().sum()

    def theirs(x, gain):
        return (gain * x.cos() ** 2 + 0.5).sin().sum()

    if is_compiled:
        ours = torch.compile(ours, fullgraph=True)
    for shape in [(2, 3, 9, 11), (3, 3, 5, 7)]:
        inputs = [torch.rand(own, device=place, requires_grad=True) for own in (shape, (1,))]
        found, expected = ours(*inputs), theirs(*inputs)
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
        grads = [torch.autograd.grad(loss, inputs) for loss in (found, expected)]
        torch.testing.assert_close(*grads, rtol=1e-4, atol=1e-4)


def test_a_backward_kernel_has_the_operators_parms_and_a_shared_input_its_own_order(torch):
    bindings = """
        #bind layer x float3
        #bind layer weight float3
        #bind parm gain float val=1
        #bind parm tint float3 val=1
    """
    forward = kb.Kernel(bindings + "#bind layer &!y float3\n@KERNEL { @y = @gain * @x * @weight; }")
    backward = "#bind layer grad float3\n#bind layer &!grad_weight float3\n"
    backward += "@KERNEL { @grad_weight = @gain * @x * @grad; }"
    steps = forward.using({"gain": 3})
    op = kb.torch_op(steps, backward=kb.Kernel(bindings + backward), layout="NCHW")
    x, weight = torch.rand(2, 3, 5, 7), torch.rand(5, 7, 3, requires_grad=True)
    (grad,) = torch.autograd.grad(op(x, weight).sum(), weight)
    torch.testing.assert_close(grad, 3 * x.sum(0).permute(1, 2, 0))

    learnt = torch.tensor(2.0, requires_grad=True)
    for parms in [{"gain": learnt}, {"tint": [learnt] * 3}]:
        with pytest.raises(kb.BindingError, match="gradient"):
            op(x, weight, **parms)


def test_a_compiled_operator_takes_any_batch_and_another_float(torch, affine):
    op = kb.torch_op(affine, layout="NCHW")
    compiled = torch.compile(lambda x, gain: op(x, gain=gain), fullgraph=True, backend="aot_eager")
    for count in range(1, 13):
        x = torch.rand(count, 1, 5, 7)
        torch.testing.assert_close(compiled(x, count % 2 + 0.5), x * (count % 2 + 0.5) + 1)
    with pytest.raises(kb.UsageError, match="forward-mode"):
        torch.func.jvp(op, (x,), (x,))
