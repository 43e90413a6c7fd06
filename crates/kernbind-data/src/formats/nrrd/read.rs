//! Reading NRRD.

use std::io::{BufRead, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

use super::{Header, TYPES, Tags};
use crate::formats::FormatTags;
use crate::limits::{self, Growth};
use crate::meaning::unit_symbol;
use crate::medium::Medium;
use crate::number::Endian;
use crate::read::Input;
use crate::{Array, Document, Error, Field, Format, Lazy, Result, picture, text};

const TEXT_ENCODINGS: [&str; 3] = ["ascii", "text", "txt"];

pub fn open(medium: &Medium) -> Result<Document> {
    let input = &mut medium.cursor();
    if !text::is_utf16(input.fill_buf()?) {
        return read_values(Header::read(input)?, input, medium);
    }
    let input = &mut Cursor::new(text::read(input)?);
    let header = Header::read(input)?;
    if !TEXT_ENCODINGS.contains(&header.require("encoding")?.as_str()) {
        return Err(Error::damaged(
            "saving this file as UTF-16 has destroyed its binary values",
        ));
    }
    read_values(header, input, medium)
}

fn read_values(header: Header, input: &mut dyn Input, medium: &Medium) -> Result<Document> {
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

    let channels_last = channel_axis.is_some_and(|axis| axis > 0);
    let [x, y, z] = grid.size;
    let (stored, order) = match channels_last {
        true => ([grid.channels, z, y, x], [1, 2, 3, 0]),
        false => ([z, y, x, grid.channels], [0, 1, 2, 3]),
    };
    let mut has_more = false;
    let lazy = match header.require("encoding")?.as_str() {
        "raw" => {
            limits::check_stored(size, length)?;
            Growth::PLAIN.check_array(scalar, &shape, length)?;
            // An editor may add a last line end.
            has_more = length > size as u64 + 2;
            Lazy::flat(medium, input.stream_position()?, scalar, &stored, endian)?
        }
        "gzip" | "gz" => {
            Growth::DEFLATE.check_array(scalar, &shape, length)?;
            let mut unpacked = MultiGzDecoder::new(input);
            let array = Array::read_from(&mut unpacked, scalar, &shape, endian)?;
            // The checksum is compared only when the end is reached.
            has_more = unpacked.read(&mut [0])? > 0;
            Lazy::of(array.reshape(&stored)?)?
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
            Lazy::of(Array::from_bytes(scalar, bytes)?.reshape(&stored)?)?
        }
        other => {
            return Err(Error::unsupported(format!(
                "the encoding {} is not supported; save the volume as raw or gzip",
                text::quote(other.as_bytes())
            )));
        }
    };
    let units = header
        .get("spaceunits")
        .or(header.get("units"))
        .unwrap_or_default();
    let units = Vec::from_iter(units.split('"').skip(1).step_by(2).filter_map(unit_symbol));
    let unit = units
        .first()
        .filter(|first| units.iter().all(|own| own == *first))
        .cloned();
    let own = FormatTags::Nrrd(Tags {
        header,
        transform,
        channels_last,
    });
    let field = Field {
        transform,
        ..Field::lazy_grid("", grid, lazy.permuted(&order)?)
    };
    let mut document = Document::new([field.stored_with(
        Format::Nrrd,
        picture::Tags {
            own,
            ..Default::default()
        },
    )]);
    document.fields[0]
        .source
        .iter_mut()
        .for_each(|source| source.meaning.unit.clone_from(&unit));
    if has_more {
        document.warnings.push(
            "more data follows than the header says, and is not read; check its `type` and `sizes`"
                .to_owned(),
        );
    }
    Ok(document)
}
