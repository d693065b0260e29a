//! The intermediate form, to which each language's front end lowers a file.
//!
//! It keeps only where values come from. Names stay unresolved, so that lowering is one quick pass,
//! and the flow analysis later looks at just the few expressions that it needs.

use std::ops::Range;
use std::sync::Arc;

use super::template::{self, Piece, Style};
use crate::diagnostic::{Source, Span};

/// The index of a node in its module.
pub(super) type Id = u32;

/// The node for any expression that the form does not describe.
pub(super) const UNKNOWN: Id = 0;
/// The node for an expression that has no value, such as `return`.
pub(super) const NEVER: Id = 1;
/// The node for the module itself, as an object whose members are its exports.
pub(super) const MODULE: Id = 2;

/// The name under which an object stores what it inherits from: a base class, a trait, a glob
/// import, or the type of a struct literal.
pub(super) const BASE: &str = "<base>";
/// The member that runs when a class is called.
pub(super) const CONSTRUCTOR: &str = "constructor";
/// The member that runs when a module is called.
pub(super) const DEFAULT: &str = "default";
/// The name of the object that holds a call's keyword arguments, and is the last of its arguments.
pub(super) const KEYWORDS: &str = "<keywords>";
/// The name under which a dictionary stores each of its keys.
pub(super) const DICT_KEYS: &str = "<keys>";

/// A range that is small and `Copy`: of bytes, or of a module's lists.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Interval {
    pub start: u32,
    pub end: u32,
}

/// A text, which [`Module::str`] returns.
pub(super) type Str = Interval;
/// Some nodes, which [`Module::list`] returns.
pub(super) type List = Interval;

impl Interval {
    pub const ALL: Self = Self { start: 0, end: u32::MAX };

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, offset: u32) -> bool {
        self.start <= offset && offset < self.end
    }
}

/// An expression or a type.
#[derive(Clone, Copy)]
pub(super) enum Node {
    Unknown,
    Text(Str),
    Number(u32),
    /// A template.
    Concat(List),
    /// The operands of `+`, which may be texts or numbers.
    Sum(List),
    Product(Id, Id),
    /// Any one of these.
    Choice(List),
    /// The first, or the second if the first may be missing.
    Or(Id, Id),
    /// A value that is only computed if `subject` is the variant that `pattern` names.
    Case {
        subject: Id,
        pattern: Id,
        value: Id,
    },
    /// An array or a tuple.
    Array(List),
    /// The items of an array, in a list of items or arguments.
    Spread(Id),
    /// The item at that index, or any item.
    Item(Id, Option<u16>),
    Name(Str),
    /// The first name of a path, which no variable can shadow.
    PathHead(Str),
    Import(Str),
    Member(Id, Str),
    Call(Id, List),
    /// A value, and its declared type.
    Typed(Id, Id),
    /// A class or an enum's variant, with its name, or a literal. [`Store`]s hold its members.
    Object(Str),
    /// A function, with its result.
    Function(Id),
    Param(Id, Slot),
}

/// Which of a call's values a parameter takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    /// The argument at this index, or else the keyword argument of the parameter's name.
    At(u16),
    /// The arguments from this index on, as an array.
    Rest(u16),
    Keywords,
    Receiver,
}

/// A variable, or another name for a value.
pub(super) struct Binding {
    pub name: Str,
    pub value: Id,
    pub scope: Interval,
    /// Whether a [`Node::PathHead`] can mean it.
    pub is_import: bool,
}

/// A member that an object is given.
pub(super) struct Store {
    pub object: Id,
    pub name: Str,
    pub value: Id,
}

/// Something that is done to a variable after its binding.
pub(super) struct Update {
    /// A [`Node::Name`].
    pub variable: Id,
    pub kind: UpdateKind,
    pub value: Id,
    /// The offset from which on it has happened.
    pub after: u32,
    pub branch: Branch,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum UpdateKind {
    Assign,
    /// Adds to a text.
    Append,
    /// Adds to a collection.
    Push,
}

/// Code that may not run: an arm of a conditional, or the body of a loop or a function.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Branch {
    pub body: Interval,
    /// The whole conditional, which its arms have in common.
    pub statement: Interval,
}

