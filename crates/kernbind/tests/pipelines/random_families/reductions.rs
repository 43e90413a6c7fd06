//! Sums, minima and histograms by atomics. The floats add up exactly, in any order.

use super::{Case, Dice};

pub fn reduction(dice: &mut Dice) -> Case {
    let dimensions = dice.pick(&[1, 2, 2, 3]);
    let (shape, scalar, bins) = (
        dice.shape(dimensions),
        dice.pick(&["float", "float", "uchar", "int"]),
        dice.pick(&[1, 7, 256, 3000]),
    );
    let kind = ["point", "layer", "volume"][dimensions - 1];
    let mut body = format!(
        "    const int n = @a{};\n",
        if scalar == "float" { " * 256" } else { "" }
    );
    for _ in 0..dice.random.usize(1..=4) {
        let condition = dice.pick(&[
            "",
            "",
            "if (n > 100) ",
            "if ((@ix + @iy) % 3 == 0) ",
            "for (int i = 0; i < n % 3; i++) ",
            "if (@level) ",
        ]);
        let atomic = dice.pick(&[
            "atomic_add_float(@sums.data, n % 4)",
            "atomic_add_float(@sums.data + 1, 0.5f)",
            "atomic_min_float(@least.data, n * 0.25f - @ix % 7)",
            "if (n > @most) atomic_max_float(@most.data, n)",
            "atomic_inc(@counts.data)",
            "atomic_sub(@counts.data + 1, n)",
            "atomic_max(@counts.data + 2, n + @iy)",
            "atomic_xor(@counts.data + 3, n * @elemnum)",
            "atomic_inc(@bins.tupleAt(n * 13 % @bins.len))",
            "atomic_add(@bins.data + n - 5, @ix)",
            "atomic_add(@bins.tupleAt(@ix % @bins.len), n)",
            "atomic_add_float(@weights.tupleAt(@iy % @weights.len), n % 4)",
            "if (@elemnum < 3) atomic_add(@counts.data + 1, @elemnum + n)",
            "atomic_add_float(@weights.tupleAt(abs(n) % @weights.len), 0.25f)",
        ]);
        body += &format!("    {condition}{atomic};\n");
    }
    let source = format!(
        "#bind {kind} a {scalar}\n#bind parm level int val=1\n#bind detail &!sums float size=2 val=3\n#bind detail &!least float val=inf\n\
         #bind detail &!most float val=-inf\n#bind detail &!counts int size=4\n#bind detail &!bins int size={bins}\n\
         #bind detail &!weights float size={bins}\n@KERNEL {{\n{body}}}"
    );
    Case {
        sources: vec![source],
        iterations: dice
            .pick(&[1, 1, 1, 4])
            .min(if dice.is_large { 1 } else { 4 }),
        inputs: vec![dice.data("a", scalar, &shape, 1)],
    }
}
