//! Random pipelines give the same in tiles as whole.
//!
//! `KERNBIND_KERNELS` says how many, and `KERNBIND_SEED` the first one's seed.

use fastrand::Rng;
use kernbind::{Data, Device, Kernel, Pipeline, Results};

use crate::random_programs::setting;
use crate::{assert_close, floats, numbers, on_each_device, pipeline, random};

struct Writer {
    random: Rng,
    /// Along x, y and z.
    size: [usize; 3],
}

impl Writer {
    fn border(&mut self) -> &'static str {
        ["CLAMP", "WRAP", "MIRROR", "CONSTANT"][self.random.usize(..4)]
    }

    /// A place that `along` gives for each axis that has room.
    fn place(&mut self, mut along: impl FnMut(&mut Rng, char) -> String) -> String {
        let axes = ['x', 'y', 'z'].into_iter().zip(self.size);
        let each = axes.map(|(axis, side)| {
            if side > 1 {
                along(&mut self.random, axis)
            } else {
                "0".to_owned()
            }
        });
        Vec::from_iter(each).join(", ")
    }

    fn near(&mut self) -> String {
        self.place(|random, axis| format!("@i{axis} + {}", random.i32(-2..=2)))
    }

    /// A kernel that changes `v`. It may also have `w`, of the same size, and `coarse`, of another.
    fn kernel(&mut self) -> String {
        let (border, [one, two, three]) = (self.border(), [(); 3].map(|()| self.near()));
        let radius = self.random.u32(1..=3);
        let (bindings, code) = match self.random.u32(..14) {
            0 | 1 => (String::new(), format!("@v = 0.3f * @v.getAt({one}) + 0.5f * @v.getAt({two}) - 0.1f * @v.getAt({three});")),
            2 => (
                format!("#bind parm radius int val={radius}"),
                format!(
                    "float sum = 0; for (int d = -@radius; d <= @radius; d++) sum += @v.getAt({}); @v = sum / (2 * @radius + 1);",
                    self.place(|random, axis| format!("@i{axis} + {} * d", random.i32(-1..=1)))
                ),
            ),
            // Products of positions are exact, since the device's compiler may round them ahead in one run and fuse them in the other.
            3 => (String::new(), "@v = @v * 0.5f + (float)@ix / @xres - (float)@iy / @yres + @iz * 0.015625f + @elemnum % 7 * 0.125f + @Iteration;".to_owned()),
            4 => (String::new(), format!("@v = 0.5f * (@v + @v.getAt({}));", self.place(|random, axis| format!("(@i{axis} + @{axis}res + {}) % @{axis}res", random.i32(-2..=2))))),
            5 => (String::new(), format!("@v = @v.getAt({});", self.place(|_, axis| format!("@i{axis} + clamp((int)(@v * 9) - 4, -{radius}, 2)")))),
            6 => (String::new(), format!("@v = @v.sample((float3)({}));", self.place(|random, axis| format!("@i{axis} + 0.5f + {radius} * sin(@v * {})", random.u32(3..20))))),
            7 => (format!("#bind volume &w float border={}", self.border()), format!("const float old = @v; @v = 0.5f * (@w.getAt({one}) + @v.getAt({two})); @w = old;")),
            8 => (
                "#bind detail &!most float val=-inf".to_owned(),
                format!("atomic_max_float(@most.data, @v.getAt({one})); }}\n@WRITEBACK {{ @v = @v.getAt({two}) / (1 + fabs(@most));"),
            ),
            9 => (
                "#bind detail &!bins int size=8\n#bind detail &!sum float".to_owned(),
                format!("atomic_inc(@bins.tupleAt((int)(fabs(@v.getAt({one})) * 50) & 7)); atomic_add_float(@sum.data, 1.0f / 1024); @v *= 0.75f;"),
            ),
            10 => (
                "#bind volume &!marks float".to_owned(),
                format!("if (@v > 0.3f) @marks.setAt({one}, 1); }}\n@WRITEBACK {{ @v += 0.25f * @marks.getAt({two});"),
            ),
            11 => (
                format!("#bind volume coarse float noforcealign border={}", self.border()),
                format!("@v = 0.5f * @v.getAt({one}) + @coarse.getAt({});", self.place(|random, axis| format!("@i{axis} / 2 + {}", random.i32(-1..=1)))),
            ),
            12 => (String::new(), format!("if (@v.valid({one})) @v = fmin(@v, @v.getAt({one})); else @v = 0.9f;")),
            _ => (String::new(), format!("@v = 0.5f * (@v + @v.getAt({}));", self.place(|random, axis| format!("clamp(@i{axis} + {}, 0, @{axis}res - 1)", random.i32(-3..=3))))),
        };
        format!("#bind volume &v float border={border}\n{bindings}\n@KERNEL {{ {code} }}\n")
    }

    /// Up to `most` steps, and their text.
    fn steps(&mut self, most: u32, may_group: bool) -> (Pipeline, String) {
        let (mut steps, mut text) = (Pipeline::new(), String::new());
        for _ in 0..self.random.u32(1..=most) {
            let (mut step, count) = (Pipeline::new(), [1, 1, 2, 3, 7][self.random.usize(..5)]);
            if may_group && self.random.u32(..4) == 0 {
                let (group, own) = self.steps(2, false);
                step.push_group("group", group);
                text += &format!("{count} times {{\n{own}}}\n");
            } else {
                let source = self.kernel();
                step.push(Kernel::new(&source).unwrap());
                text += &format!("{count} times:\n{source}");
            }
            step.set_iterations(count);
            steps.append(step);
        }
        (steps, text)
    }
}

