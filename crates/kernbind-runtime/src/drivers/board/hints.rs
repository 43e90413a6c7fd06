//! Taking out the hints that FPGA kernels give their synthesis tool, which other compilers refuse.

const ATTRIBUTE: &str = "__attribute__";

/// Blanks `xcl_` attributes, and any attribute before a statement's label. Positions stay as they were.
pub(super) fn blank(source: &str) -> String {
    let mut output = String::with_capacity(source.len());
    let mut rest = source;
    while !rest.is_empty() {
        let hint = after_attribute(rest).filter(|after| {
            let name = rest[ATTRIBUTE.len()..]
                .trim_start_matches(|letter: char| letter == '(' || letter.is_whitespace());
            let attribute = &rest[..rest.len() - after.len()];
            (name.starts_with("xcl_") && !attribute.contains("reqd_work_group_size"))
                || starts_with_label(after)
        });
        let after = hint.unwrap_or_else(|| after_token(rest));
        let text = &rest[..rest.len() - after.len()];
        match hint {
            // A backslash stays, since the attribute may be part of a macro.
            Some(_) => output.extend(text.bytes().map(|byte| {
                if b"\n\\".contains(&byte) {
                    byte.into()
                } else {
                    ' '
                }
            })),
            None => output += text,
        }
        rest = after;
    }
    output
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// What follows the first word, comment, literal or other character.
fn after_token(text: &str) -> &str {
    let mut letters = text.chars();
    match letters.next() {
        Some('/') if text.starts_with("//") => text.find('\n').map_or("", |end| &text[end..]),
        Some('/') if text.starts_with("/*") => {
            text[2..].split_once("*/").map_or("", |(_, after)| after)
        }
        Some(quote @ ('"' | '\'')) => {
            while let Some(letter) = letters
                .next()
                .filter(|&letter| letter != quote && letter != '\n')
            {
                if letter == '\\' {
                    letters.next();
                }
            }
            letters.as_str()
        }
        Some(letter) if is_word(letter) => text.trim_start_matches(is_word),
        _ => letters.as_str(),
    }
}

fn after_blanks(mut text: &str) -> &str {
    while text.starts_with(|letter: char| letter.is_whitespace() || letter == '\\')
        || text.starts_with("//")
        || text.starts_with("/*")
    {
        text = after_token(text);
    }
    text
}

/// What follows the attribute that `text` starts with, if it does.
fn after_attribute(text: &str) -> Option<&str> {
    let mut rest = after_blanks(text.strip_prefix(ATTRIBUTE)?).strip_prefix('(')?;
    let mut depth = 1;
    while depth > 0 {
        match rest.chars().next()? {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        rest = after_token(rest);
    }
    Some(rest)
}

/// Whether a label comes next, perhaps after more attributes.
fn starts_with_label(text: &str) -> bool {
    let mut rest = after_blanks(text);
    while let Some(after) = after_attribute(rest) {
        rest = after_blanks(after);
    }
    rest.starts_with(is_word) && after_blanks(after_token(rest)).starts_with(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hints_are_blanked_and_positions_stay() {
        let kept = "kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k() { \"__attribute__((xcl_a))\"; // __attribute__((xcl_b\n";
        assert_eq!(blank(kept), kept);
        let hinted = "__attribute__((opencl_unroll_hint(2)))\n__attribute__ (( xcl_pipeline_loop(1) )) /* é */ rows : for (;;) {}";
        let blanked = blank(hinted);
        assert_eq!(blanked.trim_start(), "/* é */ rows : for (;;) {}");
        assert_eq!(
            (blanked.len(), blanked.find('\n')),
            (hinted.len(), hinted.find('\n'))
        );
        assert_eq!(
            blank("__attribute__((xcl_unclosed"),
            "__attribute__((xcl_unclosed"
        );
    }
}
