//! Compiling the parts of a program apart, and linking them.

use serde::{Deserialize, Serialize};

use crate::driver::Code;
use crate::error::fail;
use crate::{Device, Program, Result};

/// One part of a program, which is known to compile. It holds its source, so it suits any device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    pub(crate) text: String,
    pub(crate) options: String,
    /// The names by which headers are included, and their texts.
    pub(crate) headers: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) log: String,
}

impl Object {
    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The same object, with its own text and its headers' changed by `rewrite`.
    pub(crate) fn rewritten(&self, rewrite: fn(&str) -> String) -> Self {
        let mut object = self.clone();
        let headers = object.headers.iter_mut().map(|(_, text)| text);
        for text in headers.chain([&mut object.text]) {
            *text = rewrite(text);
        }
        object
    }
}

impl Device {
    /// Compiles one part of an OpenCL C program. Each header is a name to include it by, and its text.
    pub fn compile(
        &self,
        source: &str,
        options: &str,
        headers: &[(String, String)],
    ) -> Result<Object> {
        check_options(options)?;
        let mut object = Object {
            text: source.to_owned(),
            options: options.to_owned(),
            headers: headers.to_vec(),
            log: String::new(),
        };
        object.log = self.driver().compile(&object)?;
        Ok(object)
    }

    /// Links parts into a program. `options` are those of `clLinkProgram`.
    pub fn link(&self, objects: &[Object], options: &str) -> Result<Program> {
        check_options(options)?;
        if objects.is_empty() {
            fail!(Build, "there is nothing to link");
        }
        self.load_code(Code::Linked(objects.to_vec(), options.to_owned()))
    }
}

pub(crate) fn check_options(options: &str) -> Result<()> {
    if options.contains('\0') {
        fail!(BuildOptions, "the compiler's options hold a zero byte");
    }
    Ok(())
}

/// The answer of a driver that takes only whole programs.
pub(crate) fn no_linker<T>() -> Result<T> {
    fail!(
        Unsupported,
        "this device takes a program as one text, and has no linker"
    )
}
