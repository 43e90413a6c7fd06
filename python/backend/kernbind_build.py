"""The build backend: maturin's, with the command and the OpenCL platform library added.

maturin packs a module or executables, but not both. It does pack a folder of data, whose `scripts`
are installed in `bin`, and whose `data` in the prefix, where `kernbind board run` looks for `lib`.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

# As in pyproject.toml. maturin refuses to do anything while it is missing.
DATA = Path("target/wheel-data")
DATA.mkdir(parents=True, exist_ok=True)


def build_wheel(*arguments: Any, **keywords: Any) -> str:
    """Build a wheel."""
    stage()
    return str(maturin.build_wheel(*arguments, **keywords))


def build_editable(*arguments: Any, **keywords: Any) -> str:
    """Build a wheel that points to this folder's Python source."""
    stage()
    return str(maturin.build_editable(*arguments, **keywords))


def stage() -> None:
    """Build the command and the library, and put them in the folder of data."""
    cargo = shutil.which(os.environ.get("CARGO", "cargo"))
    if cargo is None:
        raise SystemExit("kernbind is built with Rust, but `cargo` is missing; see docs/install.md")
    command = [cargo, "build", "--release", "--locked", "-p", "kernbind-cli", "-p", "kernbind-icd"]
    command += ["--message-format", "json-render-diagnostics"]
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    shutil.rmtree(DATA)
    for artifact in map(json.loads, messages):
        if artifact["reason"] != "compiler-artifact":
            continue
        if artifact["executable"]:
            place(artifact["executable"], "scripts")
        elif artifact["target"]["name"] == "kernbind_icd":
            shared = (".so", ".dylib", ".dll")
            place(next(name for name in artifact["filenames"] if name.endswith(shared)), "data/lib")


def place(file: str, folder: str) -> None:
    """Copy `file` to `folder` among the data."""
    (DATA / folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(file, DATA / folder)
