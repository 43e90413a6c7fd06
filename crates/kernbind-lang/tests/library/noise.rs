//! Noise, against sums over a cell's corners in doubles, with slopes by finite differences.

use crate::harness::{Case, Target, random_rows, targets, widen};
use crate::random::{hash, scramble, units};
use crate::vectors::{dot, length, map, subtract, zip};

fn key(cell: &[f64]) -> u32 {
    let factors = [0x8da6_b343_u32, 0xd816_3841, 0xcb1a_b31f, 0x9e37_79b1];
    let keys = cell
        .iter()
        .zip(factors)
        .map(|(&plane, factor)| (plane as i32 as u32).wrapping_mul(factor));
    keys.fold(0, |sum, key| sum.wrapping_add(key ^ (key >> 15)))
}

/// The cells from `first` to `first + span - 1` away from that of `p`, along each axis.
fn cells(p: &[f64], first: i32, span: i32) -> impl Iterator<Item = Vec<f64>> {
    (0..span.pow(p.len() as u32)).map(move |index| {
        (0..)
            .zip(p)
            .map(|(axis, x)| x.floor() + f64::from(first + index / span.pow(axis) % span))
            .collect()
    })
}

fn blend_corners(p: &[f64], value: impl Fn(&[f64]) -> f64) -> f64 {
    let fade = |t: f64| 6.0 * t.powi(5) - 15.0 * t.powi(4) + 10.0 * t.powi(3);
    let weight = |corner: &[f64]| {
        zip(p, corner, |x, at| fade(1.0 - (x - at).abs()))
            .iter()
            .product::<f64>()
    };
    cells(p, 0, 2)
        .map(|corner| weight(&corner) * value(&corner))
        .sum()
}

fn gradient_noise(p: &[f64], field: u32) -> f64 {
    let (steep, gentle) = [(1.3065, 0.5411), (0.9649, 0.0), (0.6507, 0.0)][p.len() - 2];
    blend_corners(p, |corner| {
        let bits = scramble(key(corner).wrapping_add(hash(&[field])));
        let level = ((bits >> 16) as usize * p.len()) >> 16;
        let slope = |axis: usize| {
            (if axis == level { gentle } else { steep })
                * f64::from(1 - 2 * (bits >> axis & 1) as i32)
        };
        dot(
            &(0..p.len()).map(slope).collect::<Vec<_>>(),
            &subtract(p, corner),
        )
    })
}

fn slope(p: &[f64], field: u32, axis: usize) -> f64 {
    let moved = |step: f64| {
        let mut point = p.to_vec();
        point[axis] += step;
        gradient_noise(&point, field)
    };
    (moved(1e-6) - moved(-1e-6)) / 2e-6
}

fn with_slopes(p: &[f64], field: u32) -> Vec<f64> {
    [gradient_noise(p, field)]
        .into_iter()
        .chain((0..p.len()).map(|axis| slope(p, field, axis)))
        .collect()
}

fn curl(p: &[f64]) -> Vec<f64> {
    [(1, 2), (2, 0), (0, 1)]
        .map(|(i, j)| slope(p, j as u32, i) - slope(p, i as u32, j))
        .to_vec()
}

fn cell_noise(p: &[f64], count: usize) -> Vec<f64> {
    units(hash(&[key(&map(p, f64::floor))]), count)
}

/// The sites up to `reach` cells away, nearest first, as distance, value and position.
fn sites(p: &[f64], reach: i32) -> Vec<Vec<f64>> {
    let jitter = if p.len() == 2 { 0.4 } else { 0.45 };
    let site = |cell: Vec<f64>| {
        let bits = hash(&[key(&cell)]);
        let offset = |axis: u32| (f64::from(bits >> (10 * axis) & 1023) / 511.5 - 1.0) * jitter;
        let position: Vec<_> = (0..)
            .zip(&cell)
            .map(|(axis, plane)| plane + 0.5 + offset(axis))
            .collect();
        [
            vec![length(&subtract(p, &position))],
            units(hash(&[bits]), 1),
            position,
        ]
        .concat()
    };
    let mut sites: Vec<_> = cells(p, -reach, 2 * reach + 1).map(site).collect();
    sites.sort_by(|a, b| a[0].total_cmp(&b[0]));
    sites
}

