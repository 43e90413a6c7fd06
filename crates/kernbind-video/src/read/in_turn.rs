//! Reading videos one after another, with the next ones already open and decoding.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::thread::{self, ScopedJoinHandle};

use kernbind_runtime::Device;

use crate::{Error, ReadOptions, Reader, Source};

/// A file of this size can keep a card's decoders busy alone. Smaller ones are read side by side.
const LARGE_FILE: u64 = 32 << 20;
/// The most files open at once.
const OPEN_FILES: usize = 8;

/// Opens each of `paths` ahead of its turn and has `prepare` ready it, with its position, on a thread
/// of its own. `play` is given them in order. A failure raises the cancel flag, to stop the others.
pub fn read_in_turn<Ready: Send, E: From<Error> + Send>(
    paths: &[PathBuf],
    device: &Device,
    options: &ReadOptions,
    prepare: impl Fn(usize, Reader) -> Result<Ready, E> + Sync,
    mut play: impl FnMut(Ready) -> Result<(), E>,
) -> Result<(), E> {
    let is_card = !device.info().shares_host_memory;
    let most_open = if is_card { OPEN_FILES } else { 2 };
    let open = &|position: usize, bytes: u64| {
        let mut options = options.clone();
        if paths.len() > 1 && bytes < LARGE_FILE && is_card {
            options.memory_budget = Some(device.info().banks[0].size as usize / 8 / OPEN_FILES);
        }
        let source = Source::from_argument(&paths[position]);
        prepare(position, Reader::open(&source, device, &options)?)
    };
    thread::scope(|scope| {
        let mut opening: VecDeque<(u64, ScopedJoinHandle<_>)> = VecDeque::new();
        let mut waiting = paths.iter().enumerate();
        loop {
            while opening.len() < most_open
                && opening.iter().skip(1).map(|(bytes, _)| bytes).sum::<u64>() < LARGE_FILE
                && let Some((position, path)) = waiting.next()
            {
                let bytes = path.metadata().map_or(LARGE_FILE, |found| found.len());
                opening.push_back((bytes, scope.spawn(move || open(position, bytes))));
            }
            let Some((_, opened)) = opening.pop_front() else {
                return Ok(());
            };
            let ready = opened
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            ready
                .and_then(&mut play)
                .inspect_err(|_| options.cancel.raise())?;
        }
    })
}
