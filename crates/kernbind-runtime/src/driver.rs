//! What the core asks of a driver.
//!
//! A driver checks nothing and chooses nothing. Regions lie inside their memory and are not empty,
//! arguments fit their parameters, and every object that it is handed is one that it made. Memory is
//! dropped only after the work that uses it has ended; anything else may be dropped sooner.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;
use std::time::Instant;

use kernbind_types::Signature;

use crate::{Error, Object, Qualifiers, Range, Region, Result};

/// One device, as its driver sees it. It should start the hardware on first use, not when listed.
pub(crate) trait Driver: Any + Send + Sync {
    /// Provides `length` bytes. `address` is set where the bank has a base.
    fn allocate(&self, bank: usize, address: Option<u64>, length: usize) -> Result<Box<Memory>>;

    /// Whether it has a compiler that takes our code, or why not.
    fn check_compiler(&self) -> Result<()> {
        Ok(())
    }

    /// The bytes that no process is using, if it can tell.
    fn free_bytes(&self) -> Option<u64> {
        None
    }

    /// Lets kernels use host memory in place. Asked only of a device that shares host memory.
    ///
    /// # Safety
    /// The bytes must outlive the result.
    unsafe fn share(&self, _bytes: *mut u8, _length: usize) -> Result<Box<Memory>> {
        Err(crate::error::error!(
            Unsupported,
            "this device cannot use host memory in place"
        ))
    }

    /// Takes in memory that Vulkan exported.
    ///
    /// # Safety
    /// It must be of this card.
    #[cfg(unix)]
    unsafe fn import(
        &self,
        _memory: crate::sharing::Exported,
    ) -> Result<Arc<dyn crate::sharing::Import>> {
        crate::error::fail!(Unsupported, "its driver cannot import memory")
    }

    /// Turns code into kernels.
    fn load(&self, code: &Code) -> Result<Module>;

    /// Makes an in-order stream of work.
    fn stream(&self, timestamps: bool) -> Result<Box<dyn Stream>>;

    /// Checks that one part of a program compiles, and gives the compiler's warnings.
    fn compile(&self, _object: &Object) -> Result<String> {
        crate::object::no_linker()
    }

    /// What the compiler tells of a parameter beyond its signature.
    fn qualifiers(&self, _function: &Function, _index: usize) -> Qualifiers {
        Qualifiers::default()
    }

    /// A kernel's attributes, as its compiler tells them.
    fn attributes(&self, _function: &Function) -> String {
        String::new()
    }

    /// Whether it can load [`Code::Source`].
    fn compiles_opencl_c(&self) -> bool {
        true
    }

    /// Whether a launch may leave its work-group size to the vendor's library.
    fn picks_group_size(&self) -> bool {
        false
    }

    /// Whether submitting a read or a write waits for the device.
    fn blocks_on_transfers(&self) -> bool {
        false
    }

