//! Chooses how elements are distributed over work-items, and writes the entry that does it.

use kernbind_types::FrameLayout;

use super::arguments::Arguments;
use super::placement::{Storage, Write};
use super::template::Values;
use super::{Generator, flat, frame};
use crate::remark::Remarks;

/// Work-items in a group on a GPU.
const GROUP: usize = 256;
/// Below this many elements, a GPU needs a work-item for each to keep busy.
const LARGE: usize = 1 << 20;
/// Above this many nodes, repeating the body for several elements costs more than it saves.
const LONG_BODY: usize = 800;
/// A read from further away than this is not part of a stencil.
const LONGEST_RADIUS: usize = 8;
/// The longest run of elements for one CPU work-item.
const LONGEST_RUN: usize = 16384;
/// Runs of so many four-byte numbers share no cache line.
const CACHE_LINE: usize = 16;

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
    pub(crate) fn line(items: usize, group: usize, each: usize) -> Self {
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

/// What the shape of a launch depends on, besides its data's size.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    /// How many elements around its own it reads.
    radius: usize,
    nodes: usize,
    /// The size of its widest element.
    element_bytes: usize,
}

impl Traits {
    /// That of this code followed by `next`.
    pub fn then(self, next: Self) -> Self {
        Self {
            radius: self.radius.max(next.radius),
            nodes: self.nodes + next.nodes,
            element_bytes: self.element_bytes.max(next.element_bytes),
        }
    }
}

/// The code that starts the kernel.
pub(super) struct Entry {
    /// The whole entry, or for a grouped kernel the start that its body goes on from.
    pub code: String,
    pub geometry: Geometry,
}

