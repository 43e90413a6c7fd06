"""Runs plainly written kernels of eight families beside their strongest peers."""

import argparse
import importlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import table
from device import Device
from measure import Score, check, measure
from ours import Ours
from report import replace_section
from row import Row, Shape

PAGE = "performance.md"
CACHES = ("KERNBIND_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
DEFAULTS = {
    # Threads that spin would take a core from the next contender, or from one another.
    "OMP_WAIT_POLICY": "passive",
    # A pool of compiling processes takes longer to start than these few kernels do to compile.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/families", description=__doc__)
    add = parser.add_argument
    add("device", help="cpu, gpu, or the id of a CPU or a CUDA device")
    add("rows", nargs="*", help="rows or families [default: all]")
    add("--list", action="store_true", help="name the rows, and run nothing")
    add("--held-out", action="store_true", help="the rows that are kept aside from tuning, instead")
    add("--ours-only", action="store_true", help="no peers: check with no_optimize on a small size")
    add("--quick", action="store_true", help="small sizes and few runs, to check agreement")
    add("--warm", action="store_true", help="use the program caches, which first calls then show")
    add("--show", metavar="ROW", help="print a row's plan and generated code, and run nothing")
    add("--command", default=os.environ.get("KERNBIND", "kernbind"), help="kernbind, for --show")
    add("--docs", type=Path, help="the folder whose performance.md to rewrite")
    options = parser.parse_intermixed_args()
    if options.docs and (options.rows or options.ours_only or options.quick or options.warm):
        parser.error("--docs takes a whole run: no rows, --ours-only, --quick or --warm")
    return options


def select(options: argparse.Namespace) -> list[Row]:
    group = "held_out" if options.held_out else "tuning"
    rows: list[Row] = importlib.import_module(f"{group}.rows").ROWS
    wanted = {options.show} if options.show else set(options.rows)
    if unknown := wanted.difference(*((row.name, row.family.name) for row in rows)):
        raise SystemExit(f"no row or family is called {', '.join(sorted(unknown))}; see --list")
    return [row for row in rows if not wanted or wanted & {row.name, row.family.name}]


def shape(row: Row, device: Device, quick: bool) -> Shape:
    return row.sizes.small if quick else row.sizes.gpu if device.gpu else row.sizes.cpu


def run(rows: list[Row], device: Device, options: argparse.Namespace) -> list[Score]:
    peers, cores = not options.ours_only, len(os.sched_getaffinity(0))
    budget = 0.02 if options.quick else 0.12 if device.gpu else 0.6
    section = f"{'held-out' if options.held_out else 'families'}-{'gpu' if device.gpu else 'cpu'}"
    if options.docs and f"<!-- {section} -->" not in (options.docs / PAGE).read_text("utf-8"):
        raise SystemExit(f"{options.docs / PAGE} has no `<!-- {section} -->` to rewrite")
    text = [f"On {device.name}, with {cores} CPU cores.", "", *table.header(peers)]
    print("\n".join(text), flush=True)
    scores = []
    for row in rows:
        contenders = row.contenders(device.gpu) if peers else []
        scores.append(measure(row, shape(row, device, options.quick), device, contenders, budget))
        text.append(table.line(scores[-1], device.gpu, peers))
        print(text[-1], flush=True)
    if peers:
        text += ["", table.summary(scores, device.gpu)]
        print(f"\n{text[-1]}", flush=True)
    else:
        # These mostly compile, so a GPU's host does several at once.
        with ThreadPoolExecutor(cores if device.gpu else 1) as pool:
            list(pool.map(lambda score: check(score, device), scores))
    if options.docs:
        replace_section(options.docs / PAGE, section, "\n".join(text))
    return scores


def main() -> int:
    options = parse()
    rows = select(options)
    if options.list:
        print("\n".join(f"{row.family.name:12}{row.name:12}{row.work}" for row in rows))
        return 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(DEFAULTS | dict(os.environ))
        if not options.warm:
            os.environ.update({name: os.path.join(folder, name) for name in CACHES})
        device = Device.find(options.device)
        if options.show:
            shown = (Ours(row, shape(row, device, options.quick), device) for row in rows)
            return int(any([ours.show(options.command) for ours in shown]))
        scores = run(rows, device, options)
    failures = [
        f"{score.row.name}, {name}: {reason}"
        for score in scores
        for name, reason in score.failures.items()
    ]
    print("", *failures or ["All results agree."], sep="\n", file=sys.stderr)
    return 1 if failures else 0
