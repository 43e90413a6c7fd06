//! Adds types, constants, buffers and instructions to a module.

use super::decoration::{ARRAY_STRIDE, BINDING, BUFFER_BLOCK, DESCRIPTOR_SET, OFFSET};
use super::{BOUND, Instruction, Module, op, storage};

impl Module {
    pub(super) fn new_id(&mut self) -> u32 {
        self.header[BOUND] += 1;
        self.header[BOUND] - 1
    }

    /// Appends an instruction to the code.
    pub(super) fn push(&mut self, code: u16, operands: &[u32]) {
        self.code.push(Instruction::new(code, operands));
    }

    /// The same for one with a result of type `kind`.
    pub(super) fn emit(&mut self, code: u16, kind: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.push(code, &[&[kind, id], operands].concat());
        id
    }

    /// The type that has these parts. Most may be declared only once.
    pub(super) fn type_of(&mut self, code: u16, parts: &[u32]) -> u32 {
        let known = self
            .globals
            .iter()
            .find(|own| own.code == code && own.operands[1..] == *parts);
        known
            .map(|own| own.operands[0])
            .unwrap_or_else(|| self.new_type(code, parts))
    }

    fn new_type(&mut self, code: u16, parts: &[u32]) -> u32 {
        let id = self.new_id();
        self.globals
            .push(Instruction::new(code, &[&[id], parts].concat()));
        id
    }

    pub(super) fn uint(&mut self) -> u32 {
        self.type_of(op::TYPE_INT, &[32, 0])
    }

    /// A new constant `uint`.
    pub(super) fn word(&mut self, value: u32) -> u32 {
        let (uint, id) = (self.uint(), self.new_id());
        self.globals
            .push(Instruction::new(op::CONSTANT, &[uint, id, value]));
        id
    }

    /// A new storage buffer of words, at `binding`.
    pub(super) fn add_buffer(&mut self, binding: u32) -> u32 {
        let uint = self.uint();
        let words = self.new_type(op::TYPE_RUNTIME_ARRAY, &[uint]);
        let block = self.new_type(op::TYPE_STRUCT, &[words]);
        let (pointer, id) = (
            self.new_type(op::TYPE_POINTER, &[storage::UNIFORM, block]),
            self.new_id(),
        );
        self.globals.push(Instruction::new(
            op::VARIABLE,
            &[pointer, id, storage::UNIFORM],
        ));
        let is_type = |own: &Instruction| (op::TYPE_VOID..=op::TYPE_FUNCTION).contains(&own.code);
        let before_types = self.globals.iter().position(is_type).unwrap_or(0);
        self.globals.splice(
            before_types..before_types,
            [
                Instruction::new(op::DECORATE, &[words, ARRAY_STRIDE, 4]),
                Instruction::new(op::DECORATE, &[block, BUFFER_BLOCK]),
                Instruction::new(op::MEMBER_DECORATE, &[block, 0, OFFSET, 0]),
                Instruction::new(op::DECORATE, &[id, DESCRIPTOR_SET, 0]),
                Instruction::new(op::DECORATE, &[id, BINDING, binding]),
            ],
        );
        id
    }

    /// A pointer to the word at `index` of such a `buffer`.
    pub(super) fn emit_word_at(&mut self, buffer: u32, index: u32) -> u32 {
        let (uint, first) = (self.uint(), self.word(0));
        let pointer = self.type_of(op::TYPE_POINTER, &[storage::UNIFORM, uint]);
        self.emit(op::ACCESS_CHAIN, pointer, &[buffer, first, index])
    }
}
