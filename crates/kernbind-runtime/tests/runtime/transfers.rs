//! Bytes into, out of and between buffers, against plain loops.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kernbind_runtime::{
    Argument, Buffer, Device, ErrorKind, Launch, Pitched, Queue, Range, Region,
};
use kernbind_types::HostBytes;

use crate::fixture::*;

/// Transfers need no kernels, so they run on every driver and on the plug-ins too.
fn on_every_memory(body: impl Fn(&Queue)) {
    let all = [devices(), crate::plugin::devices(), &Device::all_vulkan()].concat();
    on_each(&all, body);
}

/// A buffer that is really on the device, and one that a device with several banks may leave on the host.
fn placed_and_free(queue: &Queue, bytes: &[u8]) -> [Buffer; 2] {
    let make = || Buffer::from_bytes(HostBytes::copy_of(bytes).unwrap());
    let buffers = [make().in_bank(0), make()];
    queue.migrate(&buffers).unwrap();
    buffers
}

fn random_side([width, rows, slices]: [usize; 3]) -> (Pitched, usize) {
    let gap = || {
        if fastrand::bool() {
            0
        } else {
            fastrand::usize(1..20)
        }
    };
    let row_pitch = width + gap();
    let slice_pitch = row_pitch * rows + gap();
    let offset = fastrand::usize(..300);
    let end = offset + slice_pitch * (slices - 1) + row_pitch * (rows - 1) + width;
    (
        Pitched {
            offset,
            row_pitch,
            slice_pitch,
        },
        end + gap(),
    )
}

fn transferred(source: &[u8], target: &[u8], Region { size, from, to }: Region) -> Vec<u8> {
    let mut result = target.to_vec();
    for slice in 0..size[2] {
        for row in 0..size[1] {
            let at = |side: Pitched| side.offset + slice * side.slice_pitch + row * side.row_pitch;
            result[at(to)..][..size[0]].copy_from_slice(&source[at(from)..][..size[0]]);
        }
    }
    result
}

#[test]
fn regions_match_a_plain_loop() {
    on_every_memory(|queue| {
        let mut sizes: Vec<_> = (0..40)
            .map(|_| {
                [
                    fastrand::usize(1..70),
                    fastrand::usize(1..6),
                    fastrand::usize(1..4),
                ]
            })
            .collect();
        sizes.push([1921, 1300, 1]);
        for size in sizes {
            let ((from, source_length), (to, target_length)) =
                (random_side(size), random_side(size));
            let (source, target) = (random_bytes(source_length), random_bytes(target_length));
            let region = Region { size, from, to };
            let expected = transferred(&source, &target, region);
            let sources = placed_and_free(queue, &source);
            for ((source_buffer, written), copied) in sources
                .iter()
                .zip(placed_and_free(queue, &target))
                .zip(placed_and_free(queue, &target))
            {
                let mut read = target.clone();
                queue.read_region(source_buffer, &mut read, region).unwrap();
                assert!(read == expected, "reading {region:?}");
                queue.write_region(&written, &source, region).unwrap();
                assert!(
                    *queue.download(&written).unwrap() == expected,
                    "writing {region:?}"
                );
                queue.copy_region(source_buffer, &copied, region).unwrap();
                assert!(
                    *queue.download(&copied).unwrap() == expected,
                    "copying {region:?}"
                );
            }
        }
    });
}

#[test]
fn a_large_buffer_of_odd_length_survives_the_round_trip() {
    let bytes = random_bytes((37 << 20) + 3);
    on_every_memory(|queue| {
        let buffer = Buffer::unplaced(bytes.len()).in_bank(0);
        queue
            .send(
                &buffer,
                HostBytes::copy_of(&bytes).unwrap(),
                Region::linear(0, 0, bytes.len()),
            )
            .unwrap();
        assert!(*queue.download(&buffer).unwrap() == bytes);
        assert_eq!(queue.counters().uploaded_bytes, bytes.len() as u64);
    });
}

#[test]
fn every_length_of_pattern_fills_only_its_slice() {
    on_every_memory(|queue| {
        for length in (0..8).map(|power| 1 << power) {
            let (pattern, mut expected) = (random_bytes(length), random_bytes(length * 45));
            let buffers = placed_and_free(queue, &expected);
            expected[3 * length..][..37 * length].copy_from_slice(&pattern.repeat(37));
            for buffer in buffers {
                queue
                    .fill(&buffer.slice(3 * length, 37 * length).unwrap(), &pattern)
                    .unwrap();
                assert_eq!(*queue.download(&buffer).unwrap(), expected);
            }
        }
    });
}

#[test]
fn zeros_are_zero_even_in_memory_that_was_used() {
    on_every_memory(|queue| {
        for length in [0, 1, 4098, 65536] {
            drop(placed_and_free(queue, &vec![0xff; length]));
            queue.finish().unwrap();
            let buffer = Buffer::zeroed(length).in_bank(0);
            queue.migrate(std::slice::from_ref(&buffer)).unwrap();
            assert_eq!(*queue.download(&buffer).unwrap(), vec![0; length]);
            assert_eq!(
                *queue.download(&queue.zeroed(length).unwrap()).unwrap(),
                vec![0; length]
            );
        }
    });
}

