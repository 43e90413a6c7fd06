//! Makes a shader tell if its loops were cut short.
//!
//! Lavapipe gives each thread a number of rounds for all its loops together. Once those are spent, every loop ends
//! after its first round, and nothing says so. So the shader ends with a loop of a few rounds, and counts them.

use kernbind_types::Shader;

use super::{Module, op};

impl Module {
    /// The same shader with that last loop, if it has any other.
    pub fn with_watched_loops(&self) -> Option<Self> {
        self.code.iter().find(|own| own.code == op::LOOP_MERGE)?;
        let entry = self
            .globals
            .iter()
            .find(|own| own.code == op::ENTRY_POINT)?
            .operands[1];
        let mut module = self.clone();
        let (void, watch) = (module.type_of(op::TYPE_VOID, &[]), module.new_id());
        let mut is_in_entry = false;
        for instruction in std::mem::take(&mut module.code) {
            match instruction.parts() {
                (op::FUNCTION, &[_, id, ..]) => is_in_entry = id == entry,
                (op::RETURN, _) if is_in_entry => _ = module.emit(op::CALL, void, &[watch]),
                _ => {}
            }
            module.code.push(instruction);
        }
        module.define_watch(void, watch);
        Some(module)
    }

    /// `uint n = alarm[0], i = 0; while (i + 1 < n) i++; if (i < ALARM_START - 1) alarm[0] = 0;`
    fn define_watch(&mut self, void: u32, function: u32) {
        let (uint, boolean) = (self.uint(), self.type_of(op::TYPE_BOOL, &[]));
        let signature = self.type_of(op::TYPE_FUNCTION, &[void]);
        let (zero, one, alarm) = (self.word(0), self.word(1), self.add_buffer(Shader::ALARM));
        let [start, head, again, after, raise, end, next] = [(); 7].map(|()| self.new_id());

        self.push(op::FUNCTION, &[void, function, 0, signature]);
        self.push(op::LABEL, &[start]);
        let word = self.emit_word_at(alarm, zero);
        let rounds = self.emit(op::LOAD, uint, &[word]);
        self.push(op::BRANCH, &[head]);

        self.push(op::LABEL, &[head]);
        let count = self.emit(op::PHI, uint, &[zero, start, next, again]);
        self.push(op::ADD, &[uint, next, count, one]);
        let goes_on = self.emit(op::UNSIGNED_LESS, boolean, &[next, rounds]);
        self.push(op::LOOP_MERGE, &[after, again, 0]);
        self.push(op::BRANCH_IF, &[goes_on, again, after]);
        self.push(op::LABEL, &[again]);
        self.push(op::BRANCH, &[head]);

        // Asking `goes_on` again would let the driver conclude that it is false here.
        self.push(op::LABEL, &[after]);
        let last = self.word(Shader::ALARM_START - 1);
        let is_short = self.emit(op::UNSIGNED_LESS, boolean, &[count, last]);
        self.push(op::SELECTION_MERGE, &[end, 0]);
        self.push(op::BRANCH_IF, &[is_short, raise, end]);
        self.push(op::LABEL, &[raise]);
        self.push(op::STORE, &[word, zero]);
        self.push(op::BRANCH, &[end]);
        self.push(op::LABEL, &[end]);
        self.push(op::RETURN, &[]);
        self.push(op::FUNCTION_END, &[]);
    }
}