impl Branch {
    pub const ALWAYS: Self = Self { body: Interval::ALL, statement: Interval::ALL };
}

/// A comment that begins with `keyplan:`.
pub(super) struct Directive {
    pub comment: Interval,
    /// The statement after it, up to its body.
    pub statement: Interval,
}

/// One file.
pub(super) struct Module {
    pub source: Arc<Source>,
    /// The absolute path by which imports find it, with `/` and without an extension.
    pub path: String,
    pub nodes: Vec<(Node, Interval)>,
    lists: Vec<Id>,
    /// The texts that the source does not spell as they are. Their offsets follow the source's.
    decoded: String,
    pub bindings: Vec<Binding>,
    pub stores: Vec<Store>,
    pub updates: Vec<Update>,
    pub directives: Vec<Directive>,
    /// The bytes that only tests compile.
    pub tests: Vec<Interval>,
    /// The imports that other packages can use.
    pub public_imports: Vec<Id>,
    /// The calls whose result is given a type that nothing checks, as in `get<User>(key)`.
    pub casts: Vec<Id>,
    /// The methods that it adds to a client to run a script, each with its number of keys.
    pub scripts: Vec<(Str, u32)>,
}

impl Module {
    pub fn new(source: &Arc<Source>, path: String) -> Self {
        let none = Interval::default();
        let nodes = [Node::Unknown, Node::Choice(none), Node::Import(none)];
        Self {
            source: source.clone(),
            path,
            nodes: nodes.map(|node| (node, none)).into(),
            lists: Vec::new(),
            decoded: String::new(),
            bindings: Vec::new(),
            stores: Vec::new(),
            updates: Vec::new(),
            directives: Vec::new(),
            tests: Vec::new(),
            public_imports: Vec::new(),
            casts: Vec::new(),
            scripts: Vec::new(),
        }
    }

    pub fn add(&mut self, node: Node, bytes: Interval) -> Id {
        self.nodes.push((node, bytes));
        self.nodes.len() as Id - 1
    }

    /// Copies `text` only if it is no slice of the source.
    pub fn add_str(&mut self, text: &str) -> Str {
        let source = self.source.text.as_str();
        let mut start = text.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
        if start >= source.len() {
            start = source.len() + self.decoded.len();
            self.decoded += text;
        }
        Interval { start: start as u32, end: (start + text.len()) as u32 }
    }

    pub fn add_list(&mut self, ids: &[Id]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(ids);
        Interval { start, end: self.lists.len() as u32 }
    }

    /// Adds a node that holds a text, such as a [`Node::Name`].
    pub fn add_named(&mut self, node: fn(Str) -> Node, text: &str, bytes: Interval) -> Id {
        let text = self.add_str(text);
        self.add(node(text), bytes)
    }

    /// Adds a node that holds others, such as a [`Node::Array`].
    pub fn add_group(&mut self, node: fn(List) -> Node, ids: &[Id], bytes: Interval) -> Id {
        let list = self.add_list(ids);
        self.add(node(list), bytes)
    }

    pub fn add_member(&mut self, object: Id, name: &str, bytes: Interval) -> Id {
        let name = self.add_str(name);
        self.add(Node::Member(object, name), bytes)
    }

    pub fn add_call(&mut self, callee: Id, arguments: &[Id], bytes: Interval) -> Id {
        let arguments = self.add_list(arguments);
        self.add(Node::Call(callee, arguments), bytes)
    }

    pub fn add_method_call(
        &mut self,
        object: Id,
        name: &str,
        arguments: &[Id],
        at: Interval,
    ) -> Id {
        let method = self.add_member(object, name, at);
        self.add_call(method, arguments, at)
    }

