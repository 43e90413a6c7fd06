//! The devices to test on, and short ways to compile and run.

use kernbind::{Device, DriverKind, Error, Program, ProgramOptions};

/// The devices that run shaders. Without Slang or Vulkan there are none, and this says why.
pub fn shader_devices() -> Vec<Device> {
    let devices = Device::all_vulkan();
    let outcome = devices
        .first()
        .map(|device| compile(device, "[numthreads(1, 1, 1)] void main() {}", None));
    match outcome {
        Some(Ok(_)) => return devices,
        Some(Err(error))
            if !error.to_string().contains("Slang compiler") && cfg!(feature = "hlsl") =>
        {
            panic!("{error}")
        }
        Some(Err(error)) => kernbind_testing::skip("slang", error),
        None => kernbind_testing::skip("vulkan", "there is no Vulkan device"),
    }
    Vec::new()
}

/// Every device, with whichever of two sources is in its language.
pub fn in_both<'a>(hlsl: &'a str, opencl: &'a str) -> Vec<(Device, &'a str)> {
    kernbind_testing::require_devices(Device::select);
    let kernels = Device::all().into_iter().map(|device| (device, opencl));
    let all: Vec<_> = shader_devices()
        .into_iter()
        .map(|device| (device, hlsl))
        .chain(kernels)
        .collect();
    assert!(!all.is_empty(), "there is no device");
    all
}

pub fn is_shader(device: &Device) -> bool {
    device.driver() == DriverKind::Vulkan
}

pub fn compile(device: &Device, source: &str, entry: Option<&str>) -> Result<Program, Error> {
    let mut options = ProgramOptions::default();
    options.entry = entry.map(str::to_owned);
    Program::with_options(
        device,
        if is_shader(device) {
            "test.fx"
        } else {
            "test.cl"
        },
        source,
        &options,
    )
}

pub fn program(device: &Device, source: &str) -> Program {
    compile(device, source, None).unwrap_or_else(|error| panic!("on {device}: {error}"))
}

pub fn run(program: &mut Program, groups: [usize; 3]) {
    // SAFETY: the tests' kernels stay inside the buffers that the tests give them.
    unsafe { program.dispatch(groups) }
        .unwrap_or_else(|error| panic!("on {}: {error}", program.device()));
}

/// Runs enough groups to cover `size`.
pub fn cover(program: &mut Program, size: [usize; 3]) {
    let group = program.group_size();
    run(
        program,
        [0, 1, 2].map(|axis| size[axis].div_ceil(group[axis])),
    );
}

pub fn random_bytes(count: usize) -> Vec<u8> {
    std::iter::repeat_with(|| fastrand::u8(..))
        .take(count)
        .collect()
}

#[track_caller]
pub fn assert_says<T>(outcome: Result<T, Error>, phrases: &[&str]) {
    let message = outcome.err().expect("it should have failed").to_string();
    assert!(
        phrases.iter().all(|phrase| message.contains(phrase)),
        "expected {phrases:?} in:\n{message}"
    );
}
