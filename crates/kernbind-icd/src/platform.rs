//! The platform: the board that `KERNBIND_BOARD` names.

use std::env;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Instant;

use kernbind_runtime::Board;
use opencl_sys::*;

use crate::answer::{Answer, Listing};
use crate::device::Device;
use crate::error::{Error, Result, error};
use crate::handle::{Kind, Shared};
use crate::logger;

pub(crate) const VERSION: &str = concat!("OpenCL 1.2 kernbind ", env!("CARGO_PKG_VERSION"));
/// The runtime's `opencl` driver knows by the last of these not to run on us.
pub(crate) const EXTENSIONS: &str = "cl_khr_icd cl_khr_create_command_queue cl_kernbind_board";

pub(crate) struct Platform {
    name: String,
    vendor: String,
    pub devices: Vec<Shared<Device>>,
    /// The zero of profiling times.
    pub epoch: Instant,
}

impl Kind for Platform {
    const NOUN: &str = "platform";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_PLATFORM, "{message}")
    }
}

/// The platform, which is opened on first use and lives for ever.
pub(crate) fn get() -> Result<&'static Shared<Platform>> {
    static PLATFORM: LazyLock<Option<Shared<Platform>>> = LazyLock::new(open);
    let missing = || {
        error!(
            CL_PLATFORM_NOT_FOUND_KHR,
            "KERNBIND_BOARD names no usable board"
        )
    };
    // Once we are installed, every OpenCL program on the system asks, and most want no board.
    PLATFORM.as_ref().ok_or_else(|| missing().probing())
}

/// The folder whose `lib` holds this library. The host program lies elsewhere, and says nothing of where pip put a CPU's runtime.
#[cfg(unix)]
fn prefix() -> Option<std::path::PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the call fills in the struct, whose name lives as long as this library.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(prefix as *const _, &mut found) != 0;
        (is_found && !found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?
    };
    let library = Path::new(OsStr::from_bytes(name.to_bytes()));
    let library = library.canonicalize().ok()?;
    let folder = library.parent().filter(|folder| folder.ends_with("lib"))?;
    Some(folder.parent()?.to_owned())
}

fn open() -> Option<Shared<Platform>> {
    logger::install();
    #[cfg(unix)]
    if let Some(prefix) = prefix() {
        kernbind_types::library::set_prefix(prefix);
    }
    let path = env::var_os("KERNBIND_BOARD").filter(|path| !path.is_empty())?;
    let board = Board::open(Path::new(&path))
        .inspect_err(|error| log::error!("{error}"))
        .ok()?;
    let devices = board.devices().iter().cloned().zip(board.clocks());
    Some(Shared::new(Platform {
        name: board.platform().to_owned(),
        vendor: board.vendor().to_owned(),
        devices: devices
            .map(|(runtime, &clock)| Shared::new(Device { runtime, clock }))
            .collect(),
        epoch: Instant::now(),
    }))
}

pub(crate) fn list(listing: Listing) -> Result<()> {
    listing.check()?;
    let platform = get();
    let found = platform.iter().map(|platform| platform.handle());
    listing.give(found.len(), found);
    platform.map(drop)
}

pub(crate) fn info(_: Option<Shared<Platform>>, question: cl_uint, answer: Answer) -> Result<()> {
    match question {
        CL_PLATFORM_PROFILE => answer.text("FULL_PROFILE"),
        CL_PLATFORM_VERSION => answer.text(VERSION),
        CL_PLATFORM_NAME => answer.text(&get()?.name),
        CL_PLATFORM_VENDOR => answer.text(&get()?.vendor),
        CL_PLATFORM_EXTENSIONS => answer.text(EXTENSIONS),
        CL_PLATFORM_ICD_SUFFIX_KHR => answer.text("KERNBIND"),
        _ => answer.unknown(question),
    }
}

/// Only a hint, which we are free to ignore.
pub(crate) fn unload_compiler(_: Shared<Platform>) -> Result<()> {
    Ok(())
}
