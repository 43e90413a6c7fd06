//! What an output inherits from its input, besides the pictures.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, OnceLock};

use crate::ffmpeg::{Chapter, Dictionary, Packet, Stream};
use crate::read::Traits;
use crate::{Ratio, Source, Timing};

/// A video's other streams, chapters, tags and metadata, on their way from a
/// [`Reader`](crate::Reader) to a [`Writer`](crate::Writer).
pub struct Origin {
    pub(crate) source: Source,
    pub(crate) video: Arc<Stream>,
    pub(crate) traits: Traits,
    /// The unit of the frames' times.
    pub(crate) tick: Ratio,
    /// The file's own frames in a second.
    pub(crate) frame_rate: Ratio,
    pub(crate) tags: Arc<Dictionary>,
    pub(crate) chapters: Arc<Vec<Chapter>>,
    /// The other streams, with their numbers in the input.
    pub(crate) others: Vec<(usize, Arc<Stream>)>,
    /// Their packets, as the reader comes across them.
    pub(crate) packets: Receiver<Packet>,
    /// The first frame, if those before it were left out.
    pub(crate) start: Option<Timing>,
    /// The seconds from which no sound is wanted, however long the last frame stays.
    pub(crate) end: Option<f64>,
    pub(crate) ending: Ending,
}

/// How reading ended, once it has.
#[derive(Clone, Default)]
pub(crate) struct Ending(Arc<OnceLock<Option<f64>>>);

impl Ending {
    /// Notes that the last frame wanted has been read, and the `seconds` at which the rest starts if there is any.
    pub fn reach(&self, seconds: Option<f64>) {
        self.0.get_or_init(|| seconds);
    }

    /// The time at which reading stopped short of the file's end.
    pub fn seconds(&self) -> Option<f64> {
        *self.0.get()?
    }

    /// Whether the rest of the packets will come without anyone reading more frames.
    pub fn is_reached(&self) -> bool {
        self.0.get().is_some()
    }

    /// Whether every frame to the end of the file was read.
    pub fn is_whole(&self) -> bool {
        self.0.get() == Some(&None)
    }
}
