//! Hardware decoders, and the ways in which their frames reach a device.

mod mapping;
mod nvdec;
mod nvenc;

use std::ptr;
use std::sync::Arc;

use kernbind_runtime::{Buffer, Device, DeviceKind, DriverKind, Queue};
use kernbind_types::{FrameFormat, FrameLayout};
use sys::*;

use self::mapping::Mapping;
pub use self::nvdec::FramePool;
pub use self::nvenc::EncoderSurfaces;
use crate::ffmpeg::{Codec, Coder, Picture, PixelFormat, Reference, Stream, check, sys};
use crate::{Error, Result, pixel_format};

/// The system's own decoding interface, which FFmpeg can share with OpenCL.
const NATIVE: AVHWDeviceType = if cfg!(windows) {
    AV_HWDEVICE_TYPE_D3D11VA
} else if cfg!(target_os = "macos") {
    AV_HWDEVICE_TYPE_VIDEOTOOLBOX
} else {
    AV_HWDEVICE_TYPE_VAAPI
};

/// A hardware decoder, and its way to the device.
pub struct Hardware {
    kind: AVHWDeviceType,
    route: Route,
    /// Whether it is wanted even where its frames must go through the host.
    insist: bool,
}

enum Route {
    /// CUDA kernels read the frames where they lie.
    InPlace(Arc<FramePool>),
    /// Surfaces are mapped to OpenCL images, and copied within the device.
    Mapped(Reference, Mapping),
    /// Frames go through the host.
    Downloaded(Reference),
}

/// Counts the surfaces that are borrowed from one decoder.
#[derive(Default)]
pub struct Borrows(Arc<()>);

fn open_default(kind: AVHWDeviceType) -> Result<Reference> {
    let mut raw = ptr::null_mut();
    // SAFETY: null asks for the default device with no options; the new reference is ours.
    unsafe {
        check(sys::av_hwdevice_ctx_create(
            &mut raw,
            kind,
            ptr::null(),
            ptr::null_mut(),
            0,
        ))?;
        Reference::own(raw)
    }
}

/// Picks the surfaces of the decoder's device, or else software. FFmpeg asks again without that
/// format when the hardware refuses the stream.
unsafe extern "C" fn choose_format(
    context: *mut sys::AVCodecContext,
    offered: *const sys::AVPixelFormat,
) -> sys::AVPixelFormat {
    // SAFETY: FFmpeg passes a context with our codec and device, and a list that ends with "none".
    let (context, surface, offered) = unsafe {
        let context = &*context;
        let device = &*(*context.hw_device_ctx())
            .data
            .cast::<sys::AVHWDeviceContext>();
        let surface = Codec::from(&*context.codec()).surface_format(device.type_());
        (
            context,
            surface,
            (0..).map_while(|index| PixelFormat::new(*offered.add(index))),
        )
    };
    // Hardware rounds odd sizes up, and FFmpeg then looks for the chroma in the wrong place.
    let even = (context.coded_width() | context.coded_height()) & 1 == 0;
    let wanted = offered
        .clone()
        .find(|format| even && Some(*format) == surface);
    let chosen = wanted.or_else(|| offered.clone().find(|format| !format.is_hardware()));
    chosen.map_or(sys::AV_PIX_FMT_NONE, PixelFormat::raw)
}

/// The number of hardware decoders that keeps every engine of `device` busy.
pub fn sessions(device: &Device) -> usize {
    match device.info().driver {
        DriverKind::Cuda => nvdec::sessions(device),
        _ => 1,
    }
}

