//! Linux's files without a name, which vanish with the process however it ends.
//!
//! `tempfile` makes these too, but cannot give them a name afterwards.

pub(super) use system::{can_stay_open, create, handle, link};

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use rustix::process::{Resource, getrlimit};

    /// A file without a name, if the file system has such and it can be named later.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    /// Whether half of the process's descriptors are still free. The lowest is always given out first.
    pub fn can_stay_open(file: &File) -> bool {
        let limit = getrlimit(Resource::Nofile).current;
        limit.is_none_or(|limit| (file.as_raw_fd() as u64) < limit / 2)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(
            CWD,
            handle(file),
            CWD,
            name,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }

    /// The path by which this process can open `file` again.
    pub fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

/// Here none can be made, so nothing else is ever asked.
#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io;
    use std::path::{Path, PathBuf};

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn can_stay_open(_file: &File) -> bool {
        false
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn handle(_file: &File) -> PathBuf {
        PathBuf::new()
    }
}
