//! Some frames of a video, and videos that share their decoders, are as in a plain decode.

use kernbind_runtime::Device;
use kernbind_video::{Error, Frame, ReadOptions, Reader, Source, Timing, read_in_turn};

use crate::clips::{Folder, PATTERN, cpu, devices, raw};
use crate::parallel::{X265, clips};

/// Each frame's timing and samples.
fn contents(frames: &[Frame], device: &Device) -> Vec<(Timing, Vec<u8>)> {
    let bytes = raw(frames, device);
    let each = frames.iter().zip(bytes.chunks(bytes.len() / frames.len()));
    Vec::from_iter(each.map(|(frame, bytes)| (frame.timing, bytes.to_vec())))
}

fn picking(picks: &[u64]) -> ReadOptions {
    let mut options = ReadOptions::default();
    (options.first_frame, options.picks) = (picks[0], Some(picks.into()));
    options
}

#[test]
fn any_frames_are_those_of_a_plain_decode() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    let further = [
        ("long.mp4", "-g 100 -bf 7 -x264-params b-adapt=0".to_owned()),
        ("long.avi", "-c:v libx264 -g 100".into()),
        ("long.flv", "-c:v libx264 -g 100".into()),
        ("hevc-long.mp4", format!("{X265}:keyint=100")),
        (
            "hevc-layers.mp4",
            format!("{X265}:keyint=100:temporal-layers=1"),
        ),
        ("fragments.mp4", "-g 100 -movflags frag_keyframe".into()),
        (
            "uneven.mp4",
            "-g 100 -vf setpts=PTS+40*gt(N\\,90) -fps_mode passthrough".into(),
        ),
        ("prores.mov", "-c:v prores".into()),
        ("mjpeg.avi", "-c:v mjpeg".into()),
    ];
    let mut names = vec!["edited.mp4", "unshifted.mp4", "lead-in.mp4", "copied.avi"];
    for (name, encoding) in clips()
        .into_iter()
        .map(|clip| (clip.0, clip.1))
        .chain(further)
    {
        folder.ffmpeg(&format!("{PATTERN} -frames 260 {encoding} {name}"));
        names.push(name);
    }
    folder.ffmpeg("-ss 0.3 -i long.mp4 -c copy edited.mp4");
    folder.ffmpeg("-i closed.mp4 -ss 0.9 -c copy -copyinkf lead-in.mp4");
    folder.ffmpeg("-i long.mp4 -c copy copied.avi");
    // Its times of showing are those of decoding, as when a file is made of an AVI.
    folder.ffmpeg("-i long.avi -c copy unshifted.mp4");
    for (name, device) in names
        .iter()
        .flat_map(|name| devices().into_iter().map(move |own| (name, own)))
    {
        let read = |options: &ReadOptions| {
            contents(&folder.read(name, &device, options).unwrap(), &device)
        };
        let all = read(&ReadOptions::default());
        let last = all.len() as u64 - 1;
        let mut lists = vec![
            vec![last],
            vec![0, 27, 29, 99, 100, 199],
            Vec::from_iter(83..101),
        ];
        for length in [1, 2, 3, 5, 9] {
            let picks =
                std::collections::BTreeSet::from_iter((0..length).map(|_| random.u64(..=last)));
            lists.push(Vec::from_iter(picks));
        }
        let mut cases = Vec::from_iter(lists.into_iter().map(|picks| (picking(&picks), picks)));
        for (first, every) in [(3, 7), (0, 85)] {
            let mut options = ReadOptions::default();
            (options.first_frame, options.every) = (first, every);
            cases.push((
                options,
                Vec::from_iter((first..=last).step_by(every as usize)),
            ));
        }
        for (options, picks) in cases {
            let (found, expected) = (
                read(&options),
                picks.iter().map(|&pick| &all[pick as usize]),
            );
            let starts = |own: &(Timing, _)| (own.0.index, own.0.start);
            let subject = format!("{picks:?} of {name} on {device}");
            assert_eq!(
                Vec::from_iter(found.iter().map(starts)),
                Vec::from_iter(expected.clone().map(starts)),
                "{subject}"
            );
            assert!(
                found
                    .iter()
                    .zip(expected)
                    .all(|(own, other)| own.1 == other.1),
                "{subject}"
            );
        }
        let mut reader = folder.open(name, &device, &picking(&[5, 9000])).unwrap();
        assert_eq!(reader.by_ref().map(Result::unwrap).count(), 1, "{name}");
        assert_eq!(reader.frames_passed(), last + 1, "{name}");
        let info = folder
            .open(name, &device, &ReadOptions::default())
            .unwrap()
            .info()
            .clone();
        assert!(
            !info.is_count_exact || info.expected_frames == Some(last + 1),
            "{name}"
        );
        assert!(
            info.is_count_exact || !["edited.mp4", "prores.mov"].contains(name),
            "{name}"
        );
    }
}

