//! Arguments, ranges and replays.

use kernbind_runtime::{Argument, ErrorKind, Launch, Range, Recording};

use crate::fixture::*;

#[test]
fn work_item_functions_report_the_exact_range() {
    on_every_device(|queue| {
        let cases: [(&[usize], _, _); 3] = [
            (&[10, 9, 4], [5, 3, 2], [0, 0, 0]),
            (&[10, 9, 4], [5, 3, 2], [7, 100_000, 3]),
            (&[35], [5, 1, 1], [2, 0, 0]),
        ];
        for (sides, group, offset) in cases {
            let size: [usize; 3] =
                std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1));
            let items = size.iter().product::<usize>();
            let out = queue.zeroed(items * 28 * 4).unwrap();
            let range = Range::new(sides).group(&group).offset(&offset);
            let launch = Launch::new(
                &kernel(queue.device(), "identify"),
                vec![Argument::Global(out.clone())],
                range,
            );
            run(queue, &launch.unwrap()).unwrap();
            for (item, row) in words(queue, &out).chunks(28).enumerate() {
                let index = [
                    item % size[0],
                    item / size[0] % size[1],
                    item / size[0] / size[1],
                ];
                for axis in 0..3 {
                    let (index, size, group, offset) =
                        (index[axis], size[axis], group[axis], offset[axis]);
                    let expected = [
                        index + offset,
                        size,
                        offset,
                        index % group,
                        group,
                        index / group,
                        size / group,
                    ];
                    assert_eq!(
                        row[7 * axis..][..7],
                        expected.map(|value| value as u32),
                        "item {item}, axis {axis}"
                    );
                }
            }
        }
    });
}

#[test]
fn a_range_of_any_size_works_without_a_group_size() {
    on_every_device(|queue| {
        for count in [0, 1009, 70_656] {
            let start = random_words(count + 1);
            let buffer = upload(queue, &start);
            let arguments = vec![
                Argument::Global(buffer.clone()),
                Argument::scalar(3u32),
                Argument::scalar(4u32),
            ];
            run(
                queue,
                &Launch::new(
                    &kernel(queue.device(), "scale_add"),
                    arguments,
                    Range::new(&[count]),
                )
                .unwrap(),
            )
            .unwrap();
            assert!(
                words(queue, &buffer) == [&scaled(&start[..count], 3, 4), &start[count..]].concat()
            );
        }
        let idle = Launch::new(
            &kernel(queue.device(), "nothing"),
            vec![],
            Range::new(&[1]).offset(&[1]),
        );
        run(queue, &idle.unwrap()).unwrap().wait().unwrap();
    });
}

#[test]
fn every_kind_of_argument_arrives() {
    on_every_device(|queue| {
        let record = [
            &[5, 0, 0, 0][..],
            &40f32.to_le_bytes(),
            &(1u64 << 40).to_le_bytes(),
            &[3, 0, 0, 0, 0, 0, 0, 0],
        ]
        .concat();
        let optionals = [
            (Argument::Null, 404),
            (Argument::Global(queue.zeroed(0).unwrap()), 404),
            (Argument::Global(upload(queue, &[9])), 9),
        ];
        for (optional, last) in optionals {
            let out = queue.zeroed(48).unwrap();
            let arguments = vec![
                Argument::Global(out.clone()),
                Argument::scalar(-2i8),
                Argument::Scalar(record.clone()),
                Argument::scalar([1f32, 2.0, 3.0, 0.0]),
                Argument::scalar(65_534u16),
                Argument::Global(upload(queue, &[100, 200, 300])),
                optional,
            ];
            run(
                queue,
                &Launch::new(
                    &kernel(queue.device(), "unpack"),
                    arguments,
                    Range::new(&[1]),
                )
                .unwrap(),
            )
            .unwrap();
            let results: Vec<i64> = bytemuck::pod_collect_to_vec(&words(queue, &out));
            assert_eq!(results, [-2, (1 << 40) + 48, 321, 65_534, 333, last]);
        }
    });
}

#[test]
fn local_arguments_do_not_overlap_each_other_or_local_variables() {
    on_every_device(|queue| {
        let most = queue.device().info().local_memory.min(1 << 18) - 2048;
        for padding in [33, most] {
            let start = random_words(96);
            let buffer = upload(queue, &start);
            let arguments = vec![
                Argument::Global(buffer.clone()),
                Argument::Local(padding),
                Argument::Local(32 * 16),
            ];
            run(
                queue,
                &Launch::new(
                    &kernel(queue.device(), "reverse"),
                    arguments,
                    Range::new(&[96]),
                )
                .unwrap(),
            )
            .unwrap();
            let expected: Vec<_> = start
                .chunks(32)
                .flat_map(|group| group.iter().rev().copied())
                .collect();
            assert_eq!(words(queue, &buffer), expected);
        }
    });
}

#[test]
fn a_slice_is_an_argument_that_starts_at_its_offset() {
    on_every_device(|queue| {
        let step = queue.device().info().buffer_alignment.max(4);
        let mut expected = random_words(step + 50);
        let buffer = upload(queue, &expected);
        apply(
            queue,
            "scale_add",
            &[&buffer.slice(3 * step, 44).unwrap()],
            &[0, 8],
        )
        .unwrap();
        expected[3 * step / 4..][..11].fill(8);
        assert_eq!(words(queue, &buffer), expected);
        let askew = Argument::Global(buffer.slice(2, 8).unwrap());
        refused(
            kernel(queue.device(), "scale_add").check_argument(0, &askew),
            ErrorKind::Misaligned,
            &["`uint* x`", "not at 2"],
        );
    });
}

