//! Brings a frame from the device into the form that the encoder takes.

use kernbind_runtime::Queue;
use kernbind_types::{FrameLayout, Packing, Scan};

use super::encoder::Intake;
use crate::ffmpeg::{Picture, Scaler, sys};
use crate::{Frame, Result, pixel_format};

pub struct Fetcher {
    pub intake: Intake,
    pub queue: Queue,
    pub scaler: Scaler,
}

impl Fetcher {
    pub fn fetch(&mut self, frame: Frame) -> Result<Picture> {
        let mut picture = match &self.intake.surfaces {
            Some(surfaces) => surfaces.fill(&frame)?,
            None => self.download(&frame)?,
        };
        self.intake.tags.apply(&mut picture);
        if self.intake.format.scan != Scan::Progressive {
            picture.mark_interlaced(self.intake.format.scan == Scan::TopFieldFirst);
        }
        if let Some(captions) = &frame.captions {
            picture.add_side_data(sys::AV_FRAME_DATA_A53_CC, captions)?;
        }
        Ok(picture)
    }

    fn download(&mut self, frame: &Frame) -> Result<Picture> {
        let Intake {
            format,
            pixels,
            tags,
            ..
        } = self.intake;
        let mut host = frame.download(&self.queue)?;
        // Unpacking is done here, where it is sure to be exact.
        let unpack = host.layout.packing != Packing::Planar
            && pixel_format::of_layout(&host.layout) != Some(pixels);
        if unpack || format != host.layout.format {
            host = host.repacked(FrameLayout::aligned(format, Packing::Planar, 0))?;
        }
        let picture = host.into_picture()?;
        if picture.pixel_format() == pixels {
            return Ok(picture);
        }
        let mut converted = Picture::allocate(pixels, format.size)?;
        crate::tags::Tags::saying(tags.meaning(format.size)).apply(&mut converted);
        self.scaler.convert(&picture, &mut converted)?;
        Ok(converted)
    }
}
