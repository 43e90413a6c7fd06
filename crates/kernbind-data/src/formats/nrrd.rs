//! NRRD volumes: a text header, a blank line, and raw, gzipped or text values.

use std::io::{BufRead, Read, Write};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use kernbind_types::Scalar;

use super::FormatTags;
use crate::number::Endian;
use crate::read::Input;
use crate::write::Writing;
use crate::{
    Array, Document, Error, Field, Format, Grid, Result, Transform, depth, limits, picture,
    strided, text,
};

/// Each type's names, the one that is written first.
const TYPES: [(Scalar, &str); 10] = [
    (Scalar::F32, "float"),
    (Scalar::F64, "double"),
    (Scalar::I8, "int8,signed char"),
    (Scalar::U8, "uint8,uchar,unsigned char"),
    (Scalar::I16, "int16,short,signed short"),
    (Scalar::U16, "uint16,ushort,unsigned short"),
    (Scalar::I32, "int32,int,signed int"),
    (Scalar::U32, "uint32,uint,unsigned int"),
    (Scalar::I64, "int64,longlong,long long,signed long long"),
    (Scalar::U64, "uint64,ulonglong,unsigned long long"),
];

/// The fields that tell how the values are stored, or what they were.
const STORAGE: [&str; 7] = [
    "type", "endian", "encoding", "min", "max", "byteskip", "lineskip",
];
/// The fields that stay true at another size.
const GENERAL: [&str; 2] = ["content", "sampleunits"];
/// The fields that stay true at another size if the space has a name.
const SPACE: [&str; 3] = ["space", "spaceunits", "measurementframe"];

/// The header's lines, and how they were understood.
#[derive(Clone, Debug)]
pub struct Tags {
    header: Header,
    transform: Option<Transform>,
    channels_last: bool,
}

#[derive(Clone, Debug)]
struct Header(Vec<String>);

impl Header {
    fn read(input: &mut dyn Input) -> Result<Self> {
        let mut input = input.take(limits::HEADER_BYTES as u64);
        let mut lines = Vec::new();
        loop {
            let mut line = Vec::new();
            input.read_until(b'\n', &mut line)?;
            let line = text::name(
                line.strip_prefix("\u{feff}".as_bytes())
                    .unwrap_or(&line)
                    .trim_ascii(),
            );
            if lines.is_empty() && !line.starts_with("NRRD000") {
                return Err(Error::damaged(
                    "this is not an NRRD file: it does not start with NRRD000",
                ));
            }
            if line.is_empty() {
                return Ok(Self(lines.split_off(1)));
            }
            lines.push(line);
        }
    }

    /// A field line's name, in lower case without spaces, and its value.
    fn split(line: &str) -> Option<(String, &str)> {
        let (name, value) = line
            .split_once(':')
            .filter(|(name, value)| !name.starts_with('#') && !value.starts_with('='))?;
        Some((name.to_lowercase().replace(' ', ""), value.trim()))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .filter_map(|line| Self::split(line))
            .find(|(known, _)| known == name)
            .map(|(_, value)| value)
    }

