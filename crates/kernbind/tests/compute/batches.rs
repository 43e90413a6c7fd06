//! Batches of frames, from videos whose every frame has a grey of its own.

use std::fs;
use std::path::{Path, PathBuf};

use kernbind::video::{BatchOptions, Batches};
use kernbind::{Device, ErrorKind, Kernel, Pipeline, Result};

const LUMA: &str = "#bind layer Y float\n#bind layer !&dst float\n@KERNEL { @dst = @Y; }";

/// A video of ten frames a second, six pixels wide and four high.
fn video(path: &Path, greys: impl Iterator<Item = u8>) -> PathBuf {
    let mut bytes = b"YUV4MPEG2 W6 H4 F10:1 Ip A1:1 C420 XCOLORRANGE=FULL\n".to_vec();
    for grey in greys {
        bytes.extend([b"FRAME\n".as_slice(), &[grey; 24], &[128; 12]].concat());
    }
    fs::write(path, bytes).unwrap();
    path.to_owned()
}

#[test]
fn batches_span_videos_and_come_before_an_error() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let damaged = folder.path().join("damaged.y4m");
    fs::write(&damaged, "no video").unwrap();
    let paths = [
        video(&folder.path().join("first.y4m"), 20..27),
        video(&folder.path().join("second.y4m"), 40..44),
        damaged,
    ];
    let pipeline = Pipeline::from(Kernel::new(LUMA)?);
    let mut options = BatchOptions::default();
    (options.batch, options.every, options.frames) = (4, 2, (1..).into());
    for device in Device::all() {
        let mut batches = Batches::open(&paths, &pipeline, &device, &options)?;
        let full = batches.next().unwrap()?;
        assert_eq!(full.frames, [1, 3, 5, 1]);
        assert_eq!(full.videos, [0, 0, 0, 1]);
        assert!((full.times[2] - 0.5).abs() < 1e-9);
        let numbers = full.data.to_vec::<f32>()?;
        let greys = numbers
            .iter()
            .step_by(24)
            .map(|luma| (luma * 255.0).round());
        assert_eq!(greys.collect::<Vec<_>>(), [21.0, 23.0, 25.0, 41.0]);

        let rest = batches.next().unwrap()?;
        assert_eq!((rest.frames, rest.data.shape()?[0]), (vec![3], 1));
        assert_eq!(batches.next().unwrap().unwrap_err().kind(), ErrorKind::File);
        assert!(batches.next().is_none());
    }
    Ok(())
}
