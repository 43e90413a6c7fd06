//! Device memory: addresses and capacity in each bank, and what becomes of memory that is let go.
//!
//! Memory that is let go becomes *spare*. It stays so until the work that uses it has ended, and
//! after that for as long as it is worth keeping for the next buffer of its size.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kernbind_types::HostBytes;
use parking_lot::{Mutex, ReentrantMutex};
use range_alloc::RangeAllocator;
use serde::Serialize;

use crate::driver::Memory;
use crate::error::fail;
use crate::event::Ticket;
use crate::{Device, DeviceInfo, ErrorKind, Result};

/// Addresses on a board are handed out in multiples of this.
pub(crate) const PAGE: usize = 4096;
/// The most spare blocks kept for reuse.
const SPARE_BLOCKS: usize = 256;
/// The spare bytes that may always be kept, where they are the host's own.
const SPARE_HOST_BYTES: usize = 64 << 20;

/// How full a bank is, and what has crossed its edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BankUse {
    /// The bytes that live buffers take, with their padding.
    pub used_bytes: u64,
    /// The most that they ever took.
    pub peak_bytes: u64,
    /// Bytes copied in from the host.
    pub uploaded_bytes: u64,
    /// Bytes copied out to the host.
    pub downloaded_bytes: u64,
    /// Buffers that came from another bank or device.
    pub moves: u64,
}

/// The books on all the banks of one device.
pub(crate) struct Banks {
    uses: Mutex<Vec<BankUse>>,
    addresses: Vec<Option<Addresses>>,
    /// Oldest first.
    spares: Mutex<Vec<Block>>,
    spare_budget: usize,
    is_on_host: bool,
    /// Held while a thread of the runtime frees spares. An owner's destructor may call back.
    freeing: ReentrantMutex<()>,
}

type Addresses = Arc<Mutex<RangeAllocator<u64>>>;

impl Banks {
    pub fn new(info: &DeviceInfo) -> Self {
        let addresses: Vec<_> = (info.banks.iter())
            .map(|bank| {
                bank.base
                    .map(|base| Arc::new(Mutex::new(RangeAllocator::new(base..base + bank.size))))
            })
            .collect();
        let spare_budget = if addresses.iter().any(Option::is_some) {
            0
        } else if info.shares_host_memory {
            SPARE_HOST_BYTES.max(info.max_allocation / 8)
        } else {
            info.max_allocation / 32
        };
        Self {
            uses: Mutex::new(vec![BankUse::default(); addresses.len()]),
            addresses,
            spares: Mutex::default(),
            spare_budget,
            is_on_host: info.shares_host_memory,
            freeing: ReentrantMutex::default(),
        }
    }

    pub fn note(&self, bank: usize, change: impl FnOnce(&mut BankUse)) {
        change(&mut self.uses.lock()[bank]);
    }

    fn is_worth_keeping(&self, block: &Block) -> bool {
        block.reusable && block.length <= self.spare_budget && block.is_writable()
    }

    /// Frees the idle spares that are not worth keeping.
    fn sweep(&self) {
        let mut budget = self.spare_budget;
        if self.is_on_host {
            // Fresh pages cost more than most kernels, but spares must not raise the process's peak.
            let unused = |bank: &BankUse| bank.peak_bytes.saturating_sub(bank.used_bytes) as usize;
            budget = budget.min(SPARE_HOST_BYTES.max(self.uses.lock().iter().map(unused).sum()));
        }
        let mut spares = self.spares.lock();
        let (mut bytes, mut count) = (
            spares.iter().map(|block| block.length).sum::<usize>(),
            spares.len(),
        );
        let unwanted = spares.extract_if(.., |block| {
            let wanted = self.is_worth_keeping(block) && bytes <= budget && count <= SPARE_BLOCKS;
            let goes = !wanted && block.is_idle();
            if goes || !self.is_worth_keeping(block) {
                bytes -= block.length;
                count -= 1;
            }
            goes
        });
        let unwanted: Vec<_> = unwanted.collect();
        // An outside owner's destructor may call back into the runtime.
        drop(spares);
        drop(unwanted);
    }

