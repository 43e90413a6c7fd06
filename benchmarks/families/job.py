"""What a peer is given, and how it is found."""

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from device import Device
from harness import COPY
from row import Row
from targets import CUDA, HALIDE, NUMBA, OPENCV, READ, SIMD, TAICHI, TORCH

Work = Callable[[], object]

# Each contender's module, and the library that it needs.
MODULES = {
    NUMBA: ("numba_peers", "numba"),
    OPENCV: ("opencv_peers", "cv2"),
    HALIDE: ("halide_peers", "halide"),
    TAICHI: ("taichi_peers", "taichi"),
    SIMD: ("simd_peers", "ctypes"),
    CUDA: ("cuda_peers", "cupy"),
    TORCH: ("torch_peers", "torch"),
    COPY: ("limits", "cupy"),
    READ: ("limits", "cupy"),
}


@dataclass
class Job:
    """Arrays on the device. A peer's work fills `outputs`, and leaves `inputs` as they are."""

    device: Device
    inputs: list[Any]
    outputs: list[Any]
    params: Mapping[str, float]
    iterations: int

    def scratch(self, like: Any) -> Any:
        return self.device.zeros(like.shape, like.dtype)

    def ping_pong(self, step: Callable[..., object], depth: int = 1) -> Work:
        """All the iterations, by a `step(*sources, *targets)` that does `depth` at a time."""
        passes, rest = divmod(self.iterations, depth)
        assert rest == 0
        buffers = [self.outputs, [self.scratch(output) for output in self.outputs]]

        def work() -> None:
            sources = self.inputs[: len(self.outputs)]
            for remaining in reversed(range(passes)):
                step(*sources, *buffers[remaining % 2])
                sources = buffers[remaining % 2]

        return work


def installed(contender: str) -> bool:
    return importlib.util.find_spec(MODULES[contender][1]) is not None


def prepare(contender: str, row: Row, job: Job) -> Work:
    module = MODULES[contender][0]
    if contender in (COPY, READ):
        function = getattr(importlib.import_module(module), "copy" if contender == COPY else "read")
    else:
        function = getattr(importlib.import_module(f"{row.group}.{module}"), row.name)
    work: Work = function(job)
    return work
