//! Direct3D's rules, where Vulkan leaves the result undefined or to the driver.
//!
//! - `round` takes halves to the even number.
//! - `min`, `max`, `clamp` and `saturate` ignore a NaN.
//! - A negative float, or a NaN, becomes 0 as a `uint`.
//! - `%` on a negative integer keeps its sign. NVIDIA's driver takes the integer as unsigned.
//! - Unsigned `/` and `%` by zero give all ones.
//! - A shift uses the low five bits of its count.
//! - A `static` variable with no initialiser starts as zero.
//! - An index beyond a `groupshared` or local array harms nothing outside it. Vulkan's robust access
//!   covers only buffers and textures, and on the CPU the memory next door is this process's.

use std::collections::HashMap;

use super::{Instruction, Module, op, storage};

// Functions of the GLSL.std.450 set.
const ROUND: u32 = 1;
const ROUND_EVEN: u32 = 2;
const FLOAT_MIN: u32 = 37;
const UNSIGNED_MIN: u32 = 38;
const FLOAT_MAX: u32 = 40;
const UNSIGNED_MAX: u32 = 41;
const FLOAT_CLAMP: u32 = 43;
const MULTIPLY_ADD: u32 = 50;
const NUMBER_MIN: u32 = 79;
const NUMBER_MAX: u32 = 80;
const NUMBER_CLAMP: u32 = 81;

const UNGUARDED_STORAGE: [u32; 3] = [storage::WORKGROUP, storage::PRIVATE, storage::FUNCTION];

struct Rewriter<'a> {
    module: &'a mut Module,
    /// The id of the GLSL.std.450 set.
    standard: u32,
    /// The type of each value.
    types: HashMap<u32, u32>,
    /// The constants that were added, by type and value.
    constants: HashMap<(u32, u32), u32>,
}

impl Module {
    pub fn follow_direct3d(&mut self) {
        let values = self
            .globals
            .iter()
            .filter(|instruction| (op::CONSTANT..=op::VARIABLE).contains(&instruction.code));
        // Within functions, only a result's type puts a type's id first.
        let types =
            values
                .chain(&self.code)
                .filter_map(|instruction| match instruction.operands[..] {
                    [kind, id, ..] if self.type_parts(kind).is_some() => Some((id, kind)),
                    _ => None,
                });
        let (types, standard) = (types.collect(), self.import_standard_set());
        let code = std::mem::take(&mut self.code);
        let mut rewriter = Rewriter {
            module: self,
            standard,
            types,
            constants: HashMap::new(),
        };
        for mut instruction in code {
            rewriter.rewrite(&mut instruction);
            rewriter.module.code.push(instruction);
        }
        self.zero_statics();
    }

    fn zero_statics(&mut self) {
        for mut instruction in std::mem::take(&mut self.globals) {
            if let (op::VARIABLE, &[pointer, _, storage::PRIVATE]) = instruction.parts()
                && let Some((_, &[_, kind])) = self.type_parts(pointer)
            {
                let zero = self.new_id();
                self.globals
                    .push(Instruction::new(op::CONSTANT_NULL, &[kind, zero]));
                instruction.operands.push(zero);
            }
            self.globals.push(instruction);
        }
    }

    fn import_standard_set(&mut self) -> u32 {
        let name = b"GLSL.std.450\0\0\0\0"
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word));
        let name: Vec<u32> = name.collect();
        let imported = self.globals.iter().find(|instruction| {
            instruction.code == op::IMPORT && instruction.operands[1..] == name
        });
        if let Some(instruction) = imported {
            return instruction.operands[0];
        }
        let id = self.new_id();
        let place = self
            .globals
            .iter()
            .position(|instruction| instruction.code == op::MEMORY_MODEL);
        self.globals.insert(
            place.unwrap_or(0),
            Instruction::new(op::IMPORT, &[&[id], &name[..]].concat()),
        );
        id
    }

    /// The bits in each component of an integer type.
    fn integer_width(&self, kind: u32) -> Option<u32> {
        match self.type_parts(kind)? {
            (op::TYPE_INT, &[width, ..]) => Some(width),
            (op::TYPE_VECTOR, &[component, _]) => self.integer_width(component),
            _ => None,
        }
    }
}

