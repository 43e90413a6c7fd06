//! Writing EXR: each picture of the document becomes a layer, in the part that it came from.

use std::sync::Arc;

use exr::block::UncompressedBlock;
use exr::block::writer::ChunksWriter;
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::BlockDescription;
use exr::meta::attribute::{
    ChannelDescription, ChannelList, IntegerBounds, LineOrder, SampleType, Text,
};
use exr::meta::header::Header;

use super::{TYPES, Tags};
use crate::formats::FormatTags;
use crate::write::Output;
use crate::writing::Writing;
use crate::{Array, Class, Document, Error, Field, Format, Result, depth, picture, range, strided};

/// Layers of one size.
struct Part {
    size: Vec2<usize>,
    name: String,
    source: Option<Arc<Header>>,
    channels: Vec<Channel>,
}

/// One component of an array.
struct Channel {
    name: Text,
    array: Array,
    slot: usize,
    width: usize,
}

pub fn write(output: &mut dyn Output, document: &Document, writing: &mut Writing) -> Result<()> {
    let has_mask = document.unnamed().and_then(range::source_mask).is_some();
    let fits = |field: &&Field| picture::flat_grid(field, usize::MAX, Format::Exr).is_ok();
    let (fields, others): (Vec<&Field>, Vec<&Field>) = document
        .fields
        .iter()
        .filter(|field| !(has_mask && field.name == "valid"))
        .partition(fits);
    if fields.is_empty() {
        let first = others
            .iter()
            .find(|field| field.class == Class::Grid)
            .or(others.first());
        picture::flat_grid(
            first.ok_or_else(|| Error::mismatch("there is no data to write"))?,
            usize::MAX,
            Format::Exr,
        )?;
    }
    others
        .iter()
        .for_each(|field| writing.leave_out(field.label()));

    let mut parts: Vec<Part> = Vec::new();
    for field in &fields {
        add_layer(&mut parts, field, fields.len() == 1, writing)?;
    }
    parts
        .iter_mut()
        .for_each(|part| part.channels.sort_by(|a, b| a.name.cmp(&b.name)));
    let mut headers: Vec<Header> = parts.iter().map(|part| part.header(writing)).collect();
    if let [first, others @ ..] = &mut headers[..]
        && !others.is_empty()
    {
        others
            .iter_mut()
            .for_each(|header| header.shared_attributes = first.shared_attributes.clone());
        for (index, part) in parts.iter().enumerate() {
            let old = headers[index].own_attributes.layer_name.take();
            let mut name = old.map_or(part.name.clone(), |name| crate::text::name(name.as_slice()));
            while name.is_empty()
                || headers[..index]
                    .iter()
                    .any(|header| header.own_attributes.layer_name == Some(to_text(&name)))
            {
                name += "rgba";
            }
            headers[index].own_attributes.layer_name = Some(to_text(&name));
        }
    }

    exr::block::write(output, headers.into(), true, |meta, writer| {
        let blocks = meta
            .enumerate_ordered_header_block_indices()
            .map(|(index, block)| {
                let part = &parts[block.layer];
                let data = UncompressedBlock::from_lines(
                    &meta.headers[block.layer].channels,
                    block,
                    |line| {
                        let Channel {
                            array, slot, width, ..
                        } = &part.channels[line.location.channel];
                        let (Vec2(x, y), size) = (line.location.position, array.scalar().size());
                        let first = (y * part.size.width() + x) * width + slot;
                        strided::copy(
                            size,
                            &array.bytes()[first * size..],
                            width * size,
                            line.value,
                            size,
                        );
                    },
                );
                (index, data)
            });
        writer
            .on_progress(|_| {})
            .compress_all_blocks_parallel(&meta, blocks)
    })?;
    Ok(())
}

