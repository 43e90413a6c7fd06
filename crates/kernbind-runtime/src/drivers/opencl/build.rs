//! Compiling OpenCL C.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use kernbind_types::Signature;
use opencl_sys::*;
use parking_lot::Mutex;

use super::OpenCl;
use super::api::{Handle, Owned, call, create, query};
use super::arguments::Loaded;
use super::signatures::{measure_scalars, parameter_count};
use super::turns::Turns;
use crate::driver::{Entry, Module};
use crate::error::{error, fail};
use crate::{ErrorKind, Result};

/// Makes the compiler keep the names and types of parameters.
pub(super) const DESCRIBE: &str = "-cl-kernel-arg-info";

pub(super) struct Kernel {
    /// Its arguments are state, so a launch holds the lock from setting them to enqueueing.
    pub loaded: Mutex<Loaded>,
    /// Present on PoCL.
    pub turns: Option<Arc<Mutex<Turns>>>,
}

/// A program object that has been built.
pub(crate) struct Built {
    pub(super) program: Owned,
    pub(super) device: Handle,
    pub log: String,
    /// Describes the parameters, where this program cannot.
    pub(super) stand_in: Option<Box<Built>>,
}

impl OpenCl {
    pub(super) fn module(&self, source: &str, options: &str) -> Result<Module> {
        let built = match self.build_from_cache(source, options) {
            Some(built) => built,
            None => self.build(source, options)?,
        };
        let mut signatures = built.signatures()?;
        measure_scalars(signatures.iter_mut(), |probe| {
            self.build(&format!("{source}{probe}"), options)
        });
        self.module_of(built, signatures)
    }

    pub(super) fn module_of(&self, built: Built, signatures: Vec<Signature>) -> Result<Module> {
        let entries = signatures.into_iter().map(|signature| {
            let kernel = built.kernel(&signature.name)?;
            let (handle, device) = (kernel.handle, self.device);
            let ask = |name| query!(handle, clGetKernelWorkGroupInfo(device.0, name));
            let turns = self.is_pocl().then(|| self.turns.of(&signature.name));
            // NVIDIA reports 256 even for a kernel that it compiled for a larger required size.
            let required = signature
                .required_group
                .map_or(0, |group| group.into_iter().fold(1, usize::saturating_mul));
            Ok(Entry {
                signature,
                max_group_size: required.max(ask(CL_KERNEL_WORK_GROUP_SIZE).value()?),
                local_memory: ask(CL_KERNEL_LOCAL_MEM_SIZE).value::<u64>()? as usize,
                function: Box::new(Kernel {
                    loaded: Mutex::new(Loaded::new(kernel)),
                    turns,
                }),
            })
        });
        Ok(Module {
            entries: entries.collect::<Result<_>>()?,
            log: built.log,
        })
    }

    /// Builds a program that can tell its signatures.
    pub(crate) fn build(&self, source: &str, options: &str) -> Result<Built> {
        let describing = format!("{DESCRIBE} {options}");
        match self.build_exactly(source, &describing) {
            // NVIDIA's compiler describes a kernel with no parameters in words that its own assembler
            // refuses. So the descriptions come from a copy in which such kernels have a parameter.
            Err(error)
                if error
                    .build_log()
                    .is_some_and(|log| log.contains("Parsing error near '}'")) =>
            {
                let mut built = self.build_exactly(source, options)?;
                let mut copy = String::new();
                for name in built.kernel_names()? {
                    if parameter_count(built.kernel(&name)?.handle)? == 0 {
                        copy += &format!("#define {name}(none) {name}(int kernbind_unused)\n");
                    }
                }
                built.stand_in = Some(Box::new(self.build_exactly(&(copy + source), &describing)?));
                Ok(built)
            }
            result => result,
        }
    }

    fn build_exactly(&self, source: &str, options: &str) -> Result<Built> {
        retried(|| self.build_program(self.program_of(source)?, options))
    }

    pub(super) fn program_of(&self, source: &str) -> Result<Owned> {
        let context = self.context()?;
        // An empty string is not a program to every vendor.
        let source = CString::new(format!("{source}\n"))
            .map_err(|_| error!(Build, "the source holds a zero byte"))?;
        // SAFETY: the context is alive, and there is one string, which ends in a zero.
        unsafe {
            create!(
                context,
                clCreateProgramWithSource(context.0, 1, &mut source.as_ptr(), ptr::null()),
                clReleaseProgram
            )
        }
    }

