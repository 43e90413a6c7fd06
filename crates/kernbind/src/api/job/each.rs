//! One job for each of several files. A bad one fails alone.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use kernbind_runtime::DriverKind;

use super::{Job, NamedPath};
use crate::error::{Error, ErrorKind, Result};
use crate::{Pipeline, Stats};

/// A card has several decoders, and short files cannot keep them busy one at a time.
const AT_ONCE_ON_CUDA: usize = 4;

/// Whether `path` names a folder for outputs to go into.
pub(super) fn is_folder(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .last()
        .is_some_and(|last| std::path::is_separator(char::from(*last)))
}

/// The folders that were made for outputs. Those that are still empty at the end are removed again.
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn make(outputs: &[NamedPath]) -> Result<Self> {
        let mut made = Self(Vec::new());
        for folder in outputs
            .iter()
            .map(|output| &output.path)
            .filter(|path| is_folder(path))
        {
            made.0.extend(
                folder
                    .ancestors()
                    .take_while(|path| !path.exists())
                    .map(Path::to_owned),
            );
            std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
        }
        Ok(made)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        // One that holds anything refuses, and the deepest come first.
        self.0
            .iter()
            .for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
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
            .find(|path| !is_folder(path) && *path != Path::new("null"));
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
            let name = file.path.file_name().unwrap_or_default().to_owned();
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
        let (jobs, device) = (self.split()?, self.select_device()?);
        let _folders = NewFolders::make(&self.outputs)?;
        if let [(_, job)] = jobs.as_slice() {
            return job.run_once(pipeline, 1);
        }
        let at_once = if device.info().driver == DriverKind::Cuda {
            AT_ONCE_ON_CUDA.min(jobs.len())
        } else {
            1
        };
        let (before, next, outcomes) = (
            device.counters(),
            AtomicUsize::new(0),
            Mutex::new(Vec::new()),
        );
        // These are not the file's fault, and would only be repeated for the rest.
        let ends_all =
            |error: &Error| matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Kernel);
        let work = || {
            while let Some((path, job)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                let outcome = job.run_once(pipeline, at_once);
                match &outcome {
                    Err(error) if ends_all(error) => next.store(jobs.len(), Ordering::Relaxed),
                    Err(error) if error.to_string().contains(&*path.to_string_lossy()) => {
                        log::error!("{error}")
                    }
                    Err(error) => log::error!("{}: {error}", path.display()),
                    Ok(_) => {}
                }
                outcomes
                    .lock()
                    .unwrap_or_else(|poisoned| poisoned.into_inner())
                    .push(outcome);
            }
        };
        std::thread::scope(|scope| {
            (1..at_once).for_each(|_| drop(scope.spawn(work)));
            work();
        });

        let outcomes = outcomes
            .into_inner()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        let errors: Vec<_> = outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err())
            .collect();
        if let Some(error) = errors.iter().find(|error| ends_all(error)) {
            return Err((*error).clone());
        }
        if !errors.is_empty() {
            let is_wrong_call = errors.len() == jobs.len()
                && errors.iter().all(|error| error.kind() == ErrorKind::Usage);
            let kind = if is_wrong_call {
                ErrorKind::Usage
            } else {
                ErrorKind::File
            };
            return Err(Error::new(
                kind,
                format!("{} of {} files failed", errors.len(), jobs.len()),
            ));
        }
        let mut total = outcomes
            .into_iter()
            .flatten()
            .reduce(Stats::followed_by)
            .unwrap_or_default();
        total.count(device.counters() - before);
        Ok(total)
    }
}
