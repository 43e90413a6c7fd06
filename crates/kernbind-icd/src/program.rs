//! Programs: where they came from, and what each device has made of them.

use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::Arc;

use kernbind_runtime::{self as runtime, Unlinked};
use kernbind_types::text;
use opencl_sys::*;
use parking_lot::Mutex;

use crate::answer::Answer;
use crate::context::Context;
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, error, fail};
use crate::handle::{Kind, Shared};
use crate::receive;

pub(crate) struct Program {
    pub context: Shared<Context>,
    pub devices: Vec<Shared<Device>>,
    pub origin: Origin,
    /// One for each device.
    pub builds: Mutex<Vec<Build>>,
    attachment: Attachment,
}

/// Each kernel holds a clone, and while one does the program cannot be built again.
pub(crate) type Attachment = Arc<()>;

pub(crate) enum Origin {
    Source(String),
    Binary,
    /// With the names of the kernels that were asked for.
    BuiltIn(Vec<String>),
    Linked,
}

/// The state of a program on one device.
pub(crate) struct Build {
    pub status: cl_build_status,
    pub options: Option<String>,
    pub log: String,
    pub product: Option<Product>,
}

#[derive(Clone)]
pub(crate) enum Product {
    Unlinked(Unlinked),
    Executable(runtime::Program),
}

impl Product {
    fn load(device: &Device, binary: &[u8]) -> Result<Self> {
        let product = Unlinked::load(binary).and_then(|parts| match parts {
            Some(parts) => Ok(Self::Unlinked(parts)),
            None => device.runtime.load(binary).map(Self::Executable),
        });
        product.map_err(|cause| {
            error!(
                CL_INVALID_BINARY,
                "{} cannot load the binary: {cause}",
                device.name()
            )
        })
    }

    fn binary(&self) -> Vec<u8> {
        match self {
            Self::Executable(program) => program.binary(),
            Self::Unlinked(parts) => parts.binary(),
        }
    }
}

impl Kind for Program {
    const NOUN: &str = "program";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_PROGRAM, "{message}")
    }

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Program {
    /// A program that has not been built. Devices beyond the `products` have none.
    pub fn new(
        context: Shared<Context>,
        devices: Vec<Shared<Device>>,
        origin: Origin,
        products: Vec<Product>,
    ) -> Shared<Self> {
        let mut products = products.into_iter();
        let builds = devices.iter().map(|_| Build {
            status: CL_BUILD_NONE,
            options: None,
            log: String::new(),
            product: products.next(),
        });
        Shared::new(Self {
            builds: Mutex::new(builds.collect()),
            context,
            devices,
            origin,
            attachment: Attachment::default(),
        })
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn(_))
    }

    /// Whether `clGetKernelArgInfo` answers. The specification demands an option for that; as on
    /// PoCL, hosts that give no options at all, or have no source, are answered too.
    pub fn describes_arguments(&self) -> bool {
        let declines = |options: &String| !options.contains("-cl-kernel-arg-info");
        !matches!(self.origin, Origin::Source(_))
            || !self
                .builds
                .lock()
                .iter()
                .flat_map(|build| &build.options)
                .any(declines)
    }

    pub fn has_kernels(&self) -> bool {
        Arc::strong_count(&self.attachment) > 1
    }

    /// The executables, of which there is at least one, for a new kernel. One that was loaded as a
    /// binary counts without being built, as Xilinx's hosts expect.
    pub fn attach(&self) -> Result<(Vec<runtime::Program>, Attachment)> {
        let builds = self.builds.lock();
        let executable = |build: &Build| match &build.product {
            Some(Product::Executable(program)) if build.status != CL_BUILD_IN_PROGRESS => {
                Some(program.clone())
            }
            _ => None,
        };
        let executables: Vec<_> = builds.iter().filter_map(executable).collect();
        ensure!(
            !executables.is_empty(),
            CL_INVALID_PROGRAM_EXECUTABLE,
            "the program is not built for any device; call clBuildProgram first"
        );
        Ok((executables, self.attachment.clone()))
    }

    /// Refuses a built-in kernel that the device has but the program did not ask for.
    pub fn check_offers(&self, name: &str) -> Result<()> {
        if let Origin::BuiltIn(names) = &self.origin {
            ensure!(
                names.iter().any(|known| known == name),
                CL_INVALID_KERNEL_NAME,
                "the program has no kernel `{name}`; it has {}",
                names.join(", ")
            );
        }
        Ok(())
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for executable in self.attach()?.0 {
            for name in executable.signatures().map(|signature| &signature.name) {
                if !names.contains(name) && self.check_offers(name).is_ok() {
                    names.push(name.clone());
                }
            }
        }
        Ok(names)
    }

    fn binaries(&self) -> Vec<Vec<u8>> {
        let binary = |build: &Build| {
            build
                .product
                .as_ref()
                .map(Product::binary)
                .unwrap_or_default()
        };
        self.builds.lock().iter().map(binary).collect()
    }
}

fn check_devices(context: &Context, devices: &[Shared<Device>]) -> Result<()> {
    ensure!(
        !devices.is_empty(),
        CL_INVALID_VALUE,
        "the program needs a device"
    );
    (devices.iter())
        .try_for_each(|device| device::position(device, &context.devices, "context").map(drop))
}

