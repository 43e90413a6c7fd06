//! Building, compiling and linking programs. Each has ended when its call returns.

use std::ffi::{c_char, c_void};

use kernbind_runtime::{self as runtime, Object, Unlinked};
use opencl_sys::*;

use crate::context::Context;
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, error, fail};
use crate::handle::Shared;
use crate::program::{Origin, Product, Program};
use crate::receive::{self, Callback, Receive};

type Notify = Option<Callback<unsafe extern "C" fn(cl_program, *mut c_void)>>;

/// The options of `clLinkProgram` that apply to an executable.
const LINKER_OPTIONS: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
];

/// The positions of the `listed` devices among an owner's, or of them all if none is listed.
fn positions(listed: &[Shared<Device>], all: &[Shared<Device>], owner: &str) -> Result<Vec<usize>> {
    if listed.is_empty() {
        return Ok((0..all.len()).collect());
    }
    listed
        .iter()
        .map(|device| device::position(device, all, owner))
        .collect()
}

/// Replaces the product on each of the `listed` devices with what `make` makes from it.
/// Returns the first error.
fn remake(
    program: &Shared<Program>,
    listed: &[Shared<Device>],
    options: &Option<String>,
    callback: Notify,
    make: impl Fn(&Shared<Device>, Option<Product>) -> runtime::Result<Product>,
) -> Result<()> {
    let indices = positions(listed, &program.devices, "program")?;
    let mut builds = program.builds.lock();
    ensure!(
        !program.has_kernels(),
        CL_INVALID_OPERATION,
        "release the program's kernels before building it again"
    );
    ensure!(
        indices
            .iter()
            .all(|&index| builds[index].status != CL_BUILD_IN_PROGRESS),
        CL_INVALID_OPERATION,
        "another thread is building the program"
    );
    for &index in &indices {
        builds[index].status = CL_BUILD_IN_PROGRESS;
        builds[index].options.clone_from(options);
    }
    drop(builds);

    let mut outcome = Ok(());
    for index in indices {
        let earlier = program.builds.lock()[index].product.clone();
        let made = make(&program.devices[index], earlier);
        let build = &mut program.builds.lock()[index];
        (build.status, build.log) = match &made {
            Ok(Product::Executable(executable)) => (CL_BUILD_SUCCESS, executable.log().to_owned()),
            Ok(Product::Unlinked(unlinked)) => (
                CL_BUILD_SUCCESS,
                unlinked.objects.iter().map(Object::log).collect(),
            ),
            Err(cause) => (
                CL_BUILD_ERROR,
                cause
                    .build_log()
                    .map_or_else(|| cause.to_string(), str::to_owned),
            ),
        };
        // A binary that fails to link is still the binary that the program was made from.
        if made.is_ok() || !matches!(program.origin, Origin::Binary) {
            build.product = made.clone().ok();
        }
        outcome = outcome.and(made.map(drop));
    }
    if let Some(callback) = callback {
        // SAFETY: the host program gave this function for these arguments.
        unsafe { (callback.function)(program.handle(), callback.data()) };
    }
    Ok(outcome?)
}

/// The source, for a call that needs the devices' compilers.
fn source_for<'a>(program: &'a Program, listed: &[Shared<Device>]) -> Result<&'a str> {
    let Origin::Source(source) = &program.origin else {
        fail!(CL_INVALID_OPERATION, "the program was not made from source");
    };
    let devices = if listed.is_empty() {
        &program.devices
    } else {
        listed
    };
    if let Some(device) = devices
        .iter()
        .find(|device| !device.runtime.compiles_opencl_c())
    {
        fail!(
            CL_COMPILER_NOT_AVAILABLE,
            "{} has no compiler; load a binary, or use its built-in kernels",
            device.name()
        );
    }
    Ok(source)
}

pub(crate) fn build(
    program: Shared<Program>,
    devices: Vec<Shared<Device>>,
    options: Option<String>,
    callback: Notify,
) -> Result<()> {
    let text = options.as_deref().unwrap_or_default();
    let source = match program.origin {
        Origin::Binary => "",
        _ => source_for(&program, &devices)?,
    };
    remake(&program, &devices, &options, callback, |device, earlier| {
        let executable = match earlier.filter(|_| matches!(program.origin, Origin::Binary)) {
            Some(Product::Executable(executable)) => executable,
            Some(Product::Unlinked(unlinked)) => device.runtime.link(&unlinked.objects, "")?,
            None => device.runtime.build(source, text)?,
        };
        Ok(Product::Executable(executable))
    })
}