#[test]
fn wrong_launches_are_refused_by_name() {
    on_every_device(|queue| {
        let (device, buffer) = (queue.device(), Argument::Global(queue.zeroed(256).unwrap()));
        let (one, local_memory) = (Argument::scalar(1u32), device.info().local_memory);
        let launch = |name, arguments: &[&Argument], range| {
            Launch::new(
                &kernel(device, name),
                arguments.iter().copied().cloned().collect(),
                range,
            )
        };
        let scale = |arguments: &[&Argument]| launch("scale_add", arguments, Range::new(&[64]));
        refused(
            scale(&[&buffer]),
            ErrorKind::ArgumentCount,
            &["scale_add", "x, factor, term"],
        );
        refused(
            scale(&[&one, &one, &one]),
            ErrorKind::ArgumentKind,
            &["x", "buffer"],
        );
        refused(
            scale(&[&buffer, &Argument::Null, &one]),
            ErrorKind::ArgumentKind,
            &["factor"],
        );
        refused(
            scale(&[&buffer, &one, &Argument::scalar(1u64)]),
            ErrorKind::ArgumentSize,
            &["term", "4 bytes, not 8"],
        );
        refused(
            kernel(device, "unpack").check_argument(2, &Argument::Scalar(vec![0; 18])),
            ErrorKind::ArgumentSize,
            &["item", "24 bytes"],
        );

        let reverse = |sizes: [usize; 2], range| {
            launch(
                "reverse",
                &[
                    &buffer,
                    &Argument::Local(sizes[0]),
                    &Argument::Local(sizes[1]),
                ],
                range,
            )
        };
        refused(
            reverse([0, 512], Range::new(&[64])),
            ErrorKind::ArgumentSize,
            &["low"],
        );
        refused(
            reverse([32, local_memory + 1], Range::new(&[64])),
            ErrorKind::ArgumentSize,
            &["high"],
        );
        refused(
            reverse([local_memory; 2], Range::new(&[64])),
            ErrorKind::Resources,
            &["local memory"],
        );
        refused(
            reverse([32, 512], Range::new(&[64]).group(&[16])),
            ErrorKind::GroupSize,
            &["requires"],
        );

        let idle = |range| launch("nothing", &[], range);
        refused(idle(Range::new(&[])), ErrorKind::Range, &[]);
        refused(idle(Range::new(&[1; 4])), ErrorKind::Range, &[]);
        refused(
            idle(Range::new(&[2]).offset(&[usize::MAX])),
            ErrorKind::Range,
            &[],
        );
        for group in [0, 3, 1 << 20] {
            refused(
                idle(Range::new(&[1 << 20]).group(&[group])),
                ErrorKind::GroupSize,
                &[],
            );
        }
        let other = devices().iter().find(|&other| other != device).unwrap();
        refused(
            run(&other.queue().unwrap(), &idle(Range::new(&[1])).unwrap()),
            ErrorKind::WrongDevice,
            &[],
        );
    });
}

#[test]
fn a_replay_repeats_its_launches_on_the_present_contents() {
    on_every_device(|queue| {
        let (scale_add, vadd) = (
            kernel(queue.device(), "scale_add"),
            kernel(queue.device(), "vadd"),
        );
        let (mut a, mut b) = (random_words(333), random_words(333));
        let (first, second) = (upload(queue, &a), upload(queue, &b));
        let launches = vec![
            over_words(&scale_add, &[&first], &[3, 1]),
            over_words(&vadd, &[&first, &second, &second], &[]),
            over_words(&scale_add, &[&second], &[5, 2]),
        ];
        let recording = Recording::new(launches).unwrap();
        for round in 0..7 {
            match round {
                2 => {
                    a = random_words(333);
                    queue.write(&first, 0, bytemuck::cast_slice(&a)).unwrap();
                }
                // The buffer leaves, so it comes back at another address.
                4 => {
                    let other = devices()
                        .iter()
                        .find(|&other| other != queue.device())
                        .unwrap();
                    other
                        .queue()
                        .unwrap()
                        .migrate(std::slice::from_ref(&second))
                        .unwrap();
                    queue.device().trim();
                }
                _ => {}
            }
            let _squatter = queue.zeroed(333 * 4).unwrap();
            // SAFETY: the launches stay inside their buffers.
            unsafe { queue.replay(&recording) }.unwrap();
            a = scaled(&a, 3, 1);
            b = scaled(&summed(&a, &b), 5, 2);
        }
        drop((recording, scale_add, vadd));
        assert_eq!((words(queue, &first), words(queue, &second)), (a, b));
        assert_eq!(queue.counters().launches, 21);
        // SAFETY: there is nothing to launch.
        unsafe { queue.replay(&Recording::new(vec![]).unwrap()) }
            .unwrap()
            .wait()
            .unwrap();
    });
}

#[test]
fn a_buffer_with_many_overlapping_parts_can_be_freed() {
    on_every_device(|queue| {
        for _ in 0..20 {
            let mut expected = random_words(4096);
            let buffer = upload(queue, &expected);
            for _ in 0..20 {
                let (start, count) = (128 * fastrand::usize(1..16), 64 << fastrand::usize(..4));
                let part = buffer.slice(4 * start, 4 * count).unwrap();
                apply(queue, "scale_add", &[&part], &[3, 1]).unwrap();
                let changed = &mut expected[start..][..count];
                changed.copy_from_slice(&scaled(changed, 3, 1));
            }
            assert_eq!(words(queue, &buffer), expected);
            drop(buffer);
            queue.device().trim();
        }
    });
}
