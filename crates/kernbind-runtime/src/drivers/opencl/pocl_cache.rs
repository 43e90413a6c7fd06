//! Looks after the folder in which PoCL keeps compiled kernels.
//!
//! PoCL cannot do without one. Where it cannot write, it has no device or refuses every kernel, and
//! on a damaged file it aborts the process.

use std::fs::{self, DirBuilder, File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{env, ffi, io, mem};

use kernbind_types::library::variable;

use crate::cache::users_folder;

const VARIABLE: &str = "POCL_CACHE_DIR";
/// More than the files of one build take.
const ROOM: u64 = 16 << 20;

static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Sees to it that PoCL, which is about to be opened, has a folder that it can use.
pub(super) fn provide() {
    FOLDER.get_or_init(|| {
        let usual = variable(VARIABLE).or_else(|| Some(users_folder()?.join("pocl/kcache")));
        let refusal = match usual.map(|usual| (check(&usual), usual)) {
            Some((Ok(()), usual)) => return Some(usual),
            Some((Err(error), usual)) => Some(format!(
                "PoCL cannot keep kernels in {} ({error})",
                usual.display()
            )),
            // With no home, PoCL would load code from a folder that all users share.
            None => None,
        };
        let spare = private_folder().ok();
        if let Some(refusal) = refusal {
            let instead = spare
                .iter()
                .map(|spare| format!(", and uses {}", spare.display()));
            log::warn!(
                "{refusal}{}; set {VARIABLE} to choose a folder",
                instead.collect::<String>()
            );
        }
        spare.inspect(|spare| publish(spare))
    });
}

/// Sets [`VARIABLE`], which is the only way to tell PoCL.
///
/// `setenv` may free the list while another thread reads it. So a new list takes its place in one step, and we free nothing.
/// PoCL still calls `setenv` as it starts, here as in any program.
fn publish(folder: &Path) {
    unsafe extern "C" {
        static environ: AtomicPtr<*const ffi::c_char>;
    }
    let key = format!("{VARIABLE}=");
    let ours = [key.as_bytes(), folder.as_os_str().as_bytes(), b"\0"]
        .concat()
        .leak();
    let mut entries = vec![ours.as_ptr().cast()];
    // SAFETY: the list is null or ends in null, and holds terminated texts. Only unsafe code may change it meanwhile.
    unsafe {
        let old = environ.load(Ordering::Acquire);
        let others = (0..)
            .take_while(|_| !old.is_null())
            .map(|index| *old.add(index))
            .take_while(|entry| !entry.is_null());
        entries.extend(others.filter(|entry| {
            !ffi::CStr::from_ptr(*entry)
                .to_bytes()
                .starts_with(key.as_bytes())
        }));
        entries.push(std::ptr::null());
        environ.store(entries.leak().as_mut_ptr(), Ordering::Release);
    }
}

/// Makes `folder`, and checks that programs can be written there and loaded from there.
fn check(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let name = ffi::CString::new(folder.as_os_str().as_bytes())?;
    // SAFETY: the name is terminated, and a zeroed `statvfs` is valid.
    let disk = unsafe {
        let mut disk: libc::statvfs = mem::zeroed();
        if libc::access(name.as_ptr(), libc::W_OK) != 0
            || libc::statvfs(name.as_ptr(), &mut disk) != 0
        {
            return Err(io::Error::last_os_error());
        }
        disk
    };
    let free = u128::from(disk.f_bavail) * u128::from(disk.f_frsize);
    match disk.f_flag & libc::ST_NOEXEC {
        // Some file systems state no size at all.
        0 if disk.f_blocks > 0 && free < ROOM.into() => Err(io::Error::other("the disk is full")),
        0 => Ok(()),
        _ => Err(io::Error::other("it is mounted with noexec")),
    }
}

/// A temporary folder that lasts from run to run, and in which no one else can put code.
fn private_folder() -> io::Result<PathBuf> {
    // SAFETY: this call takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    let folder = env::temp_dir().join(format!("kernbind-pocl-{user}"));
    DirBuilder::new()
        .mode(0o700)
        .recursive(true)
        .create(&folder)?;
    let is_ours =
        |found: Metadata| found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
    match is_ours(fs::symlink_metadata(&folder)?) {
        true => check(&folder).map(|()| folder),
        false => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

/// Removes the files that are cut short or overwritten, and gives the folder if there were any.
///
/// This looks at every file, which is too slow to do before each run.
pub(super) fn remove_damaged() -> Option<&'static Path> {
    let folder = FOLDER.get()?.as_deref()?;
    // PoCL's own folders have the first two letters of a hash for a name.
    let is_pocls = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().as_bytes();
        name.len() == 2 && name.iter().all(u8::is_ascii_uppercase)
    };
    let (mut unseen, mut removed): (Vec<_>, _) =
        (entries(folder).filter(is_pocls).collect(), false);
    while let Some(path) = unseen.pop() {
        let stated_length = match path.extension().and_then(ffi::OsStr::to_str) {
            Some("so") => library_length,
            Some("bc") => bitcode_length,
            _ => {
                unseen.extend(entries(&path));
                continue;
            }
        };
        let Ok((length, file)) =
            File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file)))
        else {
            continue;
        };
        if stated_length(&file).is_none_or(|stated| stated > length) {
            removed |= fs::remove_file(&path).is_ok();
        }
    }
    removed.then_some(folder)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .map(|entry| entry.path())
}

fn bytes_at<const COUNT: usize>(file: &File, offset: u64) -> Option<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

/// A 64-bit ELF file ends in its table of sections, of 64 bytes each.
fn library_length(file: &File) -> Option<u64> {
    bytes_at(file, 0).filter(|magic| magic == b"\x7fELF\x02")?;
    let (table, sections) = (bytes_at(file, 0x28)?, bytes_at(file, 0x3c)?);
    u64::from_ne_bytes(table).checked_add(64 * u64::from(u16::from_ne_bytes(sections)))
}

/// LLVM's bitcode is a row of blocks, whose second word is the number of words that follow it.
fn bitcode_length(file: &File) -> Option<u64> {
    let mut end = bytes_at(file, 0)
        .filter(|magic| magic == b"BC\xc0\xde")?
        .len() as u64;
    while let Some(words) = bytes_at(file, end + 4) {
        end += 8 + 4 * u64::from(u32::from_le_bytes(words));
    }
    Some(end)
}