impl Hardware {
    /// The decoder that feeds `device`. One whose frames must go through the host is slower than
    /// software as a rule, and is taken only by those who `insist`. Frames that must wait go to `pool`.
    pub fn find(device: &Device, insist: bool, pool: Arc<FramePool>) -> Result<Option<Self>> {
        let info = device.info();
        if info.driver == DriverKind::Cuda {
            let (kind, route) = (AV_HWDEVICE_TYPE_CUDA, Route::InPlace(pool));
            return Ok(Some(Self {
                kind,
                route,
                insist,
            }));
        }
        let may_map = info.driver == DriverKind::OpenCl
            && info.kind == DeviceKind::Gpu
            && !info.vendor.contains("NVIDIA");
        if !may_map && !insist {
            return Ok(None);
        }
        let open = |kind| open_default(kind).map(|decoder| (kind, decoder));
        let found = open(NATIVE).or_else(|error| {
            if insist {
                open(AV_HWDEVICE_TYPE_CUDA)
            } else {
                Err(error)
            }
        });
        let (kind, decoder) =
            found.map_err(|error| error.during("no hardware decoder was found"))?;
        let route = match may_map.then(|| Mapping::shared(&decoder, device)) {
            Some(Ok((decoder, mapping))) => Route::Mapped(decoder, mapping),
            Some(Err(error)) if !insist => {
                return Err(error.during("OpenCL cannot share the hardware decoder's frames"));
            }
            Some(Err(error)) => {
                log::info!(
                    "decoded frames go through host memory: OpenCL cannot share them ({error})"
                );
                Route::Downloaded(decoder)
            }
            None => Route::Downloaded(decoder),
        };
        Ok(Some(Self {
            kind,
            route,
            insist,
        }))
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            AV_HWDEVICE_TYPE_CUDA => "NVDEC",
            AV_HWDEVICE_TYPE_D3D11VA => "D3D11",
            AV_HWDEVICE_TYPE_VIDEOTOOLBOX => "VideoToolbox",
            _ => "VA-API",
        }
    }

    /// The device that frames arrive on, where that is not the handle that was asked for.
    pub fn adopted_device(&self) -> Option<&Device> {
        match &self.route {
            Route::Mapped(_, mapping) => Some(mapping.device()),
            _ => None,
        }
    }

    pub fn is_slow_to_open(&self) -> bool {
        matches!(self.route, Route::InPlace(_))
    }

    /// A decoder for `stream`, yet to be opened, whose frames are ready in the order of `queue`.
    pub fn decoder(&self, stream: &Stream, queue: &Queue) -> Result<Coder> {
        // Hardware hangs on FFmpeg's own decoder, which bears the format's name.
        let name = stream.parameters.codec().to_string();
        // It is right with 5.1 and wrong with 9. Those between are untried.
        if name == "mjpeg" && self.kind == AV_HWDEVICE_TYPE_CUDA && sys::version() >= sys::V6_0 {
            return Err(Error::failed(
                "NVDEC may give wrong pixels for mjpeg with FFmpeg 6 or later",
            ));
        }
        let able =
            Codec::decoder_named(&name).filter(|codec| codec.surface_format(self.kind).is_some());
        let codec = able.ok_or_else(|| {
            Error::failed(format!("this FFmpeg cannot give {name} to {}", self.name()))
        })?;
        let mut coder = Coder::decoding(codec, stream)?;
        coder.set_hw_device_ctx(match &self.route {
            Route::InPlace(_) => nvdec::context(queue)?.give()?,
            Route::Mapped(decoder, _) | Route::Downloaded(decoder) => decoder.give()?,
        });
        coder.set_get_format(Some(choose_format));
        coder.set_extra_hw_frames(nvdec::MOST_BORROWED as i32);
        coder.set_thread_count(1);
        if sys::version() >= sys::V6_0 && matches!(self.route, Route::InPlace(_)) {
            // Otherwise FFmpeg copies each frame, lest its few surfaces run out. We count what we borrow.
            *coder.hwaccel_flags_mut() |= sys::AV_HWACCEL_FLAG_UNSAFE_OUTPUT;
        }
        Ok(coder)
    }

    /// Refuses a video whose `surface` would have to go through the host, unless that is wanted. With D3D11, only NV12 maps.
    pub fn check(&self, surface: &Picture) -> Result<()> {
        match &self.route {
            Route::Mapped(_, mapping) if !self.insist => mapping
                .map(surface)
                .map(drop)
                .map_err(|error| error.during("OpenCL cannot map the hardware decoder's frames")),
            _ => Ok(()),
        }
    }

    /// The layout in which `surface` reaches the device without passing through the host.
    pub fn layout(&self, surface: &Picture, format: FrameFormat) -> Option<FrameLayout> {
        match &self.route {
            _ if !surface.pixel_format().is_hardware() => None,
            Route::InPlace(_) => pixel_format::layout_in_place(surface, format),
            Route::Mapped(_, mapping) if mapping.works() => {
                pixel_format::tight_layout(surface, format)
            }
            _ => None,
        }
    }

    /// The planes of `surface`, which has that [`layout`](Self::layout), or else the surface back.
    pub fn take(
        &self,
        surface: Picture,
        layout: &FrameLayout,
        queue: &Queue,
        borrows: &Borrows,
    ) -> Result<Taken> {
        match &self.route {
            Route::InPlace(pool) => pool.take(surface, layout, queue, borrows).map(Ok),
            Route::Mapped(_, mapping) => Ok(mapping.take(&surface, layout, queue)?.ok_or(surface)),
            Route::Downloaded(_) => Ok(Err(surface)),
        }
    }
}

/// A frame's planes on the device, or its surface if they could not be had.
pub type Taken = std::result::Result<Vec<Buffer>, Picture>;
