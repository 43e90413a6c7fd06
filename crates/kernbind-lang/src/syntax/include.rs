//! Finds the files that `#include` and `#import` name, and keeps count of them.

use std::path::{Path, PathBuf};

use kernbind_types::text::{self, find_ignoring_case, limits};

use crate::diagnostic::Diagnostic;
use crate::kernel::Options;
use crate::library;
use crate::source::Span;

pub(super) struct Includes<'a> {
    options: &'a Options,
    /// Every file that was named, as it was found.
    pub found: Vec<PathBuf>,
    /// The identities of files that said `#pragma once`, or came in by `#import`.
    once: Vec<PathBuf>,
    /// The identities of the files that are being read, the innermost last.
    open: Vec<PathBuf>,
    count: usize,
    bytes: usize,
}

impl<'a> Includes<'a> {
    /// Starts in the kernel's own file, which has `bytes`.
    pub fn new(options: &'a Options, bytes: usize) -> Self {
        let own = options.path.as_deref().map(|path| identity(options, path));
        Self {
            options,
            found: Vec::new(),
            once: Vec::new(),
            open: vec![own.unwrap_or_default()],
            count: 0,
            bytes,
        }
    }

    /// Makes the present file one that is taken only once.
    pub fn take_once(&mut self) {
        self.once.extend(self.open.last().cloned());
    }

    /// Opens the file that the one at `from` calls `name`, and gives its path and text, unless
    /// there is nothing to add. [`leave`](Self::leave) closes it.
    pub fn enter(
        &mut self,
        name: &str,
        from: Option<&Path>,
        is_import: bool,
        span: Span,
    ) -> Result<Option<(PathBuf, String)>, Diagnostic> {
        let Some(path) = self.find(name, from, span)? else {
            return Ok(None);
        };
        if !self.found.contains(&path) {
            self.found.push(path.clone());
        }
        let identity = identity(self.options, &path);
        let times_open = self.open.iter().filter(|open| **open == identity).count();
        if self.once.contains(&identity) || (is_import && times_open > 0) {
            return Ok(None);
        }
        // A guard would have ended the second round.
        if times_open > 1 {
            return Err(
                Diagnostic::at(span, format!("`{name}` is included without end"))
                    .help("break the loop, or put `#pragma once` at the top of the file"),
            );
        }
        let text = match self.options.files.get(&path) {
            Some(text) => text.clone(),
            None => text::read(&path).map_err(|error| {
                Diagnostic::at(span, format!("cannot read `{}`: {error}", path.display()))
            })?,
        };
        (self.count, self.bytes) = (self.count + 1, self.bytes + text.len());
        limits::check_includes(span, self.open.len(), self.count, self.bytes)?;
        self.once.extend(is_import.then(|| identity.clone()));
        self.open.push(identity);
        Ok(Some((path, text)))
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }

    /// The file called `name`, or `None` for one of the library's, which is always there.
    fn find(
        &self,
        name: &str,
        from: Option<&Path>,
        span: Span,
    ) -> Result<Option<PathBuf>, Diagnostic> {
        let beside = from.and_then(Path::parent).unwrap_or(Path::new(""));
        let others = self.options.include_folders.iter().map(PathBuf::as_path);
        let folders = std::iter::once(beside).chain(others);
        let places = folders.clone().map(|folder| folder.join(name));
        let given = &self.options.files;
        let exact = (places.clone().find(|path| given.contains_key(path)))
            .or_else(|| places.clone().find(|path| path.is_file()));
        if exact.is_some() || library::has_header(name) {
            return Ok(exact);
        }
        let in_another_case = |folder: &Path| {
            let path = folder.join(name);
            let is_alike = |known: &&PathBuf| known.as_os_str().eq_ignore_ascii_case(&path);
            (given.keys().find(is_alike).cloned()).or_else(|| find_ignoring_case(folder, name))
        };
        match folders.clone().find_map(in_another_case) {
            Some(path) => Ok(Some(path)),
            None => Err(
                Diagnostic::at(span, format!("cannot find `{name}`")).suggest(
                    name,
                    library::header_names(),
                    "put it beside this file, or name its folder with `-I FOLDER`",
                ),
            ),
        }
    }
}

/// One name for all the paths to a file. Where texts stand in for files, the same text is the same file.
fn identity(options: &Options, path: &Path) -> PathBuf {
    let own = options.files.get(path);
    match options.files.iter().find(|&(_, text)| own == Some(text)) {
        Some((first, _)) => first.clone(),
        None => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
    }
}
