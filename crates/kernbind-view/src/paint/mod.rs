//! Turns a job's data into the pixels of a pane.

mod grid;

use std::sync::Arc;

use kernbind::internal::{download, of_parts, parts};
use kernbind::{Data, Device};
use kernbind_data::{Class, Document, Field};
use kernbind_preview::{Orbit, Quality, Turntable, rank};
use kernbind_runtime::Buffer;
use kernbind_types::HostBytes;

pub use self::grid::{Grid, Look};
use crate::error::Result;

/// What shows where there is nothing, as `0xRRGGBB`.
pub const BACKGROUND: u32 = kernbind_preview::BACKGROUND;

/// A sparse volume is shown with at most so many cells along an axis.
const MOST_CELLS: usize = 384;

/// How the user has chosen to see the data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sight {
    /// The size of each pane, in pixels.
    pub size: [usize; 2],
    /// A grid takes only its zoom and shift.
    pub orbit: Orbit,
    /// By default, what suits the data.
    pub look: Option<Look>,
    /// By default, the middle one.
    pub slice: Option<usize>,
    /// Whether the input is shown beside the result.
    pub compares: bool,
}

/// Rows of pixels, each `0xAARRGGBB`, on any device or on the host.
#[derive(Clone)]
pub struct Picture {
    pub buffer: Buffer,
    pub size: [usize; 2],
}

impl Picture {
    pub fn of_mesh(mesh: &Turntable, sight: &Sight, quality: Quality) -> Result<Self> {
        let pixels = mesh.draw(sight.orbit, sight.size, quality);
        Ok(Self {
            buffer: Buffer::from_bytes(HostBytes::copy_of(bytemuck::cast_slice(&pixels))?),
            size: sight.size,
        })
    }
}

/// Data, ready to be seen in any way.
pub enum Subject {
    /// A picture, a heightfield or a volume, which is painted on its device. A table is the picture of its chart.
    Grid(Box<Grid>),
    /// That is drawn on the host.
    Mesh(Arc<Turntable>),
}

impl Subject {
    /// That of `data`. It takes over the scale and the code of the `earlier` one, where those still suit.
    pub fn new(
        data: &Data,
        scenery: &[Document],
        device: &Device,
        earlier: Option<Self>,
    ) -> Result<Self> {
        let (document, residents) = parts(data);
        let (earlier_grid, earlier_mesh) = match earlier {
            Some(Self::Grid(grid)) => (Some(*grid), None),
            Some(Self::Mesh(mesh)) => (None, Some(mesh)),
            None => (None, None),
        };
        let grid = |data: Data, is_chart| {
            Ok(Self::Grid(
                Grid::new(data, is_chart, device, earlier_grid).into(),
            ))
        };
        let best = document
            .fields
            .iter()
            .zip(residents)
            .min_by_key(|(field, _)| rank(field));
        let has_faces = document
            .topology
            .as_ref()
            .is_some_and(|own| own.has_faces());
        if let Some((field, resident @ Some(_))) =
            best.filter(|(field, _)| !has_faces && is_paintable(field))
        {
            return grid(of_parts(field.clone(), resident.clone()), false);
        }
        let document = download(data)?.without_points(kernbind::internal::REMOVED)?;
        if let Some(mesh) = Turntable::new(&document, scenery, earlier_mesh.as_deref())? {
            return Ok(Self::Mesh(mesh.into()));
        }
        let dense = document
            .fields
            .iter()
            .min_by_key(|field| rank(field))
            .map(as_dense)
            .transpose()?;
        match dense.filter(is_paintable) {
            Some(field) => grid(of_parts(field, None).copy_to(Some(device))?, false),
            None => grid(of_parts(kernbind_preview::preview(&document)?, None), true),
        }
    }

    pub fn paint(&mut self, sight: &Sight) -> Result<Picture> {
        match self {
            Self::Grid(grid) => grid.paint(sight),
            Self::Mesh(mesh) => Picture::of_mesh(mesh, sight, Quality::Quick),
        }
    }

    /// What it is, in a few words.
    pub fn describe(&self) -> String {
        match self {
            Self::Grid(grid) => grid.describe(),
            Self::Mesh(own) => format!(
                "{} points, {} faces",
                own.mesh.topology.points(),
                own.mesh.topology.prims()
            ),
        }
    }

    /// What shows at `pixel`, in words.
    pub fn read(&self, sight: &Sight, pixel: [f32; 2]) -> Result<Option<String>> {
        let turntable = match self {
            Self::Grid(grid) => return grid.read(sight, pixel),
            Self::Mesh(turntable) => turntable,
        };
        let describe = |point: usize| {
            let attribute = |field: &Field| {
                let (array, size) = (
                    field.array().filter(|_| field.class == Class::Point)?,
                    field.tuple_size(),
                );
                Some(format!(
                    "   {} {}",
                    field.name,
                    spell((0..size).map(|part| array.get(point * size + part)))
                ))
            };
            format!(
                "point {point}{}",
                String::from_iter(turntable.mesh.fields.iter().filter_map(attribute))
            )
        };
        Ok(turntable
            .point_at(sight.orbit, sight.size, pixel)
            .map(describe))
    }
}

fn is_paintable(field: &Field) -> bool {
    field.sparse.is_none()
        && field
            .grid
            .is_some_and(|grid| grid.size[1] > 1 && grid.cells() > 0 && grid.channels <= 4)
}

/// `field` with a grid, if it is any kind of one.
fn as_dense(field: &Field) -> Result<Field> {
    let mut dense = match field
        .sparse
        .as_ref()
        .and_then(|sparse| sparse.active_bounds())
    {
        Some([low, high]) => field.densified_by(
            [0, 1, 2].map(|axis| high[axis].abs_diff(low[axis]) as usize / MOST_CELLS + 1),
        )?,
        None => field.clone(),
    };
    dense.grid = kernbind_data::grid_of(&dense, true).ok();
    Ok(dense)
}

/// `numbers` with about five digits each.
pub fn spell(numbers: impl IntoIterator<Item = f64>) -> String {
    let spell = |number: f64| match number.abs() {
        size if size.fract() == 0.0 && size < 1e10 => number.to_string(),
        size @ 1e-3..1e5 => format!("{number:.*}", 4 - size.log10().max(0.0) as usize),
        _ => format!("{number:.3e}"),
    };
    Vec::from_iter(numbers.into_iter().map(spell)).join(", ")
}
