//! A streaming shader against the driver's own copy, on every GPU and driver, with what a dispatch
//! and a hand-over between drivers cost.
//!
//!     cargo run --release -p kernbind --example bandwidth [MEBIBYTES]

use std::time::Instant;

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

fn measure(device: &Device, numbers: &[[f32; 4]]) -> Result<()> {
    let (input, output) = (
        StructuredBuffer::from_slice(numbers)?,
        StructuredBuffer::<[f32; 4]>::zeroed(numbers.len())?,
    );
    let mut program = match device.info().driver {
        DriverKind::Vulkan => {
            Program::new(device, Language::Hlsl, include_str!("shaders/stream.hlsl"))?
        }
        _ => Program::new(device, Language::OpenCl, include_str!("shaders/stream.cl"))?,
    };
    let waiter = program
        .bind("Input", &input)?
        .bind("Output", &output)?
        .clone();
    let calls = if device.info().kind == DeviceKind::Gpu {
        20
    } else {
        1
    };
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

    let (queue, bytes) = (device.queue()?, size_of_val(numbers));
    let (from, to) = (device.allocate(bytes)?, device.allocate(bytes)?);
    queue.write(&from, 0, bytemuck::cast_slice(numbers))?;
    let copy = seconds(
        calls,
        || Ok(queue.copy(&from, &to).map(drop)?),
        || Ok(queue.finish()?),
    )?;

    let rate = |seconds: f64| 2.0 * bytes as f64 / seconds / 1e9;
    println!("{device}");
    println!("  copy      {:8.1} GB/s", rate(copy));
    println!(
        "  shader    {:8.1} GB/s, {:.1}% of the copy",
        rate(shader),
        100.0 * copy / shader
    );
    println!("  dispatch  {:8.1} µs", dispatch * 1e6);
    if let Some(vulkan) = device.vulkan_twin().ok().filter(|twin| twin != device) {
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
        .any(|device| device.info().kind == DeviceKind::Gpu);
    devices.retain(|device| !has_gpu || device.info().kind == DeviceKind::Gpu);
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
    devices
        .iter()
        .try_for_each(|device| measure(device, &numbers))
}
