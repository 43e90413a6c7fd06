"""The cost of calling a compiled kernel on small data that is already on the device.

python benchmarks/python/calls.py [--device cuda:0]
"""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import kernbind as kb

SCALE = kb.Kernel("#bind layer &x float\n#bind parm gain float val=1\n@KERNEL { @x *= @gain; }")
CALLS, ROUNDS = 1000, 7


def measure(label: str, call: Callable[[int], Any], finish: Callable[[Any], object]) -> None:
    """Print the time for each call, counting the wait for the device after the last."""
    finish(call(0))
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for index in range(CALLS):
            last = call(index)
        finish(last)
        times.append((time.perf_counter() - start) / CALLS * 1e6)
    spread = f"{min(times):.1f} to {max(times):.1f}"
    print(f"{label:52}{statistics.median(times):7.1f} µs  ({spread})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time calls of a compiled kernel.")
    parser.add_argument("--device", default="auto")
    data = kb.array(np.ones((64, 64), np.float32), parser.parse_args().device)
    print(f"64×64 floats on {data.device}; the median of {ROUNDS} rounds of {CALLS} calls")

    measure("kernbind data", lambda _: SCALE.run({"x": data})["x"], np.asarray)
    measure(
        "kernbind data, a new parameter each time",
        lambda index: SCALE.run({"x": data}, params={"gain": index})["x"],
        np.asarray,
    )
    if importlib.util.find_spec("torch") is None:
        return
    import torch

    tensor = torch.from_dlpack(data).clone()
    measure("a PyTorch tensor in", lambda _: SCALE.run({"x": tensor})["x"], np.asarray)
    measure(
        "a PyTorch tensor in, and one out",
        lambda _: torch.from_dlpack(SCALE.run({"x": tensor})["x"]),
        torch.Tensor.cpu,
    )
    measure("for comparison: PyTorch's own `tensor * 2`", lambda _: tensor * 2, torch.Tensor.cpu)


if __name__ == "__main__":
    main()
