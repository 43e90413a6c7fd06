//! An OpenCL 1.2 platform (`cl_khr_icd`) over the devices of a board file.
//!
//! The system's OpenCL loader opens this library, and `KERNBIND_BOARD` names the board. Placement,
//! ordering and counting belong to [`kernbind_runtime`]; this crate gives them OpenCL's handles,
//! rules and error codes.
//!
//! A call passes through three steps. `dispatch` has the table of C functions. `receive` turns their
//! arguments into Rust values, and `boundary` turns results and panics into codes and messages. In
//! between is a plain function that returns `Result`, in the file of the object that it is about.
//!
//! # Safety
//! Every `unsafe fn` here that does not say otherwise has one condition: the host program's pointers
//! are what the OpenCL specification demands for that call. Handles need no such trust.

mod answer;
mod boundary;
mod compile;
mod context;
mod device;
mod dispatch;
mod error;
mod event;
mod handle;
mod in_order;
mod kernel;
mod launch;
mod logger;
mod mapping;
mod memory;
mod mirror;
mod platform;
mod program;
mod queue;
mod receive;
mod statistics;
mod transfer;
mod xilinx;

use std::ffi::{c_char, c_void};

/// The one function that a loader looks up by name; it leads to all the others.
///
/// No other `cl*` name is exported, because the dynamic linker could bind it to the loader's own.
///
/// # Safety
/// `name` must be null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: passed on to the caller.
    unsafe { dispatch::extension_function(name) }
}
