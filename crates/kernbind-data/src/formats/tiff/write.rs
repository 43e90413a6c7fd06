//! Writing TIFF: in strips, with Deflate if the source was compressed.

use std::borrow::Cow;
use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use kernbind_types::Scalar;
use tiff::Directory;
use tiff::encoder::{TiffEncoder, TiffKind};
use tiff::tags::{Tag, Type};

use super::{
    COLOR_MAP, DESCRIPTION, EXTRA_SAMPLES, GDAL_METADATA, GDAL_NO_DATA, GRAY, INVERTED, PALETTE,
    PROFILE, RGB, Tags, color, sample_format,
};
use crate::formats::FormatTags;
use crate::write::Output;
use crate::writing::Writing;
use crate::{
    Array, Class, Document, Error, Field, Grid, Result, depth, limits, parallel, picture, range,
};

const STRIP_BYTES: usize = 1 << 18;
/// From this size on, 32-bit offsets might not reach the end of the file.
const BIG_BYTES: u64 = 0xf000_0000;
const DEFLATE: u16 = 8;
const UNASSOCIATED_ALPHA: u16 = 2;

pub fn write(output: &mut dyn Output, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut field = writing.only_field(document)?.clone();
    let grid = picture::grid_of(&field, true)?;
    field.grid = Some(grid);
    if field.numbers()?.is_empty() {
        return Err(Error::mismatch(format!(
            "{} is empty, which TIFF cannot be; use .npy",
            field.label()
        )));
    }
    limits::check_count(grid.channels, u16::MAX.into(), "channels")?;
    limits::check_count(
        grid.size[0].max(grid.size[1]),
        limits::ELEMENTS,
        "pixels along one side",
    )?;

    // A kernel that fills holes says so by writing `valid`.
    let valid = document
        .field(Class::Grid, "valid")
        .filter(|valid| {
            range::source_mask(&field).is_some()
                && valid.grid
                    == Some(Grid {
                        channels: 1,
                        ..grid
                    })
        })
        .map(|valid| valid.numbers_as(Scalar::U8))
        .transpose()?;
    let mut stored = depth::store(&field, valid.as_ref(), &Scalar::ALL, writing)?;
    let tags = update_tags(&field, grid, &stored, writing);
    if tags.photometric == INVERTED && tags.inverted {
        color::invert(&mut stored.array, grid.channels)?;
    }
    if stored.array.bytes().len() as u64 >= BIG_BYTES {
        write_pages(TiffEncoder::new_big(output)?, grid, &stored.array, &tags)
    } else {
        write_pages(TiffEncoder::new(output)?, grid, &stored.array, &tags)
    }
}

/// The source's tags, made true of what is written now.
fn update_tags(field: &Field, grid: Grid, stored: &depth::Stored, writing: &mut Writing) -> Tags {
    let picture::Tags { profile, own, .. } = picture::tags_for(field, grid.channels, writing);
    let (mut tags, old_grid) = match (own, field.source.as_ref().and_then(|source| source.grid)) {
        (FormatTags::Tiff(tags), Some(old_grid)) => (tags, Some(old_grid)),
        _ => (Tags::default(), None),
    };
    let same_type = field
        .source
        .as_ref()
        .is_some_and(|source| source.scalar == stored.array.scalar());
    let same_bands = old_grid.is_some_and(|old| old.channels == grid.channels);
    let whole_palette = tags.numbers::<u16>(COLOR_MAP, Type::SHORT).len() as u64
        == 3 << (8 * stored.array.scalar().size().min(4));
    tags.photometric = match tags.photometric {
        PALETTE if same_type && same_bands && whole_palette => PALETTE,
        INVERTED if same_type && same_bands => INVERTED,
        GRAY | INVERTED if same_bands => GRAY,
        RGB if same_bands => RGB,
        _ if matches!(grid.channels, 3 | 4) => RGB,
        _ => GRAY,
    };
    if tags.photometric != PALETTE {
        tags.kept.remove(&COLOR_MAP);
    }
    let extra = grid.channels - if tags.photometric == RGB { 3 } else { 1 };
    // OpenCV leaves its alpha unmarked, and would multiply the colours by one that is marked.
    if !same_bands {
        let meaning = if range::alpha_channel(field).is_some() && extra == 1 {
            UNASSOCIATED_ALPHA
        } else {
            0
        };
        tags.set_numbers(EXTRA_SAMPLES, Type::SHORT, &vec![meaning; extra]);
    }
    if old_grid != Some(grid) || !same_type {
        tags.forget_layout();
    }
    if let Some(metadata) = tags.text(GDAL_METADATA) {
        let current = |line: &&str| {
            !line.contains("\"STATISTICS_") && (same_bands || !line.contains(" sample="))
        };
        tags.set_text(
            GDAL_METADATA,
            &metadata
                .lines()
                .filter(current)
                .collect::<Vec<_>>()
                .join("\n"),
        );
    }
    if let Some(marker) = stored.no_data.filter(|_| !same_type) {
        let text = if marker.abs() < 1e15 {
            marker.to_string()
        } else {
            format!("{marker:e}")
        };
        tags.set_text(GDAL_NO_DATA, &text.to_lowercase());
    }
    if let Some(profile) = profile {
        tags.kept.insert(PROFILE, (Type::UNDEFINED, profile));
    }
    let old_size = old_grid.unwrap_or(grid).size;
    tags.place(
        field.transform,
        [0, 1].map(|axis| grid.size[axis] as f64 / old_size[axis] as f64),
    );
    tags.kept.retain(|_, (_, bytes)| !bytes.is_empty());
    tags
}

