//! Seeded random calls on boards with little room, against a model of what each buffer holds.
//!
//! After every call: no two live buffers overlap, each lies in its bank, and the books add up. After
//! every launch, one compute unit reaches all its buffers. A refused call has changed nothing.

use std::ops::RangeInclusive;

use fastrand::Rng;
use kernbind_runtime::{Board, Buffer, Command, ErrorKind, Kernel, Location, Queue, Result};

use crate::fixture::*;
use crate::plugin;

const BANK_BYTES: u64 = 10 * 4096;
/// The banks that `a`, `b` and `sum` reach, for each compute unit of `vadd`.
const REACH: [[RangeInclusive<usize>; 3]; 2] = [[0..=1, 0..=2, 3..=3], [2..=3, 3..=3, 0..=2]];

fn board_file(engine: &str) -> String {
    let banks: String = (0..4)
        .map(|index| format!("{{ tag = 'DDR[{index}]', size = {BANK_BYTES} }},"))
        .collect();
    let mut lines = "'nk=vadd:2',".to_owned();
    for (unit, reach) in (1..).zip(REACH) {
        for (argument, banks) in ["a", "b", "sum"].into_iter().zip(reach) {
            lines += &format!(
                "'sp=vadd_{unit}.{argument}:DDR[{}:{}]',",
                banks.start(),
                banks.end()
            );
        }
    }
    let device = |placement| {
        format!(
            "[[device]]\nname = '{placement}'\nplacement = '{placement}'\n{engine}\nbanks = [{banks}]\nconnectivity = [{lines}]\n"
        )
    };
    device("highest") + &device("spread")
}

struct Modelled {
    buffer: Buffer,
    contents: Vec<u32>,
}

struct World {
    random: Rng,
    board: Board,
    /// Two queues on each device, with `vadd` for both its units and for each alone.
    queues: Vec<(Queue, [Kernel; 3])>,
    live: Vec<Modelled>,
    refusals: usize,
}

impl World {
    fn new(board: Board, seed: u64) -> Self {
        let queues = board.devices().iter().flat_map(|device| {
            let program = match device.built_in().unwrap() {
                program if program.signatures().len() > 0 => program,
                _ => kernel(device, "nothing").program().clone(),
            };
            let kernels = ["vadd", "vadd:{vadd_1}", "vadd:{vadd_2}"]
                .map(|name| program.kernel(name).unwrap());
            [(); 2].map(|()| (device.queue().unwrap(), kernels.clone()))
        });
        Self {
            random: Rng::with_seed(seed),
            queues: queues.collect(),
            board,
            live: Vec::new(),
            refusals: 0,
        }
    }

    fn locations(&self) -> Vec<Option<Location>> {
        self.live
            .iter()
            .map(|entry| entry.buffer.location())
            .collect()
    }

    /// Whether the call worked. If it did not, that was for lack of reach or room, and nothing moved.
    fn attempt<T>(&mut self, call: impl FnOnce() -> Result<T>) -> bool {
        let before = self.locations();
        let Err(error) = call() else {
            return true;
        };
        assert!(
            matches!(
                error.kind(),
                ErrorKind::Unreachable | ErrorKind::OutOfMemory
            ),
            "{error}"
        );
        assert_eq!(self.locations(), before);
        self.refusals += 1;
        false
    }

    /// A random stretch of `count` words that a kernel can take, as its buffer's index and first word.
    fn pick(&mut self, count: usize) -> (usize, usize, Buffer) {
        let index = self.random.usize(..self.live.len());
        let entry = &self.live[index];
        let start = 128 * self.random.usize(..=(entry.contents.len() - count) / 128);
        (
            index,
            start,
            entry.buffer.slice(4 * start, 4 * count).unwrap(),
        )
    }

