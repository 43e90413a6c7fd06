//! Reading CSV: from rows of cells to columns of numbers or strings.

use std::collections::HashSet;

use csv::StringRecord;
use kernbind_types::Scalar;

use super::dialect::{self, Decimals, Rows};
use crate::read::Input;
use crate::{Array, Class, Document, Error, Field, Format, Result, Values, limits, strided, text};

/// How pandas, R and spreadsheets write a number that is not known.
const MISSING: [&str; 5] = ["", "NA", "N/A", "n/a", "#N/A"];

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let bytes = text::read(input)?;
    let Rows { mut rows, decimals } = dialect::split(&text::name(&bytes))?;
    let mut document = Document::default();
    if std::str::from_utf8(&bytes).is_err() && !rows.iter().all(|row| row.as_slice().is_ascii()) {
        document.warnings.push(
            "this is not UTF-8, so its text is taken as Latin-1; save it as CSV UTF-8".to_owned(),
        );
    }
    let mut inner = rows
        .iter()
        .skip_while(|row| used(row) == 0)
        .skip_while(|row| used(row) > 0);
    if let Some(empty) = inner.next()
        && inner.any(|row| used(row) > 0)
    {
        document.warnings.push(format!(
            "{}: rows of empty cells are skipped; write NaN in them to keep them",
            place(empty)
        ));
    }
    rows.retain(|row| used(row) > 0);
    let Some(first) = rows.first() else {
        return Ok(document);
    };

    let is_number = |cell: &str| decimals.parse(cell).is_some();
    let has_header = !first
        .iter()
        .all(|cell| is_number(cell) || MISSING.contains(&cell));
    let width = match has_header {
        true => used(first),
        false => rows.iter().map(used).max().unwrap_or(0).min(first.len()),
    };
    limits::check_count(width, limits::FIELDS, "columns")?;
    limits::Growth::PLAIN.check(width.saturating_mul(rows.len() * 8), bytes.len() as u64)?;
    if let Some(row) = rows.iter().find(|row| used(row) > width) {
        let message = format!(
            "there are {} cells, but the first row has {width}; the table must start with its header",
            used(row)
        );
        return Err(Error::damaged(message).at(place(row)));
    }

    if has_header {
        if first.iter().any(is_number) {
            document.warnings.push(format!(
                "{}: this is taken as the header, though it holds numbers",
                place(first)
            ));
        }
        document.fields = read_columns(&rows, width, decimals)?;
    } else {
        if is_default_header(&rows) {
            document.warnings.push(format!(
                "{}: this is taken as data; if it only numbers the columns, save the table without it",
                place(first)
            ));
        }
        let columns = (0..width)
            .map(|column| read_numbers(&rows, column, decimals))
            .collect::<Result<Vec<_>>>()?;
        let array = strided::interleave(&columns.iter().collect::<Vec<_>>())?.tuples(width)?;
        document.fields.push(Field::new("", Class::Grid, array));
    }
    Ok(document)
}

/// How many cells a row has, up to the last that is not empty.
fn used(row: &StringRecord) -> usize {
    (0..row.len())
        .rfind(|&column| !row[column].is_empty())
        .map_or(0, |last| last + 1)
}

fn place(row: &StringRecord) -> String {
    format!("line {}", row.position().map_or(0, csv::Position::line))
}

/// Whether the first row looks like the `0,1,2` that pandas puts above columns without names.
fn is_default_header(rows: &[StringRecord]) -> bool {
    let has_index = rows[0][0].is_empty();
    let mut names = rows[0].iter().skip(has_index.into()).zip(0_usize..);
    let has_fractions = rows.get(1).is_some_and(|row| row.as_slice().contains('.'));
    names.all(|(name, number)| name.parse() == Ok(number)) && (has_index || has_fractions)
}

/// A table for each name in the first row. A column ends with its last cell that is not empty.
fn read_columns(rows: &[StringRecord], width: usize, decimals: Decimals) -> Result<Vec<Field>> {
    let mut taken = HashSet::new();
    let read = |(column, name): (usize, &str)| {
        let name = match name {
            "" => format!("column{column}"),
            name => name.to_owned(),
        };
        if !taken.insert(name.clone()) {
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
        let known = cells
            .clone()
            .flatten()
            .filter(|cell| !MISSING.contains(cell));
        let numbers = known.clone().filter(|cell| {
            cell.replace(',', ".").parse::<f64>().is_ok() || decimals.parse_grouped(cell).is_some()
        });
        // A few numbers among names are names too, and a few names among numbers are mistakes.
        let values = match 2 * numbers.count() >= known.count() {
            true => read_numbers(rows, column, decimals)?.into(),
            false => Values::from_strings(cells)?,
        };
        Ok(Field::new(name, Class::Detail, values).stored_in(Format::Csv))
    };
    rows[0].iter().take(width).enumerate().map(read).collect()
}

/// Integers if all cells are, and otherwise doubles, with NaN for one that is missing.
fn read_numbers(rows: &[StringRecord], column: usize, decimals: Decimals) -> Result<Array> {
    let integers: Option<Vec<i64>> = rows
        .iter()
        .map(|row| row.get(column)?.parse().ok())
        .collect();
    if let Some(integers) = integers {
        let narrow = integers.iter().all(|&value| i32::try_from(value).is_ok());
        return Array::vector(integers)?.convert(if narrow { Scalar::I32 } else { Scalar::I64 });
    }
    // Only beside a decimal mark is it certain which mark parts the thousands.
    let is_plainly_grouped = |cell: &str| {
        cell.contains('.') && cell.contains(',') && decimals.parse_grouped(cell).is_some()
    };
    let is_grouped = rows
        .iter()
        .any(|row| row.get(column).is_some_and(is_plainly_grouped));
    let real = |row: &StringRecord| match row.get(column).unwrap_or("") {
        cell if MISSING.contains(&cell) => Ok(f64::NAN),
        cell if is_grouped && let Some(number) = decimals.parse_grouped(cell) => Ok(number),
        cell => decimals.parse(cell).ok_or_else(|| {
            let hint = match cell.replace([',', '.', ' ', '\''], "").parse::<i64>() {
                Ok(_) => {
                    "; save the table with one kind of decimal mark, and none between thousands"
                }
                Err(_) => "",
            };
            Error::damaged(format!(
                "{} is not a number{hint}",
                text::quote(cell.as_bytes())
            ))
            .at(place(row))
        }),
    };
    Array::vector(rows.iter().map(real).collect::<Result<_>>()?)
}
