//! Text that is not what it looks like, or not what was meant.

use super::Diagnostic;

/// The candidate that `word` most likely misspells, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, length) = (word.to_lowercase(), word.chars().count());
    // The distance takes time with the square of the length, and no one mistypes so long a name.
    if length > 256 {
        return None;
    }
    let allowed = (length / 3).max(1);
    let distance = |candidate: &str| strsim::osa_distance(&lower, &candidate.to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (distance(candidate), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The problem with `letter`, found at `span` outside comments and strings, if it is a word
/// processor's or an input method's stand-in for ASCII, or is left from a legacy encoding.
pub fn foreign_character<S>(letter: char, span: S) -> Option<Diagnostic<S>> {
    let meant = match letter {
        '“' | '”' | '„' | '«' | '»' | '″' => '"',
        '‘' | '’' | '‚' | '′' => '\'',
        '‐'..='―' | '−' => '-',
        '∗' => '*',
        '、' => ',',
        '。' => '.',
        // The full-width forms are in the order of ASCII.
        '！'..='～' => char::from((u32::from(letter) - 0xfee0) as u8),
        char::REPLACEMENT_CHARACTER => {
            return Some(
                Diagnostic::at(span, "this is not UTF-8")
                    .help("only comments may be in another encoding; save the file as UTF-8"),
            );
        }
        _ => return None,
    };
    let message = format!(
        "`{letter}` (U+{:04X}) only looks like `{meant}`",
        u32::from(letter)
    );
    Some(Diagnostic::at(span, message).help(format!("type a plain `{meant}` in its place")))
}

/// A warning if a `//` comment in `gap`, the text between two tokens, runs on over a line of code.
/// `span` is given the position of the backslash in `gap`.
pub fn swallowed_line<S>(gap: &str, span: impl FnOnce(usize) -> S) -> Option<Diagnostic<S>> {
    let mut rest = gap;
    loop {
        let comment = &rest[rest.find('/')?..];
        if let Some(block) = comment.strip_prefix("/*") {
            rest = block.split_once("*/")?.1;
            continue;
        }
        let line;
        (line, rest) = comment.split_once('\n')?;
        let next = rest.lines().next()?.trim();
        if line.ends_with('\\') && !next.is_empty() && !next.starts_with("//") {
            let message = "this backslash makes the next line part of the comment";
            let backslash = gap.len() - rest.len() - 2;
            return Some(Diagnostic::at(span(backslash), message).help("remove it"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_close_words_are_suggested() {
        assert_eq!(nearest("hieght", ["mask", "height"]), Some("height"));
        assert_eq!(nearest("velocity", ["mask", "height"]), None);
    }

    #[test]
    fn a_comment_is_blamed_only_if_it_swallows_code() {
        let place = |gap| swallowed_line(gap, |at| at).and_then(|it| it.span().copied());
        assert_eq!(place("\n// C:\\\nx = 1;\n"), Some(6));
        for harmless in ["// /\\\n// \\/\n", "/* // \\\n a */", " \\\n ", "// \\\n\n"] {
            assert_eq!(place(harmless), None, "{harmless}");
        }
    }
}
