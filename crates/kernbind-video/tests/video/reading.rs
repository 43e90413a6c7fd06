//! Frames come out as FFmpeg decodes them, at the right times, and stay as they are.

use kernbind_types::Matrix;
use kernbind_video::{Decoder, ErrorKind, Frame, Ratio, ReadOptions, Reader, Source};

use crate::clips::{Folder, PATTERN, assert_times, cpu, devices, raw};

fn times(frames: &[Frame]) -> Vec<f64> {
    frames.iter().map(|frame| frame.timing.seconds()).collect()
}

#[test]
fn every_depth_and_sampling_is_read_as_stored() {
    let folder = Folder::new();
    for (name, options) in [
        // Coded as 176×144.
        ("cropped.mp4", "-vf scale=170:138 -pix_fmt yuv420p"),
        ("deep.mp4", "-pix_fmt yuv420p10le"),
        ("half.mp4", "-pix_fmt yuv422p"),
        ("full.mp4", "-pix_fmt yuv444p"),
        ("left.mp4", "-bsf:v h264_metadata=crop_left=6:crop_top=2"),
        (
            "odd.mkv",
            "-vf scale=161:145 -c:v libvpx-vp9 -cpu-used 8 -pix_fmt yuv420p",
        ),
        (
            "deep.mkv",
            "-vf scale=256:186 -c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le",
        ),
        (
            "twelve.mkv",
            "-vf scale=256:186 -c:v libx265 -x265-params log-level=none -pix_fmt yuv444p12le",
        ),
        ("jpeg.avi", "-c:v mjpeg -pix_fmt yuvj422p"),
    ] {
        folder.ffmpeg(&format!("{PATTERN} -frames 12 {options} {name}"));
        let expected = folder.ffmpeg(&format!("-flags unaligned -i {name} -f rawvideo -"));
        for device in devices() {
            let frames = folder.read(name, &device, &ReadOptions::default()).unwrap();
            assert!(raw(&frames, &device) == expected, "{name} on {device}");
        }
    }
}

#[test]
fn other_pixel_formats_are_converted_without_loss() {
    let folder = Folder::new();
    let mut generator = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = std::iter::repeat_with(|| generator.u8(..))
        .take(38 * 7 * 8)
        .collect();
    // The bytes in a pixel, and for each of our planes the byte or big-endian word that it takes.
    for (pixels, step, word, picks) in [
        ("rgb24", 3, 1, &[1, 2, 0][..]),
        ("bgra", 4, 1, &[1, 0, 2, 3]),
        ("0rgb", 4, 1, &[2, 3, 1]),
        ("rgb48be", 6, 2, &[2, 4, 0]),
        ("rgba64be", 8, 2, &[2, 4, 0, 6]),
        ("gray", 1, 1, &[0]),
        ("gray16be", 2, 2, &[0]),
        ("yuyv422", 2, 1, &[0]),
    ] {
        let source = &noise[..38 * 7 * step];
        std::fs::write(folder.path("raw"), source).unwrap();
        folder.ffmpeg(&format!(
            "-f rawvideo -pix_fmt {pixels} -s 38x7 -i raw -c copy clip.nut"
        ));
        let sample = |pick: usize| {
            source
                .chunks(step)
                .flat_map(move |pixel| pixel[pick..pick + word].iter().rev())
        };
        let expected: Vec<u8> = picks
            .iter()
            .flat_map(|pick| sample(*pick))
            .copied()
            .collect();
        let frames = folder
            .read("clip.nut", &cpu(), &ReadOptions::default())
            .unwrap();
        assert!(raw(&frames, &cpu()).starts_with(&expected), "{pixels}");
    }
}

#[test]
fn times_are_the_files_own_or_else_counted() {
    let folder = Folder::new();
    let read = |name| times(&folder.read(name, &cpu(), &ReadOptions::default()).unwrap());
    folder.ffmpeg(&format!(
        "{PATTERN} -frames 20 -vf setpts=N*N+25 -fps_mode passthrough variable.mp4"
    ));
    folder.ffmpeg(&format!("{PATTERN} -frames 40 plain.mp4"));
    folder.ffmpeg("-ss 0.5 -i plain.mp4 -c copy edited.mp4");
    for name in ["variable.mp4", "edited.mp4"] {
        assert_times(&read(name), &folder.times(name, "v"), name);
    }

    let regular = |count: u32, rate: f64| {
        (0..count)
            .map(|index| f64::from(index) / rate)
            .collect::<Vec<_>>()
    };
    folder.ffmpeg("-i plain.mp4 -c copy bare.h264 -c copy broadcast.ts");
    assert_times(&read("bare.h264"), &regular(40, 25.0), "no timestamps");
    let recording = std::fs::read(folder.path("broadcast.ts")).unwrap();
    std::fs::write(folder.path("joined.ts"), recording.repeat(2)).unwrap();
    assert_times(
        &read("joined.ts"),
        &regular(80, 25.0),
        "two recordings joined",
    );

    folder.ffmpeg(&format!("{PATTERN} -frames 5 -c:v libvpx-vp9 stuck.ivf"));
    let mut bytes = std::fs::read(folder.path("stuck.ivf")).unwrap();
    for position in folder.probe("stuck.ivf", "-show_entries packet=pos") {
        bytes[position.parse::<usize>().unwrap() + 4..][..8].fill(0);
    }
    std::fs::write(folder.path("stuck.ivf"), bytes).unwrap();
    let mut options = ReadOptions::default();
    options.frame_rate = Ratio::frame_rate(29.97);
    let frames = folder.read("stuck.ivf", &cpu(), &options).unwrap();
    assert_times(
        &times(&frames),
        &regular(5, 30000.0 / 1001.0),
        "every timestamp 0",
    );
}

