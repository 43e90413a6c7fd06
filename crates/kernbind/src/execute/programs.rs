//! Builds a plan's programs.

use kernbind_runtime::{Device, DriverKind, ErrorKind, Kernel};

use crate::error::Result;
use crate::plan::ProgramPlan;

/// The most programs that are compiled at once.
const THREADS: usize = 8;

/// The kernel of each program, and the device that they are for.
///
/// That is `device`, unless the CUDA driver cannot run one of them and the same card's OpenCL driver can.
pub(super) fn build(programs: &[ProgramPlan], device: &Device) -> Result<(Device, Vec<Kernel>)> {
    let build_one = |program: &ProgramPlan| {
        device
            .build(&program.code.source, program.code.options)?
            .kernel(kernbind_lang::ENTRY)
    };
    let mut built = Vec::new();
    for batch in programs.chunks(THREADS) {
        std::thread::scope(|scope| {
            let others: Vec<_> = batch[1..]
                .iter()
                .map(|program| scope.spawn(|| build_one(program)))
                .collect();
            built.push(build_one(&batch[0]));
            built.extend(others.into_iter().map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }));
        });
    }
    let mut kernels = Vec::new();
    for (program, kernel) in programs.iter().zip(built) {
        match kernel {
            Ok(kernel) => kernels.push(kernel),
            Err(error)
                if error.kind() == ErrorKind::Unsupported
                    && device.info().driver == DriverKind::Cuda =>
            {
                let twin = device.opencl_twin()?;
                log::info!(
                    "{}: {error}; running on {}, the same card through OpenCL",
                    program.label,
                    twin.id()
                );
                return build(programs, &twin);
            }
            Err(error) => {
                return Err(match error.build_log() {
                    Some(log) => program.kernel.explain_build_log(&program.code, log).into(),
                    None => error.into(),
                });
            }
        }
    }
    Ok((device.clone(), kernels))
}
