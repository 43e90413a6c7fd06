//! Reading TIFF.

use std::io::Cursor;

use kernbind_types::Scalar;
use tiff::ColorType;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, SampleFormat, Tag, Type, ValueBuffer};

use super::{COLOR_MAP, EXTRA_SAMPLES, GDAL_NO_DATA, GRAY, PALETTE, PROFILE, RGB, Tags, YCBCR};
use crate::formats::FormatTags;
use crate::number::{self, Number};
use crate::read::Input;
use crate::{Array, Document, Error, Field, Format, Grid, Result, exif, limits, picture, strided};

type Reader<'a> = Decoder<&'a mut dyn Input>;

const PHOTOMETRIC: u16 = 262;
const OVERVIEW: u32 = 1;
const MASK: u32 = 4;

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let length = input.remaining()?;
    let photometric = open(input, length)?.get_tag_unsigned(Tag::PhotometricInterpretation)?;
    if photometric != PALETTE {
        return decode(open(input, length)?, length, photometric);
    }
    // The crate refuses palettes, but reads the same indices when they are called grey.
    input.rewind()?;
    let mut bytes = input.rest()?;
    if let Some((value, _)) = exif::find_short(&bytes, PHOTOMETRIC) {
        let gray = if bytes[0] == b'M' {
            GRAY.to_be_bytes()
        } else {
            GRAY.to_le_bytes()
        };
        bytes[value..value + 2].copy_from_slice(&gray);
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
    let page = Page::of(&mut reader)?;
    let slices = find_slices(&mut reader, page, &mut document.warnings)?;

    let mut grid = Grid {
        size: [page.width, page.height, slices.len()],
        channels: page.channels,
    };
    let size = Array::byte_size(page.scalar, &grid.shape())?;
    limits::check_unpacked(size, length)?;
    if !tags.compressed {
        limits::check_stored(size / 8 * page.bits.min(8), length)?;
    }
    let mut array = Array::zeroed(page.scalar, &grid.shape())?;
    for (&index, bytes) in slices
        .iter()
        .zip(array.bytes_mut()?.chunks_mut((size / slices.len()).max(1)))
    {
        reader.seek_to_image(index)?;
        page.read(&mut reader, bytes)?;
    }

    let keeps_values = tags.is_georeferenced() && page.channels == 1;
    match photometric {
        // On a map the indices are classes, and worth more than their colours.
        PALETTE if !keeps_values => {
            array = look_up(&array, &tags.numbers(COLOR_MAP, Type::SHORT))?;
            (grid.channels, tags.photometric) = (3, RGB);
        }
        YCBCR if page.scalar == Scalar::U8 && page.channels == 3 => to_rgb(array.bytes_mut()?),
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
    let (grid, array) = exif::upright(grid, array, orientation)?;

    let no_data = tags
        .text(GDAL_NO_DATA)
        .and_then(|text| text.parse::<f64>().ok());
    let valid = no_data
        .map(|marker| find_valid(&array, grid, marker))
        .transpose()?;
    let mut field = Field::new_grid("", grid, array)?;
    field.normalized = matches!(page.scalar, Scalar::U8 | Scalar::U16) && !keeps_values;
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
fn find_slices(reader: &mut Reader, first: Page, warnings: &mut Vec<String>) -> Result<Vec<usize>> {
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
            0 if Page::of(reader).is_ok_and(|page| page == first) => slices.push(index),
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

#[derive(Clone, Copy, PartialEq)]
struct Page {
    width: usize,
    height: usize,
    channels: usize,
    bits: usize,
    scalar: Scalar,
}

impl Page {
    fn of(reader: &mut Reader) -> Result<Self> {
        let (width, height) = reader.dimensions()?;
        let color = reader.colortype()?;
        let bits = usize::from(color.bit_depth());
        let channels = usize::from(color.num_samples());
        if matches!(
            color,
            ColorType::CMYK(_) | ColorType::CMYKA(_) | ColorType::Lab(_)
        ) {
            return Err(Error::unsupported(
                "CMYK and Lab colours are not supported; save the picture as RGB",
            ));
        }
        if reader
            .find_tag_unsigned(Tag::SamplesPerPixel)?
            .is_some_and(|samples: usize| samples != channels)
        {
            return Err(Error::unsupported(
                "RGB with further bands besides alpha is not supported; \
                 mark the bands as grey, with `gdal_translate -co PHOTOMETRIC=MINISBLACK`",
            ));
        }
        let format = reader.image_buffer_layout()?.sample_format;
        let matches = |scalar: &Scalar| {
            let size = if matches!(bits, 1 | 2 | 4) && format == SampleFormat::Uint {
                8
            } else {
                bits
            };
            scalar.size() * 8 == size && super::write::sample_format(*scalar) == format
        };
        let scalar = Scalar::ALL.into_iter().find(matches).ok_or_else(|| {
            Error::unsupported(format!(
                "{bits}-bit samples of this kind are not supported; save them with 8, 16 or 32 bits"
            ))
        })?;
        Ok(Self {
            width: width as usize,
            height: height as usize,
            channels,
            bits,
            scalar,
        })
    }

    /// Reads the current page as interleaved samples of whole bytes.
    fn read(self, reader: &mut Reader, bytes: &mut [u8]) -> Result<()> {
        for tag in [Tag::StripByteCounts, Tag::TileByteCounts] {
            if reader
                .find_tag_unsigned_vec::<u64>(tag)?
                .is_some_and(|sizes| sizes.contains(&0))
            {
                return Err(Error::unsupported(
                    "sparse TIFFs are not supported; rewrite this one with gdal_translate",
                ));
            }
        }
        let layout = reader.image_buffer_layout()?;
        if layout.planes == 1 && self.bits >= 8 {
            return Ok(reader.read_image_bytes(bytes)?);
        }
        if self.bits >= 8 {
            return self.read_planes(reader, bytes);
        }
        if layout.planes > 1 {
            return Err(Error::unsupported(
                "separate planes of fewer than 8 bits are not supported; save them with 8",
            ));
        }
        let mut stored = Array::zeroed(Scalar::U8, &[layout.complete_len])?;
        reader.read_image_bytes(stored.bytes_mut()?)?;
        let row_samples = self.width * self.channels;
        let samples = stored
            .bytes()
            .chunks((row_samples * self.bits).div_ceil(8))
            .flat_map(|row| {
                (0..row_samples)
                    .map(|x| x * self.bits)
                    .map(|bit| row[bit / 8] << (bit % 8) >> (8 - self.bits))
            });
        bytes
            .iter_mut()
            .zip(samples)
            .for_each(|(to, from)| *to = from);
        Ok(())
    }

    /// Goes chunk by chunk, since the crate overruns every tiled plane but the first.
    fn read_planes(self, reader: &mut Reader, bytes: &mut [u8]) -> Result<()> {
        let (size, (width, height)) = (self.scalar.size(), reader.chunk_dimensions());
        let (width, height) = (width as usize, height as usize);
        let across = self.width.div_ceil(width);
        let each_plane = across * self.height.div_ceil(height);
        for chunk in 0..each_plane * self.channels {
            let (left, top) = (chunk % across * width, chunk % each_plane / across * height);
            let mut stored = reader.read_chunk(chunk as u32)?;
            let stored = stored.as_buffer(0);
            let rows = stored
                .as_bytes()
                .chunks(width.min(self.width - left) * size);
            for (y, row) in (top..self.height).zip(rows.take(height)) {
                let first = (y * self.width + left) * self.channels + chunk / each_plane;
                strided::copy(
                    size,
                    row,
                    size,
                    &mut bytes[first * size..],
                    self.channels * size,
                );
            }
        }
        Ok(())
    }
}

/// The colours of palette `indices`. The palette lists all reds, then all greens, then all blues.
fn look_up(indices: &Array, palette: &[u16]) -> Result<Array> {
    let colors: Vec<u8> = palette.iter().map(|value| (value >> 8) as u8).collect();
    if colors.is_empty() || !colors.len().is_multiple_of(3) {
        return Err(Error::damaged("the TIFF's palette is missing"));
    }
    let picks = (0..indices.len()).map(|index| indices.get(index) as usize);
    strided::transpose(&Array::vector(colors)?, 3)?.gather(&[indices.len(), 3], 3, picks)
}

/// From JPEG's full-range YCbCr.
fn to_rgb(bytes: &mut [u8]) {
    for pixel in bytes.as_chunks_mut::<3>().0 {
        let [luma, blue, red] = pixel.map(f64::from);
        let (blue, red) = (blue - 128.0, red - 128.0);
        *pixel = [
            1.402 * red,
            -0.344_136 * blue - 0.714_136 * red,
            1.772 * blue,
        ]
        .map(|chroma| u8::from_f64(luma + chroma));
    }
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
