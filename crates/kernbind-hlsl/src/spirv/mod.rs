//! SPIR-V as a list of instructions, for the few changes that Slang has no option for.

mod access;
mod bindings;
mod declare;
mod loops;
mod numbering;
mod rules;
mod tables;

use crate::error::Error;

const MAGIC: u32 = 0x0723_0203;
/// The position in the header of the number above all ids.
const BOUND: usize = 3;

/// The opcodes that we look at.
mod op {
    pub const SOURCE: u16 = 3;
    pub const IMPORT: u16 = 11;
    pub const EXTENDED: u16 = 12;
    pub const MEMORY_MODEL: u16 = 14;
    pub const ENTRY_POINT: u16 = 15;
    pub const CAPABILITY: u16 = 17;
    pub const TYPE_VOID: u16 = 19;
    pub const TYPE_BOOL: u16 = 20;
    pub const TYPE_INT: u16 = 21;
    pub const TYPE_FLOAT: u16 = 22;
    pub const TYPE_VECTOR: u16 = 23;
    pub const TYPE_MATRIX: u16 = 24;
    pub const TYPE_IMAGE: u16 = 25;
    pub const TYPE_ARRAY: u16 = 28;
    pub const TYPE_RUNTIME_ARRAY: u16 = 29;
    pub const TYPE_STRUCT: u16 = 30;
    pub const TYPE_POINTER: u16 = 32;
    pub const TYPE_FUNCTION: u16 = 33;
    pub const CONSTANT: u16 = 43;
    pub const CONSTANT_COMPOSITE: u16 = 44;
    pub const CONSTANT_NULL: u16 = 46;
    pub const FUNCTION: u16 = 54;
    pub const PARAMETER: u16 = 55;
    pub const FUNCTION_END: u16 = 56;
    pub const CALL: u16 = 57;
    pub const VARIABLE: u16 = 59;
    pub const TEXEL_POINTER: u16 = 60;
    pub const LOAD: u16 = 61;
    pub const STORE: u16 = 62;
    pub const COPY_MEMORY: u16 = 63;
    pub const ACCESS_CHAIN: u16 = 65;
    pub const BOUNDED_ACCESS_CHAIN: u16 = 66;
    pub const ARRAY_LENGTH: u16 = 68;
    pub const DECORATE: u16 = 71;
    pub const MEMBER_DECORATE: u16 = 72;
    pub const SHUFFLE: u16 = 79;
    pub const CONSTRUCT: u16 = 80;
    pub const EXTRACT: u16 = 81;
    pub const INSERT: u16 = 82;
    pub const COPY_OBJECT: u16 = 83;
    pub const SAMPLED_IMAGE: u16 = 86;
    pub const SAMPLE_LEVEL: u16 = 88;
    pub const FETCH: u16 = 95;
    pub const GATHER: u16 = 96;
    pub const IMAGE_READ: u16 = 98;
    pub const IMAGE_WRITE: u16 = 99;
    pub const IMAGE: u16 = 100;
    pub const SIZE_OF_LEVEL: u16 = 103;
    pub const SIZE: u16 = 104;
    pub const FLOAT_TO_UNSIGNED: u16 = 109;
    pub const BITCAST: u16 = 124;
    pub const ADD: u16 = 128;
    pub const SUBTRACT: u16 = 130;
    pub const MULTIPLY: u16 = 132;
    pub const UNSIGNED_DIVIDE: u16 = 134;
    pub const SIGNED_DIVIDE: u16 = 135;
    pub const UNSIGNED_REMAINDER: u16 = 137;
    pub const SIGNED_REMAINDER: u16 = 138;
    pub const UNSIGNED_LESS: u16 = 176;
    pub const SHIFTS: [u16; 3] = [194, 195, 196];
    pub const OR: u16 = 197;
    pub const AND: u16 = 199;
    pub const PHI: u16 = 245;
    pub const LOOP_MERGE: u16 = 246;
    pub const SELECTION_MERGE: u16 = 247;
    pub const LABEL: u16 = 248;
    pub const BRANCH: u16 = 249;
    pub const BRANCH_IF: u16 = 250;
    pub const SWITCH: u16 = 251;
    pub const RETURN: u16 = 253;
    pub const ATOMICS: std::ops::RangeInclusive<u16> = 227..=242;
}

mod decoration {
    pub const BUFFER_BLOCK: u32 = 3;
    pub const ARRAY_STRIDE: u32 = 6;
    pub const BUILT_IN: u32 = 11;
    pub const BINDING: u32 = 33;
    pub const DESCRIPTOR_SET: u32 = 34;
    pub const OFFSET: u32 = 35;
}

mod storage {
    pub const UNIFORM: u32 = 2;
    pub const WORKGROUP: u32 = 4;
    pub const PRIVATE: u32 = 6;
    pub const FUNCTION: u32 = 7;
}

#[derive(Clone, Debug)]
struct Instruction {
    code: u16,
    operands: Vec<u32>,
}

impl Instruction {
    fn new(code: u16, operands: &[u32]) -> Self {
        Self {
            code,
            operands: operands.to_vec(),
        }
    }

    fn parts(&self) -> (u16, &[u32]) {
        (self.code, &self.operands)
    }

    /// The operands of one in a function, less the literals of the common kinds, which could be taken for ids.
    fn ids(&self) -> impl Iterator<Item = u32> {
        let literals = match self.code {
            op::EXTENDED => 3..4,
            op::FUNCTION | op::VARIABLE => 2..3,
            op::SELECTION_MERGE | op::SWITCH => 1..usize::MAX,
            op::LOOP_MERGE | op::STORE => 2..usize::MAX,
            op::EXTRACT | op::LOAD | op::ARRAY_LENGTH => 3..usize::MAX,
            op::SHUFFLE | op::INSERT => 4..usize::MAX,
            op::SAMPLE_LEVEL | op::FETCH => 4..5,
            _ => 0..0,
        };
        let operands = self.operands.iter().enumerate();
        operands.filter_map(move |(place, &id)| (!literals.contains(&place)).then_some(id))
    }
}

