//! Places, and every load and store that a program makes through them or through OpenCL's functions.

use super::{Effect, Id, Op, Program, Qualified, Space, Type, VariableId};

/// One load, store or update.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    /// The node that does it: an assignment, a call, or for a plain load the place itself.
    pub by: Id,
    /// The place, unless a built-in function is handed a pointer.
    pub place: Option<Id>,
    pub reach: Address,
    pub reads: bool,
    pub writes: bool,
}

/// How a [`Touch`] finds its memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Address {
    Variable(VariableId),
    /// `bytes` at `pointer`, moved by `index` times `step` bytes. `node` has the two as operands.
    Pointer {
        node: Id,
        pointer: Id,
        index: Option<Id>,
        step: usize,
        bytes: usize,
    },
    /// It is a part of a value that is nowhere in memory, as in `f(x).y`.
    Value,
}

impl Program {
    /// The place or value that `id` is a member, element or lane of.
    pub fn whole(&self, id: Id) -> Option<Id> {
        match self.parts(id) {
            (Op::Member(_) | Op::Swizzle(_), &[whole]) => Some(whole),
            (Op::Index, &[whole, _]) if self[whole].ty.pointee().is_none() => Some(whole),
            _ => None,
        }
    }

    /// `place`, and each larger one that it is part of.
    pub fn path(&self, place: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(place), |&id| self.whole(id))
    }

    /// The largest of those.
    pub fn root(&self, place: Id) -> Id {
        self.path(place).last().unwrap_or(place)
    }

    /// Whether `place` is a union, or is part of one.
    pub fn is_in_union(&self, place: Id) -> bool {
        self.path(place)
            .any(|part| matches!(self[part].ty, Type::Record(record) if self[record].is_union))
    }

    /// Whether the node is somewhere in memory.
    pub fn is_place(&self, id: Id) -> bool {
        matches!(
            self[self.root(id)].op,
            Op::Variable(_) | Op::Deref | Op::Index | Op::Text(_)
        )
    }

    /// The type of `place`, with the qualifiers of the memory that it is in.
    pub fn qualified(&self, place: Id) -> Qualified {
        let root = self.root(place);
        let mut qualified = match self.parts(root) {
            (&Op::Variable(variable), _) => self[variable].ty.clone(),
            (Op::Deref | Op::Index, &[pointer, ..]) => self[pointer]
                .ty
                .pointee()
                .cloned()
                .unwrap_or(Type::Unknown.into()),
            (Op::Text(_), _) => Qualified {
                space: Some(Space::Constant),
                ..Type::Unknown.into()
            },
            _ => Type::Unknown.into(),
        };
        for id in self.path(place) {
            if let (&Op::Member(index), &[whole]) = self.parts(id)
                && let Type::Record(record) = self[whole].ty
            {
                qualified.is_const |= self[record].members[index].ty.is_const;
            }
        }
        // More alignment than the type's own says nothing of the elements after the first.
        let natural = self.alignment_of(&self[place].ty);
        qualified
            .alignment
            .take_if(|alignment| *alignment >= natural);
        qualified.with(self[place].ty.clone())
    }

    /// How `place` finds its memory.
    pub fn reach(&self, place: Id) -> Address {
        let node = self.root(place);
        match self.parts(node) {
            (&Op::Variable(variable), _) => Address::Variable(variable),
            (Op::Deref | Op::Index, &[pointer, ref index @ ..]) => {
                let step = self.stride_of(&self[pointer].ty);
                Address::Pointer {
                    node,
                    pointer,
                    index: index.first().copied(),
                    step,
                    bytes: step,
                }
            }
            _ => Address::Value,
        }
    }

    /// All that `nodes`, which are whole trees, load and store. Those within another come first.
    pub fn touches(&self, nodes: &[Id]) -> Vec<Touch> {
        let mut is_loaded = vec![true; self.nodes.len()];
        for &id in nodes {
            let inner = match self.parts(id) {
                (Op::Assign(_) | Op::Step { .. } | Op::Address, &[place, ..]) => Some(place),
                _ => self.whole(id),
            };
            inner.inspect(|inner| is_loaded[inner.0] = false);
        }
        let mut touches = Vec::new();
        for &by in nodes {
            let of_place = |place: Id, reads: bool, writes: bool| Touch {
                by,
                place: Some(place),
                reach: self.reach(place),
                reads,
                writes,
            };
            match self.parts(by) {
                (Op::Assign(operator), &[place, _]) => {
                    touches.push(of_place(place, operator.is_some(), true))
                }
                (Op::Step { .. }, &[place]) => touches.push(of_place(place, true, true)),
                (Op::Variable(_) | Op::Deref | Op::Index | Op::Member(_) | Op::Swizzle(_), _)
                    if is_loaded[by.0] =>
                {
                    touches.push(of_place(by, true, false));
                }
                _ => touches.extend(self.touches_of_builtin(by)),
            }
        }
        touches
    }

    /// What the node loads and stores, if it calls one of OpenCL's functions.
    pub fn touches_of_builtin(&self, by: Id) -> Vec<Touch> {
        let touch = |pointer: Id,
                     index: Option<Id>,
                     [step, width]: [usize; 2],
                     [reads, writes]: [bool; 2]| {
            let size = self.stride_of(&self[pointer].ty);
            let reach = Address::Pointer {
                node: by,
                pointer,
                index,
                step: step * size,
                bytes: width * size,
            };
            Touch {
                by,
                place: None,
                reach,
                reads,
                writes,
            }
        };
        let (Op::Builtin(_, effect), operands) = self.parts(by) else {
            return Vec::new();
        };
        match (effect, operands) {
            (Effect::Load(run), &[index, pointer]) => vec![touch(
                pointer,
                Some(index),
                [run.step, run.width],
                [true, false],
            )],
            (Effect::Store(run), &[_, index, pointer]) => vec![touch(
                pointer,
                Some(index),
                [run.step, run.width],
                [false, true],
            )],
            (Effect::Atomic, &[pointer, ..]) => vec![touch(pointer, None, [1, 1], [true, true])],
            (Effect::Output, &[.., pointer]) => vec![touch(pointer, None, [1, 1], [false, true])],
            (Effect::Copy, &[to, from, ..]) => {
                vec![
                    touch(to, None, [1, 1], [false, true]),
                    touch(from, None, [1, 1], [true, false]),
                ]
            }
            _ => Vec::new(),
        }
    }
}
