//! What to tell a user whose binding finds no data.

use kernbind_lang::Kind;

use super::Binder;
use super::matching::Matched;
use super::value::Value;
use crate::error::Error;

impl Binder<'_> {
    /// The error for a required binding that nothing fills.
    pub(super) fn missing(&self, step: &Matched, number: usize) -> Error {
        let binding = &step.kernel.bindings[number];
        let names = self.scope.named.iter().map(|&id| &*self.values[id].name);
        let names = names.filter(|name| *name != binding.data);
        let nearest = kernbind_types::text::nearest(&binding.data, names);
        let namesakes = || self.called(&binding.data).map(|id| &self.values[id]);
        let elsewhere = (0..self.sources.containers.len()).find(|&input| {
            let mesh = self.geometry(input);
            mesh.is_some() && namesakes().any(|own| own.suits(binding) && own.container == mesh)
        });
        let live = || self.scope.live().map(|id| &self.values[id]);
        let (geometry, is_attribute) = (
            self.geometry_of(binding),
            matches!(binding.kind, Kind::Attribute(_)),
        );
        let has_vdb = live().any(|own| own.template.sparse.is_some());
        let advice = match nearest {
            _ if let (Some(port), None, true) = (&binding.port, geometry, is_attribute) => {
                format!("give its geometry with `-i {port}=FILE`")
            }
            _ if binding.input > 0 && self.geometry(binding.input).is_none() => format!(
                "it asks for file number {} (from 0) of those with geometry; add that with `-i`",
                binding.input
            ),
            _ if let Some(input) = elsewhere => {
                format!("it is in another geometry file; add `input={input}` to the binding")
            }
            _ if namesakes().any(|value| !value.suits(binding)) => format!(
                "the input's `{}` is of another kind; `kernbind info FILE` prints the line that binds it",
                binding.data
            ),
            _ if binding.search.is_some() && binding.data != "P" => {
                "a geometry's points are called `P`; add `name=P`".to_owned()
            }
            _ if binding.data == "N" && geometry.is_some() => {
                "put the step `normals` before it".to_owned()
            }
            _ if binding.kind == Kind::Vdb && live().any(Value::is_dense_grid) => {
                "a dense volume becomes sparse when it is saved as .vdb; run on that file, or bind it as `volume`".to_owned()
            }
            None if binding.kind != Kind::Layer && !is_attribute && has_vdb => format!(
                "choose a grid with `name=`, as in `--bind '{} {} float name=GRID'`",
                binding.kind, binding.name
            ),
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if binding.data.starts_with("topo:") => {
                "topology comes from a mesh; give one with `-i`".to_owned()
            }
            None if !binding.read && binding.written && is_attribute => "give its length with `--size N`, or with `size=N` in its `#bind` line".to_owned(),
            None if binding.written && step.call.kernel.shader.is_some() => format!("give it with `-i {}=FILE`, or bind it as `&!` with `size=N`", binding.data),
            None if binding.kind.is_detail() => format!("give it with `-p {}=VALUE`", binding.name),
            None => format!("give it with `-i {}=FILE`", binding.data),
        };
        let holds = match self.describe_data(|value| !value.name.starts_with("__")) {
            holds if !holds.is_empty() => format!("the input holds:{holds}"),
            _ if self.sources.inputs.is_empty() => "there is no input".to_owned(),
            _ => "other bindings have taken all the inputs".to_owned(),
        };
        step.refuse(
            number,
            format!(
                "{} needs the {} `{}`, and there is none",
                step.name, binding.kind, binding.data
            ),
            format!("{advice}\n{holds}"),
        )
    }
}
