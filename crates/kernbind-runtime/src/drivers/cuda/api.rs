//! The part of CUDA's driver API that we call, loaded at run time.
//!
//! Statuses are plain integers, since a newer driver may return ones that we have never heard of.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use crate::error::error;
use crate::{Error, Result};

/// A context, module, function, stream, event or graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Handle(pub *mut c_void);

// SAFETY: CUDA's objects may be used from any thread that has their context current.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Self = Self(ptr::null_mut());
}

/// An address in device memory.
pub(super) type Address = u64;

pub(super) const NOT_READY: c_int = 600;

/// `CUDA_MEMCPY2D`: two sides, then the size.
#[repr(C)]
pub(super) struct PitchedCopy {
    pub from: Side,
    pub to: Side,
    pub width: usize,
    pub rows: usize,
}

/// The source or the destination of a [`PitchedCopy`].
#[repr(C)]
pub(super) struct Side {
    x: usize,
    y: usize,
    memory_type: c_uint,
    host: *mut u8,
    device: Address,
    array: Handle,
    pitch: usize,
}

impl Side {
    pub fn host(host: *mut u8, pitch: usize) -> Self {
        Self {
            memory_type: 1,
            host,
            ..Self::device(0, pitch)
        }
    }

    pub fn device(device: Address, pitch: usize) -> Self {
        Self {
            x: 0,
            y: 0,
            memory_type: 2,
            host: ptr::null_mut(),
            device,
            array: Handle::NULL,
            pitch,
        }
    }
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: Handle,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        #[allow(non_snake_case, reason = "these are the library's own names")]
        #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix imports memory"))]
        pub(super) struct Api {
            $(pub $name: unsafe extern "system" fn($($argument),*) -> c_int,)*
        }

        impl Api {
            /// # Safety
            /// `library` must be CUDA's driver, and never be closed.
            unsafe fn find(library: &libloading::Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: the types are those of `cuda.h`.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorString(c_int, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut u8, c_int, c_int);
    cuDeviceGetUuid(*mut [u8; 16], c_int);
    cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    cuDeviceTotalMem_v2(*mut usize, c_int);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuCtxGetCurrent(*mut Handle);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuCtxSynchronize();
    cuMemAlloc_v2(*mut Address, usize);
    cuMemFree_v2(Address);
    cuImportExternalMemory(*mut Handle, *const c_void);
    cuExternalMemoryGetMappedBuffer(*mut Address, Handle, *const c_void);
    cuDestroyExternalMemory(Handle);
    cuMemHostAlloc(*mut *mut u8, usize, c_uint);
    cuMemFreeHost(*mut u8);
    cuMemcpyHtoDAsync_v2(Address, *const u8, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut u8, Address, usize, Handle);
    cuMemcpyDtoDAsync_v2(Address, Address, usize, Handle);
    cuMemcpy2DAsync_v2(*const PitchedCopy, Handle);
    cuMemsetD8Async(Address, u8, usize, Handle);
    cuMemsetD16Async(Address, u16, usize, Handle);
    cuMemsetD32Async(Address, u32, usize, Handle);
    cuModuleLoadDataEx(*mut Handle, *const c_char, c_uint, *mut c_int, *mut *mut c_void);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncGetAttribute(*mut c_int, c_int, Handle);
    cuFuncSetAttribute(Handle, c_int, c_int);
    cuLaunchKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);
    cuStreamCreate(*mut Handle, c_uint);
    cuStreamDestroy_v2(Handle);
    cuStreamSynchronize(Handle);
    cuStreamWaitEvent(Handle, Handle, c_uint);
    cuEventCreate(*mut Handle, c_uint);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventQuery(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuGraphCreate(*mut Handle, c_uint);
    cuGraphDestroy(Handle);
    cuGraphAddKernelNode(*mut Handle, Handle, *const Handle, usize, *const KernelNode);
    cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    cuGraphExecDestroy(Handle);
    cuGraphLaunch(Handle, Handle);
}

/// Calls a function of an [`Api`], and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($function), ($api.$function)($($argument),*))
    };
}

/// Calls a function whose first argument is a place for its result, which starts as `$blank`.
macro_rules! get {
    ($api:expr, $blank:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = $blank;
        $crate::drivers::cuda::api::call!($api, $function(&mut result, $($argument),*)).map(|()| result)
    }};
}

pub(super) use {call, get};

impl Api {
    /// The started driver, if this machine has one that works.
    pub fn get() -> Option<&'static Self> {
        static API: LazyLock<Option<Api>> = LazyLock::new(Api::open);
        API.as_ref()
    }

    fn open() -> Option<Self> {
        const STUB_LIBRARY: c_int = 34;
        const NO_DEVICE: c_int = 100;
        let name = if cfg!(windows) {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        };
        // SAFETY: a library of this name is CUDA's driver, and it is never closed.
        let started = unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(name).ok()?);
            match Self::find(&library) {
                Ok(api) => match (api.cuInit)(0) {
                    STUB_LIBRARY | NO_DEVICE => return None,
                    status => api.check("cuInit", status).map(|()| api),
                },
                Err(cause) => Err(error!(
                    Driver,
                    "it needs NVIDIA's driver 470 or later ({cause})"
                )),
            }
        };
        started
            .inspect_err(|error| log::warn!("CUDA is unavailable: {error}"))
            .ok()
    }

    pub fn check(&self, function: &str, status: c_int) -> Result<()> {
        if status == 0 {
            Ok(())
        } else {
            Err(self.failure(function, status))
        }
    }

    fn failure(&self, function: &str, status: c_int) -> Error {
        let mut text = ptr::null();
        // SAFETY: on success the text is a static string.
        let text = unsafe {
            match (self.cuGetErrorString)(status, &mut text) {
                0 => CStr::from_ptr(text).to_string_lossy(),
                _ => "unknown error".into(),
            }
        };
        let cause = format!("{function} returned {status}, {text}");
        match status {
            2 => error!(
                OutOfMemory,
                "the GPU is out of memory ({cause}); free some, or use smaller data"
            ),
            701 => error!(
                Resources,
                "the GPU lacks the registers for this launch ({cause}); use smaller groups"
            ),
            702 => error!(
                Fault,
                "the system stopped a kernel that kept the GPU from its display for too long ({cause}); give each launch less work, as with a smaller --memory, or use a card that drives no display. CUDA cannot be used again in this process"
            ),
            214 | 700 | 710 | 714..=719 => error!(
                Fault,
                "the GPU failed while running a kernel ({cause}); the usual cause is an access outside a buffer. CUDA cannot be used again in this process"
            ),
            _ => error!(Driver, "CUDA failed: {cause}"),
        }
    }
}
