//! How much memory the host has for a job.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// What a device's compiler, and the rest of the process, may yet take.
const RESERVE: u64 = 192 << 20;

/// In bytes, within the limits of the process and of its control group.
#[derive(Clone, Copy, Debug)]
pub struct HostMemory {
    /// What no one else is using.
    pub free: usize,
    /// What there could be, if others were swapped out.
    pub most: usize,
}

impl HostMemory {
    pub fn now() -> Self {
        // A system that does not tell is taken to have room.
        let Ok(mut system) = System::new() else {
            return Self {
                free: usize::MAX,
                most: usize::MAX,
            };
        };
        let own = sysinfo::Pid::from_u32(std::process::id());
        system.refresh_memory();
        let kind = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, kind);
        let process = system.process(own);
        let group = process
            .and_then(|own| own.cgroup_limits())
            .filter(|group| group.total_memory < system.total_memory());
        let limits = group
            .map(|group| group.total_memory.saturating_sub(group.rss))
            .into_iter();
        let limit = limits
            .chain(process.into_iter().flat_map(left_by_limits))
            .min()
            .unwrap_or(u64::MAX);
        let within = |bytes: u64| limit.min(bytes);
        let free = within(system.available_memory());
        Self {
            free: free.saturating_sub(RESERVE).max(free / 8) as usize,
            most: within(system.total_memory() + system.total_swap()) as usize,
        }
    }
}

/// What `ulimit -v` and `ulimit -d` leave of their limits.
#[cfg(target_os = "linux")]
fn left_by_limits(process: &sysinfo::Process) -> Vec<u64> {
    use rustix::process::{Resource, getrlimit};
    let limits = [
        (Resource::As, process.virtual_memory()),
        (Resource::Data, 2 * process.memory()),
    ];
    limits
        .into_iter()
        .filter_map(|(limit, used)| Some(getrlimit(limit).current?.saturating_sub(used)))
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn left_by_limits(_: &sysinfo::Process) -> Vec<u64> {
    Vec::new()
}
