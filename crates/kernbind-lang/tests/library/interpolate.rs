//! Blends and range mappings, called with the mixed argument types that people write.

use kernbind_runtime::Range;

use crate::harness::{Case, random_rows, targets, targets_at_both_precisions, values};
use crate::vectors::{map, zip};

fn lerp(a: f64, b: f64, t: f64) -> f64 {
    a + (b - a) * t
}

fn saturate(x: f64) -> f64 {
    x.clamp(0.0, 1.0)
}

/// A cubic Hermite curve with central differences for slopes.
fn hermite(v: &[f64], t: f64) -> f64 {
    let (start, end) = ((v[2] - v[0]) / 2.0, (v[3] - v[1]) / 2.0);
    lerp(v[1], v[2], t * t * (3.0 - 2.0 * t)) + start * t * (1.0 - t) * (1.0 - t)
        - end * t * t * (1.0 - t)
}

const CASES: &[Case] = &[
    ("lerp(F(0), F(1), F(2))", |v| vec![lerp(v[0], v[1], v[2])]),
    ("lerp(0, 10, F(0))", |v| vec![10.0 * v[0]]),
    ("lerp(F3(0), F3(3), 0.25)", |v| {
        zip(&v[..3], &v[3..], |a, b| lerp(a, b, 0.25))
    }),
    ("lerp(R3(0), R3(3), F(6))", |v| {
        zip(&v[..3], &v[3..], |a, b| lerp(a, b, v[6]))
    }),
    ("lerp(F2(0), 1, F2(2))", |v| {
        zip(&v[..2], &v[2..], |a, t| lerp(a, 1.0, t))
    }),
    ("lerp(F4(0), F4(4), F(0))", |v| {
        zip(&v[..4], &v[4..], |a, b| lerp(a, b, v[0]))
    }),
    ("fit(F(0), 0, 1, 0.5, 2)", |v| {
        vec![lerp(0.5, 2.0, saturate(v[0]))]
    }),
    ("fit(F(0), 1, -1, F(1), F(2))", |v| {
        vec![lerp(v[1], v[2], saturate((1.0 - v[0]) / 2.0))]
    }),
    ("fit(F(0), F(1), F(1), 2, 4)", |_| vec![3.0]),
    ("fit(3, 0, 4, 0, 1)", |_| vec![0.75]),
    ("fit(R3(0), 0, 2, 0.5, 2)", |v| {
        map(&v[..3], |x| lerp(0.5, 2.0, saturate(x / 2.0)))
    }),
    ("fit(F(0), 0, 1, F3(1), F3(4))", |v| {
        zip(&v[1..4], &v[4..], |a, b| lerp(a, b, saturate(v[0])))
    }),
    ("fit(F2(0), 1, (float2)(1, 2), 0, 1)", |v| {
        vec![0.5, saturate(v[1] - 1.0)]
    }),
    ("efit(F(0), 0, 0.5, 1, 2)", |v| vec![1.0 + 2.0 * v[0]]),
    ("efit(F4(0), 0, 0.5, 1, 2)", |v| {
        map(&v[..4], |x| 1.0 + 2.0 * x)
    }),
    ("fit01(F(0), -1, F(1))", |v| {
        vec![lerp(-1.0, v[1], saturate(v[0]))]
    }),
    ("fit01(F3(0), 2, 3)", |v| {
        map(&v[..3], |x| 2.0 + saturate(x))
    }),
    ("smootherstep(0, 2, F(0))", |v| {
        map(&[saturate(v[0] / 2.0)], |t| {
            6.0 * t.powi(5) - 15.0 * t.powi(4) + 10.0 * t.powi(3)
        })
    }),
    ("catmull_rom(F(0), F(1), F(2), F(3), F(4) / 2)", |v| {
        vec![hermite(v, v[4] / 2.0)]
    }),
    ("catmull_rom((float3)F(0), F(1), F(2), F(3), 0.25)", |v| {
        vec![hermite(v, 0.25); 3]
    }),
];

#[test]
fn blends_match_their_formulas() {
    for target in targets_at_both_precisions() {
        target.check(CASES, &random_rows(301, 8, -2.0, 2.0), 1e-5);
    }
}

#[test]
fn tables_are_clamped_and_scalars_load_and_store() {
    let source = "
        constant float ramp[] = {1, 3, 2, 5, 7, 4};
        kernel void sample(global float *out, global float *table) {
            float t[] = {-1, 0.1f, 0.5f, 1, 9, NAN};
            for (int i = 0; i < 6; i++) out[i] = lerpConstant(ramp, 6, t[i]);
            out[6] = lerpConstant(table, 1, 0.5);
            out[7] = lerpConstant(table, 0, 0.5);
            vstore3(lerpConstant3(ramp, 2, 0.25), 0, out + 8);
        }";
    let expected = [1.0, 2.0, 3.5, 4.0, 4.0, 1.0, 8.0, 0.0, 2.0, 4.0, 2.5];
    for target in targets() {
        let after = target.run(
            &target.build(source),
            "sample",
            Range::new(&[1]),
            &[&[0xff; 44], &8f32.to_ne_bytes()],
        );
        assert_eq!(values::<f32>(&after[0]), expected, "{target}");
    }
}
