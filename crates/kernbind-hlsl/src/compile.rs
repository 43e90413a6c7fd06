//! The whole road from source to shader.

use kernbind_types::{Shader, TextureFormat};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Problem};
use crate::legacy::{self, Translation};
use crate::lexer::Tokens;
use crate::messages;
use crate::proofread::proofread;
use crate::slang::{Request, Slang};
use crate::source::Source;
use crate::spirv::Module;

/// A shader, and what else its compilation found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compiled {
    /// The code and its resources.
    pub shader: Shader,
    /// Whether it reads a writable texture. It must then be compiled for the formats that are bound.
    pub needs_formats: bool,
    /// What is doubtful in the source, each with its line.
    pub warnings: Vec<String>,
}

impl Source {
    /// What Slang would be given if no `#if` switched anything off. It needs no Slang, and so can be fuzzed.
    pub fn translated(&self, formats: &[(&str, TextureFormat)]) -> Result<String, Error> {
        let tokens = Tokens::of(&self.text);
        proofread(&self.text, &tokens).map_err(|problem| self.explain(&problem))?;
        Ok(Translation::with_both_sides(&self.text, &tokens, formats)
            .text(false)
            .0)
    }

    /// The names of its entry points, whatever `#if` says.
    pub fn entry_points(&self) -> Vec<&str> {
        let tokens = Tokens::of(&self.text);
        let pragmas = tokens
            .directives()
            .filter(|line| line.len() > 3 && [line[1].text, line[2].text] == ["pragma", "kernel"]);
        let mut names = Vec::from_iter(pragmas.filter(|_| self.is_unity).map(|line| line[3].text));
        if names.is_empty() {
            names = Translation::new(&self.text, &tokens, &[]).entries.functions;
        }
        names.dedup();
        names
    }

    /// Compiles the shader. `formats` gives those of writable textures, by name, where they are known.
    pub fn compile(&self, formats: &[(&str, TextureFormat)]) -> Result<Compiled, Error> {
        let slang = Slang::get()?;
        let explain = |problems: &[Problem]| {
            let each: Vec<String> = problems
                .iter()
                .map(|problem| problem.render(self))
                .collect();
            Error::Source(each.join("\n\nerror: "))
        };
        let inactive =
            legacy::inactive_spans(&self.text, |probe| Ok(slang.compile(probe, None)?.log()))?;
        let tokens = Tokens::of(&self.text).without(&inactive);
        let mut doubts =
            proofread(&self.text, &tokens).map_err(|problem| self.explain(&problem))?;
        let mut translation = Translation::with_both_sides(&self.text, &tokens, formats);
        let entry = self
            .kernel
            .clone()
            .map_or_else(|| translation.entries.choose(self.entry.as_deref()), Ok);

        // With no entry point there may be a slip in the text, which is the more useful thing to report.
        let (mut request, mut problems) = attempt(&slang, &translation, entry.as_deref().ok())?;
        if let Some(span) = translation
            .first_conditional
            .take()
            .filter(|_| !request.succeeded())
        {
            translation = Translation::new(&self.text, &tokens, formats);
            (request, problems) = attempt(&slang, &translation, entry.as_deref().ok())?;
            let doubt = Problem::at(
                span,
                "in this shader `?:` evaluates only one side, where FXC evaluates both",
            );
            doubts.push(
                doubt.help("give the sides of each `?:` one type, or evaluate them before it"),
            );
        }
        if !request.succeeded() {
            return Err(explain(&problems));
        }
        let name = entry?;
        let mut module = Module::parse(&request.code())?;
        let reflection = request.reflect();
        if let Some(parameter) = &reflection.uniform_parameter {
            let problem = Problem::at(
                translation.declarations.span_of(&name),
                format!("parameter `{parameter}` is not a system value"),
            );
            return Err(explain(&[problem.help(
                "give it a semantic such as `: SV_DispatchThreadID`, or make it a global",
            )]));
        }
        let resources = module.bind(&reflection.globals).map_err(|(name, kind)| {
            Problem::at(translation.declarations.span_of(name), format!("`{name}` is a {kind}, which is not supported"))
                .help("there are raw, structured and typed buffers, textures without multisampling, SamplerState and cbuffer, and no arrays of them")
        });
        let resources = resources
            .and_then(|resources| translation.declarations.complete(resources, self.is_unity))
            .map_err(|problem| explain(&[problem]))?;
        if module.has_impossible_atomics() {
            return Err(Error::Source(format!(
                "`{name}` has atomics on a texture, which must be R32Uint or R32Sint; it was given {formats:?}"
            )));
        }
        module.follow_direct3d();
        module.read_known_formats_only();
        let tables = module.lift_tables();
        Ok(Compiled {
            needs_formats: module.reads_storage_images(),
            shader: Shader {
                name,
                group: reflection.group,
                numbering: module.numbering(),
                shared_bytes: module.shared_bytes(),
                resources,
                tables,
                watched_words: module.with_watched_loops().map(Module::into_words),
                words: module.into_words(),
            },
            warnings: doubts
                .iter()
                .chain(&problems)
                .map(|problem| problem.render(self))
                .collect(),
        })
    }
}

/// Compiles the text as it is or, failing that, with FXC's implicit truncation of vectors. Offering
/// that only to shaders that need it keeps it out of all others' choice of overloads.
fn attempt<'a>(
    slang: &'a Slang,
    translation: &Translation,
    entry: Option<&str>,
) -> Result<(Request<'a>, Vec<Problem>), Error> {
    let mut truncating = false;
    loop {
        let (text, origin) = translation.text(truncating);
        let request = slang.compile(&text, entry)?;
        if !truncating && !request.succeeded() {
            truncating = true;
            continue;
        }
        let log = request.log();
        let mut problems = messages::problems(&messages::parse(&log, &text), origin);
        if problems.is_empty() && !request.succeeded() {
            problems.push(Problem::new("Slang refused the shader").help(log.trim()));
        }
        return Ok((request, problems));
    }
}
