"""Masked SIMD C, with OpenMP."""

from pathlib import Path

from job import Job, Work
from simd_build import call


def clouds(job: Job) -> Work:
    (dst,), source = job.outputs, Path(__file__).parent / "simd" / "clouds.c"
    return call(source, dst, *dst.shape[::-1], int(job.params["octaves"]), job.params["cover"])
