//! Structs, unions and enums.

use super::attribute::Attributes;
use super::scope::Entity;
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::TokenKind;
use crate::ir::{Member, Qualified, Record, RecordId, Type};

impl Parser<'_> {
    pub(super) fn record(&mut self) -> Result<Type> {
        let is_union = self.advance().is("union");
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.peek().is_identifier().then(|| self.advance());
        let has_body = self.peek().is("{");
        let known = match tag {
            Some(tag) if has_body || self.peek().is(";") => {
                self.scope().tags.get(&tag.text).cloned()
            }
            Some(tag) => self
                .scopes()
                .find_map(|scope| scope.tags.get(&tag.text))
                .cloned(),
            None if has_body => None,
            None => return Err(self.expected("a name or '{'")),
        };
        let record = match known {
            Some(Type::Record(record)) if !(has_body && self.program[record].is_complete) => record,
            Some(_) => {
                return Err(Diagnostic::at(
                    self.here(),
                    "this name is already that of another struct, union or enum",
                ));
            }
            None => self.program.add_record(Record {
                name: tag.map(|tag| tag.text.clone()),
                is_union,
                ..Record::default()
            }),
        };
        self.scope()
            .tags
            .extend(tag.map(|tag| (tag.text.clone(), Type::Record(record))));
        if self.accept("{") {
            let members = self.members()?;
            self.attributes(&mut attributes)?;
            self.lay_out(record, members, &attributes);
        }
        self.checked(Type::Record(record))
    }

    /// Reads up to after the `}`. Each member has the alignment that it would like.
    fn members(&mut self) -> Result<Vec<(Member, Attributes)>> {
        let mut members: Vec<(Member, Attributes)> = Vec::new();
        let mut names = std::collections::HashSet::new();
        while !self.accept("}") {
            if self.peek().kind == TokenKind::Pragma || self.peek().is(";") {
                self.advance();
                continue;
            }
            let specifiers = self.specifiers()?;
            loop {
                let declarator = self.declarator(&specifiers)?;
                let (name, ty) = (declarator.name.map(|name| name.text.clone()), declarator.ty);
                let problem = |message: &str| Err(Diagnostic::at(self.here(), message));
                match (&name, &ty.ty) {
                    _ if self.peek().is(":") => return problem("OpenCL C has no bit fields"),
                    _ if declarator.parameters.is_some() => {
                        return problem("a struct cannot hold functions");
                    }
                    (Some(name), _) if !names.insert(name.clone()) => {
                        return problem("the member before this is declared twice");
                    }
                    (Some(_), _) | (None, Type::Record(_)) => self.require_complete(&ty.ty)?,
                    (None, _) => return Err(self.expected("a member's name")),
                }
                let alignment = ty.alignment.unwrap_or(self.program.alignment_of(&ty.ty));
                members.push((
                    Member {
                        name,
                        ty,
                        offset: 0,
                        alignment,
                    },
                    declarator.attributes,
                ));
                if !self.accept(",") {
                    break;
                }
            }
            if !self.peek().is("}") {
                self.expect(";")?;
            }
        }
        Ok(members)
    }

    fn lay_out(
        &mut self,
        id: RecordId,
        members: Vec<(Member, Attributes)>,
        attributes: &Attributes,
    ) {
        let packing = self.packing.last().copied().flatten().unwrap_or(usize::MAX);
        let mut record = Record {
            is_complete: true,
            alignment: attributes.alignment.unwrap_or(1),
            is_packed: attributes.alignment.is_some(),
            ..self.program[id].clone()
        };
        for (mut member, own) in members {
            let ty = &member.ty.ty;
            let natural = if attributes.is_packed || own.is_packed {
                1
            } else {
                member.alignment
            };
            member.alignment = natural.max(own.alignment.unwrap_or(1)).min(packing);
            member.offset = if record.is_union {
                0
            } else {
                record.size.next_multiple_of(member.alignment)
            };
            record.size = record.size.max(member.offset + self.program.size_of(ty));
            record.alignment = record.alignment.max(member.alignment);
            record.is_packed |= member.alignment != self.program.alignment_of(ty);
            record.holds_pointers |= self.program.holds_pointers(ty);
            record.holds_doubles |= self.program.holds_doubles(ty);
            record.depth = record.depth.max(self.program.depth_of(ty));
            record.members.push(member);
        }
        record.size = record.size.next_multiple_of(record.alignment);
        self.program[id] = record;
    }

    /// A struct of one member, through which an array can be assigned.
    pub(super) fn wrapper(&mut self, ty: Qualified) -> Type {
        let record = self.program.add_record(Record::default());
        let alignment = self.program.alignment_of(&ty.ty);
        let member = Member {
            name: Some("items".into()),
            ty,
            offset: 0,
            alignment,
        };
        self.lay_out(
            record,
            vec![(member, Attributes::default())],
            &Attributes::default(),
        );
        Type::Record(record)
    }

    /// The numbers of the members that lead to the one called `name`, through any that are anonymous.
    pub(super) fn member_path(&self, ty: &Type, name: &str) -> Option<Vec<usize>> {
        let &Type::Record(record) = ty else {
            return None;
        };
        let mut members = self.program[record].members.iter().enumerate();
        members.find_map(|(index, member)| match &member.name {
            Some(own) => (**own == *name).then(|| vec![index]),
            None => Some([vec![index], self.member_path(&member.ty.ty, name)?].concat()),
        })
    }

    /// As in Clang, an enum is a `uint` unless it has a negative value.
    pub(super) fn enumeration(&mut self) -> Result<Type> {
        self.advance();
        self.attributes(&mut Attributes::default())?;
        let tag = self.peek().is_identifier().then(|| self.advance());
        if !self.accept("{") {
            let tag = tag.ok_or_else(|| self.expected("a name or '{'"))?;
            let known = self
                .scopes()
                .find_map(|scope| scope.tags.get(&tag.text))
                .cloned();
            return known.ok_or_else(|| self.undeclared(tag, "enum"));
        }
        let (mut next, mut ty) = (0, Type::UINT);
        while !self.accept("}") {
            let name = self.identifier()?;
            if self.accept("=") {
                let value = self.conditional()?;
                next = self.constant(value, "an enum's value")?;
            }
            if !(i128::from(i32::MIN)..=u32::MAX.into()).contains(&next) {
                return Err(Diagnostic::at(
                    self.span_of(name),
                    "an enum's values have 32 bits",
                ));
            }
            ty = if next < 0 { Type::INT } else { ty };
            self.define(name, Entity::Enumerator(next))?;
            next += 1;
            if !self.peek().is("}") {
                self.expect(",")?;
            }
        }
        self.scope()
            .tags
            .extend(tag.map(|tag| (tag.text.clone(), ty.clone())));
        Ok(ty)
    }
}
