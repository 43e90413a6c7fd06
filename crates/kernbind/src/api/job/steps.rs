//! Turns a job's steps, and the pipeline files among them, into a [`Pipeline`].

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use kernbind_lang::RunOver;
use kernbind_types::text::path_in;

use super::file::{PipelineFile, StepEntry, at_its_line};
use super::{Job, StepSource};
use crate::device::{requested, speaking_opencl};
use crate::error::{Error, Result, suggestion};
use crate::pipeline::{Action, Call, Step, bare_binding, shader};
use crate::text_file::read_text;
use crate::{Builtin, Device, Kernel, KernelOptions, Pipeline};

/// How deep pipeline files may name one another.
const MAX_NESTING: usize = 16;
const MAX_STEPS: usize = 4096;

struct Resolver<'a> {
    /// The job, with what pipeline files have added to it.
    job: Job,
    /// Every file that was asked for.
    files: &'a mut Vec<PathBuf>,
    depth: usize,
    steps: usize,
    /// Whether any kernel took each `--bind` line.
    bound: Vec<bool>,
    /// The kernels so far, by their paths and texts, so that equal steps share their code.
    parsed: HashMap<(PathBuf, String), Vec<Kernel>>,
}

impl Pipeline {
    /// The steps and settings of a `.toml` pipeline, a `.cl` file, or the built-in of that name.
    ///
    /// What a pipeline file says of files and the device is for a [`Job`]. Here it is left out, with a note.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        let (name, mut job) = (name.as_ref(), Job::new());
        job.steps.push(StepSource::Named(name.to_owned()));
        let (job, pipeline) = job.resolve(&mut Vec::new())?;
        let left_out = job.keys_beyond_steps();
        if !left_out.is_empty() {
            log::info!(
                "only the steps and settings of {} are taken, and not its {}; give those when you run them",
                name.display(),
                kernbind_lang::listing(left_out)
            );
        }
        Ok(pipeline)
    }
}

impl Job {
    /// The job with its pipeline files' settings filled in, and its steps. Adds the files read to `files`.
    pub(crate) fn resolve(&self, files: &mut Vec<PathBuf>) -> Result<(Self, Pipeline)> {
        let mut resolver = Resolver {
            job: self.clone(),
            files,
            depth: 0,
            steps: 0,
            parsed: HashMap::new(),
            bound: vec![false; self.kernel.bind.len()],
        };
        let mut steps = Vec::new();
        for source in &self.steps {
            let options = KernelOptions::default();
            let step = match source {
                StepSource::Named(name) => resolver.named(name, Path::new(""), &options)?,
                StepSource::Text(text) => {
                    resolver.kernel(Path::new("kernel"), text, &options, false)?
                }
                StepSource::Pipeline(ready) => {
                    steps.extend(ready.steps.iter().cloned());
                    continue;
                }
            };
            steps.push(step);
        }
        let mut pipeline = Pipeline::new();
        pipeline.extend(steps);
        if let Some(unused) = resolver.bound.iter().position(|bound| !bound) {
            return Err(Error::usage(format!(
                "no step mentions the name in `--bind '{}'`",
                self.kernel.bind[unused]
            )));
        }
        if self.kernel.groups.is_some() && !pipeline.has_shaders() {
            return Err(Error::usage(
                "`--groups` is for shaders, and no step is one; a kernel runs over its data",
            ));
        }
        // Shaders run on the Vulkan twin of the job's device, which does the rest of the work.
        if let Some(name) = requested(resolver.job.device.as_deref())
            .filter(|name| name.starts_with("vulkan") && pipeline.has_shaders())
        {
            resolver.job.device = Some(speaking_opencl(&Device::select(&name)?.0)?.id().to_owned());
        }
        for (name, value) in &self.parameters {
            pipeline.set(name, value)?;
        }
        // An overlay's file is read by its step, and is no data for other bindings.
        resolver.job.inputs.retain(|input| {
            let takers = pipeline
                .steps
                .iter_mut()
                .map(|step| step.change_calls(|call| call.take_input(input)));
            let is_overlay = takers.filter(|taken| *taken).count() > 0;
            resolver
                .files
                .extend(is_overlay.then(|| input.path.clone()));
            !is_overlay
        });
        // A count for one step outranks a count for all, whichever comes first.
        for (_, count) in self.iterations.iter().filter(|(step, _)| step.is_none()) {
            pipeline.set_iterations(*count);
        }
        for (step, count) in self
            .iterations
            .iter()
            .filter_map(|(step, count)| Some((step.as_ref()?, count)))
        {
            pipeline.set_iterations_of(step, *count)?;
        }
        pipeline.settings = resolver.job.settings.clone();
        Ok((resolver.job, pipeline))
    }
}

fn is_data(path: &Path) -> bool {
    #[cfg(feature = "video")]
    if kernbind_video::is_video(path) {
        return true;
    }
    kernbind_data::Format::from_path(path).is_ok()
}

fn names_shader(step: &StepSource) -> bool {
    matches!(step, StepSource::Named(path) if shader::is_shader(path, ""))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}

