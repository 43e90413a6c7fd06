"""Taichi on the CPU, with sizes and parms as constants."""

# Taichi takes a return annotation for a type of its own.
# mypy: allow-incomplete-defs, allow-untyped-defs, allow-untyped-decorators

from job import Job, Work
from taichi_build import Floats, Ints, ti


def gravity(job: Job) -> Work:
    (points, masses), (forces,) = job.inputs, job.outputs
    count, softening = len(points), job.params["softening"]

    @ti.kernel
    def pull(axes: Floats, mass: Floats, force: Floats):
        for i in range(count):
            own, total = (
                ti.Vector([axes[i], axes[count + i], axes[2 * count + i]]),
                ti.Vector([0.0] * 3),
            )
            for j in range(count):
                d = ti.Vector([axes[j], axes[count + j], axes[2 * count + j]]) - own
                inverse = ti.rsqrt(d.dot(d) + softening)
                total += d * (mass[j] * inverse * inverse * inverse)
            force[3 * i], force[3 * i + 1], force[3 * i + 2] = total

    return lambda: pull(points.T.ravel(), masses, forces.ravel())


def denoise(job: Job) -> Work:
    points, *lists = job.inputs
    count, sharpness = len(points), job.params["sharpness"]

    @ti.kernel
    def step(src: Floats, dst: Floats, starts: Ints, near: Ints):
        for i in range(count):
            own = ti.Vector([src[3 * i], src[3 * i + 1], src[3 * i + 2]])
            moved, total = ti.Vector([0.0, 0.0, 0.0]), 1.0
            for entry in range(starts[i], starts[i + 1]):
                j = 3 * near[entry]
                edge = ti.Vector([src[j], src[j + 1], src[j + 2]]) - own
                weight = 1 / (1 + sharpness * edge.dot(edge))
                moved += weight * edge
                total += weight
            dst[3 * i], dst[3 * i + 1], dst[3 * i + 2] = own + moved / total

    return job.ping_pong(lambda a, b: step(a.ravel(), b.ravel(), *lists))
