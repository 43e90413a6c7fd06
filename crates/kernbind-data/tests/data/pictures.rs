//! Pictures with palettes, orientations, georeferencing and holes.

use std::io::Cursor;

use jpeg_encoder::ColorType;
use kernbind_data::{Class, Document, Format, Grid, ReadOptions, read_bytes};
use kernbind_types::Scalar;
use tiff::decoder::Decoder;
use tiff::encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKindStandard};
use tiff::tags::Tag;

use crate::fixtures::{attribute, floats, load, numbers, random_grid, refusal, save, through};

type Directory<'a, 'b> = DirectoryEncoder<'a, &'b mut Cursor<Vec<u8>>, TiffKindStandard>;

/// A grey TIFF of one strip, unless `change` says otherwise.
pub fn tiff(
    [width, height, bits]: [u16; 3],
    strip: &[u8],
    change: impl FnOnce(&mut Directory),
) -> Vec<u8> {
    let mut output = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut output).unwrap();
    let mut directory = encoder.image_directory().unwrap();
    directory.write_tag(Tag::ImageWidth, width).unwrap();
    directory.write_tag(Tag::ImageLength, height).unwrap();
    directory.write_tag(Tag::BitsPerSample, bits).unwrap();
    directory
        .write_tag(Tag::PhotometricInterpretation, 1_u16)
        .unwrap();
    if !strip.is_empty() {
        let offset = directory.write_data(strip).unwrap();
        directory
            .write_tag(Tag::StripOffsets, offset as u32)
            .unwrap();
        directory
            .write_tag(Tag::StripByteCounts, strip.len() as u32)
            .unwrap();
    }
    change(&mut directory);
    directory.finish().unwrap();
    output.into_inner()
}

/// 2×2 heights with one hole, 30 m apart. `raster_type` 2 ties the first pixel's centre.
fn elevation(raster_type: u16) -> Document {
    let strip: Vec<u8> = [100_u16, 9999, 300, 400]
        .iter()
        .flat_map(|height| height.to_ne_bytes())
        .collect();
    let bytes = tiff([2, 2, 16], &strip, |tags| {
        tags.write_tag(Tag::ModelPixelScaleTag, [30.0, 30.0, 0.0])
            .unwrap();
        tags.write_tag(Tag::ModelTiepointTag, [0.0, 0.0, 0.0, 1000.0, 5000.0, 0.0])
            .unwrap();
        tags.write_tag(
            Tag::GeoKeyDirectoryTag,
            [1_u16, 1, 0, 1, 1025, 0, 1, raster_type],
        )
        .unwrap();
        tags.write_tag(Tag::GdalNodata, "9999").unwrap();
    });
    load(bytes, Format::Tiff)
}

#[test]
fn holes_are_offered_and_restored() {
    let mut document = elevation(1);
    assert!(!document.fields[0].normalized);
    assert_eq!(
        attribute(&document, Class::Grid, "valid"),
        [1.0, 0.0, 1.0, 1.0]
    );
    document.set(
        document.fields[0]
            .with_values(floats(&[4], &[1.4, 2.0, f32::NAN, 4.0]))
            .unwrap(),
    );
    let (bytes, warnings) = save(&document, Format::Tiff);
    assert_eq!(
        (numbers(&load(bytes, Format::Tiff).fields[0]), warnings),
        (vec![1.0, 9999.0, 9999.0, 4.0], vec![])
    );
    assert_eq!(
        save(&document, Format::Png).1,
        ["left out, because PNG cannot hold it: georeferencing"]
    );

    document.set(
        document.fields[1]
            .with_values(floats(&[4], &[1.0; 4]))
            .unwrap(),
    );
    assert_eq!(numbers(&through(&document, Format::Tiff).fields[0])[1], 2.0);
}

#[test]
fn a_resized_geotiff_keeps_its_extent() {
    for (raster_type, tie) in [(1, [1000.0, 5000.0]), (2, [995.0, 4985.0])] {
        let mut document = elevation(raster_type);
        document.set(
            document.fields[0]
                .with_grid(Grid::flat(3, 1, 1), floats(&[3], &[5.0, 6.0, 7.0]))
                .unwrap(),
        );
        let mut decoder = Decoder::new(Cursor::new(save(&document, Format::Tiff).0)).unwrap();
        assert_eq!(
            decoder.get_tag_f64_vec(Tag::ModelPixelScaleTag).unwrap(),
            [20.0, 60.0, 0.0]
        );
        assert_eq!(
            decoder.get_tag_f64_vec(Tag::ModelTiepointTag).unwrap()[3..5],
            tie
        );
    }
}

#[test]
fn a_tiff_palette_of_single_bits() {
    let bytes = tiff([3, 1, 1], &[0b0100_0000], |tags| {
        tags.write_tag(Tag::PhotometricInterpretation, 3_u16)
            .unwrap();
        tags.write_tag(Tag::ColorMap, [0xffff_u16, 0, 0, 0x8080, 0, 0])
            .unwrap();
    });
    assert_eq!(
        numbers(&load(bytes, Format::Tiff).fields[0]),
        [255.0, 0.0, 0.0, 0.0, 128.0, 0.0, 255.0, 0.0, 0.0]
    );
}

