//! Telling how a table was saved: what parts its cells, and what marks its decimals.

use csv::StringRecord;

use crate::Result;

/// In the order in which they are tried. A comma may be part of a number beside the first two.
const SEPARATORS: [u8; 4] = *b"\t;,|";

/// The rows of a table, without comments and blank lines.
pub struct Rows {
    pub rows: Vec<StringRecord>,
    pub decimals: Decimals,
}

/// The mark before the decimals of a table's numbers.
#[derive(Clone, Copy)]
pub enum Decimals {
    Point,
    Comma,
}

impl Decimals {
    /// A number with a mark before each three digits of its whole part, as in `1,200.25`.
    pub fn parse_grouped(self, cell: &str) -> Option<f64> {
        let (decimal, marks) = match self {
            Self::Point => ('.', [',', ' ', '\'', '\u{a0}', '\u{202f}']),
            Self::Comma => (',', ['.', ' ', '\'', '\u{a0}', '\u{202f}']),
        };
        let whole = cell.split(decimal).next()?.trim_start_matches(['+', '-']);
        let groups = Vec::from_iter(whole.split(marks).map(str::len));
        let is_grouped = matches!(groups[..], [1..=3, ref rest @ ..] if !rest.is_empty() && rest.iter().all(|&length| length == 3));
        self.parse(&cell.replace(marks, "")).filter(|_| is_grouped)
    }

    pub fn parse(self, cell: &str) -> Option<f64> {
        match self {
            Self::Point => cell.parse().ok(),
            // Beside decimal commas, a point marks thousands.
            Self::Comma if cell.contains('.') => None,
            Self::Comma => cell.replace(',', ".").parse().ok(),
        }
    }
}

pub fn split(text: &str) -> Result<Rows> {
    // DOS editors end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a').replace("\r\n", "\n");
    let mut lines: Vec<&str> = text.split(['\n', '\r']).collect();
    // Excel may name the separator in a line of its own.
    let named = match lines[0].trim_matches('"').as_bytes() {
        &[b's', b'e', b'p', b'=', separator] => {
            lines[0] = "";
            Some(separator)
        }
        _ => None,
    };
    blank_comments(&mut lines);

    let filled = || lines.iter().filter(|line| !line.trim().is_empty());
    let first: Vec<&str> = filled().take(2).copied().collect();
    let separator = named.or_else(|| find_separator(&first));
    let text = match separator {
        // NumPy's savetxt parts numbers with spaces, whatever the file is called.
        None if is_spaced(&first) => {
            let join = |line: &&str| line.split_whitespace().collect::<Vec<_>>().join(",");
            lines.iter().map(join).collect::<Vec<_>>().join("\n")
        }
        _ => lines.join("\n"),
    };
    let separator = separator.unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for row in reader.records() {
        let mut row = row?;
        let Some(mut position) = row.position().cloned() else {
            continue;
        };
        // The reader places a row before the blank lines that lead up to it.
        let rest = &text[position.byte() as usize..];
        let blanks = rest.bytes().take_while(|&byte| byte == b'\n').count();
        position.set_line(position.line() + blanks as u64);
        row.set_position(Some(position));
        if row.len() > 1 || !row[0].is_empty() || rest[blanks..].starts_with('"') {
            rows.push(row);
        }
    }

    let has_decimal_comma = |cell: &str| {
        // Where tabs or bars part the cells, 1,234 may as well be a thousand and more.
        let is_sure = |(whole, decimals): (&str, &str)| {
            separator == b';' || decimals.len() != 3 || matches!(whole, "0" | "-0")
        };
        cell.split_once(',').is_some_and(is_sure) && Decimals::Comma.parse(cell).is_some()
    };
    let decimals = match separator != b',' && rows.iter().flatten().any(has_decimal_comma) {
        true => Decimals::Comma,
        false => Decimals::Point,
    };
    Ok(Rows { rows, decimals })
}

/// Among the rows a comment needs a space after its `#`, so that `#N/A` and `#ff8000` are cells.
fn blank_comments(lines: &mut [&str]) {
    let mut started = false;
    for line in lines {
        match line.as_bytes() {
            [b'#'] | [b'#', b' ', ..] => *line = "",
            [b'#', next, ..]
                if !started && !SEPARATORS.contains(next) && !line.starts_with("#N/A") =>
            {
                *line = ""
            }
            _ => started |= !line.trim().is_empty(),
        }
    }
}

/// What the first rows have equally often outside quotes, or else what the very first has.
fn find_separator(rows: &[&str]) -> Option<u8> {
    let count = |row: &str, separator: u8| {
        let unquoted = row.split('"').step_by(2).flat_map(str::bytes);
        unquoted.filter(|&byte| byte == separator).count()
    };
    let (first, last) = rows.first().zip(rows.last())?;
    let present = || {
        SEPARATORS
            .into_iter()
            .filter(|&separator| count(first, separator) > 0)
    };
    present()
        .find(|&separator| count(first, separator) == count(last, separator))
        .or_else(|| present().next())
}

/// Whether the first rows have equally many words, and the last of them several numbers.
fn is_spaced(rows: &[&str]) -> bool {
    let count = |row: &&str| row.split_whitespace().count();
    rows.last().is_some_and(|last| {
        count(last) > 1
            && count(last) == count(&rows[0])
            && last
                .split_whitespace()
                .all(|word| word.parse::<f64>().is_ok())
    })
}
