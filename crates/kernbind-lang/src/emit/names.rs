//! Keeps the user's names, unless one would hide another or mean something to the device's compiler.

use std::collections::{HashMap, HashSet};

use crate::front::{is_builtin, is_predefined};
use crate::ir::{Op, Program, Type};

/// Words that later versions of OpenCL C, or some compilers, keep for themselves.
const KEYWORDS: [&str; 14] = [
    "kb",
    "main",
    "generic",
    "pipe",
    "half",
    "bool",
    "true",
    "false",
    "size_t",
    "queue_t",
    "ndrange_t",
    "clk_event_t",
    "reserve_id_t",
    "complex",
];
const PREFIXES: [&str; 8] = [
    "kb_", "KB_", "at_", "cl_", "CLK_", "fpreal", "exint", "atomic_",
];

pub(super) struct Names {
    /// OpenCL's functions that the program calls, which no variable may hide.
    called: HashSet<String>,
    taken: HashSet<String>,
    /// The names of the open blocks, in order.
    open: Vec<String>,
    /// For a name that has clashed, the last number that it was given.
    numbers: HashMap<String, usize>,
}

/// Whether a function at file scope cannot be called `name`.
pub(crate) fn is_reserved(name: &str) -> bool {
    plain(name) != name || is_builtin(name)
}

/// `name` in ASCII, which is all that NVIDIA's assembler takes, and apart from our own names and the compiler's.
pub(super) fn plain(name: &str) -> String {
    let spelled = |letter: char| match letter.is_ascii_alphanumeric() || letter == '_' {
        true => letter.to_string(),
        false => format!("_u{:x}_", u32::from(letter)),
    };
    let is_kept = KEYWORDS.contains(&name)
        || PREFIXES.iter().any(|start| name.starts_with(start))
        || is_predefined(name)
        || Type::number_called(name).is_some();
    format!(
        "{}{}",
        if is_kept { "my_" } else { "" },
        name.chars().map(spelled).collect::<String>()
    )
}

impl Names {
    pub fn new(program: &Program) -> Self {
        let called = program.nodes.iter().filter_map(|node| {
            if let Op::Builtin(name, _) = &node.op {
                Some(name.to_string())
            } else {
                None
            }
        });
        Self {
            called: called.collect(),
            taken: HashSet::new(),
            open: Vec::new(),
            numbers: HashMap::new(),
        }
    }

    pub fn at_file_scope(&mut self, name: &str, is_library: bool, suffix: &str) -> String {
        // The device's compiler may have the functions of later versions of OpenCL.
        let is_later = ["work_group_", "get_local_", "get_global_", "get_enqueued_"]
            .iter()
            .any(|start| name.starts_with(start));
        let wanted = match is_library {
            true if !is_later => name.to_owned(),
            _ if is_builtin(name) || is_later => format!("my_{name}"),
            _ => plain(name),
        };
        self.take(wanted, suffix)
    }

    pub fn in_block(&mut self, name: &str) -> String {
        let name = self.take(plain(name), "");
        self.open.push(name.clone());
        name
    }

    fn take(&mut self, wanted: String, suffix: &str) -> String {
        let mut name = format!("{wanted}{suffix}");
        while self.called.contains(&name) || !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}{suffix}");
        }
        name
    }

    /// Starts a block. The result is for [`close`](Self::close).
    pub fn open(&self) -> usize {
        self.open.len()
    }

    pub fn close(&mut self, start: usize) {
        for name in self.open.drain(start..) {
            self.taken.remove(&name);
            self.numbers.remove(&name);
        }
    }
}
