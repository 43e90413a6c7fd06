//! A compiled shader or kernel, with whatever is bound to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use kernbind_data::resource::Block;
use kernbind_lang::listing;
use kernbind_runtime::{Argument as Passed, DeviceKind, Launch, Queue, Range};
use kernbind_types::{Constant, Resource, ResourceKind};

use super::argument::{Argument, Bound, Slot};
use super::code::{Code, Variant};
use super::constants::Value;
use super::queue_of;
use crate::Device;
use crate::error::{Error, Result, suggestion};
use crate::text_file::read_text;

/// The languages that a [`Program`] can be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// A compute shader for Direct3D 11, as FXC takes it. It needs the feature `hlsl`.
    Hlsl,
    /// An ordinary OpenCL C kernel.
    OpenCl,
}

impl Language {
    /// The language of a file, by its extension or else by its `text`.
    pub(super) fn of(path: &Path, text: &str) -> Self {
        match crate::hlsl::is_named_hlsl(path).unwrap_or_else(|| text.contains("numthreads")) {
            true => Self::Hlsl,
            false => Self::OpenCl,
        }
    }
}

/// What can be said of a program from outside its text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProgramOptions {
    /// The function to run, or in HLSL its technique or pass. Needed where there are several.
    pub entry: Option<String>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// More folders to look for `#include` files in.
    pub include: Vec<PathBuf>,
    /// The work-items in a group, for OpenCL C that has no `reqd_work_group_size`.
    pub group_size: Option<[usize; 3]>,
}

/// An HLSL compute shader or an OpenCL C kernel, and the arguments that it will be dispatched with.
///
/// ```
/// use kernbind::{Device, Language, Program, StructuredBuffer};
///
/// # fn main() -> kernbind::Result<()> {
/// let source = "kernel void scale(global float *x, float gain) { x[get_global_id(0)] *= gain; }";
/// let mut program = Program::new(&Device::select("auto")?, Language::OpenCl, source)?;
/// let numbers = StructuredBuffer::from_slice(&[1.0f32, 2.0, 3.0])?;
/// program.bind("x", &numbers)?.set("gain", 2)?;
/// // SAFETY: three work-items touch one number each, of three.
/// unsafe { program.dispatch([3, 1, 1])? };
/// assert_eq!(numbers.read()?, [2.0, 4.0, 6.0]);
/// # Ok(()) }
/// ```
///
/// What is bound stays bound, and is kept alive, until something else is. A clone has bindings of its own.
/// On a CPU device, dropping the last clone of one that was dispatched waits for the device, so that the process may then end.
#[derive(Clone, Debug)]
pub struct Program {
    code: Code,
    /// For each resource, what it has been given.
    states: Vec<State>,
    dispatched: Option<Arc<Dispatched>>,
}

/// Waits for the work on a CPU's queue when it is dropped. Such a driver compiles and runs on threads of
/// this process, which crash if it exits under them.
#[derive(Debug)]
struct Dispatched(Queue);

impl Drop for Dispatched {
    fn drop(&mut self) {
        // A failure stays with the queue, for whoever reads a result.
        let _ = self.0.marker().and_then(|end| end.wait());
    }
}

#[derive(Clone, Debug)]
enum State {
    Empty,
    Bound(Bound),
    Constants(Block),
    Local(usize),
}

impl Program {
    /// Compiles `source` for `device`, or for the same hardware through a driver that speaks `language`.
    pub fn new(device: &Device, language: Language, source: &str) -> Result<Self> {
        Self::compile(
            device,
            language,
            Path::new("source"),
            source,
            &ProgramOptions::default(),
        )
    }

    /// Compiles a file: HLSL if it ends in `.hlsl` or `.fx`, and OpenCL C if in `.cl`.
    pub fn open(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::with_options(device, path, &read_text(path)?, &ProgramOptions::default())
    }

    /// Compiles `source` as if it were the file `path`, which gives its language, names it in messages,
    /// and is where included files are looked for.
    pub fn with_options(
        device: &Device,
        path: impl AsRef<Path>,
        source: &str,
        options: &ProgramOptions,
    ) -> Result<Self> {
        let path = path.as_ref();
        Self::compile(device, Language::of(path, source), path, source, options)
    }