#[test]
fn groups_without_a_wanted_frame_are_not_decoded() {
    let folder = Folder::new();
    for name in ["clip.mp4", "clip.mkv"] {
        folder.ffmpeg(&format!(
            "{PATTERN} -frames 300 -g 30 -sc_threshold 0 {name}"
        ));
        let read = |options| {
            folder
                .read(name, &cpu(), options)
                .map(|frames| raw(&frames, &cpu()))
        };
        let (picks, all) = (picking(&[4, 29, 271, 299]), ReadOptions::default());
        let (expected, mut bytes) = (
            read(&picks).unwrap(),
            std::fs::read(folder.path(name)).unwrap(),
        );
        // This is an error wherever it is decoded.
        for packet in &folder.probe(name, "-show_entries packet=size,pos")[30..270] {
            let (size, start) = packet.split_once(',').unwrap();
            let [size, start]: [usize; 2] = [size, start].map(|number| number.parse().unwrap());
            bytes[start + size / 2..start + size].fill(0x55);
        }
        std::fs::write(folder.path(name), bytes).unwrap();
        assert!(read(&all).is_err());
        assert!(read(&picks).unwrap() == expected);
    }
}

#[test]
fn frames_that_are_lost_to_damage_leave_none_of_a_range_out() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 40 -c:v prores clip.mov"));
    let start: usize = folder.probe("clip.mov", "-show_entries packet=pos")[10]
        .parse()
        .unwrap();
    let mut bytes = std::fs::read(folder.path("clip.mov")).unwrap();
    bytes[start..start + 64].fill(0);
    std::fs::write(folder.path("clip.mov"), bytes).unwrap();
    let read = |mut options: ReadOptions| {
        options.ignore_damage = true;
        contents(&folder.read("clip.mov", &cpu(), &options).unwrap(), &cpu())
    };
    let all = read(ReadOptions::default());
    assert_eq!(all.len(), 39);
    assert!(read(picking(&[5, 20])) == [all[5].clone(), all[20].clone()]);
}

#[test]
fn videos_in_turn_are_as_each_is_alone() {
    let folder = Folder::new();
    let mut names = vec!["turned.mp4", "unshifted.mp4", "joined.ts"];
    let kinds = [
        ("one.mp4", "-g 30".to_owned()),
        ("other.mp4", "-g 30 -vf vflip".into()),
        ("other.mkv", "-g 30 -vf negate".into()),
        ("plain.avi", "-c:v libx264 -g 30".into()),
        ("cavlc.ts", "-c:v libx264 -g 30 -coder 0".into()),
        ("cabac.ts", "-c:v libx264 -g 30".into()),
        ("open.mp4", "-x264-params keyint=30:open-gop=1".into()),
        ("hevc.mp4", X265.into()),
        ("other-hevc.mp4", format!("{X265} -vf vflip")),
        ("vp9.webm", "-g 30 -cpu-used 8".into()),
        ("other-vp9.webm", "-g 30 -cpu-used 8 -vf vflip".into()),
    ];
    for (name, encoding) in kinds {
        folder.ffmpeg(&format!("{PATTERN} -frames 70 {encoding} {name}"));
        names.push(name);
    }
    folder.ffmpeg("-i one.mp4 -c copy -metadata:s:v rotate=90 turned.mp4");
    folder.ffmpeg("-i plain.avi -c copy unshifted.mp4");
    let halves = ["cabac.ts", "cavlc.ts"].map(|name| std::fs::read(folder.path(name)).unwrap());
    std::fs::write(folder.path("joined.ts"), halves.concat()).unwrap();

    let mut software = ReadOptions::default();
    software.decoder = kernbind_video::Decoder::Software;
    let alone = Vec::from_iter(names.iter().map(|name| {
        let frames = folder.read(name, &cpu(), &software).unwrap();
        (frames[0].layout.format, contents(&frames, &cpu()))
    }));
    for device in devices() {
        let mut random = fastrand::Rng::with_seed(2);
        let videos = (0..80).map(|_| {
            let (number, mut options) = (random.usize(..names.len()), ReadOptions::default());
            let mut wanted = 0..alone[number].1.len();
            if random.bool() {
                wanted.start = random.usize(..60);
                wanted.end = wanted.start + 8;
                (options.first_frame, options.end_frame) =
                    (wanted.start as u64, Some(wanted.end as u64));
            }
            (
                Source::File(folder.path(names[number])),
                options,
                (number, wanted),
            )
        });
        let play = |((number, wanted), reader): ((usize, std::ops::Range<usize>), Reader)| {
            let (subject, (format, all)) = (
                format!("{wanted:?} of {} on {device}", names[number]),
                &alone[number],
            );
            assert_eq!(reader.info().layout.format, *format, "{subject}");
            let found = contents(&reader.collect::<Result<Vec<_>, _>>()?, &device);
            let starts = |frames: &[(Timing, _)]| {
                Vec::from_iter(frames.iter().map(|own| (own.0.index, own.0.start)))
            };
            assert_eq!(starts(&found), starts(&all[wanted.clone()]), "{subject}");
            assert!(
                found
                    .iter()
                    .zip(&all[wanted])
                    .all(|(own, other)| own.1 == other.1),
                "{subject}"
            );
            Ok::<_, Error>(())
        };
        read_in_turn(videos, &device, |tag, reader| Ok((tag, reader)), play).unwrap();
    }
}
