//! The size of a sweep's tiles, and where each lies.

use std::collections::BTreeSet;

use kernbind_data::{Grid, Window};
use kernbind_lang::{Edge, Line, MAX_ELEMENTS};

use super::Room;
use super::demand::peak;
use super::draft::Draft;
use super::step::Role;
use super::survey::Survey;
use crate::graph::{BufferId, Contents};

/// Round figures, for comparing one cut with another.
const COPIED_BYTES_PER_SECOND: f64 = 1.5e9;
const DECODED_BYTES_PER_SECOND: f64 = 0.4e9;
/// For data that waits on disk between two sweeps, there and back.
const SPILLED_BYTES_PER_SECOND: f64 = 0.15e9;
/// A read of one run of bytes, and a write.
const RUN_SECONDS: f64 = 2e-6;
const WRITTEN_RUN_SECONDS: f64 = 15e-6;
const TILE_SECONDS: f64 = 3e-4;
const SWEEP_SECONDS: f64 = 1e-3;
/// A tile of so many bytes takes twice as long for each, out of the caches and in fresh pages.
const SLOW_BYTES: f64 = 2e9;
/// A TIFF's tiles are multiples of this.
const UNIT: usize = 16;

/// How a sweep's cells are divided.
#[derive(Clone, Debug)]
pub struct Cut {
    pub whole: [usize; 3],
    /// The cells that each tile is for. The last along an axis may have fewer.
    pub core: [usize; 3],
    /// The cells that it has beyond those on each side, unless the whole ends there.
    pub halo: [usize; 3],
    pub is_cyclic: [bool; 3],
    /// For each window onto data of another size: that size, and where it is read.
    windows: Vec<([usize; 3], [Line; 3])>,
    /// The bytes of chunks that one tile may share with the next.
    pub cache_bytes: usize,
}

/// Where one tile lies.
#[derive(Clone, Debug)]
pub struct Place {
    /// With its halo. Along a cyclic axis it may go on from the end to the start.
    pub tile: Window,
    pub core: Window,
    /// Where in the tile the core starts.
    pub core_start: [usize; 3],
    pub windows: Vec<Window>,
}

/// How many cells `line` may reach from so many positions in a row.
pub(super) fn span(line: Line, positions: usize) -> usize {
    match line.edge {
        Edge::Stops => (line.slope.abs() * (positions - 1) as f64 + (line.high - line.low) + 2.0)
            .min(f64::MAX) as usize,
        _ => usize::MAX,
    }
}

impl Cut {
    /// The size of each tile, with its halo.
    pub fn size(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.whole[axis].min(self.core[axis] + 2 * self.halo[axis]))
    }

    /// The size of window number `number`.
    pub(super) fn window_size(&self, number: usize) -> [usize; 3] {
        let ((whole, lines), size) = (self.windows[number], self.size());
        // The positions of a cyclic tile may be at both ends.
        let positions = |axis: usize| {
            if self.is_cyclic[axis] {
                self.whole[axis]
            } else {
                size[axis]
            }
        };
        [0, 1, 2].map(|axis| whole[axis].min(span(lines[axis], positions(axis))))
    }

    fn counts(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.whole[axis].div_ceil(self.core[axis]))
    }

    /// How many tiles there are.
    pub fn tiles(&self) -> usize {
        self.counts().iter().product()
    }

    /// Tile number `number`. They follow one another along z first and x last, which files make cheapest.
    pub fn place(&self, number: usize) -> Place {
        let ([_, down, deep], size, whole) = (self.counts(), self.size(), self.whole);
        let index = [number / deep / down, number / deep % down, number % deep];
        let start = [0, 1, 2].map(|axis| index[axis] * self.core[axis]);
        let origin = [0, 1, 2].map(|axis| match self.is_cyclic[axis] {
            true => (start[axis] + whole[axis] - self.halo[axis]) % whole[axis],
            false => start[axis]
                .saturating_sub(self.halo[axis])
                .min(whole[axis] - size[axis]),
        });
        let window = |(number, (all, lines)): (usize, &([usize; 3], [Line; 3]))| {
            let own = self.window_size(number);
            let first = |axis: usize| {
                let ends = if self.is_cyclic[axis] {
                    [0, whole[axis] - 1]
                } else {
                    [origin[axis], origin[axis] + size[axis] - 1]
                };
                let [one, other] = ends.map(|end| lines[axis].slope * end as f64);
                ((one.min(other) + lines[axis].low).max(0.0) as usize).min(all[axis] - own[axis])
            };
            Window {
                origin: [0, 1, 2].map(first),
                size: own,
            }
        };
        Place {
            tile: Window { origin, size },
            core: Window {
                origin: start,
                size: [0, 1, 2].map(|axis| self.core[axis].min(whole[axis] - start[axis])),
            },
            core_start: [0, 1, 2]
                .map(|axis| (start[axis] + whole[axis] - origin[axis]) % whole[axis]),
            windows: self.windows.iter().enumerate().map(window).collect(),
        }
    }
}

