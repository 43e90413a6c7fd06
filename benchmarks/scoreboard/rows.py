"""The rows of the scoreboard: the work, its sizes on each kind of device, and the targets."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import meshes
import numpy as np
import plain_opencl
from harness import COPY, KERNELS, OURS, REPEATS, Bench, Entry, Row, random, seconds

# Within this of a peer counts as level with it.
LEVEL = 0.9


@dataclass
class Rows:
    bench: Bench
    gpu: bool
    peers: Any

    @cached_property
    def plain(self) -> plain_opencl.Plain:
        return plain_opencl.Plain(self.gpu, self.bench.folder)

    def against(
        self,
        row: Row,
        step: str,
        shape: tuple[int, ...],
        peers: Callable[[], list[Any]],
        each: int = 1,
    ) -> Row:
        array = random(*shape)
        source = self.bench.save(array)
        result = self.bench.ours(row, step, source, each=each)
        for peer in peers():
            self.bench.peer(row, peer, source, result)
        self.bench.limit(row, self.peers.copier(array))
        return row

    def mean(self) -> Row:
        side = 8192 if self.gpu else 4096
        targets = (
            {COPY: 1 / 1.25, "CuPy": 4} if self.gpu else {"Halide": 2, "Numba": 2, "OpenCV": 2}
        )
        return self.against(
            Row(f"3×3 mean, {side}²", 1000 if self.gpu else 100, targets),
            "mean.cl",
            (side, side),
            self.peers.mean_peers,
        )

    def single_mean(self) -> Row:
        """Two iterations at a time are too few for temporal blocking."""
        side = 8192 if self.gpu else 4096
        targets = {COPY: 1 / 1.25} if self.gpu else {"Halide": LEVEL, "Numba": LEVEL, "OpenCV": 2}
        row = Row(f"3×3 mean, {side}², one pass at a time", 100, targets)
        return self.against(row, "mean.toml", (side, side), self.peers.mean_peers, each=2)

    def mean27(self) -> Row:
        side = 8192 if self.gpu else 4096
        row = Row(
            f"27 taps and write-back, explicit, {side}²",
            100 if self.gpu else 20,
            {plain_opencl.NAME: 2 if self.gpu else 10},
        )
        source = self.bench.save(random(side, side))
        interior = slice(plain_opencl.INTERIOR, -plain_opencl.INTERIOR)
        result = self.bench.ours(row, "mean27.cl", source)[interior, interior]
        self.bench.peer(row, self.plain.mean27(side), source, result)
        return row

    def diffuse(self) -> Row:
        side = 768 if self.gpu else 256
        row = Row(
            f"7-point stencil, {side}³", 50, {COPY: 1 / 1.4} if self.gpu else {"Numba": LEVEL}
        )
        return self.against(row, "diffuse.cl", (side,) * 3, self.peers.diffuse_peers)

    def relax(self, row: Row, columns: int, rows: int) -> Row:
        mesh = meshes.sheet(self.bench.folder, columns, rows)
        result = self.bench.ours(row, "relax.cl", mesh.path)
        source = self.bench.save(mesh.points)
        for peer in [self.plain.relax(mesh), *self.peers.relax_peers(mesh)]:
            self.bench.peer(row, peer, source, result)
        # The peers are handed their neighbour lists, so theirs is not the whole job.
        for entry in row.entries[1:]:
            entry.whole = None
        return row

    def relax_small(self) -> Row:
        targets: dict[str, float] = (
            {plain_opencl.NAME: 4} if self.gpu else {"Numba": 1, "Taichi": 1}
        )
        return self.relax(Row("smoothing, 10,000 faces", 1000, targets), 101, 51)

    def relax_large(self) -> Row:
        targets: dict[str, float] = (
            {"CuPy raw kernel": 1} if self.gpu else {"Numba": 1, "Taichi": 1}
        )
        return self.relax(
            Row("smoothing, 4M points", 1000 if self.gpu else 20, targets), 2000, 2000
        )

    def ripple(self) -> Row:
        row = Row(
            "sine wave, 25M points",
            100 if self.gpu else 10,
            {COPY: 1 / 1.25} if self.gpu else {"Numba": 3},
        )
        return self.against(row, "ripple.cl", (25_000_000, 3), self.peers.ripple_peers)

    def five(self) -> Row:
        """Few rounds: the steps magnify rounding, and the results must still agree."""
        targets = {"one step": 1 / 1.5} | ({"torch.compile": 1} if self.gpu else {})
        row = self.against(
            Row("five steps, 8K RGBA floats", 20, targets),
            "five.toml",
            (4320, 7680, 4),
            self.peers.five_peers,
        )
        self.bench.ours(row, "one.toml", self.bench.folder / "input.npy", "one step")
        return row

    def transfers(self) -> Row:
        array = random(16384, 16384) if self.gpu else random(8192, 8192)
        arguments = ["offset", "-i", self.bench.save(array), "-o", self.bench.folder / "output.npy"]
        runs = [self.bench.call(*arguments)[0] for _ in range(REPEATS)]
        copied = runs[0]["uploaded_bytes"] + runs[0]["downloaded_bytes"]
        row = Row(
            f"to the device and back, {array.nbytes >> 20} MiB ({copied >> 20} MiB copied)",
            1,
            {"pageable": 3} if self.gpu else {},
        )
        row.entries.append(
            Entry(OURS, min(run["seconds"]["upload"] + run["seconds"]["download"] for run in runs))
        )
        if self.gpu:
            row.entries.append(
                Entry(
                    "pageable",
                    min(
                        seconds(lambda: self.peers.pageable_round_trip(array))
                        for _ in range(REPEATS)
                    ),
                )
            )
        return row

    def process(self) -> Row:
        row = Row("whole process, 256², warm cache", 1, {"goal": 1})
        arguments = [
            KERNELS / "mean.cl",
            "-i",
            self.bench.save(random(256, 256)),
            "-o",
            self.bench.folder / "output.npy",
        ]
        wholes = [self.bench.call(*arguments)[1] for _ in range(8)][1:]
        row.entries += [
            Entry(OURS, float(np.median(wholes))),
            Entry("goal", 0.6 if self.gpu else 0.2),
        ]
        return row

    def growth(self) -> list[str]:
        """Time and peak memory at two sizes, ten times apart."""
        lines = [
            "| 3×3 mean, 20 iterations | Array | Kernels | Whole process | Peak host memory |",
            "|---|--:|--:|--:|--:|",
        ]
        for side in (4096, 12953):
            array = random(side, side)
            arguments = [
                KERNELS / "mean.cl",
                "-i",
                self.bench.save(array),
                "-n",
                20,
                "-o",
                self.bench.folder / "output.npy",
            ]
            runs = [self.bench.call(*arguments) for _ in range(1 + REPEATS)][1:]
            stats, whole = min(runs, key=lambda run: run[1])
            times = f"{stats['seconds']['compute'] * 1e3:.1f} ms | {whole * 1e3:.0f} ms"
            lines.append(
                f"| {side}² | {array.nbytes / 1e6:.0f} MB | {times} "
                f"| {stats['peak_host_bytes'] / 1e6:.0f} MB |"
            )
        return lines

    def choices(self) -> list[str]:
        """`--device auto` beside each fixed choice, for the whole process."""
        lines = [
            f"| Job ({os.cpu_count()} cores) | cpu | gpu | auto | Chose | Over the best |",
            "|---|--:|--:|--:|---|--:|",
        ]
        jobs = [
            ("mean.cl", (side, side), count)
            for side in (256, 2048, 8192)
            for count in (1, 100, 2000)
        ]
        jobs += [("ripple.cl", (4_000_000, 3), count) for count in (1, 100, 1000)]
        for step, shape, count in jobs:
            arguments = [
                KERNELS / step,
                "-i",
                self.bench.save(random(*shape)),
                "-n",
                count,
                "-o",
                self.bench.folder / "output.npy",
            ]
            repeats = {"cpu": 1 if count * shape[0] * shape[1] > 1e10 else 3, "gpu": 3, "auto": 3}
            runs = {
                device: [self.bench.call(*arguments, device=device) for _ in range(repeats[device])]
                for device in repeats
            }
            cpu, gpu, auto = (min(whole for _, whole in runs[device]) for device in repeats)
            job = f"{step.removesuffix('.cl')}, {shape[0]}×{shape[1]}, {count} iterations"
            lines.append(
                f"| {job} | {cpu:.2f} s | {gpu:.2f} s | {auto:.2f} s "
                f"| {runs['auto'][0][0]['device']} | {auto / min(cpu, gpu):.2f}× |"
            )
        return lines
