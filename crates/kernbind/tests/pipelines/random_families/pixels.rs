//! Pixels of 8 and 16 bits, and data that is turned.

use super::{Case, Dice, vector};

pub fn narrow(dice: &mut Dice) -> Case {
    let (shape, scalar, channels) = (
        dice.shape(2),
        dice.pick(&["uchar", "uchar", "ushort"]),
        dice.pick(&[1, 2, 3, 4]),
    );
    let (own, wide) = (vector(scalar, channels), vector("int", channels));
    let tap = |dice: &mut Dice| {
        let at = dice.pick(&[
            "@ixy",
            "@ixy + (int2)(1, 0)",
            "@ixy - 1",
            "@ixy + (int2)(-2, 1)",
            "@ixy / 2",
            "(int2)(@xres - 1 - @ix, @iy)",
            "@ixy * 2",
        ]);
        format!(
            "{} * convert_{wide}(@src.bufferIndex({at}))",
            dice.random.i32(-2..=5)
        )
    };
    let sum = Vec::from_iter((0..dice.random.usize(1..=4)).map(|_| tap(dice))).join(" + ");
    let value = dice
        .pick(&[
            "convert_OWN_sat(sum)",
            "convert_OWN(sum >> 2)",
            "convert_OWN_sat(sum / 3) + @dst",
            "max(@dst, convert_OWN(sum))",
        ])
        .replace("OWN", &own);
    let store = match dice.random.usize(..4) {
        0 => format!("if ((@ix + @iy) % 3) @dst = {value};"),
        1 if channels > 1 => format!("@dst.x = ({value}).y;"),
        _ => format!("@dst = {value};"),
    };
    let border = dice.pick(&["CLAMP", "WRAP", "MIRROR", "CONSTANT"]);
    let source = format!(
        "#bind layer src {own} border={border}\n#bind layer &dst {own}\n@KERNEL {{\n    const {wide} sum = {sum};\n    {store}\n}}"
    );
    Case {
        sources: vec![source],
        iterations: 1,
        inputs: ["src", "dst"]
            .map(|name| dice.data(name, scalar, &shape, channels))
            .into(),
    }
}

pub fn turned(dice: &mut Dice) -> Case {
    let (shape, scalar, channels) = (
        dice.shape(2),
        dice.pick(&["float", "float", "uchar"]),
        dice.pick(&[1, 1, 3, 4]),
    );
    let ty = vector(scalar, channels);
    let statement = dice.pick(&[
        "@dst = @src.bufferIndex((int2)(@iy, @ix));",
        "@dst = @src.bufferIndex((int2)(@yres - 1 - @iy, @ix));",
        "@dst = max(@dst, @src.bufferIndex(@ixy.yx + 1));",
        "@dst = @src.bufferIndex((int2)(@iy + @ix / 8, @xres - 1 - @ix));",
    ]);
    let source = format!("#bind layer src {ty}\n#bind layer &dst {ty}\n@KERNEL {{ {statement} }}");
    let inputs = vec![
        dice.data("src", scalar, &[shape[1], shape[0]], channels),
        dice.data("dst", scalar, &shape, channels),
    ];
    Case {
        sources: vec![source],
        iterations: 1,
        inputs,
    }
}
