//! Writing TIFF: the source's tags, made true of what is written now.

use kernbind_types::Scalar;
use tiff::tags::Type;

use super::{
    COLOR_MAP, EXTRA_SAMPLES, GDAL_NO_DATA, GRAY, INVERTED, PALETTE, PROFILE, Pages, RGB, Tags,
    mask,
};
use crate::depth::Conversion;
use crate::formats::{FormatTags, Layout, Windows};
use crate::range::Spread;
use crate::write::Output;
use crate::writing::Writing;
use crate::{Array, Class, Document, Field, Grid, Result, Window, picture, range};

const UNASSOCIATED_ALPHA: u16 = 2;

pub fn write(output: &mut dyn Output, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut field = writing.only_field(document)?.clone();
    let grid = picture::grid_of(&field, true)?;
    field.grid = Some(grid);
    // A kernel that fills holes says so by writing `valid`.
    let own = range::source_mask(&field).cloned();
    let written = document.field(Class::Grid, "valid");
    let written = written.filter(|valid| {
        own.is_some()
            && valid.grid
                == Some(Grid {
                    channels: 1,
                    ..grid
                })
    });
    let valid = match written
        .map(|valid| valid.numbers_as(Scalar::U8))
        .transpose()?
        .or(own)
    {
        Some(valid) => Some(valid),
        None => holes(&field)?,
    };
    let valid = valid.as_ref();
    let conversion = Conversion::new(&field, &|| Spread::of(&field, valid), &Scalar::ALL, writing)?;
    let layout = Layout {
        field: &field,
        grid,
        block: grid.size,
        conversion,
    };
    let mut pages = Box::new(Pages::begin(output, layout, writing)?);
    pages.put(
        output,
        Window::whole(grid.size),
        conversion.apply(&field, valid, writing)?,
        valid,
    )?;
    pages.finish(output)
}

/// Which cells of `field` are not NaN, if its source had a mask. Resizing marks holes in that way.
pub fn holes(field: &Field) -> Result<Option<Array>> {
    let own = field.source.as_ref().map(|source| &source.tags.own);
    let has_mask = matches!(own, Some(FormatTags::Tiff(tags)) if tags.has_mask);
    has_mask
        .then(|| mask::find_valid(field.numbers()?, field.tuple_size(), f64::NAN))
        .transpose()
}

pub(super) fn update_tags(layout: Layout, writing: &mut Writing) -> Tags {
    let Layout {
        field,
        grid,
        conversion: stored,
        ..
    } = layout;
    let picture::Tags { profile, own, .. } = picture::tags_for(field, grid.channels, writing);
    let (mut tags, old_grid) = match (own, field.source.as_ref().and_then(|source| source.grid)) {
        (FormatTags::Tiff(tags), Some(old_grid)) => (tags, Some(old_grid)),
        _ => (Tags::default(), None),
    };
    let same_type = field
        .source
        .as_ref()
        .is_some_and(|source| source.scalar == stored.scalar);
    let same_bands = old_grid.is_some_and(|old| old.channels == grid.channels);
    let whole_palette = tags.numbers::<u16>(COLOR_MAP, Type::SHORT).len() as u64
        == 3 << (8 * stored.scalar.size().min(4));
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
    tags.describe(field, grid, stored.scalar, writing);
    tags.update_metadata(&stored.meaning(field), same_bands, grid.channels);
    if let Some(marker) = stored.no_data.filter(|_| !same_type || old_grid.is_none()) {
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
