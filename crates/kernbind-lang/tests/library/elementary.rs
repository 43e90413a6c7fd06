//! The CPU's elementary functions keep OpenCL's error bounds and special values.

use crate::harness::cpu_targets;

/// An expression, its bound in units in the last place, and its exact value.
type Bounded = (&'static str, f64, fn(f64, f64) -> f64);

const FUNCTIONS: &[Bounded] = &[
    ("sin(F(0))", 4.0, |x, _| x.sin()),
    ("cos(F(0))", 4.0, |x, _| x.cos()),
    ("tan(F(0))", 5.0, |x, _| x.tan()),
    ("asin(F(0))", 4.0, |x, _| x.asin()),
    ("acos(F(0))", 4.0, |x, _| x.acos()),
    ("atan(F(0))", 5.0, |x, _| x.atan()),
    ("exp(F(0))", 3.0, |x, _| x.exp()),
    ("exp2(F(0))", 3.0, |x, _| x.exp2()),
    ("exp10(F(0))", 3.0, |x, _| 10f64.powf(x)),
    ("log(F(0))", 3.0, |x, _| x.ln()),
    ("log2(F(0))", 3.0, |x, _| x.log2()),
    ("log10(F(0))", 3.0, |x, _| x.log10()),
    ("cbrt(F(0))", 2.0, |x, _| x.cbrt()),
    ("atan2(F(0), F(1))", 6.0, f64::atan2),
    ("hypot(F(0), F(1))", 4.0, f64::hypot),
    ("pow(F(0), F(1))", 16.0, f64::powf),
    ("powr(F(0), F(1))", 16.0, |x, y| (y * x.ln()).exp()),
    (
        "pown(F(0), convert_int_sat(F(1) == F(1) ? F(1) : 0))",
        16.0,
        |x, y| x.powf(f64::from(y as i32)),
    ),
];

/// The values at which something changes, with both signs.
pub fn special_values() -> Vec<f32> {
    let plain = [
        0.0, 1e-45, 1e-40, 1e-30, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 1e30,
    ];
    let limits = [
        f32::MIN_POSITIVE,
        1f32.next_down(),
        1f32.next_up(),
        16_777_215.0,
        16_777_216.0,
        f32::MAX,
    ];
    plain
        .into_iter()
        .chain(limits)
        .chain([f32::INFINITY, f32::NAN])
        .flat_map(|x| [x, -x])
        .collect()
}

fn arguments() -> Vec<Vec<f32>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rows = Vec::new();
    for x in special_values() {
        rows.extend(special_values().into_iter().map(|y| vec![x, y]));
    }
    // The floats that lie nearest to multiples of pi / 2, and the ends of each range of the reduction.
    let hard = [
        0x6f79_be45,
        0x6ff9_be45,
        0x50a3_e87f,
        0x5123_e87f,
        0x437c_e5f1,
        0x53b1_46a6,
        0x6589_8498,
        0x7758_4625,
    ];
    let ends = [47, 74, 101]
        .into_iter()
        .flat_map(|power| [0, 1].map(|below| ((127 + power) << 23) - below));
    rows.extend(
        hard.into_iter()
            .chain(ends)
            .map(|bits| vec![f32::from_bits(bits), 1.0]),
    );
    for step in 0..10_000 {
        let mut between = |low: f32, high: f32| low + (high - low) * random.f32();
        let near_one = 1.0 + between(-1.0, 1.0) * between(-20.0, 0.0).exp2();
        rows.push(vec![between(-1.0, 1.0), between(-1.0, 1.0)]);
        rows.push(vec![between(-155.0, 130.0), between(-20.0, 20.0).round()]);
        rows.push(vec![
            (f64::from(step) * std::f64::consts::FRAC_PI_2) as f32,
            between(-8.0, 8.0),
        ]);
        rows.push(vec![near_one, between(-150.0, 128.0) / near_one.log2()]);
        rows.push(vec![
            f32::from_bits(random.u32(..)),
            random.f32() * 2.0 - 1.0,
        ]);
        rows.push(vec![
            f32::from_bits(random.u32(..)),
            f32::from_bits(random.u32(..)),
        ]);
    }
    rows
}

/// How far `got` is from `exact`, in units of the last place of a float. A wrong special value is infinitely far.
pub fn ulp_error(got: f64, exact: f64) -> f64 {
    let overflow = 2f64.powi(128);
    if got.is_nan() || exact.is_nan() {
        return if got.is_nan() == exact.is_nan() {
            0.0
        } else {
            f64::INFINITY
        };
    }
    if got.is_sign_negative() != exact.is_sign_negative()
        || ((exact == 0.0 || exact.is_infinite()) && got != exact)
    {
        return f64::INFINITY;
    }
    let [got, exact] = [got, exact].map(|value| value.abs().min(overflow));
    (got - exact).abs() / (exact.log2().floor().clamp(-126.0, 127.0) - 23.0).exp2()
}

#[test]
fn errors_stay_within_the_bounds_of_opencl() {
    let rows = arguments();
    let expressions: Vec<_> = FUNCTIONS.iter().map(|&(text, ..)| (text, 1)).collect();
    for target in cpu_targets() {
        let mut faults = Vec::new();
        for (&(text, bound, exact), results) in
            FUNCTIONS.iter().zip(target.evaluate(&expressions, &rows))
        {
            let errors = rows.iter().zip(&results).map(|(row, got)| {
                (
                    ulp_error(got[0], exact(row[0].into(), row[1].into())),
                    row,
                    got,
                )
            });
            let (error, row, got) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            let line = format!("{text}: {error:.2} ulp at {row:?}, which gave {got:?}");
            println!("{line}");
            faults.extend((error > bound).then_some(line));
        }
        assert!(faults.is_empty(), "{target}: {faults:#?}");
    }
}

#[test]
fn round_numbers_come_out_exactly() {
    let rows: Vec<_> = (0..=10)
        .map(|n| vec![n as f32, 10f64.powi(n) as f32])
        .collect();
    for target in cpu_targets() {
        target.check(
            &[
                ("pow(3.0f, F(0))", |v| vec![3f64.powi(v[0] as i32)]),
                ("pow(-F(0), 3)", |v| vec![-v[0].powi(3)]),
                ("log2(exp2(F(0)))", |v| vec![v[0]]),
                ("log10(F(1))", |v| vec![v[0]]),
                ("cbrt(F(0) * F(0) * F(0))", |v| vec![v[0]]),
                (
                    "(float3)(cos(F(0) * 0), exp(F(0) * 0), sin(F(0) * 0 + M_PI_2_F))",
                    |_| vec![1.0; 3],
                ),
            ],
            &rows,
            0.0,
        );
    }
}
