"""The device that all contenders share: its arrays, and waiting for it."""

import ctypes
import importlib
import math
from dataclasses import dataclass
from functools import cache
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
        cupy.cuda.Device(self._ordinal).use()
        return cupy

    def zeros(self, shape: Shape, dtype: np.dtype[Any]) -> Any:
        """An array that is aligned as well as ours are."""
        if self.gpu:
            return self.arrays.zeros(shape, dtype)
        size = math.prod(shape) * dtype.itemsize
        memory = np.zeros(size + CACHE_LINE, np.uint8)
        return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)

    def wait(self) -> None:
        """Waits for all that any contender has queued. On the CPU, calls return when done."""
        if self.gpu:
            _driver("cuCtxSetCurrent", _primary_context(self._ordinal))
            _driver("cuCtxSynchronize")

    @property
    def _ordinal(self) -> int:
        return int(self.id.removeprefix("cuda:"))


def _driver(function: str, *arguments: object) -> None:
    if code := getattr(_library(), function)(*arguments):
        raise RuntimeError(f"{function} failed with CUDA error {code}")


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@cache
def _primary_context(ordinal: int) -> ctypes.c_void_p:
    """The one that kernbind, CuPy and PyTorch all use."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _driver("cuInit", 0)
    _driver("cuDeviceGet", ctypes.byref(device), ordinal)
    _driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context