/// The results of `steps` in the least memory from `least` on, by doubling, in which they run.
fn in_tiles(device: &Device, steps: &Pipeline, inputs: &[Data], least: u64) -> Results {
    let mut steps = steps.clone();
    steps.settings.memory = Some(least);
    match steps.run(device, inputs.to_vec()) {
        Err(error) if error.to_string().contains("has room for") && least < 1 << 30 => {
            in_tiles(device, &steps, inputs, 2 * least)
        }
        outcome => outcome.unwrap(),
    }
}

#[track_caller]
fn assert_same(tiled: &Results, whole: &Results, case: &str) {
    assert!(tiled.names().eq(whole.names()), "{case}");
    for name in whole.names() {
        let [actual, expected] = [tiled, whole].map(|results| results.get(name).unwrap());
        assert_eq!(
            actual.shape().unwrap(),
            expected.shape().unwrap(),
            "{name} of {case}"
        );
        let [actual, expected] = [tiled, whole].map(|results| numbers(results, name));
        if name == "sum" {
            assert_close(&actual, &expected);
        } else if let Some(index) =
            (0..actual.len()).find(|&index| actual[index].to_bits() != expected[index].to_bits())
        {
            panic!(
                "{name}[{index}] is {}, not {}, in {} tiles of {case}",
                actual[index],
                expected[index],
                tiled.stats().tiles
            );
        }
    }
}

#[test]
fn random_pipelines_give_the_same_bits_in_tiles() {
    let (first, count) = (setting("KERNBIND_SEED", 0), setting("KERNBIND_KERNELS", 6));
    on_each_device(|device| {
        let mut cut = 0;
        for seed in first..first + count {
            let mut dice = Rng::with_seed(seed);
            let size = match seed % 2 {
                0 => [dice.usize(150..330), dice.usize(130..260), 1],
                _ => [dice.usize(40..90), dice.usize(30..70), dice.usize(25..60)],
            };
            let (steps, text) = Writer {
                random: dice.fork(),
                size,
            }
            .steps(3, true);
            let input = |name: &str, [x, y, z]: [usize; 3]| {
                let data = floats(&[z, y, x], &random(seed + name.len() as u64, x * y * z));
                data.into_volume([1.0; 3], [0.0; 3]).unwrap().named(name)
            };
            let mut inputs = vec![input("v", size)];
            inputs.extend(text.contains("&w").then(|| input("w", size)));
            inputs.extend(
                text.contains("coarse")
                    .then(|| input("coarse", size.map(|side| side.div_ceil(2)))),
            );
            let whole = steps.run(device, inputs.clone()).unwrap();
            let bytes = 4 * size.iter().product::<usize>() as u64;
            let tiled = in_tiles(device, &steps, &inputs, dice.u64(bytes / 8..bytes));
            assert_same(
                &tiled,
                &whole,
                &format!("KERNBIND_SEED={seed}, on {size:?}:\n{text}"),
            );
            cut += u64::from(tiled.stats().tiles > 1);
        }
        assert!(4 * cut >= 3 * count, "only {cut} of {count} ran in tiles");
    });
}

