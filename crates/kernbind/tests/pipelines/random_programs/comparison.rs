//! Runs a source three ways, and says how the results differ.

use std::error::Error;
use std::ops::Range;

use crate::Code;
use kernbind::{Data, Device, DeviceKind, Kernel, Pipeline};
use kernbind_runtime::{Argument, Launch};
use kernbind_types::HostBytes;

use super::generator::{CELLS, ITEMS, outputs, source};

/// The contents of each program's two outputs, in the order of the kernel's parameters.
type Outcome = Result<Vec<Vec<i64>>, Box<dyn Error>>;

fn input() -> Vec<i32> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut numbers = vec![0, 1, -1, 255, 256, -32768, 65535, i32::MAX, i32::MIN];
    numbers.resize_with(ITEMS, || random.i32(..) >> random.u32(..28));
    random.shuffle(&mut numbers);
    numbers
}

/// They start with values of their own, so that a store that is lost or stray shows.
fn initial_outputs() -> (Vec<i64>, Vec<u32>) {
    let cells = (0..(ITEMS * CELLS) as u32).map(|index| index.wrapping_mul(0x9e37_79b9));
    (vec![-1; ITEMS], cells.collect())
}

fn directly(device: &Device, source: &str, seeds: Range<u64>) -> Outcome {
    let device = kernbind_runtime::Device::select(device.id())?;
    // PoCL's own `abs_diff` overflows, so there it would be no judge.
    let corrections = match device.info().version.starts_with("Portable Computing") {
        true => concat!(
            "#define KB_FUNCTION static inline __attribute__((overloadable))\n",
            include_str!("../../../../kernbind-lang/src/generate/templates/pocl.cl")
        ),
        // Newer Clangs refuse `a < b < c`.
        false => "#pragma clang diagnostic ignored \"-Wparentheses\"\n",
    };
    let source = &(corrections.to_owned() + source);
    let (kernel, queue) = (
        device.build(source, "")?.kernel("kernelName")?,
        device.queue()?,
    );
    let (input, (out, cells)) = (input(), initial_outputs());
    let mut contents: Vec<(usize, &[u8])> = vec![(input.len(), bytemuck::cast_slice(&input))];
    for _ in seeds {
        contents.push((out.len(), bytemuck::cast_slice(&out)));
        contents.push((cells.len(), bytemuck::cast_slice(&cells)));
    }
    let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
    for (length, bytes) in contents {
        let buffer = queue.upload(HostBytes::copy_of(bytes)?)?;
        arguments.extend([
            Argument::scalar(length as i32),
            Argument::Global(buffer.clone()),
        ]);
        buffers.push(buffer);
    }
    let launch = Launch::new(&kernel, arguments, kernbind_runtime::Range::new(&[ITEMS]))?;
    // SAFETY: the generator keeps every index within buffers of these lengths.
    unsafe { queue.launch(&launch)? };
    let mut results = Vec::new();
    for pair in buffers[1..].chunks(2) {
        results.push(bytemuck::pod_collect_to_vec(&queue.download(&pair[0])?));
        let cells: Vec<u32> = bytemuck::pod_collect_to_vec(&queue.download(&pair[1])?);
        results.push(cells.into_iter().map(i64::from).collect());
    }
    Ok(results)
}

fn through_pipeline(device: &Device, source: &str, seeds: Range<u64>, code: Code) -> Outcome {
    let mut pipeline = Pipeline::from(Kernel::new(source)?);
    code.choose_for(device, &mut pipeline);
    let (out, cells) = initial_outputs();
    let mut inputs = vec![Data::from_slice(&[ITEMS], &input())?.named("in")];
    for [out_name, cells_name] in seeds.clone().map(outputs) {
        inputs.push(Data::from_slice(&[out.len()], &out)?.named(&out_name));
        inputs.push(Data::from_slice(&[cells.len()], &cells)?.named(&cells_name));
    }
    let results = pipeline.run(device, inputs)?;
    let read = |name: String| Ok(results.get(&name)?.to_vec()?);
    seeds.flat_map(outputs).map(read).collect()
}

/// What is wrong when these programs run together, if anything.
fn disagreement(device: &Device, seeds: Range<u64>) -> Option<String> {
    let source = source(seeds.clone());
    let expected = match directly(device, &source, seeds.clone()) {
        Ok(expected) => expected,
        Err(error) => return Some(format!("the direct build fails: {error}")),
    };
    // Otherwise all three ways could agree by doing nothing.
    if expected
        .iter()
        .step_by(2)
        .any(|out| out.iter().all(|&hash| hash == out[0]))
    {
        return Some("the direct build gives every work-item the same hash".to_owned());
    }
    let fault = difference(device, &source, seeds.clone(), &expected)?;
    // NVIDIA's compiler gets some programs wrong that it gets right as kernbind spells them.
    if device.kind() != DeviceKind::Cpu
        && let Ok(cpu) = Device::select("cpu")
        && let Ok(on_cpu) = directly(&cpu, &source, seeds.clone())
        && on_cpu != expected
    {
        println!("seeds {seeds:?}: the direct builds disagree, so the CPU's is the judge");
        return difference(device, &source, seeds, &on_cpu);
    }
    Some(fault)
}

/// How our results differ from `expected`, if they do.
fn difference(
    device: &Device,
    source: &str,
    seeds: Range<u64>,
    expected: &[Vec<i64>],
) -> Option<String> {
    let faults = Code::ALL.map(|code| {
        let way = format!("with {code:?} code");
        let actual = match through_pipeline(device, source, seeds.clone(), code) {
            Ok(actual) => actual,
            Err(error) => return Some(format!("{way}, it fails: {error}")),
        };
        let mut buffers = seeds
            .clone()
            .flat_map(outputs)
            .zip(actual.iter().zip(expected));
        let (name, (actual, expected)) =
            buffers.find(|(_, (actual, expected))| actual != expected)?;
        let index = actual
            .iter()
            .zip(expected)
            .take_while(|(actual, expected)| actual == expected)
            .count();
        let (actual, expected) = (actual.get(index), expected.get(index));
        Some(format!(
            "{way}, {name}[{index}] is {actual:?}, and directly {expected:?}"
        ))
    });
    let faults: Vec<_> = faults.into_iter().flatten().collect();
    (!faults.is_empty()).then(|| faults.join("; "))
}

/// A report for each program that fails alone, or else for all if they fail only together.
pub fn failures(device: &Device, seeds: Range<u64>) -> Vec<String> {
    let Some(fault) = disagreement(device, seeds.clone()) else {
        return Vec::new();
    };
    // After a stray access CUDA fails everything, so this may be the only report that is true.
    println!("seeds {seeds:?} together: {fault}");
    let report = |seeds: Range<u64>, fault: String| {
        let (first, count, id) = (seeds.start, seeds.end - seeds.start, device.id());
        format!(
            "FAILED KERNBIND_SEED={first} KERNBIND_PROGRAMS={count} on {id}: {fault}\n{}",
            source(seeds)
        )
    };
    let singles = seeds
        .clone()
        .map(|seed| seed..seed + 1)
        .filter(|single| *single != seeds);
    let reports: Vec<_> = singles
        .filter_map(|single| Some(report(single.clone(), disagreement(device, single)?)))
        .collect();
    if reports.is_empty() {
        vec![report(seeds, fault)]
    } else {
        reports
    }
}
