//! Compiling OpenCL C, and asking the compiler what each kernel takes.

use std::ffi::CString;
use std::fmt::Write;
use std::ptr;

use kernbind_types::{Parameter, ParameterKind, Signature};
use opencl_sys::*;
use parking_lot::Mutex;

use super::OpenCl;
use super::api::{Handle, Owned, call, create, query};
use crate::driver::{Entry, Module};
use crate::error::{error, fail};
use crate::launch::built_in_size;
use crate::{ErrorKind, Result};

/// A kernel object. Its arguments are state, so a launch holds the lock from setting them to enqueueing.
pub(super) type Kernel = Mutex<Owned>;

/// A program object that has been built.
pub(crate) struct Built {
    program: Owned,
    device: Handle,
    pub log: String,
}

impl OpenCl {
    pub(super) fn module(&self, source: &str, options: &str) -> Result<Module> {
        let built = self.build(source, options)?;
        let mut entries = built.entries()?;
        self.measure_scalars(source, options, &mut entries);
        Ok(Module {
            entries,
            log: built.log,
        })
    }

    pub(crate) fn build(&self, source: &str, options: &str) -> Result<Built> {
        let (context, device) = (self.context()?, self.device);
        let text = |text: String| {
            CString::new(text).map_err(|_| error!(Build, "the source holds a zero byte"))
        };
        // An empty string is not a program to every vendor.
        let (source, all_options) = (
            text(format!("{source}\n"))?,
            text(format!(
                "-cl-kernel-arg-info {}{options}",
                self.quiet_options()
            ))?,
        );
        // SAFETY: the context is alive, and there is one string, which ends in a zero.
        let program = unsafe {
            create!(
                context,
                clCreateProgramWithSource(context.0, 1, &mut source.as_ptr(), ptr::null()),
                clReleaseProgram
            )
        }?;
        let handle = program.handle;
        // SAFETY: the program and the device are alive, and the options end in a zero.
        let outcome = unsafe {
            call!(
                handle,
                clBuildProgram(1, &device.0, all_options.as_ptr(), None, ptr::null_mut())
            )
        };
        let log = query!(
            handle,
            clGetProgramBuildInfo(device.0, CL_PROGRAM_BUILD_LOG)
        )
        .text()
        .unwrap_or_default();
        match outcome {
            Ok(()) => Ok(Built {
                program,
                device,
                log,
            }),
            Err(error) if error.kind() == ErrorKind::BuildOptions => fail!(
                BuildOptions,
                "the compiler refused the options `{options}`. {log}"
            ),
            Err(error) if log.is_empty() => Err(error),
            Err(_) => fail!(Build, "{log}"),
        }
    }

    /// PoCL's Clang prints "1 error generated." to standard error, unless it is told to draw no carets.
    /// PoCL takes no such option by itself, but hands on all that follows a `-D` up to the next space.
    fn quiet_options(&self) -> &'static str {
        let device = self.device;
        let version = query!(device, clGetDeviceInfo(CL_DEVICE_VERSION))
            .text()
            .unwrap_or_default();
        if version.to_lowercase().contains("pocl") {
            "-DKERNBIND_QUIET\t-fno-caret-diagnostics "
        } else {
            ""
        }
    }

    /// Finds the sizes of structs and typedefs that are passed by value. OpenCL has no query for
    /// them, but it does report a required group size, and that can be a `sizeof`.
    fn measure_scalars(&self, source: &str, options: &str, entries: &mut [Entry]) {
        let parameters = entries
            .iter_mut()
            .flat_map(|entry| &mut entry.signature.parameters);
        let mut unknown: Vec<_> = parameters
            .filter(|parameter| parameter.kind == ParameterKind::Scalar { size: None })
            .collect();
        if unknown.is_empty() {
            return;
        }
        let mut probe = format!("{source}\n");
        for (index, Parameter { type_name, .. }) in
            unknown.iter().map(|parameter| &**parameter).enumerate()
        {
            let _ = writeln!(
                probe,
                "__kernel __attribute__((reqd_work_group_size(sizeof({type_name}), 1, 1))) void kernbind_size_{index}(void) {{}}"
            );
        }
        // If the probe fails, the sizes stay unknown and the vendor's library has the last word.
        for entry in self
            .build(&probe, options)
            .and_then(|built| built.entries())
            .unwrap_or_default()
        {
            let Signature {
                name,
                required_group,
                ..
            } = entry.signature;
            let index = name
                .strip_prefix("kernbind_size_")
                .and_then(|index| index.parse::<usize>().ok());
            if let Some(parameter) = index.and_then(|index| unknown.get_mut(index)) {
                parameter.kind = ParameterKind::Scalar {
                    size: required_group.map(|group| group[0]),
                };
            }
        }
    }
}

