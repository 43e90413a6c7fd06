//! The built-in kernels that the other modules do not cover.

use kernbind::{Data, Size};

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
