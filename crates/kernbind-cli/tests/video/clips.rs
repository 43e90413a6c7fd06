//! A folder to run commands in, and frames as plain numbers.

use std::path::PathBuf;
use std::process::{Command, Output};

use kernbind::Device;
use kernbind_testing::Ffmpeg;
use tempfile::TempDir;

/// A moving test picture, to be followed by options.
pub const PATTERN: &str = "-f lavfi -i testsrc2=size=176x144:rate=25";

static FFMPEG: Ffmpeg = Ffmpeg::keeping_results_in(env!("CARGO_TARGET_TMPDIR"));

pub struct Studio(TempDir);

/// The ids of all the devices.
pub fn devices() -> Vec<String> {
    kernbind_testing::require_devices(Device::select);
    Device::all()
        .iter()
        .map(|device| device.id().to_owned())
        .collect()
}

/// Random bytes. They are the same in each run, so that FFmpeg's results for them can be kept.
pub fn noise(length: usize) -> Vec<u8> {
    let mut generator = fastrand::Rng::with_seed(length as u64);
    std::iter::repeat_with(|| generator.u8(..))
        .take(length)
        .collect()
}

impl Studio {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, arguments: &str) -> Command {
        // Set `KERNBIND` to test another build of the command.
        let program = std::env::var("KERNBIND").unwrap_or(env!("CARGO_BIN_EXE_kernbind").into());
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .args(arguments.split_whitespace());
        command
    }

    pub fn attempt(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    pub fn kernbind(&self, arguments: &str) -> Vec<u8> {
        let output = self.attempt(arguments);
        assert!(
            output.status.success(),
            "kernbind {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    /// What a run that succeeds says.
    #[track_caller]
    pub fn remarks(&self, arguments: &str) -> String {
        let output = self.attempt(arguments);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "kernbind {arguments}: {said}");
        // A card without an encoder is no news.
        let lines = said.lines().filter(|line| !line.contains(" in software"));
        Vec::from_iter(lines).join("\n")
    }

    #[track_caller]
    pub fn assert_refused(&self, arguments: &str, reason: &str) {
        let output = self.attempt(arguments);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && said.contains(reason),
            "kernbind {arguments}: {said}"
        );
    }

    #[track_caller]
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        FFMPEG.run("ffmpeg", self.0.path(), &format!("-y -nostdin {arguments}"))
    }

    /// What one of FFmpeg's commands prints when it may read any file here.
    #[track_caller]
    pub fn here(&self, line: &str) -> Vec<u8> {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        let output = command
            .args(["-v", "error"])
            .args(words)
            .current_dir(self.0.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    pub fn probe(&self, name: &str, entries: &str) -> String {
        let arguments = format!("-of csv=p=0 -show_entries {entries} -i {name}");
        let output = FFMPEG.run("ffprobe", self.0.path(), &arguments);
        String::from_utf8(output).unwrap().trim().to_owned()
    }

    /// Every frame's samples, upright.
    pub fn raw(&self, name: &str, options: &str) -> Vec<u8> {
        self.ffmpeg(&format!(
            "-i {name} -fps_mode passthrough {options} -f rawvideo -"
        ))
    }

    /// Saves raw frames, described by `options`, without loss.
    pub fn encode(&self, name: &str, bytes: &[u8], options: &str) {
        self.write("raw", bytes);
        self.ffmpeg(&format!(
            "-f rawvideo {options} -i raw {} {name}",
            if name.ends_with(".mkv") {
                "-c:v ffv1"
            } else {
                ""
            }
        ));
    }

    /// Makes an MP4 file say that it is shown turned clockwise by a quarter.
    pub fn turn(&self, name: &str) {
        let mut bytes = std::fs::read(self.path(name)).unwrap();
        let matrix = bytes.windows(4).position(|word| word == b"tkhd").unwrap() + 44;
        bytes[matrix..matrix + 20].copy_from_slice(
            [0i32, 1 << 16, 0, -1 << 16, 0]
                .map(i32::to_be_bytes)
                .as_flattened(),
        );
        self.write(name, bytes);
    }

    pub fn floats(&self, name: &str) -> (Vec<usize>, Vec<f64>) {
        let data = kernbind::Data::read(self.path(name)).unwrap();
        (data.shape().unwrap().to_vec(), data.to_vec().unwrap())
    }
}

/// How a planar video's samples lie, and what they mean.
///
/// Tests are not optimised, so the work for a pixel is plain arithmetic, with no `array::map`.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub size: [usize; 2],
    pub subsampling: [usize; 2],
    pub depth: u32,
    /// The shares of red and blue in luma.
    pub weights: [f64; 2],
    pub full_range: bool,
}

impl Look {
    /// That of [`PATTERN`] in 4:2:0, which has no tags.
    pub const PLAIN: Self = Self {
        size: [176, 144],
        subsampling: [2, 2],
        depth: 8,
        weights: [0.299, 0.114],
        full_range: false,
    };

    pub fn plane_size(&self, plane: usize) -> [usize; 2] {
        [0, 1].map(|axis| {
            self.size[axis].div_ceil(if plane == 0 {
                1
            } else {
                self.subsampling[axis]
            })
        })
    }

