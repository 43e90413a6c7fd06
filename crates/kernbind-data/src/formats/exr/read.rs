//! Reading EXR: channels are gathered into fields by their names.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use exr::block::reader::ChunksReader;
use exr::math::Vec2;
use exr::meta::attribute::SampleType;
use exr::meta::header::Header;
use kernbind_types::Scalar;

use super::{Tags, scalar_of};
use crate::formats::FormatTags;
use crate::read::Input;
use crate::{
    Array, Document, Error, Field, Format, Grid, Result, limits, number, picture, strided, text,
};

/// The channels of one part that make a field.
struct Layer {
    name: String,
    part: usize,
    channels: Vec<usize>,
    grid: Grid,
    scalar: Scalar,
}

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let length = input.remaining()?;
    let reader = exr::block::read(input, false)?;
    let headers: Vec<Arc<Header>> = reader.headers().iter().cloned().map(Arc::new).collect();
    let mut layers = Vec::new();
    for (part, header) in headers.iter().enumerate() {
        if header.deep
            || header
                .channels
                .list
                .iter()
                .any(|channel| channel.sampling != Vec2(1, 1))
        {
            return Err(exr::error::Error::NotSupported("deep or subsampled data".into()).into());
        }
        layers.extend(find_layers(header, part, headers.len() > 1));
    }
    limits::check_count(layers.len(), limits::FIELDS, "layers")?;
    if let [only] = &mut layers[..] {
        only.name.clear();
    }
    let sizes = layers
        .iter()
        .map(|layer| Array::byte_size(layer.scalar, &layer.grid.shape()));
    limits::Growth::PICTURE.check(sizes.sum::<Result<usize>>()?, length)?;

    let arrays = layers
        .iter()
        .map(|layer| Array::zeroed(layer.scalar, &layer.grid.shape()));
    let mut arrays = arrays.collect::<Result<Vec<_>>>()?;
    let mut targets = arrays
        .iter_mut()
        .map(Array::bytes_mut)
        .collect::<Result<Vec<_>>>()?;
    let mut homes = BTreeMap::new();
    for (index, layer) in layers.iter().enumerate() {
        homes.extend(
            layer
                .channels
                .iter()
                .enumerate()
                .map(|(slot, &channel)| ((layer.part, channel), (index, slot))),
        );
    }
    let mut missing: usize = layers
        .iter()
        .map(|layer| layer.grid.cells() * layer.grid.channels)
        .sum();
    let chunks = reader.filter_chunks(false, |_, _, block| block.level == Vec2(0, 0))?;
    chunks.decompress_parallel(true, |meta, block| {
        let channels = &meta.headers[block.index.layer].channels;
        for line in block.lines(channels) {
            let at = line.location;
            let (index, slot) = homes[&(at.layer, at.channel)];
            let Layer { grid, scalar, .. } = layers[index];
            let (stored, size) = (
                scalar_of(channels.list[at.channel].sample_type),
                scalar.size(),
            );
            let first = (at.position.y() * grid.size[0] + at.position.x()) * grid.channels + slot;
            let target = &mut targets[index][first * size..];
            if stored == scalar {
                strided::copy(size, line.value, size, target, grid.channels * size);
            } else {
                let mut wide = vec![0.0; at.sample_count];
                number::load(stored, line.value, &mut wide);
                let floats: Vec<f32> = wide.into_iter().map(|value| value as f32).collect();
                strided::copy(
                    size,
                    bytemuck::cast_slice(&floats),
                    size,
                    target,
                    grid.channels * size,
                );
            }
            missing = missing.saturating_sub(at.sample_count);
        }
        Ok(())
    })?;
    if missing > 0 {
        return Err(Error::damaged(
            "some of this EXR's pixels are missing; its render may not have finished",
        ));
    }

    let (mut document, mut taken) = (Document::default(), HashSet::new());
    for (
        Layer {
            mut name,
            part,
            channels,
            grid,
            ..
        },
        array,
    ) in layers.into_iter().zip(arrays)
    {
        while !taken.insert(name.clone()) {
            name = format!("{name}_{part}");
        }
        let header = headers[part].clone();
        let channels: Vec<_> = channels
            .iter()
            .map(|&index| header.channels.list[index].name.clone())
            .collect();
        let mut field = Field::new_grid(&name, grid, array)?;
        field.gray_alpha = matches!(&channels[..], [_, alpha] if alpha.as_slice().ends_with(b"A"));
        let own = FormatTags::Exr(Tags {
            header,
            name,
            channels,
        });
        document.fields.push(field.stored_with(
            Format::Exr,
            picture::Tags {
                own,
                ..Default::default()
            },
        ));
    }
    Ok(document)
}

/// Channels with one prefix make a layer. Without a prefix, colour is one and each other its own.
fn find_layers(header: &Header, part: usize, several_parts: bool) -> Vec<Layer> {
    let list = &header.channels.list;
    let names: Vec<String> = list
        .iter()
        .map(|channel| text::name(channel.name.as_slice()))
        .collect();
    let has = |name: &str| names.iter().any(|known| known == name);
    let main = match (has("R") || has("G") || has("B"), has("X")) {
        (true, _) => ["R", "G", "B", "A"],
        _ if has("r") && has("g") && has("b") => ["r", "g", "b", "a"],
        (_, true) => ["X", "Y", "Z", "W"],
        _ => ["Y", "A", "Y", "A"],
    };
    let part_name = header
        .own_attributes
        .layer_name
        .as_ref()
        .filter(|_| several_parts);
    let part_name = part_name
        .map(|name| text::name(name.as_slice()))
        .unwrap_or_default();

    let mut groups = BTreeMap::<&str, Vec<(usize, usize)>>::new();
    for (index, name) in names.iter().enumerate() {
        let (group, last) = match name.rsplit_once('.') {
            // Identifiers would not survive among floats.
            _ if list[index].sample_type == SampleType::U32
                && header.channels.uniform_sample_type.is_none() =>
            {
                (&name[..], "")
            }
            Some(halves) => halves,
            None if main.contains(&name.as_str()) => ("", &name[..]),
            None => (&name[..], ""),
        };
        let order = [
            "R", "RED", "G", "GREEN", "B", "BLUE", "X", "Y", "Z", "U", "V", "W", "A", "ALPHA",
        ];
        let rank = order
            .iter()
            .position(|known| known.eq_ignore_ascii_case(last));
        groups
            .entry(group)
            .or_default()
            .push((rank.unwrap_or(order.len()), index));
    }
    let layer = |(group, mut members): (&str, Vec<(usize, usize)>)| {
        members.sort_unstable();
        let channels: Vec<usize> = members.into_iter().map(|(_, index)| index).collect();
        let first = list[channels[0]].sample_type;
        let uniform = channels
            .iter()
            .all(|&index| list[index].sample_type == first);
        let name = match group {
            "" => part_name.clone(),
            _ if part_name.is_empty() || group == part_name => group.to_owned(),
            _ => format!("{part_name}.{group}"),
        };
        let grid = Grid::flat(
            header.layer_size.width(),
            header.layer_size.height(),
            channels.len(),
        );
        Layer {
            name,
            part,
            channels,
            grid,
            scalar: if uniform {
                scalar_of(first)
            } else {
                Scalar::F32
            },
        }
    };
    groups.into_iter().map(layer).collect()
}