    /// Adds the text that a format string makes of `values`, and of those that `named` finds.
    pub fn add_template(
        &mut self,
        text: &str,
        style: Style,
        values: &[Id],
        named: impl Fn(&mut Self, &str) -> Option<Id>,
        bytes: Interval,
    ) -> Id {
        let part = |piece| match piece {
            Piece::Text(text) => self.add_named(Node::Text, text, bytes),
            Piece::Position(index) => values.get(index).copied().unwrap_or(UNKNOWN),
            Piece::Name(name) => named(self, name).unwrap_or(UNKNOWN),
            Piece::Styled => UNKNOWN,
        };
        let parts: Vec<_> = template::pieces(text, style).into_iter().map(part).collect();
        self.add_group(Node::Concat, &parts, bytes)
    }

    pub fn add_typed(&mut self, value: Id, ty: Id) -> Id {
        if ty == UNKNOWN { value } else { self.add(Node::Typed(value, ty), self.bytes(value)) }
    }

    pub fn bind(&mut self, name: &str, value: Id, scope: Interval) -> &mut Binding {
        let name = self.add_str(name);
        self.bindings.push_mut(Binding { name, value, scope, is_import: false })
    }

    pub fn store(&mut self, object: Id, name: &str, value: Id) {
        let name = self.add_str(name);
        self.stores.push(Store { object, name, value });
    }

    /// The member of a literal that has just been lowered.
    pub fn stored(&self, object: Id, name: &str) -> Option<Id> {
        let mut recent = self.stores.iter().rev().take(64);
        Some(recent.find(|it| it.object == object && self.str(it.name) == name)?.value)
    }

    /// Notes a change to `variable`, if that is one.
    pub fn update(
        &mut self,
        variable: Id,
        kind: UpdateKind,
        value: Id,
        after: u32,
        branch: Branch,
    ) {
        if let Node::Name(_) = self.node(variable) {
            self.updates.push(Update { variable, kind, value, after, branch });
        }
    }

    /// Frees what lowering has reserved, since all modules are in memory at once.
    pub fn shrink(mut self) -> Self {
        self.nodes.shrink_to_fit();
        self.lists.shrink_to_fit();
        self.bindings.shrink_to_fit();
        self.stores.shrink_to_fit();
        self
    }

    pub fn node(&self, id: Id) -> Node {
        self.nodes.as_slice()[id as usize].0
    }

    pub fn bytes(&self, id: Id) -> Interval {
        self.nodes.as_slice()[id as usize].1
    }

    pub fn span(&self, id: Id) -> Span {
        self.source.span(self.bytes(id).range())
    }

    pub fn str(&self, text: Str) -> &str {
        let source = self.source.text.as_str();
        match (text.start as usize).checked_sub(source.len()) {
            Some(start) => &self.decoded[start..text.end as usize - source.len()],
            None => &source[text.range()],
        }
    }

    pub fn list(&self, list: List) -> &[Id] {
        &self.lists[list.range()]
    }

    /// The last name in an expression, as `redis` is in `this.redis`, or else nothing.
    pub fn last_name(&self, id: Id) -> &str {
        match self.node(id) {
            Node::Name(name)
            | Node::PathHead(name)
            | Node::Member(_, name)
            | Node::Object(name) => self.str(name),
            _ => "",
        }
    }

    /// The expression that each node is a part of, by the node's id.
    pub fn parents(&self) -> Vec<Id> {
        let mut parents = vec![UNKNOWN; self.nodes.len()];
        for (parent, &(node, _)) in (0..).zip(&self.nodes) {
            let (pair, list) = match node {
                Node::Concat(list) | Node::Sum(list) | Node::Choice(list) | Node::Array(list) => {
                    ([UNKNOWN; 2], list)
                }
                Node::Call(callee, list) => ([callee; 2], list),
                Node::Or(first, second) => ([first, second], List::default()),
                Node::Member(inner, _) | Node::Typed(inner, _) | Node::Function(inner) => {
                    ([inner; 2], List::default())
                }
                _ => continue,
            };
            for &child in pair.iter().chain(self.list(list)).filter(|&&child| child > MODULE) {
                parents[child as usize] = parent;
            }
        }
        parents
    }
}
