//! A buffer's twin in host memory: the program's own (`CL_MEM_USE_HOST_PTR`), or ours for mapping.
//!
//! By the specification, only mapping and unmapping bring the two into step. Xilinx's hosts instead
//! write to the host memory at any time and then *migrate* to send it. Both must work, so the mirror
//! remembers enough to tell which side has the newer bytes.

use std::ffi::c_void;
use std::ops::Range;
use std::{mem, slice};

use kernbind_runtime::{Event, HostPointer, Status};
use kernbind_types::HostBytes;
use xxhash_rust::xxh3::xxh3_128;

use crate::error::Result;
use crate::in_order::Gates;

type Span = Range<usize>;

/// Host memory that someone else keeps alive.
#[derive(Clone, Copy)]
pub(crate) struct HostMemory {
    start: HostPointer,
    length: usize,
}

impl HostMemory {
    /// # Safety
    /// The bytes must be valid whenever a copy of the result is read.
    pub unsafe fn new(start: *mut c_void, length: usize) -> Self {
        let start = HostPointer(start.cast());
        Self { start, length }
    }
}

impl AsRef<[u8]> for HostMemory {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: as `new` was promised.
        unsafe { slice::from_raw_parts(self.start.0, self.length) }
    }
}

enum Storage {
    /// It will have this length, if the buffer is ever mapped.
    Absent(usize),
    Borrowed(HostMemory),
    Own {
        start: HostPointer,
        _bytes: HostBytes,
    },
}

#[derive(Clone)]
pub(crate) struct Mapping {
    /// The address of the buffer or sub-buffer that was mapped.
    pub owner: usize,
    pub span: Span,
    pub writes: bool,
}

pub(crate) struct Mirror {
    storage: Storage,
    mappings: Vec<Mapping>,
    /// Where the host may have newer bytes, which a launch should see.
    unsent: Spans,
    /// Where the device may have newer bytes.
    written: Spans,
    /// The user events that those writes still wait for.
    writers_gates: Gates,
    /// Hashes of the host's bytes when they were sent.
    fingerprints: Vec<(Span, u128)>,
    /// Transfers into the host memory, which may be unfinished.
    fetches: Vec<(Span, Event)>,
    /// Whether no kernel has had the chance to write to it.
    is_unused: bool,
}

impl Mirror {
    pub fn new(length: usize, borrowed: Option<HostMemory>) -> Self {
        Self {
            storage: borrowed.map_or(Storage::Absent(length), Storage::Borrowed),
            mappings: Vec::new(),
            unsent: Spans::default(),
            written: Spans::default(),
            writers_gates: Gates::default(),
            fingerprints: Vec::new(),
            fetches: Vec::new(),
            is_unused: true,
        }
    }

    /// The first byte of the host memory, which lives as long as the mirror.
    pub fn start(&mut self) -> Result<HostPointer> {
        match self.storage {
            Storage::Borrowed(HostMemory { start, .. }) | Storage::Own { start, .. } => Ok(start),
            Storage::Absent(length) => {
                let mut bytes = HostBytes::zeroed(length)?;
                let start = HostPointer(bytes.make_mut()?.as_mut_ptr());
                self.storage = Storage::Own {
                    start,
                    _bytes: bytes,
                };
                Ok(start)
            }
        }
    }

    pub fn lent_address(&self) -> Option<usize> {
        match &self.storage {
            Storage::Borrowed(memory) => Some(memory.start.0.expose_provenance()),
            _ => None,
        }
    }

    pub fn add_mapping(&mut self, mapping: Mapping) {
        if mapping.writes {
            self.send_before_launch(mapping.span.clone());
        }
        self.mappings.push(mapping);
    }

    /// Calls `finish` with the latest mapping of `owner` at `position`, and forgets it if that works.
    pub fn end_mapping(
        &mut self,
        owner: usize,
        position: usize,
        finish: impl FnOnce(&mut Self, &Mapping) -> Result<()>,
    ) -> Option<Result<()>> {
        let is_it = |mapping: &Mapping| mapping.owner == owner && mapping.span.start == position;
        let index = self.mappings.iter().rposition(is_it)?;
        let mapping = self.mappings[index].clone();
        Some(finish(self, &mapping).inspect(|()| {
            self.mappings.remove(index);
        }))
    }

    pub fn mappings_of(&self, owner: usize) -> usize {
        self.mappings
            .iter()
            .filter(|mapping| mapping.owner == owner)
            .count()
    }

    /// The parts of `span` that are mapped, or with `for_writing` only those that the host may change.
    pub fn mapped(&self, span: &Span, for_writing: bool) -> Vec<Span> {
        let mappings = self
            .mappings
            .iter()
            .filter(|mapping| mapping.writes || !for_writing);
        mappings
            .filter_map(|mapping| overlap(&mapping.span, span))
            .collect()
    }

