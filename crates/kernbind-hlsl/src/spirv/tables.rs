//! Moves large constant arrays into a buffer.
//!
//! Slang copies such an array into a local variable wherever it is indexed, which a driver may take minutes to
//! compile. Here each value or variable that holds one, or a row of one, holds its offset in the buffer instead.

use std::collections::{HashMap, HashSet};

use kernbind_types::Shader;

use super::{Instruction, Module, op, storage};

/// The fewest words that are worth moving.
const FEWEST_WORDS: usize = 64;

struct Lifter {
    module: Module,
    buffer: u32,
    words: Vec<u32>,
    /// The constants that were moved, each with the constant that is its offset.
    moved: HashMap<u32, u32>,
    /// The variables that hold an offset, each with the type that it stands for.
    variables: HashMap<u32, u32>,
    /// The same for the pointers and arrays that are one.
    offsets: HashMap<u32, u32>,
}

impl Module {
    /// Returns the buffer's words. It changes nothing if the code does more with a table than read it.
    pub fn lift_tables(&mut self) -> Vec<u32> {
        let mut module = self.clone();
        let (code, buffer) = (
            std::mem::take(&mut module.code),
            module.add_buffer(Shader::TABLES),
        );
        let mut lifter = Lifter {
            module,
            buffer,
            words: Vec::new(),
            moved: HashMap::new(),
            variables: HashMap::new(),
            offsets: HashMap::new(),
        };
        if lifter.lift(code).is_none() || lifter.words.is_empty() {
            return Vec::new();
        }
        *self = lifter.module;
        lifter.words
    }

    /// Appends the words of the constant `id`, if all its numbers have 32 bits.
    fn flatten(
        &self,
        id: u32,
        constants: &HashMap<u32, Instruction>,
        words: &mut Vec<u32>,
    ) -> Option<()> {
        match constants.get(&id)?.parts() {
            (op::CONSTANT, &[kind, _, word]) if self.size_of(kind) == 4 => words.push(word),
            (op::CONSTANT_COMPOSITE, [_, _, parts @ ..]) => parts
                .iter()
                .try_for_each(|&part| self.flatten(part, constants, words))?,
            _ => return None,
        }
        Some(())
    }

    /// The types of the parts of a composite type.
    fn parts_of(&self, kind: u32) -> Option<Vec<u32>> {
        match self.type_parts(kind)? {
            (op::TYPE_STRUCT, members) => Some(members.to_vec()),
            (op::TYPE_ARRAY, &[element, length]) => {
                Some(vec![element; self.constant(length)? as usize])
            }
            (op::TYPE_VECTOR | op::TYPE_MATRIX, &[element, length]) => {
                Some(vec![element; length as usize])
            }
            _ => None,
        }
    }

    fn words_in(&self, kind: u32) -> u32 {
        (self.size_of(kind) / 4) as u32
    }

    fn is_array(&self, kind: u32) -> bool {
        matches!(self.type_parts(kind), Some((op::TYPE_ARRAY, _)))
    }
}

impl Lifter {
    fn lift(&mut self, code: Vec<Instruction>) -> Option<()> {
        let constants = self
            .module
            .globals
            .iter()
            .filter(|own| [op::CONSTANT, op::CONSTANT_COMPOSITE].contains(&own.code));
        let constants = HashMap::from_iter(constants.map(|own| (own.operands[1], own.clone())));
        let locals: HashSet<u32> = code
            .iter()
            .filter(|own| matches!(own.parts(), (op::VARIABLE, [_, _, _])))
            .map(|own| own.operands[1])
            .collect();
        let (uint, mut untouched) = (self.module.uint(), HashSet::new());
        for instruction in code {
            match instruction.parts() {
                (op::STORE, &[variable, value, ..])
                    if locals.contains(&variable)
                        && let Some((offset, kind)) = self.table(value, &constants) =>
                {
                    self.variables.insert(variable, kind);
                    self.module.push(op::STORE, &[variable, offset]);
                }
                (op::ACCESS_CHAIN, &[_, id, base, ref indices @ ..])
                    if let Some(place) = self.place(base) =>
                {
                    let (offset, kind) = indices
                        .iter()
                        .try_fold(place, |place, &index| self.part(place, index))?;
                    self.offsets.insert(id, kind);
                    self.module.push(op::COPY_OBJECT, &[uint, id, offset]);
                }
                (op::LOAD, &[_, id, pointer, ..]) if let Some(place) = self.place(pointer) => {
                    self.define(id, place)
                }
                (op::EXTRACT, &[_, id, array, ref indices @ ..])
                    if let Some(&kind) = self.offsets.get(&array) =>
                {
                    let part = |place, &index| {
                        let index = self.module.word(index);
                        self.part(place, index)
                    };
                    let place = indices.iter().try_fold((array, kind), part)?;
                    self.define(id, place);
                }
                (code, _) => {
                    untouched.extend(instruction.ids().filter(|_| code != op::VARIABLE));
                    self.module.code.push(instruction);
                }
            }
        }
        let pointer = self
            .module
            .type_of(op::TYPE_POINTER, &[storage::FUNCTION, uint]);
        for instruction in &mut self.module.code {
            if instruction.code == op::VARIABLE
                && self.variables.contains_key(&instruction.operands[1])
            {
                instruction.operands = vec![pointer, instruction.operands[1], storage::FUNCTION];
            }
        }
        self.variables
            .keys()
            .chain(self.offsets.keys())
            .all(|id| !untouched.contains(id))
            .then_some(())
    }

