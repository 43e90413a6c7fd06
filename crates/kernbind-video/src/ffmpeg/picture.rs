//! Decoded frames, their pixel formats, and counted references to memory.

use std::ffi::c_int;
use std::fmt;

use kernbind_types::Scan;
use sys::{AVFrameSideDataType, AVPixelFormat};

use super::{c_string, check, elements, out_of_memory, owned, sys, text};
use crate::Result;

owned!(
    /// One counted reference to memory or to a hardware context.
    Reference,
    sys::AVBufferRef,
    sys::av_buffer_unref
);

impl Reference {
    /// Another reference to what `raw` refers to.
    ///
    /// # Safety
    /// `raw` is valid.
    pub unsafe fn to(raw: *const sys::AVBufferRef) -> Result<Self> {
        // SAFETY: the caller's promise; the new reference is ours.
        unsafe { Self::own(sys::av_buffer_ref(raw)) }
    }

    pub fn share(&self) -> Result<Self> {
        // SAFETY: this reference is valid.
        unsafe { Self::to(self.raw()) }
    }

    /// A further reference, for FFmpeg to keep.
    pub fn give(&self) -> Result<*mut sys::AVBufferRef> {
        Ok(std::mem::ManuallyDrop::new(self.share()?).raw())
    }
}

/// One of FFmpeg's ways to lay out pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelFormat(AVPixelFormat);

impl PixelFormat {
    /// The format, unless it is FFmpeg's mark for none.
    pub fn new(raw: AVPixelFormat) -> Option<Self> {
        (raw != sys::AV_PIX_FMT_NONE).then_some(Self(raw))
    }

    /// The surfaces of a kind of hardware, such as "cuda".
    pub fn of_hardware(name: &str) -> Self {
        Self::named(name).expect("every FFmpeg has a name for each kind")
    }

    /// Looks up a name. One without "le" or "be" means this machine's byte order.
    pub fn named(name: &str) -> Option<Self> {
        let name = c_string(name).ok()?;
        // SAFETY: the name is terminated.
        Self::new(unsafe { sys::av_get_pix_fmt(name.as_ptr()) })
    }

    pub fn raw(self) -> AVPixelFormat {
        self.0
    }

    pub fn descriptor(self) -> &'static sys::AVPixFmtDescriptor {
        // SAFETY: every format but "none" has a descriptor, in a static table.
        unsafe { &*sys::av_pix_fmt_desc_get(self.0) }
    }

    pub fn has_flag(self, flag: c_int) -> bool {
        self.descriptor().flags & flag as u64 != 0
    }

    pub fn has_alpha(self) -> bool {
        self.has_flag(sys::AV_PIX_FMT_FLAG_ALPHA)
    }

    pub fn is_rgb(self) -> bool {
        self.has_flag(sys::AV_PIX_FMT_FLAG_RGB | sys::AV_PIX_FMT_FLAG_PAL)
    }

    pub fn is_hardware(self) -> bool {
        self.has_flag(sys::AV_PIX_FMT_FLAG_HWACCEL)
    }

    pub fn is_grey(self) -> bool {
        self.descriptor().nb_components < 3 && !self.is_rgb()
    }

    /// Bits in the widest component.
    pub fn depth(self) -> u32 {
        let depths = self.descriptor().comp.iter().map(|part| part.depth as u32);
        depths.max().unwrap_or(8)
    }

    pub fn subsampling(self) -> [usize; 2] {
        let descriptor = self.descriptor();
        [descriptor.log2_chroma_w, descriptor.log2_chroma_h].map(|shift| 1 << shift)
    }

    /// Whether a [`Scaler`](super::Scaler) can make it.
    pub fn can_be_made(self) -> bool {
        // SAFETY: a look-up in a static table.
        unsafe { sys::sws_isSupportedOutput(self.0) != 0 }
    }

    /// The one of `choices` that loses least of this format.
    pub fn nearest(self, choices: &[Self]) -> Option<Self> {
        let raw = choices.iter().map(|choice| choice.0);
        let list: Vec<_> = raw.chain([sys::AV_PIX_FMT_NONE]).collect();
        let (alpha, loss) = (c_int::from(self.has_alpha()), std::ptr::null_mut());
        // SAFETY: the list ends as FFmpeg expects, and the loss is optional.
        Self::new(unsafe {
            sys::avcodec_find_best_pix_fmt_of_list(list.as_ptr(), self.0, alpha, loss)
        })
    }
}

