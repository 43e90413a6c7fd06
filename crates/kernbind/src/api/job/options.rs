//! The options of a job.

use super::Job;

impl Job {
    /// What is set here that a [`Pipeline`] cannot hold, by its key in a pipeline file.
    pub(crate) fn keys_beyond_steps(&self) -> Vec<&'static str> {
        let keys = [
            ("inputs", !self.inputs.is_empty()),
            ("outputs", !self.outputs.is_empty()),
            ("preview", self.preview.is_some()),
            ("device", self.device.is_some()),
            ("depth", self.depth.is_some()),
            ("range", self.range.is_some()),
            ("each", self.each),
            #[cfg(feature = "video")]
            ("frames", self.video.frames.is_some()),
            #[cfg(feature = "video")]
            ("decoder", self.video.decoder.is_some()),
            #[cfg(feature = "video")]
            ("ignore-damage", self.video.ignore_damage),
            #[cfg(feature = "video")]
            ("codec", self.video.codec.is_some()),
            #[cfg(feature = "video")]
            ("crf", self.video.crf.is_some()),
            #[cfg(feature = "video")]
            ("encoder-options", !self.video.encoder_options.is_empty()),
        ];
        let set = keys.into_iter().filter(|(_, is_set)| *is_set);
        set.map(|(key, _)| key).collect()
    }
}
