//! Runs the plan of a sweep on one tile after another.

use kernbind_lang::Corner;
use kernbind_plan::Output;
use kernbind_plan::tile::Place;
use kernbind_types::HostBytes;

use super::{Executor, Moment, Result, timed};

impl Executor {
    /// Queues the work of the tile at `place`. Each step's `@Iteration` starts from its count in `iterations`, which moves on.
    pub fn run_tile(
        &mut self,
        moment: Moment,
        place: &Place,
        iterations: &mut [i32],
    ) -> Result<()> {
        let end = [0, 1, 2].map(|axis| place.core_start[axis] + place.core.size[axis]);
        let own = [
            (Corner::Tile, place.tile.origin),
            (Corner::CoreStart, place.core_start),
            (Corner::CoreEnd, end),
        ];
        let windows = place.windows.iter().enumerate();
        self.state.corners = windows
            .map(|(number, window)| (Corner::Window(number), window.origin))
            .chain(own)
            .collect();
        self.state.ranges.look_again();
        for (counter, count) in self.state.counters.iter_mut().zip(&*iterations) {
            counter.value = *count;
        }
        self.go_on(&[moment])?;
        for (count, counter) in iterations.iter_mut().zip(&self.state.counters) {
            *count = counter.value;
        }
        Ok(())
    }

    /// Takes away field number `field` of the first output. The next tile gets another buffer.
    pub fn take(&mut self, field: usize) -> Result<HostBytes> {
        let resident = match &self.plan.interface.outputs[0] {
            Output::Data(output) => output.residents[field].as_ref(),
            _ => None,
        };
        let Some(id) = resident.map(|resident| resident.buffer) else {
            return Ok(HostBytes::borrowed([]));
        };
        let buffer = self.state.buffer(&self.plan, id)?;
        self.state.buffers[id] = None;
        Ok(timed(&mut self.seconds.download, || {
            self.state.queue.download(&buffer)
        })?)
    }
}
