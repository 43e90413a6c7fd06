//! The board file: its devices and their banks.

use std::time::Duration;

use kernbind_types::text::parse_settings;
use serde::Deserialize;

use crate::bank::PAGE;
use crate::connectivity::BankSet;
use crate::error::{error, fail};
use crate::{BankInfo, Result};

/// The newest version of the file that we read.
const VERSION: u32 = 1;
const MAX_DEVICES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BoardFile {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub platform: Option<String>,
    pub vendor: Option<String>,
    #[serde(default, rename = "device")]
    pub devices: Vec<DeviceEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DeviceEntry {
    pub name: String,
    pub runs_on: Option<String>,
    pub plugin: Option<String>,
    #[serde(default)]
    pub options: String,
    banks: Vec<BankEntry>,
    pub local_memory: Option<Size>,
    pub connectivity: Option<Wiring>,
    #[serde(default)]
    pub placement: Placement,
    /// In MHz.
    #[serde(default)]
    pub clock: u32,
    /// In seconds.
    timeout: Option<f64>,
    pub lock: Option<Lock>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected false, or the path of a lock file")]
pub(super) enum Lock {
    Is(bool),
    File(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BankEntry {
    tag: String,
    size: Size,
    base: Option<u64>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a list of lines, or the path of a .cfg file"
)]
pub(super) enum Wiring {
    Lines(Vec<String>),
    File(String),
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Placement {
    #[default]
    Highest,
    Spread,
}

/// A number of bytes.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Size(pub u64);

impl TryFrom<toml::Value> for Size {
    type Error = String;

    fn try_from(value: toml::Value) -> std::result::Result<Self, String> {
        let bytes = match &value {
            toml::Value::Integer(bytes) => u64::try_from(*bytes).ok(),
            toml::Value::String(text) => kernbind_types::text::parse_bytes(text),
            _ => None,
        };
        bytes.map(Self).ok_or_else(|| {
            format!("{value} is not a size; write it like 4096, \"16KiB\" or \"2GiB\"")
        })
    }
}

impl BoardFile {
    /// Parses `text`, which messages will call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let file: Self =
            parse_settings(name, text, VERSION).map_err(|cause| error!(Board, "{cause}"))?;
        file.check()
            .map_err(|cause| error!(Board, "{name}: {cause}"))?;
        Ok(file)
    }

    fn check(&self) -> Result<()> {
        if self.devices.len() > MAX_DEVICES {
            fail!(
                Board,
                "a board has at most {MAX_DEVICES} devices, not {}",
                self.devices.len()
            );
        }
        if self.devices.is_empty() {
            fail!(Board, "there is no [[device]] in it");
        }
        let names = || self.devices.iter().map(|device| device.name.as_str());
        if let Some(name) = repeated(names()) {
            fail!(Board, "two devices are called `{name}`");
        }
        let tags = self
            .devices
            .iter()
            .flat_map(|device| &device.banks)
            .map(|bank| bank.tag.as_str());
        if let Some(name) = names()
            .chain(tags)
            .chain(self.platform.as_deref())
            .chain(self.vendor.as_deref())
            .find(|name| name.is_empty() || name.contains(char::is_control))
        {
            fail!(
                Board,
                "{name:?} is not a name: it is empty, or has a control character"
            );
        }
        Ok(())
    }
}

/// The first name that comes twice.
pub(super) fn repeated<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().find(|&name| !seen.insert(name))
}

impl DeviceEntry {
    /// How long a launch may take.
    pub fn timeout(&self) -> Result<Option<Duration>> {
        let check = |seconds: f64| {
            let time = Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|time| !time.is_zero());
            time.ok_or_else(|| error!(Board, "`timeout` takes seconds above 0, not {seconds}"))
        };
        self.timeout.map(check).transpose()
    }

    /// The banks. One with no base of its own follows the one before.
    pub fn banks(&self) -> Result<Vec<BankInfo>> {
        if !(1..=BankSet::CAPACITY).contains(&self.banks.len()) {
            fail!(
                Board,
                "a device has 1 to {} banks, not {}",
                BankSet::CAPACITY,
                self.banks.len()
            );
        }
        if let Some(tag) = repeated(self.banks.iter().map(|bank| bank.tag.as_str())) {
            fail!(Board, "two banks are tagged {tag}");
        }
        let mut next = 0;
        let describe = |BankEntry {
                            tag,
                            size: Size(size),
                            base,
                        }: &BankEntry| {
            let (base, page) = (base.unwrap_or(next), PAGE as u64);
            if *size < page {
                fail!(Board, "bank {tag} has {size} bytes; the least is {PAGE}");
            }
            if !base.is_multiple_of(page) {
                fail!(
                    Board,
                    "the base of bank {tag}, {base:#x}, is not a multiple of {PAGE}"
                );
            }
            let end = base
                .checked_add(*size)
                .and_then(|end| end.checked_next_multiple_of(page));
            next =
                end.ok_or_else(|| error!(Board, "bank {tag} does not fit in 64-bit addresses"))?;
            Ok(BankInfo {
                tag: tag.clone(),
                size: *size,
                base: Some(base),
            })
        };
        self.banks.iter().map(describe).collect()
    }
}
