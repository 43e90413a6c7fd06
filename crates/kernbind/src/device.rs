//! What users see of a device. The runtime's own type, with its queues and memory, stays inside.

use std::fmt;

use crate::error::Result;
use crate::{Counters, DeviceKind, DriverKind};

/// Something that runs kernels. Clones are cheap, and handles to the same device are equal.
///
/// It shows as its id and name, as in `cuda:0 (NVIDIA H200)`.
#[derive(Clone, PartialEq, Eq)]
pub struct Device(pub(crate) kernbind_runtime::Device);

impl Device {
    /// The device called `name`: `auto`, `cpu`, `gpu`, an id such as `cuda:0`, or a board file.
    /// `BOARD.toml` is its first device, and `BOARD.toml:NAME` any other.
    ///
    /// `auto` is a GPU if there is one, and else the CPU. A device that is missing is an error.
    pub fn select(name: &str) -> Result<Self> {
        Ok(Self(kernbind_runtime::Device::select(name)?))
    }

    /// Every device that runs kernels. A driver that is missing or broken just adds none.
    pub fn all() -> Vec<Self> {
        let devices = kernbind_runtime::Device::all();
        devices.into_iter().map(Self).collect()
    }

    /// The devices of the `vulkan` driver, which run only HLSL and so are not among [`all`](Self::all).
    pub fn all_vulkan() -> Vec<Self> {
        let devices = kernbind_runtime::Device::all_vulkan();
        devices.into_iter().map(Self).collect()
    }

    /// The name that [`select`](Self::select) knows it by, such as `cuda:0`.
    pub fn id(&self) -> &str {
        self.0.id()
    }

    /// The name that its maker, or the board file, gives it.
    pub fn name(&self) -> &str {
        &self.0.info().name
    }

    /// What sort of device it is.
    pub fn kind(&self) -> DeviceKind {
        self.0.info().kind
    }

    /// The driver that reaches it.
    pub fn driver(&self) -> DriverKind {
        self.0.info().driver
    }

    /// All that it has done in this process.
    pub fn counters(&self) -> Counters {
        self.0.counters()
    }
}

/// The device that `name`, or else `KERNBIND_DEVICE`, asks for, unless the choice is left to us.
pub(crate) fn requested(name: Option<&str>) -> Option<String> {
    let name = name
        .map(str::to_owned)
        .or_else(|| std::env::var("KERNBIND_DEVICE").ok());
    name.filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("auto"))
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, formatter)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// `device`, or for a `vulkan` one the same hardware through a driver that runs OpenCL C.
pub(crate) fn speaking_opencl(
    device: &kernbind_runtime::Device,
) -> Result<kernbind_runtime::Device> {
    let info = device.info();
    Ok(match (info.driver, info.kind) {
        (DriverKind::Vulkan, kernbind_runtime::DeviceKind::Cpu) => {
            kernbind_runtime::Device::select("cpu")?
        }
        (DriverKind::Vulkan, _) => match kernbind_runtime::Device::select("gpu") {
            Ok(first) if first.info().uuid == info.uuid => first,
            _ => device.opencl_twin()?,
        },
        _ => device.clone(),
    })
}

/// All that `device` has done in this process, and with `shaders` its Vulkan twin too.
pub(crate) fn counters(device: &kernbind_runtime::Device, shaders: bool) -> Counters {
    let twin = shaders.then(|| device.vulkan_twin().ok()).flatten();
    twin.iter()
        .fold(device.counters(), |own, twin| own + twin.counters())
}