    fn compile(
        device: &Device,
        language: Language,
        path: &Path,
        source: &str,
        options: &ProgramOptions,
    ) -> Result<Self> {
        if source.contains('\0') {
            return Err(Error::file(
                path,
                "this is not text; give the source of a shader or kernel",
            ));
        }
        let code = match language {
            Language::OpenCl => super::opencl::read(&device.0, path, source, options)?,
            #[cfg(feature = "hlsl")]
            Language::Hlsl => super::hlsl::read(&device.0, path, source, options)?,
            #[cfg(not(feature = "hlsl"))]
            Language::Hlsl => return Err(crate::hlsl::absent()),
        };
        let start = |resource: &Resource| match &resource.kind {
            ResourceKind::Sampler(sampler) => State::Bound(Bound::Sampler(*sampler)),
            ResourceKind::Constants { size, members } => {
                State::Constants(Block::new(&resource.name, *size, members))
            }
            _ => State::Empty,
        };
        Ok(Self {
            states: code.resources.iter().map(start).collect(),
            code,
            dispatched: None,
        })
    }

    /// The name of the function that it runs.
    pub fn name(&self) -> &str {
        &self.code.name
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.code.device
    }

    /// The threads in each group. For OpenCL C that names no size, a group is one work-item.
    pub fn group_size(&self) -> [usize; 3] {
        self.code.group.unwrap_or([1; 3])
    }

