//! The rows of one PLY element, to and from a column for each property.

use std::io::Write;

use kernbind_types::Scalar;

use crate::number::{self, Endian};
use crate::text::{self, Lines};
use crate::{Array, Class, Error, Result, limits, strided};

/// Rows are written when this many bytes have gathered.
const BATCH_BYTES: usize = 1 << 18;

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub rows: usize,
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub items: Array,
    pub list: Option<List>,
}

#[derive(Clone, Debug)]
pub struct List {
    /// The type in which the file gives each list's length.
    pub count: Scalar,
    pub offsets: Array,
}

impl Column {
    pub fn empty(name: String, scalar: Scalar, count: Option<Scalar>) -> Result<Self> {
        let offsets = Array::vector(vec![0_i32])?;
        Ok(Self {
            name,
            items: Array::zeroed(scalar, &[0])?,
            list: count.map(|count| List { count, offsets }),
        })
    }
}

/// A column that is being read.
struct Growing {
    scalar: Scalar,
    count: Option<Scalar>,
    bytes: Vec<u8>,
    offsets: Vec<i32>,
}

impl Growing {
    fn end_list(&mut self, length: usize) -> Result<()> {
        let end = self.offsets.last().map_or(0, |&end| end as usize) + length;
        limits::check_count(end, limits::ELEMENTS, "list entries")?;
        self.offsets.push(end as i32);
        Ok(())
    }
}

impl Table {
    pub fn class(&self) -> Option<Class> {
        [("vertex", Class::Point), ("face", Class::Prim)]
            .into_iter()
            .find_map(|(name, class)| self.name.eq_ignore_ascii_case(name).then_some(class))
    }

    /// Reads the rows from the start of `body`, and moves past them.
    pub fn read_binary(&mut self, body: &mut &[u8], endian: Endian) -> Result<()> {
        let size = |column: &Column| {
            column
                .list
                .as_ref()
                .map_or(column.items.scalar(), |list| list.count)
                .size()
        };
        let stride: usize = self.columns.iter().map(size).sum();
        limits::check_stored(self.rows.saturating_mul(stride), body.len() as u64)?;
        if self.columns.iter().all(|column| column.list.is_none()) {
            let (rows, rest) = body.split_at(self.rows * stride);
            let mut offset = 0;
            for column in self.columns.iter_mut().filter(|_| !rows.is_empty()) {
                let size = column.items.scalar().size();
                column.items = Array::zeroed(column.items.scalar(), &[self.rows])?;
                strided::copy(
                    size,
                    &rows[offset..],
                    stride,
                    column.items.bytes_mut()?,
                    size,
                );
                column.items.reorder(endian)?;
                offset += size;
            }
            *body = rest;
            return Ok(());
        }
        let cut_short = || Error::from(std::io::Error::from(std::io::ErrorKind::UnexpectedEof));
        self.read_rows(endian, |columns| {
            for column in columns {
                let mut length = 1;
                if let Some(count) = column.count {
                    length = binary_count(
                        body.split_off(..count.size()).ok_or_else(cut_short)?,
                        count,
                        endian,
                    )?;
                    column.end_list(length)?;
                }
                column.bytes.extend_from_slice(
                    body.split_off(..length * column.scalar.size())
                        .ok_or_else(cut_short)?,
                );
            }
            Ok(())
        })
    }

    /// Reads one line for each row.
    pub fn read_text(&mut self, lines: &mut Lines) -> Result<()> {
        let (name, rows) = (text::quote(self.name.as_bytes()), self.rows);
        self.read_rows(Endian::NATIVE, |columns| {
            let line = lines.find(|line| is_row(line)).ok_or_else(|| {
                Error::damaged(format!(
                    "the file ends before the {rows} rows of {name} that its header promises"
                ))
            })?;
            let mut words = text::data_words(line);
            let misfit = |amount| {
                Error::damaged(format!(
                    "there are too {amount} numbers for a row of {name}; check the header"
                ))
            };
            let mut read_row = || {
                for column in &mut *columns {
                    let mut length = 1;
                    if column.count.is_some() {
                        length = text::count(words.next().ok_or_else(|| misfit("few"))?)?;
                        column.end_list(length)?;
                    }
                    for _ in 0..length {
                        text::parse_into(
                            words.next().ok_or_else(|| misfit("few"))?,
                            column.scalar,
                            &mut column.bytes,
                        )?;
                    }
                }
                words.next().map_or(Ok(()), |_| Err(misfit("many")))
            };
            read_row().map_err(|error| lines.blame(error))
        })
    }

