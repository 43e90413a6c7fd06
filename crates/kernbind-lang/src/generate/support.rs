//! What generated code starts with: a preamble, and the headers that are written for the device's compiler.

use std::sync::LazyLock;

use super::placement::Target;
use super::template::Values;
use crate::emit::{Support, link};

/// Replaces built-in functions that keep PoCL from vectorising a loop.
static VECTORIZABLE: LazyLock<Support> = LazyLock::new(|| {
    Support::new(concat!(
        include_str!("../../library/elementary.h"),
        "\n",
        include_str!("../../library/builtins.h")
    ))
    .expect("our own headers are well-formed")
});

static CORRECTIONS: LazyLock<Support> = LazyLock::new(|| {
    Support::new(include_str!("templates/pocl.cl")).expect("our own headers are well-formed")
});

/// Functions that the IR takes for OpenCL's own, and what the accessors share.
static COMMON: LazyLock<Support> = LazyLock::new(|| {
    let text = concat!(
        include_str!("templates/halo.cl"),
        "\n",
        include_str!("../../library/sampling.h"),
        "\n",
        include_str!("../../library/images.h"),
        "\n",
        include_str!("../../library/atomics.h")
    );
    Support::new(text).expect("our own headers are well-formed")
});

#[derive(Clone, Copy)]
pub(super) struct Preamble<'a> {
    pub target: Target,
    pub is_wide: bool,
    pub extensions: &'a [String],
    /// Whether to have the kernel's vectors taken apart, so that a row can be vectorised.
    pub scalarizes: bool,
    /// Whether each work-item loops over elements, and does nothing else with others.
    pub has_rows: bool,
}

impl Target {
    /// Whether optimisations may be applied.
    pub fn optimizes(self) -> bool {
        self.optimize && !self.check
    }

    /// Whether the code is for PoCL to vectorise along rows.
    pub(super) fn vectorizes(self) -> bool {
        self.pocl && self.cpu && self.optimizes()
    }
}

impl Preamble<'_> {
    /// All that must come before `code`.
    pub fn before(self, code: &str) -> String {
        let target = self.target;
        let is_offered = |name: &&String| name.as_str() != "cl_khr_fp64";
        let mut values = Values::default();
        values
            .set("CPU", u8::from(target.cpu))
            .lines(
                "EXTENSIONS",
                self.extensions
                    .iter()
                    .filter(is_offered)
                    .map(|name| format!("#pragma OPENCL EXTENSION {name} : enable")),
            )
            .flag("SCALARIZE", self.scalarizes)
            .flag("VECTORIZE", self.has_rows && target.vectorizes())
            .flag("DOUBLE", target.fp64);
        let real = if self.is_wide { "double" } else { "float" };
        let typedefs =
            ["", "2", "3", "16"].map(|size| format!("typedef {real}{size} fpreal{size};\n"));
        let typedefs = Support::new(&typedefs.concat()).unwrap_or_default();
        let supports: Vec<&Support> = [&typedefs]
            .into_iter()
            .chain(target.vectorizes().then(|| &*VECTORIZABLE))
            .chain(target.pocl.then(|| &*CORRECTIONS))
            .chain([&*COMMON])
            .collect();
        values.fill(include_str!("templates/preamble.cl")) + &link(&supports, code)
    }
}
