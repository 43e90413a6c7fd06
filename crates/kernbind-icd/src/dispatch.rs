//! The table of C functions that the loader calls through.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_int, cl_uint};

use crate::boundary::{self, Reason, Refusal, Slot};
use crate::context::{self, Context};
use crate::error::{Error, error};
use crate::event::{self, Event};
use crate::handle;
use crate::kernel::{self, Kernel};
use crate::memory::{self, Memory};
use crate::program::{self, Program};
use crate::queue::{self, Queue};
use crate::receive::Receive;
use crate::{compile, device, launch, mapping, platform, transfer};

/// Declares the type that carries a function's name.
macro_rules! named {
    ($name:ident) => {
        pub struct $name;
        impl $crate::boundary::Named for $name {
            const NAME: &str = stringify!($name);
        }
    };
}

/// Declares each [`Reason`].
macro_rules! reasons {
    ($($reason:ident => $code:ident, $message:literal;)*) => {$(
        struct $reason;
        impl Reason for $reason {
            fn error() -> Error {
                error!($code, $message)
            }
        }
    )*};
}

/// Fills every slot of the table; the compiler checks each against its C type.
///
/// A served slot names its function and the C arguments, apart from `errcode_ret`. Arguments with no
/// comma between them are [received](Receive) together, as one parameter.
macro_rules! table {
    (
        served { $($slot:ident => $module:ident::$function:ident $(::<$kind:ty>)? ($($($argument:ident)+),*);)* }
        refused { $($reason:ident => $($refused:ident)+;)* }
        plain { $($plain:ident => $value:expr;)* }
    ) => {{
        #[allow(non_camel_case_types, reason = "they are the functions' names")]
        mod name {
            $(named!($slot);)*
            $($(named!($refused);)+)*
        }
        cl_icd_dispatch {
            $($slot: Some(Slot::serving::<name::$slot>(|$($($argument,)+)*| {
                #[allow(unused_parens, reason = "one argument is not a tuple")]
                // SAFETY: the specification makes the host program answer for its pointers.
                unsafe { $module::$function $(::<$kind>)? ($(Receive::receive(($($argument),+))?),*) }
            })),)*
            $($($refused: Some(Refusal::refusing::<name::$refused, $reason>()),)+)*
            $($plain: $value,)*
        }
    }};
}

reasons! {
    NoImages => CL_INVALID_OPERATION, "boards have no images or samplers; use a buffer";
    NoSuchImage => CL_INVALID_MEM_OBJECT, "boards have no images";
    NoSuchSampler => CL_INVALID_SAMPLER, "boards have no samplers";
    NoSharing => CL_INVALID_OPERATION, "boards share no memory with graphics libraries";
    NoPartitions => CL_INVALID_VALUE, "a board's devices cannot be partitioned";
    NoNativeKernels => CL_INVALID_OPERATION, "a board cannot run the host's functions";
    OtherVersion => CL_INVALID_OPERATION, "this function is not part of OpenCL 1.2";
}

pub(crate) fn table() -> &'static cl_icd_dispatch {
    static TABLE: LazyLock<cl_icd_dispatch> = LazyLock::new(fill);
    &TABLE
}

