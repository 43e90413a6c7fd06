//! Opening vendors' OpenCL libraries, without the system's loader.
//!
//! The loader opens every vendor at once, which is slow, can crash when two of them use LLVM, and
//! deadlocks when it is the loader that is calling us.

use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::fs;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

use kernbind_types::library;
use opencl_sys::*;

use super::api::{Handle, call, check, query};
use super::framework;
use super::registry::{NVIDIA, OURS, is_intel_cpu, is_nvidia, is_pocl, libraries};
use crate::Result;
use crate::error::{error, fail};

pub(super) type ListPlatforms =
    unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

/// A library that is opened when its devices are first asked for.
pub(crate) struct Vendor {
    library: OsString,
    devices: OnceLock<Vec<Handle>>,
    is_opening: AtomicBool,
}

/// The vendors that can be selected, in the order in which their devices are numbered.
pub(super) static VENDORS: LazyLock<Vec<Vendor>> =
    LazyLock::new(|| libraries().into_iter().map(Vendor::new).collect());

/// NVIDIA's libraries, whose compiler the `cuda` driver needs even when none is listed. Windows may list those of earlier drivers too.
pub(crate) fn nvidia() -> impl Iterator<Item = &'static Vendor> {
    static UNLISTED: LazyLock<Vendor> = LazyLock::new(|| Vendor::new(NVIDIA.into()));
    let listed = || VENDORS.iter().filter(|vendor| vendor.is_nvidia());
    listed().chain(listed().next().is_none().then(|| &*UNLISTED))
}

/// The vendors' part of [`blame_for_crash`](crate::blame_for_crash).
pub fn blame_for_crash(mend: bool) -> Option<String> {
    let is_opening = |vendor: &&Vendor| vendor.is_opening.load(Ordering::Relaxed);
    if let Some(vendor) = VENDORS.iter().find(is_opening) {
        return Some(format!(
            "the OpenCL library {} crashed as it started; remove its .icd file, or name the libraries to use in OCL_ICD_VENDORS",
            vendor.library.display()
        ));
    }
    let mended: fn() -> Option<&'static Path> = cfg_select! {
        target_os = "linux" => super::pocl_cache::remove_damaged,
        _ => || None,
    };
    Some(format!(
        "PoCL crashed on damaged files in its cache, {}. They are now removed; run the command again",
        mend.then(mended)??.display()
    ))
}

impl Vendor {
    fn new(library: OsString) -> Self {
        Self {
            library,
            devices: OnceLock::new(),
            is_opening: AtomicBool::new(false),
        }
    }

    pub fn is_nvidia(&self) -> bool {
        is_nvidia(&self.library)
    }

    /// Whether its library loads. That is much quicker than starting it.
    pub fn is_installed(&self) -> bool {
        load(&self.library).is_ok()
    }

    pub fn devices(&self) -> &[Handle] {
        self.devices.get_or_init(|| {
            self.is_opening.store(true, Ordering::Relaxed);
            let opened = if is_pocl(&self.library) {
                open_pocl(&self.library)
            } else {
                open(&self.library)
            };
            self.is_opening.store(false, Ordering::Relaxed);
            opened.unwrap_or_else(|error| {
                // NVIDIA's is tried on the off chance.
                let level = if self.is_nvidia() {
                    log::Level::Debug
                } else {
                    log::Level::Warn
                };
                log::log!(
                    level,
                    "skipping the OpenCL library {}: {error}",
                    self.library.display()
                );
                Vec::new()
            })
        })
    }
}

fn open_pocl(name: &OsStr) -> Result<Vec<Handle>> {
    #[cfg(target_os = "linux")]
    super::pocl_cache::provide();
    let devices = keeping_abort_handler(|| open(name))?;
    if devices.is_empty() {
        fail!(Driver, "it did not start; with POCL_DEBUG=err it says why");
    }
    Ok(devices)
}

/// LLVM takes over `SIGABRT` as PoCL starts, and never passes it on to the process's own handler.
fn keeping_abort_handler<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
    let before = unsafe {
        let mut before: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGABRT, ptr::null(), &mut before);
        before
    };
    let outcome = work();
    #[cfg(unix)]
    // SAFETY: this is what was there.
    unsafe {
        libc::sigaction(libc::SIGABRT, &before, ptr::null_mut())
    };
    outcome
}

/// Vendors start threads and register exit handlers, so their code must never be unloaded.
fn load(name: &OsStr) -> Result<ManuallyDrop<library::Library>> {
    // SAFETY: the system or the user registered this as an OpenCL library, to be loaded like this.
    let library = unsafe { library::open(Path::new(name)) };
    library
        .map(ManuallyDrop::new)
        .map_err(|cause| error!(Driver, "{cause}"))
}

/// Opens a library for good, and lists the devices of all its platforms.
fn open(name: &OsStr) -> Result<Vec<Handle>> {
    type Lookup = unsafe extern "C" fn(*const c_char) -> *mut c_void;
    const LIST_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";

    // It finds its own folder in /proc/self/maps, and reads that only up to a space.
    let has_space = |real: PathBuf| real.to_string_lossy().contains(' ');
    if cfg!(target_os = "linux")
        && is_intel_cpu(name)
        && fs::canonicalize(name).is_ok_and(has_space)
    {
        fail!(
            Driver,
            "Intel's runtime cannot start from a path with a space in it; install it, or make the virtual environment, in a folder with none"
        );
    }
    let library = load(name)?;
    // SAFETY: OpenCL and `cl_khr_icd` give the functions these types, and the lists have the room stated.
    let platforms = unsafe {
        let lookup = library.get::<Lookup>(b"clGetExtensionFunctionAddress");
        let address = lookup.map_or(ptr::null_mut(), |lookup| lookup(LIST_PLATFORMS.as_ptr()));
        let list_platforms =
            match std::mem::transmute::<*mut c_void, Option<ListPlatforms>>(address) {
                Some(function) => function,
                None if VENDORS.len() == 1
                    && let Some(function) = framework::adopt(&library) =>
                {
                    function
                }
                None => fail!(Driver, "it is not an installable client driver"),
            };
        list(
            |room, handles, count| match list_platforms(room, handles, count) {
                CL_PLATFORM_NOT_FOUND_KHR => Ok(()),
                status => check("clIcdGetPlatformIDsKHR", status),
            },
        )?
    };
    let mut devices = Vec::new();
    for platform in platforms {
        if query!(platform, clGetPlatformInfo(CL_PLATFORM_EXTENSIONS))
            .text()?
            .contains(OURS)
        {
            continue;
        }
        // A platform with no device answers with an error.
        // SAFETY: the platform is alive, and the list has the room stated.
        let found = list(|room, handles, count| unsafe {
            call!(
                platform,
                clGetDeviceIDs(CL_DEVICE_TYPE_ALL, room, handles, count)
            )
        });
        devices.extend(found.unwrap_or_default());
    }
    Ok(devices)
}

/// Asks for a count, and then for that many handles.
fn list(
    ask: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<()>,
) -> Result<Vec<Handle>> {
    let mut count = 0;
    ask(0, ptr::null_mut(), &mut count)?;
    // A broken library may claim any number.
    count = count.min(1024);
    let mut handles = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        ask(count, handles.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(handles
        .into_iter()
        .filter(|handle| !handle.is_null())
        .map(Handle)
        .collect())
}