    /// Makes `id` the value that is at a place, or for an array its offset.
    fn define(&mut self, id: u32, (offset, kind): (u32, u32)) {
        let operands = match self.module.is_array(kind) {
            true => [self.module.uint(), id, offset],
            false => [kind, id, self.load(offset, 0, kind)],
        };
        self.offsets
            .extend(self.module.is_array(kind).then_some((id, kind)));
        self.module.push(op::COPY_OBJECT, &operands);
    }

    /// The offset and the type of `value`, if it is a table or a row of one.
    fn table(&mut self, value: u32, constants: &HashMap<u32, Instruction>) -> Option<(u32, u32)> {
        if let Some(&kind) = self.offsets.get(&value) {
            return Some((value, kind));
        }
        let kind = constants.get(&value)?.operands[0];
        if !self.moved.contains_key(&value) {
            let mut words = Vec::new();
            self.module
                .flatten(value, constants, &mut words)
                .filter(|()| words.len() >= FEWEST_WORDS && self.module.is_array(kind))?;
            self.moved
                .insert(value, self.module.word(self.words.len() as u32));
            self.words.extend(words);
        }
        Some((self.moved[&value], kind))
    }

    /// The same for what `pointer` points to.
    fn place(&mut self, pointer: u32) -> Option<(u32, u32)> {
        let Some(&kind) = self.variables.get(&pointer) else {
            return Some((pointer, *self.offsets.get(&pointer)?));
        };
        let uint = self.module.uint();
        Some((self.module.emit(op::LOAD, uint, &[pointer]), kind))
    }

    /// The same for the part at `index` of what is at a place.
    fn part(&mut self, (offset, kind): (u32, u32), index: u32) -> Option<(u32, u32)> {
        let module = &mut self.module;
        let (uint, parts) = (module.uint(), module.parts_of(kind)?);
        let (skipped, part) = match module.constant(index) {
            Some(known) => {
                let (before, rest) = parts.split_at_checked(known as usize)?;
                let words = before.iter().map(|&part| module.words_in(part)).sum();
                (module.word(words), *rest.first()?)
            }
            None => {
                let stride = module.word(module.words_in(parts[0]));
                (module.emit(op::MULTIPLY, uint, &[index, stride]), parts[0])
            }
        };
        Some((module.emit(op::ADD, uint, &[offset, skipped]), part))
    }

    /// Reads the value of type `kind` that starts so many `words` after `offset`.
    fn load(&mut self, offset: u32, mut words: u32, kind: u32) -> u32 {
        if let Some(parts) = self.module.parts_of(kind) {
            let load = |part| {
                let start = words;
                words += self.module.words_in(part);
                self.load(offset, start, part)
            };
            let values = Vec::from_iter(parts.into_iter().map(load));
            return self.module.emit(op::CONSTRUCT, kind, &values);
        }
        let module = &mut self.module;
        let (uint, skipped) = (module.uint(), module.word(words));
        let index = module.emit(op::ADD, uint, &[offset, skipped]);
        let pointer = module.emit_word_at(self.buffer, index);
        let word = module.emit(op::LOAD, uint, &[pointer]);
        if kind == uint {
            word
        } else {
            module.emit(op::BITCAST, kind, &[word])
        }
    }
}
