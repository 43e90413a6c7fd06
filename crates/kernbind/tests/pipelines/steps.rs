//! How data goes from step to step, and from iteration to iteration.

use kernbind::{Kernel, Pipeline};

use crate::reference::Grid;
use crate::{assert_close, builtin, floats, numbers, on_each_device, pipeline, result};

const SHIFT: &str = "#bind layer from float\n#bind layer &!to float\n@KERNEL { @to = @from.bufferIndex((int2)(@ix + 1, @iy)) + @Iteration; }";

fn chain(sources: &[&str]) -> Pipeline {
    let mut pipeline = Pipeline::new();
    for source in sources {
        pipeline.push(
            Kernel::builtin(source)
                .or_else(|_| Kernel::new(source))
                .unwrap(),
        );
    }
    pipeline
}

#[test]
fn results_flow_on_whatever_each_step_calls_them() {
    let input = Grid::random(1, [19, 6, 1]);
    let blurred = input
        .map(|[x, y, z]| 1.0 - input.at([x + 1, y, z]))
        .blurred(None, 3);
    let expected = blurred.map(|at| blurred.at(at) + 1.0 + 5.0);
    let mut steps = chain(&[SHIFT, "invert", "blur", "offset", "offset"]);
    steps
        .set_iterations_of("blur", 3)
        .unwrap()
        .set("offset.2.amount", 5)
        .unwrap();
    on_each_device(|device| {
        let data = input.data();
        let results = steps.run(device, [data.clone()]).unwrap();
        assert_close(&numbers(&results, "height"), &expected.numbers);
        assert_eq!(results.stats().launches, 5);
        assert_eq!(
            data.to_vec::<f64>().unwrap(),
            input.numbers,
            "the input was changed"
        );
    });
}

#[test]
fn a_second_input_does_not_become_a_later_step_s_mask() {
    let steps = chain(&[
        "#bind layer &a float\n#bind layer b float\n@KERNEL { @a += @b; }",
        "offset",
    ]);
    on_each_device(|device| {
        assert_eq!(
            result(steps.run(device, [floats(&[1, 1], &[2.]), floats(&[1, 1], &[0.25])])),
            [3.25]
        )
    });
}

#[test]
fn what_a_step_writes_besides_its_result_has_a_name() {
    let steps = chain(&[
        "#bind layer &a float\n#bind layer &!before float\n#bind detail &total\n@KERNEL { @before = @a; atomic_add_float(@total.data, @a); @a = 0; }",
        "#bind layer &b float\n#bind layer before float\n#bind detail total\n@KERNEL { @b += @before / @total; }",
    ]);
    on_each_device(|device| {
        assert_close(
            &result(steps.run(device, [floats(&[1, 2], &[1., 3.])])),
            &[0.25, 0.75],
        )
    });
}

/// Long loops are recorded once and replayed, with their arguments frozen and their buffers swapped.
#[test]
fn replayed_iterations_count_on_and_take_new_parameters() {
    let mut rotate = pipeline(
        "#bind point &a int\n#bind parm by int\n@KERNEL { @a = (@a((@elemnum + 1) % 5) * 3 + @Iteration * @by) % 1009; }",
    );
    for (iterations, by) in [
        (0, 1),
        (1, 1),
        (8, 1),
        (9, 2),
        (257, 2),
        (1000, 7),
        (1001, 1),
    ] {
        let step = |a: [i32; 5], iteration: i32| {
            [1, 2, 3, 4, 0].map(|next| (a[next] * 3 + iteration * by) % 1009)
        };
        let expected = (0..iterations).fold([1, 2, 3, 4, 5], step).map(f64::from);
        rotate
            .set("by", by)
            .unwrap()
            .set_iterations(iterations as u32);
        on_each_device(|device| {
            assert_eq!(
                result(rotate.run(
                    device,
                    [kernbind::Data::from_slice(&[5], &[1, 2, 3, 4, 5]).unwrap()]
                )),
                expected
            )
        });
    }
}

#[test]
fn a_group_repeats_with_its_result_fed_back() {
    let input = Grid::random(2, [11, 3, 1]);
    for rounds in [1, 2, 3, 50] {
        let round = |grid: Grid, round: u32| {
            grid.map(|[x, y, z]| grid.at([x + 1, y, z]) + f64::from(round))
                .blurred(None, 3)
        };
        let expected = (0..rounds).fold(input.clone(), round);
        let mut repeated = Pipeline::new();
        repeated
            .push_group("round", chain(&[SHIFT, "blur"]))
            .set_iterations(rounds)
            .set_iterations_of("blur", 3)
            .unwrap();
        on_each_device(|device| {
            assert_close(
                &result(repeated.run(device, [input.data()])),
                &expected.numbers,
            )
        });
    }
}

#[test]
fn a_result_goes_into_the_next_run_without_leaving_the_device() {
    on_each_device(|device| {
        let first = builtin("offset")
            .run(device, [floats(&[1, 2], &[1., 2.])])
            .unwrap()
            .result()
            .unwrap();
        let second = builtin("offset").run(device, [first.clone()]).unwrap();
        assert_eq!(
            (
                second.stats().uploaded_bytes,
                second.stats().downloaded_bytes
            ),
            (0, 0)
        );
        assert_eq!(
            (first.to_vec::<f32>().unwrap(), numbers(&second, "height")),
            (vec![2., 3.], vec![3., 4.])
        );
    });
}
