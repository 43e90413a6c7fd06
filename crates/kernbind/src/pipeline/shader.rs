//! A shader as a step. Its resources and constants are spelled as `#bind` lines, so that they meet data as any kernel's do.

use std::path::Path;
use std::sync::Arc;

use kernbind_lang::{Binding, Border, Kind, Tuple, ValueType};
use kernbind_types::{Constant, Dimension, Number, Resource, ResourceKind, Scalar, Shader};

use super::kernel::Recipe;
use crate::error::{Error, Result};

/// The data that a constant gets without being given a value, if it is called so.
pub(crate) const GLOBALS: [&str; 8] = [
    "Time",
    "TimeInc",
    "Frame",
    "Iteration",
    "xres",
    "yres",
    "zres",
    "res",
];

/// Whether the kernel `text`, from `path`, is a shader.
pub(crate) fn is_shader(path: &Path, text: &str) -> bool {
    let has_threads = || {
        text.split('[')
            .skip(1)
            .any(|rest| rest.trim_start().starts_with("numthreads"))
    };
    crate::hlsl::is_named_hlsl(path).unwrap_or_else(|| {
        has_threads() && !text.contains("@KERNEL") && !text.contains("kernel void")
    })
}

/// The name of the binding for a resource or a constant. A hidden counter's, or a member's, has a dot.
pub(crate) fn binding_name(name: &str) -> String {
    name.replace('.', "_")
}

/// The type that holds all of `numbers`.
pub(crate) fn common_scalar(numbers: &[Number]) -> Scalar {
    match numbers {
        [(_, first), rest @ ..] if rest.iter().all(|(_, own)| own == first) => *first,
        _ => Scalar::F64,
    }
}

fn members(shader: &Shader) -> impl Iterator<Item = &Constant> {
    shader
        .resources
        .iter()
        .flat_map(|resource| match &resource.kind {
            ResourceKind::Constants { members, .. } => &members[..],
            _ => &[],
        })
}

/// The constants that `shader` reads.
fn constants(shader: &Shader) -> impl Iterator<Item = &Constant> {
    members(shader).filter(|member| member.used && !member.numbers.is_empty())
}

/// Whether it has a constant called `name`. The entry points of a file share theirs, so this one may not read it.
pub(super) fn declares(shader: &Shader, name: &str) -> bool {
    members(shader).any(|member| binding_name(&member.name) == name)
}

fn type_name(scalar: Scalar, count: usize) -> String {
    let size = if count > 1 {
        count.to_string()
    } else {
        String::new()
    };
    format!("{}{size}", scalar.opencl_name())
}

/// What follows `#bind` for `resource`, if it takes data.
fn binding(shader: &Shader, resource: &Resource) -> Option<String> {
    let (kind, value_type) = match &resource.kind {
        _ if resource.counted().is_some() => ("detail", "uint".to_owned()),
        ResourceKind::Raw => ("point", "uint?".to_owned()),
        ResourceKind::Structured(element) => (
            "point",
            type_name(common_scalar(&element.numbers), element.numbers.len()),
        ),
        &ResourceKind::Texture {
            dimension,
            array,
            pixel,
        } => {
            let is_flat = dimension == Dimension::Plane && !array;
            (
                if is_flat { "layer" } else { "volume" },
                type_name(pixel?.0, pixel?.1),
            )
        }
        _ => return None,
    };
    let takes_data = |own: &&Resource| {
        own.used
            && own.counted().is_none()
            && !matches!(
                own.kind,
                ResourceKind::Sampler(_) | ResourceKind::Constants { .. }
            )
    };
    let owner = resource
        .counted()
        .and_then(|name| shader.resources.iter().find(|own| own.name == name));
    // A shader that reads nothing draws on what it is given.
    let draws = || {
        shader
            .resources
            .iter()
            .filter(takes_data)
            .all(|own| own.access.writes && !own.access.reads)
            && shader.resources.iter().find(takes_data) == Some(resource)
    };
    let marks = match (
        resource.access.writes,
        owner.unwrap_or(resource).access.reads || draws(),
    ) {
        (true, true) => "&",
        (true, false) => "&!",
        (false, _) => "",
    };
    Some(format!(
        "{kind} {marks}{} {value_type}",
        binding_name(&resource.name)
    ))
}

