//! The widgets around the panes.

mod controls;
mod panes;
mod ramp;
mod transport;

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use egui::{
    Align, Color32, CornerRadius, Frame, Key, Layout, Margin, Panel, RichText, Slider, Stroke,
    TextStyle, Ui,
};
use kernbind::internal::live::Values;
use kernbind::{Job, StepSource};

use crate::engine::{Message, Report};
use crate::paint::{Look, Picture, Sight, spell};

/// The colour of the panels, as `0xRRGGBB`.
pub const GROUND: u32 = 0x1d2129;
const ACCENT: Color32 = Color32::from_rgb(0xf0, 0x9a, 0x4a);
const FAINT: Color32 = Color32::from_rgb(0x86, 0x8e, 0x9e);
const TEXT: Color32 = Color32::from_rgb(0xd8, 0xdc, 0xe4);
const WELL: Color32 = Color32::from_rgb(0x30, 0x36, 0x42);
/// Work that is over this soon is not worth a word.
const BRIEF: Duration = Duration::from_millis(150);
/// A kernel that takes longer may never end.
const PATIENCE: Duration = Duration::from_secs(20);
const NEWS_TIME: Duration = Duration::from_secs(4);

pub struct Interface {
    engine: Sender<Message>,
    title: String,
    pub report: Report,
    pub is_closed: bool,
    values: Values,
    sight: Sight,
    pointer: Option<(usize, [f32; 2])>,
    /// The corner of each pane, in pixels.
    corners: Vec<[usize; 2]>,
    /// The frames that the scrubber spans, where they have no end.
    reach: u64,
    has_exported: bool,
}

pub fn context() -> egui::Context {
    let context = egui::Context::default();
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        // Every frame of an animation is one that the kernel's cores would lack.
        style.animation_time = 0.0;
        (style.spacing.item_spacing, style.spacing.button_padding) =
            ([8.0, 7.0].into(), [8.0, 3.0].into());
        (
            style.spacing.slider_rail_height,
            style.interaction.selectable_labels,
        ) = (4.0, false);
        let visuals = &mut style.visuals;
        (visuals.selection.bg_fill, visuals.selection.stroke.color) = (ACCENT, Color32::BLACK);
        (visuals.slider_trailing_fill, visuals.handle_shape) =
            (true, egui::style::HandleShape::Circle);
        let widgets = &mut visuals.widgets;
        (widgets.inactive.bg_fill, widgets.inactive.weak_bg_fill) = (WELL, WELL);
        (
            widgets.noninteractive.fg_stroke.color,
            widgets.inactive.fg_stroke.color,
        ) = (TEXT, TEXT);
        widgets.noninteractive.bg_stroke = Stroke::new(1.0, WELL);
        for own in [
            &mut widgets.inactive,
            &mut widgets.hovered,
            &mut widgets.active,
        ] {
            own.corner_radius = CornerRadius::same(4);
        }
    });
    context
}

/// A panel has no fill of its own, since the ground has its colour.
fn margins(across: i8, down: i8) -> Frame {
    Frame::NONE.inner_margin(Margin::symmetric(across, down))
}

impl Interface {
    pub fn new(engine: Sender<Message>, job: &Job) -> Self {
        let steps = job.steps.iter().map(|step| match step {
            StepSource::Named(path) => path.as_path(),
            _ => "kernel".as_ref(),
        });
        let names = job
            .inputs
            .iter()
            .take(1)
            .map(|input| input.path.as_path())
            .chain(steps);
        let title = Vec::from_iter(names.map(|path| {
            path.file_name()
                .unwrap_or(path.as_os_str())
                .to_string_lossy()
        }))
        .join("  ›  ");
        Self {
            engine,
            title,
            report: Report::default(),
            is_closed: false,
            values: Values::new(),
            sight: Sight::default(),
            pointer: None,
            corners: Vec::new(),
            reach: 0,
            has_exported: false,
        }
    }

    fn send(&self, message: Message) {
        // The engine ends only with the window.
        drop(self.engine.send(message));
    }

    fn export(&mut self, message: Message) {
        self.has_exported = true;
        self.send(message);
    }

    /// Waits until what the user asked to take away has been written.
    pub fn flush(&self) {
        if self.has_exported {
            let (sender, done) = mpsc::channel();
            self.send(Message::Flush(sender));
            _ = done.recv_timeout(PATIENCE);
        }
    }

