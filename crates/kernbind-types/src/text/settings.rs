//! TOML files that carry a version: pipelines and boards.

use std::ops::Range;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::limits::MAX_SETTINGS_BYTES;
use super::{Excerpt, Files, foreign_character, nearest};

type Diagnostic = super::Diagnostic<Range<usize>>;

const ESCAPES: &str =
    "in double quotes a backslash starts an escape; write a path with `/`, or in single quotes";

struct File<'a> {
    name: &'a str,
    text: &'a str,
}

impl Files<Range<usize>> for File<'_> {
    fn excerpt(&self, span: &Range<usize>) -> Option<Excerpt<'_>> {
        Some(Excerpt {
            name: self.name,
            text: self.text,
            range: span.clone(),
        })
    }
}

/// Parses `text`, which messages will call `name`. Its `version`, by default 1, may be up to `newest`.
pub fn parse_settings<T: DeserializeOwned>(
    name: &str,
    text: &str,
    newest: u32,
) -> Result<T, String> {
    if text.len() > MAX_SETTINGS_BYTES {
        return Err(format!(
            "{name}: too large for a pipeline or board file; the limit is {} MiB",
            MAX_SETTINGS_BYTES >> 20
        ));
    }
    let file = File { name, text };
    file.parse(newest).map_err(|problem| match problem.span() {
        Some(_) => problem.render(&file),
        None => format!("{name}: {}", problem.render(&file)),
    })
}

impl File<'_> {
    fn parse<T: DeserializeOwned>(&self, newest: u32) -> Result<T, Diagnostic> {
        let table = DeTable::parse(self.text).map_err(|error| self.explain_syntax(&error))?;
        // The version comes first, since a newer file may have keys that would be refused.
        if let Some(version) = table.get_ref().get("version") {
            check_version(version, newest)?;
        }
        self.check_table(table.get_ref())?;
        T::deserialize(toml::de::Deserializer::from(table)).map_err(|error| explain_key(&error))
    }

    fn explain_syntax(&self, error: &toml::de::Error) -> Diagnostic {
        let plain = Diagnostic::at(error.span(), error.message());
        let Some(Range { start, .. }) = error.span() else {
            return plain;
        };
        let (before, rest) = self.text.split_at(self.text.floor_char_boundary(start));
        let word = rest
            .char_indices()
            .take_while(|(_, letter)| !letter.is_whitespace());
        let mut foreign = word.filter_map(|(offset, letter)| {
            let start = before.len() + offset;
            foreign_character(letter, start..start + letter.len_utf8())
        });
        let is_escape = before.ends_with('\\') || error.message().contains("unicode value");
        match foreign.next() {
            _ if is_escape => plain.help(ESCAPES),
            found => found.unwrap_or(plain),
        }
    }

    fn check_table(&self, table: &DeTable) -> Result<(), Diagnostic> {
        // A kernel's text has lines, and comments in any encoding.
        let mut values = table.iter().filter(|(key, _)| key.get_ref() != "source");
        values.try_for_each(|(_, value)| self.check_value(value))
    }

    /// Refuses text that would name another file than the one its writer saw.
    fn check_value(&self, value: &Spanned<DeValue>) -> Result<(), Diagnostic> {
        let written = &self.text[value.span()];
        match value.get_ref() {
            DeValue::Table(table) => self.check_table(table),
            DeValue::Array(values) => values.iter().try_for_each(|value| self.check_value(value)),
            DeValue::String(text) if text.contains(char::REPLACEMENT_CHARACTER) => {
                foreign_character(char::REPLACEMENT_CHARACTER, value.span()).map_or(Ok(()), Err)
            }
            DeValue::String(text) => {
                let is_escaped = |letter: char| letter.is_control() && !written.contains(letter);
                if !text.contains(is_escaped) {
                    return Ok(());
                }
                let message = format!("this reads as {text:?}, with a control character in it");
                Err(Diagnostic::at(value.span(), message).help(ESCAPES))
            }
            _ => Ok(()),
        }
    }
}

fn check_version(value: &Spanned<DeValue>, newest: u32) -> Result<(), Diagnostic> {
    let version = (value.get_ref().as_integer())
        .and_then(|number| u32::from_str_radix(number.as_str(), number.radix()).ok());
    match version {
        None | Some(0) => Err(
            Diagnostic::at(value.span(), "a version is a whole number from 1")
                .help(format!("write `version = {newest}`")),
        ),
        Some(version) if version > newest => Err(Diagnostic::at(
            value.span(),
            format!(
                "this file is of version {version}, and this kernbind reads up to version {newest}"
            ),
        )
        .help("update kernbind")),
        Some(_) => Ok(()),
    }
}

/// Serde's words are ``unknown field `a`, expected one of `b`, `c` ``, and likewise for a variant.
fn explain_key(error: &toml::de::Error) -> Diagnostic {
    let message = error.message();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| message.starts_with("unknown"));
    let problem = Diagnostic::at(error.span(), message.replacen("field `", "key `", 1));
    match unknown.and_then(|unknown| nearest(unknown, quoted)) {
        Some(meant) => problem.help(format!("did you mean `{meant}`?")),
        None => problem,
    }
}
