//! PoCL's real images, reached through the system's OpenCL loader: the reference for `images.h`.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use libloading::Library;

type Handle = *mut c_void;

/// Calls an OpenCL function, whose C signature the arguments' types must spell.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        // SAFETY: the types are those of the OpenCL headers, and each pointer is null or covers what the call uses.
        unsafe {
            let function = $library.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name).as_bytes());
            function.unwrap()($($argument),*)
        }
    };
}

/// A program on PoCL. Its objects last until the test process ends.
pub struct RealImages {
    library: &'static Library,
    context: Handle,
    queue: Handle,
    program: Handle,
}

const READ_WRITE_COPY: u64 = 1 | 1 << 5;

impl RealImages {
    /// Gives `None` where there is no loader or no PoCL.
    pub fn build(source: &str) -> Option<Self> {
        const PLATFORM_NAME: u32 = 0x902;
        const CPU: u64 = 2;
        // SAFETY: loading the OpenCL loader has no other effect.
        let library = &*Box::leak(Box::new(unsafe { Library::new("libOpenCL.so.1") }.ok()?));
        let (mut platforms, mut count) = ([null_mut(); 16], 0);
        call!(library, clGetPlatformIDs(16 => u32, platforms.as_mut_ptr() => *mut Handle, &mut count => *mut u32) -> i32);
        let platform = platforms.into_iter().take(count as usize).find(|&platform| {
            let mut name = [0; 256];
            call!(library, clGetPlatformInfo(platform => Handle, PLATFORM_NAME => u32, 256 => usize, name.as_mut_ptr() => *mut u8,
                null_mut() => *mut usize) -> i32);
            name.starts_with(b"Portable Computing Language")
        })?;
        let (mut device, source) = (null_mut(), CString::new(source).unwrap());
        call!(library, clGetDeviceIDs(platform => Handle, CPU => u64, 1 => u32, &mut device => *mut Handle, null_mut() => *mut u32) -> i32);
        let context = call!(library, clCreateContext(null() => *const isize, 1 => u32, &device => *const Handle, null_mut() => Handle,
            null_mut() => Handle, null_mut() => *mut i32) -> Handle);
        let queue = call!(library, clCreateCommandQueue(context => Handle, device => Handle, 0 => u64, null_mut() => *mut i32) -> Handle);
        let program = call!(library, clCreateProgramWithSource(context => Handle, 1 => u32, &source.as_ptr().cast() => *const *const u8,
            null() => *const usize, null_mut() => *mut i32) -> Handle);
        let status = call!(library, clBuildProgram(program => Handle, 0 => u32, null() => *const Handle, null() => *const u8,
            null_mut() => Handle, null_mut() => Handle) -> i32);
        assert_eq!(status, 0, "the reference kernels did not build");
        Some(Self {
            library,
            context,
            queue,
            program,
        })
    }

    /// Runs a kernel that takes an RGBA image and then buffers, and returns what each holds afterwards.
    /// An image with no layers is not an array.
    pub fn run(
        &self,
        name: &str,
        items: usize,
        channel_type: u32,
        [width, height, layers]: [usize; 3],
        contents: &[&[u8]],
    ) -> Vec<Vec<u8>> {
        const RGBA: u32 = 0x10b5;
        const IMAGE_2D: usize = 0x10f1;
        const IMAGE_2D_ARRAY: usize = 0x10f3;
        let Self {
            library,
            context,
            queue,
            program,
        } = *self;
        let shape = [
            if layers > 0 { IMAGE_2D_ARRAY } else { IMAGE_2D },
            width,
            height,
            0,
            layers,
            0,
            0,
            0,
            0,
        ];
        let image = call!(library, clCreateImage(context => Handle, READ_WRITE_COPY => u64,
            &[RGBA, channel_type] => *const [u32; 2], &shape => *const [usize; 9],
            contents[0].as_ptr() => *const u8, null_mut() => *mut i32) -> Handle);
        assert!(
            !image.is_null(),
            "PoCL refused channel type {channel_type:#x}"
        );
        let buffers = contents[1..].iter().map(|bytes| {
            call!(library, clCreateBuffer(context => Handle, READ_WRITE_COPY => u64, bytes.len() => usize, bytes.as_ptr() => *const u8,
                null_mut() => *mut i32) -> Handle)
        });
        let objects: Vec<_> = [image].into_iter().chain(buffers).collect();
        let name = CString::new(name).unwrap();
        let kernel = call!(library, clCreateKernel(program => Handle, name.as_ptr().cast() => *const u8, null_mut() => *mut i32) -> Handle);
        for (index, object) in (0..).zip(&objects) {
            call!(library, clSetKernelArg(kernel => Handle, index => u32, size_of::<Handle>() => usize, object => *const Handle) -> i32);
        }
        let mut status = call!(library, clEnqueueNDRangeKernel(queue => Handle, kernel => Handle, 1 => u32, null() => *const usize,
            &items => *const usize, &1 => *const usize, 0 => u32, null() => *const Handle, null_mut() => *mut Handle) -> i32);
        let mut after: Vec<_> = contents.iter().map(|bytes| bytes.to_vec()).collect();
        status |= call!(library, clEnqueueReadImage(queue => Handle, image => Handle, 1 => u32, &[0; 3] => *const [usize; 3],
            &[width, height, layers.max(1)] => *const [usize; 3], 0 => usize, 0 => usize, after[0].as_mut_ptr() => *mut u8, 0 => u32,
            null() => *const Handle, null_mut() => *mut Handle) -> i32);
        for (&buffer, bytes) in objects.iter().zip(&mut after).skip(1) {
            status |= call!(library, clEnqueueReadBuffer(queue => Handle, buffer => Handle, 1 => u32, 0 => usize, bytes.len() => usize,
                bytes.as_mut_ptr() => *mut u8, 0 => u32, null() => *const Handle, null_mut() => *mut Handle) -> i32);
        }
        assert_eq!(status, 0, "the reference kernel did not run");
        after
    }
}