fn two_nearest(p: &[f64], reach: i32) -> Vec<f64> {
    sites(p, reach)[..2].iter().map(|site| site[0]).collect()
}

fn octaves(p: &[f64], count: i32, lacunarity: f64, gain: f64, shape: fn(f64) -> f64) -> Vec<f64> {
    let octave = |n: i32| {
        let point = zip(p, &[0.382, 0.618, 0.786], |x, shift| {
            x * lacunarity.powi(n) + shift * f64::from(n)
        });
        gain.powi(n) * shape(gradient_noise(&point, n as u32))
    };
    vec![(0..count).map(octave).sum::<f64>() / (0..count).map(|n| gain.powi(n)).sum::<f64>()]
}

fn ridge(noise: f64) -> f64 {
    (1.0 - noise.abs()).powi(2)
}

fn mx_fractal(p: &[f64]) -> Vec<f64> {
    [0, 1]
        .map(|field| gradient_noise(p, field) + 0.25 * gradient_noise(&map(p, |x| 2.0 * x), field))
        .to_vec()
}

/// One noise in 0..1, then two, three and four.
fn gx_noises(p: &[f64]) -> Vec<f64> {
    let fields = (1..=4).flat_map(|count| 0..count);
    fields
        .map(|field| 0.5 + 0.5 * gradient_noise(p, field))
        .collect()
}

fn plane_curl(p: &[f64]) -> Vec<f64> {
    vec![slope(p, 0, 1), -slope(p, 0, 0)]
}

const CASES: &[Case] = &[
    ("gradient_noise(F2(0))", |p| {
        vec![gradient_noise(&p[..2], 0)]
    }),
    ("gradient_noise(F3(0))", |p| {
        vec![gradient_noise(&p[..3], 0)]
    }),
    ("gradient_noise(F4(0))", |p| vec![gradient_noise(p, 0)]),
    (
        "s[0] = gradient_noise(F2(0), &s2), (float3)(s[0], s2)",
        |p| with_slopes(&p[..2], 0),
    ),
    (
        "s[0] = gradient_noise(F3(0), s3), (float4)(s[0], s3[0])",
        |p| with_slopes(&p[..3], 0),
    ),
    ("value_noise(F2(0))", |p| {
        vec![blend_corners(&p[..2], |corner| cell_noise(corner, 1)[0])]
    }),
    ("value_noise(F3(0))", |p| {
        vec![blend_corners(&p[..3], |corner| cell_noise(corner, 1)[0])]
    }),
    ("cell_noise(F2(0))", |p| cell_noise(&p[..2], 1)),
    ("cell_noise(F3(0))", |p| cell_noise(&p[..3], 1)),
    ("cellular_noise(F2(0))", |p| two_nearest(&p[..2], 1)),
    ("cellular_noise(F3(0))", |p| two_nearest(&p[..3], 1)),
    (
        "(float3)(cellular_value(F2(0)), cellular_site(F2(0)))",
        |p| sites(&p[..2], 2)[0][1..].to_vec(),
    ),
    (
        "(float4)(cellular_value(F3(0)), cellular_site(F3(0)))",
        |p| sites(&p[..3], 2)[0][1..].to_vec(),
    ),
    ("fractal_noise(F2(0), 3)", |p| {
        octaves(&p[..2], 3, 2.0, 0.5, |n| n)
    }),
    ("fractal_noise(F3(0), 2 + (F(0) > 0), 1.5, 0.75)", |p| {
        octaves(&p[..3], 2 + i32::from(p[0] > 0.0), 1.5, 0.75, |n| n)
    }),
    ("fractal_noise(F2(0), 0)", |_| vec![0.0]),
    ("ridged_noise(F2(0), 2, 3, 0.25)", |p| {
        octaves(&p[..2], 2, 3.0, 0.25, ridge)
    }),
    ("ridged_noise(F3(0), 2)", |p| {
        octaves(&p[..3], 2, 2.0, 0.5, ridge)
    }),
    ("curl_noise(F2(0))", |p| plane_curl(&p[..2])),
    ("curl_noise(F3(0))", |p| curl(&p[..3])),
    ("curl_noise(F4(0))", curl),
    (
        "periodic_noise(F2(0), (int2)(3, 0)) - periodic_noise(F2(0) + (float2)(6, 0), (int2)(3, 0))",
        |_| vec![0.0],
    ),
    (
        "periodic_noise(F3(0), 2) - periodic_noise(F3(0) - (float3)(2, 4, -2), 2)",
        |_| vec![0.0],
    ),
    ("periodic_noise(fabs(F3(0)), 9)", |p| {
        vec![gradient_noise(&map(&p[..3], f64::abs), 0)]
    }),
];

