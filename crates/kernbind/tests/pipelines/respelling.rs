//! A kernel gives the same result and the same remarks, however it is spelled.

use kernbind::{Data, Device, Kernel, Pipeline};

use crate::{floats, on_each_device, random, remarks, result};

/// A kernel with holes. `{LOAD}` and `{STORE}` are its access to data, and `{HALF}` is one half.
struct Sketch {
    head: &'static str,
    body: &'static str,
    /// The parameters and the text of a read.
    load: [&'static str; 2],
    store: [&'static str; 2],
    shape: &'static [usize],
    iterations: u32,
    /// How often it follows itself.
    steps: usize,
    /// What the remarks must have on any device.
    remark: &'static str,
}

const SKETCHES: [Sketch; 5] = [
    Sketch {
        head: "#bind layer &a float",
        body: "@KERNEL { float sum = 0; for (int d = -2; d <= 2; d++) sum += LOAD(d, -d); STORE(sum * {HALF} / 3); }",
        load: ["int dx, int dy", "@a.bufferIndex(@ixy + (int2)(dx, dy))"],
        store: ["float value", "@a = value"],
        shape: &[1100, 1024],
        iterations: 6,
        steps: 1,
        remark: "temporal blocking applied",
    },
    Sketch {
        head: "#bind volume &v",
        body: "@KERNEL { STORE((LOAD(-1) + LOAD(1)) * {HALF}); }",
        load: ["int d", "@v.getAt(get_global_id(0) + d, @iy - d, @iz)"],
        store: ["float value", "@v.set(value)"],
        shape: &[5, 19, 37],
        iterations: 5,
        steps: 1,
        remark: "race protection applied",
    },
    Sketch {
        head: "#bind point &P float3",
        body: "@KERNEL { STORE(LOAD(1) * {HALF} + LOAD(2)); }",
        load: ["int axis", "dot(@P, (float3)(0, axis == 1, axis == 2))"],
        store: ["float value", "@P.x += value"],
        shape: &[999, 3],
        iterations: 1,
        steps: 3,
        remark: "fusion applied",
    },
    Sketch {
        head: "#bind point a\n#bind point &!b",
        body: "@KERNEL { STORE(LOAD((int)(@a * 200)) * {HALF}); }",
        load: ["int at", "@a.data[at]"],
        store: ["float value", "@b.data[@elemnum] = value"],
        shape: &[100],
        iterations: 1,
        steps: 1,
        remark: "bounds proof missed: this index may be outside `a`",
    },
    Sketch {
        head: "",
        body: "kernel void k(int a_length, global float *a, int b_length, global float *b) {
            int i = get_global_id(0); if (i < a_length) STORE(b, i, LOAD(a, a_length - 1 - i) * {HALF}); }",
        load: ["global float *p, int at", "p[at]"],
        store: ["global float *p, int at, float value", "p[at] = value"],
        shape: &[100],
        iterations: 1,
        steps: 1,
        remark: "race protection missed: `b`",
    },
];

const UNUSED: &str = "
#if 0
@KERNEL { barrier(0); }
#endif
#define NEVER(x) x.setAt(0, 1); printf(\"double\")
double unused(global double *p) { local int l[4]; barrier(CLK_LOCAL_MEM_FENCE); while (*p) p[99999] = 0.1; return l[5]; }
";

impl Sketch {
    /// The plain spelling, with macros, comes first.
    fn spellings(&self) -> [String; 5] {
        let as_macro = |name: &str, [parameters, text]: [&str; 2]| {
            let names: Vec<_> = parameters
                .split(", ")
                .filter_map(|parameter| parameter.rsplit([' ', '*']).next())
                .collect();
            format!("#define {name}({}) ({text})\n", names.join(", "))
        };
        let macros = as_macro("LOAD", self.load) + &as_macro("STORE", self.store);
        let ([load_parameters, load], [store_parameters, store]) = (self.load, self.store);
        let helpers = format!(
            "float LOAD({load_parameters}) {{ return {load}; }}\nvoid STORE({store_parameters}) {{ {store}; }}\n"
        );
        let aliases = format!(
            "#define GLUE(x, y) x ## y\n#define ID GLUE(get_global, _id)\ntypedef float real;\n{}#define LOAD GLUE(fet, ch)\n",
            helpers
                .replace("LOAD", "fetch")
                .replace("get_global_id", "ID")
                .replace("float ", "real ")
        );
        let spell = |definitions: &str, half: &str| {
            format!(
                "{}\n{definitions}{}",
                self.head,
                self.body.replace("{HALF}", half)
            )
        };
        [
            spell(&macros, "0.5f"),
            spell(&helpers, "0.5"),
            spell(&aliases, "0x1p-1f"),
            spell(&(macros.clone() + UNUSED), "5e-1"),
            spell(&format!("const float HALF = 1 / 2.0f;\n{helpers}"), "HALF"),
        ]
    }

    /// The result, and the remarks without their positions.
    fn outcome(&self, device: &Device, source: &str, input: &Data) -> (Vec<f64>, Vec<String>) {
        let mut steps = Pipeline::new();
        for _ in 0..self.steps {
            steps
                .push(Kernel::new(source).unwrap())
                .set_iterations(self.iterations);
        }
        let remarks = remarks(device, &steps, std::slice::from_ref(input));
        let mut remarks: Vec<String> = remarks
            .iter()
            .map(|remark| remark.split_once(' ').unwrap().1.to_owned())
            .collect();
        remarks.sort();
        remarks.dedup();
        (result(steps.run(device, [input.clone()])), remarks)
    }
}

#[test]
fn respelling_changes_neither_the_result_nor_the_remarks() {
    for sketch in SKETCHES {
        let input = floats(sketch.shape, &random(1, sketch.shape.iter().product()));
        let [plain, others @ ..] = sketch.spellings();
        on_each_device(|device| {
            let (numbers, remarks) = sketch.outcome(device, &plain, &input);
            assert!(
                remarks.iter().any(|remark| remark.contains(sketch.remark)),
                "{plain}\n{remarks:#?}"
            );
            for other in &others {
                let found = sketch.outcome(device, other, &input);
                assert_eq!(found.1, remarks, "{other}");
                assert!(found.0 == numbers, "{other}");
            }
        });
    }
}
