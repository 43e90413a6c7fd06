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

/// The names of the data that the steps read, in order, and those of their parms, each with whether it is a vector.
pub fn signature(pipeline: &Pipeline) -> (Vec<&str>, Vec<(&str, bool)>) {
    let (mut inputs, mut parms) = (Vec::new(), Vec::new());
    for binding in pipeline.bindings() {
        let name = binding.data.as_str();
        match binding.kind {
            Kind::Parm
                if name.contains(':') || parms.iter().any(|&(own, _)| own == binding.name) => {}
            Kind::Parm => parms.push((
                binding.name.as_str(),
                binding.value_type.tuple != Tuple::Of(1),
            )),
            Kind::Ramp => {}
            _ if binding.read && !inputs.contains(&name) => inputs.push(name),
            _ => {}
        }
    }
    (inputs, parms)
}

/// The names of the data that they write.
pub fn written(pipeline: &Pipeline) -> Vec<&str> {
    let written = pipeline.bindings().filter(|binding| binding.written);
    written.map(|binding| binding.data.as_str()).collect()
}
