//! Changes of size and pixel format on the host.

use std::ffi::c_int;

use super::{Dictionary, Picture, PixelFormat, check, owned, sys};
use crate::Result;

unsafe fn free(context: &mut *mut sys::SwsContext) {
    // SAFETY: called once, by the owner.
    unsafe { sys::sws_freeContext(*context) }
}

owned!(
    /// One conversion, set up.
    Context,
    sys::SwsContext,
    free
);

/// What a conversion depends on, at either end.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    format: PixelFormat,
    size: [usize; 2],
    full_range: bool,
    matrix: sys::AVColorSpace,
}

impl Shape {
    fn of(picture: &Picture) -> Self {
        let format = picture.pixel_format();
        Self {
            format,
            size: picture.size(),
            full_range: picture.color_range() == sys::AVCOL_RANGE_JPEG,
            matrix: picture.colorspace(),
        }
    }
}

/// Converts pictures, setting itself up again whenever their shapes change.
#[derive(Default)]
pub struct Scaler(Option<(Context, [Shape; 2])>);

impl Scaler {
    /// Fills `target` from `source`, following the matrix and range that each is tagged with.
    pub fn convert(&mut self, source: &Picture, target: &mut Picture) -> Result<()> {
        assert!(target.is_exclusive(), "a shared picture is never written");
        let [planar, packed] = ["gbrap", "rgba"].map(PixelFormat::named);
        if let Some(packed) = packed.filter(|_| Some(target.pixel_format()) == planar) {
            // FFmpeg's direct way to this format leads through YUV, and so is not exact.
            let mut pixels = Picture::allocate(packed, target.size())?;
            pixels.set_color_range(target.color_range());
            pixels.set_colorspace(target.colorspace());
            self.convert(source, &mut pixels)?;
            for y in 0..target.size()[1] {
                for (plane, channel) in [1, 2, 0, 3].into_iter().enumerate() {
                    let row = pixels.row(0, y).chunks_exact(4);
                    target
                        .row_mut(plane, y)
                        .iter_mut()
                        .zip(row)
                        .for_each(|(sample, pixel)| *sample = pixel[channel]);
                }
            }
            return Ok(());
        }
        let shapes = [Shape::of(source), Shape::of(target)];
        let context = match self.0.take() {
            Some((context, ready_for)) if ready_for == shapes => context,
            _ => prepare(shapes).map_err(|error| {
                let [from, to] = shapes.map(|shape| shape.format);
                error.during(format_args!("cannot convert {from} to {to}"))
            })?,
        };
        // SAFETY: both pictures are in host memory, with the shapes the context was made for.
        check(unsafe {
            sys::sws_scale(
                context.raw(),
                source.data().as_ptr().cast(),
                source.linesize().as_ptr(),
                0,
                source.height(),
                target.data().as_ptr(),
                target.linesize().as_ptr(),
            )
        })?;
        self.0 = Some((context, shapes));
        Ok(())
    }
}

fn prepare([mut from, mut to]: [Shape; 2]) -> Result<Context> {
    // FFmpeg takes grey and "yuvj" for full range whatever it is told. Where the range is not
    // to change, calling both ends full leaves the samples alone.
    let same_colors = from.format.is_rgb() == to.format.is_rgb() && from.matrix == to.matrix;
    if same_colors && from.full_range == to.full_range {
        (from.full_range, to.full_range) = (true, true);
    }
    let numbers = [
        ("srcw", from.size[0]),
        ("srch", from.size[1]),
        ("src_format", from.format.raw().0 as usize),
        ("src_range", from.full_range.into()),
        ("dstw", to.size[0]),
        ("dsth", to.size[1]),
        ("dst_format", to.format.raw().0 as usize),
        ("dst_range", to.full_range.into()),
    ]
    .map(|(key, number)| (key, number.to_string()));
    let flags = (
        "sws_flags",
        "bicubic+accurate_rnd+full_chroma_int+full_chroma_inp",
    );
    let pairs = numbers.iter().map(|(key, number)| (*key, number.as_str()));
    let mut options = Dictionary::of(pairs.chain([flags]))?;
    let none = std::ptr::null_mut();
    // SAFETY: the context is new and ours, and the coefficient tables are static.
    unsafe {
        let context = Context::own(sys::sws_alloc_context())?;
        check(sys::av_opt_set_dict(context.raw().cast(), options.slot()))?;
        check(sys::sws_init_context(context.raw(), none, none))?;
        if !same_colors {
            let matrices = [[from, to], [to, from]]
                .map(|[this, other]| if this.format.is_rgb() { other } else { this });
            let [input, output] = matrices.map(|shape| sys::sws_getCoefficients(shape.matrix.0));
            let [from, to] = [from, to].map(|shape| c_int::from(shape.full_range));
            sys::sws_setColorspaceDetails(
                context.raw(),
                input,
                from,
                output,
                to,
                0,
                1 << 16,
                1 << 16,
            );
        }
        Ok(context)
    }
}