#[test]
fn slices_nest_and_copy_within_one_buffer() {
    on_every_memory(|queue| {
        let bytes = random_bytes(1000);
        let [buffer, _] = placed_and_free(queue, &bytes);
        let inner = buffer.slice(100, 500).unwrap().slice(7, 33).unwrap();
        assert_eq!(*queue.download(&inner).unwrap(), bytes[107..140]);
        // The rows interleave without touching.
        let region = Region::rows(10, 9, Pitched::new(0, 40), Pitched::new(15, 80));
        queue.copy_region(&buffer, &buffer, region).unwrap();
        assert_eq!(
            *queue.download(&buffer).unwrap(),
            transferred(&bytes, &bytes, region)
        );
        refused(
            queue.copy(&inner, &buffer.slice(139, 33).unwrap()),
            ErrorKind::Overlap,
            &[],
        );
        let crossing = Region::rows(10, 9, Pitched::new(0, 40), Pitched::new(15, 35));
        refused(
            queue.copy_region(&buffer, &buffer, crossing),
            ErrorKind::Overlap,
            &[],
        );
    });
}

#[test]
fn wrong_transfers_are_refused_and_change_nothing() {
    on_every_memory(|queue| {
        let buffer = queue.upload(HostBytes::copy_of(&[7; 10]).unwrap()).unwrap();
        let rows = |pitch| Region::rows(4, 3, Pitched::new(0, 4), Pitched::new(0, pitch));
        refused(
            queue.write(&buffer, 8, &[0; 3]),
            ErrorKind::OutOfBounds,
            &["offset 8", "10 bytes"],
        );
        refused(
            queue.read(&buffer, usize::MAX, &mut [0; 3]),
            ErrorKind::OutOfBounds,
            &[],
        );
        refused(
            queue.write_region(&buffer, &[0; 12], rows(2)),
            ErrorKind::OutOfBounds,
            &["pitch"],
        );
        refused(
            queue.write_region(&buffer, &[0; 12], rows(usize::MAX)),
            ErrorKind::OutOfBounds,
            &[],
        );
        refused(
            queue.write_region(&buffer, &[0; 2], Region::linear(0, 0, 3)),
            ErrorKind::OutOfBounds,
            &["source"],
        );
        for pattern in [&[][..], &[0; 3], &[0; 4]] {
            refused(
                queue.fill(&buffer, pattern),
                ErrorKind::OutOfBounds,
                &["pattern"],
            );
        }
        refused(buffer.slice(5, 6), ErrorKind::OutOfBounds, &[]);
        let huge = Buffer::unplaced(usize::MAX / 4).in_bank(0);
        refused(queue.migrate(&[huge]), ErrorKind::OutOfMemory, &[]);
        queue.write(&buffer, 10, &[]).unwrap();
        assert_eq!(*queue.download(&buffer).unwrap(), [7; 10]);
    });
}

#[test]
fn data_crosses_once_each_way_and_on_the_cpu_not_at_all() {
    on_every_device(|queue| {
        let start = random_words(1001);
        let bytes = host_bytes(&start);
        let address = bytes.as_ptr();
        let buffer = queue.upload(bytes).unwrap();
        for _ in 0..3 {
            apply(queue, "scale_add", &[&buffer], &[1, 5]).unwrap();
        }
        let result = queue.download(&buffer).unwrap();
        drop(buffer);
        assert_eq!(result, host_bytes(&scaled(&start, 1, 15)));
        assert!(result.is_exclusive());

        let counters = queue.counters();
        let in_place = queue.device().info().shares_host_memory;
        assert!(result.as_ptr() == address || !in_place);
        let expected = if in_place {
            [0, 0, 8008]
        } else {
            [4004, 4004, 0]
        };
        assert_eq!(
            [
                counters.uploaded_bytes,
                counters.downloaded_bytes,
                counters.shared_bytes
            ],
            expected
        );
        assert_eq!(
            [counters.launches, counters.copied_bytes, counters.moves],
            [3, 0, 0]
        );
    });
}

#[test]
fn bytes_that_someone_else_holds_never_change() {
    on_every_device(|queue| {
        let start = random_words(77);
        let kept = host_bytes(&start);
        let buffer = queue.upload(kept.clone()).unwrap();
        apply(queue, "scale_add", &[&buffer], &[3, 1]).unwrap();
        let first = queue.download(&buffer).unwrap();
        apply(queue, "scale_add", &[&buffer], &[1, 1]).unwrap();
        assert_eq!(words(queue, &buffer), scaled(&start, 3, 2));
        assert_eq!(first, host_bytes(&scaled(&start, 3, 1)));
        assert_eq!(kept, host_bytes(&start));
    });
}

