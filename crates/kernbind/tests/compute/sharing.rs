//! Buffers and textures that go from shaders to kernels and back.

use kernbind::internal::runtime;
use kernbind::{Device, DeviceKind, RawBuffer, StructuredBuffer, TextureBuffer, TextureFormat};

use crate::fixture::{cover, program, run, shader_devices};

/// Each pair of a shader's and a kernel's device, and whether they are one card.
fn pairs() -> Vec<(Device, Device, bool)> {
    let with = |shaders: Device| {
        Device::all().into_iter().map(move |kernels| {
            let is_one_card = shaders.kind() == DeviceKind::Gpu
                && runtime(&shaders).info().uuid == runtime(&kernels).info().uuid;
            (shaders.clone(), kernels, is_one_card)
        })
    };
    shader_devices().into_iter().flat_map(with).collect()
}

/// Devices count for the whole process, so the tests that read the counts run in one of their own.
fn is_alone(test: &str) -> bool {
    if std::env::var_os("KERNBIND_TEST_ALONE").is_some() {
        return true;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let output = command
        .args(["--exact", "--nocapture", test])
        .env("KERNBIND_TEST_ALONE", "1")
        .output()
        .unwrap();
    let (printed, said) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    eprint!("{said}");
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}"
    );
    false
}

#[test]
fn a_kernel_draws_on_a_shaders_texture_for_another_shader() {
    if !is_alone("sharing::a_kernel_draws_on_a_shaders_texture_for_another_shader") {
        return;
    }
    const SIZE: [usize; 3] = [301, 203, 1];
    for (shaders, kernels, is_one_card) in pairs() {
        let mut gradient = program(
            &shaders,
            include_str!("../../examples/shaders/gradient.hlsl"),
        );
        let mut draw_box = program(&kernels, include_str!("../../examples/shaders/box.cl"));
        let mut negative = program(
            &shaders,
            include_str!("../../examples/shaders/negative.hlsl"),
        );
        let [picture, result] =
            [(); 2].map(|()| TextureBuffer::zeroed(SIZE, TextureFormat::Rgba8Unorm).unwrap());
        for left in [10, 30, 50] {
            let before = shaders.counters() + kernels.counters();
            cover(gradient.bind(0, &picture).unwrap(), SIZE);
            let shared = picture.share(&kernels).unwrap();
            assert_eq!(shared.as_raw().device().as_ref(), Some(&kernels));
            cover(
                draw_box
                    .bind(0, &shared)
                    .unwrap()
                    .set(1, [left, 20, 290, 111])
                    .unwrap(),
                SIZE,
            );
            drop(shared);
            assert_eq!(picture.as_raw().device().as_ref(), Some(&shaders));
            cover(
                negative
                    .bind(0, &picture)
                    .unwrap()
                    .bind(1, &result)
                    .unwrap(),
                SIZE,
            );

            let counted = shaders.counters() + kernels.counters() - before;
            let through_host = if is_one_card {
                0
            } else {
                2 * picture.as_raw().len() as u64
            };
            assert_eq!(
                (counted.moves, counted.downloaded_bytes),
                (2, through_host),
                "{shaders} and {kernels}"
            );
            assert!(
                !is_one_card || counted.uploaded_bytes + counted.copied_bytes == 0,
                "{counted:?}"
            );
            for (index, pixel) in result.read::<[u8; 4]>().unwrap().into_iter().enumerate() {
                let (x, y) = (index % SIZE[0], index / SIZE[0]);
                let is_within = |margin: usize| {
                    (left + margin..290 - margin).contains(&x)
                        && (20 + margin..111 - margin).contains(&y)
                };
                let expected = if is_within(0) && !is_within(2) {
                    [0, 0, 0, 255]
                } else {
                    [!(x as u8), !(y as u8), 204, 255]
                };
                assert_eq!(pixel, expected, "at {x}, {y} on {shaders} and {kernels}");
            }
        }
    }
}

#[test]
fn a_kernels_buffer_goes_to_and_fro_without_a_guard() {
    if !is_alone("sharing::a_kernels_buffer_goes_to_and_fro_without_a_guard") {
        return;
    }
    for (shaders, kernels, is_one_card) in pairs() {
        let mut add = program(
            &kernels,
            "kernel void add(global uint *x) { x[get_global_id(0)] += get_global_id(0); }",
        );
        let mut triple = program(
            &shaders,
            "RWStructuredBuffer<uint> x; [numthreads(64, 1, 1)] void main(uint id : SV_DispatchThreadID) { x[id] *= 3; }",
        );
        // The second and third buffers get memory that an earlier one left behind.
        for count in [100_003, 100_003, 100_003, 1] {
            let numbers = StructuredBuffer::<u32>::zeroed(count).unwrap();
            let before = shaders.counters() + kernels.counters();
            for _ in 0..3 {
                run(add.bind(0, &numbers).unwrap(), [count, 1, 1]);
                cover(triple.bind(0, &numbers).unwrap(), [count, 1, 1]);
            }
            run(&mut add, [count, 1, 1]);
            let counted = shaders.counters() + kernels.counters() - before;
            assert_eq!(counted.moves, 6, "{shaders} and {kernels}");
            if is_one_card {
                assert_eq!(
                    (
                        counted.uploaded_bytes,
                        counted.downloaded_bytes,
                        counted.copied_bytes
                    ),
                    (0, 0, 4 * count as u64),
                    "{kernels}"
                );
            }
            assert!(
                numbers
                    .read()
                    .unwrap()
                    .into_iter()
                    .eq((0..count as u32).map(|id| id * 40)),
                "{shaders} and {kernels}"
            );
        }
    }
}

#[test]
fn a_buffer_keeps_its_bytes_on_any_tour_of_the_devices() {
    let devices = [shader_devices(), Device::all()].concat();
    // More than a transfer's staging memory, and no whole number of words.
    let bytes = crate::fixture::random_bytes(1031).repeat(9001);
    let buffer = RawBuffer::from_slice(&bytes).unwrap();
    for first in &devices {
        let _outer = buffer.share(first).unwrap();
        for second in &devices {
            let inner = buffer.share(second).unwrap();
            assert!(
                inner.read::<u8>().unwrap() == bytes,
                "from {first} to {second}"
            );
            inner.release().unwrap();
        }
    }
}
