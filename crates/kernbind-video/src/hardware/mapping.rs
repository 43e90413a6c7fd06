//! VA-API and D3D11 surfaces as OpenCL images, copied within the device into frames of our own.
//!
//! The two calls that derive an OpenCL device from a decoder and map a surface are untried on
//! real hardware. The rest is tested with OpenCL frames that FFmpeg uploads.

use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use kernbind_runtime::{Buffer, Device, Queue};
use kernbind_types::FrameLayout;

use crate::ffmpeg::{Picture, PixelFormat, Reference, check, sys};
use crate::{Error, Result};

/// An OpenCL context of FFmpeg's, which our runtime has adopted.
pub struct Mapping {
    opencl: Reference,
    device: Device,
    /// The decoder's pool of surfaces, and its twin in OpenCL.
    pools: Mutex<Option<(Reference, Reference)>>,
    refused: AtomicBool,
}

impl Mapping {
    /// The decoder and mapping for `device`. All videos share one context, since a kernel may read
    /// frames of several.
    pub fn shared(decoder: &Reference, device: &Device) -> Result<(Reference, Self)> {
        static FIRST: Mutex<Option<(Reference, Mapping)>> = Mutex::new(None);
        let mut first = FIRST.lock().unwrap_or_else(PoisonError::into_inner);
        let (decoder, mapping) = match &mut *first {
            Some(first) => first,
            empty => {
                let (mut raw, kind) = (ptr::null_mut(), sys::AV_HWDEVICE_TYPE_OPENCL);
                // SAFETY: the decoder's reference is valid, and the derived one is ours.
                let opencl = unsafe {
                    check(sys::av_hwdevice_ctx_create_derived(
                        &mut raw,
                        kind,
                        decoder.raw(),
                        0,
                    ))?;
                    Reference::own(raw)?
                };
                empty.insert((decoder.share()?, Self::adopting(opencl)?))
            }
        };
        if mapping.device.info().name != device.info().name {
            return Err(Error::failed(format!(
                "the decoder is on {}",
                mapping.device.info().name
            )));
        }
        Ok((
            decoder.share()?,
            Self::over(mapping.opencl.share()?, mapping.device.clone()),
        ))
    }

    fn adopting(opencl: Reference) -> Result<Self> {
        // SAFETY: an initialised OpenCL device reference holds these structures and live handles.
        let device = unsafe {
            let handles = &*(*opencl.data.cast::<sys::AVHWDeviceContext>())
                .hwctx()
                .cast::<sys::AVOpenCLDeviceContext>();
            Device::adopt_opencl(handles.context, handles.device_id)?
        };
        Ok(Self::over(opencl, device))
    }

    fn over(opencl: Reference, device: Device) -> Self {
        Self {
            opencl,
            device,
            pools: Mutex::default(),
            refused: AtomicBool::new(false),
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether no surface has been refused so far.
    pub fn works(&self) -> bool {
        !self.refused.load(Ordering::Relaxed)
    }

    /// The planes of `surface` in the tight `layout`, unless it cannot be mapped.
    pub fn take(
        &self,
        surface: &Picture,
        layout: &FrameLayout,
        queue: &Queue,
    ) -> Result<Option<Vec<Buffer>>> {
        match self.map(surface) {
            Ok(images) => copy_images(&images, layout, queue).map(Some),
            Err(error) => {
                self.refused.store(true, Ordering::Relaxed);
                log::info!(
                    "decoded frames go through host memory: OpenCL refused to map one ({error})"
                );
                Ok(None)
            }
        }
    }

    /// FFmpeg acquires the images for OpenCL here, and releases them with the picture.
    pub fn map(&self, surface: &Picture) -> Result<Picture> {
        let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut images, flags) = (
            Picture::shaped(PixelFormat::of_hardware("opencl"), surface.size())?,
            sys::AV_HWFRAME_MAP_READ,
        );
        // SAFETY: a hardware picture has a valid pool, and the derived one is ours.
        unsafe {
            let source = Reference::to(surface.hw_frames_ctx())?;
            let twin = match pools.take() {
                Some((known, twin)) if known.data == source.data => twin,
                _ => {
                    let (mut raw, format) =
                        (ptr::null_mut(), PixelFormat::of_hardware("opencl").raw());
                    check(sys::av_hwframe_ctx_create_derived(
                        &mut raw,
                        format,
                        self.opencl.raw(),
                        source.raw(),
                        flags,
                    ))?;
                    Reference::own(raw)?
                }
            };
            images.set_hw_frames_ctx(twin.give()?);
            *pools = Some((source, twin));
            check(sys::av_hwframe_map(images.raw(), surface.raw(), flags))?;
        }
        Ok(images)
    }
}

fn copy_images(images: &Picture, layout: &FrameLayout, queue: &Queue) -> Result<Vec<Buffer>> {
    let copy = |(plane, image): (kernbind_types::PlaneLayout, *mut u8)| {
        let buffer = queue.device().allocate(plane.bytes())?;
        // SAFETY: an OpenCL picture holds a finished image of the adopted context for each plane.
        unsafe { queue.copy_opencl_image(image.cast(), plane.size, &buffer) }?;
        Ok(buffer)
    };
    layout
        .planes()
        .into_iter()
        .zip(images.data())
        .map(copy)
        .collect()
}

#[cfg(test)]
mod tests {
    use kernbind_types::{FrameFormat, Packing};