    fn step(&mut self) {
        let (queue, kernels) = self.queues[self.random.usize(..self.queues.len())].clone();
        let count = self.random.usize(1..=100);
        if self.live.len() < 3 || (self.live.len() < 24 && self.random.u8(..6) == 0) {
            let contents: Vec<_> = (0..self.random.usize(100..5000))
                .map(|_| self.random.u32(..))
                .collect();
            let buffer = Buffer::from_bytes(host_bytes(&contents));
            let buffer = if self.random.u8(..5) == 0 {
                buffer.in_bank(self.random.usize(..4))
            } else {
                buffer
            };
            return self.live.push(Modelled { buffer, contents });
        }
        let (index, start, part) = self.pick(count);
        match self.random.u8(..12) {
            0 => drop(self.live.swap_remove(index)),
            1 => assert!(words(&queue, &self.live[index].buffer) == self.live[index].contents),
            2 => {
                let word = self.random.u32(..);
                let by_fill = self.random.bool();
                let change = || {
                    if by_fill {
                        queue.fill(&part, &word.to_ne_bytes()).map(drop)
                    } else {
                        queue.write(&part, 0, &word.to_ne_bytes().repeat(count))
                    }
                };
                if self.attempt(change) {
                    self.live[index].contents[start..][..count].fill(word);
                }
            }
            3 => {
                let parameter = self.random.usize(..3);
                if self.attempt(|| kernels[1].place(parameter, &part)) {
                    assert!(REACH[0][parameter].contains(&part.location().unwrap().bank));
                }
            }
            // SAFETY: the command has no pointer and no kernel.
            4 => _ = self.attempt(|| unsafe { queue.submit(Command::Migrate(vec![part]), &[]) }),
            5 => {
                let (source, from, source_part) = self.pick(count);
                if source != index && self.attempt(|| queue.copy(&source_part, &part)) {
                    let copied = self.live[source].contents[from..][..count].to_vec();
                    self.live[index].contents[start..][..count].copy_from_slice(&copied);
                }
            }
            _ => {
                let ((a, a_start, a_part), (b, b_start, b_part)) =
                    (self.pick(count), self.pick(count));
                let choice = self.random.usize(..3);
                let parts = [&a_part, &b_part, &part];
                let launch = match kernels[choice].signature().parameters.len() {
                    3 => over_words(&kernels[choice], &parts, &[]),
                    _ => plugin::vadd(&kernels[choice], parts, count),
                };
                if self.attempt(|| run(&queue, &launch)) {
                    let sum = summed(
                        &self.live[a].contents[a_start..][..count],
                        &self.live[b].contents[b_start..][..count],
                    );
                    self.live[index].contents[start..][..count].copy_from_slice(&sum);
                    let homes = parts.map(|part| part.location().unwrap());
                    assert!(homes.iter().all(|home| home.device == *queue.device()));
                    let mut units = (1..)
                        .zip(REACH)
                        .filter(|(unit, _)| choice == 0 || choice == *unit);
                    assert!(units.any(|(_, reach)| {
                        reach
                            .iter()
                            .zip(&homes)
                            .all(|(banks, home)| banks.contains(&home.bank))
                    }));
                }
            }
        }
    }

    fn check_books(&self) {
        let locations = self.locations();
        for device in self.board.devices() {
            for (index, (bank, usage)) in device
                .info()
                .banks
                .iter()
                .zip(device.bank_use())
                .enumerate()
            {
                let mut extents = Vec::new();
                for (entry, home) in self.live.iter().zip(&locations) {
                    if let Some(home) = home
                        .as_ref()
                        .filter(|home| home.device == *device && home.bank == index)
                    {
                        assert!(entry.buffer.named_bank().is_none_or(|named| named == index));
                        let start = home.address.unwrap();
                        extents.push([
                            start,
                            start + entry.buffer.len().next_multiple_of(4096) as u64,
                        ]);
                    }
                }
                extents.sort_unstable();
                let base = bank.base.unwrap();
                assert!(
                    [&[base], extents.as_flattened(), &[base + bank.size]]
                        .concat()
                        .is_sorted(),
                    "{extents:?}"
                );
                assert_eq!(
                    usage.used_bytes,
                    extents.iter().map(|[start, end]| end - start).sum::<u64>()
                );
                assert!((usage.used_bytes..=bank.size).contains(&usage.peak_bytes));
            }
        }
    }
}

/// `KERNBIND_TEST_SEED` tries another sequence.
fn explore(board: Board) {
    let seed = std::env::var("KERNBIND_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut world = World::new(board, seed);
    for _ in 0..4000 {
        world.step();
        world.check_books();
    }
    for entry in std::mem::take(&mut world.live) {
        assert!(words(&world.queues[0].0, &entry.buffer) == entry.contents);
    }
    world.check_books();
    let total = world
        .board
        .devices()
        .iter()
        .map(|device| device.counters())
        .reduce(|a, b| a + b)
        .unwrap();
    assert!(
        total.launches > 300 && total.moves > 300 && world.refusals > 100,
        "the test is too tame: {total:?}, {} refusals",
        world.refusals
    );
}

#[test]
fn random_calls_on_emulated_boards() {
    for device in real_devices() {
        explore(Board::parse(&board_file(&format!("runs_on = '{}'", device.id())), "").unwrap());
    }
}

/// Here the addresses are real, so an overlap would also spoil the contents.
#[test]
fn random_calls_on_a_plugin() {
    explore(plugin::fresh(&board_file("plugin = 'libcard.so'")));
}
