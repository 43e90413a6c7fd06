//! The driver for a plug-in. Its calls block, so each stream makes them on a thread of its own.

use std::any::Any;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;

use super::abi::{self, Place};
use super::card::{Card, Program};
use crate::driver::{
    Code, Dispatch, Driver, Entry, Fence, Memory, Module, Span, Stream, Value, Work, own,
};
use crate::error::fail;
use crate::worker::Worker;
use crate::{Error, HostPointer, Result};

pub(super) struct Plugin(pub Arc<Card>);

struct Kernel {
    program: Arc<Program>,
    name: String,
    index: u32,
}

impl Driver for Plugin {
    fn allocate(&self, bank: usize, address: Option<u64>, _length: usize) -> Result<Box<Memory>> {
        Ok(Box::new(Place {
            address: address.unwrap_or(0),
            bank: bank as u32,
        }))
    }

    fn load(&self, code: &Code) -> Result<Module> {
        let program = Arc::new(self.0.load(code)?);
        let entries = program
            .signatures()?
            .into_iter()
            .zip(0..)
            .map(|(signature, index)| Entry {
                function: Box::new(Arc::new(Kernel {
                    program: program.clone(),
                    name: signature.name.clone(),
                    index,
                })),
                signature,
                max_group_size: self.0.limits.max_group_size as usize,
                local_memory: 0,
            });
        Ok(Module {
            entries: entries.collect(),
            log: String::new(),
        })
    }

    fn compiles_opencl_c(&self) -> bool {
        self.0.limits.compiles != 0
    }

    fn stream(&self, _timestamps: bool) -> Result<Box<dyn Stream>> {
        Ok(Box::new(Thread {
            card: self.0.clone(),
            worker: Worker::new("kernbind-board"),
            failure: Arc::default(),
        }))
    }
}

struct Thread {
    card: Arc<Card>,
    worker: Worker,
    /// The first failure that this stream's results may depend on.
    failure: Arc<Mutex<Option<Arc<Failure>>>>,
}

/// It passes to the streams that go on from this one's results, until one of them has reported it.
struct Failure {
    error: Error,
    is_reported: AtomicBool,
}

type Job = Box<dyn FnOnce(&Card) -> Result<()> + Send>;

impl Stream for Thread {
    unsafe fn submit(&self, work: Work<'_>, after: &[Arc<dyn Fence>]) -> Result<Arc<dyn Fence>> {
        // SAFETY: passed on to the caller.
        let job = unsafe { job(work) }?;
        let fence = Arc::new(Outcome::default());
        let (card, failure, after, outcome) = (
            self.card.clone(),
            self.failure.clone(),
            after.to_vec(),
            fence.clone(),
        );
        self.worker.run(move || {
            let inherited = Vec::from_iter(after.iter().filter_map(|fence| {
                (&**fence as &dyn Any)
                    .downcast_ref::<Outcome>()?
                    .0
                    .wait()
                    .failure
                    .clone()
            }));
            let inherited = inherited
                .into_iter()
                .find(|own| !own.is_reported.load(Ordering::Relaxed));
            let started = Instant::now();
            let result = job(&card).inspect_err(|error| log::error!("{error}"));
            let own = result.clone().err().map(|error| {
                Arc::new(Failure {
                    error,
                    is_reported: false.into(),
                })
            });
            let failure = {
                let mut first = failure.lock();
                *first = first.take().or(inherited).or(own);
                first.clone()
            };
            // Whoever sees the work end, and then drops its handles, expects the device to close.
            drop(card);
            let _ = outcome.0.set(End {
                result,
                failure,
                times: [started, Instant::now()],
            });
        });
        Ok(fence)
    }

    fn take_failure(&self) -> Option<Error> {
        let failure = self.failure.lock().take()?;
        failure.is_reported.store(true, Ordering::Relaxed);
        Some(failure.error.clone())
    }
}

