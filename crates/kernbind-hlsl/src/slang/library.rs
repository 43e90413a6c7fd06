//! Finds Slang's shared library, and the part of its C interface that we call.

use std::env;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::fs;
use std::path::{Path, PathBuf};

use kernbind_types::library::{self, variable};

use crate::error::Error;

/// Any of Slang's objects.
pub(super) type Handle = *mut c_void;

const HOW_TO_GET_IT: &str = "If pip installed kernbind, run `pip install 'kernbind[hlsl]'`. Otherwise run scripts/fetch-slang, or \
    install the Vulkan SDK. KERNBIND_SLANG names any other copy. OpenCL C works without it.";

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "these are the library's own names")]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            /// # Safety
            /// The file must be Slang's compiler.
            unsafe fn open(path: &Path) -> Result<Self, String> {
                // SAFETY: the types are those of `slang.h`, and the library is never closed.
                unsafe {
                    let library = std::mem::ManuallyDrop::new(library::open(path)?);
                    Ok(Self { $($name: *library.get(stringify!($name).as_bytes()).map_err(|error| error.to_string())?,)* })
                }
            }
        }
    };
}

functions! {
    spCreateSession(*const c_char) -> Handle;
    spCreateCompileRequest(Handle) -> Handle;
    spDestroyCompileRequest(Handle);
    spProcessCommandLineArguments(Handle, *const *const c_char, c_int) -> i32;
    spAddTranslationUnit(Handle, c_int, *const c_char) -> c_int;
    spAddTranslationUnitSourceString(Handle, c_int, *const c_char, *const c_char);
    spAddEntryPoint(Handle, c_int, *const c_char, u32) -> c_int;
    spCompile(Handle) -> i32;
    spGetDiagnosticOutput(Handle) -> *const c_char;
    spGetTargetCodeBlob(Handle, c_int, *mut Handle) -> i32;
    spGetReflection(Handle) -> Handle;
    spReflection_GetParameterCount(Handle) -> c_uint;
    spReflection_GetParameterByIndex(Handle, c_uint) -> Handle;
    spReflection_getEntryPointByIndex(Handle, usize) -> Handle;
    spReflection_getGlobalConstantBufferBinding(Handle) -> usize;
    spReflectionEntryPoint_getComputeThreadGroupSize(Handle, usize, *mut usize);
    spReflectionEntryPoint_getParameterCount(Handle) -> c_uint;
    spReflectionEntryPoint_getParameterByIndex(Handle, c_uint) -> Handle;
    spReflectionVariable_GetName(Handle) -> *const c_char;
    spReflectionVariableLayout_GetVariable(Handle) -> Handle;
    spReflectionVariableLayout_GetTypeLayout(Handle) -> Handle;
    spReflectionVariableLayout_GetOffset(Handle, u32) -> usize;
    spReflectionVariableLayout_GetSpace(Handle, u32) -> usize;
    spReflectionTypeLayout_GetType(Handle) -> Handle;
    spReflectionTypeLayout_getKind(Handle) -> u32;
    spReflectionTypeLayout_GetSize(Handle, u32) -> usize;
    spReflectionTypeLayout_GetStride(Handle, u32) -> usize;
    spReflectionTypeLayout_GetFieldCount(Handle) -> u32;
    spReflectionTypeLayout_GetFieldByIndex(Handle, c_uint) -> Handle;
    spReflectionTypeLayout_GetElementStride(Handle, u32) -> usize;
    spReflectionTypeLayout_GetElementTypeLayout(Handle) -> Handle;
    spReflectionTypeLayout_GetMatrixLayoutMode(Handle) -> c_uint;
    spReflectionType_GetKind(Handle) -> u32;
    spReflectionType_GetFullName(Handle, *mut Handle) -> i32;
    spReflectionType_GetElementCount(Handle) -> usize;
    spReflectionType_GetRowCount(Handle) -> c_uint;
    spReflectionType_GetColumnCount(Handle) -> c_uint;
    spReflectionType_GetScalarType(Handle) -> u32;
    spReflectionType_GetResourceShape(Handle) -> u32;
    spReflectionType_GetResourceAccess(Handle) -> u32;
    spReflectionType_GetResourceResultType(Handle) -> Handle;
}

impl Api {
    /// Loads the library that `KERNBIND_SLANG` names, or else the first that is found.
    pub fn load() -> Result<Self, Error> {
        let candidates = match variable("KERNBIND_SLANG") {
            Some(path) if path.is_dir() => {
                vec![library_in(&path).unwrap_or_else(|| path.join(plain_name()))]
            }
            Some(path) => vec![path],
            None => folders()
                .filter_map(|folder| library_in(&folder))
                .chain([plain_name().into()])
                .collect(),
        };
        let mut cause = None;
        for path in &candidates {
            // SAFETY: the file has the name of Slang's compiler, or the user says that it is that.
            match unsafe { Self::open(path) } {
                Ok(api) => return Ok(api),
                Err(error) => cause = cause.or(Some(error)),
            }
        }
        let cause = cause.unwrap_or_default();
        Err(Error::NoCompiler(format!(
            "HLSL needs the Slang compiler, which cannot be loaded ({cause}). {HOW_TO_GET_IT}"
        )))
    }
}

fn plain_name() -> String {
    format!(
        "{}slang-compiler{}",
        env::consts::DLL_PREFIX,
        env::consts::DLL_SUFFIX
    )
}

/// Where pip and `scripts/fetch-slang` put it, and where the Vulkan SDK has it.
fn folders() -> impl Iterator<Item = PathBuf> {
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let sdk = variable("VULKAN_SDK")
        .into_iter()
        .flat_map(|sdk| [sdk.join("lib"), sdk.join("Bin")]);
    library::python_package("slangpy")
        .into_iter()
        .chain(cache.map(|cache| cache.join("kernbind-slang")))
        .chain(sdk)
}

/// The library in `folder`, whose name may carry a version.
fn library_in(folder: &Path) -> Option<PathBuf> {
    let stem = format!("{}slang-compiler.", env::consts::DLL_PREFIX);
    let names = fs::read_dir(folder)
        .ok()?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let newest = names
        .filter(|name| name.starts_with(&stem) && name.contains(env::consts::DLL_SUFFIX))
        .max()?;
    Some(folder.join(newest))
}
