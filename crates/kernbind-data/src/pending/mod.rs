//! Output files that appear whole or not at all.

mod folders;
mod hidden;
mod nameless;

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub(crate) use self::folders::PendingFolder;
pub use self::folders::{NewFolders, is_folder};
use self::hidden::HiddenName;
use crate::{Error, ErrorKind, Result};

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// A buffered output that takes its name only when committed. Dropping it leaves no trace.
///
/// On Linux the file has no name until then, so even a killed process leaves nothing behind.
/// A symbolic link is followed, and a replaced file's permissions are kept. A pipe or device is
/// written to directly. As with `cp`, nothing waits for a local disk: that would take longer than
/// most jobs do.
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
    Hidden(HiddenName),
    /// A pipe or device, or a file that has been given its name.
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
            State::Nameless => Some(nameless::handle(self.writer.as_ref()?.get_ref())),
            State::Hidden(hidden) => Some(hidden.path().to_owned()),
            State::InPlace => None,
        }
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        Self::commit_all([self])
    }

    /// Gives all the files their names, once every one of them is known to be complete.
    pub fn commit_all(files: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut files: Vec<Self> = files.into_iter().collect();
        files.iter_mut().try_for_each(Self::complete)?;
        let _whole = hidden::delay_abandoning();
        // New names come first: they need room in the folder, and they can be taken back.
        let mut made = Vec::new();
        let named = (files.iter_mut())
            .try_for_each(|file| file.attempt(|file| file.take_free_name(&mut made)))
            .and_then(|()| (files.iter_mut()).try_for_each(|file| file.attempt(Self::replace)));
        named.inspect_err(|_| made.iter().for_each(|name| drop(fs::remove_file(name))))
    }

    /// Ends writing, so that any number of files can wait to be committed.
    pub fn complete(&mut self) -> Result<()> {
        self.attempt(|this| {
            let Some(writer) = this.writer.take() else {
                return Ok(());
            };
            let file = writer.into_inner()?;
            match this.state {
                State::Nameless if nameless::can_stay_open(&file) => {
                    this.writer = Some(BufWriter::with_capacity(0, file));
                    Ok(())
                }
                State::Nameless => this.hide(&file),
                // A network folder has no nameless files, and says only now that it is full.
                State::Hidden(_) => file.sync_data().or_else(|error| match error.kind() {
                    io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => Ok(()),
                    _ => Err(error),
                }),
                State::InPlace => Ok(()),
            }
        })
    }

    /// Removes what this process's pending files have on disk, for a process that is about to end
    /// without dropping them. A commit that is under way is finished first, and any other waits for ever.
    pub fn abandon_all() {
        hidden::abandon_all();
    }

    fn attempt(&mut self, action: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        action(self).map_err(|error| Error::from(error).in_file(&self.path))
    }

    /// Names a nameless file unless its name is taken, and adds the name to those `made`.
    fn take_free_name(&mut self, made: &mut Vec<PathBuf>) -> io::Result<()> {
        if let (State::Nameless, Some(writer)) = (&self.state, &self.writer) {
            match nameless::link(writer.get_ref(), &self.target) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(()),
                linked => linked?,
            }
            made.push(self.target.clone());
            self.state = State::InPlace;
        }
        Ok(())
    }

    /// Only a file that has a name can take the place of another in one step.
    fn replace(&mut self) -> io::Result<()> {
        if let (State::Nameless, Some(writer)) = (&self.state, self.writer.take()) {
            self.hide(writer.get_ref())?;
        }
        match std::mem::replace(&mut self.state, State::InPlace) {
            State::Hidden(hidden) => hidden.rename(&self.target),
            _ => Ok(()),
        }
    }

    fn hide(&mut self, file: &File) -> io::Result<()> {
        let link = |name: &Path| nameless::link(file, name);
        let ((), name) = HiddenName::make(folder_of(&self.target), link)?;
        self.state = State::Hidden(name);
        Ok(())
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
            // A shell that sent our output to a file goes on writing to that very file.
            Some(_) if is_descriptor(&target) => {
                (OpenOptions::new().append(true).open(path)?, State::InPlace)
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

/// The folder that a file at `path` is in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Fails at once, and not after hours, if the disk of `folder` is known to have no room for so many `bytes`.
pub(crate) fn check_room(folder: &Path, bytes: usize) -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    if let Ok(disk) = rustix::fs::statvfs(folder)
        && let free = disk.f_bfree.saturating_mul(disk.f_frsize)
        && disk.f_blocks > 0
        && free < bytes as u64
    {
        let [needed, free] = [bytes as u64, free].map(kernbind_types::text::bytes);
        let message = format!(
            "it takes {needed}, and the disk has {free} free; make room, or use another disk or a smaller size"
        );
        return Err(std::io::Error::new(
            std::io::ErrorKind::StorageFull,
            message,
        ));
    }
    _ = (folder, bytes);
    Ok(())
}

/// Whether `path` stands for a file that is open already, as `/dev/stdout` does.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd")
}

/// Where `path` leads. Unlike `canonicalize`, this follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(_) if is_descriptor(&path) => return Ok(path),
            Ok(next) => path = folder_of(&path).join(next),
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => return Err(error),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn create_in(folder: &Path) -> io::Result<(File, State)> {
    if let Some(file) = nameless::create(folder) {
        return Ok((file, State::Nameless));
    }
    let (file, name) = HiddenName::make(folder, |name| File::create_new(name))?;
    Ok((file, State::Hidden(name)))
}
