//! Contexts: some of the board's devices, and a callback for errors.

use std::ffi::{CString, c_char, c_void};
use std::ptr;

use opencl_sys::*;

use crate::answer::Answer;
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, error, fail};
use crate::handle::{Kind, Shared};
use crate::platform::Platform;
use crate::receive::{self, Callback, Receive};
use crate::statistics;

type Notify = Callback<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub(crate) struct Context {
    /// At least one, and none twice.
    pub devices: Vec<Shared<Device>>,
    properties: Properties,
    callback: Option<Notify>,
}

impl Kind for Context {
    const NOUN: &str = "context";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_CONTEXT, "{message}")
    }

    fn context(&self) -> Option<&Context> {
        Some(self)
    }
}

impl Context {
    /// Passes an error's message to the host program. No lock may be held, since it may call us.
    pub fn notify(&self, message: &str) {
        if let Some(callback) = self.callback {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the host program gave this function for these arguments.
            unsafe { (callback.function)(message.as_ptr(), ptr::null(), 0, callback.data()) };
        }
    }

    /// Refuses an object that belongs to another context.
    pub fn check_owns<T: Kind>(&self, object: &Shared<T>) -> Result<()> {
        ensure!(
            object.context().is_some_and(|owner| ptr::eq(owner, self)),
            CL_INVALID_CONTEXT,
            "the {} belongs to another context",
            T::NOUN
        );
        Ok(())
    }
}

/// A checked property list, as it was given: with its final zero, or empty for null.
pub(crate) struct Properties(Vec<cl_context_properties>);

impl Receive<*const cl_context_properties> for Properties {
    unsafe fn receive(list: *const cl_context_properties) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let pairs = unsafe { receive::properties(list) };
        for (index, &[key, value]) in pairs.iter().enumerate() {
            ensure!(
                pairs[..index].iter().all(|earlier| earlier[0] != key),
                CL_INVALID_PROPERTY,
                "property {key:#x} is given twice"
            );
            match key {
                CL_CONTEXT_PLATFORM => {
                    Shared::<Platform>::find(ptr::without_provenance_mut(value.cast_unsigned()))?;
                }
                CL_CONTEXT_INTEROP_USER_SYNC => {}
                _ => fail!(CL_INVALID_PROPERTY, "a context has no property {key:#x}"),
            }
        }
        let end = (!list.is_null()).then_some(0);
        Ok(Self(pairs.into_iter().flatten().chain(end).collect()))
    }
}

pub(crate) fn create(
    properties: Properties,
    listed: Vec<Shared<Device>>,
    callback: Option<Notify>,
) -> Result<Shared<Context>> {
    ensure!(
        !listed.is_empty(),
        CL_INVALID_VALUE,
        "a context needs a device"
    );
    let mut devices = Vec::new();
    for device in listed {
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    statistics::report_at_exit();
    Ok(Shared::new(Context {
        devices,
        properties,
        callback,
    }))
}

pub(crate) fn create_from_type(
    properties: Properties,
    kind: cl_device_type,
    callback: Option<Notify>,
) -> Result<Shared<Context>> {
    create(properties, device::of_kind(kind)?.to_vec(), callback)
}

pub(crate) fn info(context: Shared<Context>, question: cl_uint, answer: Answer) -> Result<()> {
    match question {
        CL_CONTEXT_REFERENCE_COUNT => answer.value::<cl_uint>(context.reference_count()),
        CL_CONTEXT_NUM_DEVICES => answer.count(context.devices.len()),
        CL_CONTEXT_DEVICES => answer.handles(&context.devices),
        CL_CONTEXT_PROPERTIES => answer.list(&context.properties.0),
        _ => answer.unknown(question),
    }
}
