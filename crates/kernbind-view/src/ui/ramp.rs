//! The editor of a ramp: a curve, or a band of colours, with a handle for each key.

use egui::{Color32, DragValue, Mesh, Pos2, Rect, Sense, Shape, Stroke, Ui, Vec2, pos2};
use kernbind::internal::live::{Control, Values};

use super::controls::{color, join};
use super::{ACCENT, FAINT, WELL};

type Key = (f64, Vec<f64>);

/// Positions and values go by steps of one over this, which keeps a command short.
const STEPS: f64 = 100.0;

fn rounded(number: f32) -> f64 {
    (f64::from(number) * STEPS).round() / STEPS
}

fn shade(value: &[f64]) -> Color32 {
    let [red, green, blue] = [0, 1, 2].map(|channel| (255.0 * value[channel]).round() as u8);
    Color32::from_rgb(red, green, blue)
}

/// The value of the line through `keys` at `position`.
fn value_at(keys: &[Key], position: f64) -> Vec<f64> {
    let next = keys.partition_point(|key| key.0 <= position);
    let ((start, low), (end, high)) = (
        &keys[next.saturating_sub(1)],
        &keys[next.min(keys.len() - 1)],
    );
    let share = if end > start {
        (position - start) / (end - start)
    } else {
        0.0
    };
    low.iter()
        .zip(high)
        .map(|(low, high)| rounded((low + share * (high - low)) as f32))
        .collect()
}

/// Where keys are drawn.
struct Plot {
    area: Rect,
    /// The values at its bottom and top.
    ends: [f32; 2],
}

impl Plot {
    fn place(&self, (position, value): &Key) -> Pos2 {
        let up = if value.len() == 1 {
            (value[0] as f32 - self.ends[0]) / (self.ends[1] - self.ends[0])
        } else {
            0.0
        };
        self.area
            .lerp_inside([position.clamp(0.0, 1.0) as f32, 1.0 - up])
    }

    fn position(&self, place: Pos2) -> f64 {
        rounded(egui::remap_clamp(place.x, self.area.x_range(), 0.0..=1.0))
    }

    fn draw(&self, ui: &Ui, keys: &[Key]) {
        let ends = [
            (0.0, keys[0].1.clone()),
            (1.0, keys[keys.len() - 1].1.clone()),
        ];
        let all = Vec::from_iter([&ends[0]].into_iter().chain(keys).chain([&ends[1]]));
        if keys[0].1.len() == 1 {
            ui.painter().rect_filled(self.area.expand(6.0), 4, WELL);
            ui.painter().add(Shape::line(
                all.iter().map(|key| self.place(key)).collect(),
                Stroke::new(1.5, ACCENT),
            ));
            return;
        }
        let mut band = Mesh::default();
        for (corner, key) in (0..).step_by(2).zip(all) {
            [self.area.top(), self.area.bottom()]
                .into_iter()
                .for_each(|y| band.colored_vertex(pos2(self.place(key).x, y), shade(&key.1)));
            (corner.max(2) - 2..corner)
                .for_each(|first| band.add_triangle(first, first + 1, first + 2));
        }
        ui.painter().add(band);
    }
}

/// The editor, and the ramp's new keys if it changed them.
pub fn show(ui: &mut Ui, control: &Control, values: &Values) -> Option<String> {
    let Some(before) = control.keys(values) else {
        ui.colored_label(FAINT, control.given.clone().unwrap_or_default());
        return None;
    };
    let (mut keys, is_curve) = (before.clone(), control.size() == 1);
    let (area, response) = ui.allocate_exact_size(
        [ui.available_width(), if is_curve { 84.0 } else { 36.0 }].into(),
        Sense::click(),
    );
    let ends = keys.iter().fold([0.0, 1.0_f32], |[low, high], key| {
        [low.min(key.1[0] as f32), high.max(key.1[0] as f32)]
    });
    // The scale holds still under a key that is being dragged.
    let is_held = ui.input(|input| input.pointer.any_down());
    let ends = ui.data_mut(|data| {
        let kept = data.get_temp_mut_or(ui.id().with("ends"), ends);
        *kept = if is_held { *kept } else { ends };
        *kept
    });
    let plot = Plot {
        area: area.shrink(6.0),
        ends,
    };
    plot.draw(ui, &keys);

    let memory = ui.id().with("chosen");
    let (mut chosen, mut removed) = (ui.data(|data| data.get_temp(memory)).unwrap_or(0), None);
    for number in 0..keys.len() {
        let centre = plot.place(&keys[number]);
        let handle = ui.interact(
            Rect::from_center_size(centre, Vec2::splat(16.0)),
            ui.id().with(number),
            Sense::click_and_drag(),
        );
        if let Some(place) = handle.interact_pointer_pos().filter(|_| handle.dragged()) {
            // A key stays between its neighbours, and so keeps its handle.
            let (least, most) = (
                number.checked_sub(1).map_or(0.0, |own| keys[own].0),
                keys.get(number + 1).map_or(1.0, |own| own.0),
            );
            keys[number].0 = plot.position(place).max(least).min(most);
            if is_curve {
                keys[number].1[0] = rounded(egui::remap_clamp(
                    place.y,
                    plot.area.y_range(),
                    ends[1]..=ends[0],
                ));
            }
        }
        chosen = if handle.is_pointer_button_down_on() {
            number
        } else {
            chosen
        };
        removed = removed.or((handle.secondary_clicked() && keys.len() > 1).then_some(number));
        let fill = if is_curve {
            ACCENT
        } else {
            shade(&keys[number].1)
        };
        ui.painter().circle(
            centre,
            5.0,
            fill,
            Stroke::new(
                1.5,
                if number == chosen {
                    Color32::WHITE
                } else {
                    FAINT
                },
            ),
        );
    }
    removed.map(|number| keys.remove(number));
    if let Some(place) = response
        .interact_pointer_pos()
        .filter(|_| response.clicked())
    {
        let position = plot.position(place);
        chosen = keys.partition_point(|key| key.0 <= position);
        keys.insert(chosen, (position, value_at(&keys, position)));
    }
    response.on_hover_text("Click to add a key, and right-click one to remove it");
    chosen = chosen.min(keys.len() - 1);
    ui.data_mut(|data| data.insert_temp(memory, chosen));
    ui.horizontal(|ui| {
        let (position, value) = &mut keys[chosen];
        ui.colored_label(FAINT, format!("at {position}"));
        let numbers = match is_curve {
            true => &mut value[..],
            false => {
                color(ui, value);
                &mut value[3..]
            }
        };
        numbers
            .iter_mut()
            .for_each(|number| _ = ui.add(DragValue::new(number).speed(1.0 / STEPS)));
    });
    (keys != before).then(|| {
        Vec::from_iter(
            keys.iter()
                .map(|(position, value)| format!("{position}:{}", join(value))),
        )
        .join(",")
    })
}
