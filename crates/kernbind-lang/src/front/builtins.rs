//! OpenCL C's own functions.
//!
//! A signature has a letter for the result, and one for each argument:
//!
//! | | | | |
//! |---|---|---|---|
//! | `g` the generic type | `e` its scalar | `u` its unsigned form | `w` its form of twice the width |
//! | `i` `int`, as many lanes | `r` a truth, or a mask | `m` `select`'s mask | `p`, `q` a pointer to `g`, to `i` |
//! | `n` `int` | `t` `uint` | `z` `size_t` | `v` `void` |

use std::collections::HashMap;
use std::sync::LazyLock;

use kernbind_types::Scalar;

use crate::ir::{Effect, Run, Type};

/// What a function's generic type may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Floats,
    /// `float` and its vectors.
    Single,
    Integers,
    Numbers,
}

#[derive(Clone, Copy)]
pub(super) enum Builtin {
    Generic(Effect, Domain, &'static str),
    /// `convert_T`
    Convert(Scalar, usize),
    /// `as_T`
    Reinterpret(Scalar, usize),
    /// A load or store of a vector, and whether memory holds halves.
    Transfer(Effect, bool),
    /// With so many arguments after the pointer.
    Atomic(usize),
    /// One with rules of its own.
    Special,
}

use Domain::{Floats, Integers, Numbers, Single};
use Effect::{Group, Lanewise, Output, Pure, WorkItem};

#[rustfmt::skip]
const GENERIC: &[(Effect, Domain, &str, &str)] = &[
    (Lanewise, Floats, "gg", "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp \
        exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi \
        tgamma trunc degrees radians sign"),
    (Lanewise, Floats, "ggg", "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr \
        remainder step"),
    (Lanewise, Floats, "gggg", "fma mad mix smoothstep"),
    (Lanewise, Floats, "ggi", "ldexp pown rootn"),
    (Lanewise, Floats, "ig", "ilogb"),
    (Output, Floats, "ggp", "fract modf sincos"),
    (Output, Floats, "ggq", "frexp lgamma_r"),
    (Output, Floats, "gggq", "remquo"),
    (Lanewise, Single, "gg", "half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt \
        half_sin half_sqrt half_tan native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 \
        native_recip native_rsqrt native_sin native_sqrt native_tan"),
    (Lanewise, Single, "ggg", "half_divide half_powr native_divide native_powr kb_snap"),
    (Lanewise, Integers, "ug", "abs"),
    (Lanewise, Integers, "ugg", "abs_diff"),
    (Lanewise, Integers, "gg", "clz ctz popcount"),
    (Lanewise, Integers, "ggg", "add_sat sub_sat hadd rhadd mul_hi mul24 rotate"),
    (Lanewise, Integers, "gggg", "mad_hi mad_sat mad24"),
    (Lanewise, Integers, "wgu", "upsample"),
    (Lanewise, Numbers, "ggg", "min max"),
    (Lanewise, Numbers, "gggg", "clamp bitselect"),
    (Lanewise, Numbers, "gggm", "select"),
    (Lanewise, Floats, "rg", "isfinite isinf isnan isnormal signbit"),
    (Lanewise, Floats, "rgg", "isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered \
        isunordered"),
    (Pure, Integers, "ng", "any all"),
    (Pure, Floats, "eg", "length"),
    (Pure, Floats, "egg", "dot distance"),
    (Pure, Floats, "gg", "normalize"),
    (Pure, Floats, "ggg", "cross"),
    (Pure, Single, "eg", "fast_length"),
    (Pure, Single, "egg", "fast_distance"),
    (Pure, Single, "gg", "fast_normalize"),
    (Pure, Numbers, "ng", "__builtin_constant_p"),
    (WorkItem, Numbers, "t", "get_work_dim"),
    (WorkItem, Numbers, "zt", "get_global_id get_global_size get_global_offset"),
    (Group, Numbers, "zt", "get_local_id get_local_size get_group_id get_num_groups"),
    (Group, Numbers, "vt", "barrier mem_fence read_mem_fence write_mem_fence"),
];

const ATOMICS: [(usize, &str); 3] = [
    (0, "inc dec"),
    (1, "add sub xchg min max and or xor"),
    (2, "cmpxchg"),
];

const OUR_ATOMICS: &str = "atomic_add_float atomic_min_float atomic_max_float atomic_add_double";

const SPECIAL: &str = "printf nan shuffle shuffle2 vload vstore prefetch async_work_group_copy \
    async_work_group_strided_copy wait_group_events read_imagef read_imagei read_imageui write_imagef write_imagei \
    write_imageui get_image_width get_image_height get_image_dim get_image_array_size get_image_channel_data_type \
    get_image_channel_order";

/// The beginnings of the names that vendors and later versions of OpenCL C add.
const FOREIGN: [&str; 19] = [
    "__builtin_",
    "__sync_",
    "__atomic_",
    "__nv",
    "intel_",
    "amd_",
    "arm_",
    "qcom_",
    "sub_group_",
    "get_sub_group_",
    "get_num_sub_groups",
    "get_max_sub_group_",
    "atomic_fetch_",
    "atomic_load",
    "atomic_store",
    "atomic_exchange",
    "atomic_work_item_fence",
    "read_imageh",
    "write_imageh",
];

static NAMED: LazyLock<HashMap<&str, Builtin>> = LazyLock::new(|| {
    let mut named = HashMap::new();
    for &(effect, domain, signature, names) in GENERIC {
        named.extend(
            names
                .split(' ')
                .map(|name| (name, Builtin::Generic(effect, domain, signature))),
        );
    }
    named.extend(
        OUR_ATOMICS
            .split(' ')
            .map(|name| (name, Builtin::Atomic(1))),
    );
    named.extend(SPECIAL.split(' ').map(|name| (name, Builtin::Special)));
    named
});

pub(super) fn find(name: &str) -> Option<Builtin> {
    let number =
        |word: &str| Type::number_called(word).and_then(|ty| Some((ty.scalar()?, ty.lanes())));
    if let Some(&builtin) = NAMED.get(name) {
        Some(builtin)
    } else if let Some(rest) = name.strip_prefix("convert_") {
        let rest = without_rounding(rest);
        let (scalar, lanes) = number(rest.strip_suffix("_sat").unwrap_or(rest))?;
        Some(Builtin::Convert(scalar, lanes))
    } else if let Some((scalar, lanes)) = name.strip_prefix("as_").and_then(number) {
        Some(Builtin::Reinterpret(scalar, lanes))
    } else if let Some(rest) = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) {
        let (count, _) = ATOMICS
            .iter()
            .find(|(_, names)| names.split(' ').any(|known| known == rest))?;
        Some(Builtin::Atomic(*count))
    } else if let Some(rest) = name.strip_prefix("vload") {
        transfer(rest).map(|(run, is_half)| Builtin::Transfer(Effect::Load(run), is_half))
    } else {
        let rest = name.strip_prefix("vstore")?;
        let rest = if rest.contains("half") {
            without_rounding(rest)
        } else {
            rest
        };
        transfer(rest).map(|(run, is_half)| Builtin::Transfer(Effect::Store(run), is_half))
    }
}

fn without_rounding(name: &str) -> &str {
    let mut modes = ["_rte", "_rtz", "_rtp", "_rtn"].into_iter();
    modes
        .find_map(|mode| name.strip_suffix(mode))
        .unwrap_or(name)
}

/// Reads the `3` of `vload3`, or the `a_half4` of `vloada_half4`.
fn transfer(ending: &str) -> Option<(Run, bool)> {
    let aligned = ending.strip_prefix("a_half");
    let half = aligned.or(ending.strip_prefix("_half"));
    let width = Type::number_called(&format!("int{}", half.unwrap_or(ending)))?.lanes();
    let step = if aligned.is_some() {
        width.next_power_of_two()
    } else {
        width
    };
    Some((Run { width, step }, half.is_some()))
}

pub(crate) fn is_builtin(name: &str) -> bool {
    find(name).is_some()
}

/// Whether `name` is left to the device's compiler, as an opaque call.
pub(super) fn is_foreign(name: &str) -> bool {
    FOREIGN.iter().any(|start| name.starts_with(start))
}

/// The plain names, for suggestions.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    NAMED.keys().copied()
}
