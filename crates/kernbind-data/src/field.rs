//! One named piece of data: a picture, a volume, an attribute or a group.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use kernbind_types::Scalar;

use crate::number::full_scale;
use crate::picture::Tags;
use crate::{Array, Error, Format, Result};

/// What a field has one value for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Each pixel or voxel; also a bare array, whose meaning is left open.
    Grid,
    /// Each point.
    Point,
    /// Each corner of each face.
    Vertex,
    /// Each face or other primitive.
    Prim,
    /// The whole: one row, or a table of them.
    Detail,
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Grid => "grid",
            Self::Point => "point",
            Self::Vertex => "vertex",
            Self::Prim => "prim",
            Self::Detail => "detail",
        })
    }
}

/// A field's contents. Attributes have the shape `[elements]` or `[elements, tuple size]`.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The same count of numbers for each element.
    Array(Array),
    /// A list of numbers for each element.
    List {
        /// Where each list starts among the rows of `items`, and where the last ends; `int32`.
        offsets: Array,
        /// The lists, joined.
        items: Array,
    },
    /// A string for each element. Kernels cannot read these; they are kept for writing.
    Text {
        /// The distinct strings.
        strings: Arc<[String]>,
        /// Each element's index into `strings`, or -1 for none; `int32`.
        indices: Array,
    },
}

impl Values {
    /// The rows that `picks` names, in that order. One out of range is zero or empty.
    pub(crate) fn select(&self, picks: &[usize]) -> Result<Self> {
        let rows = |array: &Array, picks: &[usize]| {
            let shape = [&[picks.len()], array.shape().get(1..).unwrap_or_default()].concat();
            array.gather(&shape, array.row_len(), picks.iter().copied())
        };
        Ok(match self {
            Self::Array(array) => rows(array, picks)?.into(),
            Self::List { offsets, items } => {
                let (mut ends, mut entries) = (vec![0], Vec::new());
                let offsets = offsets.as_slice::<i32>()?;
                for &pick in picks {
                    if let Some(&[start, end, ..]) = offsets.get(pick..) {
                        entries.extend(start as usize..end as usize);
                    }
                    ends.push(entries.len() as i32);
                }
                Self::List {
                    offsets: Array::vector(ends)?,
                    items: rows(items, &entries)?,
                }
            }
            Self::Text {
                strings,
                indices: old,
            } => {
                let mut indices = rows(old, picks)?;
                for (row, &pick) in indices
                    .as_mut_slice()?
                    .chunks_mut(old.row_len().max(1))
                    .zip(picks)
                {
                    if pick >= old.rows() {
                        row.fill(-1);
                    }
                }
                Self::Text {
                    strings: strings.clone(),
                    indices,
                }
            }
        })
    }

    /// One string for each of `texts`.
    pub(crate) fn from_strings<'a>(
        texts: impl IntoIterator<Item = Option<&'a str>>,
    ) -> Result<Self> {
        let (mut known, mut strings) = (HashMap::new(), Vec::new());
        let mut index = |text: &'a str| {
            *known.entry(text).or_insert_with(|| {
                strings.push(text.to_owned());
                strings.len() as i32 - 1
            })
        };
        let indices = Array::vector(
            texts
                .into_iter()
                .map(|text| text.map_or(-1, &mut index))
                .collect(),
        )?;
        Ok(Self::Text {
            strings: strings.into(),
            indices,
        })
    }

    /// The string at `index`, if these are strings and there is one.
    pub fn string(&self, index: usize) -> Option<&str> {
        let Self::Text { strings, indices } = self else {
            return None;
        };
        let index = *indices.as_slice::<i32>().ok()?.get(index)?;
        strings
            .get(usize::try_from(index).ok()?)
            .map(String::as_str)
    }

    /// Checks that the offsets of lists stay within their items.
    pub(crate) fn check(&self) -> Result<()> {
        if let Self::List { offsets, items } = self {
            let offsets = offsets.as_slice::<i32>()?;
            if offsets.first() != Some(&0)
                || !offsets.is_sorted()
                || offsets.last() != Some(&(items.rows() as i32))
            {
                return Err(Error::mismatch(
                    "list offsets must rise from 0 to the number of items",
                ));
            }
        }
        Ok(())
    }
}

impl From<Array> for Values {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

/// The extent of a picture or volume, stored `[z][y][x][channel]` with a picture's top row first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// Cells along x, y and z. A picture has one slice.
    pub size: [usize; 3],
    /// Numbers in each cell.
    pub channels: usize,
}

impl Grid {
    /// The grid of a picture.
    pub fn flat(width: usize, height: usize, channels: usize) -> Self {
        Self {
            size: [width, height, 1],
            channels,
        }
    }

    /// How many pixels or voxels there are.
    pub fn cells(&self) -> usize {
        self.size.iter().product()
    }

