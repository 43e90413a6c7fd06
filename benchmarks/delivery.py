#!/usr/bin/env python3
"""Times `--preset web` and `--ladder` beside one FFmpeg command at the same encoder settings.

Every figure is a whole process, with kernels already compiled.
Build first, with `cargo build --release -p kernbind-cli`.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from video import FFMPEG, RELEASE, X264, Bench, compare

SOURCES = "-f lavfi -i testsrc2=1920x1080:r=30 -f lavfi -i sine=r=48000"
BT709 = "-colorspace bt709 -color_primaries bt709 -color_trc bt709"
HLG = "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67"
TONE_MAP = (
    "zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,tonemap=hable,"
    "zscale=t=bt709:m=bt709:r=tv,format=yuv420p"
)
HEIGHTS = (1080, 720, 360)


def ffmpeg_ladder() -> str:
    """The options that make the same ladder."""
    names = range(len(HEIGHTS))
    graph = f"[0:v]split={len(HEIGHTS)}" + "".join(f"[in{n}]" for n in names)
    graph += "".join(f";[in{n}]scale=-2:{HEIGHTS[n]}:flags=bilinear[out{n}]" for n in names)
    maps = " ".join(f"-map [out{n}] -map 0:a" for n in names)
    pairs = " ".join(f"v:{n},a:{n}" for n in names)
    return (
        f"-filter_complex {graph} {maps} -g 60 -sc_threshold 0 -f hls -hls_time 2 "
        "-hls_playlist_type vod -hls_segment_type fmp4 -hls_flags single_file "
        f"-master_pl_name theirs.m3u8 -var_stream_map '{pairs}' theirs%v.m3u8"
    )


def main() -> None:
    """Runs the comparisons."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, or cuda:N")
    parser.add_argument("--frames", type=int, default=240)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--kernbind", type=Path, default=RELEASE / "kernbind")
    options = parser.parse_args()
    if not options.kernbind.exists():
        sys.exit(__doc__)

    web = "-movflags +faststart theirs.mp4"
    ladder = f"--ladder {','.join(map(str, HEIGHTS))} -o ours/master.m3u8"
    jobs = [
        ("SDR for the web", "sdr", "--preset web -o ours.mp4", web),
        ("HLG for the web", "hlg", "--preset web -o ours.mp4", f"-vf {TONE_MAP} {web}"),
        ("A ladder", "sdr", ladder, ffmpeg_ladder()),
    ]
    with tempfile.TemporaryDirectory() as folder:
        bench, frames = Bench(folder, options.repeats), options.frames
        for name, tags in [("sdr", BT709), ("hlg", HLG)]:
            bench.run(f"{FFMPEG} {SOURCES} -t {frames / 30} {tags} -preset veryfast {name}.mp4")
        kernbind = f"{shlex.quote(str(options.kernbind.resolve()))} run --device {options.device}"
        for title, clip, ours, theirs in jobs:
            print(title)
            ours = f"{kernbind} -i {clip}.mp4 --codec libx264 {ours}"
            ours += " --encoder-option preset=veryfast"
            theirs = f"{FFMPEG} -i {clip}.mp4 {X264} -preset veryfast -c:a copy {theirs}"
            bench.run(f"{ours} --frames 0:2")
            timings = bench.time("kernbind", ours, frames), bench.time("FFmpeg", theirs, frames)
            compare(*timings, "FFmpeg")


if __name__ == "__main__":
    main()
