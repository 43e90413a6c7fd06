//! Each encoder's settings for no visible loss, and what `--crf` means to it.

use sys::*;

use super::WriteOptions;
use crate::ffmpeg::{Codec, sys};
use crate::tags::Tags;
use crate::{Error, Result, hdr};

/// The encoder's options: our defaults, then the user's.
pub fn settings(
    codec: Codec,
    options: &WriteOptions,
    tags: Tags,
    side_data: &[(AVPacketSideDataType, Vec<u8>)],
) -> Result<Vec<(String, String)>> {
    let name = codec.name();
    let given = |key: &str| {
        options
            .encoder_options
            .iter()
            .any(|(given, _)| given == key)
    };
    // A rate or quantizer of the user's would lose against our quality setting.
    let own_rate = options.crf.is_none() && ["b", "qp", "global_quality"].into_iter().any(given);
    let quality = |key: &str, default: f32| {
        if own_rate {
            String::new()
        } else {
            format!("{key}={}", options.crf.unwrap_or(default))
        }
    };
    let lossless = options.is_lossless();
    let line = match name.as_str() {
        "libx264" | "libx264rgb" if lossless => "qp=0".into(),
        "libx264" | "libx264rgb" => quality("crf", 18.0),
        "libx265" => format!("preset=fast {}", quality("crf", 20.0)),
        "libvpx-vp9" if lossless => "lossless=1 row-mt=1 cpu-used=4".into(),
        "libvpx-vp9" => format!("b=0 row-mt=1 cpu-used=4 {}", quality("crf", 22.0)),
        "libaom-av1" if lossless => "aom-params=lossless=1 row-mt=1 cpu-used=6".into(),
        "libaom-av1" => format!("b=0 row-mt=1 cpu-used=6 {}", quality("crf", 22.0)),
        "h264_nvenc" | "hevc_nvenc" if lossless => "tune=lossless".into(),
        "ffv1" => "level=3".into(),
        _ if codec.id().is_lossless() => String::new(),
        _ if lossless => {
            return Err(Error::usage(format!(
                "{name} cannot encode without loss; use --codec ffv1 or libx264"
            )));
        }
        "h264_nvenc" | "hevc_nvenc" | "av1_nvenc" => {
            format!("preset=p5 rc=vbr b=0 {}", quality("cq", 20.0))
        }
        "libsvtav1" => quality("crf", 24.0),
        "libvpx" => format!("b=100M auto-alt-ref=0 {}", quality("crf", 8.0)),
        _ if options.crf.is_some() => {
            return Err(Error::usage(format!(
                "{name} has no --crf; set its quality with --encoder-option"
            )));
        }
        // The quantizer is in units of 1/118.
        "mpeg4" | "mpeg2video" | "mpeg1video" | "mjpeg" if !own_rate => {
            "flags=+qscale global_quality=236".into()
        }
        "libtheora" if !own_rate => "flags=+qscale global_quality=1062".into(),
        _ => String::new(),
    };
    let pairs = line.split(' ').filter_map(|pair| pair.split_once('='));
    let mut settings: Vec<_> = pairs
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect();
    if options.rung.is_some() {
        // The only key frames are those that start segments.
        let fixed = [("forced-idr", "1"), ("sc_threshold", "0"), ("g", "100000")];
        settings.extend(fixed.map(|(key, value)| (key.to_owned(), value.to_owned())));
    }
    settings.extend(options.encoder_options.iter().cloned());

    let (key, mut parameters) = match name.as_str() {
        "libx265" => (
            "x265-params",
            vec![
                "log-level=none".to_owned(),
                format!("lossless={}", u8::from(lossless)),
            ],
        ),
        // x264 states limited range only beside another tag, and this one means nothing to players.
        "libx264" if tags.says_only_limited_range() => {
            ("x264-params", vec!["videoformat=component".to_owned()])
        }
        "libx264" => ("x264-params", Vec::new()),
        _ => return Ok(settings),
    };
    parameters.extend(
        side_data
            .iter()
            .filter_map(|(kind, bytes)| hdr_parameter(*kind, bytes, name == "libx265")),
    );
    parameters.extend(
        settings
            .iter()
            .filter(|(given, _)| given == key)
            .map(|(_, value)| value.clone()),
    );
    settings.extend((!parameters.is_empty()).then(|| (key.to_owned(), parameters.join(":"))));
    Ok(settings)
}

/// HDR metadata as x264 and x265 take it, so that it is in the stream and not only in the container.
fn hdr_parameter(kind: AVPacketSideDataType, bytes: &[u8], x265: bool) -> Option<String> {
    match kind {
        AV_PKT_DATA_MASTERING_DISPLAY_METADATA => {
            let display = hdr::MasteringDisplay::read(bytes)?;
            let [red, green, blue, white] = (display.chromaticities)
                .map(|[x, y]| format!("({},{})", (x * 5e4).round(), (y * 5e4).round()));
            let [least, most] = display.nits.map(|nits| (nits * 1e4).round());
            let key = if x265 {
                "master-display"
            } else {
                "mastering-display"
            };
            Some(format!(
                "{key}=G{green}B{blue}R{red}WP{white}L({most},{least})"
            ))
        }
        AV_PKT_DATA_CONTENT_LIGHT_LEVEL => {
            let [brightest, average] = hdr::light_levels(bytes)?;
            let key = if x265 { "max-cll" } else { "cll" };
            Some(format!("{key}={brightest},{average}"))
        }
        _ => None,
    }
}
