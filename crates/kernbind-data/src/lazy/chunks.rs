//! Arrays that are stored in chunks, each of which is decoded whole.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kernbind_types::Scalar;
use lru::LruCache;

use super::Lazy;
use crate::window::{copy_shared, indices, lengths};
use crate::{Array, Result, parallel};

/// A number for the array, and the chunk's index along each axis.
type Key = (usize, Vec<usize>);

/// The chunks that were decoded last, which the next window may share.
pub struct ChunkCache {
    capacity: usize,
    /// With their size in all.
    kept: Mutex<(LruCache<Key, Array>, usize)>,
}

impl ChunkCache {
    /// One that keeps up to `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            kept: Mutex::new((LruCache::unbounded(), 0)),
        }
    }

    fn kept(&self) -> MutexGuard<'_, (LruCache<Key, Array>, usize)> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, key: Key, chunk: Array) {
        let (chunks, bytes) = &mut *self.kept();
        *bytes += chunk.bytes().len();
        *bytes -= chunks.put(key, chunk).map_or(0, |old| old.bytes().len());
        while *bytes > self.capacity
            && let Some((_, oldest)) = chunks.pop_lru()
        {
            *bytes -= oldest.bytes().len();
        }
    }
}

impl Lazy {
    /// One whose chunks come from `decode`, on all cores. That is given a chunk's ranges, which end with the array.
    pub(crate) fn chunked(
        scalar: Scalar,
        axes: &[usize],
        chunk: &[usize],
        decode: impl Fn(&[Range<usize>]) -> Result<Array> + Send + Sync + 'static,
    ) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let identity = COUNT.fetch_add(1, Ordering::Relaxed);
        let chunk = Vec::from_iter(
            chunk
                .iter()
                .zip(axes)
                .map(|(&own, &all)| own.min(all).max(1)),
        );
        let (shape, step) = (axes.to_vec(), chunk.clone());
        Self::new(scalar, axes, &chunk, move |ranges, cache| {
            let mut array = Array::zeroed(scalar, &lengths(ranges))?;
            let target = Mutex::new(array.bytes_mut()?);
            let touched = ranges.iter().zip(&step);
            let touched = Vec::from_iter(
                touched.map(|(own, &step)| own.start / step..own.end.div_ceil(step)),
            );
            // All are looked up before any is added, so that none of them is the one to go.
            let wanted = Vec::from_iter(indices(&touched).map(|index| {
                let key = (identity, index);
                let known = cache.kept().0.get(&key).cloned();
                (key, known)
            }));
            let place = |(key, known): (Key, Option<Array>)| {
                let sides = key.1.iter().zip(&step).zip(&shape);
                let own = Vec::from_iter(
                    sides.map(|((at, step), &all)| at * step..all.min((at + 1) * step)),
                );
                let chunk = known.map_or_else(|| decode(&own)?.reshape(&lengths(&own)), Ok)?;
                let mut target = target.lock().unwrap_or_else(PoisonError::into_inner);
                copy_shared((&own, chunk.bytes()), (ranges, &mut target), scalar.size());
                cache.keep(key, chunk);
                Ok(())
            };
            parallel::map(wanted.into_iter(), place)
                .into_iter()
                .collect::<Result<()>>()?;
            Ok(array)
        })
    }
}
