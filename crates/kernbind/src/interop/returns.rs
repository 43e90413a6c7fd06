//! Lets go of shared CUDA memory on a thread of its own, so that no caller pays for it.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use kernbind_runtime::{Buffer, Device};

/// Memory of less than this size waits a moment for more, to share the cost of waking and waiting.
const SMALL: usize = 1 << 20;

struct Return {
    buffer: Buffer,
    /// The device on which another library may still have work that uses it.
    busy: Option<Device>,
}

/// Keeps a small borrowed buffer for a moment. Dropping it while its launch is under way would wake
/// a thread to watch that launch, which costs more than launching.
pub(super) fn linger(buffer: &Buffer) {
    if buffer.len() < SMALL {
        send(Return {
            buffer: buffer.clone(),
            busy: None,
        });
    }
}

/// Drops an exported buffer, once the borrower's work has ended. That may be on any stream, even
/// one that is gone by now, so this waits for the whole context, as `cudaFree` does.
pub(super) fn drop_when_idle(buffer: Buffer, device: Device) {
    send(Return {
        buffer,
        busy: Some(device),
    });
}

fn send(returned: Return) {
    static RETURNS: LazyLock<Sender<Return>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().name("kernbind-returns".into());
        drop(thread.spawn(move || serve(&receiver)));
        sender
    });
    if let Err(mpsc::SendError(returned)) = RETURNS.send(returned) {
        release(vec![returned]);
    }
}

fn serve(returns: &Receiver<Return>) {
    while let Ok(first) = returns.recv() {
        if first.buffer.len() < SMALL {
            std::thread::sleep(Duration::from_millis(1));
        }
        release([first].into_iter().chain(returns.try_iter()).collect());
    }
}

fn release(returned: Vec<Return>) {
    let mut devices: Vec<&Device> = returned.iter().flat_map(|each| &each.busy).collect();
    devices.dedup();
    for device in devices {
        // A failure belongs to the work that caused it, and is reported there.
        drop(device.finish_cuda_context());
    }
}
