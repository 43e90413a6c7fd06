//! Staging: a GPU's group fetches what its loops will read together, once, into local memory.

mod broadcast;
mod output;
mod tiles;
mod window;

use self::broadcast::Broadcast;
use self::tiles::Tiles;
use super::blocks::MOST_SIZE;
use super::survey::Survey;
use crate::analysis::Interval;
use crate::ssa::{Function, Value};

pub(super) enum Staging<'a> {
    Tiles(Tiles<'a>),
    Broadcast(Broadcast<'a>),
}

/// What the device and the size of the launch allow.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub group_size: usize,
    /// For a work-item, if the device is to stay busy.
    pub most_elements: usize,
    /// Of local memory.
    pub bytes: usize,
}

impl<'a> Staging<'a> {
    /// That for `element`, if any pays. Its memory is added to `to`.
    pub fn of(
        element: &'a Function,
        survey: &Survey,
        to: &mut Function,
        budget: Budget,
    ) -> Option<Self> {
        let tiles = Tiles::of(element, survey, to, budget).map(Self::Tiles);
        tiles.or_else(|| Broadcast::of(element, survey, to, budget).map(Self::Broadcast))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Tiles(tiles) => {
                let [width, height] = tiles.size();
                format!("tiles of {width}×{height} are read from local memory, if their halo fits")
            }
            Self::Broadcast(_) => {
                "what all elements read in a loop is fetched once for a group".to_owned()
            }
        }
    }
}

/// A work-item's place in the launch.
#[derive(Clone, Copy)]
pub(super) struct Worker {
    /// Its number within its group, and how many that has.
    pub rank: Value,
    pub group_size: usize,
    /// Its group's number, and how many there are.
    pub group: Value,
    pub groups: usize,
}

/// The first element and the end of a rectangle, along x and then along y.
pub(super) type Rectangle = [[Value; 2]; 2];

/// The nearest place to `start` from which so many elements lie within `low..high`. That must span them.
fn clamped(to: &mut Function, start: Value, [low, high]: [Value; 2], length: usize) -> Value {
    let (raised, last) = (to.max(start, low), to.offset(high, -(length as i64)));
    let nearest = to.min(raised, last);
    to.pin(
        nearest,
        Interval::new(to[low].range.low, to[last].range.high),
    )
}

/// Whether `bounds` span so many elements along each axis.
fn spans(to: &mut Function, bounds: Rectangle, size: [usize; 2]) -> Value {
    let axes = bounds.into_iter().zip(size);
    axes.fold(Value::TRUE, |all, ([low, high], size)| {
        let end = to.offset(low, size as i64);
        let fits = to.less_or_equal(end, high);
        to.and(all, fits)
    })
}
