//! A JSON tree that can also hold packed arrays, NaN and infinities, as Houdini's can.

pub mod binary;
pub mod text;

use std::sync::Arc;

use kernbind_types::Scalar;

use crate::{Array, Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Null,
    Bool(bool),
    Integer(i64),
    Real(f64),
    Text(Arc<str>),
    List(Box<[Node]>),
    /// Keys and values in turn.
    Map(Box<[Node]>),
    /// A list of numbers. As text, further axes are nested lists.
    Packed(Box<Array>),
}

/// A [`Node::List`] of anything that converts to nodes.
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        $crate::formats::tree::Node::List(Box::new([$($crate::formats::tree::Node::from($item)),*]))
    };
}
pub(crate) use list;

impl Node {
    /// The children of a list or map.
    pub fn items(&self) -> &[Node] {
        match self {
            Self::List(items) | Self::Map(items) => items,
            _ => &[],
        }
    }

    /// The entries of a map, or of a list of keys and values in turn.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.items()
            .as_chunks()
            .0
            .iter()
            .filter_map(|[key, value]| Some((key.as_str()?, value)))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries()
            .find(|(known, _)| *known == key)
            .map(|(_, value)| value)
    }

    pub fn require(&self, key: &str) -> Result<&Node> {
        self.get(key)
            .ok_or_else(|| Error::damaged(format!("`{key}` is missing")))
    }

    /// The same entries with `key` set to `value`, or removed.
    pub fn with(&self, key: &str, mut value: Option<Node>) -> Self {
        let mut items = Vec::new();
        for (known, old) in self.entries() {
            let new = if known == key {
                value.take()
            } else {
                Some(old.clone())
            };
            items.extend(new.into_iter().flat_map(|new| [known.into(), new]));
        }
        items.extend(value.into_iter().flat_map(|new| [key.into(), new]));
        if matches!(self, Self::Map(_)) {
            Self::Map(items.into())
        } else {
            items.into()
        }
    }

    /// About how many bytes a copy takes, in memory or in a file.
    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => text.len(),
                Self::Packed(array) => array.bytes().len(),
                _ => self.items().iter().map(Self::weight).sum(),
            }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            _ => None,
        }
    }

    /// The count or index under `key`.
    pub fn count(&self, key: &str) -> Result<usize> {
        match *self.require(key)? {
            Self::Integer(value @ 0..=0x7fff_ffff) => Ok(value as usize),
            _ => Err(Error::damaged(format!(
                "`{key}` is not a count from 0 to {}",
                i32::MAX
            ))),
        }
    }

    /// All the numbers within, in order, along one axis. A null is NaN.
    pub fn numbers(&self, scalar: Scalar) -> Result<Array> {
        if let Self::Packed(array) = self {
            return array.convert(scalar)?.tuples(1);
        }
        let mut bytes = Vec::new();
        let wide = if scalar.is_float() {
            Scalar::F64
        } else {
            Scalar::I64
        };
        self.flatten(wide, &mut bytes)?;
        Array::from_bytes(wide, bytes)?.convert(scalar)
    }

    pub fn integers(&self) -> Result<Vec<i32>> {
        self.numbers(Scalar::I32)?.to_vec()
    }

    fn flatten(&self, wide: Scalar, bytes: &mut Vec<u8>) -> Result<()> {
        match (self, self.as_f64()) {
            (Self::List(items), _) => items
                .iter()
                .try_for_each(|item| item.flatten(wide, bytes))?,
            (Self::Packed(array), _) => bytes.extend_from_slice(array.convert(wide)?.bytes()),
            (Self::Integer(value), _) if wide == Scalar::I64 => bytes.extend(value.to_ne_bytes()),
            (_, Some(value)) if wide == Scalar::I64 => bytes.extend((value as i64).to_ne_bytes()),
            (_, Some(value)) => bytes.extend(value.to_ne_bytes()),
            (Self::Null, _) if wide == Scalar::F64 => bytes.extend(f64::NAN.to_ne_bytes()),
            _ => {
                return Err(Error::damaged(
                    "something else stands where a number should",
                ));
            }
        }
        Ok(())
    }
}

macro_rules! from {
    ($($type:ty => $make:expr;)*) => {$(
        impl From<$type> for Node {
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )*};
}

from! {
    bool => Self::Bool;
    usize => |value| Self::Integer(value as i64);
    f64 => Self::Real;
    &str => |text| Self::Text(Arc::from(text));
    Vec<Node> => |items| Self::List(Box::from(items));
    Array => |array| Self::Packed(Box::new(array));
}

impl FromIterator<Node> for Node {
    fn from_iter<I: IntoIterator<Item = Node>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

/// One list of numbers for each pair of neighbouring `offsets` into the rows of `items`.
pub fn lists(offsets: &Array, items: &Array) -> Result<Node> {
    let width = items.row_len();
    let list = |ends: &[i32]| {
        let rows = ends[0] as usize..ends[1] as usize;
        Ok(items.gather(&[rows.len() * width], width, rows)?.into())
    };
    offsets.as_slice::<i32>()?.windows(2).map(list).collect()
}
