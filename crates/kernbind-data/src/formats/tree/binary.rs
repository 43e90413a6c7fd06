//! The tree as Houdini's binary JSON.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use kernbind_types::Scalar;

use super::Node;
use crate::number::{self, Endian};
use crate::{Array, Error, Result, limits, text};

const MAGIC: [(&[u8], Endian); 2] = [(b"\x7fNSJb", Endian::Little), (b"\x7fbJSN", Endian::Big)];

const NULL: u8 = 0x00;
const BOOL: u8 = 0x10;
const USE_STRING: u8 = 0x26;
const STRING: u8 = 0x27;
const DEFINE_STRING: u8 = 0x2b;
const DROP_STRING: u8 = 0x2d;
const FALSE: u8 = 0x30;
const TRUE: u8 = 0x31;
const PACKED: u8 = 0x40;
const NUMBERS: [(u8, Scalar); 9] = [
    (0x11, Scalar::I8),
    (0x12, Scalar::I16),
    (0x13, Scalar::I32),
    (0x14, Scalar::I64),
    (0x18, Scalar::F16),
    (0x19, Scalar::F32),
    (0x1a, Scalar::F64),
    (0x21, Scalar::U8),
    (0x22, Scalar::U16),
];

/// The tree in `bytes`, unless they are not binary JSON.
pub fn parse(bytes: &[u8]) -> Option<Result<Node>> {
    let (rest, endian) = MAGIC
        .iter()
        .find_map(|&(magic, endian)| Some((bytes.strip_prefix(magic)?, endian)))?;
    let mut parser = Parser {
        rest,
        endian,
        strings: HashMap::new(),
        length: bytes.len(),
        repeated: 0,
    };
    let root = parser.token().and_then(|token| parser.value(token, 0));
    Some(root.map_err(|error| error.at(format_args!("byte {}", bytes.len() - parser.rest.len()))))
}

struct Parser<'a> {
    rest: &'a [u8],
    endian: Endian,
    strings: HashMap<usize, Arc<str>>,
    /// The size of the whole file.
    length: usize,
    /// The bytes that the uses of shared strings have stood for so far.
    repeated: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest
            .split_off(..length)
            .ok_or_else(|| io::Error::from(io::ErrorKind::UnexpectedEof).into())
    }

    /// A number's native-endian bytes, padded to 8.
    fn native(&mut self, size: usize) -> Result<[u8; 8]> {
        let mut bytes = [0; 8];
        bytes[..size].copy_from_slice(self.take(size)?);
        self.endian.swap(&mut bytes[..size], size);
        Ok(bytes)
    }

    fn number(&mut self, scalar: Scalar) -> Result<f64> {
        let mut value = [0.0];
        number::load(scalar, &self.native(scalar.size())?, &mut value);
        Ok(value[0])
    }

    fn length(&mut self) -> Result<usize> {
        let scalar = match self.take(1)?[0] {
            short @ ..=0xf0 => return Ok(short.into()),
            0xf2 => Scalar::U16,
            0xf4 => Scalar::U32,
            0xf8 => Scalar::U64,
            other => {
                return Err(Error::damaged(format!(
                    "{other:#04x} does not start a length"
                )));
            }
        };
        Ok(self.number(scalar)? as usize)
    }

    fn string(&mut self) -> Result<Arc<str>> {
        let length = self.length()?;
        Ok(text::name(self.take(length)?).into())
    }

    /// The next token that starts or ends a value.
    fn token(&mut self) -> Result<u8> {
        loop {
            match self.take(1)?[0] {
                DEFINE_STRING => {
                    let (id, string) = (self.length()?, self.string()?);
                    self.strings.insert(id, string);
                }
                DROP_STRING => {
                    let id = self.length()?;
                    self.strings.remove(&id);
                }
                b',' | b':' => {}
                token => return Ok(token),
            }
        }
    }

    fn value(&mut self, token: u8, depth: usize) -> Result<Node> {
        limits::check_count(depth, limits::NESTING, "levels of brackets")?;
        Ok(match token {
            b'[' => Node::List(self.items(b']', depth)?),
            b'{' => Node::Map(self.items(b'}', depth)?),
            NULL => Node::Null,
            BOOL => Node::Bool(self.take(1)?[0] != 0),
            FALSE | TRUE => Node::Bool(token == TRUE),
            STRING => Node::Text(self.string()?),
            USE_STRING => {
                let id = self.length()?;
                let string = self
                    .strings
                    .get(&id)
                    .ok_or_else(|| Error::damaged("a string is used before it is defined"))?;
                self.repeated += string.len();
                limits::Growth::PLAIN.check(self.repeated, self.length as u64)?;
                Node::Text(string.clone())
            }
            PACKED => self.packed(depth)?,
            _ => match scalar_of(token)? {
                Scalar::I64 => Node::Integer(i64::from_ne_bytes(self.native(8)?)),
                scalar if scalar.is_float() => Node::Real(self.number(scalar)?),
                scalar => Node::Integer(self.number(scalar)? as i64),
            },
        })
    }

    fn items(&mut self, close: u8, depth: usize) -> Result<Box<[Node]>> {
        let mut items = Vec::new();
        loop {
            match self.token()? {
                token if token == close => return Ok(items.into()),
                token => items.push(self.value(token, depth + 1)?),
            }
        }
    }

    fn packed(&mut self, depth: usize) -> Result<Node> {
        let (token, count) = (self.take(1)?[0], self.length()?);
        match token {
            BOOL => {
                let mut flags = Vec::new();
                while flags.len() < count {
                    let word = self.number(Scalar::U32)? as u32;
                    flags.extend(
                        (0..(count - flags.len()).min(32))
                            .map(|bit| Node::Bool(word >> bit & 1 == 1)),
                    );
                }
                Ok(flags.into())
            }
            STRING | USE_STRING => (0..count).map(|_| self.value(token, depth + 1)).collect(),
            _ => {
                let scalar = scalar_of(token)?;
                limits::check_stored(count.saturating_mul(scalar.size()), self.rest.len() as u64)?;
                Ok(Array::read_from(&mut self.rest, scalar, &[count], self.endian)?.into())
            }
        }
    }
}

