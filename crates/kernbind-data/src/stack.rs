//! Hyperstacks, whose pages run through times and channels as well as z, and the volumes that they hold.

use crate::{Array, Field, Grid, Lazy, Result, Values, Window, strided};

/// An axis that pages run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Time points.
    Time,
    /// Channels, each on pages of its own.
    Channel,
    /// Slices along z.
    Slice,
}

/// What the slices of a grid are.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    /// Each axis with its length, the slowest first.
    pub axes: [(Axis, usize); 3],
    /// Those of the channels, if all have one.
    pub names: Vec<String>,
    /// The time from one time point to the next, and its unit.
    pub interval: Option<(f64, String)>,
}

impl Axis {
    pub(crate) const ALL: [Self; 3] = [Self::Time, Self::Channel, Self::Slice];

    pub(crate) fn letter(self) -> char {
        ['T', 'C', 'Z'][self as usize]
    }

    pub(crate) fn called(letter: char) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|axis| axis.letter() == letter.to_ascii_uppercase())
    }
}

impl Stack {
    /// One of `given` axes, the slowest first. The others have one page.
    pub(crate) fn new(given: impl IntoIterator<Item = (Axis, usize)>) -> Option<Self> {
        let mut axes = Vec::from_iter(given);
        for axis in Axis::ALL.into_iter().rev() {
            if axes.iter().all(|own| own.0 != axis) {
                axes.insert(0, (axis, 1));
            }
        }
        axes.iter()
            .try_fold(1_usize, |pages, own| pages.checked_mul(own.1))?;
        Some(Self {
            axes: axes.try_into().ok()?,
            names: Vec::new(),
            interval: None,
        })
    }

    /// The length of `axis`.
    pub fn count(&self, axis: Axis) -> usize {
        self.axes
            .iter()
            .find(|own| own.0 == axis)
            .map_or(1, |own| own.1)
    }

    /// How many pages there are.
    pub fn pages(&self) -> usize {
        self.axes.iter().map(|own| own.1).product()
    }

    /// Whether it is more than one volume.
    pub(crate) fn is_hyper(&self) -> bool {
        self.pages() > self.count(Axis::Slice)
    }

    /// The page at a time, channel and slice.
    pub(crate) fn page(&self, at: [usize; 3]) -> usize {
        self.axes
            .iter()
            .fold(0, |page, &(axis, length)| page * length + at[axis as usize])
    }

    /// The time, channel and slice of `page`.
    pub(crate) fn position(&self, mut page: usize) -> [usize; 3] {
        let mut at = [0; 3];
        for &(axis, length) in self.axes.iter().rev() {
            (at[axis as usize], page) = (page % length, page / length);
        }
        at
    }

    /// Such as `3 times × 5 slices × 2 channels`.
    pub fn describe(&self) -> String {
        let long = self.axes.iter().filter(|own| own.1 > 1);
        let words = long.map(|&(axis, length)| {
            format!(
                "{length} {}",
                ["frames", "channels", "slices"][axis as usize]
            )
        });
        Vec::from_iter(words).join(" × ")
    }
}

/// A way to take a hyperstack as volumes, which are worked on in turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Volumes {
    /// The hyperstack.
    pub stack: Stack,
    /// Whether a volume's cells hold all the channels. If not, each channel is a volume.
    pub joins_channels: bool,
}

