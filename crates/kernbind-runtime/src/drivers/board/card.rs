//! One open device of a plug-in, and blocking calls to it.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use kernbind_types::{Parameter, ParameterKind, Signature, text};
use parking_lot::{Mutex, MutexGuard};

use super::abi::{self, Limits, Message, Opaque, Place, Table};
use super::file::{DeviceEntry, Lock};
use super::ownership::{self, Ownership};
use crate::bank::PAGE;
use crate::driver::Code;
use crate::error::{error, fail};
use crate::{Error, ErrorKind, Result};

/// The most bytes that a copy or fill takes through the host at once.
const BOUNCE: usize = 1 << 20;

/// What stands for the message of a call that failed without one.
pub(super) const NO_REASON: &str = "it gave no reason, only the status";
const MAX_KERNELS: u32 = 1 << 16;

type UnitLock = Arc<Mutex<()>>;

pub(super) struct Card {
    table: &'static Table,
    device: Opaque,
    pub limits: Limits,
    /// Held during each call, unless the plug-in takes several at once.
    turn: Mutex<()>,
    /// A lock for each compute unit, by its kernel's name and its position.
    units: Mutex<HashMap<(String, usize), UnitLock>>,
    pub path: PathBuf,
    timeout: Option<Duration>,
    /// Why it takes no more calls: a launch is still running, and may write anywhere.
    hang: OnceLock<Error>,
    _ownership: Option<Ownership>,
}

// SAFETY: the header lets us call from any thread, and `turn` keeps calls apart where that is asked.
unsafe impl Send for Card {}
// SAFETY: as above.
unsafe impl Sync for Card {}

/// Turns a call's status and message into a result. `None` is a function that the plug-in lacks.
fn outcome(
    kind: ErrorKind,
    doing: &str,
    call: impl FnOnce(&mut Message) -> Option<c_int>,
) -> Result<()> {
    let mut message = [0; size_of::<Message>()];
    let status = call(&mut message);
    if status == Some(0) {
        return Ok(());
    }
    let text = String::from_utf8_lossy(message.split(|&byte| byte == 0).next().unwrap_or_default());
    let reason = if text.is_empty() {
        format!("{NO_REASON} {}", status.unwrap_or(-1))
    } else {
        text.into_owned()
    };
    Err(Error::new(
        kind,
        format!("the plug-in could not {doing}: {reason}"),
    ))
}

fn terminated(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| error!(Board, "{text:?} holds a zero byte"))
}

fn table_of(path: &Path) -> Result<&'static Table> {
    let refused = |cause: libloading::Error| error!(Board, "cannot load the plug-in: {cause}");
    // SAFETY: the board file names this as a plug-in, so it follows the header. It is never closed.
    // The version is read alone first, since another version's table may be shorter.
    let table = unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(path).map_err(refused)?);
        let table = library
            .get::<abi::Entry>(b"kernbind_plugin_entry")
            .map_err(refused)?(abi::VERSION);
        match table.cast::<u32>().as_ref() {
            Some(&abi::VERSION) => &*table,
            Some(version) => fail!(
                Board,
                "{} is written for version {version} of kernbind_plugin.h, and this kernbind has version {}",
                path.display(),
                abi::VERSION
            ),
            None => fail!(
                Board,
                "{} does not support version {} of kernbind_plugin.h",
                path.display(),
                abi::VERSION
            ),
        }
    };
    let required = [
        ("open", table.open.is_some()),
        ("close", table.close.is_some()),
        ("write", table.write.is_some()),
        ("read", table.read.is_some()),
        ("load", table.load.is_some()),
        ("kernel", table.kernel.is_some()),
        ("run", table.run.is_some()),
    ];
    match required.iter().find(|(_, present)| !present) {
        Some((name, _)) => fail!(
            Board,
            "{} lacks the required function `{name}`",
            path.display()
        ),
        None => Ok(table),
    }
}

