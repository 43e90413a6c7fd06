//! Full disks, signals, closed pipes, broken caches and broken drivers. None may damage or leave a file.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::{Folder, Outcome};

const INVERT: &str = "run invert -i in.npy --device cpu -o out.npy";

fn folder_with_input() -> Folder {
    let folder = Folder::new();
    folder.save_array("in.npy", &[1, 2], &[0.25, 1.0]);
    folder
}

/// Runs `command`, a form of [`INVERT`], checks its result, and gives what it said.
#[track_caller]
fn assert_inverts(folder: &Folder, command: &mut Command) -> String {
    let outcome = Outcome::of(command);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert_eq!(folder.numbers("out.npy"), [0.75, 0.0]);
    fs::remove_file(folder.path("out.npy")).unwrap();
    outcome.stderr
}

fn limit(command: &mut Command, resource: impl Into<u32>, most: u64) -> &mut Command {
    let (resource, limit) = (
        resource.into(),
        libc::rlimit {
            rlim_cur: most,
            rlim_max: most,
        },
    );
    // SAFETY: `setrlimit` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(resource as _, &limit) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    }
}

#[test]
fn an_output_that_does_not_fit_changes_nothing() {
    let folder = Folder::new();
    folder.save_array("big.npy", &[2, 1500, 1000], &vec![0.5; 3_000_000]);
    folder.write("ids.cl", "kernel void ids(global int *out) { out[0] = 1; }");
    let olds = ["old.npy", "old0.npy", "old.bin"];
    olds.iter().for_each(|name| folder.write(name, "old"));
    let names = folder.names();
    for arguments in [
        "run -i big.npy -o old.npy",
        "run -i big.npy -o old%d.npy",
        "run -i big.npy -o new/folder/",
        "run gaussian -i big.npy -o old.npy --memory 2MiB",
        "run normalize -i big.npy -o new.tif --memory 2MiB",
        "dispatch ids.cl --groups 1 --bytes out=6000000 -o out=old.bin",
    ] {
        let mut command = folder.command(&format!("{arguments} --stats-json stats.json"));
        Outcome::of(limit(&mut command, libc::RLIMIT_FSIZE, 5_000_000))
            .assert_fails(1, &["File too large"]);
        assert_eq!(folder.names(), names, "{arguments}");
    }
    for name in olds {
        assert_eq!(fs::read(folder.path(name)).unwrap(), b"old");
    }
}

#[test]
fn a_full_standard_output_is_a_failure_and_a_closed_one_is_not() {
    let folder = folder_with_input();
    let closed = || io::pipe().unwrap().1;
    for arguments in [
        "kernels",
        "devices",
        "info in.npy",
        "show invert -i in.npy -o null",
    ] {
        let full = File::create("/dev/full").unwrap();
        Outcome::of(folder.command(arguments).stdout(full)).assert_fails(1, &["No space left"]);
        let outcome = Outcome::of(folder.command(arguments).stdout(closed()));
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
    }
    assert_inverts(
        &folder,
        folder.command(INVERT).arg("--stats").stderr(closed()),
    );
}

#[test]
fn statistics_on_standard_output_are_added_to_a_log() {
    let folder = folder_with_input();
    folder.write("log", "earlier\n");
    let log = File::options()
        .append(true)
        .open(folder.path("log"))
        .unwrap();
    assert_inverts(
        &folder,
        folder
            .command(INVERT)
            .args(["--stats-json", "/dev/stdout"])
            .stdout(log),
    );
    assert!(
        fs::read_to_string(folder.path("log"))
            .unwrap()
            .starts_with("earlier\n{")
    );
}

#[test]
fn a_signal_amid_many_outputs_leaves_none() {
    let folder = Folder::new();
    folder.save_array("volume.npy", &[200, 20, 20], &vec![0.5; 80_000]);
    assert!(
        Command::new("mkfifo")
            .arg(folder.path("pipe.npy"))
            .status()
            .unwrap()
            .success()
    );
    let names = folder.names();
    for signal in [libc::SIGKILL, libc::SIGINT, libc::SIGTERM] {
        let mut command =
            folder.command("run -i volume.npy --device cpu -o slice%d.npy -o pipe.npy");
        if signal != libc::SIGKILL {
            // Files that cannot stay open need names, which only a living process can remove.
            limit(&mut command, libc::RLIMIT_NOFILE, 64);
        }
        let mut child = command.spawn().unwrap();
        // The slices are written by now, and the pipe cannot take all that is left.
        let mut pipe = File::open(folder.path("pipe.npy")).unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        assert!(signal == libc::SIGKILL || folder.names().len() > 100);
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.names(), names, "signal {signal}");
    }
}

#[test]
fn a_signal_amid_tiles_leaves_nothing() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[600, 600], &vec![0.5; 360_000]);
    // The first tiles are done at once, and the last never.
    let code = "if (@iy > 500) while (@v < 1) @v = @v * 0.5f + 0.25f;";
    folder.write("slow.cl", format!("#bind volume &v\n@KERNEL {{ {code} }}"));
    let (names, prefix) = (folder.names(), folder.path("").canonicalize().unwrap());
    for (signal, output) in [
        (libc::SIGKILL, "out.tif"),
        (libc::SIGKILL, "out.npy"),
        (libc::SIGTERM, "out.zarr"),
    ] {
        let mut child = folder
            .command(&format!(
                "run slow.cl -i in.npy --device cpu --memory 300KiB -o {output}"
            ))
            .spawn()
            .unwrap();
        let open = || {
            fs::read_dir(format!("/proc/{}/fd", child.id()))
                .unwrap()
                .filter_map(|entry| entry.ok()?.path().read_link().ok())
        };
        let is_output = |path: PathBuf| {
            path.starts_with(&prefix) && path.to_string_lossy().ends_with("(deleted)")
        };
        let start = Instant::now();
        while !open().any(is_output) && folder.names() == names {
            assert!(start.elapsed().as_secs() < 120, "{output} was never begun");
            std::thread::sleep(Duration::from_millis(20));
        }
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.names(), names, "{output}");
    }
}

