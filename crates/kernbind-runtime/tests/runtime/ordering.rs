//! Events, and the order of work across queues, devices and threads.

use std::sync::mpsc;
use std::time::Instant;

use kernbind_runtime::{
    Command, DeviceKind, Error, ErrorKind, Event, Queue, QueueOptions, Status, UserEvent,
};

use crate::fixture::*;

fn scale_after(
    queue: &Queue,
    buffer: &kernbind_runtime::Buffer,
    numbers: [u32; 2],
    events: &[Event],
) -> Event {
    let launch = over_words(&kernel(queue.device(), "scale_add"), &[buffer], &numbers);
    // SAFETY: the launch stays inside its buffer.
    unsafe { queue.submit(Command::Launch(launch), events) }.unwrap()
}

#[test]
fn queues_are_ordered_by_the_buffers_that_they_share() {
    let once = churned(5);
    on_every_device(|queue| {
        let other = queue.device().queue().unwrap();
        let (shared, copy, slow) = (
            upload(queue, &[5]),
            queue.zeroed(4).unwrap(),
            upload(queue, &[5]),
        );
        apply(queue, "churn", &[&shared], &[ROUNDS]).unwrap();
        // This read must wait for the write above, and is itself held up ahead of the write below.
        other.copy(&shared, &copy).unwrap();
        apply(&other, "churn", &[&slow], &[ROUNDS]).unwrap();
        apply(&other, "vadd", &[&shared, &copy, &copy], &[]).unwrap();
        apply(queue, "scale_add", &[&shared], &[0, 1]).unwrap();
        assert_eq!(words(queue, &copy), [once.wrapping_mul(2)]);
        assert_eq!(words(&other, &shared), [1]);
    });
}

#[test]
fn one_kernel_runs_over_different_ranges_on_two_queues() {
    on_every_device(|queue| {
        let other = queue.device().queue().unwrap();
        let expected = churned(5);
        for count in [2, 40, 70_000] {
            let (slow, quick) = (upload(queue, &[5]), upload(&other, &vec![9; count]));
            let first = apply(queue, "churn", &[&slow], &[ROUNDS]).unwrap();
            apply(&other, "churn", &[&quick], &[0])
                .unwrap()
                .wait()
                .unwrap();
            assert!(first.is_done() || queue.device().info().executes_on != DeviceKind::Cpu);
            assert_eq!(
                (words(queue, &slow), words(&other, &quick)),
                (vec![expected], vec![9; count])
            );
        }
    });
}

#[test]
fn a_buffer_follows_its_work_round_every_device() {
    let mut expected = random_words(999);
    let buffer = kernbind_runtime::Buffer::from_bytes(host_bytes(&expected));
    let queues: Vec<_> = devices()
        .iter()
        .map(|device| device.queue().unwrap())
        .collect();
    for queue in queues.iter().chain(&queues) {
        apply(queue, "scale_add", &[&buffer], &[7, 3]).unwrap();
        expected = scaled(&expected, 7, 3);
    }
    assert_eq!(words(&queues[0], &buffer), expected);
    assert_eq!(
        buffer.location().unwrap().device,
        *queues.last().unwrap().device(),
        "reading moves nothing"
    );
    assert_eq!(
        queues
            .iter()
            .map(|queue| queue.counters().moves)
            .sum::<u64>(),
        2 * queues.len() as u64 - 1
    );
}

#[test]
fn a_user_event_holds_back_its_queue_and_no_other() {
    on_every_device(|queue| {
        let (gate, buffer) = (UserEvent::new(), upload(queue, &[1]));
        let held = scale_after(queue, &buffer, [10, 0], &[gate.event()]);
        let behind = scale_after(queue, &buffer, [1, 3], &[]);
        let (sender, receiver) = mpsc::channel();
        behind.on_done(move |result| sender.send(result).unwrap());
        queue
            .device()
            .queue()
            .unwrap()
            .write(&buffer, 0, &2u32.to_ne_bytes())
            .unwrap();
        assert!(matches!(
            (held.status(), behind.status()),
            (Status::Queued, Status::Queued)
        ));
        assert!(receiver.try_recv().is_err());
        gate.complete(Ok(()));
        assert_eq!(words(queue, &buffer), [23]);
        receiver.recv().unwrap().unwrap();
        assert!(matches!(held.status(), Status::Done));
    });
}

#[test]
fn a_failed_event_cancels_only_what_waits_for_it() {
    on_every_device(|queue| {
        let (failing, forgotten, buffer) =
            (UserEvent::new(), UserEvent::new(), upload(queue, &[1]));
        let first = scale_after(queue, &buffer, [1, 10], &[failing.event()]);
        let second = scale_after(queue, &buffer, [1, 100], std::slice::from_ref(&first));
        let third = scale_after(queue, &buffer, [1, 1000], &[forgotten.event()]);
        scale_after(queue, &buffer, [1, 1], &[]);
        failing.complete(Err(Error::new(ErrorKind::Fault, "on purpose")));
        drop(forgotten);
        queue.finish().unwrap();
        let late = scale_after(queue, &buffer, [1, 10_000], &[failing.event()]);
        for event in [first, second, late] {
            refused(event.wait(), ErrorKind::Cancelled, &["on purpose"]);
        }
        refused(third.wait(), ErrorKind::Cancelled, &["dropped"]);
        assert_eq!(words(queue, &buffer), [2]);
    });
}

