//! Turns a plain kernel into a [`Function`], by running it on nodes in place of numbers.
//!
//! Calls are inlined, and private variables never reach memory: a pointer is an object and an offset, and
//! what it leads to is looked up here. Both arms of a branch are run, and meet in selects.

mod builtin;
mod control;
mod expression;
mod layout;
mod loops;
mod memory;
mod speculate;

use std::collections::{HashMap, HashSet};

use self::control::{Jump, Target};
use self::memory::Object;
use self::speculate::speculate;
use super::{Buffer, Count, Function, Kind, Op, Origin, Size, Value};
use crate::generate;
use crate::ir::{self, FunctionId, Id, Program, Type, VariableId};
use crate::source::Span;

/// The most nodes of the program to run. Beyond it, the device's compiler would take too long over the result.
const FUEL: usize = 1 << 21;

/// What keeps a kernel from being flattened.
#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    pub span: Option<Span>,
    pub text: &'static str,
}

type Result<T> = std::result::Result<T, Obstacle>;

/// What the kernel's parameters stand for. The last three are the element's position.
pub(crate) struct Signature {
    pub extent: [usize; 3],
    pub sides: [Option<Size>; 3],
    pub sizes: Vec<Size>,
    /// For each pointer, by its name: the size of its buffer, and where that comes from.
    pub buffers: HashMap<String, (usize, Option<Count>, Origin)>,
    /// A CPU gets our own elementary functions, which work in its vectors.
    pub target: generate::Target,
}

/// Where the run is.
#[derive(Clone)]
struct State {
    /// The condition for being here, given that the innermost open branch, loop or call was entered.
    reach: Value,
    /// The numbers in all variables.
    slots: Vec<Value>,
}

/// A call that is being run.
#[derive(Default)]
struct Frame {
    objects: HashMap<VariableId, usize>,
    /// Where its result goes among the slots.
    result: usize,
    /// Whether `a * b + c` must be rounded twice.
    is_strict: bool,
}

struct Flattener<'a> {
    program: &'a Program,
    target: generate::Target,
    function: Function,
    /// The conditions that hardly ever fail.
    usual: Vec<Value>,
    objects: Vec<Object>,
    constants: HashMap<VariableId, usize>,
    /// `None` where no element can be.
    state: Option<State>,
    /// The condition for having entered all that is open within the innermost loop.
    entered: Value,
    /// The jumps that have not yet landed. The first `outer_jumps` were made before the innermost branch.
    jumps: Vec<Jump>,
    outer_jumps: usize,
    frame: Frame,
    budget: loops::Budget,
    /// The arrays that must be in memory, since a subscript could pick too many of their numbers.
    in_memory: &'a HashSet<VariableId>,
    wants_memory: Option<VariableId>,
    span: Option<Span>,
    fuel: usize,
}

pub(crate) fn flatten(program: &Program, signature: &Signature) -> Result<Function> {
    let mut in_memory = HashSet::new();
    loop {
        let mut flattener = Flattener {
            program,
            target: signature.target,
            usual: Vec::new(),
            function: Function::new(Vec::new(), signature.extent),
            objects: Vec::new(),
            constants: HashMap::new(),
            state: Some(State {
                reach: Value::TRUE,
                slots: Vec::new(),
            }),
            entered: Value::TRUE,
            jumps: Vec::new(),
            outer_jumps: 0,
            frame: Frame::default(),
            budget: loops::Budget::default(),
            in_memory: &in_memory,
            wants_memory: None,
            span: None,
            fuel: FUEL,
        };
        match (flattener.entry(signature), flattener.wants_memory) {
            (Ok(()), _) => return Ok(speculate(flattener.function, &flattener.usual)),
            (Err(_), Some(variable)) if in_memory.insert(variable) => {}
            (Err(obstacle), _) => return Err(obstacle),
        }
    }
}