impl Card {
    /// Opens device number `index` of a board file in `folder`, through its plug-in `library`.
    pub fn open(library: &str, entry: &DeviceEntry, index: usize, folder: &Path) -> Result<Self> {
        // A bare name that is not beside the file is left for the system to search for.
        let library = text::path_in(Path::new(""), library);
        let beside = std::path::absolute(folder.join(&library)).ok();
        let path = beside
            .filter(|path| path.exists() || library.components().count() > 1)
            .unwrap_or(library);
        let (table, banks, timeout) = (table_of(&path)?, entry.banks()?, entry.timeout()?);
        let ownership = match &entry.lock {
            Some(Lock::Is(false)) => None,
            Some(Lock::File(file)) => Some(ownership::take(&text::path_in(folder, file))?),
            _ => Some(ownership::take(&ownership::usual_path(
                &path,
                &entry.options,
                index,
            ))?),
        };
        let (name, options) = (terminated(&entry.name)?, terminated(&entry.options)?);
        let tags = banks
            .iter()
            .map(|bank| terminated(&bank.tag))
            .collect::<Result<Vec<_>>>()?;
        let banks: Vec<_> = (banks.iter().zip(&tags))
            .map(|(bank, tag)| abi::Bank {
                tag: tag.as_ptr(),
                base: bank.base.unwrap_or(0),
                size: bank.size,
            })
            .collect();
        let config = abi::Config {
            name: name.as_ptr(),
            options: options.as_ptr(),
            banks: banks.as_ptr(),
            bank_count: banks.len() as u32,
            index: index as u32,
        };
        let mut device = ptr::null_mut();
        outcome(ErrorKind::Board, "open the device", |message| {
            // SAFETY: everything that the configuration points to outlives the call.
            Some(unsafe { table.open?(&config, &mut device, message) })
        })?;
        let limits = Limits {
            compute_units: 1,
            max_group_size: 256,
            buffer_alignment: 128,
            fp64: 0,
            compiles: 0,
            concurrent: 0,
        };
        let mut card = Self {
            table,
            device,
            limits,
            turn: Mutex::default(),
            units: Mutex::default(),
            path,
            timeout,
            hang: OnceLock::new(),
            _ownership: ownership,
        };
        if let Some(describe) = table.describe {
            // SAFETY: the device is open.
            unsafe { describe(device, &mut card.limits) };
        }
        let Limits {
            buffer_alignment: alignment,
            max_group_size,
            ..
        } = card.limits;
        if !alignment.is_power_of_two() || alignment as usize > PAGE || max_group_size == 0 {
            fail!(
                Board,
                "the plug-in's limits are out of range: buffer_alignment is {alignment}, and max_group_size is {max_group_size}"
            );
        }
        Ok(card)
    }

