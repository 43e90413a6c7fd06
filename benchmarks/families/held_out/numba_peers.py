"""Numba on all cores, with inner loops that it can vectorise. Iterations are a pass each."""

import numpy as np
from harness import Array
from job import Job, Work
from numba import prange
from numba_build import PARTS, parallel
from numpy import float32

BLOCK = 256


@parallel
def _tissue(scan: Array, mask: Array, counts: Array, peaks: Array) -> None:
    for part in prange(PARTS):
        first, end = len(scan) * part // PARTS, len(scan) * (part + 1) // PARTS
        values, kept, own, peak = scan[first:end], mask[first:end], counts[part], np.uint16(0)
        own[:] = 0
        for i in range(len(values)):
            own[values[i] >> 10] += kept[i] != 0
        for i in range(len(values)):
            peak = max(peak, np.uint16(values[i] * (kept[i] != 0)))
        peaks[part] = peak


def tissue(job: Job) -> Work:
    scan, mask = (array.ravel() for array in job.inputs)
    counts, peaks = np.zeros((PARTS, 64), np.int32), np.zeros(PARTS, np.int32)

    def work() -> None:
        _tissue(scan, mask, counts, peaks)
        counts.sum(axis=0, out=job.outputs[0])
        job.outputs[1].fill(peaks.max())

    return work


@parallel
def _wave(h: Array, v: Array, to_h: Array, to_v: Array, stiffness: Array, damping: float32) -> None:
    height, width = h.shape
    zeros, quarter = np.zeros(width, float32), float32(0.25)
    for y in prange(height):
        a = h[np.int64(y) - 1] if y > 0 else zeros
        b = h[np.int64(y) + 1] if y < height - 1 else zeros
        own, speed, k, out_h, out_v = h[y], v[y], stiffness[y], to_h[y], to_v[y]
        for x in range(width - 2):
            i = x + 1
            pull = quarter * (own[x] + own[x + 2] + a[i] + b[i]) - own[i]
            moved = damping * speed[i] + k[i] * pull
            out_h[i], out_v[i] = own[i] + moved, moved
        for i, inner in ((0, 1), (width - 1, width - 2)):
            moved = damping * speed[i] + k[i] * (quarter * (own[inner] + a[i] + b[i]) - own[i])
            out_h[i], out_v[i] = own[i] + moved, moved


def wave(job: Job) -> Work:
    stiffness, damping = job.inputs[2], float32(job.params["damping"])
    return job.ping_pong(lambda h, v, to_h, to_v: _wave(h, v, to_h, to_v, stiffness, damping))


@parallel
def _nearest(points: Array, sites: Array, label: Array) -> None:
    """A block of points at a time, since the search itself cannot be vectorised."""
    for block in prange((len(points) + BLOCK - 1) // BLOCK):
        own = points[block * BLOCK : (block + 1) * BLOCK]
        xs, ys, zs = own[:, 0].copy(), own[:, 1].copy(), own[:, 2].copy()
        best, which = np.full(len(own), 3e38, float32), np.zeros(len(own), np.int32)
        for site in range(len(sites) // 3):
            x, y, z = sites[3 * site], sites[3 * site + 1], sites[3 * site + 2]
            for i in range(len(xs)):
                dx, dy, dz = x - xs[i], y - ys[i], z - zs[i]
                distance, before = dx * dx + dy * dy + dz * dz, best[i]
                which[i] = max(which[i], np.int32(site * (distance < before)))
                best[i] = min(distance, before)
        for i in range(len(xs)):
            label[block * BLOCK + i] = which[i]


def nearest(job: Job) -> Work:
    return lambda: _nearest(job.inputs[0], job.inputs[1], job.outputs[0])
