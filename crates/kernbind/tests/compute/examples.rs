//! The examples' shaders and kernels, against plain loops.

use kernbind::{RawBuffer, StructuredBuffer, TextureBuffer, TextureFormat};

use crate::fixture::{compile, cover, in_both, program, random_bytes, run};

macro_rules! sources {
    ($name:literal) => {
        in_both(
            include_str!(concat!("../../examples/shaders/", $name, ".fx")),
            include_str!(concat!("../../examples/shaders/", $name, ".cl")),
        )
    };
}

#[test]
fn every_thread_stores_its_system_values() {
    let record = |number: u32| {
        let (group, index) = (number / 240, number % 240);
        let ([gx, gy, gz], [x, y, z]) = (
            [group % 5, group / 5 % 3, group / 15],
            [index % 10, index / 10 % 8, index / 80],
        );
        [
            gx,
            gy,
            gz,
            x,
            y,
            z,
            gx * 10 + x,
            gy * 8 + y,
            gz * 3 + z,
            index,
        ]
    };
    for (device, source) in sources!("thread_ids") {
        let output = RawBuffer::zeroed(7200 * 40);
        run(
            program(&device, source).bind(0, &output).unwrap(),
            [5, 3, 2],
        );
        assert!(
            output
                .read::<[u32; 10]>()
                .unwrap()
                .into_iter()
                .eq((0..7200).map(record)),
            "{device}"
        );
    }
}

#[test]
fn matrices_are_doubled() {
    let matrices: Vec<[f32; 16]> = (0..500)
        .map(|_| [(); 16].map(|()| fastrand::f32()))
        .collect();
    let doubled: Vec<_> = matrices
        .iter()
        .map(|matrix| matrix.map(|number| number * 2.0))
        .collect();
    for (device, source) in sources!("matrices") {
        let (input, output) = (
            StructuredBuffer::from_slice(&matrices).unwrap(),
            StructuredBuffer::<[f32; 16]>::zeroed(500).unwrap(),
        );
        run(
            program(&device, source)
                .bind("Input", &input)
                .unwrap()
                .bind("Output", &output)
                .unwrap(),
            [1, 1, 1],
        );
        assert_eq!(output.read().unwrap(), doubled, "{device}");
    }
}

#[test]
fn a_texture_array_is_inverted_and_then_made_grey() {
    let (size, format) = ([101, 67, 3], TextureFormat::Rgba8Unorm);
    let bytes = random_bytes(101 * 67 * 3 * 4);
    let inverted: Vec<[u8; 4]> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&[r, g, b, a]| [!r, !g, !b, a])
        .collect();
    let mean = |&[r, g, b, a]: &[u8; 4]| {
        let mean = ((f64::from(r) + f64::from(g) + f64::from(b)) / 3.0).round() as u8;
        [mean, mean, mean, a]
    };
    for (device, source) in sources!("textures") {
        let [first, second] = [(); 2].map(|()| TextureBuffer::zeroed(size, format).unwrap());
        let input = TextureBuffer::from_slice(size, format, &bytes).unwrap();
        for (entry, from, to) in [("invert", &input, &first), ("grey", &first, &second)] {
            let mut program = compile(&device, source, Some(entry)).unwrap();
            cover(
                program
                    .bind("Input", from)
                    .unwrap()
                    .bind("Output", to)
                    .unwrap(),
                size,
            );
        }
        assert!(first.read::<[u8; 4]>().unwrap() == inverted, "{device}");
        assert!(
            second
                .read::<[u8; 4]>()
                .unwrap()
                .into_iter()
                .eq(inverted.iter().map(mean)),
            "{device}"
        );
    }
}

#[test]
fn a_reduction_uses_shared_memory_and_constants() {
    let numbers: Vec<f32> = (0..70_001).map(|_| fastrand::f32()).collect();
    let expected = numbers[..70_000]
        .iter()
        .map(|&number| f64::from(number))
        .sum::<f64>()
        * 0.25;
    for (device, source) in sources!("reduction") {
        let mut program = program(&device, source);
        let (mut input, mut count, mut scale) = (
            StructuredBuffer::from_slice(&numbers).unwrap(),
            70_000usize,
            0.25,
        );
        while count > 1 {
            let sums = StructuredBuffer::<f32>::zeroed(count.div_ceil(256)).unwrap();
            program
                .bind("Input", &input)
                .unwrap()
                .bind("Sums", &sums)
                .unwrap();
            run(
                program
                    .set("Count", count)
                    .unwrap()
                    .set("Scale", scale)
                    .unwrap(),
                [sums.len(), 1, 1],
            );
            (count, input, scale) = (sums.len(), sums, 1.0);
        }
        assert!(
            (f64::from(input.read().unwrap()[0]) / expected - 1.0).abs() < 1e-5,
            "{device}"
        );
    }
}
