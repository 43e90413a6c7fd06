//! One dispatch on files: all that the flags of `kernbind dispatch` can say.

mod buffers;
mod role;
mod textures;

use std::path::PathBuf;
use std::time::Instant;

use kernbind_data::resource::{declared_texture, parse_sampler};
use kernbind_data::{PendingFile, WriteOptions};
use kernbind_types::{Dimension, Resource, ResourceKind};

use self::buffers::Table;
use self::role::{Contents, Role};
use self::textures::Picture;
use super::{Language, Program, ProgramOptions, Slot, Value};
use crate::device::requested;
use crate::error::{Error, Result};
use crate::pipeline::{Work, rank};
use crate::run::files::{commit, is_bytes, is_null, repeated};
use crate::stats::{Seconds, peak_host_bytes, timed};
use crate::text_file::read_text;
use crate::{Depth, Device, NamedPath, Size, Stats};

/// A shader or plain kernel, with the files that it reads and writes.
///
/// `.bin` files hold bytes as they are, `.npy` files are converted to the program's number types, and
/// pictures are textures. Several files under one name are the layers of an array.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DispatchJob {
    /// The HLSL or OpenCL C file.
    pub program: PathBuf,
    /// How to compile it.
    pub options: ProgramOptions,
    /// The groups to run along x, y and z.
    pub groups: [usize; 3],
    /// Whether to run, in place of those, the groups that give each element of a shader's output a thread.
    pub covers_output: bool,
    /// The files to read. One without a name goes to the first argument that has none.
    pub inputs: Vec<NamedPath>,
    /// The files to write. One without a name comes from the first writable argument that has none.
    pub outputs: Vec<NamedPath>,
    /// Values for constants, samplers and counters, by name.
    pub parameters: Vec<(String, String)>,
    /// The bytes in output buffers or local memory, by name.
    pub bytes: Vec<(String, usize)>,
    /// The pixels or elements in outputs: by name, or for all that have no other size.
    pub sizes: Vec<(Option<String>, Size)>,
    /// The type of the samples in picture outputs. By default that of the first picture input.
    pub depth: Option<Depth>,
    /// The device, as [`Device::select`] takes it. By default `KERNBIND_DEVICE`, or else `auto`.
    pub device: Option<String>,
}

impl DispatchJob {
    /// A job that runs `groups` of `program`, with nothing else set.
    pub fn new(program: impl Into<PathBuf>, groups: [usize; 3]) -> Self {
        Self {
            program: program.into(),
            groups,
            ..Self::default()
        }
    }

    /// Runs the program and writes the outputs, which appear together or not at all.
    ///
    /// # Safety
    /// As for [`Program::dispatch`].
    pub unsafe fn run(&self) -> Result<Stats> {
        let (start, mut seconds) = (Instant::now(), Seconds::default());
        self.check_outputs()?;
        let text = read_text(&self.program)?;
        let device = timed(&mut seconds.start, || {
            self.select_device(Language::of(&self.program, &text))
        })?;
        let mut program = timed(&mut seconds.compile, || {
            Program::with_options(&device, &self.program, &text, &self.options)
        })?;
        if program.device().driver() != device.driver() && self.device.is_some() {
            log::info!(
                "{} cannot run this program, so it runs on {}, the same hardware",
                device.id(),
                program.device().id()
            );
        }
        let (device, before) = (program.device().clone(), program.device().counters());

        let mut roles = self.roles(&program)?;
        timed(&mut seconds.read, || {
            roles
                .iter_mut()
                .enumerate()
                .try_for_each(|(index, role)| role.read(&mut program, index))
        })?;
        self.set_parameters(&mut program, &mut roles)?;
        for index in 0..roles.len() {
            if roles[index].contents.is_none() {
                roles[index].contents = self.blank(&roles[index], &roles)?;
            }
            roles[index].bind(&mut program)?;
        }
        let groups = self.groups(&program, &roles)?;
        timed(&mut seconds.compute, || {
            // SAFETY: passed on to the caller.
            unsafe { program.dispatch(groups) }?;
            program.finish()
        })?;
        timed(&mut seconds.write, || self.write(&roles))?;

        seconds.total = start.elapsed().as_secs_f64();
        let mut stats = Stats {
            device: device.id().to_owned(),
            device_name: device.name().to_owned(),
            peak_host_bytes: peak_host_bytes(),
            frames: 1,
            seconds,
            ..Stats::default()
        };
        stats.count(device.counters() - before);
        Ok(stats)
    }

