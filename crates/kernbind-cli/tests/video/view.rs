//! `kernbind view`, judged by the pixels on its display.

use std::path::Path;

use kernbind::{Job, StepSource};

use crate::clips::{PATTERN, Studio, assert_close, devices, numbers};
use crate::desktop::{Desktop, Shot};

/// In the pane, with and without controls beside it.
const MIDDLE: [usize; 2] = [560, 360];
const EMPTY: [u8; 3] = [0x14, 0x17, 0x1d];
const ALARM: [u8; 3] = [0xff, 0x5c, 0x5c];
/// The row of the first slider, and columns beyond its two ends.
const SLIDER: [usize; 3] = [102, 1005, 1275];

const GAIN: &str =
    "#bind layer &src\n#bind parm gain float val=1 min=0 max=2\n@KERNEL { @src.xyz *= @gain; }";

fn paint(studio: &Studio, name: &str, color: &str) {
    studio.ffmpeg(&format!(
        "-f lavfi -i color={color}:64x48,format=rgb24 -frames 1 -y {name}"
    ));
}

fn slide_to_the_end(desktop: &Desktop) {
    desktop.drag([1100, SLIDER[0]], [SLIDER[2], SLIDER[0]]);
}

fn count_files(folder: &Path) -> usize {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| 1 + count_files(&entry.path())).sum()
}

#[test]
fn a_control_compiles_nothing_and_its_picture_can_be_saved_and_made_again() {
    let studio = Studio::new();
    studio.write("gain.cl", GAIN);
    paint(&studio, "in.png", "0x204060");
    let Some(desktop) = Desktop::open(&studio, "gain.cl -i in.png") else {
        return;
    };
    desktop.sees(MIDDLE, [0x20, 0x40, 0x60]);
    let compiled = count_files(&studio.path("compiled"));
    desktop.drag([1100, SLIDER[0]], [SLIDER[1], SLIDER[0]]);
    desktop.sees(MIDDLE, [0; 3]);
    slide_to_the_end(&desktop);
    desktop.sees(MIDDLE, [0x40, 0x80, 0xc0]);
    assert!(compiled > 0);
    assert_eq!(count_files(&studio.path("compiled")), compiled);

    desktop.act("key b");
    desktop.until("both show", |shot| {
        shot.is([250, 380], [0x20, 0x40, 0x60]) && shot.is([750, 380], [0x40, 0x80, 0xc0])
    });
    let printed = desktop.close("key s c q");
    let command = printed
        .lines()
        .find_map(|line| line.strip_prefix("kernbind "));
    assert_eq!(
        command,
        Some("run gain.cl -i in.png --device cpu -p gain=2 -o out.png")
    );
    studio.kernbind(command.unwrap());
    for name in ["gain-1.png", "out.png"] {
        assert_eq!(
            studio.raw(name, "-pix_fmt rgb24"),
            [0x40, 0x80, 0xc0].repeat(64 * 48)
        );
    }
}

#[test]
fn a_ramp_has_keys_to_drag() {
    let studio = Studio::new();
    studio.write(
        "curve.cl",
        "#bind layer &src\n#bind ramp curve float\n@KERNEL { @src.xyz = @curve(@src.x); }",
    );
    paint(&studio, "in.png", "0x404040");
    let Some(desktop) = Desktop::open(&studio, "curve.cl -i in.png") else {
        return;
    };
    desktop.sees(MIDDLE, [0x40; 3]);
    let compiled = count_files(&studio.path("compiled"));
    desktop.act("mousemove 1170 140 sleep 0.3 click 1 sleep 0.3");
    desktop.drag([1021, 171], [1005, 60]);
    desktop.until("the curve starts high", |shot| shot.at(MIDDLE)[0] > 0xc0);
    assert_eq!(count_files(&studio.path("compiled")), compiled);
}

#[test]
fn saved_files_are_loaded_and_a_broken_one_leaves_the_last_result() {
    let studio = Studio::new();
    let kernel = |body: &str| {
        studio.write(
            "k.cl",
            format!("#include \"k.h\"\n#bind layer &src\n@KERNEL {{ {body} }}"),
        )
    };
    studio.write("k.h", "#define GAIN 1");
    kernel("@nothing;");
    paint(&studio, "in.png", "0x204060");
    let Some(desktop) = Desktop::open(&studio, "k.cl -i in.png") else {
        return;
    };
    let shows = |color, is_broken| {
        desktop.until("it is loaded", |shot| {
            shot.is(MIDDLE, color) && shot.has(300, ALARM) == is_broken
        })
    };
    desktop.until("the first error shows", |shot| shot.has(300, ALARM));
    kernel("@src.xyz *= GAIN;");
    shows([0x20, 0x40, 0x60], false);
    kernel("@src.xyz = GAIN * @scr.zyx;");
    shows([0x20, 0x40, 0x60], true);
    kernel("@src.xyz = GAIN * @src.zyx;");
    shows([0x60, 0x40, 0x20], false);
    studio.write("k.h", "#define GAIN 2");
    shows([0xc0, 0x80, 0x40], false);
    studio.write("in.png", "half a picture");
    shows([0xc0, 0x80, 0x40], true);
    paint(&studio, "in.png", "0x102030");
    shows([0x60, 0x40, 0x20], false);
    assert!(desktop.close("key q").contains("k.cl:3:29"));
}

