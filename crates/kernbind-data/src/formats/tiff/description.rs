//! The description in which ImageJ, OME or tifffile says what the pages are, and how large a voxel is.

use std::fmt::Write;

use kernbind_types::Scalar;
use tiff::tags::Type;

use super::page::Page;
use super::{DESCRIPTION, Tags, ome};
use crate::meaning::unit_symbol;
use crate::writing::Writing;
use crate::{Axis, Field, Grid, Stack, Transform};

const RESOLUTIONS: [u16; 2] = [282, 283];
/// ImageJ's keys for the lengths of its axes, the slowest first.
const IMAGEJ_AXES: [(&str, Axis); 3] = [
    ("frames", Axis::Time),
    ("slices", Axis::Slice),
    ("channels", Axis::Channel),
];

#[derive(Default)]
pub struct Description {
    /// How many pages it says there are.
    pub pages: Option<usize>,
    /// Why its axes cannot be used, if they cannot.
    pub doubt: Option<String>,
    pub stack: Option<Stack>,
    pub transform: Option<Transform>,
    pub unit: Option<String>,
}

impl Description {
    /// That among `tags`, which are those of `page`.
    pub fn of(tags: &Tags, page: Page) -> Self {
        let text = tags.text(DESCRIPTION).unwrap_or_default();
        let found = match text {
            _ if tags.is_imagej() => Some(Self::of_imagej(&text, tags)),
            _ if text.starts_with('{') => Self::of_tifffile(&text, page),
            _ => ome::read(&text, page),
        };
        found.unwrap_or_default()
    }

    fn of_imagej(text: &str, tags: &Tags) -> Self {
        let value = |key: &str| {
            text.lines()
                .find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
        };
        let count = |key: &str| value(key)?.trim().parse::<usize>().ok();
        let number = |key: &str| value(key)?.trim().parse::<f64>().ok();
        let unit = value("unit").and_then(|unit| unit_symbol(unit.trim()));
        let side = |tag: u16| match tags.numbers::<u32>(tag, Type::RATIONAL)[..] {
            [pixels, length] => f64::from(length) / f64::from(pixels),
            _ => 1.0,
        };
        let sides = [
            side(RESOLUTIONS[0]),
            side(RESOLUTIONS[1]),
            number("spacing").map_or(1.0, f64::abs),
        ];
        let mut stack = Stack::new(IMAGEJ_AXES.map(|(key, axis)| (axis, count(key).unwrap_or(1))));
        if let Some(stack) = &mut stack {
            stack.interval = number("finterval").zip(unit_symbol(value("tunit").unwrap_or("s")));
        }
        let is_calibrated = unit.is_some() || value("spacing").is_some();
        Self {
            pages: count("images"),
            doubt: None,
            stack,
            transform: Transform::of_voxels(sides, [0.0; 3])
                .ok()
                .filter(|_| is_calibrated),
            unit,
        }
    }

    /// Axes that have no letter are times, but for the last, which is z.
    fn of_tifffile(text: &str, page: Page) -> Option<Self> {
        let json: serde_json::Value = serde_json::from_str(text).ok()?;
        let mut shape: Vec<usize> = serde_json::from_value(json.get("shape")?.clone()).ok()?;
        let mut numbers = 1_usize;
        while numbers < page.width * page.height * page.channels {
            numbers = numbers.checked_mul(shape.pop()?)?;
        }
        let letters = json["axes"].as_str().unwrap_or_default();
        let named = letters
            .chars()
            .map(Axis::called)
            .chain(std::iter::repeat(None));
        let mut axes = Vec::<(Axis, usize)>::new();
        for (number, (&length, axis)) in shape.iter().zip(named).enumerate() {
            let is_last = number + 1 == shape.len() && !letters.contains('Z');
            match (
                axis.unwrap_or(if is_last { Axis::Slice } else { Axis::Time }),
                axes.last_mut(),
            ) {
                (axis, Some(last)) if last.0 == axis => last.1 = last.1.checked_mul(length)?,
                (axis, _) => axes.push((axis, length)),
            }
        }
        let stack = Stack::new(axes);
        let is_truncated = json["truncated"] == true;
        Some(Self {
            pages: stack.as_ref().map(Stack::pages).filter(|_| is_truncated),
            stack,
            ..Self::default()
        })
    }
}

