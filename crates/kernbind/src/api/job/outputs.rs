//! A job's outputs: checked before any work, and then made into sinks.

use std::path::{Path, PathBuf};

use kernbind_data::{Format, Series};

use super::Job;
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::plan::Want;
use crate::run::files::{is_null, repeated};
use crate::run::sink::{self, Download, Sink};
use crate::{NamedPath, WriteOptions};

/// Where one output of a plan goes.
pub(super) struct Destination {
    path: PathBuf,
    pub want: Want,
}

impl Destination {
    pub fn is_standard_output(&self) -> bool {
        self.path == Path::new("-")
    }
}

impl Job {
    /// Where the outputs and the preview go, and what the plan must make for each.
    pub(super) fn destinations(&self) -> Result<Vec<Destination>> {
        let mut destinations = Vec::new();
        for output in &self.outputs {
            let (path, want) = (output.path.clone(), self.want(output)?);
            destinations.push(Destination { path, want });
        }
        if let Some(path) = &self.preview {
            if !Format::from_path(path).is_ok_and(Format::is_picture) {
                return Err(Error::usage(format!(
                    "a preview is a picture, so name it like preview.png, not {}",
                    path.display()
                )));
            }
            let (path, want) = (path.clone(), Want::Preview);
            destinations.push(Destination { path, want });
        }
        Ok(destinations)
    }

    fn want(&self, output: &NamedPath) -> Result<Want> {
        Ok(match &output.path {
            #[cfg(feature = "video")]
            path if kernbind_video::is_video(path) => self.want_frames(output),
            path if is_null(path) => Want::Nothing,
            path => Want::File {
                name: output.name.clone(),
                format: Format::from_path(path).map_err(Error::usage)?,
            },
        })
    }

    /// Checks that each file can be written, and is named once.
    pub(super) fn check(&self, destinations: &[Destination]) -> Result<()> {
        for Destination { path, want } in destinations {
            match want {
                Want::Nothing => {}
                #[cfg(feature = "video")]
                Want::Frame { .. } => kernbind_video::Writer::check(
                    &kernbind_video::Destination::from_argument(path),
                    &self.video.encoding(),
                )?,
                _ => drop(kernbind_data::check_output(path)?),
            }
        }
        match repeated(destinations.iter().map(|output| &*output.path)) {
            Some(path) => Err(Error::usage(format!(
                "two outputs are both called {}; give each its own file",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// The sinks for `destinations`. A still has no `timeline`.
    #[cfg_attr(not(feature = "video"), expect(unused_variables))]
    pub(super) fn sinks(
        &self,
        destinations: &[Destination],
        mut timeline: Option<&mut Timeline>,
        executor: &Executor,
    ) -> Result<Vec<Box<dyn Sink>>> {
        let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
        let mut in_order: Vec<_> = destinations.iter().enumerate().collect();
        // Videos go last, since they take buffers away that another output may share.
        in_order.sort_by_key(|(_, output)| matches!(output.want, Want::Frame { .. }));
        for (output, Destination { path, want }) in in_order {
            let channels = self.settings.channels;
            let download = Download { output, channels };
            sinks.push(match (want, timeline.as_deref_mut()) {
                #[cfg(feature = "video")]
                (Want::Frame { .. }, Some(timeline)) => {
                    Box::new(self.encode(output, path, timeline, executor)?)
                }
                (Want::File { format, .. }, timeline) => {
                    self.file(download, path, *format, timeline.as_deref())?
                }
                (Want::Preview, None) => Box::new(sink::File::preview(download, path)),
                (Want::Preview, Some(timeline)) => Box::new(sink::ContactSheet {
                    download,
                    path: path.clone(),
                    sheet: kernbind_preview::ContactSheet::new(timeline.expected_frames),
                }),
                _ => continue,
            });
        }
        Ok(sinks)
    }

    /// The sink for a file, which keeps every frame if it can.
    fn file(
        &self,
        download: Download,
        path: &Path,
        format: Format,
        timeline: Option<&Timeline>,
    ) -> Result<Box<dyn Sink>> {
        let (depth, range) = (self.depth, self.range);
        let mut options = WriteOptions { depth, range }.inner();
        if let Some(timeline) = timeline {
            if matches!(format, Format::Png | Format::Tiff) {
                options.depth = options.depth.or(timeline.depth);
            }
            if let Some(series) = Series::create(path, &options)? {
                return Ok(Box::new(sink::Series { download, series }));
            }
        }
        Ok(Box::new(sink::File::new(download, path, options)))
    }
}
