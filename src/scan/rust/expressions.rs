//! Lowers expressions.

use super::is_wrapper;
use super::lexer::TokenKind::{Close, Lifetime, Mark, Number, Open, Pair, Text, Word};
use super::parser::Parser;
use crate::scan::ir::{BASE, Id, NEVER, Node, Slot, Store, UNKNOWN, UpdateKind};

impl Parser<'_> {
    /// A statement that ends in a block ends there, unless a method is called on it.
    pub fn expression_statement(&mut self) -> Id {
        let start = self.start();
        if self.is(b'{') || matches!(self.word(), b"if" | b"match" | b"for" | b"while" | b"loop") {
            let value = self.primary(true);
            return if self.is(b'.') { self.postfix(value, start) } else { value };
        }
        self.expression(true)
    }

    /// Without `allows_struct`, as in a condition, a `{` ends the expression.
    pub fn expression(&mut self, allows_struct: bool) -> Id {
        let start = self.start();
        let (mut value, mut summands) = (self.operand(allows_struct), Vec::new());
        loop {
            match self.kind() {
                Mark(b'+') => {
                    self.skip();
                    summands.push(value);
                    value = self.operand(allows_struct);
                }
                Mark(b'*') if !matches!(self.second().kind, Mark(b'=')) => {
                    self.skip();
                    let factor = self.operand(allows_struct);
                    value = self.out.add(Node::Product(value, factor), self.since(start));
                }
                operator @ (Mark(b'=') | Pair(b'+', b'=')) => {
                    self.skip();
                    let assigned = self.nested(|this| this.expression(allows_struct));
                    match (operator, self.out.node(value)) {
                        (Pair(..), _) => self.update(value, UpdateKind::Append, assigned),
                        (_, Node::Member(object, name)) => {
                            self.out.stores.push(Store { object, name, value: assigned });
                        }
                        _ => self.update(value, UpdateKind::Assign, assigned),
                    }
                    return UNKNOWN;
                }
                Mark(b'-' | b'*' | b'/' | b'%' | b'^' | b'&' | b'|' | b'<' | b'>')
                | Pair(b'=' | b'!', b'=')
                | Pair(b'.', b'.') => {
                    self.skip();
                    self.skip_until(|this| !matches!(this.kind(), Mark(b'=' | b'|' | b'<' | b'>')));
                    if !self.is(b'{') {
                        self.operand(allows_struct);
                    }
                    summands.clear();
                    value = UNKNOWN;
                }
                Word if matches!(self.word(), b"as") => {
                    self.skip();
                    self.operand(false);
                }
                _ if summands.is_empty() => return value,
                _ => {
                    summands.push(value);
                    return self.out.add_group(Node::Sum, &summands, self.since(start));
                }
            }
        }
    }

    /// Reads an expression that has no binary operator.
    pub fn operand(&mut self, allows_struct: bool) -> Id {
        while matches!(self.kind(), Mark(b'&' | b'*' | b'!' | b'-' | b'$') | Lifetime)
            || matches!(self.word(), b"mut" | b"move" | b"async" | b"unsafe")
        {
            self.skip();
        }
        let start = self.start();
        let value = self.primary(allows_struct);
        self.postfix(value, start)
    }

    fn primary(&mut self, allows_struct: bool) -> Id {
        let start = self.start();
        match (self.kind(), self.word()) {
            (Text, _) => {
                let text = self.string();
                self.out.add_named(Node::Text, &text, self.since(start))
            }
            (Number, _) => {
                let digits = self.take().split(['u', 'i']).next().unwrap_or_default();
                let number = digits.replace('_', "").parse().map_or(Node::Unknown, Node::Number);
                self.out.add(number, self.since(start))
            }
            (Open(b'{'), _) => self.block(),
            (Open(bracket), _) => match self.arguments()[..] {
                [only] if bracket == b'(' => only,
                ref items => self.out.add_group(Node::Array, items, self.since(start)),
            },
            (Mark(b'|'), _) => self.closure(),
            (_, b"if" | b"while" | b"for" | b"loop") => self.conditional(),
            (_, b"match") => self.arms(),
            (_, b"let") => self.nested(|this| {
                this.binding(true);
                UNKNOWN
            }),
            (_, keyword @ (b"return" | b"break" | b"continue")) => {
                self.skip();
                let value = self.nested(|this| this.expression(allows_struct));
                if keyword == b"return" {
                    self.returns.push(value);
                }
                NEVER
            }
            (Word | Pair(b':', b':'), _) => self.named(allows_struct),
            _ => UNKNOWN,
        }
    }

    /// Reads what begins with a path: a name, a macro, a struct or a variant.
    fn named(&mut self, allows_struct: bool) -> Id {
        let start = self.start();
        let path = self.path();
        if let (Mark(b'!'), Open(_)) = (self.kind(), self.second().kind) {
            return self.expand(path, start);
        }
        let name = self.out.last_name(path).as_bytes();
        let is_type =
            matches!(name, [b'A'..=b'Z', rest @ ..] if rest.iter().any(u8::is_ascii_lowercase));
        let has_fields = self.is(b'(') || allows_struct && self.is(b'{');
        // A constant's name is seldom as short as `V2` is.
        let is_variant = matches!(name, [b'A'..=b'Z'] | [b'A'..=b'Z', b'0'..=b'9']);
        let is_struct = has_fields && matches!(name, [b'A'..=b'Z', ..]) && !self.is(b'(');
        if !(is_type || is_struct || is_variant) || matches!(self.kind(), Pair(b':', b':')) {
            return path;
        }
        let (name, ty) = match (self.out.node(path), name) {
            (_, b"Some" | b"Ok") => return self.arguments().pop().unwrap_or(UNKNOWN),
            (_, b"Err") => {
                self.arguments();
                return NEVER;
            }
            (Node::Member(of, variant), _)
                if self.out.last_name(of).starts_with(char::is_uppercase) =>
            {
                (variant, of)
            }
            _ if has_fields => (Default::default(), path),
            _ => return path,
        };
        let object = self.out.add(Node::Object(name), self.since(start));
        self.out.store(object, BASE, ty);
        if has_fields {
            let is_tuple = self.is(b'(');
            self.each(|this, index| this.field_value(object, is_tuple.then_some(index)));
        }
        object
    }

    /// Reads a field of a struct literal. One of a tuple struct has an `index`.
    fn field_value(&mut self, object: Id, index: Option<u16>) {
        let mut name = index.map_or_else(|| self.spelling().to_owned(), |index| index.to_string());
        if self.label().is_none() && matches!(self.kind(), Pair(b'.', b'.')) {
            self.skip();
            name = BASE.into();
        }
        let value = self.expression(true);
        self.out.store(object, &name, value);
    }

    fn postfix(&mut self, mut value: Id, start: u32) -> Id {
        let mut ty = UNKNOWN;
        loop {
            match (self.kind(), self.second().kind) {
                (Mark(b'?'), _) => self.skip(),
                (Pair(b':', b':'), Mark(b'<')) => ty = self.turbofish(),
                (Mark(b'.') | Pair(b':', b':'), Word | Number) => {
                    self.skip();
                    let name = self.take();
                    if !matches!(name.as_bytes(), b"await") {
                        value = self.out.add_member(value, name, self.since(start));
                    }
                }
                (Open(b'('), _) => {
                    let arguments = self.arguments();
                    value = self.call(value, &arguments, start);
                    value = self.out.add_typed(value, std::mem::take(&mut ty));
                }
                (Open(b'['), _) => {
                    let is_slice = self.out.source.text[self.next_bytes().range()].contains("..");
                    self.arguments();
                    let item = if is_slice { Node::Unknown } else { Node::Item(value, None) };
                    value = self.out.add(item, self.since(start));
                }
                _ => return value,
            }
        }
    }

    /// Lowers a call. Those that make or change a string or a collection have nodes of their own.
    fn call(&mut self, callee: Id, arguments: &[Id], start: u32) -> Id {
        let bytes = self.since(start);
        let Node::Member(object, method) = self.out.node(callee) else {
            return self.out.add_call(callee, arguments, bytes);
        };
        let owner = self.out.last_name(object);
        match (self.out.str(method).as_bytes(), arguments) {
            (b"new" | b"with_capacity", _) if owner == "String" => {
                return self.out.add_named(Node::Text, "", bytes);
            }
            (b"new" | b"with_capacity", _) if owner == "Vec" => {
                return self.out.add_group(Node::Array, &[], bytes);
            }
            (b"new" | b"from", &[inner]) if owner == "String" || is_wrapper(owner) => {
                return self.result_of(inner);
            }
            (b"unwrap_or" | b"unwrap_or_else", &[default]) => {
                let default = self.result_of(default);
                return self.out.add(Node::Or(object, default), bytes);
            }
            (b"map_or" | b"map_or_else", &[default, function]) => {
                let either = [self.result_of(default), self.result_of(function)];
                return self.out.add_group(Node::Choice, &either, bytes);
            }
            (b"push_str" | b"write_str" | b"write_arg" | b"write_arg_fmt", &[more]) => {
                self.update(object, UpdateKind::Append, more);
            }
            (b"fmt" | b"write_redis_args", &[output]) => {
                self.update(output, UpdateKind::Append, object)
            }
            (b"push" | b"insert", &[item]) => self.update(object, UpdateKind::Push, item),
            (b"extend" | b"extend_from_slice", &[items]) => {
                let items = self.out.add(Node::Spread(items), bytes);
                self.update(object, UpdateKind::Push, items);
            }
            _ => {}
        }
        self.out.add_call(callee, arguments, bytes)
    }

    /// What `value` returns if it is a closure, or else the value itself.
    fn result_of(&self, value: Id) -> Id {
        if let Node::Function(result) = self.out.node(value) { result } else { value }
    }

    fn closure(&mut self) -> Id {
        self.function_with(self.start(), |this, function| {
            this.skip();
            for index in 0..u16::MAX {
                let pattern = this.skip_pattern();
                this.parameter(pattern, function, Some(Slot::At(index)));
                if !this.eat(b',') {
                    break;
                }
            }
            this.eat(b'|');
            let ty = this.result_type();
            (this.expression(true), ty)
        })
    }

    /// Reads an `if` with its `else`s, or a loop.
    fn conditional(&mut self) -> Id {
        let (start, mut values) = (self.start(), Vec::new());
        loop {
            values.push(self.branch(start, |this| {
                match if this.is(b'{') { "" } else { this.take() } {
                    "if" | "while" => _ = this.expression(false),
                    "for" => {
                        let pattern = this.skip_pattern();
                        this.skip();
                        let items = this.expression(false);
                        let item = this.out.add(Node::Item(items, None), this.since(start));
                        this.bind_pattern(pattern, item);
                    }
                    _ => {}
                }
                this.block()
            }));
            let b"else" = self.word() else { break };
            self.skip();
        }
        self.out.add_group(Node::Choice, &values, self.since(start))
    }

    fn arms(&mut self) -> Id {
        let (start, mut values) = (self.start(), Vec::new());
        self.skip();
        let subject = self.nested(|this| this.expression(false));
        self.group(|this| {
            while !matches!(this.kind(), Close) {
                values.push(this.branch(start, |this| this.arm(subject)));
                this.eat(b',');
            }
            UNKNOWN
        });
        self.out.add_group(Node::Choice, &values, self.since(start))
    }

    fn arm(&mut self, subject: Id) -> Id {
        self.attributes();
        let first = self.at;
        let pattern =
            if matches!(self.second().kind, Pair(b':', b':')) { self.path() } else { UNKNOWN };
        self.skip_pattern();
        self.context.case = (pattern != UNKNOWN && !self.is(b'|')).then_some((subject, pattern));
        self.bind_pattern(first, subject);
        while !matches!(self.kind(), Close | Pair(b'=', b'>')) {
            self.skip();
            self.expression(true);
        }
        self.skip();
        let value = self.expression_statement();
        match self.context.case {
            Some(_) => self.out.add(Node::Case { subject, pattern, value }, self.out.bytes(value)),
            None => value,
        }
    }
}
