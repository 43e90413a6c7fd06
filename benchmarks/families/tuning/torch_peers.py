"""PyTorch's tensor operations, through torch.compile."""

import torch
from job import Job, Work
from torch_build import compiled, shifts

SMOOTH = ((-1, 1), (0, 2), (1, 1))


def _box(picture: torch.Tensor) -> torch.Tensor:
    at = shifts(picture, 1, "replicate")
    return sum(at(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1))


def edges(job: Job) -> Work:
    gain = job.params["gain"]

    def steps(src: torch.Tensor) -> torch.Tensor:
        at = shifts(_box(src) / 9, 1, "replicate")
        gx = sum(weight * (at(1, i) - at(-1, i)) for i, weight in SMOOTH)
        gy = sum(weight * (at(i, 1) - at(i, -1)) for i, weight in SMOOTH)
        edge = (torch.sqrt(gx * gx + gy * gy) * gain).clamp(max=1)
        return edge * (2 - edge)

    return compiled(job, steps)


def corners(job: Job) -> Work:
    k = job.params["k"]

    def steps(src: torch.Tensor) -> torch.Tensor:
        at = shifts(src, 1, "replicate")
        gx, gy = (at(1, 0) - at(-1, 0)) / 2, (at(0, 1) - at(0, -1)) / 2
        xx, yy, xy = _box(gx * gx), _box(gy * gy), _box(gx * gy)
        return xx * yy - xy * xy - k * (xx + yy) * (xx + yy)

    return compiled(job, steps)