    fn turn(&self) -> Result<Option<MutexGuard<'_, ()>>> {
        let turn = (self.limits.concurrent == 0).then(|| self.turn.lock());
        self.hang.get().cloned().map_or(Ok(turn), Err)
    }

    /// Does `run`, a launch of the kernel `name`, once its compute `unit` is free. It is left behind if it times out.
    pub fn supervise(
        &self,
        name: &str,
        unit: usize,
        run: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let unit = self
            .units
            .lock()
            .entry((name.to_owned(), unit))
            .or_default()
            .clone();
        let _locks = (unit.lock(), self.turn()?);
        let Some(timeout) = self.timeout else {
            return run();
        };
        let (sender, outcome) = mpsc::channel();
        let thread = std::thread::Builder::new().name("kernbind-run".into());
        thread
            .spawn(move || sender.send(run()))
            .map_err(|cause| error!(Resources, "cannot start a thread: {cause}"))?;
        outcome.recv_timeout(timeout).unwrap_or_else(|_| {
            let hang = || error!(Fault, "kernel `{name}` did not end within the board's `timeout` of {timeout:?}, so this process can use the card no more");
            Err(self.hang.get_or_init(hang).clone())
        })
    }

    fn call(
        &self,
        kind: ErrorKind,
        doing: &str,
        call: impl FnOnce(&mut Message) -> Option<c_int>,
    ) -> Result<()> {
        let _turn = self.turn()?;
        outcome(kind, doing, call)
    }

    /// # Safety
    /// `bytes` must be valid for `length`.
    pub unsafe fn write(&self, to: Place, bytes: *const u8, length: usize) -> Result<()> {
        self.call(ErrorKind::Fault, "write", |message| {
            // SAFETY: as the caller promised; the device is open.
            Some(unsafe { self.table.write?(self.device, to, bytes, length as u64, message) })
        })
    }

    /// # Safety
    /// `bytes` must be valid for `length`.
    pub unsafe fn read(&self, from: Place, bytes: *mut u8, length: usize) -> Result<()> {
        self.call(ErrorKind::Fault, "read", |message| {
            // SAFETY: as the caller promised; the device is open.
            Some(unsafe { self.table.read?(self.device, from, bytes, length as u64, message) })
        })
    }

    pub fn copy(&self, to: Place, from: Place, length: usize) -> Result<()> {
        if let Some(copy) = self.table.copy {
            return self.call(ErrorKind::Fault, "copy", |message| {
                // SAFETY: the device is open.
                Some(unsafe { copy(self.device, to, from, length as u64, message) })
            });
        }
        let mut bounce = vec![0; length.min(BOUNCE)];
        (0..length).step_by(BOUNCE).try_for_each(|done| {
            let part = BOUNCE.min(length - done);
            // SAFETY: the vector holds the part.
            unsafe {
                self.read(from.plus(done), bounce.as_mut_ptr(), part)?;
                self.write(to.plus(done), bounce.as_ptr(), part)
            }
        })
    }

    pub fn fill(&self, to: Place, length: usize, pattern: &[u8]) -> Result<()> {
        if let Some(fill) = self.table.fill {
            return self.call(ErrorKind::Fault, "fill", |message| {
                // SAFETY: the device is open, and the pattern has the size stated.
                Some(unsafe {
                    fill(
                        self.device,
                        to,
                        length as u64,
                        pattern.as_ptr(),
                        pattern.len() as u32,
                        message,
                    )
                })
            });
        }
        let tiles = pattern.repeat(length.min(BOUNCE) / pattern.len());
        // SAFETY: the vector holds each part.
        (0..length).step_by(BOUNCE).try_for_each(|done| unsafe {
            self.write(to.plus(done), tiles.as_ptr(), BOUNCE.min(length - done))
        })
    }

    pub fn load(self: &Arc<Self>, code: &Code) -> Result<Program> {
        let (kind, failure, bytes, options) = match code {
            Code::Source { text, options } => (
                abi::CODE_SOURCE,
                ErrorKind::Build,
                text.as_bytes(),
                options.as_str(),
            ),
            Code::Linked(..) => return crate::object::no_linker(),
            Code::Native(bytes) => (abi::CODE_BINARY, ErrorKind::Binary, &bytes[..], ""),
            Code::Shader(_) => fail!(Unsupported, "only a vulkan device runs shaders"),
            Code::BuiltIn => (abi::CODE_BUILT_IN, ErrorKind::NoKernel, &[][..], ""),
        };
        let options = terminated(options)?;
        let code = abi::Code {
            bytes: bytes.as_ptr(),
            size: bytes.len() as u64,
            options: options.as_ptr(),
            kind,
        };
        let mut handle = ptr::null_mut();
        self.call(failure, "load the program", |message| {
            // SAFETY: the device is open, and the code outlives the call.
            Some(unsafe { self.table.load?(self.device, &code, &mut handle, message) })
        })?;
        Ok(Program {
            card: self.clone(),
            handle,
        })
    }
}