fn add_layer(
    parts: &mut Vec<Part>,
    field: &Field,
    alone: bool,
    writing: &mut Writing,
) -> Result<()> {
    let grid = picture::flat_grid(field, 1 << 29, Format::Exr)?;
    let field = Field {
        grid: Some(grid),
        ..field.clone()
    };
    let array = depth::store(&field, None, &TYPES.map(|(scalar, _)| scalar), writing)?;
    let tags = match field.source.as_ref().map(|source| &source.tags.own) {
        Some(FormatTags::Exr(tags)) => Some(tags),
        _ => None,
    };
    let size = Vec2(grid.size[0], grid.size[1]);
    let source = tags.map(|tags| tags.header.clone());
    let home = parts
        .iter()
        .position(|part| part.size == size && (source.is_none() || part.source == source));
    let home = home.unwrap_or_else(|| {
        parts.push(Part {
            size,
            name: field.name.clone(),
            source,
            channels: Vec::new(),
        });
        parts.len() - 1
    });

    let prefix = if alone || field.name.is_empty() {
        String::new()
    } else {
        format!("{}.", field.name)
    };
    let names = match tags {
        Some(Tags { name, channels, .. })
            if *name == field.name
                && channels.len() == grid.channels
                && (!alone || name.is_empty()) =>
        {
            channels.clone()
        }
        _ => default_names(&field, &prefix),
    };
    let part = &mut parts[home];
    for (slot, name) in names.into_iter().enumerate() {
        if part.channels.iter().any(|channel| channel.name == name) {
            return Err(Error::mismatch(format!(
                "{} would share the channel {name} with another layer; rename it",
                field.label()
            )));
        }
        part.channels.push(Channel {
            name,
            array: array.clone(),
            slot,
            width: grid.channels,
        });
    }
    Ok(())
}

fn default_names(field: &Field, prefix: &str) -> Vec<Text> {
    let letters = match field.tuple_size() {
        1 => "Y",
        2 if field.gray_alpha => "YA",
        2 => "RG",
        3 => "RGB",
        4 => "RGBA",
        count => {
            let prefix = if prefix.is_empty() {
                "channel."
            } else {
                prefix
            };
            return (0..count)
                .map(|index| to_text(&format!("{prefix}{index:05}")))
                .collect();
        }
    };
    letters
        .chars()
        .map(|letter| to_text(&format!("{prefix}{letter}")))
        .collect()
}

fn to_text(name: &str) -> Text {
    Text::from_slice_unchecked(name.replace('\0', "_").as_bytes())
}

impl Part {
    fn header(&self, writing: &mut Writing) -> Header {
        let describe = |channel: &Channel| {
            let sample = TYPES
                .iter()
                .find(|(scalar, _)| *scalar == channel.array.scalar());
            ChannelDescription::named(
                channel.name.clone(),
                sample.map_or(SampleType::F32, |(_, sample)| *sample),
            )
        };
        let mut header = Header::new(Text::from("rgba"), self.size, Default::default());
        header.channels = ChannelList::new(self.channels.iter().map(describe).collect());
        header.own_attributes.layer_name = None;
        let mut compression = Compression::ZIP16;
        if let Some(source) = &self.source {
            header.own_attributes = source.own_attributes.clone();
            header.own_attributes.preview = None;
            header.shared_attributes = source.shared_attributes.clone();
            if source.layer_size != self.size {
                if source.shared_attributes.display_window != source.data_window() {
                    writing.warn(
                        "the display window is reset, because the size has changed".to_owned(),
                    );
                }
                header.own_attributes.layer_position = Vec2(0, 0);
                header.shared_attributes.display_window = IntegerBounds::from_dimensions(self.size);
            }
            if matches!(
                source.compression,
                Compression::Uncompressed | Compression::RLE | Compression::ZIP1 | Compression::PIZ
            ) {
                compression = source.compression;
            }
        }
        header.with_encoding(
            compression,
            BlockDescription::ScanLines,
            LineOrder::Increasing,
        )
    }
}
