//! A job's outputs: checked before any work, and then made into sinks.

use std::path::{Path, PathBuf};

use kernbind_data::{Format, Series};
use kernbind_execute::Executor;
use kernbind_run::sink::{self, Download, Sink};
use kernbind_run::tiles;

use super::Job;
use super::timeline::Timeline;
use crate::bind::Want;
use crate::error::{Error, Result};
use crate::run::files::{is_null, repeated};
use crate::{NamedPath, WriteOptions};

/// Where one output of a plan goes.
#[derive(Clone)]
pub(super) struct Destination {
    pub path: PathBuf,
    pub want: Want,
}

impl Destination {
    pub fn is_standard_output(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn is_video(&self) -> bool {
        matches!(self.want, Want::Frame { .. })
    }

    /// The folder that is made for it, if it is one of a ladder's many files.
    pub fn folder(&self) -> Option<PathBuf> {
        let parent = self.rung().and(self.path.parent())?;
        Some(Path::new(".").join(parent).join(""))
    }

    /// Its height, if it is one of a ladder's videos, which share their path.
    fn rung(&self) -> Option<usize> {
        match self.want {
            Want::Frame { delivery, .. } => delivery.height,
            _ => None,
        }
    }
}

pub(super) fn wants(destinations: &[Destination]) -> Vec<Want> {
    destinations
        .iter()
        .map(|output| output.want.clone())
        .collect()
}

impl Job {
    /// `destination`, for a still that runs in tiles.
    pub(super) fn for_tiles(
        &self,
        Destination { path, want }: &Destination,
    ) -> Result<tiles::Destination> {
        let (depth, range, channels) = (self.depth, self.range, self.settings.channels);
        Ok(match want {
            Want::File { .. } => tiles::Destination::File(
                path.clone(),
                WriteOptions { depth, range }.inner()?,
                channels,
            ),
            Want::Preview => tiles::Destination::Preview(path.clone(), channels),
            _ => tiles::Destination::Nowhere,
        })
    }

    /// Where the outputs and the preview go, and what the plan must make for each.
    pub(super) fn destinations(&self) -> Result<Vec<Destination>> {
        let mut destinations = Vec::new();
        for output in &self.outputs {
            #[cfg(feature = "video")]
            if let videos @ [_, ..] = &self.videos(output)?[..] {
                destinations.extend_from_slice(videos);
                continue;
            }
            let (path, want) = (output.path.clone(), self.want(output)?);
            destinations.push(Destination { path, want });
        }
        if let Some(path) = &self.preview {
            #[cfg(feature = "video")]
            let is_film = super::film::is_film(path) && self.has_frames();
            #[cfg(not(feature = "video"))]
            let is_film = false;
            if !is_film && !Format::from_path(path).is_ok_and(Format::is_picture) {
                return Err(Error::usage(format!(
                    "a preview is a picture, so name it like preview.png, not {}; with `--frames` it may be a video",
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
            path if is_null(path) => Want::Nothing,
            path => Want::File {
                name: output.name.clone(),
                format: Format::from_path(path).map_err(Error::usage)?,
            },
        })
    }

    /// Checks that each file can be written, and is named once.
    pub(super) fn check(&self, destinations: &[Destination]) -> Result<()> {
        #[cfg(feature = "video")]
        self.check_encoding(destinations)?;
        for Destination { path, want } in destinations {
            match want {
                Want::Nothing => {}
                #[cfg(feature = "video")]
                Want::Frame { delivery, .. } => {
                    let (file, options) = self.encoding(path, delivery.height);
                    kernbind_video::Writer::check(&file, &options)?;
                }
                #[cfg(feature = "video")]
                Want::Preview if kernbind_video::is_video(path) => {}
                _ => drop(kernbind_data::check_output(path)?),
            }
        }
        let files = destinations.iter().filter(|output| output.rung().is_none());
        match repeated(files.map(|output| &*output.path)) {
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
        in_order.sort_by_key(|(_, output)| output.is_video());
        for together in
            in_order.chunk_by(|(_, one), (_, other)| one.rung().and(other.rung()).is_some())
        {
            let (output, Destination { path, want }) = together[0];
            let channels = self.settings.channels;
            let download = Download { output, channels };
            sinks.push(match (want, timeline.as_deref_mut()) {
                #[cfg(feature = "video")]
                (Want::Frame { .. }, Some(timeline)) => {
                    let videos = together
                        .iter()
                        .map(|(output, video)| (*output, video.rung()));
                    Box::new(self.encode(path, videos, timeline, executor)?)
                }
                (Want::File { format, .. }, timeline) => {
                    self.file(download, path, *format, timeline.as_deref())?
                }
                (Want::Preview, None) => Box::new(sink::File::preview(download, path)),
                #[cfg(feature = "video")]
                (Want::Preview, Some(timeline)) if super::film::is_film(path) => {
                    // Where there is a video output, the options are meant for that.
                    let is_only_video = !destinations.iter().any(Destination::is_video);
                    let options = if is_only_video {
                        self.video.clone()
                    } else {
                        Default::default()
                    };
                    super::film::sink(download, path, timeline.rate.value(), options, executor)?
                }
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
        let mut options = WriteOptions { depth, range }.inner()?;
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
