//! Gets near the first frame that is wanted without decoding, and knows that frame's number.

use super::{Packets, SECOND};
use crate::ffmpeg::{Demuxer, IndexEntry, Packet, sys};
use crate::read::ReadOptions;
use crate::read::open::read_header;
use crate::read::options::SAME_TIME;
use crate::read::split::Role;
use crate::{Error, Ratio, Result};

/// More frames than a decoder holds back, so a packet is decoded at most so long before it is shown.
const REORDERED: usize = 17;

impl Packets {
    /// Leaves out the groups of pictures that end before what `options` want, where they can be counted
    /// without decoding them. Returns the number of the first frame that is left.
    pub fn skip_towards(&mut self, options: &ReadOptions) -> Result<u64> {
        if !self.countable || self.peek(0).is_none_or(|(_, role)| *role != Role::Fresh) {
            return Ok(0);
        }
        let skipped = self.seek_towards(options)?;
        Ok(self.read_towards(options, skipped))
    }

    /// Goes to a place where a decoder can start, by an index that lists every packet.
    /// Returns the number of frames before it.
    fn seek_towards(&mut self, options: &ReadOptions) -> Result<u64> {
        if self.container != "mov" || self.source.is_live() {
            return Ok(0);
        }
        let tick = self.clocks[self.video].tick;
        let entries = (0..).map_while(|number| self.demuxer.index_entry(self.video, number));
        let numbered = entries.scan(0, |shown, entry| {
            let before = std::mem::replace(shown, *shown + u64::from(entry.is_shown));
            Some((entry, before))
        });
        let is_early = |(entry, shown): &(IndexEntry, u64)| {
            options.is_early(*shown, entry.time as f64 * tick.value())
        };
        let early: Vec<_> = numbered.take_while(is_early).collect();
        // Going back to what has been read would hand the other streams' packets on twice.
        let is_unread = |entry: &IndexEntry| {
            tick.rescale(entry.time, Ratio::MICROSECOND) > self.reached + SECOND
        };
        let mut keys = early.iter().enumerate().rev().skip(REORDERED);
        let Some((number, &(entry, shown))) =
            keys.find(|(_, (entry, _))| entry.is_key && entry.is_shown && is_unread(entry))
        else {
            return Ok(0);
        };
        // A key frame may still need those before it. A trial on a second demuxer leaves ours as it is.
        let mut trial = read_header(&self.source, &options.cancel)?;
        let Some(time) = self.find_start(&mut trial, entry, &early[number..]) else {
            return Ok(0);
        };
        self.demuxer.seek(self.video, time)?;
        (self.held, self.count) = (Default::default(), number as u64);
        match self.peek(0) {
            Some((packet, _)) if packet.pos == entry.position => Ok(shown),
            _ => Err(self
                .take_failure()
                .unwrap_or_else(|| Error::damaged("its index is wrong"))),
        }
    }

    /// The tick to seek to for `entry`, if that works and a decoder can start there. `from_there` are the entries from it on.
    fn find_start(
        &self,
        trial: &mut Demuxer,
        entry: IndexEntry,
        from_there: &[(IndexEntry, u64)],
    ) -> Option<i64> {
        // FFmpeg's versions differ in whether they seek by the time of decoding or of showing.
        let times = [0, REORDERED / 2].map(|distance| from_there[distance].0.time);
        times.into_iter().find(|&time| {
            trial.seek(self.video, time).is_ok() && {
                let mut packets = std::iter::from_fn(|| trial.read().ok().flatten());
                let first = packets.find(|packet| packet.stream_index as usize == self.video);
                first.is_some_and(|packet| {
                    packet.pos == entry.position
                        && matches!(
                            self.splitter.clone().role(&packet),
                            Role::Fresh | Role::Open
                        )
                })
            }
        })
    }

    /// Drops packets up to the last place before the frames wanted where a decoder can start. The next
    /// packet is such a place, after `counted` frames. Returns the number of the first frame that is left.
    fn read_towards(&mut self, options: &ReadOptions, mut counted: u64) -> u64 {
        let tick = self.clocks[self.video].tick.value();
        let seconds = |packet: &Packet| packet.pts as f64 * tick;
        let (mut first, mut distance) = (counted, 0);
        // A possible start, with the number and time of the first frame that it would give.
        let mut start: Option<(usize, u64, f64)> = None;
        while let Some((packet, role)) = self.peek(distance) {
            let (role, time) = (*role, seconds(packet));
            let shown = u64::from(!packet.has_flag(sys::AV_PKT_FLAG_DISCARD));
            if let Role::Leading { skipped } = role {
                start =
                    start.map(|(at, number, time)| (at, number + shown * u64::from(skipped), time));
            } else {
                // The frames that are lost all come before the start, so none is wanted if the last is not.
                let loses_nothing = |number: u64, time: f64| {
                    options.is_early(number.saturating_sub(1), time - 2.0 * SAME_TIME)
                };
                if let Some((at, number, time)) = start.take()
                    && (at == 0 || loses_nothing(number, time))
                {
                    self.held.drain(..at);
                    (first, distance) = (number, distance - at);
                }
                if distance > 0 && !loses_nothing(counted, time) {
                    break;
                }
                start = (role != Role::Inside).then_some((distance, counted, time));
            }
            (counted, distance) = (counted + shown, distance + 1);
        }
        first
    }
}
