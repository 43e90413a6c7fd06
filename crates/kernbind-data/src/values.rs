//! What a field holds: numbers, lists of numbers, or strings.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Array, Error, Lazy, Result};

/// A field's contents. Attributes have the shape `[elements]` or `[elements, tuple size]`.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The same count of numbers for each element.
    Array(Array),
    /// The same, still in its file.
    Lazy(Lazy),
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
            Self::Lazy(lazy) => rows(&lazy.load()?, picks)?.into(),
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
    pub fn check(&self) -> Result<()> {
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
