//! One pass over the tiles. A thread reads them, one for each device works on them, and the caller's writes them.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};

use kernbind_data::{Array, ChunkCache, Grid, Lazy, Spool, Window};
use kernbind_execute::{Executor, Moment, timed};
use kernbind_plan::tile::{Part, Place, Sweep};
use kernbind_runtime::Buffer;
use kernbind_types::{HostBytes, Scalar};

use super::Run;
use crate::error::Result;

/// Data of no more bytes is not worth a file.
const MOST_UNSPILLED_BYTES: usize = 1 << 16;

/// A tile, with the bytes of some of the sweep's ports, each by its number.
type Tile = (Place, Vec<(usize, HostBytes)>);

/// The cells of `window`, which may run off the end of `grid` and go on at its start.
fn read(data: &Lazy, grid: Grid, window: Window, cache: &ChunkCache) -> Result<HostBytes> {
    let grid = Grid {
        channels: grid.channels / data.scalar().size(),
        ..grid
    };
    let [xs, ys, zs] = [0, 1, 2].map(|axis| {
        let (start, length) = (window.origin[axis], window.size[axis]);
        let first = length.min(grid.size[axis] - start);
        // Each piece's start in the grid, its start in the window, and its length.
        Vec::from_iter(
            [[start, 0, first], [0, first, length - first]]
                .into_iter()
                .filter(|piece| piece[2] > 0),
        )
    });
    if xs.len() * ys.len() * zs.len() == 1 {
        return Ok(data.window(grid, window, cache)?.into_bytes());
    }
    let mut cells = Array::zeroed(data.scalar(), &window.grid(grid).shape())?;
    for (x, y, z) in xs.iter().flat_map(|x| {
        ys.iter()
            .flat_map(|y| zs.iter().map(|z| (*x, *y, *z)))
            .collect::<Vec<_>>()
    }) {
        let [from, to, size] = [0, 1, 2].map(|part| [x[part], y[part], z[part]]);
        let piece = data.window(grid, Window { origin: from, size }, cache)?;
        Window { origin: to, size }.paste(&piece, &mut cells, window.grid(grid))?;
    }
    Ok(cells.into_bytes())
}

/// Works on `tiles` for as long as there are any, and `results` are wanted. Gives each `@Iteration` as a tile leaves it.
fn work(
    executor: &mut Executor,
    (sweep, moment, iterations): (&Sweep, Moment, &[i32]),
    tiles: &Mutex<Receiver<Result<Tile>>>,
    results: &SyncSender<Result<Tile>>,
) -> Option<Vec<i32>> {
    let mut last = None;
    let mut run = |(place, inputs): Tile| {
        for (input, bytes) in inputs {
            executor.supply(input, [Buffer::from_bytes(bytes)]);
        }
        executor.run_tile(moment, &place, last.insert(iterations.to_vec()))?;
        executor.finish()?;
        let own = (0..sweep.saves.len()).filter(|&field| sweep.saves[field].part == Part::Tile);
        let outputs = own
            .map(|field| Ok((field, executor.take(field)?)))
            .collect::<Result<_>>()?;
        Ok((place, outputs))
    };
    let next = || tiles.lock().unwrap_or_else(PoisonError::into_inner).recv();
    while let Ok(tile) = next()
        && results.send(tile.and_then(&mut run)).is_ok()
    {}
    last
}

