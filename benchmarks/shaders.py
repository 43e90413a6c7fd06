#!/usr/bin/env python3
"""Times a filter between two kernels on video: as an HLSL shader, and as a `#bind` kernel.

Every figure is a whole process, from its start to its exit, with kernels already compiled.
Build first, with `cargo build --release -p kernbind-cli`.
"""

import argparse
import json
import shlex
import tempfile
from pathlib import Path

from video import RELEASE, Bench, compare, make_clip

STEPS = {
    "warm.cl": "#bind layer &picture\n@KERNEL { @picture *= (float4)(1.1f, 1, 0.9f, 1); }",
    "lift.cl": "#bind layer &picture\n@KERNEL { @picture = 0.05f + 0.95f * @picture; }",
    "sharpen.cl": """
#bind layer src
#bind layer &!dst
@KERNEL {
    float4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) sum += @src.bufferIndex(@ixy + (int2)(x, y));
    @dst = 2 * @src - sum / 9;
}""",
    "sharpen.hlsl": """
Texture2D<float4> src;
RWTexture2D<float4> dst;
int2 res;
[numthreads(16, 16, 1)]
void main(int2 at : SV_DispatchThreadID) {
    float4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) sum += src[clamp(at + int2(x, y), 0, res - 1)];
    dst[at] = 2 * src[at] - sum / 9;
}""",
}


def main() -> None:
    """Runs both, and says what crossed to the host."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--clip", type=Path, help="a 1080p H.264 clip to repeat")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--kernbind", type=Path, default=RELEASE / "kernbind")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, options.repeats)
        frames = make_clip(bench, options.clip, options.minutes)
        for name, text in STEPS.items():
            Path(folder, name).write_text(text)
        kernbind = shlex.quote(str(options.kernbind.resolve()))
        timings, pictures = [], []
        for middle in ("sharpen.cl", "sharpen.hlsl"):
            steps = f"warm.cl {middle} lift.cl"
            command = f"{kernbind} run {steps} -i clip.mp4 -o null --device {options.device}"
            bench.run(f"{command} --frames 0:2")
            bench.run(command.replace("-o null", "-o first.y4m --frames 0:5"))
            pictures.append(Path(folder, "first.y4m").read_bytes())
            timings.append(bench.time(steps, f"{command} --stats-json stats.json", frames))
            stats = json.loads(Path(folder, "stats.json").read_text())
            print(f"    {stats['uploaded_bytes']} bytes up, {stats['downloaded_bytes']} down")
        if any(abs(one - other) > 1 for one, other in zip(*pictures, strict=True)):
            raise SystemExit("the two give different frames, so their times say nothing")
        compare(timings[1], timings[0], "the kernel")


if __name__ == "__main__":
    main()