impl Flattener<'_> {
    fn obstacle<T>(&self, text: &'static str) -> Result<T> {
        Err(Obstacle {
            span: self.span,
            text,
        })
    }

    fn entry(&mut self, signature: &Signature) -> Result<()> {
        let program = self.program;
        let parameters = &program[program.entry].parameters;
        let mut arguments = Vec::new();
        self.function.sides = signature.sides.clone();
        for (number, &parameter) in parameters.iter().enumerate() {
            let (name, ty) = (&program[parameter].name, &program[parameter].ty.ty);
            arguments.push(
                match ((number + 3).checked_sub(parameters.len()), ty.pointee()) {
                    (Some(axis), _) => vec![self.function.position()[axis]],
                    (None, Some(pointee)) => {
                        let (bytes, count, origin) = signature.buffers[&**name].clone();
                        let memory = self.function.add_buffer(Buffer {
                            name: name.to_string(),
                            scalar: pointee.ty.scalar().unwrap_or(kernbind_types::Scalar::U8),
                            space: pointee.space.unwrap_or(ir::Space::Global),
                            bytes,
                            count,
                            origin,
                        });
                        let may_change =
                            !pointee.is_const && pointee.space != Some(ir::Space::Constant);
                        let object = self.add_object(Object::Buffer(memory.buffer, may_change));
                        vec![self.start_of(object)]
                    }
                    (None, None)
                        if let Some(size) =
                            signature.sizes.iter().find(|size| size.name == *name) =>
                    {
                        vec![self.function.add(&Op::Size(size.clone()), &[], Kind::Int)]
                    }
                    (None, None) => {
                        let kind = self.kind(ty)?;
                        let names = (0..ty.lanes()).map(|lane| match ty.is_vector() {
                            true => format!("{name}.s{lane:x}").into(),
                            false => name.clone(),
                        });
                        Vec::from_iter(
                            names.map(|name| self.function.add(&Op::Input(name), &[], kind)),
                        )
                    }
                },
            );
        }
        self.call(program.entry, arguments)?;
        self.span = None;
        let (function, live) = (&self.function, self.function.live());
        match live
            .nodes()
            .into_iter()
            .any(|value| matches!(function[value].op, Op::Address(_)))
        {
            true => self.obstacle(
                "a pointer leads to different things from one round of a loop to the next",
            ),
            false => Ok(()),
        }
    }

    fn call(&mut self, callee: FunctionId, arguments: Vec<Vec<Value>>) -> Result<Vec<Value>> {
        let (program, result) = (self.program, self.slots().len());
        let own = &program[callee];
        let outer = std::mem::replace(
            &mut self.frame,
            Frame {
                result,
                ..Frame::default()
            },
        );
        let zeros = self.zeros(&own.result)?;
        let end = result + zeros.len();
        self.slots().extend(zeros);
        for (&parameter, argument) in own.parameters.iter().zip(arguments) {
            self.allocate(parameter)?;
            self.initialize(parameter, &argument)?;
        }
        for id in program.tree(own.body) {
            if let ir::Op::Variable(variable) | ir::Op::Declare(variable) = program[id].op
                && program[variable].lifetime != ir::Lifetime::Program
                && !self.frame.objects.contains_key(&variable)
            {
                self.allocate(variable)?;
            }
        }
        let (reach, pending) = (self.reach(), self.jumps.len());
        let before = self.slots()[..end].to_vec();
        self.branch(Value::TRUE, |flattener| {
            flattener.execute(own.body)?;
            let returned = flattener.jumps[pending..]
                .iter_mut()
                .map(|jump| &mut jump.state);
            returned
                .chain(&mut flattener.state)
                .for_each(|state| state.slots.truncate(end));
            flattener.land(&Target::Return);
            Ok(())
        })?;
        if self.jumps.len() > pending {
            return self.obstacle("a `goto` here leads back, or into a block");
        }
        self.frame = outer;
        // After a function that never ends, anything will do.
        let state = self.state.get_or_insert(State {
            reach,
            slots: before,
        });
        state.reach = reach;
        Ok(state.slots.split_off(result))
    }

    fn slots(&mut self) -> &mut Vec<Value> {
        let nowhere = || State {
            reach: Value::FALSE,
            slots: Vec::new(),
        };
        &mut self.state.get_or_insert_with(nowhere).slots
    }

    fn reach(&self) -> Value {
        self.state
            .as_ref()
            .map_or(Value::FALSE, |state| state.reach)
    }

    /// The predicate of an effect here.
    fn predicate(&mut self) -> Value {
        self.function.and(self.entered, self.reach())
    }

    /// Takes the fuel for the node `id`.
    fn visit(&mut self, id: Id) -> Result<()> {
        if self.frame_is_users() {
            self.span = Some(self.program[id].span);
        }
        self.fuel = self.fuel.saturating_sub(1);
        if self.fuel == 0 {
            self.obstacle("this is too long once every call is inlined")
        } else {
            Ok(())
        }
    }

    fn frame_is_users(&self) -> bool {
        !builtin::is_library(self.program)
    }

    fn kind(&self, ty: &Type) -> Result<Kind> {
        match *ty {
            Type::Bool => Ok(Kind::Truth),
            Type::Number(kernbind_types::Scalar::F16, _) => {
                self.obstacle("this computes in `half`")
            }
            Type::Number(scalar, _) => Ok(Kind::of(scalar)),
            Type::Pointer(_) => Ok(Kind::Long),
            Type::Sampler => Ok(Kind::Int),
            _ => self.obstacle("this is left to the device's compiler"),
        }
    }
}