    /// Frees every spare in `bank`, waiting for the work that uses them.
    fn reclaim(&self, bank: usize) {
        let spares: Vec<_> = self
            .spares
            .lock()
            .extract_if(.., |block| block.bank == bank)
            .collect();
        drop(spares);
    }

    fn take_spare(&self, length: usize) -> Option<Block> {
        let mut spares = self.spares.lock();
        let fits = |block: &Block| {
            block.length == length && self.is_worth_keeping(block) && block.is_idle()
        };
        let position = spares.iter().position(fits)?;
        Some(spares.remove(position))
    }
}

/// What stands behind a block's memory.
pub(crate) enum Backing {
    /// The driver allocated it.
    Driver,
    /// Host memory, used in place. It may be written only while no one else holds the bytes.
    Host(HostBytes),
    /// Vulkan's memory on the same card.
    #[cfg(unix)]
    Imported(crate::sharing::Borrow),
    /// Another library's device memory.
    Foreign {
        address: u64,
        writable: bool,
        _owner: Box<dyn Send>,
    },
}

/// A driver's memory, and the work that uses it. Dropping it waits for that work.
pub(crate) struct Block {
    // Fields drop in this order: the driver's handle must go before what it points to.
    pub memory: Box<Memory>,
    pub backing: Backing,
    lease: Option<Lease>,
    pub bank: usize,
    pub length: usize,
    /// A number that no other block in this process has.
    pub serial: u64,
    reusable: bool,
    pub last_write: Option<Ticket>,
    /// The latest read on each queue since that write.
    pub reads: Vec<Ticket>,
}

/// A range of a bank's addresses, given back when dropped.
struct Lease {
    range: Range<u64>,
    addresses: Addresses,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.addresses.lock().free_range(self.range.clone());
    }
}

impl Block {
    pub fn new(memory: Box<Memory>, backing: Backing, length: usize) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        Self {
            memory,
            backing,
            lease: None,
            bank: 0,
            length,
            serial,
            reusable: false,
            last_write: None,
            reads: Vec::new(),
        }
    }

    pub fn address(&self) -> Option<u64> {
        self.lease.as_ref().map(|lease| lease.range.start)
    }

    fn footprint(&self) -> u64 {
        self.lease.as_ref().map_or(self.length as u64, |lease| {
            lease.range.end - lease.range.start
        })
    }

    pub fn is_writable(&self) -> bool {
        match &self.backing {
            Backing::Driver => true,
            #[cfg(unix)]
            Backing::Imported(_) => true,
            Backing::Host(bytes) => bytes.is_exclusive(),
            Backing::Foreign { writable, .. } => *writable,
        }
    }

    /// The work that must end before this memory is read, or written.
    pub fn hazards(&self, writes: bool) -> impl Iterator<Item = &Ticket> {
        self.last_write
            .iter()
            .chain(self.reads.iter().filter(move |_| writes))
    }

    pub fn note_use(&mut self, ticket: &Ticket, writes: bool) {
        if writes {
            self.reads.clear();
            self.last_write = Some(ticket.clone());
        } else {
            self.reads.retain(|read| {
                !Arc::ptr_eq(&read.lane, &ticket.lane) && read.fence.poll().is_none()
            });
            self.reads.push(ticket.clone());
        }
    }

    fn is_idle(&self) -> bool {
        self.hazards(true)
            .all(|ticket| ticket.fence.poll().is_some())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        for ticket in self.hazards(true) {
            // Failed work has ended too, and its event tells of the failure.
            let _ = ticket.fence.wait();
        }
    }
}

/// A block that a buffer holds. Dropping it makes the block spare, and does not wait.
pub(crate) struct Allocation {
    block: ManuallyDrop<Block>,
    pub device: Device,
}

impl Allocation {
    pub fn new(device: &Device, block: Block) -> Self {
        device
            .banks()
            .note(block.bank, |bank| bank.used_bytes += block.footprint());
        Self {
            block: ManuallyDrop::new(block),
            device: device.clone(),
        }
    }

    /// Counts the allocation towards its bank's peak, once it is certain to be used.
    pub fn commit(self) -> Self {
        self.device.banks().note(self.bank, |bank| {
            bank.peak_bytes = bank.peak_bytes.max(bank.used_bytes)
        });
        self
    }
}

impl Deref for Allocation {
    type Target = Block;

