//! Where the time and the bytes of a run went.

use std::fmt;

use kernbind_execute::Executor;
pub use kernbind_execute::Seconds;
pub(crate) use kernbind_execute::timed;
use kernbind_types::text::bytes;
use serde::Serialize;

/// What a run did. It shows as the table that `--stats` prints, and serialises as `--stats-json`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The device's id, such as `cuda:0`.
    pub device: String,
    /// The name that its maker gives it.
    pub device_name: String,
    /// Why it was chosen, if the choice was left to us.
    pub device_reason: Option<String>,
    /// The most host memory that the process has held, where the system tells.
    pub peak_host_bytes: Option<u64>,
    /// Kernels launched.
    pub launches: u64,
    /// Bytes copied from the host to the device.
    pub uploaded_bytes: u64,
    /// Bytes copied from the device to the host.
    pub downloaded_bytes: u64,
    /// Bytes that went either way with no copy, because the device shares the host's memory.
    pub shared_bytes: u64,
    /// Bytes copied within the device.
    pub copied_bytes: u64,
    /// Bytes moved between a board's banks.
    pub moved_bytes: u64,
    /// Frames worked on. A run on still data has one.
    pub frames: u64,
    /// Tiles worked on, in all sweeps. A run that is whole has none.
    pub tiles: u64,
    /// The time for each part.
    pub seconds: Seconds,
}

impl Stats {
    /// Those of all that `executor` has done.
    pub(crate) fn of(executor: &Executor) -> Self {
        let device = executor.queue().device();
        let mut stats = Self {
            device: device.id().to_owned(),
            device_name: device.info().name.clone(),
            frames: executor.frames(),
            seconds: executor.seconds,
            ..Self::default()
        };
        stats.count(executor.counters());
        stats
    }

    /// Takes the counts of launches and bytes from `counters`.
    pub(crate) fn count(&mut self, counters: kernbind_runtime::Counters) {
        (self.launches, self.shared_bytes) = (counters.launches, counters.shared_bytes);
        (self.uploaded_bytes, self.downloaded_bytes) =
            (counters.uploaded_bytes, counters.downloaded_bytes);
        (self.copied_bytes, self.moved_bytes) = (counters.copied_bytes, counters.moved_bytes);
    }

    /// Adds all of another run, which had counters of its own.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.launches += other.launches;
        self.uploaded_bytes += other.uploaded_bytes;
        self.downloaded_bytes += other.downloaded_bytes;
        self.shared_bytes += other.shared_bytes;
        self.copied_bytes += other.copied_bytes;
        self.moved_bytes += other.moved_bytes;
        self.followed_by(other)
    }

    /// Adds the frames and times of another run.
    pub(crate) fn followed_by(mut self, other: Self) -> Self {
        self.seconds.add(other.seconds);
        self.frames += other.frames;
        self.tiles += other.tiles;
        self
    }
}

/// The most memory that this process has held.
pub(crate) fn peak_host_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: u64 = peak.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes << 10)
}

impl fmt::Display for Stats {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (device, name, frames) = (&self.device, &self.device_name, self.frames);
        writeln!(formatter, "device      {device} ({name})")?;
        if let Some(reason) = &self.device_reason {
            writeln!(formatter, "chosen      automatically: {reason}")?;
        }
        if let Some(peak) = self.peak_host_bytes {
            writeln!(formatter, "host memory {} at most", bytes(peak))?;
        }
        writeln!(formatter, "launches    {}", self.launches)?;
        if self.tiles > 0 {
            writeln!(formatter, "tiles       {}", self.tiles)?;
        }
        if frames > 1 {
            let rate = frames as f64 / self.seconds.total;
            writeln!(formatter, "frames      {frames} ({rate:.0} a second)")?;
        }
        writeln!(formatter, "uploaded    {}", bytes(self.uploaded_bytes))?;
        writeln!(formatter, "downloaded  {}", bytes(self.downloaded_bytes))?;
        for (label, count, meaning) in [
            (
                "shared",
                self.shared_bytes,
                "used where it lay, with no copy",
            ),
            ("copied", self.copied_bytes, "within the device"),
            ("moved", self.moved_bytes, "between banks"),
        ] {
            if count > 0 {
                writeln!(formatter, "{label:12}{} ({meaning})", bytes(count))?;
            }
        }
        let seconds = self.seconds;
        let times = [
            ("start", seconds.start),
            ("read", seconds.read),
            ("compile", seconds.compile),
            ("upload", seconds.upload),
            ("compute", seconds.compute),
            ("download", seconds.download),
            ("write", seconds.write),
            ("total", seconds.total),
        ];
        // A window times only the whole.
        let untimed = times[..7].iter().all(|(_, seconds)| *seconds == 0.0);
        let lines = times.map(|(label, seconds)| format!("{label:10}{:9.1} ms", seconds * 1e3));
        formatter.write_str(&lines[if untimed { 7 } else { 0 }..].join("\n"))
    }
}
