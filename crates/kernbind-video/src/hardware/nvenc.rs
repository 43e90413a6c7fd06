//! Frames for NVIDIA's encoder that never leave the card.

use kernbind_runtime::{Pitched, Queue, Region};

use super::nvdec;
use crate::ffmpeg::{Picture, PixelFormat, Reference, check, sys};
use crate::{Frame, Result};

/// A pool of frames laid out as NVENC wants them, in one allocation each.
pub struct EncoderSurfaces {
    pub pool: Reference,
    queue: Queue,
}

impl EncoderSurfaces {
    pub fn new(queue: &Queue, samples: PixelFormat, [width, height]: [usize; 2]) -> Result<Self> {
        // SAFETY: a new frames reference holds this structure.
        let pool = unsafe {
            let pool = Reference::own(sys::av_hwframe_ctx_alloc(nvdec::context(queue)?.raw()))?;
            let frames = &mut *pool.data.cast::<sys::AVHWFramesContext>();
            frames.set_format(PixelFormat::of_hardware("cuda").raw());
            frames.set_sw_format(samples.raw());
            frames.set_width(width as i32);
            frames.set_height(height as i32);
            check(sys::av_hwframe_ctx_init(pool.raw()))?;
            pool
        };
        let queue = queue.clone();
        Ok(Self { pool, queue })
    }

    /// Copies `frame`, which has the pool's format and size, into a surface.
    pub fn fill(&self, frame: &Frame) -> Result<Picture> {
        let surface = Picture::empty()?;
        // SAFETY: the pool is initialised, and the picture is empty.
        check(unsafe { sys::av_hwframe_get_buffer(self.pool.raw(), surface.raw(), 0) })?;
        for (index, (source, plane)) in frame.planes.iter().zip(frame.layout.planes()).enumerate() {
            let pitch = surface.linesize()[index] as usize;
            let (start, length) = (surface.data()[index].addr() as u64, pitch * plane.size[1]);
            // SAFETY: the surface has these rows, and outlives the wait below.
            let target = unsafe { self.queue.device().adopt_cuda(start, length, true, ()) }?;
            let rows = Region::rows(
                plane.row_bytes(),
                plane.size[1],
                Pitched::new(0, plane.pitch),
                Pitched::new(0, pitch),
            );
            self.queue.copy_region(source, &target, rows)?.wait()?;
        }
        Ok(surface)
    }
}