impl Drop for Card {
    fn drop(&mut self) {
        // After a hang its programs have not been unloaded.
        if let (Some(close), None) = (self.table.close, self.hang.get()) {
            // SAFETY: programs and queued work hold the card, so there are none left.
            unsafe { close(self.device) };
        }
    }
}

/// A program that the plug-in has loaded.
pub(super) struct Program {
    card: Arc<Card>,
    handle: Opaque,
}

// SAFETY: as for `Card`.
unsafe impl Send for Program {}
// SAFETY: as for `Card`.
unsafe impl Sync for Program {}

impl Program {
    pub fn signatures(&self) -> Result<Vec<Signature>> {
        let (card, _turn) = (&self.card, self.card.turn.lock());
        let describe = |index| {
            // SAFETY: the program is loaded, and each description is copied before the next is asked for.
            let signature =
                unsafe { signature(card.table.kernel?(card.device, self.handle, index).as_ref()?) };
            let endless = || {
                error!(
                    Board,
                    "the plug-in lists kernels without end; `kernel` must return NULL after the last"
                )
            };
            Some(if index < MAX_KERNELS {
                signature
            } else {
                Err(endless())
            })
        };
        (0..).map_while(describe).collect()
    }

    /// Runs a launch of the kernel `name`.
    ///
    /// # Safety
    /// The launch's pointers must be valid, and the card must [supervise](Card::supervise) this call.
    pub unsafe fn run(&self, name: &str, launch: &abi::Launch) -> Result<()> {
        let card = &self.card;
        outcome(
            ErrorKind::Fault,
            &format!("run kernel `{name}`"),
            |message| {
                // SAFETY: as the caller promised; the program is loaded.
                Some(unsafe { card.table.run?(card.device, self.handle, launch, message) })
            },
        )
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let (Some(unload), Ok(_turn)) = (self.card.table.unload, self.card.turn()) {
            // SAFETY: queued launches hold the program, so there are none left.
            unsafe { unload(self.card.device, self.handle) };
        }
    }
}

/// # Safety
/// The description's pointers must be null or valid.
unsafe fn signature(kernel: &abi::Kernel) -> Result<Signature> {
    let text = |pointer: *const c_char| {
        if pointer.is_null() {
            fail!(
                Board,
                "the plug-in describes a kernel or a parameter with a null name or type"
            );
        }
        // SAFETY: as the caller promised.
        Ok(unsafe { CStr::from_ptr(pointer) }
            .to_string_lossy()
            .into_owned())
    };
    let name = text(kernel.name)?;
    let parameter = |index| {
        // SAFETY: as the caller promised; the index is below the count.
        let parameter =
            (!kernel.parameters.is_null()).then(|| unsafe { &*kernel.parameters.add(index) });
        let parameter = parameter.ok_or_else(|| {
            error!(
                Board,
                "the plug-in gives kernel `{name}` a null list of parameters"
            )
        })?;
        let kind = match parameter.kind {
            abi::SCALAR if parameter.size > 0 => ParameterKind::Scalar {
                size: Some(parameter.size as usize),
            },
            abi::GLOBAL => ParameterKind::Global { writable: true },
            abi::READ_ONLY => ParameterKind::Global { writable: false },
            abi::LOCAL => ParameterKind::Local,
            _ => fail!(
                Board,
                "the plug-in gives parameter {index} of kernel `{name}` an unknown kind, or no size"
            ),
        };
        Ok(Parameter {
            name: text(parameter.name)?,
            type_name: text(parameter.type_name)?,
            kind,
        })
    };
    let parameters = (0..kernel.parameter_count as usize)
        .map(parameter)
        .collect::<Result<_>>()?;
    let required_group = (kernel.required_group != [0; 3])
        .then(|| kernel.required_group.map(|side| side.max(1) as usize));
    Ok(Signature {
        name,
        parameters,
        required_group,
    })
}
