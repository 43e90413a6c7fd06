//! The C side of an entry point: panics stop here, and an error becomes a code and a message.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::{mem, ptr};

use opencl_sys::{CL_SUCCESS, cl_int};

use crate::context::Context;
use crate::error::{Error, Result, error};
use crate::handle::{self, Kind, Shared};

/// Carries a function's name in a type, since a C function pointer has no room for data.
pub(crate) trait Named {
    const NAME: &str;
}

/// A C function pointer that can be made from a closure `F` that captures nothing.
pub(crate) trait Slot<F> {
    fn serving<N: Named>(function: F) -> Self;
}

/// Why the platform does not offer a function.
pub(crate) trait Reason {
    fn error() -> Error;
}

/// A C function pointer that can be made to refuse every call.
pub(crate) trait Refusal {
    fn refusing<N: Named, R: Reason>() -> Self;
}

/// What a function that has an `errcode_ret` returns.
pub(crate) trait Created {
    /// The pointer for the host program, and the error that comes with it, if any.
    fn deliver(self) -> (*mut c_void, Option<Error>);
}

impl<T: Kind> Created for Shared<T> {
    fn deliver(self) -> (*mut c_void, Option<Error>) {
        (self.hand_out(), None)
    }
}

/// A failed link still gives a program, so that its log can be read.
impl<T: Kind> Created for (Shared<T>, Result<()>) {
    fn deliver(self) -> (*mut c_void, Option<Error>) {
        (self.0.hand_out(), self.1.err())
    }
}

impl Created for *mut c_void {
    fn deliver(self) -> (*mut c_void, Option<Error>) {
        (self, None)
    }
}

/// Tells the log and the context's callback of an error in the named call or command.
pub(crate) fn report(context: Option<&Context>, call: &str, error: &Error) {
    let level = if error.is_logged {
        log::Level::Error
    } else {
        log::Level::Debug
    };
    let message = format!("{call}: {error}");
    log::log!(level, "{message}");
    if let Some(context) = context {
        context.notify(&message);
    }
}

fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| {
        Err(error!(
            CL_OUT_OF_RESOURCES,
            "this is a fault in kernbind; please report it"
        ))
    })
}

/// The code to return. The call's `first` argument leads to its context, if it is a handle.
fn conclude(name: &str, first: &dyn Any, error: Option<Error>) -> cl_int {
    let Some(error) = error else {
        return CL_SUCCESS;
    };
    let handle = first.downcast_ref().copied().unwrap_or(ptr::null_mut());
    let _ = guarded(|| {
        handle::with_context_of(handle, |context| report(context, name, &error));
        Ok(())
    });
    error.code
}

/// # Safety
/// A value of `F` must have been given to [`Slot::serving`].
unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "an entry point captures nothing") };
    // SAFETY: it has no bytes, so this is a copy of that value.
    unsafe { mem::zeroed() }
}

/// Implements both traits for both shapes of OpenCL function, at each number of arguments.
macro_rules! slots {
    () => {};
    ($first:ident $First:ident $(, $rest:ident $Rest:ident)*) => {
        impl<F, $First: Copy + 'static, $($Rest),*> Slot<F> for unsafe extern "C" fn($First, $($Rest),*) -> cl_int
        where
            F: Fn($First, $($Rest),*) -> Result<()> + Copy,
        {
            fn serving<N: Named>(_: F) -> Self {
                unsafe extern "C" fn entry<N: Named, F, $First: Copy + 'static, $($Rest),*>($first: $First, $($rest: $Rest),*) -> cl_int
                where
                    F: Fn($First, $($Rest),*) -> Result<()> + Copy,
                {
                    // SAFETY: only `serving` names this function.
                    let function = unsafe { conjure::<F>() };
                    conclude(N::NAME, &$first, guarded(|| function($first, $($rest),*)).err())
                }
                entry::<N, F, $First, $($Rest),*>
            }
        }

        impl<F, T: Created, $First: Copy + 'static, $($Rest),*> Slot<F> for unsafe extern "C" fn($First, $($Rest,)* *mut cl_int) -> *mut c_void
        where
            F: Fn($First, $($Rest),*) -> Result<T> + Copy,
        {
            fn serving<N: Named>(_: F) -> Self {
                unsafe extern "C" fn entry<N: Named, F, T: Created, $First: Copy + 'static, $($Rest),*>($first: $First, $($rest: $Rest,)* status: *mut cl_int) -> *mut c_void
                where
                    F: Fn($First, $($Rest),*) -> Result<T> + Copy,
                {
                    // SAFETY: only `serving` names this function.
                    let function = unsafe { conjure::<F>() };
                    let (pointer, error) = guarded(|| function($first, $($rest),*).map(T::deliver))
                        .unwrap_or_else(|error| (ptr::null_mut(), Some(error)));
                    let code = conclude(N::NAME, &$first, error);
                    // SAFETY: the specification has the host program pass null or a place for the code.
                    if let Some(status) = unsafe { status.as_mut() } {
                        *status = code;
                    }
                    pointer
                }
                entry::<N, F, T, $First, $($Rest),*>
            }
        }

        impl<$First: Copy + 'static, $($Rest),*> Refusal for unsafe extern "C" fn($First, $($Rest),*) -> cl_int {
            fn refusing<N: Named, R: Reason>() -> Self {
                Self::serving::<N>(|_: $First, $(_: $Rest),*| Err(R::error()))
            }
        }

        impl<$First: Copy + 'static, $($Rest),*> Refusal for unsafe extern "C" fn($First, $($Rest,)* *mut cl_int) -> *mut c_void {
            fn refusing<N: Named, R: Reason>() -> Self {
                Self::serving::<N>(|_: $First, $(_: $Rest),*| Result::<*mut c_void>::Err(R::error()))
            }
        }

        slots!($($rest $Rest),*);
    };
}

slots!(a A, b B, c C, d D, e E, g G, h H, i I, j J, k K, l L, m M, o O, p P);
