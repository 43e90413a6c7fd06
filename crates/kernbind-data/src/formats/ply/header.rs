//! The header of a PLY file.

use std::io::Write;

use kernbind_types::Scalar;

use super::Remainder;
use super::table::{Column, Table};
use crate::number::Endian;
use crate::text::{self, Lines};
use crate::{Error, Result, limits};

/// The types that PLY has, and their classic names. Sized names such as `int16` are read too.
pub const TYPES: [(Scalar, &str); 8] = [
    (Scalar::F32, "float"),
    (Scalar::F64, "double"),
    (Scalar::I8, "char"),
    (Scalar::U8, "uchar"),
    (Scalar::I16, "short"),
    (Scalar::U16, "ushort"),
    (Scalar::I32, "int"),
    (Scalar::U32, "uint"),
];

const ENCODINGS: [(Option<Endian>, &str); 3] = [
    (None, "ascii"),
    (Some(Endian::Little), "binary_little_endian"),
    (Some(Endian::Big), "binary_big_endian"),
];

/// Reads up to the end of the header. The tables' columns are left empty.
pub fn read(lines: &mut Lines) -> Result<Remainder> {
    if !lines
        .find(|line| !line.is_empty())
        .is_some_and(|line| line.eq_ignore_ascii_case(b"ply"))
    {
        return Err(Error::damaged(
            "this is not a PLY file: its first line is not `ply`",
        ));
    }
    let mut header = Remainder {
        endian: None,
        comments: Vec::new(),
        tables: Vec::new(),
    };
    let length = lines.rest.len();
    while let Some(line) = lines.next() {
        if line.eq_ignore_ascii_case(b"end_header") {
            return Ok(header);
        }
        limits::check_count(
            length - lines.rest.len(),
            limits::HEADER_BYTES,
            "bytes of header",
        )?;
        read_line(line, &mut header).map_err(|error| lines.blame(error))?;
    }
    Err(Error::damaged(
        "the PLY header has no `end_header`; the file may have been cut short",
    ))
}

fn read_line(line: &[u8], header: &mut Remainder) -> Result<()> {
    let words: Vec<&[u8]> = text::data_words(line).collect();
    let Some((keyword, rest)) = words.split_first() else {
        return Ok(());
    };
    let malformed = || {
        Error::damaged(format!(
            "{} is not a line of a PLY header",
            text::quote(line)
        ))
    };
    match (&keyword.to_ascii_lowercase()[..], rest) {
        (b"comment" | b"obj_info", _) => header.comments.push(line.to_vec()),
        (b"format", [name, ..]) => {
            let known = ENCODINGS
                .iter()
                .find(|(_, known)| name.eq_ignore_ascii_case(known.as_bytes()));
            header.endian = known.ok_or_else(malformed)?.0;
        }
        (b"element", [name, rows]) => {
            let table = Table {
                name: text::name(name),
                rows: text::count(rows)?,
                columns: Vec::new(),
            };
            limits::check_count(table.rows, limits::ELEMENTS, "elements")?;
            if table.class().is_some()
                && header
                    .tables
                    .iter()
                    .any(|known| known.class() == table.class())
            {
                return Err(Error::damaged(format!(
                    "the element {} comes twice",
                    text::quote(name)
                )));
            }
            header.tables.push(table);
        }
        (b"property", rest) => {
            let column = match rest {
                [list, count, item, name @ ..]
                    if list.eq_ignore_ascii_case(b"list") && !name.is_empty() =>
                {
                    Column::empty(
                        text::name(&name.join(&b'_')),
                        scalar(item)?,
                        Some(scalar(count)?),
                    )?
                }
                // Some scanners put spaces in names.
                [kind, name @ ..] if !name.is_empty() => {
                    Column::empty(text::name(&name.join(&b'_')), scalar(kind)?, None)?
                }
                _ => return Err(malformed()),
            };
            let table = header.tables.last_mut().ok_or_else(malformed)?;
            if table.columns.iter().any(|known| known.name == column.name) {
                return Err(Error::damaged(format!(
                    "the property {} comes twice",
                    text::quote(column.name.as_bytes())
                )));
            }
            table.columns.push(column);
            limits::check_count(table.columns.len(), limits::PROPERTIES, "properties")?;
        }
        _ => return Err(malformed()),
    }
    Ok(())
}

fn scalar(word: &[u8]) -> Result<Scalar> {
    let name = text::name(word).to_lowercase();
    let classic = TYPES
        .iter()
        .find(|(_, known)| *known == name)
        .map(|(scalar, _)| *scalar);
    classic
        .or_else(|| {
            Scalar::ALL
                .into_iter()
                .find(|scalar| scalar.to_string() == name)
        })
        .ok_or_else(|| Error::damaged(format!("{} is not a PLY type", text::quote(word))))
}

pub fn write(
    output: &mut dyn Write,
    endian: Option<Endian>,
    comments: &[Vec<u8>],
    tables: &[Table],
) -> Result<()> {
    let type_name = |scalar: Scalar| {
        TYPES
            .iter()
            .find(|(known, _)| *known == scalar)
            .map_or(scalar.to_string(), |(_, name)| (*name).to_owned())
    };
    let encoding = ENCODINGS
        .iter()
        .find(|(known, _)| *known == endian)
        .map_or("", |(_, name)| name);
    writeln!(output, "ply\nformat {encoding} 1.0")?;
    for comment in comments {
        output.write_all(comment)?;
        writeln!(output)?;
    }
    for table in tables {
        writeln!(output, "element {} {}", table.name, table.rows)?;
        for column in &table.columns {
            let list = column
                .list
                .as_ref()
                .map(|list| format!("list {} ", type_name(list.count)))
                .unwrap_or_default();
            writeln!(
                output,
                "property {list}{} {}",
                type_name(column.items.scalar()),
                column.name
            )?;
        }
    }
    Ok(writeln!(output, "end_header")?)
}
