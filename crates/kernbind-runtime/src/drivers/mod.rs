//! The drivers. A new one is a folder here and a line in [`ALL`].

pub(crate) mod board;
pub(crate) mod cuda;
pub(crate) mod opencl;
pub(crate) mod vulkan;

use kernbind_types::text;

use crate::driver::{Code, Module};
use crate::error::fail;
use crate::{Device, DriverKind, Result};

/// A driver's devices. It should open libraries only as far as the iterator is taken.
type Listing = fn() -> Box<dyn Iterator<Item = Device>>;

/// The drivers that find their own devices, in the order in which those are listed.
pub(crate) const ALL: &[(DriverKind, Listing)] = &[
    (DriverKind::Cuda, || Box::new(cuda::devices())),
    (DriverKind::OpenCl, || Box::new(opencl::devices())),
    (DriverKind::Vulkan, || Box::new(vulkan::devices())),
];

pub(crate) fn devices(driver: DriverKind) -> impl Iterator<Item = Device> {
    ALL.iter()
        .filter(move |(kind, _)| *kind == driver)
        .flat_map(|(_, devices)| devices())
}

/// Loads `code` on a device whose only language is OpenCL C, given how to build that.
fn load_opencl_c(code: &Code, build: impl FnOnce(&str, &str) -> Result<Module>) -> Result<Module> {
    match code {
        Code::Source { text, options } => build(text, options),
        Code::Linked(..) => crate::object::no_linker(),
        Code::Native(bytes) => {
            let source = text::decode(bytes);
            // Hosts often count a C string's terminator in its length.
            let source = source.trim_end_matches('\0');
            if source.is_empty() || source.contains('\0') {
                fail!(
                    Binary,
                    "the bytes are neither a kernbind program binary nor OpenCL C text"
                );
            }
            build(source, "")
        }
        Code::Shader(_) => fail!(Unsupported, "only a vulkan device runs shaders"),
        Code::BuiltIn => Ok(Module {
            entries: Vec::new(),
            log: String::new(),
        }),
    }
}

/// For a process that has crashed: the cause and the fix, if a plug-in or a vendor's library is to blame.
///
/// With `mend`, damaged files are also looked for in PoCL's cache, and removed.
pub fn blame_for_crash(mend: bool) -> Option<String> {
    board::check::blame().or_else(|| opencl::vendors::blame_for_crash(mend))
}