#[test]
fn timestamps_show_that_a_wait_list_is_kept_across_devices() {
    on_every_device(|queue| {
        let timed = |device: &kernbind_runtime::Device| {
            device
                .queue_with(QueueOptions {
                    timestamps: true,
                    never_block: true,
                })
                .unwrap()
        };
        for device in [queue.device(), &devices()[0]] {
            let (leader, follower, start) = (timed(queue.device()), timed(device), Instant::now());
            let slow = apply(&leader, "churn", &[&upload(&leader, &[5])], &[ROUNDS]).unwrap();
            let quick = scale_after(
                &follower,
                &upload(&follower, &[1]),
                [1, 1],
                std::slice::from_ref(&slow),
            );
            quick.wait().unwrap();
            assert!(slow.is_done());
            for times in [slow.times().unwrap(), quick.times().unwrap()] {
                assert!(
                    [
                        start,
                        times.queued,
                        times.submitted,
                        times.started,
                        times.ended
                    ]
                    .is_sorted(),
                    "{times:?}"
                );
            }
            let times = slow.times().unwrap();
            assert!(times.started < times.ended && times.ended - times.started <= start.elapsed());
        }
        let untimed = queue.marker().unwrap();
        untimed.wait().unwrap();
        assert_eq!(untimed.times(), None);
    });
}

#[test]
fn everything_may_be_dropped_while_work_is_queued() {
    let once = churned(5);
    on_every_device(|queue| {
        let result = queue.zeroed(4).unwrap();
        {
            let brief = queue.device().queue().unwrap();
            let program = queue
                .device()
                .build(include_str!("kernels.cl"), "")
                .unwrap();
            let scratch = upload(&brief, &[5]);
            run(
                &brief,
                &over_words(&program.kernel("churn").unwrap(), &[&scratch], &[ROUNDS]),
            )
            .unwrap();
            brief.copy(&scratch, &result).unwrap();
            drop(scratch);
            // This would get the same memory, if that were handed out too soon.
            let successor = queue
                .device()
                .allocate(4)
                .unwrap()
                .in_bank(queue.device().info().banks.len() - 1);
            queue.write(&successor, 0, &[0; 4]).unwrap();
        }
        assert_eq!(words(queue, &result), [once]);
    });
}

#[test]
fn many_threads_share_queues_kernels_and_buffers() {
    on_every_device(|queue| {
        let (a, b) = (queue.zeroed(64).unwrap(), queue.zeroed(64).unwrap());
        let (ones, vadd) = (upload(queue, &[1; 16]), kernel(queue.device(), "vadd"));
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let queue = if thread < 2 {
                    queue.clone()
                } else {
                    queue.device().queue().unwrap()
                };
                let launches = [&a, &b].map(|sum| over_words(&vadd, &[&ones, sum, sum], &[]));
                scope.spawn(move || {
                    (0..100).for_each(|round| {
                        drop(run(&queue, &launches[(round + thread) % 2]).unwrap())
                    })
                });
            }
        });
        assert_eq!([words(queue, &a), words(queue, &b)], [[200; 16]; 2]);
    });
}

#[test]
fn unwatched_launches_keep_their_order_and_their_events() {
    let once = churned(5);
    on_every_device(|queue| {
        let other = queue.device().queue().unwrap();
        let unwatched = |queue: &Queue, name, buffer: &_, numbers: &[u32]| {
            let launch = over_words(&kernel(queue.device(), name), &[buffer], numbers);
            // SAFETY: the launch stays inside its buffer.
            unsafe { queue.launch(&launch.unwatched()) }.unwrap()
        };
        let shared = upload(queue, &[5]);
        let first = unwatched(queue, "churn", &shared, &[ROUNDS]);
        unwatched(&other, "scale_add", &shared, &[3, 1]);
        // The other queue has asked after `first`, so this one needs an end of its own.
        unwatched(queue, "scale_add", &shared, &[1, 2])
            .wait()
            .unwrap();
        assert!(first.is_done());
        assert_eq!(words(&other, &shared), scaled(&[once], 3, 3));

        let shared = upload(queue, &[5]);
        let last = unwatched(queue, "churn", &shared, &[ROUNDS]);
        queue.finish().unwrap();
        assert!(last.is_done());
        unwatched(&other, "scale_add", &shared, &[1, 1]);
        drop(other);
        assert_eq!(words(queue, &shared), scaled(&[once], 1, 1));
    });
}
