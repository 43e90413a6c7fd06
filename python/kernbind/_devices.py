"""The devices that run kernels."""

from typing import NamedTuple

from . import _native


class Device(NamedTuple):
    """A device. Give its `id` as `device=`."""

    id: str
    """Such as `cuda:0` or `opencl:0`."""
    name: str
    kind: str
    """`cpu`, `gpu` or `accelerator`."""


def devices() -> list[Device]:
    """Return every device that can run kernels."""
    return [Device(*device) for device in _native.devices()]
