//! Transfers between ordinary host memory and the device, through pinned chunks.
//!
//! The bus is several times faster than one core's `memcpy`, and faster still than its page faults
//! on fresh memory. So a large transfer is cut into pieces that several threads copy, each filling one
//! chunk while the device moves another.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, thread};

use parking_lot::Mutex;

use super::api::{Address, Handle, PitchedCopy, Side, call, get};
use super::context::{Context, Mark};
use crate::{HostPointer, Pitched, Region, Result};

const CHUNK: usize = 2 << 20;
/// Beyond this many chunks, a transfer waits for a busy one.
const MOST_CHUNKS: usize = 24;
const MOST_THREADS: usize = 8;
/// A thread is worth starting for this many pieces.
const PIECES_PER_THREAD: usize = 4;
/// The longest pitch that CUDA takes.
pub(super) const LONGEST_PITCH: usize = i32::MAX as usize;

/// One context's pinned memory.
pub(super) struct Staging {
    context: Arc<Context>,
    /// Least recently used first.
    chunks: Mutex<VecDeque<Chunk>>,
}

struct Chunk {
    context: Arc<Context>,
    bytes: HostPointer,
    /// The end of the device's last use of it.
    busy: Option<Mark>,
}

impl Chunk {
    fn wait(&mut self) -> Result<()> {
        self.busy.take().map_or(Ok(()), |mark| mark.wait())
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        let _ = self.wait();
        // SAFETY: the device has finished with the memory.
        self.context
            .clean_up(|api| unsafe { (api.cuMemFreeHost)(self.bytes.0) });
    }
}

/// One side of a transfer's pieces, tightly packed in a chunk.
fn packed(piece: Region) -> Pitched {
    Pitched::new(0, piece.size[0])
}

impl Staging {
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            context,
            chunks: Mutex::default(),
        }
    }

    /// A chunk that the device is not using. The context must be current.
    fn take(&self) -> Result<Chunk> {
        let mut chunks = self.chunks.lock();
        let idle = chunks
            .iter()
            .position(|chunk| chunk.busy.as_ref().is_none_or(|mark| mark.poll().is_some()));
        let chosen = idle
            .or((chunks.len() >= MOST_CHUNKS).then_some(0))
            .and_then(|position| chunks.remove(position));
        drop(chunks);
        if let Some(mut chunk) = chosen {
            chunk.wait()?;
            return Ok(chunk);
        }
        // SAFETY: the context is current.
        let bytes = unsafe { get!(self.context.api, ptr::null_mut(), cuMemHostAlloc(CHUNK, 0)) }?;
        Ok(Chunk {
            context: self.context.clone(),
            bytes: HostPointer(bytes),
            busy: None,
        })
    }

    fn put_back(&self, chunk: Chunk) {
        self.chunks.lock().push_back(chunk);
    }

    /// Returns once the host's bytes have been read; the device may not have them yet.
    ///
    /// # Safety
    /// Both sides must be valid for the region, and the stream alive.
    pub unsafe fn write(
        &self,
        host: HostPointer,
        device: Address,
        region: Region,
        stream: Handle,
    ) -> Result<()> {
        let api = self.context.api;
        self.in_parallel(region, |pieces| {
            for piece in pieces {
                let mut chunk = self.take()?;
                let (bytes, to, [width, rows, _]) =
                    (chunk.bytes.0, device + piece.to.offset as u64, piece.size);
                // SAFETY: the piece is part of the region, and fits the chunk.
                unsafe {
                    Region {
                        to: packed(piece),
                        ..piece
                    }
                    .copy(host.at(0), bytes);
                    if rows == 1 {
                        call!(api, cuMemcpyHtoDAsync_v2(to, bytes, width, stream))?;
                    } else {
                        let copy = PitchedCopy {
                            from: Side::host(bytes, width),
                            to: Side::device(to, piece.to.row_pitch),
                            width,
                            rows,
                        };
                        call!(api, cuMemcpy2DAsync_v2(&copy, stream))?;
                    }
                    chunk.busy = Some(self.context.mark(stream, false)?);
                }
                self.put_back(chunk);
            }
            Ok(())
        })
    }

    /// Returns once the host has the bytes.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn read(
        &self,
        device: Address,
        host: HostPointer,
        region: Region,
        stream: Handle,
    ) -> Result<()> {
        let api = self.context.api;
        let start = |piece: Region| {
            let mut chunk = self.take()?;
            let (bytes, from, [width, rows, _]) =
                (chunk.bytes.0, device + piece.from.offset as u64, piece.size);
            // SAFETY: the piece is part of the region, and fits the chunk.
            unsafe {
                if rows == 1 {
                    call!(api, cuMemcpyDtoHAsync_v2(bytes, from, width, stream))?;
                } else {
                    let copy = PitchedCopy {
                        from: Side::device(from, piece.from.row_pitch),
                        to: Side::host(bytes, width),
                        width,
                        rows,
                    };
                    call!(api, cuMemcpy2DAsync_v2(&copy, stream))?;
                }
                chunk.busy = Some(self.context.mark(stream, false)?);
            }
            Result::Ok((piece, chunk))
        };
        self.in_parallel(region, |pieces| {
            let mut arriving = pieces.next().map(start).transpose()?;
            while let Some((piece, mut chunk)) = arriving {
                arriving = pieces.next().map(start).transpose()?;
                chunk.wait()?;
                // SAFETY: as above; no two pieces share a byte of the host's.
                unsafe {
                    Region {
                        from: packed(piece),
                        ..piece
                    }
                    .copy(chunk.bytes.0, host.at(0))
                };
                self.put_back(chunk);
            }
            Ok(())
        })
    }

    /// Runs `work` on as many threads as the region deserves, each drawing on the same pieces.
    fn in_parallel(
        &self,
        region: Region,
        work: impl Fn(&mut dyn Iterator<Item = Region>) -> Result<()> + Sync,
    ) -> Result<()> {
        let pieces = pieces(region);
        let next = AtomicUsize::new(0);
        let run = || {
            let _current = self.context.enter()?;
            work(&mut std::iter::from_fn(|| {
                pieces.get(next.fetch_add(1, Ordering::Relaxed)).copied()
            }))
        };
        let wanted = (region.bytes() / CHUNK / PIECES_PER_THREAD).min(MOST_THREADS);
        if wanted < 2 {
            return run();
        }
        let threads = wanted.min(thread::available_parallelism().map_or(1, usize::from));
        thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let helpers: Vec<_> = (1..threads)
                .filter_map(|_| thread::Builder::new().spawn_scoped(scope, run).ok())
                .collect();
            let mine = run();
            helpers
                .into_iter()
                .map(|helper| {
                    helper
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .fold(mine, Result::and)
        })
    }
}