#[test]
fn a_picture_is_zoomed_moved_read_and_fitted_to_the_window() {
    let studio = Studio::new();
    studio.write(
        "k.cl",
        "#size 8x8\n#bind layer &!dst float3\n@KERNEL { @dst = (float3)(@ix / 4, @iy / 4, 1); }",
    );
    let Some(desktop) = Desktop::open(&studio, "k.cl") else {
        return;
    };
    let fits = |shot: &Shot| {
        shot.is([400, 600], [0, 0, 255])
            && shot.is([900, 100], [255; 3])
            && shot.is([200, 600], EMPTY)
    };
    desktop.until("it fits", fits);
    let status = |shot: &Shot| shot.part([0, 738], [500, 20]);
    let before = status(&desktop.until("it fits", fits));
    desktop.act("mousemove 400 600");
    desktop.until("the value shows", |shot| status(shot) != before);
    desktop.act("click --repeat 12 4");
    desktop.sees([200, 600], [0, 0, 255]);
    desktop.act("key f");
    desktop.until("it fits", fits);
    desktop.drag([800, 400], [400, 400]);
    desktop.sees([400, 600], [255, 0, 255]);
    desktop.act("key f search --name ^kernbind$ windowsize 700 400");
    desktop.until("it is smaller", |shot| {
        shot.is([300, 300], [0, 0, 255])
            && shot.is([400, 100], [255; 3])
            && shot.is([600, 100], EMPTY)
    });
    desktop.act("search --name ^kernbind$ windowsize 1400 800");
    desktop.sees([1390, 400], EMPTY);
    desktop.close("search --name ^kernbind$ windowclose");
}

#[test]
fn a_video_plays_steps_and_scrubs_and_its_frames_stay_as_they_were_decoded() {
    let studio = Studio::new();
    // This draws on the planes themselves, so a frame that was drawn on twice would be too light.
    studio.write(
        "lift.cl",
        "#bind layer &Y float\n#bind parm lift float val=0 min=0 max=0.2\n@KERNEL { @Y += @lift; }",
    );
    studio.ffmpeg("-f lavfi -i color=s=64x48:r=10,geq=lum=16+8.588*N:cb=128:cr=128 -frames 16 -pix_fmt yuv420p -qp 0 in.mp4");
    let Some(desktop) = Desktop::open(&studio, "lift.cl -i in.mp4") else {
        return;
    };
    let shows = |level| desktop.sees(MIDDLE, [level; 3]);
    desktop.until("it plays", |shot| shot.at(MIDDLE)[0] > 80);
    desktop.until("it loops", |shot| shot.at(MIDDLE)[0] < 80);
    for (keys, level) in [("space r", 0), ("Right Right Right", 30), ("Left", 20)] {
        desktop.act(&format!("key {keys}"));
        shows(level);
    }
    desktop.drag([400, 714], [990, 714]);
    shows(150);
    slide_to_the_end(&desktop);
    shows(150 + 59);
    desktop.drag([1100, SLIDER[0]], [SLIDER[1], SLIDER[0]]);
    shows(150);
}

#[test]
fn a_simulation_goes_on_and_back_and_keeps_its_state_when_edited() {
    let studio = Studio::new();
    let kernel = |color: &str| {
        let binds = "#size 8x8\n#bind layer &!dst float3\n#bind layer &!count float persist";
        studio.write(
            "k.cl",
            format!(
                "{binds}\n@KERNEL {{ @count += 1; @dst = @count * (float3)({color}) / 25.5f; }}"
            ),
        );
    };
    kernel("1, 0, 0");
    let Some(desktop) = Desktop::open(&studio, "k.cl") else {
        return;
    };
    desktop.sees(MIDDLE, [255, 0, 0]);
    for (keys, level) in [("space r", 10), ("Right Right Right", 40), ("Left", 30)] {
        desktop.act(&format!("key {keys}"));
        desktop.sees(MIDDLE, [level, 0, 0]);
    }
    kernel("0, 1, 0");
    desktop.sees(MIDDLE, [0, 30, 0]);
}

#[test]
fn a_heightfield_is_in_relief() {
    let studio = Studio::new();
    studio.write(
        "k.cl",
        "#size 64x64\n#bind layer &!height float\n@KERNEL { @height = -fabs(@ix - 31.5f); }",
    );
    let Some(desktop) = Desktop::open(&studio, "k.cl") else {
        return;
    };
    desktop.until("the west is in the sun, and low land is green", |shot| {
        let ([red, green, _], east) = (shot.at([340, 400]), shot.at([940, 400]));
        green > red && green > east[1].saturating_add(30)
    });
}

