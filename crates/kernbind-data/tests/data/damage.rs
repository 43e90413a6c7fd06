//! Damaged and dishonest files give errors, never panics or huge allocations.

use fastrand::Rng;
use kernbind_data::{
    Document, Format, Grid, ReadOptions, WriteOptions, describe, read_bytes, write_bytes,
};
use kernbind_types::Scalar;

use crate::arrays::npy;
use crate::fixtures::{random_grid, random_mesh, refusal, save};
use crate::{houdini, meshes};

#[test]
fn headers_that_promise_too_much() {
    let mut png = Vec::new();
    drop(
        png::Encoder::new(&mut png, 100_000, 100_000)
            .write_header()
            .unwrap()
            .write_chunk(png::chunk::IDAT, &[0x78, 1]),
    );
    let volume = houdini::VOLUME
        .replace("[17,1,2]", "[4000,4000,4000]")
        .replace("tiledarray", "constantarray");
    for (format, bytes) in [
        (Format::Png, png),
        (Format::Npy, npy("{'descr': '<f8', 'fortran_order': False, 'shape': (90000, 90000), }", &[])),
        (Format::Nrrd, b"NRRD0004\ntype: float\ndimension: 3\nsizes: 4000 4000 4000\nencoding: gzip\n\n".into()),
        (Format::Ply, b"ply\nformat binary_little_endian 1.0\nelement vertex 2000000000\nproperty float x\nend_header\n".into()),
        (Format::Bgeo, b"\x7fNSJb\x40\x1a\xf4\xff\xff\xff\x7f".into()),
        (Format::Geo, volume.into()),
    ] {
        let message = refusal(bytes, format);
        assert!(message.contains("promises"), "{format}: {message}");
    }
    assert!(refusal("[".repeat(100_000), Format::Geo).contains("limit is 64"));
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let rng = &mut Rng::with_seed(0);
    let picture = Document::new([random_grid(rng, Scalar::U8, Grid::flat(31, 29, 3))]);
    let pictures = [
        Format::Npy,
        Format::Npz,
        Format::Png,
        Format::Jpeg,
        Format::WebP,
        Format::Tiff,
        Format::Exr,
        Format::Nrrd,
    ];
    for format in pictures
        .into_iter()
        .chain([Format::Ply, Format::Geo, Format::Bgeo])
    {
        let (bytes, _) = if format.is_geometry() {
            save(&random_mesh(rng, format), format)
        } else {
            save(&picture, format)
        };
        for length in [0, 5, bytes.len() / 2, bytes.len() * 9 / 10] {
            assert!(
                read_bytes(&bytes[..length], format, &ReadOptions::default()).is_err(),
                "{format} at {length}"
            );
        }
    }
}

/// Set `KERNBIND_MUTATIONS` for a longer search.
#[test]
fn mutated_files_never_panic() {
    let rounds = std::env::var("KERNBIND_MUTATIONS").map_or(150, |rounds| rounds.parse().unwrap());
    let rng = &mut Rng::with_seed(1);
    let volume = Document::new([random_grid(
        rng,
        Scalar::I16,
        Grid {
            size: [3, 2, 2],
            channels: 2,
        },
    )]);
    let mut seeds = vec![
        (Format::Obj, meshes::OBJ.into()),
        (Format::Ply, meshes::PLY.into()),
    ];
    seeds.extend([houdini::VOLUME, houdini::PAGES].map(|text| (Format::Geo, text.into())));
    seeds.extend(
        [Format::Ply, Format::Bgeo]
            .map(|format| (format, save(&random_mesh(rng, format), format).0)),
    );
    seeds.extend(
        [
            Format::Npy,
            Format::Nrrd,
            Format::Bgeo,
            Format::Json,
            Format::Csv,
        ]
        .map(|format| (format, save(&volume, format).0)),
    );
    for (format, seed) in seeds {
        for _ in 0..rounds {
            let mut bytes = seed.clone();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                match rng.u8(..5) {
                    0 => bytes[at] = rng.u8(..),
                    1 => bytes[at] = rng.choice(*b"0019- \n[],").unwrap(),
                    2 => drop(bytes.drain(at..(at + rng.usize(..6)).min(bytes.len() - 1))),
                    3 => bytes.insert(at, rng.choice(*b"09-").unwrap()),
                    _ => bytes[at] = bytes[at].wrapping_sub(1),
                }
            }
            if let Ok(document) = read_bytes(&bytes, format, &ReadOptions::default()) {
                assert!(describe(&document).ends_with('\n'));
                for output in [format, Format::Obj, Format::Ply, Format::Bgeo] {
                    if let Ok((written, _)) =
                        write_bytes(output, &document, &WriteOptions::default())
                    {
                        let back = read_bytes(&written, output, &ReadOptions::default());
                        assert!(
                            back.is_ok() || !output.is_geometry(),
                            "{format} to {output}: {back:?}\n{}",
                            String::from_utf8_lossy(&bytes)
                        );
                    }
                }
            }
        }
    }
}