fn scalar_of(token: u8) -> Result<Scalar> {
    let known = NUMBERS.iter().find(|(known, _)| *known == token);
    known
        .map(|(_, scalar)| *scalar)
        .ok_or_else(|| Error::damaged(format!("{token:#04x} is not a token of binary JSON")))
}

pub fn write(output: &mut dyn Write, root: &Node) -> Result<()> {
    output.write_all(MAGIC[0].0)?;
    write_node(output, root)
}

fn write_node(output: &mut dyn Write, node: &Node) -> Result<()> {
    let token = |scalar| {
        NUMBERS
            .iter()
            .find(|(_, known)| *known == scalar)
            .map(|(token, _)| *token)
    };
    match node {
        Node::Null => output.write_all(&[NULL])?,
        Node::Bool(value) => output.write_all(&[if *value { TRUE } else { FALSE }])?,
        Node::Integer(value) => {
            let fits =
                |(_, scalar): &&(u8, Scalar)| matches!(value >> (8 * scalar.size() - 1), 0 | -1);
            let (token, scalar) = NUMBERS.iter().find(fits).unwrap_or(&NUMBERS[3]);
            output.write_all(&[*token])?;
            output.write_all(&value.to_le_bytes()[..scalar.size()])?;
        }
        Node::Real(value) => {
            output.write_all(token(Scalar::F64).as_slice())?;
            output.write_all(&value.to_le_bytes())?;
        }
        Node::Text(string) => {
            output.write_all(&[STRING])?;
            write_length(output, string.len())?;
            output.write_all(string.as_bytes())?;
        }
        Node::List(items) | Node::Map(items) => {
            let [open, close] = if matches!(node, Node::Map(_)) {
                *b"{}"
            } else {
                *b"[]"
            };
            output.write_all(&[open])?;
            items.iter().try_for_each(|item| write_node(output, item))?;
            output.write_all(&[close])?;
        }
        Node::Packed(array) => match token(array.scalar()) {
            Some(token) => {
                output.write_all(&[PACKED, token])?;
                write_length(output, array.len())?;
                array.write_to(output)?;
            }
            None => write_node(output, &array.convert(Scalar::I64)?.into())?,
        },
    }
    Ok(())
}

fn write_length(output: &mut dyn Write, length: usize) -> io::Result<()> {
    let size = match length as u64 {
        0..=0xf0 => return output.write_all(&[length as u8]),
        0xf1..=0xffff => 2,
        0x1_0000..=0xffff_ffff => 4,
        _ => 8,
    };
    output.write_all(&[0xf0 + size])?;
    output.write_all(&(length as u64).to_le_bytes()[..size.into()])
}
