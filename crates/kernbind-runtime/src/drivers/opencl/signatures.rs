//! Asking the compiler what each kernel takes.

use std::fmt::Write;

use kernbind_types::{Parameter, ParameterKind, Signature};
use opencl_sys::*;

use super::api::{Handle, query};
use super::build::Built;
use crate::launch::built_in_size;
use crate::{Qualifiers, Result};

impl Built {
    /// Each kernel's signature. Sizes are known only for OpenCL C's own types.
    pub fn signatures(&self) -> Result<Vec<Signature>> {
        self.kernel_names()?
            .iter()
            .map(|name| self.signature(name))
            .collect()
    }

    fn signature(&self, name: &str) -> Result<Signature> {
        let kernel = self.kernel(name)?;
        let (handle, device) = (kernel.handle, self.device);
        let group = query!(
            handle,
            clGetKernelWorkGroupInfo(device.0, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
        )
        .value::<[usize; 3]>()?;
        let described = self.stand_in.as_deref().unwrap_or(self).kernel(name)?;
        let parameters =
            (0..parameter_count(handle)?).map(|index| parameter(described.handle, index));
        Ok(Signature {
            name: name.to_owned(),
            parameters: parameters.collect::<Result<_>>()?,
            required_group: (group != [0; 3]).then_some(group),
        })
    }
}

/// Finds the sizes of structs and typedefs that are passed by value. OpenCL has no query for
/// them, but it does report a required group size, and that can be a `sizeof`.
/// `build_with` builds the program again, with some text added to its end.
pub(super) fn measure_scalars<'a>(
    signatures: impl Iterator<Item = &'a mut Signature>,
    build_with: impl FnOnce(&str) -> Result<Built>,
) {
    let parameters = signatures.flat_map(|signature| &mut signature.parameters);
    let mut unknown: Vec<_> = parameters
        .filter(|parameter| parameter.kind == ParameterKind::Scalar { size: None })
        .collect();
    if unknown.is_empty() {
        return;
    }
    let mut probe = String::from("\n");
    for (index, parameter) in unknown.iter().enumerate() {
        let _ = writeln!(
            probe,
            "__kernel __attribute__((reqd_work_group_size(sizeof({}), 1, 1)))",
            parameter.type_name
        );
        let _ = writeln!(
            probe,
            "void kernbind_size_{index}(int kernbind_unused) {{}}"
        );
    }
    // If the probe fails, the sizes stay unknown and the vendor's library has the last word.
    let Ok(probe) = build_with(&probe) else {
        return;
    };
    for (index, parameter) in unknown.iter_mut().enumerate() {
        let group = probe
            .signature(&format!("kernbind_size_{index}"))
            .ok()
            .and_then(|signature| signature.required_group);
        parameter.kind = ParameterKind::Scalar {
            size: group.map(|group| group[0]),
        };
    }
}

/// A vendor that will not tell is taken to mean none.
pub(super) fn qualifiers(kernel: Handle, index: cl_uint) -> Qualifiers {
    let bits = query!(
        kernel,
        clGetKernelArgInfo(index, CL_KERNEL_ARG_TYPE_QUALIFIER)
    );
    let bits = bits.value::<cl_bitfield>().unwrap_or(0);
    Qualifiers {
        is_const: bits & cl_bitfield::from(CL_KERNEL_ARG_TYPE_CONST) != 0,
        is_restrict: bits & cl_bitfield::from(CL_KERNEL_ARG_TYPE_RESTRICT) != 0,
        is_volatile: bits & cl_bitfield::from(CL_KERNEL_ARG_TYPE_VOLATILE) != 0,
    }
}

pub(super) fn attributes(kernel: Handle) -> String {
    query!(kernel, clGetKernelInfo(CL_KERNEL_ATTRIBUTES))
        .text()
        .unwrap_or_default()
}

pub(super) fn parameter_count(kernel: Handle) -> Result<cl_uint> {
    query!(kernel, clGetKernelInfo(CL_KERNEL_NUM_ARGS)).value()
}

fn parameter(kernel: Handle, index: cl_uint) -> Result<Parameter> {
    let ask = |name| query!(kernel, clGetKernelArgInfo(index, name));
    let type_name = ask(CL_KERNEL_ARG_TYPE_NAME).text()?;
    let is_image =
        ask(CL_KERNEL_ARG_ACCESS_QUALIFIER).value::<cl_uint>()? != CL_KERNEL_ARG_ACCESS_NONE;
    let kind = match ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER).value::<cl_uint>()? {
        _ if type_name == "sampler_t" || (is_image && type_name.contains("image")) => {
            ParameterKind::Opaque
        }
        CL_KERNEL_ARG_ADDRESS_GLOBAL => ParameterKind::Global {
            writable: ask(CL_KERNEL_ARG_TYPE_QUALIFIER).value::<cl_bitfield>()?
                & cl_bitfield::from(CL_KERNEL_ARG_TYPE_CONST)
                == 0,
        },
        CL_KERNEL_ARG_ADDRESS_CONSTANT => ParameterKind::Constant,
        CL_KERNEL_ARG_ADDRESS_LOCAL => ParameterKind::Local,
        _ => ParameterKind::Scalar {
            size: built_in_size(&type_name.replace("unsigned ", "u")),
        },
    };
    Ok(Parameter {
        name: ask(CL_KERNEL_ARG_NAME).text()?,
        type_name,
        kind,
    })
}