/// The `#bind` lines of `shader`, each with what it stands for.
pub(crate) fn bind_lines(shader: &Shader) -> String {
    let mut lines = Vec::new();
    for resource in shader.resources.iter().filter(|resource| resource.used) {
        let register = resource
            .register
            .as_ref()
            .map_or(String::new(), |register| format!(", {register}"));
        let what = resource.counted().map_or(resource.describe(), |owner| {
            format!("the counter of {owner}")
        }) + &register;
        match (binding(shader, resource), &resource.kind) {
            (Some(binding), _) => {
                lines.push(format!("{:40} // {what}", format!("#bind {binding}")))
            }
            (_, ResourceKind::Sampler(_)) => lines.push(format!(
                "{:40} // {what}",
                format!("// -p {}=FILTER,ADDRESS", resource.name)
            )),
            _ => {}
        }
    }
    for Constant {
        name,
        type_name: own,
        numbers,
        default,
        ..
    } in constants(shader)
    {
        // A parm cannot have the size of every constant, so that is put right after parsing.
        let is_vector = numbers.len() <= 4;
        let value = default
            .as_ref()
            .filter(|_| is_vector)
            .map_or(String::new(), |numbers| {
                format!(
                    " val={}",
                    Vec::from_iter(numbers.iter().map(f64::to_string)).join(",")
                )
            });
        let own = format!(
            "{own}{}",
            if default.is_none() && GLOBALS.contains(&&**name) {
                ", which gets the global"
            } else {
                ""
            }
        );
        let value_type = type_name(
            common_scalar(numbers),
            if is_vector { numbers.len() } else { 1 },
        );
        lines.push(format!(
            "{:40} // {own}",
            format!("#bind parm {} {value_type}{value}", binding_name(name))
        ));
    }
    lines.join("\n")
}

/// Whether `binding` is of data whose type is stated, as all are but a raw buffer's.
fn is_typed(binding: &Binding) -> bool {
    binding.kind != Kind::Parm && binding.value_type.tuple != Tuple::Any
}

/// Whether it has the type of a `#bind` line that names none.
fn is_default_type(binding: &Binding) -> bool {
    let tuple = Tuple::Of(if binding.kind == Kind::Layer { 4 } else { 1 });
    binding.value_type
        == ValueType {
            scalar: Scalar::F32,
            tuple,
        }
}

/// The kernel that stands for `shader`: its bindings, as `options` change them, and no code.
pub(super) fn stand_in(
    shader: &Shader,
    name: &str,
    options: &kernbind_lang::Options,
) -> Result<kernbind_lang::Kernel> {
    let text = format!("{}\n@KERNEL {{}}", bind_lines(shader));
    let parse = |bindings: &[String]| {
        let options = kernbind_lang::Options {
            bindings: bindings.to_vec(),
            ..Default::default()
        };
        kernbind_lang::Kernel::parse(&format!("the bindings of {name}"), &text, &options)
    };
    let (own, mut kernel) = (parse(&[])?.bindings, parse(&options.bindings)?);
    for (number, binding) in kernel.bindings.iter().enumerate() {
        let is_data = |kind: Kind| kind.is_grid() || matches!(kind, Kind::Attribute(_));
        let (message, help) = match own.get(number) {
            // One of these may hold a size.
            None if binding.kind == Kind::Parm || binding.kind.is_detail() && !binding.written => {
                continue;
            }
            None => (
                "the shader uses nothing of this name",
                crate::error::suggestion(&binding.name, own.iter().map(|own| &*own.name)),
            ),
            Some(own) if own.kind == Kind::Parm && binding.kind != Kind::Parm => {
                ("this is a constant", "bind it as a `parm`".to_owned())
            }
            Some(own)
                if is_data(own.kind)
                    && (!is_data(binding.kind) || binding.value_type.tuple == Tuple::List) =>
            {
                (
                    "a shader takes dense data",
                    "bind an attribute, a detail, a layer or a volume".to_owned(),
                )
            }
            Some(own) if own.written && !binding.written => {
                ("the shader writes this", "mark it `&`".to_owned())
            }
            Some(own)
                if is_data(own.kind)
                    && (binding.optional
                        || binding.planes
                        || binding.overlay
                        || binding.search.is_some()) =>
            {
                (
                    "a shader has no use for `?`, `planes`, `overlay` or trees",
                    "leave that out".to_owned(),
                )
            }
            Some(_) if binding.border != Border::Clamp => (
                "`border=` does not reach a shader",
                "give its sampler an address mode".to_owned(),
            ),
            Some(own)
                if is_typed(own)
                    && is_typed(binding)
                    && own.value_type != binding.value_type
                    && !is_default_type(binding) =>
            {
                (
                    "the shader declares another type",
                    "leave the type out".to_owned(),
                )
            }
            Some(_) => continue,
        };
        return Err(Error::binding(kernel.refuse(number, message, help)));
    }
    for (binding, own) in kernel
        .bindings
        .iter_mut()
        .zip(&own)
        .filter(|(_, own)| is_typed(own))
    {
        binding.value_type = own.value_type;
    }
    for constant in constants(shader) {
        let name = binding_name(&constant.name);
        for binding in kernel.bindings.iter_mut().filter(|own| own.name == name) {
            binding.value_type = ValueType {
                scalar: common_scalar(&constant.numbers),
                tuple: Tuple::Of(constant.numbers.len()),
            };
            binding.default = binding
                .default
                .take()
                .or(constant.default.clone().filter(|own| own.len() > 4));
        }
    }
    Ok(kernel)
}