    fn deref(&self) -> &Block {
        &self.block
    }
}

impl DerefMut for Allocation {
    fn deref_mut(&mut self) -> &mut Block {
        &mut self.block
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        let banks = self.device.banks();
        banks.note(block.bank, |bank| bank.used_bytes -= block.footprint());
        let must_go = !banks.is_worth_keeping(&block);
        let pending: Vec<_> = (block
            .hazards(true)
            .filter(|ticket| must_go && ticket.fence.poll().is_none())
            .cloned())
        .collect();
        banks.spares.lock().push(block);
        banks.sweep();
        for ticket in pending {
            let device = self.device.clone();
            ticket.on_done(move |_| device.finish_freeing());
        }
    }
}

impl Device {
    /// The state of each bank, in the order of [`DeviceInfo::banks`].
    pub fn bank_use(&self) -> Vec<BankUse> {
        self.banks().uses.lock().clone()
    }

    /// About how many bytes new buffers can take in each bank.
    pub fn free_bytes(&self) -> Vec<u64> {
        let spare: u64 = self
            .banks()
            .spares
            .lock()
            .iter()
            .map(|block| block.length as u64)
            .sum();
        let of_card = self
            .driver()
            .free_bytes()
            .map_or(u64::MAX, |free| free + spare);
        let banks = self.info().banks.iter().zip(self.bank_use());
        banks
            .map(|(bank, own)| of_card.min(bank.size.saturating_sub(own.used_bytes)))
            .collect()
    }

    /// Returns once all memory that was let go, and whose work has ended, is back with its owner.
    ///
    /// Another thread may otherwise still be in that owner's library when the process ends.
    pub fn finish_freeing(&self) {
        let _freeing = self.banks().freeing.lock();
        self.banks().sweep();
    }

    /// Frees the memory that is being kept for reuse, so that other libraries can have it.
    pub fn trim(&self) {
        (0..self.info().banks.len()).for_each(|bank| self.banks().reclaim(bank));
    }

    /// Finds `length` bytes, at least one, in `bank`.
    pub(crate) fn reserve(&self, bank: usize, length: usize) -> Result<Allocation> {
        let limit = self.info().max_allocation;
        if length > limit {
            fail!(
                OutOfMemory,
                "a buffer of {length} bytes is too large for {self}, whose limit is {limit}"
            );
        }
        let block = match self.banks().take_spare(length) {
            Some(block) => block,
            None => match self.new_block(bank, length) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    self.banks().reclaim(bank);
                    self.new_block(bank, length)?
                }
                result => result?,
            },
        };
        let allocation = Allocation::new(self, block);
        if self.banks().is_on_host && length > SPARE_HOST_BYTES / SPARE_BLOCKS {
            self.banks().sweep();
        }
        Ok(allocation)
    }

    fn new_block(&self, bank: usize, length: usize) -> Result<Block> {
        let mut block = if self.info().shares_host_memory {
            self.block_over(HostBytes::zeroed(length)?)?
        } else {
            let lease = self.lease(bank, length)?;
            let address = lease.as_ref().map(|lease| lease.range.start);
            let mut block = Block::new(
                self.driver().allocate(bank, address, length)?,
                Backing::Driver,
                length,
            );
            block.lease = lease;
            block
        };
        block.bank = bank;
        block.reusable = true;
        Ok(block)
    }

    fn lease(&self, bank: usize, length: usize) -> Result<Option<Lease>> {
        let Some(addresses) = self.banks().addresses[bank].clone() else {
            return Ok(None);
        };
        let Ok(range) = addresses
            .lock()
            .allocate_range(length.next_multiple_of(PAGE) as u64)
        else {
            fail!(
                OutOfMemory,
                "{} of {self} has no room for {length} bytes",
                self.info().banks[bank].tag
            );
        };
        Ok(Some(Lease { range, addresses }))
    }

    /// A block that uses `bytes` in place.
    pub(crate) fn block_over(&self, bytes: HostBytes) -> Result<Block> {
        let length = bytes.len();
        // SAFETY: the block holds the bytes, and drops them after the memory.
        let memory = unsafe { self.driver().share(bytes.as_ptr().cast_mut(), length) }?;
        Ok(Block::new(memory, Backing::Host(bytes), length))
    }
}
