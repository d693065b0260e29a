//! Runs the parser on a file, and keeps track of its scopes.

use std::sync::Arc;

use foldhash::HashSet;
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::Visitor;
use ruff_text_size::Ranged;

use crate::diagnostic::Source;
use crate::scan::front_end::{SyntaxError, module_path};
use crate::scan::ir::{Branch, Id, Interval, MODULE, Module, NEVER, Node, UNKNOWN, UpdateKind};

pub(super) struct Lowering<'a> {
    pub text: &'a str,
    pub out: Module,
    pub scope: Scope<'a>,
    pub branch: Branch,
    /// The class whose body or method is being read.
    pub class: Class<'a>,
    /// Each statement, up to its body.
    pub statements: Vec<Interval>,
}

/// A module, a class, a function or a comprehension.
pub(super) struct Scope<'a> {
    pub bytes: Interval,
    /// The module or the class whose members its names are.
    pub owner: Option<Id>,
    /// The names that it has bound so far, or has called `global`.
    pub names: HashSet<&'a str>,
    pub returns: Vec<Id>,
}

#[derive(Clone, Copy)]
pub(super) struct Class<'a> {
    pub object: Id,
    pub base: Id,
    /// What the method calls its first parameter.
    pub receiver: &'a str,
}

pub(super) fn bytes(node: &impl Ranged) -> Interval {
    Interval { start: node.start().into(), end: node.end().into() }
}

impl Scope<'_> {
    pub fn new(bytes: Interval, owner: Option<Id>) -> Self {
        Self { bytes, owner, names: HashSet::default(), returns: Vec::new() }
    }

    pub fn class(&self) -> Option<Id> {
        self.owner.filter(|&owner| owner != MODULE)
    }
}

pub(super) fn lower(source: &Arc<Source>) -> Result<Module, SyntaxError> {
    let parsed = ruff_python_parser::parse_module(&source.text)
        .map_err(|error| (error.location.start().into(), error.error.to_string()))?;
    let mut lowering = Lowering {
        text: &source.text,
        out: Module::new(source, module_path(source, "__init__")),
        scope: Scope::new(Interval::ALL, Some(MODULE)),
        branch: Branch::ALWAYS,
        class: Class { object: UNKNOWN, base: UNKNOWN, receiver: "" },
        statements: Vec::new(),
    };
    lowering.visit_body(parsed.suite());
    for comment in parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment) {
        lowering.out.add_comment(bytes(comment), "#", &lowering.statements);
    }
    Ok(lowering.out.shrink())
}

impl<'a> Lowering<'a> {
    pub fn spelling(&self, node: &impl Ranged) -> &'a str {
        &self.text[bytes(node).range()]
    }

    /// Runs `read` in a scope of its own, and returns what that returns.
    pub fn in_scope(&mut self, scope: Scope<'a>, read: impl FnOnce(&mut Self)) -> Vec<Id> {
        let (bytes, class) = (scope.bytes, self.class);
        let outer = std::mem::replace(&mut self.scope, scope);
        self.in_branch(bytes, bytes, read);
        self.class = class;
        std::mem::replace(&mut self.scope, outer).returns
    }

    /// Reads code that may not run, as a part of `statement`.
    pub fn in_branch(&mut self, statement: Interval, body: Interval, read: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.branch, Branch { body, statement });
        read(self);
        self.branch = outer;
    }

    /// Gives a name its value in the whole scope, as a `def` or an import does.
    pub fn define(&mut self, name: &'a str, value: Id) {
        let is_new = self.scope.names.insert(name);
        if let Some(class) = self.scope.class() {
            return self.out.store(class, name, value);
        }
        self.out.bind(name, value, self.scope.bytes);
        if is_new && self.scope.owner.is_some() {
            // Another module sees the value that the name has at the end of this one.
            let end = self.text.len() as u32;
            let last = self.out.add_named(Node::Name, name, Interval { start: end, end });
            self.out.store(MODULE, name, last);
        }
    }

    /// Gives a name its value from the offset `after` on.
    pub fn assign_name(&mut self, name: &'a str, value: Id, after: u32) {
        let is_new = !self.scope.names.contains(name);
        if self.scope.class().is_some() || is_new && self.branch.body == self.scope.bytes {
            return self.define(name, value);
        } else if is_new {
            self.define(name, NEVER);
        }
        let variable =
            self.out.add_named(Node::Name, name, Interval { start: after - 1, end: after });
        self.out.update(variable, UpdateKind::Assign, value, after, self.branch);
    }
}
