"""What the kernels work out from their parms, and the peers are handed ready."""

import numpy as np
from harness import Array
from job import Job


def gabor(job: Job) -> Array:
    reach, wavelength = job.params["reach"], job.params["wavelength"]
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    envelope = np.exp(-(dx**2 + 2 * dy**2) / reach**2)
    return np.asarray(envelope * np.cos(2 * np.pi * (dx + dy / 2) / wavelength), np.float32)
