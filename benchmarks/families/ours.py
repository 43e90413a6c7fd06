"""A row as kernbind runs it."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from agreement import compare
from device import Device
from harness import Array
from meshes import Mesh
from row import UNNAMED, Row, Shape

import kernbind as kb


class Ours:
    """The steps, with their inputs on the device."""

    def __init__(self, row: Row, shape: Shape, device: Device) -> None:
        self.row, self.device = row, device
        self.sources = row.inputs(shape)
        self.data = {
            name: kb.array(self._described(source), device.id)
            for name, source in self.sources.items()
        }
        self._named = {name: data for name, data in self.data.items() if name != UNNAMED}
        self._unnamed = [data for name, data in self.data.items() if name == UNNAMED]
        self._size = row.size(shape) if row.size else None
        self._steps = kb.Pipeline.open(row.steps).using(row.params, iterations=row.iterations)
        if self._size:
            self._steps = self._steps.using(size=self._size)

    def _described(self, source: Array | Mesh) -> Array | kb.Data:
        if isinstance(source, Mesh):
            return kb.read(source.path)
        return kb.image(source) if self.row.pictures else source

    def run(self) -> kb.Results:
        return self._steps.run(*self._unnamed, self._named, device=self.device.id)

    def outputs(self) -> list[kb.Data]:
        results = self.run()
        return [results[name] for name in self.row.outputs]

    def check(self) -> None:
        """Raises unless the plainest code gives the same result."""
        plain = self._steps.run(
            *self._unnamed, self._named, device=self.device.id, no_optimize=True
        )
        compare(
            self.row,
            [output.numpy() for output in self.outputs()],
            [plain[name].numpy() for name in self.row.outputs],
            self.row.tolerance,
        )

    def show(self, command: str) -> int:
        """Prints the plan and the generated code, and returns the command's exit status."""
        words = [command, "show", self.row.steps, "--device", self.device.id, "-o", "null"]
        words += ["-n", str(self.row.iterations)]
        words += [f"-p{name}={value}" for name, value in self.row.params.items()]
        words += ["--size", "x".join(map(str, self._size))] if self._size else []
        with tempfile.TemporaryDirectory() as folder:
            for index, (name, source) in enumerate(self.sources.items()):
                path = Path(folder, f"{index}.npy")
                if isinstance(source, Mesh):
                    path = source.path
                elif self.row.pictures:
                    self.data[name].write(path := path.with_suffix(".tif"))
                else:
                    np.save(path, source)
                words += ["-i", path if name == UNNAMED else f"{name}={path}"]
            return subprocess.run([str(word) for word in words]).returncode
