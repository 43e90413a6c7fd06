//! The CPU's overloads of OpenCL's functions mean what the device's own do.

use crate::elementary::{special_values, ulp_error};
use crate::harness::{Target, cpu_targets, random_rows};

/// Calls whose results OpenCL defines for any argument. `#` stands for the vectors' size.
const EVERYWHERE: &str = "floor(F#(0)); ceil(F#(0)); trunc(F#(0)); rint(F#(0)); round(F#(0)); fabs(F#(0)); \
    sqrt(F#(0)); copysign(F#(0), F#(4)); step(F#(0), F#(4)); step(0.5f, F#(4)); fma(F#(0), F#(4), F#(8)); \
    select(F#(0), F#(4), as_int#(F#(8))); abs(as_int#(F#(0))); convert_float#(as_int#(F#(0))); \
    convert_float#(as_uint#(F#(0))); min(as_int#(F#(0)), as_int#(F#(4))); max(as_int#(F#(0)), 7); \
    clamp(as_int#(F#(0)), -3, 1 << 30); (int#)any(as_int#(F#(0))); (int#)all(as_int#(F#(0))); vload#(row, in)";

/// Calls that are compared on ordinary numbers.
const ORDINARY: &str = "sign(F#(0)); rsqrt(fabs(F#(0))); sin(F#(0)); cos(F#(0)); tan(F#(0)); asin(F#(0) / 4); \
    acos(F#(0) / 4); atan(F#(0)); exp(F#(0)); exp2(F#(0)); exp10(F#(0)); log(F#(0)); log2(F#(0)); log10(F#(0)); \
    cbrt(F#(0)); native_sin(F#(0)); native_cos(F#(0)); native_exp(F#(0)); native_log(F#(0)); atan2(F#(0), F#(4)); \
    hypot(F#(0), F#(4)); pow(F#(0), F#(4)); pow(F#(0), 2); powr(F#(0), F#(4)); native_powr(F#(0), F#(4)); \
    pown(F#(0), convert_int#(F#(4))); fmin(F#(0), F#(4)); fmin(F#(0), 1); fmax(F#(0), F#(4)); fmax(F#(0), 1); \
    min(F#(0), F#(4)); min(F#(0), 1); max(F#(0), F#(4)); max(F#(0), 0.5); clamp(F#(0), 0, 1); \
    clamp(F#(0), F#(4), F#(4) + 1); smoothstep(-1, 2, F#(0)); smoothstep(F#(4), F#(4) + 2, F#(0)); \
    mix(F#(0), F#(4), F#(8)); mix(F#(0), F#(4), 0.25); mad(F#(0), F#(4), F#(8)); (float#)dot(F#(0), F#(4)); \
    (float#)length(F#(0)); (float#)fast_length(F#(0)); (float#)distance(F#(0), F#(4)); \
    (float#)fast_distance(F#(0), F#(4)); normalize(F#(0)); fast_normalize(F#(0)); convert_int#(F#(0)); \
    convert_int#_sat(F#(0) * 1e9f); convert_int#_rte(F#(0)); convert_int#_rtn(F#(0)); \
    convert_float#(convert_uchar#_sat(F#(0) * 99)); convert_uchar#_sat_rte(F#(0) * 99)";

fn compare(calls: &str, others: &[(&str, usize)], rows: &[Vec<f32>], agree: fn(f64, f64) -> bool) {
    let sized: Vec<_> = (2..=4)
        .flat_map(|size| {
            calls
                .split("; ")
                .map(move |call| (call.replace('#', &size.to_string()), size))
        })
        .collect();
    let expressions: Vec<_> = sized
        .iter()
        .map(|(text, size)| (text.as_str(), *size))
        .chain(others.iter().copied())
        .collect();
    for target in cpu_targets() {
        let ours = target.evaluate(&expressions, rows);
        let theirs = Target {
            cpu: false,
            ..target.clone()
        }
        .evaluate(&expressions, rows);
        for (((text, _), ours), theirs) in expressions.iter().zip(ours).zip(theirs) {
            for ((row, ours), theirs) in rows.iter().zip(ours).zip(theirs) {
                let same = ours
                    .iter()
                    .zip(&theirs)
                    .all(|(&ours, &theirs)| agree(ours, theirs));
                assert!(
                    same,
                    "{target}: {text} on {row:?} gave {ours:?}, not {theirs:?}"
                );
            }
        }
    }
}

fn special_rows() -> Vec<Vec<f32>> {
    let (values, mut random) = (special_values(), fastrand::Rng::with_seed(2));
    (0..2001)
        .map(|_| {
            (0..12)
                .map(|_| values[random.usize(..values.len())])
                .collect()
        })
        .collect()
}

#[test]
fn special_values_agree() {
    compare(EVERYWHERE, &[], &special_rows(), |ours, theirs| {
        ulp_error(ours, theirs) == 0.0
    });
}

#[test]
fn ordinary_values_agree() {
    let others = [
        ("cross(F3(0), F3(4))", 3),
        ("(float4)(fract(F2(0), &s2), s2)", 4),
        ("fract(F3(0), s3) + 8 * s3[0]", 3),
        ("clamp(F16(0), 0, 1)", 16),
        ("min((uint2)(row, 9), 5u)", 2),
    ];
    compare(
        ORDINARY,
        &others,
        &random_rows(101, 16, -3.0, 3.0),
        |ours, theirs| {
            (ours.is_nan() && theirs.is_nan())
                || (ours - theirs).abs() <= 1e-5 * theirs.abs().max(1.0)
        },
    );
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    let rows = special_rows();
    for target in cpu_targets() {
        let results = target.evaluate(
            &[
                ("length(F3(0))", 1),
                ("normalize(F3(0))", 3),
                ("fract(F(0), s)", 1),
            ],
            &rows,
        );
        for (index, row) in rows.iter().enumerate() {
            let vector = crate::harness::widen(&row[..3]);
            let length = crate::vectors::length(&vector);
            let unbounded = |x: f64| if x.is_infinite() { x.signum() } else { x * 0.0 };
            let direction = match length {
                0.0 => vector.clone(),
                f64::INFINITY => crate::vectors::unit(&crate::vectors::map(&vector, unbounded)),
                _ => crate::vectors::unit(&vector),
            };
            let fraction = match vector[0] {
                x if x == 0.0 || x.is_infinite() => 0f64.copysign(x),
                x => (x - x.floor()).clamp(0.0, 1f32.next_down().into()),
            };
            let expected = [length].into_iter().chain(direction).chain([fraction]);
            let got = results.iter().flat_map(|result| &result[index]);
            for (&got, expected) in got.zip(expected) {
                assert!(
                    ulp_error(got, expected) <= 3.0,
                    "{target}: {vector:?} gave {got}, not {expected}"
                );
            }
        }
    }
}
