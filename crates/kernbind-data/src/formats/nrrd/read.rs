//! Reading NRRD.

use std::io::{Cursor, Read};

use flate2::bufread::MultiGzDecoder;

use super::{Header, TYPES, Tags};
use crate::formats::FormatTags;
use crate::limits::{self, Growth};
use crate::number::Endian;
use crate::read::Input;
use crate::{Array, Document, Error, Field, Format, Result, picture, strided, text};

const TEXT_ENCODINGS: [&str; 3] = ["ascii", "text", "txt"];

pub fn read(input: &mut dyn Input) -> Result<Document> {
    if !text::is_utf16(input.fill_buf()?) {
        return read_values(Header::read(input)?, input);
    }
    let input = &mut Cursor::new(text::read(input)?);
    let header = Header::read(input)?;
    if !TEXT_ENCODINGS.contains(&header.require("encoding")?.as_str()) {
        return Err(Error::damaged(
            "saving this file as UTF-16 has destroyed its binary values",
        ));
    }
    read_values(header, input)
}

fn read_values(header: Header, input: &mut dyn Input) -> Result<Document> {
    let type_name = header.require("type")?;
    let plain_name = type_name
        .trim_end_matches("_t")
        .replace("short int", "short")
        .replace("long int", "long");
    let &(scalar, _) = TYPES
        .iter()
        .find(|(_, names)| names.split(',').any(|name| name == plain_name))
        .ok_or_else(|| {
            Error::unsupported(format!(
                "the NRRD type {} is not supported",
                text::quote(type_name.as_bytes())
            ))
        })?;
    let (grid, channel_axis, transform) = header.layout()?;
    let (shape, length) = (grid.shape(), input.remaining()?);
    let size = Array::byte_size(scalar, &shape)?;
    let endian = if header
        .get("endian")
        .is_some_and(|order| order.eq_ignore_ascii_case("big"))
    {
        Endian::Big
    } else {
        Endian::Little
    };

    let mut has_more = false;
    let mut array = match header.require("encoding")?.as_str() {
        "raw" => {
            limits::check_stored(size, length)?;
            Growth::PLAIN.check_array(scalar, &shape, length)?;
            // An editor may add a last line end.
            has_more = length > size as u64 + 2;
            Array::read_from(input, scalar, &shape, endian)?
        }
        "gzip" | "gz" => {
            Growth::DEFLATE.check_array(scalar, &shape, length)?;
            let mut unpacked = MultiGzDecoder::new(input);
            let array = Array::read_from(&mut unpacked, scalar, &shape, endian)?;
            // The checksum is compared only when the end is reached.
            has_more = unpacked.read(&mut [0])? > 0;
            array
        }
        name if TEXT_ENCODINGS.contains(&name) => {
            Growth::PLAIN.check_array(scalar, &shape, length)?;
            let mut bytes = Vec::new();
            for word in input
                .rest()?
                .split(|&byte| byte == b',')
                .flat_map(text::words)
            {
                text::parse_into(word, scalar, &mut bytes)?;
            }
            if bytes.len() != size {
                let [promised, held] = [size, bytes.len()].map(|bytes| bytes / scalar.size());
                return Err(Error::damaged(format!(
                    "the header promises {promised} values, but {held} follow"
                )));
            }
            Array::from_bytes(scalar, bytes)?
        }
        other => {
            return Err(Error::unsupported(format!(
                "the encoding {} is not supported; save the volume as raw or gzip",
                text::quote(other.as_bytes())
            )));
        }
    };
    let channels_last = channel_axis.is_some_and(|axis| axis > 0);
    if channels_last {
        array = strided::transpose(&array, grid.channels)?;
    }
    let own = FormatTags::Nrrd(Tags {
        header,
        transform,
        channels_last,
    });
    let field = Field {
        transform,
        ..Field::new_grid("", grid, array)?
    };
    let mut document = Document::new([field.stored_with(
        Format::Nrrd,
        picture::Tags {
            own,
            ..Default::default()
        },
    )]);
    if has_more {
        document.warnings.push(
            "more data follows than the header says, and is not read; check its `type` and `sizes`"
                .to_owned(),
        );
    }
    Ok(document)
}