const HOUDINI_NAMES: &[Case] = &[
    (
        "(float2)(xnoise3(0, F3(0)), xnoise4(in, F4(0))) * 2 - 1",
        |p| vec![gradient_noise(&p[..3], 0), gradient_noise(p, 0)],
    ),
    (
        "xnoise3d(in, F3(0), s, s + 1, s + 2, s + 3), (float4)(s[0] - 0.5f, s[1], s[2], s[3]) * 2",
        |p| with_slopes(&p[..3], 0),
    ),
    (
        "xnoise3d(0, F3(0), s3, s3 + 1, s3 + 2, s3 + 3), (float4)(s3[0].z - 0.5f, s3[1].z, s3[2].z, s3[3].z) * 2",
        |p| with_slopes(&p[..3], 2),
    ),
    ("curlxnoise3(0, F3(0)) * 2", |p| curl(&p[..3])),
    ("curlxnoise4(0, F4(0)) * 2", curl),
    (
        "s[0] = mx_floorfrac(F(0), &whole), (float2)(s[0], whole)",
        |p| vec![p[0] - p[0].floor(), p[0].floor()],
    ),
    ("mx_perlin_noise_float_2(F2(0), 0)", |p| {
        vec![gradient_noise(&p[..2], 0)]
    }),
    (
        "mx_perlin_noise_float_2(F2(0), (int2)2) - mx_perlin_noise_float_2(F2(0) + 2, (float2)2)",
        |_| vec![0.0],
    ),
    ("mx_perlin_noise_float_3(F3(0))", |p| {
        vec![gradient_noise(&p[..3], 0)]
    }),
    ("mx_cell_noise_float_1(F(0), 3)", |p| {
        cell_noise(&[p[0].rem_euclid(3.0)], 1)
    }),
    ("mx_cell_noise_float_2(F2(0))", |p| cell_noise(&p[..2], 1)),
    ("mx_cell_noise_float_3(F3(0), (int3)0)", |p| {
        cell_noise(&p[..3], 1)
    }),
    ("mx_cell_noise_float3_2(F2(0), (int2)(0, 2))", |p| {
        cell_noise(&[p[0], p[1].rem_euclid(2.0)], 3)
    }),
    ("mx_cell_noise_float3_3(F3(0), (float3)0)", |p| {
        cell_noise(&p[..3], 3)
    }),
    ("mx_fractal_noise_float2(F2(0), 2, 2, 0.25, (int2)0)", |p| {
        mx_fractal(&p[..2])
    }),
    ("mx_fractal_noise_float2(F3(0), 2, 2, 0.25)", |p| {
        mx_fractal(&p[..3])
    }),
    (
        "mx_fractal_noise_float2(F2(0), 2, 2, 0.5, 3) - mx_fractal_noise_float2(F2(0) + 3, 2, 2, 0.5, 3)",
        |_| vec![0.0; 2],
    ),
];

