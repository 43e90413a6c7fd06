//! Separate compilation, by the vendor's own compiler and linker.

use std::ffi::CString;
use std::ptr;

use super::OpenCl;
use super::api::{Owned, call, check, raw};
use super::build::{Built, DESCRIBE, retried};
use crate::driver::Module;
use crate::error::error;
use crate::{ErrorKind, Object, Result};

impl OpenCl {
    pub(super) fn compile_object(&self, object: &Object) -> Result<Built> {
        retried(|| self.try_compile(object))
    }

    fn try_compile(&self, object: &Object) -> Result<Built> {
        let (mut names, mut headers) = (Vec::new(), Vec::new());
        for (name, text) in &object.headers {
            let name = CString::new(name.as_str());
            names.push(name.map_err(|_| error!(Build, "a header's name holds a zero byte"))?);
            headers.push(self.program_of(text)?);
        }
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let handles: Vec<_> = headers.iter().map(|header| header.handle.0).collect();
        let (list, name_list) = match handles.len() {
            0 => (ptr::null(), ptr::null_mut()),
            _ => (handles.as_ptr(), pointers.as_mut_ptr()),
        };
        let options = format!("{DESCRIBE} {}", object.options);
        let (program, all_options) = (self.program_of(&object.text)?, self.quietened(&options));
        // SAFETY: the objects are alive, both lists have the length given, and all strings end in a zero.
        let outcome = unsafe {
            call!(
                program.handle,
                clCompileProgram(
                    1,
                    &self.device.0,
                    all_options.as_ptr(),
                    handles.len() as u32,
                    list,
                    name_list,
                    None,
                    ptr::null_mut()
                )
            )
        };
        self.conclude(program, &options, outcome)
    }

    pub(super) fn linked_module(&self, objects: &[Object], options: &str) -> Result<Module> {
        let built = self.link(objects, options)?;
        let mut signatures = built.signatures()?;
        // The types that a kernel takes are known in the parts that mention it.
        for (index, object) in objects.iter().enumerate() {
            let mentioned = signatures
                .iter_mut()
                .filter(|signature| object.text.contains(&signature.name));
            super::signatures::measure_scalars(mentioned, |probe| {
                let mut objects = objects.to_vec();
                objects[index].text += probe;
                self.link(&objects, options)
            });
        }
        self.module_of(built, signatures)
    }

    fn link(&self, objects: &[Object], options: &str) -> Result<Built> {
        let context = self.context()?;
        let compiled = objects.iter().map(|object| self.compile_object(object));
        let compiled = compiled.collect::<Result<Vec<_>>>()?;
        let handles: Vec<_> = compiled
            .iter()
            .map(|built| built.program.handle.0)
            .collect();
        // It is not a linker's option, but PoCL describes nothing without it.
        let describe = if self.is_pocl() { DESCRIBE } else { "" };
        let (terminated, mut status) = (format!("{describe} {options}\0"), 0);
        // SAFETY: the objects are alive, the list has the length given, and the options end in a zero.
        let handle = unsafe {
            raw!(
                context,
                clLinkProgram(
                    context.0,
                    1,
                    &self.device.0,
                    terminated.as_ptr().cast(),
                    handles.len() as u32,
                    handles.as_ptr(),
                    None,
                    ptr::null_mut(),
                    &mut status
                )
            )
        }?;
        let outcome = check("clLinkProgram", status).map_err(|cause| match cause.kind() {
            ErrorKind::Build => error!(
                Build,
                "the parts do not link: a name is defined twice, or not at all"
            ),
            _ => cause,
        });
        // A failed link may still give a program, for the sake of its log.
        if handle.is_null() {
            outcome.clone()?;
        }
        // SAFETY: this is a new reference to a program.
        let program = unsafe { Owned::new(handle, (*context.table()).clReleaseProgram) };
        self.conclude(program, options, outcome)
    }
}