#[cfg(feature = "hlsl")]
fn source(recipe: &Recipe) -> Result<kernbind_hlsl::Source> {
    let options = kernbind_hlsl::Options {
        path: Some(recipe.path.clone()),
        entry: recipe.options.entry.clone(),
        defines: recipe.options.defines.clone(),
        include_folders: recipe.options.include.clone(),
        files: recipe.imports.clone(),
    };
    Ok(kernbind_hlsl::Source::new(
        &recipe.path.display().to_string(),
        &recipe.source,
        &options,
    )?)
}

/// Compiles the shader of `recipe`, which gets the files that it includes. Writable textures have channels of 32 bits.
#[cfg(feature = "hlsl")]
pub(super) fn compile(recipe: &mut Recipe) -> Result<Arc<Shader>> {
    let source = source(recipe)?;
    let mut compiled = crate::hlsl::compile(&source, &[])?;
    if compiled.needs_formats {
        let writable = compiled.shader.resources.iter().filter(|own| {
            own.used && own.writable && matches!(own.kind, ResourceKind::Texture { .. })
        });
        let format = |own: &'_ Resource| kernbind_data::resource::texture_format(own, None);
        let formats = writable
            .map(|own| Ok((own.name.as_str(), format(own)?)))
            .collect::<Result<Vec<_>>>()?;
        compiled = crate::hlsl::compile(&source, &formats)?;
    }
    compiled
        .warnings
        .iter()
        .for_each(|warning| log::warn!("{warning}"));
    recipe.imports = source.includes;
    Ok(Arc::new(compiled.shader))
}

#[cfg(not(feature = "hlsl"))]
pub(super) fn compile(_: &mut Recipe) -> Result<Arc<Shader>> {
    Err(crate::hlsl::absent())
}

/// What each entry point of the shader at `path` binds.
#[cfg(feature = "hlsl")]
pub(crate) fn describe(path: &Path) -> Result<String> {
    let recipe = Recipe::new(
        path,
        &crate::text_file::read_text(path)?,
        &Default::default(),
    );
    let source = source(&recipe)?;
    let mut entries = Vec::from_iter(
        source
            .entry_points()
            .into_iter()
            .map(|name| Some(name.to_owned())),
    );
    entries.resize(entries.len().max(1), None);
    let describe = |entry| {
        let mut recipe = recipe.clone();
        recipe.options.entry = entry;
        let shader = compile(&mut recipe)?;
        let [x, y, z] = shader.group;
        Ok(format!(
            "// {}, with numthreads({x}, {y}, {z})\n{}\n",
            shader.name,
            bind_lines(&shader)
        ))
    };
    Ok(entries
        .into_iter()
        .map(describe)
        .collect::<Result<Vec<_>>>()?
        .join("\n"))
}
