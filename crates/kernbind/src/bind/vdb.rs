//! Sparse volumes: which one a binding takes, how one is created, and the tables that find their voxels.

use std::sync::Arc;

use kernbind_data::{Array, Class, Field, Format};
use kernbind_lang::{Binding, Kind, Storage};
use kernbind_plan::voxel_index;

use super::Binder;
use super::matching::Matched;
use super::value::{Value, ValueId};
use crate::error::Result;

impl Binder<'_> {
    /// The grid of that name or number, in the file that `input=` or `port=` names if any.
    pub(super) fn find_vdb(&self, binding: &Binding) -> Option<ValueId> {
        let grids = Vec::from_iter(self.grids_for(binding));
        let result = grids
            .iter()
            .filter(|&&id| self.is_handed_on(id) && !self.survey.numbers_inputs);
        let named = result
            .chain(&grids)
            .find(|&&id| self.values[id].name == binding.data);
        named
            .or_else(|| grids.get(binding.data.parse::<usize>().ok()?))
            .copied()
    }

    /// Whether `id` is a grid that the step before has written, and so comes before the others.
    fn is_handed_on(&self, id: ValueId) -> bool {
        self.scope.result == Some(id) && self.values[id].template.sparse.is_some()
    }

    /// The data that suits `binding`, but for that of files which it does not ask for.
    fn grids_for(&self, binding: &Binding) -> impl Iterator<Item = ValueId> {
        let (file, files) = (self.vdb_file(binding), self.files_of(Format::Vdb));
        // A lone file serves every input.
        let takes_any = file.is_none() && (binding.input == 0 || files.count() == 1);
        self.scope.named.iter().copied().filter(move |&id| {
            let value = &self.values[id];
            value.suits(binding)
                && (takes_any || value.container.is_none() || value.container == file)
        })
    }

    /// Gives the last result, or the only grid of a file, to the first binding that needs one and found none, whatever each is called.
    pub(super) fn match_sole_vdbs(&self, step: &mut Matched) {
        let needs_grid = |&(number, own): &(usize, &Binding)| {
            step.data[number].is_none()
                && matches!(own.kind, Kind::Vdb | Kind::Volume)
                && own.read
                && !own.optional
                && !own.is_scratch()
        };
        let mut bindings =
            Vec::from_iter(step.kernel.bindings.iter().enumerate().filter(needs_grid));
        bindings.sort_by_key(|(_, binding)| self.vdb_file(binding).is_none());
        for (number, binding) in bindings {
            let is_asked_for = self.vdb_file(binding).is_some();
            let is_sole = |&id: &ValueId| {
                let file = self.values[id]
                    .container
                    .map(|own| &self.sources.containers[own].document);
                file.is_some_and(|file| file.fields.len() == 1 && file.format == Some(Format::Vdb))
            };
            let free = || {
                self.grids_for(binding)
                    .filter(|&id| is_asked_for || !step.data.contains(&Some(id)))
            };
            let result = free().find(|&id| self.is_handed_on(id));
            step.data[number] = result.or(free().find(is_sole));
        }
    }

    /// `id`, or a dense copy if it is a VDB and binding `number` a volume. One that is written takes its name.
    pub(super) fn densified(
        &mut self,
        step: &Matched,
        number: usize,
        id: ValueId,
    ) -> Result<ValueId> {
        let binding = &step.kernel.bindings[number];
        if self.values[id].template.sparse.is_none() || binding.kind != Kind::Volume {
            return Ok(id);
        }
        let field = self.on_host(step, id)?;
        let Value {
            input, container, ..
        } = self.values[id];
        let mut dense = self.value_of(field.densified()?, None, false)?;
        (dense.name, dense.input, dense.container) =
            (self.values[id].name.clone(), input, container);
        let dense = self.add_value(dense);
        if binding.written {
            self.note(format!("`{}` is made dense, over the box around its active voxels; bind it as `vdb` to keep it sparse", binding.name));
            self.name_value(dense);
        }
        Ok(dense)
    }

    /// One with the voxels of the `leader`, or else of the step's first, and with `val` for its background.
    pub(super) fn new_vdb(
        &self,
        step: &Matched,
        number: usize,
        leader: Option<ValueId>,
    ) -> Result<Value> {
        let binding = &step.kernel.bindings[number];
        let mut models = (leader
            .into_iter()
            .chain(step.present().map(|(_, _, id)| id)))
        .map(|id| &self.values[id]);
        let (model, sparse) = (models
            .find_map(|model| Some((model, model.template.sparse.as_ref()?))))
        .ok_or_else(|| self.missing(step, number))?;
        let channels = binding.value_type.tuple_size_or(model.channels());
        let background = std::array::from_fn(|lane| {
            binding.default_components(channels)[lane % channels] as f32
        });
        let mut template = model.template.clone().renamed(&binding.data);
        template.sparse = Some(Arc::new(sparse.same_voxels(background)));
        let mut value = Value::new(template, model.size, Storage::Default(channels));
        value.container = model.container.filter(|_| !binding.is_scratch());
        Ok(value)
    }

    /// Gives the parts of each VDB of `step` their data. It runs over `leader`.
    pub(super) fn index_vdbs(&mut self, step: &mut Matched, leader: ValueId) -> Result<()> {
        let (kernel, work) = (step.kernel, self.values[leader].template.clone());
        for (owner, _) in kernel.bindings.iter().enumerate() {
            let Some(own) = step.data[owner].map(|id| self.values[id].template.clone()) else {
                continue;
            };
            let Some(sparse) = own.sparse else { continue };
            let known = self
                .voxel_tables
                .iter()
                .find(|(other, _)| Arc::ptr_eq(other, &sparse));
            let tables = match known {
                Some(&(_, tables)) => tables,
                None => {
                    let origins = Array::from_slice(
                        &[sparse.origins.len(), 3],
                        sparse.origins.as_flattened(),
                    )?;
                    let index =
                        self.table(Field::new("index", Class::Prim, voxel_index(&sparse)?))?;
                    let origins = self.table(Field::new("origins", Class::Prim, origins))?;
                    let tables = [index, origins].map(|table| self.add_value(table));
                    self.voxel_tables.push((sparse.clone(), tables));
                    tables
                }
            };
            let is_covered = own.transform == work.transform
                && (work.sparse.as_ref()).is_some_and(|work| {
                    (&work.origins, &work.masks) == (&sparse.origins, &sparse.masks)
                });
            for (part, table) in kernel
                .parts(owner)
                .zip(tables)
                .take(1 + usize::from(is_covered))
            {
                step.data[part] = Some(table);
            }
        }
        Ok(())
    }
}
