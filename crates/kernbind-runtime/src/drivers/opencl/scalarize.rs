//! Splits a program's vector arithmetic into scalars before PoCL optimises it.
//!
//! LLVM does not vectorise a loop that already holds vector instructions, and PoCL does not take
//! them apart on a CPU. So one `float3` sum makes a loop over a row run an element at a time. PoCL
//! hands out bitcode and takes it back, so we run the missing pass with the LLVM that it loaded.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use libloading::Library;

use super::OpenCl;
use super::api::{Handle, call, create};
use super::build::{Built, DESCRIBE};

/// The line by which a source asks for this. Compilers ignore it. It is not the default, since
/// code that was vectorised by hand would lose by it.
const REQUEST: &str = "#pragma kernbind scalarize";

type Object = *mut c_void;

impl OpenCl {
    /// Gives `None` if the source does not ask, the device is not PoCL on a shared LLVM, or anything
    /// fails. An ordinary build then gives the same results, or reports the error.
    pub(super) fn build_scalarized(&self, source: &str, options: &str) -> Option<Built> {
        if !source.lines().any(|line| line == REQUEST) {
            return None;
        }
        let built = self.try_scalarized(source, options);
        if built.is_none() {
            log::debug!("the program was not scalarised, so its loops may not be vectorised");
        }
        built
    }

    fn try_scalarized(&self, source: &str, options: &str) -> Option<Built> {
        let (context, device) = (self.context().ok()?, self.device);
        if !self.is_pocl() {
            return None;
        }
        let llvm = llvm_of(device)?;
        let options = format!("{DESCRIBE} {options}");
        let (program, all_options) = (self.program_of(source).ok()?, self.quietened(&options));
        // Compiled, not built: PoCL crashes on bitcode that has already been linked with its library.
        // SAFETY: the program and the device are alive, and the options end in a zero.
        let outcome = unsafe {
            call!(
                program.handle,
                clCompileProgram(
                    1,
                    &device.0,
                    all_options.as_ptr(),
                    0,
                    ptr::null(),
                    ptr::null_mut(),
                    None,
                    ptr::null_mut()
                )
            )
        };
        let compiled = self.conclude(program, &options, outcome).ok()?;
        let bitcode = scalarize(&llvm, bitcode_in(&compiled.binary().ok()?)?)?;
        // SAFETY: the context and the device are alive, and the one binary has the length given.
        let program = unsafe {
            create!(
                context,
                clCreateProgramWithBinary(
                    context.0,
                    1,
                    &device.0,
                    &bitcode.len(),
                    &mut bitcode.as_ptr(),
                    ptr::null_mut()
                ),
                clReleaseProgram
            )
        }
        .ok()?;
        let mut built = self.build_program(program, &options).ok()?;
        built.log = compiled.log;
        built.signatures().is_ok().then_some(built)
    }
}

fn llvm_of(device: Handle) -> Option<Library> {
    // SAFETY: the symbol is only looked up.
    vendor_library(device)
        .filter(|library| unsafe { library.get::<Object>(b"LLVMRunPasses") }.is_ok())
}

/// The library that serves `device`. Looking a symbol up in it also searches what it links with.
#[cfg(unix)]
fn vendor_library(device: Handle) -> Option<Library> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: the device is alive, `dladdr` fills in a name that ends in a zero when it succeeds,
    // and opening a library that is loaded already runs none of its code.
    unsafe {
        let mut place: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(device.table().cast(), &mut place) == 0 || place.dli_fname.is_null() {
            return None;
        }
        Library::new(std::ffi::OsStr::from_bytes(
            CStr::from_ptr(place.dli_fname).to_bytes(),
        ))
        .ok()
    }
}

#[cfg(not(unix))]
fn vendor_library(_: Handle) -> Option<Library> {
    None
}

