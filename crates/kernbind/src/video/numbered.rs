//! Numbered pictures or arrays as the frames of an input. Several are decoded at once.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use kernbind_data::{Array, Class, Sequence};

use super::FrameRange;
use crate::{Data, Error, Result};

/// Jobs on threads of their own, whose results are taken in order.
pub(super) struct Ahead<T>(VecDeque<JoinHandle<Result<T>>>);

impl<T: Send + 'static> Ahead<T> {
    pub fn new() -> Self {
        Self(VecDeque::new())
    }

    /// Whether there are enough to keep the cores busy. Each holds a picture, so there are never many.
    pub fn is_full(&self) -> bool {
        self.0.len()
            >= std::thread::available_parallelism()
                .map_or(1, usize::from)
                .min(8)
    }

    pub fn start(&mut self, job: impl FnOnce() -> Result<T> + Send + 'static) {
        self.0.push_back(std::thread::spawn(job));
    }

    /// Waits for the oldest.
    pub fn take(&mut self) -> Result<Option<T>> {
        let join = |job: JoinHandle<_>| {
            job.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        self.0.pop_front().map(join).transpose()
    }
}

impl<T> Drop for Ahead<T> {
    /// An unfinished file is removed only when its job's result is dropped.
    fn drop(&mut self) {
        self.0.drain(..).for_each(|job| drop(job.join()));
    }
}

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
            let (scalar, shape) = (self.first.scalar()?, self.first.shape()?.to_vec());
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
            });
        }
        self.reading.take()
    }
}
