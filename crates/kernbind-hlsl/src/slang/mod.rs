//! The Slang compiler, loaded at run time.

mod library;
mod reflection;

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use self::library::{Api, Handle};
pub(crate) use self::reflection::Declared;
use crate::error::Error;

/// What Slang's messages call the text that it is given.
pub(crate) const FILE_NAME: &str = "kernbind.hlsl";

const ARGUMENTS: [&CStr; 10] = [
    c"-target",
    c"spirv",
    // Later versions copy structs with an instruction that Mesa 22 rejects.
    c"-profile",
    c"spirv_1_3",
    // The device's own compiler optimises.
    c"-O0",
    // Without this, a struct of 28 bytes silently gets a stride of 32.
    c"-fvk-use-dx-layout",
    // FXC's default. Slang's is the other.
    c"-matrix-layout-column-major",
    // FXC evaluates both sides of `&&` and `||`.
    c"-disable-short-circuit",
    c"-default-image-format-unknown",
    c"-enable-machine-readable-diagnostics",
];

struct Session {
    api: Api,
    handle: Handle,
}

// SAFETY: a session may be used from any thread, by one at a time.
unsafe impl Send for Session {}

/// The use of the compiler, which one thread has at a time.
pub(crate) struct Slang(MutexGuard<'static, Session>);

/// One finished compilation.
pub(crate) struct Request<'a> {
    api: &'a Api,
    handle: Handle,
    status: i32,
}

impl Slang {
    pub fn get() -> Result<Self, Error> {
        static SESSION: LazyLock<Result<Mutex<Session>, Error>> = LazyLock::new(|| {
            let api = Api::load()?;
            // SAFETY: the argument is unused.
            let handle = unsafe { (api.spCreateSession)(ptr::null()) };
            if handle.is_null() {
                return Err(Error::NoCompiler(
                    "the Slang compiler does not start".to_owned(),
                ));
            }
            Ok(Mutex::new(Session { api, handle }))
        });
        let session = SESSION.as_ref().map_err(Clone::clone)?;
        Ok(Self(session.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Compiles `text` as HLSL, with `entry` as its compute shader. Without one it is only checked.
    pub fn compile(&self, text: &str, entry: Option<&str>) -> Result<Request<'_>, Error> {
        let request = self.compile_once(text, entry)?;
        // Slang fails the first time that it misses its optimiser's library, and then does without.
        if !request.succeeded() && request.log().contains("E00100") {
            return self.compile_once(text, entry);
        }
        Ok(request)
    }

    fn compile_once(&self, text: &str, entry: Option<&str>) -> Result<Request<'_>, Error> {
        const HLSL: c_int = 2;
        const COMPUTE: u32 = 6;
        let c_string = |text: &str| {
            CString::new(text).map_err(|_| {
                Error::Source("the shader holds a zero byte; is it a text file?".to_owned())
            })
        };
        let (name, text, entry) = (
            c_string(FILE_NAME)?,
            c_string(text)?,
            entry.map(c_string).transpose()?,
        );
        let mut arguments = ARGUMENTS.map(CStr::as_ptr).to_vec();
        arguments.extend(entry.is_none().then_some(c"-no-codegen".as_ptr()));
        let api = &self.0.api;
        // SAFETY: the session is ours for now, and Slang copies the strings that it is given.
        unsafe {
            let handle = (api.spCreateCompileRequest)(self.0.handle);
            let mut request = Request {
                api,
                handle,
                status: -1,
            };
            if (api.spProcessCommandLineArguments)(
                handle,
                arguments.as_ptr(),
                arguments.len() as c_int,
            ) < 0
            {
                return Err(Error::NoCompiler(format!(
                    "this Slang is too old ({}); scripts/fetch-slang gets one that works",
                    request.log().lines().next().unwrap_or_default()
                )));
            }
            let unit = (api.spAddTranslationUnit)(handle, HLSL, ptr::null());
            (api.spAddTranslationUnitSourceString)(handle, unit, name.as_ptr(), text.as_ptr());
            if let Some(entry) = &entry {
                (api.spAddEntryPoint)(handle, unit, entry.as_ptr(), COMPUTE);
            }
            request.status = (api.spCompile)(handle);
            Ok(request)
        }
    }
}

impl Request<'_> {
    pub fn succeeded(&self) -> bool {
        self.status >= 0
    }

    pub fn log(&self) -> String {
        // SAFETY: the request is alive, and owns the text.
        unsafe { copy_text((self.api.spGetDiagnosticOutput)(self.handle)) }
    }

    /// The SPIR-V.
    pub fn code(&self) -> Vec<u8> {
        // SAFETY: the request is alive, and has one target.
        unsafe { take_blob(|blob| (self.api.spGetTargetCodeBlob)(self.handle, 0, blob)) }
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing that points into the request outlives it.
        unsafe { (self.api.spDestroyCompileRequest)(self.handle) }
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn copy_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: as the caller promised.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

/// The bytes of the `ISlangBlob` that `get` provides, or none if it fails.
///
/// # Safety
/// On success `get` must store a reference to a blob, which this gives up.
unsafe fn take_blob(get: impl FnOnce(*mut Handle) -> i32) -> Vec<u8> {
    #[repr(C)]
    struct Methods {
        query_and_retain: [usize; 2],
        release: unsafe extern "system" fn(Handle) -> u32,
        pointer: unsafe extern "system" fn(Handle) -> *const u8,
        size: unsafe extern "system" fn(Handle) -> usize,
    }
    let mut blob: Handle = ptr::null_mut();
    if get(&raw mut blob) < 0 || blob.is_null() {
        return Vec::new();
    }
    // SAFETY: a blob starts with a pointer to these methods, and owns its bytes until it is released.
    unsafe {
        let methods = &**blob.cast::<*const Methods>();
        let bytes = match (methods.size)(blob) {
            0 => Vec::new(),
            size => slice::from_raw_parts((methods.pointer)(blob), size).to_vec(),
        };
        (methods.release)(blob);
        bytes
    }
}
