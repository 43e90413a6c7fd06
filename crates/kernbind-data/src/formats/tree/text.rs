//! The tree as JSON text.

use std::io::Write;

use super::Node;
use crate::{Array, Error, Result, limits, text};

pub fn parse(bytes: &[u8]) -> Result<Node> {
    let mut parser = Parser {
        rest: bytes,
        stack: Vec::new(),
    };
    let result = parser.value(0).and_then(|root| match parser.peek() {
        None => Ok(root),
        Some(_) => Err(parser.expected("the end of the file")),
    });
    result.map_err(|error| {
        let line = 1 + bytes[..bytes.len() - parser.rest.len()]
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count();
        error.at(format_args!("line {line}"))
    })
}

struct Parser<'a> {
    rest: &'a [u8],
    /// The items of all unfinished lists, so that each list is allocated once, at its size.
    stack: Vec<Node>,
}

impl Parser<'_> {
    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied()
    }

    fn accept(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.rest.split_off_first().is_some()
    }

    fn expected(&self, what: &str) -> Error {
        match text::words(self.rest).next() {
            Some(found) => Error::damaged(format!("expected {what}, not {}", text::quote(found))),
            None => {
                Error::damaged("the file ends too early; it may have been cut short while copying")
            }
        }
    }

    fn value(&mut self, depth: usize) -> Result<Node> {
        limits::check_count(depth, limits::NESTING, "levels of brackets")?;
        if self.accept(b'[') {
            return Ok(Node::List(self.items(b']', depth)?));
        }
        if self.accept(b'{') {
            return Ok(Node::Map(self.items(b'}', depth)?));
        }
        if self.peek() == Some(b'"') {
            return self.string();
        }
        let length = self
            .rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        let (word, rest) = self.rest.split_at(length);
        let is_whole = word != b"-0"
            && word
                .iter()
                .all(|&byte| byte.is_ascii_digit() || byte == b'-');
        let node = match word {
            b"null" => Node::Null,
            b"true" => Node::Bool(true),
            b"false" => Node::Bool(false),
            [_, ..] if is_whole && let Ok(value) = text::integer(word) => Node::Integer(value),
            _ => Node::Real(text::real(word).map_err(|_| self.expected("a value"))?),
        };
        self.rest = rest;
        Ok(node)
    }

    fn items(&mut self, close: u8, depth: usize) -> Result<Box<[Node]>> {
        let start = self.stack.len();
        while !self.accept(close) {
            if close == b'}' {
                let key = self.string()?;
                self.stack.push(key);
                if !self.accept(b':') {
                    return Err(self.expected("`:`"));
                }
            }
            let value = self.value(depth + 1)?;
            self.stack.push(value);
            if !self.accept(b',') && self.peek() != Some(close) {
                return Err(self.expected("`,` or a closing bracket"));
            }
        }
        Ok(self.stack.drain(start..).collect())
    }

    fn string(&mut self) -> Result<Node> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string"));
        }
        let mut escaped = false;
        let is_end = |&byte: &u8| {
            let ends = !escaped && byte == b'"';
            escaped = !escaped && byte == b'\\';
            ends
        };
        let length = self.rest[1..]
            .iter()
            .position(is_end)
            .ok_or_else(|| Error::damaged("a string is never closed"))?;
        let (quoted, rest) = self.rest.split_at(length + 2);
        let string: String = serde_json::from_str(&text::name(quoted))
            .map_err(|_| self.expected("a valid string"))?;
        self.rest = rest;
        Ok(string.as_str().into())
    }
}

/// Writes `root`. In `strict` JSON, NaN and the infinities are null.
pub fn write(output: &mut dyn Write, root: &Node, strict: bool) -> Result<()> {
    let mut printer = Printer {
        output,
        pending: Vec::new(),
        strict,
    };
    printer.node(root, 0)?;
    printer.pending.push(b'\n');
    Ok(printer.output.write_all(&printer.pending)?)
}

struct Printer<'a> {
    output: &'a mut dyn Write,
    pending: Vec<u8>,
    strict: bool,
}

impl Printer<'_> {
    fn node(&mut self, node: &Node, depth: usize) -> Result<()> {
        match node {
            Node::Null => self.pending.extend(b"null"),
            Node::Bool(value) => write!(self.pending, "{value}")?,
            Node::Integer(value) => text::push_integer(&mut self.pending, *value),
            Node::Real(value) if value.is_finite() => text::push_real(&mut self.pending, *value),
            Node::Real(value) => self.not_finite(*value)?,
            Node::Text(string) => {
                serde_json::to_writer(&mut self.pending, &**string).map_err(std::io::Error::from)?
            }
            Node::Packed(array) => self.array(array, 0, &mut 0)?,
            Node::List(items) | Node::Map(items) => {
                let is_map = matches!(node, Node::Map(_));
                let is_record =
                    is_map || items.len() % 2 == 0 && node.entries().count() * 2 == items.len();
                let one_line = depth > 0 && items.iter().all(|item| item.items().is_empty())
                    || items.is_empty();
                self.pending.push(if is_map { b'{' } else { b'[' });
                for (index, item) in items.iter().enumerate() {
                    let follows_key = is_record && index % 2 == 1;
                    if index > 0 {
                        self.pending.extend(if is_map && follows_key {
                            &b": "[..]
                        } else {
                            b","
                        });
                    }
                    if !one_line && !follows_key {
                        self.new_line(depth + 1);
                    }
                    self.node(item, depth + 1)?;
                }
                if !one_line {
                    self.new_line(depth);
                }
                self.pending.push(if is_map { b'}' } else { b']' });
            }
        }
        self.drain()
    }

    /// Prints the part of `array` that starts at `next` and spans the axes from `axis` on.
    fn array(&mut self, array: &Array, axis: usize, next: &mut usize) -> Result<()> {
        let Some(&length) = array.shape().get(axis) else {
            match array.get(*next) {
                value if value.is_finite() => text::push_number(&mut self.pending, array, *next),
                value => self.not_finite(value)?,
            }
            *next += 1;
            return Ok(());
        };
        self.pending.push(b'[');
        for index in 0..length {
            if index > 0 {
                self.pending.push(b',');
            }
            self.array(array, axis + 1, next)?;
            self.drain()?;
        }
        self.pending.push(b']');
        Ok(())
    }

    fn not_finite(&mut self, value: f64) -> Result<()> {
        let word = if self.strict {
            "null".to_owned()
        } else {
            value.to_string().to_lowercase()
        };
        Ok(write!(self.pending, "{word}")?)
    }

    fn new_line(&mut self, depth: usize) {
        self.pending.push(b'\n');
        self.pending.resize(self.pending.len() + 2 * depth, b' ');
    }

    fn drain(&mut self) -> Result<()> {
        if self.pending.len() >= 1 << 18 {
            self.output.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }
}
