//! A shader's files, joined into one text that remembers where each part came from.
//!
//! Joining them here, and not in Slang, lets the token pass see included files, and makes the text
//! a complete key for a cache. Whether an `#include` counts is still for the preprocessor to say.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use kernbind_types::text::decode;

use crate::error::{Error, Problem};
use crate::lexer::{Token, Tokens};

/// The longest joined text. Headers that include one another many times over could exceed any memory.
const LONGEST_TEXT: usize = 16 << 20;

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
}

/// A shader's text, with all that it includes.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) text: String,
    pub(crate) entry: Option<String>,
    files: Vec<File>,
    /// For each stretch of the text: its start, its file, and its start in that.
    pieces: Vec<(usize, usize, usize)>,
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    text: String,
    identity: Option<PathBuf>,
}

impl Source {
    /// Reads the files that `text` includes. Messages will call the text `name`.
    pub fn new(name: &str, text: &str, options: &Options) -> Result<Self, Error> {
        let mut source = Self {
            text: String::new(),
            entry: options.entry.clone(),
            files: Vec::new(),
            pieces: Vec::new(),
        };
        for define in &options.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let line = format!("#define {name} {}", value.replace('\n', " "));
            source.join("-D", line, None, options, &mut Vec::new())?;
        }
        source.join(
            name,
            decode(text.as_bytes()),
            options.path.as_deref(),
            options,
            &mut Vec::new(),
        )?;
        Ok(source)
    }

    /// Everything but texture formats that [`compile`](Self::compile) depends on, as a key for a cache.
    ///
    /// Slang's version is left out, so that a warm cache works without Slang. The first part's number
    /// must rise whenever this crate's passes change what they make.
    pub fn key(&self) -> [&str; 3] {
        [
            "hlsl 2",
            &self.text,
            self.entry.as_deref().unwrap_or_default(),
        ]
    }

    fn join(
        &mut self,
        name: &str,
        text: String,
        path: Option<&Path>,
        options: &Options,
        open: &mut Vec<usize>,
    ) -> Result<(), Error> {
        if self.text.len() > LONGEST_TEXT {
            return Err(Error::Source(format!(
                "with its included files the shader is longer than the limit of {LONGEST_TEXT} bytes; pass large tables as buffers"
            )));
        }
        let identity = path.and_then(|path| path.canonicalize().ok());
        let known = self
            .files
            .iter()
            .position(|file| identity.is_some() && file.identity == identity);
        // A file that includes itself has a guard, or else would never end.
        if known.is_some_and(|file| open.contains(&file)) {
            return Ok(());
        }
        let file = known.unwrap_or_else(|| {
            self.files.push(File {
                name: name.to_owned(),
                text: text.clone(),
                identity,
            });
            self.files.len() - 1
        });
        open.push(file);
        let (tokens, mut copied, mut guarded) = (Tokens::of(&text), 0, false);
        for line in tokens.directives() {
            let words: Vec<&str> = line.iter().map(|token| token.text).collect();
            if !matches!(
                words[1..],
                ["include", _, ..] | ["pragma", "once"] | ["line", ..]
            ) {
                continue;
            }
            self.append(file, copied, &text[copied..line[0].start]);
            copied = line[line.len() - 1].span().end;
            match words[1] {
                "include" => self.include(file, line, &text, path, options, open)?,
                "pragma" if !std::mem::replace(&mut guarded, true) => {
                    self.text += &format!("#ifndef KB_ONCE_{file}\n#define KB_ONCE_{file}");
                }
                // `#line` would hide where Slang's messages point.
                _ => {}
            }
        }
        self.append(file, copied, &text[copied..]);
        self.text += if guarded { "\n\n#endif\n" } else { "\n\n" };
        open.pop();
        Ok(())
    }

    fn append(&mut self, file: usize, start: usize, text: &str) {
        self.pieces.push((self.text.len(), file, start));
        self.text += text;
    }

    fn include(
        &mut self,
        file: usize,
        line: &[Token],
        text: &str,
        beside: Option<&Path>,
        options: &Options,
        open: &mut Vec<usize>,
    ) -> Result<(), Error> {
        let written = &text[line[2].start..line[line.len() - 1].span().end];
        let name = written.trim_matches(['"', '<', '>']).replace('\\', "/");
        let here = beside.and_then(Path::parent).unwrap_or(Path::new(""));
        let folders = [here]
            .into_iter()
            .chain(options.include_folders.iter().map(PathBuf::as_path));
        let mut paths = folders.filter_map(|folder| find_ignoring_case(folder, &name));
        match paths.find_map(|path| Some((fs::read(&path).ok()?, path))) {
            Some((bytes, path)) => self.join(
                &path.display().to_string(),
                decode(&bytes),
                Some(&path),
                options,
                open,
            ),
            None => {
                let message = format!(
                    "#error cannot read \"{}\"; put it beside this file, or name its folder with -I",
                    name.replace('\n', " ")
                );
                self.append(file, line[0].start, &message);
                Ok(())
            }
        }
    }

    /// The message, then the user's own line. Whoever prints it adds `error:` or `warning:`.
    pub(crate) fn render(&self, problem: &Problem) -> String {
        let mut group = Group::with_title(Level::ERROR.no_name().primary_title(&problem.message));
        if let Some((file, span)) = problem.span.clone().and_then(|span| self.origin(span)) {
            let snippet = Snippet::source(&file.text).path(&file.name);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
        }
        if let Some(help) = &problem.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }

    fn origin(&self, span: Range<usize>) -> Option<(&File, Range<usize>)> {
        let &(start, file, origin) = self.pieces.iter().rfind(|piece| piece.0 <= span.start)?;
        let file = &self.files[file];
        let place = |offset: usize| file.text.floor_char_boundary(origin + offset - start);
        Some((file, place(span.start)..place(span.end.max(span.start))))
    }
}

/// The file `name` in `folder`. Shaders come from Windows, where a name's letter case never mattered.
fn find_ignoring_case(folder: &Path, name: &str) -> Option<PathBuf> {
    let found = Path::new(name)
        .iter()
        .try_fold(folder.to_owned(), |folder, part| {
            let exact = folder.join(part);
            if exact.exists() {
                return Some(exact);
            }
            let entries = fs::read_dir(Path::new(".").join(&folder)).ok()?;
            let mut names = entries.flatten().map(|entry| entry.file_name());
            Some(folder.join(names.find(|other| other.eq_ignore_ascii_case(part))?))
        });
    found.filter(|path| path.is_file())
}
