//! Handing one command to the driver: move its buffers, order it after their other uses, and count.

use std::sync::Arc;

use crate::bank::Allocation;
use crate::buffer::{Home, State};
use crate::claim::{Claims, Held};
use crate::driver::{Fence, Span, Work};
use crate::event::Ticket;
use crate::on_host::is_host_work;
use crate::placement::{self, Arrival};
use crate::{Buffer, Command, Counters, Device, Kernel, Launch, Queue, Recording, Region, Result};

/// One turn at a queue's stream. Only one exists for a queue at a time.
pub(crate) struct Execution<'a> {
    queue: &'a Queue,
    /// What the next piece of work must wait for, on other streams.
    after: Vec<Arc<dyn Fence>>,
    pub counters: Counters,
    /// Whether the caller will at once wait for the work.
    pub is_awaited: bool,
}

impl Drop for Execution<'_> {
    fn drop(&mut self) {
        self.queue.count(self.counters);
    }
}

impl<'a> Execution<'a> {
    pub fn new(queue: &'a Queue) -> Self {
        Self {
            queue,
            after: Vec::new(),
            counters: Counters::default(),
            is_awaited: false,
        }
    }

    fn device(&self) -> &'a Device {
        self.queue.device()
    }

    /// Orders the next piece of work after a ticket of this device.
    pub fn follow(&mut self, ticket: &Ticket) {
        if !Arc::ptr_eq(&ticket.lane, self.queue.lane())
            && !self
                .after
                .iter()
                .any(|fence| Arc::ptr_eq(fence, &ticket.fence))
        {
            self.after.push(ticket.fence.clone());
        }
    }

    /// # Safety
    /// As for [`Queue::submit`].
    pub unsafe fn run(&mut self, command: &Command) -> Result<Ticket> {
        // SAFETY: passed on to the caller, in each arm.
        unsafe {
            match command {
                Command::Launch(launch) => self.launch(launch),
                Command::Replay(recording) => self.replay(recording),
                _ => command.with_claims(|claims| self.transfer(command, &mut claims.lock())),
            }
        }
    }

    unsafe fn launch(&mut self, launch: &Launch) -> Result<Ticket> {
        let mut held = launch.claims().lock();
        let unit = self.settle(Some(launch.kernel()), &mut held)?;
        self.follow_users(&held);
        // SAFETY: the caller answers for the kernel.
        let ticket = unsafe { self.submit(Work::Launch(launch.dispatch(&held, unit))) }?;
        self.counters.launches += 1;
        Ok(note_use(&mut held, ticket))
    }

    unsafe fn replay(&mut self, recording: &Recording) -> Result<Ticket> {
        // With several banks, buffers may have to move between one launch and the next.
        if self.device().info().banks.len() == 1 {
            let mut held = recording.claims().lock();
            self.settle(None, &mut held)?;
            if let Some(graph) = recording.graph(self.device(), &held)? {
                self.follow_users(&held);
                // SAFETY: the caller answers for the kernels.
                let ticket = unsafe { self.submit(Work::Replay(&*graph)) }?;
                self.counters.launches += recording.launches().len() as u64;
                return Ok(note_use(&mut held, ticket));
            }
        }
        let Some((last, others)) = recording.launches().split_last() else {
            return self.marker();
        };
        // SAFETY: as above.
        unsafe {
            for launch in others {
                self.launch(&launch.clone().unwatched())?;
            }
            self.launch(last)
        }
    }

    unsafe fn transfer(&mut self, command: &Command, held: &mut Held<'_>) -> Result<Ticket> {
        if let Command::Migrate(_) = command {
            return self.migrate(held);
        }
        if is_host_work(command, self.device(), held) {
            self.marker()?.fence.wait()?;
            for (claim, state) in held.iter_mut() {
                // SAFETY: the caller answers for the host pointer.
                unsafe { self.transfer_on_host(command, state, claim.root.length) }?;
            }
            return self.marker();
        }
        self.settle(None, held)?;
        self.follow_users(held);
        let memory = |buffer: &Buffer| held.span(buffer).memory;
        let work = match command {
            Command::Write { from, to, region } => {
                self.count_upload(held.allocation(to), region.bytes());
                Work::Write {
                    from: from.0,
                    to: memory(to),
                    region: region.shifted(0, to.offset),
                }
            }
            Command::Read { from, to, region } => {
                self.count_download(held.allocation(from), region.bytes());
                Work::Read {
                    from: memory(from),
                    to: to.0,
                    region: region.shifted(from.offset, 0),
                }
            }
            Command::Copy { from, to, region } => {
                self.counters.copied_bytes += region.bytes() as u64;
                Work::Copy {
                    from: memory(from),
                    to: memory(to),
                    region: region.shifted(from.offset, to.offset),
                }
            }
            Command::Fill { to, pattern } => Work::Fill {
                to: held.span(to),
                pattern,
            },
            _ => Work::Marker,
        };
        // SAFETY: the regions were checked, and the caller answers for the host pointer.
        let ticket = unsafe { self.submit(work) }?;
        Ok(note_use(held, ticket))
    }

    fn migrate(&mut self, held: &mut Held<'_>) -> Result<Ticket> {
        self.take_shared(held)?;
        let mut plan = placement::plan_migration(self.device(), held)?;
        self.carry_out(&mut plan.arrivals, held)?;
        for (_, state) in held.iter() {
            state
                .allocation()
                .iter()
                .flat_map(|home| home.hazards(false))
                .for_each(|ticket| self.follow(ticket));
        }
        self.marker()
    }

    /// Gives every claimed buffer a home that suits the command. Returns the compute unit to use.
    pub fn settle(&mut self, kernel: Option<&Kernel>, held: &mut Held<'_>) -> Result<usize> {
        self.take_shared(held)?;
        let mut plan = placement::plan(self.device(), kernel, held)?;
        self.carry_out(&mut plan.arrivals, held)?;
        Ok(plan.unit)
    }

    /// Takes over the buffers that another driver has on this same card.
    #[cfg_attr(not(unix), expect(unused_variables))]
    fn take_shared(&mut self, held: &mut Held<'_>) -> Result<()> {
        #[cfg(unix)]
        for (_, state) in held.iter_mut() {
            crate::sharing::bring(state, self.device(), &mut self.counters)?;
        }
        Ok(())
    }

    fn carry_out(
        &mut self,
        arrivals: &mut Vec<(usize, Arrival)>,
        held: &mut Held<'_>,
    ) -> Result<()> {
        for (position, arrival) in arrivals.drain(..) {
            if let Some((claim, state)) = held.iter_mut().nth(position) {
                let home = match arrival {
                    Arrival::Reserved(home) if claim.overwrites => home,
                    _ => self.relocate(state, arrival, claim.root.length)?,
                }
                .commit();
                if !claim.overwrites
                    && state
                        .allocation()
                        .is_some_and(|old| old.device != home.device || old.bank != home.bank)
                {
                    self.counters.moves += 1;
                    self.counters.moved_bytes += home.length as u64;
                    home.device.banks().note(home.bank, |bank| bank.moves += 1);
                }
                state.home = Home::Device(home);
            }
        }
        Ok(())
    }

    /// Brings a buffer's contents to its new home.
    fn relocate(
        &mut self,
        state: &mut State,
        arrival: Arrival,
        length: usize,
    ) -> Result<Allocation> {
        let (device, whole) = (self.device(), Region::linear(0, 0, length));
        let mut home = match arrival {
            Arrival::Reserved(home) => home,
            Arrival::InPlace => {
                let bytes = self.gather(state, length)?;
                if !matches!(state.home, Home::Nowhere { .. }) {
                    self.counters.shared_bytes += length as u64;
                }
                return Ok(Allocation::new(device, device.block_over(bytes)?));
            }
        };
        let ticket = match &mut state.home {
            Home::Nowhere { zeroed: false } => return Ok(home),
            Home::Nowhere { zeroed: true } => {
                let to = Span {
                    memory: &*home.memory,
                    offset: 0,
                    length,
                };
                let pattern = &[0; 16][..1 << length.trailing_zeros().min(4)];
                // SAFETY: the work has no pointers.
                unsafe { self.submit(Work::Fill { to, pattern }) }?
            }
            Home::Device(old) if old.device == *device => {
                old.hazards(false).for_each(|ticket| self.follow(ticket));
                // SAFETY: the work has no pointers.
                let ticket = unsafe {
                    self.submit(Work::Copy {
                        from: &*old.memory,
                        to: &*home.memory,
                        region: whole,
                    })
                }?;
                old.note_use(&ticket, false);
                if old.bank == home.bank {
                    self.counters.copied_bytes += length as u64;
                }
                ticket
            }
            Home::Device(_) | Home::Host(_) => {
                let bytes = self.gather(state, length)?;
                // SAFETY: the bytes are kept, unchanged, until the work has ended.
                let ticket = unsafe {
                    self.submit(Work::Write {
                        from: bytes.as_ptr(),
                        to: &*home.memory,
                        region: whole,
                    })
                }?;
                if !device.driver().blocks_on_transfers() {
                    ticket.on_done(move |_| drop(bytes));
                }
                self.count_upload(&home, length);
                ticket
            }
        };
        home.note_use(&ticket, true);
        Ok(home)
    }

    /// Places one buffer, and submits the work that `describe` makes for it.
    ///
    /// # Safety
    /// As for [`Stream::submit`](crate::driver::Stream::submit).
    pub unsafe fn write_with(
        &mut self,
        buffer: &Buffer,
        describe: impl FnOnce(Span<'_>) -> Work<'_>,
    ) -> Result<Ticket> {
        let mut claims = Claims::default();
        claims.add(buffer, true);
        let mut held = claims.lock();
        self.settle(None, &mut held)?;
        self.follow_users(&held);
        // SAFETY: passed on to the caller.
        let ticket = unsafe { self.submit(describe(held.span(buffer))) }?;
        Ok(note_use(&mut held, ticket))
    }

    fn follow_users(&mut self, held: &Held<'_>) {
        for (claim, state) in held.iter() {
            state
                .allocation()
                .iter()
                .flat_map(|home| home.hazards(claim.writes))
                .for_each(|ticket| self.follow(ticket));
        }
    }

    pub fn marker(&mut self) -> Result<Ticket> {
        // SAFETY: the work has no pointers.
        unsafe { self.submit(Work::Marker) }
    }

    unsafe fn submit(&mut self, work: Work<'_>) -> Result<Ticket> {
        let stream = self.queue.stream();
        // SAFETY: passed on to the caller.
        let fence = unsafe {
            match self.is_awaited {
                true => stream.submit_awaited(work, &self.after),
                false => stream.submit(work, &self.after),
            }
        }?;
        self.after.clear();
        Ok(Ticket {
            fence,
            lane: self.queue.lane().clone(),
        })
    }

    fn count_upload(&mut self, home: &Allocation, bytes: usize) {
        self.counters.uploaded_bytes += bytes as u64;
        home.device
            .banks()
            .note(home.bank, |bank| bank.uploaded_bytes += bytes as u64);
    }

    pub fn count_download(&mut self, home: &Allocation, bytes: usize) {
        self.counters.downloaded_bytes += bytes as u64;
        home.device
            .banks()
            .note(home.bank, |bank| bank.downloaded_bytes += bytes as u64);
    }
}

fn note_use(held: &mut Held<'_>, ticket: Ticket) -> Ticket {
    for (claim, state) in held.iter_mut() {
        if let Some(home) = state.allocation_mut() {
            home.note_use(&ticket, claim.writes);
        }
    }
    ticket
}
