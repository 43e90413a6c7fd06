//! One output while it is written: which fields go into it, and what the user must be told.

use std::collections::HashSet;

use kernbind_types::Scalar;

use crate::range::Spread;
use crate::{Class, Document, Error, Field, Format, Result, WriteOptions};

/// One output's settings, and what the user must be told about it.
#[derive(Clone)]
pub(crate) struct Writing {
    pub format: Format,
    /// The name without its folder, or nothing if the output goes to memory.
    pub file_name: String,
    pub options: WriteOptions,
    /// Values that lay outside the range of their integer type.
    pub clipped: usize,
    /// NaNs that became integers.
    pub not_numbers: usize,
    /// Cells with data that came out as the no-data value.
    pub hidden: usize,
    left_out: Vec<String>,
    warnings: Vec<String>,
}

impl Writing {
    pub fn new(format: Format, options: &WriteOptions) -> Self {
        Self {
            format,
            file_name: String::new(),
            options: options.clone(),
            clipped: 0,
            not_numbers: 0,
            hidden: 0,
            left_out: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// What `--range auto` stands for. The file does not keep it, so the user is told.
    pub fn automatic_range(&mut self, field: &Field, spread: Spread) -> Result<[f64; 2]> {
        let range = spread.automatic(field)?;
        let is_single = field.layout()?.0 == Scalar::F32;
        let [low, high] = range.map(|end| {
            if is_single {
                (end as f32).to_string()
            } else {
                end.to_string()
            }
        });
        self.warn(format!(
            "`--range auto` is {low},{high}: those became 0 and full scale"
        ));
        Ok(range)
    }

    /// Notes something that the format cannot hold.
    pub fn leave_out(&mut self, what: impl Into<String>) {
        self.left_out.push(what.into());
    }

    /// The field that goes into a format that holds only one: the unnamed one, or else the first.
    pub fn only_field<'a>(&mut self, document: &'a Document) -> Result<&'a Field> {
        let first = |class| document.fields.iter().find(|field| field.class == class);
        let chosen = (document
            .unnamed()
            .or_else(|| first(Class::Grid))
            .or(document.fields.first()))
        .ok_or_else(|| Error::mismatch("there is no data to write"))?;
        let has_mask = chosen
            .source
            .as_ref()
            .is_some_and(|source| source.valid.is_some());
        for field in &document.fields {
            if !(std::ptr::eq(field, chosen) || has_mask && field.name == "valid") {
                self.leave_out(field.label());
            }
        }
        Ok(chosen)
    }

    /// The fields that go into a format that holds several, each with a name of its own.
    pub fn named_fields<'a>(document: &'a Document, unnamed: &str) -> Vec<(String, &'a Field)> {
        let mut taken = HashSet::new();
        let name = |field: &'a Field| {
            let mut name = if field.name.is_empty() {
                unnamed.to_owned()
            } else {
                field.name.clone()
            };
            while !taken.insert(name.clone()) {
                name = format!("{}_{name}", field.class);
            }
            (name, field)
        };
        document.fields.iter().map(name).collect()
    }

    /// The warnings, each with the name of the file.
    pub fn finish_as(self, path: &std::path::Path) -> Vec<String> {
        let warnings = self.finish().into_iter();
        warnings
            .map(|warning| format!("{}: {warning}", path.display()))
            .collect()
    }

    /// The warnings.
    pub fn finish(mut self) -> Vec<String> {
        let were = |count| {
            if count == 1 {
                "value was"
            } else {
                "values were"
            }
        };
        if self.clipped > 0 {
            let hint = match self.options.range {
                None if self.format.is_picture() => {
                    "; `--range auto` fits them all in, and .exr or .npy keeps them as they are"
                }
                None if !self.format.is_geometry() && !self.format.is_table() => {
                    "; `--depth float` keeps them"
                }
                _ => "",
            };
            self.warnings.push(format!(
                "{} {} clipped{hint}",
                self.clipped,
                were(self.clipped)
            ));
        }
        if self.not_numbers > 0 {
            self.warnings.push(format!(
                "{} {} NaN, which is written as 0",
                self.not_numbers,
                were(self.not_numbers)
            ));
        }
        if self.hidden > 0 {
            self.warnings.push(format!(
                "{} {} rounded to the no-data value, and will read as missing; `--depth float` avoids that",
                self.hidden,
                were(self.hidden)
            ));
        }
        let mut seen = HashSet::new();
        self.left_out.retain(|what| seen.insert(what.clone()));
        if self.left_out.len() > 12 {
            let more = self.left_out.split_off(10).len();
            self.left_out.push(format!("and {more} more"));
        }
        if !self.left_out.is_empty() {
            self.warnings.push(format!(
                "left out, because {} cannot hold it: {}",
                self.format,
                self.left_out.join(", ")
            ));
        }
        self.warnings
    }
}