pub(crate) unsafe fn create_with_source(
    context: Shared<Context>,
    count: cl_uint,
    strings: *mut *const c_char,
    lengths: *const usize,
) -> Result<Shared<Program>> {
    let count = count as usize;
    // SAFETY: each list is null or has `count` entries.
    let (strings, lengths) =
        unsafe { (receive::list(strings, count), receive::list(lengths, count)) };
    let strings = strings.unwrap_or_default();
    ensure!(
        !strings.is_empty() && strings.iter().all(|string| !string.is_null()),
        CL_INVALID_VALUE,
        "the source has no strings, or a null one"
    );
    let mut source = Vec::new();
    for (index, &string) in strings.iter().enumerate() {
        // SAFETY: a string has the length given for it, or else ends in a zero.
        let bytes = unsafe {
            match lengths.map_or(0, |lengths| lengths[index]) {
                0 => CStr::from_ptr(string).to_bytes(),
                length => slice::from_raw_parts(string.cast(), length),
            }
        };
        // Hosts often count the terminator in the length.
        source.extend(bytes.iter().take_while(|&&byte| byte != 0));
    }
    let (devices, origin) = (
        context.devices.clone(),
        Origin::Source(text::decode(&source)),
    );
    Ok(Program::new(context, devices, origin, Vec::new()))
}

pub(crate) unsafe fn create_with_binary(
    context: Shared<Context>,
    devices: Vec<Shared<Device>>,
    lengths: *const usize,
    binaries: *mut *const u8,
    codes: *mut cl_int,
) -> Result<Shared<Program>> {
    check_devices(&context, &devices)?;
    let count = devices.len();
    // SAFETY: each list is null or has an entry for each device.
    let lists = unsafe { receive::list(binaries, count).zip(receive::list(lengths, count)) };
    let Some((binaries, lengths)) = lists else {
        fail!(
            CL_INVALID_VALUE,
            "the list of binaries or of their lengths is null"
        );
    };
    let mut products = Vec::new();
    for (index, device) in devices.iter().enumerate() {
        // SAFETY: a binary is null or has the length given for it.
        let product = match unsafe { receive::list(binaries[index], lengths[index]) } {
            None | Some([]) => Err(error!(
                CL_INVALID_VALUE,
                "the binary for {} is null or empty",
                device.name()
            )),
            Some(binary) => Product::load(device, binary),
        };
        if !codes.is_null() {
            // SAFETY: the list has a place for each device.
            unsafe {
                codes.add(index).write(
                    product
                        .as_ref()
                        .map_or_else(|error| error.code, |_| CL_SUCCESS),
                )
            };
        }
        products.push(product);
    }
    let products = products.into_iter().collect::<Result<_>>()?;
    Ok(Program::new(context, devices, Origin::Binary, products))
}

pub(crate) fn create_with_built_ins(
    context: Shared<Context>,
    devices: Vec<Shared<Device>>,
    names: Option<String>,
) -> Result<Shared<Program>> {
    check_devices(&context, &devices)?;
    let names =
        names.ok_or_else(|| error!(CL_INVALID_VALUE, "the list of kernels' names is null"))?;
    let names: Vec<_> = names
        .split_terminator(';')
        .map(|name| name.trim().to_owned())
        .collect();
    ensure!(
        !names.is_empty(),
        CL_INVALID_VALUE,
        "the list of kernels' names is empty"
    );
    let (mut products, mut known) = (Vec::new(), Vec::new());
    for device in &devices {
        known.extend(device.built_in_names()?);
        products.push(Product::Executable(device.runtime.built_in()?));
    }
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        fail!(
            CL_INVALID_VALUE,
            "there is no built-in kernel `{name}`; CL_DEVICE_BUILT_IN_KERNELS lists them"
        );
    }
    Ok(Program::new(
        context,
        devices,
        Origin::BuiltIn(names),
        products,
    ))
}

pub(crate) unsafe fn info(
    program: Shared<Program>,
    question: cl_uint,
    answer: Answer,
) -> Result<()> {
    match question {
        CL_PROGRAM_REFERENCE_COUNT => answer.value::<cl_uint>(program.reference_count()),
        CL_PROGRAM_CONTEXT => answer.handle(&program.context),
        CL_PROGRAM_NUM_DEVICES => answer.count(program.devices.len()),
        CL_PROGRAM_DEVICES => answer.handles(&program.devices),
        CL_PROGRAM_SOURCE => answer.text(match &program.origin {
            Origin::Source(source) => source,
            _ => "",
        }),
        CL_PROGRAM_BINARY_SIZES => {
            answer.list::<usize>(&program.binaries().iter().map(Vec::len).collect::<Vec<_>>())
        }
        // SAFETY: the host program made room by the answer above.
        CL_PROGRAM_BINARIES => unsafe { answer.blobs(&program.binaries()) },
        CL_PROGRAM_NUM_KERNELS => answer.value::<usize>(program.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => answer.text(&program.kernel_names()?.join(";")),
        _ => answer.unknown(question),
    }
}

pub(crate) fn build_info(
    program: Shared<Program>,
    device: Shared<Device>,
    question: cl_uint,
    answer: Answer,
) -> Result<()> {
    let index = device::position(&device, &program.devices, "program")?;
    let build = &program.builds.lock()[index];
    match question {
        CL_PROGRAM_BUILD_STATUS => answer.value::<cl_build_status>(build.status),
        CL_PROGRAM_BUILD_OPTIONS => answer.text(build.options.as_deref().unwrap_or_default()),
        CL_PROGRAM_BUILD_LOG => answer.text(&build.log),
        CL_PROGRAM_BINARY_TYPE => answer.value::<cl_program_binary_type>(match &build.product {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(Product::Unlinked(Unlinked {
                is_library: false, ..
            })) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(Product::Unlinked(_)) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(Product::Executable(_)) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        _ => answer.unknown(question),
    }
}
