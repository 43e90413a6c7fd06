//! Working inside another library's OpenCL context, which the system's loader stands in for.

use std::ptr::{null, null_mut};

use kernbind_runtime::{Device, ErrorKind};
use opencl_sys::cl_function_types::*;
use opencl_sys::*;

use crate::fixture::*;

#[test]
fn an_outside_image_is_copied_without_leaving_the_device() {
    // SAFETY: this is the standard loader, and is called as the specification says.
    unsafe {
        let Ok(loader) =
            libloading::Library::new("libOpenCL.so.1").map(std::mem::ManuallyDrop::new)
        else {
            return kernbind_testing::skip("opencl-loader", "there is no OpenCL loader");
        };
        macro_rules! function {
            ($name:ident: $type:ty) => {
                loader
                    .get::<$type>(stringify!($name).as_bytes())
                    .unwrap()
                    .unwrap()
            };
        }
        // Two threads must not start PoCL at once, one through the loader and one directly.
        Device::all();
        let (mut platform, mut handle, mut status) = (null_mut(), null_mut(), 0);
        assert_eq!(
            function!(clGetPlatformIDs: clGetPlatformIDs_t)(1, &mut platform, null_mut()),
            0
        );
        assert_eq!(
            function!(clGetDeviceIDs: clGetDeviceIDs_t)(
                platform,
                CL_DEVICE_TYPE_ALL,
                1,
                &mut handle,
                null_mut()
            ),
            0
        );
        let context = function!(clCreateContext: clCreateContext_t)(
            null(),
            1,
            &handle,
            None,
            null_mut(),
            &mut status,
        );
        let mut pixels = random_words(13 * 7);
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNORM_INT8,
        };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: 13,
            image_height: 7,
            ..std::mem::zeroed()
        };
        let image = function!(clCreateImage: clCreateImage_t)(
            context,
            CL_MEM_COPY_HOST_PTR,
            &format,
            &description,
            pixels.as_mut_ptr().cast(),
            &mut status,
        );
        assert_eq!(status, 0);

        let queue = Device::adopt_opencl(context, handle)
            .unwrap()
            .queue()
            .unwrap();
        function!(clReleaseContext: clReleaseContext_t)(context);
        let buffer = queue.device().allocate(11 * 5 * 4).unwrap();
        refused(
            queue.copy_opencl_image(image, [14, 1], &buffer),
            ErrorKind::OutOfBounds,
            &[],
        );
        refused(
            queue.copy_opencl_image(image, [13, 7], &buffer),
            ErrorKind::OutOfBounds,
            &[],
        );
        queue.copy_opencl_image(image, [11, 5], &buffer).unwrap();
        function!(clReleaseMemObject: clReleaseMemObject_t)(image);
        assert_eq!(
            queue.counters().uploaded_bytes + queue.counters().downloaded_bytes,
            0
        );

        apply(&queue, "scale_add", &[&buffer], &[1, 1]).unwrap();
        let visible: Vec<_> = pixels
            .chunks(13)
            .take(5)
            .flat_map(|row| scaled(&row[..11], 1, 1))
            .collect();
        assert_eq!(words(&queue, &buffer), visible);
    }
}
