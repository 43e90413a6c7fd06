//! `kernbind watermark`: the step of that name, with flags of its own.

use std::path::PathBuf;

use clap::Args;
use kernbind::video::VideoOptions;
use kernbind::{Depth, Job, NamedPath, Size, StepSource};

use crate::console::Outcome;
use crate::flags::{Flags, LikeRun};
use crate::report::ReportFlags;

pub const EXAMPLES: &str = "\
Examples:
  kernbind watermark in.mp4 --logo logo.png -o out.mp4
  kernbind watermark *.mov --logo logo.webm --at bottom-left --scale 0.15 --opacity 0.8 -o marked/
  kernbind watermark in.mp4 --text 'For Ada only' --tile --opacity 0.2 --preset web -o out.mp4";

#[derive(Args)]
pub struct Arguments {
    /// The videos or pictures; `-` reads a pipe
    #[arg(value_name = "VIDEO", required = true)]
    videos: Vec<PathBuf>,
    /// A picture or SVG, or a GIF, APNG or WebM that loops
    #[arg(long, value_name = "FILE", required_unless_present = "text")]
    logo: Option<PathBuf>,
    /// Text in any script, alone or under the logo
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// The text's TrueType or OpenType font [default: one of the system's]
    #[arg(long, value_name = "FILE", requires = "text")]
    font: Option<PathBuf>,
    /// The text's colour [default: ffffff]
    #[arg(long, value_name = "RRGGBB", requires = "text")]
    color: Option<String>,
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
    /// Cover the picture with copies, as far apart as the margin
    #[arg(long)]
    tile: bool,
    /// The seconds of the input in which it shows; either may be left out
    #[arg(long, value_name = "START:END")]
    during: Option<String>,
    /// The time that it takes to appear, and to vanish if --during has an end
    #[arg(long, value_name = "SECONDS")]
    fade: Option<f64>,
    /// The size of the output; with one side alone, as in x720, the other keeps the shape
    #[arg(like_run = "size", value_name = "WxH")]
    size: Option<Size>,
    /// The bits in the output's samples [default: the input's]
    #[arg(like_run = "depth")]
    depth: Option<Depth>,
    /// The file to write, a FOLDER/ for several, `-` for Y4M to a player, or `null` to keep nothing
    #[arg(like_run = "outputs", value_name = "FILE")]
    output: PathBuf,
    /// Draw a contact sheet of the result
    #[arg(like_run = "preview")]
    preview: Option<PathBuf>,
    /// Frames in a second [default: the input's]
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
        job.inputs
            .extend(self.logo.iter().map(|logo| file(Some("logo"), logo)));
        job.inputs
            .extend(self.mask.iter().map(|mask| file(Some("mask"), mask)));
        job.outputs.push(file(None, &self.output));
        let number = |number: Option<f64>| number.map(|number| number.to_string());
        let parameters = [
            ("at", self.at.clone()),
            ("margin", number(self.margin)),
            ("scale", number(self.scale)),
            ("opacity", number(self.opacity)),
            ("text", self.text.clone()),
            (
                "font",
                self.font.as_ref().map(|font| font.display().to_string()),
            ),
            ("color", self.color.clone()),
            ("tile", self.tile.then(|| "1".to_owned())),
            ("during", self.during.clone()),
            ("fade", number(self.fade)),
        ];
        let given = parameters
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)));
        job.parameters.extend(given);
        (job.each, job.preview, job.device) = (true, self.preview.clone(), self.device.clone());
        (job.settings.fps, job.settings.size, job.depth) =
            (self.fps, self.size.clone(), self.depth);
        job.video = self.video.0.clone();
        crate::progress::follow(&mut job);
        self.report.around(|| Ok(job.run()?))
    }
}
