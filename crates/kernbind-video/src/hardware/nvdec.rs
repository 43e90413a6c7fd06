//! NVIDIA's decoders, working in the same CUDA context as our kernels.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use kernbind_runtime::{Buffer, Device, Queue};
use kernbind_types::FrameLayout;

use super::Borrows;
use crate::Result;
use crate::ffmpeg::{Picture, Reference, check, sys};

/// A decoder has few surfaces and fails without them, so frames beyond these are copied out.
pub const MOST_BORROWED: usize = 4;

const LARGEST_SLAB: usize = 256 << 20;

/// FFmpeg's handle to the context and stream of `queue`. It keeps the queue, since a coder uses that even as it closes.
pub fn context(queue: &Queue) -> Result<Reference> {
    unsafe extern "C" fn release(device: *mut sys::AVHWDeviceContext) {
        // SAFETY: this is the box made below, and FFmpeg calls this once.
        drop(unsafe { Box::from_raw((*device).user_opaque().cast::<Queue>()) });
    }
    let (context, stream) = (queue.device().cuda_context()?, queue.cuda_stream()?);
    // SAFETY: a new CUDA device reference holds these two structures. FFmpeg never destroys a
    // context that it did not make.
    unsafe {
        let reference = Reference::own(sys::av_hwdevice_ctx_alloc(sys::AV_HWDEVICE_TYPE_CUDA))
            .map_err(|_| crate::Error::failed("this FFmpeg was built without CUDA"))?;
        let device = &mut *reference.data.cast::<sys::AVHWDeviceContext>();
        device.set_user_opaque(Box::into_raw(Box::new(queue.clone())).cast());
        device.set_free(Some(release));
        let cuda = &mut *device.hwctx().cast::<sys::AVCUDADeviceContext>();
        (cuda.cuda_ctx, cuda.stream) = (context.cast(), stream as _);
        check(sys::av_hwdevice_ctx_init(reference.raw()))?;
        Ok(reference)
    }
}

/// One more than the card has engines, to fill the gaps between parts. Each takes 0.1 s to open.
pub fn sessions(device: &Device) -> usize {
    static KNOWN: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    match *known
        .entry(device.id().to_owned())
        .or_insert_with(|| engines(device).unwrap_or(1))
    {
        0 | 1 => 1,
        engines => engines + 1,
    }
}

/// `CUVIDDECODECAPS`.
#[repr(C)]
#[derive(Default)]
struct Capabilities {
    question: [u32; 6],
    supported: u8,
    engines: u8,
    output_formats: u16,
    limits: [u32; 15],
}

/// Asks the driver how many engines decode 8-bit 4:2:0 H.264, which all of them do.
fn engines(device: &Device) -> Option<usize> {
    static LIBRARIES: OnceLock<Option<[libloading::Library; 2]>> = OnceLock::new();
    let names = if cfg!(windows) {
        ["nvcuda.dll", "nvcuvid.dll"]
    } else {
        ["libcuda.so.1", "libnvcuvid.so.1"]
    };
    let context = device.cuda_context().ok()?;
    let mut capabilities = Capabilities {
        question: [4, 1, 0, 0, 0, 0],
        ..Default::default()
    };
    // SAFETY: these are the driver's libraries, and the types are those of its headers.
    unsafe {
        let load = || {
            Some([
                libloading::Library::new(names[0]).ok()?,
                libloading::Library::new(names[1]).ok()?,
            ])
        };
        let [cuda, cuvid] = LIBRARIES.get_or_init(load).as_ref()?;
        let push = cuda
            .get::<unsafe extern "system" fn(*mut c_void) -> c_int>(b"cuCtxPushCurrent_v2")
            .ok()?;
        let pop = cuda
            .get::<unsafe extern "system" fn(*mut *mut c_void) -> c_int>(b"cuCtxPopCurrent_v2")
            .ok()?;
        let ask = cuvid
            .get::<unsafe extern "system" fn(*mut Capabilities) -> c_int>(b"cuvidGetDecoderCaps")
            .ok()?;
        if push(context) != 0 {
            return None;
        }
        let status = ask(&mut capabilities);
        pop(&mut std::ptr::null_mut());
        (status == 0).then_some(capabilities.engines.into())
    }
}

/// The frames of the decoders of a video, or of several in turn.
#[derive(Default)]
pub struct FramePool {
    /// Memory for frames that wait their turn, which can be thousands: more than the device keeps
    /// for reuse. A buffer is free when only the pool holds it.
    pool: Mutex<VecDeque<Buffer>>,
}

impl FramePool {
    /// The planes of `surface`. They may be written: NVDEC predicts from surfaces of its own, and
    /// gives out converted copies.
    pub fn take(
        &self,
        surface: Picture,
        layout: &FrameLayout,
        queue: &Queue,
        borrows: &Borrows,
    ) -> Result<Vec<Buffer>> {
        let planes = layout.planes();
        let start = surface.data()[0].addr();
        let offsets: Vec<_> = (0..planes.len())
            .map(|index| surface.data()[index].addr() - start)
            .collect();
        let length = offsets
            .iter()
            .zip(&planes)
            .map(|(offset, plane)| offset + plane.bytes())
            .max()
            .unwrap_or(0);
        let device = queue.device();
        let whole = if Arc::strong_count(&borrows.0) <= MOST_BORROWED {
            queue.finish()?;
            // SAFETY: a surface is one allocation, now complete, that lives as long as its picture.
            unsafe {
                device.adopt_cuda(
                    start as u64,
                    length,
                    true,
                    (surface, borrows.0.clone(), queue.clone()),
                )
            }?
        } else {
            let copy = self.spare(device, length)?;
            // SAFETY: as above; the copy follows the decoder's work on the queue, and is awaited.
            let borrowed = unsafe { device.adopt_cuda(start as u64, length, false, ()) }?;
            queue.copy(&borrowed, &copy)?.wait()?;
            copy
        };
        let slices = offsets
            .iter()
            .zip(&planes)
            .map(|(offset, plane)| whole.slice(*offset, plane.bytes()));
        Ok(slices.collect::<std::result::Result<_, _>>()?)
    }

    fn spare(&self, device: &Device, length: usize) -> Result<Buffer> {
        let mut pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        let free = pool
            .iter()
            .position(|buffer| buffer.is_unique() && buffer.len() == length);
        if let Some(buffer) = free.and_then(|position| pool.remove(position)) {
            pool.push_back(buffer.clone());
            return Ok(buffer);
        }
        pool.retain(|buffer| buffer.len() == length || !buffer.is_unique());
        // Allocating and freeing each cost about as much as decoding a frame, so the pool grows by slabs.
        let (stride, count) = (
            length.next_multiple_of(4096),
            (pool.len() / 2).clamp(4, (LARGEST_SLAB / length).max(4)),
        );
        let slab = device.allocate(stride * count)?;
        let start = slab.cuda_pointer().expect("the device is a CUDA device");
        for index in 0..count {
            // SAFETY: the slots do not overlap, and each keeps the slab, which nothing else uses.
            let slot = unsafe {
                device.adopt_cuda(start + (index * stride) as u64, length, true, slab.clone())
            }?;
            pool.push_front(slot);
        }
        Ok(pool[0].clone())
    }
}
