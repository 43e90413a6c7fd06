//! The buttons and the scrubber of a job that has frames.

use egui::{Button, RichText, Slider, Ui};
use kernbind::internal::live::Position;

use super::{FAINT, Interface};
use crate::engine::Message;

/// The scrubber of a job with no end grows by so many frames at a time.
const GROWTH: u64 = 240;

impl Interface {
    pub(super) fn transport(&mut self, ui: &mut Ui, position: &Position) {
        let plays = self.report.is_playing;
        let buttons = [
            ("⏮", "Restart (R)", Message::Seek(0), true),
            ("⏪", "A frame back (Left)", Message::Step(-1), true),
            (
                if plays { "⏸" } else { "▶" },
                "Play or pause (Space)",
                Message::Play(!plays),
                false,
            ),
            ("⏩", "A frame on (Right)", Message::Step(1), false),
        ];
        for (sign, hint, message, goes_back) in buttons {
            let button = Button::new(sign).min_size([30.0, 22.0].into());
            if ui
                .add_enabled(!(goes_back && position.is_live), button)
                .on_hover_text(hint)
                .clicked()
            {
                self.send(message);
            }
        }
        self.reach = self
            .reach
            .max((position.frame + 1).next_multiple_of(GROWTH));
        let end = if position.frames.end == u64::MAX {
            self.reach
        } else {
            position.frames.end
        };
        let (mut frame, time) = (
            position.frame,
            format!("{:>6} {:>8.2} s", position.frame, position.seconds),
        );
        ui.spacing_mut().slider_width = ui.available_width() - 136.0;
        let scrubber = Slider::new(
            &mut frame,
            position.frames.start..=(end - 1).max(position.frame),
        )
        .show_value(false)
        .smart_aim(false);
        if ui.add_enabled(!position.is_live, scrubber).changed() {
            self.send(Message::Play(false));
            self.send(Message::Seek(frame));
        }
        ui.label(RichText::new(time).monospace().color(FAINT));
    }
}
