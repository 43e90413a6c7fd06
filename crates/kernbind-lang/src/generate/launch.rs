//! Chooses how elements are dealt to work-items, and writes the entry that does it.

use super::arguments::Arguments;
use super::placement::{Storage, Write};
use super::template::Values;
use super::{ENTRY, Generator, frame};

/// Work-items in a group on a GPU.
const GROUP: usize = 256;
/// Below this many elements, a GPU needs a work-item for each to keep busy.
const LARGE: usize = 1 << 20;
/// Above this many tokens, repeating the body for several elements costs more than it saves.
const LONG_BODY: usize = 800;
/// The longest run of elements for one CPU work-item.
const LONGEST_RUN: usize = 16384;

/// The shape of a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// Work-items along each axis.
    pub range: Vec<usize>,
    /// Work-items in a group, unless the kernel or the device decides.
    pub group: Option<usize>,
    /// Elements for each work-item.
    pub each: usize,
}

impl Geometry {
    fn line(items: usize, group: usize, each: usize) -> Self {
        Self {
            range: vec![items.next_multiple_of(group)],
            group: Some(group),
            each,
        }
    }

    /// The range for a workset of `length` elements.
    pub fn workset_range(&self, length: usize) -> usize {
        length
            .div_ceil(self.each)
            .next_multiple_of(self.group.unwrap_or(1))
    }
}

/// The code that starts the kernel.
pub(super) struct Entry {
    /// The whole entry, or for a grouped kernel the start that its body goes on from.
    pub code: String,
    pub geometry: Geometry,
}

impl Generator<'_> {
    pub(super) fn entry(&self, arguments: &Arguments) -> Entry {
        let domain = self.placement.domain;
        let fresh = || {
            (0..self.kernel.bindings.len()).filter(|&number| {
                self.owner(number) == number && matches!(self.place(number).write, Write::Fresh(_))
            })
        };
        let each_fresh = |line: &str| {
            fresh()
                .map(|number| line.replace("NAME", &self.kernel.bindings[number].name))
                .collect::<Vec<_>>()
        };
        let frame = fresh().find_map(|number| match self.place(number).write {
            Write::Fresh(Storage::Rgb(layout)) => Some((number, layout)),
            _ => None,
        });
        let mut values = frame
            .map(|(number, _)| self.binding_values(number))
            .unwrap_or_default();
        self.describe_domain(&mut values);
        values
            .set("ENTRY", ENTRY)
            .set("ATTRIBUTES", self.attributes())
            .set(
                "PARAMETERS",
                if arguments.slots.is_empty() {
                    "void".to_owned()
                } else {
                    arguments.parameters.join(",\n")
                },
            )
            .lines(
                "VALUES",
                if arguments.values.is_empty() {
                    vec!["0".to_owned()]
                } else {
                    arguments.values.clone()
                },
            )
            .lines("BEFORE", each_fresh("kb->NAME_written = false;"))
            .lines(
                "AFTER",
                each_fresh("if (!kb->NAME_written) at_NAME_keep(kb, kb->x, kb->y, kb->z);"),
            )
            .lines("WRITTEN", each_fresh("kb->NAME_written = true;"))
            .set(
                "BEGIN",
                if self.has_worksets() {
                    "kb->begin + "
                } else {
                    ""
                },
            )
            .set(
                "COUNT",
                if self.has_worksets() {
                    "kb->length".to_owned()
                } else {
                    domain.count().to_string()
                },
            );

        let mut templates = vec![
            include_str!("templates/element.cl"),
            "\n",
            include_str!("templates/entry.cl"),
        ];
        let (launch, geometry) = if self.block.grouped {
            templates.drain(..2);
            let range = domain.size()[..domain.dimensions()].to_vec();
            (
                include_str!("templates/launch_grouped.cl"),
                Geometry {
                    range,
                    group: None,
                    each: 1,
                },
            )
        } else if let Some((number, layout)) = frame {
            frame::describe_writing(&mut values, &layout, &self.kernel.bindings[number].name);
            let edits = matches!(self.place(number).storage, Storage::Rgb(read) if read.format == layout.format);
            values.flag("EDITS", edits);
            templates.splice(2..2, [include_str!("templates/chroma_block.cl"), "\n"]);
            let [columns, rows] = layout.format.chroma_size();
            let geometry = match self.placement.target.cpu {
                true => Geometry::line(
                    rows,
                    1,
                    layout.format.size[0] * layout.format.subsampling[1],
                ),
                false => Geometry::line(
                    columns * rows,
                    self.group(),
                    layout.format.subsampling.iter().product(),
                ),
            };
            (include_str!("templates/launch_chroma.cl"), geometry)
        } else {
            self.deal(&mut values)
        };
        values.set("EACH", geometry.each).set("GROUP", self.group());
        templates.push(launch);
        Entry {
            code: templates
                .into_iter()
                .map(|template| values.fill(template))
                .collect(),
            geometry,
        }
    }

    fn group(&self) -> usize {
        GROUP.min(self.placement.target.max_group)
    }

    /// The launch for a kernel that does not care which work-item has which element.
    fn deal(&self, values: &mut Values) -> (&'static str, Geometry) {
        let (domain, target) = (self.placement.domain, self.placement.target);
        let ([width, height, depth], count) = (domain.size(), domain.count());
        let is_line = height * depth == 1;
        let short = self.kernel.code.indices_within(&self.block.reached).count() < LONG_BODY;
        let several = self.optimizes() && short && count >= LARGE && !self.has_worksets();
        values.flag("LINE", is_line);
        if self.optimizes() && target.cpu && is_line {
            let each = (count / (8 * target.compute_units))
                .next_power_of_two()
                .clamp(256, LONGEST_RUN);
            (
                include_str!("templates/launch_runs.cl"),
                Geometry::line(count.div_ceil(each), 1, each),
            )
        } else if self.optimizes() && target.cpu {
            let margin = Some(self.stencil_reach())
                .filter(|reach| width > 4 * reach)
                .unwrap_or(0);
            values.set("MARGIN", margin).flag("MARGIN", margin > 0);
            (
                include_str!("templates/launch_rows.cl"),
                Geometry::line(height * depth, 1, width),
            )
        } else if several && is_line {
            let each = 4;
            let items = count.div_ceil(each * self.group()) * self.group();
            (
                include_str!("templates/launch_strided.cl"),
                Geometry::line(items, self.group(), each),
            )
        } else if several && height >= 16 {
            let each = if self.stencil_reach() > 0 { 8 } else { 4 };
            let strips = height.div_ceil(each);
            values
                .set("STRIPS", strips)
                .set("ITEMS", width * strips * depth)
                .flag("RAGGED", height % each != 0);
            (
                include_str!("templates/launch_columns.cl"),
                Geometry::line(width * strips * depth, self.group(), each),
            )
        } else {
            (
                include_str!("templates/launch_plain.cl"),
                Geometry::line(count, self.group(), 1),
            )
        }
    }

    /// The `__attribute__((...))` before a grouped kernel's body, which must move to the entry.
    fn attributes(&self) -> String {
        let tokens = &self.kernel.code.tokens;
        let head = self.kernel.code.items[self.block.item].tokens.start..self.body();
        let attributes =
            head.filter(|&index| self.block.grouped && tokens[index].is("__attribute__"));
        let spelled = attributes.filter_map(|index| {
            Some(crate::syntax::spell(
                &tokens[index..=tokens.closing(index + 1)?],
            ))
        });
        spelled.map(|attribute| attribute + " ").collect()
    }
}
