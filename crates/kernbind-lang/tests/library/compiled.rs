//! The library as a kernel meets it: through our own compiler, and beside the kernel's own names.

use std::sync::Arc;

use kernbind_lang::{
    Compiler, Domain, ENTRY, Kernel, Linear, Options, Place, Placement, Schedule, Slot, Stage,
    Storage, Write,
};
use kernbind_runtime::Range;
use kernbind_types::Scalar;

use crate::harness::{Target, targets, targets_at_both_precisions, values};
use crate::names::names_outside;

const ELEMENTS: usize = 37;
/// The most lines in a kernel.
const LINES: usize = 1024;

/// `EXPECT` leaves 1 plus its error in the component that has its line's number.
const PREAMBLE: &str = "#bind point &errors float1024
#bind point ramp float
#define EXPECT(got, expected) @errors.tuple[__LINE__] = 1 + length((got) - (expected))
";

fn parse(text: &str, wide: bool) -> Result<Kernel, String> {
    let options = Options {
        wide,
        ..Options::default()
    };
    Kernel::parse("k.cl", text, &options).map_err(|error| error.to_string())
}

fn placement(target: &Target, optimize: bool) -> Placement {
    let (info, size) = (target.device.info(), [ELEMENTS, 1, 1]);
    let place = |(identity, channels)| Place {
        identity,
        size,
        storage: Storage::Linear(Linear::dense(Scalar::F32, channels, size)),
        write: Write::InPlace,
        entries: None,
        window: None,
        transforms: [[0.0; 16]; 2],
    };
    let compiler = Compiler::of(&info.version, &info.vendor, target.cpu);
    Placement {
        places: [(0, LINES), (1, 1)].map(place).map(Some).to_vec(),
        bound: vec![true; 2],
        domain: Domain::Elements(ELEMENTS),
        target: kernbind_lang::Target {
            cpu: target.cpu,
            compiler,
            lanes: if compiler == Compiler::Pocl && target.cpu {
                8
            } else {
                1
            },
            // The overloads for doubles must not trouble a device that has none.
            fp64: target.precision == 64,
            optimize,
            ..kernbind_lang::Target::SMALL_GPU
        },
        stand_ins: Vec::new(),
        tile: None,
    }
}

fn schedule(target: &Target, text: &str, optimize: bool) -> Result<Schedule, String> {
    let placement = placement(target, optimize);
    let kernel = parse(text, target.precision == 64)?.specialize(&placement);
    Ok(Schedule::Single(Stage {
        kernel: Arc::new(kernel.map_err(|error| error.to_string())?),
        block: 0,
        placement,
    }))
}

/// Runs `source`, each of whose `EXPECT` lines must be reached and hold for every element.
fn assert_holds(target: &Target, source: &str, optimize: bool) {
    let text = format!("{PREAMBLE}{source}");
    let schedule =
        schedule(target, &text, optimize).unwrap_or_else(|error| panic!("{target}: {error}"));
    let code = schedule
        .generate()
        .unwrap_or_else(|error| panic!("{target}: {error}"));
    let program = (target.device.build(code.source(), ""))
        .unwrap_or_else(|error| panic!("{target}: {error}"));
    let ramp: Vec<f32> = (0..ELEMENTS).map(|index| index as f32).collect();
    let (blank, slots) = (vec![0; 4 * LINES * ELEMENTS], schedule.slots().unwrap());
    let contents = slots.iter().map(|slot| match slot {
        Slot::Write { binding: 0, .. } => &blank[..],
        Slot::Read { binding: 1, .. } => bytemuck::cast_slice(&ramp),
        other => panic!("nothing to pass for {other:?}"),
    });
    let range = Range::new(&code.geometry.range);
    let range = match code.geometry.group {
        Some(group) => range.group(&[group]),
        None => range,
    };
    let after = target.run(&program, ENTRY, range, &Vec::from_iter(contents));
    let written = slots
        .iter()
        .position(|slot| matches!(slot, Slot::Write { .. }));
    let errors = values::<f32>(&after[written.unwrap()]);
    for (number, line) in (1..).zip(text.lines()) {
        if line.trim_start().starts_with("EXPECT") {
            for error in errors.chunks(LINES).map(|own| own[number] - 1.0) {
                assert!(
                    error.abs() < 1e-5,
                    "{target}: an error of {error} in\n{line}"
                );
            }
        }
    }
}

#[test]
fn houdini_calls_give_known_values() {
    for target in targets_at_both_precisions() {
        for optimize in [false, true] {
            assert_holds(&target, include_str!("calls.cl"), optimize);
            assert_holds(&target, include_str!("reduce.cl"), optimize);
        }
    }
}

#[test]
fn a_kernel_that_asks_whether_an_inversion_worked_is_refused() {
    let text =
        format!("{PREAMBLE}@KERNEL {{ mat4 m = @ramp; if (mat4invert(&m)) EXPECT(m.s0, 0); }}");
    let problem = schedule(&targets()[0], &text, true).map(drop).unwrap_err();
    assert!(problem.contains("cannot be a condition"), "{problem}");
}

/// Ways to use `NAME` for something else: what stands at file scope, what in the block, and a `float` that is then 7.
const OWN_USES: [[&str; 3]; 9] = [
    [
        "float NAME(float x) { return x + 7; }",
        "",
        "NAME(@ramp) - @ramp",
    ],
    ["float NAME(); float NAME() { return 7; }", "", "NAME()"],
    ["constant float NAME = 7;", "", "NAME"],
    ["", "float NAME = 3; NAME += 4;", "NAME"],
    [
        "float of_NAME(float NAME) { return (NAME) - 1; }",
        "",
        "of_NAME(8)",
    ],
    ["#define NAME(x) (x + 3.0f)", "", "NAME(4)"],
    [
        "typedef struct { float NAME; } NAME;",
        "NAME my_NAME = {7};",
        "my_NAME.NAME",
    ],
    [
        "struct NAME { float x; };",
        "struct NAME my_NAME = {7};",
        "my_NAME.x",
    ],
    ["enum { NAME = 7 };", "", "(float)NAME"],
];

#[test]
fn a_kernel_may_use_any_name_for_its_own() {
    // OpenCL's own functions, and the atomics, are the compiler's.
    let names = names_outside(&["builtins", "images", "atomics"]);
    let each = |pattern: &str| -> String {
        names
            .iter()
            .map(|name| pattern.replace("NAME", name) + "\n")
            .collect()
    };
    for target in targets() {
        for [outer, inner, seven] in OWN_USES {
            let checks = each(&format!("EXPECT({seven}, 7);"));
            let source = format!("{}@KERNEL {{\n{}{checks}}}", each(outer), each(inner));
            assert_holds(&target, &source, false);
        }
    }
}

#[test]
fn a_kernels_names_change_nothing_within_the_library() {
    let source = "
        float3 rgb_to_hsv(float3 c) { return 9; }
        float2 rotate2D(float2 v, float angle) { return v * angle; }
        typedef int mat4;
        #define quarters 0
        @KERNEL {
            EXPECT(VEXrgbtohsv((float3)(0, 2, 2)) + rgb_to_hsv(0), (float3)(9.5f, 10, 11));
            EXPECT(rotate2D((float2)(1, 2), 3), (float2)(3, 6));
            float16 m;
            mat4identity(&m);
            mat4invert(&m);
            EXPECT(m.s0123 * (mat4)2.5f, (float4)(2, 0, 0, 0));
        }";
    for target in targets() {
        assert_holds(&target, source, true);
    }
}