/// Cuts a region into pieces of one slice that each fit a chunk.
fn pieces(region: Region) -> Vec<Region> {
    let mut pieces = Vec::new();
    for Region {
        size: [width, rows, _],
        from,
        to,
    } in region.planes()
    {
        let step = if from.row_pitch.max(to.row_pitch) > LONGEST_PITCH {
            1
        } else {
            (CHUNK / width).max(1)
        };
        for row in (0..rows).step_by(step) {
            for column in (0..width).step_by(CHUNK) {
                let at = |side: Pitched| {
                    Pitched::new(side.offset + row * side.row_pitch + column, side.row_pitch)
                };
                pieces.push(Region::rows(
                    CHUNK.min(width - column),
                    step.min(rows - row),
                    at(from),
                    at(to),
                ));
            }
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_fit_a_chunk_and_cover_the_region_once() {
        for (width, rows) in [(1, 1), (CHUNK + 1, 2), (1921, 2000), (3 * CHUNK, 1)] {
            let region = Region::rows(
                width,
                rows,
                Pitched::new(3, width + 7),
                Pitched::new(5, width),
            );
            let source: Vec<u8> = (0..3 + (width + 7) * rows)
                .map(|index| (index % 251) as u8)
                .collect();
            let (mut whole, mut pieced) = (vec![0; 5 + width * rows], vec![0; 5 + width * rows]);
            // SAFETY: the vectors hold the region, and pieces are parts of it.
            unsafe {
                region.copy(source.as_ptr(), whole.as_mut_ptr());
                pieces(region)
                    .iter()
                    .for_each(|piece| piece.copy(source.as_ptr(), pieced.as_mut_ptr()));
            }
            assert!(whole == pieced);
            assert!(pieces(region).iter().all(|piece| piece.bytes() <= CHUNK));
            assert_eq!(
                pieces(region).iter().map(Region::bytes).sum::<usize>(),
                region.bytes()
            );
        }
    }
}