impl fmt::Display for PixelFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: a descriptor's name is a static string.
        formatter.write_str(&unsafe { text(self.descriptor().name) })
    }
}

owned!(
    /// An `AVFrame`: a picture, or in one place some sound.
    Picture,
    sys::AVFrame,
    sys::av_frame_free
);

impl Picture {
    pub fn empty() -> Result<Self> {
        // SAFETY: a new frame is ours.
        unsafe { Self::own(sys::av_frame_alloc()) }
    }

    /// A picture with a format and size, and no memory yet.
    pub fn shaped(format: PixelFormat, [width, height]: [usize; 2]) -> Result<Self> {
        let mut picture = Self::empty()?;
        picture.set_format(format.0.0);
        picture.set_width(width.try_into().unwrap_or(c_int::MAX));
        picture.set_height(height.try_into().unwrap_or(c_int::MAX));
        Ok(picture)
    }

    /// A picture in new host memory.
    pub fn allocate(format: PixelFormat, size: [usize; 2]) -> Result<Self> {
        let picture = Self::shaped(format, size)?;
        // SAFETY: the picture has a format and size, and no memory.
        check(unsafe { sys::av_frame_get_buffer(picture.raw(), 64) })?;
        Ok(picture)
    }

    /// Makes `bytes`, with rows `pitch` apart, the picture's plane `index` until FFmpeg lets go.
    pub fn attach<Bytes>(&mut self, index: usize, bytes: Bytes, pitch: usize) -> Result<()>
    where
        Bytes: std::ops::Deref<Target = [u8]> + Send + 'static,
    {
        unsafe extern "C" fn release<Bytes>(owner: *mut std::ffi::c_void, _: *mut u8) {
            // SAFETY: `owner` is the box made below, and FFmpeg calls this once.
            drop(unsafe { Box::from_raw(owner.cast::<Bytes>()) });
        }
        let owner = Box::new(bytes);
        let (start, length) = (owner.as_ptr().cast_mut(), owner.len());
        let (owner, flags) = (Box::into_raw(owner).cast(), sys::AV_BUFFER_FLAG_READONLY);
        // SAFETY: the bytes live until `release`, and the flag keeps FFmpeg from writing them.
        unsafe {
            let buffer = sys::av_buffer_create(start, length, Some(release::<Bytes>), owner, flags);
            self.buf_mut()[index] = buffer;
            if buffer.is_null() {
                release::<Bytes>(owner, start);
                return Err(out_of_memory());
            }
        }
        self.data_mut()[index] = start;
        self.linesize_mut()[index] = pitch as c_int;
        Ok(())
    }

    pub fn size(&self) -> [usize; 2] {
        [self.width(), self.height()].map(|length| length as usize)
    }

    pub fn pixel_format(&self) -> PixelFormat {
        assert!(self.format() >= 0, "a picture has a format");
        PixelFormat(AVPixelFormat(self.format()))
    }

    /// The layout of the samples, looking through a hardware surface.
    pub fn sample_format(&self) -> PixelFormat {
        // SAFETY: a picture's `hw_frames_ctx` is null or holds an `AVHWFramesContext`.
        let surfaces = unsafe {
            let reference = self.hw_frames_ctx().as_ref();
            reference.map(|reference| &*reference.data.cast::<sys::AVHWFramesContext>())
        };
        surfaces.map_or(self.pixel_format(), |surfaces| {
            PixelFormat(surfaces.sw_format())
        })
    }

    /// The bytes of row `row` of plane `index` of a picture in host memory.
    pub fn row(&self, index: usize, row: usize) -> &[u8] {
        let (start, length) = self.locate(index, row);
        // SAFETY: `locate` checked that this is a row of the picture.
        unsafe { std::slice::from_raw_parts(start, length) }
    }

