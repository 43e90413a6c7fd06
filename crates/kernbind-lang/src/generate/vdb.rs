//! What the accessors of a sparse volume need to know, and the work that covers one.

use super::Generator;
use super::template::Values;
use crate::kernel::covered_vdbs;

impl Generator<'_> {
    /// The bindings whose voxels the kernel runs over.
    pub(super) fn covered_vdbs(&self) -> impl Iterator<Item = usize> {
        covered_vdbs(&self.kernel.bindings, |part| self.placement.bound[part])
    }

    /// The templates that the VDB `number` has besides those of all data. This sets their `values`.
    pub(super) fn vdb_templates(&self, number: usize, values: &mut Values) -> Vec<&'static str> {
        let accessor = |part: Option<usize>| {
            part.map_or(String::new(), |part| {
                format!("at_{}", self.kernel.bindings[part].name)
            })
        };
        let place = self.place(number);
        let channels = self.kernel.bindings[number]
            .value_type
            .tuple_size_or(place.storage.channels());
        values
            .set("INDEX", accessor(self.kernel.parts(number).next()))
            .flag("SINGLE", channels == 1);
        let mut templates = vec![
            include_str!("templates/transform.cl"),
            include_str!("templates/vdb.cl"),
        ];
        if let Some(leader) = self.covered_vdbs().next() {
            let to_world = self.place(leader).transforms[0];
            values
                .set("ORIGINS", accessor(self.kernel.parts(leader).last()))
                .set("WORKTOWORLD", self.matrix(to_world))
                .flag("SAMETRANSFORM", to_world == place.transforms[0]);
            templates.push(include_str!("templates/vdb_work.cl"));
            templates.push(match self.is_aligned(number) {
                true => include_str!("templates/own.cl"),
                false => include_str!("templates/vdb_unaligned.cl"),
            });
        }
        templates
    }

    /// The statement that ends the work on a voxel that is not active, if there can be one.
    pub(super) fn skip_inactive(&self) -> String {
        let skip = |leader: usize| {
            format!(
                "\n    if (!at_{}_active(kb)) return;",
                self.kernel.bindings[leader].name
            )
        };
        self.covered_vdbs().next().map(skip).unwrap_or_default()
    }
}