#[test]
fn built_ins_and_layers_give_the_same_bits_in_tiles() {
    let picture = floats(&[170, 230, 3], &random(1, 170 * 230 * 3))
        .into_image()
        .unwrap();
    let heights = floats(&[170, 230], &random(2, 170 * 230));
    let open = |name: &str| Pipeline::open(name).unwrap();
    let sized = |size: &str| {
        let mut steps = open("resize");
        steps.settings.size = Some(size.parse().unwrap());
        steps
    };
    let swirl = pipeline(
        "#bind layer src border=MIRROR\n#bind layer &!dst
         @KERNEL { @dst = @src.imageSample(@P + 0.02f * sin(9 * @P.yx)) + @src.dCdx; }",
    );
    let on_picture = [
        open("blur"),
        open("box"),
        open("median"),
        open("gaussian"),
        open("histogram"),
        sized("150x100"),
        sized("400x300"),
        swirl,
        pipeline(
            "#bind layer &src border=WRAP\n@KERNEL { @src += @src.bufferIndex(@ixy + (int2)(-1, 3)); }",
        ),
    ];
    let on_heights = [open("hillshade"), open("normalize")];
    on_each_device(|device| {
        for (all, input) in [(&on_picture[..], &picture), (&on_heights, &heights)] {
            for steps in all {
                let (name, inputs) = (
                    format!("{:?}", Vec::from_iter(steps.step_names())),
                    [input.clone()],
                );
                let tiled = in_tiles(device, steps, &inputs, 60_000);
                assert!(tiled.stats().tiles > 1, "{name}");
                assert_same(&tiled, &steps.run(device, inputs).unwrap(), &name);
            }
        }
    });
}

#[test]
fn points_give_the_same_bits_in_tiles() {
    let points = floats(&[50_000, 3], &random(5, 150_000));
    let inputs = [points.into_mesh(vec![0], Vec::new()).unwrap()];
    let steps = pipeline(
        "#bind point &P float3\n#bind point &!n int\n@KERNEL { @P += @P.getAt(@elemnum - 2); @n = @elemnum + @P.len; }",
    );
    on_each_device(|device| {
        let [tiled, whole] = [
            in_tiles(device, &steps, &inputs, 200_000),
            steps.run(device, inputs.clone()).unwrap(),
        ];
        assert!(tiled.stats().tiles > 1);
        assert_same(&tiled, &whole, "points");
        assert!(
            tiled
                .mesh()
                .unwrap()
                .get("P")
                .unwrap()
                .to_vec::<f64>()
                .unwrap()
                == numbers(&whole, "P")
        );
    });
}

#[test]
fn iterations_stop_for_all_tiles_together() {
    let mut steps = pipeline(
        "#bind volume &v float\n#bind detail &!done int
         @KERNEL { @v = fmax(@v, @v.getAt(@ix - 1, @iy, 0)); if (@ix == 9 && @v == 2) atomic_or(@done.data, 1); }",
    );
    steps.set_iterations(100).settings.until = Some("done".to_owned());
    let mut heights = random(3, 200 * 200);
    heights[150 * 200] = 2.0;
    let inputs = [floats(&[200, 200], &heights)];
    on_each_device(|device| {
        let tiled = in_tiles(device, &steps, &inputs, 80_000);
        assert!(tiled.stats().tiles > 9);
        assert_eq!(
            numbers(&tiled, "v")
                .iter()
                .filter(|&&height| height == 2.0)
                .count(),
            10
        );
    });
}

#[test]
fn a_reach_without_bound_is_told_with_its_line() {
    let mut steps = pipeline(
        "#bind volume &v float\n@KERNEL {\n    const int far = @v * 1000;\n    @v = @v.getAt(@ix + far, @iy - far, 0);\n}",
    );
    steps.settings.memory = Some(100_000);
    on_each_device(|device| {
        let error = steps
            .run(device, [floats(&[300, 300], &random(4, 90_000))])
            .unwrap_err()
            .to_string();
        for phrase in ["may reach any element of `v`", "kernel:4:", "clamp("] {
            assert!(error.contains(phrase), "{error}");
        }
    });
}
