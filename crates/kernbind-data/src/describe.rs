//! What a document holds, with the `#bind` lines that would reach it.

use std::fmt::Write;

use kernbind_types::Scalar;

use crate::range::Spread;
use crate::{Array, Class, Document, Field, Format, Meaning, Sparse, Topology, Values, picture};

/// Describes `document` in a few lines for a terminal.
pub fn describe(document: &Document) -> String {
    let mut rows: Vec<[String; 5]> = document
        .fields
        .iter()
        .map(|field| row(field, document))
        .collect();
    if document.topology.as_ref().is_some_and(Topology::has_faces) {
        let bind = "#bind point near int[] name=topo:neighbours";
        rows.push(["topo:neighbours", "point", "int32[]", "", bind].map(String::from));
    }
    let widths = [0, 1, 2, 3].map(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let mut text = headline(document) + "\n";
    for row in &rows {
        let cells: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("  {cell:width$}"))
            .collect();
        let _ = writeln!(text, "{}", format!("{cells}  {}", row[4]).trim_end());
    }
    text
}

fn headline(document: &Document) -> String {
    let mut facts: Vec<String> = document
        .format
        .iter()
        .map(|format| format.to_string())
        .collect();
    if let Some(topology) = &document.topology {
        let counts = [
            (topology.points(), "point", "points"),
            (topology.vertices(), "vertex", "vertices"),
            (topology.prims(), "primitive", "primitives"),
        ];
        facts.extend(
            counts.map(|(count, one, many)| {
                format!("{count} {}", if count == 1 { one } else { many })
            }),
        );
    }
    if let Some(field) = document
        .fields
        .iter()
        .find(|field| field.class == Class::Grid)
    {
        if let Some(transform) = field.transform {
            let axes = if field.grid.is_some_and(|grid| grid.size[2] == 1) {
                2
            } else {
                3
            };
            let unit = field.meaning().and_then(|meaning| meaning.unit.as_ref());
            let unit = unit.map_or(String::new(), |unit| format!(" {}", unit.escape_debug()));
            facts.push(voxel_size(&transform.voxel_size()[..axes]) + &unit);
            let corner = transform.apply([0.0; 3]);
            if field.sparse.is_none() && corner[..axes].iter().any(|at| *at != 0.0) {
                facts.push(format!(
                    "corner ({})",
                    Vec::from_iter(corner[..axes].iter().map(|at| precise(*at))).join(", ")
                ));
            }
        }
        if let Some(source) = &field.source {
            facts.extend(meaning(field, &source.meaning));
            facts.extend(
                (source.valid.is_some() && source.no_data.is_none()).then(|| "mask".to_owned()),
            );
            facts.extend(
                source
                    .no_data
                    .map(|marker| format!("no-data value {}", short(marker))),
            );
            facts.extend(
                source
                    .tags
                    .profile
                    .as_ref()
                    .map(|_| "colour profile".to_owned()),
            );
        }
    }
    if document.fields.is_empty() {
        facts.push("empty".to_owned());
    }
    facts.join(", ")
}

/// What a file says of `field`, besides its place.
fn meaning(field: &Field, meaning: &Meaning) -> Vec<String> {
    let mut facts = Vec::from_iter(meaning.system.clone());
    if let Some(stack) = field.stack() {
        let names = Vec::from_iter(
            stack
                .names
                .iter()
                .map(|name| format!("`{}`", name.escape_debug())),
        );
        facts.push(format!("pages of {}", stack.describe()));
        facts.extend((!names.is_empty()).then(|| format!("channels {}", names.join(" "))));
        facts.extend(
            stack
                .interval
                .iter()
                .map(|(time, unit)| format!("every {} {}", short(*time), unit.escape_debug())),
        );
    }
    for (part, name) in ["scale", "offset"].into_iter().enumerate() {
        let mut numbers = Vec::from_iter(meaning.calibration.iter().map(|own| short(own[part])));
        numbers.truncate(if numbers.iter().all(|own| *own == numbers[0]) {
            1
        } else {
            8
        });
        facts.extend((!numbers.is_empty()).then(|| format!("{name} {}", numbers.join(" "))));
    }
    facts.extend(
        meaning
            .quantity_unit
            .iter()
            .map(|unit| format!("values in {}", unit.escape_debug())),
    );
    facts
}

/// A coordinate, to ten significant digits.
fn precise(value: f64) -> String {
    format!("{value:.9e}").parse().unwrap_or(value).to_string()
}

fn voxel_size(sides: &[f64]) -> String {
    let sides: Vec<String> = sides.iter().map(|&side| short(side)).collect();
    format!("voxel size {}", sides.join("×"))
}

/// What a sparse volume stores, with its voxel size if the headline has another.
fn sparse_extent(field: &Field, sparse: &Sparse, document: &Document) -> String {
    let counted =
        |count: u64, one, many| format!("{count} {}", if count == 1 { one } else { many });
    let mut facts = Vec::from_iter(sparse.is_level_set().then(|| "level set".to_owned()));
    facts.push(counted(sparse.origins.len() as u64, "leaf", "leaves"));
    facts.push(counted(
        sparse.active_voxels(),
        "active voxel",
        "active voxels",
    ));
    let size = |field: &Field| Some(voxel_size(&field.transform?.voxel_size()));
    let first = document
        .fields
        .iter()
        .find(|field| field.class == Class::Grid);
    facts.extend(size(field).filter(|own| first.and_then(size).as_ref() != Some(own)));
    facts.join(", ")
}