/// The best cut of a draft.
pub(super) struct Choice {
    pub cut: Cut,
    /// The time of the sweep, and of its kernels alone.
    pub seconds: f64,
    pub computing: f64,
    /// The devices that can take part.
    pub devices: usize,
}

/// What a sweep holds and moves, whatever its cut.
struct Needs<'a> {
    survey: &'a Survey<'a>,
    draft: &'a Draft,
    loads: BTreeSet<BufferId>,
    saves: BTreeSet<BufferId>,
    /// The bytes of all a tile's own buffers for each of its cells, and those of the buffers that are held whole.
    cell_bytes: usize,
    whole_bytes: usize,
    other_sizes: Vec<[usize; 3]>,
    devices: usize,
    seconds: f64,
}

fn count(size: [usize; 3]) -> usize {
    size.iter().product()
}

/// The lengths of core to try along an axis of `side` cells with `halo`: two for each power of two, and all.
fn lengths(side: usize, halo: usize, unit: usize) -> Vec<usize> {
    let round = (0..usize::BITS - 2).flat_map(|power| [1 << power, 3 << power]);
    round
        .filter(|&length: &usize| length.is_multiple_of(unit) && length + 2 * halo < side)
        .chain([side])
        .collect()
}

impl Draft {
    /// Its fastest cut that fits `room` on so many `devices`, if the buffers in `live` are needed after it. Or else the least that any takes.
    pub fn choose(
        &self,
        survey: &Survey,
        room: Room,
        devices: usize,
        live: &BTreeSet<BufferId>,
    ) -> Result<Choice, usize> {
        let (needs, whole) = (
            Needs::of(survey, self, devices, live),
            self.size.unwrap_or([1; 3]),
        );
        let along = |axis: usize, unit: usize| match self.obstacles[axis] {
            Some(_) => vec![whole[axis]],
            None => lengths(whole[axis], self.halo[axis], unit),
        };
        let (mut best, mut least) = (None::<Choice>, usize::MAX);
        let windows = Vec::from_iter(
            self.windows()
                .map(|(buffer, lines)| (survey.grids[buffer].size, lines)),
        );
        let mut cut = Cut {
            whole,
            core: whole,
            halo: [0; 3],
            is_cyclic: [false; 3],
            windows,
            cache_bytes: 0,
        };
        let depths = along(2, 1);
        for x in along(0, UNIT) {
            for (y, &z) in along(1, if x < whole[0] { UNIT } else { 1 })
                .into_iter()
                .flat_map(|y| depths.iter().map(move |z| (y, z)))
            {
                cut.core = [x, y, z];
                let is_cut = [0, 1, 2].map(|axis| cut.core[axis] < whole[axis]);
                cut.halo = [0, 1, 2].map(|axis| if is_cut[axis] { self.halo[axis] } else { 0 });
                cut.is_cyclic = [0, 1, 2].map(|axis| is_cut[axis] && self.is_cyclic[axis]);
                let Some((bytes, fits, seconds)) = needs.weigh(&mut cut, room) else {
                    continue;
                };
                least = least.min(bytes);
                if fits && best.as_ref().is_none_or(|best| seconds < best.seconds) {
                    let computing = needs.seconds * (cut.tiles() * count(cut.size())) as f64
                        / count(whole) as f64;
                    best = Some(Choice {
                        cut: cut.clone(),
                        seconds,
                        computing,
                        devices: needs.devices.min(cut.tiles()),
                    });
                }
            }
        }
        best.ok_or(least)
    }
}

impl<'a> Needs<'a> {
    fn of(
        survey: &'a Survey<'a>,
        draft: &'a Draft,
        devices: usize,
        live: &BTreeSet<BufferId>,
    ) -> Self {
        let [loads, saves] = draft.ports(live);
        let mut slots = Vec::from_iter(
            draft
                .steps
                .iter()
                .map(|step| Vec::from_iter(step.touches().map(|own| own.buffer))),
        );
        slots.insert(0, loads.iter().copied().collect());
        slots.push(saves.iter().copied().collect());
        let is_own = |id: BufferId| matches!(draft.roles[&id], Role::Own(_));
        let cell = |id: BufferId| {
            if is_own(id) {
                survey.grids[id].channels
            } else {
                0
            }
        };
        let all = |id: BufferId| {
            if draft.roles[&id] == Role::Whole {
                survey.bytes(id)
            } else {
                0
            }
        };
        let spare = |size: &dyn Fn(BufferId) -> usize| {
            let written = draft
                .leaves()
                .filter(|leaf| leaf.has_spare)
                .map(|leaf| leaf.touches.iter().filter(|own| own.writes));
            written
                .map(|own| own.map(|own| size(own.buffer)).sum())
                .max()
                .unwrap_or(0)
        };
        // What all tiles add to stays on one device.
        let is_tied =
            draft.leaves().any(|leaf| leaf.is_tied) || !draft.written.iter().all(|&id| is_own(id));
        Self {
            cell_bytes: peak(&slots, cell) + spare(&cell),
            whole_bytes: peak(&slots, all) + spare(&all),
            other_sizes: draft
                .leaves()
                .flat_map(|leaf| leaf.other_sizes.iter().copied())
                .collect(),
            devices: if is_tied { 1 } else { devices },
            seconds: draft.steps.iter().map(|step| step.seconds()).sum(),
            survey,
            draft,
            loads,
            saves,
        }
    }

