"""What the torch.compile peers share."""

from collections.abc import Callable

import torch
from job import Job, Work


def compiled(job: Job, steps: Callable[[torch.Tensor], torch.Tensor]) -> Work:
    fast = torch.compile(steps, dynamic=False, fullgraph=True)
    src = torch.from_dlpack(job.inputs[0])

    def work() -> None:
        job.outputs.clear()  # So that this result has the last one's memory.
        job.outputs.append(fast(src))

    return work


def shifts(picture: torch.Tensor, halo: int, border: str) -> Callable[[int, int], torch.Tensor]:
    """The picture as seen from `dx` and `dy` away."""
    height, width = picture.shape
    padded = torch.nn.functional.pad(picture[None], (halo,) * 4, mode=border)[0]
    return lambda dx, dy: padded[halo + dy : halo + dy + height, halo + dx : halo + dx + width]
