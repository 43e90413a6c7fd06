//! `.cube`: a colour lookup table, as Adobe specifies it and as DaVinci Resolve writes it.
//!
//! A 3D table is a volume of RGB with red along x, and a 1D table is one row. The transform takes 0..1 to its domain.

use std::io::Write;

use kernbind_types::Scalar;

use crate::read::Input;
use crate::text::{self, Lines};
use crate::writing::Writing;
use crate::{Array, Document, Error, Field, Grid, Result, Transform};

#[derive(Default)]
struct Table {
    size: Option<[usize; 3]>,
    least: [f64; 3],
    most: Option<[f64; 3]>,
    numbers: Vec<f32>,
}

fn reals<'a, const COUNT: usize>(words: impl Iterator<Item = &'a [u8]>) -> Result<[f64; COUNT]> {
    let numbers: Vec<_> = words.map(text::real).collect::<Result<_>>()?;
    let wrong = |numbers: Vec<_>| {
        Error::damaged(format!("there are {} numbers, not {COUNT}", numbers.len()))
    };
    numbers.try_into().map_err(wrong)
}

impl Table {
    fn add(&mut self, line: &[u8]) -> Result<()> {
        let mut words = text::data_words(line);
        match &words.next().unwrap_or_default().to_ascii_uppercase()[..] {
            b"" | b"TITLE" => {}
            b"LUT_1D_SIZE" | b"LUT_3D_SIZE" if self.size.is_some() => {
                return Err(Error::unsupported(
                    "a 1D table before a 3D one is not supported; export them as one 3D table",
                ));
            }
            b"LUT_1D_SIZE" => {
                self.size = Some([text::count(words.next().unwrap_or_default())?, 1, 1])
            }
            b"LUT_3D_SIZE" => self.size = Some([text::count(words.next().unwrap_or_default())?; 3]),
            b"DOMAIN_MIN" => self.least = reals(words)?,
            b"DOMAIN_MAX" => self.most = Some(reals(words)?),
            b"LUT_1D_INPUT_RANGE" | b"LUT_3D_INPUT_RANGE" => {
                let [least, most] = reals(words)?;
                (self.least, self.most) = ([least; 3], Some([most; 3]));
            }
            keyword @ [b'L', b'U', b'T', ..] => {
                return Err(Error::unsupported(format!(
                    "{} is not supported; export a table for full-range data",
                    text::quote(keyword)
                )));
            }
            _ => self
                .numbers
                .extend(reals::<3>(text::data_words(line))?.map(|number| number as f32)),
        }
        Ok(())
    }
}

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let (text, mut table) = (text::read(input)?, Table::default());
    let mut lines = Lines::new(&text);
    while let Some(line) = lines.next() {
        table.add(line).map_err(|error| lines.blame(error))?;
    }
    let size = table.size.filter(|size| size[0] >= 2);
    let size =
        size.ok_or_else(|| Error::damaged("it has no LUT_3D_SIZE or LUT_1D_SIZE of 2 or more"))?;
    let (found, expected) = (
        table.numbers.len() / 3,
        size.into_iter().fold(1, usize::saturating_mul),
    );
    if found != expected {
        return Err(Error::damaged(format!(
            "it has {found} colours, and its size calls for {expected}"
        )));
    }
    let sides = [0, 1, 2].map(|axis| table.most.unwrap_or([1.0; 3])[axis] - table.least[axis]);
    let domain = Transform::of_voxels(sides, table.least)
        .map_err(|_| Error::damaged("its domain is empty"))?;
    let grid = Grid { size, channels: 3 };
    let mut field = Field::new_grid("", grid, Array::from_vec(&grid.shape(), table.numbers)?)?;
    field.transform = Some(domain).filter(|domain| *domain != Transform::IDENTITY);
    let mut document = Document::default();
    document.fields.push(field);
    Ok(document)
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let field = writing.only_field(document)?;
    match field.grid.map(|grid| (grid.size, grid.channels)) {
        Some(([length @ (2..), 1, 1], 3)) => writeln!(output, "LUT_1D_SIZE {length}")?,
        Some(([x @ (2..), y, z], 3)) if [y, z] == [x, x] => writeln!(output, "LUT_3D_SIZE {x}")?,
        _ => {
            return Err(Error::mismatch(
                "a .cube file holds a row or a cube of RGB colours; save this as .npy or .nrrd",
            ));
        }
    }
    if let Some(domain) = field
        .transform
        .filter(|domain| *domain != Transform::IDENTITY)
    {
        for (keyword, end) in [("DOMAIN_MIN", 0.0), ("DOMAIN_MAX", 1.0)] {
            let [red, green, blue] = domain.apply([end; 3]);
            writeln!(output, "{keyword} {red} {green} {blue}")?;
        }
    }
    let (numbers, mut line) = (field.numbers_as(Scalar::F32)?, Vec::new());
    for index in 0..numbers.len() {
        text::push_number(&mut line, &numbers, index);
        line.push(if index % 3 == 2 { b'\n' } else { b' ' });
    }
    Ok(output.write_all(&line)?)
}
