//! Outputs appear whole or not at all.

use std::fs;
use std::io::Write;
use std::path::Path;

use kernbind_data::{
    Document, Field, Format, Grid, PendingFile, ReadOptions, Sequence, WriteOptions, check_output,
    prepare, read, write,
};

use crate::fixtures::{floats, numbers};

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn volume(slices: usize) -> Document {
    let values: Vec<f32> = (0..slices).map(|slice| slice as f32).collect();
    Document::new([Field::new_grid(
        "",
        Grid {
            size: [1, 1, slices],
            channels: 1,
        },
        floats(&[slices], &values),
    )
    .unwrap()])
}

#[test]
fn nothing_changes_before_the_commit() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (
        folder.path().join("old.NPY"),
        folder.path().join("né w.nrrd"),
    );
    fs::write(&old, "before").unwrap();
    assert_eq!(check_output(&old).unwrap(), Format::Npy);
    let start = || {
        let mut outputs = prepare(&old, &volume(2), &WriteOptions::default()).unwrap();
        outputs.append(prepare(&new, &volume(2), &WriteOptions::default()).unwrap());
        outputs
    };
    drop(start());
    assert!(
        write(
            &folder.path().join("volume.png"),
            &volume(2),
            &WriteOptions::default()
        )
        .is_err()
    );
    assert_eq!(
        (names(folder.path()).len(), fs::read(&old).unwrap()),
        (1, b"before".to_vec())
    );

    start().commit().unwrap();
    assert_eq!(names(folder.path()), ["né w.nrrd", "old.NPY"]);
    assert_eq!(
        numbers(&read(&old, &ReadOptions::default()).unwrap().fields[0]),
        [0.0, 1.0]
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_permissions_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target"), folder.path().join("link"));
    symlink("target", &link).unwrap();
    for contents in ["made", "replaced"] {
        let mut file = PendingFile::create(&link).unwrap();
        file.write_all(contents.as_bytes()).unwrap();
        file.commit().unwrap();
        assert_eq!(fs::read_to_string(&target).unwrap(), contents);
        assert!(
            contents == "made"
                || fs::metadata(&target).unwrap().permissions().mode() & 0o777 == 0o640
        );
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    }
    assert!(link.is_symlink());
    fs::set_permissions(&target, fs::Permissions::from_mode(0o440)).unwrap();
    assert!(
        PendingFile::check(&link)
            .unwrap_err()
            .to_string()
            .contains("read-only")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn an_output_that_cannot_be_named_takes_the_others_back() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new, inner] = ["old", "new", "inner"].map(|name| folder.path().join(name));
    fs::write(&old, "before").unwrap();
    fs::create_dir(&inner).unwrap();
    let files = [&old, &new, &inner.join("lost")].map(|path| PendingFile::create(path).unwrap());
    if fs::remove_dir(&inner).is_err() {
        return eprintln!("skipped: this file system has no nameless files");
    }
    assert!(PendingFile::commit_all(files).is_err());
    assert_eq!(names(folder.path()), ["old"]);
    assert_eq!(fs::read(&old).unwrap(), b"before");
}

#[test]
fn bad_outputs_are_found_early() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("folder.png")).unwrap();
    for (name, cause) in [
        ("a.bmp", "not known"),
        ("a", "no extension"),
        ("gone/a.png", "does not exist"),
        ("folder.png", "is a folder"),
    ] {
        let message = check_output(&folder.path().join(name))
            .unwrap_err()
            .to_string();
        assert!(
            message.contains(name) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn slices_are_numbered_and_share_one_range() {
    let folder = tempfile::tempdir().unwrap();
    let pattern = folder.path().join("slice.%04d.png");
    let mut options = WriteOptions::default();
    (options.depth, options.range) = ("8".parse().ok(), "auto".parse().ok());
    write(&pattern, &volume(256), &options).unwrap();
    fs::write(folder.path().join("slice.7.png"), "").unwrap();
    let files = Sequence::parse(&pattern).unwrap().find().unwrap();
    assert_eq!((files.len(), names(folder.path()).len()), (256, 257));
    assert!(files[200].1.ends_with("slice.0200.png"));
    assert_eq!(
        numbers(&read(&files[200].1, &ReadOptions::default()).unwrap().fields[0]),
        [200.0]
    );
    assert_eq!(Sequence::parse("my%20dog.png".as_ref()), None);
}
