//! The runtime, on every device present and on boards over them.

mod boards;
mod cuda;
mod devices;
mod fixture;
mod images;
mod launches;
mod model;
mod ordering;
mod plugin;
mod programs;
mod transfers;
mod version1;
