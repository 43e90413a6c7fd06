//! Room for a grid that is made a window at a time: in memory, or in a file with no name.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernbind_types::Scalar;
use positioned_io::WriteAt;

use crate::medium::Medium;
use crate::number::Endian;
use crate::window::runs;
use crate::{Array, Error, ErrorKind, Grid, Lazy, Result, Window};

/// A grid that is being filled.
pub struct Spool {
    scalar: Scalar,
    grid: Grid,
    place: Place,
}

enum Place {
    /// It is made with the first window.
    Memory(Option<Array>),
    /// With its folder.
    File(File, PathBuf),
}

fn no_room(folder: &Path, error: std::io::Error) -> Error {
    let message = format!("the working data of a large job cannot be kept in this folder: {error}");
    Error::new(ErrorKind::Io, message).in_file(folder)
}

impl Spool {
    /// One on the disk of `folder`, or with none in memory.
    pub fn new(scalar: Scalar, grid: Grid, folder: Option<&Path>) -> Result<Self> {
        let bytes = Array::byte_size(scalar, &grid.shape())?;
        let on_disk = |folder: &Path| {
            crate::pending::check_room(folder, bytes)?;
            let file = tempfile::tempfile_in(folder)?;
            file.set_len(bytes as u64)?;
            Ok(Place::File(file, folder.to_owned()))
        };
        let place = match folder {
            Some(folder) => on_disk(folder).map_err(|error| no_room(folder, error))?,
            None => Place::Memory(None),
        };
        Ok(Self {
            scalar,
            grid,
            place,
        })
    }

    /// Stores the cells of `window`.
    pub fn put(&mut self, window: Window, part: &Array) -> Result<()> {
        let (grid, [x, y, z]) = (self.grid, self.grid.size);
        match &mut self.place {
            Place::Memory(array) if window.size == grid.size => *array = Some(part.clone()),
            Place::Memory(Some(array)) => window.paste(part, array, grid)?,
            Place::Memory(none) => window.paste(
                part,
                none.insert(Array::zeroed(self.scalar, &grid.shape())?),
                grid,
            )?,
            Place::File(file, folder) => {
                let mut rest = &part.bytes()[..];
                for run in runs(
                    &[z, y, x],
                    &window.ranges(),
                    grid.channels * self.scalar.size(),
                ) {
                    let (own, later) = rest.split_at(run.len());
                    (file.write_all_at(run.start as u64, own))
                        .map_err(|error| no_room(folder, error))?;
                    rest = later;
                }
            }
        }
        Ok(())
    }

    /// All that was stored, with 0 elsewhere.
    pub fn finish(self) -> Result<Lazy> {
        let shape = self.grid.shape();
        match self.place {
            Place::Memory(Some(array)) => Lazy::of(array.reshape(&shape)?),
            Place::Memory(None) => Lazy::of(Array::zeroed(self.scalar, &shape)?),
            Place::File(file, _) => Lazy::flat(
                &Medium::File(Arc::new(file)),
                0,
                self.scalar,
                &shape,
                Endian::NATIVE,
            ),
        }
    }
}
