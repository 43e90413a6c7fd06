//! Tells HLSL from OpenCL C, and compiles it through the disk cache.

use std::path::Path;

/// Whether the file at `path` is HLSL by its extension, if it has one that says.
pub(crate) fn is_named_hlsl(path: &Path) -> Option<bool> {
    match path.extension()?.to_string_lossy().to_lowercase().as_str() {
        "hlsl" | "hlsli" | "fx" | "compute" => Some(true),
        "cl" => Some(false),
        _ => None,
    }
}

#[cfg(not(feature = "hlsl"))]
pub(crate) fn absent() -> crate::Error {
    crate::Error::new(
        crate::ErrorKind::Kernel,
        "this kernbind was built without HLSL; build it with the cargo feature `hlsl`",
    )
}

/// `formats` gives those of writable textures, by name, where they are known.
#[cfg(feature = "hlsl")]
pub(crate) fn compile(
    source: &kernbind_hlsl::Source,
    formats: &[(&str, kernbind_types::TextureFormat)],
) -> crate::Result<kernbind_hlsl::Compiled> {
    let spelled = format!("{formats:?}");
    let key = [&source.key()[..], &[&spelled]].concat();
    Ok(kernbind_runtime::Cache::standard().get_or_make(&key, || source.compile(formats))?)
}

#[cfg(feature = "hlsl")]
#[doc(hidden)]
impl From<kernbind_hlsl::Error> for crate::Error {
    fn from(error: kernbind_hlsl::Error) -> Self {
        match error {
            kernbind_hlsl::Error::Entry(_) => Self::usage(error),
            _ => Self::new(crate::ErrorKind::Kernel, error),
        }
    }
}