pub(crate) unsafe fn compile(
    program: Shared<Program>,
    devices: Vec<Shared<Device>>,
    options: Option<String>,
    headers: Vec<Shared<Program>>,
    names: *mut *const c_char,
    callback: Notify,
) -> Result<()> {
    ensure!(
        headers.is_empty() == names.is_null(),
        CL_INVALID_VALUE,
        "headers and their names go together"
    );
    let mut included = Vec::new();
    // SAFETY: there is a name for each header.
    let names = unsafe { receive::list(names, headers.len()) }.unwrap_or_default();
    for (header, &name) in headers.iter().zip(names) {
        // SAFETY: a name is a C string.
        let name = unsafe { Option::<String>::receive(name) }?;
        let (Some(name), Origin::Source(text)) = (name, &header.origin) else {
            fail!(
                CL_INVALID_VALUE,
                "a header needs a name, and a program that was made from source"
            );
        };
        included.push((name, text.clone()));
    }
    let (source, text) = (
        source_for(&program, &devices)?,
        options.as_deref().unwrap_or_default(),
    );
    let outcome = remake(&program, &devices, &options, callback, |device, _| {
        Ok(Product::Unlinked(Unlinked {
            objects: vec![device.runtime.compile(source, text, &included)?],
            is_library: false,
        }))
    });
    outcome.map_err(|cause| match cause.code {
        CL_BUILD_PROGRAM_FAILURE => error!(CL_COMPILE_PROGRAM_FAILURE, "{}", cause.message),
        CL_INVALID_BUILD_OPTIONS => error!(CL_INVALID_COMPILER_OPTIONS, "{}", cause.message),
        _ => cause,
    })
}

/// What the `inputs` hold for `device`: an object or a library each, or nothing at all.
fn objects_for(device: &Shared<Device>, inputs: &[Shared<Program>]) -> Result<Option<Vec<Object>>> {
    let product = |input: &Shared<Program>| {
        let index = input.devices.iter().position(|known| known == device)?;
        input.builds.lock()[index].product.clone()
    };
    let products: Vec<_> = inputs.iter().map(product).collect();
    if products.iter().all(Option::is_none) {
        return Ok(None);
    }
    let mut objects = Vec::new();
    for product in products {
        let Some(Product::Unlinked(unlinked)) = product else {
            fail!(
                CL_INVALID_OPERATION,
                "each input must be a compiled object or a library for {}",
                device.name()
            );
        };
        objects.extend(unlinked.objects);
    }
    Ok(Some(objects))
}

pub(crate) fn link(
    context: Shared<Context>,
    listed: Vec<Shared<Device>>,
    options: Option<String>,
    inputs: Vec<Shared<Program>>,
    callback: Notify,
) -> Result<(Shared<Program>, Result<()>)> {
    ensure!(
        !inputs.is_empty(),
        CL_INVALID_VALUE,
        "there is nothing to link"
    );
    let indices = positions(&listed, &context.devices, "context")?;
    let devices: Vec<_> = indices
        .iter()
        .map(|&index| context.devices[index].clone())
        .collect();
    let text = options.as_deref().unwrap_or_default();
    let is_library = text
        .split_whitespace()
        .any(|option| option == "-create-library");
    for option in text.split_whitespace() {
        ensure!(
            LINKER_OPTIONS.contains(&option)
                || (is_library && matches!(option, "-create-library" | "-enable-link-options")),
            CL_INVALID_LINKER_OPTIONS,
            "`{option}` is not an option for this link"
        );
    }
    let (mut linked, mut objects) = (Vec::new(), Vec::new());
    for device in &devices {
        ensure!(
            device.runtime.compiles_opencl_c(),
            CL_LINKER_NOT_AVAILABLE,
            "{} has no linker",
            device.name()
        );
        if let Some(found) = objects_for(device, &inputs)? {
            linked.push(device.clone());
            objects.push(found);
        }
    }
    ensure!(
        !linked.is_empty(),
        CL_INVALID_OPERATION,
        "no input is compiled; call clCompileProgram first"
    );

    let program = Program::new(context, devices, Origin::Linked, Vec::new());
    let outcome = remake(&program, &linked, &options, callback, |device, _| {
        let found = linked
            .iter()
            .zip(&objects)
            .find(|(known, _)| *known == device);
        let objects = found
            .map(|(_, objects)| objects.clone())
            .unwrap_or_default();
        if is_library {
            return Ok(Product::Unlinked(Unlinked {
                objects,
                is_library,
            }));
        }
        device.runtime.link(&objects, text).map(Product::Executable)
    });
    let failure = |cause: Error| error!(CL_LINK_PROGRAM_FAILURE, "{}", cause.message);
    Ok((program, outcome.map_err(failure)))
}
