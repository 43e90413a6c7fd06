//! A plan as text, for `kernbind show`.

use std::collections::HashSet;
use std::fmt;

use super::{Argument, BufferId, Contents, Operation, Plan};
use crate::stats::bytes;

impl Plan {
    fn buffer_name(&self, buffer: BufferId) -> String {
        format!("{}#{buffer}", self.buffers[buffer].label.escape_debug())
    }

    fn write_operations(
        &self,
        formatter: &mut fmt::Formatter<'_>,
        operations: &[Operation],
        depth: usize,
    ) -> fmt::Result {
        for operation in operations {
            let line = match operation {
                Operation::Launch(launch) => {
                    let list = |writes: bool| {
                        let buffers =
                            launch
                                .arguments
                                .iter()
                                .filter_map(|argument| match *argument {
                                    Argument::Read(buffer) if !writes => {
                                        Some(self.buffer_name(buffer))
                                    }
                                    Argument::Write(buffer) if writes => {
                                        Some(self.buffer_name(buffer))
                                    }
                                    _ => None,
                                });
                        buffers.collect::<Vec<_>>().join(", ")
                    };
                    format!(
                        "launch {} (program {}, work-items {:?}): [{}] -> [{}]",
                        launch.label,
                        launch.program,
                        launch.range,
                        list(false),
                        list(true)
                    )
                }
                &Operation::Copy { from, to } => format!(
                    "copy {} -> {}",
                    self.buffer_name(from),
                    self.buffer_name(to)
                ),
                &Operation::Fill { buffer, .. } => format!("fill {}", self.buffer_name(buffer)),
                &Operation::Swap(first, second) => format!(
                    "swap the names {} and {}",
                    self.buffer_name(first),
                    self.buffer_name(second)
                ),
                Operation::Choose {
                    buffer, choices, ..
                } => format!(
                    "{} is one of {} pictures, by the time",
                    self.buffer_name(*buffer),
                    choices.len()
                ),
                Operation::CheckRange(check) => {
                    format!("check the range of {}", self.buffer_name(check.buffer))
                }
                Operation::Advance(_) => continue,
                Operation::Repeat { count, .. } => format!("{count} times:"),
                Operation::Once(_) => "for the first frame:".to_owned(),
            };
            comment(
                formatter,
                &format!("{:indent$}{line}", "", indent = 2 * depth),
            )?;
            if let Operation::Repeat { body, .. } | Operation::Once(body) = operation {
                self.write_operations(formatter, body, depth + 1)?;
            }
        }
        Ok(())
    }
}

/// Writes `text` as comments, even if a name in it has line breaks.
fn comment(formatter: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    text.split(['\n', '\r'])
        .try_for_each(|line| writeln!(formatter, "// {line}"))
}

/// The plan is written as comments, so that an editor shows the whole as OpenCL C.
impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "// Buffers")?;
        for (id, _) in self
            .used_buffers()
            .into_iter()
            .enumerate()
            .filter(|&(_, used)| used)
        {
            let origin = match self.buffers[id].contents {
                Contents::Nothing => "",
                Contents::Host(_) => ", uploaded once",
                Contents::Device(_) => ", already on a device",
                Contents::Supplied => ", new for each frame",
            };
            let (name, size) = (self.buffer_name(id), bytes(self.buffers[id].bytes as u64));
            comment(formatter, &format!("  {name}: {size}{origin}"))?;
        }
        writeln!(formatter, "// Work")?;
        self.write_operations(formatter, &self.operations, 1)?;
        for note in &self.notes {
            comment(formatter, &format!("Note: {note}"))?;
        }
        let programs = self.used_programs();
        let of_programs = programs
            .iter()
            .flat_map(|&number| &self.programs[number].code.remarks);
        let mut seen = HashSet::new();
        writeln!(formatter, "// Remarks")?;
        for remark in self
            .remarks
            .iter()
            .chain(of_programs)
            .filter(|&remark| seen.insert(remark))
        {
            comment(formatter, &format!("  {remark}"))?;
        }
        for number in programs {
            let program = &self.programs[number];
            writeln!(formatter)?;
            comment(
                formatter,
                &format!("---- Program {number}: {} ----", program.label),
            )?;
            formatter.write_str(program.code.source())?;
        }
        Ok(())
    }
}
