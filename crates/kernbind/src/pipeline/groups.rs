//! How many groups of threads cover a shader's output.

use kernbind_lang::describe_size;
use kernbind_types::{Resource, ResourceKind};

use crate::error::{Error, Result};

/// The data that has a thread for each element.
pub(crate) struct Work<'a> {
    pub resource: &'a Resource,
    pub size: [usize; 3],
    /// The threads in each group.
    pub threads: [usize; 3],
    /// Without this, a second group would only repeat the first.
    pub has_distinct_groups: bool,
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
        let size = match (threads, self.size) {
            _ if !self.has_distinct_groups => [1; 3],
            _ if self.is_texture() => self.size,
            ([_, 1, 1], _) => [count, 1, 1],
            (_, [_, 1, 1]) if count > 1 => {
                return Err(Error::usage(format!(
                    "`numthreads` is {}, and `{}` is one row of {count}, which does not say how many groups cover it; give `--groups X,Y,Z`",
                    describe_size(threads),
                    self.resource.name
                )));
            }
            _ => self.size,
        };
        Ok([0, 1, 2].map(|axis| size[axis].div_ceil(threads[axis])))
    }

    /// A warning, if `groups` are too few. A raw buffer has no elements to count.
    pub fn shortfall(&self, groups: [usize; 3]) -> Option<String> {
        let all = [0, 1, 2].map(|axis| self.threads[axis].saturating_mul(groups[axis]));
        let count = |size: [usize; 3]| size.into_iter().fold(1, usize::saturating_mul);
        let is_short = count(all) < count(self.size) && self.resource.kind != ResourceKind::Raw;
        // Threads in a row may well number a texture's pixels.
        let is_narrow =
            self.is_texture() && all[1] > 1 && (0..3).any(|axis| all[axis] < self.size[axis]);
        (self.has_distinct_groups && (is_short || is_narrow)).then(|| {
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
