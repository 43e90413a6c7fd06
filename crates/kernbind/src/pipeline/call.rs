//! A kernel with the values of its parameters.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use kernbind_data::Format;
use kernbind_lang::{Binding, Kind};
use kernbind_types::ResourceKind;
use serde::{Deserialize, Serialize};

use super::{Builtin, Kernel, shader};
use crate::NamedPath;
use crate::error::Result;
use crate::options::KernelOptions;
use crate::options::video::TimeRange;

/// The parameters that place an overlay.
const PLACEMENT: [&str; 4] = ["at", "margin", "scale", "opacity"];
/// Further ones, which a step that has a parameter of the same name goes before.
const STYLE: [&str; 6] = ["text", "font", "color", "tile", "during", "fade"];
const MASK: &str = "mask";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    #[serde(with = "super::pickle::kernel")]
    pub kernel: Kernel,
    pub parameters: BTreeMap<String, String>,
    pub run_over: Option<String>,
    pub overlay: Overlay,
}

/// What was said of the kernel's `overlay` binding, if it has one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Overlay {
    pub picture: Option<PathBuf>,
    pub mask: Option<PathBuf>,
    /// As they were written.
    pub placement: BTreeMap<String, String>,
}

impl Overlay {
    /// Makes a fade that was given no start begin at the first frame, which comes at `seconds`.
    pub fn fade_from(&mut self, seconds: f64) {
        let during = self.placement.get("during").map_or(":", |text| text.trim());
        let Some(end) = during.strip_prefix([':', ',']) else {
            return;
        };
        let during = format!("{seconds}:{end}");
        if self.placement.contains_key("fade") && during.parse::<TimeRange>().is_ok() {
            self.placement.insert("during".to_owned(), during);
        }
    }

    /// The time in which it shows, if that was given.
    pub fn during(&self) -> Result<Option<TimeRange>> {
        let text = self.placement.get("during");
        text.map(|text| text.replace(',', ":").parse()).transpose()
    }
}

impl Call {
    pub fn new(kernel: Kernel) -> Self {
        Self {
            kernel,
            parameters: BTreeMap::new(),
            run_over: None,
            overlay: Overlay::default(),
        }
    }

    /// The call that scales the picture `src` to `--size`.
    pub fn scaler() -> Result<Self> {
        static KERNEL: LazyLock<Result<Kernel>> = LazyLock::new(|| Kernel::builtin("resize"));
        KERNEL.clone().map(Self::new)
    }

    /// The call that scales the plane `src` to `dst`, whose samples lie at `positions` in their cells, with a `gain`.
    pub fn plane_scaler() -> Result<Self> {
        let (builtin, mut options) = (Builtin::find("resize")?, KernelOptions::default());
        options.defines.push("KB_PLANE".to_owned());
        Kernel::with_options(builtin.file(), builtin.source(), &options).map(Self::new)
    }

    /// The call that makes the last result progressive.
    pub fn deinterlacer() -> Result<Self> {
        Kernel::builtin("deinterlace").map(Self::new)
    }

    /// The call that makes the picture `src` SDR in BT.709.
    pub fn tone_mapper() -> Result<Self> {
        Kernel::builtin("tonemap").map(Self::new)
    }

    /// The parms that are called `name=OWNER:FACT`, each with that binding's number and the fact.
    pub fn facts(&self) -> impl Iterator<Item = (&Binding, usize, &str)> {
        let bindings = &self.kernel.parsed.bindings;
        bindings
            .iter()
            .filter(|parm| parm.kind == Kind::Parm)
            .filter_map(|parm| {
                let (owner, fact) = parm.data.split_once(':')?;
                Some((
                    parm,
                    bindings.iter().position(|own| own.name == owner)?,
                    fact,
                ))
            })
    }

    /// The numbers that `parm` was given, or else its default, if it has either. Other text has none.
    pub fn numbers_of(&self, parm: &Binding) -> Option<Vec<f64>> {
        match self.parameters.get(&parm.name) {
            Some(text) => Some(kernbind_lang::parse_numbers(text).unwrap_or_default()),
            None => parm.default.clone(),
        }
    }

    /// Whether it is done for each plane of a video, in place.
    pub fn takes_planes(&self) -> bool {
        self.kernel.parsed.bindings.iter().any(|own| own.planes)
    }

    pub fn overlay_binding(&self) -> Option<&Binding> {
        self.kernel.parsed.bindings.iter().find(|own| own.overlay)
    }

    /// The pictures that its ramps are read from.
    pub fn ramp_files(&self) -> impl Iterator<Item = &String> {
        let ramps = self.settable().filter(|binding| binding.kind == Kind::Ramp);
        let values = ramps.filter_map(|ramp| self.parameters.get(&ramp.name));
        values.filter(|value| Format::from_path(Path::new(value)).is_ok())
    }

