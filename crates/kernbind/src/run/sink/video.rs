//! A video, whose encoder takes each frame's planes away from the plan.

use kernbind_data::Prepared;
use kernbind_video::{ErrorKind, Frame, Ratio, Timing, Writer};

use super::{Sink, Tick};
use crate::error::{Error, Result};
use crate::execute::Executor;

pub(crate) struct Video {
    /// Its position among the plan's outputs.
    output: usize,
    /// `None` once the reader of standard output has gone.
    writer: Option<Writer>,
    rate: Ratio,
    /// The frame that is shown at time 0, where no input video says so.
    first: Option<u64>,
    /// Whether it is the run's only output.
    is_alone: bool,
}

impl Video {
    pub fn new(output: usize, writer: Writer, rate: Ratio, is_alone: bool) -> Self {
        Self {
            output,
            writer: Some(writer),
            rate,
            first: None,
            is_alone,
        }
    }

    /// A player that has been closed is no failure, unless another output would be left short.
    fn close_or_fail(&mut self, error: kernbind_video::Error) -> Result<()> {
        if !self.is_alone || error.kind() != ErrorKind::Closed {
            return Err(error.into());
        }
        self.writer = None;
        Ok(())
    }
}

impl Sink for Video {
    fn add(&mut self, tick: &Tick, executor: &mut Executor) -> Result<()> {
        let (layout, planes) = executor
            .take_frame(self.output)?
            .ok_or_else(|| Error::binding("the plan has no frame for a video"))?;
        let index = tick.position.index - *self.first.get_or_insert(tick.position.index);
        let frame = match &tick.frame {
            Some(source) => source.with_planes(layout, planes),
            None => Frame::new(layout, planes, Timing::regular(index, self.rate)),
        };
        match self.writer.as_mut().map(|writer| writer.write(frame)) {
            Some(Err(error)) => self.close_or_fail(error),
            _ => Ok(()),
        }
    }

    fn is_closed(&self) -> bool {
        self.writer.is_none()
    }

    fn finish(mut self: Box<Self>) -> Result<Prepared> {
        let mut prepared = Prepared::default();
        match self.writer.take().map_or(Ok(None), Writer::complete) {
            Ok(file) => prepared.files.extend(file),
            Err(error) => self.close_or_fail(error)?,
        }
        Ok(prepared)
    }
}
