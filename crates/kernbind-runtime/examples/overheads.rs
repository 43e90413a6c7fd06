//! What the runtime itself costs on each device: start-up, builds, launches, replays and transfers.
//!
//! `cargo run --release -p kernbind-runtime --example overheads [DEVICE...]`

use std::time::{Instant, SystemTime};

use kernbind_runtime::{
    Argument, Board, Buffer, Device, DriverKind, Launch, Range, Recording, Result,
};
use kernbind_types::HostBytes;

const SOURCE: &str = "kernel void count(global uint *x) { x[get_global_id(0)] += 1; }";
const LAUNCHES: usize = 2000;
const LARGE: usize = 256 << 20;

/// The seconds that `work` takes, and its result.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let result = work()?;
    Ok((start.elapsed().as_secs_f64(), result))
}

/// The least of five timings.
fn best<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    (0..5).try_fold(f64::INFINITY, |least, _| Ok(least.min(timed(&mut work)?.0)))
}

fn measure(device: &Device) -> Result<()> {
    let show = |what: &str, value: f64, unit: &str| println!("  {what:36}{value:9.2} {unit}");
    println!("{device}");
    let (seconds, queue) = timed(|| device.queue())?;
    show("first queue", seconds * 1e3, "ms");

    let small = Buffer::zeroed(1024);
    // The name makes it a program that no cache has seen.
    let source = format!(
        "{SOURCE} constant long unique = {};",
        SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_micros()
    );
    let repeat = |launch: &Launch, count| {
        // SAFETY: 256 work-items touch one word each, of 256.
        (0..count).try_for_each(|_| unsafe { queue.launch(launch) }.map(drop))?;
        queue.finish()
    };
    let prepare = || {
        let launch = Launch::new(
            &device.build(&source, "")?.kernel("count")?,
            vec![Argument::Global(small.clone())],
            Range::new(&[256]),
        )?;
        repeat(&launch, 1).map(|()| launch)
    };
    show("cold build and first launch", timed(prepare)?.0 * 1e3, "ms");
    let (seconds, launch) = timed(prepare)?;
    show("cached build and first launch", seconds * 1e3, "ms");

    let each = 1e6 / LAUNCHES as f64;
    show(
        "launch, queued",
        best(|| repeat(&launch, LAUNCHES))? * each,
        "µs",
    );
    show(
        "launch, waited for",
        best(|| (0..LAUNCHES).try_for_each(|_| repeat(&launch, 1)))? * each,
        "µs",
    );
    let recording = Recording::new(vec![launch; LAUNCHES / 10])?;
    let replay = || {
        // SAFETY: as above.
        (0..10).try_for_each(|_| unsafe { queue.replay(&recording) }.map(drop))?;
        queue.finish()
    };
    show(
        "first replay of 200, ten times",
        timed(replay)?.0 * 1e3,
        "ms",
    );
    show("launch, replayed", best(replay)? * each, "µs");

    for length in [3 << 20, LARGE] {
        let show_rate = |what: &str, seconds: f64| {
            show(
                &format!("{what}, {} MiB", length >> 20),
                length as f64 / seconds / 1e9,
                "GB/s",
            )
        };
        let mut host = vec![1; length];
        let [first, second] = [(); 2].map(|()| Buffer::unplaced(length).in_bank(0));
        show_rate("first write", timed(|| queue.write(&first, 0, &host))?.0);
        show_rate("write", best(|| queue.write(&first, 0, &host))?);
        show_rate("read", best(|| queue.read(&first, 0, &mut host))?);
        show_rate(
            "copy on the device",
            best(|| queue.copy(&first, &second)?.wait())?,
        );
        if !device.info().shares_host_memory {
            show_rate(
                "download to fresh memory",
                best::<HostBytes>(|| queue.download(&first))?,
            );
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut devices = std::env::args()
        .skip(1)
        .map(|name| Device::select(&name))
        .collect::<Result<Vec<_>>>()?;
    if devices.is_empty() {
        devices = Device::all();
        devices.retain(|device| device.info().driver != DriverKind::Vulkan);
        let board = "[[device]]\nname = 'emulated'\nruns_on = 'auto'\nbanks = [{ tag = 'A', size = '1GiB' }, { tag = 'B', size = '1GiB' }]";
        devices.extend_from_slice(Board::parse(board, "")?.devices());
    }
    devices.iter().try_for_each(measure)
}
