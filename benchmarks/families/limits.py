"""What a GPU takes only to move the bytes of one iteration."""

from cuda_build import INCLUDE, striding
from job import Job, Work


def copy(job: Job) -> Work:
    """As much traffic as reading the inputs and writing the outputs once."""
    size = sum(array.nbytes for array in (*job.inputs, *job.outputs)) // 32 * 16
    source, target = (job.device.arrays.zeros(size, "uint8") for _ in range(2))
    return lambda: target.data.copy_from_device_async(source.data, size)


def read(job: Job) -> Work:
    quads = sum(array.nbytes for array in job.inputs) // 16
    source = job.device.arrays.zeros(4 * quads, "uint32")
    launch = striding(INCLUDE / "one_read.cu", count=quads)
    return lambda: launch(source, job.outputs[0])
