//! Damaged and dishonest files give errors, never panics or huge allocations.

use fastrand::Rng;
use kernbind_data::{
    Class, Document, Field, Format, Grid, ReadOptions, WriteOptions, describe, read_bytes,
    write_bytes,
};
use kernbind_types::Scalar;
use tiff::tags::Tag;

use crate::arrays::npy;
use crate::fixtures::{floats, random_grid, random_mesh, refusal, save};
use crate::{houdini, meshes, pictures};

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
    let small = Document::new([random_grid(
        &mut Rng::with_seed(0),
        Scalar::U8,
        Grid::flat(8, 8, 1),
    )]);
    let mut jpeg = save(&small, Format::Jpeg).0;
    let frame = jpeg
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    jpeg[frame + 5..frame + 9].fill(0x20);
    let tiles = pictures::tiff([2, 2, 16], &[], |tags| {
        for tag in [Tag::TileWidth, Tag::TileLength] {
            tags.write_tag(tag, 1_u32 << 31).unwrap();
        }
        for tag in [Tag::TileOffsets, Tag::TileByteCounts] {
            tags.write_tag(tag, 8_u32).unwrap();
        }
    });
    for (format, bytes) in [
        (Format::Png, png),
        (Format::Jpeg, jpeg),
        (Format::Tiff, tiles),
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
fn repeats_and_empty_axes_cannot_blow_up_a_small_file() {
    let shared = [
        &b"\x7fNSJb[\x2b\x00\xf2\xff\xff"[..],
        &[b'a'; 0xffff],
        &b"\x26\x00".repeat(9000),
    ];
    let run = houdini::PAGES
        .replace(
            "{\"closed\":true}",
            &format!("{{\"knots\":[{}0]}}", "0,".repeat(9000)),
        )
        .replace("[[[3,4,5]]]", &format!("[{}[]]", "[],".repeat(9000)));
    let mut archive = save(
        &Document::new([Field::new("a", Class::Grid, floats(&[1], &[0.0]))]),
        Format::Npz,
    )
    .0;
    let entry = archive
        .windows(4)
        .position(|bytes| bytes == b"PK\x01\x02")
        .unwrap();
    let name_end = entry + 46 + "a.npy".len();
    archive[name_end + 4..][..8].copy_from_slice(&(1_u64 << 33).to_le_bytes());
    for (format, bytes) in [
        (Format::Bgeo, shared.concat()),
        (Format::Geo, run.into()),
        (Format::Npz, archive),
        (
            Format::Npy,
            npy(
                "{'descr': '<f4', 'fortran_order': False, 'shape': (2000000000, 0), }",
                &[],
            ),
        ),
        (
            Format::Nrrd,
            b"NRRD0004\ntype: float\ndimension: 2\nsizes: 0 2000000000\nencoding: raw\n\n".into(),
        ),
        (
            Format::Csv,
            ("1,".repeat(9000) + &"\n1".repeat(9000) + "\n" + &"1,".repeat(9000)).into(),
        ),
    ] {
        let message = refusal(bytes, format);
        assert!(message.contains("promises"), "{format}: {message}");
    }
    let properties: String = (0..5000)
        .map(|index| format!("property float p{index}\n"))
        .collect();
    assert!(
        refusal(format!("ply\nelement vertex 0\n{properties}"), Format::Ply)
            .ends_with("limit is 4096")
    );
}

#[test]
fn other_things_under_a_known_name_are_called_what_they_are() {
    for (bytes, format, what) in [
        (&b""[..], Format::Png, "an empty file"),
        (b"\n<!DOCTYPE html>", Format::Csv, "a web page"),
        (b"\x1f\x8b\x08", Format::Bgeo, "a gzipped file"),
        (b"\0\0\0\x18ftypheic", Format::Jpeg, "HEIC"),
    ] {
        assert!(refusal(bytes, format).contains(what), "{what}");
    }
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
        Format::Dds,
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