    /// Binds a buffer, texture or sampler, having checked that it is what the program takes there.
    pub fn bind<'a>(
        &mut self,
        slot: impl Into<Slot<'a>>,
        argument: impl Into<Argument>,
    ) -> Result<&mut Self> {
        let (index, Argument(bound)) = (self.find(slot.into())?, argument.into());
        bound.check(&self.code.resources[index])?;
        self.states[index] = State::Bound(bound);
        Ok(self)
    }

    /// Sets a member of a `cbuffer`, a global constant, or a kernel's plain argument.
    ///
    /// A matrix is given row by row, however it is stored. A member of a struct is `outer.inner`. For an
    /// OpenCL C `local` pointer, the value is its size in bytes.
    pub fn set<'a>(
        &mut self,
        slot: impl Into<Slot<'a>>,
        value: impl Into<Value>,
    ) -> Result<&mut Self> {
        let (index, name) = self.find_constant(slot.into())?;
        let (resource, value) = (&self.code.resources[index], value.into());
        match (&resource.kind, &mut self.states[index]) {
            (ResourceKind::Local, state) => *state = State::Local(value.count(&name)?),
            (_, State::Constants(block)) => {
                block.set(&name, &members_called(resource, &name), &value.0)?
            }
            _ => {
                return Err(Error::usage(format!(
                    "`{name}` is {}, not a constant",
                    resource.describe()
                )));
            }
        }
        Ok(self)
    }

    /// Sets a whole `cbuffer`, or a kernel's struct argument, from the bytes of a struct with the same layout.
    pub fn set_struct<'a, T: Pod>(
        &mut self,
        slot: impl Into<Slot<'a>>,
        value: &T,
    ) -> Result<&mut Self> {
        let given = format!("Rust's `{}`", std::any::type_name::<T>());
        self.set_bytes(self.find(slot.into())?, &given, bytemuck::bytes_of(value))?;
        Ok(self)
    }

    /// Runs this many groups along x, y and z. It returns at once; reading a buffer waits for the results.
    ///
    /// # Safety
    /// A program is code that runs with your rights, and on a CPU device it runs in this process.
    ///
    /// OpenCL C must keep every pointer and array index in range, and write through no `const` pointer.
    /// Nothing checks that. On the CPU a stray access corrupts this process, and on a GPU other buffers.
    /// Only images are guarded.
    ///
    /// HLSL may use any index: accesses to buffers, textures and arrays are all guarded, as in Direct3D.
    /// It must only keep to HLSL, and not use Slang's own pointers or inline SPIR-V.
    pub unsafe fn dispatch(&mut self, groups: [usize; 3]) -> Result<()> {
        let (arguments, variant) = self.arguments()?;
        let group = self.group_size();
        let limit = self
            .device()
            .0
            .info()
            .max_grid
            .map(|side| side.min(u32::MAX as usize));
        if (0..3).any(|axis| groups[axis] > limit[axis] && self.code.group.is_some()) {
            return Err(Error::usage(format!(
                "{groups:?} groups are too many; {} allows {limit:?}",
                self.device()
            )));
        }
        let range = Range::new(&[0, 1, 2].map(|axis| groups[axis].saturating_mul(group[axis])));
        let kernel = self.code.kernel(variant)?;
        let launch = Launch::new(
            &kernel,
            arguments,
            self.code.group.map_or(range, |group| range.group(&group)),
        )?;
        let queue = queue_of(kernel.device())?;
        // SAFETY: passed on to the caller.
        unsafe { queue.launch(&launch) }?;
        if queue.device().info().executes_on == DeviceKind::Cpu {
            self.dispatched
                .get_or_insert_with(|| Arc::new(Dispatched(queue)));
        }
        Ok(())
    }

    /// Waits until all the dispatches so far on its device have ended.
    pub fn finish(&self) -> Result<()> {
        Ok(queue_of(&self.device().0)?.finish()?)
    }

    pub(super) fn resources(&self) -> &[Resource] {
        &self.code.resources
    }

    /// How it tells its groups apart, if it is a shader.
    pub(super) fn numbering(&self) -> Option<kernbind_types::Numbering> {
        self.code.numbering
    }

    pub(super) fn find(&self, slot: Slot<'_>) -> Result<usize> {
        slot.find(self.resources(), self.name())
    }

    pub(super) fn set_bytes(&mut self, index: usize, given: &str, bytes: &[u8]) -> Result<()> {
        let resource = &self.code.resources[index];
        match (&resource.kind, &mut self.states[index]) {
            (ResourceKind::Constants { members, .. }, State::Constants(block)) => {
                Ok(block.fill(&resource.name, members, given, bytes)?)
            }
            _ => Err(Error::binding(format!(
                "`{}` is {}, not a constant",
                resource.name,
                resource.describe()
            ))),
        }
    }

    /// The resource that holds the constant at `slot`, and the constant's name.
    fn find_constant(&self, slot: Slot<'_>) -> Result<(usize, String)> {
        let whole = self
            .find(slot)
            .map(|index| (index, self.resources()[index].name.clone()));
        let Slot::Name(name) = slot else {
            return whole;
        };
        match self
            .resources()
            .iter()
            .position(|resource| !members_called(resource, name).is_empty())
        {
            Some(index) => Ok((index, name.to_owned())),
            None => whole.map_err(|_| {
                let names = self
                    .resources()
                    .iter()
                    .flat_map(|resource| members_called(resource, &resource.name));
                let hint = suggestion(name, names.map(|member| member.name.as_str()));
                Error::usage(format!(
                    "`{}` has no constant `{name}`; {hint}",
                    self.name()
                ))
            }),
        }
    }

    fn arguments(&self) -> Result<(Vec<Passed>, Variant)> {
        let (mut arguments, mut variant, mut missing) =
            (Vec::new(), Variant::default(), Vec::new());
        for (resource, state) in self
            .resources()
            .iter()
            .zip(&self.states)
            .filter(|(resource, _)| resource.used)
        {
            match state {
                State::Empty => missing.push(resource.name.as_str()),
                State::Local(bytes) => arguments.push(Passed::Local(*bytes)),
                State::Constants(block) => {
                    missing.extend(block.missing.iter().map(String::as_str));
                    arguments.push(Passed::Scalar(block.bytes.clone()));
                }
                State::Bound(Bound::Raw(buffer) | Bound::Structured(buffer, ..)) => {
                    arguments.push(Passed::Global(buffer.clone()))
                }
                State::Bound(Bound::Texture(buffer, layout)) => {
                    variant.formats.push(layout.format);
                    arguments.extend([
                        Passed::Global(buffer.clone()),
                        Passed::scalar(layout.words()),
                    ]);
                }
                State::Bound(Bound::Sampler(sampler)) => {
                    variant.samplers.push(*sampler);
                    arguments.push(Passed::Scalar(self.code.source.sampler_bytes(*sampler)));
                }
            }
        }
        if !missing.is_empty() {
            return Err(Error::usage(format!(
                "`{}` was given nothing for {}",
                self.name(),
                listing(missing)
            )));
        }
        Ok((arguments, variant))
    }
}

/// The constants in `resource` that `name` means: one, a struct's, or all. It may start with the block's name.
fn members_called<'a>(resource: &'a Resource, name: &str) -> Vec<&'a Constant> {
    let ResourceKind::Constants { members, .. } = &resource.kind else {
        return Vec::new();
    };
    let is_within = |whole: &str| {
        whole
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let is_meant = |member: &&Constant| {
        is_within(&member.name) || is_within(&format!("{}.{}", resource.name, member.name))
    };
    members.iter().filter(is_meant).collect()
}
