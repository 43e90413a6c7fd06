//! What can be told of steps without running them, for libraries that plan ahead.

use kernbind_data::{Class, Field, Lazy, Values};
use kernbind_lang::{Kind, Tuple};
use kernbind_plan::{Graph, Outlook, Output, ResidentPlan, Task};
use kernbind_types::Scalar;

use super::layout::Layout;
use crate::bind::{Input, Want};
use crate::error::{Error, Result};
use crate::{Data, Device, Pipeline};

/// An array whose numbers are not there.
pub fn placeholder(scalar: Scalar, shape: &[usize]) -> Result<Data> {
    let values = Values::Lazy(Lazy::awaited(scalar, shape)?);
    Ok(Data::from_field(Field::new("", Class::Grid, values)))
}

fn bind(pipeline: &Pipeline, device: &Device, inputs: Vec<Data>) -> Result<Graph<Task>> {
    if let Some(call) = pipeline.calls().find(|call| call.kernel.parsed.reshapes()) {
        return Err(Error::usage(format!(
            "{} takes the size of its result from its data, which is not known here",
            call.kernel.name()
        )));
    }
    let inputs = inputs.into_iter().map(Input::from).collect();
    crate::run::bind_for(
        pipeline,
        inputs,
        &[Want::Everything],
        &device.0,
        Outlook::ONCE,
    )
}

/// How far a cell of the results depends on the cells around it, along each axis of the first of `inputs`.
pub fn halo(pipeline: &Pipeline, device: &Device, inputs: Vec<Data>) -> Result<Vec<usize>> {
    if let Some(call) = pipeline.calls().find(|call| call.kernel.shader.is_some()) {
        return Err(Error::usage(format!(
            "{} is a shader, which may reach any element, so it has no halo",
            call.kernel.name()
        )));
    }
    let shape = inputs.first().map_or(Ok(&[][..]), Data::shape)?.to_vec();
    let graph = bind(pipeline, device, inputs)?;
    let (size, halo) = graph.halo()?;
    // Axes of length 1 may be there or not, and the channels' comes last.
    let mut long = (0..3)
        .rev()
        .filter(|&axis| size[axis] > 1)
        .map(|axis| halo[axis]);
    Ok(shape
        .iter()
        .map(|&length| {
            if length > 1 {
                long.next().unwrap_or(0)
            } else {
                0
            }
        })
        .collect())
}

/// The name, type and shape of each result of a run on `inputs`, the last step's first.
pub fn results(
    pipeline: &Pipeline,
    device: &Device,
    mut inputs: Vec<Data>,
    layout: Option<Layout>,
) -> Result<Vec<(String, Scalar, Vec<usize>)>> {
    let mut batch = Vec::new();
    if let Some(layout) = layout {
        batch = layout.batch(&inputs)?;
        for data in &mut inputs {
            *data = layout.item(data, |_, shape| placeholder(data.layout(0)?.0, shape))?;
        }
    }
    let graph = bind(pipeline, device, inputs)?;
    let Some(Output::Data(output)) = graph.interface.outputs.first() else {
        return Ok(Vec::new());
    };
    let describe = |(field, resident): (&Field, &Option<ResidentPlan>)| {
        let (scalar, shape) = resident
            .as_ref()
            .map_or_else(|| field.layout(), |own| Ok((own.scalar, &own.shape[..])))?;
        let item = layout.map_or(shape.to_vec(), |layout| {
            layout.of_result(field.grid, shape).0
        });
        Ok((field.name.clone(), scalar, [&batch[..], &item].concat()))
    };
    output
        .document
        .fields
        .iter()
        .zip(&output.residents)
        .map(describe)
        .collect()
}

/// A parm's name, whether it is a vector, and the value that it has if any.
pub type Parm<'a> = (&'a str, bool, Option<String>);

/// The names of the data that the steps read and have not made, in order, and their parms.
pub fn signature(pipeline: &Pipeline) -> (Vec<&str>, Vec<Parm<'_>>) {
    let (mut inputs, mut seen, mut parms) = (Vec::new(), Vec::new(), Vec::<Parm>::new());
    for call in pipeline.calls() {
        for binding in &call.kernel.parsed.bindings {
            let name = binding.data.as_str();
            let default = || {
                Some(Vec::from_iter(binding.default.as_ref()?.iter().map(f64::to_string)).join(","))
            };
            match binding.kind {
                Kind::Parm
                    if binding.name.starts_with("__")
                        || call.global_of(binding).is_some()
                        || parms.iter().any(|own| own.0 == binding.name) => {}
                Kind::Parm => parms.push((
                    &binding.name,
                    binding.value_type.tuple != Tuple::Of(1),
                    call.parameters.get(&binding.name).cloned().or_else(default),
                )),
                Kind::Ramp => {}
                _ if binding.read && !seen.contains(&name) && !inputs.contains(&name) => {
                    inputs.push(name)
                }
                _ => {}
            }
        }
        seen.extend(
            call.kernel
                .parsed
                .bindings
                .iter()
                .filter(|own| own.written)
                .map(|own| own.data.as_str()),
        );
    }
    (inputs, parms)
}

/// The names of the data that they write.
pub fn written(pipeline: &Pipeline) -> Vec<&str> {
    let written = pipeline.bindings().filter(|binding| binding.written);
    written.map(|binding| binding.data.as_str()).collect()
}
