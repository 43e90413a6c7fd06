//! Our arrays, for another library to read and write with no copy.

use kernbind_types::HostBytes;

use super::{View, returns};
use crate::data::{Data, Resident};
use crate::error::Result;

/// An array's memory, which stays where it is and is not reused while this lives.
///
/// CUDA memory may be given back with work on it still queued, on any stream.
pub struct Export {
    view: View,
    // The bytes drop first, so that the device finds itself their only holder and can reuse them.
    _bytes: Option<HostBytes>,
    resident: Option<Resident>,
}

impl Export {
    /// The array in host memory, complete. It is copied only if it is on a device with memory of its own.
    pub fn on_host(data: &Data) -> Result<Self> {
        let number = data.sole()?;
        let field = data.download_field(number)?;
        let numbers = field.numbers()?;
        let resident = data.residents[number].as_ref();
        let mut bytes = numbers.bytes().clone();
        // Borrowed bytes, such as a frame that a decoder still predicts from, are not ours to lend.
        let address = match bytes.writable_address() {
            Some(address) => address,
            None => bytes.make_mut()?.as_mut_ptr(),
        };
        Ok(Self {
            view: View {
                address: address.expose_provenance(),
                cuda: None,
                scalar: numbers.scalar(),
                shape: numbers.shape().to_vec(),
                strides: View::dense_strides(numbers.shape()),
            },
            _bytes: Some(bytes),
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
        let on_cuda = resident.zip(resident.and_then(|own| own.queue.device().cuda_ordinal()));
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

impl Drop for Export {
    fn drop(&mut self) {
        if let Some(Resident { buffer, queue, .. }) =
            self.resident.take_if(|_| self.view.cuda.is_some())
        {
            returns::drop_when_idle(buffer, queue.device().clone());
        }
    }
}