impl Resolver<'_> {
    /// A built-in, or a file in `folder`. A name with no extension and no folder is a built-in.
    fn named(&mut self, name: &Path, folder: &Path, options: &KernelOptions) -> Result<Step> {
        let path = folder.join(name);
        let is_word = name.extension().is_none() && name.components().count() == 1;
        let builtin = Builtin::find(&name.to_string_lossy());
        let is_builtin = builtin.is_ok();
        let (path, text) = match builtin {
            Ok(builtin) => (PathBuf::from(builtin.file()), builtin.source().to_owned()),
            Err(error) if is_word && !path.is_file() => return Err(error),
            Err(_) if is_data(&path) => {
                return Err(Error::usage(format!(
                    "{0} is data, not a step; write `-i {0}`",
                    path.display()
                )));
            }
            Err(_) => {
                self.files.push(path.clone());
                (path.clone(), read_text(&path)?)
            }
        };
        match path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        {
            true => self.pipeline(&path, &text, options),
            false => self.kernel(&path, &text, options, is_builtin),
        }
    }

    fn kernel(
        &mut self,
        path: &Path,
        text: &str,
        own: &KernelOptions,
        is_builtin: bool,
    ) -> Result<Step> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(Error::usage(format!(
                "a run has at most {MAX_STEPS} steps; repeat a group with `iterations`"
            )));
        }
        let is_alone = self.job.steps.len() == 1 && self.depth == 0;
        // A built-in on planes has no binding that a line meant for another step could replace and leave it whole.
        let is_sealed = is_builtin
            && !self.bound.is_empty()
            && Call::new(Kernel::with_options(path, text, &Default::default())?).takes_planes();
        let mentions = |name: &str| text.contains(name);
        let (mut outer, mut taken) = (self.job.kernel.clone(), self.bound.iter_mut());
        outer.bind.retain(|line| {
            let name = words(bare_binding(line)).nth(1);
            let applies = !is_sealed && (is_alone || name.is_none_or(mentions));
            taken.next().into_iter().for_each(|taken| *taken |= applies);
            applies
        });
        let is_shader = shader::is_shader(path, text);
        // Among several steps, these are meant for those that can use them.
        outer.groups.take_if(|_| !is_shader);
        outer.entry.take_if(|_| {
            !is_alone
                && self.job.steps.iter().any(names_shader)
                && !is_shader
                && text.contains("@KERNEL")
        });
        let mut options = own.overridden_by(&outer);
        if is_builtin {
            // A macro that is meant for another step must not replace a built-in's variable.
            let is_free =
                |define: &String| words(text).all(|word| words(define).next() != Some(word));
            options.defines.retain(is_free);
        }
        let parsed = self
            .parsed
            .entry((path.to_owned(), text.to_owned()))
            .or_default();
        let kernel = match parsed.iter().find(|known| known.recipe.options == options) {
            Some(known) => known.clone(),
            None => parsed
                .push_mut(Kernel::with_options(path, text, &options)?)
                .clone(),
        };
        self.files.extend(kernel.recipe.imports.keys().cloned());
        let name = kernel.name().to_owned();
        Ok(Step::new(&name, Action::Kernel(Call::new(kernel))))
    }

    fn pipeline(&mut self, path: &Path, text: &str, outer: &KernelOptions) -> Result<Step> {
        if self.depth == MAX_NESTING {
            return Err(Error::file(
                path,
                format!(
                    "pipeline files name one another without end, or more than {MAX_NESTING} deep; break the loop"
                ),
            ));
        }
        let file = PipelineFile::parse(path, text)?;
        file.fill(&mut self.job, path)?;
        self.depth += 1;
        let mut step = self.entry(&file.as_group(), path, text, outer)?;
        self.depth -= 1;
        step.rename(&path.file_stem().unwrap_or_default().to_string_lossy());
        Ok(step)
    }

    /// One `[[step]]` of the pipeline file at `path`, which holds `text`.
    fn entry(
        &mut self,
        entry: &StepEntry,
        path: &Path,
        text: &str,
        outer: &KernelOptions,
    ) -> Result<Step> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let options = entry.kernel_options(folder).overridden_by(outer);
        let mut step = match (&entry.kernel, &entry.source, entry.step.as_slice()) {
            (Some(name), None, []) => {
                self.named(&path_in(Path::new(""), name), folder, &options)?
            }
            (None, Some(source), []) => {
                let mut step = self.kernel(path, &at_its_line(source, text), &options, false)?;
                step.rename("kernel");
                step
            }
            (None, None, inner @ [_, ..]) => {
                let steps = inner
                    .iter()
                    .map(|inner| self.entry(inner, path, text, &options));
                Step::new("group", Action::Group(steps.collect::<Result<_>>()?))
            }
            _ => {
                return Err(Error::file(
                    path,
                    "each `[[step]]` has one of `kernel`, `source`, or steps of its own; a file has at least one step",
                ));
            }
        };
        if let Some(name) = &entry.name {
            step.rename(name);
        }
        step.iterations = entry.iterations.or(step.iterations);

        let mut alone = Pipeline::new();
        alone.push_step(step);
        let mut configure = || {
            for (name, value) in &entry.parameters {
                alone.set(name, value.text(folder))?;
            }
            for (binding, data) in &entry.rename {
                alone.steps[0].rename_binding(binding, data)?;
            }
            Ok(())
        };
        configure().map_err(|error: Error| Error::usage(format!("{}: {error}", path.display())))?;
        let mut step = alone.steps.swap_remove(0);
        if let Some(binding) = &entry.runover {
            let calls = step.flattened().into_iter().filter_map(Step::call);
            let bindings = calls.flat_map(|call| &call.kernel.parsed.bindings);
            let names: Vec<&str> = bindings.map(|known| known.name.as_str()).collect();
            if RunOver::parse(binding).is_none() && !names.contains(&binding.as_str()) {
                return Err(Error::usage(format!(
                    "{}: `{}` has no binding called `{binding}` to run over; {}",
                    path.display(),
                    step.name,
                    suggestion(binding, names)
                )));
            }
            step.run_over(binding);
        }
        Ok(step)
    }
}
