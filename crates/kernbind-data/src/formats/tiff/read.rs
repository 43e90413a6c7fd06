//! Opening TIFF: its tags, which pages belong together, and what their samples stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernbind_types::Scalar;
use tiff::tags::{ByteOrder, Tag, Type, ValueBuffer};

use super::description::Description;
use super::file::{File, Reader};
use super::page::{Chunks, Page};
use super::samples::Samples;
use super::{
    COLOR_MAP, EXTRA_SAMPLES, GDAL_NO_DATA, INVERTED, MASK, PALETTE, PROFILE, RGB, Tags, YCBCR,
    color, mask,
};
use crate::formats::FormatTags;
use crate::medium::Medium;
use crate::{Array, Document, Error, Field, Format, Grid, Lazy, Result, exif, limits, picture};

/// What a page's `NewSubfileType` may say of it.
const IS_OVERVIEW: u32 = 1;
const IS_MASK: u32 = 4;

/// The pages that are like the first, and its mask.
struct Pages {
    slices: Vec<Chunks>,
    mask: Option<(Page, Chunks)>,
    others: usize,
}

pub fn open(medium: &Medium, path: Option<&Path>) -> Result<Document> {
    let (mut file, mut document) = (File::new(medium)?, Document::default());
    let mut reader = file.reader()?;
    let photometric = file.relabel(&mut reader, 0)?;
    let mut tags = read_tags(&mut reader, photometric)?;
    let orientation = reader.find_tag_unsigned(Tag::Orientation)?.unwrap_or(1);
    let to_rgb = (photometric == YCBCR)
        .then(|| color::Ycbcr::of(&mut reader))
        .transpose()?;
    let page = Page::of(&mut reader, file.length)?;
    let pages = find_pages(&mut file, &mut reader, page, photometric)?;
    if pages.others > 0 {
        (document.warnings).push(format!(
            "pages that are unlike the first are not read ({} of them)",
            pages.others
        ));
    }

    // ImageJ and tifffile may give only the first of many slices a page.
    let description = Description::of(&tags, page);
    let is_run = matches!(&pages.slices[..], [only] if only.start(page).is_some());
    let fits = |count: &usize| {
        count
            .checked_mul(page.height * page.row_bytes())
            .is_some_and(|bytes| bytes as u64 <= file.length)
    };
    let depth = description
        .pages
        .filter(|count| is_run && *count > 0 && fits(count))
        .unwrap_or(pages.slices.len());
    if let Some(doubt) = description
        .doubt
        .clone()
        .filter(|_| description.stack.is_none() || description.pages != Some(depth))
    {
        document.warnings.push(doubt);
    } else if let Some(told) = description.pages.filter(|&told| told != depth) {
        document.warnings.push(format!(
            "its description tells of {told} page(s), but {depth} are read, each as a slice"
        ));
    }
    let has_new_layout =
        pages.slices[0].planes > 1 || page.bits < 8 || orientation != 1 || photometric == YCBCR;
    if has_new_layout || !document.warnings.is_empty() || depth != pages.slices.len() {
        tags.is_rearranged = true;
    }

    let no_data = tags
        .text(GDAL_NO_DATA)
        .and_then(|text| text.parse::<f64>().ok());
    let samples = Samples {
        file: file.clone(),
        page,
        slices: pages.slices,
        blank: no_data.unwrap_or(0.0),
    };
    let keeps_values = tags.is_georeferenced() && page.channels == 1;
    let mut lazy = colors(samples.lazy(depth)?, page, &mut tags, keeps_values, to_rgb)?;
    let (scalar, channels) = (lazy.scalar(), lazy.axes().0[3]);
    let is_picture = matches!(scalar, Scalar::U8 | Scalar::U16) && !keeps_values;
    tags.inverted = photometric == INVERTED && is_picture && no_data.is_none();
    if tags.inverted {
        lazy = lazy.map_cells(scalar, channels, move |cells, _| {
            color::invert(cells, channels)
        })?;
    }

    let mask = match pages.mask.filter(|_| depth == 1) {
        Some((page, chunks)) => Some(
            Samples {
                file,
                page,
                slices: vec![chunks],
                blank: 0.0,
            }
            .lazy(1)?,
        ),
        None => path
            .filter(|_| depth == 1)
            .map(|path| sidecar_mask(path, page))
            .transpose()?
            .flatten(),
    };
    tags.has_mask = mask.is_some();
    document
        .warnings
        .extend(path.and_then(|path| unread_sidecar(path, &tags)));
    let mut valid = None;
    if let Some(marker) = no_data {
        let [watched, flags] = mask::by_marker(lazy, marker)?;
        (lazy, valid) = (watched, Some(flags));
    }
    if let Some(mask) = mask {
        valid = Some(mask::by_mask(mask, valid)?);
    }

    let grid = Grid {
        size: [page.width, page.height, depth],
        channels,
    };
    let mut field = upright("", grid, lazy, orientation)?;
    let valid = valid
        .map(|valid| {
            upright(
                "valid",
                Grid {
                    channels: 1,
                    ..grid
                },
                valid,
                orientation,
            )
        })
        .transpose()?;
    field.normalized = is_picture && depth == 1;
    field.gray_alpha =
        channels == 2 && matches!(tags.numbers::<u16>(EXTRA_SAMPLES, Type::SHORT)[..], [1 | 2]);
    let mut meaning = tags.meaning(channels);
    meaning.stack = description.stack.filter(|stack| stack.pages() == depth);
    field.transform = tags.transform();
    if !tags.is_georeferenced() {
        (field.transform, meaning.unit) = (description.transform, description.unit);
    }
    tags.described = field.transform;
    let profile = tags.kept.remove(&PROFILE).map(|(_, bytes)| bytes);
    let own = picture::Tags {
        profile,
        exif: None,
        own: FormatTags::Tiff(tags),
    };
    let mut field = field.stored_with(Format::Tiff, own);
    if let Some(source) = &mut field.source {
        (source.no_data, source.meaning) = (no_data, meaning);
        source.valid = valid.as_ref().map(|valid| valid.values.clone());
    }
    let valid = valid.map(|valid| Field {
        transform: field.transform,
        ..valid
    });
    document.fields = [field].into_iter().chain(valid).collect();
    Ok(document)
}