#[test]
fn later_sizes_are_scaled_to_the_first() {
    let folder = Folder::new();
    let clip = |size| {
        folder.ffmpeg(&format!(
            "-f lavfi -i color=0x4080c0:size={size} -frames 30 -f h264 -"
        ))
    };
    std::fs::write(
        folder.path("clip.h264"),
        [clip("176x144"), clip("320x200"), clip("176x144")].concat(),
    )
    .unwrap();
    let first = folder.raw("clip.h264", "-frames 1");
    for device in devices() {
        let frames = folder
            .read("clip.h264", &device, &ReadOptions::default())
            .unwrap();
        assert!(frames.iter().all(|frame| frame.layout == frames[0].layout));
        assert!(raw(&frames, &device) == first.repeat(90), "{device}");
    }
}

#[test]
fn untagged_colours_depend_on_the_size() {
    let folder = Folder::new();
    for (options, matrix, full_range) in [
        ("-s 720x576", Matrix::Bt601, false),
        ("-s 1280x534", Matrix::Bt709, false),
        (
            "-s 1280x720 -colorspace smpte170m -color_range pc",
            Matrix::Bt601,
            true,
        ),
    ] {
        folder.ffmpeg(&format!("{PATTERN} -frames 1 {options} clip.mp4"));
        let reader = folder
            .open("clip.mp4", &cpu(), &ReadOptions::default())
            .unwrap();
        let color = reader.info().layout.format.color;
        assert_eq!(
            (color.matrix, color.full_range),
            (matrix, full_range),
            "{options}"
        );
    }
}

#[test]
fn drawing_on_a_frame_harms_no_later_frame() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "{PATTERN} -frames 60 -x264-params keyint=infinite:ref=8:bframes=0 chain.mp4"
    ));
    let expected = folder.raw("chain.mp4", "");
    for (device, for_drawing) in devices()
        .into_iter()
        .flat_map(|device| [(device.clone(), false), (device, true)])
    {
        let (queue, mut found, mut options) =
            (device.queue().unwrap(), Vec::new(), ReadOptions::default());
        options.for_drawing = for_drawing;
        for frame in folder.open("chain.mp4", &device, &options).unwrap() {
            let frame = frame.unwrap();
            found.extend(raw(std::slice::from_ref(&frame), &device));
            for plane in &frame.planes {
                queue.fill(plane, &[255]).unwrap().wait().unwrap();
            }
        }
        assert!(found == expected, "{device}");
        // All but the last few frames are given up in time.
        let copied = queue.counters().copied_bytes as usize;
        assert!(!for_drawing || copied < expected.len() / 2, "{device}");
    }
}

#[test]
fn the_cpu_reads_frames_where_they_lie() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 3 clip.mp4"));
    let queue = cpu().queue().unwrap();
    for frame in folder
        .read("clip.mp4", &cpu(), &ReadOptions::default())
        .unwrap()
    {
        let [first, second] = [(); 2].map(|()| frame.download(&queue).unwrap());
        assert_eq!(first.planes[0].as_ptr(), second.planes[0].as_ptr());
    }
    assert_eq!(
        queue.counters().downloaded_bytes + queue.counters().copied_bytes,
        0
    );
}

#[test]
fn a_name_is_only_ever_a_file() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 2 clip.mp4"));
    // Taken for an address, this name would lead to the clip.
    let address = format!("concat:{}", folder.path("clip.mp4").display());
    assert!(
        Reader::open(
            &Source::File(address.into()),
            &cpu(),
            &ReadOptions::default()
        )
        .is_err()
    );
    for name in ["pipe:0", "50%d off?.mp4"]
        .into_iter()
        .filter(|_| cfg!(unix))
    {
        std::fs::copy(folder.path("clip.mp4"), folder.path(name)).unwrap();
        assert_eq!(
            folder
                .read(name, &cpu(), &ReadOptions::default())
                .unwrap()
                .len(),
            2
        );
    }
}

#[test]
fn a_decoder_that_was_insisted_on_is_never_replaced() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 2 -c:v ffv1 clip.mkv"));
    let mut options = ReadOptions::default();
    options.decoder = Decoder::Hardware;
    for device in devices() {
        let error = folder.read("clip.mkv", &device, &options).unwrap_err();
        assert!(error.to_string().contains("--decoder software"), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn a_silent_pipe_can_be_cancelled() {
    use std::io::Write;

    let folder = Folder::new();
    let clip = folder.ffmpeg(&format!("{PATTERN} -frames 40 -f yuv4mpegpipe -"));
    let path = folder.path("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    // Nobody has the other end open yet.
    let cancelled = ReadOptions::default();
    cancelled.cancel.raise();
    let outcome = folder.read("pipe", &cpu(), &cancelled);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);

    let feeder = std::thread::spawn(move || {
        let mut pipe = std::fs::File::options().write(true).open(path).unwrap();
        pipe.write_all(&clip).unwrap();
        pipe
    });
    let options = ReadOptions::default();
    let mut reader = folder.open("pipe", &cpu(), &options).unwrap();
    assert_eq!(reader.by_ref().take(38).flatten().count(), 38);
    let _still_open = feeder.join().unwrap();
    options.cancel.raise();
    assert_eq!(reader.read().unwrap_err().kind(), ErrorKind::Cancelled);
}
