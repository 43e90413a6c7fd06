//! Opening a source, and refusing at once what is no video or far too large for one.

use kernbind_types::Cancel;

use crate::ffmpeg::{Demuxer, MOST_PIXELS, Stream};
use crate::{Error, Result, Source};

/// Opens `source`, and gives its streams and the number of the first that is a video.
pub(crate) fn open_source(
    source: &Source,
    cancel: &Cancel,
) -> Result<(Demuxer, Vec<Stream>, usize)> {
    let opened = read_header(source, cancel).and_then(|mut demuxer| {
        // The container may claim one size, and the stream inside it another.
        check_size(&demuxer.streams()?)?;
        demuxer.explore()?;
        Ok(demuxer)
    });
    // To a demuxer, a cancelled read may look like damage.
    cancel.check()?;
    let demuxer = opened?;
    let streams = demuxer.streams()?;
    check_size(&streams)?;
    let video = streams.iter().position(Stream::is_video);
    let video = video.ok_or_else(|| Error::failed("it has no picture"))?;
    Ok((demuxer, streams, video))
}

/// Opens `source`, and reads no more than its header.
pub(super) fn read_header(source: &Source, cancel: &Cancel) -> Result<Demuxer> {
    let input = source
        .open(cancel)
        .map_err(|error| Error::failed(error.to_string()))?;
    Demuxer::open(input, source.extension())
}

fn check_size(streams: &[Stream]) -> Result<()> {
    let video = streams.iter().find(|stream| stream.is_video());
    match video.map(|video| (video.parameters.width(), video.parameters.height())) {
        Some((width, height)) if i64::from(width) * i64::from(height) > MOST_PIXELS => {
            Err(Error::failed(format!(
                "it claims frames of {width}×{height}, and the limit is {MOST_PIXELS} pixels, as in 16384×8192"
            )))
        }
        _ => Ok(()),
    }
}
