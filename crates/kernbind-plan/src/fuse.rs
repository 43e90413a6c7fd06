//! Fuses launches that follow one another over the same elements, so that memory is crossed once.

use kernbind_lang::{Fusion, Remark, Residence, Schedule, Slot, Span, Stage, Storage, Write};

use crate::error::Result;
use crate::graph::{BufferId, Graph};
use crate::operation::{Argument, Launch, Operation};

const FUSION: &str = "fusion";

/// Beyond this many, the fused kernel gains little and may run out of registers.
const MOST_STAGES: usize = 8;

/// Launches that can be fused, and the counts that follow them.
#[derive(Default)]
struct Chain {
    links: Vec<Member>,
    advances: Vec<usize>,
}

struct Member {
    launch: Launch,
    stage: Stage,
    accesses: Vec<Access>,
}

/// What one launch does with one buffer.
struct Access {
    buffer: BufferId,
    binding: usize,
    writes: bool,
    /// Whether it overwrites every element without reading it.
    replaces: bool,
    /// How the data lies, if the launch touches only each work-item's own element.
    elementwise: Option<Storage>,
    /// Where it touches others.
    beyond: Option<Span>,
}

pub(super) fn fuse(graph: Graph) -> Result<Graph> {
    let (mut operations, mut graph) = graph.split::<Launch>();
    let mut uses = vec![0; graph.buffers.len()];
    Operation::count_uses(&mut operations, &mut uses);
    graph.results.iter().for_each(|&result| uses[result] += 1);
    graph.operations = fuse_within(&mut graph, operations, &uses)?;
    Ok(graph)
}

/// `uses` says how often the whole graph needs each buffer.
fn fuse_within(
    graph: &mut Graph,
    operations: Vec<Operation>,
    uses: &[usize],
) -> Result<Vec<Operation>> {
    let (mut done, mut chain) = (Vec::new(), Chain::default());
    for mut operation in operations {
        match operation {
            Operation::Work(launch)
                if matches!(graph.schedules.of(&launch), Schedule::Single(_)) =>
            {
                let next = Member::new(graph, launch);
                if let Err((stage, remark)) = chain.admits(graph, &next) {
                    graph.remark(&stage.kernel, &remark);
                    done.extend(std::mem::take(&mut chain).finish(graph, uses)?);
                }
                chain.links.push(next);
            }
            Operation::Advance(counter) if !chain.links.is_empty() => chain.advances.push(counter),
            _ => {
                done.extend(std::mem::take(&mut chain).finish(graph, uses)?);
                if let Operation::Repeat { body, .. } = &mut operation {
                    *body = fuse_within(graph, std::mem::take(body), uses)?;
                }
                done.push(operation);
            }
        }
    }
    done.extend(chain.finish(graph, uses)?);
    Ok(done)
}

impl Member {
    fn new(graph: &Graph, launch: Launch) -> Self {
        let stage = graph.schedules.of(&launch).last_stage().clone();
        let access = |(slot, argument): (&Slot, &Argument)| {
            let (Slot::Read { binding, .. } | Slot::Write { binding, .. }) = *slot else {
                return None;
            };
            let place = stage.placement.places[binding].as_ref()?;
            let writes = matches!(slot, Slot::Write { .. });
            let storage = match writes {
                true => place.written_storage(),
                false => place.storage,
            };
            let beyond = stage.beyond_own_element(binding);
            let replaces = writes && matches!(place.write, Write::Fresh(_));
            // A launch that reads neighbours still writes its second buffer one element at a time.
            let is_elementwise = (beyond.is_none() || replaces) && storage.buffers().len() == 1;
            Some(Access {
                buffer: argument.buffer()?,
                binding,
                writes,
                replaces,
                elementwise: is_elementwise.then_some(storage),
                beyond,
            })
        };
        let slots = graph.schedules.slots(&launch).iter();
        let accesses = slots.zip(&launch.arguments).filter_map(access).collect();
        Self {
            launch,
            stage,
            accesses,
        }
    }

    /// Its stage, with the buffers that are `private` in variables.
    fn with_private(&self, private: impl Fn(BufferId) -> bool) -> Stage {
        let mut stage = self.stage.clone();
        for access in self.accesses.iter().filter(|access| private(access.buffer)) {
            for alias in self.stage.placement.aliases(access.binding) {
                let Some(place) = &mut stage.placement.places[alias] else {
                    continue;
                };
                let storage = match &mut place.write {
                    Write::Fresh(written) if access.writes => written,
                    _ => &mut place.storage,
                };
                *storage = storage.residing(Residence::Private);
            }
        }
        stage
    }
}

