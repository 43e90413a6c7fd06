//! The helper library in `library/`. It is preprocessed once, and an item is parsed when a kernel names it.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Code, Facts, Inquiry, Unit, expand, outline, scan};
use crate::diagnostic::Diagnostic;
use crate::ir::Name;
use crate::kernel::Options;

macro_rules! headers {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../library/", $name)))),*]
    };
}

const HEADERS: &[(&str, &str)] = headers![
    "sampling.h",
    "interpolate.h",
    "matrix.h",
    "quaternion.h",
    "random.h",
    "noise.h",
    "xnoise.h",
    "mtlx_noise_internal.h",
    "color.h",
    "distance.h",
    "groups.h",
    "collectives.h"
];

/// What a kernel gets besides, at 64-bit precision.
const DOUBLE: &str = include_str!("../../library/double.h");

/// Headers that a kernel may include for nothing but what it always has. The first three are Houdini's.
const IMPLIED: [&str; 9] = [
    "typedefines.h",
    "util.h",
    "imx.h",
    "atomics.h",
    "builtins.h",
    "double.h",
    "elementary.h",
    "images.h",
    "vload.h",
];

#[derive(Default)]
pub(super) struct Library {
    pub code: Code,
    /// Where the declarations of each name start.
    pub items: HashMap<Name, Vec<usize>>,
}

pub(super) fn library(is_wide: bool) -> &'static Library {
    const SOUND: &str = "our own headers are well-formed";
    static NARROW: LazyLock<Library> = LazyLock::new(|| read("").expect(SOUND));
    static WIDE: LazyLock<Library> = LazyLock::new(|| read(DOUBLE).expect(SOUND));
    if is_wide { &WIDE } else { &NARROW }
}

fn read(more: &str) -> Result<Library, Diagnostic> {
    let texts: Vec<&str> = HEADERS.iter().map(|(_, text)| *text).collect();
    // `KB_CPU` stays a word, so that one reading serves every device.
    let text = format!(
        "#define KB_FUNCTION\n#define KB_CPU KB_CPU\n{}{more}",
        texts.concat()
    );
    let mut unit = Unit::default();
    scan(&mut unit, "library", &text, &Options::default())?;
    let facts = Facts::provisional(&[], 1);
    let code = Code::new(expand(&unit, &[], &Inquiry::new(&facts))?.tokens)?;
    let mut items: HashMap<Name, Vec<usize>> = HashMap::new();
    for item in outline(&code.tokens) {
        items.entry(item.name).or_default().push(item.tokens.start);
    }
    Ok(Library { code, items })
}

pub(super) fn header_names() -> impl Iterator<Item = &'static str> {
    HEADERS.iter().map(|&(name, _)| name).chain(IMPLIED)
}
