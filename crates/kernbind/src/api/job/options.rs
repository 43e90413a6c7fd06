//! The options of a job.

use std::path::PathBuf;

use crate::{Cancel, Depth, KernelOptions, NamedPath, Range, Settings, StepSource};

/// Steps, with the files that they read and write.
///
/// What is set here overrides what a pipeline file among the steps says.
///
/// ```no_run
/// use kernbind::{Job, NamedPath, StepSource};
///
/// let mut job = Job::new();
/// job.steps.push(StepSource::Named("blur".into()));
/// job.inputs.push(NamedPath::parse("in.mp4"));
/// job.outputs.push(NamedPath::parse("soft.mp4"));
/// println!("{}", job.run()?);
/// # Ok::<(), kernbind::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Job {
    /// The steps, in order.
    pub steps: Vec<StepSource>,
    /// The files to read.
    pub inputs: Vec<NamedPath>,
    /// The files to write. `null` stands for computing everything and keeping nothing.
    pub outputs: Vec<NamedPath>,
    /// Values for [`Pipeline::set`](crate::Pipeline::set), by name.
    pub parameters: Vec<(String, String)>,
    /// Iteration counts, for one step or for each.
    pub iterations: Vec<(Option<String>, u32)>,
    /// How to read the kernels.
    pub kernel: KernelOptions,
    /// What holds for all the steps.
    pub settings: Settings,
    /// The device, as [`Device::select`](crate::Device::select) takes it. By default `KERNBIND_DEVICE`, or else `auto`.
    pub device: Option<String>,
    /// The type of the samples in picture outputs. By default that of their source.
    pub depth: Option<Depth>,
    /// The values that become 0 and full scale in picture outputs.
    pub range: Option<Range>,
    /// A picture to draw of the result.
    pub preview: Option<PathBuf>,
    /// Whether each unnamed input is worked on alone. Outputs are then folders, written with a final `/`.
    pub each: bool,
    /// How video is read and written.
    #[cfg(feature = "video")]
    pub video: crate::video::VideoOptions,
    /// Ends the run when raised. No output is then changed.
    pub cancel: Cancel,
}

impl Job {
    /// What is set here that a [`Pipeline`](crate::Pipeline) cannot hold, by its key in a pipeline file.
    pub(crate) fn keys_beyond_steps(&self) -> Vec<&'static str> {
        let keys = [
            ("inputs", !self.inputs.is_empty()),
            ("outputs", !self.outputs.is_empty()),
            ("preview", self.preview.is_some()),
            ("device", self.device.is_some()),
            ("depth", self.depth.is_some()),
            ("range", self.range.is_some()),
            ("each", self.each),
            #[cfg(feature = "video")]
            ("frames", self.video.frames.is_some()),
            #[cfg(feature = "video")]
            ("decoder", self.video.decoder.is_some()),
            #[cfg(feature = "video")]
            ("ignore-damage", self.video.ignore_damage),
            #[cfg(feature = "video")]
            ("codec", self.video.codec.is_some()),
            #[cfg(feature = "video")]
            ("crf", self.video.crf.is_some()),
            #[cfg(feature = "video")]
            ("encoder-options", !self.video.encoder_options.is_empty()),
        ];
        let set = keys.into_iter().filter(|(_, is_set)| *is_set);
        set.map(|(key, _)| key).collect()
    }
}
