//! The one run loop: [sources](source) supply each frame, the plan runs on it, and [sinks](sink) take the results.
//!
//! A still is one frame. Jobs, batches and calls on data in memory differ only in their sources and sinks. A still that is too large is run in [`tiles`].

#![allow(
    missing_docs,
    reason = "most fields and accessors say all in their names"
)]

mod clock;
mod error;
mod room;
pub mod sink;
pub mod source;
pub mod tiles;

use std::collections::VecDeque;
use std::time::Instant;

use kernbind_execute::{Executor, timed};
use kernbind_runtime::Event;

pub use self::clock::{Clock, Tick};
pub use self::error::{Error, Result};
pub use self::room::{HostMemory, Load};
use self::sink::Sink;
use self::source::Source;

/// The frames whose kernels may be queued at once. Each holds its buffers until they have run.
const IN_FLIGHT: usize = 4;

/// Queues the work of each frame, until the first of `sources` ends or a sink closes.
///
/// `on_progress` is given the count of frames before the first and after each, and may end the run.
pub fn frames<S: Source + ?Sized>(
    executor: &mut Executor,
    clock: Clock,
    sources: &mut [Box<S>],
    sinks: &mut [Box<dyn Sink>],
    mut on_progress: impl FnMut(u64) -> Result<()>,
) -> Result<()> {
    let mut in_flight = VecDeque::new();
    let (mut count, mut ticks, mut is_over) = (0, Vec::new(), false);
    while !is_over {
        on_progress(count)?;
        if sinks.iter().any(|sink| sink.is_closed()) {
            break;
        }
        let reading = Instant::now();
        while !is_over && ticks.len() < executor.slots() {
            executor.start_frame_in(ticks.len());
            let tick = supply(sources, executor)?;
            is_over = tick.is_none();
            ticks.extend(tick);
        }
        executor.seconds.read += reading.elapsed().as_secs_f64();
        let Some(first) = ticks.first() else {
            // Sinks may still want the last frame.
            executor.turn_to(executor.slots() - 1);
            break;
        };

        executor.run(&Vec::from_iter(ticks.iter().map(|tick| clock.moment(tick))))?;
        // A still cannot run far ahead of the device, and a marker would slow every small call.
        if !first.is_still() {
            keep_pace(executor, &mut in_flight)?;
        }

        let writing = Instant::now();
        for (slot, tick) in ticks.drain(..).enumerate() {
            executor.turn_to(slot);
            for sink in sinks.iter_mut().filter(|sink| !sink.is_closed()) {
                sink.add(&tick, executor)?;
            }
            count += 1;
        }
        executor.seconds.write += writing.elapsed().as_secs_f64();
        if is_over {
            on_progress(count)?;
        }
    }
    Ok(())
}

/// Marks the end of the latest frame, and waits for an earlier one if too many are queued.
fn keep_pace(executor: &mut Executor, in_flight: &mut VecDeque<Event>) -> Result<()> {
    in_flight.push_back(executor.queue().marker()?);
    if in_flight.len() > IN_FLIGHT
        && let Some(oldest) = in_flight.pop_front()
    {
        timed(&mut executor.seconds.compute, || oldest.wait())?;
    }
    Ok(())
}

/// Supplies the leader's next frame, and what the other sources show at its time.
pub fn supply<S: Source + ?Sized>(
    sources: &mut [Box<S>],
    executor: &mut Executor,
) -> Result<Option<Tick>> {
    let Some((leader, followers)) = sources.split_first_mut() else {
        return Ok(None);
    };
    let tick = leader.next(executor)?;
    if let Some(tick) = &tick {
        for follower in followers {
            follower.follow(tick, executor)?;
        }
    }
    Ok(tick)
}

/// Passes on what reading or writing a file had to say.
pub fn warn(warnings: impl IntoIterator<Item = String>) {
    for warning in warnings {
        log::warn!("{warning}");
    }
}
