"""What describes a row: the kernel, its data, its peers, and how closely they must agree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness import Array
from meshes import Mesh
from targets import BEST, CUDA, Family

Shape = tuple[int, ...]
Inputs = Mapping[str, Array | Mesh]
UNNAMED = ""


class Sizes(NamedTuple):
    """Shapes in NumPy's order. `small` is odd, and just large enough for every optimisation."""

    cpu: Shape
    gpu: Shape
    small: Shape


def width_and_height(shape: Shape) -> Shape:
    return shape[::-1]


@dataclass(frozen=True)
class Row:
    """`name` is also that of its file in `kernels`, and of its function in each peer's module."""

    name: str
    work: str
    family: Family
    sizes: Sizes
    inputs: Callable[[Shape], Inputs]
    cpu_peers: tuple[str, ...]
    outputs: tuple[str, ...] = ("dst",)
    params: Mapping[str, float] = field(default_factory=dict)
    iterations: int = 1
    size: Callable[[Shape], Shape] | None = None
    """The output's width and height, where no input gives them."""
    pictures: bool = False
    """Whether kernels see the inputs' integers as 0..1."""
    tolerance: float = 1e-4
    """The largest difference allowed, as a share of the output's largest number."""
    looser: Mapping[str, float] = field(default_factory=dict)
    """The tolerance of peers that round in a way of their own."""
    outliers: float = 0
    """The share of numbers that may differ by more, where rounding can change a branch."""
    group: str = "tuning"

    @property
    def steps(self) -> Path:
        (path,) = (Path(__file__).parent / self.group / "kernels").glob(f"{self.name}.*")
        return path

    def contenders(self, gpu: bool) -> list[str]:
        return list(dict.fromkeys([CUDA, *self.family.gpu]) if gpu else self.cpu_peers)

    def targets(self, gpu: bool) -> dict[str, float]:
        wanted = self.family.gpu if gpu else self.family.cpu
        return {name: wanted[name] for name in (*self.contenders(gpu), BEST) if name in wanted}
