//! Our arrays, for another library to read and write.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use kernbind_runtime::Device;
use kernbind_types::HostBytes;

use super::View;
use crate::data::{Data, Resident};
use crate::error::Result;

/// Returned memory of less than this size waits a moment for more, to share the cost of a wait.
const SMALL: usize = 1 << 20;

/// An array's memory, which stays where it is and is not reused while the loan lasts.
///
/// CUDA memory may be given back with work on it still queued, on any stream.
pub struct Loan {
    view: View,
    // The bytes drop first, so that the device finds itself their only holder and can reuse them.
    _bytes: Option<HostBytes>,
    resident: Option<Resident>,
}

impl Loan {
    /// The array in host memory, complete. It is copied only if it is on a device with memory of its own.
    pub fn on_host(data: &Data) -> Result<Self> {
        let number = data.sole()?;
        let field = data.download_field(number)?;
        let numbers = field.numbers()?;
        let resident = data.residents[number].as_ref();
        Ok(Self {
            view: View {
                address: numbers.bytes().as_ptr().expose_provenance(),
                cuda: None,
                scalar: numbers.scalar(),
                shape: numbers.shape().to_vec(),
                strides: View::dense_strides(numbers.shape()),
            },
            _bytes: Some(numbers.bytes().clone()),
            resident: resident
                .filter(|resident| resident.queue.device().info().shares_host_memory)
                .cloned(),
        })
    }

    /// The array where it lies on a CUDA device, and else [on the host](Self::on_host).
    ///
    /// Later work on `stream` finds it complete. With no stream, this waits until it is.
    ///
    /// # Safety
    /// `stream` must be a live `CUstream` of the primary context, or 0, 1 or 2 for a default stream.
    pub unsafe fn in_place(data: &Data, stream: Option<usize>) -> Result<Self> {
        let resident = data.residents[data.sole()?].as_ref();
        let on_cuda = resident.zip(data.device().and_then(Device::cuda_ordinal));
        let Some((resident, ordinal)) = on_cuda else {
            return Self::on_host(data);
        };
        let Resident { buffer, queue, .. } = resident;
        // A part of a mesh that no kernel needed has not been uploaded yet.
        if buffer.cuda_pointer().is_none() {
            queue.migrate(std::slice::from_ref(buffer))?;
        }
        match stream {
            // SAFETY: passed on to the caller.
            Some(stream) => unsafe { queue.signal_cuda_stream(stream) }?,
            None => queue.finish()?,
        }
        Ok(Self {
            view: View {
                address: buffer.cuda_pointer().unwrap_or(0) as usize,
                cuda: Some(ordinal),
                scalar: resident.scalar,
                shape: resident.shape.clone(),
                strides: View::dense_strides(&resident.shape),
            },
            _bytes: None,
            resident: Some(resident.clone()),
        })
    }

    /// Where the numbers lie. They are dense.
    pub fn view(&self) -> &View {
        &self.view
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        static RETURNS: LazyLock<Sender<Resident>> = LazyLock::new(|| {
            let (sender, receiver) = mpsc::channel();
            let thread = std::thread::Builder::new().name("kernbind-loans".into());
            drop(thread.spawn(move || release(&receiver)));
            sender
        });
        if self.view.cuda.is_some()
            && let Some(resident) = self.resident.take()
            && let Err(mpsc::SendError(resident)) = RETURNS.send(resident)
        {
            drop(resident.queue.device().finish_cuda_context());
        }
    }
}

/// Lets go of each buffer once the borrower's work has ended. It may have used any stream, even one
/// that is gone by now, so this waits for the whole context, as `cudaFree` does.
fn release(returns: &Receiver<Resident>) {
    while let Ok(first) = returns.recv() {
        if first.buffer.len() < SMALL {
            std::thread::sleep(Duration::from_millis(1));
        }
        let returned: Vec<Resident> = [first].into_iter().chain(returns.try_iter()).collect();
        let mut devices: Vec<&Device> = returned.iter().map(|each| each.queue.device()).collect();
        devices.dedup();
        // A failure belongs to the work that caused it, and is reported there.
        devices
            .iter()
            .for_each(|device| drop(device.finish_cuda_context()));
    }
}