impl Run<'_> {
    pub(super) fn sweep(&mut self, sweep: &Sweep, executors: &mut [Executor]) -> Result<()> {
        // A buffer that nothing has written yet holds nothing to read.
        let loads = sweep.loads.iter().enumerate();
        let loads = loads.filter_map(|(input, port)| {
            Some((
                input,
                port.part,
                self.held.get(&port.buffer)?.clone(),
                self.grids[port.buffer],
            ))
        });
        let (wholes, loads): (Vec<_>, Vec<_>) = loads.partition(|load| load.1 == Part::Whole);
        for (input, _, data, _) in wholes {
            let bytes = timed(&mut self.seconds.read, || data.load())?.into_bytes();
            for (executor, bytes) in executors
                .iter_mut()
                .zip(std::iter::repeat_n(bytes, self.devices.len()))
            {
                executor.supply(input, [Buffer::from_bytes(bytes)]);
            }
        }
        let spool = |port: &kernbind_plan::tile::Port| {
            let grid = self.grids[port.buffer];
            let folder = self
                .folder
                .as_deref()
                .filter(|_| grid.cells() * grid.channels > MOST_UNSPILLED_BYTES);
            sweep
                .keeps
                .contains(&port.buffer)
                .then(|| Spool::new(Scalar::U8, grid, folder))
                .transpose()
        };
        let mut spools = sweep
            .saves
            .iter()
            .map(spool)
            .collect::<Result<Vec<_>, _>>()?;

        let (moment, before, cache) = (
            self.moment,
            self.iterations.clone(),
            ChunkCache::new(sweep.cut.cache_bytes),
        );
        let read_tile = |number: usize| {
            let place = sweep.cut.place(number);
            let load = |(input, part, data, grid): &(usize, Part, Lazy, Grid)| {
                let window = if let Part::Window(number) = *part {
                    place.windows[number]
                } else {
                    place.tile
                };
                Ok((*input, read(data, *grid, window, &cache)?))
            };
            let inputs = loads.iter().map(load).collect::<Result<_>>()?;
            Ok((place, inputs))
        };
        let (mut reading, mut after) = (0.0, None);
        std::thread::scope(|scope| {
            // Nothing waits in a channel, so each thread holds one tile.
            let ((to_devices, tiles), (to_writer, results)) =
                (mpsc::sync_channel(0), mpsc::sync_channel(0));
            let (reading, read_tile, before) = (&mut reading, &read_tile, &before[..]);
            scope.spawn(move || {
                (0..sweep.cut.tiles()).all(|number| {
                    to_devices
                        .send(timed(reading, || read_tile(number)))
                        .is_ok()
                })
            });
            let shared =
                std::iter::repeat_n((Arc::new(Mutex::new(tiles)), to_writer), executors.len());
            let workers = Vec::from_iter(executors.iter_mut().zip(shared).map(
                |(executor, (tiles, to_writer))| {
                    executor.obey(&self.cancel.for_helper());
                    scope.spawn(move || work(executor, (sweep, moment, before), &tiles, &to_writer))
                },
            ));
            let cancelled = |_| kernbind_execute::Error::Cancelled;
            while let Some(tile) = self.cancel.receive(&results).map_err(cancelled)? {
                let (place, outputs) = tile?;
                for (field, bytes) in outputs {
                    let grid = place.tile.grid(self.grids[sweep.saves[field].buffer]);
                    let core = Window {
                        origin: place.core_start,
                        ..place.core
                    };
                    let cells = core.crop(&Array::new(Scalar::U8, &grid.shape(), bytes)?, grid)?;
                    self.save(sweep, field, &mut spools[field], place.core, cells)?;
                }
                (self.on_tile)();
            }
            for worker in workers {
                after = after.take().or(worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            Ok::<_, crate::Error>(())
        })?;
        (self.seconds.read, self.iterations) =
            (self.seconds.read + reading, after.unwrap_or(before));

        for (field, mut spool) in spools.into_iter().enumerate() {
            let (port, grid) = (sweep.saves[field], self.grids[sweep.saves[field].buffer]);
            if port.part == Part::Whole {
                let cells = Array::new(Scalar::U8, &grid.shape(), executors[0].take(field)?)?;
                self.save(sweep, field, &mut spool, Window::whole(grid.size), cells)?;
            }
            self.held.extend(
                spool
                    .map(Spool::finish)
                    .transpose()?
                    .map(|data| (port.buffer, data)),
            );
        }
        self.held.retain(|buffer, _| sweep.keeps.contains(buffer));
        Ok(())
    }

    /// Gives the `cells` in `window` of the sweep's result number `field` to its `spool`, and to the outputs that take it.
    fn save(
        &mut self,
        sweep: &Sweep,
        field: usize,
        spool: &mut Option<Spool>,
        window: Window,
        cells: Array,
    ) -> Result<()> {
        timed(&mut self.seconds.write, || {
            spool
                .iter_mut()
                .try_for_each(|spool| spool.put(window, &cells))?;
            let mut deliveries = sweep.deliveries.iter();
            deliveries.try_for_each(|&number| {
                self.outputs
                    .offer(number, sweep.saves[field].buffer, window, &cells)
            })
        })
    }
}
