//! Chooses and opens the encoder: the first that keeps the frames' depth and sampling, and that
//! both opens and fits the container when it is tried.

use std::collections::BTreeSet;
use std::ffi::c_int;

use kernbind_runtime::{DriverKind, Queue};
use kernbind_types::{FrameFormat, FrameLayout, Matrix, Orientation, Scan, Transfer};
use sys::AVPacketSideDataType;

use super::containers::Habits;
use super::{Destination, WriteOptions, quality};
use crate::ffmpeg::{Codec, CodecId, Coder, Container, Dictionary, PixelFormat, Stream, sys};
use crate::hardware::EncoderSurfaces;
use crate::tags::Tags;
use crate::{Error, ErrorKind, Origin, Ratio, Result, display_matrix, hdr, pixel_format};

/// What is to be encoded.
pub struct Request<'a> {
    pub destination: &'a Destination,
    pub container: Container,
    pub layout: FrameLayout,
    pub rate: Ratio,
    pub origin: Option<&'a Origin>,
    pub options: &'a WriteOptions,
    pub queue: &'a Queue,
}

/// An open encoder.
pub struct Encoder {
    pub coder: Coder,
    pub name: String,
    pub stream: Stream,
    pub intake: Intake,
}

/// The pictures that an encoder takes.
pub struct Intake {
    /// The frames' format, upright if the container cannot say how they are turned.
    pub format: FrameFormat,
    pub pixels: PixelFormat,
    pub tags: Tags,

    pub surfaces: Option<EncoderSurfaces>,
}

/// The encoder that `name` asks for.
pub fn named(name: &str) -> Result<Codec> {
    Codec::encoder_named(name)
        .filter(|codec| codec.encodes_video())
        .ok_or_else(|| {
            let names: Vec<_> = Codec::all()
                .filter(|codec| codec.encodes_video())
                .map(Codec::name)
                .collect();
            let usual = [
                "libx264",
                "libx265",
                "libvpx-vp9",
                "libsvtav1",
                "prores_ks",
                "ffv1",
            ];
            let present: Vec<_> = usual
                .into_iter()
                .filter(|name| names.iter().any(|known| known == name))
                .collect();
            Error::usage(format!(
                "this FFmpeg has no video encoder called `{name}`; it has {} and others",
                present.join(", ")
            ))
        })
}

fn is_nvenc(codec: Codec) -> bool {
    codec.name().ends_with("_nvenc")
}

/// The pixel formats that `codec` takes, but for those of which NVENC would drop the alpha or make 4:2:0 in silence.
fn formats_of(codec: Codec) -> Vec<PixelFormat> {
    let is_packed_rgb = |pixels: &PixelFormat| {
        pixels.is_rgb() && pixels.descriptor().comp[0].plane == pixels.descriptor().comp[1].plane
    };
    let mut formats = codec.pixel_formats();
    formats.retain(|pixels| !(is_nvenc(codec) && (pixels.has_alpha() || is_packed_rgb(pixels))));
    formats
}

/// The bits of `pixels` that reach the file. NVENC takes deeper formats, and cuts them to 10.
fn depth_kept(codec: Codec, pixels: PixelFormat) -> u32 {
    pixels
        .depth()
        .min(if is_nvenc(codec) { 10 } else { u32::MAX })
}

