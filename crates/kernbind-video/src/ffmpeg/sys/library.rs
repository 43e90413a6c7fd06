//! Finds and opens the system's FFmpeg.

use std::ffi::c_uint;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use kernbind_types::library;

use super::fields::MOST_TELLING;
use super::functions::{Functions, symbol};

/// The major and minor version of libavcodec, by which we tell FFmpeg's.
pub type Version = (c_uint, c_uint);

pub const V5_1: Version = (59, 37);
pub const V6_0: Version = (60, 0);
pub const V6_1: Version = (60, 30);
pub const V7_1: Version = (61, 13);

/// Each needs only those before it.
const LIBRARIES: [&str; 5] = ["avutil", "swresample", "swscale", "avcodec", "avformat"];

/// The major versions of those libraries, in FFmpeg 5 to 9.
pub(super) const MAJORS: [[c_uint; 5]; 5] = [
    [57, 4, 6, 59, 59],
    [58, 4, 7, 60, 60],
    [59, 5, 8, 61, 61],
    [60, 6, 9, 62, 62],
    [61, 7, 10, 63, 63],
];

const VARIABLE: &str = "KERNBIND_FFMPEG";

const HOW_TO_INSTALL: &str = if cfg!(windows) {
    "Install a shared build, as with `winget install Gyan.FFmpeg.Shared`"
} else if cfg!(target_os = "macos") {
    "Install it with `brew install ffmpeg`"
} else {
    "Install the system's (`apt install ffmpeg` on Debian and Ubuntu, `dnf install ffmpeg-free` on Fedora)"
};

pub(super) struct Loaded {
    pub functions: Functions,
    version: Version,
}

static LOADED: OnceLock<Result<Loaded, String>> = OnceLock::new();

/// Opens the newest FFmpeg that there is, once, or says why there is none.
pub fn load() -> Result<(), &'static str> {
    LOADED
        .get_or_init(search)
        .as_ref()
        .map(drop)
        .map_err(String::as_str)
}

pub(super) fn loaded() -> &'static Loaded {
    let loaded = LOADED.get().and_then(|outcome| outcome.as_ref().ok());
    loaded.expect("every way into FFmpeg loads it first")
}

pub fn version() -> Version {
    loaded().version
}

/// The position of the loaded version among the [`MAJORS`].
pub(super) fn major() -> usize {
    (version().0 - V5_1.0) as usize
}

fn search() -> Result<Loaded, String> {
    let chosen = library::variable(VARIABLE);
    let folders = match &chosen {
        Some(folder) => ["", "lib", "bin"].map(|below| folder.join(below)).into(),
        None => library::usual_folders(),
    };
    let mut fault = None;
    for folder in &folders {
        for majors in MAJORS.iter().rev() {
            let paths = Vec::from_iter(
                LIBRARIES
                    .iter()
                    .zip(majors)
                    .map(|(name, major)| folder.join(library::file_name(name, *major))),
            );
            match open(&paths) {
                Ok(Some(loaded)) => return Ok(loaded),
                Ok(None) => {}
                Err(cause) => _ = fault.get_or_insert(cause),
            }
        }
    }
    let is_unloadable = fault.is_some();
    let cause = match (fault, &chosen) {
        (Some(cause), _) => format!("the one here cannot be used ({cause})"),
        (None, Some(folder)) => format!("{VARIABLE} names {}, which has none", folder.display()),
        (None, None) => "none was found".into(),
    };
    let remedy = match chosen {
        None => format!("{HOW_TO_INSTALL}, or set {VARIABLE} to their folder"),
        Some(_) if is_unloadable && cfg!(target_os = "linux") => format!(
            "If it needs other libraries from its own folder, put that in LD_LIBRARY_PATH; or unset {VARIABLE}, to use the system's"
        ),
        Some(_) => format!(
            "Name the folder that holds libavcodec, or unset the variable to use the system's. If there is none: {HOW_TO_INSTALL}"
        ),
    };
    Err(format!(
        "this needs the libraries of FFmpeg 5.1 to 9, and {cause}. {remedy}"
    ))
}

/// Opens the [`LIBRARIES`] at `paths`, if the first is there.
fn open(paths: &[PathBuf]) -> Result<Option<Loaded>, String> {
    let mut libraries = Vec::new();
    for path in paths {
        // SAFETY: the file has the name of one of FFmpeg's libraries.
        match unsafe { library::open(path) } {
            Ok(library) => libraries.push(library),
            Err(error) if libraries.is_empty() && is_absent(path, &error) => return Ok(None),
            Err(error) => return Err(error),
        }
    }
    let (libraries, name) = (libraries.leak(), paths[3].display());
    let lacks = |function| format!("{name} and its fellows lack {function}");
    // SAFETY: the libraries are FFmpeg's and stay open. The context is used only through its own functions.
    unsafe {
        let packed =
            symbol::<extern "C" fn() -> c_uint>(libraries, "avcodec_version").map_err(lacks)?();
        let version = (packed >> 16, packed >> 8 & 0xff);
        if version < V5_1 {
            return Err(format!("{name} is older"));
        }
        let functions = Functions::find(libraries, version).map_err(lacks)?;
        if !is_laid_out_as_released(libraries, version).map_err(lacks)? {
            return Err(format!("{name} is laid out unlike any release"));
        }
        log::debug!("FFmpeg: {name}, version {}.{}", version.0, version.1);
        Ok(Some(Loaded { functions, version }))
    }
}

/// Whether `path` failed to open for not being there. Only glibc's error tells that from the lack of another library.
fn is_absent(path: &Path, error: &str) -> bool {
    let is_of_another = cfg!(target_env = "gnu") && !error.starts_with(&*path.to_string_lossy());
    !path.is_file() && !is_of_another
}

/// Fields keep moving for a while after a major version has changed, so a build from between releases may differ.
/// FFmpeg's options tell where theirs lie.
///
/// # Safety
/// The libraries must be FFmpeg's.
unsafe fn is_laid_out_as_released(
    libraries: &[libloading::Library],
    version: Version,
) -> Result<bool, &'static str> {
    use std::ffi::{c_char, c_int, c_void};
    type Find = unsafe extern "C" fn(
        *const *const c_void,
        *const c_char,
        *const c_char,
        c_int,
        c_int,
    ) -> *const super::AVOption;

    let (name, offsets) = MOST_TELLING;
    // SAFETY: the types are those of FFmpeg's headers, and a pointer to a class may stand for an object of it.
    let option = unsafe {
        let class = symbol::<extern "C" fn() -> *const c_void>(libraries, "avcodec_get_class")?();
        symbol::<Find>(libraries, "av_opt_find")?(&class, name.as_ptr(), std::ptr::null(), 0, 0)
            .as_ref()
    };
    let expected = offsets.get((version.0 - V5_1.0) as usize);
    Ok(option
        .zip(expected)
        .is_some_and(|(option, expected)| option.offset == c_int::from(*expected)))
}
