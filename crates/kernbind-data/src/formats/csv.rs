//! CSV: named columns, or one bare array if there is no header.

use std::io::Write;

use kernbind_types::Scalar;

use crate::read::Input;
use crate::write::Writing;
use crate::{
    Array, Class, Document, Error, Field, Format, Result, Values, depth, limits, strided, text,
};

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let contents = kernbind_types::text::decode(&input.rest()?);
    // Excel may name the separator in a line of its own.
    let contents = if contents.starts_with("sep=") {
        format!("#{contents}")
    } else {
        contents
    };
    let first = contents
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
        .unwrap_or("");
    let separator = [b'\t', b';', b',', b'|']
        .into_iter()
        .find(|&separator| first.contains(char::from(separator)))
        .unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    reader
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .comment(Some(b'#'))
        .trim(csv::Trim::All);
    let mut rows = reader
        .from_reader(contents.as_bytes())
        .into_records()
        .collect::<csv::Result<Vec<_>>>()?;
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));

    let used = |row: &csv::StringRecord| {
        (0..row.len())
            .rfind(|&column| !row[column].is_empty())
            .map_or(0, |last| last + 1)
    };
    let Some(width) = rows.first().map(used) else {
        return Ok(Document::default());
    };
    limits::check_count(width, limits::FIELDS, "columns")?;
    limits::check_unpacked(
        width.saturating_mul(rows.len() * 8),
        contents.len() as u64 / 1024,
    )?;
    if let Some(row) = rows.iter().find(|row| used(row) > width) {
        let message = format!(
            "there are {} cells, but the first row has {width}; the table must start with its header",
            used(row)
        );
        return Err(Error::damaged(message).at(place(row)));
    }
    // Where semicolons part the cells, commas mark decimals.
    let number = |cell: &str| {
        if separator == b';' {
            cell.replace(',', ".").parse().ok()
        } else {
            cell.parse::<f64>().ok()
        }
    };
    if rows[0]
        .iter()
        .all(|cell| cell.is_empty() || number(cell).is_some())
    {
        let columns = (0..width)
            .map(|column| read_numbers(&rows, column, number))
            .collect::<Result<Vec<_>>>()?;
        let array = strided::interleave(&columns.iter().collect::<Vec<_>>())?.tuples(width)?;
        return Ok(Document::new([Field::new("", Class::Grid, array)]));
    }

    let mut document = Document::default();
    for (column, name) in rows[0].iter().take(width).enumerate() {
        let name = if name.is_empty() {
            format!("column{column}")
        } else {
            name.to_owned()
        };
        if document.field(Class::Detail, &name).is_some() {
            return Err(Error::damaged(format!(
                "two columns are called {}",
                text::quote(name.as_bytes())
            )));
        }
        let last = rows
            .iter()
            .rposition(|row| row.get(column).is_some_and(|cell| !cell.is_empty()));
        let rows = &rows[1..=last.unwrap_or(0)];
        let cells = rows
            .iter()
            .map(|row| row.get(column).filter(|cell| !cell.is_empty()));
        let values =
            match rows.is_empty() || cells.clone().flatten().any(|cell| number(cell).is_some()) {
                true => read_numbers(rows, column, number)?.into(),
                false => Values::from_strings(cells)?,
            };
        document
            .fields
            .push(Field::new(name, Class::Detail, values).stored_in(Format::Csv));
    }
    Ok(document)
}

fn place(row: &csv::StringRecord) -> String {
    format!("line {}", row.position().map_or(0, csv::Position::line))
}

/// Integers if all cells are, and otherwise doubles, with NaN for an empty cell.
fn read_numbers(
    rows: &[csv::StringRecord],
    column: usize,
    number: impl Fn(&str) -> Option<f64>,
) -> Result<Array> {
    let integers: Option<Vec<i64>> = rows
        .iter()
        .map(|row| row.get(column)?.parse().ok())
        .collect();
    if let Some(integers) = integers {
        let narrow = integers.iter().all(|&value| i32::try_from(value).is_ok());
        return Array::vector(integers)?.convert(if narrow { Scalar::I32 } else { Scalar::I64 });
    }
    let real = |row: &csv::StringRecord| match row.get(column).unwrap_or("") {
        "" => Ok(f64::NAN),
        cell => number(cell).ok_or_else(|| {
            Error::damaged(format!("{} is not a number", text::quote(cell.as_bytes())))
                .at(place(row))
        }),
    };
    Array::vector(rows.iter().map(real).collect::<Result<_>>()?)
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let (mut names, mut tables) = (Vec::new(), Vec::new());
    for (name, field) in Writing::named_fields(document, "value") {
        let array = match &field.values {
            Values::Array(_) => depth::store(field, None, &Scalar::ALL, writing)?.array,
            Values::Text { indices, .. } => indices.clone(),
            Values::List { .. } => {
                writing.leave_out(field.label());
                continue;
            }
        };
        match array.row_len() {
            1 => names.push(name),
            width => names.extend((0..width).map(|index| format!("{name}_{index}"))),
        }
        tables.push((&field.values, array));
    }
    let mut writer = csv::Writer::from_writer(output);
    if !names.is_empty() && !matches!(&document.fields[..], [only] if only.name.is_empty()) {
        writer.write_record(names.iter().map(|name| inert(name)))?;
    }
    let mut cell = Vec::new();
    for row in 0..tables
        .iter()
        .map(|(_, array)| array.rows())
        .max()
        .unwrap_or(0)
    {
        for (values, array) in &tables {
            for index in row * array.row_len()..(row + 1) * array.row_len() {
                cell.clear();
                match values {
                    Values::Text { .. } => {
                        cell.extend(inert(values.string(index).unwrap_or("")).bytes())
                    }
                    _ if index < array.len() => text::push_number(&mut cell, array, index),
                    _ => {}
                }
                writer.write_field(&cell)?;
            }
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(writer.flush()?)
}

/// Text that a spreadsheet will not run as a formula, nor a reader take for a comment.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '#', '\t', '\r']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

impl From<csv::Error> for Error {
    fn from(error: csv::Error) -> Self {
        let message = error.to_string();
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            _ => Self::damaged(message),
        }
    }
}
