"""What the kernels work out from their parms, and the peers are handed ready."""

import math

import numpy as np
from harness import Array
from job import Job


def tent(job: Job) -> Array:
    radius = math.ceil(job.params["width"]) - 1
    weights = 1 - abs(np.arange(-radius, radius + 1)) / job.params["width"]
    return np.asarray(weights / weights.sum(), np.float32)
