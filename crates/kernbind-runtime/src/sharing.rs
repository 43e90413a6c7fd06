//! Moving a buffer between the `vulkan` driver and another on the same card, without the host.
//!
//! Vulkan's memory is exported and the other driver imports it, once for the life of the memory.
//! After that a move only waits for the work so far, and changes who may use the bytes. A buffer that
//! the other driver allocated is first copied into Vulkan's memory, on the card.

use std::sync::{Arc, Once};

use parking_lot::Mutex;

use crate::bank::{Allocation, Backing, Block};
use crate::buffer::{Home, State};
use crate::driver::{Memory, Work, own};
use crate::drivers::vulkan;
use crate::{Counters, Device, DriverKind, Region, Result};

/// Memory that Vulkan has exported. Only a driver of the same make and version knows what the descriptor means.
pub(crate) struct Exported {
    pub file: std::os::fd::OwnedFd,
    pub size: u64,
    pub driver_uuid: [u8; 16],
    /// NVIDIA's drivers come as one, and only its Vulkan tells which.
    pub is_nvidias: bool,
}

impl Exported {
    pub fn check_origin(&self, is_ours: bool) -> Result<()> {
        if !is_ours {
            crate::error::fail!(
                Unsupported,
                "the two drivers are not of one make and version"
            );
        }
        Ok(())
    }
}

/// One driver's view of another's memory.
pub(crate) trait Import: Send + Sync {
    /// Takes the bytes over. Work on the result may start at once.
    fn acquire(&self) -> Result<Box<Memory>>;

    /// Gives them back, once all work on them has ended.
    fn release(&self) -> Result<()>;
}

/// The views that other devices have of one allocation, by their serial numbers.
#[derive(Default)]
pub(crate) struct Imports(Mutex<Vec<(u64, Arc<dyn Import>)>>);

/// Vulkan's memory, while another driver has it. Dropping it gives it back.
pub(crate) struct Borrow {
    import: Arc<dyn Import>,
    origin: Option<Box<Allocation>>,
}

impl Borrow {
    fn end(&mut self) -> Result<Option<Box<Allocation>>> {
        if self.origin.is_some() {
            self.import.release()?;
        }
        Ok(self.origin.take())
    }
}

impl Drop for Borrow {
    fn drop(&mut self) {
        // The buffer is gone, so no one is left to mind whether its last contents came back.
        let _ = self.end();
    }
}

/// Brings a buffer to `device` if it can be shared. If not, it stays for the usual way through the host.
pub(crate) fn bring(state: &mut State, device: &Device, counters: &mut Counters) -> Result<()> {
    let is_near = |home: &&mut Allocation| {
        home.device != *device
            && device.info().uuid.is_some()
            && home.device.info().uuid == device.info().uuid
    };
    let Some(home) = state.allocation_mut().filter(is_near) else {
        return Ok(());
    };
    let length = home.length as u64;
    if matches!(home.backing, Backing::Imported(_)) {
        home.hazards(true)
            .try_for_each(|ticket| ticket.fence.wait())?;
        if let Backing::Imported(borrow) = &mut home.backing
            && let Some(origin) = borrow.end()?
        {
            state.home = Home::Device(*origin);
        }
    }
    let Some(home) = state.allocation() else {
        return Ok(());
    };
    let moved = match (home.device.info().driver, device.info().driver) {
        (DriverKind::Vulkan, DriverKind::Vulkan) => home.device == *device,
        (DriverKind::Vulkan, DriverKind::Cuda | DriverKind::OpenCl) => share_memory(state, device)?,
        (DriverKind::Cuda | DriverKind::OpenCl, DriverKind::Vulkan) => {
            let copy = copy_to_vulkan(home, device)?;
            counters.copied_bytes += copy.as_ref().map_or(0, |_| length);
            copy.map(|copy| state.home = Home::Device(copy)).is_some()
        }
        _ => false,
    };
    if moved {
        counters.moves += 1;
        counters.moved_bytes += length;
        device.banks().note(0, |bank| bank.moves += 1);
    }
    Ok(())
}

fn share_memory(state: &mut State, device: &Device) -> Result<bool> {
    let Some((memory, import)) = state
        .allocation()
        .map_or(Ok(None), |home| acquire(home, device))?
    else {
        return Ok(false);
    };
    if let Home::Device(origin) =
        std::mem::replace(&mut state.home, Home::Nowhere { zeroed: false })
    {
        let length = origin.length;
        let borrow = Borrow {
            import,
            origin: Some(Box::new(origin)),
        };
        state.home = Home::Device(Allocation::new(
            device,
            Block::new(memory, Backing::Imported(borrow), length),
        ));
    }
    Ok(true)
}

fn copy_to_vulkan(home: &Allocation, device: &Device) -> Result<Option<Allocation>> {
    let copy = device.reserve(0, home.length)?;
    let Some((memory, import)) = acquire(&copy, &home.device)? else {
        return Ok(None);
    };
    let work = Work::Copy {
        from: &*home.memory,
        to: &*memory,
        region: Region::linear(0, 0, home.length),
    };
    let written = home
        .hazards(false)
        .try_for_each(|ticket| ticket.fence.wait());
    // SAFETY: the work has no pointers.
    let copied = written.and_then(|()| unsafe { home.device.run_aside(work) });
    import.release()?;
    copied.map(|()| Some(copy.commit()))
}

type Acquired = (Box<Memory>, Arc<dyn Import>);

/// Hands Vulkan's memory over to `device`, unless that cannot import it.
fn acquire(home: &Allocation, device: &Device) -> Result<Option<Acquired>> {
    let buffer: &vulkan::Buffer = own(&*home.memory);
    let mut imports = buffer.imports.0.lock();
    let known = imports
        .iter()
        .find(|(serial, _)| *serial == device.serial());
    let import = match known {
        Some((_, import)) => import.clone(),
        None => match buffer
            .export()
            // SAFETY: Vulkan exported it on the same card.
            .and_then(|memory| unsafe { device.driver().import(memory) })
        {
            Ok(import) => {
                imports.push((device.serial(), import.clone()));
                import
            }
            Err(error) => {
                static WARNED: Once = Once::new();
                WARNED.call_once(|| {
                    log::warn!(
                        "buffers go through the host between {} and {device}: {error}",
                        home.device.id()
                    )
                });
                return Ok(None);
            }
        },
    };
    buffer.give_up()?;
    Ok(Some((import.acquire()?, import)))
}