    fn require(&self, name: &str) -> Result<String> {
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
    fn layout(&self) -> Result<(Grid, Option<usize>, Option<Transform>)> {
        let sizes = text::words(self.require("sizes")?.as_bytes())
            .map(text::count)
            .collect::<Result<Vec<_>>>()?;
        if sizes.is_empty() || text::count(self.require("dimension")?.as_bytes())? != sizes.len() {
            return Err(Error::damaged(
                "the NRRD header's `sizes` do not match its `dimension`",
            ));
        }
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

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let header = Header::read(input)?;
    if header.get("datafile").is_some()
        || ["byteskip", "lineskip"]
            .iter()
            .any(|name| header.get(name).is_some_and(|skip| skip != "0"))
    {
        return Err(Error::unsupported(
            "detached or offset data is not supported; make one file with `unu save -f nrrd`",
        ));
    }
    let type_name = header.require("type")?;
    let plain_name = type_name
        .trim_end_matches("_t")
        .replace("short int", "short")
        .replace("long int", "long");
    let &(scalar, _) = TYPES
        .iter()
        .find(|(_, names)| names.split(',').any(|name| name == plain_name))
        .ok_or_else(|| {
            Error::unsupported(format!(
                "the NRRD type {} is not supported",
                text::quote(type_name.as_bytes())
            ))
        })?;
    let (grid, channel_axis, transform) = header.layout()?;
    let (shape, length) = (grid.shape(), input.remaining()?);
    let size = Array::byte_size(scalar, &shape)?;
    let endian = if header
        .get("endian")
        .is_some_and(|order| order.eq_ignore_ascii_case("big"))
    {
        Endian::Big
    } else {
        Endian::Little
    };

    let mut array = match header.require("encoding")?.as_str() {
        "raw" => {
            limits::check_stored(size, length)?;
            Array::read_from(input, scalar, &shape, endian)?
        }
        "gzip" | "gz" => {
            limits::check_unpacked(size, length)?;
            let mut unpacked = MultiGzDecoder::new(input);
            let array = Array::read_from(&mut unpacked, scalar, &shape, endian)?;
            // The checksum is compared only when the end is reached.
            unpacked.take(1).read_to_end(&mut Vec::new())?;
            array
        }
        "ascii" | "text" | "txt" => {
            let mut bytes = Vec::new();
            for word in input
                .rest()?
                .split(|&byte| byte == b',')
                .flat_map(text::words)
            {
                text::parse_into(word, scalar, &mut bytes)?;
            }
            if bytes.len() != size {
                let [promised, held] = [size, bytes.len()].map(|bytes| bytes / scalar.size());
                return Err(Error::damaged(format!(
                    "the header promises {promised} values, but {held} follow"
                )));
            }
            Array::from_bytes(scalar, bytes)?
        }
        other => {
            return Err(Error::unsupported(format!(
                "the encoding {} is not supported; save the volume as raw or gzip",
                text::quote(other.as_bytes())
            )));
        }
    };
    let channels_last = channel_axis.is_some_and(|axis| axis > 0);
    if channels_last {
        array = strided::transpose(&array, grid.channels)?;
    }
    let own = FormatTags::Nrrd(Tags {
        header,
        transform,
        channels_last,
    });
    let field = Field {
        transform,
        ..Field::new_grid("", grid, array)?
    };
    Ok(Document::new([field.stored_with(
        Format::Nrrd,
        picture::Tags {
            own,
            ..Default::default()
        },
    )]))
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let field = writing.only_field(document)?;
    let grid = picture::grid_of(field, false)?;
    let mut array = depth::store(field, None, &TYPES.map(|(scalar, _)| scalar), writing)?.array;
    let source = field
        .source
        .as_ref()
        .and_then(|source| match &source.tags.own {
            FormatTags::Nrrd(tags) => Some((
                tags,
                source.grid == Some(grid) && tags.transform == field.transform,
            )),
            _ => None,
        });
    let same_layout = source.is_some_and(|(_, same)| same);
    let gzip = source
        .and_then(|(tags, _)| tags.header.get("encoding"))
        .is_some_and(|name| name.starts_with("gz"));

    let names = TYPES
        .iter()
        .find(|(scalar, _)| *scalar == array.scalar())
        .map_or("", |(_, names)| names);
    writeln!(
        output,
        "NRRD0005\ntype: {}",
        names.split(',').next().unwrap_or(names)
    )?;
    let has_space = source.is_some_and(|(tags, _)| tags.header.get("space").is_some());
    let stays = |name: &str| {
        same_layout && !STORAGE.contains(&name)
            || GENERAL.contains(&name)
            || has_space && SPACE.contains(&name)
    };
    for line in source.iter().flat_map(|(tags, _)| &tags.header.0) {
        if Header::split(line).is_none_or(|(name, _)| stays(&name)) {
            writeln!(output, "{line}")?;
        }
    }
    match source {
        Some((tags, true)) if tags.channels_last => {
            array = strided::transpose(&array, grid.cells())?
        }
        Some((_, true)) => {}
        _ => write_layout(output, grid, field.transform, has_space)?,
    }
    writeln!(
        output,
        "endian: little\nencoding: {}\n",
        if gzip { "gzip" } else { "raw" }
    )?;
    if !gzip {
        return array.write_to(output, Endian::Little);
    }
    let mut packer = GzEncoder::new(output, Compression::fast());
    array.write_to(&mut packer, Endian::Little)?;
    packer.finish()?;
    Ok(())
}

fn write_layout(
    output: &mut dyn Write,
    grid: Grid,
    transform: Option<Transform>,
    has_space: bool,
) -> Result<()> {
    let [x, y, z] = grid.size;
    let (dimension, channels, kind, direction) = match grid.channels {
        1 => (3, String::new(), "", ""),
        count => (4, format!("{count} "), "vector ", "none "),
    };
    writeln!(
        output,
        "dimension: {dimension}\nsizes: {channels}{x} {y} {z}\nkinds: {kind}domain domain domain"
    )?;
    if let Some(transform) = transform {
        let vector = |[x, y, z]: [f64; 3]| format!("({x:?},{y:?},{z:?})");
        if !has_space {
            writeln!(output, "space dimension: 3")?;
        }
        writeln!(
            output,
            "space directions: {direction}{}",
            transform.axes().map(vector).join(" ")
        )?;
        writeln!(
            output,
            "space origin: {}",
            vector(transform.apply([0.5; 3]))
        )?;
    }
    Ok(())
}