impl Tags {
    pub(super) fn is_imagej(&self) -> bool {
        self.text(DESCRIPTION)
            .is_some_and(|text| text.starts_with("ImageJ="))
    }

    /// Makes the description true of `field`, which is written as `grid` of `scalar`. Its readers would believe it over the other tags.
    pub(super) fn describe(
        &mut self,
        field: &Field,
        grid: Grid,
        scalar: Scalar,
        writing: &mut Writing,
    ) {
        let (text, source) = (
            self.text(DESCRIPTION).unwrap_or_default(),
            field.source.as_ref(),
        );
        let is_same = !self.is_rearranged
            && source.is_some_and(|source| source.grid == Some(grid))
            && self.described == field.transform;
        let is_same_type = source.is_some_and(|source| source.scalar == scalar);
        let name = writing.file_name.to_lowercase();
        let (is_ome, wants_ome) = (
            text.contains("<OME"),
            name.rsplit('.').nth(1) == Some("ome"),
        );
        let transform = field
            .transform
            .filter(|own| !self.is_georeferenced() && *own != Transform::IDENTITY);
        let has_meaning = transform.is_some() || field.stack().is_some();
        let is_layout = is_ome
            || self.is_imagej()
            || ["\"shape\"", "shape=("]
                .iter()
                .any(|mark| text.contains(mark));
        let suits_imagej = matches!(
            (scalar, grid.channels),
            (Scalar::U8 | Scalar::U16 | Scalar::I16 | Scalar::F32, 1) | (Scalar::U8, 3)
        );
        let new = match () {
            _ if is_same && is_ome => ome::retyped(&text, scalar),
            _ if is_same && is_layout && !wants_ome && (is_same_type || !self.is_imagej()) => {
                Some(text.clone())
            }
            _ if self.is_imagej() && suits_imagej && !wants_ome => {
                Some(self.imagej(&text, field, grid))
            }
            _ if is_ome || wants_ome || has_meaning => ome::write(field, grid, scalar, transform),
            _ => None,
        };
        match (&new, transform) {
            (None, Some(_)) => writing.leave_out("the voxel transform"),
            (_, Some(own)) if !own.is_upright() || own.apply([0.0; 3]) != [0.0; 3] => {
                writing.leave_out("the voxel transform, but for the voxel size")
            }
            _ => {}
        }
        if new.is_none() && field.stack().is_some() {
            writing.leave_out("which slices are channels and times");
        } else if is_ome && !is_same {
            writing.warn("its OME metadata is written anew, with only its axes, voxel size and channels' names".to_owned());
        }
        match new {
            Some(new) if new == text => {}
            Some(new) => self.set_text(DESCRIPTION, &new),
            None if is_layout => drop(self.kept.remove(&DESCRIPTION)),
            None => {}
        }
    }

    /// The `old` description of ImageJ's, for `field`.
    fn imagej(&mut self, old: &str, field: &Field, grid: Grid) -> String {
        let stale = [
            "images",
            "frames",
            "slices",
            "channels",
            "hyperstack",
            "spacing",
            "min",
            "max",
        ];
        let kept = old
            .lines()
            .filter(|line| !stale.contains(&line.split('=').next().unwrap_or_default()));
        let mut text: String = kept.map(|line| format!("{line}\n")).collect();
        let _ = writeln!(text, "images={}", grid.size[2]);
        let _ = match field.stack() {
            Some(stack) => {
                let long = IMAGEJ_AXES.into_iter().filter(|own| stack.count(own.1) > 1);
                text.extend(long.map(|(key, axis)| format!("{key}={}\n", stack.count(axis))));
                writeln!(text, "hyperstack=true")
            }
            None => writeln!(text, "slices={}", grid.size[2]),
        };
        if let Some(sides) = field
            .transform
            .filter(|_| !self.is_georeferenced())
            .map(|own| own.voxel_size())
        {
            let _ = writeln!(text, "spacing={}", sides[2]);
            for (tag, side) in RESOLUTIONS.into_iter().zip(sides) {
                // As many digits as a fraction of two 32-bit numbers can have.
                let pixels = (1e9 / side.max(1.0)).round();
                self.set_numbers(
                    tag,
                    Type::RATIONAL,
                    &[pixels as u32, (pixels * side).round() as u32],
                );
            }
        }
        text
    }
}
