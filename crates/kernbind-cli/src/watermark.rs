//! `kernbind watermark`: the step of that name, with flags of its own.

use std::path::PathBuf;

use clap::Args;
use kernbind::video::VideoOptions;
use kernbind::{Job, NamedPath, StepSource};

use crate::console::Outcome;
use crate::flags::{Flags, LikeRun};
use crate::report::ReportFlags;

pub const EXAMPLES: &str = "\
Examples:
  kernbind watermark in.mp4 --logo logo.png -o out.mp4
  kernbind watermark *.mov --logo logo.webm --at bottom-left --scale 0.15 --opacity 0.8 -o marked/";

#[derive(Args)]
pub struct Arguments {
    /// The videos or pictures; `-` reads a pipe
    #[arg(value_name = "VIDEO", required = true)]
    videos: Vec<PathBuf>,
    /// A picture, or a GIF, APNG or WebM that loops
    #[arg(long, value_name = "FILE")]
    logo: PathBuf,
    /// A picture that is white where the logo goes in, and black where the video stays
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// The logo's top-left corner as displayed, or a name such as bottom-left or center [default: top-right]
    #[arg(long, value_name = "X,Y|NAME", allow_hyphen_values = true)]
    at: Option<String>,
    /// The pixels between a named position and the edge [default: 1/40 of the shorter side]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    margin: Option<f64>,
    /// The logo's width as a share of the video's [default: the logo keeps its size]
    #[arg(long, value_name = "F")]
    scale: Option<f64>,
    /// From 0 to 1 [default: 1]
    #[arg(long, value_name = "F")]
    opacity: Option<f64>,
    /// The file to write, a FOLDER/ for several, `-` for Y4M to a player, or `null` to keep nothing
    #[arg(like_run = "outputs", value_name = "FILE")]
    output: PathBuf,
    /// Draw a contact sheet of the result
    #[arg(like_run = "preview")]
    preview: Option<PathBuf>,
    /// Frames in a second, for an input with no timestamps
    #[arg(like_run = "fps")]
    fps: Option<f64>,
    /// auto, cpu, gpu, opencl:N or cuda:N [default: $KERNBIND_DEVICE, or auto]
    #[arg(like_run = "device")]
    device: Option<String>,
    #[command(flatten)]
    video: Flags<VideoOptions>,
    #[command(flatten)]
    report: ReportFlags,
}

impl Arguments {
    pub fn run(&self) -> Outcome {
        let file = |name: Option<&str>, path: &PathBuf| NamedPath {
            name: name.map(str::to_owned),
            path: path.clone(),
        };
        let mut job = Job::new();
        job.steps.push(StepSource::Named("watermark".into()));
        job.inputs
            .extend(self.videos.iter().map(|video| file(None, video)));
        job.inputs.push(file(Some("logo"), &self.logo));
        job.inputs
            .extend(self.mask.iter().map(|mask| file(Some("mask"), mask)));
        job.outputs.push(file(None, &self.output));
        let numbers = [
            ("margin", self.margin),
            ("scale", self.scale),
            ("opacity", self.opacity),
        ];
        job.parameters.extend(
            numbers
                .iter()
                .filter_map(|(name, number)| Some(((*name).to_owned(), (*number)?.to_string()))),
        );
        job.parameters
            .extend(self.at.clone().map(|at| ("at".to_owned(), at)));
        (job.each, job.preview, job.device) = (true, self.preview.clone(), self.device.clone());
        job.settings.fps = self.fps;
        job.video = self.video.0.clone();
        crate::progress::follow(&mut job);
        self.report.around(|| Ok(job.run()?))
    }
}
