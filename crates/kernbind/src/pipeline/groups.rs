//! How many groups of threads cover a shader's output.

use kernbind_lang::describe_size;
use kernbind_types::{Dimension, Numbering, Resource, ResourceKind};

use crate::error::{Error, Result};

/// The data that has a thread for each element.
pub(crate) struct Work<'a> {
    pub resource: &'a Resource,
    pub size: [usize; 3],
    /// The threads in each group.
    pub threads: [usize; 3],
    pub numbering: Numbering,
}

/// How well `resource`, among `all`, says how many threads there are. The least is best.
pub(crate) fn rank(resource: &Resource, all: &[Resource], numbering: Numbering) -> u8 {
    let is_appended = all
        .iter()
        .any(|other| other.counted() == Some(&resource.name));
    // Threads in a row that write a picture are most likely drawing the elements of a buffer.
    let is_drawn_on = numbering == Numbering::Row
        && matches!(resource.kind, ResourceKind::Texture { dimension, .. } if dimension != Dimension::Line);
    match (resource.access.writes, is_appended, is_drawn_on) {
        (true, false, false) => 0,
        (false, _, false) => 1,
        (true, false, true) => 2,
        (false, _, true) => 3,
        (true, true, _) => 4,
    }
}

impl Work<'_> {
    /// The size of elements that lie along `axes`, the slowest first.
    pub fn size_of(axes: &[usize]) -> [usize; 3] {
        let mut fastest_first = axes.iter().rev().copied();
        [
            fastest_first.next().unwrap_or(1),
            fastest_first.next().unwrap_or(1),
            fastest_first.product(),
        ]
    }

    fn is_texture(&self) -> bool {
        matches!(self.resource.kind, ResourceKind::Texture { .. })
    }

    /// The fewest groups that cover it.
    pub fn groups(&self) -> Result<[usize; 3]> {
        let (threads, count) = (self.threads, self.size.iter().product());
        let (is_row, has_rows) = (threads[1..] == [1, 1], self.size[1..] != [1, 1]);
        let size = match self.numbering {
            Numbering::None => [1; 3],
            _ if count == 1 => self.size,
            Numbering::Row if is_row => [count, 1, 1],
            _ if self.is_texture() || is_row && !has_rows => self.size,
            Numbering::Grid if has_rows => self.size,
            Numbering::Unknown if has_rows && !is_row => self.size,
            _ => {
                return Err(Error::usage(format!(
                    "`numthreads` is {} and `{}` has {} elements, which does not say how many groups cover it; give `--groups X,Y,Z`",
                    sides(threads),
                    self.resource.name,
                    sides(self.size)
                )));
            }
        };
        Ok([0, 1, 2].map(|axis| size[axis].div_ceil(threads[axis])))
    }

    /// A warning, if `groups` are too few. A raw buffer has no elements to count.
    pub fn shortfall(&self, groups: [usize; 3]) -> Option<String> {
        let all = [0, 1, 2].map(|axis| self.threads[axis].saturating_mul(groups[axis]));
        let count = |size: [usize; 3]| size.into_iter().fold(1, usize::saturating_mul);
        let is_short = count(all) < count(self.size) && self.resource.kind != ResourceKind::Raw;
        let is_narrow = self.is_texture()
            && self.numbering == Numbering::Grid
            && (0..3).any(|axis| all[axis] < self.size[axis]);
        (self.numbering != Numbering::None && (is_short || is_narrow)).then(|| {
            format!(
                "these groups have {} threads, and `{}` has {} elements, so some stay as they are unless a thread writes several; without `--groups`, each gets a thread",
                sides(all),
                self.resource.name,
                sides(self.size)
            )
        })
    }
}

fn sides(size: [usize; 3]) -> String {
    match size {
        [count, 1, 1] => count.to_string(),
        _ => describe_size(size),
    }
}
