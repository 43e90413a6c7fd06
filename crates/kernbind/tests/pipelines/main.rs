//! Kernels on every device present, against plain loops in `f64`.

mod assumptions;
mod bounds;
mod builtins;
mod checked;
mod dialect;
mod effects;
mod float_limits;
mod general;
mod geometry;
mod language;
mod messages;
mod notations;
mod random_families;
mod random_kernels;
mod random_programs;
mod ranks;
mod reference;
mod respelling;
mod shortcuts;
mod steps;
mod storage;
mod tiles;

use kernbind::{Data, Device, Job, Kernel, NamedPath, Pipeline, Results, StepSource};

/// Runs `test` on each device, and says which.
fn on_each_device(mut test: impl FnMut(&Device)) {
    kernbind_testing::require_devices(Device::select);
    let devices = Device::all();
    assert!(!devices.is_empty(), "there is no device; install PoCL");
    for device in devices {
        println!("on {}", device.id());
        test(&device);
    }
}

/// Whether `device` has doubles. If not, this says that what needs them is skipped.
fn has_fp64(device: &Device) -> bool {
    let has_fp64 = kernbind::internal::runtime(device).info().fp64;
    if !has_fp64 {
        println!("skipped: {device} has no fp64");
    }
    has_fp64
}

/// The kinds of code that one pipeline can get.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Code {
    Optimised,
    Plain,
    General,
}

impl Code {
    /// In an order in which one pipeline can be given each.
    const ALL: [Self; 3] = [Self::Optimised, Self::Plain, Self::General];

    fn choose_for(self, device: &Device, steps: &mut Pipeline) {
        steps.settings.no_optimize = self == Self::Plain;
        if self == Self::General {
            // A job with no data is one of another size, even if it is refused.
            drop(steps.run(device, []));
        }
    }
}

fn pipeline(source: &str) -> Pipeline {
    Kernel::new(source).unwrap().into()
}

fn builtin(name: &str) -> Pipeline {
    Kernel::builtin(name).unwrap().into()
}

/// Numbers in 0..1 that `f32` holds exactly.
fn random(seed: u64, count: usize) -> Vec<f64> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| generator.f32().into()).collect()
}

fn floats(shape: &[usize], numbers: &[f64]) -> Data {
    Data::from_slice(
        shape,
        &numbers
            .iter()
            .map(|&number| number as f32)
            .collect::<Vec<_>>(),
    )
    .unwrap()
}

/// Reads `contents` as a file called `name`.
fn file(name: &str, contents: impl AsRef<[u8]>) -> Data {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    Data::read(folder.path().join(name)).unwrap()
}

fn numbers(results: &Results, name: &str) -> Vec<f64> {
    results.get(name).unwrap().to_vec().unwrap()
}

fn result(results: kernbind::Result<Results>) -> Vec<f64> {
    results.unwrap().result().unwrap().to_vec().unwrap()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let is_close = (actual - expected).abs() <= 2e-5 * expected.abs().max(1.0);
        assert!(is_close, "number {index} is {actual}, not {expected}");
    }
}

/// Checks that `steps` give the same with and without optimising, and returns how many launches they took with.
#[track_caller]
fn launches(device: &Device, steps: &Pipeline, inputs: &[Data]) -> u64 {
    let mut plain = steps.clone();
    plain.settings.no_optimize = true;
    let [fast, plain] = [steps, &plain].map(|steps| steps.run(device, inputs.to_vec()).unwrap());
    assert!(fast.names().eq(plain.names()));
    for name in plain.names() {
        assert_close(&numbers(&fast, name), &numbers(&plain, name));
    }
    fast.stats().launches
}

/// What `kernbind show` remarks of `steps` on `inputs`, a line each.
fn remarks(device: &Device, steps: &Pipeline, inputs: &[Data]) -> Vec<String> {
    let unnamed = inputs.iter().map(|input| (None, input.clone()));
    named_remarks(device, steps, &Vec::from_iter(unnamed))
}

fn named_remarks(
    device: &Device,
    steps: &Pipeline,
    inputs: &[(Option<&str>, Data)],
) -> Vec<String> {
    let shown = shown(device, steps, inputs);
    let lines = shown
        .lines()
        .skip_while(|line| *line != "// Remarks")
        .skip(1);
    lines
        .map_while(|line| line.strip_prefix("//   "))
        .map(str::to_owned)
        .collect()
}

fn shown(device: &Device, steps: &Pipeline, inputs: &[(Option<&str>, Data)]) -> String {
    let (folder, mut job) = (tempfile::tempdir().unwrap(), Job::new());
    for (number, (name, input)) in inputs.iter().enumerate() {
        let path = folder.path().join(format!("{number}.npy"));
        input.write(&path).unwrap();
        let name = name.map(|name| format!("{name}=")).unwrap_or_default();
        job.inputs
            .push(NamedPath::parse(format!("{name}{}", path.display())));
    }
    job.steps
        .push(StepSource::Pipeline(Box::new(steps.clone())));
    job.outputs.push(NamedPath::parse(
        folder.path().join("out.npy").to_str().unwrap(),
    ));
    job.device = Some(device.id().to_owned());
    job.show().unwrap()
}