    fn check_outputs(&self) -> Result<()> {
        if self.outputs.is_empty() {
            return Err(Error::usage(
                "there is nothing to write; give `-o NAME=FILE`, or `-o null` to keep nothing",
            ));
        }
        let paths = || self.outputs.iter().map(|output| &*output.path);
        if let Some(path) = repeated(paths()) {
            return Err(Error::usage(format!(
                "{} is given for two outputs",
                path.display()
            )));
        }
        for path in paths().filter(|path| !is_null(path)) {
            if is_bytes(path) {
                PendingFile::check(path)?;
            } else {
                kernbind_data::check_output(path)?;
            }
        }
        Ok(())
    }

    fn select_device(&self, language: Language) -> Result<Device> {
        let name = requested(self.device.as_deref());
        match name.as_deref().unwrap_or("auto") {
            name if language == Language::Hlsl && !name.contains(':') => {
                Ok(Device(kernbind_runtime::Device::select_vulkan(name)?))
            }
            name => Device::select(name),
        }
    }

    fn roles(&self, program: &Program) -> Result<Vec<Role<'_>>> {
        let blank = |resource: &Resource| Role {
            resource: resource.clone(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            bytes: None,
            size: None,
            count: None,
            contents: None,
        };
        let mut roles: Vec<Role> = program.resources().iter().map(blank).collect();
        let find = |name: &str| program.find(Slot::Name(name));
        let files = (self.outputs.iter().map(|file| (file, true)))
            .chain(self.inputs.iter().map(|file| (file, false)));
        let mut files: Vec<_> = files
            .filter(|(file, is_output)| !(*is_output && is_null(&file.path)))
            .collect();
        files.sort_by_key(|(file, _)| file.name.is_none());
        for (NamedPath { name, path }, is_output) in files {
            let is_free = |role: &Role| {
                role.takes_files()
                    && if is_output {
                        role.resource.writable && role.outputs.is_empty()
                    } else {
                        role.inputs.is_empty()
                    }
            };
            // Where nothing says `const`, an input is not for the argument that the output comes from.
            let rank = |role: &Role| {
                (
                    role.resource.writable && !is_output,
                    !role.outputs.is_empty(),
                    role.inputs.len(),
                )
            };
            let first = roles
                .iter()
                .enumerate()
                .filter(|(_, role)| is_free(role))
                .min_by_key(|(_, role)| rank(role));
            let index = match (name, first) {
                (Some(name), _) => find(name)?,
                (None, Some((index, _))) => index,
                (None, None) => {
                    return Err(Error::usage(format!(
                        "no argument is left for {}; name one, as in NAME=FILE",
                        path.display()
                    )));
                }
            };
            let Role {
                resource,
                inputs,
                outputs,
                ..
            } = &mut roles[index];
            if is_output && !resource.writable {
                return Err(Error::usage(format!(
                    "`{}` is {} that is only read, so it cannot be an output",
                    resource.name,
                    resource.describe()
                )));
            }
            if !resource.used && inputs.is_empty() && outputs.is_empty() {
                log::warn!("`{}` never uses `{}`", program.name(), resource.name);
            }
            if is_output {
                outputs.push(path)
            } else {
                inputs.push(path)
            }
        }
        for (name, bytes) in &self.bytes {
            roles[find(name)?].bytes = Some(*bytes);
        }
        for (name, size) in &self.sizes {
            if !size.is_whole() {
                return Err(Error::usage(format!(
                    "a buffer's size needs both sides, not {size}"
                )));
            }
            if let Some(name) = name {
                roles[find(name)?].size = Some(size.extents());
            }
        }
        Ok(roles)
    }

