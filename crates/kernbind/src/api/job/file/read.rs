//! Reads the tables of a pipeline file.
//!
//! TOML gives an error the position of whatever is being deserialised, so each key and each value is
//! checked by a seed of its own.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{PipelineFile, StepEntry, Value};
use crate::options::video::VideoOptions;
use crate::options::{Form, Options, Row};
use crate::{Job, KernelOptions, Settings};

impl<'de> Deserialize<'de> for PipelineFile {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (mut job, mut settings) = (Job::new(), Settings::default());
        let (mut video, mut kernel) = (VideoOptions::default(), KernelOptions::default());
        let tables = [job.table(), settings.table(), video.table(), kernel.table()];
        let rows = tables.into_iter().flatten();
        let table = Table {
            own_keys: "version step iterations parameters",
            options: rows.filter(|row| !row.description.per_step).collect(),
        };
        from.deserialize_map(table).map(Self)
    }
}

impl<'de> Deserialize<'de> for StepEntry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Table {
            own_keys: "name kernel source step iterations parameters rename runover",
            options: KernelOptions::default().table(),
        })
    }
}

/// The keys that a table may have. The options' fields serve only to try words on.
struct Table<'a> {
    own_keys: &'static str,
    options: Vec<Row<'a>>,
}

impl<'de> Visitor<'de> for Table<'_> {
    type Value = StepEntry;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a table")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<StepEntry, M::Error> {
        let mut entry = StepEntry::default();
        while let Some(key) = map.next_key_seed(&self)? {
            match (key, self.options.iter_mut().find(|row| row.key == key)) {
                (_, Some(row)) => _ = entry.options.insert(key, map.next_value_seed(Words(row))?),
                ("name", _) => entry.name = map.next_value()?,
                ("kernel", _) => entry.kernel = map.next_value()?,
                ("source", _) => entry.source = map.next_value()?,
                ("step", _) => entry.step = map.next_value()?,
                ("iterations", _) => entry.iterations = map.next_value()?,
                ("parameters", _) => entry.parameters = map.next_value()?,
                ("rename", _) => entry.rename = map.next_value()?,
                ("runover", _) => entry.runover = map.next_value()?,
                // The version was checked before anything else.
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(entry)
    }
}

/// Reads one of the table's keys.
impl<'de> DeserializeSeed<'de> for &Table<'_> {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<&'static str, D::Error> {
        let key = String::deserialize(from)?;
        let options = self.options.iter().map(|row| row.key);
        let known: Vec<_> = self.own_keys.split(' ').chain(options).collect();
        known
            .iter()
            .copied()
            .find(|name| *name == key)
            .ok_or_else(|| {
                // `parse_settings` finds its suggestion in this wording, which is serde's.
                let known = known.join("`, `");
                Error::custom(format!("unknown field `{key}`, expected one of `{known}`"))
            })
    }
}

/// Reads an option's value as the words that its flag would take.
struct Words<'a, 'b>(&'a mut Row<'b>);

impl<'de> DeserializeSeed<'de> for Words<'_, '_> {
    type Value = Vec<String>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Vec<String>, D::Error> {
        let value = &mut *self.0.value;
        let words = match value.form() {
            Form::Assignment => BTreeMap::<String, Value>::deserialize(from)?
                .iter()
                .map(|(name, value)| format!("{name}={}", value.joined(",")))
                .collect(),
            _ if value.is_list() => Vec::deserialize(from)?,
            Form::Switch => vec![bool::deserialize(from)?.to_string()],
            Form::Count => vec![usize::deserialize(from)?.to_string()],
            Form::Number => vec![f64::deserialize(from)?.to_string()],
            Form::Numbers(separator) => vec![Value::deserialize(from)?.joined(separator)],
            Form::Pair => vec![<[String; 2]>::deserialize(from)?.join(",")],
            Form::Text | Form::Path | Form::NamedPath => vec![String::deserialize(from)?],
        };
        for word in &words {
            value.set(word.as_ref()).map_err(Error::custom)?;
        }
        Ok(words)
    }
}
