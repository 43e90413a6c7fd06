"""Taichi on the CPU, with sizes as constants."""

# Taichi takes a return annotation for a type of its own.
# mypy: allow-incomplete-defs, allow-untyped-defs, allow-untyped-decorators

from job import Job, Work
from taichi_build import Floats, Ints, ti


def nearest(job: Job) -> Work:
    points, table = job.inputs
    count, entries = len(points), len(table) // 3

    @ti.kernel
    def search(p: Floats, sites: Floats, label: Ints):
        for i in range(count):
            own, best, which = ti.Vector([p[3 * i], p[3 * i + 1], p[3 * i + 2]]), 3e38, -1
            for s in range(entries):
                d = ti.Vector([sites[3 * s], sites[3 * s + 1], sites[3 * s + 2]]) - own
                if d.dot(d) < best:
                    best, which = d.dot(d), s
            label[i] = which

    return lambda: search(points.ravel(), table, job.outputs[0])