    fn groups(&self, program: &Program, roles: &[Role]) -> Result<[usize; 3]> {
        let work = program.numbering().and_then(|numbering| {
            let rank = |role: &&Role| {
                (
                    rank(&role.resource, program.resources(), numbering),
                    role.outputs.is_empty(),
                )
            };
            let leader = roles
                .iter()
                .filter(|role| role.takes_files())
                .min_by_key(rank)?;
            Some(Work {
                resource: &leader.resource,
                size: leader.extent()?,
                threads: program.group_size(),
                numbering,
            })
        });
        match (work, self.covers_output) {
            (Some(work), true) => work.groups(),
            (None, true) => Err(Error::usage(
                "give --groups: they follow only from a shader's output, since OpenCL C may write beyond it",
            )),
            (work, false) => {
                work.and_then(|work| work.shortfall(self.groups))
                    .inspect(|warning| log::warn!("{warning}"));
                Ok(self.groups)
            }
        }
    }

    fn set_parameters(&self, program: &mut Program, roles: &mut [Role]) -> Result<()> {
        for (name, text) in &self.parameters {
            match program
                .find(Slot::Name(name))
                .map(|index| &mut roles[index])
            {
                Ok(role) if matches!(role.resource.kind, ResourceKind::Sampler(_)) => {
                    program.bind(name.as_str(), parse_sampler(text)?)?;
                }
                Ok(role) if role.resource.counted().is_some() => {
                    role.count = Some(text.parse::<Value>()?.count(name)?)
                }
                _ => {
                    program.set(name.as_str(), text.parse::<Value>()?)?;
                }
            }
        }
        Ok(())
    }

    /// The zeros that a writable resource without an input starts as.
    fn blank(&self, role: &Role, all: &[Role]) -> Result<Option<Contents>> {
        if !role.resource.writable || (!role.resource.used && role.outputs.is_empty()) {
            return Ok(None);
        }
        if let Some(owner) = role.resource.counted() {
            let given = all
                .iter()
                .filter(|other| other.resource.name == owner && !other.inputs.is_empty())
                .find_map(Role::table);
            return Ok(Some(Contents::Table(Table::counter(
                role.count.or(given.map(Table::count)).unwrap_or(0),
            )?)));
        }
        let common = self
            .sizes
            .iter()
            .rfind(|(name, _)| name.is_none())
            .map(|(_, size)| size.extents());
        let mut given = self.inputs.iter().filter_map(|input| {
            all.iter()
                .find(|other| other.inputs.contains(&input.path.as_path()))
        });
        if role.is_texture() {
            let size = role.size.or(common.filter(|size| {
                size.len() > 1 || declared_texture(&role.resource).0 == Dimension::Line
            }));
            return Ok(Some(Contents::Picture(Picture::blank(
                role,
                size,
                given.find_map(Role::picture),
            )?)));
        }
        if role.outputs.is_empty()
            && role.bytes.is_none()
            && role.size.is_none()
            && matches!(role.resource.kind, ResourceKind::Pointer(_))
        {
            // A pointer that is not `const` may well be an input that was forgotten.
            return Ok(None);
        }
        let sizes_texture = all
            .iter()
            .any(|other| other.is_texture() && other.resource.writable && other.inputs.is_empty());
        let size = role
            .size
            .or(common.filter(|size| size.len() == 1 || !sizes_texture));
        let is_alike = |other: &&Role| {
            std::mem::discriminant(&other.resource.kind)
                == std::mem::discriminant(&role.resource.kind)
        };
        Ok(Some(Contents::Table(Table::blank(
            role,
            size,
            given.find(is_alike).and_then(Role::table),
        )?)))
    }

    fn write(&self, roles: &[Role]) -> Result<()> {
        let mut options = WriteOptions::default();
        options.depth = self.depth.map(Depth::of_pictures).transpose()?;
        let save = |role: &Role| {
            let counter = roles.iter().find(|other| {
                other.resource.counted() == Some(&role.resource.name) && role.inputs.is_empty()
            });
            Some(match role.contents.as_ref()? {
                Contents::Table(table) => table.save(role, counter.and_then(Role::table), &options),
                Contents::Picture(picture) => picture.save(role, &options),
            })
        };
        let outputs = roles.iter().filter(|role| !role.outputs.is_empty());
        commit(outputs.filter_map(save), || Ok(()))
    }
}
