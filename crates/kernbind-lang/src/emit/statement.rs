//! Statements.

use super::Printer;
use super::expression::COMMA;
use super::names::plain;
use crate::ir::{Id, Op, recurse};

impl Printer<'_> {
    /// Prints each of `statements` on a new line.
    pub(super) fn statements(&mut self, statements: &[Id]) {
        for (index, &id) in statements.iter().enumerate() {
            match self.program.parts(id) {
                (Op::Block, []) => {}
                // The value that a list of effects ends in is of no use here.
                (Op::Comma, &[ref effects @ .., value]) => {
                    recurse(|| self.statements(effects));
                    if self.program.has_effects(value) {
                        recurse(|| self.statements(&[value]));
                    }
                }
                (Op::Block, inner)
                    if !inner.iter().any(|&id| {
                        matches!(self.program[id].op, Op::Declare(_) | Op::Pragma(_))
                    }) =>
                {
                    recurse(|| self.statements(inner));
                }
                (op, _) => {
                    self.new_line();
                    self.statement(id);
                    // A label must have a statement after it.
                    let is_bare = statements.get(index + 1).is_none_or(|&next| {
                        matches!(
                            self.program[next].op,
                            Op::Declare(_) | Op::Block | Op::Pragma(_)
                        )
                    });
                    self.out
                        .push(if matches!(op, Op::Label(_) | Op::Case) && is_bare {
                            ";"
                        } else {
                            ""
                        });
                }
            }
        }
    }

    /// Prints `statements` in braces. The last is a value to keep if it `has_value`.
    pub(super) fn block_of(&mut self, statements: &[Id], has_value: bool) {
        let (scope, (statements, value)) = (
            self.names.open(),
            statements.split_at(statements.len() - usize::from(has_value)),
        );
        self.out.push("{");
        self.indent += 1;
        self.statements(statements);
        for &value in value {
            self.new_line();
            self.statement(value);
        }
        self.indent -= 1;
        self.new_line();
        self.out.push("}");
        self.names.close(scope);
    }

    fn body(&mut self, id: Id) {
        match self.program.parts(id) {
            (Op::Block, statements) => self.block_of(statements, false),
            _ => self.block_of(&[id], false),
        }
    }

    fn clause(&mut self, before: &str, id: Id, after: &str) {
        self.out.push(before);
        if !self.program.is_nothing(id) {
            self.expression(id, COMMA);
        }
        self.out.push(after);
    }

    fn pragmas(&mut self, pragmas: &[String]) {
        for pragma in pragmas {
            self.out.push(&format!("#pragma {pragma}"));
            self.new_line();
        }
    }

    pub(super) fn statement(&mut self, id: Id) {
        self.out.mark(self.program[id].span);
        recurse(|| self.bare_statement(id));
    }

    fn bare_statement(&mut self, id: Id) {
        let program = self.program;
        match program.parts(id) {
            (Op::Block, _) => self.body(id),
            (&Op::Declare(variable), initial) => {
                self.declaration(variable, initial.first().copied());
                self.out.push(";");
            }
            (Op::If, &[condition, then, otherwise]) => {
                self.clause("if (", condition, ") ");
                self.body(then);
                self.out.push(if program.is_nothing(otherwise) {
                    ""
                } else {
                    " else "
                });
                match program.parts(otherwise) {
                    (Op::Block, []) => {}
                    (Op::Block, &[only]) if program[only].op == Op::If => self.statement(only),
                    _ => self.body(otherwise),
                }
            }
            (Op::For(pragmas), &[start, condition, step, body]) => {
                self.for_loop(pragmas, &program[start].operands, [condition, step, body])
            }
            (Op::DoWhile(pragmas), &[body, condition]) => {
                self.pragmas(pragmas);
                self.out.push("do ");
                self.body(body);
                self.clause(" while (", condition, ");");
            }
            (Op::Switch, &[value, body]) => {
                self.clause("switch (", value, ") ");
                self.body(body);
            }
            (Op::Case, &[value]) => self.clause("case ", value, ":"),
            (Op::Case, _) => self.out.push("default:"),
            (Op::Label(name), _) => self.out.push(&format!("{}:", plain(name))),
            (Op::Goto(name), _) => self.out.push(&format!("goto {};", plain(name))),
            (Op::Break, _) => self.out.push("break;"),
            (Op::Continue, _) => self.out.push("continue;"),
            (Op::Return, &[value]) => {
                self.out.push("return ");
                self.converted(value, COMMA);
                self.out.push(";");
            }
            (Op::Return, _) => self.out.push("return;"),
            (Op::Pragma(text), _) => self.out.push(&format!("#pragma {text}")),
            _ => self.clause("", id, ";"),
        }
    }

    fn for_loop(&mut self, pragmas: &[String], start: &[Id], [condition, step, body]: [Id; 3]) {
        let (program, scope) = (self.program, self.names.open());
        // Only one declaration or one expression fits within the brackets. More go before, in a block with the loop.
        let fits = matches!(start, [] | [_])
            && start
                .iter()
                .all(|&only| !matches!(program[only].op, Op::Block | Op::If));
        if !fits {
            self.out.push("{");
            self.indent += 1;
            self.statements(start);
            self.new_line();
        }
        self.pragmas(pragmas);
        let start = start.first().filter(|_| fits);
        if start.is_none() && program.is_nothing(step) && !program.is_nothing(condition) {
            self.clause("while (", condition, ") ");
        } else {
            self.out.push("for (");
            match start {
                Some(&start) => self.statement(start),
                None => self.out.push(";"),
            }
            self.clause(" ", condition, ";");
            self.clause(" ", step, ") ");
        }
        self.body(body);
        if !fits {
            self.indent -= 1;
            self.new_line();
            self.out.push("}");
        }
        self.names.close(scope);
    }
}
