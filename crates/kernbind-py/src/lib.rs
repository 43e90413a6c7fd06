//! The native part of the Python package, `kernbind._native`.
//!
//! It carries values across and lets go of the interpreter during work. What users see, with its
//! keywords, types and docstrings, is in `python/kernbind`.

mod call;
mod data;
mod dlpack;
mod files;
mod options;
mod steps;
mod writer;

use pyo3::prelude::*;

#[pymodule]
#[pyo3(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    call::collect_messages();
    find_neighbours(module.py())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<data::Data>()?;
    module.add_class::<steps::Steps>()?;
    module.add_class::<steps::Results>()?;
    module.add_class::<files::Batches>()?;
    module.add_class::<writer::VideoWriter>()?;
    module.add_function(wrap_pyfunction!(call::note_fork, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::note_exit, module)?)?;
    module.add_function(wrap_pyfunction!(files::count_frames, module)?)?;
    module.add_function(wrap_pyfunction!(files::probe, module)?)?;
    module.add_function(wrap_pyfunction!(files::run_files, module)?)?;
    module.add_function(wrap_pyfunction!(options::option_tables, module)?)?;
    module.add_function(wrap_pyfunction!(steps::builtins, module)?)?;
    module.add_function(wrap_pyfunction!(steps::devices, module)?)
}

/// Tells the library where pip has put the packages of our extras.
fn find_neighbours(py: Python<'_>) -> PyResult<()> {
    let prefix = py.import("kernbind._prefix")?.call_method0("prefix")?;
    kernbind::internal::set_prefix(prefix.extract()?);
    Ok(())
}
