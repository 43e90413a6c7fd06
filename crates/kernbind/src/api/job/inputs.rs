//! Opens a job's inputs, and the device that they are for.

use kernbind_data::{Format, ReadOptions};
use kernbind_plan::Outlook;
use kernbind_plan::cost::Workload;
use kernbind_run::source::{Source, Still};
use kernbind_runtime::{Device, DeviceKind};

use super::Job;
use super::choice;
use super::outputs::{Destination, wants};
use super::timeline::Timeline;
use crate::bind::{Input, outlook, reads_numbers, target};
use crate::device::requested;
use crate::error::Result;
use crate::run::Planned;
use crate::stats::{Seconds, timed};
use crate::{Data, NamedPath, Pipeline, Size};

/// A file of no more bytes is read while the device starts.
const MOST_READ_AT_ONCE: usize = 16 << 20;

pub(super) struct Inputs {
    /// Every input, as the planner sees it.
    pub described: Vec<Input>,
    /// The leader first.
    pub sources: Vec<Box<dyn Source>>,
    /// A still has none.
    pub timeline: Option<Timeline>,
    pub device: Device,
    /// Those that share a still's tiles with it.
    pub other_devices: Vec<Device>,
    /// Why that device, if the choice was left to us.
    pub device_reason: Option<String>,
    pub seconds: Seconds,
}

impl Inputs {
    pub fn new(device: Device) -> Self {
        Self {
            described: Vec::new(),
            sources: Vec::new(),
            timeline: None,
            device,
            other_devices: Vec::new(),
            device_reason: None,
            seconds: Seconds::default(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.timeline.as_ref().is_some_and(|line| line.is_live)
    }

    /// Plans one frame. The inputs that never change go into the plan.
    pub fn plan(&mut self, pipeline: &Pipeline, destinations: &[Destination]) -> Result<Planned> {
        let mut inputs = std::mem::take(&mut self.described);
        timed(&mut self.seconds.read, || {
            inputs.iter_mut().try_for_each(Input::load)
        })?;
        let mut pipeline = pipeline.clone();
        let outlook = match &self.timeline {
            Some(timeline) => {
                for step in &mut pipeline.steps {
                    step.change_calls(|call| {
                        call.overlay.fade_from(timeline.first_seconds);
                        true
                    });
                }
                Outlook::FRAMES
            }
            None => Outlook {
                is_one_shot: true,
                ..outlook(&pipeline, &inputs)
            },
        };
        Planned::new(
            &pipeline,
            inputs,
            &wants(destinations),
            &self.device,
            outlook,
            self.seconds,
        )
    }
}

impl Job {
    /// Opens the inputs, beside those of other jobs if there are more `at_once`.
    #[cfg_attr(not(feature = "video"), expect(unused_variables))]
    pub(super) fn open(&self, pipeline: &Pipeline, at_once: usize) -> Result<Inputs> {
        #[cfg(feature = "video")]
        if self.has_frames() {
            return self.open_frames(pipeline, at_once);
        }
        self.open_still(pipeline)
    }

    /// Opens one still input.
    pub(super) fn read(&self, input: &NamedPath) -> Result<Data> {
        let mut options = ReadOptions::default();
        let is_raw = Format::from_path(&input.path).is_ok_and(Format::is_raw);
        let size = self.settings.whole_size().filter(|_| is_raw);
        options.size = size.map(Size::padded);
        // A size that a raw file does not have may be the output's alone.
        let data = Data::open(&input.path, &options).or_else(|error| match size {
            Some(_) => Data::read(&input.path).map_err(|_| error),
            None => Err(error),
        })?;
        Ok(Data {
            name: input.name.clone(),
            ..data
        })
    }

    /// Starts the first of the devices that were asked for, or else the one that suits `load`, and says why that.
    fn start_device(
        &self,
        pipeline: &Pipeline,
        load: Workload,
    ) -> Result<(Vec<Device>, Option<String>)> {
        let (devices, reason) = match requested(self.device.as_deref()) {
            Some(_) => (self.select_devices()?, None),
            None => choice::choose(pipeline, load)
                .map(|(device, reason)| (vec![device], Some(reason)))?,
        };
        devices[0].queue()?;
        Ok((devices, reason))
    }

    /// Reads the inputs while the device starts.
    fn open_still(&self, pipeline: &Pipeline) -> Result<Inputs> {
        let mut seconds = Seconds::default();
        let file_size = |input: &NamedPath| Some(input.path.metadata().ok()?.len());
        let guess = Workload::of_bytes(self.inputs.iter().filter_map(file_size).sum());
        let mut start = |load| timed(&mut seconds.start, || self.start_device(pipeline, load));
        // A file that may be worked on in tiles stays where it is.
        let read = |input| match self.read(input)? {
            data if data.document.unread_bytes() > MOST_READ_AT_ONCE
                || self.settings.memory.is_some() =>
            {
                Ok(data)
            }
            data => data.loaded(),
        };
        let read_all = || self.inputs.iter().map(read).collect();
        let (data, started) = std::thread::scope(|scope| {
            let starting = scope.spawn(|| start(guess));
            let data: Result<Vec<_>> = timed(&mut seconds.read, read_all);
            (data, starting.join())
        });
        let started = started.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (data, (mut devices, mut device_reason)) = (data?, started?);
        // A small file may hold a large picture.
        if device_reason.is_some() && devices[0].info().kind == DeviceKind::Cpu {
            (devices, device_reason) = start(Workload::of_fields(
                data.iter().flat_map(|own| &own.document.fields),
            ))?;
        }
        let device = devices.remove(0);
        let target = target(&device, &pipeline.settings);
        let fit = |data: Data| {
            if reads_numbers(pipeline, &data, target) {
                data.loaded()
            } else {
                Ok(data)
            }
        };
        Ok(Inputs {
            other_devices: devices,
            described: data
                .into_iter()
                .map(|data| fit(data).map(Input::from))
                .collect::<Result<_>>()?,
            sources: vec![Box::<Still>::default()],
            timeline: None,
            device,
            device_reason,
            seconds,
        })
    }
}
