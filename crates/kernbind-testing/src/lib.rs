//! What the tests of several crates share: when to skip, and [FFmpeg's commands](Ffmpeg).
//!
//! A test that lacks a device or a tool fails if `KERNBIND_REQUIRE`, a list with commas, names it.
//! `python/tests/needs.py` does the same for the Python tests.

#![forbid(unsafe_code)]

mod ffmpeg;

use std::fmt::Display;

pub use ffmpeg::Ffmpeg;

/// What can be required, by the Python tests and `./test` too. `docs/testing.md` says what each is.
const NEEDS: [&str; 19] = [
    "cpu",
    "gpu",
    "cuda",
    "vulkan",
    "slang",
    "pocl",
    "opencl-loader",
    "ffmpeg-opencl",
    "ffmpeg-nvenc",
    "ffmpeg-9",
    "valgrind",
    "xvfb",
    "wine",
    "software-gpu",
    "openvdb",
    "trimesh",
    "torch",
    "ray",
    "cupy",
];

/// Says that the test is skipped for want of `need`, or fails it if that is required.
#[track_caller]
pub fn skip(need: &str, reason: impl Display) {
    assert!(
        !is_required(need),
        "KERNBIND_REQUIRE names `{need}`, but {reason}"
    );
    eprintln!("skipped: {reason}");
}

/// For tests that run on every device present: fails if `select` does not find a required one.
#[track_caller]
pub fn require_devices<T, E: Display>(select: impl Fn(&str) -> Result<T, E>) {
    for need in ["cpu", "gpu", "cuda"] {
        if is_required(need)
            && let Err(error) = select(need)
        {
            skip(need, error);
        }
    }
}

/// Whether a device that reports `version` has the compiler faults that `docs/testing.md` lists.
pub fn is_faulty_rusticl(version: &str) -> bool {
    version.starts_with("rusticl 25.0.")
}

fn is_required(need: &str) -> bool {
    let setting = std::env::var_os("KERNBIND_REQUIRE").unwrap_or_default();
    names(&setting.to_string_lossy(), need)
}

/// A misspelt name is an error, since it would require nothing.
fn names(setting: &str, need: &str) -> bool {
    let listed = setting.split(',').map(str::trim);
    let listed: Vec<_> = listed.filter(|name| !name.is_empty()).collect();
    for name in listed.iter().chain([&need]) {
        assert!(
            NEEDS.contains(name),
            "KERNBIND_REQUIRE has no `{name}`; choose from {}",
            NEEDS.join(", ")
        );
    }
    listed.contains(&need)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_count() {
        assert!(names("cpu, gpu,", "gpu"));
        assert!(!names("cpu,software-gpu", "gpu"));
        assert!(!names("", "gpu"));
    }

    #[test]
    #[should_panic = "has no `vulcan`"]
    fn a_misspelt_name_is_an_error() {
        names("cpu,vulcan", "cpu");
    }

    #[test]
    fn every_name_is_documented() {
        let page = include_str!("../../../docs/testing.md");
        for need in NEEDS {
            assert!(page.contains(&format!("`{need}`")), "`{need}` is missing");
        }
    }
}
