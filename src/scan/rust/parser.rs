//! The parser's state, and its ways of moving among the tokens.

use std::sync::Arc;

use super::lexer::TokenKind::{Close, Lifetime, Mark, Number, Open, Word};
use super::lexer::{Token, TokenKind, lex};
use crate::diagnostic::Source;
use crate::scan::front_end::{SyntaxError, module_path};
use crate::scan::ir::{
    Branch, Directive, Id, Interval, MODULE, Module, NEVER, Node, UNKNOWN, UpdateKind,
};

const MAX_NESTING: usize = 256;

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: &'a [Token],
    /// The index of the next token.
    pub at: usize,
    pub out: Module,
    pub context: Context,
    /// What the function that is being read returns early.
    pub returns: Vec<Id>,
    nesting: usize,
    too_deep_at: Option<u32>,
}

/// What surrounds the code that is being read.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// The bytes in which the names that it declares are visible.
    pub scope: Interval,
    pub branch: Branch,
    /// The subject and the pattern of the `match` arm that it is in.
    pub case: Option<(Id, Id)>,
    pub module: Id,
    pub self_type: Id,
    /// The module or the type that its items are members of. In a function, there is none.
    pub container: Option<Id>,
    /// Whether it is an `impl Display`.
    pub is_display: bool,
}

pub(super) fn lower(source: &Arc<Source>) -> Result<Module, SyntaxError> {
    let (tokens, comments) = lex(&source.text)?;
    let mut parser = Parser {
        text: &source.text,
        tokens: &tokens,
        at: 0,
        out: Module::new(source, module_path(source, "mod lib main")),
        context: Context {
            scope: Interval::ALL,
            branch: Branch::ALWAYS,
            case: None,
            module: MODULE,
            self_type: UNKNOWN,
            container: Some(MODULE),
            is_display: false,
        },
        returns: Vec::new(),
        nesting: 0,
        too_deep_at: None,
    };
    parser.statements();
    comments.into_iter().for_each(|comment| parser.directive(comment));
    match parser.too_deep_at {
        Some(at) => Err((at as usize, format!("it nests more than {MAX_NESTING} deep"))),
        None => Ok(parser.out.shrink()),
    }
}

impl<'a> Parser<'a> {
    pub fn kind(&self) -> TokenKind {
        self.tokens[self.at].kind
    }

    /// The token after the next, or after the group that the next one opens.
    pub fn second(&self) -> Token {
        self.tokens[self.tokens[self.at].next]
    }

    pub fn is(&self, mark: u8) -> bool {
        matches!(self.tokens[self.at].kind, Mark(found) | Open(found) if found == mark)
    }

