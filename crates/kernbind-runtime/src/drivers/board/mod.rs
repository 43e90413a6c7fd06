//! The `board` driver: devices with several banks, described by a file, and either emulated on
//! another device or reached through a plug-in.

mod abi;
mod card;
pub mod check;
mod emulated;
mod file;
mod hints;
mod ownership;
mod plugin;
mod wiring;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernbind_types::text;
use parking_lot::Mutex;

use self::card::Card;
use self::file::{BoardFile, DeviceEntry, Placement, Wiring};
use crate::bank::PAGE;
use crate::driver::Driver;
use crate::error::{error, fail};
use crate::program::alternatives;
use crate::{Device, DeviceInfo, DeviceKind, DriverKind, Error, Result};

const DEFAULT_LOCAL_MEMORY: u64 = 16 << 10;

/// The devices of one board file. Each opening gives new devices, with empty banks.
#[derive(Clone, Debug)]
pub struct Board {
    platform: String,
    vendor: String,
    devices: Vec<Device>,
    /// Each device's, in MHz.
    clocks: Vec<u32>,
}

fn read(path: &Path) -> Result<String> {
    text::read(path).map_err(|cause| error!(Board, "cannot read {}: {cause}", path.display()))
}

impl Board {
    /// Reads a board file, and opens its plug-ins.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::assemble(
            &read(path)?,
            path.parent().unwrap_or(Path::new("")),
            &path.display().to_string(),
        )
    }

    /// Like [`open`](Self::open), given the file's text. Paths in it are relative to `folder`.
    pub fn parse(text: &str, folder: impl AsRef<Path>) -> Result<Self> {
        Self::assemble(&text::tidy(text), folder.as_ref(), "board")
    }

    fn assemble(text: &str, folder: &Path, label: &str) -> Result<Self> {
        let within = |place: String| {
            move |cause: Error| Error::new(cause.kind(), format!("{place}: {cause}"))
        };
        let file = BoardFile::parse(label, text)?;
        let devices = file.devices.iter().enumerate().map(|(index, entry)| {
            device(entry, index, folder, label, file.vendor.as_deref())
                .map_err(within(format!("{label}, device `{}`", entry.name)))
        });
        let platform = file
            .platform
            .clone()
            .unwrap_or_else(|| "kernbind".to_owned());
        Ok(Self {
            devices: devices.collect::<Result<_>>()?,
            clocks: file.devices.iter().map(|entry| entry.clock).collect(),
            vendor: file.vendor.unwrap_or_else(|| platform.clone()),
            platform,
        })
    }

    /// The vendor that the OpenCL platform reports.
    pub fn vendor(&self) -> &str {
        &self.vendor
    }

    /// The clock of each device in MHz, or 0 where the file names none.
    pub fn clocks(&self) -> &[u32] {
        &self.clocks
    }

    /// The name that the OpenCL platform reports.
    pub fn platform(&self) -> &str {
        &self.platform
    }

    /// Its devices, in the file's order. There is at least one.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }
}

/// Splits `FILE.toml` or `FILE.toml:DEVICE`.
fn split_name(name: &str) -> Option<(&str, Option<&str>)> {
    const EXTENSION: &str = ".toml";
    let lower = name.to_ascii_lowercase();
    if lower.ends_with(EXTENSION) {
        return Some((name, None));
    }
    let (path, device) = name.split_at(lower.rfind(".toml:")? + EXTENSION.len());
    Some((path, Some(&device[1..])))
}

/// The device that `name` selects, if it names a board file.
pub(crate) fn select(name: &str) -> Option<Result<Device>> {
    let (path, wanted) = split_name(name)?;
    Some(shared(Path::new(path)).and_then(|board| {
        let names: Vec<_> = board
            .devices
            .iter()
            .map(|device| device.info().name.as_str())
            .collect();
        let wanted = wanted.unwrap_or(names[0]);
        match names.iter().position(|&name| name == wanted) {
            Some(position) => Ok(board.devices[position].clone()),
            None => fail!(
                NoDevice,
                "{path} has no device `{wanted}`; {}",
                alternatives(wanted, &names)
            ),
        }
    }))
}

