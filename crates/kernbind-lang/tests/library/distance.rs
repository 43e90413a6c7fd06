//! Distances, against the nearest points of the shapes, found by search where no plain formula gives them.

use crate::harness::{Case, random_rows, targets};
use crate::vectors::{dot, length, map, subtract, unit, zip};

/// Where in 0..1 a convex function is least, by ternary search.
fn least(cost: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..36 {
        let third = (high - low) / 3.0;
        if cost(low + third) < cost(high - third) {
            high -= third
        } else {
            low += third
        }
    }
    low
}

fn gap(a: &[f64], b: &[f64]) -> f64 {
    length(&subtract(a, b))
}

fn between(a: &[f64], b: &[f64], t: f64) -> Vec<f64> {
    zip(a, b, |a, b| a + (b - a) * t)
}

fn on_segment(p: &[f64], a: &[f64], b: &[f64]) -> Vec<f64> {
    between(a, b, least(|t| gap(p, &between(a, b, t))))
}

/// A triangle is a family of segments parallel to one side.
fn on_triangle(p: &[f64], a: &[f64], b: &[f64], c: &[f64]) -> Vec<f64> {
    let nearest = |t: f64| on_segment(p, &between(a, b, t), &between(a, c, t));
    nearest(least(|t| gap(p, &nearest(t))))
}

fn box_distance(p: &[f64], extent: &[f64]) -> f64 {
    let outside = gap(p, &zip(p, extent, |x, limit| x.clamp(-limit, limit)));
    let depth = zip(p, extent, |x, limit| limit - x.abs())
        .into_iter()
        .fold(f64::MAX, f64::min);
    if outside > 0.0 { outside } else { -depth }
}

/// The least of a blend of the two that is rewarded for being even.
fn smooth_min(a: f64, b: f64, width: f64) -> f64 {
    let blend = |t: f64| a + (b - a) * t - width * t * (1.0 - t);
    blend(least(blend))
}

const CASES: &[Case] = &[
    ("closest_on_segment(F2(0), F2(2), F2(4))", |v| {
        on_segment(&v[..2], &v[2..4], &v[4..6])
    }),
    ("closest_on_segment(F3(0), F3(3), F3(6))", |v| {
        on_segment(&v[..3], &v[3..6], &v[6..9])
    }),
    ("closest_on_segment(F3(0), F3(3), F3(3))", |v| {
        v[3..6].to_vec()
    }),
    (
        "distance(F3(0) / 4, closest_on_triangle(F3(0) / 4, F3(3), F3(6), F3(9)))",
        |v| {
            let p = map(&v[..3], |x| x / 4.0);
            vec![gap(&p, &on_triangle(&p, &v[3..6], &v[6..9], &v[9..]))]
        },
    ),
    ("closest_on_triangle(F3(0), F3(3), F3(6), F3(6))", |v| {
        on_segment(&v[..3], &v[3..6], &v[6..9])
    }),
    ("sdf_circle(F2(0), 1)", |v| vec![length(&v[..2]) - 1.0]),
    ("sdf_sphere(F3(0), 1)", |v| vec![length(&v[..3]) - 1.0]),
    ("sdf_box(F2(0), (float2)(0.5f, 0.75f))", |v| {
        vec![box_distance(&v[..2], &[0.5, 0.75])]
    }),
    ("sdf_box(F3(0), 0.75)", |v| {
        vec![box_distance(&v[..3], &[0.75; 3])]
    }),
    ("sdf_round_box(F2(0), 0.75, 0.25)", |v| {
        vec![box_distance(&v[..2], &[0.5; 2]) - 0.25]
    }),
    (
        "sdf_round_box(F3(0), (float3)(0.5f, 0.75f, 1), 0.25)",
        |v| vec![box_distance(&v[..3], &[0.25, 0.5, 0.75]) - 0.25],
    ),
    ("sdf_capsule(F2(0), F2(2), F2(4), 0.5)", |v| {
        vec![gap(&v[..2], &on_segment(&v[..2], &v[2..4], &v[4..6])) - 0.5]
    }),
    ("sdf_capsule(F3(0), F3(3), F3(6), 0.5)", |v| {
        vec![gap(&v[..3], &on_segment(&v[..3], &v[3..6], &v[6..9])) - 0.5]
    }),
    ("sdf_cylinder(F3(0), 0.75, 0.5)", |v| {
        vec![box_distance(&[v[0].hypot(v[2]), v[1]], &[0.75, 0.5])]
    }),
    ("sdf_torus(F3(0), 1, 0.25)", |v| {
        vec![gap(&v[..3], &unit(&[v[0], 0.0, v[2]])) - 0.25]
    }),
    ("sdf_plane(F3(0), F3(3), F3(6))", |v| {
        vec![dot(&subtract(&v[..3], &v[3..6]), &unit(&v[6..9]))]
    }),
    ("smooth_min(F(0), F(1), 0.5)", |v| {
        vec![smooth_min(v[0], v[1], 0.5)]
    }),
    ("smooth_max(F(0), F(1), 0.5)", |v| {
        vec![-smooth_min(-v[0], -v[1], 0.5)]
    }),
    ("smooth_min(F(0), F(0), 0)", |v| vec![v[0]]),
];

#[test]
fn distances_reach_the_nearest_point() {
    for target in targets() {
        target.check(CASES, &random_rows(61, 12, -1.0, 1.0), 1e-5);
    }
}
