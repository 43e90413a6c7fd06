//! The flags of `kernbind run` and `kernbind show`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use kernbind::{Depth, Job, NamedPath, Precision, Range, Size, StepSource};

use crate::console::{Failure, Outcome};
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
    /// A .cl file, a .toml pipeline, or a built-in kernel's name. Steps run in order
    #[arg(value_name = "STEP")]
    steps: Vec<PathBuf>,
    /// A kernel's text, as a step after the others
    #[arg(short = 'e', long = "source", value_name = "SOURCE")]
    sources: Vec<String>,
    /// A file to read. Without a name it fills the first step's bindings in order
    #[arg(short, long = "input", value_name = "[NAME=]FILE", value_hint = ValueHint::FilePath)]
    inputs: Vec<OsString>,
    /// A file to write, in the format of its extension; `null` computes everything and keeps nothing
    #[arg(short, long = "output", value_name = "[NAME=]FILE", value_hint = ValueHint::FilePath)]
    outputs: Vec<OsString>,
    /// A value for a parm, ramp or detail: 2, or 1,0.5,0, or 0:0,0.3:1,1:0
    #[arg(short, long = "parameter", value_name = "[STEP.]NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, String)>,
    /// How often to run a step, or each step
    #[arg(short = 'n', long, value_name = "[STEP=]COUNT", value_parser = count)]
    iterations: Vec<(Option<String>, u32)>,
    /// auto, cpu, gpu, opencl:N, cuda:N, or a board's .toml file [default: $KERNBIND_DEVICE, or auto]
    #[arg(long)]
    device: Option<String>,
    /// Work on each unnamed input alone, and write its result under its own name into `-o FOLDER/`
    #[arg(long)]
    each: bool,
    /// Run again whenever a kernel or an input is saved
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    kernel: KernelFlags,
    #[cfg(feature = "video")]
    #[command(flatten)]
    video: crate::video::VideoFlags,
    #[command(flatten)]
    report: ReportFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// The size of the output
    #[arg(long, value_name = "WxH[xD]")]
    size: Option<Size>,
    /// The type of a picture's samples [default: its source's]
    #[arg(long, value_name = "8|16|half|float")]
    depth: Option<Depth>,
    /// The values that become 0 and full scale
    #[arg(long, value_name = "auto|LOW,HIGH", allow_hyphen_values = true)]
    range: Option<Range>,
    /// A picture's channels: 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA [default: its source's]
    #[arg(long, value_name = "COUNT")]
    channels: Option<usize>,
    /// Draw the result: shaded relief, a lit mesh, a volume's slices, or a video's contact sheet
    #[arg(long, value_name = "FILE.png")]
    preview: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Kernels")]
struct KernelFlags {
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for imports in this folder too
    #[arg(short = 'I', long = "include", value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    include_folders: Vec<PathBuf>,
    /// Add or override a #bind line
    #[arg(long = "bind", value_name = "KIND NAME …")]
    bindings: Vec<String>,
    /// The kernel function to run [default: kernelName, or the first]
    #[arg(long, value_name = "KERNEL")]
    entry: Option<String>,
    /// The kernel function to run after it [default: writeBack]
    #[arg(long, value_name = "KERNEL")]
    writeback: Option<String>,
    /// The binding that work runs over [default: the first that is written]
    #[arg(long, value_name = "NAME")]
    runover: Option<String>,
    /// The detail lists that hold each workset's start and length
    #[arg(long, value_name = "STARTS,LENGTHS", value_parser = pair)]
    worksets: Option<[String; 2]>,
    /// The launch size of kernels on image2d_t [default: each plane's]
    #[arg(long, value_name = "WxH")]
    grid: Option<Size>,
    /// The bits in fpreal and exint [default: 32]
    #[arg(long, value_name = "32|64", value_parser = precision)]
    precision: Option<Precision>,
    /// @Time
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    time: Option<f64>,
    /// Frames in a second; @TimeInc is its inverse [default: 24, or a video's own]
    #[arg(long)]
    fps: Option<f64>,
    /// Report each binding's first access out of range and first NaN or infinity, and fail on any
    #[arg(long)]
    check: bool,
    /// Generate the plainest code that has the same meaning
    #[arg(long)]
    no_optimize: bool,
}

pub fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like gain=2")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn count(text: &str) -> Result<(Option<String>, u32), &'static str> {
    let (step, count) = text
        .rsplit_once('=')
        .map_or((None, text), |(step, count)| (Some(step.to_owned()), count));
    Ok((
        step,
        count.parse().map_err(|_| "write it like 20 or blur=20")?,
    ))
}

fn precision(text: &str) -> Result<Precision, &'static str> {
    match text {
        "32" => Ok(Precision::Single),
        "64" => Ok(Precision::Double),
        _ => Err("the precision is 32 or 64"),
    }
}

fn pair(text: &str) -> Result<[String; 2], &'static str> {
    let (first, second) = text
        .split_once(',')
        .ok_or("give two names, with a comma between them")?;
    Ok([first, second].map(|name| name.trim().to_owned()))
}

impl Arguments {
    pub fn job(&self) -> Job {
        let Self { output, kernel, .. } = self;
        let mut job = Job::new();
        job.steps
            .extend(self.steps.iter().cloned().map(StepSource::Named));
        job.steps
            .extend(self.sources.iter().cloned().map(StepSource::Text));
        job.inputs = self.inputs.iter().map(NamedPath::parse).collect();
        job.outputs = self.outputs.iter().map(NamedPath::parse).collect();
        job.parameters = self.parameters.clone();
        job.iterations = self.iterations.clone();
        job.device = self.device.clone();
        job.each = self.each;
        #[cfg(feature = "video")]
        self.video.apply(&mut job);
        (job.depth, job.range, job.preview) = (output.depth, output.range, output.preview.clone());

        job.kernel.defines = kernel.defines.clone();
        job.kernel.include = kernel.include_folders.clone();
        job.kernel.bind = kernel.bindings.clone();
        job.kernel.entry = kernel.entry.clone();
        job.kernel.writeback = kernel.writeback.clone();
        job.kernel.precision = kernel.precision;

        job.settings.size = output.size.clone();
        job.settings.channels = output.channels;
        job.settings.grid = kernel.grid.clone();
        job.settings.runover = kernel.runover.clone();
        job.settings.worksets = kernel.worksets.clone();
        (job.settings.time, job.settings.fps) = (kernel.time, kernel.fps);
        (job.settings.check, job.settings.no_optimize) = (kernel.check, kernel.no_optimize);
        job
    }

    pub fn run(&self) -> Outcome {
        let job = self.job();
        if job.steps.is_empty() && job.inputs.is_empty() {
            return Err(Failure {
                code: 2,
                ..Failure::new("name a step to run; `kernbind kernels` lists the built-in ones")
            });
        }
        if self.watch {
            return crate::watch::watch(&job);
        }
        self.report.around(|| Ok(job.run()?))
    }
}
