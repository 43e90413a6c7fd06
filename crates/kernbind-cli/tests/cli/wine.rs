//! The Windows build under Wine, beside this one on the same OpenCL. `scripts/test-windows` sets that up.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::stage::make_inputs;
use crate::{Folder, Outcome, root};

/// What `scripts/windows-stage` made.
struct Stage(PathBuf);

impl Stage {
    fn find() -> Option<Self> {
        let home = std::env::var_os("KERNBIND_WINDOWS");
        if home.is_none() {
            kernbind_testing::skip("wine", "scripts/test-windows runs this");
        }
        home.map(|home| Self(home.into()))
    }

    fn wine(&self, folder: &Folder, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new("wine");
        command.arg(program.as_ref()).current_dir(folder.path(""));
        command.env("WINEPREFIX", self.0.join("wine"));
        command.envs([("WINEDEBUG", "-all"), ("LC_ALL", "C.UTF-8")]);
        command
    }

    fn windows(&self, folder: &Folder, arguments: &str) -> Command {
        let mut command = self.wine(folder, self.0.join("env/Scripts/kernbind.exe"));
        command.args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    fn run(&self, folder: &Folder, arguments: &str) {
        Outcome::of(&mut self.windows(folder, arguments)).assert_fails(0, &[]);
    }

    #[track_caller]
    fn run_on_linux(&self, folder: &Folder, arguments: &str) {
        let opencl = self.0.join("linux/lib/libintelocl.so");
        Outcome::of(folder.command(arguments).env("OCL_ICD_VENDORS", opencl)).assert_fails(0, &[]);
    }
}

/// The name that Wine gives to a file of this system.
fn on_drive_z(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', r"\")
}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Wine turns this signal into Windows' event.
fn press_ctrl_c(child: &Child) {
    // SAFETY: the child has not been waited for, so the number is still its own.
    unsafe { libc::kill(child.id().cast_signed(), libc::SIGINT) };
}

#[test]
fn the_readmes_commands_give_what_they_give_on_linux() {
    let Some(stage) = Stage::find() else { return };
    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    let kernel = readme.split("```c\n").nth(1).unwrap();
    let commands = (readme.lines())
        .filter_map(|line| line.trim_start_matches("./").strip_prefix("kernbind "))
        .filter_map(|line| line.split(" #").next())
        .filter(|line| line.starts_with("run ") && !line.contains(".mp4"));
    let commands = Vec::from_iter(commands);
    assert!(commands.len() >= 3, "{commands:?}");

    let [windows, linux] = [(); 2].map(|()| Folder::new());
    for folder in [&windows, &linux] {
        make_inputs(folder, &commands.concat());
        folder.write("relax.cl", kernel.split("```").next().unwrap());
    }
    for command in commands {
        stage.run(&windows, command);
        stage.run_on_linux(&linux, command);
        let output = command.split_whitespace().last().unwrap();
        let [one, other] =
            [&windows, &linux].map(|folder| std::fs::read(folder.path(output)).unwrap());
        assert!(one == other, "{command}");
    }
    assert_eq!(windows.names(), linux.names());
}

#[test]
fn video_is_decoded_and_encoded_in_software() {
    let Some(stage) = Stage::find() else { return };
    let folder = Folder::new();
    make_inputs(&folder, "in.mp4");
    stage.run(
        &folder,
        "run invert -i in.mp4 -o windows.y4m -o windows.mp4",
    );
    stage.run_on_linux(&folder, "run invert -i in.mp4 -o linux.y4m");
    let [one, other] =
        ["windows.y4m", "linux.y4m"].map(|name| std::fs::read(folder.path(name)).unwrap());
    assert!(one == other);
    assert!(folder.run("info windows.mp4").stdout.contains(" 3 frames"));

    let mut piped = stage.windows(&folder, "run invert -i in.mp4 -o -");
    assert!(piped.output().unwrap().stdout == other);
    Outcome::of(&mut stage.windows(&folder, "run invert -i in.mp4 -o null --decoder hardware"))
        .assert_fails(1, &["--decoder software"]);
}

#[test]
fn paths_are_taken_as_windows_writes_them() {
    let Some(stage) = Stage::find() else { return };
    let folder = Folder::new();
    folder.write(r"kernels/half.h", "#define HALF 0.5f\r\n");
    folder.write(
        "kernels/scale.cl",
        "#include \"half.h\"\r\n#bind layer &x float\r\n@KERNEL { @x *= HALF; }\r\n",
    );
    folder.write("größe/out.npy", "an earlier result");
    for name in ["a.npy", "b.npy"] {
        folder.save_array(name, &[1, 2], &[2.0, 4.0]);
    }
    let whole = on_drive_z(&folder.path("a.npy"));
    for input in [whole.clone(), format!("x={whole}"), format!(r"\\?\{whole}")] {
        stage.run(
            &folder,
            &format!(r"run kernels\scale.cl -i {input} -o größe\out.npy"),
        );
        assert_eq!(folder.numbers("größe/out.npy"), [1.0, 2.0]);
    }
    stage.run(&folder, r"run kernels\*.cl --each -i b.npy -o halves\");
    assert_eq!(folder.numbers("halves/b.npy"), [1.0, 2.0]);
    stage.run(&folder, r"run kernels\scale.cl -i a.npy -o store.zarr");
    stage.run(&folder, r"run kernels\scale.cl -i store.zarr -o store.zarr");
    assert_eq!(folder.numbers("store.zarr"), [0.5, 1.0]);
    assert_eq!(
        folder.names(),
        ["a.npy", "b.npy", "größe", "halves", "kernels", "store.zarr"]
    );
}

#[test]
fn vendors_are_found_where_windows_lists_them() {
    let Some(stage) = Stage::find() else { return };
    let folder = Folder::new();
    // Away from pip's folders, it has only the registry.
    std::fs::copy(
        stage.0.join("env/Scripts/kernbind.exe"),
        folder.path("kernbind.exe"),
    )
    .unwrap();
    let has_device = || {
        Outcome::of(stage.wine(&folder, "./kernbind.exe").arg("devices"))
            .stdout
            .contains("opencl:0")
    };
    let edit = |arguments: &[&str]| {
        Outcome::of(stage.wine(&folder, "reg").args(arguments).arg("/f")).assert_fails(0, &[])
    };

    let library = on_drive_z(&stage.0.join("env/Library/bin/intelocl64.dll"));
    let khronos = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors";
    // Wine makes the display adapters' keys afresh at each start.
    let component =
        r"HKLM\SYSTEM\CurrentControlSet\Control\Class\{5c4c3332-344d-483c-8739-259e934c9cc8}\0042";
    for (key, name, kind, value, is_listed) in [
        (khronos, &*library, "REG_DWORD", "1", false),
        (khronos, &library, "REG_DWORD", "0", true),
        (
            component,
            "OpenCLDriverName",
            "REG_MULTI_SZ",
            &library,
            true,
        ),
        (component, "OpenCLDriverName", "REG_SZ", &library, true),
    ] {
        edit(&["add", key, "/v", name, "/t", kind, "/d", value]);
        let is_found = has_device();
        edit(&["delete", key]);
        assert_eq!(is_found, is_listed, "{key} {value}");
    }
}

#[test]
fn ctrl_c_leaves_no_file_and_finishes_a_recording() {
    let Some(stage) = Stage::find() else { return };
    let folder = Folder::new();
    make_inputs(&folder, "in.mp4");
    folder.run("run -i in.mp4 -o in.y4m");
    let names = folder.names();
    let has_begun = || {
        folder.names().iter().any(|name| {
            name.starts_with(".kernbind")
                && folder
                    .path(name)
                    .metadata()
                    .is_ok_and(|file| file.len() > 0)
        })
    };

    let endless = "run invert -i color.npy --frames 0:100000000 -o out.mp4";
    let mut child = stage.windows(&folder, endless).spawn().unwrap();
    wait_until(has_begun);
    press_ctrl_c(&child);
    assert!(!child.wait().unwrap().success());
    assert_eq!(folder.names(), names);

    let mut recording = stage.windows(&folder, "run invert -i - -o out.y4m");
    let mut child = recording.stdin(Stdio::piped()).spawn().unwrap();
    let mut camera = child.stdin.take().unwrap();
    let video = std::fs::read(folder.path("in.y4m")).unwrap();
    let frames = &video[video.iter().position(|&byte| byte == b'\n').unwrap() + 1..];
    camera.write_all(&video).unwrap();
    wait_until(|| camera.write_all(frames).is_ok() && has_begun());
    press_ctrl_c(&child);
    wait_until(|| child.try_wait().unwrap().is_some());
    assert!(folder.run("info out.y4m").stdout.contains("128×96"));
}

#[test]
fn a_crash_is_explained() {
    let Some(stage) = Stage::find() else { return };
    let folder = Folder::new();
    folder.write(
        "stray.cl",
        "kernel void stray(global float *x) { x[1L << 40] = 1; }",
    );
    folder.save_array("x.npy", &[4], &[0.0; 4]);
    let mut command = stage.windows(
        &folder,
        "dispatch stray.cl -i x=x.npy -o x=out.npy --groups 1",
    );
    Outcome::of(&mut command).assert_fails(1, &["crashed", "No output was changed"]);
    assert_eq!(folder.names(), ["stray.cl", "x.npy"]);
}
