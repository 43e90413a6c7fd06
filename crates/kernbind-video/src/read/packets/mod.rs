//! The video packets of an input. On the way this passes the other streams on to a writer, keeps
//! broadcast clocks steady, and notices a file that ends before it should.

mod opening;
mod select;
mod skip;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use self::opening::Opening;
pub use self::select::Needed;
use self::select::Selection;
use super::split::{Role, Splitter};
use crate::ffmpeg::{Demuxer, Packet, Stream, known, sys, take_complaint};
use crate::{Error, Ratio, Result, Source};

const SECOND: i64 = 1_000_000;

/// A stream's clock, in microseconds.
struct Clock {
    tick: Ratio,
    /// Sound and pictures have no gaps; subtitles do.
    continuous: bool,
    /// Added to timestamps since the last jump.
    offset: i64,
    /// Where the last packet ended.
    expected: Option<i64>,
}

/// Reads one video stream.
pub struct Packets {
    source: Source,
    demuxer: Demuxer,
    /// Another of the same file, on which seeks are tried.
    trial: Option<Demuxer>,
    container: String,
    video: usize,
    clocks: Vec<Clock>,
    /// The latest offset of any clock, which the others take on when they reach the same jump.
    offset: i64,
    splitter: Splitter,
    /// Whether the stream has changed its parameter sets, as far as it has been read.
    pub has_changed: Arc<AtomicBool>,
    pub opening: Opening,
    selection: Option<Selection>,
    /// Packets to give out again before any new one.
    held: VecDeque<(Packet, Role)>,
    /// The failure that follows them.
    held_failure: Option<Error>,
    others: Vec<Sender<Packet>>,
    count: u64,
    /// The latest time that any stream has reached.
    reached: i64,
    tolerant: bool,
}

impl Packets {
    pub fn new(
        source: &Source,
        demuxer: Demuxer,
        streams: &[Stream],
        video: usize,
        others: Vec<Sender<Packet>>,
        tolerant: bool,
    ) -> Self {
        // A broadcast clock starts anywhere; every other container's start is meant.
        let offset = if demuxer.has_flag(sys::AVFMT_TS_DISCONT) {
            -demuxer.start()
        } else {
            0
        };
        let clock = |stream: &Stream| Clock {
            tick: stream.tick,
            continuous: stream.is_video() || stream.kind() == sys::AVMEDIA_TYPE_AUDIO,
            offset,
            expected: None,
        };
        let (container, parameters) = (demuxer.name(), &streams[video].parameters);
        let mut packets = Self {
            opening: Opening::default(),
            selection: None,
            trial: None,
            has_changed: Arc::default(),
            splitter: Splitter::new(parameters),
            clocks: streams.iter().map(clock).collect(),
            source: source.clone(),
            held: VecDeque::new(),
            held_failure: None,
            count: 0,
            reached: 0,
            demuxer,
            container,
            video,
            offset,
            others,
            tolerant,
        };
        packets.opening = packets.inspect(parameters);
        packets
    }

    /// The next video packet.
    fn take(&mut self) -> Result<Option<(Packet, Role)>> {
        match self.held.pop_front() {
            Some(held) => Ok(Some(held)),
            None => self.held_failure.take().map_or_else(|| self.read(), Err),
        }
    }

    /// Looks `distance` packets ahead. A failure on the way waits for its turn in [`take`](Self::take).
    pub fn peek(&mut self, distance: usize) -> Option<&(Packet, Role)> {
        while self.held.len() <= distance && self.held_failure.is_none() {
            match self.read().transpose()? {
                Ok(packet) => self.held.push_back(packet),
                Err(error) => self.held_failure = Some(error),
            }
        }
        self.held.get(distance)
    }

    /// The failure that stopped a [`peek`](Self::peek).
    pub fn take_failure(&mut self) -> Option<Error> {
        self.held_failure.take()
    }

    /// Reads on a little after the last frame that anyone wants, since sound may lie later in the file.
    pub fn finish_others(&mut self) {
        let until = self.reached.saturating_add(3 * SECOND);
        while !self.others.is_empty() && self.reached < until && matches!(self.read(), Ok(Some(_)))
        {
        }
    }

