//! Stands in for `signals.rs` on systems that have none to pass on.

pub struct Stops;

impl Stops {
    pub fn inherited() -> Self {
        Self
    }

    pub fn catch(&self) {}
}

pub fn pass_to(_: &std::process::Child) {}

pub fn that_ended(_: std::process::ExitStatus) -> i32 {
    0
}
