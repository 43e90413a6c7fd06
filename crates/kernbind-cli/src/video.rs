//! The flags for video, which `run` and `watermark` share.

use clap::Args;
use kernbind::Job;
use kernbind::video::{Decoder, FrameRange};

#[derive(Args)]
#[command(next_help_heading = "Video")]
pub struct VideoFlags {
    /// The frames to work on, or to make; B is not included
    #[arg(long, value_name = "A:B")]
    frames: Option<FrameRange>,
    /// An FFmpeg encoder, such as libx265 or ffv1 [default: the first that suits the video and the container]
    #[arg(long, value_name = "NAME")]
    codec: Option<String>,
    /// The quality: lower is better, and 0 loses nothing [default: no visible loss]
    #[arg(long, value_name = "N")]
    crf: Option<f32>,
    /// An option for the encoder, such as preset=veryfast
    #[arg(long = "encoder-option", value_name = "KEY=VALUE", value_parser = crate::run::parameter)]
    encoder_options: Vec<(String, String)>,
    /// What decodes the input [default: auto]
    #[arg(long, value_name = "auto|hardware|software")]
    decoder: Option<Decoder>,
    /// Warn of a cut-off or damaged input, and keep what can be read
    #[arg(long)]
    ignore_damage: bool,
}

impl VideoFlags {
    pub fn apply(&self, job: &mut Job) {
        let video = &mut job.video;
        (video.frames, video.decoder, video.ignore_damage) =
            (self.frames, self.decoder, self.ignore_damage);
        (video.codec, video.crf) = (self.codec.clone(), self.crf);
        video.encoder_options = self.encoder_options.clone();
        crate::progress::follow(job);
    }
}
