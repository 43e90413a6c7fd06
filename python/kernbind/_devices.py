"""The devices that run kernels."""

from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Device:
    """A device. Give its `id` as `device=`."""

    id: str
    """Such as `cuda:0` or `opencl:0`."""
    name: str
    """What its maker calls it."""
    kind: str
    """`cpu`, `gpu` or `accelerator`."""
    driver: str
    """Such as `cuda` or `opencl`."""


def devices() -> list[Device]:
    """Return every device that can run kernels."""
    return [Device(*device) for device in _native.devices()]
