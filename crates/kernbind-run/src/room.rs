//! How much memory the host has for a job, and how much the job takes.

use kernbind_plan::tile::{Demand, Room};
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

/// What a job takes of the host's memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub demand: Demand,
    pub host: HostMemory,
    /// Whether the device's memory is the host's.
    pub is_on_host: bool,
    /// Whether some input is still in its file, and the inputs that are not.
    pub reads_files: bool,
    pub held: usize,
    /// The outputs in their files, those that must be converted for that, and those that must be held whole.
    pub stored: usize,
    pub converted: usize,
    pub gathered: usize,
}

impl Load {
    /// A whole run may take so much more than its files have.
    pub const SLACK: usize = 48 << 20;

    /// What a whole run takes at most.
    fn peak(&self) -> usize {
        let working = if self.is_on_host {
            self.demand.work
        } else {
            self.demand.inputs
        };
        working.max(self.demand.outputs + self.converted)
    }

    pub fn in_files(&self) -> usize {
        self.demand.inputs + self.stored
    }

    /// Whether a whole run fits `room`, and so many bytes of the `host`.
    pub fn fits(&self, room: Room, host: usize) -> bool {
        self.demand.work <= room.total.min(room.device)
            && self.demand.largest_buffer <= room.buffer
            && self.peak() <= host
    }

    /// Whether tiles would spare much memory, and give the same.
    pub fn is_wasteful_whole(&self) -> bool {
        self.reads_files
            && self.gathered <= Self::SLACK
            && !self.demand.may_retype
            && self.peak() > self.in_files() + Self::SLACK
    }

    /// What tiles may take. A third of what is free is left for the allocator's waste, and for data between sweeps.
    pub fn room_for_tiles(&self) -> usize {
        self.host
            .free
            .saturating_sub(self.gathered)
            .max(self.host.free / 8)
            / 3
            * 2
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