impl Chain {
    /// Fails unless doing `next` for each element right after the chain is the same as doing it after all of it.
    fn admits<'a>(&'a self, graph: &Graph, next: &'a Member) -> Result<(), (&'a Stage, Remark)> {
        let Some(first) = self.links.first() else {
            return Ok(());
        };
        let missed = |link: &'a Member, span: Option<Span>, text: &str| {
            let span = span.unwrap_or(link.stage.span());
            Err((&link.stage, Remark::missed(FUSION, span, text)))
        };
        for link in [first, next] {
            if let Some(remark) = link.stage.fusion_obstacle() {
                return Err((&link.stage, remark));
            }
        }
        let has_counted = |argument: &Argument| matches!(argument, Argument::Iteration(counter) if self.advances.contains(counter));
        if first.stage.placement.domain.size() != next.stage.placement.domain.size() {
            let text = "this runs over other elements than the launch before it";
            return missed(next, None, text);
        } else if self.links.len() == MOST_STAGES {
            let text = format!("{MOST_STAGES} launches before this are fused already");
            return missed(next, None, &text);
        } else if next.launch.arguments.iter().any(has_counted) {
            let text = "this has another `@Iteration` than the launch before it";
            return missed(next, None, text);
        }
        let all = || {
            let links = self.links.iter().chain([next]);
            links.flat_map(|link| link.accesses.iter().map(move |access| (link, access)))
        };
        for (_, write) in all().filter(|(_, access)| access.writes) {
            let clashes = |(_, other): &(_, &Access)| {
                other.buffer == write.buffer
                    && (other.elementwise.is_none() || other.elementwise != write.elementwise)
            };
            if let Some((link, other)) = all().find(clashes) {
                let name = &graph.buffers[write.buffer].label;
                let text =
                    format!("this reaches other elements of `{name}`, which is being written");
                return missed(link, other.beyond, &text);
            }
        }
        Ok(())
    }

    fn finish(self, graph: &mut Graph, uses: &[usize]) -> Result<Vec<Operation>> {
        let mut done = match self.fused(graph, uses)? {
            Some(fused) => fused,
            None => Vec::from_iter(
                self.links
                    .into_iter()
                    .map(|link| Operation::Work(link.launch)),
            ),
        };
        done.extend(self.advances.into_iter().map(Operation::Advance));
        Ok(done)
    }

    /// A buffer that the chain has done with, and one that it goes on to fill and may write there instead.
    /// A CPU reads every line of memory that it writes, so there this saves traffic.
    fn overwritten(
        &self,
        graph: &Graph,
        is_private: impl Fn(BufferId) -> bool,
    ) -> Option<[BufferId; 2]> {
        if !graph.target.cpu {
            return None;
        }
        let links = self.links.iter().enumerate();
        let all =
            links.flat_map(|(number, link)| link.accesses.iter().map(move |own| (number, own)));
        let of = |id: BufferId| all.clone().filter(move |(_, access)| access.buffer == id);
        let count = self.links[0].stage.placement.domain.count();
        // How it lies, if it is ours, has no padding, and is touched only element by element.
        let storage = |id: BufferId| {
            let (buffer, storage) = (&graph.buffers[id], of(id).next()?.1.elementwise?);
            let suits = buffer.owned
                && !buffer.persists
                && !is_private(id)
                && buffer.bytes == count * storage.channels() * storage.buffers()[0].size()
                && of(id).all(|(_, access)| access.elementwise == Some(storage));
            suits.then_some(storage)
        };
        let is_spent = |&id: &BufferId, before: usize| {
            let last = of(id).next_back().map_or(before, |(number, _)| number);
            last < before && self.links[last].launch.last_uses.contains(&id)
        };
        all.clone().find_map(|(number, new)| {
            let (wanted, (first, _)) = (storage(new.buffer)?, of(new.buffer).next()?);
            let mut buffers = all.clone().map(|(_, access)| access.buffer);
            let old = buffers.find(|old| is_spent(old, number) && storage(*old) == Some(wanted))?;
            (new.replaces && first == number).then_some([old, new.buffer])
        })
    }

    /// One launch for all the links, if there are several and they can be compiled together.
    fn fused(&self, graph: &mut Graph, uses: &[usize]) -> Result<Option<Vec<Operation>>> {
        let [_, .., last] = &self.links[..] else {
            return Ok(None);
        };
        let arguments = self.links.iter().flat_map(|link| &link.launch.arguments);
        let buffers: Vec<BufferId> = arguments.filter_map(Argument::buffer).collect();
        // What is made here and needed nowhere else never reaches memory.
        let is_private = |buffer: BufferId| {
            let mut accesses = self.links.iter().flat_map(|link| &link.accesses);
            let first = accesses.find(|access| access.buffer == buffer);
            first.is_some_and(|first| first.replaces)
                && buffers.iter().filter(|&&other| other == buffer).count() == uses[buffer]
        };
        let overwritten = self.overwritten(graph, is_private);
        let renamed = |argument: &Argument| match (argument, overwritten) {
            (&Argument::Read(id), Some([old, new])) if id == new => Argument::Read(old),
            (&Argument::Write(id), Some([old, new])) if id == new => Argument::Write(old),
            _ => argument.clone(),
        };
        // Numbered within the chain, so that equal chains share their code.
        let number = |argument: &Argument| {
            let buffer = renamed(argument).buffer()?;
            buffers.iter().position(|&other| other == buffer)
        };
        let stage = |link: &Member| {
            let numbers = link.launch.arguments.iter().map(number).collect();
            (link.with_private(is_private), numbers)
        };
        let stages = self.links.iter().map(stage).collect();
        let fusion = Fusion { stages };
        let origins = match fusion.arguments()? {
            Ok(origins) => origins,
            Err(remark) => {
                graph.remark(&last.stage.kernel, &remark);
                return Ok(None);
            }
        };
        let labels: Vec<&str> = self.links.iter().map(|link| &*link.launch.label).collect();
        let label = labels.join(" + ");
        let text = format!("{label} are one launch");
        graph.remark(
            &last.stage.kernel,
            &Remark::applied(FUSION, last.stage.span(), text),
        );
        let argument =
            |(link, index): (usize, usize)| renamed(&self.links[link].launch.arguments[index]);
        let launch = Operation::Work(Launch {
            label,
            program: graph.schedules.add(Schedule::Fused(fusion))?.0,
            arguments: origins.into_iter().map(argument).collect(),
            ..last.launch.clone()
        });
        let swap = overwritten.map(|[old, new]| Operation::Swap(old, new));
        Ok(Some([launch].into_iter().chain(swap).collect()))
    }
}
