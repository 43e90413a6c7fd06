//! Why there is no plan.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kernel(#[from] kernbind_lang::Error),
    #[error(transparent)]
    Data(#[from] kernbind_data::Error),
    /// The data does not fit a kernel's bindings.
    #[error("{0}")]
    Binding(String),
    /// A job cannot be cut into tiles that are small enough. This ends a sentence that says how large it is.
    #[error("{0}")]
    NoRoom(String),
}
