"""Masked SIMD C, with OpenMP."""

from pathlib import Path

from job import Job, Work
from simd_build import call

SOURCES = Path(__file__).parent / "simd"


def mandelbrot(job: Job) -> Work:
    (dst,) = job.outputs
    return call(SOURCES / "mandelbrot.c", dst, *dst.shape[::-1], int(job.params["limit"]))


def march(job: Job) -> Work:
    (dst,) = job.outputs
    return call(SOURCES / "march.c", dst, *dst.shape[::-1], int(job.params["steps"]))


def median(job: Job) -> Work:
    (src,), (dst,) = job.inputs, job.outputs
    return call(SOURCES / "median.c", src, dst, *dst.shape[::-1])
