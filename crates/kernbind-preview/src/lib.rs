//! Pictures that show what a document holds, drawn on the host.

#![forbid(unsafe_code)]

mod canvas;
mod chart;
mod contact_sheet;
mod film;
mod relief;
mod scene;
mod sheet;
mod stage;
mod studio;
mod turntable;
mod vector;

use kernbind_data::{Class, Document, Error, Field, Mesh, Result, grid_of};

pub use self::canvas::BACKGROUND;
use self::canvas::Canvas;
pub use self::contact_sheet::{ContactSheet, contact_sheet};
pub use self::film::{Film, as_tensor};
pub use self::relief::LAND;
pub use self::sheet::{GLOW, SIGNED};
pub use self::studio::Quality;
use self::studio::Studio;
pub use self::turntable::{Orbit, Turntable};

/// The length of a preview's longer side, unless another is asked for.
const SIDE: usize = 1280;

/// An 8-bit RGB picture of `document`: a lit view of a mesh or point cloud, shaded relief of a
/// heightfield, slices of a volume, a picture itself, or a chart of a table.
pub fn preview(document: &Document) -> Result<Field> {
    preview_sized(document, SIDE)
}

/// A [`preview`] whose longer side is about `side` pixels.
pub fn preview_sized(document: &Document, side: usize) -> Result<Field> {
    let side = side.clamp(16, 8192);
    let is_full = |field: &&Field| field.array().is_some_and(|array| !array.is_empty());
    if let Some(mesh) = as_mesh(document).filter(|mesh| mesh.topology.points() > 0) {
        return Studio::new(&[&mesh], side)?.render(&[&mesh])?.into_field();
    }
    let field = document
        .fields
        .iter()
        .filter(is_full)
        .min_by_key(|field| rank(field))
        .ok_or_else(nothing)?;
    if let Some(sparse) = &field.sparse {
        let dense = field.densified_by(sheet::strides(sparse, side))?;
        return sheet::slices(&dense, grid_of(&dense, false)?, side)?.into_field();
    }
    let canvas = match grid_of(field, true) {
        Ok(grid) if grid.size[2] > 1 => sheet::slices(field, grid, side)?,
        Ok(grid) if grid.size[1] == 1 && field.grid.is_none() => {
            chart::render(field.numbers()?, side)
        }
        Ok(grid) if grid.channels == 1 && !is_photograph(field) => {
            relief::render(field, grid, side)?
        }
        Ok(grid) => {
            Canvas::of_picture(field, grid, canvas::fit([grid.size[0], grid.size[1]], side))?
        }
        Err(_) => chart::render(field.numbers()?, side),
    };
    canvas.into_field()
}

/// How well `field` shows its document. The least is best.
pub fn rank(field: &Field) -> u8 {
    match (field.class, field.name.as_str()) {
        (Class::Grid, "" | "height" | "density") => 0,
        (Class::Grid, _) => 1,
        _ if field.elements() > 1 => 2,
        _ => 3,
    }
}

/// The mesh or point cloud that `document` is best shown as, if any.
fn as_mesh(document: &Document) -> Option<Mesh> {
    let has_volumes =
        (document.fields.iter()).any(|field| field.grid.is_some() || field.sparse.is_some());
    let mesh = Mesh::of(document)
        .ok()
        .filter(|mesh| mesh.positions().is_ok())?;
    (!has_volumes || mesh.topology.has_faces()).then_some(mesh)
}

/// Whether a `field` of one channel is no heightfield. Eight bits are too few for heights.
pub fn is_photograph(field: &Field) -> bool {
    field.source.as_ref().map_or(field.normalized, |source| {
        source.normalized && source.scalar.size() == 1
    })
}

fn nothing() -> Error {
    Error::mismatch("there is nothing to preview")
}
