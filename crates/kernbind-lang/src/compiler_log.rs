//! Takes a device compiler's messages back to the user's own lines.
//!
//! Mistakes in a kernel are found before. What is left is what only this device lacks, and code that we do not know.
//! NVIDIA's compiler ignores `#line`, so positions go through our own source map.

use crate::diagnostic::{Diagnostic, Error};
use crate::generate::DeviceCode;
use crate::source::Sources;

/// One message of the compiler's.
struct Message<'a> {
    is_error: bool,
    line: usize,
    column: usize,
    text: &'a str,
}

/// Reads PoCL's `error: FILE:LINE:COLUMN: text` or Clang's `FILE:LINE:COLUMN: error: text`.
fn parse(line: &str) -> Option<Message<'_>> {
    let position = line.match_indices(':').find_map(|(colon, _)| {
        let (row, rest) = line[colon + 1..].split_once(':')?;
        let digits = rest.find(|c: char| !c.is_ascii_digit())?;
        Some((
            row.parse().ok()?,
            rest[..digits].parse().ok()?,
            &rest[digits..],
        ))
    });
    let (row, column, rest) = position?;
    let text = rest.split_once(": ")?.1;
    let (level, text) = match text.split_once(": ") {
        Some((level @ ("error" | "fatal error" | "warning" | "note"), text)) => (level, text),
        _ => (line.split(':').next()?, text),
    };
    Some(Message {
        is_error: level.ends_with("error"),
        line: row,
        column,
        text,
    })
}

/// Explains why the device's compiler refused `code`, from its `log`.
pub(crate) fn explain(sources: &Sources, code: &DeviceCode, log: &str) -> Error {
    let explain = |message: Message| {
        let mut lines = code.source().split_inclusive('\n');
        let start: usize = lines
            .by_ref()
            .take(message.line.saturating_sub(1))
            .map(str::len)
            .sum();
        let text = format!(
            "the device's compiler refuses this: {}",
            message.text.replace("_cl_", "")
        );
        Diagnostic::at(
            code.code.origin(start + message.column.saturating_sub(1)),
            text,
        )
        .help(format!(
            "`kernbind show` prints the generated code; its line {} is: {}",
            message.line,
            lines.next().unwrap_or_default().trim()
        ))
    };
    let mut problems: Vec<Diagnostic> = log
        .lines()
        .filter_map(parse)
        .filter(|message| message.is_error)
        .map(explain)
        .collect();
    if problems.is_empty() {
        problems
            .push(Diagnostic::new("the device's compiler refused this kernel").help(log.trim()));
    }
    sources.explain(&problems)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn both_styles_of_message_are_read() {
        for line in [
            "error: /cache/temp_1.cl:12:5: expected ';': here",
            "error: /cache/temp_1.cl:12:5 <Spelling=/include/_kernel.h:3:9>: expected ';': here",
            "<kernel>:12:5: error: expected ';': here",
        ] {
            let message = parse(line).unwrap();
            assert_eq!(
                (message.is_error, message.line, message.column),
                (true, 12, 5)
            );
            assert_eq!(message.text, "expected ';': here");
        }
        assert!(!parse("<kernel>:1:2: warning: unused").unwrap().is_error);
    }
}
