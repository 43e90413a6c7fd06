"""Run a compute kernel on video, images, meshes, volumes and arrays, with no host code.

>>> import kernbind as kb
>>> double = kb.Kernel("#bind layer &x float\\n@KERNEL { @x *= 2; }")
>>> double.run({"x": [[1.0, 2.0]]})["x"].numpy()
array([[2., 4.]])
"""

import atexit as _atexit
import os as _os

from . import _native
from ._data import Data, array, image, lists, mesh, read, volume, write
from ._devices import Device, devices
from ._errors import (
    BindingError,
    CheckError,
    DeviceError,
    Error,
    FileError,
    KernelError,
    UnknownNameError,
    UsageError,
)
from ._pipeline import Kernel, Pipeline, builtin, builtins
from ._results import Results, Stats
from ._torch import torch_op
from ._video import Batch, Batches, Video, VideoInfo, watermark
from ._writer import VideoWriter

__all__ = [
    "Batch",
    "Batches",
    "BindingError",
    "CheckError",
    "Data",
    "Device",
    "DeviceError",
    "Error",
    "FileError",
    "Kernel",
    "KernelError",
    "Pipeline",
    "Results",
    "Stats",
    "UnknownNameError",
    "UsageError",
    "Video",
    "VideoInfo",
    "VideoWriter",
    "array",
    "builtin",
    "builtins",
    "devices",
    "image",
    "lists",
    "mesh",
    "read",
    "torch_op",
    "volume",
    "watermark",
    "write",
]
__version__: str = _native.VERSION

_atexit.register(_native.note_exit)
if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(after_in_child=_native.note_fork)
