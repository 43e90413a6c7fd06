//! Programs built for a device, and their kernels.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use kernbind_types::{Signature, text};

use crate::connectivity::Unit;
use crate::driver::{Code, Entry, Module};
use crate::error::{error, fail};
use crate::object;
use crate::{Device, Result};

/// Kernels that are ready to run on one device.
#[derive(Clone)]
pub struct Program(Arc<Loaded>);

struct Loaded {
    module: Module,
    code: Code,
    device: Device,
    /// Whether its missing kernels have been told of.
    is_noted: AtomicBool,
}

impl Device {
    /// Whether [`build`](Self::build) can work here. A plug-in may have no compiler.
    pub fn compiles_opencl_c(&self) -> bool {
        self.driver().compiles_opencl_c()
    }

    /// Compiles OpenCL C. `options` are those of `clBuildProgram`, such as `-D N=3`.
    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        if let Some(position) = source.find('\0') {
            let line = source[..position].split('\n').count();
            fail!(
                Build,
                "<kernel>:{line}:1: error: the source holds a zero byte"
            );
        }
        object::check_options(options)?;
        self.load_code(Code::Source {
            text: source.to_owned(),
            options: options.to_owned(),
        })
    }

    /// The kernels that the device has without being given any. Only a plug-in has some.
    pub fn built_in(&self) -> Result<Program> {
        self.load_code(Code::BuiltIn)
    }

    pub(crate) fn load_code(&self, code: Code) -> Result<Program> {
        let module = self.driver().load(&code)?;
        Ok(Program(Arc::new(Loaded {
            module,
            code,
            device: self.clone(),
            is_noted: AtomicBool::new(false),
        })))
    }
}

impl Program {
    /// The device that it was built for.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The compiler's warnings. May be empty when the program came from a cache.
    pub fn log(&self) -> &str {
        &self.0.module.log
    }

    /// What each kernel takes.
    pub fn signatures(&self) -> impl ExactSizeIterator<Item = &Signature> {
        self.0.module.entries.iter().map(|entry| &entry.signature)
    }

    /// Tells, once, of the kernels that the board connects and this program lacks. They may be misspelt, or another program's.
    pub fn note_missing_kernels(&self) {
        if self.0.is_noted.swap(true, Ordering::Relaxed) {
            return;
        }
        let names = Vec::from_iter(self.signatures().map(|signature| signature.name.as_str()));
        for (wired, line) in self
            .device()
            .connectivity()
            .kernels()
            .filter(|own| !names.contains(&own.0))
        {
            let level = if text::nearest(wired, names.iter().copied()).is_some() {
                log::Level::Warn
            } else {
                log::Level::Info
            };
            log::log!(
                level,
                "`{line}` of {} has no effect, since the program has no kernel `{wired}`; {}",
                self.device().info().name,
                alternatives(wired, &names)
            );
        }
    }

    pub(crate) fn code(&self) -> &Code {
        &self.0.code
    }

    /// The kernel called `name`. On a board, `name:{unit_a,unit_b}` limits it to those compute units.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (name, choice) = name
            .split_once(':')
            .map_or((name, None), |(name, choice)| (name, Some(choice)));
        let names: Vec<_> = self
            .signatures()
            .map(|signature| signature.name.as_str())
            .collect();
        let Some(index) = names.iter().position(|&known| known == name) else {
            fail!(
                NoKernel,
                "the program has no kernel `{name}`; {}",
                alternatives(name, &names)
            );
        };
        let device = self.device();
        let signature = &self.0.module.entries[index].signature;
        let mut units =
            device
                .connectivity()
                .units_of(signature, &self.0.code, device.info().banks.len())?;
        if let Some(choice) = choice {
            let list = choice
                .trim()
                .strip_prefix('{')
                .and_then(|rest| rest.strip_suffix('}'));
            let list = list.ok_or_else(|| {
                error!(
                    NoKernel,
                    "choose compute units as `{name}:{{unit_a,unit_b}}`, not `{name}:{choice}`"
                )
            })?;
            let chosen: Vec<_> = list.split(',').map(str::trim).collect();
            let known: Vec<_> = units.iter().map(|unit| unit.name.as_str()).collect();
            if let Some(unknown) = chosen.iter().find(|unit| !known.contains(unit)) {
                fail!(
                    NoKernel,
                    "kernel `{name}` has no compute unit `{unknown}` on {device}; {}",
                    alternatives(unknown, &known)
                );
            }
            units.retain(|unit| chosen.contains(&unit.name.as_str()));
        }
        Ok(Kernel(Arc::new(Chosen {
            program: self.clone(),
            index,
            units,
            turn: AtomicUsize::new(0),
        })))
    }
}

