//! An output that is written a window at a time.
//!
//! A file's type and channels may depend on all its values, as with `--range auto`. Until no later value can change
//! them, the windows wait on disk.

use std::path::{Path, PathBuf};

use kernbind_types::Scalar;

use crate::depth::Conversion;
use crate::formats::{self, Windows, zarr};
use crate::pending::{check_room, folder_of};
use crate::range::{Spread, mask_of};
use crate::window::indices;
use crate::writing::Writing;
use crate::{
    Array, ChannelFit, ChunkCache, Class, Field, Format, Grid, Lazy, PendingFile, Prepared, Result,
    Sequence, Spool, Values, Window, WriteOptions,
};

/// One field on its way into a file.
pub struct Outlet {
    path: PathBuf,
    writing: Writing,
    /// All of it, with numbers that are awaited.
    field: Field,
    /// The cells that windows are of.
    grid: Grid,
    /// The size of all windows but those that end with the grid.
    block: [usize; 3],
    fit: ChannelFit,
    spread: Spread,
    waiting: Option<(Spool, Vec<Window>)>,
    open: Option<(Conversion, Destination)>,
}

enum Destination {
    File(PendingFile, Box<dyn Windows>),
    Zarr(Box<zarr::Writer>),
}

impl Outlet {
    /// Whether `field`, taken to hold `grid`, can go to `path` in this way.
    pub fn suits(path: &Path, field: &Field, grid: Grid) -> bool {
        let is_pipe = path
            .metadata()
            .is_ok_and(|old| !old.is_file() && !old.is_dir());
        let is_plain =
            matches!(field.values, Values::Array(_) | Values::Lazy(_)) && field.sparse.is_none();
        let takes = |format| formats::takes_windows(format, field, grid);
        is_plain
            && field.grid.is_none_or(|own| own == grid)
            && !is_pipe
            && Sequence::parse(path).is_none()
            && Format::from_path(path).is_ok_and(takes)
    }

    /// One for windows of `block` cells, which start at multiples of that.
    pub fn new(
        path: &Path,
        field: Field,
        grid: Grid,
        block: [usize; 3],
        options: &WriteOptions,
        fit: ChannelFit,
    ) -> Result<Self> {
        let mut writing = Writing::new(Format::from_path(path)?, options);
        writing.file_name = path.file_name().unwrap_or_default().display().to_string();
        Ok(Self {
            path: path.to_owned(),
            writing,
            field,
            grid,
            block,
            fit,
            spread: Spread::default(),
            waiting: None,
            open: None,
        })
    }

    /// Takes the cells of `window`.
    pub fn put(&mut self, window: Window, cells: Array) -> Result<()> {
        self.take(window, cells)
            .map_err(|error| error.in_file(&self.path))
    }

    /// Takes all the cells from `numbers`, with `valid` in place of their source's mask.
    pub fn pour(&mut self, numbers: &Lazy, valid: Lazy) -> Result<()> {
        self.field
            .source
            .iter_mut()
            .for_each(|source| source.valid = Some(Values::Lazy(valid.clone())));
        let (size, block) = (self.grid.size, self.block);
        for index in indices(&[2, 1, 0].map(|axis| 0..size[axis].div_ceil(block[axis]))) {
            let origin = [0, 1, 2].map(|axis| index[2 - axis] * block[axis]);
            let window = Window {
                origin,
                size: [0, 1, 2].map(|axis| block[axis].min(size[axis] - origin[axis])),
            };
            self.put(
                window,
                numbers.window(self.grid, window, &ChunkCache::new(0))?,
            )?;
        }
        Ok(())
    }

    /// Completes the file, which has no name yet.
    pub fn finish(mut self) -> Result<(Prepared, ChannelFit)> {
        let mut prepared = Prepared::default();
        let mut close = || {
            self.begin()?;
            match self.open.take().map(|open| open.1) {
                Some(Destination::File(mut file, windows)) => {
                    windows.finish(&mut file)?;
                    file.complete()?;
                    prepared.files.push(file);
                }
                Some(Destination::Zarr(writer)) => prepared.folders.push(writer.finish()),
                None => {}
            }
            Ok(())
        };
        close().map_err(|error: crate::Error| error.in_file(&self.path))?;
        prepared.warnings = self.writing.finish_as(&self.path);
        Ok((prepared, self.fit))
    }