fn fill() -> cl_icd_dispatch {
    table! {
        served {
            clGetPlatformIDs => platform::list(room platforms count);
            clGetPlatformInfo => platform::info(platform, question, room value size);
            clUnloadPlatformCompiler => platform::unload_compiler(platform);

            clGetDeviceIDs => device::list(platform, kind, room devices count);
            clGetDeviceInfo => device::info(device, question, room value size);
            clRetainDevice => device::keep(device);
            clReleaseDevice => device::keep(device);
            clRetainDeviceEXT => device::keep(device);
            clReleaseDeviceEXT => device::keep(device);

            clCreateContext => context::create(properties, count devices, callback data);
            clCreateContextFromType => context::create_from_type(properties, kind, callback data);
            clGetContextInfo => context::info(context, question, room value size);
            clRetainContext => handle::retain::<Context>(context);
            clReleaseContext => handle::release::<Context>(context);

            clCreateCommandQueue => queue::create(context, device, properties);
            clCreateCommandQueueWithProperties => queue::create_with_list(context, device, list);
            clGetCommandQueueInfo => queue::info(queue, question, room value size);
            clRetainCommandQueue => handle::retain::<Queue>(queue);
            clReleaseCommandQueue => handle::release::<Queue>(queue);
            clFlush => queue::flush(queue);
            clFinish => queue::finish(queue);
            clEnqueueMarkerWithWaitList => queue::marker(queue, count events event);
            clEnqueueBarrierWithWaitList => queue::barrier(queue, count events event);
            clEnqueueMarker => queue::old_marker(queue, event);
            clEnqueueBarrier => queue::old_barrier(queue);
            clEnqueueWaitForEvents => queue::old_wait(queue, count events);

            clCreateBuffer => memory::create(context, flags, size, host);
            clCreateSubBuffer => memory::create_part(parent, flags, kind, region);
            clGetMemObjectInfo => memory::info(buffer, question, room value size);
            clSetMemObjectDestructorCallback => memory::on_destruction(buffer, callback data);
            clGetSupportedImageFormats => memory::image_formats(context, flags, kind, room, formats, count);
            clRetainMemObject => handle::retain::<Memory>(buffer);
            clReleaseMemObject => handle::release::<Memory>(buffer);

            clEnqueueReadBuffer => transfer::read(queue, buffer, blocking, offset, size, host, count events event);
            clEnqueueWriteBuffer => transfer::write(queue, buffer, blocking, offset, size, host, count events event);
            clEnqueueCopyBuffer => transfer::copy(queue, from, to, from_offset, to_offset, size, count events event);
            clEnqueueFillBuffer => transfer::fill(queue, buffer, pattern pattern_size, offset, size, count events event);
            clEnqueueReadBufferRect => transfer::read_rectangle(
                queue, buffer, blocking, origin host_origin size row slice host_row host_slice, host,
                count events event
            );
            clEnqueueWriteBufferRect => transfer::write_rectangle(
                queue, buffer, blocking, origin host_origin size row slice host_row host_slice, host,
                count events event
            );
            clEnqueueCopyBufferRect => transfer::copy_rectangle(
                queue, from, to, from_origin to_origin size from_row from_slice to_row to_slice,
                count events event
            );
            clEnqueueMapBuffer => mapping::map(queue, buffer, blocking, flags, offset, size, count events event);
            clEnqueueUnmapMemObject => mapping::unmap(queue, buffer, pointer, count events event);
            clEnqueueMigrateMemObjects => mapping::migrate(queue, length buffers, flags, count events event);

            clCreateProgramWithSource => program::create_with_source(context, count, strings, lengths);
            clCreateProgramWithBinary => program::create_with_binary(context, count devices, lengths, binaries, codes);
            clCreateProgramWithBuiltInKernels => program::create_with_built_ins(context, count devices, names);
            clGetProgramInfo => program::info(program, question, room value size);
            clGetProgramBuildInfo => program::build_info(program, device, question, room value size);
            clRetainProgram => handle::retain::<Program>(program);
            clReleaseProgram => handle::release::<Program>(program);
            clBuildProgram => compile::build(program, count devices, options, callback data);
            clCompileProgram => compile::compile(program, count devices, options, length headers, names, callback data);
            clLinkProgram => compile::link(context, count devices, options, length inputs, callback data);

            clCreateKernel => kernel::create(program, name);
            clCreateKernelsInProgram => kernel::create_all(program, room kernels count);
            clSetKernelArg => kernel::set_argument(kernel, index, size, value);
            clGetKernelInfo => kernel::info(kernel, question, room value size);
            clGetKernelArgInfo => kernel::argument_info(kernel, index, question, room value size);
            clGetKernelWorkGroupInfo => kernel::group_info(kernel, device, question, room value size);
            clRetainKernel => handle::retain::<Kernel>(kernel);
            clReleaseKernel => handle::release::<Kernel>(kernel);
            clEnqueueNDRangeKernel => launch::launch(queue, kernel, dimensions offset size group, count events event);
            clEnqueueTask => launch::task(queue, kernel, count events event);

            clCreateUserEvent => event::create(context);
            clSetUserEventStatus => event::set_status(event, status);
            clSetEventCallback => event::on_status(event, status, callback data);
            clWaitForEvents => event::wait(count events);
            clGetEventInfo => event::info(event, question, room value size);
            clGetEventProfilingInfo => event::profiling_info(event, question, room value size);
            clRetainEvent => handle::retain::<Event>(event);
            clReleaseEvent => handle::release::<Event>(event);
        }
        refused {
            OtherVersion => clSetCommandQueueProperty clCreatePipe clGetPipeInfo clEnqueueSVMFree
                clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
                clSetKernelArgSVMPointer clSetKernelExecInfo clGetKernelSubGroupInfoKHR
                clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem clGetDeviceAndHostTimer
                clGetHostTimer clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue
                clSetProgramReleaseCallback clSetProgramSpecializationConstant
                clCreateBufferWithProperties clSetContextDestructorCallback;
            NoImages => clCreateImage2D clCreateImage3D clCreateSampler clEnqueueReadImage
                clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer
                clEnqueueCopyBufferToImage clEnqueueMapImage clCreateImage clEnqueueFillImage
                clCreateSamplerWithProperties clCreateImageWithProperties;
            NoSuchImage => clGetImageInfo;
            NoSuchSampler => clRetainSampler clReleaseSampler clGetSamplerInfo;
            NoNativeKernels => clEnqueueNativeKernel;
            NoSharing => clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D
                clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo
                clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clGetGLContextInfoKHR
                clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR
                clCreateFromD3D10Texture3DKHR clEnqueueAcquireD3D10ObjectsKHR
                clEnqueueReleaseD3D10ObjectsKHR clCreateEventFromGLsyncKHR clCreateFromGLTexture
                clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR
                clCreateFromD3D11Texture3DKHR clCreateFromDX9MediaSurfaceKHR
                clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
                clGetDeviceIDsFromDX9MediaAdapterKHR clEnqueueAcquireDX9MediaSurfacesKHR
                clEnqueueReleaseDX9MediaSurfacesKHR clCreateFromEGLImageKHR
                clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR
                clCreateEventFromEGLSyncKHR;
            NoPartitions => clCreateSubDevicesEXT clCreateSubDevices;
        }
        plain {
            clUnloadCompiler => Some(unload_compiler);
            clGetExtensionFunctionAddress => Some(extension_function);
            clGetExtensionFunctionAddressForPlatform => Some(extension_function_for_platform);
            clSVMAlloc => Some(allocate_shared);
            clSVMFree => Some(free_shared);
            // The bindings give OpenCL 3.1's slot the type of a number.
            clGetKernelSuggestedLocalWorkSize => (refuse as *const ()).addr().cast_signed();
        }
    }
}