    fn read(&mut self) -> Result<Option<(Packet, Role)>> {
        loop {
            let position = self.demuxer.position();
            let packet = self.demuxer.read();
            // Matroska's demuxer skips what it cannot read, and says so only in its log.
            if let Some(complaint) = take_complaint().filter(|_| self.container == "matroska") {
                self.suffer(complaint)?;
            }
            let mut packet = match packet {
                Ok(Some(packet)) => packet,
                Ok(None) => return self.check_end(position).map(|()| None),
                Err(error) if !error.blames_input() => return Err(error),
                Err(error) => return self.suffer(error.to_string()).map(|()| None),
            };
            let index = packet.stream_index as usize;
            if index >= self.clocks.len() {
                continue;
            }
            self.steady(index, &mut packet);
            if index != self.video {
                self.pass_on(&packet)?;
                continue;
            }
            self.count += 1;
            // Transport streams also raise the flag where two good files were joined.
            if packet.has_flag(sys::AV_PKT_FLAG_CORRUPT) && self.container != "mpegts" {
                self.suffer("part of a frame is missing".into())?;
            }
            // To a decoder, an empty packet would mean the end.
            if packet.size > 0 {
                let role = self.splitter.role(&packet);
                (self.has_changed).store(self.splitter.has_changed(), Ordering::Relaxed);
                return Ok(Some((packet, role)));
            }
        }
    }

    /// Gives each writer that is still there a packet of another stream.
    fn pass_on(&mut self, packet: &Packet) -> Result<()> {
        for writer in std::mem::take(&mut self.others) {
            if writer.send(packet.share()?).is_ok() {
                self.others.push(writer);
            }
        }
        Ok(())
    }

    fn suffer(&self, damage: String) -> Result<()> {
        if !self.tolerant {
            return Err(Error::damaged(damage));
        }
        log::warn!(
            "{} is damaged near {:.3} s: {damage}",
            self.source,
            self.reached as f64 / 1e6
        );
        Ok(())
    }

    /// Closes the jumps in a broadcast clock, as where two recordings were joined.
    fn steady(&mut self, index: usize, packet: &mut Packet) {
        let clock = &mut self.clocks[index];
        let micro = |ticks| clock.tick.rescale(ticks, Ratio::MICROSECOND);
        let Some(time) = packet.time().map(micro) else {
            return;
        };
        if let Some(expected) = clock
            .expected
            .filter(|_| self.demuxer.has_flag(sys::AVFMT_TS_DISCONT))
        {
            let fits =
                |offset: i64| (-SECOND / 5..10 * SECOND).contains(&(time + offset - expected));
            if clock.continuous && !fits(clock.offset) && !fits(self.offset) {
                self.offset = self.reached - time;
            }
            if !clock.continuous || !fits(clock.offset) {
                clock.offset = self.offset;
            }
        }
        packet.delay(Ratio::MICROSECOND.rescale(clock.offset, clock.tick));
        let end = time
            .saturating_add(clock.offset)
            .saturating_add(micro(packet.duration));
        clock.expected = Some(end);
        self.reached = self.reached.max(end);
    }

    /// Compares the end of the input, met in a read from `position`, with what its header promised.
    fn check_end(&self, position: i64) -> Result<()> {
        let stream = self.demuxer.raw_stream(self.video);
        let clock = &self.clocks[self.video];
        let stated = match self.container.as_str() {
            "mov" => {
                let listed = self.demuxer.indexed_packets(self.video);
                return match self.count < listed {
                    true => self.suffer(format!(
                        "it ends after {} of its {listed} frames",
                        self.count
                    )),
                    false => Ok(()),
                };
            }
            "yuv4mpegpipe" if self.demuxer.position() > position => {
                return self.suffer("it ends amid a frame".into());
            }
            // A file written to a pipe states an absurd length.
            "avi" => known(stream.nb_frames())
                .filter(|ticks| *ticks < 1 << 30)
                .map(|ticks| clock.tick.rescale(ticks, Ratio::MICROSECOND)),
            "matroska" | "flv" | "asf" | "mxf" => self.demuxer.stated_duration(),
            _ => None,
        };
        // The last frame's own length may be unknown, so allow for a few.
        let slack = SECOND + 4 * self.reached / self.count.max(1) as i64;
        match stated.filter(|stated| *stated > self.reached + slack) {
            Some(stated) => self.suffer(format!(
                "it ends early, and should last {:.3} s",
                stated as f64 / 1e6
            )),
            None => Ok(()),
        }
    }
}