#[derive(Clone)]
pub(crate) struct Module {
    header: [u32; 5],
    /// Everything before the first function.
    globals: Vec<Instruction>,
    code: Vec<Instruction>,
}

impl Module {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let malformed = || {
            Error::Source(
                "Slang gave no usable SPIR-V; please report this shader as a bug".to_owned(),
            )
        };
        let words: Vec<u32> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_ne_bytes(word))
            .collect();
        let (&header, mut rest) = words
            .split_first_chunk()
            .filter(|(header, _)| header[0] == MAGIC)
            .ok_or_else(malformed)?;
        let mut globals = Vec::new();
        while let Some(first) = rest.first() {
            let length = (first >> 16) as usize;
            globals.push(Instruction::new(
                *first as u16,
                rest.get(1..length).ok_or_else(malformed)?,
            ));
            rest = &rest[length..];
        }
        let start = globals
            .iter()
            .position(|instruction| instruction.code == op::FUNCTION);
        let code = globals.split_off(start.ok_or_else(malformed)?);
        // Older tools reject a source language that they have not heard of.
        globals.retain(|instruction| instruction.code != op::SOURCE);
        Ok(Self {
            header,
            globals,
            code,
        })
    }

    /// Whether it reads a writable texture, which not every device can do without knowing the format.
    pub fn reads_storage_images(&self) -> bool {
        self.code
            .iter()
            .any(|instruction| [op::IMAGE_READ, op::TEXEL_POINTER].contains(&instruction.code))
    }

    /// Withdraws the claim to read images of unknown format, which Slang makes for every writable
    /// texture, unless it may be true.
    pub fn read_known_formats_only(&mut self) {
        const READ_WITHOUT_FORMAT: u32 = 55;
        const STORAGE: u32 = 2;
        const UNKNOWN: u32 = 0;
        let is_unknown = |instruction: &Instruction| {
            matches!(
                instruction.parts(),
                (op::TYPE_IMAGE, [.., STORAGE, UNKNOWN])
            )
        };
        if self.reads_storage_images() && self.globals.iter().any(is_unknown) {
            return;
        }
        self.globals
            .retain(|instruction| instruction.parts() != (op::CAPABILITY, &[READ_WITHOUT_FORMAT]));
    }

    /// Whether it has atomics on a texture whose format is known not to allow them.
    pub fn has_impossible_atomics(&self) -> bool {
        /// No format, R32f, R32i and R32ui.
        const POSSIBLE: [u32; 4] = [0, 3, 24, 33];
        let format_of = |variable: u32| {
            let pointer = self.globals.iter().find(|instruction| {
                instruction.code == op::VARIABLE && instruction.operands[1] == variable
            })?;
            let image = *self.type_parts(pointer.operands[0])?.1.last()?;
            self.type_parts(image)?.1.last().copied()
        };
        let pointers = self
            .code
            .iter()
            .filter(|instruction| instruction.code == op::TEXEL_POINTER);
        pointers
            .filter_map(|instruction| format_of(instruction.operands[2]))
            .any(|format| !POSSIBLE.contains(&format))
    }

    /// The bytes in its `groupshared` variables.
    pub fn shared_bytes(&self) -> usize {
        let sizes = self
            .globals
            .iter()
            .filter_map(|instruction| match instruction.parts() {
                (op::VARIABLE, &[pointer, _, storage::WORKGROUP, ..]) => {
                    Some(self.size_of(pointer))
                }
                _ => None,
            });
        sizes.fold(0, usize::saturating_add)
    }

    /// The size of a type without padding, or for a pointer that of what it points to.
    fn size_of(&self, kind: u32) -> usize {
        let times = |element, count: u32| self.size_of(element).saturating_mul(count as usize);
        match self.type_parts(kind) {
            Some((op::TYPE_INT | op::TYPE_FLOAT, &[bits, ..])) => bits as usize / 8,
            Some((op::TYPE_VECTOR | op::TYPE_MATRIX, &[element, count])) => times(element, count),
            Some((op::TYPE_ARRAY, &[element, count])) => {
                times(element, self.constant(count).unwrap_or(1))
            }
            Some((op::TYPE_STRUCT, members)) => members
                .iter()
                .map(|&member| self.size_of(member))
                .fold(0, usize::saturating_add),
            Some((op::TYPE_POINTER, &[_, pointee])) => self.size_of(pointee),
            _ => 4,
        }
    }

    pub fn into_words(self) -> Vec<u32> {
        let mut words = self.header.to_vec();
        for Instruction { code, operands } in self.globals.into_iter().chain(self.code) {
            words.push((operands.len() as u32 + 1) << 16 | u32::from(code));
            words.extend(operands);
        }
        words
    }

    /// The value of an integer constant.
    fn constant(&self, id: u32) -> Option<u32> {
        self.globals
            .iter()
            .find_map(|instruction| match instruction.parts() {
                (op::CONSTANT, &[_, own, value, ..]) if own == id => Some(value),
                _ => None,
            })
    }

    /// The opcode of a type, and its operands after its id.
    fn type_parts(&self, id: u32) -> Option<(u16, &[u32])> {
        self.globals
            .iter()
            .find_map(|instruction| match instruction.parts() {
                (code @ op::TYPE_VOID..=op::TYPE_POINTER, [own, rest @ ..]) if *own == id => {
                    Some((code, rest))
                }
                _ => None,
            })
    }
}
