"""The CPU peers, each in its best idiom and on all cores."""

from collections.abc import Callable
from typing import Any

import cv2
import halide as hl
import numba
import numpy as np
from harness import Array, Peer
from meshes import Mesh

tuned = numba.njit(parallel=True, fastmath=True)


def ping_pong(name: str, step: Callable[[Array, Array], object]) -> Peer:
    def run(pair: list[Array], iterations: int) -> list[Array]:
        for _ in range(iterations):
            step(*pair)
            pair.reverse()
        return pair

    return Peer(name, lambda array: [array, array.copy()], run, lambda pair: pair[0])


@tuned
def copy(source: Array, target: Array) -> None:
    for index in numba.prange(source.size):
        target[index] = source[index]


@tuned
def _mean(source: Array, target: Array) -> None:
    height, width = source.shape
    ninth = np.float32(1 / 9)
    for y in numba.prange(height):
        a, b, c, out = source[max(y - 1, 0)], source[y], source[min(y + 1, height - 1)], target[y]
        for x in range(width - 2):
            out[x + 1] = (
                a[x] + a[x + 1] + a[x + 2] + b[x] + b[x + 1] + b[x + 2] + c[x] + c[x + 1] + c[x + 2]
            ) * ninth
        out[0] = (2 * (a[0] + b[0] + c[0]) + a[1] + b[1] + c[1]) * ninth
        out[-1] = (2 * (a[-1] + b[-1] + c[-1]) + a[-2] + b[-2] + c[-2]) * ninth


def mean_peers() -> list[Peer]:
    source = hl.ImageParam(hl.Float(32), 2)
    clamped = hl.BoundaryConditions.repeat_edge(source)
    x, y, strip, row = (hl.Var(name) for name in ("x", "y", "strip", "row"))
    columns, mean = hl.Func("columns"), hl.Func("mean")
    columns[x, y] = clamped[x, y - 1] + clamped[x, y] + clamped[x, y + 1]
    mean[x, y] = (columns[x - 1, y] + columns[x, y] + columns[x + 1, y]) * hl.f32(1 / 9)
    mean.split(y, strip, row, 32).parallel(strip).vectorize(x, 16)
    columns.compute_at(mean, row).vectorize(x, 16)
    compiled = mean.compile_to_callable([source])
    return [
        ping_pong("Halide", compiled),
        ping_pong("Numba", _mean),
        ping_pong(
            "OpenCV", lambda a, b: cv2.blur(a, (3, 3), dst=b, borderType=cv2.BORDER_REPLICATE)
        ),
    ]


@tuned
def _diffuse(source: Array, target: Array) -> None:
    depth, height, width = source.shape
    keep, share = np.float32(0.4), np.float32(0.1)
    for z in numba.prange(depth):
        for y in range(height):
            own, out = source[z, y], target[z, y]
            a, b = source[z, max(y - 1, 0)], source[z, min(y + 1, height - 1)]
            c, d = source[max(z - 1, 0), y], source[min(z + 1, depth - 1), y]
            for x in range(width - 2):
                out[x + 1] = keep * own[x + 1] + share * (
                    own[x] + own[x + 2] + a[x + 1] + b[x + 1] + c[x + 1] + d[x + 1]
                )
            out[0] = keep * own[0] + share * (own[0] + own[1] + a[0] + b[0] + c[0] + d[0])
            out[-1] = keep * own[-1] + share * (own[-1] + own[-2] + a[-1] + b[-1] + c[-1] + d[-1])


def diffuse_peers() -> list[Peer]:
    return [ping_pong("Numba", _diffuse)]


@tuned
def _relax(source: Array, target: Array, starts: Array, near: Array) -> None:
    for point in numba.prange(len(starts) - 1):
        x, y, z = source[3 * point], source[3 * point + 1], source[3 * point + 2]
        for entry in range(np.uint32(starts[point]), np.uint32(starts[point + 1])):
            other = np.uint64(3) * np.uint32(near[entry])
            x, y, z = (
                x + source[other],
                y + source[other + np.uint64(1)],
                z + source[other + np.uint64(2)],
            )
        share = np.float32(1) / np.float32(starts[point + 1] - starts[point] + 1)
        target[3 * point], target[3 * point + 1], target[3 * point + 2] = (
            x * share,
            y * share,
            z * share,
        )


def relax_peers(mesh: Mesh) -> list[Peer]:
    return [
        ping_pong("Numba", lambda a, b: _relax(a.ravel(), b.ravel(), mesh.starts, mesh.near)),
        _taichi_relax(mesh),
    ]


def _taichi_relax(mesh: Mesh) -> Peer:
    # Loaded late: it brings its own LLVM, which must not come before the others'.
    import taichi as ti

    ti.init(arch=ti.cpu, log_level=ti.ERROR)
    points = [ti.Vector.field(3, ti.f32, len(mesh.points)) for _ in range(2)]
    starts, near = ti.field(ti.i32, len(mesh.starts)), ti.field(ti.i32, len(mesh.near))
    starts.from_numpy(mesh.starts)
    near.from_numpy(mesh.near)
    field: Any = ti.template()

    @ti.kernel
    def step(
        source: field, target: field
    ):  # Taichi takes a return annotation for a type of its own.
        for point in source:
            total = source[point]
            for entry in range(starts[point], starts[point + 1]):
                total += source[near[entry]]
            target[point] = total / (starts[point + 1] - starts[point] + 1)

    def run(_: None, iterations: int) -> Any:
        for iteration in range(iterations):
            step(points[iteration % 2], points[1 - iteration % 2])
        ti.sync()
        return points[iterations % 2]

    return Peer("Taichi", points[0].from_numpy, run, lambda result: result.to_numpy())


@tuned
def _ripple(points: Array) -> None:
    for index in numba.prange(len(points)):
        x, z = points[index, 0], points[index, 2]
        points[index, 1] += np.float32(0.1) * np.sin(np.sqrt(x * x + z * z) / np.float32(0.05))


def ripple_peers() -> list[Peer]:
    def run(points: Array, iterations: int) -> Array:
        for _ in range(iterations):
            _ripple(points)
        return points

    return [Peer("Numba", lambda points: points, run)]


@tuned
def _five(source: Array, target: Array) -> None:
    single = np.float32
    for index in numba.prange(len(source)):
        r = (source[index, 0] * single(1.1) - single(0.5)) * single(1.2) + single(0.5)
        g = (source[index, 1] * single(1.1) - single(0.5)) * single(1.2) + single(0.5)
        b = (source[index, 2] * single(1.1) - single(0.5)) * single(1.2) + single(0.5)
        luma = single(0.2126) * r + single(0.7152) * g + single(0.0722) * b
        for channel, value in enumerate((r, g, b)):
            target[index, channel] = 1 - np.sqrt(
                min(max(luma + (value - luma) * single(0.8), single(0.01)), single(1))
            )
        target[index, 3] = source[index, 3]


def five_peers() -> list[Peer]:
    return [ping_pong("Numba", lambda a, b: _five(a.reshape(-1, 4), b.reshape(-1, 4)))]


def copier(array: Array) -> Callable[[int], object]:
    pair = [array.ravel(), array.ravel().copy()]
    return lambda count: ping_pong("", copy).run(pair, count)
