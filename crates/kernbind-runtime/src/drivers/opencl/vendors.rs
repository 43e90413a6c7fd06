//! Finding and opening vendors' OpenCL libraries, without the system's loader.
//!
//! The loader opens every vendor at once, which is slow, can crash when two of them use LLVM, and
//! deadlocks when it is the loader that is calling us.

use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::{env, fs, ptr};

use opencl_sys::*;

use super::api::{Handle, call, check, query};
use crate::Result;
use crate::error::{error, fail};

const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";
/// Marks our own platform library, in its file name and as an extension of its platform.
const OURS: &str = "kernbind";
/// Tried even without an `.icd` file, which containers often lack.
const NVIDIA: &str = if cfg!(windows) {
    "nvopencl64.dll"
} else {
    "libnvidia-opencl.so.1"
};

/// A library that is opened when its devices are first asked for.
pub(crate) struct Vendor {
    library: OsString,
    devices: OnceLock<Vec<Handle>>,
    is_opening: AtomicBool,
}

/// The vendors that can be selected, in the order in which their devices are numbered.
pub(super) static VENDORS: LazyLock<Vec<Vendor>> =
    LazyLock::new(|| libraries().into_iter().map(Vendor::new).collect());

/// NVIDIA's library, whose compiler the `cuda` driver needs even when it is not listed.
pub(crate) fn nvidia() -> &'static Vendor {
    static UNLISTED: LazyLock<Vendor> = LazyLock::new(|| Vendor::new(NVIDIA.into()));
    VENDORS
        .iter()
        .find(|vendor| vendor.is_nvidia())
        .unwrap_or_else(|| &UNLISTED)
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

fn file_name(library: &OsStr) -> String {
    Path::new(library)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn is_pocl(library: &OsStr) -> bool {
    file_name(library).contains("pocl")
}

fn is_nvidia(library: &OsStr) -> bool {
    let name = file_name(library);
    name.contains("nvidia") || name.contains("nvopencl")
}

fn libraries() -> Vec<OsString> {
    // `kernbind board run` takes the loader's variables for itself, and keeps the user's under a prefix.
    let variable = |name: &str| {
        let value = env::var_os(format!("KERNBIND_{name}")).or_else(|| env::var_os(name));
        value.filter(|value| !value.is_empty())
    };
    let mut listed: Vec<OsString> = variable("OCL_ICD_FILENAMES")
        .iter()
        .flat_map(env::split_paths)
        .map(OsString::from)
        .collect();
    let chosen = variable("OCL_ICD_VENDORS").map(|path| listed_at(Path::new(&path)));
    // A list of only our own platform hides the others from a host program, not from us beneath it.
    let is_ours = |library: &OsString| file_name(library).contains(OURS);
    match chosen {
        Some(chosen) if chosen.is_empty() || !chosen.iter().all(is_ours) => listed.extend(chosen),
        _ => {
            listed.extend(listed_at(Path::new(SYSTEM_FOLDER)));
            if !listed.iter().any(|library| is_nvidia(library)) {
                listed.push(NVIDIA.into());
            }
        }
    }
    let mut libraries = Vec::new();
    for library in listed {
        if !is_ours(&library) && !library.is_empty() && !libraries.contains(&library) {
            libraries.push(library);
        }
    }
    // PoCL comes first and NVIDIA last, so that looking for the CPU never starts CUDA.
    libraries.sort_by_key(|library| (!is_pocl(library), is_nvidia(library)));
    libraries
}

/// The libraries that `path` names: it is a folder of `.icd` files, one such file, or a library.
fn listed_at(path: &Path) -> Vec<OsString> {
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let files: Vec<PathBuf> = if let Ok(folder) = fs::read_dir(path) {
        let mut files: Vec<_> = folder
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| is_icd(path))
            .collect();
        files.sort();
        files
    } else if is_icd(path) {
        let in_system_folder = Path::new(SYSTEM_FOLDER).join(path);
        vec![if in_system_folder.exists() {
            in_system_folder
        } else {
            path.to_owned()
        }]
    } else if path.extension().is_some() {
        return vec![path.into()];
    } else {
        Vec::new()
    };
    let first_line = |file| {
        Some(
            kernbind_types::text::decode(&fs::read(file).ok()?)
                .lines()
                .next()?
                .trim()
                .into(),
        )
    };
    files.iter().filter_map(first_line).collect()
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

/// Opens a library for good, and lists the devices of all its platforms.
fn open(name: &OsStr) -> Result<Vec<Handle>> {
    type Lookup = unsafe extern "C" fn(*const c_char) -> *mut c_void;
    type ListPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    const LIST_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";

    // SAFETY: the system or the user registered this as an OpenCL library, to be loaded like this.
    let library =
        unsafe { libloading::Library::new(name) }.map_err(|cause| error!(Driver, "{cause}"))?;
    // Vendors start threads and register exit handlers, so their code must never be unloaded.
    let library = std::mem::ManuallyDrop::new(library);
    // SAFETY: `cl_khr_icd` gives both functions these types, and the lists have the room stated.
    let platforms = unsafe {
        let lookup = library
            .get::<Lookup>(b"clGetExtensionFunctionAddress")
            .map_err(|cause| error!(Driver, "{cause}"))?;
        let address = lookup(LIST_PLATFORMS.as_ptr());
        if address.is_null() {
            fail!(Driver, "it is not an installable client driver");
        }
        let list_platforms = std::mem::transmute::<*mut c_void, ListPlatforms>(address);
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
