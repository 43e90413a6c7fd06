//! A file for each frame. Several are encoded at once, and all get their names at the end.

use std::path::PathBuf;

use kernbind_data::{Document, Prepared, Sequence, WriteOptions};

use super::numbered::Ahead;
use crate::Result;

pub(super) struct NumberedFiles {
    names: Sequence,
    writing: Ahead<Prepared>,
    written: Prepared,
}

impl NumberedFiles {
    pub fn new(names: Sequence) -> Self {
        Self {
            names,
            writing: Ahead::new(),
            written: Prepared::default(),
        }
    }

    pub fn add(&mut self, number: usize, document: Document, options: WriteOptions) -> Result<()> {
        if self.writing.is_full() {
            self.collect_one()?;
        }
        let path: PathBuf = self.names.path(number);
        self.writing.start(move || {
            let mut prepared = kernbind_data::prepare(&path, &document, &options)?;
            // There may be more frames than a process can have files open.
            prepared
                .files
                .iter_mut()
                .try_for_each(|file| file.close())?;
            Ok(prepared)
        });
        Ok(())
    }

    fn collect_one(&mut self) -> Result<bool> {
        let Some(mut prepared) = self.writing.take()? else {
            return Ok(false);
        };
        // What is true of one frame is mostly true of all.
        if !self.written.warnings.is_empty() {
            prepared.warnings.clear();
        }
        self.written.append(prepared);
        Ok(true)
    }

    pub fn finish(mut self) -> Result<Prepared> {
        while self.collect_one()? {}
        Ok(self.written)
    }
}
