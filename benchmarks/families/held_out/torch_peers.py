"""PyTorch's tensor operations, through torch.compile."""

import torch
from job import Job, Work
from torch_build import compiled

TAPS = ((-2, 1 / 16), (-1, 4 / 16), (0, 6 / 16), (1, 4 / 16), (2, 1 / 16))


def ridges(job: Job) -> Work:
    amount = job.params["amount"]

    def steps(src: torch.Tensor) -> torch.Tensor:
        rows: torch.Tensor = sum(weight * src.roll(i, 1) for i, weight in TAPS)
        soft: torch.Tensor = sum(weight * rows.roll(i, 0) for i, weight in TAPS)
        bend: torch.Tensor = 4 * soft - sum(soft.roll(i, axis) for i in (-1, 1) for axis in (0, 1))
        return soft + amount * bend.clamp(min=0)

    return compiled(job, steps)
