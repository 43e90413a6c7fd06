//! The library's tables of options, from which Python makes its keywords.

use std::collections::HashMap;
use std::path::PathBuf;

use kernbind::internal::Options;
use kernbind::video::VideoOptions;
use kernbind::{Job, KernelOptions, Settings};
use pyo3::prelude::*;

use crate::call::translate;

/// Options by their keys, each with one word as its flag takes it. A path is text that need not be UTF-8.
#[derive(FromPyObject)]
pub struct Words(Vec<(String, PathBuf)>);

impl Words {
    /// Sets those that are in the table of `options`.
    pub fn apply(&self, py: Python<'_>, options: &mut impl Options) -> PyResult<()> {
        for row in options.table() {
            for (_, word) in self.0.iter().filter(|(key, _)| key == row.key) {
                let outcome = row.value.set(word.as_os_str());
                outcome.map_err(|error| translate(py, &error))?;
            }
        }
        Ok(())
    }

    /// A `T` with only these set.
    pub fn parse<T: Options>(&self, py: Python<'_>) -> PyResult<T> {
        let mut options = T::default();
        self.apply(py, &mut options)?;
        Ok(options)
    }
}

/// Each option's key, Rust type and help.
type Table = Vec<(&'static str, &'static str, &'static str)>;

fn table<T: Options>() -> Table {
    let mut options = T::default();
    let rows = options.table().into_iter();
    rows.map(|row| (row.key, row.type_name, row.description.help))
        .collect()
}

/// The table of each struct, by its name.
#[pyfunction]
pub fn option_tables() -> HashMap<&'static str, Table> {
    HashMap::from([
        ("KernelOptions", table::<KernelOptions>()),
        ("Settings", table::<Settings>()),
        ("Job", table::<Job>()),
        ("VideoOptions", table::<VideoOptions>()),
    ])
}