#[test]
fn tiled_planes_that_overhang_the_picture() {
    let bytes = tiff([3, 2, 8], &[], |tags| {
        let tiles = [0_u8, 100].map(|base| {
            (0..=255)
                .map(|index: u8| index.wrapping_add(base))
                .collect::<Vec<_>>()
        });
        let offsets = tiles.map(|tile| tags.write_data(&tile[..]).unwrap() as u32);
        for (tag, value) in [
            (Tag::SamplesPerPixel, 2_u16),
            (Tag::PlanarConfiguration, 2),
            (Tag::TileWidth, 16),
            (Tag::TileLength, 16),
        ] {
            tags.write_tag(tag, value).unwrap();
        }
        tags.write_tag(Tag::TileOffsets, offsets).unwrap();
        tags.write_tag(Tag::TileByteCounts, [256_u32; 2]).unwrap();
    });
    assert_eq!(
        numbers(&load(bytes, Format::Tiff).fields[0])[4..8],
        [2.0, 102.0, 16.0, 116.0]
    );
}

#[test]
fn a_turned_picture_is_read_upright_and_turned_only_once() {
    let mut info = png::Info::with_size(3, 2);
    info.exif_metadata =
        Some(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"[..].into());
    let profile = [&[0; 16][..], b"GRAY", &[7; 200]].concat();
    info.icc_profile = Some(profile.clone().into());
    let mut bytes = Vec::new();
    png::Encoder::with_info(&mut bytes, info)
        .unwrap()
        .write_header()
        .unwrap()
        .write_image_data(&[1, 2, 3, 4, 5, 6])
        .unwrap();

    let document = load(bytes, Format::Png);
    for document in [&document, &through(&document, Format::Png)] {
        assert_eq!(document.fields[0].grid, Some(Grid::flat(2, 3, 1)));
        assert_eq!(numbers(&document.fields[0]), [4.0, 1.0, 5.0, 2.0, 6.0, 3.0]);
    }
    let bytes = save(
        &through(&through(&document, Format::Tiff), Format::Jpeg),
        Format::Png,
    )
    .0;
    assert_eq!(
        png::Decoder::new(Cursor::new(bytes))
            .read_info()
            .unwrap()
            .info()
            .icc_profile
            .as_deref(),
        Some(&profile[..])
    );
}

#[test]
fn a_jpeg_made_in_strips_has_the_pixels_of_one_made_whole() {
    // More than eight strips, so that the numbers of the restart markers come round.
    for (width, height, color) in [
        (4099, 1161, ColorType::Luma),
        (3, 65_535, ColorType::Rgb),
        (2051, 261, ColorType::Rgb),
    ] {
        let grid = Grid::flat(
            width.into(),
            height.into(),
            if color == ColorType::Luma { 1 } else { 3 },
        );
        let mut field = random_grid(&mut fastrand::Rng::with_seed(0), Scalar::U8, grid);
        field.normalized = true;
        let mut whole = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut whole, 95);
        encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_4_4);
        encoder
            .encode(field.numbers().unwrap().bytes(), width, height, color)
            .unwrap();
        let joined = through(&Document::new([field]), Format::Jpeg);
        assert!(joined.warnings.is_empty());
        assert_eq!(
            joined.fields[0].values,
            load(whole, Format::Jpeg).fields[0].values
        );
    }
}

#[test]
fn ycbcr_in_studio_range() {
    let bytes = tiff([2, 1, 8], &[16, 128, 128, 235, 128, 128], |tags| {
        tags.write_tag(Tag::PhotometricInterpretation, 6_u16)
            .unwrap();
        tags.write_tag(Tag::SamplesPerPixel, 3_u16).unwrap();
        tags.write_tag(Tag::ChromaSubsampling, [1_u16, 1]).unwrap();
        let ends = [16, 235, 128, 240, 128, 240].map(|n| Rational { n, d: 1 });
        tags.write_tag(Tag::Unknown(532), &ends[..]).unwrap();
    });
    assert_eq!(
        numbers(&load(bytes, Format::Tiff).fields[0]),
        [0.0, 0.0, 0.0, 255.0, 255.0, 255.0]
    );
}

#[test]
fn the_contents_outrank_the_extension() {
    let document = load(save(&elevation(1), Format::Png).0, Format::Jpeg);
    assert_eq!(
        (document.format, document.warnings.len()),
        (Some(Format::Png), 1)
    );
}

#[test]
fn raw_files_are_square_unless_told() {
    assert!(refusal([0; 12], Format::R16).contains("--size"));
    let mut options = ReadOptions::default();
    options.size = Some([3, 2, 1]);
    let document = read_bytes(&[1, 2].repeat(6), Format::R16, &options).unwrap();
    assert_eq!(
        (document.fields[0].grid, numbers(&document.fields[0])[0]),
        (Some(Grid::flat(3, 2, 1)), 513.0)
    );
}
