//! The example plug-in with faults planted in it, under `board check` and under its host.

#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::board::shell_on_board;
use crate::{Folder, Outcome, root};

/// A folder with the example, in whose plug-in, board and host each first text of `changes` has become the second.
fn example(changes: &[(&str, &str)]) -> Folder {
    let (folder, mut found) = (Folder::new(), 0);
    for name in ["card.c", "host.c", "board.toml"] {
        let mut text = fs::read_to_string(root().join("examples/board-plugin").join(name))
            .unwrap()
            .replace("64MiB", "2MiB");
        for (old, new) in changes {
            found += usize::from(text.contains(old));
            text = text.replace(old, new);
        }
        folder.write(&name.replace("board", "my board"), text);
    }
    assert_eq!(found, changes.len(), "{changes:?}");
    let script = r#"cc -w -shared -fPIC -I "$0" -include unistd.h card.c -o libcard.so && cc -w -include unistd.h host.c -lOpenCL -o host"#;
    let built = Command::new("sh")
        .args(["-c", script])
        .arg(root().join("include"))
        .current_dir(folder.path(""))
        .status();
    assert!(built.unwrap().success());
    folder
}

fn check(folder: &Folder) -> Outcome {
    Outcome::of(folder.command("board check").arg("my board.toml"))
}

fn host(folder: &Folder, script: &str) -> Outcome {
    Outcome::of(&mut shell_on_board(folder, "", script))
}

const WRITE: &str = "memcpy(memory_at(device, to), bytes, size);";
const READ: &str = "memcpy(bytes, memory_at(device, from), size);";
const ADDRESS: &str = "(place.address - self->banks[place.bank].base)";
const PLUGIN: &str = "plugin = \"libcard.so\"";
const TASK: &str = "CHECK(status = clEnqueueTask(queue, kernel, 0, NULL, NULL));";

#[test]
fn the_example_passes_its_check() {
    for changes in [
        &[][..],
        &[("#define COUNT", "#define CARD_MINIMAL\n#define COUNT")],
    ] {
        let outcome = check(&example(changes));
        assert_eq!(
            outcome.code,
            Some(0),
            "{}{}",
            outcome.stdout,
            outcome.stderr
        );
        assert!(outcome.stdout.matches("  ok  ").count() == 10 && outcome.stdout.contains("GB/s"));
    }
}

#[test]
fn check_finds_each_planted_fault() {
    let shared = "static char bounce[2 << 20]; memcpy(bounce, bytes, size); usleep(20); memcpy(memory_at(device, to), bounce, size);";
    let last = format!(
        "if (to.address % (2 << 20) + size >= 2 << 20) return FAIL(\"beyond the bank\"); {WRITE}"
    );
    for (test, old, new) in [
        ("edges", WRITE, &*last),
        ("addresses", ADDRESS, "(place.address & 0xfffff)"),
        (
            "addresses",
            "self->banks[place.bank].bytes +",
            "self->banks[0].bytes +",
        ),
        (
            "odd sizes",
            WRITE,
            "memcpy(memory_at(device, to), bytes, size % 4 == 3 ? size + 1 : size);",
        ),
        (
            "odd sizes",
            WRITE,
            "if (size > 1) to.address &= ~1; memcpy(memory_at(device, to), bytes, size);",
        ),
        (
            "odd sizes",
            READ,
            "memcpy(bytes, memory_at(device, from), size > 1 ? (size + 3) & ~3 : 1);",
        ),
        (
            "copies",
            "to, memory_at(device, from), size",
            "from, memory_at(device, to), size",
        ),
        (
            "fills",
            "done, pattern, pattern_size)",
            "done, pattern, pattern_size > 16 ? 16 : pattern_size)",
        ),
        ("threads", WRITE, shared),
        (
            "rates",
            WRITE,
            "memcpy(memory_at(device, to), bytes, size & 0xfffff);",
        ),
        ("kernels", "{\"invert\",", "{\"vadd\","),
        ("kernels", "{\"b\", \"uint*\"", "{\"a\", \"uint*\""),
        (
            "kernels",
            "index < COUNT(kernels) ? &kernels[index] : NULL",
            "&kernels[index % 2]",
        ),
        ("errors", "concurrent = 1", "compiles = 1"),
        (
            "errors",
            "FAIL(\"this card has no compiler; its built-in kernels are vadd and invert\")",
            "1",
        ),
        ("wiring", "sp=vadd_1.sum", "sp=vadd_1.total"),
    ] {
        let outcome = check(&example(&[(old, new)]));
        let first = outcome.stdout.lines().find(|line| line.contains("FAULT"));
        assert!(
            first.is_some_and(|line| line.starts_with(&format!("card0  {test}"))),
            "{new}\n{}{}",
            outcome.stdout,
            outcome.stderr
        );
        assert_eq!(outcome.code, Some(1));
    }
}

#[test]
fn check_survives_a_crash_and_a_hang() {
    let fill = "for (uint64_t done = 0; done < size; done += pattern_size)";
    check(&example(&[(fill, "for (uint64_t done = 1ul << 60;;)")]))
        .assert_fails(1, &["crashed in the test of fills"]);
    check(&example(&[
        (READ, "sleep(100);"),
        (PLUGIN, &format!("{PLUGIN}\ntimeout = 0.2")),
    ]))
    .assert_fails(1, &["hangs in the test of edges"]);
    check(&example(&[(
        "if (!self)",
        "static int opened; if (opened++)",
    )]))
    .assert_fails(1, &["does not open again"]);
    check(&example(&[(PLUGIN, "")])).assert_fails(1, &["nothing to test"]);
}

