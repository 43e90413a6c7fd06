//! Works out which data each output holds, and leaves it in a form that the host can read.

use kernbind_data::{Class, Document, Field, Format, Grid, Source};
use kernbind_lang::{Encoding, Storage};
use kernbind_plan::{DataOutput, Output, ResidentPlan};

use super::Binder;
use super::Want;
use super::value::ValueId;
use crate::error::{Error, Result, suggestion};

impl Binder<'_> {
    pub(super) fn bind_outputs(&mut self) -> Result<()> {
        let mut tallest = None;
        for want in self.request.wants {
            let output = match want {
                Want::Nothing => {
                    // With no steps, this measures reading alone.
                    if let (Some(first), 0) = (self.scope.pipe.first(), self.counters.len()) {
                        self.mark_used(first.value);
                    }
                    Output::Nothing
                }
                Want::File {
                    name: Some(name),
                    format,
                } if format.is_geometry()
                    && self.called(name).next().is_none()
                    && let Some(port) = self.geometry_called(name) =>
                {
                    self.whole_output(Some(port), *format)?
                }
                Want::File {
                    name: Some(name),
                    format,
                } => {
                    let value = self.wanted(Some(name))?;
                    let is_single = !matches!(
                        format,
                        Format::Npz | Format::Json | Format::Csv | Format::Vdb
                    ) && !format.is_geometry();
                    match is_single {
                        true => self.single_output(value, *format)?,
                        false => self.data_output(None, &[value], false)?,
                    }
                }
                Want::File { name: None, format } => {
                    self.note_unsaved_result(*format);
                    self.unnamed_output(*format)?
                }
                // With no step, a file of several fields shows itself.
                Want::Preview
                    if self.scope.result.is_none()
                        && self.geometry(0).is_none()
                        && self.written().is_empty()
                        && let Some(format) = self
                            .sources
                            .containers
                            .first()
                            .and_then(|own| own.document.format) =>
                {
                    self.whole_output(Some(0), format)?
                }
                Want::Preview => {
                    self.graph.interface.scenery = self.scenery();
                    let is_of_mesh = self
                        .scope
                        .result
                        .is_none_or(|result| self.values[result].class != Class::Grid);
                    self.unnamed_output(if is_of_mesh && self.geometry(0).is_some() {
                        Format::Geo
                    } else {
                        Format::Npy
                    })?
                }
                Want::Frame { name, delivery, .. } => {
                    // The lower rungs of a ladder are made from its first.
                    let value = tallest.map_or_else(|| self.wanted(name.as_deref()), Ok)?;
                    // A copy, so that other outputs still find the data at full precision.
                    let copy = self.view_of(value);
                    let frame = self.deliver(copy, delivery)?;
                    tallest = tallest.or(delivery.height.map(|_| frame));
                    Output::Frame {
                        layout: self.make_frame(frame)?,
                        planes: self.values[frame].buffers.clone(),
                    }
                }
                Want::Everything => {
                    let written = self.data_output(None, &self.written(), false)?;
                    if self.geometry(0).is_none() {
                        written
                    } else {
                        self.graph.interface.outputs.push(written);
                        self.unnamed_output(Format::Geo)?
                    }
                }
            };
            self.graph.interface.outputs.push(output);
        }
        Ok(())
    }

    /// The geometries beside the one that is saved, as far as no step has changed them.
    fn scenery(&mut self) -> Vec<Document> {
        let saved = self.saved_geometry(&self.written());
        let others = self.geometries().filter(|&own| Some(own) != saved);
        let unchanged = |own: usize| {
            let mut document = self.sources.containers[own].document.clone();
            for value in self
                .scope
                .named
                .iter()
                .map(|&id| &self.values[id])
                .filter(|value| value.container == Some(own))
            {
                document.set(value.original.clone()?);
            }
            Some(document)
        };
        let others = Vec::from_iter(others.map(|own| (own, unchanged(own))));
        for &(own, _) in others.iter().filter(|(_, document)| document.is_none()) {
            let label = &self.sources.inputs[self.sources.containers[own].input].label;
            self.note(format!(
                "the preview leaves out {label}, since it draws only one geometry that changes"
            ));
        }
        others
            .into_iter()
            .filter_map(|(_, document)| document)
            .collect()
    }

    /// Says so if the only output is a mesh of `format` that has no place for the last result.
    fn note_unsaved_result(&mut self, format: Format) {
        let saved = self.saved_geometry(&self.written());
        let is_alone = self.request.wants.len() == 1 && format.is_geometry() && saved.is_some();
        let Some(result) = self
            .scope
            .result
            .map(|id| &self.values[id])
            .filter(|_| is_alone)
        else {
            return;
        };
        let advice = match result.container {
            _ if result.class == Class::Grid && !matches!(format, Format::Geo | Format::Bgeo) => {
                "save it as a volume, or add the step `isosurface`"
            }
            Some(own) if self.is_geometry(own) && Some(own) != saved => {
                "that is the first, so give its file first, or bind it with `port=`"
            }
            _ => return,
        };
        self.note(format!(
            "the result `{}` is not in the geometry that is saved; {advice}",
            result.name
        ));
    }

    /// The data called `name`, or else the last result, or with no steps the first input.
    fn wanted(&mut self, name: Option<&str>) -> Result<ValueId> {
        let reachable = || {
            let all = self.scope.kept.iter().chain(&self.scope.named).copied();
            all.filter(|&value| !self.values[value].name.starts_with("__"))
        };
        let value = match name {
            Some(name) => {
                let matches = reachable().filter(|&value| self.values[value].name == name);
                matches
                    .min_by_key(|&value| !self.values[value].written)
                    .ok_or_else(|| {
                        let known = reachable()
                            .chain(self.scope.result)
                            .map(|value| self.values[value].name.as_str());
                        Error::usage(format!(
                            "there is no data called `{name}` to save; {}",
                            suggestion(name, known)
                        ))
                    })?
            }
            None => (self.scope.result.or(self.scope.first_piped())).ok_or_else(|| {
                Error::usage("no step has a result to save; say what to save with `-o NAME=FILE`")
            })?,
        };
        self.mark_used(value);
        Ok(value)
    }

    /// All that the steps wrote, the result first.
    pub(super) fn written(&self) -> Vec<ValueId> {
        let piped = self.scope.pipe.iter().map(|piped| piped.value);
        let named = self.scope.named.iter().copied();
        let mut written: Vec<ValueId> = Vec::new();
        for id in self.scope.result.into_iter().chain(piped).chain(named) {
            let value = &self.values[id];
            let is_new_name = written.iter().all(|&other| {
                (&self.values[other].name, self.values[other].class) != (&value.name, value.class)
            });
            if value.written && !value.name.starts_with("__") && is_new_name {
                written.push(id);
            }
        }
        written
    }

    /// What `-o FILE` holds when it has no name.
    fn unnamed_output(&mut self, format: Format) -> Result<Output> {
        let written = self.written();
        let first = self.files_of(format).next();
        let container = match format {
            _ if format.is_geometry() => self.saved_geometry(&written),
            Format::Vdb => {
                let mut changed = written.iter().filter_map(|&id| self.values[id].container);
                changed
                    .find(|&own| self.files_of(format).any(|file| file == own))
                    .or(first)
            }
            _ => first,
        };
        self.whole_output(container, format)
    }

    /// An output of `format` with all of `container`, or else with what the steps have made.
    fn whole_output(&mut self, container: Option<usize>, format: Format) -> Result<Output> {
        let mut written = self.written();
        let container = container.filter(|&container| self.rejoin_picture(container, &mut written));
        match (container, format) {
            (Some(container), _) => {
                let count = |class| self.sources.containers[container].document.count(class);
                written.retain(|&id| {
                    let value = &self.values[id];
                    let fits = match value.class {
                        Class::Grid | Class::Detail => {
                            matches!(format, Format::Geo | Format::Bgeo) || !format.is_geometry()
                        }
                        class => !format.is_geometry() || count(class) == Some(value.count()),
                    };
                    value.container.map_or(fits, |own| own == container)
                });
                let is_part = |id: &ValueId| {
                    self.values[*id].container == Some(container)
                        && !self.values[*id].name.starts_with("topo:")
                };
                let named = self.scope.named.iter().copied();
                let parts: Vec<ValueId> = named.filter(is_part).chain(written).collect();
                self.sources.inputs[self.sources.containers[container].input].used = true;
                self.data_output(Some(container), &parts, false)
            }
            (None, Format::Json | Format::Csv)
                if written
                    .iter()
                    .any(|&id| self.values[id].class == Class::Detail) =>
            {
                written.retain(|&id| self.values[id].class == Class::Detail);
                self.data_output(None, &written, false)
            }
            (None, _)
                if (matches!(format, Format::Npz | Format::Vdb) || format.is_geometry())
                    && !written.is_empty() =>
            {
                // Points that were only read are still where the new attributes belong.
                let position = self.scope.live().find(|&id| {
                    self.values[id].name == "P" && !self.values[id].written && format.is_geometry()
                });
                written.splice(..0, position);
                self.data_output(None, &written, false)
            }
            (None, _) => {
                let result = self.wanted(None)?;
                self.single_output(result, format)
            }
        }
    }

    /// An output of `id` alone. A raster with holes also gets the `valid` that a step wrote.
    fn single_output(&mut self, id: ValueId, format: Format) -> Result<Output> {
        let value = &self.values[id];
        let has_holes = matches!(format, Format::Tiff | Format::Hgt)
            && value
                .template
                .source
                .as_ref()
                .is_some_and(Source::has_holes);
        let is_mask = |&own: &ValueId| {
            has_holes
                && own != id
                && self.values[own].name == "valid"
                && self.values[own].size == value.size
        };
        let parts = Vec::from_iter(
            [id].into_iter()
                .chain(self.written().into_iter().find(is_mask)),
        );
        self.data_output(None, &parts, true)
    }

    /// Makes the first data in the pipe the picture among a `container`'s layers, if that has one.
    /// Returns whether the container can still be saved.
    fn rejoin_picture(&mut self, container: usize, written: &mut Vec<ValueId>) -> bool {
        let document = &self.sources.containers[container].document;
        let Some(old) = document.unnamed() else {
            return true;
        };
        let size = old.grid.map(|grid| grid.size);
        let first = self.scope.first_piped();
        let Some(first) = first.filter(|&first| Some(self.values[first].size) == size) else {
            let label = &self.sources.inputs[self.sources.containers[container].input].label;
            self.note(format!(
                "the other layers of {label} are left out, since the result has another size"
            ));
            return false;
        };
        self.mark_used(first);
        written.retain(|&id| id != first);
        let mut picture = self.values[first].clone();
        picture.name.clear();
        written.push(self.add_value(picture));
        true
    }

    /// An output of `parts`, in place of their namesakes in `container` if there is one.
    pub(super) fn data_output(
        &mut self,
        container: Option<usize>,
        parts: &[ValueId],
        is_single: bool,
    ) -> Result<Output> {
        let mut document = container.map_or_else(Document::default, |container| {
            self.sources.containers[container].document.clone()
        });
        let mut residents: Vec<Option<ResidentPlan>> =
            document.fields.iter().map(|_| None).collect();
        for &id in parts {
            let (mut field, resident) = self.saved(id)?;
            field.name = if is_single && id == parts[0] {
                String::new()
            } else {
                self.values[id].name.clone()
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
        // Normals at the corners would hide new ones at the points.
        let is_normal = |field: &Field, class| field.name == "N" && field.class == class;
        let is_new = |class| {
            document
                .fields
                .iter()
                .zip(&residents)
                .any(|(field, own)| is_normal(field, class) && own.is_some())
        };
        let stale = document
            .fields
            .iter()
            .position(|field| is_normal(field, Class::Vertex));
        if let Some(stale) = stale.filter(|_| is_new(Class::Point) && !is_new(Class::Vertex)) {
            self.note("the new normals `N` of the points replace those of the vertices".to_owned());
            drop((document.fields.remove(stale), residents.remove(stale)));
        }
        Ok(Output::Data(DataOutput {
            document,
            residents,
        }))
    }

    /// A value as a field: the input's own if no step changed it, or else its descriptor and where its numbers are.
    fn saved(&mut self, id: ValueId) -> Result<(Field, Option<ResidentPlan>)> {
        if let Some(original) = &self.values[id].original {
            return Ok((original.clone(), None));
        }
        let dense = self.values[id].dense();
        let value = match self.values[id].storage == Storage::Linear(dense) {
            true => self.values[id].clone(),
            false => self.copy_as(id, Storage::Linear(dense)),
        };
        let grid = Grid {
            size: value.size,
            channels: dense.channels,
        };
        let natural = match value.class {
            Class::Grid if value.template.sparse.is_none() => grid.shape(),
            _ => {
                [value.extent()[0], dense.channels][..1 + usize::from(dense.channels > 1)].to_vec()
            }
        };
        let numbers: usize = natural.iter().product();
        let shape = (value.shape.clone())
            .filter(|shape| shape.iter().product::<usize>() == numbers)
            .unwrap_or(natural);
        let mut field = value.template.clone();
        field.class = value.class;
        field.grid = value.is_dense_grid().then_some(grid);
        field.normalized = dense.encoding != Encoding::Plain && dense.scalar.size() <= 2;
        field.gray_alpha = dense.gray_alpha;
        let resident = ResidentPlan {
            buffer: value.buffers[0],
            scalar: dense.scalar,
            shape,
            source_channels: value.source_channels,
        };
        Ok((field, Some(resident)))
    }
}