    /// Whether a plan of it serves only once: it names a file, which may change, or a parm sizes its output.
    pub fn needs_replanning(&self) -> bool {
        self.overlay_binding().is_some()
            || self.ramp_files().next().is_some()
            || self.facts().any(|(_, _, fact)| fact == "size")
            || self.kernel.parsed.reshapes()
            || (self.kernel.parsed.bindings.iter()).any(|own| {
                own.shape
                    .parts()
                    .any(|word| self.settable().any(|parm| parm.name == word))
            })
    }

    /// What keeps its job from being cut into tiles, whatever the data.
    pub fn why_whole(&self) -> Option<&'static str> {
        match self.kernel.shader {
            Some(_) => Some("is a shader, which may reach any element"),
            None => self
                .kernel
                .parsed
                .reshapes()
                .then_some("takes the size of its result from its data"),
        }
    }

    /// The names that [`set`](Self::set) takes.
    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        let of_overlay = self.overlay_binding().into_iter();
        let of_overlay = of_overlay.flat_map(|overlay| {
            [&overlay.data, MASK]
                .into_iter()
                .chain(PLACEMENT)
                .chain(STYLE)
        });
        of_overlay
            .chain(self.settable().map(|binding| binding.name.as_str()))
            .chain(self.samplers())
    }

    /// The names of its samplers, if it is a shader's.
    fn samplers(&self) -> impl Iterator<Item = &str> {
        let resources = self
            .kernel
            .shader
            .iter()
            .flat_map(|shader| &shader.resources);
        resources
            .filter(|own| own.used && matches!(own.kind, ResourceKind::Sampler(_)))
            .map(|own| own.name.as_str())
    }

    /// The global that a shader's constant `parm` stands for, if it has the name of one and no value, or was renamed to one.
    pub fn global_of<'a>(&self, parm: &'a Binding) -> Option<&'a str> {
        let is_global = self.kernel.shader.is_some()
            && parm.kind == Kind::Parm
            && shader::GLOBALS.contains(&&*parm.data);
        (is_global
            && !self.parameters.contains_key(&parm.name)
            && (parm.default.is_none() || parm.data != parm.name))
            .then_some(&parm.data)
    }

    /// Whether it reads the time, or the number of the frame.
    #[cfg(feature = "video")]
    pub fn follows_time(&self) -> bool {
        ["Time", "Frame", "SimFrame"]
            .into_iter()
            .any(|name| self.kernel.parsed.uses_global(name) || self.gives_global(name))
    }

    /// Whether it is a shader's, and reads the global called `name`.
    pub fn gives_global(&self, name: &str) -> bool {
        self.settable()
            .any(|parm| self.global_of(parm) == Some(name))
    }

    /// Gives `value` to the parameter called `name`, and says whether there is one.
    pub fn set(&mut self, name: &str, value: &str) -> bool {
        let file = self
            .overlay_file(name)
            .map(|file| *file = Some(value.into()));
        let is_placement = self.overlay_binding().is_some() && PLACEMENT.contains(&name);
        if is_placement {
            self.overlay.placement.insert(name.into(), value.into());
        }
        let found = self
            .settable()
            .find(|binding| binding.name == name || binding.data == name);
        let found = found
            .map(|binding| &*binding.name)
            .or(self.samplers().find(|own| *own == name))
            .map(str::to_owned);
        let own = found.map(|name| self.parameters.insert(name, value.to_owned()));
        file.is_some()
            || is_placement
            || own.is_some()
            || self
                .kernel
                .shader
                .as_ref()
                .is_some_and(|own| shader::declares(own, name))
    }

    /// Gives `value` to its overlay's further parameter called `name`, and says whether there is one.
    pub fn set_style(&mut self, name: &str, value: &str) -> bool {
        let is_known = self.overlay_binding().is_some() && STYLE.contains(&name);
        if is_known {
            self.overlay.placement.insert(name.into(), value.into());
        }
        is_known
    }

    /// Takes `input` as its overlay or that one's mask, unless it has that already, and says whether it did.
    pub fn take_input(&mut self, input: &NamedPath) -> bool {
        let file = input.name.as_ref().and_then(|name| self.overlay_file(name));
        file.is_some_and(|file| file.is_none() && file.replace(input.path.clone()).is_none())
    }

    fn overlay_file(&mut self, name: &str) -> Option<&mut Option<PathBuf>> {
        match self.overlay_binding()?.data == name {
            true => Some(&mut self.overlay.picture),
            false => (name == MASK).then_some(&mut self.overlay.mask),
        }
    }

    /// The bindings that a parameter can give a value.
    pub fn settable(&self) -> impl Iterator<Item = &Binding> {
        let placed = self
            .overlay_binding()
            .map(|overlay| format!("{}:", overlay.name));
        self.kernel.parsed.bindings.iter().filter(move |binding| {
            (matches!(binding.kind, Kind::Parm | Kind::Ramp) || binding.kind.is_detail())
                && !placed
                    .as_ref()
                    .is_some_and(|prefix| binding.data.starts_with(prefix))
        })
    }
}