    /// The shape as NumPy users expect it: `[z, y, x, channels]` without a `z` or `channels` of 1.
    pub fn shape(&self) -> Vec<usize> {
        let [x, y, z] = self.size;
        let unless_one = |length: usize| (length != 1).then_some(length);
        [unless_one(z), Some(y), Some(x), unless_one(self.channels)]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// From a grid's index space, where cell centres lie at +0.5, to world space.
///
/// Row-major, for row vectors: the translation is in elements 12 to 14.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform(pub [f64; 16]);

impl Transform {
    /// World space is index space.
    pub const IDENTITY: Self = Self::new([[1., 0., 0.], [0., 1., 0.], [0., 0., 1.]], [0.; 3]);

    /// From one cell's three edges and the outer corner of the first cell.
    pub const fn new([x, y, z]: [[f64; 3]; 3], corner: [f64; 3]) -> Self {
        let w = corner;
        Self([
            x[0], x[1], x[2], 0., y[0], y[1], y[2], 0., z[0], z[1], z[2], 0., w[0], w[1], w[2], 1.,
        ])
    }

    /// One cell's three edges.
    pub fn axes(&self) -> [[f64; 3]; 3] {
        [0, 4, 8].map(|row| [0, 1, 2].map(|column| self.0[row + column]))
    }

    /// The lengths of one cell's edges.
    pub fn voxel_size(&self) -> [f64; 3] {
        self.axes().map(|[x, y, z]| x.hypot(y).hypot(z))
    }

    /// Transforms a position.
    pub fn apply(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [0, 1, 2]
            .map(|at| x * self.0[at] + y * self.0[4 + at] + z * self.0[8 + at] + self.0[12 + at])
    }

    /// The way back, unless the cells are flat.
    pub fn inverse(&self) -> Option<Self> {
        let at = |row: usize, column: usize| self.0[row % 3 * 4 + column % 3];
        let cofactor = |row: usize, column: usize| {
            at(row + 1, column + 1) * at(row + 2, column + 2)
                - at(row + 1, column + 2) * at(row + 2, column + 1)
        };
        let determinant: f64 = (0..3)
            .map(|column| at(0, column) * cofactor(0, column))
            .sum();
        let axes = [0, 1, 2].map(|row| [0, 1, 2].map(|column| cofactor(column, row) / determinant));
        let corner = Self::new(axes, [0.0; 3]).apply([12, 13, 14].map(|at| -self.0[at]));
        determinant.is_normal().then(|| Self::new(axes, corner))
    }

    /// The transform that spreads `new` cells over the space that `old` cells took.
    pub fn resized(&self, old: [usize; 3], new: [usize; 3]) -> Self {
        let axes = [0, 1, 2].map(|axis| {
            self.axes()[axis]
                .map(|length| length * (old[axis].max(1) as f64 / new[axis].max(1) as f64))
        });
        Self::new(axes, self.apply([0.0; 3]))
    }
}

/// How a field was stored in its file, so that new values can be stored the same way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Source {
    /// The file's format.
    pub format: Format,
    /// The type of its numbers.
    pub scalar: Scalar,
    /// Whether they stood for 0..1.
    pub normalized: bool,
    /// Whether they were NumPy's booleans.
    pub boolean: bool,
    /// The size and channels, if the file said so.
    pub grid: Option<Grid>,
    /// The value that marks cells without data.
    pub no_data: Option<f64>,
    /// For each cell, 1 if it had data and 0 if not; `uint8`.
    pub(crate) valid: Option<Array>,
    pub(crate) tags: Arc<Tags>,
}

/// One named piece of data. Clones share the numbers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The name, which is empty for the contents of a picture or bare array.
    /// A group is called `group:NAME`, and holds 0 or 1.
    pub name: String,
    /// What it has one value for.
    pub class: Class,
    /// The contents.
    pub values: Values,
    /// Whether `values` are unsigned integers that stand for 0..1.
    pub normalized: bool,
    /// The size and channels of a picture or volume. A bare array leaves them open.
    pub grid: Option<Grid>,
    /// Whether two channels mean grey and alpha.
    pub gray_alpha: bool,
    /// Where a grid lies in the world, if the file says so.
    pub transform: Option<Transform>,
    /// How the field was stored, unless it is new.
    pub source: Option<Source>,
}

impl Field {
    /// A new attribute, or with [`Class::Grid`] a bare array.
    pub fn new(name: impl Into<String>, class: Class, values: impl Into<Values>) -> Self {
        Self {
            name: name.into(),
            class,
            values: values.into(),
            normalized: false,
            grid: None,
            gray_alpha: false,
            transform: None,
            source: None,
        }
    }

    /// A new picture or volume. `array` may have any shape with the right count of numbers.
    pub fn new_grid(name: impl Into<String>, grid: Grid, array: Array) -> Result<Self> {
        let mut field = Self::new(name, Class::Grid, array.reshape(&grid.shape())?);
        field.grid = Some(grid);
        Ok(field)
    }

