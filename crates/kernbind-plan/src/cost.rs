//! About how long work takes, in round figures for a current server. docs/performance.md shows how they turn out.

use kernbind_data::Field;
use kernbind_lang::{Kernel, Stage, Target, USUAL_TRIP_COUNT};

const CPU_LAUNCH_SECONDS: f64 = 25e-6;
const CORE_OPERATIONS_PER_SECOND: f64 = 40e9;
const CORE_BYTES_PER_SECOND: f64 = 12e9;
/// Memory, not the cores, is the limit beyond this many.
const CORES_THAT_ADD_BANDWIDTH: f64 = 8.0;
/// How many times as fast as the CPU a GPU is taken to be, once it runs.
const GPU_ADVANTAGE: f64 = 20.0;
/// What starting a GPU, and ending the process, takes beyond the same for the CPU.
const GPU_START_SECONDS: f64 = 0.2;
const TRANSFER_BYTES_PER_SECOND: f64 = 10e9;
/// The rounds that a loop with no bound may well make.
const LONG_TRIP_COUNT: f64 = 1000.0;
/// What a device's compiler takes over one program.
pub(super) const COMPILE_SECONDS: f64 = 0.4;

/// The argument of each parm, by its binding.
pub type Parms = [(usize, Vec<u8>)];

/// How much data a job has.
#[derive(Clone, Copy, Default)]
pub struct Workload {
    elements: f64,
    bytes: f64,
}

impl Workload {
    /// A first guess, from the size of the files.
    pub fn of_bytes(bytes: u64) -> Self {
        Self {
            elements: bytes as f64 / 16.0,
            bytes: bytes as f64,
        }
    }

    pub fn of_fields<'a>(fields: impl Iterator<Item = &'a Field>) -> Self {
        fields.fold(Self::default(), |load, field| {
            let shape = field.layout().map_or(&[0][..], |layout| layout.1);
            let numbers: usize = shape.iter().product();
            // The last axis of a bare array is taken for channels if it is short.
            let last = shape.last().copied();
            let channels = last.filter(|last| (1..=4).contains(last));
            Self {
                elements: load.elements.max((numbers / channels.unwrap_or(1)) as f64),
                bytes: load.bytes + 4.0 * numbers as f64,
            }
        })
    }

    #[must_use]
    pub fn at_least(self, extents: Option<&[usize]>) -> Self {
        let elements: f64 = extents.map_or(0.0, |extents| {
            extents.iter().map(|&extent| extent as f64).product()
        });
        Self {
            elements: self.elements.max(elements),
            bytes: self.bytes.max(4.0 * elements),
        }
    }

    /// The time of one iteration of `kernel` on so many `cores`.
    pub fn cpu_seconds(self, kernel: &Kernel, parms: &Parms, cores: f64) -> f64 {
        let launch = |block: usize| {
            let effort = kernel.effort(block, self.elements as usize, parms, USUAL_TRIP_COUNT);
            cpu_seconds(self.elements * effort, self.bytes, cores)
        };
        (0..kernel.blocks.len()).map(launch).sum()
    }

    /// The time on a GPU, with its start and transfers, of what takes the CPU `on_cpu`.
    pub fn gpu_seconds(self, on_cpu: f64) -> f64 {
        GPU_START_SECONDS + 2.0 * self.bytes / TRANSFER_BYTES_PER_SECOND + on_cpu / GPU_ADVANTAGE
    }
}

/// The time of a launch on so many `cores`, which reads and writes data of so many `bytes`.
fn cpu_seconds(operations: f64, bytes: f64, cores: f64) -> f64 {
    let memory = 2.0 * bytes / (CORE_BYTES_PER_SECOND * cores.min(CORES_THAT_ADD_BANDWIDTH));
    CPU_LAUNCH_SECONDS + memory.max(operations / (CORE_OPERATIONS_PER_SECOND * cores))
}

/// The simple operations in one launch of `stage`, if each loop with no bound goes on for long.
pub(super) fn most_operations(stage: &Stage, parms: &Parms) -> f64 {
    operations(stage, parms, LONG_TRIP_COUNT)
}

fn operations(stage: &Stage, parms: &Parms, unknown_trip_count: f64) -> f64 {
    let elements = stage.placement.domain.count();
    elements as f64
        * stage
            .kernel
            .effort(stage.block, elements, parms, unknown_trip_count)
}

/// The time of one launch of `stage`, beyond that of any launch.
pub(super) fn seconds(stage: &Stage, parms: &Parms) -> f64 {
    let (
        placement,
        Target {
            cpu, compute_units, ..
        },
    ) = (&stage.placement, stage.placement.target);
    let elements = placement.domain.count();
    let operations = operations(stage, parms, USUAL_TRIP_COUNT);
    let places = placement.places.iter().flatten();
    let channels = places.map(|place| place.written_storage().channels()).max();
    let bytes = (elements * channels.unwrap_or(1) * size_of::<f32>()) as f64;
    let (cores, advantage) = match cpu {
        true => (compute_units as f64, 1.0),
        false => (CORES_THAT_ADD_BANDWIDTH, GPU_ADVANTAGE),
    };
    (cpu_seconds(operations, bytes, cores) - CPU_LAUNCH_SECONDS) / advantage
}
