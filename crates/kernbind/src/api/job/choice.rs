//! `--device auto` for still data. A GPU must start up and be sent the data, so it loses on a small or short job.

use kernbind_lang::{Binding, Kind};
use kernbind_plan::cost::Workload;
use kernbind_runtime::{Device, DeviceKind};

use crate::Pipeline;
use crate::error::Result;
use crate::pipeline::{Action, Step};

fn cpu_seconds(steps: &[Step], load: Workload, cores: f64) -> f64 {
    let seconds = |step: &Step| match &step.action {
        Action::Kernel(call) => {
            let kernel = &call.kernel.parsed;
            // Planning reports a value that is wrong.
            let argument = |(number, binding): (usize, &Binding)| {
                let text = call.parameters.get(&binding.name).map(String::as_str);
                (binding.kind == Kind::Parm)
                    .then(|| Some((number, binding.parm_bytes(text).ok()?)))?
            };
            let parms = Vec::from_iter(kernel.bindings.iter().enumerate().filter_map(argument));
            f64::from(step.iterations.or(kernel.iterations).unwrap_or(1))
                * load.cpu_seconds(kernel, &parms, cores)
        }
        Action::Group(steps) => {
            f64::from(step.iterations.unwrap_or(1)) * cpu_seconds(steps, load, cores)
        }
    };
    steps.iter().map(seconds).sum()
}

/// The device that should finish `pipeline` first, and why.
pub(super) fn choose(pipeline: &Pipeline, load: Workload) -> Result<(Device, String)> {
    if pipeline.has_shaders() {
        return Ok((
            Device::select("auto")?,
            "shaders run on a GPU if there is one".to_owned(),
        ));
    }
    let defaults = pipeline
        .calls()
        .map(|call| call.kernel.parsed.size.as_deref());
    let load = match pipeline.settings.whole_size() {
        Some(size) => load.at_least(Some(size.extents())),
        None => defaults.fold(load, Workload::at_least),
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    let on_cpu = cpu_seconds(&pipeline.steps, load, cores);
    let on_gpu = load.gpu_seconds(on_cpu);
    let estimates = format!(
        "about {on_cpu:.2} s of work on the CPU, and {on_gpu:.2} s on a GPU with its start and transfers"
    );
    // Even asking whether there is a GPU takes a good part of its start.
    let device = Device::select(if on_cpu <= on_gpu { "cpu" } else { "auto" })
        .or_else(|_| Device::select("auto"))?;
    let reason = match (device.info().kind == DeviceKind::Cpu, on_cpu <= on_gpu) {
        (true, false) => "there is no GPU".to_owned(),
        (false, true) => "there is no CPU device".to_owned(),
        _ => estimates,
    };
    Ok((device, reason))
}