/// `samples` as the colours that they stand for, unless a raster `keeps_values`.
fn colors(
    samples: Lazy,
    page: Page,
    tags: &mut Tags,
    keeps_values: bool,
    to_rgb: Option<color::Ycbcr>,
) -> Result<Lazy> {
    let (palette, channels) = (tags.numbers(COLOR_MAP, Type::SHORT), page.channels);
    match (tags.photometric, to_rgb) {
        // A map's classes and a microscope's intensities are worth more than their colours.
        (PALETTE, _) if !keeps_values && !tags.is_imagej() => {
            (tags.photometric, tags.is_rearranged) = (RGB, true);
            samples.map_cells(Scalar::U8, channels + 2, move |cells, _| {
                color::look_up(&cells, channels, &palette)
            })
        }
        (PALETTE, _) if page.bits < 8 => {
            tags.set_numbers(COLOR_MAP, Type::SHORT, &color::widen(&palette));
            Ok(samples)
        }
        (_, Some(to_rgb)) if page.scalar == Scalar::U8 && channels == 3 => {
            samples.map_cells(Scalar::U8, 3, move |cells, _| to_rgb.convert(cells))
        }
        (_, Some(_)) => Err(Error::unsupported(
            "only 8-bit YCbCr is supported; save the picture as RGB",
        )),
        _ if page.bits < 8 && !keeps_values => {
            let step = u8::MAX / ((1 << page.bits) - 1);
            samples.map_cells(Scalar::U8, channels, move |mut cells: Array, _| {
                cells
                    .bytes_mut()?
                    .iter_mut()
                    .for_each(|value| *value *= step);
                Ok(cells)
            })
        }
        _ => Ok(samples),
    }
}

