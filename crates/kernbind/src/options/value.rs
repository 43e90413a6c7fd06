//! How each type of option is parsed from, and printed as, the words that follow its flag.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use super::video::{FrameRange, Heights, Preset, TimeRange};
use super::{Border, Depth, Precision, Range, Size};
use crate::error::{Error, Result};
use crate::named_path::NamedPath;

/// What a word looks like, for pipeline files, which have types, and for shells, which complete paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// On or off. Its flag takes no word.
    Switch,
    /// A whole number.
    Count,
    /// Any number.
    Number,
    /// Text, or numbers with this between them.
    Numbers(&'static str),
    /// Any text.
    Text,
    /// A file or folder.
    Path,
    /// `[NAME=]FILE`.
    NamedPath,
    /// `FIRST,SECOND`.
    Pair,
    /// `NAME=VALUE`.
    Assignment,
}

/// The field of an option: a switch, an optional word, or a list of words.
pub trait Value {
    /// The form of each word.
    fn form(&self) -> Form;
    /// Takes `word` in place of its value, or after it if it is a list.
    fn set(&mut self, word: &OsStr) -> Result<()>;
    /// The words that would give it this value. There are none if it is not set.
    fn words(&self) -> Vec<String>;
    /// Whether its flag may be repeated.
    fn is_list(&self) -> bool {
        false
    }
}

impl Value for bool {
    fn form(&self) -> Form {
        Form::Switch
    }

    fn set(&mut self, word: &OsStr) -> Result<()> {
        from_str(word).map(|on| *self = on)
    }

    fn words(&self) -> Vec<String> {
        Vec::from_iter(self.then(|| self.to_string()))
    }
}

impl<T: Word> Value for Option<T> {
    fn form(&self) -> Form {
        T::FORM
    }

    fn set(&mut self, word: &OsStr) -> Result<()> {
        T::PARSE(word).map(|value| *self = Some(value))
    }

    fn words(&self) -> Vec<String> {
        self.iter().map(T::PRINT).collect()
    }
}

impl<T: Word> Value for Vec<T> {
    fn form(&self) -> Form {
        T::FORM
    }

    fn set(&mut self, word: &OsStr) -> Result<()> {
        T::PARSE(word).map(|value| self.push(value))
    }

    fn words(&self) -> Vec<String> {
        self.iter().map(T::PRINT).collect()
    }

    fn is_list(&self) -> bool {
        true
    }
}

/// A type that is written as one word.
trait Word: Sized {
    const FORM: Form;
    const PARSE: fn(&OsStr) -> Result<Self>;
    const PRINT: fn(&Self) -> String;
}

macro_rules! words {
    ($($type:ty: $form:expr, $parse:expr, $print:expr;)*) => {$(
        impl Word for $type {
            const FORM: Form = $form;
            const PARSE: fn(&OsStr) -> Result<Self> = $parse;
            const PRINT: fn(&Self) -> String = $print;
        }
    )*};
}

words! {
    usize: Form::Count, from_str, Self::to_string;
    u64: Form::Numbers(""), |word| memory(text(word)?), Self::to_string;
    f32: Form::Number, from_str, Self::to_string;
    f64: Form::Number, fraction, Self::to_string;
    String: Form::Text, from_str, Self::clone;
    PathBuf: Form::Path, |word| Ok(word.into()), |path| path.display().to_string();
    NamedPath: Form::NamedPath, |word| Ok(Self::parse(word)), |file| named(&file.name, file.path.display());
    [String; 2]: Form::Pair, |word| pair(text(word)?), |pair| pair.join(",");
    (String, String): Form::Assignment, |word| assignment(text(word)?), |(name, value)| format!("{name}={value}");
    (Option<String>, u32): Form::Text, |word| iterations(text(word)?), |(step, count)| named(step, count);
    Size: Form::Numbers("x"), from_str, Self::to_string;
    Precision: Form::Count, |word| precision(text(word)?), |precision| ["32", "64"][*precision as usize].into();
    Border: Form::Text, |word| border(text(word)?), |border| format!("{border:?}").to_lowercase();
    Depth: Form::Numbers(","), from_str, |depth| depth.word().into();
    Range: Form::Numbers(","), from_str, |range| match range {
        Self::Auto => "auto".into(),
        Self::Between(low, high) => format!("{low},{high}"),
    };
    TimeRange: Form::Numbers(":"), from_str, |Self { start, end }| match end {
        Some(end) => format!("{start}:{end}"),
        None => format!("{start}:"),
    };
    Preset: Form::Text, from_str, |preset| format!("{preset:?}").to_lowercase();
    Heights: Form::Numbers(","), from_str, |heights| Vec::from_iter(heights.0.iter().map(usize::to_string)).join(",");
    FrameRange: Form::Numbers(":"), from_str, |Self { first, end }| match end {
        Some(end) => format!("{first}:{end}"),
        None => format!("{first}:"),
    };
}

#[cfg(feature = "video")]
words! {
    super::video::Decoder: Form::Text, from_str, |decoder| format!("{decoder:?}").to_lowercase();
}

fn text(word: &OsStr) -> Result<&str> {
    word.to_str().ok_or_else(|| Error::usage("it is not UTF-8"))
}

fn from_str<T: FromStr<Err: Display>>(word: &OsStr) -> Result<T> {
    text(word)?.parse().map_err(Error::usage)
}

/// A number, or one over another, as frame rates are written.
fn fraction(word: &OsStr) -> Result<f64> {
    let (above, below) = text(word)?.split_once('/').unwrap_or((text(word)?, "1"));
    Ok(from_str::<f64>(above.as_ref())? / from_str::<f64>(below.as_ref())?)
}

fn named(name: &Option<String>, value: impl Display) -> String {
    match name {
        Some(name) => format!("{name}={value}"),
        None => value.to_string(),
    }
}

fn pair(text: &str) -> Result<[String; 2]> {
    let mistake = || Error::usage("give two names, with a comma between them");
    let (first, second) = text.split_once(',').ok_or_else(mistake)?;
    Ok([first, second].map(|name| name.trim().to_owned()))
}

/// Parses `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String)> {
    let mistake = || Error::usage("write it like gain=2");
    let (name, value) = text.split_once('=').ok_or_else(mistake)?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn iterations(text: &str) -> Result<(Option<String>, u32)> {
    let (step, count) = text.rsplit_once('=').unzip();
    let mistake = |_| Error::usage("write it like 20 or blur=20");
    let count = count.unwrap_or(text).parse().map_err(mistake)?;
    Ok((step.map(str::to_owned), count))
}

fn memory(text: &str) -> Result<u64> {
    let bytes = kernbind_types::text::parse_bytes(text).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| Error::usage("write it like 256MiB or 2GB"))
}

fn border(text: &str) -> Result<Border> {
    let border = kernbind_lang::Border::parse(text).map(Border::of);
    border.ok_or_else(|| Error::usage("the border is clamp, wrap, mirror or constant"))
}

fn precision(text: &str) -> Result<Precision> {
    match text {
        "32" => Ok(Precision::Single),
        "64" => Ok(Precision::Double),
        _ => Err(Error::usage("the precision is 32 or 64")),
    }
}