/// # Safety
/// Host pointers in `work` must be valid until the job has run.
unsafe fn job(work: Work<'_>) -> Result<Job> {
    let place = |memory: &Memory| *own::<Place>(memory);
    Ok(match work {
        Work::Marker | Work::Publish(_) => Box::new(|_| Ok(())),
        Work::Write { from, to, region } => {
            let (host, device) = (HostPointer(from.cast_mut()), place(to));
            Box::new(move |card| {
                region
                    .stretches()
                    // SAFETY: as the caller promised.
                    .try_for_each(|(from, to, length)| unsafe {
                        card.write(device.plus(to), host.at(from), length)
                    })
            })
        }
        Work::Read { from, to, region } => {
            let (device, host) = (place(from), HostPointer(to));
            Box::new(move |card| {
                region
                    .stretches()
                    // SAFETY: as the caller promised.
                    .try_for_each(|(from, to, length)| unsafe {
                        card.read(device.plus(from), host.at(to), length)
                    })
            })
        }
        Work::Copy { from, to, region } => {
            let (source, target) = (place(from), place(to));
            Box::new(move |card| {
                region.stretches().try_for_each(|(from, to, length)| {
                    card.copy(target.plus(to), source.plus(from), length)
                })
            })
        }
        Work::Fill {
            to:
                Span {
                    memory,
                    offset,
                    length,
                },
            pattern,
        } => {
            let (start, pattern) = (place(memory).plus(offset), pattern.to_vec());
            Box::new(move |card| card.fill(start, length, &pattern))
        }
        Work::Launch(dispatch) => launch(&dispatch),
        Work::Replay(_) | Work::CopyImage { .. } => {
            fail!(Unsupported, "a plug-in has no graphs or images")
        }
    })
}

fn launch(dispatch: &Dispatch<'_>) -> Job {
    let (kernel, range, unit) = (
        own::<Arc<Kernel>>(dispatch.function).clone(),
        dispatch.range,
        dispatch.unit as u32,
    );
    let values = dispatch.values.iter().map(|value| match *value {
        Value::Bytes(bytes) => (abi::SCALAR, bytes.len(), Place::default(), bytes.to_vec()),
        Value::Memory(span) => (
            abi::GLOBAL,
            span.length,
            own::<Place>(span.memory).plus(span.offset),
            Vec::new(),
        ),
        Value::Local(size) => (abi::LOCAL, size, Place::default(), Vec::new()),
        Value::Null => (abi::NULL, 0, Place::default(), Vec::new()),
    });
    let values: Vec<_> = values.collect();
    // Unloading the program takes a turn, so it must outlast this one.
    let held = kernel.clone();
    let run = move || {
        let arguments = values
            .iter()
            .map(|&(kind, size, place, ref bytes)| abi::Argument {
                bytes: if bytes.is_empty() {
                    ptr::null()
                } else {
                    bytes.as_ptr()
                },
                size: size as u64,
                place,
                kind,
            });
        let arguments: Vec<_> = arguments.collect();
        let wide = |sides: [usize; 3]| sides.map(|side| side as u64);
        let launch = abi::Launch {
            arguments: arguments.as_ptr(),
            size: wide(range.size),
            group: wide(range.group.unwrap_or([1; 3])),
            offset: wide(range.offset),
            argument_count: arguments.len() as u32,
            dimensions: range.dimensions as u32,
            kernel: kernel.index,
            unit,
        };
        // SAFETY: the launch points into `arguments` and `values`, which outlive the call; see below for the rest.
        unsafe { kernel.program.run(&kernel.name, &launch) }
    };
    Box::new(move |card| card.supervise(&held.name, unit as usize, run))
}

#[derive(Default)]
struct Outcome(OnceLock<End>);

struct End {
    result: Result<()>,
    /// What its stream had yet to report by then.
    failure: Option<Arc<Failure>>,
    /// When it started and ended.
    times: [Instant; 2],
}

impl Fence for Outcome {
    fn poll(&self) -> Option<Result<()>> {
        self.0.get().map(|end| end.result.clone())
    }

    fn wait(&self) -> Result<()> {
        self.0.wait().result.clone()
    }

    fn times(&self) -> Option<[Instant; 2]> {
        self.0.get().map(|end| end.times)
    }
}