/// The name, extent, type, range and binding of a field.
fn row(field: &Field, document: &Document) -> [String; 5] {
    let name = if field.name.is_empty() {
        "(unnamed)".to_owned()
    } else {
        field.name.escape_debug().to_string()
    };
    let joined = |sizes: &[usize], by| {
        sizes
            .iter()
            .map(usize::to_string)
            .collect::<Vec<_>>()
            .join(by)
    };
    let extent = match (field.grid, field.layout()) {
        _ if let Some(sparse) = &field.sparse => sparse_extent(field, sparse, document),
        (Some(grid), _) => joined(&grid.size[..if grid.size[2] == 1 { 2 } else { 3 }], "×"),
        (_, Ok((_, shape))) if field.class == Class::Grid => {
            format!("array ({})", joined(shape, ", "))
        }
        _ if field.class == Class::Detail && field.elements() != 1 => {
            format!("detail, {} rows", field.elements())
        }
        _ => field.class.to_string(),
    };
    let Ok((scalar, _)) = field.layout() else {
        return [
            name,
            extent,
            "string".to_owned(),
            String::new(),
            String::new(),
        ];
    };
    let mut kind = scalar.to_string();
    if field.tuple_size() != 1
        && (field.grid.is_some() || field.sparse.is_some() || field.class != Class::Grid)
    {
        kind += &format!("×{}", field.tuple_size());
    }
    kind += if matches!(field.values, Values::List { .. }) {
        "[]"
    } else {
        ""
    };
    let range = match Spread::of(field, None).and_then(|spread| spread.seen(field)) {
        _ if let (Some(_), Scalar::U8, Ok(numbers)) = (field.group(), scalar, field.numbers()) => {
            format!(
                "{} selected",
                numbers.bytes().iter().filter(|&&flag| flag != 0).count()
            )
        }
        Ok(Some([low, high])) if low == high => short(low),
        Ok(Some([low, high])) => format!("{} to {}", short(low), short(high)),
        Ok(None) if scalar.is_float() && field.elements() > 0 && field.numbers().is_ok() => {
            "no finite number".to_owned()
        }
        _ => String::new(),
    };
    [name, extent, kind, range, binding(field, scalar, document)]
}

fn binding(field: &Field, scalar: Scalar, document: &Document) -> String {
    // No #bind line can spell these.
    if field
        .name
        .contains(|letter: char| letter.is_control() || "\"'\\".contains(letter))
    {
        return String::new();
    }
    let shape = field.layout().map_or(&[][..], |layout| layout.1);
    let is_houdini = document.format.is_some_and(|format| format.is_geometry());
    let (kind, width) = match picture::grid_of(field, true) {
        _ if field.class != Class::Grid => (field.class.to_string(), field.tuple_size()),
        _ if field.sparse.is_some() => ("vdb".to_owned(), field.tuple_size()),
        _ if field.grid.is_none() && matches!(shape, [] | [_] | [_, ..=4]) => {
            ("point".to_owned(), field.tuple_size())
        }
        Ok(grid)
            if grid.size[2] == 1
                && grid.channels <= 4
                && !is_houdini
                && (grid.channels > 1
                    || field.normalized
                    || document.format == Some(Format::Exr)) =>
        {
            ("layer".to_owned(), grid.channels)
        }
        Ok(grid) => ("volume".to_owned(), grid.channels),
        Err(_) => return String::new(),
    };
    let is_float =
        scalar.is_float() || field.normalized || field.class == Class::Grid && kind != "point";
    let mut type_name = if field.numbers().is_ok_and(Array::needs_doubles) {
        "double"
    } else if is_float {
        "float"
    } else if scalar.size() == 8 {
        "long"
    } else {
        "int"
    }
    .to_owned();
    if width != 1 {
        type_name += &if field.gray_alpha { 4 } else { width }.to_string();
    }
    type_name += if matches!(field.values, Values::List { .. }) {
        "[]"
    } else {
        ""
    };

    let name = match (field.name.as_str(), kind.as_str()) {
        ("", "layer") => "src",
        ("", "point") if width == 3 => "P",
        ("", "volume") if shape.len() == 2 => "height",
        ("", _) => "value",
        (name, _) => field.group().unwrap_or(name),
    };
    let mut alias = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if !alias.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        alias.insert(0, 'a');
    }
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.:".contains(letter);
    let key = match &field.name {
        name if *name == alias || name.is_empty() => String::new(),
        name if name.chars().all(is_plain) => format!(" name={name}"),
        name => format!(" name=\"{name}\""),
    };
    format!("#bind {kind} {alias} {type_name}{key}")
}

/// A number to five significant digits.
fn short(value: f64) -> String {
    let rounded = format!("{value:.4e}").parse().unwrap_or(value);
    match value.abs() {
        size if size < 1e9 && value.fract() == 0.0 => value.to_string(),
        1e-4..1e9 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}
