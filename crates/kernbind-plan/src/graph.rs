//! What the passes hand to one another.

use std::collections::HashMap;
use std::sync::Arc;

use kernbind_data::{Array, Class, Document, Field, Lazy};
use kernbind_lang::{Kernel, Remark, Schedule, Slot, Storage, Target};
use kernbind_runtime::Buffer;
use kernbind_types::{FrameLayout, HostBytes, Scalar};

use crate::error::Result;
use crate::operation::{Launch, Operation};

/// An index into [`Graph::buffers`].
pub type BufferId = usize;

/// Operations in order, and the buffers that carry values from one to another.
pub struct Graph<Work = Launch> {
    /// What happens once for each frame.
    pub operations: Vec<Operation<Work>>,
    pub buffers: Vec<BufferPlan>,
    pub target: Target,
    /// Whether launches are to take their sizes as arguments.
    pub is_general: bool,
    /// The number of runs after which it pays to plan the same job anew, for more compiling.
    pub outgrown_after: Option<u64>,
    pub schedules: Schedules,
    pub interface: Interface,
    /// The buffers that must be computed and kept, whether or not an output takes them.
    pub results: Vec<BufferId>,
    /// What the user should know.
    pub notes: Vec<String>,
    /// Which optimisations were applied across launches, and what prevented the others.
    pub remarks: Vec<String>,
}

/// What a run supplies, takes and counts.
#[derive(Clone, Default)]
pub struct Interface {
    /// For each input, the buffers of its fields or planes.
    pub inputs: Vec<Vec<BufferId>>,
    /// One for each thing that the caller will take.
    pub outputs: Vec<Output>,
    /// How many steps count their iterations.
    pub counters: usize,
    /// The buffers of `persist` data, each with words for its name and form.
    pub states: Vec<(String, BufferId)>,
    /// The geometries that no step changes, for a preview to show beside the one that they do.
    pub scenery: Vec<Document>,
}

#[derive(Clone)]
pub struct BufferPlan {
    pub label: String,
    pub bytes: usize,
    pub contents: Contents,
    /// Whether the plan may overwrite it.
    pub owned: bool,
    /// Whether what it holds lasts from frame to frame.
    pub persists: bool,
}

/// What a buffer holds before anything runs.
#[derive(Clone, Default)]
pub enum Contents {
    #[default]
    Nothing,
    Host(HostBytes),
    Device(Buffer),
    /// What is still in its file.
    Stored(Lazy),
    /// Whatever the caller supplies for each frame.
    Supplied,
}

#[derive(Clone)]
pub enum Output {
    Data(DataOutput),
    Frame {
        layout: FrameLayout,
        planes: Vec<BufferId>,
    },
    Nothing,
}

#[derive(Clone)]
pub struct DataOutput {
    /// Its fields are descriptors where `residents` says where their numbers are.
    pub document: Document,
    pub residents: Vec<Option<ResidentPlan>>,
}

#[derive(Clone)]
pub struct ResidentPlan {
    pub buffer: BufferId,
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    /// For a picture that a step made, how many channels its source had.
    pub source_channels: Option<usize>,
}

/// What launches do, each once however often it is launched.
#[derive(Default)]
pub struct Schedules {
    list: Vec<(Schedule, Arc<[Slot]>)>,
    numbers: HashMap<Schedule, usize>,
}

impl Schedules {
    /// The number of `schedule`, and what each of its arguments is.
    pub fn add(&mut self, schedule: Schedule) -> Result<(usize, Arc<[Slot]>)> {
        if let Some(&number) = self.numbers.get(&schedule) {
            return Ok((number, self.list[number].1.clone()));
        }
        let slots: Arc<[Slot]> = schedule.slots()?.into();
        self.numbers.insert(schedule.clone(), self.list.len());
        self.list.push((schedule, slots.clone()));
        Ok((self.list.len() - 1, slots))
    }

    pub fn of(&self, launch: &Launch) -> &Schedule {
        &self.list[launch.program].0
    }

    pub fn slots(&self, launch: &Launch) -> &[Slot] {
        &self.list[launch.program].1
    }
}

impl<Work> Graph<Work> {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            is_general: false,
            outgrown_after: None,
            operations: Vec::new(),
            buffers: Vec::new(),
            schedules: Schedules::default(),
            interface: Interface::default(),
            results: Vec::new(),
            notes: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// The operations, and the rest as a graph of another kind of work.
    pub fn split<Other>(self) -> (Vec<Operation<Work>>, Graph<Other>) {
        let rest = Graph {
            operations: Vec::new(),
            buffers: self.buffers,
            target: self.target,
            is_general: self.is_general,
            outgrown_after: self.outgrown_after,
            schedules: self.schedules,
            interface: self.interface,
            results: self.results,
            notes: self.notes,
            remarks: self.remarks,
        };
        (self.operations, rest)
    }

    /// A graph of the operations so far, which this one then lacks. It has these `outputs`, and so many `counters`.
    pub fn take_work(&mut self, mut outputs: Vec<Output>, counters: usize) -> Self {
        let results = outputs
            .iter_mut()
            .flat_map(Output::buffers_mut)
            .map(|&mut id| id)
            .collect();
        Self {
            operations: std::mem::take(&mut self.operations),
            buffers: self.buffers.clone(),
            interface: Interface {
                outputs,
                counters,
                ..Interface::default()
            },
            results,
            ..Self::new(self.target)
        }
    }

    pub fn add_buffer(
        &mut self,
        label: &str,
        bytes: usize,
        contents: Contents,
        owned: bool,
    ) -> BufferId {
        self.buffers.push(BufferPlan {
            label: label.to_owned(),
            bytes,
            contents,
            owned,
            persists: false,
        });
        self.buffers.len() - 1
    }

    /// A buffer that starts with nothing in it.
    pub fn add_scratch(&mut self, label: &str, bytes: usize) -> BufferId {
        self.add_buffer(label, bytes, Contents::Nothing, true)
    }

    /// New buffers for `size` elements in `storage`.
    pub fn add_storage(
        &mut self,
        label: &str,
        storage: Storage,
        size: [usize; 3],
    ) -> Vec<BufferId> {
        let sizes = storage.sizes(size).into_iter();
        sizes.map(|bytes| self.add_scratch(label, bytes)).collect()
    }

    /// Adds a line on `kernel` to what `show` says.
    pub fn remark(&mut self, kernel: &Kernel, remark: &Remark) {
        self.remarks.push(kernel.render(remark));
    }
}

impl DataOutput {
    /// One that has the bytes of each of `buffers` as a field.
    pub fn of_buffers<Work>(graph: &Graph<Work>, buffers: &[BufferId]) -> Result<Self> {
        let field = Field::new("", Class::Grid, Array::zeroed(Scalar::U8, &[0])?);
        let resident = |&buffer: &BufferId| {
            Some(ResidentPlan {
                buffer,
                scalar: Scalar::U8,
                shape: vec![graph.buffers[buffer].bytes],
                source_channels: None,
            })
        };
        Ok(Self {
            document: Document::new(vec![field; buffers.len()]),
            residents: buffers.iter().map(resident).collect(),
        })
    }
}

impl Output {
    /// The buffers that it takes.
    pub fn buffers_mut(&mut self) -> Vec<&mut BufferId> {
        match self {
            Self::Data(data) => {
                let residents = data.residents.iter_mut().flatten();
                residents.map(|resident| &mut resident.buffer).collect()
            }
            Self::Frame { planes, .. } => planes.iter_mut().collect(),
            Self::Nothing => Vec::new(),
        }
    }
}