/// The end of a message about a wrong name: the one that was probably meant, or all that there are.
pub(crate) fn alternatives(wrong: &str, known: &[&str]) -> String {
    match text::nearest(wrong, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "it has none".to_owned(),
        None => format!("it has {}", known.join(", ")),
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.signatures().map(|signature| &signature.name).collect();
        write!(formatter, "Program({names:?} on {})", self.device().id())
    }
}

/// The qualifiers of a pointer parameter that make no difference to its caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Qualifiers {
    /// Whether it points to `const` data.
    pub is_const: bool,
    /// Whether it is `restrict`.
    pub is_restrict: bool,
    /// Whether it points to `volatile` data.
    pub is_volatile: bool,
}

/// One kernel of a program. It holds no arguments: a [`Launch`](crate::Launch) does.
#[derive(Clone)]
pub struct Kernel(Arc<Chosen>);

struct Chosen {
    program: Program,
    index: usize,
    units: Vec<Unit>,
    turn: AtomicUsize,
}

impl Kernel {
    pub(crate) fn entry(&self) -> &Entry {
        &self.0.program.0.module.entries[self.0.index]
    }

    /// The program that it is part of.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        self.program().device()
    }

    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.signature().name
    }

    /// What it takes.
    pub fn signature(&self) -> &Signature {
        &self.entry().signature
    }

    /// The qualifiers of the parameter at `index`, where the driver can tell them.
    pub fn qualifiers(&self, index: usize) -> Qualifiers {
        self.device()
            .driver()
            .qualifiers(&*self.entry().function, index)
    }

    /// Its attributes, as far as the driver can tell them.
    pub fn attributes(&self) -> String {
        let told = self.device().driver().attributes(&*self.entry().function);
        // Some drivers leave each in its `__attribute__((…))`.
        let bare: String = told
            .replace("__attribute__", "")
            .split_whitespace()
            .collect();
        let each = bare
            .split(')')
            .map(|own| own.trim_start_matches(['(', ',']))
            .filter(|own| !own.is_empty() && !own.starts_with("reqd_work_group_size"));
        let group = self
            .signature()
            .required_group
            .map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})"));
        Vec::from_iter(group.into_iter().chain(each.map(|own| format!("{own})")))).join(" ")
    }

    /// The most work-items in one of its groups.
    pub fn max_group_size(&self) -> usize {
        self.entry()
            .max_group_size
            .min(self.device().info().max_group_size)
    }

    /// The bytes of local memory that its own variables take.
    pub fn local_memory(&self) -> usize {
        self.entry().local_memory
    }

    /// The names of the compute units that it may run on.
    pub fn unit_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.units().iter().map(|unit| unit.name.as_str())
    }

    pub(crate) fn units(&self) -> &[Unit] {
        &self.0.units
    }

    /// A number that grows with each call, by which equally good units take turns.
    pub(crate) fn next_turn(&self) -> usize {
        self.0.turn.fetch_add(1, Ordering::Relaxed)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Kernel({} on {})",
            self.name(),
            self.device().id()
        )
    }
}