    pub fn send_before_launch(&mut self, span: Span) {
        self.unsent.add(span);
    }

    pub fn unsent(&self, span: &Span) -> Vec<Span> {
        self.unsent.within(span).collect()
    }

    /// Whether the host memory already holds what the device has in `span`.
    pub fn is_current(&mut self, span: &Span) -> bool {
        self.is_unwritten(span) && self.fetches.is_empty()
    }

    /// Whether it will, once the fetches have ended.
    fn is_unwritten(&mut self, span: &Span) -> bool {
        self.sweep_fetches();
        self.lent_address().is_some() && self.written.within(span).next().is_none()
    }

    fn sweep_fetches(&mut self) {
        self.fetches.retain(|(span, event)| match event.status() {
            Status::Queued | Status::Submitted => true,
            Status::Done => false,
            Status::Failed(_) => {
                self.written.add(span.clone());
                false
            }
        });
    }

    pub fn note_device_write(&mut self, span: Span, gates: &Gates) {
        self.unsent.remove(&span);
        if self.lent_address().is_some() {
            self.written.add(span);
            self.writers_gates.add(gates);
        }
    }

    /// Notes a transfer that makes the two sides equal in `span`.
    pub fn note_in_step(&mut self, span: &Span, gates: &Gates) {
        self.unsent.remove(span);
        // Otherwise the transfer overtakes a write that was enqueued before it.
        if self.writers_gates.are_among(gates) {
            self.written.remove(span);
        }
        self.fingerprints
            .retain(|(known, _)| overlap(known, span).is_none());
    }

    pub fn note_fetch(&mut self, span: &Span, gates: &Gates, event: &Event) {
        self.sweep_fetches();
        self.note_in_step(span, gates);
        self.fetches.push((span.clone(), event.clone()));
    }

    /// Whether migrating `span` to a device should send the host's bytes. If a kernel may have written
    /// there, sending would destroy its results, so it takes proof that the host has written too.
    pub fn should_send(&mut self, span: &Span) -> bool {
        if self.is_unwritten(span) {
            return true;
        }
        let earlier = self.fingerprints.iter().find(|(known, _)| known == span);
        earlier.is_some_and(|&(_, hash)| self.fingerprint(span).is_some_and(|now| now != hash))
    }

    /// Keeps that proof, for bytes that are being sent.
    pub fn take_fingerprint(&mut self, span: &Span) {
        if let Some(hash) = self.fingerprint(span) {
            self.fingerprints.push((span.clone(), hash));
        }
    }

    /// Takes it for bytes that a first launch sends, when no migration has.
    pub fn fingerprint_first_use(&mut self, span: &Span) {
        if mem::take(&mut self.is_unused) && self.fingerprints.is_empty() {
            self.take_fingerprint(span);
        }
    }

    fn fingerprint(&self, span: &Span) -> Option<u128> {
        let Storage::Borrowed(memory) = &self.storage else {
            return None;
        };
        let is_still = self.fetches.iter().all(|(_, event)| event.is_done());
        is_still.then(|| xxh3_128(&memory.as_ref()[span.clone()]))
    }
}

fn overlap(one: &Span, other: &Span) -> Option<Span> {
    Some(one.start.max(other.start)..one.end.min(other.end)).filter(|both| !both.is_empty())
}

/// A set of positions, as spans that neither touch nor overlap.
#[derive(Default)]
struct Spans(Vec<Span>);

impl Spans {
    fn within(&self, span: &Span) -> impl Iterator<Item = Span> {
        self.0.iter().filter_map(|known| overlap(known, span))
    }

    fn add(&mut self, mut span: Span) {
        self.0.retain(|known| {
            let is_apart = known.end < span.start || span.end < known.start;
            if !is_apart {
                span = span.start.min(known.start)..span.end.max(known.end);
            }
            is_apart
        });
        self.0.push(span);
    }

    fn remove(&mut self, span: &Span) {
        let pieces = |known: Span| {
            [
                known.start..known.end.min(span.start),
                known.start.max(span.end)..known.end,
            ]
        };
        let left = mem::take(&mut self.0).into_iter().flat_map(pieces);
        self.0 = left.filter(|piece| !piece.is_empty()).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_agree_with_a_set_of_flags() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut spans, mut flags) = (Spans::default(), [false; 61]);
        for _ in 0..2000 {
            let start = random.usize(..flags.len());
            let (span, is_added) = (start..random.usize(start + 1..=flags.len()), random.bool());
            flags[span.clone()].fill(is_added);
            if is_added {
                spans.add(span);
            } else {
                spans.remove(&span);
            }
            for (position, &flag) in flags.iter().enumerate() {
                assert_eq!(
                    spans.within(&(position..position + 1)).count(),
                    usize::from(flag)
                );
            }
        }
    }
}
