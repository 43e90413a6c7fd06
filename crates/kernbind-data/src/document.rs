//! Everything that one file holds.

use std::sync::Arc;

use crate::formats::Remainder;
use crate::{Class, Field, Format, Result, Topology, Values};

/// The contents of a file. Clones share the numbers.
///
/// A picture, bare array, NRRD or raw file holds one field with an empty name; a GeoTIFF with a
/// no-data value or a mask adds one called `valid`. Other files hold named fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Document {
    /// The data, in the file's order.
    pub fields: Vec<Field>,
    /// The points and faces of a mesh. A point cloud has one without faces.
    pub topology: Option<Topology>,
    /// The format that it was read from.
    pub format: Option<Format>,
    /// What the user should know about how the file was read.
    pub warnings: Vec<String>,
    /// Its picture is only the first of an animation.
    pub is_animation: bool,
    pub(crate) remainder: Arc<Remainder>,
}

impl Document {
    /// A new document of these fields, which may come from any others.
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        Self {
            fields: fields.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Reads all that is still in the file.
    pub fn load(&mut self) -> Result<()> {
        self.fields.iter_mut().try_for_each(Field::load)
    }

    /// The memory that that would take.
    pub fn unread_bytes(&self) -> usize {
        let unread = |field: &Field| match &field.values {
            Values::Lazy(lazy) => lazy.bytes(),
            _ => 0,
        };
        self.fields.iter().map(unread).sum()
    }

    /// The field of that class and name.
    pub fn field(&self, class: Class, name: &str) -> Option<&Field> {
        self.fields
            .iter()
            .find(|field| field.class == class && field.name == name)
    }

    /// The contents of a picture, bare array, NRRD or raw file.
    pub fn unnamed(&self) -> Option<&Field> {
        self.fields.iter().find(|field| field.name.is_empty())
    }

    /// The position of the field that stands for the whole: the unnamed one, or the only one.
    pub fn sole(&self) -> Option<usize> {
        let unnamed = self.fields.iter().position(|field| field.name.is_empty());
        unnamed.or((self.fields.len() == 1).then_some(0))
    }

    /// The fields that steps get, as an input called `name`: a named part alone, or else all that hold numbers.
    pub fn numeric_fields(&self, name: Option<&str>) -> Vec<usize> {
        let part = self
            .fields
            .iter()
            .position(|field| Some(&*field.name) == name);
        let part = part.filter(|_| self.unnamed().is_none());
        let candidates = part.map_or(0..self.fields.len(), |part| part..part + 1);
        Vec::from_iter(candidates.filter(|&number| self.fields[number].layout().is_ok()))
    }

    /// Replaces the field of the same class and name, or else adds this one.
    pub fn set(&mut self, field: Field) {
        let same = |old: &&mut Field| old.class == field.class && old.name == field.name;
        match self.fields.iter_mut().find(same) {
            Some(old) => *old = field,
            None => self.fields.push(field),
        }
    }

    /// Whether the two differ at most in their fields' numbers, with their types and shapes.
    /// Two readings of one file count as unlike.
    pub fn is_like(&self, other: &Self) -> bool {
        let has_remainder = |document: &Self| !matches!(*document.remainder, Remainder::None);
        self.format == other.format
            && (!has_remainder(self) && !has_remainder(other)
                || Arc::ptr_eq(&self.remainder, &other.remainder))
            && self.fields.len() == other.fields.len()
            && self
                .fields
                .iter()
                .zip(&other.fields)
                .all(|(ours, theirs)| ours.is_like(theirs))
            && self.topology == other.topology
    }

    /// How many points, vertices or primitives there are, if the document has any notion of them.
    pub fn count(&self, class: Class) -> Option<usize> {
        match (class, &self.topology) {
            (Class::Point, Some(topology)) => Some(topology.points()),
            (Class::Vertex, Some(topology)) => Some(topology.vertices()),
            (Class::Prim, Some(topology)) => Some(topology.prims()),
            (Class::Detail, _) => Some(1),
            (Class::Grid, _) => None,
            (_, None) => self
                .fields
                .iter()
                .find(|field| field.class == class)
                .map(Field::elements),
        }
    }
}