    pub fn spelling(&self) -> &'a str {
        &self.text[self.tokens[self.at].bytes.range()]
    }

    /// The next token if it is a word. An unoptimised build compares bytes far faster than strings.
    pub fn word(&self) -> &'a [u8] {
        let Token { kind: Word, bytes, .. } = self.tokens[self.at] else { return b"" };
        &self.text.as_bytes()[bytes.start as usize..bytes.end as usize]
    }

    /// Moves past a token or a whole group, but never out of the group that is being read.
    pub fn skip(&mut self) {
        if !matches!(self.tokens[self.at].kind, Close) {
            self.at = self.tokens[self.at].next;
        }
    }

    pub fn take(&mut self) -> &'a str {
        let spelling = self.spelling();
        self.skip();
        spelling
    }

    pub fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.is(mark);
        if is_next {
            self.skip();
        }
        is_next
    }

    /// Reads `name:`, if that is next, and returns the name.
    pub fn label(&mut self) -> Option<&'a str> {
        let (Word | Number | Lifetime, Mark(b':')) = (self.kind(), self.second().kind) else {
            return None;
        };
        let name = self.take();
        self.skip();
        Some(name)
    }

    pub fn skip_until(&mut self, is_end: impl Fn(&Self) -> bool) {
        while !matches!(self.kind(), Close) && !is_end(self) {
            self.skip();
        }
    }

    /// The offset of the next token.
    pub fn start(&self) -> u32 {
        self.tokens[self.at].bytes.start
    }

    /// The bytes from `start` to the end of the last token.
    pub fn since(&self, start: u32) -> Interval {
        Interval { start, end: self.tokens[self.at.max(1) - 1].bytes.end }
    }

    /// The bytes of the next token, or of the whole group that it opens.
    pub fn next_bytes(&self) -> Interval {
        let last = self.tokens[self.at].next.max(1) - 1;
        Interval { start: self.start(), end: self.tokens[last].bytes.end.max(self.start()) }
    }

    /// Runs `read`, and then restores the context. It bounds the recursion.
    pub fn nested(&mut self, read: impl FnOnce(&mut Self) -> Id) -> Id {
        if self.nesting == MAX_NESTING {
            self.too_deep_at.get_or_insert(self.start());
            self.skip_until(|_| false);
            return UNKNOWN;
        }
        let context = self.context;
        self.nesting += 1;
        let value = read(self);
        self.nesting -= 1;
        self.context = context;
        value
    }

    /// Runs `read` inside the group that opens at the next token, if one does.
    pub fn group(&mut self, read: impl FnOnce(&mut Self) -> Id) -> Id {
        let Token { kind: Open(_), next, .. } = self.tokens[self.at] else { return UNKNOWN };
        self.at += 1;
        let value = self.nested(read);
        self.at = next;
        value
    }

    /// Runs `read` on each of the things in a group that commas separate, with its index.
    pub fn each(&mut self, mut read: impl FnMut(&mut Self, u16)) {
        self.group(|this| {
            let mut index = 0_u16;
            while !matches!(this.kind(), Close) {
                this.attributes();
                read(this, index);
                this.skip_until(|this| this.is(b','));
                this.skip();
                index = index.saturating_add(1);
            }
            UNKNOWN
        });
    }

    /// Reads statements or arguments up to the end of their group, and returns their values.
    pub fn statements(&mut self) -> Vec<Id> {
        let mut values = Vec::new();
        while !matches!(self.kind(), Close) {
            let before = self.at;
            let value = self.statement();
            if self.at == before {
                self.skip();
            } else if self.eat(b';') {
                values.push(if value == NEVER { NEVER } else { UNKNOWN });
            } else {
                values.push(value);
                self.eat(b',');
            }
        }
        values
    }

    pub fn arguments(&mut self) -> Vec<Id> {
        let mut values = Vec::new();
        self.group(|this| {
            values = this.statements();
            UNKNOWN
        });
        values
    }

    pub fn block(&mut self) -> Id {
        let scope = self.next_bytes();
        self.group(|this| {
            this.context.scope = scope;
            this.statements().pop().unwrap_or(UNKNOWN)
        })
    }

    /// Runs `read` on code that may not run, and ends the scope of the variables that it binds.
    pub fn branch(&mut self, statement: u32, read: impl FnOnce(&mut Self) -> Id) -> Id {
        let (bindings, updates) = (self.out.bindings.len(), self.out.updates.len());
        // Its end is not known yet.
        let open = Interval { start: self.start(), end: u32::MAX };
        let value = self.nested(|this| {
            this.context.scope = open;
            this.context.branch =
                Branch { body: open, statement: Interval { start: statement, end: 0 } };
            read(this)
        });
        let end = self.since(0).end;
        // The conditional has grown by this arm.
        let earlier = self.out.updates.iter_mut().rev().take_while(|it| it.after > statement);
        earlier
            .filter(|it| it.branch.statement.start == statement)
            .for_each(|it| it.branch.statement.end = it.branch.statement.end.max(end));
        for binding in &mut self.out.bindings[bindings..] {
            binding.scope.end = binding.scope.end.min(end);
        }
        for update in &mut self.out.updates[updates..] {
            update.branch.body.end = update.branch.body.end.min(end);
        }
        value
    }

    /// Notes a change to `variable`, if that is one.
    pub fn update(&mut self, variable: Id, kind: UpdateKind, mut value: Id) {
        if let Some((subject, pattern)) = self.context.case.filter(|_| self.context.is_display) {
            value = self.out.add(Node::Case { subject, pattern, value }, self.out.bytes(value));
        }
        self.out.update(variable, kind, value, self.since(0).end, self.context.branch);
    }

    fn directive(&mut self, comment: Interval) {
        if !self.text[comment.range()][2..].trim_start().starts_with("keyplan:") {
            return;
        }
        self.at = self.tokens.partition_point(|token| token.bytes.start < comment.end);
        let start = self.start();
        self.attributes();
        // rustfmt may have wrapped the statement.
        let is_import = matches!(self.word(), b"use");
        self.skip_until(|this| this.is(b';') || !is_import && (this.is(b',') || this.is(b'{')));
        let statement = Interval { start, end: self.start() };
        self.out.directives.push(Directive { comment, statement });
    }
}
