//! The bytes of a file, which any thread may read at any place.

use std::fs::File;
use std::io::{self, BufReader};
use std::ops::Range;
use std::sync::Arc;

use kernbind_types::HostBytes;
use positioned_io::{ReadAt, Size, SizeCursor};

use crate::window::runs;

#[derive(Clone)]
pub(crate) enum Medium {
    File(Arc<File>),
    Memory(HostBytes),
}

pub(crate) type Cursor = BufReader<SizeCursor<Medium>>;

impl Medium {
    pub fn length(&self) -> io::Result<u64> {
        Ok(match self {
            Self::File(file) => file.metadata()?.len(),
            Self::Memory(bytes) => bytes.len() as u64,
        })
    }

    /// A reader at its start.
    pub fn cursor(&self) -> Cursor {
        BufReader::new(SizeCursor::new(self.clone()))
    }

    /// Fills `bytes` with `ranges` of the array of `shape` that begins at `start`, and has items of `size` bytes.
    pub fn read_box(
        &self,
        start: u64,
        (shape, size): (&[usize], usize),
        ranges: &[Range<usize>],
        mut bytes: &mut [u8],
    ) -> io::Result<()> {
        for run in runs(shape, ranges, size) {
            let (own, later) = bytes.split_at_mut(run.len());
            self.read_exact_at(start + run.start as u64, own)?;
            bytes = later;
        }
        Ok(())
    }
}

impl ReadAt for Medium {
    fn read_at(&self, at: u64, bytes: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.read_at(at, bytes),
            Self::Memory(all) => (&all[..]).read_at(at, bytes),
        }
    }
}

impl Size for Medium {
    fn size(&self) -> io::Result<Option<u64>> {
        self.length().map(Some)
    }
}
