//! Xilinx's way of choosing a buffer's bank, so that hosts written for XRT work unchanged.

use std::ffi::c_void;

use opencl_sys::{cl_mem_flags, cl_mem_info};

use crate::error::{Result, fail};
use crate::handle::Shared;
use crate::kernel::Kernel;

/// `CL_MEM_EXT_PTR_XILINX`: the host pointer is an [`ExtendedPointer`].
pub(crate) const EXTENDED_POINTER: cl_mem_flags = 1 << 31;
/// The query for the index of a buffer's bank.
pub(crate) const CL_MEM_BANK: cl_mem_info = 0x1109;

/// `XCL_MEM_TOPOLOGY`: the low 16 bits are a bank's index.
const BY_INDEX: u32 = 1 << 31;

/// `cl_mem_ext_ptr_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ExtendedPointer {
    flags: u32,
    host: *mut c_void,
    kernel: *mut c_void,
}

/// Where the host program wants a buffer.
pub(crate) enum Wish {
    Anywhere,
    Bank(usize),
    /// Within reach of this argument.
    Argument(Shared<Kernel>, usize),
}

/// Takes the extension out of `clCreateBuffer`'s flags and host pointer, and leaves the standard ones.
pub(crate) unsafe fn unwrap(
    flags: cl_mem_flags,
    host: *mut c_void,
) -> Result<(cl_mem_flags, *mut c_void, Wish)> {
    if flags & EXTENDED_POINTER == 0 {
        return Ok((flags, host, Wish::Anywhere));
    }
    // SAFETY: with this flag, the pointer is null or to such a struct.
    let Some(&extended) = (unsafe { host.cast::<ExtendedPointer>().as_ref() }) else {
        fail!(
            CL_INVALID_HOST_PTR,
            "CL_MEM_EXT_PTR_XILINX needs a cl_mem_ext_ptr_t, not null"
        );
    };
    let wish = match (extended.flags & 0xff_ffff) as usize {
        index if !extended.kernel.is_null() => {
            Wish::Argument(Shared::find(extended.kernel)?, index)
        }
        index if extended.flags & BY_INDEX != 0 => Wish::Bank(index & 0xffff),
        0 => Wish::Anywhere,
        bit @ (1 | 2 | 4 | 8) => Wish::Bank(bit.trailing_zeros() as usize),
        bits => fail!(
            CL_INVALID_VALUE,
            "the bank flags are {bits:#x}; give one of 1, 2, 4 and 8, or XCL_MEM_TOPOLOGY with an index"
        ),
    };
    // Xilinx's header makes the flag an `int`, so it arrives with all the bits above it set.
    Ok((flags & (EXTENDED_POINTER - 1), extended.host, wish))
}
