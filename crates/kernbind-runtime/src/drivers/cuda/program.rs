//! OpenCL C to CUDA kernels: NVIDIA's OpenCL compiler makes PTX, which is cached and then loaded.

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::{Arc, OnceLock};

use kernbind_types::{ParameterKind, Signature};
use serde::{Deserialize, Serialize};

use super::api::{Handle, call, get};
use super::context::Context;
use super::{Cuda, ptx};
use crate::cache::{self, Cache};
use crate::driver::{Entry, Module};
use crate::drivers::opencl::{self, OpenCl};
use crate::error::{error, fail};
use crate::{ErrorKind, Result};

const PRELUDE: &str = include_str!("prelude.h");

/// All that is needed from the compiler, so that a run that finds this cached never opens OpenCL.
#[derive(Serialize, Deserialize)]
struct Compiled {
    ptx: String,
    signatures: Vec<Signature>,
    log: String,
}

impl Cuda {
    pub(super) fn module(&self, source: &str, options: &str) -> Result<Module> {
        let cache = if cache::reads_other_files(source, options) {
            Cache::disabled()
        } else {
            Cache::standard()
        };
        let key = [
            "cuda",
            &self.info.name,
            &self.info.version,
            PRELUDE,
            options,
            source,
        ];
        let Compiled {
            ptx,
            signatures,
            log,
        } = cache.get_or_make(&key, || self.compile(source, options))?;
        ptx::check(&ptx)?;
        let kernels = signatures.iter().map(|signature| {
            let has_locals = signature
                .parameters
                .iter()
                .any(|parameter| parameter.kind == ParameterKind::Local);
            (
                CString::new(signature.name.as_str()).unwrap_or_default(),
                has_locals,
            )
        });
        let program = Arc::new(Program {
            context: self.context()?.clone(),
            kernels: kernels.collect(),
            local_memory: self.info.local_memory,
            always_general: ptx::reads_dimensions(&ptx),
            ptx,
            forms: Default::default(),
        });
        let entries = signatures
            .into_iter()
            .enumerate()
            .map(|(index, signature)| {
                let kernel = Kernel {
                    program: program.clone(),
                    index,
                };
                let (function, _) = kernel.function(false)?;
                Ok(Entry {
                    signature,
                    max_group_size: program.attribute(function, MAX_THREADS_PER_BLOCK)?,
                    local_memory: program.attribute(function, SHARED_SIZE_BYTES)?,
                    function: Box::new(kernel),
                })
            });
        Ok(Module {
            entries: entries.collect::<Result<_>>()?,
            log,
        })
    }

    fn compile(&self, source: &str, options: &str) -> Result<Compiled> {
        let built = self
            .compiler()?
            .build(&format!("{PRELUDE}{source}"), options)
            .map_err(|error| match error.build_log() {
                Some(log) => error!(Build, "{}", without_prelude(log)),
                None => error,
            })?;
        let ptx = String::from_utf8_lossy(&built.binary()?)
            .trim_end_matches('\0')
            .to_owned();
        let mut signatures = built.signatures()?;
        for Signature {
            name, parameters, ..
        } in &mut signatures
        {
            for (index, parameter) in parameters.iter_mut().enumerate() {
                // CUDA reads as many bytes as the parameter has, so its size must be known.
                if let ParameterKind::Scalar { size: size @ None } = &mut parameter.kind {
                    let unknown = || {
                        error!(
                            Unsupported,
                            "the cuda driver cannot pass `{}` to kernel `{name}`", parameter.name
                        )
                    };
                    *size = Some(ptx::parameter_size(&ptx, name, index).ok_or_else(unknown)?);
                }
            }
        }
        Ok(Compiled {
            ptx,
            signatures,
            log: without_prelude(&built.log),
        })
    }

    /// Starting the compiler is slow, so that is tried once for each card, and afterwards it is only looked for.
    pub(super) fn check_for_compiler(&self) -> Result<()> {
        let start = || self.compiler().map(drop);
        if !opencl::vendors::nvidia().any(|vendor| vendor.is_installed()) {
            return start();
        }
        let card = format!("{:?}", self.info.uuid);
        Cache::standard().get_or_make(&["cuda compiles", &card, &self.info.version], start)
    }

    fn compiler(&self) -> Result<&OpenCl> {
        let compiler = self.compiler.get_or_init(|| {
            opencl::vendors::nvidia()
                .flat_map(|vendor| vendor.devices())
                .find(|&&device| opencl::uuid(device) == self.info.uuid)
                .map(|&device| OpenCl::new(device))
        });
        compiler.as_ref().ok_or_else(|| {
            error!(NoDevice, "compiling for {} needs NVIDIA's OpenCL library, {}, which comes with its driver, but not under WSL. In a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES", self.info.name, opencl::registry::NVIDIA)
        })
    }
}

