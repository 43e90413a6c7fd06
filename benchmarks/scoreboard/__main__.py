"""Runs each row beside its peers and its physical limit, and checks that they agree."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

import report
from harness import Bench, random
from rows import Rows

ROWS = [
    "mean",
    "single_mean",
    "mean27",
    "diffuse",
    "relax_small",
    "relax_large",
    "ripple",
    "five",
    "transfers",
    "process",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument(
        "rows", nargs="*", help=f"any of {', '.join(ROWS)}, growth, choices [default: all]"
    )
    parser.add_argument("--command", type=Path, required=True, help="the kernbind executable")
    parser.add_argument(
        "--docs", type=Path, help="the folder whose performance.md and chart to rewrite"
    )
    options = parser.parse_args()
    gpu = options.device == "gpu"
    tables = ["growth", "choices"] if gpu else ["growth"]
    wanted = options.rows or ROWS + tables

    memory = (
        "/dev/shm"
        if os.access("/dev/shm", os.W_OK) and os.statvfs("/dev/shm").f_bavail > 2 << 20
        else None
    )
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        bench = Bench(options.command.resolve(), options.device, Path(folder))
        rows = Rows(bench, gpu, importlib.import_module(f"{options.device}_peers"))
        stats, _ = bench.call("offset", "-i", bench.save(random(1, 1)), "-o", "null")
        text = [f"On {stats['device_name']}, with {os.cpu_count()} CPU cores.", "", *report.HEADER]
        print("\n".join(text))
        done = []
        for name in wanted:
            result = getattr(rows, name)()
            lines = ["", *result] if name in tables else report.lines(result)
            done += [] if name in tables else [result]
            text += lines
            print("\n".join(lines), flush=True)
    if options.docs:
        report.replace_section(options.docs / "performance.md", options.device, "\n".join(text))
        (options.docs / "pictures" / f"speed-{options.device}.svg").write_text(
            report.chart(done), encoding="utf-8"
        )


main()
