//! Chooses how a hyperstack reaches the kernels: as one volume of all its pages, or as each of its volumes in turn.

use kernbind_data::{Axis, Field, Format, Volumes};
use kernbind_lang::{Binding, Kind, Tuple};

use crate::Pipeline;
use crate::bind::{Input, InputKind};
use crate::error::{Error, Result};

/// Puts its first volume in the place of each hyperstack that is to be taken so. Gives each of those, with its input's number.
pub(super) fn take_volumes(
    pipeline: &Pipeline,
    inputs: &mut [Input],
) -> Result<Vec<(usize, Volumes, Field)>> {
    let mut taken = Vec::<(usize, Volumes, Field)>::new();
    for (number, input) in inputs.iter_mut().enumerate() {
        let InputKind::Fixed(data) = &mut input.kind else {
            continue;
        };
        let ([pages], [None]) = (&mut data.document.fields[..], &data.residents[..]) else {
            continue;
        };
        let Some(volumes) = volumes(pipeline, input.name.as_deref(), &input.label, pages) else {
            continue;
        };
        if taken
            .first()
            .is_some_and(|first| first.1.count() != volumes.count())
        {
            return Err(Error::binding(format!(
                "{} has {}, and an input before it {}; they must have as many volumes",
                input.label,
                volumes.stack.describe(),
                taken[0].1.stack.describe()
            )));
        }
        let first = volumes.volume(pages, 0)?;
        taken.push((number, volumes, std::mem::replace(pages, first)));
    }
    Ok(taken)
}

/// The way to take `pages` as volumes, if it is a hyperstack and the steps would otherwise mix those.
fn volumes(pipeline: &Pipeline, name: Option<&str>, label: &str, pages: &Field) -> Option<Volumes> {
    let stack = pages.stack()?.clone();
    let is_grid = |binding: &&Binding| {
        matches!(binding.kind, Kind::Layer | Kind::Volume) && binding.read && !binding.optional
    };
    let takers = Vec::from_iter(
        match name {
            Some(name) => Vec::from_iter(pipeline.bindings().filter(|own| own.data == name)),
            None => Vec::from_iter(&pipeline.calls().next()?.kernel.parsed.bindings),
        }
        .into_iter()
        .filter(is_grid),
    );
    let (channels, is_flat) = (stack.count(Axis::Channel), stack.count(Axis::Slice) == 1);
    let is_picture = is_flat && takers.iter().any(|own| own.kind == Kind::Layer);
    let takes_all = |own: &&Binding| {
        own.value_type.tuple == Tuple::Of(channels)
            || own.kind == Kind::Layer
                && is_flat
                && channels <= 4
                && own.value_type.tuple != Tuple::Of(1)
    };
    let joins_channels = channels > 1 && pages.tuple_size() == 1 && takers.iter().any(takes_all);

    let may_take = |own: &Binding| name.is_none_or(|name| own.data == name);
    let stencils = pipeline.calls().flat_map(|call| {
        let (kernel, bindings) = (
            &call.kernel.parsed,
            call.kernel.parsed.bindings.iter().enumerate(),
        );
        bindings.filter(|&(number, own)| {
            own.kind == Kind::Volume
                && may_take(own)
                && is_grid(&own)
                && kernel.usage(number).reads_indexed.is_some()
        })
    });
    let stencils = Vec::from_iter(stencils.map(|own| own.1));
    // A TIFF's pages are promised as slices, so there a binding must ask to get them apart.
    let is_promised = pages
        .source
        .as_ref()
        .is_some_and(|source| source.format == Format::Tiff);
    let is_apart = !is_promised && !stencils.is_empty()
        || pipeline.bindings().any(|own| own.apart && may_take(own));
    let volumes = Volumes {
        stack,
        joins_channels,
    };
    if joins_channels || is_picture || is_apart {
        if volumes.count() > 1 {
            log::info!(
                "{label} has {}, so the steps run on each of its {} volumes alone",
                volumes.stack.describe(),
                volumes.count()
            );
        }
        return Some(volumes);
    } else if let Some(stencil) = stencils.first() {
        let together = if [2, 3, 4, 8, 16].contains(&channels) {
            format!(", or bind it as `float{channels}` for the channels together")
        } else {
            String::new()
        };
        log::info!(
            "{label} has {}, and `{}` takes all those pages as slices, so reads along z mix them; add `apart` to its `#bind` line for each volume alone{together}",
            volumes.stack.describe(),
            stencil.name
        );
    }
    None
}
