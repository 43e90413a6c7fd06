//! What the host does for a command itself: work on buffers that are not on the queue's device.

use kernbind_types::HostBytes;

use crate::bank::{Allocation, Backing};
use crate::buffer::{Home, State};
use crate::claim::Held;
use crate::driver::{Span, Work};
use crate::execute::Execution;
use crate::{Buffer, Command, Device, Region, Result, placement};

impl Execution<'_> {
    /// Reads, writes or fills a buffer that is not on this device, and leaves it where it is.
    pub unsafe fn transfer_on_host(
        &mut self,
        command: &Command,
        state: &mut State,
        length: usize,
    ) -> Result<()> {
        if let (Command::Read { from, to, region }, Home::Device(home)) = (command, &state.home) {
            // SAFETY: the caller answers for the host pointer.
            return unsafe { self.read_abroad(home, to.0, region.shifted(from.offset, 0)) };
        }
        if let Home::Nowhere { .. } = state.home {
            state.home = Home::Host(HostBytes::zeroed(length)?);
        }
        let Home::Host(bytes) = &mut state.home else {
            unreachable!("writes to a placed buffer happen on a device");
        };
        match command {
            // SAFETY: the region was checked against the buffer; the caller answers for the pointer.
            Command::Read { from, to, region } => unsafe {
                region.copy(bytes[from.offset..].as_ptr(), to.0)
            },
            // SAFETY: as above.
            Command::Write { from, to, region } => unsafe {
                region.copy(from.0, bytes.make_mut()?[to.offset..].as_mut_ptr())
            },
            Command::Fill { to, pattern } => {
                for tile in
                    bytes.make_mut()?[to.offset..][..to.len()].chunks_exact_mut(pattern.len())
                {
                    tile.copy_from_slice(pattern);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads from another device's memory, and waits for it.
    unsafe fn read_abroad(&mut self, home: &Allocation, to: *mut u8, region: Region) -> Result<()> {
        home.hazards(false)
            .try_for_each(|ticket| ticket.fence.wait())?;
        // SAFETY: the caller answers for the pointer and the region.
        unsafe {
            home.device.run_aside(Work::Read {
                from: &*home.memory,
                to,
                region,
            })
        }?;
        self.count_download(home, region.bytes());
        Ok(())
    }

    /// The contents of a buffer that is not on this device, in host memory.
    pub fn gather(&mut self, state: &State, length: usize) -> Result<HostBytes> {
        match &state.home {
            Home::Host(bytes) => Ok(bytes.clone()),
            Home::Nowhere { .. } => Ok(HostBytes::zeroed(length)?),
            Home::Device(home) => {
                let mut bytes = HostBytes::zeroed(length)?;
                // SAFETY: the bytes are as long as the buffer.
                unsafe {
                    self.read_abroad(
                        home,
                        bytes.make_mut()?.as_mut_ptr(),
                        Region::linear(0, 0, length),
                    )
                }?;
                Ok(bytes)
            }
        }
    }

    /// The host memory that holds all of `buffer`'s root, up to date, if there is any.
    pub fn share(&mut self, buffer: &Buffer) -> Result<Option<HostBytes>> {
        let state = buffer.root.state.lock();
        let home = match &state.home {
            Home::Host(bytes) => return Ok(Some(bytes.clone())),
            Home::Device(home) => home,
            Home::Nowhere { .. } => return Ok(None),
        };
        let Backing::Host(bytes) = &home.backing else {
            return Ok(None);
        };
        home.hazards(true)
            .try_for_each(|ticket| ticket.fence.wait())?;
        // Bytes that someone else can see have not been written since they were last published.
        if bytes.is_exclusive() && home.last_write.is_some() {
            // SAFETY: the work has no pointers.
            unsafe {
                home.device.run_aside(Work::Publish(Span {
                    memory: &*home.memory,
                    offset: 0,
                    length: home.length,
                }))
            }?;
        }
        self.counters.shared_bytes += buffer.len() as u64;
        Ok(Some(bytes.clone()))
    }
}

/// Whether the command is done without bringing its buffer to `device`. Reading never moves a buffer,
/// and writing does not place one while it is still unknown which bank a kernel will need it in.
pub(crate) fn is_host_work(command: &Command, device: &Device, held: &Held<'_>) -> bool {
    held.iter().any(|(_, state)| match command {
        Command::Read { .. } => state.allocation_on(device).is_none(),
        Command::Write { .. } | Command::Fill { .. } => placement::awaits_launch(device, state),
        _ => false,
    })
}

/// Whether submitting the command might make the host wait for a device.
pub(crate) fn may_block(command: &Command, device: &Device) -> bool {
    let slow_transfers = device.driver().blocks_on_transfers();
    if slow_transfers && matches!(command, Command::Read { .. } | Command::Write { .. }) {
        return true;
    }
    command.with_claims(|claims| {
        let held = claims.lock();
        is_host_work(command, device, &held)
            || held.iter().any(|(_, state)| match &state.home {
                Home::Device(home) => home.device != *device,
                Home::Host(_) => slow_transfers,
                Home::Nowhere { .. } => false,
            })
    })
}