impl Request<'_> {
    pub fn open(&self) -> Result<Encoder> {
        let format = self.stored_format();
        let (codecs, asked) = (self.codecs()?, self.options.pixels()?);
        // First all that lose nothing, then the nearest that each can do.
        let exact = codecs
            .iter()
            .filter_map(|codec| Some((*codec, self.pixels_for(*codec, format, true)?)));
        let full_chroma = FrameFormat {
            subsampling: [1, 1],
            ..format
        };
        let nearest = codecs.iter().flat_map(|codec| {
            [format, full_chroma]
                .map(|format| Some((*codec, self.pixels_for(*codec, format, false)?)))
        });
        let (mut refusal, mut hardware_refusal, mut tried) = (None, None, Vec::new());
        let wants_nvenc = self.queue.device().info().driver == DriverKind::Cuda
            && self.options.codec.is_none()
            && Habits::of(self.container).encoders.contains(&"h264_nvenc");
        if wants_nvenc && !codecs.iter().copied().any(is_nvenc) {
            hardware_refusal = Some(Error::failed("this FFmpeg has no NVENC for it"));
        }
        let takes = |codec: &&Codec, pixels| {
            codec.pixel_formats().is_empty()
                || formats_of(**codec).contains(&pixels)
                    && depth_kept(**codec, pixels) == pixels.depth()
        };
        let choices: Vec<_> = match asked {
            Some(pixels) => codecs
                .iter()
                .filter(|codec| takes(codec, pixels))
                .map(|codec| (*codec, pixels))
                .collect(),
            None => exact.chain(nearest.flatten()).collect(),
        };
        if let Some(pixels) = asked.filter(|_| choices.is_empty()) {
            let names =
                Vec::from_iter(BTreeSet::from_iter(codecs.iter().map(|codec| codec.name())));
            return Err(Error::usage(format!(
                "{pixels} is taken by none of {}; choose another --pixel-format, --codec or container",
                names.join(", ")
            )));
        }
        for (codec, pixels) in choices {
            if tried.contains(&(codec.name(), pixels)) {
                continue;
            }
            tried.push((codec.name(), pixels));
            let error = match self.attempt(codec, pixels, self.options) {
                Ok(encoder) => {
                    self.report(
                        &encoder,
                        depth_kept(codec, pixels),
                        hardware_refusal,
                        refusal,
                    );
                    return Ok(encoder);
                }
                Err(error) => error.during(codec.name()),
            };
            if is_nvenc(codec) && self.options.codec.is_none() {
                hardware_refusal.get_or_insert(error);
            } else if error.kind() == ErrorKind::Usage
                || self
                    .attempt(codec, pixels, &WriteOptions::default())
                    .is_ok()
            {
                return Err(Error::usage(error.to_string()));
            } else {
                refusal.get_or_insert(error);
            }
        }
        Err(refusal.unwrap_or_else(|| {
            Error::failed(format!(
                "this FFmpeg has no encoder for {}",
                self.container.name()
            ))
        }))
    }

    fn report(
        &self,
        encoder: &Encoder,
        depth: u32,
        hardware_refusal: Option<Error>,
        refusal: Option<Error>,
    ) {
        let (name, format, pixels) = (&encoder.name, self.layout.format, encoder.intake.pixels);
        let destination = self.destination;
        if let Some(reason) = refusal {
            log::info!(
                "{destination}: encoding {pixels} with {name}, since the first choice failed ({reason})"
            );
        } else if let Some(reason) = hardware_refusal.filter(|_| !name.ends_with("_nvenc")) {
            log::info!(
                "{destination}: encoding in software with {name}: the card's encoder did not open ({reason})"
            );
        }
        if format.scan != encoder.intake.format.scan {
            log::warn!(
                "{destination}: turning the picture upright leaves its fields mixed; run `deinterlace` first"
            );
        }
        if let Some(origin) = self.origin {
            if format.scan != Scan::Progressive && origin.frame_rate != self.rate {
                log::warn!(
                    "{destination}: at another rate, the fields of interlaced video play out of order; run `deinterlace`"
                );
            }
            if self.options.for_web && origin.traits.tags.has_foreign_curve() {
                log::warn!(
                    "{destination} is tagged BT.709, but the input's linear or logarithmic curve is not converted; grade it, as with `lut`"
                );
            }
        }
        if self.options.pixel_format.is_some() {
            return;
        }
        let rgb = format.color.matrix == Matrix::Rgb;
        let coarser = (0..2).any(|axis| pixels.subsampling()[axis] > format.subsampling[axis]);
        let is_refused = self.options.depth.is_some_and(|asked| asked != depth);
        if is_refused || !rgb && (coarser || depth < format.depth) {
            log::warn!(
                "{destination}: {name} cannot keep the video's depth or chroma sampling, and writes {pixels} with {depth} bits"
            );
        }
        if format.alpha && !pixels.has_alpha() {
            log::warn!("{destination}: the video's alpha is dropped; .webm, .mov and .mkv keep it");
        }
    }

    /// The frames' format as the file will have it.
    fn stored_format(&self) -> FrameFormat {
        match Habits::of(self.container).quicktime {
            true => self.layout.format,
            false => self.layout.format.upright(),
        }
    }

    fn codecs(&self) -> Result<Vec<Codec>> {
        let format = self.layout.format;
        let mut codecs = match &self.options.codec {
            Some(name) => vec![named(name)?],
            None => {
                let on_cuda = self.queue.device().info().driver == DriverKind::Cuda;
                let preferred = Habits::of(self.container)
                    .encoders
                    .iter()
                    .filter_map(|name| Codec::encoder_named(name));
                let usual = Codec::encoder(self.container.usual_video_codec());
                preferred
                    .filter(|codec| on_cuda || !is_nvenc(*codec))
                    .chain(usual)
                    .collect()
            }
        };
        // A lossless encoder has no quality to set, and players do not know one in these files.
        let is_lossy = self.options.crf.is_some_and(|crf| crf > 0.0);
        let is_for_players = self.options.depth.is_some() && Habits::of(self.container).quicktime;
        if self.options.codec.is_none()
            && (is_lossy || is_for_players)
            && !codecs.iter().all(|codec| codec.id().is_lossless())
        {
            codecs.retain(|codec| !codec.id().is_lossless());
        }
        if self.options.rung.is_some() || self.options.for_web && self.options.codec.is_none() {
            codecs.retain(|codec| codec.id() == CodecId::H264);
            if codecs.is_empty() {
                return Err(Error::usage(
                    "it needs an encoder for H.264, such as libx264",
                ));
            }
        }
        // Players expect HDR in HEVC.
        if format.color.transfer != Transfer::Standard {
            codecs.sort_by_key(|codec| codec.id() != CodecId::HEVC);
        }
        if format.color.matrix == Matrix::Rgb && self.options.is_lossless() {
            codecs.retain(|codec| !is_nvenc(*codec) || self.options.codec.is_some());
            for codec in codecs
                .iter_mut()
                .filter(|codec| codec.name() == "libx264" && format.depth == 8)
            {
                *codec = Codec::encoder_named("libx264rgb").unwrap_or(*codec);
            }
        }
        Ok(codecs)
    }

    /// The pixel format in which `codec` should get frames of `format`.
    fn pixels_for(
        &self,
        codec: Codec,
        mut format: FrameFormat,
        exact: bool,
    ) -> Option<PixelFormat> {
        let mut offered = formats_of(codec);
        offered.retain(|pixels| !pixels.is_hardware());
        format.alpha &= Habits::of(self.container).holds_alpha;
        let for_players = matches!(
            codec.id(),
            CodecId::H264 | CodecId::HEVC | CodecId::VP9 | CodecId::AV1
        ) && !self.options.is_lossless()
            && offered.iter().any(|pixels| !pixels.is_rgb());
        if format.color.matrix == Matrix::Rgb
            && (for_players || codec.id() == CodecId::WRAPPED_AVFRAME)
        {
            (format.color.matrix, format.depth) = (
                Matrix::Bt709,
                self.options
                    .depth
                    .unwrap_or(if format.depth > 8 && !format.alpha {
                        10
                    } else {
                        8
                    }),
            );
            format.subsampling = if exact || format.size.iter().all(|length| length % 2 == 0) {
                [2, 2]
            } else {
                [1, 1]
            };
        }
        let planar = pixel_format::planar(&format).ok()?;
        if exact && depth_kept(codec, planar) < planar.depth() {
            return None;
        }
        // A layout that the encoder takes as it is saves a pass over the pixels.
        let native = pixel_format::of_layout(&self.layout).filter(|_| format == self.layout.format);
        if let Some(native) = native.filter(|native| offered.contains(native)) {
            return Some(native);
        }
        if offered.is_empty() || offered.contains(&planar) {
            return Some(planar);
        }
        offered.retain(|pixels| pixels.can_be_made());
        let nearest = planar.nearest(&offered)?;
        let depth = depth_kept(codec, nearest);
        let keeps_all = nearest.subsampling() == planar.subsampling()
            && depth >= planar.depth()
            && (depth == planar.depth() || format.alpha)
            && nearest.has_alpha() == planar.has_alpha();
        (keeps_all || !exact).then_some(nearest)
    }

    fn tags_for(&self, format: FrameFormat, pixels: PixelFormat) -> Tags {
        let mut color = format.color;
        let was_rgb = color.matrix == Matrix::Rgb;
        if pixels.is_rgb() {
            (color.matrix, color.full_range) = (Matrix::Rgb, color.full_range || !was_rgb);
        } else if was_rgb {
            (color.matrix, color.full_range) = (color.primaries.matrix(), false);
        }
        color.full_range |= pixel_format::without_range(pixels) != pixels || pixels.is_grey();
        // Tags that are missing or merely near stay so only while the colours are the source's.
        let is_as_it_was = |origin: &Origin| {
            origin.traits.layout.format.color == format.color && !self.options.for_web
        };
        match self.origin {
            Some(origin) if is_as_it_was(origin) && (!was_rgb || pixels.is_rgb()) => {
                origin.traits.tags.corrected(color, format.size)
            }
            _ => Tags::saying(color),
        }
    }

    fn side_data(&self, format: FrameFormat) -> Vec<(AVPacketSideDataType, Vec<u8>)> {
        let matrix = sys::AV_PKT_DATA_DISPLAYMATRIX;
        let mut entries = self
            .origin
            .map_or(Vec::new(), |origin| origin.traits.side_data.clone());
        let is_regraded = self.origin.is_some_and(|origin| {
            origin.traits.layout.format.color.light() != format.color.light()
        });
        let is_of_colors = |kind| hdr::is_metadata(kind) || kind == sys::AV_PKT_DATA_ICC_PROFILE;
        entries.retain(|(kind, bytes)| match *kind == matrix {
            true => display_matrix::read(bytes) == format.orientation,
            false => !(is_regraded && is_of_colors(*kind)),
        });
        if format.orientation != Orientation::default()
            && entries.iter().all(|(kind, _)| *kind != matrix)
        {
            entries.push((matrix, display_matrix::write(format.orientation)));
        }
        entries
    }

    fn attempt(
        &self,
        codec: Codec,
        pixels: PixelFormat,
        options: &WriteOptions,
    ) -> Result<Encoder> {
        let (format, habits) = (self.stored_format(), Habits::of(self.container));
        let tags = self.tags_for(format, pixels);
        let field_order = match format.scan {
            Scan::Progressive => sys::AV_FIELD_PROGRESSIVE,
            Scan::TopFieldFirst => sys::AV_FIELD_TT,
            Scan::BottomFieldFirst => sys::AV_FIELD_BB,
        };
        let counts_frames = matches!(codec.id(), CodecId::MPEG1VIDEO | CodecId::MPEG2VIDEO);
        let tick = match self.origin.map(|origin| origin.tick) {
            Some(tick) if codec.id() == CodecId::MPEG4 && tick.raw().den > 65535 => {
                self.rate.inverse()
            }
            Some(tick) if !habits.constant_rate && !counts_frames => tick,
            _ => self.rate.inverse(),
        };

        let mut coder = Coder::new(codec)?;
        let [width, height] = format
            .size
            .map(|length| length.try_into().unwrap_or(c_int::MAX));
        coder.set_width(width);
        coder.set_height(height);
        coder.set_pix_fmt(pixels.raw());
        coder.set_time_base(tick.raw());
        coder.set_framerate(self.rate.raw());
        coder.set_color_range(tags.range);
        coder.set_colorspace(tags.matrix);
        coder.set_chroma_sample_location(tags.siting);
        coder.set_color_primaries(tags.primaries);
        coder.set_color_trc(tags.transfer);
        coder.set_field_order(field_order);
        coder.set_thread_count(0);

        if format.pixel_aspect != [1, 1]
            || options.for_web
            || self.origin.is_none_or(|origin| origin.traits.states_aspect)
        {
            let [num, den] = format.pixel_aspect.map(|side| side as c_int);
            coder.set_sample_aspect_ratio(sys::AVRational { num, den });
        }
        if field_order != sys::AV_FIELD_PROGRESSIVE {
            *coder.flags_mut() |=
                sys::AV_CODEC_FLAG_INTERLACED_DCT | sys::AV_CODEC_FLAG_INTERLACED_ME;
        }
        // Without loss, x264's predicted fields do not come back as they went in.
        if field_order != sys::AV_FIELD_PROGRESSIVE && options.is_lossless() {
            coder.set_gop_size(1);
        }
        if self.container.has_flag(sys::AVFMT_GLOBALHEADER) {
            *coder.flags_mut() |= sys::AV_CODEC_FLAG_GLOBAL_HEADER;
        }
        let stays_on_card = is_nvenc(codec)
            && self.queue.device().info().driver == DriverKind::Cuda
            && format == self.layout.format
            && format.size.iter().all(|length| length % 2 == 0)
            && Some(pixels) == pixel_format::of_layout(&self.layout);
        let surfaces = stays_on_card
            .then(|| EncoderSurfaces::new(self.queue, pixels, format.size))
            .transpose()?;
        if let Some(surfaces) = &surfaces {
            coder.set_pix_fmt(PixelFormat::of_hardware("cuda").raw());
            coder.set_hw_frames_ctx(surfaces.pool.give()?);
        }

        let side_data = self.side_data(format);
        let settings = quality::settings(codec, options, tags, &side_data)?;
        let shape = |coder: &Coder| {
            (
                coder.pix_fmt(),
                [coder.width(), coder.height()],
                Ratio::from_raw(coder.time_base()),
            )
        };
        let meant = shape(&coder);
        let unknown = coder.open(Dictionary::of(
            settings
                .iter()
                .map(|(key, value)| (key.as_str(), value.as_str())),
        )?)?;
        if let Some((key, _)) = options
            .encoder_options
            .iter()
            .find(|(key, _)| unknown.contains(key))
        {
            let name = codec.name();
            return Err(Error::usage(format!(
                "it has no option `{key}`; `ffmpeg -h encoder={name}` lists its own"
            )));
        }

        if shape(&coder) != meant {
            return Err(Error::usage(
                "an --encoder-option cannot change the frames that it is given; use --pixel-format, --size or --fps",
            ));
        }

        let mut stream = Stream::new(coder.parameters()?, tick)?;
        (stream.frame_rate, stream.side_data) = (Some(self.rate), side_data);
        stream.disposition = self.origin.map_or(0, |origin| origin.video.disposition);
        // Apple's players know HEVC only under this name.
        if habits.quicktime && codec.id() == CodecId::HEVC {
            stream
                .parameters
                .set_codec_tag(u32::from_le_bytes(*b"hvc1"));
        }
        self.container.try_streams(&[&stream])?;
        let intake = Intake {
            format,
            pixels,
            tags,
            surfaces,
        };
        Ok(Encoder {
            coder,
            name: codec.name(),
            stream,
            intake,
        })
    }
}