#[test]
fn a_failed_launch_reaches_each_kind_of_blocking_call() {
    let folder = example(&[]);
    assert_eq!(host(&folder, "./host").stdout, "1023 + 1023 = 2046\n");
    host(&folder, "./host 9999")
        .assert_fails(1, &["fewer than 9999", "clEnqueueReadBuffer", "gave -5"]);
    let other =
        "cl_command_queue other = clCreateCommandQueue(context, device, 0, 0); usleep(200000);";
    let read =
        |queue: &str, last: &str| format!("clEnqueueReadBuffer({queue}, buffers[2], {last})");
    for (before, call) in [
        ("", "status = clFinish(queue)".to_owned()),
        (
            "",
            "status = clEnqueueWriteBuffer(queue, buffers[0], 1, 0, 4, numbers, 0, 0, 0)"
                .to_owned(),
        ),
        (
            "",
            "clEnqueueMapBuffer(queue, buffers[2], 1, CL_MAP_READ, 0, 4, 0, 0, 0, &status)"
                .to_owned(),
        ),
        (
            &*format!(
                "cl_event done; {};",
                read("queue", "0, 0, 4, numbers, 0, 0, &done")
            ),
            "status = clWaitForEvents(1, &done)".to_owned(),
        ),
        (
            other,
            format!("status = {}", read("other", "1, 0, 4, numbers, 0, 0, 0")),
        ),
    ] {
        let folder = example(&[(TASK, &format!("{TASK} {before} CHECK({call}); return 0;"))]);
        host(&folder, "./host 9999").assert_fails(1, &["fewer than 9999"]);
    }
    // One that never blocks is still told.
    let outcome = host(
        &example(&[(TASK, &format!("{TASK} sleep(1); return 0;"))]),
        "./host 9999",
    );
    assert!(
        outcome.stderr.contains("fewer than 9999"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn a_failure_follows_the_data_to_another_queue_until_it_is_reported() {
    let code = "cl_command_queue other = clCreateCommandQueue(context, device, 0, 0);
        count = 4; clSetKernelArg(kernel, 3, 4, &count); clEnqueueTask(queue, kernel, 0, 0, 0); usleep(200000);
        for (int i = 0; i < 2; i++) printf(\"%d \", clEnqueueReadBuffer(other, buffers[2], 1, 0, 4, numbers, 0, 0, 0));
        return 0;";
    assert_eq!(
        host(
            &example(&[(TASK, &format!("{TASK} {code}"))]),
            "./host 9999"
        )
        .stdout,
        "-5 0 "
    );
}

#[test]
fn a_launch_may_be_the_last_to_hold_its_program() {
    let release = format!(
        "{TASK} clReleaseKernel(kernel); clReleaseProgram(program); return clFinish(queue);"
    );
    let changes = [
        (TASK, &*release),
        ("concurrent = 1", "concurrent = 0"),
        (
            "uint32_t *numbers[3];",
            "uint32_t *numbers[3]; usleep(200000);",
        ),
        (
            ".load = card_load,",
            ".load = card_load, .unload = (void *)getpid,",
        ),
    ];
    assert_eq!(host(&example(&changes), "timeout 60 ./host").code, Some(0));
}

#[test]
fn a_card_has_one_owner_until_that_is_killed() {
    let hold = format!(
        "{TASK} if (argc > 1) {{ printf(\"%d\\n\", getpid()); fflush(stdout); sleep(100); }}"
    );
    let folder = example(&[(TASK, &hold)]);
    let mut owner = shell_on_board(&folder, "", "exec ./host 1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let pid = BufReader::new(owner.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    host(&folder, "./host").assert_fails(1, &["another process owns this card"]);
    check(&folder).assert_fails(1, &["another process owns this card"]);
    // SAFETY: its parent has not ended, so the number is still the host's.
    unsafe { libc::kill(pid.parse().unwrap(), libc::SIGKILL) };
    owner.wait().unwrap();
    assert_eq!(host(&folder, "./host").code, Some(0));
}

#[test]
fn a_hung_launch_times_out() {
    for concurrent in ["concurrent = 0", "concurrent = 1 "] {
        let timeout = format!("{PLUGIN}\ntimeout = 0.5");
        let folder = example(&[
            (
                "uint32_t *numbers[3];",
                "uint32_t *numbers[3]; while (!count) sleep(1);",
            ),
            (PLUGIN, &timeout),
            ("concurrent = 1", concurrent),
        ]);
        assert_eq!(host(&folder, "./host").code, Some(0));
        host(&folder, "./host 0")
            .assert_fails(1, &["`vadd` did not end within", "clEnqueueReadBuffer"]);
    }
}

#[test]
fn a_misspelt_kernel_in_the_wiring_gets_a_warning() {
    let outcome = host(&example(&[("sp=vadd_1.a:", "sp=vad_1.a:")]), "./host");
    assert!(
        outcome.stderr.contains("`sp=vad_1.a`") && outcome.stderr.contains("did you mean `vadd`"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn a_board_names_its_vendor_and_clock() {
    let folder = example(&[
        ("version = 1\n", "vendor = \"Lab\"\n"),
        (PLUGIN, &format!("{PLUGIN}\nclock = 275")),
    ]);
    let facts = host(&folder, "clinfo --raw | tr -s ' '").stdout;
    for fact in [
        "CL_PLATFORM_VENDOR Lab",
        "CL_DEVICE_VENDOR Lab",
        "CL_DEVICE_MAX_CLOCK_FREQUENCY 275",
    ] {
        assert!(facts.contains(fact), "{facts}");
    }
}
