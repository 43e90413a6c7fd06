//! Code for a tile: the launch covers a part of the work, and its buffers hold windows onto the whole.
//!
//! The element in the context, the loop nests and the storage all stay those of the window, so every schedule serves.
//! Only what a kernel can see is of the whole: its position, the sizes, and the indices that it hands to accessors.

use super::Generator;
use super::arguments::Arguments;
use super::parameter::Slot;
use super::template::Values;
use crate::kernel::Border;

const AXES: [&str; 3] = ["x", "y", "z"];

/// The work that a launch covers a part of. Its [`Domain`](super::Domain) has the size of the part, halo included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The size of all the work.
    pub whole: [usize; 3],
    /// Whether the part may run off the end of each axis, and go on at its start.
    pub is_cyclic: [bool; 3],
    /// Whether the halo is left out, since other tiles do its elements too.
    pub is_core_only: bool,
}

/// The data that a [`Place`](super::Place) holds a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The size of all the data.
    pub whole: [usize; 3],
    /// Where the part starts.
    pub origin: Corner,
    /// Whether the kernel itself takes indices around the whole.
    pub is_folded: bool,
}

/// A place that is given with each tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Corner {
    /// Where in the whole the tile starts, with its halo.
    Tile,
    /// Where in the tile its core starts.
    CoreStart,
    /// Where that ends.
    CoreEnd,
    /// Where the window of this number starts, in data that does not line up with the work.
    Window(usize),
}

impl Corner {
    /// What the context calls it along `axis`.
    fn field(self, axis: usize) -> String {
        let axis = AXES[axis];
        match self {
            Self::Tile => format!("tile_{axis}"),
            Self::CoreStart => format!("core_start_{axis}"),
            Self::CoreEnd => format!("core_end_{axis}"),
            Self::Window(number) => format!("window_{number}_{axis}"),
        }
    }
}

fn cut_axes(part: [usize; 3], whole: [usize; 3]) -> impl Iterator<Item = usize> {
    (0..3).filter(move |&axis| part[axis] < whole[axis])
}

impl Generator<'_> {
    /// The axes along which the work is cut.
    fn cut_axes(&self) -> impl Iterator<Item = usize> + use<> {
        cut_axes(self.placement.domain.size(), self.placement.whole())
    }

    pub(super) fn pass_corners(&self, arguments: &mut Arguments) {
        let Some(tile) = self.placement.tile else {
            return;
        };
        let own = [Corner::Tile, Corner::CoreStart, Corner::CoreEnd];
        let own = &own[..if tile.is_core_only { 3 } else { 1 }];
        let mut corners = Vec::from_iter(
            self.cut_axes()
                .flat_map(|axis| own.iter().map(move |&corner| (corner, axis))),
        );
        for place in self.placement.places.iter().flatten() {
            for axis in cut_axes(place.size, place.whole()) {
                let corner = place.window.map(|window| (window.origin, axis));
                corners.extend(corner.filter(|corner| !corners.contains(corner)));
            }
        }
        for (corner, axis) in corners {
            arguments.add_field("int", &corner.field(axis));
            arguments.pass(Slot::Corner(corner, axis), "int", &corner.field(axis));
        }
    }

    /// The element's position in the whole along `axis`, in stored order.
    fn position(&self, axis: usize) -> String {
        let (own, origin) = (AXES[axis], Corner::Tile.field(axis));
        match self
            .placement
            .tile
            .filter(|_| self.cut_axes().any(|cut| cut == axis))
        {
            None => format!("kb->{own}"),
            Some(tile) if tile.is_cyclic[axis] => {
                format!("kb_around(kb->{own} + kb->{origin}, {})", tile.whole[axis])
            }
            Some(_) => format!("(kb->{own} + kb->{origin})"),
        }
    }

    /// Sets `$X`, `$Y` and `$Z`.
    pub(super) fn describe_position(&self, values: &mut Values) {
        for (axis, name) in ["X", "Y", "Z"].into_iter().enumerate() {
            values.set(name, self.position(axis));
        }
    }

    /// The statements that end the work on an element of the halo, if that is left out.
    pub(super) fn skip_halo(&self) -> String {
        let skip = |axis: usize| {
            let [start, end] = [Corner::CoreStart, Corner::CoreEnd].map(|own| own.field(axis));
            let own = AXES[axis];
            format!("\n    if (kb->{own} < kb->{start} || kb->{own} >= kb->{end}) return;")
        };
        let is_core_only = self.placement.tile.is_some_and(|tile| tile.is_core_only);
        self.cut_axes().filter(|_| is_core_only).map(skip).collect()
    }

    /// Sets `$READ` and `$WRITE`, the statements that take `x`, `y` and `z` from the whole of binding `number` to what is held of it.
    pub(super) fn describe_window(&self, values: &mut Values, number: usize) {
        let (place, border) = (self.place(number), self.kernel.bindings[number].border);
        let (mut read, mut write) = (Vec::new(), Vec::new());
        if self.is_traced && self.is_followed(number) {
            for (slot, lines) in [&mut read, &mut write].into_iter().enumerate() {
                lines.push(format!("kb_trace(kb, {}, x, y, z);", 2 * number + slot));
            }
        }
        let cut = cut_axes(place.size, place.whole());
        for (axis, window) in cut.filter_map(|axis| Some((axis, place.window?))) {
            let (index, side, position) = (AXES[axis], window.whole[axis], self.position(axis));
            let is_cyclic = window.origin == Corner::Tile
                && self.placement.tile.is_some_and(|tile| tile.is_cyclic[axis]);
            if !is_cyclic {
                let shift = format!("{index} -= kb->{};", window.origin.field(axis));
                read.push(shift.clone());
                write.push(shift);
                continue;
            }
            // The whole's edge may be anywhere in such a window, so an index is taken from the element's own.
            let folded = |bordered: &str| {
                format!("{index} = kb->{index} + kb_shorter_way({bordered} - {position}, {side});")
            };
            write.push(folded(index));
            if border == Border::Constant {
                read.push(format!("if ((uint){index} >= {side}) return 0;"));
            }
            read.push(match border == Border::Wrap && !window.is_folded {
                true => format!("{index} += kb->{index} - {position};"),
                false => folded(&format!("{}({index}, {side})", border.function())),
            });
        }
        values
            .flag("PART", place.window.is_some())
            .flag("MOVED", !read.is_empty())
            .lines("READ", read)
            .lines("WRITE", write);
    }
}
