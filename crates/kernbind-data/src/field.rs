//! One named piece of data: a picture, a volume, an attribute or a group.

use std::fmt;
use std::sync::Arc;

use kernbind_types::Scalar;

use crate::number::full_scale;
use crate::picture::Tags;
use crate::{Array, Error, Format, Grid, Lazy, Meaning, Result, Sparse, Transform, Values};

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
    pub(crate) valid: Option<Values>,
    /// What the numbers and their positions stand for.
    pub meaning: Meaning,
    pub(crate) tags: Arc<Tags>,
}

impl Source {
    /// For cells that have moved. Their holes are those that are NaN.
    pub fn forget_mask(&mut self) {
        self.valid = None;
    }

    /// Whether it has a no-data value or a mask.
    pub fn has_holes(&self) -> bool {
        self.valid.is_some()
    }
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
    /// Which voxels the values stand for, if this is a sparse volume. It then has no `grid`.
    pub sparse: Option<Arc<Sparse>>,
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
            sparse: None,
            source: None,
        }
    }

    /// A new picture or volume. `array` may have any shape with the right count of numbers.
    pub fn new_grid(name: impl Into<String>, grid: Grid, array: Array) -> Result<Self> {
        let mut field = Self::new(name, Class::Grid, array.reshape(&grid.shape())?);
        field.grid = Some(grid);
        Ok(field)
    }

    /// A new picture or volume that is still in its file.
    pub(crate) fn lazy_grid(name: &str, grid: Grid, lazy: Lazy) -> Self {
        Self {
            grid: Some(grid),
            ..Self::new(name, Class::Grid, Values::Lazy(lazy.reshape(&grid.shape())))
        }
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

    /// This field with other numbers, and all else as it is. A list keeps its offsets.
    pub fn filled(&self, numbers: Array) -> Self {
        let mut field = self.clone();
        match &mut field.values {
            Values::Array(array) | Values::List { items: array, .. } => *array = numbers,
            Values::Lazy(_) => field.values = numbers.into(),
            Values::Text { .. } => {}
        }
        field
    }

    /// This field without its numbers, so that it no longer keeps them alive.
    pub fn descriptor(&self) -> Result<Self> {
        Ok(self.filled(Array::zeroed(Scalar::U8, &[0])?))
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
            sparse: None,
            ..self.clone()
        })
    }

    /// Whether the two differ at most in their [`numbers`](Self::numbers), with their type and shape.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let same_frame = match (&self.values, &other.values) {
            (Values::Array(_), Values::Array(_)) => true,
            (
                Values::List { offsets, .. },
                Values::List {
                    offsets: others, ..
                },
            ) => offsets == others,
            (ours, theirs) => ours == theirs,
        };
        let form = |field: &Self| {
            (
                field.class,
                field.normalized,
                field.grid,
                field.gray_alpha,
                field.transform,
            )
        };
        // Each reading of a file makes tags of its own.
        let source = |field: &Self| {
            field
                .source
                .as_ref()
                .map(|source| Arc::as_ptr(&source.tags))
        };
        same_frame
            && self.name == other.name
            && form(self) == form(other)
            && self.sparse == other.sparse
            && source(self) == source(other)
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
            Values::Lazy(_) => Err(Error::usage(format!("{} has not been read", self.label()))),
            Values::Text { .. } => Err(Error::mismatch(format!(
                "{} holds strings, not numbers",
                self.label()
            ))),
        }
    }

    /// The type and shape of those, whether or not they have been read.
    pub fn layout(&self) -> Result<(Scalar, &[usize])> {
        match &self.values {
            Values::Lazy(lazy) => Ok((lazy.scalar(), lazy.shape())),
            _ => self
                .numbers()
                .map(|numbers| (numbers.scalar(), numbers.shape())),
        }
    }

    /// Those, to be read a window at a time.
    pub fn lazy(&self) -> Result<Lazy> {
        match &self.values {
            Values::Lazy(lazy) => Ok(lazy.clone()),
            _ => {
                let numbers = self.numbers()?;
                // A hyperstack's pages are one axis, whatever its shape says.
                let axes = self
                    .grid
                    .filter(|_| self.stack().is_some())
                    .map_or(numbers.shape().to_vec(), |grid| grid.shape());
                Ok(Lazy::of(numbers.clone().reshape(&axes)?)?.reshape(numbers.shape()))
            }
        }
    }

    /// Reads what is still in the file.
    pub fn load(&mut self) -> Result<()> {
        for values in self.all_values() {
            if let Values::Lazy(lazy) = values {
                *values = lazy.load()?.into();
            }
        }
        Ok(())
    }

    /// Its own values, and its source's mask.
    pub(crate) fn all_values(&mut self) -> impl Iterator<Item = &mut Values> {
        let mask = self
            .source
            .as_mut()
            .and_then(|source| source.valid.as_mut());
        std::iter::once(&mut self.values).chain(mask)
    }

    /// What its file says that it stands for.
    pub fn meaning(&self) -> Option<&Meaning> {
        self.source.as_ref().map(|source| &source.meaning)
    }

    /// What its slices are, if they are still those of a hyperstack.
    pub fn stack(&self) -> Option<&crate::Stack> {
        let stack = self.meaning()?.stack.as_ref()?;
        (stack.pages() == self.grid?.size[2] && stack.is_hyper()).then_some(stack)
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
            (Values::Lazy(lazy), _) => lazy.shape().first().copied().unwrap_or(1),
        }
    }

    /// How many numbers each cell, element or list entry has.
    pub fn tuple_size(&self) -> usize {
        let shape = match &self.values {
            Values::Array(array)
            | Values::List { items: array, .. }
            | Values::Text { indices: array, .. } => array.shape(),
            Values::Lazy(lazy) => lazy.shape(),
        };
        self.grid
            .map_or(shape.iter().skip(1).product(), |grid| grid.channels)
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
        self.source = self.layout().ok().map(|(scalar, _)| Source {
            format,
            scalar,
            normalized: self.normalized,
            boolean: false,
            grid: self.grid,
            no_data: None,
            valid: None,
            meaning: Meaning::default(),
            tags: Arc::default(),
        });
        self
    }
}
