//! Finds which components of `SV_DispatchThreadID` and `SV_GroupID` the code reads.

use std::collections::{HashMap, HashSet};

use kernbind_types::Numbering;

use super::{Module, decoration, op, storage};

const GROUP_ID: u32 = 26;
const DISPATCH_THREAD_ID: u32 = 28;

impl Module {
    pub fn numbering(&self) -> Numbering {
        let own = self.globals.iter().filter_map(|own| match own.parts() {
            (op::DECORATE, &[id, decoration::BUILT_IN, GROUP_ID | DISPATCH_THREAD_ID]) => Some(id),
            _ => None,
        });
        // The vectors that hold an id, and the variables that hold those.
        let (mut holders, parameters) = (HashSet::<u32>::from_iter(own), self.parameters());
        let of_component = |component| {
            if component == 0 {
                Numbering::Row
            } else {
                Numbering::Grid
            }
        };
        loop {
            let (mut found, known) = (
                if self.has_global_atomics() {
                    Numbering::Row
                } else {
                    Numbering::None
                },
                holders.len(),
            );
            for instruction in &self.code {
                if !instruction.ids().any(|id| holders.contains(&id)) {
                    continue;
                }
                match instruction.parts() {
                    (op::VARIABLE | op::PARAMETER, _) => {}
                    (op::LOAD | op::COPY_OBJECT | op::BITCAST, &[_, id, ..])
                    | (op::STORE, &[id, ..]) => _ = holders.insert(id),
                    (op::CALL, [_, _, function, arguments @ ..]) => {
                        let pairs = parameters[function].iter().zip(arguments);
                        holders.extend(Vec::from_iter(
                            pairs
                                .filter(|pair| holders.contains(pair.1))
                                .map(|pair| *pair.0),
                        ));
                    }
                    (op::EXTRACT, &[_, _, _, component]) => {
                        found = found.max(of_component(component))
                    }
                    (op::ACCESS_CHAIN, &[_, _, _, index]) => {
                        found = found.max(
                            self.constant(index)
                                .map_or(Numbering::Unknown, of_component),
                        )
                    }
                    (op::SHUFFLE, [_, _, _, _, components @ ..]) => {
                        found = components
                            .iter()
                            .map(|&own| of_component(own))
                            .fold(found, Ord::max)
                    }
                    _ => found = found.max(Numbering::Unknown),
                }
            }
            if holders.len() == known {
                return found;
            }
        }
    }

    /// Those of each function.
    fn parameters(&self) -> HashMap<u32, Vec<u32>> {
        let headers = self
            .code
            .chunk_by(|_, next| next.code == op::PARAMETER)
            .filter(|header| header[0].code == op::FUNCTION);
        headers
            .map(|header| {
                (
                    header[0].operands[1],
                    header[1..].iter().map(|own| own.operands[1]).collect(),
                )
            })
            .collect()
    }

    /// Whether it has atomics on anything but `groupshared` memory.
    fn has_global_atomics(&self) -> bool {
        let is_shared = |kind| {
            matches!(
                self.type_parts(kind),
                Some((op::TYPE_POINTER, [storage::WORKGROUP, _]))
            )
        };
        let pointers = self
            .globals
            .iter()
            .chain(&self.code)
            .filter_map(|own| match own.parts() {
                (op::VARIABLE | op::ACCESS_CHAIN | op::PARAMETER, &[kind, id, ..])
                    if is_shared(kind) =>
                {
                    Some(id)
                }
                _ => None,
            });
        let shared = HashSet::<u32>::from_iter(pointers);
        self.code
            .iter()
            .any(|own| op::ATOMICS.contains(&own.code) && !own.ids().any(|id| shared.contains(&id)))
    }
}
