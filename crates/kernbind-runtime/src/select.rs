//! Finding devices, and opening no more vendors' libraries than it takes.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::drivers::{self, board, opencl};
use crate::error::{error, fail};
use crate::{Device, DeviceKind, DriverKind, Error, Result};

const FOR_A_GPU: &str = "For a GPU, install its maker's driver.";

const FOR_THE_CPU: &str = if cfg!(windows) {
    "For the CPU, install Intel's OpenCL runtime, or use the kernbind that `pip install kernbind[cpu]` installs with it."
} else {
    "For the CPU, install PoCL (`apt install pocl-opencl-icd` on Debian and Ubuntu, `dnf install pocl` on Fedora), \
    or use the kernbind that `pip install 'kernbind[cpu]'` installs."
};

impl Device {
    /// Every device that runs OpenCL C; [`all_vulkan`](Self::all_vulkan) gives the rest.
    /// A library that is missing or broken just adds none.
    pub fn all() -> Vec<Self> {
        drivers::ALL
            .iter()
            .filter(|(kind, _)| *kind != DriverKind::Vulkan)
            .flat_map(|(_, devices)| devices())
            .collect()
    }

    /// The device called `name`: `auto`, `cpu`, `gpu`, an id such as `cuda:0`, or a board file.
    /// `BOARD.toml` is its first device, and `BOARD.toml:NAME` any other.
    ///
    /// `auto` is a GPU if one starts and compiles, and else the CPU. These three pick a device that runs OpenCL C.
    pub fn select(name: &str) -> Result<Self> {
        if let Some(selected) = board::select(name) {
            return selected;
        }
        let gpus = || {
            let by_opencl =
                opencl::devices().filter(|device| device.info().kind == DeviceKind::Gpu);
            drivers::devices(DriverKind::Cuda).chain(by_opencl)
        };
        let others = |is_cpu| {
            opencl::devices().filter(move |device| match device.info().kind {
                DeviceKind::Gpu => false,
                kind => (kind == DeviceKind::Cpu) == is_cpu,
            })
        };
        let lower = name.trim().to_lowercase();
        let found = match lower.as_str() {
            "auto" => first_that_works(gpus().chain(others(true)).chain(others(false)))?,
            "cpu" => first_that_works(others(true))?,
            "gpu" => first_that_works(gpus())?,
            id => {
                let (driver, number) = id.split_once(':').unwrap_or((id, "0"));
                let mut devices = drivers::ALL
                    .iter()
                    .filter(|(kind, _)| kind.to_string() == driver)
                    .flat_map(|(_, devices)| devices());
                number.parse().ok().and_then(|number| devices.nth(number))
            }
        };
        found.ok_or_else(|| missing(name))
    }

    /// The same card through the `opencl` driver, for what [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) refused.
    pub fn opencl_twin(&self) -> Result<Self> {
        if self.info().driver == DriverKind::OpenCl {
            return Ok(self.clone());
        }
        let uuid = self.info().uuid;
        match opencl::devices().find(|device| uuid.is_some() && device.info().uuid == uuid) {
            Some(twin) => Ok(twin),
            None => fail!(
                NoDevice,
                "{self} has no OpenCL device; install its maker's OpenCL driver"
            ),
        }
    }
}

/// A device may be listed and yet be of no use: it is busy, the user has no right to it, or it cannot compile.
fn first_that_works(devices: impl Iterator<Item = Device>) -> Result<Option<Device>> {
    static KNOWN: Mutex<BTreeMap<u64, Result<()>>> = Mutex::new(BTreeMap::new());
    let (mut known, mut first_failure) = (KNOWN.lock(), None);
    for device in devices {
        let outcome = known.entry(device.serial()).or_insert_with(|| {
            let tried = device
                .driver()
                .check_compiler()
                .and_then(|()| device.queue().map(drop));
            tried.inspect_err(|error| log::warn!("passing over {device}: {error}"))
        });
        match outcome {
            Ok(()) => return Ok(Some(device)),
            Err(cause) => {
                _ = first_failure
                    .get_or_insert(error!(NoDevice, "{device} cannot be used: {cause}"))
            }
        }
    }
    first_failure.map_or(Ok(None), Err)
}

fn missing(name: &str) -> Error {
    let devices = Device::all();
    let is_another_drivers = name.starts_with("cuda") || name.starts_with("vulkan");
    let replacement = opencl::registry::replacement().filter(|_| !is_another_drivers);
    let hidden = replacement.map_or(String::new(), |path| {
        let path = path.display();
        format!("\nOCL_ICD_VENDORS is `{path}`, which hides any other OpenCL that is installed.")
    });
    if devices.is_empty() {
        return error!(
            NoDevice,
            "there is no device to run kernels on. {FOR_THE_CPU} {FOR_A_GPU}{hidden}"
        );
    }
    let mut message = format!(
        "there is no device `{name}`. Choose auto, cpu, gpu, a board's .toml file, or one of:"
    );
    for device in devices.into_iter().chain(Device::all_vulkan()) {
        message += &format!(
            "\n  {:9} {} ({})",
            device.id(),
            device.info().name,
            device.info().kind
        );
    }
    for (kind, advice) in [("cpu", FOR_THE_CPU), ("gpu", FOR_A_GPU)] {
        if name == kind || name == "auto" {
            message += &format!("\n{advice}");
        }
    }
    error!(NoDevice, "{message}{hidden}")
}
