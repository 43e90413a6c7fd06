//! Reading TIFF.

use std::io::Cursor;

use kernbind_types::Scalar;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, Tag, Type, ValueBuffer};

use super::page::Page;
use super::{
    COLOR_MAP, DESCRIPTION, EXTRA_SAMPLES, GDAL_NO_DATA, GRAY, INVERTED, PALETTE, PROFILE, RGB,
    Reader, Tags, YCBCR, color,
};
use crate::directory::Directory;
use crate::formats::FormatTags;
use crate::number;
use crate::read::Input;
use crate::{Array, Document, Error, Field, Format, Grid, Result, exif, limits, picture};

const PHOTOMETRIC: u16 = 262;
const OVERVIEW: u32 = 1;
const MASK: u32 = 4;

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let length = input.remaining()?;
    let mut reader = open(input, length)?;
    let photometric = reader.get_tag_unsigned(Tag::PhotometricInterpretation)?;
    let samples = reader.find_tag_unsigned(Tag::SamplesPerPixel)?.unwrap_or(1);
    let is_plain = match photometric {
        PALETTE | INVERTED => false,
        RGB => reader
            .colortype()
            .is_ok_and(|color| color.num_samples() == samples),
        _ => true,
    };
    if is_plain {
        return decode(reader, length, photometric);
    }
    // The crate refuses palettes, drops the bands beyond RGB and inverts even floats. It leaves
    // the same samples alone when they are called grey.
    input.rewind()?;
    let mut bytes = input.rest()?;
    let mut next = Directory::first(&bytes);
    // A page of another kind keeps its own. That also ends a loop of links.
    while let Some(directory) = next {
        next = match directory.replace_short(&mut bytes, PHOTOMETRIC, GRAY) {
            Some(old) if old == photometric => directory.next(&bytes),
            Some(old) => directory
                .replace_short(&mut bytes, PHOTOMETRIC, old)
                .and(None),
            None => None,
        };
    }
    decode(open(&mut Cursor::new(bytes), length)?, length, photometric)
}

fn open(input: &mut dyn Input, length: u64) -> Result<Reader<'_>> {
    input.rewind()?;
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = length as usize;
    limits.ifd_value_size = length as usize;
    limits.decoding_buffer_size = limits.decoding_buffer_size.max(length as usize);
    Ok(Decoder::new(input)?.with_limits(limits))
}

fn decode(mut reader: Reader, length: u64, photometric: u16) -> Result<Document> {
    let mut document = Document::default();
    let mut tags = read_tags(&mut reader, photometric)?;
    let orientation = reader.find_tag_unsigned(Tag::Orientation)?.unwrap_or(1);
    let page = Page::of(&mut reader, length)?;
    let description = tags.text(DESCRIPTION).unwrap_or_default();
    let is_imagej = description.starts_with("ImageJ=");
    let planar =
        page.channels > 1 && reader.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(2_u16);
    let slices = find_slices(&mut reader, page, length, &mut document.warnings)?;
    if slices.len() == 1 && tells_of_stack(&description) {
        document.warnings.push(
            "only the first slice is read, since the others have no pages; \
             save the stack as BigTIFF, NRRD or .npy"
                .to_owned(),
        );
    }
    let has_new_layout = planar || page.bits < 8 || orientation != 1 || photometric == YCBCR;
    if has_new_layout || !document.warnings.is_empty() {
        tags.forget_layout();
    }

    let mut grid = Grid {
        size: [page.width, page.height, slices.len()],
        channels: page.channels,
    };
    let size = Array::byte_size(page.scalar, &grid.shape())?;
    if !tags.compressed {
        limits::check_stored(size / 8 * page.bits.min(8), length)?;
    }
    let mut array = picture::allocate(page.scalar, grid, length)?;
    for (&index, bytes) in slices
        .iter()
        .zip(array.bytes_mut()?.chunks_mut((size / slices.len()).max(1)))
    {
        reader.seek_to_image(index)?;
        page.read(&mut reader, bytes)?;
    }

    let keeps_values = tags.is_georeferenced() && page.channels == 1;
    match photometric {
        // A map's classes and a microscope's intensities are worth more than their colours.
        PALETTE if !keeps_values && !is_imagej => {
            array = color::look_up(&array, page.channels, &tags.numbers(COLOR_MAP, Type::SHORT))?;
            (grid.channels, tags.photometric) = (page.channels + 2, RGB);
            tags.forget_layout();
        }
        PALETTE if page.bits < 8 => {
            let palette = color::widen(&tags.numbers(COLOR_MAP, Type::SHORT));
            tags.set_numbers(COLOR_MAP, Type::SHORT, &palette);
        }
        YCBCR if page.scalar == Scalar::U8 && page.channels == 3 => {
            color::to_rgb(&mut reader, array.bytes_mut()?)?
        }
        YCBCR => {
            return Err(Error::unsupported(
                "only 8-bit YCbCr is supported; save the picture as RGB",
            ));
        }
        _ if page.bits < 8 && !keeps_values => {
            let step = u8::MAX / ((1 << page.bits) - 1);
            array
                .bytes_mut()?
                .iter_mut()
                .for_each(|value| *value *= step);
        }
        _ => {}
    }
    let normalized = matches!(array.scalar(), Scalar::U8 | Scalar::U16) && !keeps_values;
    let no_data = tags
        .text(GDAL_NO_DATA)
        .and_then(|text| text.parse::<f64>().ok());
    tags.inverted = photometric == INVERTED && normalized && no_data.is_none();
    if tags.inverted {
        color::invert(&mut array, grid.channels)?;
    }
    let (grid, array) = exif::upright(grid, array, orientation)?;

    let valid = no_data
        .map(|marker| find_valid(&array, grid, marker))
        .transpose()?;
    let mut field = Field::new_grid("", grid, array)?;
    field.normalized = normalized;
    field.gray_alpha = grid.channels == 2
        && matches!(tags.numbers::<u16>(EXTRA_SAMPLES, Type::SHORT)[..], [1 | 2]);
    field.transform = tags.transform();
    let profile = tags.kept.remove(&PROFILE).map(|(_, bytes)| bytes);
    let mut field = field.stored_with(
        Format::Tiff,
        picture::Tags {
            profile,
            exif: None,
            own: FormatTags::Tiff(tags),
        },
    );
    if let Some(source) = &mut field.source {
        (source.no_data, source.valid) = (no_data, valid.clone());
    }
    let transform = field.transform;
    document.fields.push(field);
    if let Some(valid) = valid {
        let field = Field::new_grid(
            "valid",
            Grid {
                channels: 1,
                ..grid
            },
            valid,
        )?;
        document.fields.push(Field { transform, ..field });
    }
    Ok(document)
}

