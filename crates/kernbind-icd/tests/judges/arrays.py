"""PyOpenCL's arrays, reductions and scans on both devices of a board, against NumPy."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from pyopencl.scan import InclusiveScanKernel


def main() -> None:
    (platform,) = cl.get_platforms()
    context = cl.Context(platform.get_devices(cl.device_type.ACCELERATOR))
    first, second = (cl.CommandQueue(context, device) for device in context.devices)
    random = np.random.default_rng(5)
    x, y = random.random((2, 100_003), dtype=np.float32)
    counts = random.integers(-99, 100, x.size, dtype=np.int32)

    device_x, device_y = cl_array.to_device(first, x), cl_array.to_device(first, y)
    mixed = 2 * device_x + device_y
    np.testing.assert_allclose(mixed.get(), 2 * x + y, rtol=1e-6)
    np.testing.assert_array_equal(device_x[1001:2003].get(), x[1001:2003])

    # The other device takes over arrays that the first one made.
    dot = cl_array.dot(mixed.with_queue(second), device_y.with_queue(second))
    np.testing.assert_allclose(dot.get(), (2.0 * x + y).astype(float) @ y, rtol=1e-4)

    device_counts = cl_array.to_device(second, counts)
    np.testing.assert_equal(cl_array.sum(device_counts).get(), counts.sum())
    scan = InclusiveScanKernel(context, np.int32, "a+b", neutral="0")
    scan(device_counts, queue=first)
    np.testing.assert_array_equal(device_counts.get(first), counts.cumsum())
    np.testing.assert_array_equal(device_counts.map_to_host(first), counts.cumsum())


if __name__ == "__main__":
    main()
