//! The built-in kernels that the other modules do not cover.

use kernbind::{Data, Pipeline, Size};

use crate::reference::Grid;
use crate::{assert_close, builtin, floats, numbers, on_each_device, random, result};

#[test]
fn blur_skips_masked_cells() {
    for (size, iterations) in [([67, 35, 1], 7), ([1, 1, 1], 1)] {
        let (height, mask) = (Grid::random(1, size), Grid::random(2, size));
        let mut blur = builtin("blur");
        blur.set_iterations(iterations);
        on_each_device(|device| {
            assert_close(
                &result(blur.run(device, [height.data()])),
                &height.blurred(None, iterations).numbers,
            );
            assert_close(
                &result(blur.run(device, [height.data(), mask.data()])),
                &height.blurred(Some(&mask), iterations).numbers,
            );
        });
    }
}

#[test]
fn blur_treats_each_channel_alone_and_leaves_out_cells_with_no_data() {
    let channels = [3, 4, 5].map(|seed| Grid::random(seed, [9, 5, 1]));
    let interleave = |grids: &[Grid; 3]| {
        (0..135)
            .map(|index| grids[index % 3].numbers[index / 3])
            .collect::<Vec<_>>()
    };
    let expected = interleave(&channels.each_ref().map(|channel| channel.blurred(None, 1)));
    on_each_device(|device| {
        assert_close(
            &result(builtin("blur").run(device, [floats(&[5, 9, 3], &interleave(&channels))])),
            &expected,
        );
        let inputs = [
            floats(&[1, 3], &[1., 4., -9999.]),
            floats(&[1, 3], &[1., 1., 0.]).named("valid"),
        ];
        assert_close(
            &result(builtin("blur").run(device, inputs)),
            &[2., 2.5, -9999.],
        );
    });
}

#[test]
fn grayscale_weighs_the_channels() {
    let pixels = random(6, 4 * 15);
    let gray = |pixel: &[f64]| {
        [0.2126 * pixel[0] + 0.7152 * pixel[1] + 0.0722 * pixel[2]; 3]
            .into_iter()
            .chain([pixel[3]])
    };
    let expected: Vec<f64> = pixels.chunks(4).flat_map(gray).collect();
    on_each_device(|device| {
        assert_close(
            &result(builtin("grayscale").run(device, [floats(&[3, 5, 4], &pixels)])),
            &expected,
        )
    });
}

#[test]
fn stats_and_histogram_count_every_finite_number() {
    let mut values = random(7, 301 * 211);
    values[5] = f64::NAN;
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let (count, sum) = (finite().count() as f64, finite().sum::<f64>());
    let mut bins = vec![0.0; 256];
    finite().for_each(|value| bins[(value * 256.0) as usize] += 1.0);
    on_each_device(|device| {
        let stats = builtin("stats")
            .run(device, [floats(&[211, 301], &values)])
            .unwrap();
        let found =
            ["minimum", "maximum", "count", "sum", "mean"].map(|name| numbers(&stats, name)[0]);
        assert_close(
            &found,
            &[
                finite().fold(1.0, f64::min),
                finite().fold(0.0, f64::max),
                count,
                sum,
                sum / count,
            ],
        );
        assert_eq!(
            result(builtin("histogram").run(device, [floats(&[211, 301], &values)])),
            bins
        );
    });
}

#[test]
fn stats_keep_a_large_sum_with_and_without_optimisation() {
    // One float that took these in turn would be several percent out.
    let data = Data::from_slice(&[2001, 2003], &vec![0.1f32; 2001 * 2003]).unwrap();
    on_each_device(|device| {
        for no_optimize in [false, true] {
            let mut stats = builtin("stats");
            stats.settings.no_optimize = no_optimize;
            let found = stats.run(device, [data.clone()]).unwrap();
            assert_eq!(numbers(&found, "count"), [2001.0 * 2003.0]);
            assert_close(&numbers(&found, "mean"), &[0.1]);
        }
    });
}

#[test]
fn stats_leave_out_infinities_and_cells_with_no_data() {
    let inputs = [
        floats(&[1, 5], &[-3., f64::INFINITY, 7., -9999., -1.]),
        floats(&[1, 5], &[1., 1., 1., 0., 1.]).named("valid"),
    ];
    on_each_device(|device| {
        let stats = builtin("stats").run(device, inputs.clone()).unwrap();
        assert_eq!(
            ["minimum", "maximum", "count", "sum", "mean"].map(|name| numbers(&stats, name)[0]),
            [-3., 7., 3., 3., 1.]
        );
        let huge = builtin("stats").run(device, [floats(&[2, 1000], &[3e38; 2000])]);
        assert_eq!(numbers(&huge.unwrap(), "sum"), [f64::INFINITY]);
    });
}

const FILTER_SIZES: [[usize; 3]; 5] = [[131, 23, 1], [1, 1, 1], [1, 7, 1], [19, 5, 7], [1, 1, 3]];

fn filter(name: &str, parm: &str, value: impl ToString) -> Pipeline {
    let mut filter = Pipeline::open(name).unwrap();
    filter.set(parm, value).unwrap();
    filter
}

/// The offsets of the cells within `radius` on each axis that `grid` has.
fn block(grid: &Grid, radius: i64) -> Vec<[i64; 3]> {
    let depth = if grid.size[2] > 1 { radius } else { 0 };
    let rows = (-depth..=depth).flat_map(|z| (-radius..=radius).map(move |y| (y, z)));
    rows.flat_map(|(y, z)| (-radius..=radius).map(move |x| [x, y, z]))
        .collect()
}