/// Makes the log's lines count from the start of the caller's source. The compiler ignores `#line`.
fn without_prelude(log: &str) -> String {
    const FILE: &str = "<kernel>:";
    let skipped = PRELUDE.lines().count();
    let mut parts = log.split(FILE);
    let mut output = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part
            .find(|letter: char| !letter.is_ascii_digit())
            .unwrap_or(part.len());
        output += &match part[..digits].parse::<usize>() {
            Ok(line) if line > skipped => format!("{FILE}{}{}", line - skipped, &part[digits..]),
            _ => format!("<prelude>:{part}"),
        };
    }
    output
}

const MAX_THREADS_PER_BLOCK: c_int = 0;
const SHARED_SIZE_BYTES: c_int = 1;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

struct Program {
    context: Arc<Context>,
    ptx: String,
    /// Each kernel's name, and whether it has local arguments.
    kernels: Vec<(CString, bool)>,
    local_memory: usize,
    always_general: bool,
    /// The plain form and the general one (see [`ptx::adapt`]), each loaded when first needed.
    forms: [OnceLock<Result<Loaded>>; 2],
}

struct Loaded {
    context: Arc<Context>,
    module: Handle,
    functions: Vec<Handle>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: after the wait, none of the module's kernels is running.
        self.context.clean_up(|api| unsafe {
            (api.cuCtxSynchronize)();
            (api.cuModuleUnload)(self.module)
        });
    }
}

impl Program {
    fn load(&self, general: bool) -> Result<Loaded> {
        const ERROR_LOG_BUFFER: c_int = 5;
        const ERROR_LOG_BUFFER_SIZE: c_int = 6;
        let (api, _current) = (self.context.api, self.context.enter()?);
        let text = CString::new(ptx::adapt(&self.ptx, general)).unwrap_or_default();
        let mut log = [0u8; 4096];
        let mut options = [ERROR_LOG_BUFFER, ERROR_LOG_BUFFER_SIZE];
        let mut values: [*mut c_void; 2] = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(log.len()),
        ];
        // SAFETY: the text ends in a zero, and the options describe the log's buffer.
        let module = match unsafe {
            get!(
                api,
                Handle::NULL,
                cuModuleLoadDataEx(text.as_ptr(), 2, options.as_mut_ptr(), values.as_mut_ptr())
            )
        } {
            Err(error) if error.kind() == ErrorKind::Driver => {
                fail!(
                    Unsupported,
                    "the cuda driver cannot load this program: {error}. {}",
                    String::from_utf8_lossy(&log).trim_end_matches('\0')
                )
            }
            result => result?,
        };
        let mut loaded = Loaded {
            context: self.context.clone(),
            module,
            functions: Vec::new(),
        };
        for (name, has_locals) in &self.kernels {
            // SAFETY: the module is loaded, and the name ends in a zero.
            let function = unsafe {
                get!(
                    api,
                    Handle::NULL,
                    cuModuleGetFunction(module, name.as_ptr())
                )
            }?;
            if *has_locals {
                let room = self
                    .local_memory
                    .saturating_sub(self.attribute(function, SHARED_SIZE_BYTES)?);
                // SAFETY: the function is alive.
                unsafe {
                    call!(
                        api,
                        cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_SIZE_BYTES, room as c_int)
                    )
                }?;
            }
            loaded.functions.push(function);
        }
        Ok(loaded)
    }

    fn attribute(&self, function: Handle, attribute: c_int) -> Result<usize> {
        let _current = self.context.enter()?;
        // SAFETY: the function is alive.
        unsafe { get!(self.context.api, 0, cuFuncGetAttribute(attribute, function)) }
            .map(|value| value as usize)
    }
}

/// One kernel of a program.
pub(super) struct Kernel {
    program: Arc<Program>,
    index: usize,
}

impl Kernel {
    /// The function to launch, and whether it takes the range as a last parameter.
    pub fn function(&self, has_offset: bool) -> Result<(Handle, bool)> {
        let general = has_offset || self.program.always_general;
        let loaded =
            self.program.forms[usize::from(general)].get_or_init(|| self.program.load(general));
        Ok((
            loaded.as_ref().map_err(Clone::clone)?.functions[self.index],
            general,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_lines_refer_to_the_callers_source() {
        let log = format!(
            "<kernel>:{}:7: error: no\n<kernel>:3:1: note: here",
            PRELUDE.lines().count() + 2
        );
        assert_eq!(
            without_prelude(&log),
            "<kernel>:2:7: error: no\n<prelude>:3:1: note: here"
        );
    }
}