    fn take(&mut self, window: Window, cells: Array) -> Result<()> {
        self.fit.observe(&self.part(window, cells.clone())?)?;
        if self.open.is_none() && !self.is_settled()? {
            let (part, valid) = self.fitted(window, cells.clone())?;
            self.spread = self.spread.and(Spread::of(&part, valid.as_ref())?);
        }
        if self.open.is_some() || window.size == self.grid.size || self.is_settled()? {
            self.begin()?;
            return self.write(window, cells);
        }
        let (spool, windows) = match &mut self.waiting {
            Some(waiting) => waiting,
            none => none.insert((
                Spool::new(cells.scalar(), self.grid, Some(folder_of(&self.path)))?,
                Vec::new(),
            )),
        };
        windows.push(window);
        spool.put(window, &cells)
    }

    /// The cells of `window`, as a field of their own.
    fn part(&self, window: Window, cells: Array) -> Result<Field> {
        let mut part = self
            .field
            .filled(cells.reshape(&window.grid(self.grid).shape())?);
        part.grid = part.grid.map(|grid| window.grid(grid));
        part.source
            .iter_mut()
            .for_each(|source| source.valid = None);
        Ok(part)
    }

    /// The same with the file's channels, and which of them have data.
    fn fitted(&self, window: Window, cells: Array) -> Result<(Field, Option<Array>)> {
        let (mut part, grid) = (
            self.part(window, cells)?,
            Grid {
                channels: 1,
                ..self.grid
            },
        );
        self.fit.apply(&mut part)?;
        let read = |mask: &Values| {
            let mask: Lazy = Field::new("", Class::Grid, mask.clone()).lazy()?;
            mask.window(grid, window, &ChunkCache::new(0))?
                .convert(Scalar::U8)
        };
        let valid = mask_of(&self.field)
            .map_or_else(|| formats::holes(&part), |mask| read(mask).map(Some))?;
        Ok((part, valid))
    }

    /// All of it with the file's channels, and how it is stored if its numbers have `spread`.
    fn decide(&self, spread: Spread, writing: &mut Writing) -> Result<(Field, Conversion)> {
        let mut field = self.field.clone();
        self.fit.apply(&mut field)?;
        let types = formats::window_types(writing.format);
        let conversion = Conversion::new(&field, &|| Ok(spread), &types, writing)?;
        Ok((field, conversion))
    }

    fn is_settled(&self) -> Result<bool> {
        let decide = |spread| {
            let unheard = &mut Writing::new(self.writing.format, &self.writing.options);
            self.decide(spread, unheard).map(|decided| decided.1)
        };
        let (now, [one, other]) = (decide(self.spread)?, self.spread.futures());
        Ok(self.fit.is_settled(&self.field) && now == decide(one)? && now == decide(other)?)
    }

    /// Starts the file unless that is done, and writes the windows that have waited.
    fn begin(&mut self) -> Result<()> {
        if self.open.is_some() {
            return Ok(());
        }
        let mut writing = self.writing.clone();
        let (field, conversion) = self.decide(self.spread, &mut writing)?;
        formats::note_lost_tags(&field, &mut writing);
        let grid = field.grid.unwrap_or(self.grid);
        let layout = formats::Layout {
            field: &field,
            grid,
            block: self.block,
            conversion,
        };
        let destination = match writing.format {
            Format::Zarr => {
                Destination::Zarr(zarr::Writer::create(&self.path, layout, &mut writing)?.into())
            }
            _ => {
                let mut file = PendingFile::create(&self.path)?;
                let windows = formats::begin(&mut file, layout, &mut writing)?;
                if !windows.compresses() {
                    check_room(
                        folder_of(&self.path),
                        Array::byte_size(conversion.scalar, &grid.shape())?,
                    )?;
                }
                Destination::File(file, windows)
            }
        };
        (self.writing, self.open) = (writing, Some((conversion, destination)));
        if let Some((spool, windows)) = self.waiting.take() {
            let spooled = spool.finish()?;
            for window in windows {
                self.write(
                    window,
                    spooled.window(self.grid, window, &ChunkCache::new(0))?,
                )?;
            }
        }
        Ok(())
    }

    fn write(&mut self, window: Window, cells: Array) -> Result<()> {
        let (part, valid) = self.fitted(window, cells)?;
        let Some((conversion, destination)) = &mut self.open else {
            return Ok(());
        };
        let stored = conversion.apply(&part, valid.as_ref(), &mut self.writing)?;
        match destination {
            Destination::File(file, windows) => windows.put(file, window, stored, valid.as_ref()),
            Destination::Zarr(writer) => writer.put(window, &stored),
        }
    }
}
