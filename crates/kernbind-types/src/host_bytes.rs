//! Host memory that files, devices and other libraries can share without copying it.

use std::alloc::{self, Layout};
use std::fmt;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

/// Bytes in host memory. Clones share them; writing to shared or borrowed bytes copies them first.
#[derive(Clone)]
pub struct HostBytes(Holder);

#[derive(Clone)]
enum Holder {
    Own(Arc<Block>),
    Borrowed(Arc<dyn AsRef<[u8]> + Send + Sync>),
    Given(Arc<Given>),
    Part(Arc<HostBytes>, Range<usize>),
}

/// Bytes that are reached only through this pointer, for as long as their owner lives.
struct Given {
    bytes: NonNull<[u8]>,
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: the owner may be on any thread, and the bytes are handed out by the usual borrowing rules.
unsafe impl Send for Given {}
// SAFETY: as above.
unsafe impl Sync for Given {}

/// The host could not provide the memory asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory {
    /// The size asked for.
    pub bytes: usize,
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "the host has no room for {} more bytes; free some memory or use smaller data",
            self.bytes
        )
    }
}

impl std::error::Error for OutOfMemory {}

impl HostBytes {
    /// The alignment of memory allocated here: that of `double16`, so a CPU device can use it in place.
    pub const ALIGNMENT: usize = 128;

    /// Allocates `length` zero bytes.
    pub fn zeroed(length: usize) -> Result<Self, OutOfMemory> {
        Ok(Self(Holder::Own(Arc::new(Block::zeroed(length)?))))
    }

    /// Copies `bytes` into new, aligned memory.
    pub fn copy_of(bytes: &[u8]) -> Result<Self, OutOfMemory> {
        let mut block = Block::zeroed(bytes.len())?;
        block.bytes_mut().copy_from_slice(bytes);
        Ok(Self(Holder::Own(Arc::new(block))))
    }

    /// Shares memory that `owner` holds, such as a mapped file or a decoder's frame. It is never written.
    pub fn borrowed(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Holder::Borrowed(Arc::new(owner)))
    }

    /// Takes over memory that `owner` holds and nobody else sees, such as a frame that its decoder
    /// has given up. It can be written in place.
    pub fn given(owner: impl AsMut<[u8]> + Send + Sync + 'static) -> Self {
        let mut owner = Arc::new(owner);
        let bytes = Arc::get_mut(&mut owner).expect("it is new").as_mut().into();
        Self(Holder::Given(Arc::new(Given {
            bytes,
            _owner: owner,
        })))
    }

    /// Shares the bytes in `range`.
    pub fn part(self, range: Range<usize>) -> Self {
        assert!(
            self.get(range.clone()).is_some(),
            "a part lies in its whole"
        );
        Self(Holder::Part(Arc::new(self), range))
    }

    /// Where another language may read and write them while none of our code does. Borrowed bytes have no such address.
    pub fn writable_address(&self) -> Option<*mut u8> {
        match &self.0 {
            Holder::Own(block) => Some(block.allocation.as_ptr().wrapping_add(block.padding)),
            Holder::Borrowed(_) => None,
            Holder::Given(given) => Some(given.bytes.as_ptr().cast()),
            Holder::Part(whole, range) => Some(whole.writable_address()?.wrapping_add(range.start)),
        }
    }

    /// Whether [`make_mut`](Self::make_mut) would work without a copy.
    pub fn is_exclusive(&self) -> bool {
        match &self.0 {
            Holder::Own(block) => Arc::strong_count(block) == 1,
            Holder::Borrowed(_) | Holder::Part(..) => false,
            Holder::Given(owner) => Arc::strong_count(owner) == 1,
        }
    }

    /// The bytes for writing, copied first if anyone else can see them.
    pub fn make_mut(&mut self) -> Result<&mut [u8], OutOfMemory> {
        if !self.is_exclusive() {
            *self = Self::copy_of(self)?;
        }
        let bytes = match &mut self.0 {
            Holder::Own(block) => Arc::get_mut(block).map(Block::bytes_mut),
            Holder::Borrowed(_) | Holder::Part(..) => None,
            Holder::Given(given) => Arc::get_mut(given).map(|given| {
                // SAFETY: nobody else holds them.
                unsafe { given.bytes.as_mut() }
            }),
        };
        Ok(bytes.expect("the bytes were made exclusive"))
    }
}

