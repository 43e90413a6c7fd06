//! The flags of `kernbind dispatch`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use kernbind::internal::assignment;
use kernbind::{Depth, DispatchJob, NamedPath, Size};

use crate::console::Outcome;
use crate::flags::LikeRun;
use crate::report::ReportFlags;

pub const EXAMPLES: &str = "\
Files:
  .bin holds bytes as they are. .npy is converted to the program's number types.
  Pictures are textures, and several under one name make an array.
  An output starts as zeros, shaped like the first input of its kind.

Examples:
  kernbind dispatch ids.fx --groups 5,3,2 --bytes Output=288000 -o Output=ids.bin
  kernbind dispatch scale.hlsl --groups 8 -i Input=points.npy -p gain=2 -o Output=scaled.npy
  kernbind dispatch grey.cl --groups 128,96,2 -i src=photo.png -i src=mask.png -o dst=grey_%d.png";

#[derive(Args)]
pub struct Arguments {
    /// An HLSL compute shader (.hlsl, .fx) or a plain OpenCL C kernel (.cl)
    file: PathBuf,
    /// How many groups to run along each axis [default: for a shader, those that cover its output]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = triple)]
    groups: Option<[usize; 3]>,
    /// A file for a buffer, texture or cbuffer, by its name or register
    #[arg(like_run = "inputs")]
    inputs: Vec<OsString>,
    /// A file to save a buffer or texture in; `null` computes everything and keeps nothing
    #[arg(like_run = "outputs")]
    outputs: Vec<OsString>,
    /// A constant: 2, or 1,0.5,0. Or a sampler: point,wrap
    #[arg(like_run = "parameters", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,
    /// The size in bytes of an output buffer, or of local memory
    #[arg(long, value_name = "NAME=N", value_parser = bytes)]
    bytes: Vec<(String, usize)>,
    /// The size of an output texture, or the elements in an output buffer
    #[arg(long = "size", value_name = "[NAME=]WxH[xLAYERS]", value_parser = size)]
    sizes: Vec<(Option<String>, Size)>,
    /// The type of a picture's samples [default: the first input picture's]
    #[arg(like_run = "depth")]
    depth: Option<Depth>,
    /// The function to run, or its technique or pass [default: the only one]
    #[arg(like_run = "entry", value_name = "NAME")]
    entry: Option<String>,
    /// The work-items in a group, for OpenCL C [default: its reqd_work_group_size, or 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = triple)]
    group_size: Option<[usize; 3]>,
    #[arg(like_run = "defines")]
    defines: Vec<String>,
    /// Look for included files in this folder too
    #[arg(like_run = "include")]
    include: Vec<PathBuf>,
    /// auto, cpu, gpu, vulkan:N, opencl:N, cuda:N, or a board's .toml file [default: $KERNBIND_DEVICE, or auto]
    #[arg(like_run = "device")]
    device: Option<String>,
    #[command(flatten)]
    report: ReportFlags,
}

fn triple(text: &str) -> Result<[usize; 3], &'static str> {
    let counts: Option<Vec<usize>> = text
        .split([',', 'x'])
        .map(|count| count.trim().parse().ok().filter(|&count| count > 0))
        .collect();
    let counts = counts
        .filter(|counts| counts.len() <= 3)
        .ok_or("give one to three counts above 0, like 5,3,2")?;
    Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)))
}

fn bytes(text: &str) -> Result<(String, usize), &'static str> {
    let parsed = text
        .split_once('=')
        .and_then(|(name, count)| Some((name.trim().to_owned(), count.trim().parse().ok()?)));
    parsed.ok_or("write it like Output=4096")
}

fn size(text: &str) -> Result<(Option<String>, Size), kernbind::Error> {
    let (name, size) = text.split_once('=').map_or((None, text), |(name, size)| {
        (Some(name.trim().to_owned()), size)
    });
    Ok((name, size.parse()?))
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let mut job = DispatchJob::new(self.file, self.groups.unwrap_or_default());
        job.covers_output = self.groups.is_none();
        job.inputs = self.inputs.iter().map(NamedPath::parse).collect();
        job.outputs = self.outputs.iter().map(NamedPath::parse).collect();
        (job.parameters, job.bytes, job.sizes) = (self.parameters, self.bytes, self.sizes);
        (job.depth, job.device) = (self.depth, self.device);
        (job.options.entry, job.options.group_size) = (self.entry, self.group_size);
        (job.options.defines, job.options.include) = (self.defines, self.include);
        // SAFETY: running the user's program is what was asked for, and a crash ends only this command.
        self.report.around(|| Ok(unsafe { job.run() }?))
    }
}
