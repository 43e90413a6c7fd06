//! Which OpenCL libraries this system has, as it lists them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";
/// Marks our own platform library, in its file name and as an extension of its platform.
pub(super) const OURS: &str = "kernbind";
/// Tried even if it is not listed, as in containers it often is not.
pub(crate) const NVIDIA: &str = if cfg!(windows) {
    "nvopencl64.dll"
} else {
    "libnvidia-opencl.so.1"
};

/// Intel's runtime for the CPU, whose Python package has no way to list it.
const INTEL_CPU: &str = if cfg!(windows) {
    "intelocl64.dll"
} else {
    "libintelocl.so"
};

fn file_name(library: &OsStr) -> String {
    Path::new(library)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

pub(super) fn is_pocl(library: &OsStr) -> bool {
    file_name(library).contains("pocl")
}

pub(super) fn is_intel_cpu(library: &OsStr) -> bool {
    file_name(library) == INTEL_CPU
}

pub(super) fn is_nvidia(library: &OsStr) -> bool {
    let name = file_name(library);
    name.contains("nvidia") || name.contains("nvopencl")
}

fn is_ours(library: &OsString) -> bool {
    file_name(library).contains(OURS)
}

/// `kernbind board run` takes the loader's variables for itself, and keeps the user's under a prefix.
fn variable(name: &str) -> Option<OsString> {
    let value = env::var_os(format!("KERNBIND_{name}")).or_else(|| env::var_os(name));
    value.filter(|value| !value.is_empty())
}

/// What the user named in place of the system's list.
pub(crate) fn replacement() -> Option<PathBuf> {
    let path = PathBuf::from(variable("OCL_ICD_VENDORS")?);
    let listed = listed_at(&path);
    // A list of only our own platform hides the others from a host program, not from us beneath it.
    (listed.is_empty() || !listed.iter().all(is_ours)).then_some(path)
}

/// In the order in which their devices are numbered.
pub(super) fn libraries() -> Vec<OsString> {
    let mut listed: Vec<OsString> = variable("OCL_ICD_FILENAMES")
        .iter()
        .flat_map(env::split_paths)
        .map(OsString::from)
        .collect();
    listed.extend(replacement().map_or_else(installed, |path| listed_at(&path)));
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

/// Those that the system lists, and those that it may have without.
#[cfg(not(target_os = "macos"))]
fn installed() -> Vec<OsString> {
    let mut listed = cfg_select! {
        windows => in_registry(),
        _ => listed_at(Path::new(SYSTEM_FOLDER)),
    };
    if !listed.iter().any(|library| is_nvidia(library)) {
        listed.push(NVIDIA.into());
    }
    // A second library for the CPU would only be slow to open.
    if !listed
        .iter()
        .any(|library| is_pocl(library) || is_intel_cpu(library))
    {
        let beside_us = kernbind_types::library::neighbours().map(|folder| folder.join(INTEL_CPU));
        listed.extend(beside_us.filter(|path| path.is_file()).map(OsString::from));
    }
    listed
}

#[cfg(target_os = "macos")]
fn installed() -> Vec<OsString> {
    vec!["/System/Library/Frameworks/OpenCL.framework/OpenCL".into()]
}

/// A graphics driver names its library under its own key, and any other is in Khronos's list.
#[cfg(windows)]
fn in_registry() -> Vec<OsString> {
    use windows_registry::LOCAL_MACHINE;

    const DISPLAY_ADAPTERS: &str = "{4d36e968-e325-11ce-bfc1-08002be10318}";
    const SOFTWARE_COMPONENTS: &str = "{5c4c3332-344d-483c-8739-259e934c9cc8}";
    const NAME: &str = "OpenCLDriverName";

    let mut listed = Vec::new();
    for class in [DISPLAY_ADAPTERS, SOFTWARE_COMPONENTS] {
        let Ok(class) =
            LOCAL_MACHINE.open(format!(r"SYSTEM\CurrentControlSet\Control\Class\{class}"))
        else {
            continue;
        };
        for driver in class
            .keys()
            .into_iter()
            .flatten()
            .flat_map(|name| class.open(name))
        {
            listed.extend(driver.get_multi_string(NAME).into_iter().flatten());
        }
    }
    if let Ok(vendors) = LOCAL_MACHINE.open(r"SOFTWARE\Khronos\OpenCL\Vendors") {
        // Any number but 0 turns one off.
        let is_on = |(name, value)| (u32::try_from(value) == Ok(0)).then_some(name);
        listed.extend(vendors.values().into_iter().flatten().filter_map(is_on));
    }
    // A driver that was removed may leave its key behind.
    listed.retain(|name| Path::new(name).is_relative() || Path::new(name).is_file());
    listed.into_iter().map(OsString::from).collect()
}