impl Volumes {
    /// How many channels each has.
    fn joined(&self) -> usize {
        if self.joins_channels {
            self.stack.count(Axis::Channel)
        } else {
            1
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.stack.count(Axis::Time) * self.stack.count(Axis::Channel) / self.joined()
    }

    /// The page of `channel` and `slice` of volume number `number`.
    fn page(&self, number: usize, channel: usize, slice: usize) -> usize {
        let apart = self.stack.count(Axis::Channel) / self.joined();
        self.stack
            .page([number / apart, number % apart + channel, slice])
    }

    /// Volume number `number` of the hyperstack `field`.
    pub fn volume(&self, field: &Field, number: usize) -> Result<Field> {
        let grid = crate::grid_of(field, false)?;
        let (pages, volumes) = (field.lazy()?, self.clone());
        let [width, height, _] = grid.size;
        let own = Grid {
            size: [width, height, self.stack.count(Axis::Slice)],
            channels: grid.channels * self.joined(),
        };
        let ([x, y, z], scalar) = (pages.chunk(grid), pages.scalar());
        let axes = [own.size[2], height, width, own.channels];
        let lazy = Lazy::new(
            scalar,
            &axes,
            &[z.min(axes[0]), y, x, own.channels],
            move |ranges, cache| {
                let slice = |page: usize| Window {
                    origin: [ranges[2].start, ranges[1].start, page],
                    size: [ranges[2].len(), ranges[1].len(), 1],
                };
                let part = Grid {
                    size: [ranges[2].len(), ranges[1].len(), ranges[0].len()],
                    ..own
                };
                let mut array = Array::zeroed(scalar, &part.shape())?;
                for (z, at) in ranges[0].clone().enumerate() {
                    let read = |channel| {
                        pages.window(grid, slice(volumes.page(number, channel, at)), cache)
                    };
                    let channels = (0..volumes.joined())
                        .map(read)
                        .collect::<Result<Vec<_>>>()?;
                    let cells = match &channels[..] {
                        [only] => only.clone(),
                        all => strided::interleave(&Vec::from_iter(all))?,
                    };
                    Window {
                        origin: [0, 0, z],
                        ..slice(0)
                    }
                    .paste(&cells, &mut array, part)?;
                }
                Ok(array)
            },
        )?;
        let mut volume = field.clone();
        (volume.values, volume.grid) = (Values::Lazy(lazy.reshape(&own.shape())), Some(own));
        if let Some(source) = &mut volume.source {
            source.meaning.stack = None;
        }
        Ok(volume)
    }

    /// The same way to take a stack of results that each hold `grid`.
    fn of_results(&self, grid: Grid) -> Self {
        let mut stack = self.stack.clone();
        for (axis, length) in &mut stack.axes {
            match axis {
                Axis::Slice => *length = grid.size[2],
                Axis::Channel if self.joins_channels => *length = grid.channels,
                _ => {}
            }
        }
        if stack.names.len() != stack.count(Axis::Channel) {
            stack.names.clear();
        }
        Self { stack, ..*self }
    }

    /// What all the results make together, if each is like `result` and holds `grid`, and how its cells lie. Those that are no grids follow one another.
    pub fn stacked(&self, result: &Field, grid: Grid) -> Result<(Field, Grid)> {
        let ((scalar, shape), mut all) = (result.layout()?, result.clone());
        if result.grid.is_none() {
            let rows = Grid {
                size: [grid.size[0], grid.size[1], grid.size[2] * self.count()],
                ..grid
            };
            let shape = [&[self.count()], shape.strip_prefix(&[1]).unwrap_or(shape)].concat();
            all.values = Values::Lazy(Lazy::awaited(scalar, &shape)?);
            return Ok((all, rows));
        }
        let results = self.of_results(grid);
        let pages = Grid {
            size: [grid.size[0], grid.size[1], results.stack.pages()],
            channels: grid.channels / results.joined(),
        };
        (all.values, all.grid) = (
            Values::Lazy(Lazy::awaited(scalar, &pages.shape())?),
            Some(pages),
        );
        if let Some(source) = &mut all.source {
            source.meaning.stack = Some(results.stack);
        }
        Ok((all, pages))
    }

    /// Where in `all` the cells go that are `window` of result number `number`, which holds `grid`.
    pub fn scatter(
        &self,
        number: usize,
        all: &Field,
        grid: Grid,
        mut window: Window,
        cells: &Array,
    ) -> Result<Vec<(Window, Array)>> {
        if all.grid.is_none() {
            window.origin[2] += number * grid.size[2];
            return Ok(vec![(window, cells.clone())]);
        }
        let (results, mut parts) = (self.of_results(grid), Vec::new());
        let ([x, y, z], [width, height, depth]) = (window.origin, window.size);
        for slice in 0..depth {
            let own = Window {
                origin: [0, 0, slice],
                size: [width, height, 1],
            };
            let cells = own.crop(cells, window.grid(grid))?;
            for channel in 0..results.joined() {
                let page = Window {
                    origin: [x, y, results.page(number, channel, z + slice)],
                    size: [width, height, 1],
                };
                parts.push(match results.joined() {
                    1 => (page, cells.clone()),
                    channels => (page, strided::pick(&cells, channels, &[channel])?),
                });
            }
        }
        Ok(parts)
    }
}
