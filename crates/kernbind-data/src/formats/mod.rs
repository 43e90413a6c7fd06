//! One module for each file format.

mod npy;
mod png;

use crate::read::Input;
use crate::write::{Output, Writing};
use crate::{Document, Error, Format, ReadOptions, Result};

/// What a file holds besides its fields and topology, which only its own format can write back.
#[derive(Debug, Default)]
pub(crate) enum Remainder {
    #[default]
    None,
}

pub(crate) fn read(
    input: &mut dyn Input,
    format: Format,
    _options: &ReadOptions,
) -> Result<Document> {
    match format {
        Format::Npy => npy::read(input),
        Format::Png => png::read(input),
        _ => Err(Error::unsupported(format!("{format} cannot be read yet"))),
    }
}

pub(crate) fn write(
    output: &mut dyn Output,
    document: &Document,
    writing: &mut Writing,
) -> Result<()> {
    match writing.format {
        Format::Npy => npy::write(output, document, writing),
        Format::Png => png::write(output, document, writing),
        format => Err(Error::unsupported(format!(
            "{format} cannot be written yet"
        ))),
    }
}
