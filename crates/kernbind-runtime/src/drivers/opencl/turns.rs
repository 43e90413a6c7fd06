//! Keeping apart the launches that PoCL cannot have running at once.
//!
//! PoCL loads a kernel anew for each wider range, but on finishing a launch it counts off whichever
//! copy it used last. If two queues run one kernel over different ranges, the count goes wrong, and
//! PoCL 5 aborts the process. So such launches take turns; those over equal ranges may still overlap.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::api::Handle;
use crate::Range;
use crate::driver::Fence;

/// The turns of each kernel name, since programs built from one source share PoCL's copies.
#[derive(Default)]
pub(super) struct TurnsByName(Mutex<HashMap<String, Weak<Mutex<Turns>>>>);

impl TurnsByName {
    pub fn of(&self, name: &str) -> Arc<Mutex<Turns>> {
        let mut all = self.0.lock();
        all.retain(|_, turns| turns.strong_count() > 0);
        all.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turns = Arc::default();
            all.insert(name.to_owned(), Arc::downgrade(&turns));
            turns
        })
    }
}

/// Each queue's latest launch of a kernel, and its range.
#[derive(Default)]
pub(super) struct Turns(Vec<Turn>);

struct Turn {
    queue: Handle,
    range: Range,
    /// The queue's launch before its run of launches over `range`.
    earlier: Option<Arc<dyn Fence>>,
    latest: Arc<dyn Fence>,
}

impl Turns {
    /// What a launch over `range` on `queue` must wait for.
    pub fn rivals(&mut self, queue: Handle, range: Range) -> impl Iterator<Item = Arc<dyn Fence>> {
        self.0
            .retain(|turn| turn.queue == queue || turn.latest.poll().is_none());
        let others = self.0.iter().filter(move |turn| turn.queue != queue);
        others.filter_map(move |turn| {
            if turn.range == range {
                turn.earlier.clone()
            } else {
                Some(turn.latest.clone())
            }
        })
    }

    pub fn note(&mut self, queue: Handle, range: Range, latest: Arc<dyn Fence>) {
        let last = self.0.extract_if(.., |turn| turn.queue == queue).next();
        let earlier = last.and_then(|turn| {
            if turn.range == range {
                turn.earlier
            } else {
                Some(turn.latest)
            }
        });
        self.0.push(Turn {
            queue,
            range,
            earlier,
            latest,
        });
    }
}
