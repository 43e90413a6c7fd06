//! The flags of `kernbind run` and `kernbind show`.

use std::path::PathBuf;

use clap::Args;
use kernbind::{Job, KernelOptions, Settings, StepSource};

use crate::console::{Failure, Outcome};
use crate::flags::{Flags, LAST_PLACE};
use crate::report::ReportFlags;

pub const EXAMPLES: &str = "\
Examples:
  kernbind run smooth -i scan.ply -n 200 -o smooth.ply
  kernbind run sharpen.cl invert blur -i photo.jpg -p sharpen.amount=2 -o out.png
  kernbind run resize -i dem.tif --size 1009x1009 --depth 16 --range auto -o height.png
  kernbind run -e '#bind layer &src
    @KERNEL { @src *= 0.5f; }' -i photo.png -o dark.png";

pub const SHOW_EXAMPLES: &str = "\
Examples:
  kernbind show grayscale invert -i photo.png -o out.png
  kernbind show smooth -i scan.ply -n 200 --no-optimize";

#[derive(Args)]
pub struct Arguments {
    /// A .cl file, an HLSL shader, a .toml pipeline, or a built-in kernel's name. Steps run in order
    #[arg(value_name = "STEP")]
    steps: Vec<PathBuf>,
    /// A kernel's text, as a step after the others
    #[arg(short = 'e', long = "source", value_name = "SOURCE")]
    sources: Vec<String>,
    /// Run again whenever a kernel or an input is saved
    #[arg(long, display_order = LAST_PLACE)]
    watch: bool,
    #[command(flatten)]
    job: Flags<Job>,
    #[command(flatten)]
    kernel: Flags<KernelOptions>,
    #[command(flatten)]
    settings: Flags<Settings>,
    #[cfg(feature = "video")]
    #[command(flatten)]
    video: Flags<kernbind::video::VideoOptions>,
    #[command(flatten)]
    pub report: ReportFlags,
}

impl Arguments {
    pub fn job(&self) -> Job {
        let mut job = self.job.0.clone();
        job.steps
            .extend(self.steps.iter().cloned().map(StepSource::Named));
        job.steps
            .extend(self.sources.iter().cloned().map(StepSource::Text));
        (job.kernel, job.settings) = (self.kernel.0.clone(), self.settings.0.clone());
        #[cfg(feature = "video")]
        {
            job.video = self.video.0.clone();
            crate::progress::follow(&mut job);
        }
        job
    }

    /// The job, if it has anything to do.
    pub fn checked_job(&self) -> Result<Job, Failure> {
        let job = self.job();
        if job.steps.is_empty() && job.inputs.is_empty() {
            return Err(Failure {
                code: 2,
                ..Failure::new("name a step to run; `kernbind kernels` lists the built-in ones")
            });
        }
        Ok(job)
    }

    pub fn run(&self) -> Outcome {
        let job = self.checked_job()?;
        if self.watch {
            return crate::watch::watch(&job);
        }
        self.report.around(|| Ok(job.run()?))
    }
}
