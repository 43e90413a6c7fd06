//! Reads Slang's messages, and keeps those that would help someone who writes for FXC.

use std::ops::Range;

use crate::error::Problem;

/// Later errors mostly follow from the first.
const MOST_SHOWN: usize = 5;

/// Warnings about what is normal in HLSL: implicit conversions, `?:` on vectors, constants outside
/// a `cbuffer`, FXC's own pragmas, and functions that need more than the SPIR-V that we ask for.
const NOISE: [&str; 5] = ["E30081", "E30056", "E39019", "E15601", "E41012"];

pub(crate) struct Message<'a> {
    pub code: &'a str,
    pub is_error: bool,
    pub text: &'a str,
    /// Its place in the text that Slang was given.
    span: Option<Range<usize>>,
}

/// Reads `log`, which is about `text`. Each of its lines is: code, level, file, two positions, words.
pub(crate) fn parse<'a>(log: &'a str, text: &str) -> Vec<Message<'a>> {
    let lines: Vec<usize> = [0]
        .into_iter()
        .chain(text.match_indices('\n').map(|(end, _)| end + 1))
        .collect();
    let offset = |line: &str, column: &str| {
        let start = *lines.get(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        let mut letters = text[start..].char_indices().map(|(index, _)| start + index);
        letters.nth(column.parse::<usize>().ok()?.saturating_sub(1))
    };
    let mut messages: Vec<Message> = Vec::new();
    let mut awaits_detail = false;
    for line in log.lines() {
        let fields: Vec<&str> = line.splitn(8, '\t').collect();
        let [code, level, file, row, column, end_row, end_column, words] = fields[..] else {
            continue;
        };
        let starts = level.contains("error") || level == "warning";
        match messages.last_mut() {
            _ if starts => messages.push(Message {
                code,
                is_error: level != "warning",
                text: words,
                span: offset(row, column)
                    .filter(|_| file == crate::slang::FILE_NAME)
                    .map(|start| start..offset(end_row, end_column).unwrap_or(start)),
            }),
            Some(last) if awaits_detail && level == "span" && !words.is_empty() => {
                last.text = words
            }
            _ => {}
        }
        awaits_detail = starts;
    }
    messages
}

/// The errors, or else the warnings, placed by `origin` in the text as the user wrote it.
pub(crate) fn problems(
    messages: &[Message],
    origin: impl Fn(usize) -> Option<usize>,
) -> Vec<Problem> {
    let failed = messages.iter().any(|message| message.is_error);
    let mut problems: Vec<Problem> = Vec::new();
    for message in messages {
        let span =
            (message.span.as_ref()).and_then(|span| Some(origin(span.start)?..origin(span.end)?));
        let is_wanted =
            message.is_error || !(failed || span.is_none() || NOISE.contains(&message.code));
        if is_wanted
            && problems.len() < MOST_SHOWN
            && problems.iter().all(|other| other.span() != span.as_ref())
        {
            let problem = Problem::at(span, in_hlsl_words(message.text));
            problems.push(help(message).into_iter().fold(problem, Problem::help));
        }
    }
    problems
}

fn help(message: &Message) -> Option<&'static str> {
    match message.code {
        "E31210" => {
            Some("a compute shader has no derivatives; use `SampleLevel` in place of `Sample`")
        }
        "E39999" if message.text.matches("vector<").count() > 1 => {
            Some("if the vectors differ in size, shorten the longer yourself, as in `.xyz`")
        }
        _ => None,
    }
}

/// Spells `vector<float,3>` as `float3`, and `matrix<float,4,4>` as `float4x4`.
pub(crate) fn in_hlsl_words(text: &str) -> String {
    let mut text = text
        .trim_end_matches('.')
        .trim_start_matches("#error: ")
        .to_owned();
    while let Some(start) = text.rfind("vector<").max(text.rfind("matrix<")) {
        let Some(length) = text[start..].find('>') else {
            break;
        };
        let inside = text[start + "vector<".len()..start + length].replace(' ', "");
        let short = inside.replacen(',', "", 1).replace(',', "x");
        text.replace_range(start..=start + length, &short);
    }
    text
}