    /// The bytes that `cut` takes, whether it fits `room`, and its time, unless it cannot be. This sets its cache.
    fn weigh(&self, cut: &mut Cut, room: Room) -> Option<(usize, bool, f64)> {
        let (size, tiles, grids) = (cut.size(), cut.tiles(), &self.survey.grids);
        let windows = || {
            self.draft
                .windows()
                .enumerate()
                .map(|(number, (buffer, _))| (buffer, cut.window_size(number)))
        };
        // Code takes data of the tile's size to line up with it.
        let mut others = self
            .other_sizes
            .iter()
            .copied()
            .chain(windows().map(|own| own.1));
        if tiles > 1 && others.any(|other| other == size) {
            return None;
        }
        let held = |id: BufferId| match self.draft.roles[&id] {
            Role::Own(_) => size,
            _ => windows()
                .find(|own| own.0 == id)
                .map_or(grids[id].size, |own| own.1),
        };
        let bytes = |id: BufferId| count(held(id)) * grids[id].channels;
        let runs = |grid: Grid, size: [usize; 3]| match size {
            [x, y, z] if x < grid.size[0] => y * z,
            [_, y, z] if y < grid.size[1] => z,
            _ => 1,
        };
        let (mut moved, mut seconds, mut cached) = (0, 0.0, 0);
        let is_windowed = |id: &&BufferId| tiles == 1 || self.draft.roles[id] != Role::Whole;
        for &id in self.loads.iter().filter(is_windowed) {
            let (grid, own) = (grids[id], held(id));
            let chunk = match &self.survey.graph.buffers[id].contents {
                Contents::Stored(lazy) => lazy.chunk(grid),
                _ => [1; 3],
            };
            (moved, seconds) = (
                moved + 2 * bytes(id),
                seconds + bytes(id) as f64 / COPIED_BYTES_PER_SECOND,
            );
            if matches!(self.survey.graph.buffers[id].contents, Contents::Nothing)
                && self.survey.bytes(id) > room.spare
            {
                seconds += bytes(id) as f64 / SPILLED_BYTES_PER_SECOND;
            }
            if chunk == [1; 3] {
                seconds += runs(grid, own) as f64 * RUN_SECONDS;
                continue;
            }
            let mut decoded = [0, 1, 2].map(|axis| {
                grid.size[axis].min((own[axis] + chunk[axis] - 1).next_multiple_of(chunk[axis]))
            });
            cached += if tiles > 1 {
                count(decoded) * grid.channels
            } else {
                0
            };
            // The next tile finds those that it shares with this one.
            if let Some(axis) = (0..3).rfind(|&axis| cut.core[axis] < cut.whole[axis]) {
                decoded[axis] = (own[axis] * cut.core[axis]).div_ceil(size[axis]);
            }
            seconds += (count(decoded) * grid.channels) as f64 / DECODED_BYTES_PER_SECOND;
        }
        for &id in self.saves.iter().filter(is_windowed) {
            moved += 3 * bytes(id);
            seconds += bytes(id) as f64 / COPIED_BYTES_PER_SECOND
                + runs(grids[id], cut.core) as f64 * WRITTEN_RUN_SECONDS;
        }
        let work = count(size) * self.cell_bytes
            + self.whole_bytes
            + windows().map(|own| bytes(own.0)).sum::<usize>();
        let total = if tiles > 1 {
            work * self.devices.min(tiles) + moved + cached
        } else {
            work
        };
        let fits_buffer =
            |&id: &BufferId| bytes(id) <= room.buffer && count(held(id)) <= MAX_ELEMENTS;
        let fits = total <= room.total
            && work <= room.device
            && count(size) <= MAX_ELEMENTS
            && self.draft.roles.keys().all(fits_buffer);
        seconds = (seconds + self.seconds * count(size) as f64 / count(cut.whole) as f64)
            * (1.0 + total as f64 / SLOW_BYTES);
        // The first tile's reading, and the last one's writing, overlap with nothing.
        let seconds = match tiles.div_ceil(self.devices) {
            _ if tiles < self.devices => 1.0 + seconds,
            rounds => (rounds as f64 + 0.5) * (seconds + TILE_SECONDS),
        };
        cut.cache_bytes = cached;
        Some((total, fits, SWEEP_SECONDS + seconds))
    }
}