    /// Y, U and V of each frame.
    pub fn frames(&self, raw: &[u8]) -> Vec<[Vec<f64>; 3]> {
        let samples = match self.depth {
            8 => numbers(raw),
            _ => raw
                .chunks(2)
                .map(|word| f64::from(u16::from_le_bytes([word[0], word[1]])))
                .collect(),
        };
        let [luma, chroma] = [0, 1].map(|plane| self.plane_size(plane).iter().product::<usize>());
        let planes = |frame: &[f64]| {
            let (y, uv) = frame.split_at(luma);
            let (u, v) = uv.split_at(chroma);
            [y, u, v].map(<[f64]>::to_vec)
        };
        samples.chunks(luma + 2 * chroma).map(planes).collect()
    }

    /// The sample values for black and for no colour, and the spans of luma and chroma.
    fn levels(&self) -> [f64; 4] {
        let (step, peak) = (
            f64::from(1 << (self.depth - 8)),
            f64::from((1 << self.depth) - 1),
        );
        if self.full_range {
            [0.0, 128.0 * step, peak, peak]
        } else {
            [16.0 * step, 128.0 * step, 219.0 * step, 224.0 * step]
        }
    }

    pub fn yuv(&self, [red, green, blue]: [f64; 3]) -> [f64; 3] {
        let ([kr, kb], [black, neutral, luma_span, chroma_span]) = (self.weights, self.levels());
        let luma = kr * red + (1.0 - kr - kb) * green + kb * blue;
        let chroma = |color: f64, weight: f64| {
            neutral + chroma_span * (color - luma) / (2.0 * (1.0 - weight))
        };
        [black + luma_span * luma, chroma(blue, kb), chroma(red, kr)]
    }

    /// The colour of a pixel, with the chroma of its block.
    pub fn rgb(&self, frame: &[Vec<f64>; 3], pixel: [usize; 2]) -> [f64; 3] {
        let [red, green, blue] = self.unclamped_rgb(frame, pixel);
        [
            red.clamp(0.0, 1.0),
            green.clamp(0.0, 1.0),
            blue.clamp(0.0, 1.0),
        ]
    }

    pub fn unclamped_rgb(&self, frame: &[Vec<f64>; 3], [x, y]: [usize; 2]) -> [f64; 3] {
        let ([kr, kb], [black, neutral, luma_span, chroma_span]) = (self.weights, self.levels());
        let [across, down] = self.subsampling;
        let block = y / down * self.size[0].div_ceil(across) + x / across;
        let luma = (frame[0][y * self.size[0] + x] - black) / luma_span;
        let color = |plane: usize, weight: f64| {
            luma + (frame[plane][block] - neutral) / chroma_span * 2.0 * (1.0 - weight)
        };
        let (blue, red) = (color(1, kb), color(2, kr));
        [red, (luma - kr * red - kb * blue) / (1.0 - kr - kb), blue]
    }
}

/// Clips of each kind, as options for `ffmpeg` and what they then hold.
pub fn looks() -> Vec<(&'static str, Look)> {
    let (plain, bt709) = (Look::PLAIN, [0.2126, 0.0722]);
    vec![
        // Every frame is predicted from many before it, so drawing on one of those would show.
        (
            "-frames 30 -x264-params keyint=infinite:ref=8:bframes=0",
            plain,
        ),
        (
            "-frames 3 -pix_fmt yuv422p10le -colorspace bt709",
            Look {
                subsampling: [2, 1],
                depth: 10,
                weights: bt709,
                ..plain
            },
        ),
        (
            "-frames 3 -pix_fmt yuv444p -colorspace bt709 -color_range pc",
            Look {
                subsampling: [1, 1],
                weights: bt709,
                full_range: true,
                ..plain
            },
        ),
        (
            "-frames 3 -vf scale=175:143 -c:v libvpx-vp9",
            Look {
                size: [175, 143],
                ..plain
            },
        ),
        (
            "-frames 3 -c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le",
            Look { depth: 10, ..plain },
        ),
    ]
}

/// The columns and rows of a picture, in order.
pub fn positions([width, height]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..height).flat_map(move |y| (0..width).map(move |x| [x, y]))
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, label: &str) {
    assert_eq!(found.len(), expected.len(), "{label}");
    for index in 0..found.len() {
        let (found, expected) = (found[index], expected[index]);
        assert!(
            (found - expected).abs() <= tolerance,
            "{label}: number {index} is {found}, not {expected}"
        );
    }
}

/// The peak signal-to-noise ratio of 8-bit samples, in decibels.
pub fn psnr(found: &[u8], expected: &[u8]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let squares = found
        .iter()
        .zip(expected)
        .map(|(a, b)| u64::from(a.abs_diff(*b)).pow(2));
    10.0 * (255.0f64.powi(2) * found.len() as f64 / squares.sum::<u64>() as f64).log10()
}

pub fn numbers(bytes: &[u8]) -> Vec<f64> {
    bytes.iter().map(|byte| f64::from(*byte)).collect()
}
