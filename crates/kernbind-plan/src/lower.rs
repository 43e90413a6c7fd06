//! Generates the code of each schedule that is launched, which finishes the plan.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kernbind_lang::{DeviceCode, Kernel};

use crate::error::Result;
use crate::graph::{BufferPlan, Graph, Interface, Output};
use crate::operation::{Launch, Operation};

/// Everything that a run will do. Its fields are a [`Graph`]'s.
pub struct Plan {
    pub operations: Vec<Operation>,
    pub buffers: Vec<BufferPlan>,
    /// Whether any operation or output names each buffer.
    pub is_used: Vec<bool>,
    pub programs: Vec<Program>,
    pub interface: Interface,
    pub outgrown_after: Option<u64>,
    pub notes: Vec<String>,
    pub remarks: Vec<String>,
}

pub struct Program {
    pub label: String,
    pub kernel: Arc<Kernel>,
    pub code: DeviceCode,
}

impl Program {
    /// The work-items of `launch` along each axis.
    pub fn range(&self, launch: &Launch) -> Vec<usize> {
        let geometry = &self.code.geometry;
        match launch.workset {
            Some(length) => vec![geometry.workset_range(length)],
            None => geometry.range.clone(),
        }
    }
}

pub(super) fn lower(mut graph: Graph) -> Result<Plan> {
    let (mut launched, mut numbers) = (Vec::new(), HashMap::new());
    Operation::walk(&mut graph.operations, &mut |operation| {
        if let Operation::Work(launch) = operation {
            launch.program = *numbers.entry(launch.program).or_insert_with(|| {
                launched.push((launch.label.clone(), graph.schedules.of(launch)));
                launched.len() - 1
            });
        }
    });
    let mut programs = Vec::new();
    for (label, schedule) in launched {
        let (kernel, code) = (schedule.last_stage().kernel.clone(), schedule.generate()?);
        graph.notes.extend(code.warnings.iter().cloned());
        graph.remarks.extend(code.remarks.iter().cloned());
        programs.push(Program {
            label,
            kernel,
            code,
        });
    }
    let mut uses = vec![0; graph.buffers.len()];
    Operation::count_uses(&mut graph.operations, &mut uses);
    graph
        .interface
        .outputs
        .iter_mut()
        .flat_map(Output::buffers_mut)
        .for_each(|&mut id| uses[id] += 1);
    Ok(Plan {
        operations: graph.operations,
        buffers: graph.buffers,
        is_used: uses.into_iter().map(|count| count > 0).collect(),
        programs,
        interface: graph.interface,
        outgrown_after: graph.outgrown_after,
        notes: each_once(graph.notes),
        remarks: each_once(graph.remarks),
    })
}

pub(crate) fn each_once(mut lines: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    lines
}
