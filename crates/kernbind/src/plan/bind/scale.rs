//! Scales the last result to `--size`.

use kernbind_data::Class;
use kernbind_lang::{Storage, describe_size};

use super::Binder;
use super::step::Invocation;
use crate::error::{Error, Result};
use crate::pipeline::Call;
use crate::plan::value::ValueId;

/// What the step that `--size` adds is called.
const SCALING: &str = "scale to --size";

impl Binder<'_> {
    /// Scales a flat result that `--size` did not already shape.
    pub(super) fn fit_result_to_size(&mut self) -> Result<()> {
        let passed = self.scope.first_piped().filter(|&id| !self.values[id].open);
        let result = self.scope.result.or(passed);
        let (Some(size), Some(result)) = (&self.request.settings.size, result) else {
            return Ok(());
        };
        let value = &self.values[result];
        // A simulation's volume may have taken the size, and the result be a picture of it.
        let is_taken = size.extents().len() == 3 && self.survey.sized_step.is_some();
        if value.class != Class::Grid || is_taken || value.size.starts_with(size.extents()) {
            return Ok(());
        }
        if value.size[2] > 1 || size.extents().len() != 2 {
            return Err(Error::usage(format!(
                "the result is {}, as its input is, and cannot be made {size}; leave out `--size`",
                describe_size(value.size)
            )));
        }
        let then_frames = super::frames::ends_in_frames(self.request.wants);
        if then_frames && matches!(value.storage, Storage::Rgb(_)) {
            return self.scale_frame(result, [size.extents()[0], size.extents()[1]]);
        }
        self.bind_call(Invocation {
            then_frames,
            preset: &[("src".to_owned(), result)],
            ..Invocation::new(SCALING, &Call::scaler()?)
        })
    }

    /// Makes the result a copy of `frame` at another upright size, plane by plane.
    fn scale_frame(&mut self, frame: ValueId, [width, height]: [usize; 2]) -> Result<()> {
        let layout = self.make_frame(frame)?.resized([width, height]);
        if width.saturating_mul(height) > kernbind_lang::MAX_ELEMENTS {
            return Err(Error::usage(format!(
                "{width}×{height} is too large for a frame; ask for a smaller size"
            )));
        }
        self.mark_used(frame);
        let mut scaled = self.values[frame].clone();
        (scaled.size, scaled.storage, scaled.video) =
            ([width, height, 1], Storage::Rgb(layout), Some(layout));
        scaled.buffers = self
            .graph
            .add_storage(&scaled.name, scaled.storage, scaled.size);
        let scaled = self.add_value(scaled);

        let mut call = Call::plane_scaler()?;
        let (pipe, format) = (self.scope.pipe.clone(), layout.format);
        let at_edge = [format.color.siting.left, format.color.siting.top];
        let planes = self.split(frame)?.into_iter().zip(self.split(scaled)?);
        for (index, (from, to)) in planes.enumerate() {
            let [x, y] = [0, 1].map(|axis| match at_edge[axis] && index == 1 {
                true => 0.5 / format.subsampling[axis] as f64,
                false => 0.5,
            });
            call.parameters
                .insert("position".to_owned(), format!("{x},{y}"));
            self.bind_call(Invocation {
                preset: &[("src".to_owned(), from), ("dst".to_owned(), to)],
                ..Invocation::new(SCALING, &call)
            })?;
        }
        (self.scope.pipe, self.scope.result) = (pipe, Some(scaled));
        self.values[scaled].mark_written();
        Ok(())
    }
}
