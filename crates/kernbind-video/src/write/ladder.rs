//! One video at several sizes, as HTTP Live Streaming (RFC 8216).
//!
//! Each size is one fragmented MP4 file, whose segments its playlist names by their bytes.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use kernbind_data::PendingFile;

use super::Writer;
use crate::ffmpeg::{CodecId, Muxer, Packet, Stream, sys};
use crate::{Error, Ratio, Result};

const SEGMENT_SECONDS: f64 = 2.0;

/// The files of a ladder.
#[derive(Clone, Debug)]
pub struct Ladder {
    master: PathBuf,
}

impl Ladder {
    /// The ladder whose master playlist is `path`, if that ends in `.m3u8`.
    pub fn at(path: &Path) -> Option<Self> {
        let is_playlist = path.extension()?.eq_ignore_ascii_case("m3u8");
        is_playlist.then(|| Self {
            master: path.into(),
        })
    }

    /// The video of so many rows. Its name needs no escaping as an address.
    pub fn video(&self, height: usize) -> PathBuf {
        let plain = |byte: &u8| match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' => char::from(*byte).to_string(),
            _ => format!("_{byte:02x}"),
        };
        let stem = self
            .master
            .file_stem()
            .unwrap_or_default()
            .as_encoded_bytes();
        let stem: String = stem.iter().map(plain).collect();
        self.master.with_file_name(format!("{stem}-{height}p.mp4"))
    }

    /// Completes the videos, and returns them with their playlists, the master last, to be committed together.
    pub fn complete(&self, writers: Vec<Writer>) -> Result<Vec<PendingFile>> {
        let (mut files, mut master) = (
            Vec::new(),
            String::from("#EXTM3U\n#EXT-X-VERSION:7\n#EXT-X-INDEPENDENT-SEGMENTS\n"),
        );
        let name = |path: &Path| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        for writer in writers {
            let written = writer.into_written()?;
            let rendition = written
                .rendition
                .ok_or_else(|| Error::usage("a ladder's videos must be written in segments"))?;
            let video = self.video(rendition.size[1] as usize);
            let playlist = video.with_extension("m3u8");
            files.extend(written.file);
            files.push(text_file(&playlist, &rendition.playlist(&name(&video)))?);
            master += &format!("{}\n{}\n", rendition.summary(), name(&playlist));
        }
        files.push(text_file(&self.master, &master)?);
        Ok(files)
    }
}

fn text_file(path: &Path, text: &str) -> Result<PendingFile> {
    let mut file = PendingFile::create(path)?;
    let failed = |error| Error::failed(format!("cannot write {}: {error}", path.display()));
    file.write_all(text.as_bytes()).map_err(failed)?;
    Ok(file)
}

struct Segment {
    bytes: std::ops::Range<u64>,
    seconds: f64,
}

/// One size of the video.
pub struct Rendition {
    size: [i32; 2],
    rate: Ratio,
    /// As RFC 6381 names them.
    codecs: String,
    segments: Vec<Segment>,
}

impl Rendition {
    fn playlist(&self, video: &str) -> String {
        let longest = self
            .segments
            .iter()
            .map(|segment| segment.seconds)
            .fold(1.0, f64::max)
            .round();
        let header = self.segments.first().map_or(0, |first| first.bytes.start);
        let mut text = format!(
            "#EXTM3U\n#EXT-X-VERSION:7\n#EXT-X-TARGETDURATION:{longest}\n#EXT-X-PLAYLIST-TYPE:VOD\n\
             #EXT-X-INDEPENDENT-SEGMENTS\n#EXT-X-MAP:URI=\"{video}\",BYTERANGE=\"{header}@0\"\n"
        );
        for Segment { bytes, seconds } in &self.segments {
            let (length, start) = (bytes.end - bytes.start, bytes.start);
            text += &format!("#EXTINF:{seconds:.6},\n#EXT-X-BYTERANGE:{length}@{start}\n{video}\n");
        }
        text + "#EXT-X-ENDLIST\n"
    }

