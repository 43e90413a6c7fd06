//! The area of the pictures: what the pointer does there, and what is written over them.

use egui::{
    Align2, Color32, FontId, Frame, PointerButton, Rect, Response, RichText, Sense, Stroke, Ui,
    Vec2,
};

use super::{Interface, TEXT};

/// The angle that a mesh turns by for each point that the pointer moves.
const TURN: f32 = 0.008;
/// Looking straight down, a camera would have no right or left.
const STEEPEST: f32 = 1.55;
/// The pixels between two panes.
const GAP: usize = 2;
const ALARM: Color32 = Color32::from_rgb(0xff, 0x5c, 0x5c);

impl Interface {
    pub(super) fn panes(&mut self, ui: &mut Ui) {
        let (area, scale) = (ui.available_rect_before_wrap(), ui.pixels_per_point());
        let [left, top, width, height] = [area.left(), area.top(), area.width(), area.height()]
            .map(|own| (own * scale).round() as usize);
        let count = 1 + usize::from(self.sight.compares);
        // The job's widgets are yet to take their room, and a size has its cost in compiling.
        let height = if self.report.device.is_some() {
            height
        } else {
            0
        };
        let size = [width.saturating_sub((count - 1) * GAP) / count, height];
        (self.sight.size, self.corners) = (
            size,
            (0..count)
                .map(|pane| [left + pane * (size[0] + GAP), top])
                .collect(),
        );

        let response = ui.allocate_rect(area, Sense::click_and_drag());
        self.pointer = response.hover_pos().map(|place| {
            let pane = self
                .corners
                .iter()
                .rposition(|corner| corner[0] as f32 <= place.x * scale)
                .unwrap_or(0);
            (
                pane,
                [0, 1].map(|axis| place[axis] * scale - self.corners[pane][axis] as f32),
            )
        });
        self.steer(ui, &response);

        for (corner, label) in self
            .corners
            .iter()
            .zip(["before", "after"])
            .filter(|_| self.sight.compares)
        {
            let text =
                ui.painter()
                    .layout_no_wrap(label.to_owned(), FontId::proportional(13.0), TEXT);
            let place = Rect::from_min_size(
                egui::pos2(corner[0] as f32, corner[1] as f32) / scale + Vec2::new(18.0, 14.0),
                text.size(),
            );
            ui.painter().rect_filled(
                place.expand2([8.0, 4.0].into()),
                4,
                Color32::from_black_alpha(170),
            );
            ui.painter().galley(place.min, text, TEXT);
        }
        if let Some(error) = &self.report.error {
            let frame = Frame::NONE
                .fill(Color32::from_rgb(0x2a, 0x14, 0x18))
                .stroke(Stroke::new(2.0, ALARM))
                .corner_radius(6)
                .inner_margin(12);
            egui::Area::new("error".into())
                .pivot(Align2::LEFT_BOTTOM)
                .fixed_pos(area.left_bottom() + Vec2::new(16.0, -16.0))
                .show(ui.ctx(), |ui| {
                    ui.set_width(area.width() - 32.0);
                    frame.show(ui, |ui| {
                        egui::ScrollArea::both()
                            .auto_shrink([false, true])
                            .max_height(area.height() / 2.0)
                            .show(ui, |ui| {
                                ui.add(
                                    egui::Label::new(
                                        RichText::new(error)
                                            .monospace()
                                            .color(Color32::from_rgb(0xff, 0xd9, 0xd9)),
                                    )
                                    .extend(),
                                );
                            })
                    });
                });
        }
    }

    /// Dragging turns a mesh and moves all else, and the wheel zooms around the pointer.
    fn steer(&mut self, ui: &Ui, response: &Response) {
        let (orbit, moved) = (&mut self.sight.orbit, response.drag_delta());
        if self.report.scene.is_mesh
            && response.dragged_by(PointerButton::Primary)
            && !ui.input(|input| input.modifiers.shift)
        {
            orbit.angles = [
                orbit.angles[0] - TURN * moved.x,
                (orbit.angles[1] + TURN * moved.y).clamp(-STEEPEST, STEEPEST),
            ];
        } else {
            orbit.shift =
                [0, 1].map(|axis| orbit.shift[axis] + moved[axis] * ui.pixels_per_point());
        }
        let wanted =
            ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 200.0).exp());
        if let Some((_, pixel)) = self.pointer.filter(|_| wanted != 1.0) {
            let factor = (orbit.zoom * wanted).clamp(0.05, 4096.0) / orbit.zoom;
            let from_middle = |axis: usize| pixel[axis] - self.sight.size[axis] as f32 / 2.0;
            orbit.shift = [0, 1]
                .map(|axis| from_middle(axis) + factor * (orbit.shift[axis] - from_middle(axis)));
            orbit.zoom *= factor;
        }
        if response.double_clicked() {
            self.fit();
        }
    }
}
