#!/usr/bin/env python3
"""Times kernbind and FFmpeg side by side on one long 1080p H.264 clip.

Every figure is a whole process, from its start to its exit, with kernels already compiled.
Build first, with `cargo build --release -p kernbind-cli`.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RELEASE = Path(__file__).resolve().parent.parent / "target" / "release"
FFMPEG = "ffmpeg -v error -nostdin -y"
SESSIONS = 7
X264 = "-c:v libx264 -crf 18"

# Written for FFmpeg's program_opencl, and run unchanged by both.
INVERT = """
kernel void invert(write_only image2d_t to, uint index, read_only image2d_t from) {
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 1.0f - read_imagef(from, nearest, at));
}
"""


@dataclass
class Timing:
    """What one process took."""

    frames_a_second: float
    peak_megabytes: float


class Bench:
    """Runs commands in a folder that holds clip.mp4, logo.png and invert.cl."""

    def __init__(self, folder: str, repeats: int) -> None:
        self.folder = folder
        self.repeats = repeats

    def run(self, command: str) -> str:
        """Runs a command that must succeed, and returns its output."""
        return subprocess.check_output(shlex.split(command), cwd=self.folder, text=True)

    def time(self, label: str, command: str, frames: int) -> Timing | None:
        """Prints and returns the best of some runs, or says why there is none."""
        best = Timing(0, 0)
        for _ in range(self.repeats):
            with tempfile.TemporaryFile("w+") as log:
                started = time.perf_counter()
                process = subprocess.Popen(
                    shlex.split(command), cwd=self.folder, stdout=log, stderr=log
                )
                _, status, usage = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - started
                if status != 0:
                    log.seek(0)
                    print(f"  {label:44} failed: {log.readline().strip()}")
                    return None
            best = Timing(
                max(best.frames_a_second, frames / seconds),
                max(best.peak_megabytes, usage.ru_maxrss / 1024),
            )
        print(
            f"  {label:44}{frames:7} frames{best.frames_a_second:9.1f} fps"
            f"{best.peak_megabytes:7.0f} MB",
            flush=True,
        )
        return best


def compare(ours: Timing | None, theirs: Timing | None, name: str) -> None:
    """Prints how fast we are beside something else."""
    if ours and theirs:
        print(f"  => {ours.frames_a_second / theirs.frames_a_second:.2f} x {name}")


def make_clip(bench: Bench, clip: Path | None, minutes: float) -> int:
    """Makes clip.mp4 by repeating `clip`, or a test pattern, and returns its number of frames."""
    if clip:
        piece = shlex.quote(str(clip.resolve()))
    else:
        piece = "piece.mp4"
        bench.run(f"{FFMPEG} -f lavfi -i testsrc2=1920x1080:r=30 -frames 250 {piece}")
    bench.run(f"{FFMPEG} -stream_loop -1 -i {piece} -t {minutes * 60} -an -c copy clip.mp4")
    count = "-select_streams v:0 -show_entries stream=nb_frames -of default=nw=1:nk=1"
    return int(bench.run(f"ffprobe -v error {count} clip.mp4"))


def prepare(bench: Bench, options: argparse.Namespace) -> int:
    """Makes the inputs, and returns the clip's number of frames."""
    folder = Path(bench.folder)
    (folder / "invert.cl").write_text(INVERT)
    if options.logo:
        (folder / "logo.png").write_bytes(options.logo.read_bytes())
    else:
        source = "testsrc2=304x84,format=rgba,colorchannelmixer=aa=0.8"
        bench.run(f"{FFMPEG} -f lavfi -i {source} -frames 1 logo.png")
    return make_clip(bench, options.clip, options.minutes)


