//! The runtime's in-order queues that stand behind one OpenCL queue.
//!
//! Running an out-of-order queue in order is allowed, except that a command must not be stuck behind
//! another that waits for the host program. So each command knows its *gates*, the unset user events
//! that it depends on, and takes the first queue that has no others. Usually that is the only queue.

use std::sync::atomic::{AtomicU64, Ordering};

use kernbind_runtime::{Event, Queue, QueueOptions};

use crate::error::Result;

/// User events that were not yet set when last looked at, each with a number of its own.
#[derive(Clone, Default)]
pub(crate) struct Gates(Vec<(u64, Event)>);

impl Gates {
    /// The gate of a new user event.
    pub fn of(event: Event) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self(vec![(SERIAL.fetch_add(1, Ordering::Relaxed), event)])
    }

    fn closed(&self) -> impl Iterator<Item = &(u64, Event)> {
        self.0.iter().filter(|(_, event)| !event.is_done())
    }

    fn contains(&self, serial: u64) -> bool {
        self.0.iter().any(|gate| gate.0 == serial)
    }

    /// Whether a command with the `other` gates waits for all of these.
    pub fn are_among(&self, other: &Self) -> bool {
        self.closed().all(|gate| other.contains(gate.0))
    }

    pub fn add(&mut self, other: &Self) {
        self.0.retain(|(_, event)| !event.is_done());
        for gate in other.closed() {
            if !self.contains(gate.0) {
                self.0.push(gate.clone());
            }
        }
    }
}

/// What a command waits for.
#[derive(Default)]
pub(crate) struct Dependencies {
    pub events: Vec<Event>,
    pub gates: Gates,
}

impl Dependencies {
    pub fn add(&mut self, event: &Event, gates: &Gates) {
        self.events.push(event.clone());
        self.gates.add(gates);
    }
}

struct GatedQueue {
    queue: Queue,
    gates: Gates,
}

pub(crate) struct InOrderQueues {
    /// At least one.
    queues: Vec<GatedQueue>,
    options: QueueOptions,
    in_order: bool,
    /// The latest barrier of an out-of-order queue.
    barrier: Option<(Event, Gates)>,
}

impl InOrderQueues {
    pub fn new(
        device: &kernbind_runtime::Device,
        timestamps: bool,
        in_order: bool,
    ) -> Result<Self> {
        let options = QueueOptions {
            timestamps,
            never_block: true,
        };
        let gated = GatedQueue {
            queue: device.queue_with(options)?,
            gates: Gates::default(),
        };
        Ok(Self {
            queues: vec![gated],
            options,
            in_order,
            barrier: None,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Queue> {
        self.queues.iter().map(|gated| &gated.queue)
    }

    /// Picks the queue for a command, and adds to its dependencies those that the queue imposes.
    pub fn choose(&mut self, needs: &mut Dependencies) -> Result<&Queue> {
        self.barrier.take_if(|(event, _)| event.is_done());
        if let Some((event, gates)) = &self.barrier {
            needs.add(event, gates);
        }
        let is_clear = |gated: &GatedQueue| self.in_order || gated.gates.are_among(&needs.gates);
        let index = self.queues.iter().position(is_clear);
        if index.is_none() {
            let queue = self.queues[0].queue.device().queue_with(self.options)?;
            let gates = Gates::default();
            self.queues.push(GatedQueue { queue, gates });
        }
        let index = index.unwrap_or(self.queues.len() - 1);
        let gated = &mut self.queues[index];
        needs.gates.add(&gated.gates);
        gated.gates = needs.gates.clone();
        Ok(&gated.queue)
    }

    /// Makes a command wait for everything that was enqueued before it.
    pub fn follow_all(&self, needs: &mut Dependencies) -> Result<()> {
        if self.queues.len() > 1 {
            for gated in &self.queues {
                needs.add(&gated.queue.marker()?, &gated.gates);
            }
        } else {
            needs.gates.add(&self.queues[0].gates);
        }
        Ok(())
    }

    /// Makes all later commands wait for `event`.
    pub fn raise_barrier(&mut self, event: &Event, gates: &Gates) {
        if !self.in_order {
            self.barrier = Some((event.clone(), gates.clone()));
        }
    }
}