#[test]
fn nvenc_is_not_trusted_with_what_it_would_cut_off() {
    crate::ffmpeg::load().unwrap();
    let Some(nvenc) = Codec::encoder_named("hevc_nvenc") else {
        return kernbind_testing::skip("ffmpeg-nvenc", "this FFmpeg has no NVENC");
    };
    let (destination, options) = (Destination::File("out.mkv".into()), WriteOptions::default());
    let queue = kernbind_runtime::Device::select("auto")
        .unwrap()
        .queue()
        .unwrap();
    let exact_choice = |depth, subsampling, alpha| {
        let format = FrameFormat {
            depth,
            subsampling,
            alpha,
            ..FrameFormat::standard([64, 64])
        };
        let request = Request {
            destination: &destination,
            container: destination.container().unwrap(),
            layout: FrameLayout::aligned(format, kernbind_types::Packing::Planar, 0),
            rate: Ratio::MICROSECOND,
            origin: None,
            options: &options,
            queue: &queue,
        };
        assert!(!request.pixels_for(nvenc, format, false).unwrap().is_rgb());
        request.pixels_for(nvenc, format, true)
    };
    assert_eq!(exact_choice(10, [2, 2], false), PixelFormat::named("p010"));
    assert_eq!(
        exact_choice(10, [1, 1], false).unwrap().subsampling(),
        [1, 1]
    );
    for (depth, subsampling, alpha) in [(12, [2, 2], false), (16, [1, 1], false), (8, [1, 1], true)]
    {
        assert_eq!(exact_choice(depth, subsampling, alpha), None);
    }
}
