//! Lowers statements and items.

use super::lexer::TokenKind::{Mark, Open, Pair, Word};
use super::parser::Parser;
use crate::scan::ir::{BASE, Id, Interval, MODULE, Node, Slot, UNKNOWN};

impl Parser<'_> {
    /// Skips attributes and a visibility. Returns whether they are those of a test.
    pub fn attributes(&mut self) -> bool {
        let mut is_test = false;
        while self.eat(b'#') {
            self.eat(b'!');
            let attribute = &self.out.source.text[self.next_bytes().range()];
            is_test |= attribute == "[cfg(test)]" || attribute.ends_with("test]");
            self.skip();
        }
        if let b"pub" = self.word() {
            self.skip();
            self.eat(b'(');
        }
        is_test
    }

    pub fn statement(&mut self) -> Id {
        let start = self.start();
        let is_test = self.attributes();
        let is_named = matches!(self.second().kind, Word);
        match self.word() {
            b"let" => self.binding(false),
            b"use" => self.import(start),
            b"fn" if is_named => self.function(),
            b"struct" | b"union" | b"enum" | b"trait" if is_named => self.type_declaration(),
            b"impl" => self.implementation(),
            b"mod" if is_named => self.module(),
            b"type" | b"const" | b"static" if is_named => self.constant(),
            b"async" | b"unsafe" | b"extern" if is_named => self.skip(),
            b"macro_rules" => self.macro_rules(),
            _ => return self.expression_statement(),
        }
        if is_test {
            // After `async`, the function itself is still to come.
            if let b"fn" = self.word() {
                self.function();
            }
            self.out.tests.push(self.since(start));
        }
        UNKNOWN
    }

    /// Makes `value` an item of the module, the type or the block that is being read.
    fn declare(&mut self, name: &str, value: Id, is_import: bool) {
        let context = self.context;
        if let Some(container) = context.container {
            self.out.store(container, name, value);
        }
        if context.container.is_none_or(|container| container == context.module) {
            self.out.bind(name, value, context.scope).is_import = is_import;
        }
    }

    /// Reads a `let`. In a condition, its value ends before a `&&` or a `{`.
    pub fn binding(&mut self, is_condition: bool) {
        self.skip();
        let pattern = self.skip_pattern();
        let ty = if self.eat(b':') { self.ty() } else { UNKNOWN };
        let value = match self.eat(b'=') {
            true if is_condition => self.operand(false),
            true => self.expression(true),
            false => UNKNOWN,
        };
        let value = self.out.add_typed(value, ty);
        self.bind_pattern(pattern, value);
    }

    /// Reads a constant, a static or a type alias.
    fn constant(&mut self) {
        self.skip();
        match self.word() {
            b"fn" | b"unsafe" | b"async" => return,
            b"mut" | b"ref" => self.skip(),
            _ => {}
        }
        let name = self.take();
        self.generics();
        let value = if self.eat(b':') {
            let ty = self.ty();
            let value = if self.eat(b'=') { self.expression(true) } else { UNKNOWN };
            self.out.add_typed(value, ty)
        } else if self.eat(b'=') {
            self.ty()
        } else {
            return;
        };
        // A type has the methods of what it dereferences to.
        self.declare(if name == "Target" { BASE } else { name }, value, false);
    }

    fn import(&mut self, statement: u32) {
        let is_public =
            self.out.source.text[self.since(statement).range().start..].starts_with("pub ");
        self.skip();
        self.import_tree(None, is_public);
    }

    /// Reads a part of a `use`, below the path that it has so far.
    fn import_tree(&mut self, mut path: Option<Id>, is_public: bool) {
        let (start, mut name) = (self.start(), "");
        loop {
            match (self.kind(), path) {
                (Open(b'{'), _) => return self.each(|this, _| this.import_tree(path, is_public)),
                (Mark(b'*'), Some(path)) => {
                    self.skip();
                    let glob = self.out.add(Node::Spread(path), self.since(start));
                    return self.out.store(MODULE, BASE, glob);
                }
                (Pair(b':', b':'), Some(_)) => self.skip(),
                (Word, _) if self.word() == b"as" => {
                    self.skip();
                    name = self.take();
                }
                (Word, Some(_)) if self.word() == b"self" => self.skip(),
                (Word, Some(parent)) => {
                    let bytes = self.next_bytes();
                    name = self.take();
                    path = Some(self.out.add_member(parent, name, bytes));
                }
                (Word | Pair(b':', b':'), None) => path = Some(self.path_head(true)),
                _ => break,
            }
        }
        let Some(path) = path else { return };
        let own_name = self.out.last_name(path).to_owned();
        // `use redis;` and `as _` give no new name.
        if name != "_" && (!name.is_empty() || matches!(self.out.node(path), Node::Member(..))) {
            self.declare(if name.is_empty() { &own_name } else { name }, path, true);
        }
        if is_public {
            self.out.public_imports.push(path);
        }
    }

    fn module(&mut self) {
        self.skip();
        let (name, scope) = (self.take(), self.next_bytes());
        if !self.is(b'{') {
            let file = self.out.add_member(MODULE, name, Interval::default());
            self.out.bind(name, file, self.context.scope).is_import = true;
            return;
        }
        let module = self.out.add_named(Node::Object, name, scope);
        self.declare(name, module, true);
        self.nested(|this| {
            this.context.module = module;
            this.context.container = Some(module);
            this.block()
        });
    }

    fn type_declaration(&mut self) {
        let (start, keyword, name) = (self.start(), self.take(), self.take());
        let object = self.out.add_named(Node::Object, name, self.since(start));
        self.declare(name, object, true);
        self.branch(start, |this| {
            // In a trait, `Self` is any type that implements it.
            this.context.self_type = this.out.add_typed(UNKNOWN, object);
            this.context.container = Some(object);
            this.generics();
            if this.eat(b':') {
                let supertraits = this.ty();
                this.out.store(object, BASE, supertraits);
            }
            this.bounds();
            match keyword {
                "trait" => _ = this.block(),
                "enum" => this.skip(),
                _ => this.each(|this, index| this.field(object, index)),
            }
            UNKNOWN
        });
    }

    fn field(&mut self, object: Id, index: u16) {
        let name = self.label().map_or_else(|| index.to_string(), Into::into);
        let ty = self.ty();
        let value = self.out.add_typed(UNKNOWN, ty);
        self.out.store(object, &name, value);
    }

    fn implementation(&mut self) {
        self.branch(self.start(), |this| {
            this.skip();
            this.generics();
            let mut ty = this.ty();
            if let b"for" = this.word() {
                this.skip();
                let implemented = std::mem::replace(&mut ty, this.ty());
                let name = this.out.last_name(implemented);
                this.context.is_display = matches!(name, "Display" | "ToRedisArgs");
                this.out.store(ty, BASE, implemented);
            }
            this.bounds();
            this.context.self_type = ty;
            this.context.container = Some(ty);
            this.block()
        });
    }

    fn function(&mut self) {
        let start = self.start();
        self.skip();
        let (name, is_display) = (self.take(), self.context.is_display);
        let mut has_body = false;
        let function = self.function_with(start, |this, function| {
            this.generics();
            let mut first = 0;
            this.each(|this, index| {
                let pattern = this.skip_pattern();
                let is_receiver = this.out.source.text[this.since(0).range()].ends_with("self");
                first += u16::from(is_receiver && index == 0);
                this.parameter(pattern, function, index.checked_sub(first).map(Slot::At));
            });
            // What `Display` writes is the text that it appends to its last parameter.
            let output = this.out.bindings.last().map(|it| it.name).filter(|_| is_display);
            if output.is_some() {
                let empty = this.out.add_named(Node::Text, "", this.since(start));
                this.out.bindings.last_mut().into_iter().for_each(|it| it.value = empty);
            }
            let ty = this.result_type();
            this.bounds();
            has_body = this.is(b'{');
            let result = this.block();
            let end = this.since(0).end - 1;
            match output {
                Some(name) => {
                    (this.out.add(Node::Name(name), Interval { start: end, end }), UNKNOWN)
                }
                None => (result, ty),
            }
        });
        if has_body {
            self.declare(if is_display { "to_string" } else { name }, function, false);
        }
    }

    /// Adds a function or a closure. `read` returns its last expression and its declared result.
    pub fn function_with(
        &mut self,
        start: u32,
        read: impl FnOnce(&mut Self, Id) -> (Id, Id),
    ) -> Id {
        let function = self.out.add(Node::Unknown, Interval::default());
        let outer = std::mem::take(&mut self.returns);
        let result = self.branch(start, |this| {
            this.context.container = None;
            let (mut result, ty) = read(this, function);
            if !this.returns.is_empty() {
                this.returns.push(result);
                result = this.out.add_group(Node::Choice, &this.returns, this.since(start));
            }
            this.out.add_typed(result, ty)
        });
        self.returns = outer;
        self.out.nodes[function as usize] = (Node::Function(result), self.since(start));
        function
    }

    /// Binds the pattern that has just been skipped. Without a `slot`, it is `self`.
    pub fn parameter(&mut self, pattern: usize, function: Id, slot: Option<Slot>) {
        let node = Node::Param(function, slot.unwrap_or(Slot::Receiver));
        let value = self.out.add(node, self.since(self.start()));
        let ty = if self.eat(b':') { self.ty() } else { UNKNOWN };
        let value =
            self.out.add_typed(value, if slot.is_some() { ty } else { self.context.self_type });
        self.bind_pattern(pattern, value);
    }
}
