"""A triangulated sheet, as a PLY file and as the neighbour lists that peers need."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import Array, random


@dataclass
class Mesh:
    path: Path
    points: Array
    starts: Array
    near: Array


def sheet(folder: Path, columns: int, rows: int) -> Mesh:
    index = np.arange(columns * rows, dtype=np.int32).reshape(rows, columns)
    a, b, c, d = (
        part.ravel() for part in (index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1])
    )
    faces = np.zeros(2 * a.size, dtype=[("count", "u1"), ("corners", "<i4", 3)])
    faces["count"] = 3
    faces["corners"] = np.stack([a, b, c, a, c, d], axis=1).reshape(-1, 3)
    points = random(index.size, 3)
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {index.size}\n{properties}"
        f"element face {faces.size}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    path = folder / "sheet.ply"
    path.write_bytes(header.encode() + points.tobytes() + faces.tobytes())

    padded = np.pad(index, 1, constant_values=-1)
    steps = [(-1, -1), (-1, 0), (0, -1), (0, 1), (1, 0), (1, 1)]
    around = np.stack(
        [padded[1 + dy :, 1 + dx :][:rows, :columns].ravel() for dy, dx in steps], axis=1
    )
    starts = np.concatenate([[0], np.cumsum((around >= 0).sum(axis=1))]).astype(np.int32)
    return Mesh(path, points, starts, around[around >= 0])
