//! A logo of pixels: a still picture or a short clip. A clip is kept compressed, since it may be far larger than it is drawn.

use std::path::Path;

use kernbind_types::{Cancel, FrameFormat, FrameLayout, Matrix, Orientation, Packing, Timetable};

use super::resample::Raster;
use super::still;
use crate::ffmpeg::{Packet, Picture, Scaler, Stream, known};
use crate::read::{describe, open_source, side_data, software_decoder};
use crate::tags::Tags;
use crate::{Error, HostFrame, Result, Source};

/// The most bytes in all of a clip's packets.
const MOST_BYTES: usize = 1 << 30;

pub struct Clip {
    /// Upright.
    pub first: Raster,
    /// All of its pictures, if it has several.
    coded: Option<(Stream, Vec<Packet>)>,
    pub timetable: Timetable,
}

impl Clip {
    pub fn read(path: &Path) -> Result<Self> {
        match still::read(path) {
            Ok(Some(first)) => Ok(Self {
                first,
                coded: None,
                timetable: super::always(),
            }),
            Ok(None) => Self::demux(path),
            // It may be a misnamed clip, or a TIFF whose first page will do.
            Err(error) => Self::demux(path).map_err(|_| error),
        }
    }

    fn demux(path: &Path) -> Result<Self> {
        let (mut demuxer, mut streams, video) =
            open_source(&Source::File(path.into()), &Cancel::default())?;
        let (stream, mut packets, mut bytes) = (streams.swap_remove(video), Vec::new(), 0);
        while let Some(packet) = demuxer.read()? {
            if packet.stream_index as usize == video && packet.size > 0 {
                bytes += packet.bytes().len();
                packets.push(packet);
            }
            if bytes > MOST_BYTES {
                return Err(Error::failed(
                    "a logo may have 1 GiB at most; make it shorter",
                ));
            }
        }
        let (mut first, mut zero) = (None, None);
        let mut timetable = Timetable {
            starts: Vec::new(),
            period: 0.0,
        };
        let seconds = |ticks: i64| ticks as f64 * stream.tick.value();
        let usual = stream
            .frame_rate
            .map_or(0.04, |rate| rate.inverse().value());
        let decoded = decode(&stream, &packets, |picture| {
            let time = known(picture.best_effort_timestamp()).map(seconds);
            let start = time.map_or(timetable.period, |time| time - *zero.get_or_insert(time));
            timetable.period = start
                + if picture.ticks() > 0 {
                    seconds(picture.ticks())
                } else {
                    usual
                };
            timetable.starts.push(start);
            if first.is_none() {
                first = Some(upright_rgb(
                    picture,
                    &stream,
                    &mut None,
                    &mut Scaler::default(),
                )?);
            }
            Ok(())
        });
        // The extended header's flag for animation.
        let is_animated_webp = |bytes: &[u8]| {
            bytes.get(8..16) == Some(b"WEBPVP8X")
                && bytes.get(20).is_some_and(|flags| flags & 2 != 0)
        };
        if first.is_none()
            && packets
                .first()
                .is_some_and(|packet| is_animated_webp(packet.bytes()))
        {
            return Err(Error::failed(
                "this FFmpeg cannot read animated WebP; save it as GIF, APNG or WebM",
            ));
        }
        decoded?;
        let first = first.ok_or_else(|| Error::failed("it has no picture that can be decoded"))?;
        Ok(Self {
            first: raster(&first),
            coded: (timetable.starts.len() > 1).then_some((stream, packets)),
            timetable,
        })
    }

    /// Gives `take` each picture.
    pub fn play(&self, mut take: impl FnMut(Raster)) -> Result<()> {
        let Some((stream, packets)) = &self.coded else {
            take(self.first.clone());
            return Ok(());
        };
        let (mut format, mut scaler) = (None, Scaler::default());
        decode(stream, packets, |picture| {
            take(raster(&upright_rgb(
                picture,
                stream,
                &mut format,
                &mut scaler,
            )?));
            Ok(())
        })
    }
}

fn decode(
    stream: &Stream,
    packets: &[Packet],
    mut take: impl FnMut(Picture) -> Result<()>,
) -> Result<()> {
    let mut decoder = software_decoder(stream, 1, false)?;
    for packet in packets.iter().map(Some).chain([None]) {
        decoder.send_packet(packet)?;
        while let Some(picture) = decoder.receive_picture()? {
            take(picture)?;
        }
    }
    Ok(())
}

fn raster(picture: &HostFrame) -> Raster {
    let peak = picture.layout.format.peak() as f32;
    let [green, blue, red, alpha] = [0, 1, 2, 3].map(|component| picture.samples(component));
    let pixel = |at: usize| [&red, &green, &blue, &alpha].map(|plane| f32::from(plane[at]) / peak);
    Raster::premultiplied(picture.layout.format.size, (0..alpha.len()).map(pixel))
}

/// Converts `picture` to planar RGBA, in the `format` that the first picture sets.
fn upright_rgb(
    mut picture: Picture,
    stream: &Stream,
    format: &mut Option<FrameFormat>,
    scaler: &mut Scaler,
) -> Result<HostFrame> {
    let tags = Tags::of(&picture, &stream.parameters);
    let own = describe(
        picture.pixel_format(),
        picture.size(),
        tags,
        &side_data(stream, &picture),
        None,
    )?;
    Tags::saying(own.color).apply(&mut picture);
    let stored = *format.get_or_insert_with(|| {
        let depth = if own.depth > 8 { 16 } else { 8 };
        let mut rgb = FrameFormat {
            depth,
            subsampling: [1, 1],
            alpha: true,
            ..own
        };
        (rgb.color.matrix, rgb.color.full_range) = (Matrix::Rgb, true);
        rgb
    });
    let upright = FrameFormat {
        size: stored.upright_size(),
        orientation: Orientation::default(),
        ..stored
    };
    HostFrame::converting(&picture, stored, scaler)?.repacked(FrameLayout::aligned(
        upright,
        Packing::Planar,
        0,
    ))
}
