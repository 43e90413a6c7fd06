"""OpenCV, writing into arrays that it is given."""

import cv2
from job import Job, Work

from . import coefficients


def tissue(job: Job) -> Work:
    scan, mask = (array.reshape(len(array), -1) for array in job.inputs)
    counts, peak = job.outputs

    def work() -> None:
        counts[:] = cv2.calcHist([scan], [0], mask, [64], [0, 65536]).ravel()
        peak.fill(cv2.norm(scan, cv2.NORM_INF, mask))

    return work


def gabor(job: Job) -> Work:
    (src,), (dst,) = job.inputs, job.outputs
    weights = coefficients.gabor(job)

    def work() -> None:
        cv2.filter2D(src, -1, weights, dst=dst, borderType=cv2.BORDER_REFLECT)
        cv2.absdiff(dst, 0, dst=dst)

    return work


def binomial(job: Job) -> Work:
    (src,), (dst,) = job.inputs, job.outputs
    return lambda: cv2.GaussianBlur(src, (3, 3), 0, dst=dst, borderType=cv2.BORDER_REPLICATE)


def quarter(job: Job) -> Work:
    (src,), (dst,) = job.inputs, job.outputs
    return lambda: cv2.rotate(src, cv2.ROTATE_90_CLOCKWISE, dst=dst)
