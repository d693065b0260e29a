//! What is kept of a file once it is parsed: where each value comes from.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use crate::diagnostic::{Source, Span};

/// The index of a node in its file.
pub(super) type Id = usize;

/// An expression, as far as keys and clients go.
pub(super) enum Node {
    Unknown,
    Text(String),
    Number(usize),
    /// A template, a `+` or a `join`.
    Concat(Vec<Id>),
    /// An array, which stands for each of its items, or the branches of a choice.
    Any(Vec<Id>),
    /// A name, in the scope of that index.
    Name(usize, String),
    Member(Id, String),
    Call(Id, Vec<Id>),
    /// What `new` gives, or what has the type.
    Instance(Id),
    /// With all that it may return.
    Function(Vec<Id>),
    /// An object literal, a class or an enum.
    Object(Vec<(String, Id)>),
    /// Of that function, by position.
    Param(Id, usize),
    Module(String),
    /// What a subscription of that object gives its listener.
    Message(Id),
}

#[derive(Default)]
pub(super) struct Scope {
    pub parent: Option<usize>,
    /// All that each name is ever given.
    pub names: HashMap<String, Vec<Id>>,
}

pub(super) struct File {
    pub source: Arc<Source>,
    pub nodes: Vec<(Node, Range<usize>)>,
    /// The first is the module's.
    pub scopes: Vec<Scope>,
    /// Each call whose result is not handed to a validator at once is marked `true`.
    pub calls: Vec<(Id, bool)>,
    /// The strings that are no part of a longer one, each with whether its name calls it a key.
    pub strings: Vec<(Id, bool)>,
    pub line_comments: Vec<Range<usize>>,
    /// Each statement, in order of its start. One with a body ends where that begins.
    pub statements: Vec<Range<usize>>,
}

impl File {
    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id].0
    }

    pub fn span(&self, id: Id) -> Span {
        self.source.span(self.nodes[id].1.clone())
    }

    /// The innermost scope, from `scope` outwards, that declares `name`.
    pub fn declaring(&self, scope: usize, name: &str) -> Option<usize> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
            .find(|&scope| self.scopes[scope].names.contains_key(name))
    }

    /// The last name in an expression, as `redis` is in `this.redis` and `getRedis` in `getRedis()`.
    pub fn last_name(&self, id: Id) -> Option<&str> {
        let named = if let Node::Call(callee, _) = self.node(id) { *callee } else { id };
        match self.node(named) {
            Node::Name(_, name) | Node::Member(_, name) => Some(name),
            _ => None,
        }
    }
}