/// The field of `cells`. One that must be turned is read at once.
fn upright(name: &str, grid: Grid, cells: Lazy, orientation: u16) -> Result<Field> {
    if !(2..=8).contains(&orientation) {
        return Ok(Field::lazy_grid(name, grid, cells));
    }
    let (grid, array) = exif::upright(grid, cells.load()?, orientation)?;
    Field::new_grid(name, grid, array)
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

/// `reader` is on the `first` page, whose samples stand for `photometric`.
fn find_pages(
    file: &mut File,
    reader: &mut Reader,
    first: Page,
    photometric: u16,
) -> Result<Pages> {
    let palette = |reader: &mut Reader| reader.find_tag_unsigned_vec::<u16>(Tag::ColorMap).ok();
    let first_palette = palette(reader);
    let mut pages = Pages {
        slices: vec![Chunks::of(reader, first, 0)?],
        mask: None,
        others: 0,
    };
    let mut index = 0;
    while reader.more_images() {
        index += 1;
        limits::check_count(index, limits::PAGES, "pages")?;
        reader.next_image()?;
        let kind = reader
            .find_tag_unsigned::<u32>(Tag::NewSubfileType)?
            .unwrap_or(0);
        if kind & IS_OVERVIEW != 0 {
            continue;
        }
        match (file.relabel(reader, index)?, Page::of(reader, file.length)) {
            (MASK, Ok(page)) if pages.mask.is_none() && masks(page, first) => {
                pages.mask = Some((page, Chunks::of(reader, page, index)?))
            }
            (own, Ok(page))
                if kind & IS_MASK == 0
                    && (own, page) == (photometric, first)
                    && palette(reader) == first_palette =>
            {
                pages.slices.push(Chunks::of(reader, page, index)?)
            }
            _ => pages.others += 1,
        }
    }
    pages.others += usize::from(pages.mask.is_some() && pages.slices.len() > 1);
    Ok(pages)
}

/// Whether `mask` has a byte or less for each pixel of `page`.
fn masks(mask: Page, page: Page) -> bool {
    (mask.width, mask.height, mask.channels, mask.scalar)
        == (page.width, page.height, 1, Scalar::U8)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The mask that GDAL keeps beside the raster at `path`, if there is one.
fn sidecar_mask(path: &Path, raster: Page) -> Result<Option<Lazy>> {
    let path = with_suffix(path, ".msk");
    let open = || {
        let mut file = File::new(&Medium::File(Arc::new(std::fs::File::open(&path)?)))?;
        let mut reader = file.reader()?;
        file.relabel(&mut reader, 0)?;
        let page = Page::of(&mut reader, file.length)?;
        if !masks(page, raster) {
            return Err(Error::mismatch(
                "this is not one mask of its raster's size; remove it if it is stale",
            ));
        }
        let slices = vec![Chunks::of(&mut reader, page, 0)?];
        let mut mask = Samples {
            file,
            page,
            slices,
            blank: 0.0,
        }
        .lazy(1)?;
        mask.in_file(&path);
        Ok(mask)
    };
    path.is_file()
        .then(|| open().map_err(|error| error.in_file(&path)))
        .transpose()
}

/// A warning of a file beside `path` that says more of it, if there is one.
fn unread_sidecar(path: &Path, tags: &Tags) -> Option<String> {
    let says_more = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        ["<GeoTransform", "<SRS", "<NoDataValue", "<Scale", "<Offset"]
            .iter()
            .any(|mark| text.contains(mark))
    };
    let world =
        Some(path.with_extension("tfw")).filter(|own| !tags.is_georeferenced() && own.is_file());
    let notes = Some(with_suffix(path, ".aux.xml")).filter(|own| own.is_file() && says_more(own));
    let name = world.or(notes)?.file_name()?.display().to_string();
    Some(format!(
        "what {name} says of it is not read; `gdal_translate` puts that into the TIFF itself"
    ))
}
