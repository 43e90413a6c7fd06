//! What the first packets tell of how a stream can be timed, counted and cut.

use super::Packets;
use crate::ffmpeg::{Packet, Parameters, known, sys};
use crate::read::split::Role;

/// How far a capture that starts amid a group of pictures is searched for a key frame.
const LONGEST_LEAD_IN: usize = 1000;

/// The containers whose packets are the codec's own, and are not cut or joined.
const COUNTABLE: [&str; 8] = [
    "avi",
    "flv",
    "ivf",
    "matroska",
    "mov",
    "mpegts",
    "mxf",
    "yuv4mpegpipe",
];

#[derive(Clone, Copy, Default)]
pub struct Opening {
    /// The frames before the first key frame. Nothing can decode them, so they are dropped and have no numbers.
    pub lead_in: u64,
    /// By how many packets the stream says that a frame may be late.
    pub delay: usize,
    /// Whether its timestamps are of any use.
    pub is_stamped: bool,
    /// Whether a frame has the same time wherever decoding starts and ends.
    pub may_cut: bool,
    /// Whether, besides, each packet makes exactly one frame, so that frames can be numbered without decoding them.
    pub can_count: bool,
}

impl Packets {
    pub(super) fn inspect(&mut self, parameters: &Parameters) -> Opening {
        let (lead_in, delay) = (
            self.drop_lead_in(),
            parameters.video_delay().max(0) as usize,
        );
        let is_stamped = !self.demuxer.has_flag(sys::AVFMT_NOTIMESTAMPS) && !self.is_clock_stuck();
        let may_cut = !is_stamped || !self.is_unshifted(delay);
        let can_count = may_cut
            && COUNTABLE.contains(&self.container.as_str())
            && parameters.has_whole_frames()
            && self.peek(0).is_some_and(|(_, role)| *role == Role::Fresh);
        Opening {
            lead_in,
            delay,
            is_stamped,
            may_cut,
            can_count,
        }
    }

    fn drop_lead_in(&mut self) -> u64 {
        let is_key = |(packet, _): &(Packet, Role)| packet.has_flag(sys::AV_PKT_FLAG_KEY);
        let mut keys = (0..LONGEST_LEAD_IN).map_while(|distance| self.peek(distance).map(is_key));
        let count = keys.position(|key| key).unwrap_or(0);
        self.held
            .drain(..count)
            .filter(|(packet, _)| packet.is_shown())
            .count() as u64
    }

    /// Whether the first two packets claim the same time, as some cameras' do.
    fn is_clock_stuck(&mut self) -> bool {
        let first = self.peek(0).and_then(|(packet, _)| packet.time());
        self.peek(1)
            .is_some_and(|(second, _)| second.time() == first && known(second.pts).is_some())
    }

    /// Whether there are only times of decoding, though frames are reordered by `delay`, as in an AVI or a file made of one.
    fn is_unshifted(&mut self, delay: usize) -> bool {
        let is_same =
            |(packet, _): &(Packet, Role)| known(packet.pts).is_none_or(|pts| pts == packet.dts);
        delay > 0 && (0..=delay).all(|distance| self.peek(distance).is_some_and(is_same))
    }

    /// How many frames the file's index lists, if it lists all.
    pub fn listed_frames(&self) -> Option<u64> {
        let stated = u64::try_from(self.demuxer.raw_stream(self.video).nb_frames()).ok()?;
        let listed = self.demuxer.indexed_packets(self.video);
        // A fragmented file states 0, or what its first fragment has.
        (self.container == "mov" && (1..=stated).contains(&listed)).then_some(())?;
        let entries = (0..listed).filter_map(|number| self.demuxer.index_entry(self.video, number));
        (entries.filter(|entry| entry.is_shown).count() as u64).checked_sub(self.opening.lead_in)
    }

    /// All that the first packet says besides its picture, if that is a key frame which is shown first.
    pub fn preamble(&self) -> Option<Vec<Vec<u8>>> {
        let (packet, _) = self.held.front()?;
        let units = self
            .splitter
            .preamble(packet)
            .filter(|_| self.opening.can_count && packet.is_shown())?;
        Some(Vec::from_iter(units.into_iter().map(Vec::from)))
    }
}
