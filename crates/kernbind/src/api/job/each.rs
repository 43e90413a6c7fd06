//! One job for each of several files. A bad one fails alone.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use kernbind_data::{NewFolders, is_folder};
use kernbind_runtime::DriverKind;

use super::{Job, NamedPath};
use crate::error::{Error, ErrorKind, Result};
use crate::run::files::is_null;
use crate::{Pipeline, Stats};

/// A card has several decoders, and short files cannot keep them busy one at a time.
const AT_ONCE_ON_CUDA: usize = 8;
/// Encoders take much memory, and some cards allow only a few.
const ENCODED_AT_ONCE: usize = 4;

/// One job among several.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    /// Its own input.
    pub file: &'a Path,
    /// So many share the device's decoders.
    pub at_once: usize,
}

impl Job {
    /// The jobs, each with its one unnamed input.
    pub(super) fn split(&self) -> Result<Vec<(PathBuf, Self)>> {
        let (files, shared): (Vec<_>, Vec<_>) = self
            .inputs
            .iter()
            .cloned()
            .partition(|input| input.name.is_none());
        if files.is_empty() {
            return Err(Error::usage(
                "files in a folder are named after the inputs, and there is none; give `-o FILE`",
            ));
        }
        if files.len() > 1 && !self.each {
            return Err(Error::usage(
                "to work on each input alone, add `--each`; to use them together, give `-o FILE`",
            ));
        }
        let single = self
            .outputs
            .iter()
            .map(|output| &output.path)
            .chain(&self.preview)
            .find(|path| !is_folder(path) && !is_null(path));
        if let Some(path) = single.filter(|_| files.len() > 1) {
            return Err(Error::usage(format!(
                "{} inputs cannot all go to {}; give a folder, as in `-o out/`",
                files.len(),
                path.display()
            )));
        }
        let mut jobs: Vec<(PathBuf, Self)> = Vec::new();
        let mut names = std::collections::HashMap::new();
        for file in files {
            let name = PathBuf::from(file.path.file_name().unwrap_or_default());
            #[cfg(feature = "video")]
            let name = match self.video.preset.is_some() && kernbind_video::is_video(&file.path) {
                true => name.with_extension("mp4"),
                false => name,
            };
            let mut job = Self {
                each: false,
                ..self.clone()
            };
            for output in job
                .outputs
                .iter_mut()
                .filter(|output| is_folder(&output.path))
            {
                output.path.push(&name);
            }
            // Many file systems take two spellings for one name.
            let earlier = names.insert(name.to_string_lossy().to_lowercase(), file.path.clone());
            if let Some(earlier) = earlier.filter(|_| job.outputs != self.outputs) {
                let (first, second) = (earlier.display(), file.path.display());
                return Err(Error::usage(format!(
                    "{first} and {second} would get the same name in the folder; rename one"
                )));
            }
            job.inputs = std::iter::once(&file)
                .chain(&shared)
                .cloned()
                .collect::<Vec<NamedPath>>();
            jobs.push((file.path, job));
        }
        Ok(jobs)
    }

    pub(super) fn run_each(&self, pipeline: &Pipeline) -> Result<Stats> {
        let (jobs, device) = (self.split()?, self.select_devices()?.swap_remove(0));
        let _folders = NewFolders::make(self.outputs.iter().map(|output| &*output.path))?;
        if let [(_, job)] = jobs.as_slice() {
            return job.run_once(pipeline, None);
        }
        let is_kept = self.outputs.iter().any(|output| !is_null(&output.path));
        let at_once = match device.info().driver {
            _ if pipeline.settings.memory.is_some() => 1,
            DriverKind::Cuda if is_kept => ENCODED_AT_ONCE.min(jobs.len()),
            DriverKind::Cuda => AT_ONCE_ON_CUDA.min(jobs.len()),
            _ => 1,
        };
        let (before, next) = (
            crate::device::counters(&device, pipeline.has_shaders()),
            AtomicUsize::new(0),
        );
        let (sender, outcomes) = mpsc::channel();
        let work = || {
            while let Some((path, job)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                let outcome = job.run_once(
                    pipeline,
                    Some(Turn {
                        file: path,
                        at_once,
                    }),
                );
                match &outcome {
                    Err(error) if ends_all(error) => next.store(jobs.len(), Ordering::Relaxed),
                    Err(error) if error.to_string().contains(&*path.to_string_lossy()) => {
                        log::error!("{error}")
                    }
                    Err(error) => log::error!("{}: {error}", path.display()),
                    Ok(_) => {}
                }
                drop(sender.send(outcome));
            }
        };
        std::thread::scope(|scope| {
            (1..at_once).for_each(|_| drop(scope.spawn(work)));
            work();
        });
        let mut stats = total(outcomes.try_iter().collect())?;
        stats.count(crate::device::counters(&device, pipeline.has_shaders()) - before);
        Ok(stats)
    }
}

/// Whether `error` is not the file's fault, and would only be repeated for the rest.
fn ends_all(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Kernel)
}

/// The sum of the jobs' statistics, unless any failed.
fn total(outcomes: Vec<Result<Stats>>) -> Result<Stats> {
    let errors = || outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if let Some(error) = errors().find(|error| ends_all(error)) {
        return Err(error.clone());
    }
    let (failed, all) = (errors().count(), outcomes.len());
    if failed > 0 {
        let kind = match failed == all && errors().all(|error| error.kind() == ErrorKind::Usage) {
            true => ErrorKind::Usage,
            false => ErrorKind::File,
        };
        return Err(Error::new(kind, format!("{failed} of {all} files failed")));
    }
    let each = outcomes.into_iter().flatten();
    Ok(each.reduce(Stats::followed_by).unwrap_or_default())
}