/// Opens a file only once while it stays the same, since two openings would hand out the same addresses.
fn shared(path: &Path) -> Result<Board> {
    static OPEN: Mutex<Vec<((PathBuf, String), Board)>> = Mutex::new(Vec::new());
    let key = (
        path.canonicalize().unwrap_or_else(|_| path.to_owned()),
        read(path)?,
    );
    let mut open = OPEN.lock();
    if let Some((_, board)) = open.iter().find(|(known, _)| *known == key) {
        return Ok(board.clone());
    }
    open.retain(|((known, _), _)| *known != key.0);
    let board = Board::open(path)?;
    open.push((key, board.clone()));
    Ok(board)
}

fn device(
    entry: &DeviceEntry,
    index: usize,
    folder: &Path,
    label: &str,
    vendor: Option<&str>,
) -> Result<Device> {
    let banks = entry.banks()?;
    let lines = match &entry.connectivity {
        Some(Wiring::Lines(lines)) => text::tidy(&lines.join("\n")),
        Some(Wiring::File(path)) => read(&text::path_in(folder, path))?,
        None => String::new(),
    };
    let mut connectivity = wiring::parse(&lines, &banks)?;
    connectivity.spread = entry.placement == Placement::Spread;

    let (mut info, driver) = match (&entry.runs_on, &entry.plugin) {
        (Some(_), Some(_)) => fail!(Board, "it has both `runs_on` and `plugin`; keep one"),
        (_, None) if entry.lock.is_some() || entry.timeout()?.is_some() => fail!(
            Board,
            "`lock` and `timeout` are for a device with a `plugin`"
        ),
        (beneath, None) => emulated(beneath.as_deref().unwrap_or("cpu"))?,
        (None, Some(library)) => plugged_in(Card::open(library, entry, index, folder)?),
    };
    let local_memory = entry
        .local_memory
        .map_or(DEFAULT_LOCAL_MEMORY, |size| size.0);
    if local_memory > info.local_memory as u64 {
        fail!(
            Board,
            "it asks for {local_memory} bytes of local memory, and the device that it runs on has {}",
            info.local_memory
        );
    }
    let largest = banks
        .iter()
        .map(|bank| bank.size / PAGE as u64 * PAGE as u64)
        .max()
        .unwrap_or(0);
    info.max_allocation = info
        .max_allocation
        .min(usize::try_from(largest).unwrap_or(usize::MAX));
    info.local_memory = local_memory as usize;
    info.name.clone_from(&entry.name);
    info.vendor = vendor.unwrap_or(&info.vendor).to_owned();
    info.banks = banks;
    Ok(Device::new(
        format!("{label}:{}", entry.name),
        info,
        connectivity,
        driver,
    ))
}

fn emulated(name: &str) -> Result<(DeviceInfo, Arc<dyn Driver>)> {
    if split_name(name).is_some() {
        fail!(Board, "a board cannot run on another board");
    }
    let mut beneath = Device::select(name)?;
    // A board has nowhere else to send what the cuda driver cannot run, so that must be asked for by name.
    if !name.to_lowercase().contains("cuda") {
        beneath = beneath.opencl_twin()?;
    }
    let info = DeviceInfo {
        vendor: "kernbind".to_owned(),
        driver: DriverKind::Board,
        version: format!("emulated on {beneath}"),
        kind: DeviceKind::Accelerator,
        buffer_alignment: beneath.info().buffer_alignment.max(128),
        shares_host_memory: false,
        uuid: None,
        ..beneath.info().clone()
    };
    Ok((info, Arc::new(emulated::Emulated(beneath.driver().clone()))))
}

fn plugged_in(card: Card) -> (DeviceInfo, Arc<dyn Driver>) {
    let (limits, fp64) = (&card.limits, card.limits.fp64 != 0);
    let info = DeviceInfo {
        name: String::new(),
        vendor: "kernbind".to_owned(),
        driver: DriverKind::Board,
        version: format!("plug-in {}", card.path.display()),
        kind: DeviceKind::Accelerator,
        executes_on: DeviceKind::Accelerator,
        compute_units: limits.compute_units.max(1) as usize,
        fp64,
        extensions: fp64.then(|| "cl_khr_fp64".to_owned()).into_iter().collect(),
        max_group_size: limits.max_group_size as usize,
        max_group: [limits.max_group_size as usize; 3],
        max_grid: [usize::MAX; 3],
        local_memory: u32::MAX as usize,
        max_allocation: isize::MAX.unsigned_abs(),
        buffer_alignment: limits.buffer_alignment as usize,
        banks: Vec::new(),
        shares_host_memory: false,
        uuid: None,
    };
    (info, Arc::new(plugin::Plugin(Arc::new(card))))
}
