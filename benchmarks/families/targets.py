"""The contenders, and for each family of kernels the least speed that is wanted over them."""

from dataclasses import dataclass

from harness import COPY

NUMBA, OPENCV, HALIDE, TAICHI, SIMD = "Numba", "OpenCV", "Halide", "Taichi", "SIMD C"
CUDA, TORCH = "CUDA", "torch.compile"
READ, BEST = "one read", "the best peer"
# These only move the bytes, so they are not peers.
LIMITS = (COPY, READ)
# Within this of a peer counts as level with it.
LEVEL = 0.9


@dataclass(frozen=True)
class Family:
    name: str
    cpu: dict[str, float]
    gpu: dict[str, float]


REDUCTIONS = Family("reductions", {NUMBA: 1, OPENCV: 1}, {READ: 1 / 1.5})
PARM_LOOPS = Family("parm-loops", {OPENCV: 1.5}, {CUDA: 1 / 1.25})
CHAINS = Family("chains", {HALIDE: LEVEL}, {CUDA: 1 / 1.25, TORCH: 2})
ITERATED = Family("iterated", {BEST: 2}, {COPY: 3})
ITERATED_3D = Family("iterated", {}, {COPY: 1})
BRANCHES = Family("branches", {SIMD: 1 / 1.25}, {CUDA: LEVEL})
PAIRS = Family("pairs", {NUMBA: 1, TAICHI: 1}, {CUDA: 1 / 1.25})
NARROW = Family("narrow", {OPENCV: 2}, {COPY: 1 / 1.5})
TURNS = Family("turns", {OPENCV: 1}, {COPY: 1 / 1.25})
