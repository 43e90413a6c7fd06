//! A video, which is decoded onto the device ahead of the run.

use kernbind_video::Reader;

use super::{Source, Tick};
use crate::error::Result;
use crate::execute::Executor;

pub(crate) struct Video {
    /// Its position among the plan's inputs.
    input: usize,
    reader: Reader,
    /// The number of the first frame that was taken.
    first: Option<u64>,
    /// It takes one frame in so many.
    pub every: u64,
    /// Its position among videos that are played in turn.
    pub clip: usize,
}

impl Video {
    pub fn new(input: usize, reader: Reader) -> Self {
        Self {
            input,
            reader,
            first: None,
            every: 1,
            clip: 0,
        }
    }
}

impl Source for Video {
    fn next(&mut self, executor: &mut Executor) -> Result<Option<Tick>> {
        while let Some(mut frame) = self.reader.read()? {
            let (timing, rate) = (frame.timing, self.reader.info().frame_rate);
            let first = *self.first.get_or_insert(timing.index);
            if (timing.index - first).is_multiple_of(self.every) {
                executor.supply(self.input, std::mem::take(&mut frame.planes));
                return Ok(Some(Tick {
                    clip: self.clip,
                    frame: Some(frame),
                    ..Tick::at(timing, rate)
                }));
            }
        }
        Ok(None)
    }

    fn follow(&mut self, leader: &Tick, executor: &mut Executor) -> Result<()> {
        // Before its own start, a video shows its first frame.
        if self.first.is_none() {
            self.next(executor)?;
        }
        while let Some(frame) = self.reader.read_due(leader.position.seconds)? {
            executor.supply(self.input, frame.planes);
        }
        Ok(())
    }
}
