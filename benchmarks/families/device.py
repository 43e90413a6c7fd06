"""The device that all contenders share: its arrays, and waiting for it."""

import importlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from row import Shape

import kernbind as kb

CACHE_LINE = 64


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    gpu: bool

    @staticmethod
    def find(wanted: str) -> "Device":
        for device in kb.devices():
            gpu = device.driver == "cuda"
            if wanted in (device.id, device.kind) and (gpu or device.kind == "cpu"):
                return Device(device.id, device.name, gpu)
        raise SystemExit(f"`{wanted}` is neither a CPU nor a CUDA device of this machine")

    @property
    def arrays(self) -> Any:
        """NumPy, or CuPy set to this device."""
        if not self.gpu:
            return np
        cupy = importlib.import_module("cupy")
        cupy.cuda.Device(int(self.id.removeprefix("cuda:"))).use()
        return cupy

    def zeros(self, shape: Shape, dtype: np.dtype[Any]) -> Any:
        """An array that is aligned as well as ours are."""
        if self.gpu:
            return self.arrays.zeros(shape, dtype)
        size = math.prod(shape) * dtype.itemsize
        memory = np.zeros(size + CACHE_LINE, np.uint8)
        return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)

    def wait(self, result: object) -> None:
        """Waits for the call that gave `result`, and those before it. The CPU's calls block."""
        if self.gpu and isinstance(result, kb.Results):
            _ = result.result.__cuda_array_interface__
        elif self.gpu:
            self.arrays.cuda.Device().synchronize()
