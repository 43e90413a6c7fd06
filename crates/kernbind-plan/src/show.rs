//! A plan as text, for `kernbind show`.

use std::fmt;

use kernbind_lang::describe_size;
use kernbind_types::text::bytes;

use crate::shading::{Bound, Dispatch, Shading};
use crate::tile::{Cut, Tiling};
use crate::{Argument, BufferId, Contents, Operation, Plan};

impl Plan {
    fn buffer_name(&self, buffer: BufferId) -> String {
        format!("{}#{buffer}", self.buffers[buffer].label.escape_debug())
    }

    fn describe_dispatch(
        &self,
        Dispatch {
            label,
            shader,
            groups,
            arguments,
        }: &Dispatch,
    ) -> String {
        let resources = shader.resources.iter().filter(|own| own.used);
        let bound = resources.zip(arguments).filter_map(|(resource, argument)| {
            let &Bound::Buffer(buffer, texture) = argument else {
                return None;
            };
            let format = texture.map_or(String::new(), |own| format!(" as {:?}", own.format));
            Some(format!(
                "{} = {}{format}",
                resource.name,
                self.buffer_name(buffer)
            ))
        });
        format!(
            "dispatch {label} ({groups:?} groups of {:?}): {}",
            shader.group,
            Vec::from_iter(bound).join(", ")
        )
    }

    fn write_operations(
        &self,
        formatter: &mut fmt::Formatter<'_>,
        operations: &[Operation],
        depth: usize,
    ) -> fmt::Result {
        for operation in operations {
            let line = match operation {
                Operation::Work(launch) => {
                    let (mut read, mut written) = (Vec::new(), Vec::new());
                    for argument in &launch.arguments {
                        match *argument {
                            Argument::Read(buffer) => read.push(self.buffer_name(buffer)),
                            Argument::Write(buffer) => written.push(self.buffer_name(buffer)),
                            _ => {}
                        }
                    }
                    let label = match launch.iterations {
                        1 => launch.label.clone(),
                        count => format!("{}, {count} iteration(s) at once", launch.label),
                    };
                    format!(
                        "launch {label} (program {}, work-items {:?}): [{}] -> [{}]",
                        launch.program,
                        self.programs[launch.program].range(launch),
                        read.join(", "),
                        written.join(", ")
                    )
                }
                Operation::Shade(Shading::Dispatch(dispatch)) => self.describe_dispatch(dispatch),
                &Operation::Copy { from, to } | &Operation::Shade(Shading::Copy { from, to }) => {
                    format!(
                        "copy {} -> {}",
                        self.buffer_name(from),
                        self.buffer_name(to)
                    )
                }
                &Operation::Fill { buffer, .. }
                | &Operation::Shade(Shading::Fill { buffer, .. }) => {
                    format!("fill {}", self.buffer_name(buffer))
                }
                &Operation::Swap(first, second) => format!(
                    "swap the names {} and {}",
                    self.buffer_name(first),
                    self.buffer_name(second)
                ),
                Operation::Choose(choice) => format!(
                    "{} is one of {} pictures, by the time",
                    self.buffer_name(choice.buffer),
                    choice.choices.len()
                ),
                Operation::CheckRange(check) => {
                    format!("check the range of {}", self.buffer_name(check.buffer))
                }
                Operation::Break(flag, _) => {
                    format!("stop if {} is not 0", self.buffer_name(*flag))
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
        for id in (0..self.buffers.len()).filter(|&id| self.is_used[id]) {
            let origin = match self.buffers[id].contents {
                Contents::Nothing => "",
                Contents::Host(_) | Contents::Stored(_) => ", uploaded once",
                Contents::Device(_) => ", already on a device",
                Contents::Supplied => ", new for each frame or tile",
            };
            let (name, size) = (self.buffer_name(id), bytes(self.buffers[id].bytes as u64));
            comment(formatter, &format!("  {name}: {size}{origin}"))?;
        }
        writeln!(formatter, "// Work")?;
        self.write_operations(formatter, &self.operations, 1)?;
        for note in &self.notes {
            comment(formatter, &format!("Note: {note}"))?;
        }
        writeln!(formatter, "// Remarks")?;
        for remark in &self.remarks {
            comment(formatter, &format!("  {remark}"))?;
        }
        for (number, program) in self.programs.iter().enumerate() {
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

impl fmt::Display for Cut {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], core) = (self.halo, describe_size(self.core));
        match self.tiles() {
            1 => formatter.write_str("whole"),
            tiles => write!(
                formatter,
                "{tiles} tiles of {core}, with a halo of {x}, {y} and {z}"
            ),
        }
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for note in &self.notes {
            comment(formatter, &format!("Note: {note}"))?;
        }
        for (number, (sweep, times)) in self.sweeps().into_iter().enumerate() {
            let times = if times > 1 {
                format!(", {times} times")
            } else {
                String::new()
            };
            writeln!(
                formatter,
                "// ==== Sweep {number}{times}: {} ====",
                sweep.cut
            )?;
            writeln!(formatter, "{}", sweep.plans[0])?;
        }
        Ok(())
    }
}
