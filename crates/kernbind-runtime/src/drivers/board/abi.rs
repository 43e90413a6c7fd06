//! `include/kernbind_plugin.h` in Rust. The header says what everything means.

use std::ffi::{c_char, c_int, c_void};

pub(super) const VERSION: u32 = 1;

pub(super) const CODE_BUILT_IN: u32 = 0;
pub(super) const CODE_BINARY: u32 = 1;
pub(super) const CODE_SOURCE: u32 = 2;

pub(super) const SCALAR: u32 = 0;
pub(super) const GLOBAL: u32 = 1;
pub(super) const READ_ONLY: u32 = 2;
pub(super) const LOCAL: u32 = 3;
pub(super) const NULL: u32 = 4;

pub(super) type Message = [u8; 1024];

#[repr(C)]
pub(super) struct Bank {
    pub tag: *const c_char,
    pub base: u64,
    pub size: u64,
}

#[repr(C)]
pub(super) struct Config {
    pub name: *const c_char,
    pub options: *const c_char,
    pub banks: *const Bank,
    pub bank_count: u32,
    pub index: u32,
}

#[repr(C)]
pub(super) struct Limits {
    pub compute_units: u32,
    pub max_group_size: u32,
    pub buffer_alignment: u32,
    pub fp64: u32,
    pub compiles: u32,
    pub concurrent: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Place {
    pub address: u64,
    pub bank: u32,
}

impl Place {
    pub fn plus(self, offset: usize) -> Self {
        Self {
            address: self.address + offset as u64,
            ..self
        }
    }
}

#[repr(C)]
pub(super) struct Code {
    pub bytes: *const u8,
    pub size: u64,
    pub options: *const c_char,
    pub kind: u32,
}

#[repr(C)]
pub(super) struct Parameter {
    pub name: *const c_char,
    pub type_name: *const c_char,
    pub kind: u32,
    pub size: u32,
}

#[repr(C)]
pub(super) struct Kernel {
    pub name: *const c_char,
    pub parameters: *const Parameter,
    pub parameter_count: u32,
    pub required_group: [u32; 3],
}

#[repr(C)]
pub(super) struct Argument {
    pub bytes: *const u8,
    pub size: u64,
    pub place: Place,
    pub kind: u32,
}

#[repr(C)]
pub(super) struct Launch {
    pub arguments: *const Argument,
    pub size: [u64; 3],
    pub group: [u64; 3],
    pub offset: [u64; 3],
    pub argument_count: u32,
    pub dimensions: u32,
    pub kernel: u32,
    pub unit: u32,
}

pub(super) type Opaque = *mut c_void;

#[repr(C)]
pub(super) struct Table {
    pub version: u32,
    pub open: Option<unsafe extern "C" fn(*const Config, *mut Opaque, *mut Message) -> c_int>,
    pub close: Option<unsafe extern "C" fn(Opaque)>,
    pub describe: Option<unsafe extern "C" fn(Opaque, *mut Limits)>,
    pub write: Option<unsafe extern "C" fn(Opaque, Place, *const u8, u64, *mut Message) -> c_int>,
    pub read: Option<unsafe extern "C" fn(Opaque, Place, *mut u8, u64, *mut Message) -> c_int>,
    pub copy: Option<unsafe extern "C" fn(Opaque, Place, Place, u64, *mut Message) -> c_int>,
    pub fill:
        Option<unsafe extern "C" fn(Opaque, Place, u64, *const u8, u32, *mut Message) -> c_int>,
    pub load: Option<unsafe extern "C" fn(Opaque, *const Code, *mut Opaque, *mut Message) -> c_int>,
    pub unload: Option<unsafe extern "C" fn(Opaque, Opaque)>,
    pub kernel: Option<unsafe extern "C" fn(Opaque, Opaque, u32) -> *const Kernel>,
    pub run: Option<unsafe extern "C" fn(Opaque, Opaque, *const Launch, *mut Message) -> c_int>,
}

pub(super) type Entry = unsafe extern "C" fn(u32) -> *const Table;
