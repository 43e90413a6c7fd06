//! What generated code starts with: a preamble, and the headers that are written for the device's compiler.

use std::sync::LazyLock;

use kernbind_types::Scalar;

use super::placement::{Compiler, Target};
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

static POCL_CORRECTIONS: LazyLock<Support> = LazyLock::new(|| {
    Support::new(include_str!("templates/pocl.cl")).expect("our own headers are well-formed")
});

/// For devices without `double`, and with it.
static NORMALIZE: LazyLock<[Support; 2]> = LazyLock::new(|| {
    [false, true].map(|fp64| {
        let text = Values::default()
            .flag("DOUBLE", fp64)
            .fill(include_str!("templates/normalize.cl"));
        Support::new(&text).expect("our own headers are well-formed")
    })
});

static INSTRUCTIONS: LazyLock<Support> = LazyLock::new(|| {
    Support::new(include_str!("templates/nvidia.cl")).expect("our own headers are well-formed")
});

/// Functions that the IR takes for OpenCL's own, and what the accessors share.
static COMMON: LazyLock<Support> = LazyLock::new(|| {
    let text = concat!(
        include_str!("templates/halo.cl"),
        "\n",
        include_str!("../../library/sampling.h"),
        "\n",
        include_str!("../../library/images.h")
    );
    Support::new(text).expect("our own headers are well-formed")
});

static ATOMICS: LazyLock<Support> = LazyLock::new(|| {
    Support::new(include_str!("../../library/atomics.h")).expect("our own headers are well-formed")
});

#[derive(Clone, Copy)]
pub(super) struct Preamble<'a> {
    pub target: Target,
    pub is_wide: bool,
    pub extensions: &'a [String],
}

impl Target {
    /// Whether optimisations may be applied.
    pub fn optimizes(self) -> bool {
        self.optimize && !self.check
    }
}

impl Preamble<'_> {
    /// All that must come before `code`.
    pub fn before(self, code: &str) -> String {
        let is_replaced =
            self.target.compiler == Compiler::Pocl && self.target.cpu && self.target.optimizes();
        let replaced = is_replaced.then(|| &*VECTORIZABLE);
        self.with(
            replaced
                .into_iter()
                .chain([self.corrections(), &COMMON, &ATOMICS]),
            code,
        )
    }

    /// The same for code that will be flattened, which has its own ways with OpenCL's functions.
    pub fn before_element(self, code: &str) -> String {
        self.with([&*COMMON], code)
    }

    /// The same for a nest, in vectors of so many `lanes`.
    pub fn before_nest(self, code: &str, lanes: usize) -> String {
        let mut values = Values::default();
        let long_type = |scalar: Scalar| {
            let name = scalar.opencl_name();
            format!(
                "typedef {name} {name}{lanes} __attribute__((ext_vector_type({lanes})));\n#define as_{name}{lanes}(a) __builtin_astype(a, {name}{lanes})"
            )
        };
        // OpenCL's own functions take 16 lanes at most.
        let parts = (0..lanes.div_ceil(16).ilog2()).fold(vec!["a".to_owned()], |parts, _| {
            parts
                .iter()
                .flat_map(|part| [format!("{part}.lo"), format!("{part}.hi")])
                .collect()
        });
        let roots = Vec::from_iter(parts.iter().map(|part| format!("sqrt({part})"))).join(", ");
        let types = Scalar::ALL
            .into_iter()
            .filter(|&scalar| lanes > 16 && scalar != Scalar::F16);
        let lengths = std::iter::successors(Some(lanes.min(8)), |length| Some(length * 2));
        let extremes = lengths
            .take_while(|&length| length <= lanes)
            .flat_map(|length| {
                [["lesser", "<", "minps"], ["greater", ">", "maxps"]].map(
                    |[name, beyond, instruction]| {
                        let mut values = Values::default();
                        values
                            .set("LANES", length)
                            .set("NAME", name)
                            .set("BEYOND", beyond)
                            .set("INSTRUCTION", instruction)
                            .flag("EIGHT", length == 8)
                            .flag("SIXTEEN", length == 16)
                            .flag("HALVES", length > 8)
                            .fill(include_str!("templates/extreme.cl"))
                    },
                )
            });
        values
            .set("LANES", lanes)
            .lines("EXTREMES", extremes)
            .set("ROOTS", roots)
            .lines("LONGTYPES", types.map(long_type));
        let vectors =
            Support::new(&values.fill(include_str!("templates/vectors.cl"))).unwrap_or_default();
        self.with(
            [self.corrections(), &INSTRUCTIONS, &ATOMICS, &vectors],
            code,
        )
    }

    fn corrections<'s>(self) -> &'s Support {
        match self.target.compiler {
            Compiler::Pocl => &POCL_CORRECTIONS,
            _ => &NORMALIZE[usize::from(self.target.fp64)],
        }
    }

    fn with<'s>(self, supports: impl IntoIterator<Item = &'s Support>, code: &str) -> String {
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
            .flag("POCL", target.compiler == Compiler::Pocl)
            .flag("DOUBLE", target.fp64);
        let real = if self.is_wide { "double" } else { "float" };
        let typedefs =
            ["", "2", "3", "16"].map(|size| format!("typedef {real}{size} fpreal{size};\n"));
        let typedefs = Support::new(&typedefs.concat()).unwrap_or_default();
        let mut supports = Vec::from_iter(supports);
        supports.insert(0, &typedefs);
        values.fill(include_str!("templates/preamble.cl")) + &link(&supports, code)
    }
}
