//! What Unity makes of a `.compute` file: its pragmas, the paths of its includes, and the names of its samplers.

use std::path::{Path, PathBuf};

use kernbind_types::Filter::{Linear, Point};
use kernbind_types::{Address, Sampler, text};

use crate::lexer::Tokens;

pub(crate) fn is_compute_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case("compute"))
}

/// The entry point that `source` means, unless that is `wanted`, and the lines that define its macros.
pub(crate) fn preamble(source: &str, wanted: Option<&str>) -> (Option<String>, String) {
    let tokens = Tokens::of(source);
    let pragmas = tokens
        .directives()
        .filter(|line| line.len() > 3 && line[1].text == "pragma");
    let pragmas = Vec::from_iter(pragmas.map(|line| {
        let rest = &source[line[3].start..line[line.len() - 1].span().end];
        (
            line[2].text,
            Vec::from_iter(rest.split_whitespace().filter(|&word| word != "\\")),
        )
    }));
    let kernels = Vec::from_iter(
        pragmas
            .iter()
            .filter(|own| own.0 == "kernel")
            .map(|own| &own.1),
    );
    let chosen = match (wanted, &kernels[..]) {
        (None, [only]) => Some(*only),
        _ => kernels
            .iter()
            .copied()
            .find(|words| Some(words[0]) == wanted),
    };
    // A macro from the command line comes before these, and so goes first.
    let define = |unless: &[&str], option: &str| {
        let absent = Vec::from_iter(unless.iter().map(|name| format!("!defined({name})")));
        format!(
            "#if {}\n{}\n#endif\n",
            absent.join(" && "),
            text::define_line(option)
        )
    };
    let own = chosen.into_iter().flat_map(|words| &words[1..]).copied();
    let plain = own.chain(["SHADER_API_D3D11", "SHADER_STAGE_COMPUTE"]);
    let mut lines: String = plain
        .map(|option| define(&[option.split('=').next().unwrap_or(option)], option))
        .collect();
    // Of each set of keywords the first is on, unless another is. Underscores stand for none.
    let sets = pragmas.iter().filter(|own| {
        ["multi_compile", "multi_compile_local"].contains(&own.0)
            && own.1[0].contains(|letter| letter != '_')
    });
    lines.extend(sets.map(|(_, keywords)| define(keywords, keywords[0])));
    (chosen.map(|words| words[0].to_owned()), lines)
}

/// Further folders in which the file at `path` may find `name`: those around it, for a name from a project's root.
pub(crate) fn include_folders(path: &Path, name: &str) -> Vec<PathBuf> {
    let is_from_root = ["Assets/", "Packages/"]
        .iter()
        .any(|top| name.starts_with(top));
    let whole = std::path::absolute(path).ok().filter(|_| is_from_root);
    whole
        .iter()
        .flat_map(|whole| whole.ancestors().skip(1))
        .map(Path::to_owned)
        .collect()
}

/// The state that a `name` such as `sampler_point_repeat` or `Linear_RepeatU_ClampV` stands for, if any, or else the part that we lack.
pub(crate) fn sampler(name: &str) -> Option<Result<Sampler, &'static str>> {
    let (name, mut addresses) = (name.to_lowercase(), [Address::Clamp; 3]);
    let filters = [
        ("point", [Point; 3]),
        ("trilinear", [Linear; 3]),
        ("linear", [Linear, Linear, Point]),
    ];
    let (_, filters) = filters.into_iter().find(|own| name.contains(own.0))?;
    if name.contains("mirroronce") {
        return Some(Err("MirrorOnce"));
    }
    let modes = [
        ("clamp", Address::Clamp),
        ("repeat", Address::Wrap),
        ("mirror", Address::Mirror),
    ];
    let mut found = Vec::from_iter(modes.into_iter().flat_map(|(word, mode)| {
        let name = &name;
        name.match_indices(word).map(move |(start, _)| {
            let rest = &name[start + word.len()..];
            (
                &rest[..rest.len() - rest.trim_start_matches(['u', 'v', 'w']).len()],
                mode,
            )
        })
    }));
    // One for all axes comes before those for some.
    found.sort_by_key(|own| !own.0.is_empty());
    for &(axes, mode) in &found {
        let named = ['u', 'v', 'w'].into_iter().zip(&mut addresses);
        named
            .filter(|own| axes.is_empty() || axes.contains(own.0))
            .for_each(|own| *own.1 = mode);
    }
    (!found.is_empty()).then_some(Ok(Sampler::from_parts(filters, addresses)))
}
