//! Writing NRRD, with the lines of the source's header that are still true.

use std::io::Write;

use kernbind_types::Scalar;

use super::{TYPES, Tags};
use crate::formats::{FormatTags, deflate};
use crate::number::Endian;
use crate::writing::Writing;
use crate::{Document, Field, Grid, Result, Transform, depth, picture, strided};

/// The fields that tell how the values are stored, or what they were.
const STORAGE: [&str; 7] = [
    "type", "endian", "encoding", "min", "max", "byteskip", "lineskip",
];
/// The fields that stay true at another size.
const GENERAL: [&str; 2] = ["content", "sampleunits"];
/// The fields that stay true at another size if the space has a name.
const SPACE: [&str; 3] = ["space", "spaceunits", "measurementframe"];

/// The tags of `field` if it came from NRRD, and whether they still describe its `grid`.
fn source(field: &Field, grid: Grid) -> Option<(&Tags, bool)> {
    let source = field.source.as_ref()?;
    match &source.tags.own {
        FormatTags::Nrrd(tags) => Some((
            tags,
            source.grid == Some(grid) && tags.transform == field.transform,
        )),
        _ => None,
    }
}

/// Whether the values of `field` are gzipped, and whether they have their channels last.
fn packing(field: &Field, grid: Grid) -> [bool; 2] {
    source(field, grid).map_or([false; 2], |(tags, same_layout)| {
        let encoding = tags.header.get("encoding").unwrap_or_default();
        [
            encoding.starts_with("gz"),
            same_layout && tags.channels_last,
        ]
    })
}

/// Whether they follow the header as they lie in memory.
pub fn is_flat(field: &Field) -> bool {
    picture::grid_of(field, false).is_ok_and(|grid| packing(field, grid) == [false; 2])
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let field = writing.only_field(document)?;
    let grid = picture::grid_of(field, false)?;
    let mut array = depth::store(field, None, &super::types(), writing)?;
    write_header(output, field, array.scalar())?;
    let [gzip, channels_last] = packing(field, grid);
    if channels_last {
        array = strided::transpose(&array, grid.cells())?;
    }
    if !gzip {
        return array.write_to(output);
    }
    array.reorder(Endian::Little)?;
    Ok(deflate::gzip(output, array.bytes())?)
}

pub fn write_header(output: &mut dyn Write, field: &Field, stored: Scalar) -> Result<()> {
    let grid = picture::grid_of(field, false)?;
    let source = source(field, grid);
    let same_layout = source.is_some_and(|(_, same)| same);
    let names = TYPES
        .iter()
        .find(|(scalar, _)| *scalar == stored)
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
    if !same_layout {
        write_layout(output, grid, field.transform, has_space)?;
        let unit = field.meaning().and_then(|meaning| meaning.unit.as_deref());
        if let Some(unit) = unit.filter(|unit| {
            !has_space && field.transform.is_some() && !unit.contains(['"', '\n', '\r'])
        }) {
            // Its readers take only ASCII.
            let unit = unit.replace('µ', "u");
            writeln!(output, "space units: \"{unit}\" \"{unit}\" \"{unit}\"")?;
        }
    }
    let encoding = if packing(field, grid)[0] {
        "gzip"
    } else {
        "raw"
    };
    Ok(writeln!(output, "endian: little\nencoding: {encoding}\n")?)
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