    use super::*;
    use crate::{Frame, HostFrame, Ratio, Timing, pixel_format};

    fn upload(mapping: &Mapping, picture: &Picture) -> Result<Picture> {
        let images = Picture::empty().unwrap();
        // SAFETY: FFmpeg's usual way to fill a hardware frame.
        unsafe {
            let pool = Reference::own(sys::av_hwframe_ctx_alloc(mapping.opencl.raw())).unwrap();
            let frames = &mut *pool.data.cast::<sys::AVHWFramesContext>();
            frames.set_format(PixelFormat::of_hardware("opencl").raw());
            frames.set_sw_format(picture.pixel_format().raw());
            frames.set_width(picture.width());
            frames.set_height(picture.height());
            check(sys::av_hwframe_ctx_init(pool.raw())).unwrap();
            check(sys::av_hwframe_get_buffer(pool.raw(), images.raw(), 0))?;
            check(sys::av_hwframe_transfer_data(
                images.raw(),
                picture.raw(),
                0,
            ))
            .unwrap();
        }
        Ok(images)
    }

    #[test]
    fn opencl_images_become_frames_without_a_trip_through_the_host() {
        // The runtime finds the vendors' libraries first, as it does in a real run.
        Device::all();
        crate::ffmpeg::load().unwrap();
        let opened = super::super::open_default(sys::AV_HWDEVICE_TYPE_OPENCL);
        let Ok(opencl) = opened.inspect_err(|error| {
            kernbind_testing::skip(
                "ffmpeg-opencl",
                format!("FFmpeg has no single OpenCL device ({error})"),
            )
        }) else {
            return;
        };
        let mapping = Mapping::adopting(opencl).unwrap();
        let queue = mapping.device().queue().unwrap();
        for (packing, depth) in [
            (Packing::Planar, 8),
            (Packing::Planar, 16),
            (Packing::SemiPlanar, 8),
            (Packing::SemiPlanar, 10),
        ] {
            // As in a decoder's surfaces, there are more rows and columns than are shown.
            let coded = FrameFormat {
                depth,
                ..FrameFormat::standard([48, 32])
            };
            let mut host =
                HostFrame::zeroed(FrameLayout::aligned(coded, packing, (16 - depth) % 8)).unwrap();
            for plane in &mut host.planes {
                plane.make_mut().unwrap().fill_with(|| fastrand::u8(..));
            }
            let mut images = match upload(&mapping, &host.clone().into_picture().unwrap()) {
                Err(_) if packing == Packing::SemiPlanar => {
                    println!(
                        "skipped {depth}-bit pairs: {} has no two-channel images",
                        mapping.device()
                    );
                    continue;
                }
                uploaded => uploaded.unwrap(),
            };
            images.set_width(38);
            images.set_height(26);

            let layout = pixel_format::tight_layout(
                &images,
                FrameFormat {
                    size: [38, 26],
                    ..coded
                },
            )
            .unwrap();

            let before = queue.counters();
            let planes = copy_images(&images, &layout, &queue).unwrap();
            let moved = queue.counters() - before;
            assert_eq!(moved.uploaded_bytes + moved.downloaded_bytes, 0);

            let timing = Timing::regular(0, Ratio::MICROSECOND);
            let copy = Frame::new(layout, planes, timing).download(&queue).unwrap();
            for (component, step) in [1, 2, 2].into_iter().enumerate() {
                let whole = host.samples(component);
                let shown = whole
                    .chunks(48 / step)
                    .take(26 / step)
                    .flat_map(|row| &row[..38 / step]);
                assert!(
                    shown.eq(&copy.samples(component)),
                    "{packing:?} {depth} {component}"
                );
            }
        }
    }
}
