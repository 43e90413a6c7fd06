//! `kernbind kernels` and `kernbind devices`.

use kernbind::internal::runtime;
use kernbind::{Builtin, Device};

use crate::console::{Failure, Outcome, print};

pub const KERNELS_EXAMPLES: &str = "\
Examples:
  kernbind kernels
  kernbind kernels blur > my-blur.cl";

pub const DEVICES_EXAMPLES: &str = "\
Examples:
  kernbind devices
  kernbind devices --json";

pub fn kernels(name: Option<&str>) -> Outcome {
    if let Some(name) = name {
        return print(Builtin::find(name)?.source());
    }
    let lines = Builtin::all()
        .iter()
        .map(|builtin| format!("{:14}{}\n", builtin.name(), builtin.summary()));
    print(&lines.collect::<String>())
}

pub fn devices(json: bool) -> Outcome {
    let devices = [Device::all(), Device::all_vulkan()].concat();
    if json {
        let describe = |device: &Device| {
            let mut value = serde_json::to_value(runtime(device).info())?;
            value["id"] = device.id().into();
            Ok(value)
        };
        let values = devices
            .iter()
            .map(describe)
            .collect::<serde_json::Result<Vec<_>>>();
        return print(
            &values
                .and_then(|values| serde_json::to_string_pretty(&values))
                .map_err(Failure::new)?,
        );
    }
    // With no device at all, this says what to install.
    let automatic = Device::select("auto").map_err(Failure::new)?;
    let line = |device: &Device| {
        let info = runtime(device).info();
        let gibibytes =
            info.banks.iter().map(|bank| bank.size).sum::<u64>() as f64 / f64::from(1 << 30);
        let mark = if *device == automatic { "  (auto)" } else { "" };
        let role = match info.driver {
            kernbind::DriverKind::Vulkan => "for HLSL".to_owned(),
            _ => format!("{} compute units", info.compute_units),
        };
        format!(
            "{:10}{:5}{}, {role}, {gibibytes:.1} GiB{mark}\n",
            device.id(),
            info.kind.to_string(),
            info.name,
        )
    };
    print(&devices.iter().map(line).collect::<String>())
}