/// # Safety
/// `name` must be null or a C string.
pub(crate) unsafe extern "C" fn extension_function(name: *const c_char) -> *mut c_void {
    // SAFETY: passed on to the caller.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes());
    let table = table();
    let address = match name.unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => table.clGetPlatformIDs.map(|entry| entry as _),
        // Without this one, ocl-icd drops the library.
        b"clGetPlatformInfo" => table.clGetPlatformInfo.map(|entry| entry as _),
        b"clCreateCommandQueueWithPropertiesKHR" => {
            (table.clCreateCommandQueueWithProperties).map(|entry| entry as _)
        }
        _ => None,
    };
    address.unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn extension_function_for_platform(
    platform: *mut c_void,
    name: *const c_char,
) -> *mut c_void {
    if handle::Shared::<platform::Platform>::find(platform).is_err() {
        return ptr::null_mut();
    }
    // SAFETY: the specification has the host program pass a C string.
    unsafe { extension_function(name) }
}

extern "C" fn unload_compiler() -> cl_int {
    CL_SUCCESS
}

extern "C" fn allocate_shared(context: *mut c_void, _: u64, _: usize, _: cl_uint) -> *mut c_void {
    handle::with_context_of(context, |context| {
        boundary::report(context, "clSVMAlloc", &OtherVersion::error());
    });
    ptr::null_mut()
}

extern "C" fn free_shared(_: *mut c_void, _: *mut c_void) {}

extern "C" fn refuse() -> cl_int {
    OtherVersion::error().code
}
