//! Where the results of each frame go. A sink takes one of the plan's outputs.
//!
//! Results that stay on the device need no sink: they are the executor's outputs after the run.

mod contact_sheet;
mod download;
mod file;
mod series;
#[cfg(feature = "video")]
mod video;

use kernbind_data::Prepared;
use kernbind_execute::Executor;

pub use self::contact_sheet::ContactSheet;
pub use self::download::Download;
pub(crate) use self::download::note_dropped_alpha;
pub use self::file::File;
pub use self::series::Series;
#[cfg(feature = "video")]
pub use self::video::Video;
use crate::Tick;
use crate::error::Result;

/// Takes the results of a run, frame by frame.
pub trait Sink: Send {
    /// Takes what it needs of the frame that has just been queued. The next frame overwrites that.
    fn add(&mut self, tick: &Tick, executor: &mut Executor) -> Result<()>;

    /// Whether it wants no more frames, which ends the run.
    fn is_closed(&self) -> bool {
        false
    }

    /// Takes what it needs of the last frame, before the executor's memory is freed.
    fn after_last_frame(&mut self, _: &mut Executor) -> Result<()> {
        Ok(())
    }

    /// Completes its files. They have no names yet, so that a run's files can appear together.
    fn finish(self: Box<Self>) -> Result<Prepared>;
}
