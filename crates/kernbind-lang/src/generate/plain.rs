//! Writes a plain kernel out again, with its images as buffers of the formats that are bound.

use kernbind_types::{Address, Filter, ResourceKind, Sampler, TextureFormat};

use super::edits::Edits;
use super::{DeviceCode, Domain, Generator, Geometry, Placement, Target, images};
use crate::diagnostic::{Diagnostic, Error};
use crate::kernel::PlainKernel;

impl PlainKernel {
    /// The kernel that takes, by value, what each pointer of unknown stride points to.
    /// Generated code has it if there are any, so that the compiler can be asked.
    pub const SIZES: &str = "kb_sizes";

    /// Generates code for the `formats` of its images and the states of its `samplers`, each in order.
    ///
    /// The kernel keeps its name. It takes each image as a buffer and a
    /// [`TextureLayout`](kernbind_types::TextureLayout), and each sampler as one byte that it ignores.
    pub fn generate(
        &self,
        formats: &[TextureFormat],
        samplers: &[Sampler],
        target: Target,
    ) -> Result<DeviceCode, Error> {
        let kernel = &self.kernel;
        let placement = Placement {
            places: Vec::new(),
            bound: Vec::new(),
            domain: Domain::Elements(1),
            target,
        };
        let generator = Generator::new(kernel, 0, &placement);
        let generate = || {
            let edits = self.translate(formats, samplers)?;
            let mut roots = String::new();
            edits.write(&mut roots);
            let mut source = generator.preamble(generator.scalarizes(), false)
                + &generator.library(&roots, |name| generator.defines(name))?
                + "\n";
            let map = edits.write(&mut source);
            source += &self.sizes_kernel();
            let geometry = Geometry {
                range: Vec::new(),
                group: None,
                each: 1,
            };
            Ok(DeviceCode {
                source,
                options: "",
                slots: Vec::new(),
                geometry,
                map,
            })
        };
        generate().map_err(|diagnostic| kernel.explain(&diagnostic))
    }

    /// Explains why the device's compiler refused `code`, from its `log`.
    pub fn explain_build_log(&self, code: &DeviceCode, log: &str) -> Error {
        self.kernel.explain_build_log(code, log)
    }

    fn translate(
        &self,
        formats: &[TextureFormat],
        samplers: &[Sampler],
    ) -> Result<Edits<'_>, Diagnostic> {
        let code = &self.kernel.code;
        let mut edits = Edits::new(&code.tokens);
        images::rename(code, &mut edits);
        // Other kernels would only cost time, and could not take their images.
        let reached = &self.kernel.blocks[0].reached;
        for item in &code.items {
            let is_other = |body: Option<usize>| match body {
                Some(body) => !code.is_within(reached, body),
                None => item.is_named(&self.name),
            };
            if item
                .function()
                .is_some_and(|function| function.kernel.is_some() && is_other(function.body))
            {
                edits.remove_code(item.tokens.clone());
            }
        }

        let (mut formats, mut samplers) = (formats.iter().copied(), samplers.iter().copied());
        let mut variables = String::new();
        for (resource, declaration) in self.resources.iter().zip(&self.declarations) {
            let name = &resource.name;
            let replacement = match resource.kind {
                ResourceKind::Texture { .. } => {
                    variables += &image(name, formats.next().unwrap_or(TextureFormat::Rgba32Float));
                    let access = if resource.writable { "" } else { "const " };
                    format!("global {access}uchar *kb_{name}_pixels, uint4 kb_{name}_size")
                }
                ResourceKind::Sampler(_) => {
                    let flags = sampler(samplers.next().unwrap_or_default()).ok_or_else(|| {
                        Diagnostic::at(
                            code.tokens[declaration.start].span,
                            "OpenCL C has no such sampler",
                        )
                        .help("it treats both axes alike, and its border is zero")
                    })?;
                    variables += &format!("\n    const kb_sampler {name} = {flags};");
                    format!("uchar kb_{name}_unused")
                }
                _ => continue,
            };
            edits.remove_code(declaration.clone());
            let first = declaration
                .clone()
                .find(|&index| !code.tokens[index].in_directive)
                .unwrap_or(declaration.start);
            edits.overwrite(first..first + 1, replacement);
        }
        edits.after(self.function.body.unwrap_or(self.function.name), &variables);
        Ok(edits)
    }

    fn sizes_kernel(&self) -> String {
        let unknown = self
            .resources
            .iter()
            .filter_map(|resource| match &resource.kind {
                ResourceKind::Pointer(element)
                    if element.stride == 0 && element.type_name != "void" =>
                {
                    Some(format!("{} {}", element.type_name, resource.name))
                }
                _ => None,
            });
        let arguments: Vec<String> = unknown.collect();
        if arguments.is_empty() {
            return String::new();
        }
        format!(
            "\nkernel void {}({}) {{}}\n",
            Self::SIZES,
            arguments.join(", ")
        )
    }
}

fn image(name: &str, format: TextureFormat) -> String {
    let (scalar, channels, pixel) = (format.scalar(), format.channels(), format.pixel_size());
    let channel_type = images::channel_type(scalar, format.is_normalized());
    let size = format!("kb_{name}_size");
    format!(
        "\n    const kb_image {name} = {{\n        \
         .data = (global uchar *)kb_{name}_pixels, .width = {size}.x, .height = {size}.y, .layers = {size}.z,\n        \
         .pitch = {size}.x * {pixel}, .layer_pitch = (long){size}.x * {size}.y * {pixel},\n        \
         .channels = {channels}, .type = {channel_type}}};"
    )
}

/// The flags of a sampler, which as in HLSL takes floats from 0 to 1.
fn sampler(state: Sampler) -> Option<String> {
    let address = match state.address {
        [Address::Clamp, Address::Clamp] => "CLAMP_TO_EDGE",
        [Address::Wrap, Address::Wrap] => "REPEAT",
        [Address::Mirror, Address::Mirror] => "MIRRORED_REPEAT",
        [Address::Border, Address::Border] => "CLAMP",
        _ => return None,
    };
    let filter = if state.filter == Filter::Point {
        "NEAREST"
    } else {
        "LINEAR"
    };
    Some(format!(
        "CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_{address} | CLK_FILTER_{filter}"
    ))
}