    /// Prepares launches to be run many times over, if that is faster than submitting each.
    fn record(&self, _launches: &[Dispatch<'_>]) -> Result<Option<Box<Graph>>> {
        Ok(None)
    }
}

/// A driver's own handle to memory.
pub(crate) type Memory = dyn Any + Send + Sync;
/// A driver's own handle to a kernel.
pub(crate) type Function = dyn Any + Send + Sync;
/// A driver's own handle to recorded launches.
pub(crate) type Graph = dyn Any + Send + Sync;

/// Gets a driver's own type back from one of its handles.
pub(crate) fn own<T: Any>(handle: &dyn Any) -> &T {
    handle
        .downcast_ref()
        .expect("the core hands a driver only its own objects")
}

/// What a program is made from.
#[derive(Clone, Debug)]
pub(crate) enum Code {
    /// OpenCL C, and its compiler's options.
    Source { text: String, options: String },
    /// Parts that are compiled apart, and the linker's options.
    Linked(Vec<Object>, String),
    /// Bytes in the device's own format, such as a bitstream.
    Native(Vec<u8>),
    /// SPIR-V, and what it binds.
    Shader(Arc<kernbind_types::Shader>),
    /// The kernels that the device has without being given any.
    BuiltIn,
}

/// A loaded program.
pub(crate) struct Module {
    pub entries: Vec<Entry>,
    /// What the compiler had to say.
    pub log: String,
}

/// One kernel of a loaded program.
pub(crate) struct Entry {
    pub signature: Signature,
    pub max_group_size: usize,
    /// The bytes of local memory that its own variables take.
    pub local_memory: usize,
    /// Keeps the rest of the program alive.
    pub function: Box<Function>,
}

/// Runs work in the order submitted. The core never submits from two threads at once.
pub(crate) trait Stream: Any + Send + Sync {
    /// Starts `work` once the fences, which are from other streams of this device, have passed.
    ///
    /// # Safety
    /// Pointers and outside handles in `work` must be valid until the fence passes, and kernels must
    /// stay inside their memory.
    unsafe fn submit(&self, work: Work<'_>, after: &[Arc<dyn Fence>]) -> Result<Arc<dyn Fence>>;

    /// As [`submit`](Self::submit), for a caller that will at once wait for the work.
    ///
    /// # Safety
    /// The same.
    unsafe fn submit_awaited(
        &self,
        work: Work<'_>,
        after: &[Arc<dyn Fence>],
    ) -> Result<Arc<dyn Fence>> {
        // SAFETY: passed on to the caller.
        unsafe { self.submit(work, after) }
    }

    /// Waits for all its work, if it has a quicker way than a marker. Any thread may call this.
    fn drain(&self) -> Option<Result<()>> {
        None
    }

    /// Starts any unwatched launches that the vendor's library is sitting on.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// A failure of earlier work, once. Needed where a failure does not also fail the fences after it.
    fn take_failure(&self) -> Option<Error> {
        None
    }
}

/// The end of one piece of work.
pub(crate) trait Fence: Any + Send + Sync {
    /// How the work ended, if it has.
    fn poll(&self) -> Option<Result<()>>;

    /// Blocks until the work has ended.
    fn wait(&self) -> Result<()>;

    /// When finished work started and ended, if its stream takes timestamps.
    fn times(&self) -> Option<[Instant; 2]>;
}

/// One thing for a stream to do.
pub(crate) enum Work<'a> {
    Marker,
    Write {
        from: *const u8,
        to: &'a Memory,
        region: Region,
    },
    Read {
        from: &'a Memory,
        to: *mut u8,
        region: Region,
    },
    Copy {
        from: &'a Memory,
        to: &'a Memory,
        region: Region,
    },
    /// The pattern's length is a power of two up to 128, and divides the offset and the length.
    Fill {
        to: Span<'a>,
        pattern: &'a [u8],
    },
    /// Makes what kernels wrote to shared host memory visible to the host.
    Publish(Span<'a>),
    Launch(Dispatch<'a>),
    Replay(&'a Graph),
    /// Copies an OpenCL image of this size into tightly packed rows.
    CopyImage {
        image: *mut c_void,
        size: [usize; 2],
        to: Span<'a>,
    },
}

/// Part or all of an allocation.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub memory: &'a Memory,
    pub offset: usize,
    pub length: usize,
}

/// A launch, with its buffers in place.
pub(crate) struct Dispatch<'a> {
    pub function: &'a Function,
    /// The compute unit's position among those of its kernel.
    pub unit: usize,
    pub values: Vec<Value<'a>>,
    /// Has a group size, unless the driver picks its own.
    pub range: Range,
    /// If not, it need not start until a flush, and its fence may pass only with later work's.
    pub is_watched: bool,
}

/// One argument of a launch.
pub(crate) enum Value<'a> {
    Bytes(&'a [u8]),
    Memory(Span<'a>),
    Null,
    Local(usize),
}
