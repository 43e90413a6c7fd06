//! Transfers between the host and the device, through two halves of a mapped buffer in turn, so that
//! the host copies one while the device copies the other.

use std::slice;

use ash::vk;
use parking_lot::{MappedMutexGuard, MutexGuard};

use super::buffer::Buffer;
use super::context::Context;
use super::memory::Mapped;
use crate::Result;

const HALF: usize = 4 << 20;

/// A source offset, a destination offset and a length.
type Stretch = (usize, usize, usize);

/// Cuts stretches into loads that each fit a half. Each piece comes with its place in the staging buffer.
fn loads(
    mut stretches: impl Iterator<Item = Stretch>,
) -> impl Iterator<Item = Vec<(usize, Stretch)>> {
    let mut rest = None;
    let load = move |start: usize| {
        let (mut pieces, mut filled) = (Vec::new(), 0);
        while filled < HALF
            && let Some((from, to, length)) = rest.take().or_else(|| stretches.next())
        {
            let taken = length.min(HALF - filled);
            pieces.push((start + filled, (from, to, taken)));
            filled += taken;
            rest = (taken < length).then_some((from + taken, to + taken, length - taken));
        }
        (filled > 0).then_some(pieces)
    };
    [0, HALF].into_iter().cycle().map_while(load)
}

impl Context {
    fn staging(&'static self) -> Result<MappedMutexGuard<'static, Mapped>> {
        let mut slot = self.staging.lock();
        let mapped = slot
            .take()
            .map_or_else(|| Mapped::new(self, 2 * HALF), Ok)?;
        Ok(MutexGuard::map(slot, |slot| slot.insert(mapped)))
    }

    /// Writes stretches of `to`, and waits for that. `produce` gives the bytes at a source offset.
    ///
    /// # Safety
    /// The stretches must lie inside the buffer.
    pub unsafe fn upload(
        &'static self,
        to: &Buffer,
        stretches: impl Iterator<Item = Stretch>,
        produce: impl Fn(usize, &mut [u8]),
    ) -> Result<()> {
        let staging = self.staging()?;
        let mut previous = 0;
        for load in loads(stretches) {
            for &(place, (from, _, length)) in &load {
                // SAFETY: the piece lies in a half whose last copy has ended.
                produce(from, unsafe {
                    slice::from_raw_parts_mut(staging.bytes.add(place), length)
                });
            }
            let copy = self.submit(|batch| {
                let (to, pieces) = (
                    to.as_bytes(batch, true)?,
                    load.iter()
                        .map(|&(place, (_, to, length))| (place, to, length)),
                );
                // SAFETY: the caller answers for the stretches, and this waits for the copy.
                unsafe { batch.copy(staging.handle(), to, pieces) };
                Ok(())
            });
            self.wait(previous)?;
            previous = copy?;
        }
        self.wait(previous)
    }

    /// Reads stretches of `from` into host memory.
    ///
    /// # Safety
    /// The stretches must lie inside the buffer and the memory.
    pub unsafe fn download(
        &'static self,
        from: &Buffer,
        stretches: impl Iterator<Item = Stretch>,
        to: *mut u8,
    ) -> Result<()> {
        let staging = self.staging()?;
        let collect = |(copy, load): (u64, Vec<(usize, Stretch)>)| {
            self.wait(copy)?;
            for (place, (_, offset, length)) in load {
                // SAFETY: the copy into this half has ended, and the caller answers for the memory.
                unsafe {
                    to.add(offset)
                        .copy_from_nonoverlapping(staging.bytes.add(place), length)
                };
            }
            Result::Ok(())
        };
        let mut previous = (0, Vec::new());
        for load in loads(stretches) {
            let copy = self.submit(|batch| {
                let (from, pieces) = (
                    from.as_bytes(batch, false)?,
                    load.iter()
                        .map(|&(place, (from, _, length))| (from, place, length)),
                );
                // SAFETY: the caller answers for the stretches, and this waits for the copy.
                unsafe { batch.copy(from, staging.handle(), pieces) };
                batch.barrier_before(vk::PipelineStageFlags::HOST);
                Ok(())
            });
            collect(previous)?;
            previous = (copy?, load);
        }
        collect(previous)
    }
}
