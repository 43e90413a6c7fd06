//! The options of a job.

use std::path::PathBuf;

use crate::options::{Options, Row, options};
use crate::{Cancel, Depth, KernelOptions, NamedPath, Range, Settings, StepSource};

options! {
    heading = None;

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
        #[help = "A file to read. Without a name it fills the first step's bindings in order"]
        #[option(value_name = "[NAME=]FILE", short = 'i', long = "input")]
        pub inputs: Vec<NamedPath>,
        /// The files to write. `null` stands for computing everything and keeping nothing.
        #[help = "A file to write, in the format of its extension; `null` computes everything and keeps nothing"]
        #[option(value_name = "[NAME=]FILE", short = 'o', long = "output")]
        pub outputs: Vec<NamedPath>,
        /// Values for [`Pipeline::set`](crate::Pipeline::set), by name.
        #[help = "A value for a parm, ramp or detail: 2, or 1,0.5,0, or 0:0,0.3:1,1:0"]
        #[option(value_name = "[STEP.]NAME=VALUE", short = 'p', long = "parameter", per_step = true)]
        pub parameters: Vec<(String, String)>,
        /// Iteration counts, for one step or for each.
        #[help = "How often to run a step, or each step"]
        #[option(value_name = "[STEP=]COUNT", short = 'n', per_step = true)]
        pub iterations: Vec<(Option<String>, u32)>,
        /// How to read the kernels.
        pub kernel: KernelOptions,
        /// What holds for all the steps.
        pub settings: Settings,
        /// The device, as [`Device::select`](crate::Device::select) takes it. By default `KERNBIND_DEVICE`, or else `auto`.
        #[help = "auto, cpu, gpu, opencl:N, cuda:N, or a board's .toml file; several, as in cuda:0,cuda:1, share a still's tiles [default: $KERNBIND_DEVICE, or auto]"]
        #[option(value_name = "DEVICE")]
        pub device: Option<String>,
        /// Whether each unnamed input is worked on alone. Outputs are then folders, written with a final `/`.
        #[help = "Work on each unnamed input alone, and write its result under its own name into `-o FOLDER/`"]
        pub each: bool,
        /// A picture to draw of the result.
        #[help = "Draw the result: shaded relief, a lit mesh, a volume's slices, or frames as a contact sheet, a video or numbered pictures"]
        #[option(value_name = "FILE.png", heading = "Output")]
        pub preview: Option<PathBuf>,
        /// The type of the samples in picture and video outputs. By default that of their source.
        #[help = "The type of a picture's or video's samples [default: its source's]"]
        #[option(value_name = "8|10|12|16|half|float", heading = "Output")]
        pub depth: Option<Depth>,
        /// The values that become 0 and full scale in picture outputs.
        #[help = "The values that become 0 and full scale"]
        #[option(value_name = "auto|LOW,HIGH", heading = "Output", signed = true)]
        pub range: Option<Range>,
        /// How video is read and written.
        #[cfg(feature = "video")]
        pub video: crate::video::VideoOptions,
        /// Ends the run when raised. No output is then changed.
        pub cancel: Cancel,
    }
}

impl Job {
    /// What is set here that a [`Pipeline`](crate::Pipeline) cannot hold, by its key in a pipeline file.
    pub(crate) fn keys_beyond_steps(&self) -> Vec<&'static str> {
        let keys = keys_set_in(self);
        #[cfg(feature = "video")]
        let keys = [keys, keys_set_in(&self.video)].concat();
        keys
    }
}

fn keys_set_in(options: &impl Options) -> Vec<&'static str> {
    let is_set = |row: &Row| !row.description.per_step && !row.value.words().is_empty();
    let mut options = options.clone();
    let rows = options.table().into_iter().filter(is_set);
    rows.map(|row| row.key).collect()
}