/// The weighted mean of the whole block at once, which the built-in takes an axis at a time.
fn gaussian(grid: &Grid, sigma: f64) -> Grid {
    let weight =
        |[x, y, z]: [i64; 3]| (-0.5 * (x * x + y * y + z * z) as f64 / sigma.powi(2)).exp();
    let block = block(grid, (4.0 * sigma).round() as i64);
    let taps = Vec::from_iter(block.into_iter().map(|offset| (offset, weight(offset))));
    let total: f64 = taps.iter().map(|tap| tap.1).sum();
    grid.map(|[x, y, z]| {
        let term =
            |&([dx, dy, dz], weight): &([i64; 3], f64)| weight * grid.at([x + dx, y + dy, z + dz]);
        taps.iter().map(term).sum::<f64>() / total
    })
}

fn median(grid: &Grid, radius: i64) -> Grid {
    let block = block(grid, radius);
    grid.map(|[x, y, z]| {
        let near = |&[dx, dy, dz]: &[i64; 3]| grid.at([x + dx, y + dy, z + dz]);
        let mut sorted = Vec::from_iter(block.iter().map(near));
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() / 2]
    })
}

#[test]
fn gaussian_weighs_the_cells_within_four_deviations() {
    for size in FILTER_SIZES {
        let grid = Grid::random(9, size);
        for (sigma, expected) in [
            (0.0, grid.clone()),
            (0.6, gaussian(&grid, 0.6)),
            (1.4, gaussian(&grid, 1.4)),
        ] {
            on_each_device(|device| {
                let found = filter("gaussian", "sigma", sigma).run(device, [grid.data()]);
                assert_close(&result(found), &expected.numbers);
            });
        }
    }
}

#[test]
fn median_is_the_middle_of_the_sorted_block() {
    for size in FILTER_SIZES {
        let random = Grid::random(10, size);
        let with_ties = random.map(|cell| (random.at(cell) * 5.0).floor() - 2.0);
        for (grid, radius) in [(&random, 0), (&random, 1), (&with_ties, 1), (&random, 2)] {
            let expected = median(grid, radius);
            on_each_device(|device| {
                let found = filter("median", "radius", radius).run(device, [grid.data()]);
                assert_eq!(result(found), expected.numbers, "{size:?}, {radius}");
            });
        }
    }
}

#[test]
fn gaussian_and_median_treat_each_channel_alone() {
    let channels = [11, 12, 13].map(|seed| Grid::random(seed, [37, 5, 1]));
    let interleave = |grids: [Grid; 3]| {
        Vec::from_iter((0..37 * 5 * 3).map(|index| grids[index % 3].numbers[index / 3]))
    };
    let picture = floats(&[1, 5, 37, 3], &interleave(channels.clone()));
    on_each_device(|device| {
        assert_close(
            &result(filter("gaussian", "sigma", 1).run(device, [picture.clone()])),
            &interleave(channels.each_ref().map(|channel| gaussian(channel, 1.0))),
        );
        assert_eq!(
            result(builtin("median").run(device, [picture.clone()])),
            interleave(channels.each_ref().map(|channel| median(channel, 1)))
        );
    });
}

#[test]
fn gaussian_and_median_leave_out_cells_with_no_data() {
    let with_gap = |values: [f64; 4]| {
        [
            floats(&[1, 4], &values),
            floats(&[1, 4], &[1., 1., 0., 1.]).named("valid"),
        ]
    };
    on_each_device(|device| {
        assert_close(
            &result(filter("gaussian", "sigma", 2).run(device, with_gap([5., 5., -9999., 5.]))),
            &[5., 5., -9999., 5.],
        );
        assert_eq!(
            result(builtin("median").run(device, with_gap([1., 4., -9999., 8.]))),
            [1., 1., -9999., 8.]
        );
        let unusual = floats(&[1, 4], &[1., f64::NAN, 4., f64::INFINITY]);
        assert_eq!(
            result(builtin("median").run(device, [unusual])),
            [1., 1., 4., f64::INFINITY]
        );
    });
}

#[test]
fn a_sigma_or_radius_of_nothing_changes_nothing() {
    let grid = Grid::random(14, [19, 5, 7]);
    on_each_device(|device| {
        for (name, parm, value) in [("gaussian", "sigma", -1), ("median", "radius", 0)] {
            let found = filter(name, parm, value).run(device, [grid.data()]);
            assert_eq!(result(found), grid.numbers, "{name}");
        }
    });
}

#[test]
fn resize_interpolates_up_and_averages_down() {
    let small = Grid::random(8, [7, 5, 1]);
    let enlarged = Grid::random(0, [20, 11, 1]).map(|[x, y, _]| {
        small.sample([
            (x as f64 + 0.5) * 7.0 / 20.0,
            (y as f64 + 0.5) * 5.0 / 11.0,
            0.5,
        ])
    });
    let stripes: Vec<f64> = (0..40).map(|x| f64::from(x % 2)).collect();
    let resize = |device: &_, size: [usize; 2], input: Data| {
        let mut resize = builtin("resize");
        resize.settings.size = Some(Size::from(size));
        result(resize.run(device, [input]))
    };
    on_each_device(|device| {
        assert_close(&resize(device, [20, 11], small.data()), &enlarged.numbers);
        assert_close(
            &resize(device, [5, 1], floats(&[1, 40], &stripes))[1..4],
            &[0.5; 3],
        );
    });
}

#[test]
fn empty_data_passes_through() {
    on_each_device(|device| {
        let results = builtin("wave").run(device, [floats(&[0, 3], &[])]).unwrap();
        assert_eq!(
            (
                results.result().unwrap().shape().unwrap(),
                results.stats().launches
            ),
            (&[0, 3][..], 0)
        );
    });
}