    pub(super) fn build_program(&self, program: Owned, options: &str) -> Result<Built> {
        let (handle, device, all_options) = (program.handle, self.device, self.quietened(options));
        // SAFETY: the program and the device are alive, and the options end in a zero.
        let outcome = unsafe {
            call!(
                handle,
                clBuildProgram(1, &device.0, all_options.as_ptr(), None, ptr::null_mut())
            )
        };
        self.conclude(program, options, outcome)
    }

    /// Joins the outcome of a build or a compilation with its log.
    pub(super) fn conclude(
        &self,
        program: Owned,
        options: &str,
        outcome: Result<()>,
    ) -> Result<Built> {
        let (handle, device) = (program.handle, self.device);
        let log = query!(
            handle,
            clGetProgramBuildInfo(device.0, CL_PROGRAM_BUILD_LOG)
        )
        .text()
        .unwrap_or_default();
        // NVIDIA's compiler says this of every kernel.
        let lines = log
            .lines()
            .filter(|line| !line.contains("is a kernel, so overriding noinline attribute"));
        let log = lines.collect::<Vec<_>>().join("\n");
        match outcome {
            Ok(()) => Ok(Built {
                program,
                device,
                log,
                stand_in: None,
            }),
            Err(error) if error.kind() == ErrorKind::BuildOptions => {
                fail!(
                    BuildOptions,
                    "the compiler refused the options `{}`. {log}",
                    options.trim_start_matches(DESCRIBE).trim()
                )
            }
            Err(error) if log.is_empty() => Err(error),
            Err(_) => fail!(Build, "{log}"),
        }
    }

    /// PoCL's Clang prints "1 error generated." to standard error, unless it is told to draw no carets.
    /// PoCL takes no such option by itself, but hands on all that follows a `-D` up to the next space.
    /// NVIDIA's does the same, and all that it can be told is to give no warnings.
    pub(super) fn quietened(&self, options: &str) -> CString {
        const NVIDIA: cl_uint = 0x10de;
        let device = self.device;
        let vendor = query!(device, clGetDeviceInfo(CL_DEVICE_VENDOR_ID)).value::<cl_uint>();
        let quiet = if self.is_pocl() {
            "-DKERNBIND_QUIET\t-fno-caret-diagnostics "
        } else if vendor.is_ok_and(|vendor| vendor == NVIDIA) && !options.contains("-Werror") {
            "-w "
        } else {
            ""
        };
        CString::new(format!("{quiet}{options}")).unwrap_or_default()
    }
}

/// Processes that build one source at once race in PoCL 5's cache, and the loser fails with no reason.
pub(super) fn retried(build: impl Fn() -> Result<Built>) -> Result<Built> {
    const RETRIES: usize = 3;
    let has_no_reason = |log: &str| {
        log.lines()
            .all(|line| line.ends_with("failed to build the program"))
    };
    for _ in 0..RETRIES {
        match build() {
            Err(error) if error.build_log().is_some_and(has_no_reason) => {}
            outcome => return outcome,
        }
    }
    build()
}

impl Built {
    pub(super) fn kernel_names(&self) -> Result<Vec<String>> {
        let program = self.program.handle;
        if query!(program, clGetProgramInfo(CL_PROGRAM_NUM_KERNELS)).value::<usize>()? == 0 {
            return Ok(Vec::new());
        }
        let names = query!(program, clGetProgramInfo(CL_PROGRAM_KERNEL_NAMES)).text()?;
        Ok(names
            .split(';')
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect())
    }

    pub(super) fn kernel(&self, name: &str) -> Result<Owned> {
        let (program, name) = (self.program.handle, format!("{name}\0"));
        // SAFETY: the program is alive, and the name ends in a zero. The kernel retains the program.
        unsafe {
            create!(
                program,
                clCreateKernel(program.0, name.as_ptr().cast()),
                clReleaseKernel
            )
        }
    }

    /// The vendor's own form of the program. NVIDIA's is PTX.
    pub fn binary(&self) -> Result<Vec<u8>> {
        let program = self.program.handle;
        let mut binary =
            vec![0u8; query!(program, clGetProgramInfo(CL_PROGRAM_BINARY_SIZES)).value()?];
        let mut start = binary.as_mut_ptr();
        // SAFETY: the program has one device, and its binary has the size just reported.
        unsafe {
            call!(
                program,
                clGetProgramInfo(
                    CL_PROGRAM_BINARIES,
                    size_of::<*mut u8>(),
                    (&raw mut start).cast(),
                    ptr::null_mut()
                )
            )
        }?;
        Ok(binary)
    }
}