    /// Each picture, with the corner and the size of its pane.
    pub fn pictures(&self) -> Vec<(Picture, [usize; 2], [usize; 2])> {
        let from_the_right = self
            .report
            .scene
            .pictures
            .iter()
            .rev()
            .zip(self.corners.iter().rev());
        from_the_right
            .map(|(picture, &corner)| (picture.clone(), corner, self.sight.size))
            .collect()
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let (values, sight, pointer) = (self.values.clone(), self.sight, self.pointer);
        if !ui.ctx().egui_wants_keyboard_input() {
            self.take_keys(ui);
        }
        Panel::top("tools")
            .frame(margins(12, 8))
            .show(ui, |ui| ui.horizontal(|ui| self.tools(ui)));
        Panel::bottom("status")
            .frame(margins(12, 4))
            .show(ui, |ui| ui.horizontal(|ui| self.status(ui)));
        if !self.report.controls.is_empty() {
            let panel = Panel::right("controls")
                .frame(margins(14, 10))
                .exact_size(280.0)
                .resizable(false);
            panel.show(ui, |ui| {
                controls::show(ui, &self.report.controls, &mut self.values)
            });
        }
        if let Some(position) = self.report.position.clone() {
            Panel::bottom("time")
                .frame(margins(12, 8))
                .show(ui, |ui| ui.horizontal(|ui| self.transport(ui, &position)));
        }
        if let Some([slice, count]) = self.report.scene.slices {
            Panel::bottom("slices")
                .frame(margins(12, 8))
                .show(ui, |ui| ui.horizontal(|ui| self.slices(ui, slice, count)));
        }
        self.panes(ui);

        let changes = [
            (values != self.values).then(|| Message::Set(self.values.clone())),
            (sight != self.sight).then_some(Message::See(self.sight)),
            (pointer != self.pointer).then_some(Message::Point(self.pointer)),
        ];
        changes
            .into_iter()
            .flatten()
            .for_each(|message| self.send(message));
    }

    fn take_keys(&mut self, ui: &Ui) {
        let pressed = |event: &egui::Event| match *event {
            egui::Event::Key {
                key, pressed: true, ..
            } => Some(key),
            _ => None,
        };
        for key in ui.input(|input| Vec::from_iter(input.events.iter().filter_map(pressed))) {
            match (key, self.report.scene.slices) {
                (Key::Space, _) => self.send(Message::Play(!self.report.is_playing)),
                (Key::ArrowRight, _) => self.send(Message::Step(1)),
                (Key::ArrowLeft, _) => self.send(Message::Step(-1)),
                (Key::Home | Key::R, _) => self.send(Message::Seek(0)),
                (Key::ArrowUp, Some([slice, count])) => {
                    self.sight.slice = Some((self.sight.slice.unwrap_or(slice) + 1).min(count - 1))
                }
                (Key::ArrowDown, Some([slice, _])) => {
                    self.sight.slice = Some(self.sight.slice.unwrap_or(slice).saturating_sub(1))
                }
                (Key::B, _) => self.sight.compares ^= self.report.scene.has_input,
                (Key::F, _) => self.fit(),
                (Key::S, _) => self.export(Message::Save),
                (Key::C, _) => self.export(Message::PrintCommand),
                (Key::Q, _) => self.is_closed = true,
                _ => {}
            }
        }
    }

    fn fit(&mut self) {
        self.sight.orbit = Default::default();
        self.send(Message::Fit);
    }

    fn tools(&mut self, ui: &mut Ui) {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui
                .button("Command")
                .on_hover_text("Print the `kernbind run` command for this (C)")
                .clicked()
            {
                self.export(Message::PrintCommand);
            }
            if ui
                .button("Save")
                .on_hover_text("Save the picture (S)")
                .clicked()
            {
                self.export(Message::Save);
            }
            if ui
                .button("Fit")
                .on_hover_text("Show the whole (F)")
                .clicked()
            {
                self.fit();
            }
            if self.report.scene.has_input {
                ui.toggle_value(&mut self.sight.compares, "Compare")
                    .on_hover_text("Before and after, side by side (B)");
            }
            if let Some(current) = self.report.scene.look {
                ui.separator();
                for look in [Look::Heat, Look::Relief, Look::Picture] {
                    if ui
                        .selectable_label(look == current, format!("{look:?}"))
                        .clicked()
                    {
                        self.sight.look = Some(look);
                    }
                }
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(
                    egui::Label::new(RichText::new(&self.title).size(15.0).color(Color32::WHITE))
                        .truncate(),
                )
            });
        });
    }

    fn status(&self, ui: &mut Ui) {
        let Report {
            scene,
            news,
            device,
            compiling_since,
            ..
        } = &self.report;
        ui.style_mut().override_text_style = Some(TextStyle::Monospace);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.colored_label(FAINT, device.as_ref().map_or("", |device| device.id()));
            if let Some((text, when)) = news.as_ref().filter(|(_, when)| when.elapsed() < NEWS_TIME)
            {
                ui.colored_label(ACCENT, text);
                ui.ctx()
                    .request_repaint_after(NEWS_TIME.saturating_sub(when.elapsed()));
            } else if scene.pictures.len() < self.corners.len() && self.report.error.is_none() {
                ui.colored_label(ACCENT, "compiling…");
            } else if let Some(since) = compiling_since {
                match BRIEF.checked_sub(since.elapsed()) {
                    Some(rest) => ui.ctx().request_repaint_after(rest),
                    None => _ = ui.colored_label(ACCENT, "compiling…"),
                }
            }
            let range = scene.range.map_or(String::new(), |[low, high]| {
                format!(", from {} to {}", spell([low]), spell([high]))
            });
            let text = scene.reading.as_ref().map_or_else(
                || RichText::new(scene.description.clone() + &range).color(FAINT),
                RichText::new,
            );
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(egui::Label::new(text).truncate())
            });
        });
    }

    fn slices(&mut self, ui: &mut Ui, shown: usize, count: usize) {
        let mut slice = self.sight.slice.unwrap_or(shown);
        ui.colored_label(FAINT, "slice");
        ui.spacing_mut().slider_width = ui.available_width() - 56.0;
        if ui.add(Slider::new(&mut slice, 0..=count - 1)).changed() {
            self.sight.slice = Some(slice);
        }
    }
}
