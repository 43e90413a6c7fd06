//! A table with a row for each frame, which starts with its number and time.

use kernbind_types::{HostBytes, Scalar};

use super::FramePosition;
use crate::{Array, Class, Document, Field, Result};

#[derive(Default)]
pub(super) struct Table {
    positions: Vec<FramePosition>,
    columns: Vec<(String, Scalar, Vec<u8>)>,
}

impl Table {
    pub fn add(&mut self, position: FramePosition, document: &Document) -> Result<()> {
        for (column, field) in document.fields.iter().enumerate() {
            let numbers = field.numbers()?;
            if self.positions.is_empty() {
                let name = if field.name.is_empty() {
                    "value"
                } else {
                    &field.name
                };
                self.columns
                    .push((name.to_owned(), numbers.scalar(), Vec::new()));
            }
            self.columns[column].2.extend_from_slice(numbers.bytes());
        }
        self.positions.push(position);
        Ok(())
    }

    pub fn finish(self) -> Result<Document> {
        let rows = self.positions.len();
        let indices: Vec<_> = self
            .positions
            .iter()
            .map(|position| position.index as i64)
            .collect();
        let times: Vec<_> = self
            .positions
            .iter()
            .map(|position| position.seconds)
            .collect();
        let mut document = Document::new([
            Field::new("frame", Class::Detail, Array::from_vec(&[rows], indices)?),
            Field::new("time", Class::Detail, Array::from_vec(&[rows], times)?),
        ]);
        for (name, scalar, bytes) in self.columns {
            let shape = [rows, bytes.len() / scalar.size() / rows];
            let bytes = HostBytes::copy_of(&bytes)?;
            let numbers = Array::new(scalar, &shape[..if shape[1] == 1 { 1 } else { 2 }], bytes)?;
            document.set(Field::new(&name, Class::Detail, numbers));
        }
        Ok(document)
    }
}