/// [`INVERT`], with a home and a temporary folder of its own.
fn at_home(folder: &Folder, home: &str) -> Command {
    let mut command = folder.command(INVERT);
    for variable in ["XDG_CACHE_HOME", "POCL_CACHE_DIR", "KERNBIND_CACHE"] {
        command.env_remove(variable);
    }
    command
        .env("HOME", folder.path(home))
        .env("TMPDIR", folder.path(""));
    command
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_below(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn runs_share_a_cold_cache_and_damage_to_it_costs_one_run() {
    let folder = folder_with_input();
    let runs: Vec<_> = (0..4)
        .map(|_| at_home(&folder, "home").spawn().unwrap())
        .collect();
    for mut run in runs {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!(folder.names(), ["home", "in.npy", "out.npy"]);
    assert_eq!(folder.numbers("out.npy"), [0.75, 0.0]);

    for (extension, stays) in [("so", "bc"), ("bc", "so")] {
        let files = |extension: &str| {
            let mut files = files_below(&folder.path("home"));
            files.retain(|file| file.extension().is_some_and(|found| found == extension));
            files
        };
        let whole = files(stays);
        for file in files(extension) {
            File::options()
                .write(true)
                .open(file)
                .unwrap()
                .set_len(1000)
                .unwrap();
        }
        // Some versions of PoCL get over it by themselves.
        let outcome = Outcome::of(&mut at_home(&folder, "home"));
        if outcome.code != Some(0) {
            outcome.assert_fails(1, &["damaged files in its cache", "again"]);
        }
        assert!(whole.iter().all(|file| file.exists()));
        assert_inverts(&folder, &mut at_home(&folder, "home"));
    }
}

#[test]
fn a_home_that_cannot_be_written_or_is_missing_will_do() {
    let folder = folder_with_input();
    let said = assert_inverts(&folder, &mut at_home(&folder, "in.npy"));
    assert!(said.contains("POCL_CACHE_DIR"), "{said}");
    assert_eq!(
        assert_inverts(&folder, at_home(&folder, "").env_remove("HOME")),
        ""
    );
}

#[test]
fn a_broken_vendor_is_skipped_or_named() {
    let folder = folder_with_input();
    folder.write("vendor.c", include_str!("broken_vendor.c"));
    folder.write("junk.so", "junk");
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "vendor.c", "-o", "vendor.so"]);
    assert!(
        compile
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    let beside = |library: &str, fault: &str, arguments: &str| {
        let mut command = folder.command(arguments);
        command
            .env("OCL_ICD_FILENAMES", library)
            .env("FAULT", fault);
        command
    };
    for (library, fault) in [
        ("./missing.so", ""),
        ("./junk.so", ""),
        ("libm.so.6", ""),
        ("./vendor.so", "no entry"),
        ("./vendor.so", "error"),
        ("./vendor.so", "countless"),
        ("./vendor.so", "no functions"),
    ] {
        let outcome = Outcome::of(&mut beside(library, fault, "devices"));
        outcome.assert_fails(0, &["warning: skipping", library]);
        assert!(outcome.stdout.contains("opencl:0"), "{}", outcome.stdout);
    }
    for fault in ["crash", "abort"] {
        Outcome::of(&mut beside("./vendor.so", fault, "devices"))
            .assert_fails(1, &["./vendor.so crashed"]);
    }
    assert_inverts(&folder, &mut beside("./vendor.so", "crash", INVERT));

    // This much work calls for a GPU.
    let long = "show invert -i in.npy -n 1000000 --device auto";
    for (fault, cause) in [
        ("no context", "clCreateContext"),
        ("no compiler", "has no compiler"),
        ("old language", "kernels need 1.2"),
    ] {
        let outcome = Outcome::of(&mut beside("./vendor.so", fault, long));
        let (has_gpu, warning) = (outcome.stdout.contains("For cuda"), ["passing over", cause]);
        outcome.assert_fails(0, if has_gpu { &[] } else { &warning });
    }
}

#[test]
fn spinning_workers_do_not_outnumber_the_usable_cores() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[701, 699], &vec![1.0; 701 * 699]);
    folder.write("k.cl", "#bind volume &v\n@KERNEL { @v = sin(@v); }");
    let mut command = folder.command("show k.cl -i in.npy -n 8 --device cpu");
    command.envs([
        ("POCL_MAX_PTHREAD_COUNT", "16"),
        ("POCL_CPU_MAX_CU_COUNT", "16"),
    ]);
    // SAFETY: these are plain system calls, which a child may make, on a set that is valid as zeros.
    unsafe {
        command.pre_exec(|| {
            let mut cores = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
            libc::sched_setaffinity(0, size_of_val(&cores), &cores);
            Ok(())
        });
    }
    let plan = Outcome::of(&mut command).stdout;
    let launch = plan.lines().find(|line| line.contains("at once"));
    assert!(
        launch.is_some_and(|line| line.contains("work-items [1]")),
        "{plan}"
    );
}
