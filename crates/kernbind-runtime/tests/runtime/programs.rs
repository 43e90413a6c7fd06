//! Building, signatures, logs and binaries.

use kernbind_runtime::{Argument, Device, ErrorKind, Launch, Range};
use kernbind_types::ParameterKind;

use crate::fixture::*;

#[test]
fn signatures_tell_what_a_kernel_takes() {
    on_every_device(|queue| {
        let unpack = kernel(queue.device(), "unpack");
        let parameters: Vec<_> = unpack
            .signature()
            .parameters
            .iter()
            .map(|parameter| (parameter.name.as_str(), parameter.kind.clone()))
            .collect();
        let scalar = |size| ParameterKind::Scalar { size: Some(size) };
        let expected = [
            ("out", ParameterKind::Global { writable: true }),
            ("tiny", scalar(1)),
            ("item", scalar(24)),
            ("point", scalar(16)),
            ("small", scalar(2)),
            ("lookup", ParameterKind::Constant),
            ("optional", ParameterKind::Global { writable: false }),
        ];
        assert_eq!(parameters, expected);
        let reverse = kernel(queue.device(), "reverse");
        assert_eq!(reverse.signature().required_group, Some([32, 1, 1]));

        refused(
            unpack.program().kernel("unpakc"),
            ErrorKind::NoKernel,
            &["did you mean `unpack`"],
        );
    });
}

#[test]
fn building_for_the_cpu_prints_nothing() {
    if let Some(output) = in_own_process(&[]) {
        return assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    }
    let source = "#warning look\nkernel void k(global int *x) { x[0] = missing; }";
    refused(
        Device::select("cpu").unwrap().build(source, ""),
        ErrorKind::Build,
        &["missing"],
    );
}

#[test]
fn a_failed_build_gives_the_callers_positions() {
    on_each(&real_devices(), |queue| {
        let source = "#warning look\nkernel void k(global int *x) {\n    x[0] = missing;\n}";
        let error = queue.device().build(source, "").unwrap_err();
        let log = error.build_log().unwrap();
        assert!(log.contains(":3:12:") && log.contains("missing"), "{log}");
        refused(
            queue.device().build("int a;\nint\0 b;", ""),
            ErrorKind::Build,
            &[":2:", "zero byte"],
        );
        let error = queue
            .device()
            .build("kernel void k(void) {}", "--no-such-option")
            .unwrap_err();
        assert!(error.to_string().contains("no-such-option"), "{error}");
    });
}

#[test]
fn binaries_keep_their_options_and_includes_are_read_afresh() {
    on_each(&real_devices(), |queue| {
        let (device, folder) = (queue.device(), tempfile::tempdir().unwrap());
        let source = "#include \"value.h\"\nkernel void k(global uint *x) { *x = VALUE + MORE + 100 * get_work_dim() + 1000 * __LINE__; }";
        let options = format!("-D MORE=20 -I {}", folder.path().display());
        let result = |program: kernbind_runtime::Program| {
            let out = queue.zeroed(4).unwrap();
            let launch = Launch::new(
                &program.kernel("k").unwrap(),
                vec![Argument::Global(out.clone())],
                Range::new(&[1, 1]),
            );
            run(queue, &launch.unwrap()).unwrap();
            words(queue, &out)[0]
        };
        std::fs::write(folder.path().join("value.h"), "#define VALUE 1").unwrap();
        let program = device.build(source, &options).unwrap();
        let binary = program.binary();
        assert_eq!(result(program), 2221);
        std::fs::write(folder.path().join("value.h"), "#define VALUE 2").unwrap();
        assert_eq!(result(device.load(&binary).unwrap()), 2222);
        for rubbish in [&binary[..22], b"xclbin2\0\x01\x02", b""] {
            refused(device.load(rubbish), ErrorKind::Binary, &[]);
        }
    });
}

#[test]
fn a_pragma_of_the_first_release_changes_no_result() {
    on_each(&real_devices(), |queue| {
        let source = "#pragma kernbind scalarize\nkernel void k(global uint4 *x, uint n) { x[get_global_id(0)] = x[get_global_id(0)] * n + 1; }";
        let (start, kernel) = (
            random_words(4 * 37),
            queue
                .device()
                .build(source, "")
                .unwrap()
                .kernel("k")
                .unwrap(),
        );
        let buffer = upload(queue, &start);
        let arguments = vec![Argument::Global(buffer.clone()), Argument::scalar(7u32)];
        run(
            queue,
            &Launch::new(&kernel, arguments, Range::new(&[37])).unwrap(),
        )
        .unwrap();
        assert_eq!(words(queue, &buffer), scaled(&start, 7, 1));
        assert_eq!(kernel.signature().parameters[1].name, "n");
    });
}

#[test]
fn ids_are_right_in_a_function_that_is_not_inlined() {
    on_each(&real_devices(), |queue| {
        let source = "__attribute__((noinline)) uint id(void) { return get_global_id(0) + get_global_size(0); }\nkernel void k(global uint *x) { x[get_global_id(0)] = id(); }";
        for options in ["", "-cl-opt-disable", "-cl-std=CL3.0"] {
            let (buffer, program) = (
                queue.zeroed(20).unwrap(),
                queue.device().build(source, options).unwrap(),
            );
            run(
                queue,
                &over_words(&program.kernel("k").unwrap(), &[&buffer], &[]),
            )
            .unwrap();
            assert_eq!(words(queue, &buffer), [5, 6, 7, 8, 9], "with `{options}`");
        }
    });
}

#[test]
fn a_program_may_have_no_kernels() {
    on_each(&real_devices(), |queue| {
        assert_eq!(queue.device().build("", "").unwrap().signatures().len(), 0);
        assert_eq!(queue.device().built_in().unwrap().signatures().len(), 0);
    });
}
