//! Turning the PTX of NVIDIA's OpenCL compiler into PTX that CUDA can launch.

use std::fmt::Write;

use crate::Result;
use crate::error::fail;

/// The marks on the prelude's instructions, in the order of the values in the hidden parameter.
const PLACEHOLDERS: [&str; 4] = [
    "/* kernbind.offset_x */",
    "/* kernbind.offset_y */",
    "/* kernbind.offset_z */",
    "/* kernbind.dimensions */",
];
const RANGE_PARAMETER: &str = "kernbind_range";
const LOCAL_MEMORY: &str = "kernbind_local";
/// Local arguments start at multiples of this: the size of a `double16`.
pub(super) const LOCAL_ALIGNMENT: usize = 128;

/// Refuses what works only when NVIDIA's OpenCL library does the launching.
pub(super) fn check(ptx: &str) -> Result<()> {
    let uses = |word| ptx.lines().any(|line| code_of(line).contains(word));
    if uses("vprintf") {
        fail!(
            Unsupported,
            "the cuda driver cannot run kernels that call printf"
        );
    }
    if uses(".texref") || uses(".surfref") || uses(".samplerref") {
        fail!(
            Unsupported,
            "the cuda driver cannot run kernels that use image objects"
        );
    }
    if uses("%envreg") {
        fail!(
            Unsupported,
            "the cuda driver cannot run this kernel: it reads state that only NVIDIA's OpenCL library sets"
        );
    }
    Ok(())
}

/// Whether every launch must pass the hidden parameter, not just those with an offset.
pub(super) fn reads_dimensions(ptx: &str) -> bool {
    ptx.contains(PLACEHOLDERS[3])
}

fn code_of(line: &str) -> &str {
    line.split("//").next().unwrap_or_default().trim()
}

/// Fills in the prelude's placeholders, and points local arguments into dynamic shared memory.
///
/// With `general`, each kernel gains a last parameter of four `u64`s: the global offset and the number
/// of dimensions. Without, the offset is a constant zero, which costs nothing.
pub(super) fn adapt(ptx: &str, general: bool) -> String {
    let mut output = String::with_capacity(ptx.len() + 1024);
    let mut locals: Vec<&str> = Vec::new();
    // Inside a kernel's parameter list, whether there has been a parameter yet.
    let mut header: Option<bool> = None;
    for line in ptx.lines() {
        let code = code_of(line);
        let mut line = line.to_owned();
        if code.split_whitespace().any(|word| word == ".entry") {
            header = Some(false);
        }
        if let Some(has_parameters) = header {
            if code.starts_with(".param") {
                header = Some(true);
            }
            if code.contains(".ptr .shared") {
                let name = code
                    .trim_end_matches(',')
                    .rsplit(' ')
                    .next()
                    .unwrap_or_default();
                locals.push(name);
                line = format!(
                    "\t.param .u64 {name}{}",
                    if code.ends_with(',') { "," } else { "" }
                );
            }
            if let Some(before) = code.strip_suffix(')') {
                header = None;
                if general {
                    let comma = if has_parameters { "," } else { "" };
                    line = format!("{before}{comma} .param .align 8 .b8 {RANGE_PARAMETER}[32])");
                }
            }
        } else if let Some((index, register)) = placeholder(code).filter(|_| general) {
            line = format!(
                "\tld.param.u64 {register}, [{RANGE_PARAMETER}+{}];",
                8 * index
            );
        } else if code.starts_with(".address_size") {
            let _ = write!(
                line,
                "\n.extern .shared .align {LOCAL_ALIGNMENT} .b8 {LOCAL_MEMORY}[];"
            );
        } else if let Some((register, width)) = local_load(code, &locals) {
            line = format!(
                "\t{code} {{ .reg .u{width} base; mov.u{width} base, {LOCAL_MEMORY}; add.u{width} {register}, {register}, base; }}"
            );
        }
        output += &line;
        output.push('\n');
    }
    output
}

/// Which value this instruction stands for, and its register, if it is one of the prelude's.
fn placeholder(code: &str) -> Option<(usize, &str)> {
    let index = PLACEHOLDERS
        .iter()
        .position(|mark| code.starts_with(mark))?;
    Some((index, code.split_once(',')?.0.rsplit(' ').next()?))
}

/// The register and its width, if this instruction loads one of the parameters `locals`.
fn local_load<'a>(code: &'a str, locals: &[&str]) -> Option<(&'a str, u32)> {
    let (_, operands) = code
        .strip_prefix("ld.param")?
        .split_once(char::is_whitespace)?;
    let (register, source) = operands.split_once(',')?;
    let name = source.trim().strip_prefix('[')?.strip_suffix("];")?;
    let register = register.trim();
    locals
        .contains(&name)
        .then_some((register, if register.starts_with("%rd") { 64 } else { 32 }))
}

/// The size in bytes of a kernel's parameter.
pub(super) fn parameter_size(ptx: &str, kernel: &str, index: usize) -> Option<usize> {
    let wanted = format!("{kernel}_param_{index}");
    ptx.lines()
        .map(code_of)
        .filter(|code| code.starts_with(".param"))
        .find_map(|code| {
            let rest = code
                .trim_end_matches(',')
                .rsplit(' ')
                .next()?
                .strip_prefix(&wanted)?;
            let count: usize = if rest.is_empty() {
                1
            } else {
                rest.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?
            };
            let bits: usize = code
                .split(' ')
                .find_map(|word| word.strip_prefix('.')?.get(1..)?.parse().ok())?;
            Some(count * bits / 8)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "\
.address_size 64
	// .globl	k
.entry k(
	.param .u64 .ptr .shared .align 4 k_param_0,
	.param .align 8 .b8 k_param_1[24],
	.param .u16 k_param_2
)
{
	ld.param.u64 	%rd1, [k_param_0];
	ld.param.u16 	%rs1, [k_param_2];
	/* kernbind.offset_y */ mov.u64 %rd2, 0;
}
.entry none()
{
}
";

    #[test]
    fn only_local_arguments_are_rebased() {
        let adapted = adapt(SAMPLE, false);
        assert!(adapted.contains("\t.param .u64 k_param_0,\n"));
        assert_eq!(
            adapted
                .matches("mov.u64 base, kernbind_local; add.u64 %rd1, %rd1, base;")
                .count(),
            1
        );
        assert_eq!(adapted.matches(".reg").count(), 1);
        assert!(adapted.contains("mov.u64 %rd2, 0;"));
    }

    #[test]
    fn the_general_form_takes_its_range_as_a_last_parameter() {
        let adapted = adapt(SAMPLE, true);
        assert!(adapted.contains("k_param_2\n, .param .align 8 .b8 kernbind_range[32])"));
        assert!(adapted.contains(".entry none( .param .align 8 .b8 kernbind_range[32])"));
        assert!(adapted.contains("ld.param.u64 %rd2, [kernbind_range+8];"));
    }

    #[test]
    fn parameters_have_their_declared_sizes() {
        let sizes = [0, 1, 2, 3].map(|index| parameter_size(SAMPLE, "k", index));
        assert_eq!(sizes, [Some(8), Some(24), Some(2), None]);
    }

    #[test]
    fn environment_registers_are_never_launched() {
        assert!(check(SAMPLE).is_ok());
        assert!(check("mov.b32 %r1, %envreg3;").is_err());
    }
}