#[test]
fn bytes_that_are_about_to_be_replaced_are_not_brought_along() {
    on_every_memory(|queue| {
        let (kept, new) = (HostBytes::copy_of(&[1; 64]).unwrap(), random_bytes(64));
        let buffer = Buffer::from_bytes(kept.clone()).in_bank(0);
        queue.write(&buffer, 0, &new).unwrap();
        assert_eq!(queue.counters().uploaded_bytes, 64);
        let first = queue.download(&buffer).unwrap();
        queue.fill(&buffer, &[2]).unwrap();
        assert_eq!(*queue.download(&buffer).unwrap(), [2; 64]);
        assert_eq!(
            (&*kept, &*first, queue.counters().copied_bytes),
            (&[1; 64][..], &new[..], 0)
        );
    });
}

/// Lends its bytes from an offset, and lets the test see when it has been dropped.
struct Lender(
    HostBytes,
    usize,
    #[allow(dead_code, reason = "held for its count")] Arc<()>,
);

impl AsRef<[u8]> for Lender {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1..][..1024]
    }
}

#[test]
fn lent_bytes_are_read_in_place_where_aligned_and_given_back() {
    on_every_device(|queue| {
        let whole = HostBytes::copy_of(&random_bytes(2048)).unwrap();
        for (offset, name, step, is_copied) in [
            (16, "copy_words", 4, false),
            (3, "copy_words", 4, true),
            (16, "copy_wide", 64, true),
            (64, "copy_wide", 64, false),
        ] {
            let (alive, before) = (Arc::new(()), queue.counters());
            let from = queue
                .upload(HostBytes::borrowed(Lender(
                    whole.clone(),
                    offset,
                    alive.clone(),
                )))
                .unwrap();
            let to = queue.device().allocate(1024).unwrap();
            let arguments = vec![Argument::ReadOnly(from), Argument::Global(to.clone())];
            let range = Range::new(&[1024 / step]).group(&[1]);
            run(
                queue,
                &Launch::new(&kernel(queue.device(), name), arguments, range).unwrap(),
            )
            .unwrap();
            assert_eq!(*queue.download(&to).unwrap(), whole[offset..][..1024]);
            if queue.device().info().shares_host_memory {
                let spent = queue.counters() - before;
                assert_eq!(
                    spent.uploaded_bytes + spent.copied_bytes > 0,
                    is_copied,
                    "{name} at {offset}"
                );
            }
            wait_until_dropped(&alive);
        }
    });
}

#[test]
fn freeing_can_be_awaited_though_another_thread_does_it() {
    /// Says when its end begins, and takes as long over it as a hardware decoder does.
    struct Slow(Lender, std::sync::mpsc::Sender<()>);
    impl AsRef<[u8]> for Slow {
        fn as_ref(&self) -> &[u8] {
            self.0.as_ref()
        }
    }
    impl Drop for Slow {
        fn drop(&mut self) {
            self.1.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(100));
        }
    }
    let cpus = Device::all().into_iter();
    let cpus = Vec::from_iter(cpus.filter(|device| device.info().shares_host_memory));
    if cpus.is_empty() {
        return kernbind_testing::skip("cpu", "no device works on the host's memory");
    }
    on_each(&cpus, |queue| {
        let (alive, (ending, is_ending)) = (Arc::new(()), std::sync::mpsc::channel());
        let lender = Lender(HostBytes::copy_of(&[0; 1024]).unwrap(), 0, alive.clone());
        let from = queue.upload(HostBytes::borrowed(Slow(lender, ending)));
        let to = queue.device().allocate(1024).unwrap();
        // This keeps the queue busy, so that the bytes are still needed when they are let go.
        apply(queue, "churn", &[&to], &[ROUNDS]).unwrap();
        let arguments = vec![Argument::ReadOnly(from.unwrap()), Argument::Global(to)];
        let copy = kernel(queue.device(), "copy_words");
        run(
            queue,
            &Launch::new(&copy, arguments, Range::new(&[256])).unwrap(),
        )
        .unwrap();
        is_ending.recv_timeout(Duration::from_secs(60)).unwrap();
        queue.device().finish_freeing();
        assert_eq!(Arc::strong_count(&alive), 1);
    });
}

pub fn wait_until_dropped(alive: &Arc<()>) {
    let start = Instant::now();
    while Arc::strong_count(alive) > 1 {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "the owner was never dropped"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_vulkan_queue_times_its_work() {
    let devices = Device::all_vulkan();
    if devices.is_empty() {
        return kernbind_testing::skip("vulkan", "there is no Vulkan device");
    }
    on_each(&devices, |queue| {
        let options = kernbind_runtime::QueueOptions {
            timestamps: true,
            ..Default::default()
        };
        let (start, queue) = (
            std::time::Instant::now(),
            queue.device().queue_with(options).unwrap(),
        );
        let [from, to] = [(); 2].map(|()| queue.zeroed(16 << 20).unwrap());
        let copy = queue.copy(&from, &to).unwrap();
        copy.wait().unwrap();
        let times = copy.times().unwrap();
        assert!(
            start <= times.started && times.started < times.ended,
            "{times:?}"
        );
        assert!(times.ended - times.started <= start.elapsed(), "{times:?}");
    });
}