/// PoCL's binary is an archive in which a file's name is followed by its length and its contents.
fn bitcode_in(binary: &[u8]) -> Option<&[u8]> {
    const NAME: &[u8] = b"/program.bc";
    let archive = binary.strip_prefix(b"poclbin\0")?;
    let start = archive
        .windows(NAME.len())
        .position(|window| window == NAME)?
        + NAME.len();
    let (length, rest) = archive[start..].split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
        .filter(|file| file.starts_with(b"BC\xc0\xde"))
}

fn scalarize(llvm: &Library, bitcode: &[u8]) -> Option<Vec<u8>> {
    /// Calls a function of LLVM's C interface, whose signature the types spell.
    macro_rules! llvm {
        ($name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {
            llvm.get::<unsafe extern "C" fn($($type),*) $(-> $result)?>(stringify!($name).as_bytes()).ok()?($($argument),*)
        };
    }
    type Handler = extern "C" fn(Object, Object);
    /// LLVM's own handler prints warnings, and ends the process on an error.
    extern "C" fn ignore(_: Object, _: Object) {}

    // SAFETY: these signatures have been the same since LLVM 13 brought `LLVMRunPasses`. The context
    // is this call's own and owns the module; each other object is disposed of once, after its last use.
    unsafe {
        let context = llvm!(LLVMContextCreate() -> Object);
        llvm!(LLVMContextSetDiagnosticHandler(context => Object, ignore => Handler, ptr::null_mut() => Object));
        let input = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.as_ptr() => *const u8, bitcode.len() => usize,
            c"program".as_ptr() => *const c_char) -> Object);
        let options = llvm!(LLVMCreatePassBuilderOptions() -> Object);
        let (mut module, mut result) = (ptr::null_mut(), None);
        if llvm!(LLVMParseBitcodeInContext2(context => Object, input => Object, &mut module => *mut Object) -> c_int)
            == 0
        {
            let error = llvm!(LLVMRunPasses(module => Object, c"function(scalarizer,dce)".as_ptr() => *const c_char,
                ptr::null_mut() => Object, options => Object) -> Object);
            if error.is_null() {
                let output = llvm!(LLVMWriteBitcodeToMemoryBuffer(module => Object) -> Object);
                let start = llvm!(LLVMGetBufferStart(output => Object) -> *const u8);
                result = Some(
                    std::slice::from_raw_parts(
                        start,
                        llvm!(LLVMGetBufferSize(output => Object) -> usize),
                    )
                    .to_vec(),
                );
                llvm!(LLVMDisposeMemoryBuffer(output => Object));
            } else {
                llvm!(LLVMConsumeError(error => Object));
            }
        }
        llvm!(LLVMDisposePassBuilderOptions(options => Object));
        llvm!(LLVMDisposeMemoryBuffer(input => Object));
        llvm!(LLVMContextDispose(context => Object));
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pocl_takes_the_bitcode_back() {
        let mut drivers = super::super::VENDORS
            .iter()
            .flat_map(|vendor| vendor.devices())
            .map(|&device| OpenCl::new(device));
        let Some(pocl) =
            drivers.find(|driver| driver.is_pocl() && llvm_of(driver.device).is_some())
        else {
            return println!("skipped: there is no PoCL on a shared LLVM");
        };
        let source = "kernel void k(global float4 *x) { x[0] *= x[1]; }";
        assert!(pocl.build_scalarized(source, "").is_none());
        assert!(
            pocl.build_scalarized(&format!("{REQUEST}\n{source}"), "")
                .is_some()
        );
    }

    #[test]
    fn only_whole_bitcode_is_taken_from_a_binary() {
        let binary = b"poclbin\0..../program.bc\x05\0\0\0BC\xc0\xde!more";
        assert_eq!(bitcode_in(binary), Some(&b"BC\xc0\xde!"[..]));
        assert_eq!(bitcode_in(&binary[..binary.len() - 5]), None);
        assert_eq!(bitcode_in(&binary[1..]), None);
    }
}
