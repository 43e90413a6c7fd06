//! What a device is and what it can do.

use std::fmt;

use serde::Serialize;

/// A device's description. Getting it does not start the device.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that its maker, or the board file, gives it.
    pub name: String,
    /// Who made it.
    pub vendor: String,
    /// The driver that reaches it.
    pub driver: DriverKind,
    /// The name and version of the vendor's software.
    pub version: String,
    /// What sort of device it is.
    pub kind: DeviceKind,
    /// What really runs its kernels, and so what to tune them for. Differs on an emulated board.
    pub executes_on: DeviceKind,
    /// The number of cores or multiprocessors.
    pub compute_units: usize,
    /// Whether kernels can use `double`.
    pub fp64: bool,
    /// The OpenCL C extensions that kernels can use.
    pub extensions: Vec<String>,
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// The most work-items along each side of a group.
    pub max_group: [usize; 3],
    /// The most groups along each side of a launch.
    pub max_grid: [usize; 3],
    /// The bytes of local memory for one group.
    pub local_memory: usize,
    /// The size of the largest buffer, in bytes.
    pub max_allocation: usize,
    /// A sub-buffer given to a kernel must start at a multiple of this many bytes.
    pub buffer_alignment: usize,
    /// Its memory banks. A CPU or GPU has one.
    pub banks: Vec<BankInfo>,
    /// Whether uploads and downloads share host memory instead of copying it.
    pub shares_host_memory: bool,
    /// The card's identity, the same through every driver.
    pub uuid: Option<[u8; 16]>,
}

/// One bank of memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BankInfo {
    /// Its name, such as `DDR[0]`.
    pub tag: String,
    /// Its capacity in bytes.
    pub size: u64,
    /// Its first address, if the runtime hands out the addresses, as it does on a board.
    pub base: Option<u64>,
}

impl BankInfo {
    /// The only bank of a device whose own driver manages its memory.
    pub(crate) fn whole(size: u64) -> Vec<Self> {
        let tag = "global".to_owned();
        vec![Self {
            tag,
            size,
            base: None,
        }]
    }
}

/// The ways of reaching a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DriverKind {
    /// A vendor's OpenCL library.
    OpenCl,
    /// NVIDIA's CUDA driver, running OpenCL C.
    Cuda,
    /// Vulkan, running SPIR-V.
    Vulkan,
    /// A board file: emulated, or through a plug-in.
    Board,
}

/// The sorts of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// The host's own processor.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Anything else.
    Accelerator,
}

impl fmt::Display for DriverKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
            Self::Vulkan => "vulkan",
            Self::Board => "board",
        })
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Cpu => "CPU",
            Self::Gpu => "GPU",
            Self::Accelerator => "accelerator",
        })
    }
}
