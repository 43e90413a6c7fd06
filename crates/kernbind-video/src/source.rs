//! Where a video's bytes come from.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use kernbind_data::Format;
use kernbind_types::Cancel;

use crate::has_video_extension;

/// Whether `path` is read or written as a video: `-`, a pipe, or a name with a container's extension.
pub fn is_video(path: &Path) -> bool {
    let is_pipe = || {
        path.metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
    };
    Format::from_path(path).is_err()
        && (path == Path::new("-") || has_video_extension(path) || is_pipe())
}

/// Where a video comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A file or named pipe. The name is never taken for an address or a pattern.
    File(PathBuf),
    /// Standard input.
    StandardInput,
}

impl Source {
    /// Standard input for `-`, and otherwise the file.
    pub fn from_argument(path: &Path) -> Self {
        if path == Path::new("-") {
            Self::StandardInput
        } else {
            Self::File(path.into())
        }
    }

    /// Whether it is a pipe or device, which can be read only once and may never end.
    pub fn is_live(&self) -> bool {
        match self {
            Self::File(path) => !path.is_file(),
            Self::StandardInput => {
                !system::standard_input().is_ok_and(|file| system::is_on_disk(&file))
            }
        }
    }

    /// What its name ends in, which is all that tells some formats apart.
    pub(crate) fn extension(&self) -> &str {
        let extension = match self {
            Self::File(path) => path.extension().and_then(|extension| extension.to_str()),
            Self::StandardInput => None,
        };
        extension.unwrap_or_default()
    }

    pub(crate) fn open(&self, cancel: &Cancel) -> io::Result<Input> {
        let mut file = match self {
            Self::File(path) if path.is_dir() => {
                return Err(io::Error::other("this is a folder; give a file's name"));
            }
            Self::File(path) => system::open(path)?,
            Self::StandardInput => system::standard_input()?,
        };
        Ok(Input {
            is_seekable: system::is_on_disk(&file) && file.stream_position()? == 0,
            cancel: cancel.clone(),
            file,
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::StandardInput => formatter.write_str("standard input"),
        }
    }
}

/// An open [`Source`]. Once cancelled, a read is `Interrupted`, even if a pipe is silent.
pub(crate) struct Input {
    pub is_seekable: bool,
    file: File,
    cancel: Cancel,
}

impl Read for Input {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{Interrupted, WouldBlock};
        while !self.cancel.is_raised() {
            if self.is_seekable || system::is_ready(&self.file) {
                match self.file.read(bytes) {
                    Err(error) if matches!(error.kind(), Interrupted | WouldBlock) => {}
                    outcome => return outcome,
                }
            }
        }
        Err(Interrupted.into())
    }
}

impl Seek for Input {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

#[cfg(unix)]
mod system {
    use std::os::fd::{AsFd, AsRawFd};
    use std::os::unix::fs::OpenOptionsExt;

    use super::*;

    /// Opens `path` without waiting for a named pipe's writer, where [`is_ready`] can do so instead.
    pub fn open(path: &Path) -> io::Result<File> {
        let flags = if cfg!(target_os = "linux") {
            libc::O_NONBLOCK
        } else {
            0
        };
        File::options().read(true).custom_flags(flags).open(path)
    }

    pub fn standard_input() -> io::Result<File> {
        Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
    }

    pub fn is_on_disk(file: &File) -> bool {
        file.metadata().is_ok_and(|found| found.is_file())
    }

    /// Waits a little for `file` to have bytes, or to end.
    pub fn is_ready(file: &File) -> bool {
        let mut wanted = libc::pollfd {
            fd: file.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: the list has the one entry that is announced.
        unsafe { libc::poll(&mut wanted, 1, Cancel::PATIENCE.as_millis() as libc::c_int) > 0 }
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::io::{AsHandle, AsRawHandle};
    use std::ptr::null_mut;

    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};
    use windows_sys::Win32::System::Pipes::PeekNamedPipe;

    use super::*;

    pub fn open(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn standard_input() -> io::Result<File> {
        Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
    }

    /// To `Metadata`, a pipe is a file too.
    pub fn is_on_disk(file: &File) -> bool {
        // SAFETY: the handle is open.
        unsafe { GetFileType(file.as_raw_handle()) == FILE_TYPE_DISK }
    }

    /// Waits a little for `file` to have bytes. Whatever is no pipe, or has ended, refuses the question.
    pub fn is_ready(file: &File) -> bool {
        let mut waiting = 0;
        // SAFETY: the handle is open, and all but the count is optional.
        let is_pipe = unsafe {
            PeekNamedPipe(
                file.as_raw_handle(),
                null_mut(),
                0,
                null_mut(),
                &mut waiting,
                null_mut(),
            )
        } != 0;
        if is_pipe && waiting == 0 {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        !is_pipe || waiting > 0
    }
}
