#!/usr/bin/env python3
"""Watches `kernbind view` from outside, in the pixels of an Xvfb display, beside ffplay.

Build first, with `cargo build --release -p kernbind-cli`.
"""

import argparse
import mmap
import os
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from video import RELEASE

RATE = 30
# Two squares of the picture: one tells the frames apart, and the kernel paints the other.
CLOCK, LAMP = (500, 370), (100, 150)
CLIP = (
    f"testsrc2=1280x720:{RATE}[a];color=s=400x300:r={RATE},format=yuv420p,"
    "geq=lum=30+20*mod(N\\,10):cb=128:cr=128[b];[a][b]overlay=440:210"
)
KERNEL = """#bind layer &src
#bind parm lamp float val=0 min=0 max=1
@KERNEL { @src.xyz = @ix < 300 ? (float3)(@lamp, SHADE, 0) : 0.05f + 0.9f * @src.xyz; }
"""


class Display:
    """An X server whose pixels are in a file."""

    def __init__(self, folder: Path) -> None:
        command = "Xvfb -displayfd 1 -noreset -nolisten tcp -screen 0 1280x760x24 -fbdir"
        self.server = subprocess.Popen(
            [*command.split(), folder], stdout=subprocess.PIPE, text=True
        )
        assert self.server.stdout
        os.environ["DISPLAY"] = f":{self.server.stdout.readline().strip()}"
        with (folder / "Xvfb_screen0").open("rb") as file:
            self.pixels = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        header = struct.unpack(">20I", self.pixels[:80])
        self.start, self.row = header[0] + 12 * header[19], header[12]

    def at(self, place: tuple[int, int]) -> bytes:
        """The colour at `place`."""
        offset = self.start + place[1] * self.row + 4 * place[0]
        return self.pixels[offset : offset + 3]

    def wait(self, place: tuple[int, int], before: bytes) -> None:
        """Returns once `place` has another colour."""
        end = time.perf_counter() + 20
        while self.at(place) == before:
            if time.perf_counter() > end:
                raise TimeoutError(f"the display stays the same at {place}")
            time.sleep(0.002)

    def frames_a_second(self, seconds: float = 15) -> float:
        """Counts the frames that really show."""
        start, frames = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            self.wait(CLOCK, self.at(CLOCK))
            frames += 1
        return frames / (time.perf_counter() - start)

    def answers(self) -> str:
        """The times from a click on the first slider to its effect, with xdotool's own start."""
        times = []
        for turn in range(40):
            xdotool(f"mousemove {1150 - 100 * (turn % 2)} 102 sleep {0.2 + turn / 400}")
            before, start = self.at(LAMP), time.perf_counter()
            xdotool("mousedown 1")
            self.wait(LAMP, before)
            times.append(1e3 * (time.perf_counter() - start))
            xdotool("mouseup 1")
        return f"{statistics.median(times):.0f} ms, and at most {max(times):.0f}"


def xdotool(commands: str) -> None:
    """Works the pointer and the keys."""
    subprocess.run(["xdotool", *commands.split()], check=True)


@contextmanager
def running(*command: str | Path) -> Iterator[int]:
    """A program that has had time to start, and its process's number."""
    with subprocess.Popen(command) as process:
        try:
            time.sleep(8)
            yield process.pid
        finally:
            process.terminate()


def reload_for(minutes: float, display: Display, kernel: Path, process: int) -> None:
    """Saves a kernel that is new each time, and says each minute how much memory the window has."""
    start, saves = time.perf_counter(), 0
    for minute in range(1, int(minutes) + 1):
        while time.perf_counter() - start < 60 * minute:
            before, saves = display.at(LAMP), saves + 1
            shade = 0.2 + saves % 2 / 2 + time.time() % 1 / 8
            kernel.write_text(KERNEL.replace("SHADE", f"{shade}f"))
            display.wait(LAMP, before)
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        print(f"minute {minute}: {saves} reloads, {pages * mmap.PAGESIZE >> 20} MiB", flush=True)


def main() -> None:
    """Measures playing, a control, and reloading."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="how long to reload")
    parser.add_argument("--kernbind", type=Path, default=RELEASE / "kernbind")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        clip, kernel = Path(name, "clip.mp4"), Path(name, "lamp.cl")
        kernel.write_text(KERNEL.replace("SHADE", "0.0f"))
        encode = f"ffmpeg -v error -f lavfi -i {CLIP} -frames {30 * RATE} -pix_fmt yuv420p"
        subprocess.run([*encode.split(), clip], check=True)
        # Its OpenGL would be emulated.
        os.environ.update(SDL_RENDER_DRIVER="software", SDL_FRAMEBUFFER_ACCELERATION="0")
        display = Display(Path(name))
        try:
            with running("ffplay", "-v", "error", clip):
                print(f"ffplay, with no filter: {display.frames_a_second():.1f} of {RATE} frames")
            with running(options.kernbind, "view", kernel, "-i", clip) as process:
                print(f"kernbind view: {display.frames_a_second():.1f} of {RATE} frames")
                print(f"a control, playing: {display.answers()}")
                xdotool("search --name ^kernbind$ windowfocus key space")
                print(f"a control, paused: {display.answers()}", flush=True)
                xdotool("key space")
                reload_for(options.minutes, display, kernel, process)
        finally:
            display.server.terminate()
            display.server.wait()


if __name__ == "__main__":
    main()
