//! Small clips made by `ffmpeg`, and its view of them.

use std::path::PathBuf;

use kernbind_runtime::Device;
use kernbind_testing::Ffmpeg;
use kernbind_video::{
    Destination, Frame, ReadOptions, Reader, Result, Source, WriteOptions, Writer,
};
use tempfile::TempDir;

/// A moving test picture, to be followed by options.
pub const PATTERN: &str = "-f lavfi -i testsrc2=size=176x144:rate=25";
pub const TONE: &str = "-f lavfi -i sine=frequency=440:sample_rate=44100";

static FFMPEG: Ffmpeg = Ffmpeg::keeping_results_in(env!("CARGO_TARGET_TMPDIR"));

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Runs `ffmpeg` in the folder, and returns its standard output.
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        FFMPEG.run("ffmpeg", self.0.path(), &format!("-y -nostdin {arguments}"))
    }

    /// One line for each of the things that `entries` describes.
    pub fn probe(&self, name: &str, entries: &str) -> Vec<String> {
        let output = FFMPEG.run(
            "ffprobe",
            self.0.path(),
            &format!("{entries} -of csv=p=0 -i {name}"),
        );
        let text = String::from_utf8(output).unwrap();
        text.lines()
            .map(|line| line.trim_end_matches(',').to_owned())
            .filter(|line| !line.is_empty())
            .collect()
    }

    /// The times of the frames of stream `selector`.
    pub fn times(&self, name: &str, selector: &str) -> Vec<f64> {
        let lines = self.probe(
            name,
            &format!("-select_streams {selector} -show_entries frame=pts_time"),
        );
        lines.iter().map(|line| line.parse().unwrap()).collect()
    }

    /// Every frame's samples, upright, as FFmpeg decodes them.
    pub fn raw(&self, name: &str, options: &str) -> Vec<u8> {
        self.ffmpeg(&format!(
            "-i {name} -map 0:v:0 -fps_mode passthrough {options} -f rawvideo -"
        ))
    }

    pub fn open(&self, name: &str, device: &Device, options: &ReadOptions) -> Result<Reader> {
        Reader::open(&Source::File(self.path(name)), device, options)
    }

    pub fn read(&self, name: &str, device: &Device, options: &ReadOptions) -> Result<Vec<Frame>> {
        self.open(name, device, options)?.collect()
    }

    /// Reads one video and writes it again.
    pub fn transcode(
        &self,
        names: [&str; 2],
        device: &Device,
        reading: &ReadOptions,
        writing: &WriteOptions,
    ) -> Result<()> {
        let mut reading = reading.clone();
        reading.writers = 1;
        let mut reader = self.open(names[0], device, &reading)?;
        let (info, origin, output) = (
            reader.info().clone(),
            reader.take_origin(),
            Destination::File(self.path(names[1])),
        );
        let mut writer = Writer::create(
            &output,
            reader.device(),
            info.layout,
            info.frame_rate,
            origin,
            writing,
        )?;
        reader.try_for_each(|frame| writer.write(frame?))?;
        writer.finish()
    }

    /// As `transcode`, on the CPU with the default options.
    pub fn convert(&self, from: &str, to: &str) {
        self.transcode(
            [from, to],
            &cpu(),
            &ReadOptions::default(),
            &WriteOptions::default(),
        )
        .unwrap();
    }
}

pub fn cpu() -> Device {
    Device::select("cpu").unwrap()
}

/// The devices that run OpenCL C.
pub fn devices() -> Vec<Device> {
    kernbind_testing::require_devices(Device::select);
    let mut devices = Device::all();
    devices.retain(|device| device.info().driver != kernbind_runtime::DriverKind::Vulkan);
    devices
}

pub fn lossless() -> WriteOptions {
    let mut options = WriteOptions::default();
    options.crf = Some(0.0);
    options
}

/// The frames' samples as a raw planar video holds them.
pub fn raw(frames: &[Frame], device: &Device) -> Vec<u8> {
    let (queue, mut bytes) = (device.queue().unwrap(), Vec::new());
    for frame in frames {
        let (host, format) = (frame.download(&queue).unwrap(), frame.layout.format);
        for component in 0..3 + usize::from(format.alpha) {
            let samples = host.samples(component);
            match format.scalar().size() {
                1 => bytes.extend(samples.iter().map(|sample| *sample as u8)),
                _ => bytes.extend(samples.iter().flat_map(|sample| sample.to_le_bytes())),
            }
        }
    }
    bytes
}

#[track_caller]
pub fn assert_times(found: &[f64], expected: &[f64], label: &str) {
    let close = found
        .iter()
        .zip(expected)
        .all(|(found, expected)| (found - expected).abs() < 0.0011);
    assert!(
        close && found.len() == expected.len(),
        "{label}: {found:?} is not {expected:?}"
    );
}
