//! NumPy's `.npy`: a Python dictionary that describes one array, then its bytes.
//!
//! `npyz` is not safe on damaged headers: it allocates whatever length they claim, and its parser
//! takes exponential time on nested brackets.

use std::io::{Read, Seek, Write};

use kernbind_types::Scalar;

use crate::depth::Conversion;
use crate::medium::Medium;
use crate::number::Endian;
use crate::range::Spread;
use crate::writing::Writing;
use crate::{Array, Class, Document, Error, Field, Format, Lazy, Result, Values, limits, strided};

const MAGIC: &[u8] = b"\x93NUMPY";

pub fn open(medium: &Medium) -> Result<Document> {
    let input = &mut medium.cursor();
    let header = read_header(input, medium.length()?)?;
    let (start, order) = (input.stream_position()?, header.order());
    let stored = Vec::from_iter(order.iter().map(|&axis| header.shape[axis]));
    let lazy = Lazy::flat(medium, start, header.scalar, &stored, header.endian)?;
    Ok(Document::new([header.field(
        "",
        Values::Lazy(lazy.permuted(&order)?),
        Format::Npy,
    )]))
}

/// Reads one array from the `length` bytes ahead.
pub fn read_field(input: &mut dyn Read, length: u64, name: &str, format: Format) -> Result<Field> {
    let header = read_header(input, length)?;
    let order = header.order();
    let stored = Vec::from_iter(order.iter().map(|&axis| header.shape[axis]));
    let array = Array::read_from(input, header.scalar, &stored, header.endian)?;
    Ok(header.field(name, strided::permute(&array, &order)?.into(), format))
}

fn read_header(input: &mut dyn Read, length: u64) -> Result<Header> {
    let mut start = [0; 8];
    input.read_exact(&mut start)?;
    if !start.starts_with(MAGIC) {
        return Err(Error::damaged(
            "this is not a NumPy file; save the array with numpy.save",
        ));
    }
    let mut size = [0; 4];
    let size_bytes = if start[6] == 1 { 2 } else { 4 };
    input.read_exact(&mut size[..size_bytes])?;
    let size = u32::from_le_bytes(size) as usize;
    limits::check_count(size, limits::HEADER_BYTES, "bytes of header")?;
    let mut header = vec![0; size];
    input.read_exact(&mut header)?;
    let header = Header::parse(&String::from_utf8_lossy(&header))?;

    let held = length.saturating_sub((start.len() + size_bytes + size) as u64);
    limits::check_stored(Array::byte_size(header.scalar, &header.shape)?, held)?;
    limits::Growth::PLAIN.check_array(header.scalar, &header.shape, held)?;
    Ok(header)
}

struct Header {
    scalar: Scalar,
    boolean: bool,
    endian: Endian,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl Header {
    /// The axes as they are stored, the slowest first. That is its own inverse.
    fn order(&self) -> Vec<usize> {
        let axes = 0..self.shape.len();
        if self.fortran_order {
            axes.rev().collect()
        } else {
            axes.collect()
        }
    }

    fn field(&self, name: &str, values: Values, format: Format) -> Field {
        let mut field = Field::new(name, Class::Grid, values).stored_in(format);
        field
            .source
            .iter_mut()
            .for_each(|source| source.boolean = self.boolean);
        field
    }

    fn parse(text: &str) -> Result<Self> {
        let damaged = || Error::damaged("the NumPy header is damaged");
        let text = text.replace('"', "'");
        let value = |key: &str| {
            let (_, rest) = text.split_once(&format!("'{key}'"))?;
            Some(rest.trim_start().strip_prefix(':')?.trim_start())
        };
        let description = value("descr").ok_or_else(damaged)?;
        let (description, _) = description.strip_prefix('\'').and_then(|rest| rest.split_once('\'')).ok_or_else(|| {
            Error::unsupported("arrays of records are not supported; save each column as an array with numpy.savez")
        })?;
        let code = description.trim_start_matches(['<', '>', '|', '=']);
        let boolean = code == "b1";
        let known = Scalar::ALL
            .into_iter()
            .find(|&scalar| type_code(scalar) == code);
        let scalar = known.or(boolean.then_some(Scalar::U8)).ok_or_else(|| {
            Error::unsupported(format!(
                "the NumPy type `{}` is not supported; convert the array to integers or floats, \
                 for example with .astype('float32')",
                description.escape_debug()
            ))
        })?;
        let endian = match description.as_bytes()[0] {
            b'<' => Endian::Little,
            b'>' => Endian::Big,
            _ => Endian::NATIVE,
        };
        let (shape, _) = value("shape")
            .and_then(|rest| rest.strip_prefix('(')?.split_once(')'))
            .ok_or_else(damaged)?;
        let shape = shape
            .split(',')
            // Python 2 wrote `3L`.
            .map(|axis| axis.trim().trim_end_matches('L'))
            .filter(|axis| !axis.is_empty())
            .map(|axis| axis.parse().map_err(|_| damaged()))
            .collect::<Result<_>>()?;
        let fortran_order = value("fortran_order")
            .ok_or_else(damaged)?
            .starts_with("True");
        Ok(Self {
            scalar,
            boolean,
            endian,
            fortran_order,
            shape,
        })
    }
}

fn type_code(scalar: Scalar) -> String {
    format!("{}{}", &scalar.to_string()[..1], scalar.size())
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let field = writing.only_field(document)?;
    if field.array().is_none() {
        return Err(Error::mismatch(format!(
            "{} holds lists or strings, which .npy cannot; save it as .json",
            field.label()
        )));
    }
    write_field(output, field, writing)
}

/// Writes the field's numbers as one array.
pub fn write_field(output: &mut dyn Write, field: &Field, writing: &mut Writing) -> Result<()> {
    let conversion = Conversion::new(field, &|| Spread::of(field, None), &Scalar::ALL, writing)?;
    let array = conversion.apply(field, None, writing)?;
    write_header(output, array.shape(), conversion)?;
    array.write_to(output)
}

pub fn write_header(output: &mut dyn Write, shape: &[usize], conversion: Conversion) -> Result<()> {
    let description = match conversion.scalar {
        _ if conversion.is_boolean => "|b1".to_owned(),
        scalar if scalar.size() == 1 => format!("|{}", type_code(scalar)),
        scalar => format!("<{}", type_code(scalar)),
    };
    let shape: String = shape.iter().map(|axis| format!("{axis}, ")).collect();
    let header = format!(
        "{{'descr': '{description}', 'fortran_order': False, 'shape': ({}), }}",
        shape.trim_end()
    );
    // The numbers start on a multiple of 64 bytes, after the magic, version, size and a newline.
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    output.write_all(MAGIC)?;
    output.write_all(&[1, 0])?;
    output.write_all(&(width as u16 + 1).to_le_bytes())?;
    Ok(writeln!(output, "{header:width$}")?)
}