impl Rewriter<'_> {
    /// Changes `instruction`, after emitting any that must come before it.
    fn rewrite(&mut self, instruction: &mut Instruction) -> Option<()> {
        match (instruction.code, &mut instruction.operands[..]) {
            // Slang turns `mad` on integers into the function for floats, which is invalid.
            (op::EXTENDED, &mut [kind, id, set, MULTIPLY_ADD, a, b, c]) if set == self.standard => {
                self.module.integer_width(kind)?;
                let product = self.module.emit(op::MULTIPLY, kind, &[a, b]);
                *instruction = Instruction::new(op::ADD, &[kind, id, product, c]);
            }
            (op::EXTENDED, [_, _, set, function, ..]) if *set == self.standard => {
                *function = match *function {
                    ROUND => ROUND_EVEN,
                    FLOAT_MIN => NUMBER_MIN,
                    FLOAT_MAX => NUMBER_MAX,
                    FLOAT_CLAMP => NUMBER_CLAMP,
                    other => other,
                };
            }
            (op::SIGNED_REMAINDER, &mut [kind, id, a, b]) => {
                let quotient = self.module.emit(op::SIGNED_DIVIDE, kind, &[a, b]);
                let product = self.module.emit(op::MULTIPLY, kind, &[quotient, b]);
                *instruction = Instruction::new(op::SUBTRACT, &[kind, id, a, product]);
            }
            (code @ (op::UNSIGNED_DIVIDE | op::UNSIGNED_REMAINDER), &mut [kind, id, a, b]) => {
                let one = self.constant(kind, 1)?;
                let [divisor, is_nonzero] = [UNSIGNED_MAX, UNSIGNED_MIN].map(|bound| {
                    self.module
                        .emit(op::EXTENDED, kind, &[self.standard, bound, b, one])
                });
                let result = self.module.emit(code, kind, &[a, divisor]);
                let ones_if_zero = self.module.emit(op::SUBTRACT, kind, &[is_nonzero, one]);
                *instruction = Instruction::new(op::OR, &[kind, id, result, ones_if_zero]);
            }
            (op::FLOAT_TO_UNSIGNED, [_, _, value]) => {
                let kind = *self.types.get(value)?;
                let zero = self.constant(kind, 0)?;
                *value = self.module.emit(
                    op::EXTENDED,
                    kind,
                    &[self.standard, NUMBER_MAX, *value, zero],
                );
            }
            (code, [kind, _, _, count]) if op::SHIFTS.contains(&code) => {
                let count_type = *self.types.get(count)?;
                let mask = self.constant(count_type, self.module.integer_width(*kind)? - 1)?;
                *count = self.module.emit(op::AND, count_type, &[*count, mask]);
            }
            (op::ACCESS_CHAIN | op::BOUNDED_ACCESS_CHAIN, [_, _, base, indices @ ..]) => {
                self.confine(*base, indices)?
            }
            _ => {}
        }
        Some(())
    }

    /// Limits each index to the last element of what it indexes.
    fn confine(&mut self, base: u32, indices: &mut [u32]) -> Option<()> {
        let mut kind = match self.module.type_parts(*self.types.get(&base)?)? {
            (op::TYPE_POINTER, &[storage, pointee]) if UNGUARDED_STORAGE.contains(&storage) => {
                pointee
            }
            _ => return None,
        };
        for index in indices {
            let known = self.module.constant(*index);
            let (element, length) = match self.module.type_parts(kind)? {
                (op::TYPE_STRUCT, members) => (*members.get(known? as usize)?, u32::MAX),
                (op::TYPE_ARRAY, &[element, length]) => (element, self.module.constant(length)?),
                (op::TYPE_VECTOR | op::TYPE_MATRIX, &[element, length]) => (element, length),
                _ => return None,
            };
            if known.is_none_or(|known| known >= length) {
                let index_type = *self.types.get(index)?;
                let last = self.constant(index_type, length.saturating_sub(1))?;
                *index = self.module.emit(
                    op::EXTENDED,
                    index_type,
                    &[self.standard, UNSIGNED_MIN, *index, last],
                );
            }
            kind = element;
        }
        Some(())
    }

    /// A constant with the bits of `value` in every component.
    fn constant(&mut self, kind: u32, value: u32) -> Option<u32> {
        if let Some(&id) = self.constants.get(&(kind, value)) {
            return Some(id);
        }
        let (code, words) = match self.module.type_parts(kind)? {
            (op::TYPE_VECTOR, &[component, length]) => (
                op::CONSTANT_COMPOSITE,
                vec![self.constant(component, value)?; length as usize],
            ),
            (op::TYPE_INT | op::TYPE_FLOAT, [64, ..]) => (op::CONSTANT, vec![value, 0]),
            _ => (op::CONSTANT, vec![value]),
        };
        let id = self.module.new_id();
        self.module
            .globals
            .push(Instruction::new(code, &[&[kind, id], &words[..]].concat()));
        self.constants.insert((kind, value), id);
        Some(id)
    }
}
