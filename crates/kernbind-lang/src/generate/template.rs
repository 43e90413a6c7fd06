//! Fills in the OpenCL C templates in `templates/`.
//!
//! `$NAME` (capitals only) stands for a value. A line that holds only an empty value goes away, and
//! a value of several lines is indented like its first. A line that ends in `//? FLAG` or
//! `//? !FLAG` is kept only if the flag is on, or off.

use std::collections::HashMap;

#[derive(Clone, Debug, Default)]
pub(super) struct Values {
    texts: HashMap<&'static str, String>,
    flags: HashMap<&'static str, bool>,
}

impl Values {
    pub fn set(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.texts.insert(name, value.to_string());
        self
    }

    pub fn lines(
        &mut self,
        name: &'static str,
        lines: impl IntoIterator<Item = String>,
    ) -> &mut Self {
        self.set(name, lines.into_iter().collect::<Vec<_>>().join("\n"))
    }

    pub fn flag(&mut self, name: &'static str, on: bool) -> &mut Self {
        self.flags.insert(name, on);
        self
    }

    pub fn fill(&self, template: &str) -> String {
        let mut output = String::new();
        for line in template.lines() {
            let (code, condition) = line.split_once(" //? ").unwrap_or((line, ""));
            let flag = condition.trim_start_matches('!');
            if !flag.is_empty()
                && self.flags.get(flag).copied().unwrap_or(false) == condition.starts_with('!')
            {
                continue;
            }
            let filled = self.fill_line(code);
            if code.is_empty() || !filled.trim().is_empty() {
                output.push_str(&filled);
                output.push('\n');
            }
        }
        output
    }

    fn fill_line(&self, line: &str) -> String {
        let indent = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
        let mut parts = line.split('$');
        let mut output = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part.split_at(
                part.find(|c: char| !c.is_ascii_uppercase())
                    .unwrap_or(part.len()),
            );
            // A template that names an unknown value then fails to compile, with the name in view.
            let value = self
                .texts
                .get(name)
                .map_or_else(|| format!("${name}"), |text| text.replace('\n', &indent));
            output.push_str(&value);
            output.push_str(rest);
        }
        output
    }
}
