//! Gets near a frame that is wanted without decoding, and knows that frame's number.

use kernbind_types::Cancel;

use super::{Packets, SECOND};
use crate::ffmpeg::{CodecId, Demuxer, IndexEntry, Packet, known};
use crate::read::open::read_header;
use crate::read::options::{Goal, SAME_TIME};
use crate::read::split::Role;
use crate::{Error, Ratio, Result};

/// More frames than a decoder holds back, so a packet is decoded at most so long before it is shown.
pub(super) const REORDERED: usize = 17;
/// Fewer frames are read past.
const SHORTEST_SEEK: u64 = 64;

impl Packets {
    /// Leaves out the groups of pictures that end before `goal`, where the next packet comes after `counted` frames. If a
    /// decoder should then start anew, returns the number of the first frame that it will give.
    pub(super) fn skip_towards(
        &mut self,
        goal: Goal,
        counted: u64,
        cancel: &Cancel,
    ) -> Result<Option<u64>> {
        let sought = self.seek_towards(goal, counted, cancel)?;
        let must_start = sought.is_some() || counted == 0;
        let first = self.read_towards(goal, sought.unwrap_or(counted), must_start);
        Ok(first.map(|first| first + self.hide_before(goal, first)))
    }

    /// Goes to a later place where a decoder can start, by an index that lists every packet.
    /// Returns the number of frames before it.
    fn seek_towards(&mut self, goal: Goal, counted: u64, cancel: &Cancel) -> Result<Option<u64>> {
        let is_near = !goal.is_early(counted + SHORTEST_SEEK, self.reached as f64 / 1e6);
        if self.container != "mov" || self.source.is_live() || is_near {
            return Ok(None);
        }
        let tick = self.clocks[self.video].tick;
        let entries = (0..).map_while(|number| self.demuxer.index_entry(self.video, number));
        let numbered = entries.scan(0, |shown: &mut u64, entry| {
            let before = std::mem::replace(shown, *shown + u64::from(entry.is_shown));
            Some((entry, before.saturating_sub(self.opening.lead_in)))
        });
        let is_early = |(entry, shown): &(IndexEntry, u64)| {
            goal.is_early(*shown, entry.time as f64 * tick.value())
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
            return Ok(None);
        };
        // A key frame may still need those before it. A trial on a second demuxer leaves ours as it is.
        let mut trial =
            (self.trial.take()).map_or_else(|| read_header(&self.source, cancel), Ok)?;
        let time = self.find_start(&mut trial, entry, &early[number..]);
        self.trial = Some(trial);
        let Some(time) = time else {
            return Ok(None);
        };
        self.demuxer.seek(self.video, time)?;
        (self.held, self.count) = (Default::default(), number as u64);
        match self.peek(0) {
            Some((packet, _)) if packet.pos == entry.position => Ok(Some(shown)),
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

    /// Drops packets up to the last place before `goal` where a decoder can start, and returns the number of the first
    /// frame that it gives there. The next packet comes after `counted` frames, and is such a place if one `must_start`.
    fn read_towards(&mut self, goal: Goal, mut counted: u64, must_start: bool) -> Option<u64> {
        let tick = self.clocks[self.video].tick.value();
        let seconds = |packet: &Packet| packet.pts as f64 * tick;
        let (mut first, mut distance) = (must_start.then_some(counted), 0);
        // A possible start, with the number and time of the first frame that it would give.
        let mut start: Option<(usize, u64, f64)> = None;
        while let Some((packet, role)) = self.peek(distance) {
            let (role, time) = (*role, seconds(packet));
            let shown = u64::from(packet.is_shown());
            if let Role::Leading { skipped } = role {
                start =
                    start.map(|(at, number, time)| (at, number + shown * u64::from(skipped), time));
            } else {
                // The frames that are lost all come before the start, so none is wanted if the last is not.
                let loses_nothing = |number: u64, time: f64| {
                    goal.is_early(number.saturating_sub(1), time - 2.0 * SAME_TIME)
                };
                if let Some((at, number, time)) = start.take()
                    && (at == 0 && must_start || loses_nothing(number, time))
                {
                    self.held.drain(..at);
                    (first, distance) = (Some(number), distance - at);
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

    /// Hides the next frames, of which the first has the number `first`, as far as they surely come before `goal`. Returns
    /// how many. A decoder leaves out those that no other is predicted from.
    fn hide_before(&mut self, goal: Goal, first: u64) -> u64 {
        let is_leading = |(_, role): &&mut (Packet, Role)| matches!(role, Role::Leading { .. });
        // These have been counted, and will not come out.
        for (packet, role) in self.held.iter_mut().skip(1).take_while(is_leading) {
            if *role == (Role::Leading { skipped: true }) {
                packet.hide();
            }
        }
        let (tick, codec) = (self.clocks[self.video].tick.value(), self.splitter.codec);
        if !matches!(codec, CodecId::H264 | CodecId::HEVC) {
            return 0;
        }
        let is_early = |((packet, _), number): &(&(Packet, Role), u64)| {
            known(packet.pts).is_some_and(|time| goal.is_early(*number, time as f64 * tick))
        };
        let early = self.held.iter().zip(first..).take_while(is_early).count();
        // Both the order of decoding and the timestamps must say so, since either may mislead.
        let later =
            (early..early + REORDERED).map_while(|distance| Some(self.peek(distance)?.0.pts));
        let (limit, mut count) = (later.min().unwrap_or(i64::MAX), 0);
        for (packet, _) in self.held.range_mut(..early.saturating_sub(REORDERED)) {
            if packet.is_shown() && packet.pts < limit {
                packet.hide();
                count += 1;
            }
        }
        count
    }
}