#[test]
fn what_is_no_number_shows_a_chequerboard() {
    let studio = Studio::new();
    studio.write(
        "k.cl",
        "#size 8x8\n#bind layer &!dst float3\n@KERNEL { @dst = @ix < 4 ? NAN : 0.5f; }",
    );
    studio.kernbind("run k.cl -o in.exr");
    let Some(desktop) = Desktop::open(&studio, "-i in.exr") else {
        return;
    };
    desktop.until("it shows", |shot| {
        shot.is([800, 400], [188; 3]) && shot.has(400, [0x2a, 0x2f, 0x39])
    });
}

#[test]
fn a_sparse_volume_or_a_table_needs_no_step() {
    let studio = Studio::new();
    studio.write("in.csv", "a,b\n1,2\n3,5\n");
    studio.write(
        "k.cl",
        "#size 8x8x3\n#bind volume &!density float\n@KERNEL { @density = 1; }",
    );
    studio.kernbind("run k.cl -o in.vdb");
    studio.kernbind("run -i in.csv --preview table.png");
    let Some(desktop) = Desktop::open(&studio, "-i in.vdb") else {
        return;
    };
    desktop.sees(MIDDLE, [0xfc, 0xf8, 0xc8]);
}

#[test]
fn a_volume_is_seen_in_slices() {
    let studio = Studio::new();
    studio.write(
        "k.cl",
        "#size 8x8x3\n#bind volume &!density float\n@KERNEL { @density = @iz; }",
    );
    let Some(desktop) = Desktop::open(&studio, "k.cl") else {
        return;
    };
    for (key, reds, greens) in [
        ("f", 150..=220, 30..=90),
        ("Up", 240..=255, 230..=255),
        ("Down Down", 0..=15, 0..=15),
    ] {
        desktop.act(&format!("key {key}"));
        desktop.until("the slice shows", |shot| {
            reds.contains(&shot.at(MIDDLE)[0]) && greens.contains(&shot.at(MIDDLE)[1])
        });
    }
}

#[test]
fn a_mesh_is_turned() {
    let studio = Studio::new();
    studio.write("in.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\nf 4 3 2 1\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n");
    studio.write("k.cl", "#bind point P float3\n#bind point &!Cd float3\n@KERNEL { @Cd = (float3)(@P.z, 0, 1 - @P.z); }");
    let Some(desktop) = Desktop::open(&studio, "k.cl -i in.obj") else {
        return;
    };
    let lean = |shot: &Shot| i32::from(shot.at([600, 420])[0]) - i32::from(shot.at([600, 420])[2]);
    desktop.until("the red side shows", |shot| lean(shot) > 40);
    desktop.drag([200, 100], [593, 100]);
    desktop.until("the blue side shows", |shot| lean(shot) < -40);
}

#[test]
fn with_no_display_it_suggests_a_preview() {
    let output = Studio::new()
        .command("view terrain")
        .env_remove("DISPLAY")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1)
            && said.contains("no display")
            && said.contains("--preview"),
        "{said}"
    );
}

#[test]
fn frames_reach_a_vulkan_image_and_at_most_the_window_s_pixels_cross_the_host() {
    const SIZE: [usize; 2] = [256, 144];
    let studio = Studio::new();
    studio.write(
        "k.cl",
        "#bind layer &src\n@KERNEL { @src.xyz = 1 - @src.zyx; }",
    );
    studio.ffmpeg(&format!(
        "{PATTERN} -s 256x144 -frames 12 -pix_fmt yuv420p in.mp4"
    ));
    studio.kernbind("run k.cl -i in.mp4 --frames 11:12 -o last.npy");
    for device in devices().into_iter().filter(|id| !id.starts_with("vulkan")) {
        let mut job = Job::default();
        job.steps.push(StepSource::Named(studio.path("k.cl")));
        job.inputs
            .push(kernbind::NamedPath::parse(studio.path("in.mp4")));
        job.device = Some(device.clone());
        let (counted, pixels) = match kernbind_view::off_screen(&job, SIZE, 12) {
            Err(error) if error.to_string().contains("no Vulkan") => {
                return kernbind_testing::skip("vulkan", error);
            }
            outcome => outcome.unwrap(),
        };
        eprintln!("{device}: {counted:?}");
        let expected = Vec::from_iter(
            studio
                .floats("last.npy")
                .1
                .iter()
                .map(|own| 255.0 * own.clamp(0.0, 1.0)),
        );
        let found = pixels
            .iter()
            .flat_map(|pixel| [16, 8, 0].map(|shift| (pixel >> shift) as u8));
        assert_close(&numbers(&Vec::from_iter(found)), &expected, 1.0, &device);
        match device.starts_with("cuda") {
            true => assert_eq!([counted.uploaded_bytes, counted.downloaded_bytes], [0, 0]),
            false => assert!(
                counted.downloaded_bytes as usize <= 12 * 5 * SIZE[0] * SIZE[1],
                "{counted:?}"
            ),
        }
    }
}
