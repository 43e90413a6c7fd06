//! Gives a value another storage, or other buffers.

use kernbind_lang::Storage;
use kernbind_plan::{Operation, Task};

use super::Binder;
use super::value::{Value, ValueId};

impl Binder<'_> {
    /// Brings a value into `storage`, if it is not there.
    pub(super) fn convert_in_place(&mut self, id: ValueId, storage: Storage) {
        if self.values[id].storage != storage {
            self.replace_with_copy(id, storage);
        }
    }

    pub(super) fn replace_with_copy(&mut self, id: ValueId, storage: Storage) {
        self.values[id] = self.copy_as(id, storage);
    }

    /// A copy of a value, in `storage` and in buffers of its own.
    pub(super) fn copy_as(&mut self, id: ValueId, storage: Storage) -> Value {
        self.unpack(id);
        let mut copy = self.values[id].clone();
        let source = copy.planned.clone();
        copy.storage = storage;
        copy.buffers = (self.graph).add_storage(&source.name, storage, source.extent());
        let values = Box::new([source, copy.planned.clone()]);
        self.push(Operation::Work(Task::Convert(values)));
        copy
    }

    /// A copy of a value that lasts from frame to frame, for a step that must not change it.
    pub(super) fn detach(&mut self, id: ValueId) -> ValueId {
        let copy = self.copy_as(id, self.values[id].storage);
        self.add_value(Value { home: None, ..copy })
    }
}
