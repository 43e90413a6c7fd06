//! Some frames of a video, by their numbers and in any order.

use kernbind_video::Reader;

use super::{Source, Tick};
use crate::error::{Error, Result};
use crate::execute::Executor;

/// A frame that is no further ahead than this is decoded towards, since a seek also decodes from a key frame.
const NEAR: u64 = 64;

pub(crate) struct Picks {
    pub reader: Reader,
    pub wanted: std::vec::IntoIter<u64>,
    /// The number of the frame that the reader gives next.
    pub next: u64,
    /// Its position among videos that are played in turn.
    pub clip: usize,
}

impl Source for Picks {
    fn next(&mut self, executor: &mut Executor) -> Result<Option<Tick>> {
        let Some(wanted) = self.wanted.next() else {
            return Ok(None);
        };
        if wanted < self.next || wanted - self.next > NEAR && self.reader.info().can_skip {
            self.reader.seek(wanted)?;
        }
        while let Some(frame) = self.reader.read()? {
            self.next = frame.timing.index + 1;
            if frame.timing.index == wanted {
                executor.supply(0, frame.planes);
                let tick = Tick::at(frame.timing, self.reader.info().frame_rate);
                return Ok(Some(Tick {
                    clip: self.clip,
                    ..tick
                }));
            }
        }
        let (source, count) = (self.reader.source(), self.next);
        Err(Error::new(
            crate::ErrorKind::File,
            format!("{source} has {count} frames, so there is no frame {wanted}"),
        ))
    }
}
