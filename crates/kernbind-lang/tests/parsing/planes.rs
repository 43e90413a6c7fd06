//! Mistakes with `planes` and `overlay`, which would otherwise draw something else in silence.

use crate::{assert_refused, parse};

const KERNEL: &str = "#origin top
#bind layer &p float? planes
#bind layer logo float? overlay
#bind parm corner int2 name=logo:corner
#bind layer alpha? float name=p:alpha
#bind layer picture
#bind layer old float? name=p
@KERNEL {}";

#[test]
fn each_is_refused_with_its_cause() {
    parse(KERNEL).unwrap();
    for (right, wrong, phrase) in [
        ("#origin top", "", "add the line `#origin top`"),
        ("&p float?", "&p float", "U and V come together"),
        ("&p", "p", "read and written"),
        (" planes", " planes input=1", "`name=` picks another"),
        (" planes", "", "nothing to lie on"),
        ("layer logo", "layer logo?", "a required layer"),
        ("logo:corner", "light:corner", "`logo:corner`"),
        ("p:alpha", "p:Alpha", "no `p:Alpha`"),
        ("corner int2", "corner int", "parm corner int2"),
        ("layer picture", "detail &!sum float", "nothing else"),
        ("layer picture", "layer &!picture", "nothing else"),
        (" planes", " planes persist", "nothing else"),
    ] {
        assert_refused(parse(&KERNEL.replace(right, wrong)), phrase);
    }
}
