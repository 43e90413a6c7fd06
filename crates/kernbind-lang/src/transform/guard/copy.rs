//! Guards `async_work_group_copy`. The call always happens, since its event is waited for, but may copy nothing.

use super::{Extent, Guard};
use crate::ir::{Address, Binary, Effect, Id, Op, Space, Touch, Type};

/// Further than any object reaches, and far from overflow when taken in bytes.
const FARTHEST: i128 = 1 << 36;

impl Guard<'_> {
    /// Guards the call that makes `touches`: one for each of its two pointers.
    pub(super) fn copy(&mut self, touches: &[Touch]) {
        let (call, span) = (touches[0].by, self.program[touches[0].by].span);
        let operands = self.program[call].operands.clone();
        let objects: Vec<_> = touches.iter().map(|touch| self.objects(touch)).collect();
        for &operand in &operands[..operands.len() - 1] {
            self.make_repeatable(operand, "argument");
        }
        let (count, stride) = (operands[2], (operands.len() == 5).then(|| operands[3]));
        let mut allowed = self.program.copy(count);
        for (touch, objects) in touches.iter().zip(&objects) {
            let Address::Pointer { pointer, bytes, .. } = touch.reach else {
                continue;
            };
            self.remark(objects, span);
            let pointee = self.program[pointer].ty.pointee();
            let is_strided = pointee.is_some_and(|pointee| pointee.space == Some(Space::Global));
            let first = Extent {
                pointer,
                index: None,
                step: bytes as i128,
                shift: 0,
                bytes: bytes as i128,
            };
            let index = Some(self.last_index(count, stride.filter(|_| is_strided)));
            let last = Extent { index, ..first };
            let mut holds = self.scaled(Some(count), 1, 0, &Type::ULONG, span);
            let none = self.program.integer(0, Type::ULONG, span);
            holds = self.program.binary(Binary::Equal, holds, none);
            for &object in objects {
                let [start, end] = [first, last].map(|end| self.holds(&[object], end));
                let both = self.program.binary(Binary::And, start, end);
                holds = self.program.binary(Binary::Or, holds, both);
            }
            let holds = self.or_report(holds, objects, last, span);
            let ty = self.program[count].ty.clone();
            let nothing = self.program.zero(&ty, span);
            allowed = (self.program).add(Op::Select, &[holds, allowed, nothing], ty, span);
        }
        self.program[call].operands[2] = allowed;
        let effects = std::mem::take(&mut self.effects);
        self.program
            .replace(call, |program, call| program.sequence(effects, call));
    }

    /// The index of the last of `count` elements that lie `stride` apart.
    fn last_index(&mut self, count: Id, stride: Option<Id>) -> Id {
        let span = self.program[count].span;
        let steps = self.scaled(Some(count), 1, -1, &Type::ULONG, span);
        let stride = self.scaled(stride, 1, stride.is_none().into(), &Type::ULONG, span);
        let [zero, farthest] = [0, FARTHEST].map(|n| self.program.integer(n, Type::ULONG, span));
        let mut call = |name: &str, arguments: &[Id]| {
            let function = Op::Builtin(name.into(), Effect::Lanewise);
            self.program.add(function, arguments, Type::ULONG, span)
        };
        let product = call("mad_sat", &[steps, stride, zero]);
        call("min", &[product, farthest])
    }
}