fn read_tags(reader: &mut Reader, photometric: u16) -> Result<Tags> {
    let compressed = reader
        .find_tag_unsigned::<u16>(Tag::Compression)?
        .is_some_and(|method| method != 1);
    let mut tags = Tags {
        photometric,
        compressed,
        ..Tags::default()
    };
    let mut directory = reader.image_ifd();
    let present: Vec<Tag> = directory.directory().iter().map(|(tag, _)| tag).collect();
    tags.had_exif = present
        .iter()
        .any(|tag| matches!(tag, Tag::ExifDirectory | Tag::GpsDirectory));
    for tag in present
        .into_iter()
        .filter(|tag| Tags::is_kept(tag.to_u16()))
    {
        let mut value = ValueBuffer::empty(Type::BYTE);
        directory.find_tag_buf(tag, &mut value)?;
        value.set_byte_order(ByteOrder::native());
        tags.kept
            .insert(tag.to_u16(), (value.data_type(), value.as_bytes().to_vec()));
    }
    Ok(tags)
}

/// The pages that are like the first.
fn find_slices(
    reader: &mut Reader,
    first: Page,
    length: u64,
    warnings: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let colors = |reader: &mut Reader| {
        [Tag::PhotometricInterpretation, Tag::ColorMap]
            .map(|tag| reader.find_tag_unsigned_vec::<u16>(tag).ok())
    };
    let first_colors = colors(reader);
    let (mut slices, mut index, mut others) = (vec![0], 0, 0);
    while reader.more_images() {
        index += 1;
        limits::check_count(index, limits::FIELDS, "pages")?;
        reader.next_image()?;
        match reader
            .find_tag_unsigned::<u32>(Tag::NewSubfileType)?
            .unwrap_or(0)
            & (OVERVIEW | MASK)
        {
            0 if Page::of(reader, length).is_ok_and(|page| page == first)
                && colors(reader) == first_colors =>
            {
                slices.push(index)
            }
            0 | MASK => others += 1,
            _ => {}
        }
    }
    if others > 0 {
        warnings.push(format!(
            "masks and pages that are unlike the first are not read ({others} of them)"
        ));
    }
    Ok(slices)
}

/// Whether ImageJ or tifffile says that more slices follow the first.
fn tells_of_stack(description: &str) -> bool {
    let is_many = |line: &str| {
        line.strip_prefix("images=")
            .is_some_and(|count| count != "1")
    };
    description.starts_with("ImageJ=") && description.lines().any(is_many)
        || description.contains(r#""truncated": true"#)
}

/// Marks the cells in which some band is neither `marker` nor NaN.
fn find_valid(array: &Array, grid: Grid, mut marker: f64) -> Result<Array> {
    let scalar = array.scalar();
    if scalar.is_float() {
        // The tag is decimal text, often with fewer or more digits than the samples have.
        let mut rounded = [marker];
        let mut bytes = [0; 8];
        number::store(scalar, &rounded, &mut bytes);
        number::load(scalar, &bytes, &mut rounded);
        marker = rounded[0];
    }
    let near_least = |value: f64| scalar == Scalar::F32 && value < -3.4028e38;
    let mut valid = Array::zeroed(Scalar::U8, &[grid.cells()])?;
    let flags = valid.bytes_mut()?;
    array.scan(|start, values| {
        for (index, &value) in (start..).zip(&*values) {
            let missing =
                value == marker || value.is_nan() || near_least(marker) && near_least(value);
            flags[index / grid.channels] |= u8::from(!missing);
        }
    });
    Ok(valid)
}
