//! Float atomics under contention, and reductions over groups of any shape.

use bytemuck::cast_slice;
use kernbind_runtime::Range;

use crate::harness::{targets, targets_at_both_precisions, values};

const SOURCE: &str = include_str!("atomics.cl");

/// Whole numbers, whose sums are exact in any order.
fn numbers(count: usize, low: i16, high: i16) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.i16(low..high).into()).collect()
}

fn summary(numbers: &[f32]) -> [f32; 3] {
    let present = || numbers.iter().copied().filter(|number| !number.is_nan());
    [
        present().sum(),
        present().fold(f32::MAX, f32::min),
        present().fold(f32::MIN, f32::max),
    ]
}

#[test]
fn no_update_is_lost() {
    const COUNT: usize = 63 * 79;
    let start = [0.0, f32::INFINITY, f32::NEG_INFINITY, 0.0, 0.0];
    for target in targets() {
        let program = target.build(SOURCE);
        for (low, high) in [(-3000, 3000), (-3000, -5), (5, 3000)] {
            let mut input = numbers(COUNT, low, high);
            input[7..9].copy_from_slice(&[f32::NAN, -f32::NAN]);
            for name in ["in_global", "in_local"] {
                let range = Range::new(&[COUNT]).group(&[63]);
                let results = values::<f32>(
                    &target.run(
                        &program,
                        name,
                        range,
                        &[cast_slice(&start), cast_slice(&input)],
                    )[0],
                );
                assert_eq!(results[..3], summary(&input), "{target}: {name}");
                if name == "in_global" {
                    assert_eq!(results[3], (COUNT * (COUNT - 1) / 2) as f32, "{target}");
                }
            }
        }
    }
}

#[test]
fn doubles_keep_their_precision() {
    for target in targets_at_both_precisions()
        .iter()
        .filter(|target| target.precision == 64)
    {
        let after = target.run(
            &target.build(SOURCE),
            "in_doubles",
            Range::new(&[1001]),
            &[&[0; 8]],
        );
        assert_eq!(
            values::<f64>(&after[0]),
            [1001.0 * (1.0 + 0.5f64.powi(30))],
            "{target}"
        );
    }
}

#[test]
fn every_item_gets_its_groups_result() {
    for target in targets() {
        let program = target.build(SOURCE);
        for shape in [[1, 1], [7, 3], [37, 5]] {
            let count = shape[0] * shape[1];
            let input = numbers(count, -3000, 3000);
            let after = target.run(
                &program,
                "reduce",
                Range::new(&shape).group(&shape),
                &[&vec![0; 20 * count], cast_slice(&input)],
            );
            let [sum, least, most] = summary(&input);
            assert_eq!(
                values::<f32>(&after[0]),
                [sum, least, most, least, count as f32].repeat(count),
                "{target}"
            );
        }
    }
}
