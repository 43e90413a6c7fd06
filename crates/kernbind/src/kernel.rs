//! A kernel's text, parsed and ready to be a step.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::portable::Recipe;

/// The most bytes that a kernel or pipeline file may have.
const MAX_TEXT: u64 = 16 << 20;

/// A kernel in any of the three notations: `#bind` and `@`, an explicit signature, or `image2d_t`.
#[derive(Clone, Debug)]
pub struct Kernel {
    name: String,
    pub(crate) recipe: Arc<Recipe>,
    pub(crate) parsed: Arc<kernbind_lang::Kernel>,
}

/// What can be said of a kernel from outside its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelOptions {
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// More folders to look for `#import` and `#include` files in.
    pub include_folders: Vec<PathBuf>,
    /// `#bind` lines to add or override, without the `#bind`.
    pub bindings: Vec<String>,
    /// The kernel function to run, in place of `kernelName` or the first.
    pub entry: Option<String>,
    /// The kernel function to run after it, in place of `writeBack`.
    pub writeback: Option<String>,
    /// Whether `fpreal` and `exint` have 64 bits, and not 32.
    pub double_precision: bool,
}

impl KernelOptions {
    /// These options together with `outer`, which has the last word.
    pub(crate) fn overridden_by(&self, outer: &Self) -> Self {
        let name = |define: &String| define.split('=').next().map(str::to_owned);
        let kept = self.defines.iter().filter(|define| {
            outer
                .defines
                .iter()
                .all(|other| name(other) != name(define))
        });
        Self {
            defines: kept.chain(&outer.defines).cloned().collect(),
            include_folders: [&outer.include_folders[..], &self.include_folders].concat(),
            bindings: [&self.bindings[..], &outer.bindings].concat(),
            entry: outer.entry.clone().or(self.entry.clone()),
            writeback: outer.writeback.clone().or(self.writeback.clone()),
            double_precision: self.double_precision || outer.double_precision,
        }
    }
}

impl Kernel {
    /// The built-in kernel called `name`.
    pub fn builtin(name: &str) -> Result<Self> {
        let builtin = crate::Builtin::find(name)?;
        if builtin.file().ends_with(".toml") {
            return Err(Error::usage(format!(
                "`{name}` has several steps; open it with `Pipeline::open`"
            )));
        }
        Self::with_options(builtin.file(), builtin.source(), &KernelOptions::default())
    }

    /// Parses `source`. As a step it is called `kernel`.
    pub fn new(source: &str) -> Result<Self> {
        Self::with_options("kernel", source, &KernelOptions::default())
    }

    /// Reads a kernel file. As a step it is called by the file's stem.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &KernelOptions::default())
    }

    /// Reads a kernel file with `options`.
    pub fn open_with(path: impl AsRef<Path>, options: &KernelOptions) -> Result<Self> {
        let path = path.as_ref();
        Self::with_options(path, &read_text(path)?, options)
    }

    /// Parses `source` as if it were the file `path`, which names it and is where imports are looked for.
    pub fn with_options(
        path: impl AsRef<Path>,
        source: &str,
        options: &KernelOptions,
    ) -> Result<Self> {
        Self::parse(Recipe {
            path: path.as_ref().to_owned(),
            source: source.to_owned(),
            options: options.clone(),
            imports: Default::default(),
            renames: Vec::new(),
        })
    }

    pub(crate) fn parse(mut recipe: Recipe) -> Result<Self> {
        let (path, source, options) = (&recipe.path, &recipe.source, &recipe.options);
        let options = kernbind_lang::Options {
            files: recipe.imports.clone(),
            path: Some(path.to_owned()),
            defines: options.defines.clone(),
            include_folders: options.include_folders.clone(),
            bindings: options.bindings.clone(),
            entry: options.entry.clone(),
            writeback: options.writeback.clone(),
            wide: options.double_precision,
        };
        let parsed = kernbind_lang::Kernel::parse(&path.display().to_string(), source, &options)?;
        for warning in &parsed.warnings {
            log::warn!("{warning}");
        }
        for import in &parsed.imports {
            if !recipe.imports.contains_key(import) {
                recipe.imports.insert(import.clone(), read_text(import)?);
            }
        }
        Ok(Self {
            name: path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            recipe: Arc::new(recipe),
            parsed: Arc::new(parsed),
        })
    }

    /// What it is called as a step.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text.
    pub fn source(&self) -> &str {
        &self.recipe.source
    }

    /// Makes the binding called `binding` look for the data called `data`.
    pub fn rename(&mut self, binding: &str, data: &str) -> Result<&mut Self> {
        let bindings = &mut Arc::make_mut(&mut self.parsed).bindings;
        let Some(number) = bindings.iter().position(|other| other.name == binding) else {
            let hint =
                crate::error::suggestion(binding, bindings.iter().map(|other| other.name.as_str()));
            return Err(Error::usage(format!(
                "`{}` has no binding called `{binding}`; {hint}",
                self.name
            )));
        };
        bindings[number].data = data.to_owned();
        let rename = (binding.to_owned(), data.to_owned());
        Arc::make_mut(&mut self.recipe).renames.push(rename);
        Ok(self)
    }
}

/// Reads a text file, however it was saved.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_TEXT + 1).read_to_end(&mut bytes));
    match read {
        Ok(length) if length as u64 > MAX_TEXT => Err(Error::file(
            path,
            format!(
                "too large for a kernel or pipeline; the limit is {} MiB",
                MAX_TEXT >> 20
            ),
        )),
        Ok(_) => Ok(kernbind_types::text::decode(&bytes)),
        Err(error) => Err(Error::file(path, error)),
    }
}
