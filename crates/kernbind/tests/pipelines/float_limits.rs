//! A loop up to a float is counted, and still ends where C says.

use kernbind::Data;

use crate::{on_each_device, pipeline, result};

type Comparison = fn(&f32, &f32) -> bool;

#[test]
fn integers_are_rounded_before_they_are_compared() {
    let limits = [
        0.0,
        4.0,
        4.5,
        -4.5,
        16_777_216.0,
        1e9,
        -1e9,
        2_147_483_520.0,
        2_147_483_648.0,
        -2_147_483_648.0,
        1e30,
        -1e30f32,
    ];
    let comparisons: [(_, _, Comparison); 4] = [
        ("<", 1, f32::lt),
        ("<=", 1, f32::le),
        (">", -1, f32::gt),
        (">=", -1, f32::ge),
    ];
    on_each_device(|device| {
        for (operator, step, holds) in comparisons {
            let mut steps = pipeline(&format!(
                "#bind volume &v int\n#bind parm limit float\n#bind parm divisor float val=1
                @KERNEL {{
                    int rounds = 0;
                    for (int i = @v; i {operator} @limit / @divisor && rounds < 300; i += {step}) rounds++;
                    @v = rounds;
                }}"
            ));
            for (limit, divisor) in limits
                .map(|limit| (limit, 1.0))
                .into_iter()
                .chain([(0.0, 0.0), (1.0, 0.0)])
            {
                let starts =
                    Vec::from_iter((-200..200).map(|offset| (limit as i32).saturating_add(offset)));
                let count = |start: &i32| {
                    let numbers = (0..300).map(|round| start.wrapping_add(round * step));
                    numbers
                        .take_while(|number| holds(&(*number as f32), &(limit / divisor)))
                        .count() as f64
                };
                steps
                    .set("limit", limit)
                    .unwrap()
                    .set("divisor", divisor)
                    .unwrap();
                let data = Data::from_slice(&[1, 400], &starts).unwrap();
                let found = result(steps.run(device, [data]));
                assert_eq!(
                    found,
                    Vec::from_iter(starts.iter().map(count)),
                    "{operator} {limit} / {divisor}"
                );
            }
        }
    });
}
