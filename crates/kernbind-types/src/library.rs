//! Finding and opening the shared libraries that kernbind uses where they are installed.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use libloading::Library;

static PREFIX: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Says where pip installs things, for a process that is not our own command. It must come before any library is looked for.
pub fn set_prefix(prefix: PathBuf) {
    PREFIX.get_or_init(|| Some(prefix));
}

/// The folder that kernbind is installed in, such as a virtual environment.
fn prefix() -> Option<&'static Path> {
    let of_executable = || {
        let executable = env::current_exe().ok()?;
        let folder = executable.parent()?;
        let is_installed = ["bin", "Scripts"].iter().any(|name| folder.ends_with(name));
        Some(folder.parent().filter(|_| is_installed)?.to_owned())
    };
    PREFIX.get_or_init(of_executable).as_deref()
}

/// Where pip and conda put other packages' libraries, beside kernbind.
pub fn neighbours() -> Option<PathBuf> {
    let below = if cfg!(windows) { r"Library\bin" } else { "lib" };
    Some(prefix()?.join(below))
}

/// The folder of the Python package `name`, if it is installed beside kernbind.
pub fn python_package(name: &str) -> Option<PathBuf> {
    let libraries = prefix()?.join("lib");
    let versions = fs::read_dir(&libraries).ok()?.flatten();
    (versions.map(|version| version.path()).chain([libraries]))
        .flat_map(|folder| {
            ["site-packages", "dist-packages"].map(|site| folder.join(site).join(name))
        })
        .find(|package| package.is_dir())
}

/// The folders to try for a library of the system's. The empty one stands for the system's own search.
pub fn usual_folders() -> Vec<PathBuf> {
    let unsearched: &[&str] = cfg_select! {
        target_os = "macos" => &["/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib"],
        _ => &[],
    };
    let systems = [&""].into_iter().chain(unsearched).map(PathBuf::from);
    systems.chain(neighbours()).collect()
}

/// What this system calls version `major` of the library `name`.
pub fn file_name(name: &str, major: u32) -> String {
    cfg_select! {
        windows => format!("{name}-{major}.dll"),
        target_os = "macos" => format!("lib{name}.{major}.dylib"),
        _ => format!("lib{name}.so.{major}"),
    }
}

/// The environment's path called `name`, unless it is empty.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Opens a library, by its path or its bare name. Those that it needs may lie beside it.
///
/// # Safety
/// Opening runs the library's own code.
pub unsafe fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: passed on to the caller.
    unsafe {
        cfg_select! {
            windows => {{
                use libloading::os::windows;
                use std::error::Error;

                let opened = match std::path::absolute(path) {
                    Ok(whole) if path.components().count() > 1 => {
                        windows::Library::load_with_flags(whole, windows::LOAD_WITH_ALTERED_SEARCH_PATH)
                    }
                    _ => windows::Library::new(path),
                };
                opened.map(Library::from).map_err(|error| format!("{}: {}", path.display(), error.source().unwrap_or(&error)))
            }}
            _ => Library::new(path).map_err(|error| error.to_string()),
        }
    }
}
