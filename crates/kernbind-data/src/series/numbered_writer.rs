//! A file for each frame. Several are encoded at once, and all get their names at the end.

use super::ahead::Ahead;
use crate::{Document, Prepared, Result, Sequence, WriteOptions, prepare};

pub(super) struct NumberedWriter {
    names: Sequence,
    writing: Ahead<Prepared>,
    written: Prepared,
}

impl NumberedWriter {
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
        let path = self.names.path(number);
        self.writing
            .start(move || prepare(&path, &document, &options))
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
