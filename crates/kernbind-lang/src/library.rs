//! The helper library in `library/`, split into items so that a kernel gets only what it uses.

use std::sync::LazyLock;

use crate::syntax::{Item, Tokens, lex, outline};

/// When a header is on offer.
#[derive(Clone, Copy, PartialEq)]
enum Offered {
    Always,
    /// Replaces built-in functions that keep PoCL from vectorising a loop.
    ForVectorizing,
    AtDoublePrecision,
}

macro_rules! header {
    ($name:literal, $offered:ident) => {
        (
            $name,
            include_str!(concat!("../library/", $name)),
            Offered::$offered,
        )
    };
}

/// In order: an item uses only what is above it.
const TEXTS: &[(&str, &str, Offered)] = &[
    header!("elementary.h", ForVectorizing),
    header!("builtins.h", ForVectorizing),
    header!("images.h", Always),
    header!("vload.h", Always),
    header!("interpolate.h", Always),
    header!("matrix.h", Always),
    header!("quaternion.h", Always),
    header!("random.h", Always),
    header!("noise.h", Always),
    header!("xnoise.h", Always),
    header!("mtlx_noise_internal.h", Always),
    header!("color.h", Always),
    header!("distance.h", Always),
    header!("atomics.h", Always),
    header!("double.h", AtDoublePrecision),
];

/// Houdini headers that public kernels include for nothing but the types and helpers that we always have.
const IMPLIED: [&str; 3] = ["typedefines.h", "util.h", "imx.h"];

pub(crate) struct Header {
    pub tokens: Tokens,
    pub items: Vec<Item>,
    offered: Offered,
}

static HEADERS: LazyLock<Vec<Header>> = LazyLock::new(|| {
    let parse = |&(_, text, offered): &(&str, &str, Offered)| {
        let tokens = lex(text, 0).ok()?;
        Some(Header {
            items: outline(&tokens).ok()?,
            tokens,
            offered,
        })
    };
    TEXTS.iter().filter_map(parse).collect()
});

pub(crate) fn headers(vectorizing: bool, wide: bool) -> impl Iterator<Item = &'static Header> {
    HEADERS.iter().filter(move |header| match header.offered {
        Offered::Always => true,
        Offered::ForVectorizing => vectorizing,
        Offered::AtDoublePrecision => wide,
    })
}

pub(crate) fn header_names() -> impl Iterator<Item = &'static str> {
    TEXTS.iter().map(|&(name, _, _)| name).chain(IMPLIED)
}

pub(crate) fn has_header(name: &str) -> bool {
    header_names().any(|header| header == name)
}

/// The names that kernels may use.
pub(crate) fn public_names() -> impl Iterator<Item = &'static str> {
    let names = headers(false, false)
        .flat_map(|header| &header.items)
        .flat_map(|item| &item.names);
    names
        .map(String::as_str)
        .filter(|name| !name.to_lowercase().starts_with("kb_"))
}

pub(crate) fn defines(name: &str) -> bool {
    headers(false, false).any(|header| header.items.iter().any(|item| item.is_named(name)))
}

/// Whether library function `name` cannot store through its argument number `position`.
pub(crate) fn only_reads(name: &str, position: usize) -> bool {
    let read_only = |header: &Header, item: &Item| {
        let parameters = header.tokens.arguments(item.function()?.name + 1)?;
        let words = &header.tokens[parameters.get(position)?.clone()];
        Some(
            words
                .iter()
                .any(|token| token.is_any(&["const", "constant"])),
        )
    };
    headers(false, false).any(|header| {
        header
            .items
            .iter()
            .any(|item| item.is_named(name) && read_only(header, item) == Some(true))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_parses() {
        assert_eq!(HEADERS.len(), TEXTS.len());
    }
}
