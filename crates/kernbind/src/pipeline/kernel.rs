//! A kernel's text, parsed and ready to be a step.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::record::Record;
use super::shader;
use crate::error::{Error, Result};
use crate::options::{Border, KernelOptions, Precision};
use crate::text_file::read_text;

/// A kernel in any of the three notations (`#bind` and `@`, an explicit signature, or `image2d_t`), or an HLSL shader.
#[derive(Clone, Debug)]
pub struct Kernel {
    name: String,
    pub(crate) recipe: Arc<Recipe>,
    /// For a shader, this has only its bindings.
    pub(crate) parsed: Arc<kernbind_lang::Kernel>,
    pub(crate) shader: Option<Arc<kernbind_types::Shader>>,
    pub(crate) record: Arc<Record>,
}

/// All that a kernel was parsed from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub path: PathBuf,
    pub source: String,
    #[serde(with = "super::pickle::options")]
    pub options: KernelOptions,
    /// The text of each file that it imports.
    pub imports: BTreeMap<PathBuf, String>,
    /// Bindings, and the data that they were then made to look for.
    pub renames: Vec<(String, String)>,
}

impl Recipe {
    pub fn new(path: &Path, source: &str, options: &KernelOptions) -> Self {
        Self {
            path: path.to_owned(),
            source: source.to_owned(),
            options: options.clone(),
            imports: Default::default(),
            renames: Vec::new(),
        }
    }

    /// Refuses, or warns of, the options that mean nothing in its language.
    fn check_options(&self, is_shader: bool) -> Result<()> {
        let (name, options) = (self.path.display(), &self.options);
        match &options.groups {
            Some(_) if !is_shader => {
                return Err(Error::usage(format!(
                    "{name} is no shader, so it takes no `groups`; it runs over its data"
                )));
            }
            Some(groups) if !groups.is_whole() => {
                return Err(Error::usage(format!(
                    "{groups} is no count of groups; write it like 5,3,2"
                )));
            }
            _ => {}
        }
        let foreign = [
            ("border", options.border.is_some()),
            ("precision", options.precision.is_some()),
            ("writeback", options.writeback.is_some()),
        ];
        for (key, _) in foreign
            .into_iter()
            .filter(|&(_, is_given)| is_given && is_shader)
        {
            log::warn!("{name} is a shader, so `--{key}` does not reach it");
        }
        Ok(())
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.recipe, &other.recipe) || self.recipe == other.recipe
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
        Self::parse(Recipe::new(path.as_ref(), source, options))
    }

    pub(crate) fn parse(mut recipe: Recipe) -> Result<Self> {
        let is_shader = shader::is_shader(&recipe.path, &recipe.source);
        recipe.check_options(is_shader)?;
        let shader = is_shader
            .then(|| shader::compile(&mut recipe))
            .transpose()?;
        let (path, source, options) = (&recipe.path, &recipe.source, &recipe.options);
        let options = kernbind_lang::Options {
            files: recipe.imports.clone(),
            path: Some(path.to_owned()),
            defines: options.defines.clone(),
            include_folders: options.include.clone(),
            bindings: options
                .bind
                .iter()
                .map(|line| bare_binding(line).to_owned())
                .collect(),
            entry: options.entry.clone(),
            writeback: options.writeback.clone(),
            wide: options.precision == Some(Precision::Double),
            border: options.border.map(Border::inner),
        };
        let name = path.display().to_string();
        let parsed = match &shader {
            Some(shader) => shader::stand_in(shader, &name, &options)?,
            None => kernbind_lang::Kernel::parse(&name, source, &options)?,
        };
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
            shader,
            record: Arc::default(),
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

/// A line of [`KernelOptions::bind`] without its `#bind`.
pub(crate) fn bare_binding(line: &str) -> &str {
    line.trim_start().trim_start_matches("#bind")
}
