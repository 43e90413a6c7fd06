//! The header of an NRRD file, and the grid that it describes.

use std::io::{BufRead, Read};

use crate::read::Input;
use crate::{Error, Grid, Result, Transform, limits, text};

#[derive(Clone, Debug)]
pub struct Header {
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug)]
pub struct Line {
    /// As it came, in any encoding.
    pub text: Vec<u8>,
    /// The name, in lower case without spaces, and the value. Comments and `key:=value` have none.
    pub field: Option<(String, String)>,
}

impl Line {
    fn new(bytes: &[u8]) -> Self {
        let line = text::name(bytes);
        // A key may have colons of its own, as DICOM's do.
        let is_pair = line
            .split_once(":=")
            .is_some_and(|(key, _)| !key.contains(": "));
        let field = line
            .split_once(':')
            .filter(|_| !is_pair && !line.starts_with('#'));
        Self {
            text: bytes.to_vec(),
            field: field.map(|(name, value)| {
                (
                    name.to_lowercase().replace([' ', '\t'], ""),
                    value.trim().to_owned(),
                )
            }),
        }
    }
}

impl Header {
    /// Reads up to the blank line, after which the values start.
    pub fn read(input: &mut dyn Input) -> Result<Self> {
        let mut input = input.take(limits::HEADER_BYTES as u64);
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        if !line
            .strip_prefix(text::MARK)
            .unwrap_or(&line)
            .trim_ascii()
            .starts_with(b"NRRD000")
        {
            return Err(Error::damaged(
                "this is not an NRRD file: it does not start with NRRD000",
            ));
        }
        let mut header = Self { lines: Vec::new() };
        loop {
            line.clear();
            input.read_until(b'\n', &mut line)?;
            match line.trim_ascii() {
                [] => break,
                text => header.lines.push(Line::new(text)),
            }
        }
        let skips = |name| header.get(name).is_some_and(|skip| skip != "0");
        // Following the name of a data file would let one file read any other.
        if header.get("datafile").is_some() || skips("byteskip") || skips("lineskip") {
            return Err(Error::unsupported(
                "detached or offset data is not supported; make one file with `unu save -f nrrd`",
            ));
        }
        if !line.ends_with(b"\n") {
            return Err(Error::damaged(
                "no blank line ends the NRRD header within 1 MiB; its lines must end in LF or CRLF",
            ));
        }
        Ok(header)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let mut fields = self.lines.iter().flat_map(|line| &line.field);
        fields
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }

    pub fn require(&self, name: &str) -> Result<String> {
        self.get(name)
            .map(str::to_lowercase)
            .ok_or_else(|| Error::damaged(format!("the NRRD header has no `{name}`")))
    }

    /// The vectors such as `(1,0,0)` of a field, with `None` for `none`.
    fn vectors(&self, name: &str) -> Result<Vec<Option<[f64; 3]>>> {
        let (mut rest, mut vectors) = (self.get(name).unwrap_or(""), Vec::new());
        while !rest.is_empty() {
            let (vector, after) = match rest.strip_prefix('(').and_then(|rest| rest.split_once(')'))
            {
                Some((inside, after)) => {
                    let mut vector = [0.0; 3];
                    for (slot, word) in vector.iter_mut().zip(inside.split(',')) {
                        *slot = text::real(word.trim().as_bytes())?;
                    }
                    (Some(vector).filter(|vector| !vector[0].is_nan()), after)
                }
                None => (
                    None,
                    rest.strip_prefix("none").ok_or_else(|| {
                        Error::damaged("a vector in the NRRD header is malformed")
                    })?,
                ),
            };
            vectors.push(vector);
            rest = after.trim_start();
        }
        Ok(vectors)
    }

    /// The word of a field that is about `axis`.
    fn of_axis(&self, name: &str, axis: usize) -> Option<&str> {
        self.get(name)?.split_whitespace().nth(axis)
    }

    /// The grid, the axis along which its channels lie, and its transform.
    pub fn layout(&self) -> Result<(Grid, Option<usize>, Option<Transform>)> {
        let sizes = text::words(self.require("sizes")?.as_bytes())
            .map(text::count)
            .collect::<Result<Vec<_>>>()?;
        if sizes.is_empty() || text::count(self.require("dimension")?.as_bytes())? != sizes.len() {
            return Err(Error::damaged(
                "the NRRD header's `sizes` do not match its `dimension`",
            ));
        }
        limits::check_count(sizes.len(), limits::AXES, "axes")?;
        let directions = self.vectors("spacedirections")?;
        let is_channels = |&axis: &usize| {
            let kind = self.of_axis("kinds", axis).unwrap_or("none").to_lowercase();
            directions.get(axis) == Some(&None)
                || !["domain", "space", "time", "none", "???"].contains(&kind.as_str())
        };
        let channel_axis = [0, sizes.len() - 1]
            .into_iter()
            .find(is_channels)
            .or((sizes.len() == 4).then_some(0));
        let spatial: Vec<usize> = (0..sizes.len())
            .filter(|&axis| Some(axis) != channel_axis)
            .collect();
        if spatial.len() > 3 {
            return Err(Error::unsupported(
                "there are more axes than x, y, z and channels; save the array as .npy",
            ));
        }

        let number = |name, axis| {
            self.of_axis(name, axis)?
                .parse::<f64>()
                .ok()
                .filter(|value| value.is_finite())
        };
        let mut grid = Grid {
            size: [1; 3],
            channels: channel_axis.map_or(1, |axis| sizes[axis]),
        };
        let mut axes = Transform::IDENTITY.axes();
        let mut centre = self
            .vectors("spaceorigin")?
            .first()
            .copied()
            .flatten()
            .unwrap_or_default();
        for (slot, &axis) in spatial.iter().enumerate() {
            grid.size[slot] = sizes[axis];
            axes[slot][slot] = number("spacings", axis).unwrap_or(1.0);
            axes[slot] = directions
                .get(axis)
                .copied()
                .flatten()
                .unwrap_or(axes[slot]);
            if let Some(least) = number("axismins", axis) {
                let on_nodes = ["centers", "centerings"]
                    .iter()
                    .any(|name| self.of_axis(name, axis) == Some("node"));
                centre[slot] = least
                    + if on_nodes {
                        0.0
                    } else {
                        axes[slot][slot] / 2.0
                    };
            }
        }
        let placed = ["spacedirections", "spaceorigin", "spacings", "axismins"]
            .iter()
            .any(|name| self.get(name).is_some());
        let transform = Transform::new(axes, Transform::new(axes, centre).apply([-0.5; 3]));
        Ok((grid, channel_axis, placed.then_some(transform)))
    }
}
