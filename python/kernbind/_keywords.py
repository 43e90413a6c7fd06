"""The keywords of options, for type checkers and editors.

`scripts/test-python --update-keywords` writes this file from the library's tables.
"""

# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._spelling import Decoder, Frames, Path, Size


class KernelKeywords(TypedDict, total=False):
    defines: Mapping[str, Any] | None
    """Define a macro"""
    include: Path | Sequence[Path]
    """Look for imports in this folder too"""
    bind: str | Sequence[str]
    """Add or override a #bind line"""
    entry: str | None
    """The kernel function to run [default: kernelName, or the first]"""
    writeback: str | None
    """The kernel function to run after it [default: writeBack]"""
    groups: Size | None
    """How many groups a shader runs [default: those that cover its output]"""
    precision: Literal[32, 64] | None
    """The bits in fpreal and exint [default: 32]"""
    border: Literal["clamp", "wrap", "mirror", "constant"] | None
    """What lies beyond an edge, where a binding does not say [default: clamp]"""


class SettingsKeywords(TypedDict, total=False):
    size: Size | None
    """The size of the output; with one side alone, as in x720, the other keeps the shape"""
    time: float | None
    """@Time"""
    fps: float | None
    """Frames in a second; @TimeInc is its inverse [default: 24, or a video's own]"""
    channels: int | None
    """A picture's channels: 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA [default: its source's]"""
    runover: str | None
    """The binding that work runs over [default: the first that is written]"""
    worksets: tuple[str, str] | None
    """The detail lists that hold each workset's start and length"""
    until: str | None
    """Stop the iterations early, once this detail is not 0"""
    grid: Size | None
    """The launch size of kernels on image2d_t [default: each plane's]"""
    check: bool
    """Report each binding's first access out of range and first NaN or infinity, and unsynchronised updates, and fail on any"""
    no_optimize: bool
    """Generate the plainest code that has the same meaning"""
    memory: int | str | None
    """What the data may take at once, such as 256MiB; more runs in tiles [default: what is free]"""


class JobKeywords(SettingsKeywords, total=False):
    device: str | None
    """auto, cpu, gpu, opencl:N, cuda:N, or a board's .toml file; several, as in cuda:0,cuda:1, share a still's tiles [default: $KERNBIND_DEVICE, or auto]"""
    each: bool
    """Work on each unnamed input alone, and write its result under its own name into `-o FOLDER/`"""
    preview: Path | None
    """Draw the result: shaded relief, a lit mesh, a volume's slices, or frames as a contact sheet, a video or numbered pictures"""
    depth: int | str | None
    """The type of a picture's or video's samples [default: its source's]"""
    range: tuple[float, float] | str | None
    """The values that become 0 and full scale"""
    frames: Frames | None
    """The frames to work on, or to make; B is not included"""
    trim: tuple[float | None, float | None] | str | None
    """The seconds to work on; either may be left out"""
    decoder: Decoder | None
    """What decodes the input [default: auto]"""
    ignore_damage: bool
    """Warn of a cut-off or damaged input, and keep what can be read"""
    preset: Literal["web"] | None
    """web: an MP4 file that every browser plays, whatever the input"""
    ladder: int | Sequence[int] | str | None
    """Heights to make from one decode, as HLS for `-o FOLDER/master.m3u8`"""
    codec: str | None
    """An FFmpeg encoder, such as libx265 or ffv1 [default: the first that suits the video and the container]"""
    crf: float | None
    """The quality: lower is better, and 0 loses nothing [default: no visible loss]"""
    encoder_options: Mapping[str, Any] | None
    """An option for the encoder, such as preset=veryfast"""
    pixel_format: str | None
    """FFmpeg's name for the output's samples, such as yuv420p [default: the input's]"""
    audio: str | None
    """What becomes of the sound [default: copied, or converted if the container cannot hold it]"""
    strip_metadata: bool
    """Leave out the input's tags, chapters, cover art and data streams"""
