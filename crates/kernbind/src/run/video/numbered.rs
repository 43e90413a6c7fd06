//! Numbered pictures or arrays as the frames of an input. Several are decoded at once.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use kernbind_data::{Array, Class, Sequence};

use super::FrameRange;
use super::ahead::Ahead;
use crate::{Data, Error, Result};

/// One file of a sequence.
pub(super) struct Picture {
    /// Its position in the whole sequence, from 0.
    pub index: u64,
    /// The number in its name.
    pub number: usize,
    pub numbers: Array,
}

pub(super) struct Numbered {
    /// What every file must be like.
    pub first: Data,
    pub count: u64,
    unread: VecDeque<(usize, (usize, PathBuf))>,
    reading: Ahead<Picture>,
}

/// The one picture or array in a file.
fn read(path: &Path) -> Result<Data> {
    let data = Data::read(path)?;
    let field = data.sole().ok().map(|number| &data.document.fields[number]);
    match field.filter(|field| field.class == Class::Grid && field.array().is_some()) {
        Some(field) => Ok(Data::from_field(field.clone().renamed(""))),
        None => Err(Error::file(
            path,
            "a frame must be one picture or array; for other files use `--each`",
        )),
    }
}

impl Numbered {
    pub fn open(pattern: &Path, names: &Sequence, range: FrameRange) -> Result<Self> {
        let files = names.find()?;
        if let Some(pair) = files.windows(2).find(|pair| pair[1].0 != pair[0].0 + 1) {
            log::warn!(
                "{} is missing; the files that exist follow one another",
                names.path(pair[0].0 + 1).display()
            );
        }
        let total = files.len();
        let wanted = |index: usize| {
            index as u64 >= range.first && range.end.is_none_or(|end| (index as u64) < end)
        };
        let unread: VecDeque<_> = files
            .into_iter()
            .enumerate()
            .filter(|(index, _)| wanted(*index))
            .collect();
        let Some((_, (_, first))) = unread.front() else {
            return Err(Error::file(
                pattern,
                format!(
                    "there are {total} frames, so there is no frame {}",
                    range.first
                ),
            ));
        };
        Ok(Self {
            first: read(first)?,
            count: unread.len() as u64,
            reading: Ahead::new(),
            unread,
        })
    }

    pub fn next(&mut self) -> Result<Option<Picture>> {
        while !self.reading.is_full() {
            let Some((index, (number, path))) = self.unread.pop_front() else {
                break;
            };
            let (scalar, shape) = (self.first.scalar()?.inner(), self.first.shape()?.to_vec());
            self.reading.start(move || {
                let numbers = read(&path)?.document.fields[0].numbers()?.clone();
                if (numbers.scalar(), numbers.shape()) != (scalar, &shape) {
                    let found = format!("{} {:?}", numbers.scalar().opencl_name(), numbers.shape());
                    let first = format!("{} {shape:?}", scalar.opencl_name());
                    return Err(Error::file(
                        &path,
                        format!(
                            "this frame is {found}, but the first is {first}; make them all alike"
                        ),
                    ));
                }
                Ok(Picture {
                    index: index as u64,
                    number,
                    numbers,
                })
            })?;
        }
        self.reading.take()
    }
}
