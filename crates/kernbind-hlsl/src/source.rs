//! A shader's files, joined into one text that remembers where each part came from.
//!
//! Joining them here, and not in Slang, lets the token pass see included files, and makes the text
//! a complete key for a cache. Whether an `#include` counts is still for the preprocessor to say.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use kernbind_types::text::{self, Excerpt, Files, find_ignoring_case, foreign_character, limits};

use crate::error::{Error, Problem};
use crate::lexer::{Token, Tokens};
use crate::proofread::check_limits;
use crate::unity;

/// What FXC takes on its command line.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where the text came from. Included files are looked for beside it.
    pub path: Option<PathBuf>,
    /// The function to run, or the technique or pass that names it.
    pub entry: Option<String>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// More folders to look for included files in.
    pub include_folders: Vec<PathBuf>,
    /// Texts that stand in for the files at these paths, which then need not exist.
    pub files: BTreeMap<PathBuf, String>,
}

/// A shader's text, with all that it includes.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) text: String,
    pub(crate) entry: Option<String>,
    /// Whether Unity's rules hold. The text tells that too, by its macros.
    pub(crate) is_unity: bool,
    /// The entry point, if a `#pragma kernel` names it. A macro may give a function that name.
    pub(crate) kernel: Option<String>,
    /// The text of each file that it includes.
    pub includes: BTreeMap<PathBuf, String>,
    files: Vec<File>,
    /// For each stretch of the text: its start, its file, and its start in that.
    pieces: Vec<(usize, usize, usize)>,
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    text: String,
    identity: Option<PathBuf>,
    /// Whether an `#if` or a `#pragma once` has been seen in it, which may end a loop of includes.
    is_guarded: bool,
}

/// A [`Source`] in the making.
struct Joiner<'a> {
    source: Source,
    options: &'a Options,
    /// The files that are being read, the innermost last.
    open: Vec<usize>,
    includes: usize,
}

impl Source {
    /// Reads the files that `text` includes. Messages will call the text `name`.
    pub fn new(name: &str, text: &str, options: &Options) -> Result<Self, Error> {
        let mut joiner = Joiner {
            source: Self {
                text: String::new(),
                entry: options.entry.clone(),
                kernel: None,
                is_unity: options.path.as_deref().is_some_and(unity::is_compute_file),
                includes: BTreeMap::new(),
                files: Vec::new(),
                pieces: Vec::new(),
            },
            options,
            open: Vec::new(),
            includes: 0,
        };
        let joined = joiner.join_all(name, text);
        let source = joiner.source;
        match joined.and_then(|()| check_limits(&Tokens::of(&source.text))) {
            Ok(()) => Ok(source),
            Err(problem) => Err(source.explain(&problem)),
        }
    }

    /// Everything but texture formats that [`compile`](Self::compile) depends on, as a key for a cache.
    ///
    /// Slang's version is left out, so that a warm cache works without Slang. The first part's number
    /// must rise whenever this crate's passes change what they make.
    pub fn key(&self) -> [&str; 3] {
        [
            "hlsl 8",
            &self.text,
            self.entry.as_deref().unwrap_or_default(),
        ]
    }

    pub(crate) fn explain(&self, problem: &Problem) -> Error {
        Error::Source(problem.render(self))
    }

    /// Adds `text`, which stands for what is at `start` in `file`, and returns where it is now.
    fn append(&mut self, file: usize, start: usize, text: &str) -> Range<usize> {
        let place = self.text.len();
        self.pieces.push((place, file, start));
        self.text += text;
        place..self.text.len()
    }
}

impl Files<Range<usize>> for Source {
    fn excerpt(&self, span: &Range<usize>) -> Option<Excerpt<'_>> {
        let &(start, file, origin) = self.pieces.iter().rfind(|piece| piece.0 <= span.start)?;
        let File { name, text, .. } = &self.files[file];
        let range = origin + span.start - start..origin + span.end.max(span.start) - start;
        Some(Excerpt { name, text, range })
    }
}

