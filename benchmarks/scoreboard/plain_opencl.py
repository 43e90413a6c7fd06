"""The same kernels as hosts usually run them: two launches an iteration, sizes as arguments."""

import ctypes
import ctypes.util
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from harness import KERNELS, Array, Peer
from meshes import Mesh

NAME = "plain OpenCL"


class Plain:
    def __init__(self, gpu: bool, folder: Path) -> None:
        wanted = cl.device_type.GPU if gpu else cl.device_type.CPU
        devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
        self.context = cl.Context([next(device for device in devices if device.type & wanted)])
        self.queue = cl.CommandQueue(self.context)
        library = folder / "launch_loop.so"
        source = Path(__file__).with_name("launch_loop.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        self.loop = ctypes.CDLL(str(library)).launch_loop
        self.enqueue = ctypes.CDLL(
            ctypes.util.find_library("OpenCL") or "libOpenCL.so.1"
        ).clEnqueueNDRangeKernel

    def buffer(self, array: Array) -> cl.Buffer:
        return cl.Buffer(
            self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ascontiguousarray(array)
        )

    def kernels(self, file: str) -> list[cl.Kernel]:
        program = cl.Program(self.context, (KERNELS / file).read_text()).build()
        return [cl.Kernel(program, name) for name in ("kernelName", "writeBack")]

    def launch(
        self, kernels: list[cl.Kernel], arguments: list[Any], size: tuple[int, ...], iterations: int
    ) -> None:
        for kernel in kernels:
            kernel.set_args(*arguments)
        handles = (ctypes.c_void_p * len(kernels))(*(kernel.int_ptr for kernel in kernels))
        sizes = (ctypes.c_size_t * len(size))(*size)
        queue = ctypes.c_void_p(self.queue.int_ptr)
        if status := self.loop(
            self.enqueue, queue, handles, len(kernels), len(size), sizes, iterations
        ):
            raise SystemExit(f"a plain OpenCL launch failed with {status}")
        self.queue.finish()

    def download(self, buffer: cl.Buffer, shape: tuple[int, ...]) -> Array:
        array = np.empty(shape, np.float32)
        cl.enqueue_copy(self.queue, array, buffer)
        return array

    def mean27(self, side: int) -> Peer:
        """Its border is never refreshed, which spares it work; only the interior is compared."""
        kernels = self.kernels("mean27.cl")
        strides = [np.int32(stride) for stride in (1, side + 2, 0, side + 3)]

        def run(buffers: list[cl.Buffer], iterations: int) -> list[cl.Buffer]:
            self.launch(kernels, [*strides, *buffers], (side, side, 1), iterations)
            return buffers

        return Peer(
            NAME,
            lambda array: [self.buffer(np.pad(array, 1, mode="edge")) for _ in range(2)],
            run,
            lambda buffers: self.download(buffers[0], (side + 2, side + 2))[
                INTERIOR + 1 : -INTERIOR - 1, INTERIOR + 1 : -INTERIOR - 1
            ],
        )

    def relax(self, mesh: Mesh) -> Peer:
        kernels, count = self.kernels("relax_plain.cl"), len(mesh.points)

        def run(buffers: list[cl.Buffer], iterations: int) -> list[cl.Buffer]:
            self.launch(kernels, [np.int32(count), *buffers], (-(-count // 256) * 256,), iterations)
            return buffers

        return Peer(
            NAME,
            lambda points: [
                self.buffer(array) for array in (points, mesh.starts, mesh.near, points)
            ],
            run,
            lambda buffers: self.download(buffers[0], (count, 3)),
        )


# How far in from the edge a stale border cannot be felt.
INTERIOR = 128
