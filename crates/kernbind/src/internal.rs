//! What the `kernbind` command and the Python package need beyond the public API.
//!
//! **This is no API.** Anything here may change or go in any version.

use std::io::Write;
use std::path::{Path, PathBuf};

use kernbind_data::{Array, Class, Document, Field, Format, PendingFile, Values, WriteOptions};
pub use kernbind_runtime::blame_for_crash;
pub use kernbind_types::Scalar;
pub use kernbind_types::library::set_prefix;

#[cfg(feature = "video")]
pub use crate::api::job::live;
#[cfg(feature = "video")]
pub use crate::api::video_info::count_frames;
#[cfg(feature = "video")]
pub use crate::api::video_writer::{Timing, VideoWriter};
pub use crate::api::{layout::Layout, survey};
use crate::device::requested;
pub use crate::interop::{Export, Stream, View, borrow};
pub use crate::options::{Description, Form, Options, Row, Value, assignment};
pub use crate::pipeline::pickle::{pickle, unpickle};
pub use crate::watch::Watch;
use crate::{Cancel, Data, Device, Error, Job, Result, Stats};

/// A list for each element: list `i` has the rows of `items` from `offsets[i]` up to `offsets[i + 1]`.
pub fn lists(offsets: &[i32], items: &Data) -> Result<Data> {
    let (offsets, items) = (
        Array::from_slice(&[offsets.len()], offsets)?,
        items.download_field(items.sole()?)?.numbers()?.clone(),
    );
    let values = Values::List { offsets, items };
    values.check()?;
    Ok(Data::from_field(Field::new("", Class::Grid, values)))
}

/// Those `offsets`, if `data` is such lists.
pub fn list_offsets(data: &Data) -> Option<&[i32]> {
    data.list_offsets()
}

/// The name of the attribute whose points are yet to be removed.
pub const REMOVED: &str = kernbind_lang::Binding::REMOVED;

/// All that a job's `device`, and the one that shows it, have done in this process: so many `frames`, in so long.
pub fn stats_of(
    device: Option<&Device>,
    shown_by: Option<&kernbind_runtime::Device>,
    frames: u64,
    time: std::time::Duration,
) -> Stats {
    let (id, name) = device
        .map(|own| (own.id().to_owned(), own.name().to_owned()))
        .unwrap_or_default();
    let mut stats = Stats {
        device: id,
        device_name: name,
        frames,
        peak_host_bytes: crate::stats::peak_host_bytes(),
        ..Stats::default()
    };
    stats.count(
        device
            .map(runtime)
            .into_iter()
            .chain(shown_by.filter(|own| device.map(runtime) != Some(own)))
            .fold(Default::default(), |all, own| all + own.counters()),
    );
    stats.seconds.total = time.as_secs_f64();
    stats
}

/// What `data` holds, and for each field where its numbers are if not on the host.
pub fn parts(data: &Data) -> (&Document, &[Option<kernbind_execute::Resident>]) {
    (&data.document, &data.residents)
}

/// The reverse, for one field.
pub fn of_parts(field: Field, resident: Option<kernbind_execute::Resident>) -> Data {
    Data {
        residents: vec![resident],
        ..Data::from_field(field)
    }
}

/// All that `data` holds, on the host.
pub fn download(data: &Data) -> Result<Document> {
    data.download()
}

/// The runtime's handle to `device`.
pub fn runtime(device: &Device) -> &kernbind_runtime::Device {
    &device.0
}

/// The device called `name`, or else the first that has one of `inputs`, or else the default.
pub fn device_for(name: Option<&str>, inputs: &[Data]) -> Result<Device> {
    match (name, inputs.iter().find_map(Data::device)) {
        (Some(name), _) => Device::select(name),
        (None, Some(device)) => Ok(device),
        (None, None) => Device::select(requested(None).as_deref().unwrap_or("auto")),
    }
}

/// Checks that the file at `path` describes a board that opens.
pub fn check_board(path: &Path) -> Result<()> {
    kernbind_runtime::Board::open(path)?;
    Ok(())
}

/// Tests the plug-ins of the board at `path`, and tells `report` of each test.
pub fn test_board(path: &Path, report: impl FnMut(kernbind_runtime::Finding)) -> Result<()> {
    Ok(kernbind_runtime::Board::check(path, report)?)
}

/// A flag that a waiting run also raises by itself, when `poll` returns true on the run's thread.
pub fn cancel_when(poll: fn() -> bool) -> Cancel {
    Cancel::when(poll)
}

/// The next of `batches`. A cancelled wait loses nothing.
#[cfg(feature = "video")]
pub fn next_batch(
    batches: &mut crate::video::Batches,
    cancel: &Cancel,
) -> Result<Option<crate::video::Batch>> {
    batches.next_batch(cancel)
}

/// Has `handler` told, on a job's thread, how many of how many tiles it has done. It is told of all when it ends.
pub fn follow_tiles(handler: fn(u64, u64)) {
    crate::run::tiles::PROGRESS.get_or_init(|| handler);
}

/// The files that `job` reads, as far as they can be told: kernels, their imports, and inputs.
pub fn sources(job: &Job) -> Vec<PathBuf> {
    job.sources()
}

/// What is in the file at `path`, with the `#bind` lines that would reach it.
pub fn describe(path: &Path) -> Result<String> {
    #[cfg(feature = "video")]
    if kernbind_video::is_video(path) {
        return Ok(kernbind_video::describe(&crate::api::video_info::probe(
            path,
        )?));
    }
    #[cfg(feature = "hlsl")]
    if crate::hlsl::is_named_hlsl(path) == Some(true) {
        return crate::pipeline::shader::describe(path);
    }
    // The range of a small file's values is worth reading it for.
    let data = Data::open(path, &Default::default())?;
    if data.document.unread_bytes() <= 1 << 22 {
        data.loaded()?
    } else {
        data
    }
    .describe()
}

/// A PNG picture of `data`, as `--preview` draws.
pub fn preview_png(data: &Data) -> Result<Vec<u8>> {
    let picture = Document::new([kernbind_preview::preview(&data.download()?)?]);
    Ok(kernbind_data::write_bytes(Format::Png, &picture, &WriteOptions::default())?.0)
}

/// Checks, before a long run, that [`write_stats`] will be able to write `path`.
pub fn check_writable(path: &Path) -> Result<()> {
    Ok(PendingFile::check(path)?)
}

/// Writes `stats` as JSON, whole or not at all.
pub fn write_stats(stats: &Stats, path: &Path) -> Result<()> {
    let mut file = PendingFile::create(path)?;
    let text = serde_json::to_string_pretty(stats).map_err(|error| Error::file(path, error))?;
    writeln!(file, "{text}").map_err(|error| Error::file(path, error))?;
    Ok(file.commit()?)
}

/// Removes every unfinished output, for a process that is about to end without unwinding.
pub fn abandon_outputs() {
    PendingFile::abandon_all();
}
