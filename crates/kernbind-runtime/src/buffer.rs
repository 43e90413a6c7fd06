//! Buffers, and the one home that each has at any time.

use std::fmt;
use std::sync::Arc;

use kernbind_types::HostBytes;
use parking_lot::Mutex;

use crate::bank::Allocation;
use crate::error::fail;
use crate::{Device, Result};

/// Bytes that kernels can use. Clones and slices refer to the same bytes.
///
/// A buffer lives in one bank of one device, or on the host until something needs it there. It moves,
/// with its contents, when a queue of another device or a kernel with another reach uses it.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) root: Arc<Root>,
    pub(crate) offset: usize,
    length: usize,
}

/// What a buffer and all its slices share.
pub(crate) struct Root {
    pub length: usize,
    pub state: Mutex<State>,
}

pub(crate) struct State {
    pub home: Home,
    /// The bank that the program chose, on whichever device.
    pub named_bank: Option<usize>,
}

pub(crate) enum Home {
    /// No memory yet; the contents are zeros, or do not matter.
    Nowhere {
        zeroed: bool,
    },
    Host(HostBytes),
    Device(Allocation),
}

impl State {
    pub fn allocation(&self) -> Option<&Allocation> {
        match &self.home {
            Home::Device(allocation) => Some(allocation),
            _ => None,
        }
    }

    pub fn allocation_mut(&mut self) -> Option<&mut Allocation> {
        match &mut self.home {
            Home::Device(allocation) => Some(allocation),
            _ => None,
        }
    }

    pub fn allocation_on(&self, device: &Device) -> Option<&Allocation> {
        self.allocation()
            .filter(|allocation| allocation.device == *device)
    }
}

/// Where a buffer lives at the moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Its device.
    pub device: Device,
    /// Its bank's index.
    pub bank: usize,
    /// The address of its first byte, on a board.
    pub address: Option<u64>,
}

impl Buffer {
    pub(crate) fn at(home: Home, length: usize) -> Self {
        let state = Mutex::new(State {
            home,
            named_bank: None,
        });
        Self {
            root: Arc::new(Root { length, state }),
            offset: 0,
            length,
        }
    }

    /// A buffer that takes no memory until it is used. Its contents are unspecified.
    pub fn unplaced(length: usize) -> Self {
        Self::at(Home::Nowhere { zeroed: false }, length)
    }

    /// A buffer of zeros that takes no memory until it is used.
    pub fn zeroed(length: usize) -> Self {
        Self::at(Home::Nowhere { zeroed: true }, length)
    }

    /// A buffer that holds `bytes`, and takes them to a device when it is first used there.
    pub fn from_bytes(bytes: HostBytes) -> Self {
        let length = bytes.len();
        Self::at(Home::Host(bytes), length)
    }

    /// Ties the buffer, with all its slices, to the bank of this index from its next use on.
    #[must_use]
    pub fn in_bank(self, bank: usize) -> Self {
        self.root.state.lock().named_bank = Some(bank);
        self
    }

    /// The bank that [`in_bank`](Self::in_bank) named.
    pub fn named_bank(&self) -> Option<usize> {
        self.root.state.lock().named_bank
    }

    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no bytes. Such a buffer never has a location, and a kernel sees it as null.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// A sub-buffer: `length` of these bytes, from `offset`. It lives and moves with the whole.
    pub fn slice(&self, offset: usize, length: usize) -> Result<Self> {
        if offset
            .checked_add(length)
            .is_none_or(|end| end > self.length)
        {
            fail!(
                OutOfBounds,
                "{length} bytes at offset {offset} do not fit in a buffer of {}",
                self.length
            );
        }
        Ok(Self {
            root: self.root.clone(),
            offset: self.offset + offset,
            length,
        })
    }

    /// Whether the two are parts of one buffer.
    pub fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.root, &other.root)
    }

    /// Whether this is the only handle to its bytes: no clone, slice, launch or recording holds them.
    pub fn is_unique(&self) -> bool {
        Arc::strong_count(&self.root) == 1
    }

    /// Its contents, unless it lives on a device. Then a queue must fetch them.
    pub fn host_bytes(&self) -> Result<Option<HostBytes>> {
        Ok(Some(match &self.root.state.lock().home {
            Home::Device(_) => return Ok(None),
            Home::Host(bytes) if bytes.len() == self.length => bytes.clone(),
            Home::Host(bytes) => HostBytes::copy_of(&bytes[self.offset..][..self.length])?,
            Home::Nowhere { .. } => HostBytes::zeroed(self.length)?,
        }))
    }

    /// Overwrites it with `bytes`, unless it lives on a device. Says whether it did.
    pub fn write_on_host(&self, bytes: &[u8]) -> Result<bool> {
        let (part, mut state) = (self.slice(0, bytes.len())?, self.root.state.lock());
        if let Home::Nowhere { .. } = state.home {
            state.home = Home::Host(HostBytes::zeroed(self.root.length)?);
        }
        let Home::Host(whole) = &mut state.home else {
            return Ok(false);
        };
        whole.make_mut()?[part.offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(true)
    }

    /// Where it lives, once it has been placed on a device.
    pub fn location(&self) -> Option<Location> {
        self.root
            .state
            .lock()
            .allocation()
            .map(|allocation| Location {
                device: allocation.device.clone(),
                bank: allocation.bank,
                address: allocation
                    .address()
                    .map(|address| address + self.offset as u64),
            })
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Buffer({} bytes)", self.length)
    }
}

impl Device {
    /// Makes a buffer with unspecified contents.
    ///
    /// On a device with several banks it stays unplaced until a launch shows which bank it needs.
    pub fn allocate(&self, length: usize) -> Result<Buffer> {
        if length == 0 || self.info().banks.len() > 1 {
            return Ok(Buffer::unplaced(length));
        }
        Ok(Buffer::at(
            Home::Device(self.reserve(0, length)?.commit()),
            length,
        ))
    }
}
