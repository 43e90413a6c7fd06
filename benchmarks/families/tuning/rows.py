"""The rows that the compiler is tuned on."""

import math

import targets
from inputs import noise, pixels, sheet
from row import UNNAMED, Inputs, Row, Shape, Sizes
from targets import HALIDE, NUMBA, OPENCV, SIMD, TAICHI

SMALL = (1031, 1100)
SQUARE = Sizes((4096, 4096), (8192, 8192), SMALL)
ODD = Sizes((3001, 4099), (6007, 8191), (1031, 1101))
# A GPU reads 8192² floats in the time that two calls from Python take.
READ_ONLY = Sizes((4096, 4096), (16384, 8192), SMALL)


def one_grid(shape: Shape) -> Inputs:
    return {UNNAMED: noise(shape)}


def width_and_height(shape: Shape) -> Shape:
    return shape[::-1]


ROWS = [
    Row(
        "total",
        "a sum by `atomic_add_float`",
        targets.REDUCTIONS,
        READ_ONLY,
        one_grid,
        (NUMBA, OPENCV),
        outputs=("total",),
        tolerance=2e-4,
    ),
    Row(
        "histogram",
        "256 bins",
        targets.REDUCTIONS,
        READ_ONLY,
        one_grid,
        (NUMBA, OPENCV),
        outputs=("bins",),
        params={"low": 0, "high": 1},
        tolerance=0,
    ),
    Row(
        "bounds",
        "the box and count of some points, explicit",
        targets.REDUCTIONS,
        Sizes((6_000_011,), (40_000_003,), (1_100_003,)),
        lambda shape: {"P": noise((*shape, 3))},
        (NUMBA,),
        outputs=("low", "high", "count"),
        params={"level": 0.25},
        tolerance=0,
    ),
    Row(
        "blur",
        "a Gaussian in two steps, radius 8",
        targets.PARM_LOOPS,
        SQUARE,
        one_grid,
        (OPENCV, HALIDE),
        params={"radius": 8, "sigma": 3},
    ),
    Row(
        "cone",
        "a round filter, radius 3",
        targets.PARM_LOOPS,
        ODD,
        one_grid,
        (OPENCV, HALIDE),
        params={"radius": 3},
    ),
    Row(
        "edges",
        "a 3×3 mean, Sobel and a curve",
        targets.CHAINS,
        SQUARE,
        one_grid,
        (HALIDE, OPENCV),
        params={"gain": 2},
    ),
    Row(
        "corners",
        "Harris's corners in three steps",
        targets.CHAINS,
        ODD,
        one_grid,
        (HALIDE,),
        outputs=("response",),
        params={"k": 0.04},
    ),
    Row(
        "heat",
        "five points, wrapped",
        targets.ITERATED,
        SQUARE,
        lambda shape: {"heat": noise(shape)},
        (NUMBA, HALIDE),
        outputs=("heat",),
        params={"rate": 0.2},
        iterations=48,
    ),
    Row(
        "reaction",
        "reaction-diffusion, two fields",
        targets.ITERATED,
        Sizes((2999, 4001), (5999, 8001), (1031, 1101)),
        lambda shape: {"u": noise(shape), "v": noise(shape, skip=12345) / 4},
        (NUMBA, HALIDE),
        outputs=("u", "v"),
        params={"feed": 0.037, "kill": 0.06},
        iterations=48,
    ),
    Row(
        "pressure",
        "Jacobi in 3D, with a source",
        targets.ITERATED_3D,
        Sizes((251, 255, 259), (401, 509, 515), (101, 103, 107)),
        lambda shape: {"pressure": noise(shape), "divergence": noise(shape, skip=12345)},
        (NUMBA, HALIDE),
        outputs=("pressure",),
        iterations=24,
    ),
    Row(
        "mandelbrot",
        "an escape-time fractal",
        targets.BRANCHES,
        Sizes((2048, 2048), (4096, 4096), (515, 601)),
        lambda shape: {},
        (SIMD,),
        params={"limit": 256},
        size=width_and_height,
        tolerance=0,
        outliers=0.01,
    ),
    Row(
        "march",
        "a ray marcher",
        targets.BRANCHES,
        Sizes((1080, 1920), (4320, 7680), (401, 601)),
        lambda shape: {},
        (SIMD,),
        params={"steps": 96},
        size=width_and_height,
        tolerance=1e-3,
        outliers=1e-3,
    ),
    Row(
        "median",
        "a 3×3 median by insertion sort",
        targets.BRANCHES,
        ODD,
        one_grid,
        (SIMD, OPENCV),
        tolerance=0,
    ),
    Row(
        "gravity",
        "all pairs of points",
        targets.PAIRS,
        Sizes((8192,), (65536,), (2003,)),
        lambda shape: {"P": noise((*shape, 3)), "mass": noise(shape, skip=12345)},
        (NUMBA, TAICHI),
        outputs=("force",),
        params={"softening": 0.01},
    ),
    Row(
        "denoise",
        "weighted smoothing over a mesh's neighbours",
        targets.PAIRS,
        Sizes((1001, 1003), (1501, 1503), (301, 303)),
        lambda shape: {UNNAMED: sheet(shape)},
        (NUMBA, TAICHI),
        outputs=("P",),
        params={"sharpness": 2},
        iterations=10,
    ),
    Row(
        "sharpen",
        "five points on 8-bit RGB",
        targets.NARROW,
        SQUARE,
        lambda shape: {UNNAMED: pixels((*shape, 3))},
        (OPENCV,),
        tolerance=0,
    ),
    Row(
        "nv12",
        "video's two planes to 8-bit RGB",
        targets.NARROW,
        Sizes((4320, 7680), (8640, 15360), (1030, 1100)),
        lambda shape: {
            "luma": pixels(shape),
            "chroma": pixels((shape[0] // 2, shape[1] // 2, 2), seed=2),
        },
        (OPENCV,),
        pictures=True,
        tolerance=1.5 / 255,
    ),
    Row(
        "transpose",
        "a transpose",
        targets.TURNS,
        SQUARE,
        one_grid,
        (OPENCV, HALIDE),
        size=lambda shape: shape,
        tolerance=0,
    ),
    Row(
        "warp",
        "a bilinear turn and zoom",
        targets.TURNS,
        SQUARE,
        one_grid,
        (OPENCV,),
        params={"angle": math.radians(20), "zoom": 1.1},
        tolerance=5e-3,
        looser={OPENCV: 0.04},  # Some versions round positions to 1/32 of a pixel.
    ),
]