impl Deref for HostBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Holder::Own(block) => block.bytes(),
            Holder::Borrowed(owner) => (**owner).as_ref(),
            // SAFETY: the owner lives, and writing takes the only holder.
            Holder::Given(given) => unsafe { given.bytes.as_ref() },
            Holder::Part(whole, range) => &whole[range.clone()],
        }
    }
}

impl PartialEq for HostBytes {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&**self, &**other) || **self == **other
    }
}

impl fmt::Debug for HostBytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "HostBytes({} bytes)", self.len())
    }
}

/// An aligned stretch inside a byte-aligned allocation. Asking the allocator for the alignment
/// would make it write the zeros itself, where `calloc` leaves fresh pages untouched.
struct Block {
    allocation: NonNull<u8>,
    layout: Layout,
    padding: usize,
    length: usize,
}

// SAFETY: a block owns its allocation and hands out references by the usual borrowing rules.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    fn zeroed(length: usize) -> Result<Self, OutOfMemory> {
        let refused = OutOfMemory { bytes: length };
        // Room to align the start, and as much after the end: FFmpeg's vector loads run past it.
        let slack = 2 * HostBytes::ALIGNMENT;
        let padded = length.checked_add(slack).ok_or(refused)?;
        let layout = Layout::array::<u8>(padded).map_err(|_| refused)?;
        // SAFETY: the layout's size is not zero.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(refused)?;
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(allocation, padded);
        let padding = allocation.as_ptr().addr().wrapping_neg() % HostBytes::ALIGNMENT;
        Ok(Self {
            allocation,
            layout,
            padding,
            length,
        })
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: the allocation holds `padding + length` initialised bytes.
        unsafe {
            std::slice::from_raw_parts(self.allocation.as_ptr().add(self.padding), self.length)
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `self` is borrowed exclusively.
        unsafe {
            std::slice::from_raw_parts_mut(self.allocation.as_ptr().add(self.padding), self.length)
        }
    }
}

/// Touching a large array for the first time costs more in page faults than most kernels do in work.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(allocation: NonNull<u8>, length: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = allocation.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let covered = length.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if covered > 0 {
        let start = allocation.as_ptr().wrapping_add(skipped);
        // SAFETY: the pages are the allocation's own, and this advice changes no contents.
        unsafe { libc::madvise(start.cast(), covered, libc::MADV_HUGEPAGE) };
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the allocation was made with this layout, and nothing borrows it any more.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_never_reaches_another_holder() {
        let first = HostBytes::copy_of(&[1, 2, 3]).unwrap();
        for mut second in [first.clone(), HostBytes::borrowed(vec![1, 2, 3])] {
            second.make_mut().unwrap()[0] = 9;
            assert_eq!(*second, [9, 2, 3]);
            assert_eq!(second.as_ptr().addr() % HostBytes::ALIGNMENT, 0);
        }
        assert_eq!(*first, [1, 2, 3]);
    }

    #[test]
    fn only_bytes_that_are_ours_have_an_address_for_writing() {
        let borrowed = HostBytes::borrowed([1, 2, 3]);
        assert_eq!(borrowed.part(1..3).writable_address(), None);
        for whole in [
            HostBytes::copy_of(&[1, 2, 3]).unwrap(),
            HostBytes::given(vec![1, 2, 3]),
        ] {
            // SAFETY: the part has a first byte, and no reference to it is live.
            unsafe {
                whole
                    .clone()
                    .part(1..3)
                    .writable_address()
                    .unwrap()
                    .write(9)
            };
            assert_eq!(*whole, [1, 9, 3]);
        }
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        let bytes = usize::MAX / 2;
        assert_eq!(HostBytes::zeroed(bytes), Err(OutOfMemory { bytes }));
    }
}
