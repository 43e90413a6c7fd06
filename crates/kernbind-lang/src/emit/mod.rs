//! Prints a [`Program`] as OpenCL C that a person can read, with a map back to the user's text.
//!
//! A binding's access becomes a call to its accessor, `at_NAME_method`, and a function that makes
//! any gets the context `kb` as its first argument. [`link`] adds what those calls need.

mod expression;
mod link;
mod names;
mod statement;
mod types;

use std::collections::{HashMap, HashSet};

pub(crate) use self::link::{Support, link};
use self::names::Names;
pub(crate) use self::names::is_reserved;
use crate::ir::{Effect, FunctionId, Id, Lifetime, Op, Program, RecordId, VariableId};
use crate::kernel::{Binding, Form, is_constant_global};
use crate::source::Span;

/// Text, and which of the user's tokens each stretch of it came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mapped {
    pub text: String,
    /// Where each stretch starts. Our own have no span.
    origins: Vec<(usize, Option<Span>)>,
}

impl Mapped {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn append(&mut self, other: Self) {
        let start = self.text.len();
        self.origins.extend(
            other
                .origins
                .into_iter()
                .map(|(offset, span)| (start + offset, span)),
        );
        self.text.push_str(&other.text);
    }

    fn mark(&mut self, span: impl Into<Option<Span>>) {
        self.origins.push((self.text.len(), span.into()));
    }

    /// The origin of the text at byte `offset`.
    pub fn origin(&self, offset: usize) -> Option<Span> {
        let after = self.origins.partition_point(|&(start, _)| start <= offset);
        self.origins[..after].last()?.1
    }
}

impl From<String> for Mapped {
    fn from(text: String) -> Self {
        Self {
            text,
            origins: Vec::new(),
        }
    }
}

/// How the entry is printed.
#[derive(Clone, Copy)]
pub(crate) enum Head<'a> {
    /// As this text, which opens a function in which `kb` is the context.
    Given(&'a str),
    /// As a kernel of this name, with its own parameters.
    Kernel(&'a str),
}

#[derive(Clone, Copy)]
pub(crate) struct Style<'a> {
    pub head: Head<'a>,
    pub bindings: &'a [Binding],
    /// Whether `get_global_id` and its like ask the context, because a work-item does several elements.
    pub has_logical_ids: bool,
    /// Whether sizes are in the context, and not constants.
    pub is_general: bool,
    /// What every name at file scope ends in.
    pub suffix: &'a str,
}

struct Printer<'a> {
    program: &'a Program,
    style: Style<'a>,
    names: Names,
    variables: HashMap<VariableId, String>,
    functions: HashMap<FunctionId, String>,
    /// The structs and the typedefs that have been mentioned.
    records: Vec<(RecordId, String)>,
    typedefs: Vec<String>,
    takes_context: HashSet<FunctionId>,
    out: Mapped,
    indent: usize,
}

pub(crate) fn emit(program: &Program, style: Style) -> Mapped {
    let mut printer = Printer {
        program,
        style,
        names: Names::new(program),
        variables: HashMap::new(),
        functions: HashMap::new(),
        records: Vec::new(),
        typedefs: Vec::new(),
        takes_context: HashSet::new(),
        out: Mapped::default(),
        indent: 0,
    };
    for constant in program.reached_constants() {
        let name = printer
            .names
            .at_file_scope(&program[constant].name, false, style.suffix);
        printer.variables.insert(constant, name);
        printer.out.mark(program[constant].span);
        printer.declaration(constant, program[constant].initial);
        printer.out.push(";\n");
    }
    let mut code = std::mem::take(&mut printer.out);
    // Instances of one function mostly come out alike, and then need only one definition.
    let mut defined: HashMap<(Span, String, String), String> = HashMap::new();
    for function in program.reached_functions() {
        let (before, after) = printer.function(function);
        let own = &program[function];
        let site = if own.is_library {
            Span::default()
        } else {
            own.span
        };
        let name = defined
            .entry((
                site,
                own.name.to_string(),
                format!("{before}{}", after.text),
            ))
            .or_insert_with(|| {
                let name = match style.head {
                    _ if function != program.entry => {
                        printer
                            .names
                            .at_file_scope(&own.name, own.is_library, style.suffix)
                    }
                    Head::Kernel(name) => name.to_owned(),
                    Head::Given(_) => String::new(),
                };
                code.push("\n");
                code.mark(own.span);
                code.push(&format!("{before}{name}"));
                code.append(after);
                name
            });
        printer.functions.insert(function, name.clone());
    }
    let mut whole = Mapped::from(printer.type_definitions());
    whole.append(code);
    whole.mark(None);
    whole
}

