//! Learns what a video's frames are, and whether hardware can decode them, by decoding the first.

use std::sync::Arc;

use kernbind_runtime::Device;
use kernbind_types::{FrameFormat, FrameLayout, Scan};
use sys::AVPacketSideDataType as OfStream;

use super::decoder::has_separate_alpha;
use super::known::Likeness;
use super::manner::Manner;
use super::options::{Decoder, ReadOptions};
use super::packets::Packets;
use super::session::{Session, Setup};
use super::split::Role;
use crate::ffmpeg::{Picture, PixelFormat, Scaler, Stream, sys};
use crate::hardware::{FramePool, Hardware};
use crate::tags::Tags;
use crate::{Error, HostFrame, Ratio, Result, Source, display_matrix, hdr, pixel_format};

/// More packets than any decoder needs for a first frame, even in an edit list's run-up.
const MOST_PACKETS: usize = 5000;

/// What the first frame tells of a video.
#[derive(Clone)]
pub struct Traits {
    pub layout: FrameLayout,
    pub pixels: PixelFormat,
    pub tags: Tags,
    pub manner: Manner,

    /// Whether the file says what shape its pixels have.
    pub states_aspect: bool,
    /// What an output's stream should say too, whether the container or the first frame said it.
    pub side_data: Vec<(OfStream, Vec<u8>)>,
    /// The HDR metadata that changes from scene to scene, which cannot be carried over.
    pub dynamic_hdr: Option<DynamicHdr>,
}

/// HDR metadata that describes the pixels as they were, before any kernel.
#[derive(Clone, Copy)]
pub enum DynamicHdr {
    Hdr10Plus,
    /// Whether the picture is also ordinary HDR10, HLG or SDR. In profile 5 it is not.
    DolbyVision {
        stands_alone: bool,
    },
}

impl DynamicHdr {
    fn of(stream: &Stream, picture: &Picture) -> Option<Self> {
        // The eighth byte of `AVDOVIDecoderConfigurationRecord` says what the base layer is compatible with.
        let dolby = stream.find_side_data(sys::AV_PKT_DATA_DOVI_CONF);
        let dolby = dolby.map(|record| Self::DolbyVision {
            stands_alone: record.get(7) != Some(&0),
        });
        let plus = picture.side_data(sys::AV_FRAME_DATA_DYNAMIC_HDR_PLUS);
        dolby.or(plus.map(|_| Self::Hdr10Plus))
    }
}

/// Tries hardware on the first frame, and then software. Gives the decoder of the trial too, if there was one.
pub fn choose_decoder(
    source: &Source,
    stream: &Arc<Stream>,
    device: &Device,
    options: &ReadOptions,
    packets: &mut Packets,
    pool: Arc<FramePool>,
) -> Result<(Arc<Setup>, Option<Session>, Traits)> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let decoders = options.videos_at_once.max(1) * options.sessions.unwrap_or(1).max(1);
    let mut attempt = |hardware: Option<Hardware>| {
        let setup = Arc::new(Setup {
            source: source.clone(),
            stream: stream.clone(),
            device: hardware
                .as_ref()
                .and_then(Hardware::adopted_device)
                .unwrap_or(device)
                .clone(),
            threads: if decoders > 1 {
                cores.div_ceil(decoders)
            } else {
                0
            },
            tolerant: options.ignore_damage,
            told: false.into(),
            has_changed: packets.has_changed.clone(),
            hardware,
        });
        let is_slow = setup
            .hardware
            .as_ref()
            .is_some_and(Hardware::is_slow_to_open);
        let likeness = packets
            .preamble()
            .filter(|_| is_slow)
            .map(|preamble| Likeness {
                device: setup.device.clone(),
                stream: stream.clone(),
                preamble,
            });
        if let Some(traits) = likeness.as_ref().and_then(Likeness::recall) {
            return Ok((setup, None, traits));
        }
        let (session, traits) = probe(&setup, packets)?;
        if let Some(likeness) = likeness {
            likeness.remember(&traits);
        }
        Ok::<_, Error>((setup, Some(session), traits))
    };
    let insist = options.decoder == Decoder::Hardware;
    let hardware = match options.decoder {
        Decoder::Software => Ok(None),
        _ if has_separate_alpha(stream) => match insist {
            true => Err(Error::failed("hardware decoders would drop its alpha")),
            false => Ok(None),
        },
        _ => Hardware::find(device, insist, pool),
    };
    match hardware
        .transpose()
        .map(|hardware| attempt(Some(hardware?)))
    {
        None => attempt(None),
        Some(Ok(chosen)) => Ok(chosen),
        Some(Err(refusal)) if insist => {
            Err(Error::failed(format!("{refusal}; try --decoder software")))
        }
        Some(Err(refusal)) => {
            attempt(None).inspect(|_| log::info!("{source}: decoding in software: {refusal}"))
        }
    }
}

