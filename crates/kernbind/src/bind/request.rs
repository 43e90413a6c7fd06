//! What is asked: the steps, their inputs, what is wanted of them, and for what device.

use kernbind_data::Format;
use kernbind_lang::{Binding, Compiler, Extensions, Target};
use kernbind_plan::Outlook;
use kernbind_runtime::{Device, DeviceKind};
use kernbind_types::{FrameFormat, FrameLayout};

use super::assets::Assets;
use crate::data::Data;
use crate::options::Settings;
use crate::pipeline::Pipeline;

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub settings: &'a Settings,
    pub assets: &'a Assets,
    pub wants: &'a [Want],
    pub target: Target,
    /// Whether the plan runs more than once, so that fixed inputs must stay as they are.
    pub repeats: bool,
    pub has_frames: bool,
    pub evaluate: super::Evaluate<'a>,
}

impl Request<'_> {
    /// Whether `binding` is the detail that `--until` names.
    pub fn ends_loops(&self, binding: &Binding) -> bool {
        binding.kind.is_detail() && self.settings.until.as_ref() == Some(&binding.data)
    }

    /// Whether an output is to hold the data called `wanted`.
    pub fn asks_for(&self, wanted: &str) -> bool {
        self.wants.iter().any(|want| match want {
            Want::File { name, .. } | Want::Frame { name, .. } => name.as_deref() == Some(wanted),
            _ => false,
        })
    }
}

/// One input of a run.
#[derive(Clone)]
pub(crate) struct Input {
    pub name: Option<String>,
    /// What messages call it.
    pub label: String,
    pub kind: InputKind,
}

#[derive(Clone)]
pub(crate) enum InputKind {
    Fixed(Data),
    /// Data of this shape, with other numbers for each frame.
    Varying(Data),
    /// Video frames.
    Frames(FrameLayout),
}

impl Input {
    /// Its data, if that never changes.
    pub fn data(&self) -> Option<&Data> {
        match &self.kind {
            InputKind::Fixed(data) => Some(data),
            _ => None,
        }
    }

    /// Reads what is still in its file.
    pub fn load(&mut self) -> crate::Result<()> {
        if let InputKind::Fixed(data) = &mut self.kind {
            data.document.load()?;
        }
        Ok(())
    }
}

impl From<Data> for Input {
    fn from(mut data: Data) -> Self {
        let name = data.name.take();
        let label = data
            .label
            .take()
            .or(name.as_ref().map(|name| format!("`{name}`")));
        Self {
            name,
            label: label.unwrap_or_else(|| "the input".to_owned()),
            kind: InputKind::Fixed(data),
        }
    }
}

/// What the caller will take from a run. Without a name it is the last step's result, or the first mesh.
#[derive(Clone, Debug)]
pub(crate) enum Want {
    File {
        name: Option<String>,
        format: Format,
    },
    /// What best shows the run: like a file of the first mesh if the result is part of it.
    Preview,
    /// A video frame. Data that came from no video gets `format`, at its own size.
    Frame {
        name: Option<String>,
        format: FrameFormat,
        delivery: Delivery,
    },
    /// All that was written, the result first. The first mesh, if any, is a second output.
    Everything,
    /// Nothing is kept.
    Nothing,
}

/// How a video output is to differ from the frames that the steps leave.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Delivery {
    /// Upright and progressive, in square pixels and an even size, as SDR in 8-bit 4:2:0 BT.709.
    pub for_web: bool,
    pub depth: Option<u32>,
    pub subsampling: Option<[usize; 2]>,
    /// Whether the planes hold RGB, or else YUV.
    pub is_rgb: Option<bool>,
    /// The upright height, which the width follows.
    pub height: Option<usize>,
}

#[cfg(feature = "video")]
impl Delivery {
    /// What a video that is written with `options` asks of its frames.
    pub fn of(options: &kernbind_video::WriteOptions) -> crate::Result<Self> {
        let samples = options.samples()?;
        Ok(Self {
            for_web: options.for_web,
            depth: samples.map(|samples| samples.depth).or(options.depth),
            subsampling: samples.map(|samples| samples.subsampling),
            is_rgb: samples.map(|samples| samples.is_rgb),
            height: None,
        })
    }
}

/// The outlook of one run of `pipeline` on still `inputs`, which its kernels take note of.
pub(crate) fn outlook(pipeline: &Pipeline, inputs: &[Input]) -> Outlook {
    let mut sizes = Vec::from_iter(
        pipeline
            .settings
            .size
            .iter()
            .flat_map(|size| size.extents().to_vec()),
    );
    for input in inputs {
        if let InputKind::Fixed(data) | InputKind::Varying(data) = &input.kind {
            let layouts =
                (0..data.document.fields.len()).filter_map(|field| data.layout(field).ok());
            sizes.extend(layouts.flat_map(|(_, shape)| shape));
        }
    }
    let first = pipeline.calls().next();
    let (runs, sizes_vary) = first.map_or((0, false), |call| call.kernel.record.note(sizes));
    Outlook {
        repeats: false,
        has_frames: false,
        runs,
        sizes_vary,
        is_one_shot: false,
    }
}

/// What the generator needs to know of `device`.
pub(crate) fn target(device: &Device, settings: &Settings) -> Target {
    let info = device.info();
    let cpu = info.executes_on == DeviceKind::Cpu;
    // A driver may have more threads than affinity and quotas leave cores for. Workers that spin
    // for one another would then keep the one that they wait for from running.
    let usable = match cpu {
        true => std::thread::available_parallelism().map_or(usize::MAX, usize::from),
        false => usize::MAX,
    };
    let compiler = Compiler::of(&info.version, &info.vendor, cpu);
    let is_clang = matches!(compiler, Compiler::Pocl | Compiler::IntelCpu);
    Target {
        cpu,
        compiler,
        lanes: if cpu && is_clang { host_lanes() } else { 1 },
        fp64: info.fp64,
        extensions: Extensions::among(&info.extensions),
        compute_units: info.compute_units.clamp(1, usable),
        max_group: info.max_group_size.min(info.max_group[0]).max(1),
        local_memory: info.local_memory,
        optimize: !settings.no_optimize,
        is_brief: false,
        check: settings.check,
    }
}

/// The floats in one of this processor's vectors.
fn host_lanes() -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return if is_x86_feature_detected!("avx512f") {
            16
        } else {
            8
        };
    }
    4
}
