//! Works out which data each output holds, and leaves it in a form that the host can read.

use kernbind_data::{Class, Document, Field, Format, Grid};
use kernbind_lang::{Encoding, Storage};

use super::datum::{DatumId, describe_size};
use super::planner::Planner;
use super::{DataOutput, Output, ResidentPlan, Want};
use crate::Kernel;
use crate::error::{Error, Result, suggestion};
use crate::pipeline::Call;

impl Planner<'_> {
    /// Resizes a flat result that `--size` did not already shape.
    pub(super) fn fit_result_to_size(&mut self) -> Result<()> {
        let passed = self.pipe.first().map(|piped| piped.datum);
        let result = self
            .result
            .or(passed.filter(|&datum| !self.data[datum].open));
        let (Some(size), Some(result)) = (&self.settings.size, result) else {
            return Ok(());
        };
        let datum = &self.data[result];
        // A simulation's volume may have taken the size, and the result be a picture of it.
        let is_taken = size.extents().len() == 3 && self.sized_step.is_some();
        if datum.class != Class::Grid || is_taken || datum.size.starts_with(size.extents()) {
            return Ok(());
        }
        if datum.size[2] > 1 || size.extents().len() != 2 {
            return Err(Error::usage(format!(
                "the result is {}, as its input is, and cannot be made {size}; leave out `--size`",
                describe_size(datum.size)
            )));
        }
        let then_frames = super::frames::ends_in_frames(self.wants);
        if then_frames && matches!(datum.storage, Storage::Rgb(_)) {
            return self.resize_frame(result, [size.extents()[0], size.extents()[1]]);
        }
        let call = Call::new(Kernel::builtin("resize")?);
        self.plan_call(
            "resize to --size",
            &call,
            None,
            then_frames,
            &[("src", result)],
        )
    }

    pub(super) fn plan_outputs(&mut self) -> Result<()> {
        for want in self.wants {
            let output = match want {
                Want::Nothing => {
                    // With no steps, this measures reading alone.
                    if let (Some(first), []) = (self.pipe.first(), self.steps.as_slice()) {
                        self.mark_used(first.datum);
                    }
                    Output::Nothing
                }
                Want::File {
                    name: Some(name),
                    format,
                } => {
                    let datum = self.wanted(Some(name))?;
                    let is_single = !matches!(format, Format::Npz | Format::Json | Format::Csv)
                        && !format.is_geometry();
                    self.data_output(None, &[datum], is_single)?
                }
                Want::File { name: None, format } => self.unnamed_output(*format)?,
                Want::Preview => {
                    let is_of_mesh = self
                        .result
                        .is_none_or(|result| self.data[result].class != Class::Grid);
                    self.unnamed_output(if is_of_mesh && self.geometry(0).is_some() {
                        Format::Geo
                    } else {
                        Format::Npy
                    })?
                }
                Want::Frame { name, .. } => {
                    // A copy, so that other outputs still find the data at full precision.
                    let datum = self.wanted(name.as_deref())?;
                    let frame = self.add_datum(self.data[datum].clone());
                    Output::Frame {
                        layout: self.make_frame(frame)?,
                        planes: self.data[frame].buffers.clone(),
                    }
                }
                Want::Everything => {
                    let written = self.data_output(None, &self.written(), false)?;
                    if self.geometry(0).is_none() {
                        written
                    } else {
                        self.plan.outputs.push(written);
                        self.unnamed_output(Format::Geo)?
                    }
                }
            };
            self.plan.outputs.push(output);
        }
        Ok(())
    }

    /// The data called `name`, or else the last result, or with no steps the first input.
    fn wanted(&mut self, name: Option<&str>) -> Result<DatumId> {
        let reachable = || {
            self.kept
                .iter()
                .chain(&self.named)
                .copied()
                .filter(|&datum| !self.data[datum].name.starts_with("__"))
        };
        let datum = match name {
            Some(name) => {
                let matches = reachable().filter(|&datum| self.data[datum].name == name);
                matches
                    .min_by_key(|&datum| !self.data[datum].written)
                    .ok_or_else(|| {
                        let known = reachable()
                            .chain(self.result)
                            .map(|datum| self.data[datum].name.as_str());
                        Error::usage(format!(
                            "there is no data called `{name}` to save; {}",
                            suggestion(name, known)
                        ))
                    })?
            }
            None => {
                (self.result.or(self.pipe.first().map(|piped| piped.datum))).ok_or_else(|| {
                    Error::usage(
                        "no step has a result to save; say what to save with `-o NAME=FILE`",
                    )
                })?
            }
        };
        self.mark_used(datum);
        Ok(datum)
    }

    /// All that the steps wrote, the result first.
    fn written(&self) -> Vec<DatumId> {
        let piped = self.pipe.iter().map(|piped| piped.datum);
        let mut written: Vec<DatumId> = Vec::new();
        for id in self
            .result
            .into_iter()
            .chain(piped)
            .chain(self.named.iter().copied())
        {
            let datum = &self.data[id];
            let is_new_name = written.iter().all(|&other| {
                (&self.data[other].name, self.data[other].class) != (&datum.name, datum.class)
            });
            if datum.written && !datum.name.starts_with("__") && is_new_name {
                written.push(id);
            }
        }
        written
    }

    /// What `-o FILE` holds when it has no name.
    fn unnamed_output(&mut self, format: Format) -> Result<Output> {
        let of_format = (0..self.containers.len())
            .find(|&container| self.containers[container].document.format == Some(format));
        let container = if format.is_geometry() {
            self.geometry(0)
        } else {
            of_format
        };
        let mut written = self.written();
        let container = container.filter(|&container| self.rejoin_picture(container, &mut written));
        match (container, format) {
            (Some(container), _) => {
                let count = |class| self.containers[container].document.count(class);
                written.retain(|&id| {
                    let datum = &self.data[id];
                    let fits = match datum.class {
                        Class::Grid | Class::Detail => !matches!(format, Format::Ply | Format::Obj),
                        class => !format.is_geometry() || count(class) == Some(datum.count()),
                    };
                    datum.container.map_or(fits, |own| own == container)
                });
                let is_part = |id: &DatumId| {
                    self.data[*id].container == Some(container)
                        && !self.data[*id].name.starts_with("topo:")
                };
                let parts: Vec<DatumId> = self
                    .named
                    .iter()
                    .copied()
                    .filter(is_part)
                    .chain(written)
                    .collect();
                self.inputs[self.containers[container].input].used = true;
                self.data_output(Some(container), &parts, false)
            }
            (None, Format::Json | Format::Csv)
                if written
                    .iter()
                    .any(|&id| self.data[id].class == Class::Detail) =>
            {
                written.retain(|&id| self.data[id].class == Class::Detail);
                self.data_output(None, &written, false)
            }
            (None, _) if (format == Format::Npz || format.is_geometry()) && !written.is_empty() => {
                // Points that were only read are still where the new attributes belong.
                let position = self.live().find(|&id| {
                    self.data[id].name == "P" && !self.data[id].written && format.is_geometry()
                });
                written.splice(..0, position);
                self.data_output(None, &written, false)
            }
            (None, _) => {
                let result = self.wanted(None)?;
                self.data_output(None, &[result], true)
            }
        }
    }

    /// Makes the first data in the pipe the picture among a `container`'s layers, if that has one.
    /// Returns whether the container can still be saved.
    fn rejoin_picture(&mut self, container: usize, written: &mut Vec<DatumId>) -> bool {
        let document = &self.containers[container].document;
        let Some(old) = document.unnamed() else {
            return true;
        };
        let size = old.grid.map(|grid| grid.size);
        let first = self.pipe.first().map(|piped| piped.datum);
        let Some(first) = first.filter(|&first| Some(self.data[first].size) == size) else {
            let label = &self.inputs[self.containers[container].input].label;
            self.note(format!(
                "the other layers of {label} are left out, since the result has another size"
            ));
            return false;
        };
        self.mark_used(first);
        written.retain(|&id| id != first);
        let mut picture = self.data[first].clone();
        picture.name.clear();
        written.push(self.add_datum(picture));
        true
    }

    /// An output of `parts`, in place of their namesakes in `container` if there is one.
    fn data_output(
        &mut self,
        container: Option<usize>,
        parts: &[DatumId],
        is_single: bool,
    ) -> Result<Output> {
        let mut document = container.map_or_else(Document::default, |container| {
            self.containers[container].document.clone()
        });
        let mut residents: Vec<Option<ResidentPlan>> =
            document.fields.iter().map(|_| None).collect();
        for &id in parts {
            let (mut field, resident) = self.saved(id)?;
            field.name = if is_single {
                String::new()
            } else {
                self.data[id].name.clone()
            };
            let is_namesake = |old: &Field| {
                old.name == field.name
                    && (old.class == field.class || old.class == Class::Grid && old.grid.is_none())
            };
            match document.fields.iter().position(is_namesake) {
                Some(position) => {
                    (document.fields[position], residents[position]) = (field, resident)
                }
                None => {
                    document.fields.push(field);
                    residents.push(resident);
                }
            }
        }
        Ok(Output::Data(DataOutput {
            document,
            residents,
        }))
    }

    /// A datum as a field: the input's own if no step changed it, or else a hollow one and where its numbers are.
    fn saved(&mut self, id: DatumId) -> Result<(Field, Option<ResidentPlan>)> {
        if let Some(original) = &self.data[id].original {
            return Ok((original.clone(), None));
        }
        let dense = self.data[id].dense();
        let datum = match self.data[id].storage == Storage::Linear(dense) {
            true => self.data[id].clone(),
            false => self.copy_as(id, Storage::Linear(dense))?,
        };
        let grid = Grid {
            size: datum.size,
            channels: dense.channels,
        };
        let natural = match datum.class {
            Class::Grid => grid.shape(),
            _ => {
                [datum.extent()[0], dense.channels][..1 + usize::from(dense.channels > 1)].to_vec()
            }
        };
        let numbers: usize = natural.iter().product();
        let shape = datum
            .shape
            .filter(|shape| shape.iter().product::<usize>() == numbers)
            .unwrap_or(natural);
        let mut field = datum.template;
        field.class = datum.class;
        field.grid = (datum.class == Class::Grid && !datum.open).then_some(grid);
        field.normalized = dense.encoding != Encoding::Plain && dense.scalar.size() <= 2;
        field.gray_alpha = dense.gray_alpha;
        let resident = ResidentPlan {
            buffer: datum.buffers[0],
            scalar: dense.scalar,
            shape,
            source_channels: datum.source_channels,
        };
        Ok((field, Some(resident)))
    }
}
