"""Numba on all cores, with inner loops that it can vectorise. Iterations are a pass each."""

import numpy as np
from harness import Array
from job import Job, Work
from numba import prange
from numba_build import PARTS, inline, parallel
from numpy import float32, uint32, uint64


@parallel
def _total(src: Array, out: Array) -> None:
    whole = 0.0
    for y in prange(len(src)):
        row, part = src[y], float32(0)
        for x in range(len(row)):
            part += row[x]
        whole += float(part)
    out[0] = whole


def total(job: Job) -> Work:
    return lambda: _total(job.inputs[0], job.outputs[0].ravel())


@parallel
def _histogram(src: Array, low: float32, scale: float32, counts: Array) -> None:
    height, width = src.shape
    for part in prange(PARTS):
        own, bins = counts[part], np.empty(width, np.uint8)
        own[:] = 0
        for y in range(height * part // PARTS, height * (part + 1) // PARTS):
            row = src[y]
            for x in range(width):
                bins[x] = np.int32(min(max((row[x] - low) * scale, float32(0)), float32(255)))
            for x in range(width):
                own[bins[x]] += 1


def histogram(job: Job) -> Work:
    low, high = job.params["low"], job.params["high"]
    counts = np.zeros((PARTS, 256), np.int32)

    def work() -> None:
        _histogram(job.inputs[0], float32(low), float32(256 / (high - low)), counts)
        counts.sum(axis=0, out=job.outputs[0])

    return work


@parallel
def _bounds(points: Array, level: float32, parts: Array) -> None:
    count, far = len(points) // 3, float32(3e38)
    for part in prange(PARTS):
        own = points[3 * (count * part // PARTS) : 3 * (count * (part + 1) // PARTS)]
        x0, y0, z0, x1, y1, z1, found = far, far, far, -far, -far, -far, 0
        for i in range(len(own) // 3):
            x, y, z = own[3 * i], own[3 * i + 1], own[3 * i + 2]
            away = float32(y <= level) * far  # No branch, which would be mispredicted.
            x0, y0, z0 = min(x0, x + away), min(y0, y + away), min(z0, z + away)
            x1, y1, z1 = max(x1, x - away), max(y1, y - away), max(z1, z - away)
            found += y > level
        parts[part] = x0, y0, z0, x1, y1, z1, float32(found)


def bounds(job: Job) -> Work:
    low, high, count = job.outputs
    parts = np.zeros((PARTS, 7), float32)

    def work() -> None:
        _bounds(job.inputs[0].ravel(), float32(job.params["level"]), parts)
        low[:], high[:] = parts[:, :3].min(axis=0), parts[:, 3:6].max(axis=0)
        count.fill(parts[:, 6].sum(dtype=np.int64))

    return work


@parallel
def _heat(src: Array, dst: Array, rate: float32) -> None:
    height, width = src.shape
    keep = float32(1 - 4 * rate)
    for y in prange(height):
        a, own, b, out = src[(y + height - 1) % height], src[y], src[(y + 1) % height], dst[y]
        for x in range(width - 2):
            out[x + 1] = keep * own[x + 1] + rate * (own[x] + own[x + 2] + a[x + 1] + b[x + 1])
        out[0] = keep * own[0] + rate * (own[-1] + own[1] + a[0] + b[0])
        out[-1] = keep * own[-1] + rate * (own[-2] + own[0] + a[-1] + b[-1])


def heat(job: Job) -> Work:
    rate = float32(job.params["rate"])
    return job.ping_pong(lambda src, dst: _heat(src, dst, rate))


@inline
def _laplacian(rows: tuple[Array, Array, Array], left: int, x: int, right: int) -> float32:
    above, own, below = rows
    return float32(own[left] + own[right] + above[x] + below[x] - float32(4) * own[x])


@inline
def _react(
    u: tuple[Array, Array, Array],
    v: tuple[Array, Array, Array],
    at: tuple[int, int, int],
    feed: float32,
    kill: float32,
) -> tuple[float32, float32]:
    left, x, right = at
    a, b = u[1][x], v[1][x]
    return (
        a + float32(0.2) * _laplacian(u, left, x, right) - a * b * b + feed * (float32(1) - a),
        b + float32(0.1) * _laplacian(v, left, x, right) + a * b * b - (feed + kill) * b,
    )


@parallel
def _reaction(u: Array, v: Array, to_u: Array, to_v: Array, feed: float32, kill: float32) -> None:
    height, width = u.shape
    for y in prange(height):
        above, below, last = max(y - 1, 0), min(y + 1, height - 1), width - 1
        us, vs = (u[above], u[y], u[below]), (v[above], v[y], v[below])
        out_u, out_v = to_u[y], to_v[y]
        for x in range(width - 2):
            out_u[x + 1], out_v[x + 1] = _react(us, vs, (x, x + 1, x + 2), feed, kill)
        out_u[0], out_v[0] = _react(us, vs, (0, 0, 1), feed, kill)
        out_u[last], out_v[last] = _react(us, vs, (last - 1, last, last), feed, kill)


def reaction(job: Job) -> Work:
    feed, kill = float32(job.params["feed"]), float32(job.params["kill"])
    return job.ping_pong(lambda u, v, to_u, to_v: _reaction(u, v, to_u, to_v, feed, kill))


@parallel
def _pressure(src: Array, dst: Array, divergence: Array) -> None:
    depth, height, width = src.shape
    sixth = float32(1 / 6)
    for z in prange(depth):
        for y in range(height):
            own, out, e = src[z, y], dst[z, y], divergence[z, y]
            a, b = src[z, max(y - 1, 0)], src[z, min(y + 1, height - 1)]
            c, d = src[max(z - 1, 0), y], src[min(z + 1, depth - 1), y]
            for x in range(width - 2):
                i = x + 1
                out[i] = (own[x] + own[x + 2] + a[i] + b[i] + c[i] + d[i] - e[i]) * sixth
            out[0] = (own[0] + own[1] + a[0] + b[0] + c[0] + d[0] - e[0]) * sixth
            out[-1] = (own[-1] + own[-2] + a[-1] + b[-1] + c[-1] + d[-1] - e[-1]) * sixth


def pressure(job: Job) -> Work:
    return job.ping_pong(lambda src, dst: _pressure(src, dst, job.inputs[1]))


@parallel
def _gravity(axes: Array, mass: Array, force: Array, softening: float32) -> None:
    xs, ys, zs = axes[0], axes[1], axes[2]
    for i in prange(len(mass)):
        x, y, z, fx, fy, fz = xs[i], ys[i], zs[i], float32(0), float32(0), float32(0)
        for j in range(len(mass)):
            dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
            inverse = float32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + softening)
            pull = mass[j] * inverse * inverse * inverse
            fx, fy, fz = fx + dx * pull, fy + dy * pull, fz + dz * pull
        force[i, 0], force[i, 1], force[i, 2] = fx, fy, fz


def gravity(job: Job) -> Work:
    (points, mass), (force,) = job.inputs, job.outputs
    return lambda: _gravity(points.T.copy(), mass, force, float32(job.params["softening"]))


@parallel
def _denoise(src: Array, dst: Array, starts: Array, near: Array, sharpness: float32) -> None:
    for i in prange(len(starts) - 1):
        x, y, z = src[3 * i], src[3 * i + 1], src[3 * i + 2]
        mx, my, mz, total = float32(0), float32(0), float32(0), float32(1)
        for entry in range(uint32(starts[i]), uint32(starts[i + 1])):
            j = uint64(3) * uint32(near[entry])  # Unsigned, so that no index is tested for a sign.
            dx, dy, dz = src[j] - x, src[j + uint64(1)] - y, src[j + uint64(2)] - z
            weight = float32(1) / (float32(1) + sharpness * (dx * dx + dy * dy + dz * dz))
            mx, my, mz, total = mx + weight * dx, my + weight * dy, mz + weight * dz, total + weight
        dst[3 * i], dst[3 * i + 1], dst[3 * i + 2] = x + mx / total, y + my / total, z + mz / total


def denoise(job: Job) -> Work:
    _, starts, near = job.inputs
    sharpness = float32(job.params["sharpness"])
    return job.ping_pong(lambda a, b: _denoise(a.ravel(), b.ravel(), starts, near, sharpness))