impl Joiner<'_> {
    fn join_all(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        for define in &self.options.defines {
            let file = self.add("-D", text::define_line(define), None);
            self.join(file, None)?;
        }
        let path = self.options.path.as_deref();
        let text = text::tidy(text);
        if self.source.is_unity {
            let (entry, lines) = unity::preamble(&text, self.options.entry.as_deref());
            self.source.kernel = entry;
            let file = self.add("#pragma kernel", lines, None);
            self.join(file, None)?;
        }
        let file = self.add(name, text, path);
        self.join(file, path)
    }

    /// The number of the file at `path`, which may be known already.
    fn add(&mut self, name: &str, text: String, path: Option<&Path>) -> usize {
        let files = &mut self.source.files;
        let identity = path.map(|path| path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let is_same = |file: &File| identity.is_some() && file.identity == identity;
        files.iter().position(is_same).unwrap_or_else(|| {
            files.push(File {
                name: name.to_owned(),
                text,
                identity,
                is_guarded: false,
            });
            files.len() - 1
        })
    }

    fn join(&mut self, file: usize, path: Option<&Path>) -> Result<(), Problem> {
        self.open.push(file);
        let text = self.source.files[file].text.clone();
        let (tokens, mut copied, mut is_once) = (Tokens::of(&text), 0, false);
        for line in tokens.directives() {
            let words: Vec<&str> = line[1..].iter().map(|token| token.text).collect();
            self.source.files[file].is_guarded |= matches!(
                words[..],
                ["if" | "ifdef" | "ifndef", ..] | ["pragma", "once"]
            );
            if !matches!(
                words[..],
                ["include", _, ..] | ["pragma", "once"] | ["line", ..]
            ) {
                continue;
            }
            self.source
                .append(file, copied, &text[copied..line[0].start]);
            copied = line[line.len() - 1].span().end;
            match words[0] {
                "include" => self.include(file, line, &text, path)?,
                "pragma" if !std::mem::replace(&mut is_once, true) => {
                    self.source.text += &format!("#ifndef KB_ONCE_{file}\n#define KB_ONCE_{file}");
                }
                // `#line` would hide where Slang's messages point.
                _ => {}
            }
        }
        self.source.append(file, copied, &text[copied..]);
        self.source.text += if is_once { "\n\n#endif\n" } else { "\n\n" };
        self.open.pop();
        Ok(())
    }

    /// Puts the file that `line` names in its place. What is wrong with that file becomes an
    /// `#error`, since the line may be switched off.
    fn include(
        &mut self,
        file: usize,
        line: &[Token],
        text: &str,
        from: Option<&Path>,
    ) -> Result<(), Problem> {
        let (start, end) = (line[0].start, line[line.len() - 1].span().end);
        let written = text[line[2].start..end].trim_matches(['"', '<', '>']);
        let name = written.replace('\\', "/");
        if written.starts_with(|first| foreign_character(first, ()).is_some()) {
            // Proofreading says more about curly quotes.
            self.source.append(file, start, &text[start..end]);
            return Ok(());
        }
        let complaint = match self.read(&name, from) {
            Ok((included, path)) => match self.open.iter().position(|&open| open == included) {
                None => {
                    self.includes += 1;
                    let bytes = self.source.text.len() + self.source.files[included].text.len();
                    let place = self.source.append(file, start, "");
                    limits::check_includes(
                        place.start..place.start + end - start,
                        self.open.len(),
                        self.includes,
                        bytes,
                    )?;
                    return self.join(included, Some(&path));
                }
                Some(first)
                    if self.open[first..]
                        .iter()
                        .any(|&open| self.source.files[open].is_guarded) =>
                {
                    return Ok(());
                }
                Some(_) => format!(
                    "{name:?} is included without end; break the loop, or put #pragma once at the top of the file"
                ),
            },
            Err(cause) => format!("cannot read {name:?}: {cause}"),
        };
        self.source
            .append(file, start, &format!("#error {complaint}"));
        Ok(())
    }

    /// The number and the path of the file that the one at `from` calls `name`.
    fn read(&mut self, name: &str, from: Option<&Path>) -> Result<(usize, PathBuf), String> {
        let beside = from.and_then(Path::parent).unwrap_or(Path::new(""));
        let others = self.options.include_folders.iter().map(PathBuf::as_path);
        let around = from
            .filter(|_| self.source.is_unity)
            .map_or(Vec::new(), |from| unity::include_folders(from, name));
        let folders = std::iter::once(beside)
            .chain(others)
            .chain(around.iter().map(PathBuf::as_path));
        // FXC's handlers put a name behind their folder, even if it starts with a slash.
        let given = |path: PathBuf| {
            let mut known = self.options.files.keys();
            known
                .find(|own| own.as_os_str().eq_ignore_ascii_case(&path))
                .cloned()
        };
        let find = |name: &str| {
            folders.clone().find_map(|folder| {
                given(folder.join(name)).or_else(|| find_ignoring_case(folder, name))
            })
        };
        let path = find(name)
            .or_else(|| find(name.strip_prefix('/')?))
            .ok_or("put it beside this file, or name its folder with -I")?;
        let text = match self.options.files.get(&path) {
            Some(given) => given.clone(),
            None => text::read(&path).map_err(|error| error.to_string())?,
        };
        self.source.includes.insert(path.clone(), text.clone());
        Ok((
            self.add(&path.display().to_string(), text, Some(&path)),
            path,
        ))
    }
}
