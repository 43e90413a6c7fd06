//! Keeps PoCL's bitcode for generated programs, which ask for that with a line that compilers ignore.
//!
//! PoCL has a cache of its own, but to look a program up it first preprocesses it with all of OpenCL's headers.
//! That takes about 45 ms, which is most of a small job.

use std::ptr;

use opencl_sys::*;
use serde::{Deserialize, Serialize};

use super::OpenCl;
use super::api::{Handle, create, query};
use super::build::{Built, DESCRIBE};
use crate::Object;
use crate::cache::{self, Cache};

const REQUEST: &str = "#pragma kernbind cache";

#[derive(Serialize, Deserialize)]
struct Compiled {
    bitcode: Vec<u8>,
    log: String,
}

impl OpenCl {
    /// Gives `None` if the source does not ask, the device is not PoCL, or anything fails.
    /// An ordinary build then gives the same program, or reports the error.
    pub(super) fn build_from_cache(&self, source: &str, options: &str) -> Option<Built> {
        if !self.is_pocl()
            || !source.lines().any(|line| line == REQUEST)
            || cache::reads_other_files(source, options)
        {
            return None;
        }
        let (context, device) = (self.context().ok()?, self.device);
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
        let compile = || self.bitcode(source, options).ok_or(());
        let Compiled { bitcode, log } = Cache::standard().get_or_make(&key, compile).ok()?;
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

    fn bitcode(&self, source: &str, options: &str) -> Option<Compiled> {
        // Compiled, not built: PoCL 3 crashes on bitcode that has already been linked.
        let compiled = self
            .compile_object(&Object {
                text: source.to_owned(),
                options: options.to_owned(),
                headers: Vec::new(),
                log: String::new(),
            })
            .ok()?;
        Some(Compiled {
            bitcode: bitcode_in(&compiled.binary().ok()?)?.to_vec(),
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
        let Some(pocl) = drivers.find(OpenCl::is_pocl) else {
            return kernbind_testing::skip("pocl", "there is no PoCL");
        };
        let source = "kernel void k(global float4 *x) { x[0] *= x[1]; }";
        assert!(pocl.build_from_cache(source, "").is_none());
        assert!(
            pocl.build_from_cache(&format!("{REQUEST}\n{source}"), "")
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
