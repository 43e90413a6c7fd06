//! Runs passes over bitcode, with the LLVM that PoCL has loaded.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::{ptr, slice};

use libloading::Library;

use super::api::Handle;

type Object = *mut c_void;

/// What PoCL must still find undefined, to put its own state behind them.
const WORK_ITEM_FUNCTIONS: [&str; 11] = [
    "get_enqueued_local_size",
    "get_global_id",
    "get_global_linear_id",
    "get_global_offset",
    "get_global_size",
    "get_group_id",
    "get_local_id",
    "get_local_linear_id",
    "get_local_size",
    "get_num_groups",
    "get_work_dim",
];

/// Calls a function of LLVM's C interface, whose signature the types spell.
macro_rules! llvm {
    ($llvm:expr, $name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {
        $llvm.0.get::<unsafe extern "C" fn($($type),*) $(-> $result)?>(stringify!($name).as_bytes()).ok()?($($argument),*)
    };
}

/// What to do to a module.
#[derive(Clone, Copy)]
pub(super) struct Passes {
    pub scalarize: bool,
    /// Optimise and vectorise it. It must have been linked with PoCL's library.
    pub optimize: bool,
}

pub(super) struct Llvm(Library);

impl Llvm {
    /// The LLVM of the library that serves `device`, if that links with a shared one.
    #[cfg(unix)]
    pub fn of(device: Handle) -> Option<Self> {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: the device is alive, `dladdr` fills in a name that ends in a zero when it succeeds,
        // and opening a library that is loaded already runs none of its code.
        unsafe {
            let mut place: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(device.table().cast(), &mut place) == 0 || place.dli_fname.is_null() {
                return None;
            }
            let path = std::ffi::OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes());
            // Looking a symbol up in a library also searches what it links with.
            let library = Library::new(path).ok()?;
            library.get::<Object>(b"LLVMRunPasses").ok()?;
            Some(Self(library))
        }
    }

    #[cfg(not(unix))]
    pub fn of(_: Handle) -> Option<Self> {
        None
    }

    pub fn transform(&self, bitcode: &[u8], passes: Passes) -> Option<Vec<u8>> {
        type Handler = extern "C" fn(Object, Object);
        /// LLVM's own handler prints warnings, and ends the process on an error.
        extern "C" fn ignore(_: Object, _: Object) {}

        // SAFETY: the signatures in this file have been the same since LLVM 13 brought
        // `LLVMRunPasses`. The context is this call's own and owns the module; each other object is
        // disposed of once, after its last use.
        unsafe {
            let context = llvm!(self, LLVMContextCreate() -> Object);
            llvm!(self, LLVMContextSetDiagnosticHandler(context => Object, ignore => Handler, ptr::null_mut() => Object));
            let input = llvm!(self, LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.as_ptr() => *const u8,
                bitcode.len() => usize, c"program".as_ptr() => *const c_char) -> Object);
            let mut module = ptr::null_mut();
            let failed = llvm!(self, LLVMParseBitcodeInContext2(context => Object, input => Object, &mut module => *mut Object) -> c_int);
            let result = (failed == 0)
                .then(|| self.run(module, passes).and_then(|()| self.write(module)))
                .flatten();
            llvm!(self, LLVMDisposeMemoryBuffer(input => Object));
            llvm!(self, LLVMContextDispose(context => Object));
            result
        }
    }

    /// # Safety
    /// Here and below, `module` must be alive and this thread's own.
    unsafe fn run(&self, module: Object, passes: Passes) -> Option<()> {
        // SAFETY: as in `transform`.
        unsafe {
            // A loop that asks for a width has been vectorised already, if it could be as it was.
            let scalarize = passes.scalarize && !self.mentions(module, "<16 x float>")?;
            let pipeline = match (scalarize, passes.optimize) {
                (true, true) => c"function(scalarizer,dce),default<O3>",
                (false, true) => c"default<O3>",
                (true, false) => c"function(scalarizer,dce)",
                (false, false) => return Some(()),
            };
            let mut machine = ptr::null_mut();
            if passes.optimize {
                self.unlink(module)?;
                machine = self.machine(module)?;
            }
            let options = llvm!(self, LLVMCreatePassBuilderOptions() -> Object);
            llvm!(self, LLVMPassBuilderOptionsSetSLPVectorization(options => Object, 1 => c_int));
            let error = llvm!(self, LLVMRunPasses(module => Object, pipeline.as_ptr() => *const c_char,
                machine => Object, options => Object) -> Object);
            llvm!(self, LLVMDisposePassBuilderOptions(options => Object));
            llvm!(self, LLVMDisposeTargetMachine(machine => Object));
            if !error.is_null() {
                llvm!(self, LLVMConsumeError(error => Object));
            }
            error.is_null().then_some(())
        }
    }

    unsafe fn mentions(&self, module: Object, words: &str) -> Option<bool> {
        // SAFETY: as in `transform`.
        unsafe {
            let text = llvm!(self, LLVMPrintModuleToString(module => Object) -> *mut c_char);
            let is_there = CStr::from_ptr(text).to_string_lossy().contains(words);
            llvm!(self, LLVMDisposeMessage(text => *mut c_char));
            Some(is_there)
        }
    }

    /// Without a machine the vectoriser believes that there are no vectors. Each function names its CPU.
    unsafe fn machine(&self, module: Object) -> Option<Object> {
        const AGGRESSIVE: c_int = 3;
        const DEFAULT: c_int = 0;
        // SAFETY: as in `transform`.
        unsafe {
            let triple = llvm!(self, LLVMGetTarget(module => Object) -> *const c_char);
            let (mut target, none) = (ptr::null_mut(), c"".as_ptr());
            let failed = llvm!(self, LLVMGetTargetFromTriple(triple => *const c_char, &mut target => *mut Object,
                ptr::null_mut() => *mut *mut c_char) -> c_int);
            if failed != 0 {
                return None;
            }
            let machine = llvm!(self, LLVMCreateTargetMachine(target => Object, triple => *const c_char, none => *const c_char,
                none => *const c_char, AGGRESSIVE => c_int, DEFAULT => c_int, DEFAULT => c_int) -> Object);
            (!machine.is_null()).then_some(machine)
        }
    }

    /// Makes a linked module fit to be linked again: the work-item functions become declarations,
    /// and all else but the kernels becomes its own, to be inlined and dropped.
    unsafe fn unlink(&self, module: Object) -> Option<()> {
        const KERNEL_CONVENTION: c_uint = 76;
        const INTERNAL: c_int = 8;
        // SAFETY: as in `transform`. A function is deleted once nothing uses it.
        unsafe {
            let mut next = llvm!(self, LLVMGetFirstFunction(module => Object) -> Object);
            while !next.is_null() {
                let function = next;
                next = llvm!(self, LLVMGetNextFunction(function => Object) -> Object);
                let convention = llvm!(self, LLVMGetFunctionCallConv(function => Object) -> c_uint);
                if convention == KERNEL_CONVENTION
                    || llvm!(self, LLVMIsDeclaration(function => Object) -> c_int) != 0
                {
                    continue;
                }
                let mut length = 0;
                let name = llvm!(self, LLVMGetValueName2(function => Object, &mut length => *mut usize) -> *const u8);
                let name = CString::new(slice::from_raw_parts(name, length)).ok()?;
                if !is_work_item_function(name.to_bytes()) {
                    llvm!(self, LLVMSetLinkage(function => Object, INTERNAL => c_int));
                    continue;
                }
                let signature = llvm!(self, LLVMGlobalGetValueType(function => Object) -> Object);
                llvm!(self, LLVMSetValueName2(function => Object, c"".as_ptr() => *const c_char, 0 => usize));
                let declared = llvm!(self, LLVMAddFunction(module => Object, name.as_ptr() => *const c_char, signature => Object) -> Object);
                llvm!(self, LLVMSetFunctionCallConv(declared => Object, convention => c_uint));
                llvm!(self, LLVMReplaceAllUsesWith(function => Object, declared => Object));
                llvm!(self, LLVMDeleteFunction(function => Object));
            }
            Some(())
        }
    }

    unsafe fn write(&self, module: Object) -> Option<Vec<u8>> {
        // SAFETY: as in `transform`.
        unsafe {
            let output = llvm!(self, LLVMWriteBitcodeToMemoryBuffer(module => Object) -> Object);
            let start = llvm!(self, LLVMGetBufferStart(output => Object) -> *const u8);
            let length = llvm!(self, LLVMGetBufferSize(output => Object) -> usize);
            let bytes = slice::from_raw_parts(start, length).to_vec();
            llvm!(self, LLVMDisposeMemoryBuffer(output => Object));
            Some(bytes)
        }
    }
}

fn is_work_item_function(mangled: &[u8]) -> bool {
    let starts = |name: &&str| mangled.starts_with(format!("_Z{}{name}", name.len()).as_bytes());
    WORK_ITEM_FUNCTIONS.iter().any(starts)
}
