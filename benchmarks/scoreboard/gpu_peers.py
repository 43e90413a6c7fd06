"""The GPU peers."""

from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
import torch
from cupyx.scipy import ndimage
from harness import Array, Peer
from meshes import Mesh

RELAX = """
extern "C" __global__ void relax(int count, const float *__restrict__ from, float *__restrict__ to,
                                 const int *__restrict__ starts, const int *__restrict__ near) {
    const int point = blockIdx.x * blockDim.x + threadIdx.x;
    if (point >= count) return;
    float x = from[3 * point], y = from[3 * point + 1], z = from[3 * point + 2];
    const int first = starts[point], end = starts[point + 1];
    for (int entry = first; entry < end; entry++) {
        const float *other = from + 3 * near[entry];
        x += other[0], y += other[1], z += other[2];
    }
    const float share = 1.0f / (end - first + 1);
    to[3 * point] = x * share, to[3 * point + 1] = y * share, to[3 * point + 2] = z * share;
}"""


def ping_pong(name: str, step: Callable[[Any, Any], object]) -> Peer:
    def start(array: Array) -> list[Any]:
        pair = [cupy.asarray(array), cupy.empty(array.shape, array.dtype)]
        cupy.cuda.Device().synchronize()
        return pair

    def run(pair: list[Any], iterations: int) -> list[Any]:
        for _ in range(iterations):
            step(*pair)
            pair.reverse()
        cupy.cuda.Device().synchronize()
        return pair

    return Peer(name, start, run, lambda pair: pair[0].get())


def compiled(step: Callable[[torch.Tensor], torch.Tensor]) -> Peer:
    fast = torch.compile(step, dynamic=False)

    def run(tensor: torch.Tensor, iterations: int) -> torch.Tensor:
        for _ in range(iterations):
            tensor = fast(tensor)
        torch.cuda.synchronize()
        return tensor

    return Peer(
        "torch.compile",
        lambda array: torch.from_numpy(array).cuda(),
        run,
        lambda tensor: tensor.cpu().numpy(),
    )


def mean_peers() -> list[Peer]:
    return [ping_pong("CuPy", lambda a, b: ndimage.uniform_filter(a, 3, output=b, mode="nearest"))]


def diffuse_peers() -> list[Peer]:
    weights = cupy.zeros((3, 3, 3), np.float32)
    weights[1, 1, :] = weights[1, :, 1] = weights[:, 1, 1] = 0.1
    weights[1, 1, 1] = 0.4
    return [ping_pong("CuPy", lambda a, b: ndimage.correlate(a, weights, output=b, mode="nearest"))]


def relax_peers(mesh: Mesh) -> list[Peer]:
    kernel, count = cupy.RawKernel(RELAX, "relax"), len(mesh.points)
    lists = cupy.asarray(mesh.starts), cupy.asarray(mesh.near)
    return [
        ping_pong(
            "CuPy raw kernel",
            lambda a, b: kernel((-(-count // 256),), (256,), (np.int32(count), a, b, *lists)),
        )
    ]


def ripple_peers() -> list[Peer]:
    lift = cupy.ElementwiseKernel(
        "float32 x, float32 z", "float32 y", "y += 0.1f * sinf(sqrtf(x * x + z * z) / 0.05f)"
    )

    def run(points: Any, iterations: int) -> Any:
        for _ in range(iterations):
            lift(points[:, 0], points[:, 2], points[:, 1])
        cupy.cuda.Device().synchronize()
        return points

    return [Peer("CuPy", cupy.asarray, run, lambda points: points.get())]


def five_peers() -> list[Peer]:
    def five(picture: torch.Tensor) -> torch.Tensor:
        color = (picture * 1.1 - 0.5) * 1.2 + 0.5
        luma = 0.2126 * color[..., 0:1] + 0.7152 * color[..., 1:2] + 0.0722 * color[..., 2:3]
        color = 1 - (luma + (color - luma) * 0.8).clamp(0.01, 1).sqrt()
        return torch.where(torch.arange(4, device=picture.device) < 3, color, picture)

    return [compiled(five)]


def copier(array: Array) -> Callable[[int], object]:
    peer = ping_pong("", lambda a, b: b.data.copy_from_device_async(a.data, a.nbytes))
    pair = peer.start(array)
    return lambda count: peer.run(pair, count)


def pageable_round_trip(array: Array) -> None:
    cupy.asnumpy(torch.from_numpy(array).cuda())
