"""Watermark a folder of videos on a Ray cluster, or without one on this machine.

    pip install 'ray[data]'
    python watermark_with_ray.py videos/ marked/ --logo logo.png

Every node needs kernbind, and must see the two folders and the logo under the same paths.

An output appears whole or not at all, so one that exists is finished. That is all it takes to
resume a stopped run, and to make it safe for Ray to repeat the task of a worker that died.
"""

import argparse
import sys
from pathlib import Path

import ray

import kernbind as kb

VIDEOS = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".ts", ".webm"}


def mark(row: dict[str, str], pipeline: kb.Pipeline, folder: Path) -> dict[str, str]:
    """Watermark one video. A bad file fails alone."""
    source = Path(row["path"])
    output = folder / source.name
    try:
        if output.exists():
            outcome = "skipped"
        else:
            outcome = f"done, {pipeline.run_files(source, output).frames} frames"
    except (kb.FileError, kb.UsageError) as error:
        outcome = f"failed: {error}"
    node = ray.get_runtime_context().get_node_id()[:8]
    return {"name": source.name, "outcome": outcome, "node": node}


def main() -> int:
    parser = argparse.ArgumentParser(description="Watermark a folder of videos with Ray.")
    parser.add_argument("videos", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--logo", type=Path, required=True)
    parser.add_argument("--first", action="append", default=[], help="a step before the watermark")
    parser.add_argument("--cpus", type=float, default=1, help="the cores that one video takes")
    parser.add_argument("--gpus", type=float, default=0, help="the share of a GPU that it takes")
    arguments = parser.parse_args()

    # The pipeline goes to the workers with its kernels' source.
    watermark = kb.Pipeline("watermark").using({"logo": arguments.logo.absolute(), "scale": 0.15})
    pipeline = kb.Pipeline(*arguments.first, watermark)

    files = sorted(arguments.videos.absolute().iterdir())
    rows = [{"path": str(path)} for path in files if path.suffix.lower() in VIDEOS]
    if not rows:
        parser.error(f"{arguments.videos} has no videos")
    arguments.output.mkdir(parents=True, exist_ok=True)
    marked = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        mark,
        fn_args=(pipeline, arguments.output.absolute()),
        num_cpus=arguments.cpus,
        num_gpus=arguments.gpus,
    )
    failures = 0
    for row in marked.iter_rows():
        print(f"{row['name']} on node {row['node']}: {row['outcome']}", flush=True)
        failures += row["outcome"].startswith("failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
