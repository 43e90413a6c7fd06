//! Launches recorded once and replayed many times.

use std::fmt;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::claim::{Claims, Held};
use crate::driver::Graph;
use crate::error::fail;
use crate::{Device, Launch, Result};

/// Launches that run one after another, each time that they are replayed.
///
/// Scalars and the choice of buffers are frozen; the buffers' contents are not. On CUDA a replay is
/// one graph, made by the first replay. Elsewhere it is plain launches.
#[derive(Clone)]
pub struct Recording(Arc<Shared>);

struct Shared {
    prepared: Mutex<Option<Prepared>>,
    launches: Vec<Launch>,
    claims: Claims,
}

struct Prepared {
    /// The blocks whose addresses the graph holds.
    blocks: Vec<u64>,
    graph: Option<Box<Graph>>,
}

impl Recording {
    /// Records launches, which must all be for one device.
    pub fn new(mut launches: Vec<Launch>) -> Result<Self> {
        launches.retain(|launch| !launch.range().is_empty());
        let mut claims = Claims::default();
        for launch in &launches {
            let (first, device) = (launches[0].kernel().device(), launch.kernel().device());
            if device != first {
                fail!(
                    WrongDevice,
                    "one recording cannot hold kernels for both {first} and {device}"
                );
            }
            claims.merge(launch.claims());
        }
        Ok(Self(Arc::new(Shared {
            prepared: Mutex::default(),
            launches,
            claims,
        })))
    }

    /// The launches, apart from those with nothing to do.
    pub fn launches(&self) -> &[Launch] {
        &self.0.launches
    }

    pub(crate) fn device(&self) -> Option<&Device> {
        self.launches()
            .first()
            .map(|launch| launch.kernel().device())
    }

    pub(crate) fn claims(&self) -> &Claims {
        &self.0.claims
    }

    /// The driver's graph for the buffers where they now are, if it makes graphs.
    pub(crate) fn graph(
        &self,
        device: &Device,
        held: &Held<'_>,
    ) -> Result<Option<MappedMutexGuard<'_, Graph>>> {
        let blocks = || {
            held.iter()
                .filter_map(|(_, state)| Some(state.allocation()?.serial))
        };
        let mut prepared = self.0.prepared.lock();
        if !prepared
            .as_ref()
            .is_some_and(|prepared| blocks().eq(prepared.blocks.iter().copied()))
        {
            let dispatches: Vec<_> = self
                .launches()
                .iter()
                .map(|launch| launch.dispatch(held, 0))
                .collect();
            *prepared = Some(Prepared {
                blocks: blocks().collect(),
                graph: device.driver().record(&dispatches)?,
            });
        }
        Ok(MutexGuard::try_map(prepared, |prepared| prepared.as_mut()?.graph.as_deref_mut()).ok())
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Recording({} launches)", self.launches().len())
    }
}
