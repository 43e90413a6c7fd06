//! A widget for each parm and ramp.

use std::ops::RangeInclusive;

use egui::{Align, Layout, RichText, ScrollArea, Slider, SliderClamping, Ui};
use kernbind::internal::live::{Control, Values};

use super::{ACCENT, FAINT, ramp};

/// The parts of a name that make three or four floats a colour.
const COLORS: [&str; 4] = ["color", "colour", "tint", "rgb"];

pub fn show(ui: &mut Ui, controls: &[Control], values: &mut Values) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        for of_step in controls.chunk_by(|one, other| one.step == other.step) {
            ui.label(
                RichText::new(of_step[0].step.to_uppercase())
                    .size(11.0)
                    .extra_letter_spacing(1.0)
                    .color(FAINT),
            );
            for control in of_step {
                ui.push_id(&control.key, |ui| one(ui, control, values));
            }
            ui.add_space(10.0);
        }
    });
}

fn one(ui: &mut Ui, control: &Control, values: &mut Values) {
    // A value that an edited kernel no longer takes gives way to that kernel's own.
    if values
        .get(&control.key)
        .is_some_and(|text| !control.takes(text))
    {
        values.remove(&control.key);
    }
    ui.horizontal(|ui| {
        let (name, is_changed) = (
            RichText::new(&control.binding.name),
            values.contains_key(&control.key),
        );
        ui.label(if is_changed { name.color(ACCENT) } else { name });
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if is_changed
                && ui
                    .add(egui::Button::new("⟲").frame(false))
                    .on_hover_text("Back to the job's own value")
                    .clicked()
            {
                values.remove(&control.key);
            } else if control.binding.optional && control.given.is_none() && !is_changed {
                ui.colored_label(FAINT, "not given");
            }
        });
    });
    let changed = if control.is_ramp() {
        ramp::show(ui, control, values)
    } else {
        parm(ui, control, values)
    };
    values.extend(changed.map(|text| (control.key.clone(), text)));
    ui.add_space(3.0);
}

/// `numbers` as `-p` takes them.
pub fn join(numbers: &[f64]) -> String {
    Vec::from_iter(numbers.iter().map(f64::to_string)).join(",")
}

/// A button that edits the first three of `numbers`. Says whether it did.
pub fn color(ui: &mut Ui, numbers: &mut [f64]) -> bool {
    let mut bytes = [0, 1, 2].map(|channel| (255.0 * numbers[channel]).round() as u8);
    let is_changed = ui.color_edit_button_srgb(&mut bytes).changed();
    for (number, byte) in numbers.iter_mut().zip(bytes).filter(|_| is_changed) {
        *number = (f64::from(byte) / 0.255).round() / 1000.0;
    }
    is_changed
}

/// The span of a slider: the parm's limits, and where it has none, some room around the job's `own` numbers.
fn span(control: &Control, own: &[f64]) -> RangeInclusive<f64> {
    let size = own
        .iter()
        .filter(|own| own.is_finite())
        .fold(0.0, |size: f64, own| size.max(own.abs()));
    let reach = match control.binding.value_type.scalar.is_float() {
        true if size == 0.0 || (0.25..=0.75).contains(&size) => 1.0,
        true => 4.0 * size,
        false => (4.0 * size).max(10.0),
    };
    let is_signed = !control.binding.value_type.scalar.is_unsigned()
        && (size == 0.0 || own.iter().any(|&own| own < 0.0));
    match control.binding.limits {
        [Some(least), Some(most)] => least..=most,
        [Some(least), None] => least..=least.max(0.0) + reach,
        [None, Some(most)] => (most - reach).min(if is_signed { -reach } else { 0.0 })..=most,
        [None, None] => (if is_signed { -reach } else { 0.0 })..=reach,
    }
}

/// The widgets of a parm, and its new value if they changed it.
fn parm(ui: &mut Ui, control: &Control, values: &Values) -> Option<String> {
    let (mut numbers, binding, mut is_changed) = (control.numbers(values), &control.binding, false);
    let (is_whole, name) = (
        !binding.value_type.scalar.is_float(),
        binding.name.to_lowercase(),
    );
    let is_color = !is_whole
        && (3..=4).contains(&numbers.len())
        && COLORS.iter().any(|word| name.contains(word));
    let span = if is_color && binding.limits == [None; 2] {
        0.0..=1.0
    } else {
        span(control, &control.numbers(&Values::new()))
    };
    ui.spacing_mut().slider_width = ui.available_width() - 72.0;
    if is_color {
        ui.scope(|ui| {
            ui.spacing_mut().interact_size.x = ui.spacing().slider_width;
            is_changed = color(ui, &mut numbers);
        });
    }
    for number in &mut numbers {
        if is_whole && binding.limits == [Some(0.0), Some(1.0)] {
            let mut is_on = *number != 0.0;
            is_changed |= ui.checkbox(&mut is_on, "").changed();
            *number = is_on.into();
        } else {
            // A number that is typed may lie beyond the slider.
            let slider = Slider::new(number, span.clone()).clamping(SliderClamping::Never);
            is_changed |= ui
                .add(if is_whole { slider.integer() } else { slider })
                .changed();
        }
        let [least, most] = binding.limits;
        *number = number
            .max(least.unwrap_or(f64::MIN))
            .min(most.unwrap_or(f64::MAX));
    }
    Some(join(&numbers)).filter(|text| is_changed && control.takes(text))
}
