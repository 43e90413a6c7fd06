//! What only the `cuda` driver does.

use std::sync::Arc;

use kernbind_runtime::{Argument, Device, DriverKind, ErrorKind, Launch, Queue, Range};

use crate::fixture::*;
use crate::transfers::wait_until_dropped;

fn on_cuda(body: impl Fn(&Queue)) {
    match Device::select("cuda:0") {
        Ok(device) => on_each(&[device], body),
        Err(_) => kernbind_testing::skip("cuda", "there is no CUDA device"),
    }
}

#[test]
fn what_cuda_cannot_run_is_left_to_the_same_cards_opencl_device() {
    on_cuda(|queue| {
        let (device, twin) = (queue.device(), queue.device().opencl_twin().unwrap());
        assert_eq!(
            (twin.info().driver, &twin.info().name),
            (DriverKind::OpenCl, &device.info().name)
        );
        let printing = "kernel void k(void) { printf(\"%d\", (int)get_global_id(0)); }";
        let imaging = "kernel void k(write_only image2d_t image) { write_imagef(image, (int2)0, (float4)1); }";
        for (source, word) in [(printing, "printf"), (imaging, "image")] {
            refused(device.build(source, ""), ErrorKind::Unsupported, &[word]);
            twin.build(source, "").unwrap();
        }
        let tall = |device| {
            Launch::new(
                &kernel(device, "nothing"),
                vec![],
                Range::new(&[1, 70_000]).group(&[1, 1]),
            )
        };
        refused(tall(device), ErrorKind::Unsupported, &["65535"]);
        run(&twin.queue().unwrap(), &tall(&twin).unwrap())
            .unwrap()
            .wait()
            .unwrap();
    });
}

#[test]
fn adopted_memory_is_used_in_place_in_step_with_an_outside_stream() {
    on_cuda(|queue| {
        // A second queue and its buffer stand in for the other library.
        let outside = queue.device().queue().unwrap();
        let (theirs, stream) = (upload(&outside, &[5]), outside.cuda_stream().unwrap());
        for writable in [true, false] {
            outside.write(&theirs, 0, &5u32.to_ne_bytes()).unwrap();
            apply(&outside, "churn", &[&theirs], &[ROUNDS]).unwrap();
            let (alive, pointer) = (Arc::new(()), theirs.cuda_pointer().unwrap());
            // SAFETY: the pointer and the stream outlive their use.
            unsafe {
                let ours = queue
                    .device()
                    .adopt_cuda(pointer, 4, writable, alive.clone())
                    .unwrap();
                queue.wait_for_cuda_stream(stream).unwrap();
                let done = apply(queue, "churn", &[&ours], &[ROUNDS]).unwrap();
                queue.signal_cuda_stream(stream).unwrap();
                assert_eq!(ours.cuda_pointer() == Some(pointer), writable);
                drop(ours);
                assert!(Arc::strong_count(&alive) == 2 || done.is_done() || !writable);
            }
            assert_eq!(
                words(&outside, &theirs),
                [if writable {
                    churned(churned(5))
                } else {
                    churned(5)
                }]
            );
            wait_until_dropped(&alive);
        }
        assert_eq!(
            queue.counters().uploaded_bytes + queue.counters().downloaded_bytes,
            0
        );
    });
}

#[test]
fn other_devices_refuse_cuda_calls() {
    let cpu = Device::select("cpu").unwrap();
    refused(
        cpu.cuda_context(),
        ErrorKind::WrongDevice,
        &["not a CUDA device"],
    );
    refused(
        cpu.queue().unwrap().cuda_stream(),
        ErrorKind::WrongDevice,
        &[],
    );
    assert_eq!(cpu.allocate(4).unwrap().cuda_pointer(), None);
}

#[test]
fn a_warm_run_never_opens_opencl() {
    on_cuda(|queue| {
        let buffer = upload(queue, &[2]);
        apply(queue, "scale_add", &[&buffer], &[3, 1]).unwrap();
        assert_eq!(words(queue, &buffer), [7]);
        if in_own_process(&[]).is_none() {
            assert!(has_loaded("libcuda") && !has_loaded("opencl") && !has_loaded("pocl"));
        }
    });
}

#[test]
fn a_stray_access_is_a_fault_and_nothing_hangs() {
    // The fault ends CUDA for the whole process.
    on_cuda(|queue| {
        if in_own_process(&[]).is_none() {
            let (buffer, one) = (upload(queue, &[1]), Argument::scalar(1u32));
            let launch = Launch::new(
                &kernel(queue.device(), "scale_add"),
                vec![Argument::Null, one.clone(), one],
                Range::new(&[1]),
            );
            refused(
                run(queue, &launch.unwrap()).and_then(|event| event.wait()),
                ErrorKind::Fault,
                &["outside a buffer"],
            );
            refused(queue.download(&buffer), ErrorKind::Fault, &[]);
        }
    });
}
