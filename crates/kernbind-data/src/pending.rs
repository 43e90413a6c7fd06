//! Output files that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, ErrorKind, Result};

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// A buffered output that takes its name only when committed. Dropping it leaves no trace.
///
/// On Linux the file has no name until then, so even a killed process leaves nothing behind.
/// A symbolic link is followed, and a replaced file's permissions are kept. A pipe or device is
/// written to directly.
#[derive(Debug)]
pub struct PendingFile {
    path: PathBuf,
    target: PathBuf,
    writer: Option<BufWriter<File>>,
    state: State,
}

#[derive(Debug)]
enum State {
    Nameless,
    Hidden(TempPath),
    InPlace,
}

impl PendingFile {
    /// Starts a file that will replace whatever is at `path`.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| error.in_file(path))
    }

    /// Checks that `path` could be written, without touching it.
    pub fn check(path: &Path) -> Result<()> {
        // Opening a pipe would wait for its reader, and closing it would end that reader's input.
        if fs::metadata(path).is_ok_and(|old| !old.is_file() && !old.is_dir()) {
            return Ok(());
        }
        Self::create(path).map(drop)
    }

    /// The name that the file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A name under which what has been flushed can be read back meanwhile. A pipe has none.
    pub fn working_path(&self) -> Option<PathBuf> {
        match &self.state {
            #[cfg(target_os = "linux")]
            State::Nameless => Some(nameless::handle(self.writer.as_ref()?.get_ref())),
            State::Hidden(hidden) => Some(hidden.to_path_buf()),
            _ => None,
        }
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        Self::commit_all([self])
    }

    /// Gives all the files their names, once every one of them is known to be complete.
    pub fn commit_all(files: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut files: Vec<Self> = files.into_iter().collect();
        for file in &mut files {
            file.flush()
                .map_err(|error| Error::from(error).in_file(&file.path))?;
        }
        files.iter_mut().try_for_each(Self::close)?;
        for file in files {
            if let State::Hidden(hidden) = file.state {
                hidden
                    .persist(&file.target)
                    .map_err(|failure| Error::from(failure.error).in_file(&file.path))?;
            }
        }
        Ok(())
    }

    /// Ends writing and frees the descriptor. The file waits under a hidden name.
    pub fn close(&mut self) -> Result<()> {
        let mut close = || -> io::Result<()> {
            self.flush()?;
            if let (Some(writer), State::Nameless) = (self.writer.take(), &self.state) {
                let link = |name: &Path| nameless::link(writer.get_ref(), name);
                self.state = State::Hidden(
                    hidden()
                        .make_in(folder_of(&self.target), link)?
                        .into_temp_path(),
                );
            }
            Ok(())
        };
        close().map_err(|error| Error::from(error).in_file(&self.path))
    }

    fn open(path: &Path) -> Result<Self> {
        let refuse = |message: String| Error::new(ErrorKind::Io, message);
        let target = follow_links(path)?;
        let folder = folder_of(&target);
        let old = fs::metadata(path).ok();
        let (file, state) = match &old {
            Some(old) if old.is_dir() => {
                return Err(refuse("this is a folder; give a file's name".to_owned()));
            }
            Some(old) if !old.is_file() => {
                (OpenOptions::new().write(true).open(path)?, State::InPlace)
            }
            Some(old) if old.permissions().readonly() => {
                return Err(refuse(
                    "the file is read-only; make it writable or choose another name".to_owned(),
                ));
            }
            _ if !folder.is_dir() => {
                return Err(refuse(format!(
                    "the folder {} does not exist; create it first",
                    folder.display()
                )));
            }
            _ => create_in(folder).map_err(|error| {
                refuse(format!(
                    "cannot write in the folder {}: {error}",
                    folder.display()
                ))
            })?,
        };
        if let Some(old) = old.filter(fs::Metadata::is_file) {
            // Only root may give a file away, and some file systems have neither owners nor modes.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| fchown(&file, None, Some(old.gid())));
            }
            let _ = file.set_permissions(old.permissions());
        }
        Ok(Self {
            path: path.to_owned(),
            target,
            writer: Some(BufWriter::with_capacity(1 << 18, file)),
            state,
        })
    }

    fn writer(&mut self) -> io::Result<&mut BufWriter<File>> {
        self.writer
            .as_mut()
            .ok_or_else(|| io::Error::other("the file has been closed"))
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.as_mut().map_or(Ok(()), Write::flush)
    }
}

impl Seek for PendingFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.writer()?.seek(position)
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Where `path` leads. Unlike `canonicalize`, this follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(next) => path = folder_of(&path).join(next),
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => return Err(error),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".kernbind-");
    builder
}

fn create_in(folder: &Path) -> io::Result<(File, State)> {
    if let Some(file) = nameless::create(folder) {
        return Ok((file, State::Nameless));
    }
    let (file, name) = hidden()
        .make_in(folder, |name| File::create_new(name))?
        .into_parts();
    Ok((file, State::Hidden(name)))
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// A file without a name, if the file system has such and it can be named later.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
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

    pub fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
