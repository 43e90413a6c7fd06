//! Why a window, or a part of its work, failed.

use std::fmt;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with a message that names its cause.
#[derive(Clone, Debug)]
pub enum Error {
    /// The job's own.
    Job(kernbind::Error),
    /// That of the display, or of drawing on it.
    Display(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(error) => error.fmt(formatter),
            Self::Display(message) => formatter.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

macro_rules! causes {
    ($($of_job:ty),*; $($of_display:ty),*) => {
        $(impl From<$of_job> for Error {
            fn from(error: $of_job) -> Self {
                Self::Job(error.into())
            }
        })*
        $(impl From<$of_display> for Error {
            fn from(error: $of_display) -> Self {
                Self::Display(format!("the window cannot be drawn: {error}"))
            }
        })*
    };
}

causes! {
    kernbind::Error, kernbind_data::Error, kernbind_runtime::Error, kernbind_types::OutOfMemory;
    ash::vk::Result, egui_ash_renderer::RendererError, winit::error::OsError, winit::error::EventLoopError, winit::raw_window_handle::HandleError
}