    /// As [`row`](Self::row), of a picture that nobody shares.
    pub fn row_mut(&mut self, index: usize, row: usize) -> &mut [u8] {
        assert!(self.is_exclusive(), "a shared picture is never written");
        let (start, length) = self.locate(index, row);
        // SAFETY: `locate` checked that this is a row of the picture, and nobody else sees it.
        unsafe { std::slice::from_raw_parts_mut(start, length) }
    }

    fn locate(&self, index: usize, row: usize) -> (*mut u8, usize) {
        let format = self.pixel_format();
        let step = if matches!(index, 1 | 2) {
            format.subsampling()[1]
        } else {
            1
        };
        assert!(!format.is_hardware() && !self.data()[index].is_null());
        assert!(row < self.size()[1].div_ceil(step));
        // SAFETY: a pure function of numbers.
        let length = unsafe { sys::av_image_get_linesize(format.0, self.width(), index as c_int) };
        let offset = row as isize * self.linesize()[index] as isize;
        (
            self.data()[index].wrapping_offset(offset),
            length.max(0) as usize,
        )
    }

    /// Whether nobody else, such as the decoder, still refers to the pixels.
    pub fn is_exclusive(&self) -> bool {
        // SAFETY: the frame is valid.
        unsafe { sys::av_frame_is_writable(self.raw()) != 0 }
    }

    /// Copies a hardware surface to host memory.
    pub fn download(&self) -> Result<Self> {
        let mut copy = Self::empty()?;
        // SAFETY: both frames are valid; FFmpeg allocates the empty one.
        check(unsafe { sys::av_hwframe_transfer_data(copy.raw(), self.raw(), 0) })?;
        copy.copy_properties(self)?;
        Ok(copy)
    }

    /// Takes timestamps, tags and side data from `source`.
    pub fn copy_properties(&mut self, source: &Self) -> Result<()> {
        // SAFETY: both frames are valid.
        check(unsafe { sys::av_frame_copy_props(self.raw(), source.raw()) }).map(drop)
    }

    pub fn side_data(&self, kind: AVFrameSideDataType) -> Option<&[u8]> {
        // SAFETY: side data holds `size` bytes, and lives as long as its frame.
        unsafe {
            let entry = sys::av_frame_get_side_data(self.raw(), kind).as_ref()?;
            Some(elements(entry.data, entry.size))
        }
    }

    pub fn add_side_data(&mut self, kind: AVFrameSideDataType, bytes: &[u8]) -> Result<()> {
        // SAFETY: new side data has room for the length asked for.
        unsafe {
            let entry = sys::av_frame_new_side_data(self.raw(), kind, bytes.len()).as_ref();
            let entry = entry.ok_or_else(out_of_memory)?;
            entry.data.copy_from(bytes.as_ptr(), bytes.len());
        }
        Ok(())
    }

    /// Whether the decoder had to guess at part of the picture.
    pub fn is_damaged(&self) -> bool {
        self.decode_error_flags() != 0 || self.flags() & sys::AV_FRAME_FLAG_CORRUPT != 0
    }

    /// The ticks for which it is shown, or 0.
    pub fn ticks(&self) -> i64 {
        match sys::version() >= sys::V6_0 {
            true => self.duration(),
            false => self.pkt_duration(),
        }
    }

    pub fn scan(&self) -> Scan {
        let (interlaced, top_first) = match sys::version() >= sys::V6_1 {
            true => (
                self.flags() & sys::AV_FRAME_FLAG_INTERLACED,
                self.flags() & sys::AV_FRAME_FLAG_TOP_FIELD_FIRST,
            ),
            false => (self.interlaced_frame(), self.top_field_first()),
        };
        match (interlaced, top_first) {
            (0, _) => Scan::Progressive,
            (_, 0) => Scan::BottomFieldFirst,
            _ => Scan::TopFieldFirst,
        }
    }

    pub fn mark_interlaced(&mut self, top_first: bool) {
        if sys::version() >= sys::V6_1 {
            *self.flags_mut() |= sys::AV_FRAME_FLAG_INTERLACED
                | (sys::AV_FRAME_FLAG_TOP_FIELD_FIRST * c_int::from(top_first));
        } else {
            self.set_interlaced_frame(1);
            self.set_top_field_first(top_first.into());
        }
    }
}