    fn read_rows(
        &mut self,
        endian: Endian,
        mut read_row: impl FnMut(&mut [Growing]) -> Result<()>,
    ) -> Result<()> {
        let start = |column: &Column| Growing {
            scalar: column.items.scalar(),
            count: column.list.as_ref().map(|list| list.count),
            bytes: Vec::new(),
            offsets: vec![0],
        };
        let mut growing: Vec<Growing> = self.columns.iter().map(start).collect();
        if !growing.is_empty() {
            (0..self.rows).try_for_each(|_| read_row(&mut growing))?;
        }
        for (column, mut grown) in self.columns.iter_mut().zip(growing) {
            endian.swap(&mut grown.bytes, grown.scalar.size());
            column.items = Array::from_bytes(grown.scalar, grown.bytes)?;
            if let Some(list) = &mut column.list {
                list.offsets = Array::vector(grown.offsets)?;
            }
        }
        Ok(())
    }

    /// Writes the rows in that byte order, or as text.
    pub fn write(&self, output: &mut dyn Write, endian: Option<Endian>) -> Result<()> {
        match endian {
            _ if self.columns.is_empty() => Ok(()),
            Some(endian) => self.write_binary(output, endian),
            None => self.write_text(output),
        }
    }

    fn write_binary(&self, output: &mut dyn Write, endian: Endian) -> Result<()> {
        let in_order = |mut array: Array| array.reorder(endian).map(|()| array);
        // A list is two columns here: its lengths, then its items.
        let mut arrays = Vec::new();
        for column in &self.columns {
            let offsets = column
                .list
                .as_ref()
                .map(|list| list.offsets.as_slice::<i32>())
                .transpose()?;
            if let Some((list, offsets)) = column.list.as_ref().zip(offsets) {
                let lengths =
                    Array::vector(offsets.windows(2).map(|ends| ends[1] - ends[0]).collect())?;
                arrays.push((in_order(lengths.convert(list.count)?)?, None));
            }
            arrays.push((in_order(column.items.clone())?, offsets));
        }
        let columns: Vec<_> = arrays
            .iter()
            .map(|(array, offsets)| (&**array.bytes(), array.scalar().size(), *offsets))
            .collect();

        let stride: usize = columns.iter().map(|(_, size, _)| size).sum();
        let batch_rows = BATCH_BYTES.div_ceil(stride);
        let mut batch = Vec::new();
        for first in (0..self.rows).step_by(batch_rows) {
            let rows = first..self.rows.min(first + batch_rows);
            batch.clear();
            if columns.iter().all(|(.., offsets)| offsets.is_none()) {
                batch.resize(rows.len() * stride, 0);
                let mut offset = 0;
                for &(bytes, size, _) in &columns {
                    strided::copy(
                        size,
                        &bytes[first * size..],
                        size,
                        &mut batch[offset..],
                        stride,
                    );
                    offset += size;
                }
            } else {
                for row in rows {
                    for &(bytes, size, offsets) in &columns {
                        let [start, end] = [row, row + 1]
                            .map(|row| offsets.map_or(row, |offsets| offsets[row] as usize));
                        batch.extend_from_slice(&bytes[start * size..end * size]);
                    }
                }
            }
            output.write_all(&batch)?;
        }
        Ok(())
    }

    fn write_text(&self, output: &mut dyn Write) -> Result<()> {
        let mut line = Vec::new();
        for row in 0..self.rows {
            line.clear();
            for column in &self.columns {
                let mut items = row..row + 1;
                if let Some(list) = &column.list {
                    let offsets = list.offsets.as_slice::<i32>()?;
                    items = offsets[row] as usize..offsets[row + 1] as usize;
                    text::push_integer(&mut line, items.len());
                    line.push(b' ');
                }
                for item in items {
                    text::push_number(&mut line, &column.items, item);
                    line.push(b' ');
                }
            }
            line.pop();
            line.push(b'\n');
            output.write_all(&line)?;
        }
        Ok(())
    }
}

/// Whether a line of the body holds numbers.
pub fn is_row(line: &[u8]) -> bool {
    !line.is_empty() && line[0] != b'#' && !line.starts_with(b"comment")
}

fn binary_count(bytes: &[u8], scalar: Scalar, endian: Endian) -> Result<usize> {
    if scalar == Scalar::U8 {
        return Ok(bytes[0].into());
    }
    let (mut native, mut count) = ([0; 8], [0.0]);
    native[..bytes.len()].copy_from_slice(bytes);
    endian.swap(&mut native[..bytes.len()], bytes.len());
    number::load(scalar, &native, &mut count);
    if !(0.0..=limits::ELEMENTS as f64).contains(&count[0]) {
        return Err(Error::damaged(format!(
            "a list claims {} entries",
            count[0]
        )));
    }
    Ok(count[0] as usize)
}
