//! The work-items of a launch, and how they form groups.

use crate::error::fail;
use crate::{Kernel, Result};

/// A group of this many work-items keeps a GPU busy, and leaves each enough registers.
const USUAL_GROUP_SIZE: usize = 256;
const WARP: usize = 32;

/// The work-items of a launch, in one to three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub(crate) dimensions: usize,
    pub(crate) size: [usize; 3],
    pub(crate) group: Option<[usize; 3]>,
    pub(crate) offset: [usize; 3],
}

fn padded(values: &[usize], filler: usize) -> [usize; 3] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}

impl Range {
    /// This many work-items along each dimension. With none, the launch does nothing.
    pub fn new(size: &[usize]) -> Self {
        Self {
            dimensions: size.len(),
            size: padded(size, 1),
            group: None,
            offset: [0; 3],
        }
    }

    /// Sets the size of a work-group, which must divide the range.
    #[must_use]
    pub fn group(self, group: &[usize]) -> Self {
        let group = Some(padded(group, 1));
        Self { group, ..self }
    }

    /// Sets the first work-item's global id.
    #[must_use]
    pub fn offset(self, offset: &[usize]) -> Self {
        let offset = padded(offset, 0);
        Self { offset, ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    /// Checks the range against `kernel`'s limits, and gives it a group size if the driver needs one.
    pub(crate) fn fitted(mut self, kernel: &Kernel) -> Result<Self> {
        let (device, name) = (kernel.device(), kernel.name());
        let (info, size, limit) = (device.info(), self.size, kernel.max_group_size());
        if !(1..=3).contains(&self.dimensions) {
            fail!(
                Range,
                "a range has 1 to 3 dimensions, not {}",
                self.dimensions
            );
        }
        if (0..3).any(|axis| size[axis].checked_add(self.offset[axis]).is_none()) {
            fail!(
                Range,
                "the ids of range {size:?} at offset {:?} overflow",
                self.offset
            );
        }
        let required = kernel.signature().required_group;
        if let (Some(group), Some(required)) = (self.group, required)
            && group != required
        {
            fail!(
                GroupSize,
                "kernel `{name}` requires groups of {required:?}, not {group:?}"
            );
        }
        self.group = self.group.or(required);
        if self.is_empty() {
            return Ok(self);
        }
        if self.group.is_none() && !device.driver().picks_group_size() {
            self.group = Some(pick_group(size, limit, info.max_group, info.max_grid));
        }
        let Some(group) = self.group else {
            return Ok(self);
        };
        if (0..3).any(|axis| !size[axis].is_multiple_of(group[axis])) {
            fail!(
                GroupSize,
                "groups of {group:?} do not divide the range {size:?} of kernel `{name}`"
            );
        }
        if group.into_iter().fold(1, usize::saturating_mul) > limit {
            fail!(
                GroupSize,
                "groups of {group:?} are too large: kernel `{name}` allows {limit} work-items on {device}"
            );
        }
        if (0..3).any(|axis| group[axis] > info.max_group[axis]) {
            fail!(
                GroupSide,
                "groups of {group:?} are too long: {device} allows {:?}",
                info.max_group
            );
        }
        let grid: [usize; 3] = std::array::from_fn(|axis| size[axis] / group[axis]);
        if (0..3).any(|axis| grid[axis] > info.max_grid[axis]) {
            fail!(
                Unsupported,
                "kernel `{name}` needs {grid:?} groups, and {device} allows {:?}",
                info.max_grid
            );
        }
        Ok(self)
    }
}

/// A group size that divides `size`: as wide as it can be, in whole warps if possible.
fn pick_group(
    size: [usize; 3],
    limit: usize,
    max_group: [usize; 3],
    max_grid: [usize; 3],
) -> [usize; 3] {
    let mut group = [1; 3];
    let mut room = limit.min(USUAL_GROUP_SIZE);
    // An axis with too many work-items for the grid gets the first choice.
    let mut axes = [0, 1, 2];
    axes.sort_by_key(|&axis| size[axis] <= max_grid[axis]);
    for axis in axes {
        let divisors =
            (1..=room.min(max_group[axis])).filter(|&side| size[axis].is_multiple_of(side));
        group[axis] = divisors
            .max_by_key(|&side| (side >= 2 * WARP && side.is_multiple_of(WARP), side))
            .unwrap_or(1);
        room /= group[axis];
    }
    group
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picked_groups_divide_the_range_and_fit_the_grid() {
        let pick = |size| pick_group(size, 1024, [1024, 1024, 64], [1 << 31, 65535, 65535]);
        assert_eq!(pick([1920, 1080, 1]), [192, 1, 1]);
        assert_eq!(pick([10, 1000, 3]), [10, 25, 1]);
        assert_eq!(pick([1009, 64, 1]), [1, 64, 1]);
        assert_eq!(pick([256, 1 << 20, 1]), [1, 256, 1]);
    }
}
