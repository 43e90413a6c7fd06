//! Random OpenCL C programs give the same bits through kernbind, optimised or not, as when the
//! device's own compiler is handed the same text.
//!
//! The programs have no undefined or unspecified behaviour. Of what C leaves to the implementation,
//! they rely on what kernels do: a conversion to a signed integer keeps the low bits, `size_t` has
//! 64 bits, and one device lays out bytes and structs in one way.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `KERNBIND_PROGRAMS` | How many programs to compare |
//! | `KERNBIND_SEED` | The first one's seed |
//! | `KERNBIND_BATCH` | How many go in one kernel, by default 5. One alone is more often short enough to be vectorised |
//! | `KERNBIND_DEVICE` | One device, in place of all |
//! | `KERNBIND_WORKERS` | How many processes run at once, by default one for each core. With 0, all runs in this one |

mod built_ins;
mod comparison;
mod declarations;
mod definitions;
mod expression;
mod generator;
mod places;
mod statements;
mod types;
mod values;

use std::ops::Range;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use kernbind::Device;

/// A miscompiled loop may never end.
const WORKER_TIME_LIMIT: Duration = Duration::from_secs(600);

pub fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a whole number"))
    })
}

/// Programs in one source. Much of the time for a build does not depend on its length.
fn batch() -> u64 {
    setting("KERNBIND_BATCH", 5)
}

fn divided(seeds: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = seeds.end;
    seeds
        .step_by(size as usize)
        .map(move |first| first..end.min(first + size))
}

fn summary(count: u64) -> String {
    format!("compared {count} programs")
}

/// Gives the number of failures.
fn compare_here(seeds: Range<u64>) -> usize {
    let mut count = 0;
    let mut compare = |device: &Device| {
        for batch in divided(seeds.clone(), batch()) {
            // After a crash, this is all that names the culprits.
            println!("seeds {batch:?}");
            for report in comparison::failures(device, batch) {
                println!("{report}");
                count += 1;
            }
        }
    };
    match env::var("KERNBIND_DEVICE") {
        Ok(name) => compare(&Device::select(&name).unwrap()),
        Err(_) => crate::on_each_device(compare),
    }
    count
}

/// Runs this test again for some seeds, and says whether it passed.
fn passes_in_worker(seeds: Range<u64>) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let (path, count) = (folder.path().join("log"), seeds.end - seeds.start);
    let log = fs::File::create(&path).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    if env::var_os("KERNBIND_PROGRAMS").is_some() {
        // Thousands of programs that never run again would crowd the user's caches.
        command
            .env("KERNBIND_CACHE", "off")
            .env("POCL_CACHE_DIR", folder.path())
            .env("CUDA_CACHE_DISABLE", "1");
    }
    let mut worker = command
        .args([
            "--exact",
            "random_programs::agree_with_the_devices_compiler",
            "--nocapture",
        ])
        .env("KERNBIND_WORKERS", "0")
        .env("KERNBIND_SEED", seeds.start.to_string())
        .env("KERNBIND_PROGRAMS", count.to_string())
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap();
    let start = Instant::now();
    while worker.try_wait().unwrap().is_none() {
        if start.elapsed() > WORKER_TIME_LIMIT {
            worker.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(50));
    }
    let (status, log) = (worker.wait().unwrap(), fs::read(path).unwrap());
    let log = String::from_utf8_lossy(&log);
    let has_passed = status.success() && log.contains(&summary(count));
    if has_passed {
        println!("seeds {seeds:?} agree");
    } else {
        println!("{log}\nthe worker for seeds {seeds:?} ended with {status}");
    }
    has_passed
}

/// PoCL compiles one program at a time in a process, so threads alone would use one core.
/// Gives the number of workers that failed.
fn compare_in_workers(seeds: Range<u64>, workers: u64) -> usize {
    let batches = (seeds.end - seeds.start).div_ceil(batch() * workers).min(5);
    let shares = Mutex::new(divided(seeds, batch() * batches));
    let work = || {
        let shares = std::iter::from_fn(|| shares.lock().unwrap().next());
        shares
            .filter(|share| !passes_in_worker(share.clone()))
            .count()
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    })
}

#[test]
fn agree_with_the_devices_compiler() {
    let is_rusticl = |device: &Device| {
        let version = &kernbind::internal::runtime(device).info().version;
        kernbind_testing::is_faulty_rusticl(version)
    };
    if Device::all().iter().any(is_rusticl) {
        return println!("skipped: Rusticl 25.0 miscompiles some of them, so it is no judge");
    }
    let (first, count) = (
        setting("KERNBIND_SEED", 0),
        setting("KERNBIND_PROGRAMS", 20),
    );
    assert!(count > 0, "KERNBIND_PROGRAMS must be at least 1");
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let failures = match setting("KERNBIND_WORKERS", cores as u64) {
        0 => compare_here(first..first + count),
        workers => compare_in_workers(first..first + count, workers),
    };
    assert_eq!(failures, 0, "see the reports above");
    println!("{}", summary(count));
}