const GX_AND_NODE_NAMES: &[Case] = &[
    (
        "(float16)(VEXgxnoise_2_1(F2(0)), VEXgxnoise_2_2(F2(0)), \
         VEXgxnoise_2_3(F2(0)), VEXgxnoise_2_4(F2(0)), (float3)0, (float3)0)",
        |p| gx_noises(&p[..2]),
    ),
    ("VEXcurlgxnoise2d_2(F2(0)) * 2", |p| plane_curl(&p[..2])),
    (
        "(float16)(VEXgxnoise_3_1(F3(0)), VEXgxnoise_3_2(F3(0)), \
         VEXgxnoise_3_3(F3(0)), VEXgxnoise_3_4(F3(0)), (float3)0, (float3)0)",
        |p| gx_noises(&p[..3]),
    ),
    ("VEXcurlgxnoise2d_3(F3(0)) * 2", |p| plane_curl(&p[..3])),
    ("VEXcurlgxnoise_3(F3(0)) * 2", |p| curl(&p[..3])),
    (
        "(float16)(VEXgxnoise_4_1(F4(0)), VEXgxnoise_4_2(F4(0)), \
         VEXgxnoise_4_3(F4(0)), VEXgxnoise_4_4(F4(0)), (float3)0, (float3)0)",
        gx_noises,
    ),
    ("VEXcurlgxnoise2d_4(F4(0)) * 2", plane_curl),
    ("VEXcurlgxnoise_4(F4(0)) * 2", curl),
    ("mtlx_noise3d_3((float3)(1, 2, 3), F(3), F3(0), 0)", |p| {
        (0..3)
            .map(|field| p[3] + f64::from(field + 1) * gradient_noise(&p[..3], field))
            .collect()
    }),
    (
        "mtlx_noise3d_3(1, 0, F3(0), 2) - mtlx_noise3d_3(1, 0, F3(0) - 2, 2)",
        |_| vec![0.0; 3],
    ),
];

/// Rusticl 25.0 gives 0 or rubbish for the first octave of these. With the count in a variable it gets them right.
const MISCOMPILED_BY_RUSTICL: [&str; 3] = [
    "ridged_noise(F2(0), 2, 3, 0.25)",
    "mx_fractal_noise_float2(F2(0), 2, 2, 0.25, (int2)0)",
    "mx_fractal_noise_float2(F2(0), 2, 2, 0.5, 3) - mx_fractal_noise_float2(F2(0) + 3, 2, 2, 0.5, 3)",
];

fn check(target: &Target, cases: &[Case]) {
    let miscompiles = kernbind_testing::is_faulty_rusticl(&target.device.info().version);
    let (skipped, cases): (Vec<Case>, Vec<Case>) = cases
        .iter()
        .partition(|(text, _)| miscompiles && MISCOMPILED_BY_RUSTICL.contains(text));
    for (text, _) in skipped {
        println!("skipped: {} miscompiles {text}", target.device);
    }
    target.check(&cases, &random_rows(101, 4, -6.0, 6.0), 1e-5);
}

#[test]
fn noises_match_their_definitions() {
    for target in targets() {
        check(&target, CASES);
    }
}

#[test]
fn houdini_names_reach_the_same_noises() {
    for target in targets() {
        check(&target, HOUDINI_NAMES);
        check(&target, GX_AND_NODE_NAMES);
    }
}

#[test]
fn gradient_noise_fills_its_range_and_stays_inside() {
    let mut rows = random_rows(50_001, 4, -1000.0, 1000.0);
    rows.push(vec![1e30, -3e9, 2_147_483_520.0, 0.5]);
    let expression =
        "(float3)(gradient_noise(F2(0)), gradient_noise(F3(0)), gradient_noise(F4(0)))";
    for target in targets() {
        let results = &target.evaluate(&[(expression, 3)], &rows)[0];
        for axis in 0..3 {
            let samples: Vec<_> = results.iter().map(|result| result[axis]).collect();
            let mean = samples.iter().sum::<f64>() / samples.len() as f64;
            assert!(mean.abs() < 0.01, "{target}: the mean is {mean}");
            assert!(samples.iter().all(|value| value.abs() <= 1.0), "{target}");
            assert!(samples.iter().any(|value| value.abs() > 0.6), "{target}");
        }
    }
}

#[test]
fn the_nearest_sites_are_all_but_always_in_neighbouring_cells() {
    for dimensions in [2, 3] {
        let points = random_rows(2001, dimensions, -99.0, 99.0);
        let missed = points
            .iter()
            .map(|point| widen(point))
            .filter(|p| two_nearest(p, 1) != two_nearest(p, 2));
        assert!(missed.count() <= 2);
    }
}