    /// This field with new values, which writers take back to the source's type.
    ///
    /// Where the source was normalised, floats mean 0..1 and integers mean stored values.
    /// An array with as many numbers as the old one takes its shape. For a grid of another size,
    /// use [`with_grid`](Self::with_grid).
    pub fn with_values(&self, values: impl Into<Values>) -> Result<Self> {
        let values = match (values.into(), &self.values) {
            (Values::Array(new), Values::Array(old))
                if new.len() == old.len() || self.grid.is_some() =>
            {
                Values::Array(new.reshape(old.shape())?)
            }
            (values, _) => values,
        };
        Ok(Self {
            values,
            normalized: false,
            ..self.clone()
        })
    }

    /// This field with new values of any size and channels, covering the same part of the world.
    ///
    /// A bare array keeps its shape if that holds the same axes as `grid`.
    pub fn with_grid(&self, grid: Grid, array: Array) -> Result<Self> {
        let long_axes = |shape: &[usize]| -> Vec<usize> {
            shape.iter().copied().filter(|&axis| axis != 1).collect()
        };
        let shape = match self.array() {
            Some(old)
                if self.grid.is_none_or(|old| old == grid)
                    && long_axes(old.shape()) == long_axes(&grid.shape()) =>
            {
                old.shape().to_vec()
            }
            _ => grid.shape(),
        };
        let old_size = self.grid.unwrap_or(grid).size;
        Ok(Self {
            class: Class::Grid,
            values: array.reshape(&shape)?.into(),
            normalized: false,
            grid: Some(grid),
            gray_alpha: self.gray_alpha && grid.channels == 2,
            transform: self
                .transform
                .map(|transform| transform.resized(old_size, grid.size)),
            ..self.clone()
        })
    }

    /// This field with zeros that take no memory in place of its numbers.
    ///
    /// Keep this to build a result from, and the original can be freed or given to a device.
    pub fn emptied(&self) -> Result<Self> {
        let mut field = self.clone();
        if let Values::Array(array) | Values::List { items: array, .. } = &mut field.values {
            *array = Array::zeroed(array.scalar(), array.shape())?;
        }
        Ok(field)
    }

    /// This field under another name.
    #[must_use]
    pub fn renamed(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// The stored numbers, unless the field holds lists or strings.
    pub fn array(&self) -> Option<&Array> {
        match &self.values {
            Values::Array(array) => Some(array),
            _ => None,
        }
    }

    /// The stored numbers, which for lists are the joined items.
    pub fn numbers(&self) -> Result<&Array> {
        match &self.values {
            Values::Array(array) | Values::List { items: array, .. } => Ok(array),
            Values::Text { .. } => Err(Error::mismatch(format!(
                "{} holds strings, not numbers",
                self.label()
            ))),
        }
    }

    /// The [`numbers`](Self::numbers) as a kernel should see them in `scalar`.
    ///
    /// Normalised data gives 0..1 as floats, and its stored values as integers. Numbers that need
    /// no change are shared, not copied.
    pub fn numbers_as(&self, scalar: Scalar) -> Result<Array> {
        let array = self.numbers()?;
        if !(self.normalized && scalar.is_float()) {
            return array.convert(scalar);
        }
        let peak = full_scale(array.scalar());
        array.map(scalar, |_, values| {
            values.iter_mut().for_each(|value| *value /= peak)
        })
    }

    /// How many cells, elements or rows there are.
    pub fn elements(&self) -> usize {
        match (&self.values, self.grid) {
            (_, Some(grid)) => grid.cells(),
            (Values::List { offsets, .. }, _) => offsets.len().saturating_sub(1),
            (Values::Array(array) | Values::Text { indices: array, .. }, _) => array.rows(),
        }
    }

    /// How many numbers each cell, element or list entry has.
    pub fn tuple_size(&self) -> usize {
        let (Values::Array(array)
        | Values::List { items: array, .. }
        | Values::Text { indices: array, .. }) = &self.values;
        self.grid.map_or(array.row_len(), |grid| grid.channels)
    }

    /// The group's name, if this field is a group.
    pub fn group(&self) -> Option<&str> {
        self.name.strip_prefix("group:")
    }

    /// What messages call this field.
    pub(crate) fn label(&self) -> String {
        match self.name.as_str() {
            "" => "the data".to_owned(),
            name => format!("`{}`", name.escape_debug()),
        }
    }

    /// Like [`stored_in`](Self::stored_in), for a file that has tags.
    pub(crate) fn stored_with(self, format: Format, tags: Tags) -> Self {
        let mut field = self.stored_in(format);
        if let Some(source) = &mut field.source {
            source.tags = Arc::new(tags);
        }
        field
    }

    /// Records that the present values are as a file of `format` stored them.
    pub(crate) fn stored_in(mut self, format: Format) -> Self {
        self.source = self.numbers().ok().map(|numbers| Source {
            format,
            scalar: numbers.scalar(),
            normalized: self.normalized,
            boolean: false,
            grid: self.grid,
            no_data: None,
            valid: None,
            tags: Arc::default(),
        });
        self
    }
}
