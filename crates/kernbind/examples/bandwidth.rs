//! A streaming shader against a plain copy, on every GPU and driver, with what a dispatch
//! and a hand-over between drivers cost.
//!
//! The driver's own copy is not in the public API, so unlike the other examples this one reaches inside.
//!
//!     cargo run --release -p kernbind --example bandwidth [MEBIBYTES]

use std::time::Instant;

use kernbind::internal::runtime;
use kernbind::{Device, DeviceKind, DriverKind, Language, Program, Result, StructuredBuffer};

/// The elements that one row of 1,024 groups covers.
const ROW: usize = 1024 * 256;
const ROUNDS: usize = 9;

/// The median of the seconds that one call of `work` takes, in rounds of `calls` that end with `finish`.
fn seconds(
    calls: usize,
    mut work: impl FnMut() -> Result<()>,
    finish: impl Fn() -> Result<()>,
) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        (0..calls).try_for_each(|_| work())?;
        finish()?;
        times.push(start.elapsed().as_secs_f64() / calls as f64);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

/// How many calls are enough to hide the wait at their end.
fn calls_on(device: &Device) -> usize {
    if device.kind() == DeviceKind::Gpu {
        20
    } else {
        1
    }
}

/// The same card through the `vulkan` driver.
fn vulkan_twin(device: &Device) -> Option<Device> {
    Device::select(runtime(device).vulkan_twin().ok()?.id()).ok()
}

fn copy_seconds(device: &Device, numbers: &[[f32; 4]]) -> Result<f64> {
    let (queue, bytes) = (runtime(device).queue()?, size_of_val(numbers));
    let allocate = || queue.device().allocate(bytes);
    let (from, to) = (allocate()?, allocate()?);
    queue.write(&from, 0, bytemuck::cast_slice(numbers))?;
    seconds(
        calls_on(device),
        || Ok(queue.copy(&from, &to).map(drop)?),
        || Ok(queue.finish()?),
    )
}

/// `copy` is the seconds of this driver's copy, and `fastest` those of the best on the same card.
fn measure(device: &Device, numbers: &[[f32; 4]], copy: f64, fastest: f64) -> Result<()> {
    let (input, output) = (
        StructuredBuffer::from_slice(numbers)?,
        StructuredBuffer::<[f32; 4]>::zeroed(numbers.len())?,
    );
    let mut program = match device.driver() {
        DriverKind::Vulkan => {
            Program::new(device, Language::Hlsl, include_str!("shaders/stream.hlsl"))?
        }
        _ => Program::new(device, Language::OpenCl, include_str!("shaders/stream.cl"))?,
    };
    let waiter = program
        .bind("Input", &input)?
        .bind("Output", &output)?
        .clone();
    let calls = calls_on(device);
    // SAFETY: here and below, the buffers have an element for each thread.
    let shader = seconds(
        calls,
        || unsafe { program.dispatch([1024, numbers.len() / ROW, 1]) },
        || waiter.finish(),
    )?;
    // SAFETY: as above.
    let dispatch = seconds(
        1000,
        || unsafe { program.dispatch([1, 1, 1]) },
        || waiter.finish(),
    )?;
    let expected: Vec<_> = numbers[..ROW]
        .iter()
        .map(|four| four.map(|number| number * 2.0 + 1.0))
        .collect();
    let is_right =
        |row| bytemuck::cast_slice::<_, u8>(row) == bytemuck::cast_slice::<_, u8>(&expected);
    assert!(
        output.read()?.chunks(ROW).all(is_right),
        "{device} gave wrong results"
    );

    let bytes = size_of_val(numbers);
    let rate = |seconds: f64| 2.0 * bytes as f64 / seconds / 1e9;
    println!("{device}");
    println!("  copy      {:8.1} GB/s", rate(copy));
    println!(
        "  shader    {:8.1} GB/s, {:.1}% of the card's fastest copy",
        rate(shader),
        100.0 * fastest / shader
    );
    println!("  dispatch  {:8.1} µs", dispatch * 1e6);
    if let Some(vulkan) = vulkan_twin(device).filter(|twin| twin != device) {
        let _home = input.share(&vulkan)?;
        let round_trip = seconds(calls, || input.share(device)?.release(), || Ok(()))?;
        println!("  from {} and back {:.1} µs", vulkan.id(), round_trip * 1e6);
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut devices = [Device::all_vulkan(), Device::all()].concat();
    let has_gpu = devices
        .iter()
        .any(|device| device.kind() == DeviceKind::Gpu);
    devices.retain(|device| !has_gpu || device.kind() == DeviceKind::Gpu);
    let given = std::env::args().nth(1).and_then(|text| text.parse().ok());
    let mebibytes: usize = given.unwrap_or(if has_gpu { 1024 } else { 64 }).max(1);
    let row: Vec<[f32; 4]> = (0..ROW)
        .map(|_| [(); 4].map(|()| fastrand::f32()))
        .collect();
    let numbers = row.repeat((mebibytes << 20).div_ceil(size_of_val(&row[..])));
    println!(
        "{} MiB in and as much out; the median of {ROUNDS} rounds",
        size_of_val(&numbers[..]) >> 20
    );
    let copies = devices
        .iter()
        .map(|device| copy_seconds(device, &numbers))
        .collect::<Result<Vec<_>>>()?;
    for (device, &copy) in devices.iter().zip(&copies) {
        // One driver's own copy may be slow, and so too easy to match.
        let is_twin = |other: &Device| vulkan_twin(other) == vulkan_twin(device);
        let on_card = devices
            .iter()
            .zip(&copies)
            .filter(|(other, _)| is_twin(other));
        measure(
            device,
            &numbers,
            copy,
            on_card.fold(copy, |best, (_, &other)| best.min(other)),
        )?;
    }
    Ok(())
}