fn write_pages<K: TiffKind>(
    mut encoder: TiffEncoder<&mut dyn Output, K>,
    grid: Grid,
    array: &Array,
    tags: &Tags,
) -> Result<()> {
    let ([width, height, depth], scalar) = (grid.size, array.scalar());
    let row_bytes = width * grid.channels * scalar.size();
    let strip_rows = (STRIP_BYTES / row_bytes).clamp(1, height);
    let strips: Vec<&[u8]> = array
        .bytes()
        .chunks(height * row_bytes)
        .flat_map(|page| page.chunks(strip_rows * row_bytes))
        .collect();
    let mut strips = match tags.compressed {
        true => parallel::map(strips.into_iter(), pack)
            .into_iter()
            .collect::<Result<_>>()?,
        false => strips.into_iter().map(Cow::from).collect::<Vec<_>>(),
    };
    let (mut offsets, mut sizes) = (Vec::new(), Vec::new());
    let each_page = height.div_ceil(strip_rows);
    for index in 0..depth {
        let mut directory = encoder.image_directory()?;
        // The first page writes the strips of all, since ImageJ reads a stack as one run of bytes.
        for strip in strips.drain(..) {
            offsets.push(K::convert_offset(directory.write_data(&*strip)?)?);
            sizes.push(K::convert_offset(strip.len() as u64)?);
        }
        let own = index * each_page..(index + 1) * each_page;
        directory.write_tag(Tag::ImageWidth, width as u32)?;
        directory.write_tag(Tag::ImageLength, height as u32)?;
        directory.write_tag(Tag::SamplesPerPixel, grid.channels as u16)?;
        directory.write_tag(
            Tag::BitsPerSample,
            &vec![8 * scalar.size() as u16; grid.channels][..],
        )?;
        directory.write_tag(
            Tag::SampleFormat,
            &vec![sample_format(scalar); grid.channels][..],
        )?;
        directory.write_tag(Tag::PhotometricInterpretation, tags.photometric)?;
        directory.write_tag(Tag::PlanarConfiguration, 1_u16)?;
        directory.write_tag(Tag::Compression, if tags.compressed { DEFLATE } else { 1 })?;
        directory.write_tag(Tag::RowsPerStrip, strip_rows as u32)?;
        directory.write_tag(Tag::StripOffsets, K::convert_slice(&offsets[own.clone()]))?;
        directory.write_tag(Tag::StripByteCounts, K::convert_slice(&sizes[own]))?;
        let mut kept = Directory::empty();
        for (&tag, (kind, bytes)) in tags
            .kept
            .iter()
            .filter(|(tag, _)| index == 0 || **tag != DESCRIPTION)
        {
            kept.extend([(
                Tag::from_u16_exhaustive(tag),
                directory.write_entry_bytes(*kind, bytes)?,
            )]);
        }
        directory.extend_from(&kept);
        directory.finish()?;
    }
    Ok(())
}

fn pack(strip: &[u8]) -> Result<Cow<'_, [u8]>> {
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(strip)?;
    Ok(packer.finish()?.into())
}
