//! A sort that becomes a selection network gives the bits that it gave, with NaNs and zeros of both signs too.

use kernbind::Data;

use crate::{Code, on_each_device, pipeline, remarks, result};

const RISING: &str = "for (int i = 1; i < N; i++) {
    const T v = w[i];
    int j = i - 1;
    while (j >= 0 && w[j] > v) { w[j + 1] = w[j]; j--; }
    w[j + 1] = v;
}";
const FALLING: &str = "for (int i = 1; i < N; i++)
    for (int j = i; j > 0 && w[j - 1] <= w[j]; j--) { const T t = w[j]; w[j] = w[j - 1]; w[j - 1] = t; }";
const EXCHANGES: &str = "for (int i = 0; i < N; i++)
    for (int j = i + 1; j < N; j++) { const T least = fmin(w[i], w[j]); w[j] = fmax(w[i], w[j]); w[i] = least; }";

/// Whether `sort` of so many neighbours gets a network, on each device that flattens it.
fn check(sort: &str, scalar: &str, count: usize, wanted: &str, is_networked: bool) {
    let mut random = fastrand::Rng::with_seed(count as u64);
    let number = |index: usize| match (scalar, index / 9000 % 4, random.u8(..24)) {
        ("float", 1, 0) => f32::NAN,
        ("float", 2, 0..8) if sort != EXCHANGES => -0.0,
        ("float", 3, 0) => f32::INFINITY,
        ("float", 3, 1) => f32::NEG_INFINITY,
        (_, 2, 8..16) => 0.0,
        (_, _, number) => f32::from(number) - 9.0,
    };
    let data = Data::from_slice(&[131, 277], &Vec::from_iter((0..131 * 277).map(number))).unwrap();
    let source = format!(
        "#bind volume src float\n#bind volume &!dst float\n#define N {count}\n#define T {scalar}
        @KERNEL {{
            T w[N];
            for (int k = 0; k < N; k++) w[k] = @src.getAt(@ix + k % 3 - 1, @iy + k / 3 - 1, 0);
            {sort}
            @dst = {wanted};
        }}"
    );
    println!("{source}");
    on_each_device(|device| {
        let mut steps = pipeline(&source);
        let is_applied = |line: &String| line.contains("selection network applied");
        let has_network = remarks(device, &steps, std::slice::from_ref(&data))
            .iter()
            .any(is_applied);
        assert!(has_network == is_networked || device.kind() != kernbind::DeviceKind::Cpu);
        let [ours, theirs] = [Code::Optimised, Code::Plain].map(|code| {
            code.choose_for(device, &mut steps);
            let bits = |number: f64| (!number.is_nan()).then(|| number.to_bits());
            Vec::from_iter(
                result(steps.run(device, [data.clone()]))
                    .into_iter()
                    .map(bits),
            )
        });
        assert_eq!(
            ours.iter()
                .zip(&theirs)
                .position(|(one, other)| one != other),
            None
        );
    });
}

#[test]
fn insertion_sorts() {
    check(RISING, "float", 9, "w[4]", true);
    check(RISING, "float", 6, "w[1] - 2 * w[4] + w[5]", true);
    check(RISING, "short", 11, "w[7]", true);
    check(FALLING, "float", 7, "w[2]", true);
}

#[test]
fn exchanges_by_fmin_and_fmax() {
    check(EXCHANGES, "float", 9, "w[4]", true);
}

#[test]
fn a_sort_with_a_slip_is_left_as_it_is() {
    check(
        &RISING.replace("j >= 0", "j > 0 && i != 3"),
        "float",
        6,
        "w[3]",
        false,
    );
    check(
        &RISING.replace("w[j] > v", "w[j] > v + 1"),
        "float",
        7,
        "w[3]",
        false,
    );
}

/// Clang takes exponential time over a long chain of constants that select among one another.
#[test]
fn a_long_bubble_sort_compiles() {
    let sort = "for (int i = 1; i < N; i++)
        for (int j = 0; j < N - i; j++) if (w[j] > w[j + 1]) { const T t = w[j]; w[j] = w[j + 1]; w[j + 1] = t; }";
    check(sort, "float", 25, "w[12]", false);
}

#[test]
fn a_long_insertion_sort_runs_as_it_is_written() {
    check(RISING, "float", 49, "w[24]", false);
}
