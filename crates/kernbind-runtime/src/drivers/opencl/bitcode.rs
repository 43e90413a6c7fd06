//! Runs the passes that PoCL leaves out, between its compiler and its code generator.
//!
//! LLVM does not vectorise a loop that already holds vector instructions, and PoCL does not take
//! them apart on a CPU. So one `float3` sum makes a loop over a row run an element at a time. PoCL 5
//! and 6 vectorise no loop at all. But PoCL hands out bitcode, and takes it back.
//!
//! A source asks with a line that compilers ignore. Neither is the default: code that was vectorised
//! by hand would lose by being split, and PoCL must be the first to optimise barriers and `printf`.

use std::ptr;

use opencl_sys::*;
use serde::{Deserialize, Serialize};

use super::OpenCl;
use super::api::{Handle, create, query};
use super::build::{Built, DESCRIBE};
use super::llvm::{Llvm, Passes};
use crate::Object;
use crate::cache::{self, Cache};

const SCALARIZE: &str = "#pragma kernbind scalarize";
const VECTORIZE: &str = "#pragma kernbind vectorize";

#[derive(Serialize, Deserialize)]
struct Transformed {
    bitcode: Vec<u8>,
    log: String,
}

impl OpenCl {
    /// Gives `None` if the source does not ask, the device is not PoCL on a shared LLVM, or anything
    /// fails. An ordinary build then gives the same results, or reports the error.
    pub(super) fn build_with_passes(&self, source: &str, options: &str) -> Option<Built> {
        let asks = |request| source.lines().any(|line| line == request);
        let passes = Passes {
            scalarize: asks(SCALARIZE),
            optimize: asks(VECTORIZE) && self.lacks_vectorizer(),
        };
        if !((passes.scalarize || passes.optimize) && self.is_pocl()) {
            return None;
        }
        let built = self.try_passes(source, options, passes);
        if built.is_none() {
            log::debug!("the program was built plainly, so its loops may not be vectorised");
        }
        built
    }

    fn lacks_vectorizer(&self) -> bool {
        let device = self.device;
        let version = query!(device, clGetDeviceInfo(CL_DRIVER_VERSION)).text();
        version.is_ok_and(|version| version.starts_with("5.") || version.starts_with("6."))
    }

    fn try_passes(&self, source: &str, options: &str, passes: Passes) -> Option<Built> {
        let (context, device) = (self.context().ok()?, self.device);
        let cache = match cache::reads_other_files(source, options) {
            true => Cache::disabled(),
            false => Cache::standard(),
        };
        let ask = |name| query!(device, clGetDeviceInfo(name));
        let platform = Handle(ptr::with_exposed_provenance_mut(
            ask(CL_DEVICE_PLATFORM).value().ok()?,
        ));
        // Between them these name PoCL's version, its LLVM's, and the CPU.
        let versions = query!(platform, clGetPlatformInfo(CL_PLATFORM_VERSION))
            .text()
            .ok()?;
        let key = [
            "pocl",
            &versions,
            &ask(CL_DEVICE_VERSION).text().ok()?,
            options,
            source,
        ];
        let transform = || self.transform(source, options, passes).ok_or(());
        let Transformed { bitcode, log } = cache.get_or_make(&key, transform).ok()?;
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
        let mut built = self
            .build_program(program, &format!("{DESCRIBE} {options}"))
            .ok()?;
        built.log = log;
        built.signatures().is_ok().then_some(built)
    }

    fn transform(&self, source: &str, options: &str, passes: Passes) -> Option<Transformed> {
        let llvm = Llvm::of(self.device)?;
        let compiled = match passes.optimize {
            // A call to `sqrt` stops the vectoriser, unless PoCL's library is there to be inlined.
            true => self.build(source, options),
            // Compiled, not built: PoCL 3 crashes on bitcode that has already been linked.
            false => self.compile_object(&Object {
                text: source.to_owned(),
                options: options.to_owned(),
                headers: Vec::new(),
                log: String::new(),
            }),
        }
        .ok()?;
        Some(Transformed {
            bitcode: llvm.transform(bitcode_in(&compiled.binary().ok()?)?, passes)?,
            log: compiled.log,
        })
    }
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
            drivers.find(|driver| driver.is_pocl() && Llvm::of(driver.device).is_some())
        else {
            return kernbind_testing::skip("pocl", "there is no PoCL on a shared LLVM");
        };
        let source = "kernel void k(global float4 *x) { x[0] *= x[1]; }";
        assert!(pocl.build_with_passes(source, "").is_none());
        assert!(
            pocl.build_with_passes(&format!("{SCALARIZE}\n{VECTORIZE}\n{source}"), "")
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
