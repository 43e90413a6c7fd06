//! Writing NRRD, with the lines of the source's header that are still true.

use std::io::Write;

use super::TYPES;
use crate::formats::{FormatTags, deflate};
use crate::number::Endian;
use crate::writing::Writing;
use crate::{Document, Grid, Result, Transform, depth, picture, strided};

/// The fields that tell how the values are stored, or what they were.
const STORAGE: [&str; 7] = [
    "type", "endian", "encoding", "min", "max", "byteskip", "lineskip",
];
/// The fields that stay true at another size.
const GENERAL: [&str; 2] = ["content", "sampleunits"];
/// The fields that stay true at another size if the space has a name.
const SPACE: [&str; 3] = ["space", "spaceunits", "measurementframe"];

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let field = writing.only_field(document)?;
    let grid = picture::grid_of(field, false)?;
    let mut array = depth::store(field, None, &TYPES.map(|(scalar, _)| scalar), writing)?.array;
    let source = field
        .source
        .as_ref()
        .and_then(|source| match &source.tags.own {
            FormatTags::Nrrd(tags) => Some((
                tags,
                source.grid == Some(grid) && tags.transform == field.transform,
            )),
            _ => None,
        });
    let same_layout = source.is_some_and(|(_, same)| same);
    let gzip = source
        .and_then(|(tags, _)| tags.header.get("encoding"))
        .is_some_and(|name| name.starts_with("gz"));

    let names = TYPES
        .iter()
        .find(|(scalar, _)| *scalar == array.scalar())
        .map_or("", |(_, names)| names);
    writeln!(
        output,
        "NRRD0005\ntype: {}",
        names.split(',').next().unwrap_or(names)
    )?;
    let has_space = source.is_some_and(|(tags, _)| tags.header.get("space").is_some());
    let stays = |name: &str| {
        same_layout && !STORAGE.contains(&name)
            || GENERAL.contains(&name)
            || has_space && SPACE.contains(&name)
    };
    for line in source.iter().flat_map(|(tags, _)| &tags.header.lines) {
        if line.field.as_ref().is_none_or(|(name, _)| stays(name)) {
            output.write_all(&line.text)?;
            writeln!(output)?;
        }
    }
    match source {
        Some((tags, true)) if tags.channels_last => {
            array = strided::transpose(&array, grid.cells())?
        }
        Some((_, true)) => {}
        _ => write_layout(output, grid, field.transform, has_space)?,
    }
    writeln!(
        output,
        "endian: little\nencoding: {}\n",
        if gzip { "gzip" } else { "raw" }
    )?;
    if !gzip {
        return array.write_to(output);
    }
    array.reorder(Endian::Little)?;
    Ok(deflate::gzip(output, array.bytes())?)
}

fn write_layout(
    output: &mut dyn Write,
    grid: Grid,
    transform: Option<Transform>,
    has_space: bool,
) -> Result<()> {
    let [x, y, z] = grid.size;
    let (dimension, channels, kind, direction) = match grid.channels {
        1 => (3, String::new(), "", ""),
        count => (4, format!("{count} "), "vector ", "none "),
    };
    writeln!(
        output,
        "dimension: {dimension}\nsizes: {channels}{x} {y} {z}\nkinds: {kind}domain domain domain"
    )?;
    if let Some(transform) = transform {
        let vector = |[x, y, z]: [f64; 3]| format!("({x:?},{y:?},{z:?})");
        if !has_space {
            writeln!(output, "space dimension: 3")?;
        }
        writeln!(
            output,
            "space directions: {direction}{}",
            transform.axes().map(vector).join(" ")
        )?;
        writeln!(
            output,
            "space origin: {}",
            vector(transform.apply([0.5; 3]))
        )?;
    }
    Ok(())
}
