//! Lowers patterns, types and paths.

use super::is_wrapper;
use super::lexer::TokenKind::{Close, Mark, Open, Pair, Word};
use super::parser::Parser;
use crate::scan::ir::{Id, Interval, MODULE, Node, UNKNOWN};

impl Parser<'_> {
    /// Returns the index of the pattern's first token. Its value comes later in the source.
    pub fn skip_pattern(&mut self) -> usize {
        let first = self.at;
        self.skip_until(Self::ends_pattern);
        first
    }

    fn ends_pattern(&self) -> bool {
        matches!(self.kind(), Mark(b':' | b'=' | b';' | b',' | b'|') | Pair(b'=', b'>'))
            || matches!(self.word(), b"in" | b"if")
    }

    /// Binds the names in the pattern at the token `first`, from here to the end of the scope.
    pub fn bind_pattern(&mut self, first: usize, value: Id) {
        let scope = Interval { start: self.since(0).end, end: self.context.scope.end };
        let resume = std::mem::replace(&mut self.at, first);
        self.pattern(value, scope);
        self.at = resume;
    }

    fn pattern(&mut self, value: Id, scope: Interval) {
        let mut constructor = "";
        while !matches!(self.kind(), Close) && !self.ends_pattern() {
            let bytes = self.next_bytes();
            let is_path = matches!(self.second().kind, Pair(b':', b':'));
            match (self.kind(), self.word()) {
                (Word, b"mut" | b"ref" | b"_") => self.skip(),
                (Word, [b'A'..=b'Z', ..]) => constructor = self.take(),
                (Word, _) if !is_path => {
                    let name = self.take();
                    self.out.bind(name, value, scope);
                }
                (Open(bracket), _) => self.each(|this, index| {
                    let part = match (bracket, constructor) {
                        (b'{', _) => this.field_pattern(value),
                        (_, "") => this.out.add(Node::Item(value, Some(index)), bytes),
                        (_, name) if is_wrapper(name) => value,
                        _ => this.out.add_member(value, &index.to_string(), bytes),
                    };
                    this.pattern(part, scope);
                }),
                _ => self.skip(),
            }
        }
    }

    /// Returns the field of `value` that a struct's pattern names next, and moves past its label.
    fn field_pattern(&mut self, value: Id) -> Id {
        while let b"ref" | b"mut" = self.word() {
            self.skip();
        }
        let field = self.out.add_member(value, self.spelling(), self.next_bytes());
        self.label();
        field
    }

    /// Reads a type or a list of bounds. Of `Arc<Mutex<T>>`, it returns `T`.
    pub fn ty(&mut self) -> Id {
        let (start, mut paths) = (self.start(), Vec::new());
        let (mut depth, mut wants_path) = (0, true);
        loop {
            match (self.kind(), self.word()) {
                (Close | Open(b'{') | Mark(b';'), _) | (_, b"where") => break,
                (Mark(b',' | b'=' | b'|' | b'>' | b':'), _) | (_, b"for") if depth == 0 => break,
                (Mark(b'<'), _) => depth += 1,
                (Mark(b'>'), _) => depth -= 1,
                (Mark(b'+'), _) => wants_path = true,
                (Open(_), _) => wants_path = false,
                (_, b"mut" | b"dyn" | b"impl" | b"const") => {}
                (Word, _) => {
                    let path = self.path();
                    if wants_path && !(self.is(b'<') && is_wrapper(self.out.last_name(path))) {
                        paths.push(path);
                        wants_path = false;
                    }
                    continue;
                }
                _ => {}
            }
            self.skip();
        }
        match paths[..] {
            [] => UNKNOWN,
            [only] => only,
            _ => self.out.add_group(Node::Choice, &paths, self.since(start)),
        }
    }

    pub fn result_type(&mut self) -> Id {
        let Pair(b'-', b'>') = self.kind() else { return UNKNOWN };
        self.skip();
        self.ty()
    }

    /// Reads `<…>` after a declared name.
    pub fn generics(&mut self) {
        if self.eat(b'<') {
            self.type_parameters();
            self.eat(b'>');
        }
    }

    /// Reads a `where` clause.
    pub fn bounds(&mut self) {
        if let b"where" = self.word() {
            self.skip();
            self.type_parameters();
        }
    }

    /// A type parameter stands for its bounds.
    fn type_parameters(&mut self) {
        while !matches!(self.kind(), Close | Open(b'{') | Mark(b'>' | b';')) {
            let before = self.at;
            let (name, bounds) = (self.label(), self.ty());
            if let Some(name) = name {
                self.out.bind(name, bounds, self.context.scope);
            } else if self.at == before {
                self.skip();
            }
        }
    }

    /// Reads the first name of a path, with any `::` before it.
    pub fn path_head(&mut self, is_import: bool) -> Id {
        let is_global = matches!(self.kind(), Pair(..));
        if is_global {
            self.skip();
        }
        let (bytes, name) = (self.next_bytes(), self.take());
        let is_module = is_import || matches!(self.kind(), Pair(b':', b':'));
        let node = match name.as_bytes() {
            b"Self" => return self.context.self_type,
            b"self" if is_module => return self.context.module,
            b"super" if self.context.module != MODULE => return MODULE,
            b"crate" | b"super" => Node::Import,
            _ if is_global => Node::Import,
            [b'a'..=b'z', ..] if is_module && !matches!(self.second().kind, Mark(b'<')) => {
                Node::PathHead
            }
            _ => Node::Name,
        };
        self.out.add_named(node, name, bytes)
    }

    /// Reads a path, up to any `::<`.
    pub fn path(&mut self) -> Id {
        let mut path = self.path_head(false);
        while let (Pair(b':', b':'), Word) = (self.kind(), self.second().kind) {
            self.skip();
            let (bytes, name) = (self.next_bytes(), self.take());
            path = self.out.add_member(path, name, bytes);
        }
        path
    }

    /// Reads `::<…>`, if that is next, and returns its last type.
    pub fn turbofish(&mut self) -> Id {
        let mut ty = UNKNOWN;
        if let (Pair(b':', b':'), Mark(b'<')) = (self.kind(), self.second().kind) {
            self.skip();
            while self.eat(b'<') || self.eat(b',') {
                ty = self.ty();
            }
            self.eat(b'>');
        }
        ty
    }
}
