//! Running one test body on every device, and the few things that most bodies need.

use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, Output};
use std::sync::{LazyLock, Mutex};

use kernbind_runtime::{
    Argument, Board, Buffer, Device, ErrorKind, Event, Kernel, Launch, Program, Queue, Range,
    Result,
};
use kernbind_types::HostBytes;

/// Every device that runs OpenCL C, and a board with two banks emulated on each.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let mut devices = real_devices();
        devices.extend(
            real_devices()
                .iter()
                .map(|beneath| board_on(beneath, 2, "256MiB", "")),
        );
        devices
    });
    &DEVICES
}

pub fn real_devices() -> Vec<Device> {
    kernbind_testing::require_devices(Device::select);
    let devices = Device::all();
    assert!(!devices.is_empty(), "the tests need a device: install PoCL");
    devices
}

/// A new emulated device with `count` banks, tagged `DDR[0]` and so on. `more` is added to its table.
pub fn board_on(beneath: &Device, count: usize, size: &str, more: &str) -> Device {
    let banks: String = (0..count)
        .map(|index| format!("{{ tag = 'DDR[{index}]', size = '{size}' }},"))
        .collect();
    let text = format!(
        "[[device]]\nname = 'card on {0}'\nruns_on = '{0}'\nbanks = [{banks}]\n{more}",
        beneath.id()
    );
    Board::parse(&text, "").unwrap().devices()[0].clone()
}

/// Runs `body` with a new queue on each device, and names all those on which it failed.
pub fn on_each(devices: &[Device], body: impl Fn(&Queue)) {
    let fails = |device: &&Device| {
        let failed =
            panic::catch_unwind(AssertUnwindSafe(|| body(&device.queue().unwrap()))).is_err();
        println!("{} on {device}", if failed { "FAILED" } else { "passed" });
        failed
    };
    let failed: Vec<_> = devices.iter().filter(fails).collect();
    assert!(failed.is_empty(), "failed on {failed:?}");
}

pub fn on_every_device(body: impl Fn(&Queue)) {
    on_each(devices(), body);
}

/// A kernel of `kernels.cl`.
pub fn kernel(device: &Device, name: &str) -> Kernel {
    static PROGRAMS: Mutex<Vec<Program>> = Mutex::new(Vec::new());
    let mut programs = PROGRAMS
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner());
    if !programs.iter().any(|program| program.device() == device) {
        programs.push(device.build(include_str!("kernels.cl"), "").unwrap());
    }
    programs
        .iter()
        .find(|program| program.device() == device)
        .unwrap()
        .kernel(name)
        .unwrap()
}

/// A launch with one work-item for each word of the first buffer, given the buffers and then numbers.
pub fn over_words(kernel: &Kernel, buffers: &[&Buffer], numbers: &[u32]) -> Launch {
    let arguments = buffers
        .iter()
        .map(|&buffer| Argument::Global(buffer.clone()))
        .chain(numbers.iter().map(|&number| Argument::scalar(number)));
    // One group size for all, since PoCL compiles a kernel again for each.
    let range = Range::new(&[buffers[0].len() / 4]).group(&[1]);
    Launch::new(kernel, arguments.collect(), range).unwrap()
}

pub fn run(queue: &Queue, launch: &Launch) -> Result<Event> {
    // SAFETY: the tests' launches stay inside their buffers.
    unsafe { queue.launch(launch) }
}

/// Launches a kernel of `kernels.cl` as [`over_words`] describes.
pub fn apply(queue: &Queue, name: &str, buffers: &[&Buffer], numbers: &[u32]) -> Result<Event> {
    run(
        queue,
        &over_words(&kernel(queue.device(), name), buffers, numbers),
    )
}

pub fn random_bytes(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::fill(&mut bytes);
    bytes
}

pub fn random_words(count: usize) -> Vec<u32> {
    (0..count).map(|_| fastrand::u32(..)).collect()
}

pub fn host_bytes(words: &[u32]) -> HostBytes {
    HostBytes::copy_of(bytemuck::cast_slice(words)).unwrap()
}

pub fn upload(queue: &Queue, words: &[u32]) -> Buffer {
    queue.upload(host_bytes(words)).unwrap()
}

pub fn words(queue: &Queue, buffer: &Buffer) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&queue.download(buffer).unwrap())
}

/// What `scale_add` makes of `words`.
pub fn scaled(words: &[u32], factor: u32, term: u32) -> Vec<u32> {
    words
        .iter()
        .map(|word| word.wrapping_mul(factor).wrapping_add(term))
        .collect()
}

/// What `vadd` makes of `a` and `b`.
pub fn summed(a: &[u32], b: &[u32]) -> Vec<u32> {
    a.iter().zip(b).map(|(a, b)| a.wrapping_add(*b)).collect()
}

/// Enough rounds of `churn` to take some milliseconds.
pub const ROUNDS: u32 = 1_000_000;

/// What `churn` makes of `word`.
pub fn churned(word: u32) -> u32 {
    (0..ROUNDS).fold(word, |value, _| {
        (value ^ (value >> 7))
            .wrapping_mul(1_664_525)
            .wrapping_add(1_013_904_223)
    })
}

/// Asserts that `result` is an error of `kind` whose message has all of `words`.
#[track_caller]
pub fn refused<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else {
        panic!("expected an error of kind {kind:?}");
    };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(
        words.iter().all(|word| error.to_string().contains(word)),
        "{words:?} are not all in: {error}"
    );
}

/// Runs the calling test again in a process of its own, with `variables` set, and asserts that it
/// passes there. In that process, returns nothing.
pub fn in_own_process(variables: &[(&str, &std::ffi::OsStr)]) -> Option<Output> {
    if is_own_process() {
        return None;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", &test, "--nocapture"])
        .env("KERNBIND_TEST_CHILD", "1")
        .envs(variables.iter().copied());
    let output = command.output().unwrap();
    let said = [&output.stdout[..], &output.stderr]
        .map(String::from_utf8_lossy)
        .concat();
    assert!(
        output.status.success() && said.contains("1 passed"),
        "{said}"
    );
    Some(output)
}

pub fn is_own_process() -> bool {
    std::env::var_os("KERNBIND_TEST_CHILD").is_some()
}

/// Whether this process has loaded a library with `name` in its path, where the system tells.
pub fn has_loaded(name: &str) -> bool {
    std::fs::read_to_string("/proc/self/maps").is_ok_and(|maps| maps.contains(name))
}
