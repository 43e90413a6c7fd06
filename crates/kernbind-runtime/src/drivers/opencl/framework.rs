//! An OpenCL that is no installable client driver, as Apple's is not.
//!
//! Its objects start with no dispatch table, so we make one from the functions that it exports. Nothing
//! tells whose an object is, and so it must be the only OpenCL that we use.

use std::sync::OnceLock;

use kernbind_types::library::Library;
use opencl_sys::cl_icd::_cl_icd_dispatch;

use super::vendors::ListPlatforms;

struct Table(_cl_icd_dispatch);

// SAFETY: it holds only the addresses of functions.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

static TABLE: OnceLock<Table> = OnceLock::new();

/// The table for every object, once a framework has been adopted.
pub(super) fn table() -> Option<&'static _cl_icd_dispatch> {
    TABLE.get().map(|table| &table.0)
}

/// Sends every later call to `library`, if it is an OpenCL. Gives its way to list platforms.
///
/// # Safety
/// The library must stay open, and no other's objects may be in use.
pub(super) unsafe fn adopt(library: &Library) -> Option<ListPlatforms> {
    // SAFETY: zeros are a table with no functions, and the standard gives each name its type.
    let table = unsafe {
        let mut table: _cl_icd_dispatch = std::mem::zeroed();
        macro_rules! find {
            ($($function:ident)*) => {
                $(table.$function = library.get(stringify!($function).as_bytes()).ok().map(|found| *found);)*
            };
        }
        find! {
            clBuildProgram clCompileProgram clCreateBuffer clCreateCommandQueue clCreateContext clCreateKernel
            clCreateProgramWithBinary clCreateProgramWithSource clCreateSubBuffer clEnqueueCopyBuffer
            clEnqueueCopyBufferRect clEnqueueCopyImageToBuffer clEnqueueFillBuffer clEnqueueMapBuffer
            clEnqueueMarkerWithWaitList clEnqueueNDRangeKernel clEnqueueReadBuffer clEnqueueReadBufferRect
            clEnqueueUnmapMemObject clEnqueueWriteBuffer clEnqueueWriteBufferRect clFinish clFlush clGetDeviceIDs
            clGetDeviceInfo clGetEventInfo clGetEventProfilingInfo clGetImageInfo clGetKernelArgInfo clGetKernelInfo
            clGetKernelWorkGroupInfo clGetPlatformIDs clGetPlatformInfo clGetProgramBuildInfo clGetProgramInfo
            clLinkProgram clReleaseCommandQueue clReleaseContext clReleaseEvent clReleaseKernel clReleaseMemObject
            clReleaseProgram clRetainContext clRetainMemObject clSetKernelArg clWaitForEvents
        }
        table
    };
    table
        .clGetPlatformIDs
        .inspect(|_| _ = TABLE.set(Table(table)))
}
