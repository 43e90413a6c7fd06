//! Does the work of shaders' steps, on the device's Vulkan twin. The runtime hands buffers over as they are needed.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use kernbind_plan::shading::{Bound, Constant, Dispatch, Shading};
use kernbind_plan::{Operation, Plan};
use kernbind_runtime::{Argument, Counters, Device, Kernel, Launch, Queue, Range, Region};
use kernbind_types::{Number, Scalar, Shader};

use super::State;
use crate::error::{Error, Result};

pub(super) struct Shaders {
    pub queue: Queue,
    /// What that had counted before this work.
    pub counted_before: Counters,
    kernels: Vec<(Arc<Shader>, Kernel)>,
}

/// Loads `shader`, unless an earlier plan has done so.
fn kernel_of(shader: &Arc<Shader>, device: &Device) -> Result<Kernel> {
    static LOADED: Mutex<Vec<(Weak<Shader>, Kernel)>> = Mutex::new(Vec::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    loaded.retain(|(known, _)| known.strong_count() > 0);
    let fits = |(known, kernel): &&(Weak<Shader>, Kernel)| {
        known.as_ptr() == Arc::as_ptr(shader) && kernel.device() == device
    };
    if let Some((_, kernel)) = loaded.iter().find(fits) {
        return Ok(kernel.clone());
    }
    // SAFETY: the shader is as Slang made it, and its resources are as Slang described them.
    let kernel = unsafe { device.load_shader(shader) }?.kernel(&shader.name)?;
    loaded.push((Arc::downgrade(shader), kernel.clone()));
    Ok(kernel)
}

impl Shaders {
    /// Loads those of `plan`, if it has any.
    pub fn new(plan: &mut Plan, device: &Device) -> Result<Option<Self>> {
        let mut shaders: Vec<Arc<Shader>> = Vec::new();
        Operation::walk(&mut plan.operations, &mut |operation| {
            if let Operation::Shade(Shading::Dispatch(own)) = operation
                && !shaders.iter().any(|known| Arc::ptr_eq(known, &own.shader))
            {
                shaders.push(own.shader.clone());
            }
        });
        if shaders.is_empty() {
            return Ok(None);
        }
        let device = device.vulkan_twin()?;
        let load = |shader| Ok((Arc::clone(shader), kernel_of(shader, &device)?));
        Ok(Some(Self {
            kernels: shaders.iter().map(load).collect::<Result<_>>()?,
            queue: device.queue()?,
            counted_before: Counters::default(),
        }))
    }
}

impl State {
    pub(super) fn shade(&mut self, plan: &Plan, shading: &Shading) -> Result<()> {
        let queue = self
            .shaders
            .as_ref()
            .map_or(&self.queue, |own| &own.queue)
            .clone();
        match *shading {
            Shading::Fill {
                buffer,
                ref pattern,
            } => _ = queue.fill(&self.buffer(plan, buffer)?, pattern)?,
            Shading::Copy { from, to } => {
                let region = Region::linear(0, 0, plan.buffers[to].bytes);
                queue.copy_region(&self.buffer(plan, from)?, &self.buffer(plan, to)?, region)?;
            }
            Shading::Dispatch(ref dispatch) => {
                self.dispatch(plan, dispatch, &queue)
                    .map_err(|error| match error {
                        Error::Runtime(error) => {
                            Error::Device(format!("{}: {error}", dispatch.label))
                        }
                        other => other,
                    })?
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, plan: &Plan, dispatch: &Dispatch, queue: &Queue) -> Result<()> {
        let Dispatch {
            label,
            shader,
            groups,
            ..
        } = dispatch;
        let limit = queue.device().info().max_grid;
        if (0..3).any(|axis| groups[axis] > limit[axis]) {
            return Err(Error::Device(format!(
                "{label}: {groups:?} groups are too many for {}, which allows {limit:?}; raise `numthreads`, or give `--groups` in two dimensions",
                queue.device()
            )));
        }
        let mut arguments = Vec::new();
        for argument in &dispatch.arguments {
            match argument {
                &Bound::Buffer(id, texture) => {
                    arguments.push(Argument::Global(self.buffer(plan, id)?));
                    arguments.extend(texture.map(|layout| Argument::scalar(layout.words())));
                }
                Bound::Sampler(sampler) => {
                    arguments.push(Argument::Scalar(sampler.bytes().to_vec()))
                }
                Bound::Constants(size, members) => {
                    let mut block = vec![0; *size];
                    members
                        .iter()
                        .for_each(|(numbers, constant)| self.store(constant, numbers, &mut block));
                    arguments.push(Argument::Scalar(block));
                }
            }
        }
        let mut loaded = self.shaders.iter().flat_map(|own| &own.kernels);
        let (_, kernel) = loaded
            .find(|(known, _)| Arc::ptr_eq(known, shader))
            .expect("every shader of the plan was loaded");
        let range = Range::new(&[0, 1, 2].map(|axis| groups[axis] * shader.group[axis]))
            .group(&shader.group);
        // SAFETY: a shader's accesses to buffers, textures and arrays are all guarded.
        unsafe { queue.launch(&Launch::new(kernel, arguments, range)?) }?;
        Ok(())
    }

    /// Puts the value of `constant` at the places of `numbers`.
    fn store(&self, constant: &Constant, numbers: &[Number], block: &mut [u8]) {
        for (index, &(offset, scalar)) in numbers.iter().enumerate() {
            let value = match *constant {
                Constant::Parm(ref parm, own) => {
                    let bytes = &parm.bytes[index * own.size()..][..own.size()];
                    match bytes.try_into() {
                        Ok(bytes) if own == Scalar::F64 => f64::from_ne_bytes(bytes),
                        _ => {
                            block[offset..][..bytes.len()].copy_from_slice(bytes);
                            continue;
                        }
                    }
                }
                Constant::Fixed(ref values) => values[index.min(values.len() - 1)],
                Constant::Time => self.moment.time,
                Constant::TimeStep => self.moment.time_step,
                Constant::Frame => self.moment.frame.into(),
                Constant::Iteration(counter) => self.counters[counter].value.into(),
            };
            block[offset..][..scalar.size()].copy_from_slice(&scalar.encode(&[value]));
        }
    }
}
