//! An `overlay` binding: a picture or a looping clip, prepared once for each plane that it lies on.
//!
//! The kernel runs over its rectangle. `NAME:alpha` is its coverage, and `NAME:corner` where it starts in the plane.

use kernbind_data::{Array, Class, Field, Grid};
use kernbind_lang::{Binding, Linear, Storage};
use kernbind_plan::{Choice, Contents, Operation};
use kernbind_types::{Scalar, Timetable};
use kernbind_video::Placement;

use super::Binder;
use super::planes::Turn;
use super::value::ValueId;
use crate::error::{Error, Result};
use crate::options::video::TimeRange;
use crate::pipeline::Call;

/// Gives `value` to the parms of `call` that are called `OVERLAY:part`, and says whether there are any.
fn give(call: &mut Call, overlay: &Binding, part: &str, value: String) -> bool {
    let name = format!("{}:{part}", overlay.name);
    let parms = call.facts().filter(|(parm, ..)| parm.data == name);
    let given = Vec::from_iter(parms.map(|(parm, ..)| (parm.name.clone(), value.clone())));
    let is_any = !given.is_empty();
    call.parameters.extend(given);
    is_any
}

/// The values that `during` and `fade` give the parms of those names.
fn timing(call: &Call) -> Result<Vec<(&'static str, String)>> {
    let (during, fade) = (call.overlay.during()?, call.overlay.placement.get("fade"));
    let mut values = Vec::new();
    if during.is_some() || fade.is_some() {
        let TimeRange { start, end } = during.unwrap_or_default();
        values.push(("during", format!("{start},{:e}", end.unwrap_or(1e30))));
    }
    if let Some(text) = fade {
        let seconds = text
            .parse()
            .ok()
            .filter(|seconds: &f32| (0.0..1e9).contains(seconds));
        let mistake = || Error::usage(format!("`fade` takes seconds, not `{text}`"));
        values.push(("fade", seconds.ok_or_else(mistake)?.to_string()));
    }
    Ok(values)
}

impl Binder<'_> {
    /// Gives each of `turns`, which are for the planes of `under`, its part of the overlay.
    pub(super) fn add_overlay(
        &mut self,
        step: &str,
        binding: &Binding,
        under: ValueId,
        turns: &mut [Turn],
    ) -> Result<()> {
        let (name, placement) = (
            &binding.data,
            Placement::parse(&turns[0].call.overlay.placement)?,
        );
        let Some(logo) = self.request.assets.overlays.get(step) else {
            return Err(Error::usage(format!(
                "{step} needs a file for its overlay; give it with `-i {name}=FILE`, or as the parameter `{name}`, or give `-p text=TEXT`"
            )));
        };
        let layers = match self.values[under].video {
            Some(_) => logo.for_planes(&self.make_frame(under)?.format, &placement)?,
            None => {
                self.give_color(under);
                let ([width, height, _], channels) =
                    (self.values[under].size, self.values[under].channels());
                vec![logo.for_picture([width, height], channels, &placement)?]
            }
        };
        let timing = timing(&turns[0].call)?;
        for (turn, layer) in turns.iter_mut().zip(layers) {
            for (name, pictures) in [
                (name.clone(), layer.ink),
                (format!("{}:alpha", binding.name), layer.coverage),
            ] {
                let value = self.looping(&name, layer.area.size, pictures, &logo.timetable())?;
                turn.preset.push((name, value));
            }
            let [x, y] = layer.area.corner;
            give(&mut turn.call, binding, "corner", format!("{x},{y}"));
            for (part, value) in timing.iter().cloned() {
                if !give(&mut turn.call, binding, part, value) {
                    return Err(Error::usage(format!(
                        "{step} cannot obey `{part}`, since it has no parm with `name={}:{part}`",
                        binding.name
                    )));
                }
            }
            // Once: `-n` counts for every step, and would make a translucent overlay more opaque.
            (turn.call.run_over, turn.iterations) = (Some(binding.name.clone()), Some(1));
        }
        Ok(())
    }

    /// Makes a grey picture RGBA. Saving takes away what is not needed.
    fn give_color(&mut self, picture: ValueId) {
        let (size, channels) = (self.values[picture].size, self.values[picture].channels());
        if channels < 3 {
            self.convert_in_place(
                picture,
                Storage::Linear(Linear::dense(Scalar::F32, 4, size)),
            );
            self.values[picture].source_channels.get_or_insert(channels);
            self.values[picture].template.gray_alpha = false;
        }
    }

    /// A layer that holds whichever of `pictures` the time calls for. All are uploaded once.
    fn looping(
        &mut self,
        name: &str,
        [width, height]: [usize; 2],
        pictures: Vec<Vec<f32>>,
        timetable: &Timetable,
    ) -> Result<ValueId> {
        let mut values = Vec::new();
        for numbers in pictures {
            let (size, channels) = ([width, height, 1], numbers.len() / (width * height));
            let grid = Grid { size, channels };
            let mut field = Field::new(name, Class::Grid, Array::from_vec(&grid.shape(), numbers)?);
            field.grid = Some(grid);
            let value = self.value_of(field, None, false)?;
            self.graph.buffers[value.buffers[0]].owned = false;
            values.push(value);
        }
        let choices: Vec<_> = values.iter().map(|value| value.buffers[0]).collect();
        let mut layer = values.swap_remove(0);
        if choices.len() > 1 {
            let bytes = self.graph.buffers[choices[0]].bytes;
            let buffer = self.graph.add_buffer(name, bytes, Contents::Nothing, false);
            let timetable = timetable.clone();
            self.push(Operation::Choose(Choice {
                buffer,
                choices,
                timetable,
            }));
            layer.buffers = vec![buffer];
        }
        Ok(self.add_value(layer))
    }
}