impl Built {
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let program = self.program.handle;
        if query!(program, clGetProgramInfo(CL_PROGRAM_NUM_KERNELS)).value::<usize>()? == 0 {
            return Ok(Vec::new());
        }
        let names = query!(program, clGetProgramInfo(CL_PROGRAM_KERNEL_NAMES)).text()?;
        names
            .split(';')
            .filter(|name| !name.is_empty())
            .map(|name| self.entry(name))
            .collect()
    }

    fn entry(&self, name: &str) -> Result<Entry> {
        let (program, device) = (self.program.handle, self.device);
        let terminated = format!("{name}\0");
        // SAFETY: the program is alive, and the name ends in a zero. The kernel retains the program.
        let owned = unsafe {
            create!(
                program,
                clCreateKernel(program.0, terminated.as_ptr().cast()),
                clReleaseKernel
            )
        }?;
        let kernel = owned.handle;
        let ask = |name| query!(kernel, clGetKernelWorkGroupInfo(device.0, name));
        let count = query!(kernel, clGetKernelInfo(CL_KERNEL_NUM_ARGS)).value::<cl_uint>()?;
        let group = ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).value::<[usize; 3]>()?;
        Ok(Entry {
            signature: Signature {
                name: name.to_owned(),
                parameters: (0..count)
                    .map(|index| parameter(kernel, index))
                    .collect::<Result<_>>()?,
                required_group: (group != [0; 3]).then_some(group),
            },
            max_group_size: ask(CL_KERNEL_WORK_GROUP_SIZE).value()?,
            local_memory: ask(CL_KERNEL_LOCAL_MEM_SIZE).value::<u64>()? as usize,
            function: Box::new(Kernel::new(owned)),
        })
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

fn parameter(kernel: Handle, index: cl_uint) -> Result<Parameter> {
    let ask = |name| query!(kernel, clGetKernelArgInfo(index, name));
    let type_name = ask(CL_KERNEL_ARG_TYPE_NAME).text()?;
    let is_image =
        ask(CL_KERNEL_ARG_ACCESS_QUALIFIER).value::<cl_uint>()? != CL_KERNEL_ARG_ACCESS_NONE;
    let kind = match ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER).value::<cl_uint>()? {
        _ if type_name == "sampler_t" || (is_image && type_name.contains("image")) => {
            ParameterKind::Opaque
        }
        CL_KERNEL_ARG_ADDRESS_GLOBAL => ParameterKind::Global {
            writable: ask(CL_KERNEL_ARG_TYPE_QUALIFIER).value::<cl_bitfield>()?
                & cl_bitfield::from(CL_KERNEL_ARG_TYPE_CONST)
                == 0,
        },
        CL_KERNEL_ARG_ADDRESS_CONSTANT => ParameterKind::Constant,
        CL_KERNEL_ARG_ADDRESS_LOCAL => ParameterKind::Local,
        _ => ParameterKind::Scalar {
            size: built_in_size(&type_name.replace("unsigned ", "u")),
        },
    };
    Ok(Parameter {
        name: ask(CL_KERNEL_ARG_NAME).text()?,
        type_name,
        kind,
    })
}