impl Generator<'_> {
    /// The bindings whose data this launch fills a second buffer with.
    fn fresh(&self) -> impl Iterator<Item = usize> {
        (0..self.kernel.bindings.len()).filter(|&number| {
            self.owner(number) == number && matches!(self.place(number).write, Write::Fresh(_))
        })
    }

    /// The video frame that the launch writes as RGB, and its binding.
    pub(super) fn written_frame(&self) -> Option<(usize, FrameLayout)> {
        self.fresh()
            .find_map(|number| match self.place(number).write {
                Write::Fresh(Storage::Rgb(layout)) => Some((number, layout)),
                _ => None,
            })
    }

    /// What `element.cl`, `entry.cl` and every launch need.
    pub(super) fn entry_values(&self, arguments: &Arguments) -> Values {
        let each_fresh = |line: &str| {
            self.fresh()
                .map(|number| line.replace("NAME", &self.kernel.bindings[number].name))
                .collect::<Vec<_>>()
        };
        let or = |lines: &[String], none: &str| {
            if lines.is_empty() {
                none.to_owned()
            } else {
                lines.join("\n")
            }
        };
        let (begin, count) = match self.has_worksets() {
            true => ("kb->begin + ", "kb->length".to_owned()),
            false => (
                "",
                self.placement
                    .sizes()
                    .product(&self.placement.domain.size()),
            ),
        };
        let mut values = self
            .written_frame()
            .map(|(number, _)| self.binding_values(number))
            .unwrap_or_default();
        self.describe_domain(&mut values, self.placement.domain.size());
        flat::describe_head(&mut values, &arguments.parameters);
        values
            .set("ATTRIBUTES", self.attributes())
            .set("VALUES", or(&arguments.values, "0"))
            .lines("BEFORE", each_fresh("kb->NAME_written = false;"))
            .lines(
                "AFTER",
                each_fresh("if (!kb->NAME_written) at_NAME_keep(kb, kb->x, kb->y, kb->z);"),
            )
            .lines("WRITTEN", each_fresh("kb->NAME_written = true;"))
            .set("BEGIN", begin)
            .set("COUNT", count);
        values
    }

    /// The functions that do an element, or a block of them that share their chroma, and how many of those there are.
    fn element_functions(&self, values: &mut Values) -> (String, [usize; 3]) {
        let element = values.fill(include_str!("templates/element.cl")) + "\n";
        let Some((number, layout)) = self.written_frame() else {
            return (element, self.placement.domain.size());
        };
        frame::describe_writing(values, &layout, &self.kernel.bindings[number].name);
        let edits = matches!(self.place(number).storage, Storage::Rgb(read) if read.format == layout.format);
        values.flag("EDITS", edits).flag("CHROMA", true);
        let [columns, rows] = layout.format.chroma_size();
        (
            element + &values.fill(include_str!("templates/chroma_block.cl")) + "\n",
            [columns, rows, 1],
        )
    }

    /// The entry that does one of them, and how many there are.
    pub(super) fn element_entry(&self, arguments: &Arguments) -> (String, [usize; 3]) {
        let mut values = self.entry_values(arguments);
        let (functions, extent) = self.element_functions(&mut values);
        (
            functions + &values.fill(include_str!("templates/launch_element.cl")),
            extent,
        )
    }

    pub(super) fn entry(&self, arguments: &Arguments) -> Entry {
        let domain = self.placement.domain;
        let mut values = self.entry_values(arguments);
        let mut functions = self.element_functions(&mut values).0;
        let mut templates = vec![
            include_str!("templates/head.cl"),
            include_str!("templates/entry.cl"),
        ];
        let (launch, mut geometry) = if self.block.grouped {
            functions.clear();
            let range = domain.size()[..domain.dimensions()].to_vec();
            (
                include_str!("templates/launch_grouped.cl"),
                Geometry {
                    range,
                    group: None,
                    each: 1,
                },
            )
        } else if let Some((_, layout)) = self.written_frame() {
            let [columns, rows] = layout.format.chroma_size();
            values.flag("ITEM", self.placement.target.cpu);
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
            self.distribute(&mut values, self.traits())
        };
        templates.push(launch);
        if let Some(sharing) = self.sharing {
            templates.push(include_str!("templates/launch_persistent.cl"));
            geometry = self.describe_persistent(&mut values, arguments, sharing, &geometry);
        }
        Entry {
            code: functions + &values.fill(&templates.concat()),
            geometry,
        }
    }

    fn group(&self) -> usize {
        GROUP.min(self.placement.target.max_group)
    }

    /// What the block's code is like, as far as the launch's shape depends on it.
    pub(super) fn traits(&self) -> Traits {
        let is_streamed = |&number: &usize| {
            self.data_usage(number).touches() || self.place(number).write != Write::InPlace
        };
        let element_bytes = |number: usize| {
            let storage = self.place(number).written_storage();
            storage
                .buffers()
                .first()
                .map_or(0, |scalar| scalar.size() * storage.channels())
        };
        Traits {
            radius: self.stencil_radius(),
            nodes: self.program().user_nodes().len(),
            element_bytes: (0..self.kernel.bindings.len())
                .filter(is_streamed)
                .map(element_bytes)
                .max()
                .unwrap_or(0),
        }
    }

    /// The launch for code that does not care which work-item has which element.
    pub(super) fn distribute(
        &self,
        values: &mut Values,
        traits: Traits,
    ) -> (&'static str, Geometry) {
        let (domain, target, group) = (self.placement.domain, self.placement.target, self.group());
        let ([width, height, depth], count) = (domain.size(), domain.count());
        let is_line = height * depth == 1;
        let is_coarsened =
            self.optimizes() && traits.nodes < LONG_BODY && count >= LARGE && !self.has_worksets();
        // Enough to keep about 16 bytes in flight for each work-item, and twice that where loads are shared.
        let is_flat_stencil = traits.radius > 0 && depth == 1;
        let each = (16usize << usize::from(is_flat_stencil)).div_ceil(traits.element_bytes.max(4));
        let (template, geometry) = if self.placement.is_general() {
            let (items, group) = match target.cpu {
                true => (8 * target.compute_units, 1),
                false => (crate::nest::fewest_elements(target), group),
            };
            let geometry = Geometry::line(items, group, 1);
            values
                .set("ITEMS", geometry.range[0])
                .set("ROWS", self.placement.sizes().product(&[height, depth]))
                .flag("RUNS", target.cpu && is_line)
                .flag("ROWS", target.cpu && !is_line)
                .flag("STRIDED", !target.cpu && is_line)
                .flag("SCATTERED", !target.cpu && !is_line);
            (include_str!("templates/launch_general.cl"), geometry)
        } else if self.optimizes() && target.cpu && is_line {
            let each = match self.sharing {
                Some(sharing) => count.div_ceil(sharing.parts).next_multiple_of(CACHE_LINE),
                None => (count / (8 * target.compute_units))
                    .next_power_of_two()
                    .clamp(256, LONGEST_RUN),
            };
            (
                include_str!("templates/launch_runs.cl"),
                Geometry::line(count.div_ceil(each), 1, each),
            )
        } else if self.optimizes() && target.cpu {
            (
                include_str!("templates/launch_rows.cl"),
                Geometry::line(height * depth, 1, width),
            )
        } else if is_coarsened && each > 1 && is_line {
            (
                include_str!("templates/launch_strided.cl"),
                Geometry::line(count.div_ceil(each * group) * group, group, each),
            )
        } else if is_coarsened && each > 1 && height >= 2 * each {
            let items = width * height.div_ceil(each) * depth;
            values
                .set("STRIPS", height.div_ceil(each))
                .set("ITEMS", items)
                .flag("RAGGED", height % each != 0);
            (
                include_str!("templates/launch_columns.cl"),
                Geometry::line(items, group, each),
            )
        } else {
            // Smaller groups spread a small launch over more multiprocessors.
            let group = if count < group * target.compute_units {
                group.div_ceil(2)
            } else {
                group
            };
            (
                include_str!("templates/launch_plain.cl"),
                Geometry::line(count, group, 1),
            )
        };
        values
            .flag("ITEM", self.optimizes() && target.cpu)
            .flag("LINE", is_line)
            .set("EACH", geometry.each)
            .set("GROUP", group);
        (template, geometry)
    }

    /// The `__attribute__((...))` before a grouped kernel's body, which must move to the entry.
    fn attributes(&self) -> String {
        let program = self.program();
        let kept = program[program.entry]
            .attributes
            .iter()
            .filter(|attribute| self.block.grouped && !attribute.ends_with("inline"));
        kept.map(|attribute| format!("__attribute__(({attribute})) "))
            .collect()
    }

    /// How many elements to either side of its own the stencil reads, or 0 if there is none. Each read still
    /// asks whether it is within that, which costs nothing where it is, so others may go anywhere.
    pub(super) fn stencil_radius(&self) -> usize {
        let mut usage = self.block.usage.iter().zip(&self.kernel.bindings);
        let is_indexed = usage.any(|(usage, binding)| {
            binding.kind.is_grid() && usage.reads_indexed.or(usage.raw).is_some()
        });
        let radii = self
            .footprints()
            .iter()
            .flat_map(|footprint| [0, 1].map(|axis| footprint.radius(axis)))
            .flatten();
        radii
            .filter(|&radius| radius <= LONGEST_RADIUS)
            .fold(is_indexed.into(), usize::max)
    }

    /// Says how the elements are distributed in a launch of `geometry`.
    pub(super) fn remark_on_launch(&self, geometry: &Geometry, remarks: &mut Remarks) {
        let (target, own, radius) = (
            self.placement.target,
            self.translated(),
            self.stencil_radius(),
        );
        for footprint in self
            .footprints()
            .iter()
            .filter(|_| target.optimizes() && !target.cpu)
        {
            let name = &self.kernel.bindings[footprint.binding].name;
            match footprint.radius(1).filter(|&own| own <= radius) {
                Some(_) => remarks.applied(
                    "stencil",
                    own.span,
                    format!(
                        "`{name}` is read within {radius} row(s), so only the edges need its border"
                    ),
                ),
                None => remarks.missed(
                    "stencil",
                    footprint.span,
                    format!("this read of `{name}` is not known to stay near its element"),
                ),
            }
        }
        match own.effects.groups {
            _ if target.cpu || !target.optimizes() || self.placement.is_general() => {}
            Some(span) => remarks.missed("thread coarsening", span, "this needs real work-groups"),
            None if geometry.each > 1 => remarks.applied(
                "thread coarsening",
                own.span,
                format!("each work-item takes {} elements", geometry.each),
            ),
            None => remarks.missed(
                "thread coarsening",
                own.span,
                "that pays only for a short kernel on a million narrow elements or more",
            ),
        }
    }
}
