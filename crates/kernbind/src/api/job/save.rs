//! A job's outputs: checked before any work, and written together after it.

use std::path::{Path, PathBuf};

use kernbind_data::{Document, Format, Prepared, WriteOptions};

use super::Job;
use super::channels::fit_channels;
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::plan::{Output, Want};
use crate::stats::timed;

/// Where one output of a plan goes.
pub(crate) struct Destination {
    pub path: PathBuf,
    pub want: Want,
}

pub(crate) struct Destinations {
    pub list: Vec<Destination>,
    pub options: WriteOptions,
    channels: Option<usize>,
}

impl Destinations {
    pub fn new(job: &Job) -> Result<Self> {
        let mut list = Vec::new();
        for output in &job.outputs {
            let want = match output.path == Path::new("null") {
                true => Want::Nothing,
                false => Want::File {
                    name: output.name.clone(),
                    format: Format::from_path(&output.path).map_err(Error::usage)?,
                },
            };
            list.push(Destination {
                path: output.path.clone(),
                want,
            });
        }
        if let Some(path) = &job.preview {
            if !Format::from_path(path).is_ok_and(Format::is_picture) {
                return Err(Error::usage(format!(
                    "a preview is a picture, so name it like preview.png, not {}",
                    path.display()
                )));
            }
            list.push(Destination {
                path: path.clone(),
                want: Want::Preview,
            });
        }
        let (depth, range) = (job.depth, job.range);
        let options = crate::WriteOptions { depth, range }.inner();
        Ok(Self {
            list,
            options,
            channels: job.settings.channels,
        })
    }

    pub fn wants(&self) -> Vec<Want> {
        self.list
            .iter()
            .map(|destination| destination.want.clone())
            .collect()
    }

    /// Checks that each file can be written, and is named once.
    pub fn check(&self) -> Result<()> {
        let mut seen = Vec::new();
        for Destination { path, want } in self
            .list
            .iter()
            .filter(|destination| !matches!(destination.want, Want::Nothing))
        {
            if !matches!(want, Want::Frame { .. }) {
                kernbind_data::check_output(path)?;
            }
            let whole = std::path::absolute(path).map_err(|error| Error::file(path, error))?;
            if seen.contains(&whole) {
                return Err(Error::usage(format!(
                    "two outputs are both called {}; give each its own file",
                    path.display()
                )));
            }
            seen.push(whole);
        }
        Ok(())
    }

    /// Brings each output to the host, with the channels that it is to be saved with.
    pub fn download(&self, executor: &mut Executor) -> Result<Vec<Document>> {
        (0..self.list.len())
            .map(|number| self.download_one(executor, number))
            .collect()
    }

    pub fn download_one(&self, executor: &mut Executor, number: usize) -> Result<Document> {
        let data = executor.output(number)?;
        let mut document = timed(&mut executor.seconds.download, || data.download())?;
        if let Output::Data(output) = &executor.plan().outputs[number] {
            let is_single = document.fields.len() == 1;
            for (field, resident) in document.fields.iter_mut().zip(&output.residents) {
                let source = resident
                    .as_ref()
                    .and_then(|resident| resident.source_channels);
                let asked = self.channels.filter(|_| is_single || field.name.is_empty());
                fit_channels(field, asked, source)?;
            }
        }
        Ok(document)
    }

    /// Writes `document` for `destination` in full, under no name yet.
    pub fn prepare(&self, destination: &Destination, document: &Document) -> Result<Prepared> {
        Ok(match destination.want {
            Want::File { .. } => {
                kernbind_data::prepare(&destination.path, document, &self.options)?
            }
            Want::Preview => {
                let picture = Document::new([kernbind_data::preview(document)?]);
                kernbind_data::prepare(&destination.path, &picture, &WriteOptions::default())?
            }
            _ => Prepared::default(),
        })
    }

    /// Writes every file, and only then gives them their names.
    pub fn write(&self, documents: Vec<Document>) -> Result<()> {
        let mut prepared = Prepared::default();
        for (destination, document) in self.list.iter().zip(documents) {
            prepared.append(self.prepare(destination, &document)?);
        }
        for warning in prepared.commit()? {
            log::warn!("{warning}");
        }
        Ok(())
    }
}