/// Decodes the first frame, and leaves the packets and the session as they were.
fn probe(setup: &Arc<Setup>, packets: &mut Packets) -> Result<(Session, Traits)> {
    let mut session = Session::open(setup)?;
    let first = first_picture(&mut session, packets, setup);
    let stream = &setup.stream;
    // Known even if the frame was refused, since the decoder has read the headers by then.
    let coded = PixelFormat::new(session.decoder.coder.sw_pix_fmt());
    let refused = |hardware: &Hardware| {
        let (parameters, pixels) = (
            &stream.parameters,
            coded.map_or(String::new(), |pixels| format!(" {pixels}")),
        );
        let (codec, width, height) = (parameters.codec(), parameters.width(), parameters.height());
        Error::failed(format!(
            "{} cannot decode this {width}×{height}{pixels} {codec} stream",
            hardware.name()
        ))
    };
    let mut picture = first.map_err(|error| setup.hardware.as_ref().map_or(error, refused))?;
    let pixels = coded
        .filter(|_| picture.pixel_format().is_hardware())
        .unwrap_or(picture.pixel_format());
    let tags = Tags::of(&picture, &stream.parameters);
    let side_data = side_data(stream, &picture);
    let aspect = stream
        .pixel_aspect
        .or(Ratio::from_raw(picture.sample_aspect_ratio()));
    let mut format = describe(pixels, picture.size(), tags, &side_data, aspect)?;
    format.scan = picture.scan();
    let manner = Manner::of(&picture, stream);
    let dynamic_hdr = DynamicHdr::of(stream, &picture);

    let mut layout = None;
    if let Some(hardware) = &setup.hardware {
        // Some decoders give 4:2:0 for anything, and none is told of a crop at the top or left.
        let whole = pixel_format::tight_layout(&picture, format).is_some()
            && picture.crop_left() + picture.crop_top() == 0;
        if !picture.pixel_format().is_hardware() || !whole {
            return Err(refused(hardware));
        }
        hardware.check(&picture)?;
        layout = hardware.layout(&picture, format);
        if layout.is_none() {
            picture = picture.download()?;
        }
    }
    let layout = match layout.or_else(|| pixel_format::layout_in_place(&picture, format)) {
        Some(layout) => layout,
        None => HostFrame::converting(&picture, format, &mut Scaler::default())?.layout,
    };
    drop(picture);
    session.decoder.abandon(setup);
    let states_aspect = aspect.is_some();
    Ok((
        session,
        Traits {
            layout,
            pixels,
            tags,
            manner,
            states_aspect,
            side_data,
            dynamic_hdr,
        },
    ))
}

fn first_picture(session: &mut Session, packets: &mut Packets, setup: &Setup) -> Result<Picture> {
    let (decoder, mut flush) = (&mut session.decoder, None);
    // A key frame that is shown needs no other packet.
    let is_alone = setup.stream.parameters.has_whole_frames()
        && (packets.peek(0))
            .is_some_and(|(packet, role)| *role == Role::Fresh && packet.is_shown());
    let length = if is_alone && !setup.tolerant {
        1
    } else {
        MOST_PACKETS
    };
    for distance in 0..MOST_PACKETS {
        let goes_on = match (distance < length)
            .then(|| packets.peek(distance))
            .flatten()
        {
            Some((packet, role)) => decoder.send(packet, *role).map(|()| true),
            None => {
                let flush = flush.get_or_insert_with(|| decoder.flush(None, setup));
                decoder.push(flush)
            }
        };
        let ended = matches!(goes_on, Ok(false));
        match goes_on.and_then(|_| decoder.receive()) {
            Ok(Some(picture)) => return Ok(picture),
            Err(error) if !error.blames_input() => return Err(error),
            Err(error) if !setup.tolerant => {
                return Err(Error::damaged(format!(
                    "its first frame cannot be decoded: {error}"
                )));
            }
            _ if ended => break,
            _ => {}
        }
    }
    let nothing = || Error::damaged("it has no frame that can be decoded");
    Err(packets.take_failure().map_or_else(nothing, |error| {
        error.during("it is cut off or damaged before its first frame")
    }))
}

/// The side data that stays true when the pixels are encoded anew. Both lists use the same structures.
pub fn side_data(stream: &Stream, picture: &Picture) -> Vec<(OfStream, Vec<u8>)> {
    let kinds = [
        (
            sys::AV_PKT_DATA_DISPLAYMATRIX,
            sys::AV_FRAME_DATA_DISPLAYMATRIX,
        ),
        (
            sys::AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
            sys::AV_FRAME_DATA_MASTERING_DISPLAY_METADATA,
        ),
        (
            sys::AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
            sys::AV_FRAME_DATA_CONTENT_LIGHT_LEVEL,
        ),
        (sys::AV_PKT_DATA_SPHERICAL, sys::AV_FRAME_DATA_SPHERICAL),
        (sys::AV_PKT_DATA_STEREO3D, sys::AV_FRAME_DATA_STEREO3D),
        (sys::AV_PKT_DATA_ICC_PROFILE, sys::AV_FRAME_DATA_ICC_PROFILE),
    ];
    let find = |(of_stream, of_frame)| {
        let bytes = stream
            .find_side_data(of_stream)
            .or_else(|| picture.side_data(of_frame))?;
        Some((of_stream, bytes.to_vec()))
    };
    kinds.into_iter().filter_map(find).collect()
}

/// What kernels see of pictures decoded as `pixels`.
pub fn describe(
    pixels: PixelFormat,
    size: [usize; 2],
    tags: Tags,
    side_data: &[(OfStream, Vec<u8>)],
    aspect: Option<Ratio>,
) -> Result<FrameFormat> {
    let planar = pixel_format::planar_twin(pixels)?;
    let matrix = side_data
        .iter()
        .find(|(kind, _)| *kind == sys::AV_PKT_DATA_DISPLAYMATRIX);
    Ok(FrameFormat {
        size,
        depth: planar.depth(),
        subsampling: planar.subsampling(),
        alpha: planar.has_alpha(),
        color: tags.meaning(size),
        orientation: matrix
            .map(|(_, matrix)| display_matrix::read(matrix))
            .unwrap_or_default(),
        pixel_aspect: aspect.map_or([1, 1], |aspect| {
            [aspect.raw().num as u32, aspect.raw().den as u32]
        }),
        scan: Scan::Progressive,
        peak_nits: hdr::peak_nits(side_data),
    })
}
