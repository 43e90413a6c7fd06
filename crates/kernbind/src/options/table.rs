//! One description of each option, from which its flag, pipeline key, Python keyword and pickle follow.

use std::ffi::OsStr;

use super::Value;
use crate::error::{Error, Result};

/// What an option says of itself beyond its name and type.
#[derive(Clone, Copy, Default)]
pub struct Description {
    /// Its line in `--help`.
    pub help: &'static str,
    /// The heading over that line, in place of its struct's.
    pub heading: Option<&'static str>,
    /// What stands for its value there.
    pub value_name: Option<&'static str>,
    /// Its short flag.
    pub short: Option<char>,
    /// Its long flag, where that is not its key.
    pub long: Option<&'static str>,
    /// Whether its value may start with `-`.
    pub signed: bool,
    /// Whether a pipeline file says it of steps, and not of the whole job.
    pub per_step: bool,
}

/// A row of a struct's table: one option, and the field that holds it.
pub struct Row<'a> {
    /// The field's name, with `-` for `_`.
    pub key: &'static str,
    /// The field's type as it is declared, by which Python picks its own.
    pub type_name: &'static str,
    /// The rest of the declaration.
    pub description: Description,
    /// The field.
    pub value: &'a mut dyn Value,
}

/// A struct that `options!` declared.
#[doc(hidden)]
pub trait Options: Clone + Default + 'static {
    /// Its own options in order, without those of the structs within it.
    fn table(&mut self) -> Vec<Row<'_>>;

    /// Sets the option `key` to `word`, or adds `word` to it if it is a list.
    fn set(&mut self, key: &str, word: impl AsRef<OsStr>) -> Result<()> {
        match self.table().into_iter().find(|row| row.key == key) {
            Some(row) => row.value.set(word.as_ref()),
            None => Err(Error::usage(format!("there is no option `{key}`"))),
        }
    }
}

/// Declares a struct, and the table of its fields that have a `#[help]`.
///
/// `#[option]` sets the other fields of a [`Description`]. How text is parsed and printed follows from
/// the field's type, in `value.rs`.
macro_rules! options {
    (
        heading = $heading:expr;
        $(#[$attribute:meta])*
        pub struct $name:ident {$(
            $(#[doc = $doc:literal])*
            $(#[cfg($condition:meta)])?
            $(#[help = $help:literal] $(#[option($($property:ident = $value:expr),*)])?)?
            pub $field:ident: $type:ty,
        )*}
    ) => {
        $(#[$attribute])*
        pub struct $name {
            $($(#[doc = $doc])* $(#[cfg($condition)])? pub $field: $type,)*
        }

        impl $crate::options::Options for $name {
            fn table(&mut self) -> Vec<$crate::options::Row<'_>> {
                use std::sync::LazyLock;
                use $crate::options::{Description, Row};

                let plain = Description { heading: $heading.into(), ..Description::default() };
                vec![$($({
                    static KEY: LazyLock<String> = LazyLock::new(|| stringify!($field).replace('_', "-"));
                    let description = Description { help: $help, $($($property: $value.into(),)*)? ..plain };
                    Row { key: &KEY, type_name: stringify!($type), description, value: &mut self.$field }
                },)?)*]
            }
        }
    };
}

pub(crate) use options;