def main() -> None:
    """Runs the comparisons that suit the device."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, or cuda:N")
    parser.add_argument("--clip", type=Path, help="a 1080p H.264 clip to repeat")
    parser.add_argument("--logo", type=Path, help="a PNG with alpha")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument(
        "--slow-frames",
        type=int,
        default=600,
        help="frames for the slow cases: encoding, and FFmpeg on OpenCL or CUDA",
    )
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--kernbind", type=Path, default=RELEASE / "kernbind")
    options = parser.parse_args()
    if not options.kernbind.exists():
        sys.exit(__doc__)

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, options.repeats)
        frames = prepare(bench, options)
        few = min(frames, options.slow_frames)
        kernbind = shlex.quote(str(options.kernbind.resolve()))
        device = f"--device {options.device}"
        watermark = f"{kernbind} watermark clip.mp4 --logo logo.png --at 64,64 {device}"
        invert = f"{kernbind} run invert.cl -i clip.mp4 {device}"
        for command in (watermark, invert):
            bench.run(f"{command} --frames 0:2 -o null")

        print("A logo, not encoded")
        ceiling = bench.time(
            "kernbind with no kernel",
            f"{kernbind} run -i clip.mp4 -o null {device}",
            frames,
        )
        ours = bench.time("kernbind watermark", f"{watermark} -o null", frames)
        fifth = frames // 5
        bench.time(
            "kernbind watermark, a fifth of the clip",
            f"{watermark} --frames 0:{fifth} -o null",
            fifth,
        )
        five_minutes = min(frames, 9000)
        overlay = bench.time(
            "FFmpeg overlay",
            f"{FFMPEG} -i clip.mp4 -i logo.png -filter_complex overlay=64:64 "
            f"-frames {five_minutes} -f null -",
            five_minutes,
        )
        compare(ours, ceiling, "kernbind with no kernel")
        compare(ours, overlay, "overlay")
        if options.device != "cpu":
            graph = (
                "[0]scale_cuda=format=yuv420p[video];"
                "[1]format=yuva420p,hwupload[logo];[video][logo]overlay_cuda=64:64"
            )
            cuda = (
                f"{FFMPEG} -init_hw_device cuda=card -filter_hw_device card "
                "-hwaccel cuda -hwaccel_output_format cuda -i clip.mp4 -i logo.png "
                f"-filter_complex {graph}"
            )
            bench.run(f"{cuda} -frames 2 -f null -")
            on_card = bench.time("FFmpeg overlay_cuda", f"{cuda} -frames {few} -f null -", few)
            compare(ours, on_card, "overlay_cuda")
            share = frames // SESSIONS
            session = (
                "-hwaccel cuda -hwaccel_device card -hwaccel_output_format cuda "
                "-threads 3 -i clip.mp4 "
            )
            outputs = (f"-map {n} -frames {share} -f null -" for n in range(SESSIONS))
            decoders = bench.time(
                f"FFmpeg, {SESSIONS} NVDEC sessions and no filter",
                f"{FFMPEG} -init_hw_device cuda=card {session * SESSIONS}" + " ".join(outputs),
                share * SESSIONS,
            )
            compare(ours, decoders, "FFmpeg's NVDEC sessions")

        print("A logo, encoded by x264")
        ours = bench.time(
            "kernbind watermark",
            f"{watermark} --frames 0:{few} --codec libx264 -o ours.mp4",
            few,
        )
        alone = bench.time(
            "FFmpeg with no filter",
            f"{FFMPEG} -i clip.mp4 -frames {few} {X264} theirs.mp4",
            few,
        )
        compare(ours, alone, "FFmpeg with no filter")

        if options.device == "cpu":
            print("A program_opencl kernel, not encoded")
            ours = bench.time("kernbind run", f"{invert} --frames 0:{few} -o null", few)
            graph = "hwupload,program_opencl=invert.cl:invert,hwdownload,format=yuv420p"
            opencl = (
                f"{FFMPEG} -init_hw_device opencl=cl:,device_type=cpu "
                f"-filter_hw_device cl -i clip.mp4 -vf {graph}"
            )
            bench.run(f"{opencl} -frames 2 -f null -")
            theirs = bench.time("FFmpeg program_opencl", f"{opencl} -frames {few} -f null -", few)
            compare(ours, theirs, "program_opencl")


if __name__ == "__main__":
    main()
