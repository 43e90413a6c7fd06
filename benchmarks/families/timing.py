"""Steady-state timing, the same for every contender."""

import time
from collections.abc import Callable

from device import Device

BATCH_SECONDS = 0.02
MOST_CALLS = 200


def batch(device: Device, work: Callable[[], object], calls: int) -> float:
    """Seconds for each of some calls. A GPU queues them, which hides the host's share."""
    device.wait()
    start = time.perf_counter()
    for _ in range(calls):
        work()  # Dropped at once, so that the next call has its memory, as a peer's does.
    device.wait()
    return (time.perf_counter() - start) / calls


def best(device: Device, work: Callable[[], object], budget: float) -> float:
    """The best of as many batches as fit `budget` seconds: three at least, unless they are slow."""
    start = time.perf_counter()
    times = [batch(device, work, 1)]
    while time.perf_counter() - start < budget * (1 if len(times) > 3 else 4):
        times.append(batch(device, work, min(int(BATCH_SECONDS / min(times)) + 1, MOST_CALLS)))
    return min(times)
