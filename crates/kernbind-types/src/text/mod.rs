//! Kernels, shaders and settings files, as people save them and mistype them.

mod diagnostic;
mod encoding;
pub mod limits;
mod paths;
mod settings;
mod spelling;
mod units;

pub use diagnostic::{Diagnostic, Excerpt, Files};
pub use encoding::{decode, read, tidy};
pub use paths::{find_ignoring_case, path_in};
pub use settings::parse_settings;
pub use spelling::{foreign_character, nearest, swallowed_line};
pub use units::{bytes, parse_bytes};

/// The `#define` line for a `-D` option, which is `NAME` or `NAME=VALUE`.
pub fn define_line(option: &str) -> String {
    let (name, value) = option.split_once('=').unwrap_or((option, "1"));
    tidy(&format!("#define {name} {value}")).replace('\n', " ")
}