    /// Its line in the master playlist.
    fn summary(&self) -> String {
        let bit_rate = |segments: &[Segment]| {
            let bytes: u64 = segments
                .iter()
                .map(|own| own.bytes.end - own.bytes.start)
                .sum();
            (8.0 * bytes as f64 / segments.iter().map(|own| own.seconds).sum::<f64>()).ceil()
        };
        let average = bit_rate(&self.segments);
        // A short last segment is mostly its key frame, and says nothing of the rate.
        let whole = self
            .segments
            .chunks(1)
            .filter(|one| one[0].seconds >= SEGMENT_SECONDS / 2.0);
        let peak = whole.map(bit_rate).fold(average, f64::max);
        let ([width, height], rate, codecs) = (self.size, self.rate.value(), &self.codecs);
        format!(
            "#EXT-X-STREAM-INF:BANDWIDTH={peak},AVERAGE-BANDWIDTH={average},RESOLUTION={width}x{height},FRAME-RATE={rate:.3},CODECS=\"{codecs}\""
        )
    }
}

/// Cuts a video into segments. The cuts follow from the frames' times alone, so all sizes share them.
pub struct Segmenter {
    rendition: Rendition,
    tick: Ratio,
    /// The seconds at which the next key frame is due.
    due: Option<f64>,
    /// The ticks of the segment that is being written.
    current: Option<std::ops::Range<i64>>,
}

impl Segmenter {
    pub fn new(video: &Stream, rate: Ratio, sound: Option<CodecId>) -> Result<Self> {
        // The sequence parameter set starts with the profile, its constraints and the level.
        let mut windows = video.parameters.headers().windows(7);
        let set = windows.find(|bytes| bytes[..3] == [0, 0, 1] && bytes[3] & 31 == 7);
        let set = set.ok_or_else(|| Error::failed("the encoder does not tell its profile"))?;
        let sound = match sound {
            None => "",
            Some(CodecId::AAC) => ",mp4a.40.2",
            Some(CodecId::AC3) => ",ac-3",
            Some(CodecId::EAC3) => ",ec-3",
            Some(other) => {
                return Err(Error::usage(format!(
                    "players do not take {other} in a ladder; leave out --audio"
                )));
            }
        };
        let rendition = Rendition {
            size: [video.parameters.width(), video.parameters.height()],
            rate,
            codecs: format!("avc1.{:02x}{:02x}{:02x}{sound}", set[4], set[5], set[6]),
            segments: Vec::new(),
        };
        Ok(Self {
            rendition,
            tick: video.tick,
            due: None,
            current: None,
        })
    }

    /// Whether the frame at the tick `time` must be a key frame.
    pub fn is_due(&mut self, time: i64) -> bool {
        let seconds = time as f64 * self.tick.value();
        let leeway = 0.5 / self.rendition.rate.value();
        let is_due = self.due.is_none_or(|due| seconds + leeway >= due);
        if is_due {
            self.due = Some(seconds + SEGMENT_SECONDS);
        }
        is_due
    }

    /// Ends a segment if the video's next `packet` starts one.
    pub fn before<File: Write + Seek>(
        &mut self,
        packet: &Packet,
        muxer: &mut Muxer<File>,
    ) -> Result<()> {
        if let Some(ticks) = self
            .current
            .take_if(|_| packet.has_flag(sys::AV_PKT_FLAG_KEY))
        {
            self.cut(packet.pts - ticks.start, muxer)?;
        }
        let ticks = self.current.get_or_insert(packet.pts..packet.pts);
        ticks.end = ticks.end.max(packet.pts + packet.duration);
        Ok(())
    }

    pub fn finish<File: Write + Seek>(mut self, muxer: &mut Muxer<File>) -> Result<Rendition> {
        if let Some(ticks) = self.current.take() {
            self.cut(ticks.end - ticks.start, muxer)?;
        }
        Ok(self.rendition)
    }

    fn cut<File: Write + Seek>(&mut self, ticks: i64, muxer: &mut Muxer<File>) -> Result<()> {
        let start = match self.rendition.segments.last() {
            Some(last) => last.bytes.end,
            // The first time, only the file's header comes out.
            None => muxer.end_fragment()?,
        };
        self.rendition.segments.push(Segment {
            bytes: start..muxer.end_fragment()?,
            seconds: ticks as f64 * self.tick.value(),
        });
        Ok(())
    }
}