impl Printer<'_> {
    /// The definition of `function`: what comes before its name, and what comes after.
    fn function(&mut self, function: FunctionId) -> (String, Mapped) {
        let (program, is_entry) = (self.program, function == self.program.entry);
        let (own, nodes) = (&program[function], program.tree(program[function].body));
        let is_macro_of_context =
            |op: &Op| self.style.is_general && matches!(op, Op::Access(..) | Op::Global(_));
        let mut ops = nodes.iter().map(|&id| &program[id].op);
        let takes_context = ops.any(|op| self.needs_context(op) || is_macro_of_context(op));
        self.takes_context.extend(takes_context.then_some(function));
        let scope = self.names.open();
        let mut parameters = Vec::from_iter(takes_context.then(|| "kb_context *kb".to_owned()));
        parameters.extend(
            own.parameters
                .iter()
                .map(|&parameter| self.declare(parameter)),
        );
        let parameters = if parameters.is_empty() {
            "void".to_owned()
        } else {
            parameters.join(", ")
        };
        let kept = own
            .attributes
            .iter()
            .filter(|attribute| is_entry != attribute.ends_with("inline"));
        let attributes: String = kept
            .map(|attribute| format!("__attribute__(({attribute})) "))
            .collect();
        // The result's type may have a part behind the parameters, as a pointer to an array does.
        let declared = self.declarator(&own.result.clone().into(), "\0");
        let (result, behind) = declared.split_once('\0').unwrap_or_default();
        let mut before = match self.style.head {
            Head::Given(text) if is_entry => text.to_owned(),
            _ if is_entry => format!("kernel {attributes}{result}"),
            // The context melts away only if all that takes it is inlined.
            _ if takes_context || own.is_library => format!("KB_FUNCTION {result}"),
            _ => format!("static {attributes}{result}"),
        };
        if !(is_entry && matches!(self.style.head, Head::Given(_))) {
            self.out.push(&format!("({parameters}){behind} {{"));
        }
        self.indent += 1;
        let mut seen = HashSet::new();
        for id in nodes {
            if let Op::Variable(variable) = program[id].op
                && program[variable].lifetime == Lifetime::Temporary
                && seen.insert(variable)
            {
                self.new_line();
                self.declaration(variable, None);
                self.out.push(";");
            }
        }
        // This pragma may only open a block, and what we declare comes first. So it goes around the function.
        let contraction = |&id: &Id| match &program[id].op {
            Op::Pragma(text) if text.contains("FP_CONTRACT") => Some(text),
            _ => None,
        };
        let mut statements = program[own.body].operands.clone();
        let pragma = statements.iter().rev().find_map(contraction);
        statements.retain(|statement| contraction(statement).is_none());
        self.statements(&statements);
        self.indent -= 1;
        self.out.push("\n}\n");
        if let Some(pragma) = pragma {
            before.insert_str(0, &format!("#pragma {pragma}\n"));
            self.out.push("#pragma OPENCL FP_CONTRACT DEFAULT\n");
        }
        self.names.close(scope);
        (before, std::mem::take(&mut self.out))
    }

    fn needs_context(&self, op: &Op) -> bool {
        match op {
            Op::Access(_, method) => method.form != Form::Constant,
            Op::Global(name) => !is_constant_global(name),
            Op::Builtin(_, Effect::WorkItem) => self.style.has_logical_ids,
            Op::Call(callee) => self.takes_context.contains(callee),
            Op::Support(_) => true,
            _ => false,
        }
    }

    fn new_line(&mut self) {
        // Deeper code is no easier to read for being further right.
        self.out.push("\n");
        self.out.push(&"    ".repeat(self.indent.min(24)));
    }
}
