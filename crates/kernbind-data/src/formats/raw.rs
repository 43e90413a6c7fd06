//! `.r16` and `.r32`: the bare little-endian heights that game engines import.

use std::io::Write;

use kernbind_types::Scalar;

use crate::number::Endian;
use crate::picture::{self, Picture, Room, Tags};
use crate::read::Input;
use crate::writing::Writing;
use crate::{Array, Document, Error, Format, Grid, Result};

fn room(format: Format) -> Room {
    let types: &[Scalar] = if format == Format::R16 {
        &[Scalar::U16]
    } else {
        &[Scalar::F32]
    };
    Room {
        types,
        channels: 1,
        side: usize::MAX,
    }
}

pub fn read(input: &mut dyn Input, format: Format, size: Option<[usize; 3]>) -> Result<Document> {
    let scalar = room(format).types[0];
    let length = input.remaining()?;
    let side = (length / scalar.size() as u64).isqrt() as usize;
    let fits = |size: &[usize; 3]| {
        Array::byte_size(scalar, size).is_ok_and(|bytes| bytes as u64 == length)
    };
    let mut document = Document::default();
    let size = match (size, [side, side, 1]) {
        (Some(size), _) if fits(&size) => size,
        (None, square) if fits(&square) => square,
        // `--size` may be meant for an output.
        (Some(_), square) if fits(&square) => {
            document.warnings.push(format!(
                "--size does not fit this file, so it is read as {side}×{side}"
            ));
            square
        }
        (Some([x, y, z]), _) => {
            return Err(Error::mismatch(format!(
                "its {length} bytes are not {x}×{y}×{z} {scalar} values; correct --size"
            )));
        }
        (None, _) => {
            return Err(Error::mismatch(format!(
                "its {length} bytes are not a square of {scalar} values; give the size with --size WxH"
            )));
        }
    };
    let grid = Grid { size, channels: 1 };
    let array = Array::read_from(input, scalar, &grid.shape(), Endian::Little)?;
    document
        .fields
        .push(picture::field(format, grid, array, Tags::default())?);
    Ok(document)
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let Picture {
        width,
        height,
        array,
        ..
    } = Picture::of(document, &room(writing.format), writing)?;
    if width != height {
        writing.leave_out(format!("the size (read it with --size {width}x{height})"));
    }
    array.write_to(output)
}
